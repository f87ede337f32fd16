/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A blob is a core's struct, which starts with struct kshelf_blob, followed by
 * bytes. Those that do not fit the slot of this head go on in a chain of pieces,
 * so no blob needs contiguous pages, and none wastes more than its head's rounding.
 *
 * A blob lives while its core owns it or somebody has it pinned. It starts with
 * one pin, for whoever fills it. Whenever its object's lock is dropped, a blob
 * that has no pin may move.
 */
#ifndef KSHELF_BLOB_H
#define KSHELF_BLOB_H

#include <linux/refcount.h>
#include <linux/string.h>

#include "heap.h"

/* In a blob's reference count */
#define KSHELF_OWNED		1
#define KSHELF_PIN		2

/* The longest struct that can be a blob's head */
#define KSHELF_MAX_HEAD		248

struct kshelf_blob {
	refcount_t refs;
	u32 head:8;		/* the size of the core's struct */
	u32 type:2;		/* which of its structs that is, for a core that has several */
	u32 chained:1;
	u32 size:21;		/* of the bytes */
};

/* What follows the head of a chained blob. Its pieces are in order of growing size. */
struct kshelf_chain {
	struct kshelf_piece *first;
	u32 len;
	u8 bytes[];
};

struct kshelf_piece {
	struct kshelf_blob *owner;	/* unless the piece fills a page, and so never moves */
	struct kshelf_piece *next;
	u8 bytes[];
};

/* Some of a blob's bytes */
struct kshelf_span {
	struct kshelf_blob *blob;
	u32 offset;
	u32 len;
};

/* A contiguous part of a span */
struct kshelf_segment {
	void *bytes;
	u32 len;
	u32 left;			/* of the span, after this */
	struct kshelf_piece *next;
};

/* What follows the head: all of the bytes, unless the blob is chained. */
static inline void *kshelf_blob_tail(const struct kshelf_blob *blob)
{
	return (void *)blob + blob->head;
}

static inline u32 kshelf_piece_len(const struct kshelf_piece *piece)
{
	return kshelf_page_of(piece)->slot_size - sizeof(*piece);
}

/* A segment of length 0 is the end. */
void kshelf_segment_first(struct kshelf_segment *segment, struct kshelf_span span);
void kshelf_segment_next(struct kshelf_segment *segment);

void kshelf_chained_read(struct kshelf_span span, void *to);
void kshelf_chained_write(struct kshelf_span span, const void *from);
bool kshelf_chained_equals(struct kshelf_span span, const void *bytes);

static inline void kshelf_span_read(struct kshelf_span span, void *to)
{
	if (unlikely(span.blob->chained))
		kshelf_chained_read(span, to);
	else
		memcpy(to, kshelf_blob_tail(span.blob) + span.offset, span.len);
}

static inline void kshelf_span_write(struct kshelf_span span, const void *from)
{
	if (unlikely(span.blob->chained))
		kshelf_chained_write(span, from);
	else
		memcpy(kshelf_blob_tail(span.blob) + span.offset, from, span.len);
}

static inline bool kshelf_span_equals(struct kshelf_span span, const void *bytes)
{
	if (unlikely(span.blob->chained))
		return kshelf_chained_equals(span, bytes);
	return !memcmp(kshelf_blob_tail(span.blob) + span.offset, bytes, span.len);
}

static inline void kshelf_blob_init(struct kshelf_blob *blob, unsigned int type, size_t head,
				    u32 size, bool chained)
{
	*blob = (struct kshelf_blob){ REFCOUNT_INIT(KSHELF_PIN), head, type, chained, size };
}

/* Under the lock, which it keeps. Returns NULL unless one free slot will do. */
static inline struct kshelf_blob *kshelf_blob_try_alloc(struct kshelf_heap *heap,
							unsigned int type, size_t head, u32 size)
{
	struct kshelf_blob *blob;

	BUILD_BUG_ON(head > KSHELF_MAX_HEAD || head % sizeof(long));
	if (unlikely(size > KSHELF_MAX_HEAD_SLOT - head))
		return NULL;
	blob = kshelf_slot_alloc(heap, kshelf_head_class(head + size));
	if (likely(blob))
		kshelf_blob_init(blob, type, head, size, false);
	return blob;
}

struct kshelf_blob *kshelf_blob_alloc_slow(struct kshelf_heap *heap, unsigned int type, size_t head,
					   u32 size, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin);

/*
 * Under the lock, which it may drop and take again, and then sleep if @gfp allows.
 * Returns a pinned blob with room for @size bytes, or NULL with the enum
 * kshelf_limit that it met in *@limit.
 */
static __always_inline struct kshelf_blob *kshelf_blob_alloc(struct kshelf_heap *heap,
							     unsigned int type, size_t head,
							     u32 size, gfp_t gfp, u32 *limit)
{
	return kshelf_blob_try_alloc(heap, type, head, size) ?:
	       kshelf_blob_alloc_slow(heap, type, head, size, gfp, limit);
}

void kshelf_pieces_free(struct kshelf_heap *heap, struct kshelf_piece *first);

/* Under the lock, for a blob that has no other reference than the caller's. Spends work. */
static inline void kshelf_blob_free(struct kshelf_heap *heap, struct kshelf_blob *blob)
{
	if (unlikely(blob->chained))
		kshelf_pieces_free(heap, ((struct kshelf_chain *)kshelf_blob_tail(blob))->first);
	kshelf_spend(heap->lock, 1);
	kshelf_slot_free(heap, blob);
}

/* Under the lock. Turns the first pin, which must be the only one, into the core's ownership. */
static inline void kshelf_blob_own(struct kshelf_blob *blob)
{
	refcount_set(&blob->refs, KSHELF_OWNED);
}

static inline bool kshelf_blob_owned(const struct kshelf_blob *blob)
{
	return refcount_read(&blob->refs) & KSHELF_OWNED;
}

/* Under whichever lock keeps the blob owned and in its place. */
static inline void kshelf_blob_pin(struct kshelf_blob *blob)
{
	refcount_add(KSHELF_PIN, &blob->refs);
}

/* Under the lock. @ref is KSHELF_OWNED or KSHELF_PIN. Returns whether it was the last. */
static inline bool kshelf_blob_put(struct kshelf_heap *heap, struct kshelf_blob *blob, int ref)
{
	if (!refcount_sub_and_test(ref, &blob->refs))
		return false;
	kshelf_blob_free(heap, blob);
	return true;
}

void kshelf_blob_release(struct kshelf_heap *heap, struct kshelf_blob *blob);

/* Without the lock. */
static inline void kshelf_blob_unpin(struct kshelf_heap *heap, struct kshelf_blob *blob)
{
	if (unlikely(refcount_sub_and_test(KSHELF_PIN, &blob->refs)))
		kshelf_blob_release(heap, blob);
}

/* For a kshelf_move_fn. Returns the blob's address, which is the old one unless its head moved. */
struct kshelf_blob *kshelf_blob_move(struct kshelf_heap *heap, struct kshelf_move *move);

#endif
