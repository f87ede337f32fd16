/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a dump's entries back into an object in batches, as old as they have grown since. */
#ifndef CLI_REFILL_H
#define CLI_REFILL_H

#include "image.h"
#include "object.h"

/* One object at a time. These exit if the module refuses an entry. */
void refill_begin(const struct object *object, const struct image *image);
void refill_add(const struct entry *entry);
void refill_end(void);

#endif
