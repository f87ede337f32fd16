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

/* Under RCU. Returns -EAGAIN if the entry went away before a reference could be had. */
static int read_entry(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
		      struct ksc_reader *reader, struct kshelf_cache_reply *reply)
{
	struct ksc_entry *entry = ksc_table_find(cache, key);
	u64 deadline;

	if (!entry)
		return -ENOENT;
	deadline = ksc_deadline(entry);
	if (unlikely(kshelf_passed(deadline, &reader->now))) {
		entry = look_again(cache, *key, reader->now);
		if (!entry)
			return -ENOENT;
		deadline = ksc_deadline(entry);
	}

	if (!(flags & KSHELF_NO_VALUE)) {
		if (entry->len > reader->room) {
			reply->outcome.len = entry->len;
			return -EMSGSIZE;
		}
		if (likely(entry->len <= reader->near_size))
			memcpy(reader->near, ksc_value(entry).area, entry->len);
		else if (refcount_inc_not_zero(&entry->refs))
			reader->held = entry;
		else
			return -EAGAIN;
	}

	ksc_policy_hit(entry);
	reply->outcome.len = entry->len;
	reply->version = entry->version;
	reply->ttl_ns = kshelf_time_left(deadline, &reader->now);
	return 0;
}

/* The two halves of a get are apart for a claim, which may look often and counts once. */
int ksc_look_up(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
		struct ksc_reader *reader, struct kshelf_cache_reply *reply)
{
	int ret;

	reader->held = NULL;
	rcu_read_lock();
	do {
		ret = read_entry(cache, key, flags, reader, reply);
	} while (unlikely(ret == -EAGAIN));
	rcu_read_unlock();

	/* A removed cache is emptied, and the flag shares a line with the writers. */
	return ret == -ENOENT && READ_ONCE(cache->object.removed) ? -EIDRM : ret;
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
