/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of a dump, which kshelf.service and an upgrade take too. */
#ifndef CLI_DUMP_H
#define CLI_DUMP_H

#include "object.h"

/* What it takes to dump an object and remove it. */
#define DUMP_RIGHTS	(KSHELF_READ | KSHELF_ADMIN)

struct objects {
	struct object *all;
	size_t count;
};

/* Opens an object that find_objects() has found. False if it has gone since. */
bool open_found(struct object *object, const struct kshelf_description *found);
/* Those that the caller owns, or for root all. */
struct objects open_all(void);
void close_all(struct objects *objects);

/*
 * Until the handle is closed. Returns 0, -EBUSY if another dump has frozen it, or -ENOTTY if the
 * loaded module is too old to freeze anything.
 */
int freeze(const struct object *object);
/* Writes a whole dump. Returns 0, or the errno of a write. */
int dump_to(int fd, const struct object *objects, size_t count, bool removing);
void remove_dumped(const struct object *object);

/* For the steps that must not stop half way. */
void block_signals(void);

#endif
