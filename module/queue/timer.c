// SPDX-License-Identifier: GPL-2.0-only
/*
 * What time ends: delays, TTLs and leases. Leases have a clock of their own, which
 * stands still while the queue is frozen, since no worker can extend one then.
 */
#include "internal.h"

static u64 timer_due(const struct rb_node *node)
{
	const struct ksq_entry *entry = rb_entry(node, struct ksq_entry, timer_node);

	return min(entry->due, entry->expires);
}

static bool timer_less(struct rb_node *a, const struct rb_node *b)
{
	return timer_due(a) < timer_due(b);
}

static u64 lease_due(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_entry, timer_node)->due;
}

static bool lease_less(struct rb_node *a, const struct rb_node *b)
{
	return lease_due(a) < lease_due(b);
}

/* Where the entry's timer is, or NULL. It cannot expire while a consumer has it. */
struct ksq_tree *ksq_timer_tree(struct kshelf_queue *queue, const struct ksq_entry *entry)
{
	if (entry->state == KSHELF_RESERVED)
		return &queue->leases;
	if (entry->state == KSQ_TAKEN || likely((entry->due & entry->expires) == KSHELF_FOREVER))
		return NULL;
	return &queue->timers;
}

noinline void ksq_timer_add(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_tree_add(&queue->timers, &entry->timer_node, timer_less);
	kshelf_alarm_by(&queue->object.alarm, timer_due(&entry->timer_node));
}

u64 ksq_lease_clock(struct kshelf_queue *queue)
{
	return (queue->object.freezer ? queue->frozen_at : kshelf_now(&queue->now)) -
	       queue->frozen_ns;
}

void ksq_lease_start(struct kshelf_queue *queue, struct ksq_entry *entry, u64 lease)
{
	entry->due = ksq_lease_clock(queue) + lease;
	ksq_tree_add(&queue->leases, &entry->timer_node, lease_less);
	kshelf_alarm_by(&queue->object.alarm, entry->due + queue->frozen_ns);
}

/* Returns NULL if none is due. */
static struct ksq_entry *first_due(struct kshelf_queue *queue)
{
	struct rb_node *first = ksq_tree_first(&queue->timers);

	if (first && timer_due(first) <= kshelf_now(&queue->now))
		return rb_entry(first, struct ksq_entry, timer_node);
	first = ksq_tree_first(&queue->leases);
	if (first && lease_due(first) <= ksq_lease_clock(queue))
		return rb_entry(first, struct ksq_entry, timer_node);
	return NULL;
}

static noinline void run_timer(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_spend(queue, 1);
	if (entry->state == KSHELF_RESERVED) {
		ksq_fail(queue, entry, KSHELF_LEASE_LOST, 0, false);
		return;
	}
	/* A delay has ended, or else the TTL has. */
	ksq_leave(queue, entry);
	ksq_offer(queue, entry, 0);
}

/* Returns whether it has run every timer that is due. */
bool ksq_run_timers(struct kshelf_queue *queue)
{
	struct ksq_entry *entry;

	while ((entry = first_due(queue))) {
		if (ksq_work_spent(queue))
			return false;
		run_timer(queue, entry);
	}
	return true;
}

void ksq_set_alarm(struct kshelf_queue *queue)
{
	struct rb_node *timer = ksq_tree_first(&queue->timers);
	struct rb_node *lease = ksq_tree_first(&queue->leases);

	if (timer)
		kshelf_alarm_by(&queue->object.alarm, timer_due(timer));
	if (lease && !queue->object.freezer)
		kshelf_alarm_by(&queue->object.alarm, lease_due(lease) + queue->frozen_ns);
	if (queue->search_at)
		kshelf_alarm_by(&queue->object.alarm, queue->search_at);
	ksq_records_set_alarm(queue);
}
