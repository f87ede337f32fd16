// SPDX-License-Identifier: GPL-2.0-only
/*
 * A heap whose free slots add up to too much gets its next page by moving the
 * survivors out of one that it has. So no history of sizes makes it grow past its
 * bound, and no allocation moves more than a page of entries for each page that
 * it needs. A worker frees, soon after, whatever a fall in use has left over.
 */
#include <linux/sched.h>

#include "blob.h"
#include "compact.h"

/* The worker compacts until no more than this is unused. */
#define TRIM_PERCENT	12
/* Only a call that is copying pins an entry, so few pages are pinned at a time. */
#define MAX_PINNED_PAGES	4

struct kshelf_move {
	struct kshelf_blob *blob;
	void *slot;		/* its head, or one of its pieces */
	bool done;
};

void kshelf_adopt_pieces(struct kshelf_blob *blob)
{
	struct kshelf_chain *chain = kshelf_blob_tail(blob);
	struct kshelf_piece *piece;

	/* Those of class 0 fill a page each, and are the last. */
	for (piece = chain->first; piece && kshelf_page_of(piece)->class; piece = piece->next)
		piece->owner = blob;
}

static bool movable(const struct kshelf_blob *blob)
{
	if (refcount_read(&blob->refs) != KSHELF_OWNED)
		return false;
	/* The last reader to unpin it has finished reading before its slot is used again. */
	smp_acquire__after_ctrl_dep();
	return true;
}

static void relink_piece(struct kshelf_blob *blob, struct kshelf_piece *old,
			 struct kshelf_piece *piece)
{
	struct kshelf_piece **link = &((struct kshelf_chain *)kshelf_blob_tail(blob))->first;

	while (*link != old)
		link = &(*link)->next;
	*link = piece;
}

struct kshelf_blob *kshelf_blob_move(struct kshelf_heap *heap, struct kshelf_move *move)
{
	struct kshelf_page *page = kshelf_page_of(move->slot);
	struct kshelf_blob *blob = move->blob;
	void *copy;

	if (!movable(blob))
		return blob;
	/* The page is the last of its class, and those before it have room for all it holds. */
	copy = kshelf_slot_alloc(heap, page->class);
	memcpy(copy, move->slot, page->slot_size);
	move->done = true;

	if (move->slot != blob) {
		relink_piece(blob, move->slot, copy);
		return blob;
	}
	if (blob->chained)
		kshelf_adopt_pieces(copy);
	return copy;
}

static bool move_slot(struct kshelf_heap *heap, struct kshelf_page *page, unsigned int bit)
{
	struct kshelf_move move = { .slot = page->slots + bit * page->slot_size };

	if (page->class < kshelf_geometry.piece_classes)
		move.blob = ((struct kshelf_piece *)move.slot)->owner;
	else
		move.blob = move.slot;

	/* A piece has no owner while its blob is being allocated. */
	if (!move.blob || !movable(move.blob))
		return false;
	kshelf_spend(heap->lock, 1);
	heap->move(heap, move.blob, &move);
	if (move.done) {
		kshelf_poison(move.slot, page->slot_size, true);
		kshelf_page_free(&heap->classes[page->class], move.slot);
	}
	return move.done;
}

/* Goes on until the page is empty or the work is spent. Returns false if it met a pin. */
static bool evacuate(struct kshelf_heap *heap, struct kshelf_page *page)
{
	while (!kshelf_page_empty(page) && !kshelf_work_spent(heap->lock)) {
		if (!move_slot(heap, page, find_first_bit(page->in_use, KSHELF_MAX_SLOTS))) {
			list_move(&page->link, &heap->classes[page->class].pages);
			return false;
		}
	}
	return true;
}

/* An empty page, or else one worth emptying if over @max_unused bytes are unused, or NULL. */
static struct kshelf_page *sparse_page(struct kshelf_heap *heap, u64 max_unused)
{
	unsigned long unused = 0, most = 0;
	struct kshelf_page *found = NULL;
	unsigned int index;

	for (index = 0; index < kshelf_geometry.classes; index++) {
		struct kshelf_class *class = &heap->classes[index];
		struct kshelf_page *last;
		unsigned long bytes;

		/* From here on, a slot that is in use belongs to a blob. */
		if (class->last_freed)
			kshelf_page_free(class, class->last_freed);
		class->last_freed = NULL;

		/* A class with less than a page to spare cannot give one up. */
		if (class->free < kshelf_geometry.slots[index])
			continue;
		last = list_last_entry(&class->pages, struct kshelf_page, link);
		if (kshelf_page_empty(last))
			return last;

		bytes = class->free * last->slot_size;
		unused += bytes;
		if (bytes > most) {
			most = bytes;
			found = last;
		}
	}
	return unused > max_unused ? found : NULL;
}

/* Takes a page out of the heap, or returns NULL. Drops the lock between steps. */
static struct kshelf_page *reclaim_page(struct kshelf_heap *heap, u64 max_unused)
	__must_hold(&heap->lock->spin)
{
	unsigned int pinned = 0;

	while (pinned < MAX_PINNED_PAGES) {
		struct kshelf_page *page = sparse_page(heap, max_unused);

		if (!page)
			return NULL;
		if (!evacuate(heap, page)) {
			pinned++;
		} else if (kshelf_page_empty(page)) {
			kshelf_heap_remove_page(heap, page);
			return page;
		}
		kshelf_unlock(heap->lock);
		kshelf_lock(heap->lock);
	}
	if (!heap->trim_queued)
		kshelf_heap_queue_trim(heap);
	return NULL;
}

/* Gives @class a page. Drops the lock, and sleeps if @gfp allows. */
int kshelf_heap_grow(struct kshelf_heap *heap, unsigned int class, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin)
{
	struct kshelf_page *page = reclaim_page(heap, heap->max_unused);
	u32 met = 0;

	if (!page) {
		kshelf_unlock(heap->lock);
		page = kshelf_meter_get_page(&heap->meter, gfp, &met);
		kshelf_lock(heap->lock);
	}
	/* Room that the object has already is no reason to refuse. */
	page = page ?: reclaim_page(heap, 0);
	if (!page) {
		*limit = met;
		return kshelf_limit_error(met);
	}
	kshelf_heap_add_page(heap, page, class);
	return 0;
}

/* Returns whether it has freed a page. It ends even while others allocate. */
bool kshelf_heap_shrink(struct kshelf_heap *heap, unsigned int unused_percent)
{
	unsigned long most, freed;

	kshelf_lock(heap->lock);
	for (most = heap->pages, freed = 0; freed < most; freed++) {
		u64 max_unused = (u64)heap->pages * (PAGE_SIZE / 100) * unused_percent;
		struct kshelf_page *page = reclaim_page(heap, max_unused);

		if (!page)
			break;
		kshelf_unlock(heap->lock);
		kshelf_meter_free_page(&heap->meter, page);
		cond_resched();
		kshelf_lock(heap->lock);
	}
	kshelf_unlock(heap->lock);
	return freed;
}

void kshelf_heap_trim(struct kshelf_heap *heap)
{
	kshelf_heap_shrink(heap, TRIM_PERCENT);
}

static void trim_work(struct work_struct *work)
{
	struct kshelf_heap *heap = container_of(work, struct kshelf_heap, trim.work);

	kshelf_lock(heap->lock);
	heap->trim_queued = false;
	kshelf_unlock(heap->lock);
	kshelf_heap_trim(heap);
}

/* The caller opens and closes the heap's meter. */
void kshelf_heap_init(struct kshelf_heap *heap, struct kshelf_lock *lock, kshelf_move_fn move,
		      struct workqueue_struct *workqueue)
{
	unsigned int class;

	heap->lock = lock;
	heap->move = move;
	heap->workqueue = workqueue;
	INIT_DELAYED_WORK(&heap->trim, trim_work);
	for (class = 0; class < KSHELF_MAX_CLASSES; class++)
		INIT_LIST_HEAD(&heap->classes[class].pages);
}

/* For a heap whose blobs have all been freed. */
void kshelf_heap_destroy(struct kshelf_heap *heap)
{
	cancel_delayed_work_sync(&heap->trim);
	kshelf_heap_trim(heap);
	WARN_ON_ONCE(heap->pages);
}
