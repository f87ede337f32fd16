// SPDX-License-Identifier: GPL-2.0-only
/*
 * Entries by id.
 *
 * Most entries are popped without ever being looked up. Ids only grow, so new
 * entries wait on a sorted list, and are promoted into the tree when they are
 * reserved or a lookup has to pass them: at most once each.
 */
#include "internal.h"

static struct ksq_entry *indexed(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_entry, id_node);
}

static bool id_before(struct rb_node *a, const struct rb_node *b)
{
	return indexed(a)->id < indexed(b)->id;
}

void ksq_index_init(struct kshelf_queue *queue)
{
	hlist_add_head(&queue->unindexed_end, &queue->unindexed);
}

static struct ksq_entry *first_unindexed(struct kshelf_queue *queue)
{
	struct hlist_node *first = queue->unindexed.first;

	if (first == &queue->unindexed_end)
		return NULL;
	return hlist_entry(first, struct ksq_entry, id_link);
}

void ksq_index_add(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	entry->indexed = false;
	hlist_add_before(&entry->id_link, &queue->unindexed_end);
}

void ksq_index_remove(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (unlikely(entry->indexed))
		rb_erase(&entry->id_node, &queue->by_id);
	else
		__hlist_del(&entry->id_link);
}

void ksq_index_promote(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (entry->indexed)
		return;
	__hlist_del(&entry->id_link);
	entry->indexed = true;
	rb_add(&entry->id_node, &queue->by_id, id_before);
}

static struct ksq_entry *tree_ceiling(struct kshelf_queue *queue, u64 id)
{
	struct rb_node *node = queue->by_id.rb_node;
	struct ksq_entry *ceiling = NULL;

	while (node) {
		if (indexed(node)->id < id) {
			node = node->rb_right;
		} else {
			ceiling = indexed(node);
			node = node->rb_left;
		}
	}
	return ceiling;
}

/* Finds any entry that has ever been reserved. */
struct ksq_entry *ksq_index_find_promoted(struct kshelf_queue *queue, u64 id)
{
	struct ksq_entry *entry = tree_ceiling(queue, id);

	return entry && entry->id == id ? entry : NULL;
}

/* The first entry with at least that id, NULL, or -EAGAIN if it takes another hold. */
struct ksq_entry *ksq_index_ceiling(struct kshelf_queue *queue, u64 id)
{
	struct ksq_entry *listed, *promoted;

	if (id > queue->last_id)
		return NULL;

	for (;;) {
		if (queue->work_left <= 0)
			return ERR_PTR(-EAGAIN);
		queue->work_left--;
		listed = first_unindexed(queue);
		if (!listed || listed->id >= id)
			break;
		ksq_index_promote(queue, listed);
	}
	promoted = tree_ceiling(queue, id);
	return promoted && (!listed || promoted->id < listed->id) ? promoted : listed;
}
