// SPDX-License-Identifier: GPL-2.0-only
/*
 * Entries' memory. A charged allocation and its free cost more than all the rest
 * of a push and a pop, so a busy queue keeps a small stock of used entries. They
 * stay charged, never leave their queue, and are freed within a second.
 *
 * One of them is the spare, which a single push can have without the lock.
 */
#include "internal.h"

#define STOCK_BYTES	SZ_256K
#define STOCK_LIFE	NSEC_PER_SEC
#define HEAD		offsetof(struct ksq_entry, value)

static_assert(HEAD >= KSHELF_BLOB_MIN_HEAD);

size_t ksq_footprint(const struct ksq_entry *entry)
{
	return kshelf_blob_footprint(entry->class) + kshelf_pieces_footprint(entry->len);
}

static void free_entry(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	kshelf_pieces_free(&queue->object.meter, ksq_value(entry));
	kshelf_blob_free(&queue->object.meter, entry, entry->class);
}

/* Frees the entries that a hold has dropped. */
void ksq_free_dropped(struct kshelf_queue *queue, struct ksq_entry *first)
{
	struct kshelf_meter *meter = &queue->object.meter;

	while (first) {
		struct ksq_entry *entry = first;

		first = entry->next_unused;
		if (kshelf_pieces(entry->len)) {
			kshelf_pieces_spare(meter, ksq_value(entry));
			/* Ordered by its xchg(): either this or ksq_stock_expire() frees them. */
			if (!READ_ONCE(queue->stocking))
				kshelf_spare_pieces_free(meter);
		}
		kshelf_blob_free(meter, entry, entry->class);
	}
}

/* Drops a draft, or a reference to an entry. Without the lock. */
noinline void ksq_entry_put(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (refcount_dec_and_test(&entry->refs))
		free_entry(queue, entry);
}

/* Stock is measured by length and not footprint, which saves looking that up. */
static bool add_to_stock(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct ksq_entry **list = &queue->stock[entry->class];

	if (unlikely(queue->stock_bytes >= STOCK_BYTES))
		return false;
	queue->stock_bytes += ksq_cost(entry->len);
	entry->next_unused = *list;
	*list = entry;
	return true;
}

static struct ksq_entry *from_stock(struct kshelf_queue *queue, u32 len)
{
	struct ksq_entry **list, *entry;

	if (unlikely(len > KSHELF_PIECE))
		return NULL;
	list = &queue->stock[kshelf_blob_class(HEAD, len)];
	entry = *list;
	if (likely(entry)) {
		*list = entry->next_unused;
		queue->stock_bytes -= ksq_cost(entry->len);
	}
	return entry;
}

/* Only for a spare that is empty, which it stays for as long as the lock is held. */
static void set_spare(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	/* Its last use comes first. Pairs with the xchg() in ksq_draft(). */
	smp_store_release(&queue->spare, entry);
}

static bool keep(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (unlikely(!queue->stocking)) {
		if (queue->object.removed)
			return false;
		WRITE_ONCE(queue->stocking, true);
		queue->stock_due = kshelf_deadline(STOCK_LIFE, &queue->now);
		kshelf_alarm_by(&queue->object.alarm, queue->stock_due);
	}
	if (unlikely(entry->len > KSHELF_PIECE))
		return false;
	if (READ_ONCE(queue->spare))
		return add_to_stock(queue, entry);
	set_spare(queue, entry);
	return true;
}

/* Takes an entry with no reference left. */
void ksq_recycle(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (likely(keep(queue, entry)))
		return;
	entry->next_unused = queue->dropped;
	queue->dropped = entry;
	queue->extra_work = true;
}

/* After a push, since the next is likely to be as long. */
void ksq_restock_spare(struct kshelf_queue *queue, u32 len)
{
	if (queue->stock_bytes && !READ_ONCE(queue->spare))
		set_spare(queue, from_stock(queue, len));
}

/* Frees the stock if its time is up, or if the queue is removed. */
void ksq_stock_expire(struct kshelf_queue *queue, u64 now)
{
	struct ksq_entry *stock[KSHELF_BLOB_CLASSES] = {}, *spare = NULL;
	unsigned int class;

	spin_lock_bh(&queue->object.lock);
	if (queue->object.removed || kshelf_passed(queue->stock_due, &now)) {
		WRITE_ONCE(queue->stocking, false);
		spare = xchg(&queue->spare, NULL);
		memcpy(stock, queue->stock, sizeof(stock));
		memset(queue->stock, 0, sizeof(queue->stock));
		queue->stock_bytes = 0;
		queue->stock_due = KSHELF_FOREVER;
	}
	kshelf_alarm_by(&queue->object.alarm, queue->stock_due);
	spin_unlock_bh(&queue->object.lock);

	if (spare)
		free_entry(queue, spare);
	for (class = 0; class < KSHELF_BLOB_CLASSES; class++)
		ksq_free_dropped(queue, stock[class]);
	if (!READ_ONCE(queue->stocking))
		kshelf_spare_pieces_free(&queue->object.meter);
}

static struct ksq_entry *reuse(struct ksq_entry *entry, u32 len)
{
	if (likely(entry)) {
		entry->len = len;
		refcount_set(&entry->refs, 1);
	}
	return entry;
}

static unsigned int allocate_rest(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
				  struct ksq_entry **drafts, unsigned int count, gfp_t gfp,
				  struct kshelf_outcome *failure)
{
	unsigned int made, i;
	u32 limit;

	for (made = 0; made < count; made++) {
		struct ksq_entry *entry;

		if (drafts[made])
			continue;
		entry = kshelf_blob_alloc(&queue->object.meter, HEAD, ops[made].len, gfp, &limit);
		if (IS_ERR(entry)) {
			if (!made)
				*failure = (struct kshelf_outcome){ PTR_ERR(entry), limit };
			break;
		}
		entry->len = ops[made].len;
		entry->class = kshelf_blob_class(HEAD, entry->len);
		refcount_set(&entry->refs, 1);
		drafts[made] = entry;
	}
	for (i = made; i < count; i++) {
		if (drafts[i])
			ksq_entry_put(queue, drafts[i]);
	}
	return made;
}

/*
 * Makes drafts for the leading pushes of @ops, with room for their values.
 * Returns how many; if that is none, @failure says why.
 */
unsigned int ksq_draft(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
		       struct ksq_entry **drafts, unsigned int count, gfp_t gfp,
		       struct kshelf_outcome *failure)
{
	struct ksq_entry *spare = count == 1 ? xchg(&queue->spare, NULL) : NULL;
	bool missing = false;
	unsigned int i;

	if (likely(spare && ops->len <= KSHELF_PIECE &&
		   spare->class == kshelf_blob_class(HEAD, ops->len))) {
		*drafts = reuse(spare, ops->len);
		return 1;
	}

	spin_lock_bh(&queue->object.lock);
	/* A spare of another size joins the stock, unless that has been freed meanwhile. */
	if (spare && queue->stocking && add_to_stock(queue, spare))
		spare = NULL;
	for (i = 0; i < count; i++) {
		drafts[i] = reuse(from_stock(queue, ops[i].len), ops[i].len);
		if (unlikely(!drafts[i]))
			missing = true;
	}
	spin_unlock_bh(&queue->object.lock);

	if (spare)
		free_entry(queue, spare);
	return missing ? allocate_rest(queue, ops, drafts, count, gfp, failure) : count;
}
