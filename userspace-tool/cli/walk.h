/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies an object's entries or tenants out of the kernel. */
#ifndef CLI_WALK_H
#define CLI_WALK_H

#include "entry.h"
#include "object.h"

/* A walk over the keys of a cache that start with @prefix. */
struct kshelf_list walk_with_prefix(const char *prefix);

/* The bytes of @entry last until it returns. */
typedef void entry_visitor(void *context, const struct entry *entry);

/*
 * @walk says which entries, and whether with their values. Ages, delays and TTLs are as at the start
 * of the call. Entries come in the kernel's order, in constant memory.
 */
void walk_each(const struct object *object, struct kshelf_list walk, entry_visitor *visit,
	       void *context);
struct kshelf_tenant_item *walk_tenants(const struct object *object, size_t *count);

#endif
