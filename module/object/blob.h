/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Storage for entries. A blob is the caller's head followed by a value.
 *
 * kmalloc() rounds to powers of two, which would nearly double some entries, so
 * blobs come from size classes of their own. A long value keeps its full pieces
 * apart and only pointers to them inline, ahead of its last bytes. No entry
 * therefore needs contiguous pages or vmalloc, and any can be freed in softirq.
 */
#ifndef KSHELF_BLOB_H
#define KSHELF_BLOB_H

#include <linux/minmax.h>
#include <linux/string.h>

#include "budget.h"

#define KSHELF_PIECE		4096U
#define KSHELF_BLOB_MAX		8192
#define KSHELF_BLOB_STEP	16
#define KSHELF_BLOB_CLASSES	56
/* A head is at least this long, and no user copy may touch that much of it. */
#define KSHELF_BLOB_MIN_HEAD	(BITS_PER_LONG == 64 ? 80 : 48)

struct kshelf_value {
	void *area;		/* aligned for pointers */
	u32 len;
};

extern u16 kshelf_blob_footprints[KSHELF_BLOB_CLASSES];
extern u8 kshelf_blob_class_by_steps[KSHELF_BLOB_MAX / KSHELF_BLOB_STEP + 1];

static inline unsigned int kshelf_pieces(u32 len)
{
	return len > KSHELF_PIECE ? (len - 1) / KSHELF_PIECE : 0;
}

static inline unsigned int kshelf_blob_class(size_t head, u32 len)
{
	size_t size = head + len;

	if (unlikely(len > KSHELF_PIECE))
		size -= kshelf_pieces(len) * (KSHELF_PIECE - sizeof(void *));
	return kshelf_blob_class_by_steps[DIV_ROUND_UP(size, KSHELF_BLOB_STEP)];
}

/* The bytes from @offset, a multiple of KSHELF_PIECE below the length, up to the next one. */
static inline void *kshelf_value_at(struct kshelf_value value, u32 offset, u32 *len)
{
	unsigned int pieces = kshelf_pieces(value.len), index = offset / KSHELF_PIECE;
	void **pointers = value.area;

	*len = min(value.len - offset, KSHELF_PIECE);
	return index < pieces ? pointers[index] : pointers + pieces;
}

void kshelf_value_read(struct kshelf_value value, void *to);
void kshelf_value_write(struct kshelf_value value, const void *from);

int kshelf_blobs_init(void);
void kshelf_blobs_exit(void);

static inline size_t kshelf_blob_footprint(unsigned int class)
{
	return kshelf_blob_footprints[class];
}

size_t kshelf_pieces_footprint(u32 len);
void *kshelf_blob_alloc(struct kshelf_meter *meter, size_t head, u32 len, gfp_t gfp, u32 *limit);
/* First one of these two, and then the blob: in between, its head and a short value stay. */
void kshelf_pieces_free(struct kshelf_meter *meter, struct kshelf_value value);
void kshelf_pieces_spare(struct kshelf_meter *meter, struct kshelf_value value);
void kshelf_spare_pieces_free(struct kshelf_meter *meter);
void kshelf_blob_free(struct kshelf_meter *meter, void *blob, unsigned int class);

#endif
