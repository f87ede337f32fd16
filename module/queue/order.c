// SPDX-License-Identifier: GPL-2.0-only
/*
 * The order of delivery.
 *
 * Most entries arrive as the last of their priority. Those form one chain for
 * each priority, with only its head in a tree, so a queue with few priorities
 * hardly ever rebalances. An entry that comes back to an earlier place cannot
 * find it in a chain without a scan, and goes into a plain tree of strays.
 */
#include "internal.h"

enum { IN_CHAIN, HEADS_CHAIN, STRAY };

static struct ksq_entry *entry_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct ksq_entry, order_node);
}

static bool leaves_before(const struct ksq_entry *a, const struct ksq_entry *b)
{
	if (a->priority != b->priority)
		return a->priority < b->priority;
	return a->sequence < b->sequence;
}

static bool node_before(struct rb_node *a, const struct rb_node *b)
{
	return leaves_before(entry_of(a), entry_of(b));
}

static struct rb_root_cached *plain_tree(struct ksq_order *order, const struct ksq_entry *entry)
{
	return entry->state == KSHELF_DELAYED ? &order->delayed : &order->strays;
}

/* For a ready entry that has the highest sequence number of all. */
void ksq_order_append(struct ksq_order *order, struct ksq_entry *entry)
{
	struct rb_node **link = &order->chains.rb_root.rb_node, *parent = NULL;
	bool leftmost = true;

	while (*link) {
		struct ksq_entry *head = rb_entry(*link, struct ksq_entry, order_node);

		parent = *link;
		if (entry->priority < head->priority) {
			link = &parent->rb_left;
		} else if (entry->priority > head->priority) {
			link = &parent->rb_right;
			leftmost = false;
		} else {
			entry->order_place = IN_CHAIN;
			list_add_tail(&entry->link, &head->link);
			return;
		}
	}
	entry->order_place = HEADS_CHAIN;
	INIT_LIST_HEAD(&entry->link);
	rb_link_node(&entry->order_node, parent, link);
	rb_insert_color_cached(&entry->order_node, &order->chains, leftmost);
}

/* For any ready or delayed entry. */
noinline void ksq_order_insert(struct ksq_order *order, struct ksq_entry *entry)
{
	entry->order_place = STRAY;
	rb_add_cached(&entry->order_node, plain_tree(order, entry), node_before);
}

void ksq_order_remove(struct ksq_order *order, struct ksq_entry *entry)
{
	struct ksq_entry *next;

	if (unlikely(entry->order_place == STRAY)) {
		rb_erase_cached(&entry->order_node, plain_tree(order, entry));
		return;
	}
	if (list_empty(&entry->link)) {
		rb_erase_cached(&entry->order_node, &order->chains);
		return;
	}
	if (entry->order_place == HEADS_CHAIN) {
		next = list_next_entry(entry, link);
		next->order_place = HEADS_CHAIN;
		rb_replace_node_cached(&entry->order_node, &next->order_node, &order->chains);
	}
	list_del(&entry->link);
}

/* Of the ready. */
struct ksq_entry *ksq_order_best(const struct ksq_order *order)
{
	struct ksq_entry *head = entry_of(rb_first_cached(&order->chains));
	struct ksq_entry *stray = entry_of(rb_first_cached(&order->strays));

	return unlikely(stray) && (!head || leaves_before(stray, head)) ? stray : head;
}

static struct ksq_entry *later_of(struct ksq_entry *a, struct ksq_entry *b)
{
	return !a || (b && leaves_before(a, b)) ? b : a;
}

/* Of the ready and the delayed. */
noinline struct ksq_entry *ksq_order_worst(const struct ksq_order *order)
{
	struct ksq_entry *worst = entry_of(rb_last(&order->chains.rb_root));

	if (worst)
		worst = list_prev_entry(worst, link);
	worst = later_of(worst, entry_of(rb_last(&order->strays.rb_root)));
	return later_of(worst, entry_of(rb_last(&order->delayed.rb_root)));
}
