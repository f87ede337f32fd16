// SPDX-License-Identifier: GPL-2.0-only
/*
 * The numbers that compiled clients depend on. A row here may be added, and never changed.
 * Only a struct's size may grow, as it gains fields at its end.
 *
 * vm-kernels: 6.1 6.12 custom
 */
#include "support/harness.h"

struct pin {
	const char *name;
	uint64_t got, wanted;
};

#define AT(field, offset)	{ #field, offsetof(pinned, field), offset }
#define IS(name, value)		{ #name, KSHELF_##name, value }

#define LAYOUT(name, bytes, ...)								\
	do {											\
		typedef struct kshelf_##name pinned;						\
		const struct pin pins[] = { { "size", sizeof(pinned), bytes }, __VA_ARGS__ };	\
												\
		check_pins("struct kshelf_" #name, pins, ARRAY_SIZE(pins));			\
	} while (0)

static void check_pins(const char *owner, const struct pin *pins, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		set_case("%s, %s", owner, pins[i].name);
		expect(pins[i].got, pins[i].wanted);
	}
}

static void common_structs_keep_their_layout(void **state)
{
	LAYOUT(config, 64, AT(fields, 0), AT(when_full, 4), AT(capacity, 8), AT(max_bytes, 16),
	       AT(max_attempts, 24), AT(mode, 28), AT(group, 32), AT(pad, 36), AT(keep_ns, 40),
	       AT(ageing_ns, 48), AT(fair, 56), AT(persist, 60));
	LAYOUT(info, 112, AT(size, 0), AT(features, 4), AT(version, 8), AT(max_key, 40),
	       AT(max_value, 44), AT(max_batch, 48), AT(max_claims, 52), AT(queue_overhead, 56),
	       AT(cache_overhead, 60), AT(user_bytes, 64), AT(total_bytes, 72),
	       AT(user_objects, 80), AT(total_objects, 88), AT(used_bytes, 96),
	       AT(used_objects, 104));
	LAYOUT(open, 160, AT(size, 0), AT(flags, 4), AT(kind, 8), AT(rights, 12), AT(owner, 16),
	       AT(created, 20), AT(limit, 24), AT(pad, 28), AT(name, 32), AT(config, 96));
	LAYOUT(description, 152, AT(size, 0), AT(cursor, 4), AT(kind, 8), AT(owner, 12),
	       AT(rights, 16), AT(tenant, 20), AT(name, 24), AT(config, 88));
	LAYOUT(configure, 72, AT(size, 0), AT(limit, 4), AT(config, 8));
	LAYOUT(action, 16, AT(size, 0), AT(flags, 4), AT(count, 8));
	LAYOUT(batch, 56, AT(size, 0), AT(flags, 4), AT(count, 8), AT(op_size, 12),
	       AT(reply_size, 16), AT(buffer_size, 20), AT(ops, 24), AT(replies, 32),
	       AT(buffer, 40), AT(wait_ns, 48));
	LAYOUT(call, 40, AT(size, 0), AT(reply_size, 4), AT(buffer_size, 8), AT(pad, 12),
	       AT(reply, 16), AT(buffer, 24), AT(wait_ns, 32));
	LAYOUT(outcome, 16, AT(error, 0), AT(limit, 4), AT(len, 8), AT(offset, 12));
	LAYOUT(list, 80, AT(size, 0), AT(flags, 4), AT(cursor, 8), AT(count, 24), AT(item_size, 28),
	       AT(items, 32), AT(buffer, 40), AT(buffer_size, 48), AT(states, 52), AT(prefix, 56),
	       AT(prefix_len, 64), AT(done, 68), AT(needed, 72), AT(pad, 76));
}

static void queue_structs_keep_their_layout(void **state)
{
	LAYOUT(queue_op, 96, AT(code, 0), AT(flags, 2), AT(len, 4), AT(value, 8), AT(priority, 16),
	       AT(id, 24), AT(token, 32), AT(delay_ns, 40), AT(ttl_ns, 48), AT(lease_ns, 56),
	       AT(tenant, 64), AT(status, 68), AT(attempts, 72), AT(pad, 76), AT(key, 80),
	       AT(key_len, 88), AT(pad2, 92));
	LAYOUT(queue_reply, 72, AT(outcome, 0), AT(id, 16), AT(token, 24), AT(victim_id, 32),
	       AT(priority, 40), AT(tenant, 48), AT(attempts, 52), AT(flags, 56), AT(victims, 60),
	       AT(state, 64), AT(failure, 66), AT(status, 68));
	LAYOUT(queue_call, 136, AT(call, 0), AT(op, 40));
	LAYOUT(queue_item, 120, AT(id, 0), AT(priority, 8), AT(sequence, 16), AT(age_ns, 24),
	       AT(due_ns, 32), AT(ttl_ns, 40), AT(state, 48), AT(tenant, 52), AT(attempts, 56),
	       AT(status, 60), AT(len, 64), AT(offset, 68), AT(round, 72), AT(ended_ns, 80),
	       AT(failure, 88), AT(pid, 92), AT(key_len, 96), AT(key_offset, 100),
	       AT(note_len, 104), AT(note_offset, 108), AT(flags, 112), AT(pad, 116));
	LAYOUT(quota, 32, AT(fields, 0), AT(pad, 4), AT(entries, 8), AT(bytes, 16),
	       AT(best_priority, 24));
	LAYOUT(queue_stats, 392, AT(size, 0), AT(sealed, 4), AT(entries, 8), AT(ready, 16),
	       AT(delayed, 24), AT(reserved, 32), AT(dead, 40), AT(bytes, 48), AT(high_water, 56),
	       AT(next_age_ns, 64), AT(waiting_consumers, 72), AT(waiting_pushers, 80),
	       AT(pushed, 88), AT(popped, 96), AT(acked, 104), AT(displaced, 112),
	       AT(cancelled, 120), AT(expired, 128), AT(flushed, 136), AT(refused_full, 144),
	       AT(refused_quota, 152), AT(redelivered, 160), AT(default_quota, 168),
	       AT(memory, 200), AT(last_id, 208), AT(oldest_age_ns, 216), AT(records, 224),
	       AT(record_bytes, 232), AT(merged, 240), AT(died, 248), AT(refusals, 256),
	       AT(paused, 384), AT(frozen, 388));
	LAYOUT(tenant_item, 80, AT(tenant, 0), AT(pad, 4), AT(entries, 8), AT(bytes, 16),
	       AT(refused_full, 24), AT(refused_quota, 32), AT(quota, 40), AT(refused_memory, 72));
	LAYOUT(set_quota, 56, AT(size, 0), AT(flags, 4), AT(tenant, 8), AT(unset, 12),
	       AT(limit, 16), AT(pad, 20), AT(quota, 24));
	LAYOUT(watch, 16, AT(size, 0), AT(flags, 4), AT(id, 8));
	LAYOUT(load, 32, AT(size, 0), AT(limit, 4), AT(count, 8), AT(item_size, 12), AT(items, 16),
	       AT(buffer, 24));
}

static void cache_structs_keep_their_layout(void **state)
{
	LAYOUT(cache_op, 72, AT(code, 0), AT(flags, 2), AT(len, 4), AT(value, 8), AT(key, 16),
	       AT(key_len, 24), AT(pad, 28), AT(ttl_ns, 32), AT(lease_ns, 40), AT(version, 48),
	       AT(token, 56), AT(delta, 64));
	LAYOUT(cache_reply, 48, AT(outcome, 0), AT(version, 16), AT(ttl_ns, 24), AT(token, 32),
	       AT(sum, 40));
	LAYOUT(cache_call, 112, AT(call, 0), AT(op, 40));
	LAYOUT(cache_item, 32, AT(version, 0), AT(ttl_ns, 8), AT(key_len, 16), AT(key_offset, 20),
	       AT(len, 24), AT(offset, 28));
	LAYOUT(cache_stats, 264, AT(size, 0), AT(pad, 4), AT(entries, 8), AT(bytes, 16),
	       AT(claims, 24), AT(hits, 32), AT(misses, 40), AT(sets, 48), AT(deletes, 56),
	       AT(expired, 64), AT(evicted, 72), AT(flushed, 80), AT(refused, 88), AT(memory, 96),
	       AT(last_version, 104), AT(refusals, 112), AT(window_bytes, 240),
	       AT(window_hits, 248), AT(frozen, 256), AT(pad2, 260));
}

static void constants_keep_their_values(void **state)
{
	static const struct pin pins[] = {
		IS(MAX_NAME, 63), IS(MAX_KEY, 1024), IS(MAX_VALUE, 1048576), IS(MAX_BATCH, 1024),
		IS(FOREVER, UINT64_MAX), IS(UNLIMITED, UINT64_MAX), IS(SELF, 0xffffffff),
		IS(READ, 1), IS(WRITE, 2), IS(ADMIN, 4), IS(SET_CAPACITY, 1), IS(SET_MAX_BYTES, 2),
		IS(SET_WHEN_FULL, 4), IS(SET_MAX_ATTEMPTS, 8), IS(SET_MODE, 16), IS(SET_GROUP, 32),
		IS(FEATURE_QUEUE, 1), IS(FEATURE_CACHE, 2), IS(IOC_INFO, 0xe700),
		IS(OPEN_CREATE, 1), IS(OPEN_EXCLUSIVE, 2), IS(IOC_OPEN, 0xe701),
		IS(IOC_ENUMERATE, 0xe702), IS(IOC_DESCRIBE, 0xe710), IS(IOC_CONFIGURE, 0xe711),
		IS(IOC_REMOVE, 0xe712), IS(REMOVE_IF_EMPTY, 1), IS(IOC_FLUSH, 0xe713),
		IS(FLUSH_DEAD, 1), IS(BATCH_STOP_ON_ERROR, 1), IS(IOC_BATCH, 0xe714),
		IS(LIST_VALUES, 1), IS(IOC_LIST, 0xe715), IS(PUSH_TTL, 1), IS(PUSH_TENANT, 2),
		IS(PUSH_TAKE_VICTIM, 4), IS(PUSH_HISTORY, 8), IS(PUSH_DEAD, 16),
		IS(RELEASE_UNTRIED, 32), IS(REPLY_ACKED, 1), IS(REPLY_DIED, 2),
		IS(IOC_QUEUE_CALL, 0xe720), IS(QUOTA_ENTRIES, 1), IS(QUOTA_BYTES, 2),
		IS(QUOTA_BEST_PRIORITY, 4), IS(IOC_QUEUE_STATS, 0xe721),
		IS(IOC_QUEUE_TENANTS, 0xe722), IS(QUOTA_DEFAULT, 1), IS(IOC_QUEUE_QUOTA, 0xe723),
		IS(IOC_QUEUE_SEAL, 0xe724), IS(IOC_QUEUE_UNSEAL, 0xe725),
		IS(IOC_QUEUE_RETRY_ALL, 0xe726), IS(IF_ABSENT, 1), IS(IF_PRESENT, 2),
		IS(IF_VERSION, 4), IS(KEEP_TTL, 8), IS(NO_VALUE, 16), IS(IOC_CACHE_CALL, 0xe730),
		IS(IOC_CACHE_STATS, 0xe731), IS(ANY_KIND, 0), IS(QUEUE, 1), IS(CACHE, 2),
		IS(LIMIT_NONE, 0), IS(LIMIT_CAPACITY, 1), IS(LIMIT_MAX_BYTES, 2),
		IS(LIMIT_QUOTA_ENTRIES, 3), IS(LIMIT_QUOTA_BYTES, 4), IS(LIMIT_USER_BYTES, 5),
		IS(LIMIT_TOTAL_BYTES, 6), IS(LIMIT_USER_OBJECTS, 7), IS(LIMIT_TOTAL_OBJECTS, 8),
		IS(LIMIT_CLAIMS, 9), IS(MAKE_ROOM, 0), IS(REJECT, 1), IS(READY, 0), IS(DELAYED, 1),
		IS(RESERVED, 2), IS(DEAD, 3), IS(QUEUE_PUSH, 1), IS(QUEUE_POP, 2),
		IS(QUEUE_PEEK, 3), IS(QUEUE_RESERVE, 4), IS(QUEUE_ACK, 5), IS(QUEUE_ACK_RESERVE, 6),
		IS(QUEUE_RELEASE, 7), IS(QUEUE_EXTEND, 8), IS(QUEUE_CANCEL, 9),
		IS(QUEUE_REPRIORITIZE, 10), IS(QUEUE_RETRY, 11), IS(CACHE_GET, 1), IS(CACHE_SET, 2),
		IS(CACHE_DELETE, 3), IS(CACHE_TOUCH, 4), IS(CACHE_GET_TOUCH, 5), IS(CACHE_INCR, 6),
		IS(CACHE_CLAIM, 7), IS(CACHE_EXTEND, 8), IS(CACHE_FILL, 9), IS(CACHE_ABANDON, 10),
		IS(MAX_REASON, 1024), IS(LIMIT_CGROUP, 10), IS(LIMIT_MEMORY, 11),
		IS(LIMIT_SLOTS, 16), IS(KEEP_BEST, 2), IS(SET_KEEP, 64), IS(SET_AGEING, 128),
		IS(SET_FAIR, 256), IS(SET_PERSIST, 512), IS(FEATURE_BPF, 4), IS(OPEN_UNLINKED, 4),
		IS(IOC_FREEZE, 0xe716), IS(IOC_THAW, 0xe717), IS(IOC_LINK, 0xe718),
		IS(IOC_ADVANCE, 0xe719), IS(DONE, 4), IS(EXPIRED, 5), IS(DISPLACED, 6),
		IS(CANCELLED, 7), IS(FLUSHED, 8), IS(NO_FAILURE, 0), IS(RELEASED, 1),
		IS(LEASE_LOST, 2), IS(WORKER_DIED, 3), IS(QUEUE_STATUS, 12), IS(QUEUE_AWAIT, 13),
		IS(RELEASE_FATAL, 64), IS(WITH_NOTE, 128), IS(PUSH_KEY, 256), IS(PUSH_UNIQUE, 512),
		IS(NO_NOTE, 1024), IS(REPLY_MERGED, 4), IS(REPLY_WORSE, 8), IS(REPLY_NOTE_LOST, 16),
		IS(IOC_QUEUE_PAUSE, 0xe727), IS(IOC_QUEUE_RESUME, 0xe728),
		IS(IOC_QUEUE_WATCH, 0xe729), IS(IOC_QUEUE_LOAD, 0xe72a), IS(CLAIM_FORCE, 32),
		IS(SHARE_FAILURE, 64),
	};

	check_pins("constants", pins, ARRAY_SIZE(pins));
}

static void minimum_sizes_stay_those_first_released(void **state)
{
	static const struct pin pins[] = {
		IS(CONFIG_MIN_SIZE, 40), IS(INFO_MIN_SIZE, 112), IS(OPEN_MIN_SIZE, 136),
		IS(DESCRIPTION_MIN_SIZE, 128), IS(CONFIGURE_MIN_SIZE, 48), IS(ACTION_MIN_SIZE, 16),
		IS(BATCH_MIN_SIZE, 56), IS(LIST_MIN_SIZE, 80), IS(QUEUE_OP_MIN_SIZE, 80),
		IS(QUEUE_REPLY_MIN_SIZE, 64), IS(QUEUE_CALL_MIN_SIZE, 120),
		IS(QUEUE_ITEM_MIN_SIZE, 72), IS(QUEUE_STATS_MIN_SIZE, 200),
		IS(TENANT_ITEM_MIN_SIZE, 72), IS(SET_QUOTA_MIN_SIZE, 56), IS(WATCH_MIN_SIZE, 16),
		IS(LOAD_MIN_SIZE, 32), IS(CACHE_OP_MIN_SIZE, 72), IS(CACHE_REPLY_MIN_SIZE, 48),
		IS(CACHE_CALL_MIN_SIZE, 112), IS(CACHE_ITEM_MIN_SIZE, 32),
		IS(CACHE_STATS_MIN_SIZE, 96),
	};

	check_pins("minimum sizes", pins, ARRAY_SIZE(pins));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(common_structs_keep_their_layout),
		TEST(queue_structs_keep_their_layout),
		TEST(cache_structs_keep_their_layout),
		TEST(constants_keep_their_values),
		TEST(minimum_sizes_stay_those_first_released),
	};

	return RUN_SUITE(tests);
}
