// SPDX-License-Identifier: GPL-2.0-only
/* A cache as a whole: set-up, settings, stats, flush, upkeep and removal. */
#include <linux/random.h>

#include "internal.h"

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
	ksc_window_init(cache);
	INIT_LIST_HEAD(&cache->claims_by_age);
	mutex_init(&cache->resize_lock);
	mutex_init(&cache->configure_lock);
	get_random_bytes(&cache->hash_key, sizeof(cache->hash_key));
	get_random_bytes(&cache->list_key, sizeof(cache->list_key));

	*limit = kshelf_meter_charge(&object->heap.meter, counters_footprint());
	if (*limit)
		return kshelf_limit_error(*limit);
	*limit = KSHELF_LIMIT_MEMORY;
	cache->lookups = alloc_percpu_gfp(struct ksc_lookups,
					  object->heap.meter.memcg ? KSHELF_GFP_USER : gfp);
	ret = cache->lookups ? ksc_table_init(cache, limit) : -ENOMEM;
	if (ret) {
		free_percpu(cache->lookups);
		kshelf_meter_uncharge(&object->heap.meter, counters_footprint());
	}
	return ret;
}

static void cache_destroy(struct kshelf_object *object)
{
	struct kshelf_cache *cache = ksc_of(object);

	WARN_ON_ONCE(cache->entries || cache->bytes);
	ksc_table_destroy(cache);
	mutex_destroy(&cache->window.map_lock);
	free_percpu(cache->lookups);
	kshelf_meter_uncharge(&object->heap.meter, counters_footprint());
	mutex_destroy(&cache->configure_lock);
	mutex_destroy(&cache->resize_lock);
}

/* The limit that the present entries would break under @config, if it is to reject. */
static u32 limit_too_low(struct kshelf_cache *cache, const struct kshelf_config *config)
{
	bool reject = config->fields & KSHELF_SET_WHEN_FULL ?
		      config->when_full == KSHELF_REJECT : !ksc_may_evict(cache);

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
	if (mutex_lock_killable(&cache->configure_lock))
		return -EINTR;
	ksc_lock(cache, now);
	ksc_expire_all(cache, now);
	ret = kshelf_may_change(object);
	*limit = ret ? 0 : limit_too_low(cache, config);
	if (*limit)
		ret = -ENOSPC;
	if (!ret) {
		kshelf_object_apply(object, config);
		while (ksc_make_room(cache, 0, 0, NULL, &over) == -EAGAIN)
			ksc_yield(cache, now);
		if (ksc_window_in_excess(cache))
			ksc_window_give_way(cache, now, GFP_KERNEL);
	}
	ksc_unlock(cache);
	mutex_unlock(&cache->configure_lock);
	return ret;
}

int ksc_stats(struct kshelf_cache *cache, u64 now, struct kshelf_cache_stats *stats)
{
	struct kshelf_object *object = &cache->object;
	int cpu, limit;

	if (READ_ONCE(object->removed))
		return -EIDRM;

	ksc_lock(cache, now);
	ksc_expire_all(cache, now);
	*stats = (struct kshelf_cache_stats){
		.size = stats->size,
		.entries = cache->entries,
		.bytes = cache->bytes,
		.claims = cache->claim_count,
		.sets = cache->counts.sets,
		.deletes = cache->counts.deletes,
		.expired = cache->counts.expired,
		.evicted = cache->counts.evicted,
		.flushed = cache->counts.flushed,
		.memory = kshelf_object_memory(object),
		.last_version = cache->last_version,
		.window_bytes = cache->window.log.size,
		.frozen = !!object->freezer,
	};
	for (limit = 0; limit < KSHELF_LIMIT_SLOTS; limit++) {
		stats->refusals[limit] = object->refusals[limit];
		stats->refused += object->refusals[limit];
	}
	ksc_unlock(cache);

	stats->window_hits = ksc_window_hits(cache);
	stats->hits = stats->window_hits;
	for_each_possible_cpu(cpu) {
		const struct ksc_lookups *lookups = per_cpu_ptr(cache->lookups, cpu);

		stats->hits += data_race(lookups->hits);	/* other CPUs go on counting */
		stats->misses += data_race(lookups->misses);	/* likewise */
	}
	return 0;
}

/* Empties the bucket of each hash once, which gets all that were there at the start. */
static int unlink_all(struct kshelf_cache *cache, u64 now, u64 *flushed)
	__must_hold(&cache->object.lock.spin)
{
	u32 range, hash = 0;

	for (;;) {
		struct ksc_entry *entry;

		ksc_step(cache, now);
		if (kshelf_may_change(&cache->object) == KSHELF_FROZEN)
			return KSHELF_FROZEN;
		entry = ksc_table_chain(cache, hash, &range);
		if (!entry) {
			hash = (hash | range) + 1;
			if (!hash || !cache->entries)
				return 0;
		} else if (kshelf_passed(ksc_deadline(entry), &cache->now)) {
			ksc_expire(cache, entry);
		} else {
			cache->counts.flushed++;
			++*flushed;
			ksc_unlink(cache, entry);
		}
	}
}

static int drop_all(struct kshelf_cache *cache, u64 now, u64 *flushed)
{
	int ret = KSHELF_FROZEN;
	u32 limit;

	ksc_lock(cache, now);
	if (kshelf_may_change(&cache->object) != KSHELF_FROZEN) {
		/*
		 * Claims lapse first, or one could fill a bucket that has been emptied. Their
		 * waiters wake last, or what the next claimer fills could be flushed as well.
		 */
		cache->last_flushed_token = cache->last_token;
		ret = unlink_all(cache, now, flushed);
		ksc_end_flushed_claims(cache);
	}
	ksc_unlock(cache);
	ksc_window_drop(cache);
	ksc_table_fit(cache, &limit);
	return ret;
}

static int cache_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count)
{
	if (flags)
		return -EINVAL;
	return READ_ONCE(object->removed) ? -EIDRM : drop_all(ksc_of(object), now, count);
}

static int cache_advance(struct kshelf_object *object, u64 last, u64 now)
{
	struct kshelf_cache *cache = ksc_of(object);
	int ret;

	ksc_lock(cache, now);
	ret = kshelf_may_change(object);
	if (!ret)
		cache->last_version = max(cache->last_version, last);
	ksc_unlock(cache);
	return ret;
}

static int cache_freeze(struct kshelf_object *object, const void *freezer, bool frozen, u64 now)
{
	struct kshelf_cache *cache = ksc_of(object);
	int ret;

	/* A write checks for a freeze in each section. New limits evict to their end. */
	mutex_lock(&cache->configure_lock);
	ksc_lock(cache, now);
	ret = kshelf_mark_frozen(object, freezer, frozen);
	ksc_unlock(cache);
	mutex_unlock(&cache->configure_lock);
	return ret;
}

static int cache_shut(struct kshelf_object *object, bool if_empty, const void *remover, u64 now)
{
	struct kshelf_cache *cache = ksc_of(object);
	int ret;

	ksc_lock(cache, now);
	if (if_empty)
		ksc_expire_all(cache, now);
	ret = kshelf_may_remove(object, remover) ?: if_empty && cache->entries ? -ENOTEMPTY : 0;
	if (!ret)
		WRITE_ONCE(object->removed, true);
	ksc_unlock(cache);
	return ret;
}

static void cache_empty(struct kshelf_object *object)
{
	u64 flushed = 0;

	drop_all(ksc_of(object), KSHELF_CLOCK, &flushed);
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
	ksc_table_fit(cache, &limit);
	ksc_window_fit(cache, now);
}

const struct kshelf_core ksc_core = {
	.kind = KSHELF_CACHE,
	.size = sizeof(struct kshelf_cache),
	.defaults = {
		.fields = KSHELF_COMMON_FIELDS | KSHELF_SET_PERSIST,
		.when_full = KSHELF_MAKE_ROOM,
	},
	.init = cache_init,
	.configure = cache_configure,
	.flush = cache_flush,
	.advance = cache_advance,
	.freeze = cache_freeze,
	.shut = cache_shut,
	.empty = cache_empty,
	.destroy = cache_destroy,
	.upkeep = cache_upkeep,
	.move = ksc_move,
};
