/* SPDX-License-Identifier: GPL-2.0-only */
/* Stores entries in batches. A refusal stops it, unless the entry was only worse than the rest. */
#ifndef CLI_BULK_H
#define CLI_BULK_H

#include "entry.h"
#include "lines.h"
#include "object.h"

/* A batch is sent once its keys and values pass this. */
#define BATCH_BYTES	(128 * 1024)

struct bulk {
	/* The caller can set these after bulk_open(). */
	uint64_t wait_ns;
	void (*on_push)(struct bulk *bulk, const struct kshelf_queue_reply *reply, uint64_t line);
	struct report report;	/* for on_push() */
	const struct args *args;

	const struct object *object;
	uint32_t own_tenant;
	uint64_t stored;
	uint64_t displaced;
	uint64_t worse;		/* refused, while a better entry could still go in */
	unsigned int worse_limit;
	uint64_t counts_due;	/* when a loss has to be reported, or 0 if all have been */
	size_t count;
	size_t used;
	uint64_t lines[KSHELF_MAX_BATCH];
	union {
		struct kshelf_queue_op pushes[KSHELF_MAX_BATCH];
		struct kshelf_cache_op sets[KSHELF_MAX_BATCH];
	};
	union {
		struct kshelf_queue_reply push_replies[KSHELF_MAX_BATCH];
		struct kshelf_cache_reply set_replies[KSHELF_MAX_BATCH];
	};
	char bytes[BATCH_BYTES + KSHELF_MAX_KEY + KSHELF_MAX_VALUE];
};

struct bulk *bulk_open(const struct object *object);
/* These exit on a refusal, and name @line unless it is 0. */
void bulk_add(struct bulk *bulk, const struct entry *entry, uint64_t line);
/* Returns the exit status. */
int bulk_close(struct bulk *bulk);

/* NULL, or why @entry could never be delivered. */
const char *deadline_fault(const struct entry *entry);

/*
 * Adds the records of standard input. What they do not say comes from @defaults. If any entry is
 * displaced or refused, it ends with the counts.
 */
void bulk_read(struct bulk *bulk, enum line_format format, const struct entry *defaults);

#endif
