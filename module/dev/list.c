// SPDX-License-Identifier: GPL-2.0-only
#include "list.h"

#define ALL_STATES	GENMASK(KSHELF_FLUSHED, 0)
/* Critical sections in one call, so that a walk that finds little still returns. */
#define MAX_STEPS	(2 * KSHELF_MAX_BATCH)

int kshelf_walk_check_room(struct kshelf_walk *walk, u32 needed)
{
	if (needed <= kshelf_output_room(&walk->out))
		return 0;
	walk->list->needed = needed;
	return -EMSGSIZE;
}

int kshelf_walk_emit(struct kshelf_walk *walk, struct kshelf_span span, u32 *offset)
{
	*offset = walk->out.used;
	return kshelf_output_add(&walk->out, span);
}

/* Returns the number of items. An error after the first is left for the next call to meet. */
static int fill_items(struct kshelf_walk *walk, const struct kshelf_walk_ops *ops)
{
	struct kshelf_list *list = walk->list;
	void __user *items = kshelf_user_ptr(list->items);
	u32 filled = 0, steps;

	for (steps = 0; filled < list->count && steps < MAX_STEPS; steps++) {
		u64 cursor[2] = { list->cursor[0], list->cursor[1] };
		int ret = ops->step(walk, cursor) ?:
			  kshelf_struct_out(items + filled * list->item_size, list->item_size,
					    &walk->item, ops->item_size);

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

long kshelf_run_walk(struct kshelf_ucmd *ucmd, const struct kshelf_walk_ops *ops,
		     const void *context)
{
	struct kshelf_list *list = &ucmd->list;
	struct kshelf_walk walk = {
		.handle = ucmd->handle,
		.list = list,
		.out = { .buffer = kshelf_user_ptr(list->buffer), .size = list->buffer_size },
		.context = context,
	};
	int ret = kshelf_check_size(list->item_size, ops->min_item_size);

	if (list->flags & ~KSHELF_LIST_VALUES || list->pad || list->states & ~ALL_STATES ||
	    !list->count || list->count > KSHELF_MAX_BATCH)
		return -EINVAL;
	if (list->prefix_len > KSHELF_MAX_KEY)
		return -EMSGSIZE;
	if (ret)
		return ret;

	list->done = 0;
	list->needed = 0;
	return fill_items(&walk, ops);
}
