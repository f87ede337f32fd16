/* SPDX-License-Identifier: GPL-2.0-only */
/* Objects as a dump holds them, and that file's format. docs/cli.md describes it. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include <nettle/sha2.h>

#include "entry.h"

#define DUMP_VERSION	1

struct image {
	struct kshelf_description description;
	bool sealed;
	uint64_t time_ns;	/* on CLOCK_REALTIME; delays and TTLs count from it */
	struct kshelf_set_quota *quotas;
	size_t nr_quotas;
	struct entries entries;
};

void image_add_quota(struct image *image, const struct kshelf_set_quota *quota);
void image_free(struct image *image);

struct dump_writer {
	struct report report;
	struct sha256_ctx hash;
	int fd;
	int error;	/* the errno of the first write that failed */
};

void dump_begin(struct dump_writer *writer, int fd);
void dump_add(struct dump_writer *writer, const struct image *image);
void dump_end(struct dump_writer *writer);

struct dump {
	struct image *images;
	size_t count;
};

/* Reads and checks the whole file. Returns NULL, or the fault as allocated text. */
char *dump_read(int fd, struct dump *dump);
void dump_free(struct dump *dump);

#endif
