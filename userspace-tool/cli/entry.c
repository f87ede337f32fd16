// SPDX-License-Identifier: GPL-2.0-only
#include "entry.h"

void entries_add(struct entries *entries, const struct entry *entry)
{
	struct entry *copy;

	entries->all = grow(entries->all, entries->count, sizeof(*entry));
	copy = &entries->all[entries->count++];
	*copy = *entry;
	copy->key = copy_of(entry->key);
	copy->value = copy_of(entry->value);
}

void entries_free(struct entries *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		free((void *)entries->all[i].key.data);
		free((void *)entries->all[i].value.data);
	}
	free(entries->all);
}

void put_queue_entry(struct report *report, const struct entry *entry)
{
	put_u64(report, "id", entry->id);
	put_s64(report, "priority", entry->priority);
	put_text(report, "state", state_name(entry->state));
	put_u64(report, "tenant", entry->tenant);
	put_u64(report, "attempts", entry->attempts);
	put_s64(report, "status", entry->status);
	put_duration(report, "age", entry->age_ns);
	if (entry->state == KSHELF_DELAYED)
		put_duration(report, "delay", entry->delay_ns);
	if (entry->state == KSHELF_RESERVED)
		put_duration(report, "lease", entry->lease_ns);
	put_duration(report, "ttl", entry->ttl_ns);
	put_u64(report, "size", entry->value.len);
	put_bytes(report, "value", entry->value);
}

void put_cache_entry(struct report *report, const struct entry *entry)
{
	put_bytes(report, "key", entry->key);
	put_u64(report, "version", entry->version);
	put_duration(report, "ttl", entry->ttl_ns);
	put_u64(report, "size", entry->value.len);
	put_bytes(report, "value", entry->value);
}

static void take_value(struct fields *fields, struct entry *entry)
{
	static char value[KSHELF_MAX_VALUE];

	fields_require(fields, "value",
		       take_bytes(fields, "value", value, sizeof(value), &entry->value));
	skip_field(fields, "size");
}

void take_queue_entry(struct fields *fields, struct entry *entry)
{
	uint64_t number;

	take_value(fields, entry);
	take_number(fields, "ttl", parse_duration, &entry->ttl_ns);
	take_number(fields, "delay", parse_finite, &entry->delay_ns);
	if (take_number(fields, "priority", parse_s64, &number))
		entry->priority = (int64_t)number;
	if (take_number(fields, "tenant", parse_user, &number))
		entry->tenant = number;
	if (take_number(fields, "state", parse_state, &number))
		entry->state = number;
	if (take_number(fields, "attempts", parse_u32, &number))
		entry->attempts = number;
	if (take_number(fields, "status", parse_s32, &number))
		entry->status = (int32_t)number;
	skip_field(fields, "id");
	skip_field(fields, "age");
	skip_field(fields, "lease");
}

void take_cache_entry(struct fields *fields, struct entry *entry, bool need_ttl)
{
	static char key[KSHELF_MAX_KEY];

	fields_require(fields, "key", take_bytes(fields, "key", key, sizeof(key), &entry->key));
	if (!entry->key.len)
		fields_fault(fields, "the key is empty");
	take_value(fields, entry);
	if (!take_number(fields, "ttl", parse_duration, &entry->ttl_ns) && need_ttl)
		fields_fault(fields, "the field \"ttl\" is missing, and no --ttl is given");
	skip_field(fields, "version");
}
