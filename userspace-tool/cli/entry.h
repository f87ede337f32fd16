/* SPDX-License-Identifier: GPL-2.0-only */
/* An entry of either kind of object, and its fields in JSON and tables. */
#ifndef CLI_ENTRY_H
#define CLI_ENTRY_H

#include "fields.h"
#include "report.h"

struct entry {
	struct bytes key;	/* in a queue, empty if it has none */
	struct bytes value;
	uint64_t ttl_ns;
	/* In a cache */
	uint64_t version;
	/* In a queue, as in struct kshelf_queue_item */
	struct bytes note;
	uint64_t id;
	int64_t priority;
	uint64_t round;
	uint64_t sequence;
	uint64_t age_ns;
	uint64_t delay_ns;
	uint64_t lease_ns;
	uint64_t ended_ns;
	uint32_t state;
	uint32_t tenant;
	uint32_t attempts;
	int32_t status;
	uint32_t failure;
	int32_t pid;
	bool unique;		/* its value is its key */
	bool note_lost;
};

/* Whether what a queue has in this state is only the record of an entry. */
static inline bool has_ended(unsigned int state)
{
	return state > KSHELF_DEAD;
}

struct entries {
	struct entry *all;
	size_t count;
};

/* A key from the command line. Dies if it is empty or too long. */
struct bytes checked_key(const char *text);

/* Copies the key, the value and the note too. */
void entries_add(struct entries *entries, const struct entry *entry);
void entries_free(struct entries *entries);

void put_queue_entry(struct report *report, const struct entry *entry);
/* Parts of those fields: from the id to the failure, and the result or the reason. */
void put_progress(struct report *report, const struct entry *entry);
void put_note(struct report *report, const struct entry *entry);
void put_cache_entry(struct report *report, const struct entry *entry);

/*
 * These take what the above put. Absent fields leave @entry as it is, and its key, value and
 * note last until the next call. The record of a job that is done needs no value.
 */
void take_queue_entry(struct fields *fields, struct entry *entry);
void take_cache_entry(struct fields *fields, struct entry *entry, bool need_ttl);
/* What take_queue_entry() would skip, and only a restore can use. It must come first. */
void take_queue_history(struct fields *fields, struct entry *entry);

#endif
