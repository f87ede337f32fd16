/* SPDX-License-Identifier: GPL-2.0-only */
/* Each user's names. A name holds a reference to its object, and pins the module. */
#ifndef KSHELF_NAMES_H
#define KSHELF_NAMES_H

#include "object.h"

/* All of these sleep. Those that find an object return a reference, or an ERR_PTR(). */
struct kshelf_object *kshelf_open(kuid_t owner, const char *name);
struct kshelf_object *kshelf_create(const struct kshelf_blueprint *blueprint, u32 flags,
				    bool *created, u32 *limit);
struct kshelf_object *kshelf_next_named(u32 *cursor);
int kshelf_link(struct kshelf_object *object);
int kshelf_remove(struct kshelf_object *object, bool if_empty, const void *remover);

#endif
