// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ready and the delayed entries, by their places.
 *
 * Most entries arrive as the last of their rank. Those form one chain for each
 * rank, with only its head in a tree, so a queue with few priorities hardly ever
 * rebalances. An entry that belongs earlier cannot find its place in a chain
 * without a scan, and goes into a plain tree of strays.
 *
 * In a fair queue all are strays, and each is also in a tree by tenant.
 */
#include "internal.h"

enum { IN_CHAIN, HEADS_CHAIN, STRAY };

static struct ksq_entry *ordered(const struct rb_node *node)
{
	return ksq_entry_of(node, order_node);
}

static bool leaves_before(const struct ksq_entry *a, const struct ksq_entry *b)
{
	if (a->place.rank != b->place.rank)
		return a->place.rank < b->place.rank;
	if (a->place.turn != b->place.turn)
		return a->place.turn < b->place.turn;
	return a->place.sequence < b->place.sequence;
}

static bool order_less(struct rb_node *a, const struct rb_node *b)
{
	return leaves_before(rb_entry(a, struct ksq_entry, order_node),
			     rb_entry(b, struct ksq_entry, order_node));
}

/* A tenant's ready entries are one group, and its delayed ones the next. */
static u64 group_of(u32 tenant, unsigned int state)
{
	return 2ULL * tenant + (state == KSHELF_DELAYED);
}

static bool fair_less(struct rb_node *a_node, const struct rb_node *b_node)
{
	const struct ksq_entry *a = rb_entry(a_node, struct ksq_entry, fair_node);
	const struct ksq_entry *b = rb_entry(b_node, struct ksq_entry, fair_node);
	u64 a_group = group_of(a->tenant, a->state), b_group = group_of(b->tenant, b->state);

	return a_group != b_group ? a_group < b_group : leaves_before(a, b);
}

static struct ksq_tree *plain_tree(struct kshelf_queue *queue, const struct ksq_entry *entry)
{
	return entry->state == KSHELF_DELAYED ? &queue->delayed : &queue->strays;
}

/* Returns false, having done nothing, unless the entry is the last of its rank. */
static bool append_to_chain(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct rb_node **link = &queue->chains.rb_root.rb_node, *parent = NULL;
	s64 rank = entry->place.rank;
	bool leftmost = true;

	while (*link) {
		struct ksq_entry *head = rb_entry(*link, struct ksq_entry, order_node);

		parent = *link;
		if (rank < head->place.rank) {
			link = &parent->rb_left;
		} else if (rank > head->place.rank) {
			link = &parent->rb_right;
			leftmost = false;
		} else if (likely(!leaves_before(entry, list_prev_entry(head, link)))) {
			entry->order_role = IN_CHAIN;
			list_add_tail(&entry->link, &head->link);
			return true;
		} else {
			return false;
		}
	}
	entry->order_role = HEADS_CHAIN;
	INIT_LIST_HEAD(&entry->link);
	rb_link_node(&entry->order_node, parent, link);
	rb_insert_color_cached(&entry->order_node, &queue->chains, leftmost);
	return true;
}

static noinline void insert_stray(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	entry->order_role = STRAY;
	ksq_tree_add(plain_tree(queue, entry), &entry->order_node, order_less);
	if (queue->object.config.fair)
		ksq_tree_add(&queue->by_tenant, &entry->fair_node, fair_less);
}

void ksq_order_insert(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (entry->state == KSHELF_DELAYED || queue->object.config.fair ||
	    !append_to_chain(queue, entry))
		insert_stray(queue, entry);
}

static noinline void remove_stray(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_tree_erase(plain_tree(queue, entry), &entry->order_node);
	if (queue->object.config.fair)
		ksq_tree_erase(&queue->by_tenant, &entry->fair_node);
}

void ksq_order_remove(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (unlikely(entry->order_role == STRAY)) {
		remove_stray(queue, entry);
		return;
	}
	if (list_empty(&entry->link)) {
		rb_erase_cached(&entry->order_node, &queue->chains);
		return;
	}
	if (likely(entry->order_role == HEADS_CHAIN)) {
		struct ksq_entry *next = list_next_entry(entry, link);

		next->order_role = HEADS_CHAIN;
		rb_replace_node_cached(&entry->order_node, &next->order_node, &queue->chains);
	}
	__list_del_entry(&entry->link);
}

/* For a copy of @old. */
void ksq_order_replace(struct kshelf_queue *queue, struct ksq_entry *old, struct ksq_entry *new)
{
	if (old->order_role == STRAY) {
		ksq_tree_replace(plain_tree(queue, old), &old->order_node, &new->order_node);
		if (queue->object.config.fair)
			ksq_tree_replace(&queue->by_tenant, &old->fair_node, &new->fair_node);
		return;
	}
	if (old->order_role == HEADS_CHAIN)
		rb_replace_node_cached(&old->order_node, &new->order_node, &queue->chains);
	if (list_empty(&old->link))
		INIT_LIST_HEAD(&new->link);
	else
		list_replace(&old->link, &new->link);
}

/* Of the ready. */
struct ksq_entry *ksq_order_best(const struct kshelf_queue *queue)
{
	struct ksq_entry *head = ordered(rb_first_cached(&queue->chains));
	struct ksq_entry *stray = ordered(ksq_tree_first(&queue->strays));

	return unlikely(stray) && (!head || leaves_before(stray, head)) ? stray : head;
}

static struct ksq_entry *later_of(struct ksq_entry *a, struct ksq_entry *b)
{
	return !a || (b && leaves_before(a, b)) ? b : a;
}

/* Of the ready and the delayed. */
struct ksq_entry *ksq_order_worst(const struct kshelf_queue *queue)
{
	struct ksq_entry *worst = ordered(rb_last(&queue->chains.rb_root));

	if (worst)
		worst = list_prev_entry(worst, link);
	worst = later_of(worst, ordered(queue->strays.last));
	return later_of(worst, ordered(queue->delayed.last));
}

static bool rank_below(const struct rb_node *node, const void *rank)
{
	return rb_entry(node, struct ksq_entry, order_node)->place.rank < *(const s64 *)rank;
}

/* Of the ready, in a fair queue. */
struct ksq_entry *ksq_order_first_of_rank(const struct kshelf_queue *queue, s64 rank)
{
	struct ksq_entry *first = ordered(ksq_tree_ceiling(&queue->strays, &rank, rank_below));

	return first && first->place.rank == rank ? first : NULL;
}

/* In a fair queue. */
struct ksq_entry *ksq_order_last_of_tenant(const struct kshelf_queue *queue, u32 tenant,
					   unsigned int state, s64 rank)
{
	struct rb_node *node = queue->by_tenant.root.rb_root.rb_node;
	u64 wanted = group_of(tenant, state);
	struct ksq_entry *last = NULL;

	while (node) {
		struct ksq_entry *entry = rb_entry(node, struct ksq_entry, fair_node);
		u64 group = group_of(entry->tenant, entry->state);

		if (group == wanted && entry->place.rank == rank)
			last = entry;
		if (group < wanted || (group == wanted && entry->place.rank <= rank))
			node = node->rb_right;
		else
			node = node->rb_left;
	}
	return last;
}
