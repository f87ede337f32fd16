/* SPDX-License-Identifier: GPL-2.0-only */
/* The format of a dump, written and read as a stream. docs/operations.md describes it. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include <nettle/sha2.h>

#include "entry.h"

#define DUMP_VERSION	2

/* An object without its quotas and entries, which follow it in the file. */
struct image {
	struct kshelf_description description;
	bool sealed;
	bool paused;
	bool removed;		/* with this dump, so that it gave no id after @last */
	uint64_t last;		/* the highest id or version so far; 0 if unknown */
	uint64_t time_ns;	/* on CLOCK_REALTIME; the entries' durations count from it */
};

struct dump_writer {
	struct report report;
	struct sha256_ctx hash;
	unsigned int kind;	/* of the last object */
	uint32_t owner;		/* likewise */
	int fd;
	int error;		/* the errno of the first write that failed */
};

void dump_begin(struct dump_writer *writer, int fd);
void dump_put_object(struct dump_writer *writer, const struct image *image);
void dump_put_quota(struct dump_writer *writer, const struct kshelf_set_quota *quota);
void dump_put_entry(struct dump_writer *writer, const struct entry *entry);
void dump_end(struct dump_writer *writer);

/* What these are given lasts until they return. */
struct dump_visitor {
	void (*object)(void *context, const struct image *image);
	void (*quota)(void *context, const struct kshelf_set_quota *quota);
	void (*entry)(void *context, const struct entry *entry);
};

/*
 * Returns NULL, or the fault as allocated text. Only the last line proves that what the visitor
 * has seen was good.
 */
char *dump_read(int fd, const struct dump_visitor *visitor, void *context);

#endif
