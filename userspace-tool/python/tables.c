// SPDX-License-Identifier: MIT
/* The ABI's structs by the names that their members have in Python. */
#include "fields.h"

#define STRUCT struct kshelf_config
const struct field config_fields[] = {
	{ NUMBER(capacity), .flag = KSHELF_SET_CAPACITY },
	{ NUMBER(max_bytes), .flag = KSHELF_SET_MAX_BYTES },
	{ NUMBER(when_full), .flag = KSHELF_SET_WHEN_FULL },
	{ NUMBER(mode), .flag = KSHELF_SET_MODE },
	{ NUMBER(group), .flag = KSHELF_SET_GROUP },
	{ NUMBER(max_attempts), .flag = KSHELF_SET_MAX_ATTEMPTS },
	{ DURATION(keep), .flag = KSHELF_SET_KEEP },
	{ DURATION(ageing), .flag = KSHELF_SET_AGEING },
	{ BOOLEAN(fair), .flag = KSHELF_SET_FAIR },
	{ BOOLEAN(persist), .flag = KSHELF_SET_PERSIST },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_description
const struct field description_fields[] = {
	{ MEMBER("name", FIELD_STRING, name) },
	{ NUMBER(kind) },
	{ NUMBER(owner) },
	{ NUMBER(rights) },
	{ NUMBER(tenant) },
	{ NUMBER(cursor) },
	{ NESTED(config, config_fields) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_info
const struct field info_fields[] = {
	{ MEMBER("version", FIELD_STRING, version) },
	{ NUMBER(features) },
	{ NUMBER(max_key) },
	{ NUMBER(max_value) },
	{ NUMBER(max_batch) },
	{ NUMBER(max_claims) },
	{ NUMBER(queue_overhead) },
	{ NUMBER(cache_overhead) },
	{ NUMBER(user_bytes) },
	{ NUMBER(total_bytes) },
	{ NUMBER(user_objects) },
	{ NUMBER(total_objects) },
	{ NUMBER(used_bytes) },
	{ NUMBER(used_objects) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_quota
const struct field quota_fields[] = {
	{ NUMBER(entries), .flag = KSHELF_QUOTA_ENTRIES },
	{ NUMBER(bytes), .flag = KSHELF_QUOTA_BYTES },
	{ NUMBER(best_priority), .flag = KSHELF_QUOTA_BEST_PRIORITY },
	{ NUMBER(fields) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_tenant_item
const struct field tenant_fields[] = {
	{ NUMBER(tenant) },
	{ NUMBER(entries) },
	{ NUMBER(bytes) },
	{ NUMBER(refused_full) },
	{ NUMBER(refused_quota) },
	{ NUMBER(refused_memory) },
	{ NESTED(quota, quota_fields) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_list
const struct field walk_fields[] = {
	{ NUMBER_AS("cursor_0", cursor[0]) },
	{ NUMBER_AS("cursor_1", cursor[1]) },
	{ NUMBER(states) },
	{ BYTES("prefix", prefix, prefix_len) },
	{ SWITCH("values", KSHELF_LIST_VALUES) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_queue_item
const struct field queue_item_fields[] = {
	{ NUMBER(id) },
	{ NUMBER(state) },
	{ NUMBER(priority) },
	{ NUMBER(tenant) },
	{ NUMBER(attempts) },
	{ NUMBER(status) },
	{ NUMBER(failure) },
	{ NUMBER(pid) },
	{ DURATION(age) },
	{ DURATION(due) },
	{ DURATION(ttl) },
	{ DURATION(ended) },
	{ NUMBER(sequence) },
	{ NUMBER(round) },
	{ NUMBER(flags) },
	{ NUMBER(len) },
	{ NUMBER(offset) },
	{ NUMBER(key_len) },
	{ NUMBER(key_offset) },
	{ NUMBER(note_len) },
	{ NUMBER(note_offset) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_queue_stats
const struct field queue_stats_fields[] = {
	{ NUMBER(entries) },
	{ NUMBER(ready) },
	{ NUMBER(delayed) },
	{ NUMBER(reserved) },
	{ NUMBER(dead) },
	{ NUMBER(bytes) },
	{ NUMBER(memory) },
	{ NUMBER(high_water) },
	{ DURATION(next_age) },
	{ DURATION(oldest_age) },
	{ NUMBER(waiting_consumers) },
	{ NUMBER(waiting_pushers) },
	{ NUMBER(pushed) },
	{ NUMBER(popped) },
	{ NUMBER(acked) },
	{ NUMBER(displaced) },
	{ NUMBER(cancelled) },
	{ NUMBER(expired) },
	{ NUMBER(flushed) },
	{ NUMBER(merged) },
	{ NUMBER(died) },
	{ NUMBER(redelivered) },
	{ NUMBER(refused_full) },
	{ NUMBER(refused_quota) },
	{ MEMBER("refusals", FIELD_REFUSALS, refusals) },
	{ NUMBER(records) },
	{ NUMBER(record_bytes) },
	{ NUMBER(last_id) },
	{ NESTED(default_quota, quota_fields) },
	{ BOOLEAN(sealed) },
	{ BOOLEAN(paused) },
	{ BOOLEAN(frozen) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_cache_item
const struct field cache_item_fields[] = {
	{ NUMBER(version) },
	{ DURATION(ttl) },
	{ NUMBER(len) },
	{ NUMBER(offset) },
	{ NUMBER(key_len) },
	{ NUMBER(key_offset) },
	{ }
};
#undef STRUCT

#define STRUCT struct kshelf_cache_stats
const struct field cache_stats_fields[] = {
	{ NUMBER(entries) },
	{ NUMBER(bytes) },
	{ NUMBER(memory) },
	{ NUMBER(claims) },
	{ NUMBER(hits) },
	{ NUMBER(misses) },
	{ NUMBER(sets) },
	{ NUMBER(deletes) },
	{ NUMBER(expired) },
	{ NUMBER(evicted) },
	{ NUMBER(flushed) },
	{ NUMBER(refused) },
	{ MEMBER("refusals", FIELD_REFUSALS, refusals) },
	{ NUMBER(last_version) },
	{ NUMBER(window_bytes) },
	{ NUMBER(window_hits) },
	{ BOOLEAN(frozen) },
	{ }
};
#undef STRUCT
