// SPDX-License-Identifier: GPL-2.0-only
/* A line of --jsonl or cache load: what is accepted comes back the same through --json. */
#include "../cli/entry.h"
#include "fuzz.h"

static bool take_entry(struct bytes line, unsigned int kind, struct entries *entries)
{
	struct entry entry = { .ttl_ns = KSHELF_FOREVER };
	struct fields fields;

	fields_open(&fields, line);
	if (kind == KSHELF_QUEUE)
		take_queue_entry(&fields, &entry);
	else
		take_cache_entry(&fields, &entry, false);
	if (fields_close(&fields))
		return false;
	entries_add(entries, &entry);
	return true;
}

static void compare(const struct entry *a, const struct entry *b)
{
	require(same_bytes(a->key, b->key) && a->unique == b->unique);
	require(a->state == KSHELF_DONE || same_bytes(a->value, b->value));
	require(a->priority == b->priority && a->tenant == b->tenant && a->state == b->state);
	require(a->attempts == b->attempts && a->status == b->status);
	require(has_ended(a->state) || a->ttl_ns == b->ttl_ns);
	require(a->state != KSHELF_DELAYED || a->delay_ns == b->delay_ns);
}

static void round_trip(struct bytes line, unsigned int kind)
{
	struct entries entries = { 0 };
	struct report report;
	char *printed;
	size_t len;

	if (!take_entry(line, kind, &entries))
		return;
	report = json_report(must(open_memstream(&printed, &len)));
	record_begin(&report);
	if (kind == KSHELF_QUEUE)
		put_queue_entry(&report, entries.all);
	else
		put_cache_entry(&report, entries.all);
	record_end(&report);
	fclose(report.json);

	require(take_entry((struct bytes){ printed, len }, kind, &entries));
	compare(&entries.all[0], &entries.all[1]);
	entries_free(&entries);
	free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes line = { (const char *)data, size };
	char *shown = escaped(line);

	for (const char *byte = shown; *byte; byte++)
		require((unsigned char)*byte >= ' ');
	free(shown);
	round_trip(line, KSHELF_QUEUE);
	round_trip(line, KSHELF_CACHE);
	return 0;
}
