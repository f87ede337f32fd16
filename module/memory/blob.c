// SPDX-License-Identifier: GPL-2.0-only
#include "blob.h"
#include "compact.h"

/* Freeing this many pieces is one unit of work. */
#define PIECES_PER_WORK	16

static_assert(KSHELF_MAX_HEAD + sizeof(struct kshelf_chain) + KSHELF_MIN_PIECE_SLOT <=
	      KSHELF_MAX_HEAD_SLOT);

static void *alloc_slot(struct kshelf_heap *heap, unsigned int class, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin)
{
	void *slot = kshelf_slot_alloc(heap, class);

	if (slot || kshelf_heap_grow(heap, class, gfp, limit))
		return slot;
	return kshelf_slot_alloc(heap, class);
}

noinline void kshelf_pieces_free(struct kshelf_heap *heap, struct kshelf_piece *first)
{
	unsigned int count;

	for (count = 0; first; count++) {
		struct kshelf_piece *piece = first;

		first = piece->next;
		kshelf_slot_free(heap, piece);
	}
	kshelf_spend(heap->lock, count / PIECES_PER_WORK);
}

/* Takes the largest pieces that *@size fills, until the rest is at most @room. */
static struct kshelf_piece *alloc_pieces(struct kshelf_heap *heap, u32 *size, u32 room, gfp_t gfp,
					 u32 *limit)
	__must_hold(&heap->lock->spin)
{
	struct kshelf_piece *first = NULL, *piece;
	unsigned int class = 0;

	while (*size > room) {
		while (kshelf_geometry.slot_size[class] - sizeof(*piece) > *size)
			class++;
		piece = alloc_slot(heap, class, gfp, limit);
		if (!piece) {
			kshelf_pieces_free(heap, first);
			return NULL;
		}
		piece->owner = NULL;
		piece->next = first;
		first = piece;
		*size -= kshelf_piece_len(piece);
	}
	return first;
}

static struct kshelf_blob *alloc_chained(struct kshelf_heap *heap, unsigned int type, size_t head,
					 u32 size, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin)
{
	size_t fixed = head + sizeof(struct kshelf_chain);
	struct kshelf_piece *first;
	struct kshelf_chain *chain;
	struct kshelf_blob *blob;
	u32 rest = size;

	first = alloc_pieces(heap, &rest, KSHELF_MAX_HEAD_SLOT - fixed, gfp, limit);
	if (!first)
		return NULL;
	blob = alloc_slot(heap, kshelf_head_class(fixed + rest), gfp, limit);
	if (!blob) {
		kshelf_pieces_free(heap, first);
		return NULL;
	}

	kshelf_blob_init(blob, type, head, size, true);
	chain = kshelf_blob_tail(blob);
	chain->first = first;
	chain->len = rest;
	kshelf_adopt_pieces(blob);
	return blob;
}

noinline struct kshelf_blob *kshelf_blob_alloc_slow(struct kshelf_heap *heap, unsigned int type,
						    size_t head, u32 size, gfp_t gfp, u32 *limit)
	__must_hold(&heap->lock->spin)
{
	struct kshelf_blob *blob;

	if (size > KSHELF_MAX_HEAD_SLOT - head)
		return alloc_chained(heap, type, head, size, gfp, limit);
	blob = alloc_slot(heap, kshelf_head_class(head + size), gfp, limit);
	if (blob)
		kshelf_blob_init(blob, type, head, size, false);
	return blob;
}

noinline void kshelf_blob_release(struct kshelf_heap *heap, struct kshelf_blob *blob)
{
	kshelf_lock(heap->lock);
	kshelf_blob_free(heap, blob);
	kshelf_unlock(heap->lock);
}

static void set_segment(struct kshelf_segment *segment, void *bytes, u32 len)
{
	segment->bytes = bytes;
	segment->len = min(len, segment->left);
	segment->left -= segment->len;
}

void kshelf_segment_first(struct kshelf_segment *segment, struct kshelf_span span)
{
	struct kshelf_chain *chain = kshelf_blob_tail(span.blob);
	struct kshelf_piece *piece;
	u32 offset = span.offset;

	segment->left = span.len;
	if (!span.blob->chained || !span.len) {
		set_segment(segment, kshelf_blob_tail(span.blob) + offset, span.len);
		return;
	}

	segment->next = chain->first;
	if (offset < chain->len) {
		set_segment(segment, chain->bytes + offset, chain->len - offset);
		return;
	}
	offset -= chain->len;
	for (piece = chain->first; offset >= kshelf_piece_len(piece); piece = piece->next)
		offset -= kshelf_piece_len(piece);
	segment->next = piece->next;
	set_segment(segment, piece->bytes + offset, kshelf_piece_len(piece) - offset);
}

void kshelf_segment_next(struct kshelf_segment *segment)
{
	struct kshelf_piece *piece;

	if (!segment->left) {
		segment->len = 0;
		return;
	}
	piece = segment->next;
	segment->next = piece->next;
	set_segment(segment, piece->bytes, kshelf_piece_len(piece));
}

void kshelf_chained_read(struct kshelf_span span, void *to)
{
	struct kshelf_segment segment;

	for (kshelf_segment_first(&segment, span); segment.len; kshelf_segment_next(&segment)) {
		memcpy(to, segment.bytes, segment.len);
		to += segment.len;
	}
}

void kshelf_chained_write(struct kshelf_span span, const void *from)
{
	struct kshelf_segment segment;

	for (kshelf_segment_first(&segment, span); segment.len; kshelf_segment_next(&segment)) {
		memcpy(segment.bytes, from, segment.len);
		from += segment.len;
	}
}

bool kshelf_chained_equals(struct kshelf_span span, const void *bytes)
{
	struct kshelf_segment segment;

	for (kshelf_segment_first(&segment, span); segment.len; kshelf_segment_next(&segment)) {
		if (memcmp(segment.bytes, bytes, segment.len))
			return false;
		bytes += segment.len;
	}
	return true;
}
