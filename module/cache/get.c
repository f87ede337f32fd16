// SPDX-License-Identifier: GPL-2.0-only
/* Lookups. A hit and a plain miss do not take the cache's lock. */
#include "internal.h"
#include "../trace.h"

void ksc_key_init(struct kshelf_cache *cache, struct ksc_key *key, const void *bytes, u32 len)
{
	key->bytes = bytes;
	key->len = len;
	key->hash = hsiphash(bytes, len, &cache->hash_key);
}

/*
 * Frees an entry that looked expired. Under the lock it may prove to have been
 * touched or replaced just in time, which a reader alone could not tell.
 */
static noinline struct ksc_entry *look_again(struct kshelf_cache *cache, struct ksc_call *call,
					     struct ksc_entry *expired, u64 *left)
{
	struct ksc_entry *entry;

	ksc_lock(cache, call->now);
	kshelf_blob_put(&cache->object.heap, &expired->blob, KSHELF_PIN);
	entry = ksc_find_live(cache, &call->key);
	if (entry) {
		kshelf_blob_pin(&entry->blob);
		*left = kshelf_time_left(ksc_deadline(entry), &cache->now);
	}
	ksc_unlock(cache);
	return entry;
}

/* The two halves of a get are apart for a claim, which may look often and counts once. */
int ksc_look_up(struct kshelf_cache *cache, struct ksc_call *call)
{
	struct kshelf_cache_reply *reply = call->reply;
	struct ksc_entry *entry = ksc_table_get(cache, &call->key);
	u64 left = 0;

	if (likely(entry)) {
		left = kshelf_time_left(ksc_deadline(entry), &call->now);
		if (unlikely(!left))
			entry = look_again(cache, call, entry, &left);
	}
	/* Read last, so that a removal that has taken the entry does not pass for a miss. */
	if (unlikely(READ_ONCE(cache->object.removed))) {
		if (entry)
			ksc_unpin(cache, entry);
		return -EIDRM;
	}
	if (!entry)
		return -ENOENT;

	reply->outcome.len = ksc_value_len(entry);
	if (unlikely(reply->outcome.len > call->room)) {
		ksc_unpin(cache, entry);
		return -EMSGSIZE;
	}
	ksc_policy_hit(entry);
	reply->version = entry->version;
	reply->ttl_ns = left;
	call->entry = entry;
	return 0;
}

void ksc_count_lookup(struct kshelf_cache *cache, int error, const struct kshelf_cache_reply *reply)
{
	if (!error) {
		trace_kshelf_hit(&cache->object, reply->version, reply->outcome.len);
		this_cpu_inc(cache->lookups->hits);
	} else if (error == -ENOENT) {
		trace_kshelf_miss(&cache->object, 0, 0);
		this_cpu_inc(cache->lookups->misses);
	}
}

/* Never sleeps. It leaves in the call the time that it has read, for the next get to share. */
int ksc_get(struct kshelf_cache *cache, struct ksc_call *call)
{
	int ret = ksc_look_up(cache, call);

	ksc_count_lookup(cache, ret, call->reply);
	if (!ret && call->op->flags & KSHELF_WINDOW_MISSED)
		ksc_window_offer(cache, call->entry);
	return ret;
}
