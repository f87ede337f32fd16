// SPDX-License-Identifier: GPL-2.0-only
/* Walks over a queue's entries, its tenants and a cache's keys. */
#include <linux/slab.h>

#include "copy.h"
#include "handle.h"

#define ALL_STATES	GENMASK(KSHELF_DEAD, 0)
/* Holds of the lock in one call, so that a walk that finds little still returns. */
#define MAX_STEPS	(2 * KSHELF_MAX_BATCH)

struct walk {
	struct kshelf_list list;
	struct kshelf_object *object;
	struct kshelf_output out;
	void *prefix;
	union {
		struct kshelf_queue_item entry;
		struct kshelf_tenant_item tenant;
		struct kshelf_cache_item key;
	} item;
};

/* Fills in the walk's item. Returns -EAGAIN if it has none yet, and -ENOENT at the end. */
typedef int step_fn(struct walk *walk, u64 cursor[2]);

static int check_room(struct walk *walk, u32 key_len, u32 value_len)
{
	u32 needed = key_len + (walk->list.flags & KSHELF_LIST_VALUES ? value_len : 0);

	if (needed <= kshelf_output_room(&walk->out))
		return 0;
	walk->list.needed = needed;
	return -EMSGSIZE;
}

static int emit(struct walk *walk, struct kshelf_value value, u32 *offset)
{
	*offset = walk->out.used;
	return kshelf_value_out_now(&walk->out, value);
}

static int emit_value(struct walk *walk, struct kshelf_value value, u32 *offset)
{
	return walk->list.flags & KSHELF_LIST_VALUES ? emit(walk, value, offset) : 0;
}

static int step_entries(struct walk *walk, u64 cursor[2])
{
	struct kshelf_queue_item *item = &walk->item.entry;
	struct kshelf_queue *queue = ksq_of(walk->object);
	struct ksq_entry *entry;
	int ret;

	ret = ksq_list_next(queue, cursor, walk->list.states, KSHELF_CLOCK, item, &entry);
	if (ret)
		return ret;
	ret = check_room(walk, 0, item->len) ?: emit_value(walk, ksq_value(entry), &item->offset);
	ksq_entry_put(queue, entry);
	return ret;
}

static int step_tenants(struct walk *walk, u64 cursor[2])
{
	return ksq_tenant_next(ksq_of(walk->object), cursor, KSHELF_CLOCK, &walk->item.tenant);
}

static int step_keys(struct walk *walk, u64 cursor[2])
{
	struct kshelf_cache_item *item = &walk->item.key;
	struct kshelf_cache *cache = ksc_of(walk->object);
	struct ksc_entry *entry;
	int ret;

	ret = ksc_list_next(cache, cursor, walk->prefix ?: "", walk->list.prefix_len, KSHELF_CLOCK,
			    item, &entry);
	if (ret)
		return ret;
	ret = check_room(walk, item->key_len, item->len) ?:
	      emit(walk, (struct kshelf_value){ entry->key, item->key_len }, &item->key_offset) ?:
	      emit_value(walk, ksc_value(entry), &item->offset);
	ksc_entry_put(cache, entry);
	return ret;
}

/* Returns the number of items. An error after the first is left for the next call to meet. */
static int fill_items(struct walk *walk, step_fn *step, size_t item_size)
{
	struct kshelf_list *list = &walk->list;
	void __user *items = kshelf_user_ptr(list->items);
	u32 filled = 0, steps;

	for (steps = 0; filled < list->count && steps < MAX_STEPS; steps++) {
		u64 cursor[2] = { list->cursor[0], list->cursor[1] };
		int ret = step(walk, cursor) ?:
			  kshelf_copy_out_sized(items + filled * list->item_size, list->item_size,
						&walk->item, item_size);

		if (ret == -ENOENT) {
			list->done = 1;
			break;
		}
		if (ret && ret != -EAGAIN)
			return (int)filled ?: ret;
		memcpy(list->cursor, cursor, sizeof(cursor));
		filled += !ret;
		cond_resched();
	}
	return filled;
}

static int check_list(const struct kshelf_list *list, size_t item_size)
{
	if (list->flags & ~KSHELF_LIST_VALUES || list->pad || list->states & ~ALL_STATES ||
	    !list->count || list->count > KSHELF_MAX_BATCH)
		return -EINVAL;
	if (list->prefix_len > KSHELF_MAX_KEY)
		return -EMSGSIZE;
	return kshelf_check_size(list->item_size, item_size);
}

static long run_walk(struct kshelf_handle *handle, void __user *arg, step_fn *step,
		     size_t item_size)
{
	struct walk walk = { .object = handle->object };
	struct kshelf_list *list = &walk.list;
	int ret = kshelf_arg_in(list, sizeof(*list), arg) ?: check_list(list, item_size);

	if (ret)
		return ret;
	if (step == step_keys && list->prefix_len) {
		walk.prefix = kshelf_user_dup(list->prefix, list->prefix_len);
		if (IS_ERR(walk.prefix))
			return PTR_ERR(walk.prefix);
	}
	walk.out.buffer = kshelf_user_ptr(list->buffer);
	walk.out.size = list->buffer_size;
	list->done = 0;
	list->needed = 0;

	ret = fill_items(&walk, step, item_size);
	kvfree(walk.prefix);
	return kshelf_arg_out(arg, list, sizeof(*list)) ?: ret;
}

long kshelf_list_entries(struct kshelf_handle *handle, void __user *arg)
{
	if (kshelf_need(handle, KSHELF_READ))
		return -EACCES;
	if (handle->object->core == &ksq_core)
		return run_walk(handle, arg, step_entries, sizeof(struct kshelf_queue_item));
	return run_walk(handle, arg, step_keys, sizeof(struct kshelf_cache_item));
}

long kshelf_list_tenants(struct kshelf_handle *handle, void __user *arg)
{
	return run_walk(handle, arg, step_tenants, sizeof(struct kshelf_tenant_item));
}
