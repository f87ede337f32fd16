/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a heap's pages come from and go to. */
#ifndef KSHELF_COMPACT_H
#define KSHELF_COMPACT_H

#include "heap.h"

void kshelf_heap_init(struct kshelf_heap *heap, struct kshelf_lock *lock, kshelf_move_fn move,
		      struct workqueue_struct *workqueue);
int kshelf_heap_grow(struct kshelf_heap *heap, unsigned int class, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin);
void kshelf_adopt_pieces(struct kshelf_blob *blob);

/* These sleep, and are called without the lock. */
bool kshelf_heap_shrink(struct kshelf_heap *heap, unsigned int unused_percent);
void kshelf_heap_trim(struct kshelf_heap *heap);
void kshelf_heap_destroy(struct kshelf_heap *heap);

#endif
