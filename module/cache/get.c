// SPDX-License-Identifier: GPL-2.0-only
/* Lookups. A hit and a plain miss take no lock. */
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
static noinline struct ksc_entry *look_again(struct kshelf_cache *cache, struct ksc_key key,
					     u64 now)
{
	struct ksc_entry *entry;

	ksc_lock(cache, now);
	entry = ksc_find_live(cache, &key);
	ksc_unlock(cache);
	return entry;
}

/* Under RCU or the lock. Returns -EAGAIN if the entry went before a reference could be had. */
int ksc_read(struct ksc_entry *entry, u32 flags, struct ksc_reader *reader,
	     struct kshelf_cache_reply *reply)
{
	u32 len = entry->len;

	if (likely(!(flags & KSHELF_NO_VALUE))) {
		if (unlikely(len > reader->room)) {
			reply->outcome.len = len;
			return -EMSGSIZE;
		}
		if (likely(len <= reader->near_size))
			memcpy(reader->near, ksc_value(entry).area, len);
		else if (refcount_inc_not_zero(&entry->refs))
			reader->held = entry;
		else
			return -EAGAIN;
	}

	ksc_policy_hit(entry);
	reply->outcome.len = len;
	reply->version = entry->version;
	return 0;
}

static int find_and_read(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
			 struct ksc_reader *reader, struct kshelf_cache_reply *reply)
{
	struct ksc_entry *entry = ksc_table_find(cache, key);
	u64 left;
	int ret;

	if (unlikely(READ_ONCE(cache->object.removed)))
		return -EIDRM;
	if (unlikely(!entry))
		return -ENOENT;
	left = kshelf_time_left(ksc_deadline(entry), &reader->now);
	if (unlikely(!left)) {
		entry = look_again(cache, *key, reader->now);
		if (!entry)
			return -ENOENT;
		left = kshelf_time_left(ksc_deadline(entry), &reader->now);
	}

	ret = ksc_read(entry, flags, reader, reply);
	if (likely(!ret))
		reply->ttl_ns = left;
	return ret;
}

/* The two halves of a get are apart for a claim, which may look often and counts once. */
int ksc_look_up(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
		struct ksc_reader *reader, struct kshelf_cache_reply *reply)
{
	int ret;

	reader->held = NULL;
	rcu_read_lock();
	do {
		ret = find_and_read(cache, key, flags, reader, reply);
	} while (unlikely(ret == -EAGAIN));
	rcu_read_unlock();
	return ret;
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

/* Never sleeps. The caller puts @reader->held. */
int ksc_get(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
	    struct ksc_reader *reader, struct kshelf_cache_reply *reply)
{
	int ret = ksc_look_up(cache, key, flags, reader, reply);

	ksc_count_lookup(cache, ret, reply);
	return ret;
}
