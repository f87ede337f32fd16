// SPDX-License-Identifier: GPL-2.0-only
/*
 * Entries' memory.
 *
 * Only a reader with a reference touches a long value's pieces, so they go with
 * the last one. The rest waits for RCU, a whole batch at a time, and stays
 * charged until then.
 */
#include "internal.h"

/* Writers that outrun RCU by this much wait for it. */
#define MAX_RETIRED_BYTES	SZ_32M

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

void ksc_reclaim_work(struct work_struct *work)
{
	struct kshelf_cache *cache = container_of(work, struct kshelf_cache, reclaim);
	struct llist_node *batch = llist_del_all(&cache->retired);
	struct ksc_entry *entry, *next;
	unsigned int freed = 0;
	long bytes = 0;

	if (!batch)
		return;
	synchronize_rcu();

	llist_for_each_entry_safe(entry, next, batch, unlinked) {
		unsigned int class = class_of(entry);

		bytes += kshelf_blob_footprint(class);
		kshelf_blob_free(&cache->object.meter, entry, class);
		if (!(++freed % KSHELF_HOLD_WORK))
			cond_resched();
	}
	atomic_long_sub(bytes, &cache->retired_bytes);
}

/* In any context, without the lock. */
void ksc_entry_put(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	if (!refcount_dec_and_test(&entry->refs))
		return;
	kshelf_pieces_free(&cache->object.meter, ksc_value(entry));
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

/*
 * Returns an entry with @key and room for the value, or an ERR_PTR(). It is for
 * ksc_set() or ksc_draft_free().
 */
struct ksc_entry *ksc_draft(struct kshelf_cache *cache, const struct ksc_key *key, u32 len,
			    gfp_t gfp, u32 *limit)
{
	struct kshelf_meter *meter = &cache->object.meter;
	bool may_sleep = gfpflags_allow_blocking(gfp);
	struct ksc_entry *entry;

	if (unlikely(atomic_long_read(&cache->retired_bytes) > MAX_RETIRED_BYTES)) {
		if (!may_sleep)
			return ERR_PTR(-EBUSY);
		flush_work(&cache->reclaim);
	}

	entry = kshelf_blob_alloc(meter, head_size(key->len), len, gfp, limit);
	/* Memory that only waits for RCU is no reason to refuse. */
	if (IS_ERR(entry) && may_sleep && flush_work(&cache->reclaim))
		entry = kshelf_blob_alloc(meter, head_size(key->len), len, gfp, limit);
	if (IS_ERR(entry))
		return entry;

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
