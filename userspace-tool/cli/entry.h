/* SPDX-License-Identifier: GPL-2.0-only */
/* An entry of either kind of object, and its fields in JSON and tables. */
#ifndef CLI_ENTRY_H
#define CLI_ENTRY_H

#include "fields.h"
#include "report.h"

struct entry {
	struct bytes value;
	uint64_t ttl_ns;
	/* In a cache */
	struct bytes key;
	uint64_t version;
	/* In a queue */
	uint64_t id;
	int64_t priority;
	uint64_t sequence;
	uint64_t age_ns;
	uint64_t delay_ns;
	uint64_t lease_ns;
	uint32_t state;
	uint32_t tenant;
	uint32_t attempts;
	int32_t status;
};

struct entries {
	struct entry *all;
	size_t count;
};

/* Copies the key and the value too. */
void entries_add(struct entries *entries, const struct entry *entry);
void entries_free(struct entries *entries);

void put_queue_entry(struct report *report, const struct entry *entry);
void put_cache_entry(struct report *report, const struct entry *entry);

/*
 * These take what the above put. Absent fields leave @entry as it is, and its key and value
 * last until the next call.
 */
void take_queue_entry(struct fields *fields, struct entry *entry);
void take_cache_entry(struct fields *fields, struct entry *entry, bool need_ttl);

#endif
