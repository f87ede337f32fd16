// SPDX-License-Identifier: GPL-2.0-only
/*
 * The order of delivery.
 *
 * Most entries arrive as the last of their priority. Those form one chain for
 * each priority, with only its head in a tree, so a queue with few priorities
 * hardly ever rebalances. An entry that comes back to an earlier place cannot
 * find it in a chain without a scan, and goes into a plain tree of strays.
 *
 * The best chain may be the front, which is out of the tree: it becomes that when
 * it starts or loses its head. While consumers keep up, few entries touch a tree.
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

static void start_chain(struct ksq_entry *entry)
{
	entry->order_place = HEADS_CHAIN;
	INIT_LIST_HEAD(&entry->link);
}

static void join_chain(struct ksq_entry *entry, struct ksq_entry *head)
{
	entry->order_place = IN_CHAIN;
	list_add_tail(&entry->link, &head->link);
}

static void append_in_tree(struct ksq_order *order, struct ksq_entry *entry)
{
	struct rb_node **link = &order->chains.rb_root.rb_node, *parent = NULL;
	s64 priority = entry->priority;
	bool leftmost = true;

	while (*link) {
		struct ksq_entry *head = rb_entry(*link, struct ksq_entry, order_node);

		parent = *link;
		if (priority < head->priority) {
			link = &parent->rb_left;
		} else if (priority > head->priority) {
			link = &parent->rb_right;
			leftmost = false;
		} else {
			join_chain(entry, head);
			return;
		}
	}
	start_chain(entry);
	rb_link_node(&entry->order_node, parent, link);
	rb_insert_color_cached(&entry->order_node, &order->chains, leftmost);
}

static void move_front_into_tree(struct ksq_order *order)
{
	struct rb_node *first = rb_first_cached(&order->chains), *node = &order->front->order_node;

	rb_link_node(node, first, first ? &first->rb_left : &order->chains.rb_root.rb_node);
	rb_insert_color_cached(node, &order->chains, true);
}

static struct ksq_entry *first_head(const struct ksq_order *order)
{
	return order->front ?: entry_of(rb_first_cached(&order->chains));
}

/* For a ready entry that has the highest sequence number of all. */
void ksq_order_append(struct ksq_order *order, struct ksq_entry *entry)
{
	struct ksq_entry *first = first_head(order);

	if (!first || entry->priority < first->priority) {
		if (order->front)
			move_front_into_tree(order);
		start_chain(entry);
		order->front = entry;
	} else if (entry->priority == first->priority) {
		join_chain(entry, first);
	} else {
		append_in_tree(order, entry);
	}
}

/* For any ready or delayed entry. */
noinline void ksq_order_insert(struct ksq_order *order, struct ksq_entry *entry)
{
	entry->order_place = STRAY;
	rb_add_cached(&entry->order_node, plain_tree(order, entry), node_before);
}

/* @next, if any, heads the chain from now on. */
static void replace_head(struct ksq_order *order, struct ksq_entry *head, struct ksq_entry *next)
{
	struct rb_node *node = &head->order_node;

	if (head == order->front) {
		order->front = next;
	} else if (head == first_head(order)) {
		rb_erase_cached(node, &order->chains);
		order->front = next;
	} else if (next) {
		rb_replace_node_cached(node, &next->order_node, &order->chains);
	} else {
		rb_erase_cached(node, &order->chains);
	}
}

void ksq_order_remove(struct ksq_order *order, struct ksq_entry *entry)
{
	struct ksq_entry *next;

	if (unlikely(entry->order_place == STRAY)) {
		rb_erase_cached(&entry->order_node, plain_tree(order, entry));
		return;
	}
	if (list_empty(&entry->link)) {
		replace_head(order, entry, NULL);
		return;
	}
	if (likely(entry->order_place == HEADS_CHAIN)) {
		next = list_next_entry(entry, link);
		next->order_place = HEADS_CHAIN;
		replace_head(order, entry, next);
	}
	__list_del_entry(&entry->link);
}

/* Of the ready. */
struct ksq_entry *ksq_order_best(const struct ksq_order *order)
{
	struct ksq_entry *head = first_head(order);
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
	struct ksq_entry *worst = entry_of(rb_last(&order->chains.rb_root)) ?: order->front;

	if (worst)
		worst = list_prev_entry(worst, link);
	worst = later_of(worst, entry_of(rb_last(&order->strays.rb_root)));
	return later_of(worst, entry_of(rb_last(&order->delayed.rb_root)));
}
