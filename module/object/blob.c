// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "blob.h"

/* The largest slab that the allocator makes by default. */
#define SLAB_BYTES	SZ_32K
/* What memory cgroups keep for each charged slab object. */
#define CGROUP_BYTES	sizeof(void *)
#define PIECE_FOOTPRINT	(KSHELF_PIECE + CGROUP_BYTES)

static struct kmem_cache *slabs[KSHELF_BLOB_CLASSES] __ro_after_init;
static struct kmem_cache *piece_slab __ro_after_init;

u16 kshelf_blob_footprints[KSHELF_BLOB_CLASSES] __ro_after_init;
u8 kshelf_blob_class_by_steps[KSHELF_BLOB_MAX / KSHELF_BLOB_STEP + 1] __ro_after_init;

/* A sixteenth larger, and then as large as can be with as many to a slab. */
static unsigned int next_size(unsigned int size)
{
	size = ALIGN(size + size / 16, KSHELF_BLOB_STEP);
	return ALIGN_DOWN(SLAB_BYTES / (SLAB_BYTES / size), KSHELF_BLOB_STEP);
}

int kshelf_blobs_init(void)
{
	unsigned int class, size = KSHELF_BLOB_MIN_HEAD, steps = 0;
	char name[sizeof("kshelf-4294967295")];

	piece_slab = kmem_cache_create_usercopy("kshelf-piece", KSHELF_PIECE, 0, 0, 0,
						KSHELF_PIECE, NULL);
	if (!piece_slab)
		return -ENOMEM;

	for (class = 0; size < KSHELF_BLOB_MAX; class++) {
		if (WARN_ON(class == KSHELF_BLOB_CLASSES))
			goto fail;
		size = next_size(size);
		snprintf(name, sizeof(name), "kshelf-%u", size);
		kshelf_blob_footprints[class] = size + CGROUP_BYTES;
		slabs[class] = kmem_cache_create_usercopy(name, size, 0, 0, KSHELF_BLOB_MIN_HEAD,
							  size - KSHELF_BLOB_MIN_HEAD, NULL);
		if (!slabs[class])
			goto fail;
		while (steps <= size / KSHELF_BLOB_STEP)
			kshelf_blob_class_by_steps[steps++] = class;
	}
	return 0;

fail:
	kshelf_blobs_exit();
	return -ENOMEM;
}

void kshelf_blobs_exit(void)
{
	unsigned int class;

	for (class = 0; class < KSHELF_BLOB_CLASSES; class++)
		kmem_cache_destroy(slabs[class]);
	kmem_cache_destroy(piece_slab);
}

size_t kshelf_pieces_footprint(u32 len)
{
	return kshelf_pieces(len) * PIECE_FOOTPRINT;
}

static void free_piece(struct kshelf_meter *meter, void *piece)
{
	kmem_cache_free(piece_slab, piece);
	kshelf_meter_uncharge(meter, PIECE_FOOTPRINT);
}

/* Spare pieces are linked through their first word. */
static void free_chain(struct kshelf_meter *meter, void *piece)
{
	while (piece) {
		void *next = *(void **)piece;

		free_piece(meter, piece);
		piece = next;
	}
}

static void *alloc_charged(struct kshelf_meter *meter, struct kmem_cache *slab, size_t footprint,
			   gfp_t gfp, u32 *limit)
{
	void *memory;

	*limit = kshelf_meter_charge(meter, footprint);
	if (*limit)
		return NULL;
	memory = kmem_cache_alloc(slab, gfp);
	if (!memory)
		kshelf_meter_uncharge(meter, footprint);
	return memory;
}

static bool alloc_pieces(struct kshelf_meter *meter, void **pieces, unsigned int count, gfp_t gfp,
			 u32 *limit)
{
	void *spare = xchg(&meter->spare_pieces, NULL);
	unsigned int i;

	for (i = 0; spare && i < count; i++, spare = *(void **)spare)
		pieces[i] = spare;
	free_chain(meter, spare);

	for (; i < count; i++) {
		pieces[i] = alloc_charged(meter, piece_slab, PIECE_FOOTPRINT, gfp, limit);
		if (!pieces[i]) {
			while (i--)
				free_piece(meter, pieces[i]);
			return false;
		}
	}
	return true;
}

/* Returns a blob whose value starts at @head, or an ERR_PTR(). */
void *kshelf_blob_alloc(struct kshelf_meter *meter, size_t head, u32 len, gfp_t gfp, u32 *limit)
{
	unsigned int class = kshelf_blob_class(head, len), pieces = kshelf_pieces(len);
	void *blob = alloc_charged(meter, slabs[class], kshelf_blob_footprint(class), gfp, limit);

	if (likely(blob && (!pieces || alloc_pieces(meter, blob + head, pieces, gfp, limit))))
		return blob;
	if (blob)
		kshelf_blob_free(meter, blob, class);
	return ERR_PTR(*limit ? -ENOBUFS : -ENOMEM);
}

void kshelf_pieces_free(struct kshelf_meter *meter, struct kshelf_value value)
{
	unsigned int count = kshelf_pieces(value.len);
	void **pieces = value.area;

	while (count--)
		free_piece(meter, pieces[count]);
}

/*
 * Keeps a long value's pieces for the object's next one, in place of any earlier:
 * new ones would be zeroed first, which costs more than filling them. The caller
 * sees to it that kshelf_spare_pieces_free() follows soon.
 */
void kshelf_pieces_spare(struct kshelf_meter *meter, struct kshelf_value value)
{
	unsigned int count = kshelf_pieces(value.len);
	void **pieces = value.area, *chain = NULL;

	while (count--) {
		*(void **)pieces[count] = chain;
		chain = pieces[count];
	}
	free_chain(meter, xchg(&meter->spare_pieces, chain));
}

void kshelf_spare_pieces_free(struct kshelf_meter *meter)
{
	free_chain(meter, xchg(&meter->spare_pieces, NULL));
}

void kshelf_blob_free(struct kshelf_meter *meter, void *blob, unsigned int class)
{
	kmem_cache_free(slabs[class], blob);
	kshelf_meter_uncharge(meter, kshelf_blob_footprint(class));
}

void kshelf_value_read(struct kshelf_value value, void *to)
{
	u32 offset, len;

	for (offset = 0; offset < value.len; offset += len) {
		const void *piece = kshelf_value_at(value, offset, &len);

		memcpy(to + offset, piece, len);
	}
}

void kshelf_value_write(struct kshelf_value value, const void *from)
{
	u32 offset, len;

	for (offset = 0; offset < value.len; offset += len) {
		void *piece = kshelf_value_at(value, offset, &len);

		memcpy(piece, from + offset, len);
	}
}
