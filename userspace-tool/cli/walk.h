/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies an object's entries or tenants out of the kernel. */
#ifndef CLI_WALK_H
#define CLI_WALK_H

#include "entry.h"
#include "object.h"

/*
 * @walk says which entries, and whether with their values. Delays and TTLs count from the start
 * of the call. A queue's are sorted by priority and sequence, and a cache's by key.
 */
struct entries walk_entries(const struct object *object, struct kshelf_list walk);
struct kshelf_tenant_item *walk_tenants(const struct object *object, size_t *count);

#endif
