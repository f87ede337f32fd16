// SPDX-License-Identifier: GPL-2.0-only
/* A cache's handle, and its commands other than the data operations. */
#include <linux/slab.h>

#include "kinds.h"
#include "list.h"

static int next_key(struct kshelf_walk *walk, u64 cursor[2])
{
	struct kshelf_cache *cache = ksc_of(walk->handle->object);
	bool with_value = walk->list->flags & KSHELF_LIST_VALUES;
	struct kshelf_cache_item *item = &walk->item.key;
	struct ksc_entry *entry;
	int ret;

	ret = ksc_list_next(cache, cursor, walk->context, walk->list->prefix_len, KSHELF_CLOCK,
			    item, &entry);
	if (ret)
		return ret;
	ret = kshelf_walk_check_room(walk, item->key_len + (with_value ? item->len : 0)) ?:
	      kshelf_walk_emit(walk, ksc_key_span(entry), &item->key_offset);
	if (!ret && with_value)
		ret = kshelf_walk_emit(walk, ksc_value(entry), &item->offset);
	ksc_unpin(cache, entry);
	return ret;
}

static long list_keys(struct kshelf_ucmd *ucmd)
{
	static const struct kshelf_walk_ops ops = {
		sizeof(struct kshelf_cache_item), KSHELF_CACHE_ITEM_MIN_SIZE, next_key,
	};
	void *prefix;
	long ret;

	if (ucmd->list.prefix_len > KSHELF_MAX_KEY)
		return -EMSGSIZE;
	prefix = kshelf_user_dup(ucmd->list.prefix, ucmd->list.prefix_len);
	if (IS_ERR(prefix))
		return PTR_ERR(prefix);
	ret = kshelf_run_walk(ucmd, &ops, prefix);
	kvfree(prefix);
	return ret;
}

static long stats(struct kshelf_ucmd *ucmd)
{
	return ksc_stats(ksc_of(ucmd->handle->object), KSHELF_CLOCK, &ucmd->cache_stats);
}

static long read_clock(struct kshelf_ucmd *ucmd)
{
	ucmd->window_clock.now_ns = ktime_get_boottime_ns();
	return ucmd->window_clock.pad ? -EINVAL : 0;
}

static const struct kshelf_command commands[] = {
	KSHELF_COMMAND(BATCH, batch, BATCH, 0, KSHELF_NO_OUTPUT, kshelf_cache_batch),
	KSHELF_COMMAND(LIST, list, LIST, KSHELF_READ, KSHELF_QUERY, list_keys),
	KSHELF_COMMAND(CACHE_STATS, cache_stats, CACHE_STATS, 0, KSHELF_QUERY, stats),
	KSHELF_COMMAND(WINDOW_CLOCK, window_clock, WINDOW_CLOCK, KSHELF_READ, KSHELF_QUERY,
		       read_clock),
	{}
};

static void attach(struct kshelf_handle *handle)
{
	handle->cache.account = handle->account;
	INIT_LIST_HEAD(&handle->cache.claims);
}

static __poll_t poll(struct kshelf_handle *handle)
{
	return READ_ONCE(handle->object->removed) ? EPOLLHUP | EPOLLERR : DEFAULT_POLLMASK;
}

static void detach(struct kshelf_handle *handle, struct pid *holder)
{
	ksc_end_claims(ksc_of(handle->object), &handle->cache, holder);
	if (!holder)
		ksc_window_leave(ksc_of(handle->object), &handle->cache);
}

const struct kshelf_handle_ops kshelf_cache_handle_ops = {
	.commands = commands,
	.attach = attach,
	.poll = poll,
	.detach = detach,
};
