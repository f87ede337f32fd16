// SPDX-License-Identifier: GPL-2.0-only
/*
 * A walk over a cache's keys, which keeps no state but its cursor.
 *
 * It cuts the hashes into slices, as many as the table had buckets at its start,
 * and goes through each slice in the order of hashes. No resize or overwrite
 * changes that order. The slices are visited in long strides, because keys that
 * were deleted from one end to the other would leave the rest in a few buckets of
 * a table that shrinks.
 */
#include <linux/hash.h>

#include "internal.h"

/* The low bits of a cursor's second word hold the walk's shift, and the others a tag. */
#define SHIFT_MASK	31ULL
/* Looking at this many entries is one unit of work. */
#define LOOKS_PER_WORK	4

struct key_walk {
	/* Of the next key: its slice's turn, the rest of its hash, and a second hash. */
	u64 position;
	unsigned int shift;	/* the bits of a hash within a slice */
	const void *prefix;
	u32 prefix_len;
};

/* A position gives hashes away, so a cursor is one that is encrypted and authenticated. */
static void seal(struct kshelf_cache *cache, const struct key_walk *walk, u64 cursor[2])
{
	cursor[1] = siphash_2u64(walk->position, walk->shift, &cache->list_key);
	cursor[1] = (cursor[1] & ~SHIFT_MASK) | walk->shift;
	cursor[0] = walk->position ^ siphash_1u64(cursor[1], &cache->list_key);
}

static bool unseal(struct kshelf_cache *cache, struct key_walk *walk, const u64 cursor[2])
{
	u64 again[2];

	walk->position = cursor[0] ^ siphash_1u64(cursor[1], &cache->list_key);
	walk->shift = cursor[1] & SHIFT_MASK;
	seal(cache, walk, again);
	return again[1] == cursor[1];
}

/* Tells apart the keys that have one hash. It is even, so that a position follows each. */
static u32 second_hash(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	struct kshelf_span part = ksc_key_span(entry);
	struct {
		u64 hash;
		u8 bytes[56];
	} block = { entry->key_len };

	for (; part.offset < entry->key_len; part.offset += part.len) {
		part.len = min_t(u32, entry->key_len - part.offset, sizeof(block.bytes));
		kshelf_span_read(part, block.bytes);
		block.hash = siphash(&block, sizeof(block.hash) + part.len, &cache->list_key);
	}
	return block.hash & ~1;
}

static u32 next_hash(const struct key_walk *walk)
{
	u32 within = BIT(walk->shift) - 1, stride = GOLDEN_RATIO_32 >> walk->shift | 1;
	u32 turn = upper_32_bits(walk->position);

	return (turn & ~within) * stride | (turn & within);
}

static bool listable(struct kshelf_cache *cache, const struct key_walk *walk,
		     struct ksc_entry *entry)
{
	struct kshelf_span start = { &entry->blob, 0, walk->prefix_len };

	return entry->key_len >= start.len && kshelf_span_equals(start, walk->prefix) &&
	       !kshelf_passed(ksc_deadline(entry), &cache->now);
}

/* Returns the next entry in the walk's bucket, or NULL at its end, and moves past either. */
static struct ksc_entry *next_in_bucket(struct kshelf_cache *cache, struct key_walk *walk)
{
	u32 range, looks = 0, hash = next_hash(walk);
	struct ksc_entry *found = NULL, *entry = ksc_table_chain(cache, hash, &range);
	u64 start, best;

	range &= BIT(walk->shift) - 1;
	best = walk->position | (u64)range << 32 | U32_MAX;
	start = (u64)(upper_32_bits(best) & ~range) << 32;

	for (; entry; entry = entry->next, looks++) {
		u64 position = start | (u64)(entry->hash & range) << 32;

		if ((entry->hash ^ hash) & ~range || entry->hash < hash || position > best ||
		    !listable(cache, walk, entry))
			continue;
		position |= second_hash(cache, entry);
		if (position >= walk->position && position <= best) {
			best = position;
			found = entry;
		}
	}
	kshelf_spend(&cache->object.lock, 1 + looks / LOOKS_PER_WORK);
	walk->position = best + 1;
	return found;
}

static int list_some(struct kshelf_cache *cache, struct key_walk *walk,
		     struct kshelf_cache_item *item, struct ksc_entry **found)
{
	struct ksc_entry *entry;
	u32 range;

	if (cache->object.removed)
		return -EIDRM;
	if (!walk->shift) {
		ksc_table_chain(cache, 0, &range);
		walk->shift = fls(range);
	}
	while (!(entry = next_in_bucket(cache, walk))) {
		if (!walk->position)
			return -ENOENT;
		if (kshelf_work_spent(&cache->object.lock))
			return -EAGAIN;
	}

	*item = (struct kshelf_cache_item){
		.version = entry->version,
		.ttl_ns = kshelf_time_left(ksc_deadline(entry), &cache->now),
		.key_len = entry->key_len,
		.len = ksc_value_len(entry),
	};
	kshelf_blob_pin(&entry->blob);
	*found = entry;
	return 0;
}

/*
 * Describes the next key with that prefix, and returns its entry pinned. -EAGAIN
 * means that there was progress but no key yet, and -ENOENT the end.
 */
int ksc_list_next(struct kshelf_cache *cache, u64 cursor[2], const void *prefix, u32 prefix_len,
		  u64 now, struct kshelf_cache_item *item, struct ksc_entry **entry)
{
	struct key_walk walk = { .prefix = prefix, .prefix_len = prefix_len };
	int ret;

	if ((cursor[0] || cursor[1]) && !unseal(cache, &walk, cursor))
		return -EINVAL;
	ksc_lock(cache, now);
	ret = list_some(cache, &walk, item, entry);
	ksc_unlock(cache);
	if (!ret || ret == -EAGAIN)
		seal(cache, &walk, cursor);
	return ret;
}
