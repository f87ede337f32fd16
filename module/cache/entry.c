// SPDX-License-Identifier: GPL-2.0-only
/*
 * Entries' memory.
 *
 * Only a reader with a reference touches a long value's pieces, so they go with
 * the last one. The rest waits for RCU, a whole batch at a time, and stays
 * charged until then. It is then in stock for one more grace period, because
 * the sets that retired it are likely to go on, and a charged allocation and its
 * free are a quarter of a set.
 */
#include "internal.h"

/* Writers wait for RCU once they outrun it by a quarter of max_bytes, within these bounds. */
#define MIN_BACKLOG	SZ_1M
#define MAX_BACKLOG	SZ_32M

static_assert(offsetof(struct ksc_entry, key) >= KSHELF_BLOB_MIN_HEAD);

/* Apart from the alarms' workers, which must not queue up behind grace periods. */
static struct workqueue_struct *reclaimers __ro_after_init;

int ksc_reclaim_init(void)
{
	reclaimers = alloc_workqueue("kshelf_reclaim", WQ_UNBOUND, 0);
	return reclaimers ? 0 : -ENOMEM;
}

void ksc_reclaim_exit(void)
{
	destroy_workqueue(reclaimers);
}

static size_t head_size(u32 key_len)
{
	return offsetof(struct ksc_entry, key) + ALIGN(key_len, 8);
}

static unsigned int class_of(const struct ksc_entry *entry)
{
	return kshelf_blob_class(head_size(entry->key_len), entry->len);
}

static void pace(unsigned int *work)
{
	if (!(++*work % KSHELF_HOLD_WORK))
		cond_resched();
}

/* Sorts a batch that no reader can see any more into @stock. */
static void sort_out(struct kshelf_cache *cache, struct llist_node *batch, struct ksc_stock *stock)
{
	struct ksc_entry *entry, *next;
	unsigned int work = 0;
	long bytes = 0;

	llist_for_each_entry_safe(entry, next, batch, unlinked) {
		unsigned int class = class_of(entry);

		bytes += kshelf_blob_footprint(class);
		__llist_add(&entry->unlinked, &stock->by_class[class]);
		pace(&work);
	}
	atomic_long_sub(bytes, &cache->retired_bytes);
}

static void free_stock(struct kshelf_cache *cache, struct ksc_stock *stock)
{
	unsigned int class, work = 0;
	struct ksc_entry *entry, *next;

	for (class = 0; class < KSHELF_BLOB_CLASSES; class++) {
		llist_for_each_entry_safe(entry, next, __llist_del_all(&stock->by_class[class]),
					  unlinked) {
			kshelf_blob_free(&cache->object.meter, entry, class);
			pace(&work);
		}
	}
}

/* Frees the stock and, if @restock, puts what has been retired in its place. */
static void reclaim(struct kshelf_cache *cache, bool restock)
{
	struct ksc_stock stock = {};
	struct llist_node *batch;
	unsigned int class;

	lockdep_assert_held(&cache->reclaim_lock);
	batch = llist_del_all(&cache->retired);
	if (batch) {
		synchronize_rcu();
		sort_out(cache, batch, &stock);
		if (restock)
			queue_work(reclaimers, &cache->reclaim);
		else
			free_stock(cache, &stock);
	}

	spin_lock_bh(&cache->stock_lock);
	for (class = 0; class < KSHELF_BLOB_CLASSES; class++)
		swap(stock.by_class[class], cache->stock.by_class[class]);
	spin_unlock_bh(&cache->stock_lock);
	free_stock(cache, &stock);
	kshelf_spare_pieces_free(&cache->object.meter);
}

/*
 * Sleeps until all that has been retired is free. Whoever needs that does the
 * work, and so never queues for a worker behind other users' caches.
 */
noinline void ksc_reclaim(struct kshelf_cache *cache)
{
	mutex_lock(&cache->reclaim_lock);
	reclaim(cache, false);
	mutex_unlock(&cache->reclaim_lock);
}

void ksc_reclaim_work(struct work_struct *work)
{
	struct kshelf_cache *cache = container_of(work, struct kshelf_cache, reclaim);

	mutex_lock(&cache->reclaim_lock);
	reclaim(cache, true);
	mutex_unlock(&cache->reclaim_lock);
}

/* In any context, without the lock. */
void ksc_entry_put(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	if (!refcount_dec_and_test(&entry->refs))
		return;
	/* The reclaim of this entry frees them, unless a set has used them by then. */
	if (unlikely(kshelf_pieces(entry->len)))
		kshelf_pieces_spare(&cache->object.meter, ksc_value(entry));
	atomic_long_add(kshelf_blob_footprint(class_of(entry)), &cache->retired_bytes);
	if (llist_add(&entry->unlinked, &cache->retired))
		queue_work(reclaimers, &cache->reclaim);
}

void ksc_put_unlinked(struct kshelf_cache *cache, struct llist_node *first)
{
	struct ksc_entry *entry, *next;

	llist_for_each_entry_safe(entry, next, first, unlinked)
		ksc_entry_put(cache, entry);
}

static bool backlogged(struct kshelf_cache *cache)
{
	long backlog = atomic_long_read(&cache->retired_bytes);

	/* A wrong reading of a limit that is being changed only moves the wait. */
	return backlog > clamp_t(u64, data_race(cache->object.max_bytes) / 4, MIN_BACKLOG,
				 MAX_BACKLOG);
}

static noinline int wait_out_backlog(struct kshelf_cache *cache)
{
	if (mutex_lock_killable(&cache->reclaim_lock))
		return -EINTR;
	/* One grace period serves all the writers who queued here meanwhile. */
	if (backlogged(cache))
		reclaim(cache, true);
	mutex_unlock(&cache->reclaim_lock);
	return 0;
}

static struct ksc_entry *from_stock(struct kshelf_cache *cache, size_t head, u32 len)
{
	struct llist_head *list = &cache->stock.by_class[kshelf_blob_class(head, len)];
	struct llist_node *first;

	if (unlikely(len > KSHELF_PIECE))
		return NULL;
	spin_lock_bh(&cache->stock_lock);
	first = list->first;
	if (first)
		list->first = first->next;
	spin_unlock_bh(&cache->stock_lock);
	return first ? llist_entry(first, struct ksc_entry, unlinked) : NULL;
}

static struct ksc_entry *allocate(struct kshelf_cache *cache, size_t head, u32 len, gfp_t gfp,
				  u32 *limit)
{
	bool may_sleep = gfpflags_allow_blocking(gfp);
	struct ksc_entry *entry;

	if (unlikely(backlogged(cache))) {
		int ret = may_sleep ? wait_out_backlog(cache) : -EBUSY;

		if (ret)
			return ERR_PTR(ret);
	}

	entry = kshelf_blob_alloc(&cache->object.meter, head, len, gfp, limit);
	if (!IS_ERR(entry) || !may_sleep)
		return entry;
	/* Memory that only waits for RCU is no reason to refuse. */
	ksc_reclaim(cache);
	return kshelf_blob_alloc(&cache->object.meter, head, len, gfp, limit);
}

/*
 * Returns an entry with @key and room for the value, or an ERR_PTR(). It is for
 * ksc_set() or ksc_draft_free().
 */
struct ksc_entry *ksc_draft(struct kshelf_cache *cache, const struct ksc_key *key, u32 len,
			    gfp_t gfp, u32 *limit)
{
	size_t head = head_size(key->len);
	struct ksc_entry *entry = from_stock(cache, head, len);

	if (!entry) {
		entry = allocate(cache, head, len, gfp, limit);
		if (IS_ERR(entry))
			return entry;
	}
	refcount_set(&entry->refs, 1);
	entry->hash = key->hash;
	entry->key_len = key->len;
	entry->len = len;
	memcpy(entry->key, key->bytes, key->len);
	return entry;
}

void ksc_draft_free(struct kshelf_cache *cache, struct ksc_entry *draft)
{
	kshelf_pieces_free(&cache->object.meter, ksc_value(draft));
	kshelf_blob_free(&cache->object.meter, draft, class_of(draft));
}
