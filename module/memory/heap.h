/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An object's own pages, each cut into slots of one size.
 *
 * The slab allocator would not do: one entry can pin a whole slab, which it can
 * neither count nor move. Here every page is known, and compact.c empties the
 * sparse ones. All of this is under the object's lock.
 */
#ifndef KSHELF_HEAP_H
#define KSHELF_HEAP_H

#include <linux/bitmap.h>
#include <linux/kasan.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "meter.h"
#include "../lock.h"

/* The slots of a blob's head. Up to this size, rounding wastes at most an eighth. */
#define KSHELF_MIN_HEAD_SLOT	64
#define KSHELF_MAX_HEAD_SLOT	576
/* The slots of its pieces run from a page down to no more than this. */
#define KSHELF_MIN_PIECE_SLOT	272
#define KSHELF_SLOT_ALIGN	8
#define KSHELF_MAX_SLOTS	(PAGE_SIZE / KSHELF_MIN_HEAD_SLOT)
#define KSHELF_MAX_CLASSES	(PAGE_SHIFT > 12 ? 96 : 44)

struct kshelf_blob;
struct kshelf_heap;
struct kshelf_move;

struct kshelf_page {
	struct list_head link;		/* in its class, unless it is full */
	u32 slot_size;
	u16 free;
	u8 class;
	DECLARE_BITMAP(in_use, KSHELF_MAX_SLOTS);
	u8 slots[] __aligned(KSHELF_SLOT_ALIGN);
};

struct kshelf_class {
	struct list_head pages;		/* filled from the head; the empty ones are last */
	unsigned long free;		/* slots in them */
	void *last_freed;		/* its page still has it as in use */
};

/*
 * Asks a core to call kshelf_blob_move() where no new pin can be taken on @blob,
 * and if that returns another address, to point everything there. The old copy
 * stays readable until this returns.
 */
typedef void kshelf_move_fn(struct kshelf_heap *heap, struct kshelf_blob *blob,
			    struct kshelf_move *move);

struct kshelf_heap {
	struct kshelf_lock *lock;
	kshelf_move_fn *move;
	unsigned long pages;
	u64 max_unused;			/* bytes in free slots, past which it may not grow */
	bool trim_queued;
	struct workqueue_struct *workqueue;
	struct delayed_work trim;
	struct kshelf_meter meter;
	struct kshelf_class classes[KSHELF_MAX_CLASSES];
};

/* Pieces' classes come first, largest first, and then the heads', smallest first. */
struct kshelf_geometry {
	unsigned int classes;
	unsigned int piece_classes;
	u32 slot_size[KSHELF_MAX_CLASSES];
	u16 slots[KSHELF_MAX_CLASSES];
	u8 head_class[KSHELF_MAX_HEAD_SLOT / KSHELF_SLOT_ALIGN + 1];
};

extern struct kshelf_geometry kshelf_geometry;

void kshelf_geometry_init(void);
void kshelf_heap_add_page(struct kshelf_heap *heap, struct kshelf_page *page, unsigned int class);
void kshelf_heap_remove_page(struct kshelf_heap *heap, struct kshelf_page *page);
void kshelf_heap_queue_trim(struct kshelf_heap *heap);

static inline unsigned int kshelf_head_class(size_t size)
{
	return kshelf_geometry.head_class[DIV_ROUND_UP(size, KSHELF_SLOT_ALIGN)];
}

static inline struct kshelf_page *kshelf_page_of(const void *slot)
{
	return (struct kshelf_page *)((unsigned long)slot & PAGE_MASK);
}

static inline bool kshelf_page_empty(const struct kshelf_page *page)
{
	return bitmap_empty(page->in_use, KSHELF_MAX_SLOTS);
}

/* KASAN exports no way to poison part of a page, so this writes its shadow. */
static inline void kshelf_poison(const void *start, size_t size, bool poisoned)
{
#ifdef CONFIG_KASAN_GENERIC
	const u8 use_after_free = 0xff;

	__memset(kasan_mem_to_shadow(start), poisoned ? use_after_free : 0,
		 size >> KASAN_SHADOW_SCALE_SHIFT);
#endif
}

/* For a class whose pages have a free slot. */
static inline void *kshelf_page_alloc(struct kshelf_class *class)
{
	struct kshelf_page *page = list_first_entry(&class->pages, struct kshelf_page, link);
	unsigned int bit = find_first_zero_bit(page->in_use, KSHELF_MAX_SLOTS);

	class->free--;
	__set_bit(bit, page->in_use);
	if (unlikely(!--page->free))
		__list_del_entry(&page->link);
	return page->slots + bit * page->slot_size;
}

/* The page stays in its class, for the next entry, until something else needs it. */
static inline void kshelf_page_free(struct kshelf_class *class, void *slot)
{
	struct kshelf_page *page = kshelf_page_of(slot);
	unsigned int bit = (u32)((u8 *)slot - page->slots) / page->slot_size;

	__clear_bit(bit, page->in_use);
	class->free++;
	if (unlikely(!page->free++))
		list_add(&page->link, kshelf_page_empty(page) ? class->pages.prev : &class->pages);
	else if (kshelf_page_empty(page) && !list_is_last(&page->link, &class->pages))
		list_move_tail(&page->link, &class->pages);
}

/* Returns NULL if the class has no free slot. */
static inline void *kshelf_slot_alloc(struct kshelf_heap *heap, unsigned int index)
{
	struct kshelf_class *class = &heap->classes[index];
	void *slot = class->last_freed;

	kshelf_assert_locked(heap->lock);
	if (slot)
		class->last_freed = NULL;
	else if (likely(class->free))
		slot = kshelf_page_alloc(class);
	else
		return NULL;
	kshelf_poison(slot, kshelf_page_of(slot)->slot_size, false);
	return slot;
}

/* Frees and allocations mostly take turns, and then leave the pages' lists alone. */
static inline void kshelf_slot_free(struct kshelf_heap *heap, void *slot)
{
	struct kshelf_page *page = kshelf_page_of(slot);
	struct kshelf_class *class = &heap->classes[page->class];

	kshelf_assert_locked(heap->lock);
	kshelf_poison(slot, page->slot_size, true);
	if (class->last_freed)
		kshelf_page_free(class, slot);
	else
		class->last_freed = slot;

	if (unlikely(!heap->trim_queued))
		kshelf_heap_queue_trim(heap);
}

#endif
