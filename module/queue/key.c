// SPDX-License-Identifier: GPL-2.0-only
/* Entries by their tenant and a keyed hash of their key, until they are first delivered. */
#include "internal.h"

/* Comparing this many bytes is one unit of work. */
#define BYTES_PER_WORK	SZ_64K

static u64 key_order(u32 tenant, u32 hash)
{
	return (u64)tenant << 32 | hash;
}

static u64 key_order_of(const struct rb_node *node)
{
	const struct ksq_entry *entry = rb_entry(node, struct ksq_entry, key_node);

	return key_order(entry->tenant, entry->key_hash);
}

static bool key_below(const struct rb_node *node, const void *order)
{
	return key_order_of(node) < *(const u64 *)order;
}

static bool key_less(struct rb_node *a, const struct rb_node *b)
{
	return key_order_of(a) < key_order_of(b);
}

/* Without the lock. @flags has one of KSQ_KEY_FLAGS. */
void ksq_push_set_key(const struct kshelf_queue *queue, struct ksq_push *push, u32 flags,
		      const struct ksq_bytes *bytes, u32 key_len, u32 len)
{
	bool unique = flags & KSHELF_PUSH_UNIQUE;

	push->key_len = unique ? len : key_len;
	push->key = !push->key_len ? "" : unique ? bytes->value : bytes->key;
	push->key_hash = siphash(push->key, push->key_len, &queue->hash_key);
}

static struct kshelf_span key_of(struct ksq_entry *entry)
{
	if (entry->flags & KSHELF_PUSH_UNIQUE)
		return ksq_value(entry);
	return (struct kshelf_span){ &entry->blob, 0, entry->key_len };
}

/* What it finds may be taken. */
noinline struct ksq_entry *ksq_key_find(struct kshelf_queue *queue, const struct ksq_push *push)
{
	u64 order = key_order(push->tenant, push->key_hash);
	struct rb_node *node = ksq_tree_ceiling(&queue->by_key, &order, key_below);

	for (; node && key_order_of(node) == order; node = rb_next(node)) {
		struct ksq_entry *entry = rb_entry(node, struct ksq_entry, key_node);
		struct kshelf_span key = key_of(entry);

		if (key.len != push->key_len)
			continue;
		ksq_spend(queue, key.len / BYTES_PER_WORK);
		if (kshelf_span_equals(key, push->key))
			return entry;
	}
	return NULL;
}

/* For an entry with no history. */
void ksq_key_add(struct kshelf_queue *queue, struct ksq_entry *entry, u32 hash)
{
	entry->keyed = true;
	entry->key_hash = hash;
	ksq_tree_add(&queue->by_key, &entry->key_node, key_less);
	ksq_tenant_changed(queue, entry->tenant);
}

/* A list still shows the key, so that a record can be pushed again as it was. */
noinline void ksq_key_remove(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_tree_erase(&queue->by_key, &entry->key_node);
	entry->keyed = false;
	entry->history = (struct ksq_history){};
}

/* For an entry that stays, and must not get its key back from a dump. */
void ksq_key_forget(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_key_remove(queue, entry);
	entry->flags &= ~KSQ_KEY_FLAGS;
}
