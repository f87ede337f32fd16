// SPDX-License-Identifier: GPL-2.0-only
#include "entry.h"

struct bytes checked_key(const char *text)
{
	struct bytes key = bytes_of(text);

	if (!key.len || key.len > KSHELF_MAX_KEY)
		die("a key has 1 to %d bytes, not %zu", KSHELF_MAX_KEY, key.len);
	return key;
}

void entries_add(struct entries *entries, const struct entry *entry)
{
	struct entry *copy;

	entries->all = grow(entries->all, entries->count, sizeof(*entry));
	copy = &entries->all[entries->count++];
	*copy = *entry;
	copy->key = copy_of(entry->key);
	copy->value = copy_of(entry->value);
	copy->note = copy_of(entry->note);
}

void entries_free(struct entries *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		free((void *)entries->all[i].key.data);
		free((void *)entries->all[i].value.data);
		free((void *)entries->all[i].note.data);
	}
	free(entries->all);
}

static void put_times(struct report *report, const struct entry *entry)
{
	put_duration(report, "age", entry->age_ns);
	if (entry->state == KSHELF_DELAYED)
		put_duration(report, "delay", entry->delay_ns);
	if (entry->state == KSHELF_RESERVED)
		put_duration(report, "lease", entry->lease_ns);
	/* What a record has left of its TTL must not count against it when it is pushed again. */
	if (has_ended(entry->state))
		put_duration(report, "ended", entry->ended_ns);
	else
		put_duration(report, "ttl", entry->ttl_ns);
}

void put_note(struct report *report, const struct entry *entry)
{
	if (entry->note.len)
		put_bytes(report, entry->state == KSHELF_DONE ? "result" : "reason", entry->note);
	if (entry->note_lost)
		put_bool(report, "result_lost", true);
}

void put_progress(struct report *report, const struct entry *entry)
{
	put_u64(report, "id", entry->id);
	put_s64(report, "priority", entry->priority);
	put_text(report, "state", state_name(entry->state));
	put_u64(report, "tenant", entry->tenant);
	put_u64(report, "attempts", entry->attempts);
	put_s64(report, "status", entry->status);
	if (entry->failure)
		put_text(report, "failure", failure_name(entry->failure));
}

void put_queue_entry(struct report *report, const struct entry *entry)
{
	put_progress(report, entry);
	if (entry->pid)
		put_s64(report, "pid", entry->pid);
	put_times(report, entry);
	if (entry->key.len)
		put_bytes(report, "key", entry->key);
	if (entry->unique)
		put_bool(report, "unique", true);
	if (entry->state != KSHELF_DONE) {
		put_u64(report, "size", entry->value.len);
		put_bytes(report, "value", entry->value);
	}
	put_note(report, entry);
}

void put_cache_entry(struct report *report, const struct entry *entry)
{
	put_bytes(report, "key", entry->key);
	put_u64(report, "version", entry->version);
	put_duration(report, "ttl", entry->ttl_ns);
	put_u64(report, "size", entry->value.len);
	put_bytes(report, "value", entry->value);
}

static bool take_key(struct fields *fields, struct entry *entry)
{
	static char key[KSHELF_MAX_KEY];
	bool found = take_bytes(fields, "key", key, sizeof(key), &entry->key);

	if (found && !entry->key.len)
		fields_fault(fields, "the key is empty");
	return found;
}

static bool take_value(struct fields *fields, struct entry *entry)
{
	static char value[KSHELF_MAX_VALUE];

	skip_field(fields, "size");
	return take_bytes(fields, "value", value, sizeof(value), &entry->value);
}

/* Either field overrides both of the defaults in @entry. */
static void take_queue_key(struct fields *fields, struct entry *entry)
{
	bool keyed = take_key(fields, entry);

	if (keyed)
		entry->unique = false;
	if (!take_bool(fields, "unique", &entry->unique) || !entry->unique)
		return;
	if (keyed)
		fields_fault(fields, "both \"key\" and \"unique\" are given");
	entry->key = (struct bytes){ 0 };
}

void take_queue_history(struct fields *fields, struct entry *entry)
{
	static char note[KSHELF_MAX_VALUE];
	uint64_t failure;

	take_number(fields, "id", parse_u64, &entry->id);
	take_number(fields, "age", parse_finite, &entry->age_ns);
	take_number(fields, "ended", parse_finite, &entry->ended_ns);
	if (take_number(fields, "failure", parse_failure, &failure))
		entry->failure = failure;
	if (!take_bytes(fields, "result", note, sizeof(note), &entry->note))
		take_bytes(fields, "reason", note, KSHELF_MAX_REASON, &entry->note);
	take_bool(fields, "result_lost", &entry->note_lost);
}

void take_queue_entry(struct fields *fields, struct entry *entry)
{
	static const char *const without_effect[] = {
		"id", "age", "lease", "pid", "ended", "failure", "reason", "reason_base64",
		"result", "result_base64", "result_lost",
	};
	uint64_t number;

	if (take_number(fields, "state", parse_state, &number))
		entry->state = number;
	fields_require(fields, "value", take_value(fields, entry) || entry->state == KSHELF_DONE);
	take_queue_key(fields, entry);
	take_number(fields, "ttl", parse_duration, &entry->ttl_ns);
	take_number(fields, "delay", parse_finite, &entry->delay_ns);
	if (take_number(fields, "priority", parse_s64, &number))
		entry->priority = (int64_t)number;
	if (take_number(fields, "tenant", parse_user, &number))
		entry->tenant = number;
	if (take_number(fields, "attempts", parse_u32, &number))
		entry->attempts = number;
	if (take_number(fields, "status", parse_s32, &number))
		entry->status = (int32_t)number;
	for (size_t i = 0; i < ARRAY_SIZE(without_effect); i++)
		skip_field(fields, without_effect[i]);
}

void take_cache_entry(struct fields *fields, struct entry *entry, bool need_ttl)
{
	fields_require(fields, "key", take_key(fields, entry));
	fields_require(fields, "value", take_value(fields, entry));
	if (!take_number(fields, "ttl", parse_duration, &entry->ttl_ns) && need_ttl)
		fields_fault(fields, "the field \"ttl\" is missing or null, and no --ttl is given");
	skip_field(fields, "version");
}
