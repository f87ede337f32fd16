// SPDX-License-Identifier: GPL-2.0-only
#include "heap.h"

#define PAGE_ROOM	((u32)(PAGE_SIZE - sizeof(struct kshelf_page)))
/* Long enough for a busy object to use its pages again, and too short to hoard a budget. */
#define TRIM_DELAY	(HZ / 10)

struct kshelf_geometry kshelf_geometry __ro_after_init;

/* Adds the class of the largest slots that fit a page @slots times, and returns their size. */
static u32 __init add_class(struct kshelf_geometry *geometry, unsigned int slots)
{
	u32 size = ALIGN_DOWN(PAGE_ROOM / slots, KSHELF_SLOT_ALIGN);

	geometry->slot_size[geometry->classes] = size;
	geometry->slots[geometry->classes++] = slots;
	return size;
}

void __init kshelf_geometry_init(void)
{
	struct kshelf_geometry *geometry = &kshelf_geometry;
	u32 slots = 1, size = KSHELF_MIN_HEAD_SLOT, mapped = 0;

	while (add_class(geometry, slots) > KSHELF_MIN_PIECE_SLOT)
		slots += max(1U, slots / 4);
	geometry->piece_classes = geometry->classes;

	while (mapped < ARRAY_SIZE(geometry->head_class)) {
		size = add_class(geometry, PAGE_ROOM / size) + KSHELF_SLOT_ALIGN;
		while (mapped < ARRAY_SIZE(geometry->head_class) &&
		       mapped * KSHELF_SLOT_ALIGN < size)
			geometry->head_class[mapped++] = geometry->classes - 1;
	}
}

void kshelf_heap_add_page(struct kshelf_heap *heap, struct kshelf_page *page, unsigned int class)
{
	kshelf_assert_locked(heap->lock);
	*page = (struct kshelf_page){
		.slot_size = kshelf_geometry.slot_size[class],
		.free = kshelf_geometry.slots[class],
		.class = class,
	};
	kshelf_poison(page->slots, PAGE_ROOM, true);
	list_add_tail(&page->link, &heap->classes[class].pages);
	heap->classes[class].free += page->free;
	heap->pages++;
}

/* For an empty page, which is then the caller's. */
void kshelf_heap_remove_page(struct kshelf_heap *heap, struct kshelf_page *page)
{
	kshelf_assert_locked(heap->lock);
	list_del(&page->link);
	heap->classes[page->class].free -= page->free;
	heap->pages--;
	kshelf_poison(page->slots, PAGE_ROOM, false);
}

void kshelf_heap_queue_trim(struct kshelf_heap *heap)
{
	kshelf_assert_locked(heap->lock);
	heap->trim_queued = true;
	queue_delayed_work(heap->workqueue, &heap->trim, TRIM_DELAY);
}
