// SPDX-License-Identifier: GPL-2.0-only
/* A cache as a whole: set-up, settings, flush, upkeep and removal. */
#include <linux/random.h>

#include "internal.h"

#define RESIZE_RETRY	(100 * NSEC_PER_MSEC)

static_assert(offsetof(struct kshelf_cache, object) == 0);

static size_t counters_footprint(void)
{
	return num_possible_cpus() * sizeof(struct ksc_lookups);
}

static int cache_init(struct kshelf_object *object, gfp_t gfp, u32 *limit)
{
	struct kshelf_cache *cache = ksc_of(object);
	int ret;

	ksc_policy_init(cache);
	INIT_LIST_HEAD(&cache->claims_by_age);
	INIT_WORK(&cache->reclaim, ksc_reclaim_work);
	mutex_init(&cache->reclaim_lock);
	spin_lock_init(&cache->stock_lock);
	mutex_init(&cache->resize_lock);
	get_random_bytes(&cache->hash_key, sizeof(cache->hash_key));
	get_random_bytes(&cache->list_key, sizeof(cache->list_key));

	*limit = kshelf_meter_charge(&object->meter, counters_footprint());
	if (*limit)
		return -ENOBUFS;
	cache->lookups = alloc_percpu_gfp(struct ksc_lookups, gfp);
	ret = cache->lookups ? ksc_table_init(cache, gfp, limit) : -ENOMEM;
	if (ret) {
		free_percpu(cache->lookups);
		kshelf_meter_uncharge(&object->meter, counters_footprint());
	}
	return ret;
}

static void cache_destroy(struct kshelf_object *object)
{
	struct kshelf_cache *cache = ksc_of(object);

	cancel_work_sync(&cache->reclaim);
	WARN_ON_ONCE(cache->entries || cache->bytes || atomic_long_read(&cache->retired_bytes));
	ksc_table_destroy(cache);
	free_percpu(cache->lookups);
	kshelf_meter_uncharge(&object->meter, counters_footprint());
	mutex_destroy(&cache->resize_lock);
	mutex_destroy(&cache->reclaim_lock);
}

/* The limit that the present entries would break under @config, if it is to reject. */
static u32 limit_too_low(struct kshelf_cache *cache, const struct kshelf_config *config)
{
	bool reject = config->fields & KSHELF_SET_WHEN_FULL ?
		      config->when_full == KSHELF_REJECT : cache->object.reject;

	if (reject && config->fields & KSHELF_SET_CAPACITY && cache->entries > config->capacity)
		return KSHELF_LIMIT_CAPACITY;
	if (reject && config->fields & KSHELF_SET_MAX_BYTES && cache->bytes > config->max_bytes)
		return KSHELF_LIMIT_MAX_BYTES;
	return 0;
}

static int cache_configure(struct kshelf_object *object, const struct kshelf_config *config,
			   u64 now, u32 *limit)
{
	struct kshelf_cache *cache = ksc_of(object);
	u32 over;
	int ret;

	/* Keeps a change to reject from stranding the evictions of an earlier change. */
	if (mutex_lock_killable(&cache->resize_lock))
		return -EINTR;
	ksc_lock(cache, now);
	ksc_expire_all(cache, now);
	*limit = limit_too_low(cache, config);
	ret = object->removed ? -EIDRM : *limit ? -ENOSPC : 0;
	if (!ret) {
		kshelf_object_apply(object, config);
		while (ksc_make_room(cache, 0, 0, NULL, &over) == -EAGAIN)
			ksc_yield(cache, now);
	}
	ksc_unlock(cache);
	mutex_unlock(&cache->resize_lock);
	return ret;
}

/* Under resize_lock. Empties each bucket once, which gets all that were there at the start. */
static u64 unlink_all(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock)
{
	struct ksc_table *table = ksc_locked(cache, cache->table);
	u64 flushed = 0;
	u32 index = 0;

	while (index < table->size) {
		struct ksc_entry *entry;

		ksc_pace(cache, now);
		entry = ksc_locked(cache, table->buckets[index]);
		if (!entry) {
			index++;
		} else if (kshelf_passed(ksc_deadline(entry), &cache->now)) {
			ksc_expire(cache, entry);
		} else {
			cache->counts.flushed++;
			flushed++;
			ksc_unlink(cache, entry);
		}
	}
	return flushed;
}

static u64 drop_all(struct kshelf_cache *cache, u64 now)
{
	u64 flushed;
	u32 limit;

	mutex_lock(&cache->resize_lock);
	ksc_lock(cache, now);
	/*
	 * Claims lapse first, or one could fill a bucket that has been emptied. Their
	 * waiters wake last, or what the next claimer fills could be flushed as well.
	 */
	cache->last_flushed_token = cache->last_token;
	flushed = unlink_all(cache, now);
	ksc_end_flushed_claims(cache);
	ksc_unlock(cache);
	ksc_table_fit(cache, KSHELF_GFP_USER, &limit);
	mutex_unlock(&cache->resize_lock);

	/* So that the caller has the memory and the budget back on return. */
	ksc_reclaim(cache);
	return flushed;
}

static int cache_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count)
{
	if (flags)
		return -EINVAL;
	if (READ_ONCE(object->removed))
		return -EIDRM;
	*count = drop_all(ksc_of(object), now);
	return 0;
}

static int cache_shut(struct kshelf_object *object, bool if_empty, u64 now)
{
	struct kshelf_cache *cache = ksc_of(object);
	int ret;

	ksc_lock(cache, now);
	if (if_empty)
		ksc_expire_all(cache, now);
	ret = object->removed ? -EIDRM : if_empty && cache->entries ? -ENOTEMPTY : 0;
	if (!ret)
		WRITE_ONCE(object->removed, true);
	ksc_unlock(cache);
	return ret;
}

static void cache_empty(struct kshelf_object *object)
{
	drop_all(ksc_of(object), KSHELF_CLOCK);
}

static void cache_upkeep(struct kshelf_object *object, u64 now)
{
	struct kshelf_cache *cache = ksc_of(object);
	u32 limit;

	ksc_lock(cache, now);
	ksc_expire_all(cache, now);
	kshelf_alarm_clear(&object->alarm);
	ksc_watch_timers(cache);
	ksc_unlock(cache);

	if (mutex_trylock(&cache->resize_lock)) {
		ksc_table_fit(cache, KSHELF_GFP_USER, &limit);
		mutex_unlock(&cache->resize_lock);
		return;
	}
	/* Its holder may be held up for long, and all objects share these workers. */
	ksc_lock(cache, now);
	kshelf_alarm_by(&object->alarm, kshelf_deadline(RESIZE_RETRY, &cache->now));
	ksc_unlock(cache);
}

const struct kshelf_core ksc_core = {
	.kind = KSHELF_CACHE,
	.size = sizeof(struct kshelf_cache),
	.config_fields = KSHELF_COMMON_FIELDS,
	.init = cache_init,
	.configure = cache_configure,
	.flush = cache_flush,
	.shut = cache_shut,
	.empty = cache_empty,
	.destroy = cache_destroy,
	.upkeep = cache_upkeep,
};
