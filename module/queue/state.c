// SPDX-License-Identifier: GPL-2.0-only
/*
 * An entry's life: ksq_admit(), then ksq_enter() and ksq_leave() for each state
 * that it passes through, and at last ksq_drop(). Timers end states.
 */
#include "internal.h"
#include "../trace.h"

static struct ksq_entry *timer_entry(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_entry, timer_node);
}

static bool due_before(struct rb_node *a, const struct rb_node *b)
{
	return timer_entry(a)->due < timer_entry(b)->due;
}

static void count_in_quota(struct ksq_tenant *tenant, u64 cost)
{
	tenant->entries++;
	tenant->bytes += cost;
}

static void count_out_of_quota(struct ksq_tenant *tenant, u64 cost)
{
	tenant->entries--;
	tenant->bytes -= cost;
}

void ksq_admit(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	u64 cost = ksq_cost(entry->len);

	count_in_quota(entry->tenant, cost);
	queue->bytes += cost;
	if (unlikely(++queue->entries > queue->counts.high_water))
		queue->counts.high_water = queue->entries;
	ksq_index_add(queue, entry);
}

/*
 * @until ends a delay or a lease, and is otherwise KSHELF_FOREVER. The caller
 * puts a reserved entry on its holder's list.
 */
void ksq_enter(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state, u64 until)
{
	/* It cannot expire while a consumer has it. */
	bool held = state == KSHELF_RESERVED || state == KSQ_TAKEN;
	u64 due = held ? until : min(until, entry->expires);

	entry->state = state;
	entry->due = due;
	if (unlikely(due != KSHELF_FOREVER)) {
		rb_add_cached(&entry->timer_node, &queue->timers, due_before);
		kshelf_alarm_by(&queue->object.alarm, due);
	}
	queue->in_state[state]++;
	if (held)
		return;

	/* A new victim for a waiting push. */
	queue->pushers_stale = true;
	if (likely(state == KSHELF_READY)) {
		queue->events |= EPOLLIN | EPOLLRDNORM;
		if (likely(entry->sequence == queue->last_sequence))
			ksq_order_append(&queue->order, entry);
		else
			ksq_order_insert(&queue->order, entry);
	} else if (state == KSHELF_DELAYED) {
		ksq_order_insert(&queue->order, entry);
	} else {
		list_add_tail(&entry->link, &queue->dead);
		count_out_of_quota(entry->tenant, ksq_cost(entry->len));
		entry->tenant->refs++;
		ksq_room_changed(queue);
	}
}

/* @state is the entry's own. A caller that knows it saves the branches on it. */
void ksq_leave_state(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state)
{
	queue->in_state[state]--;
	if (state == KSQ_TAKEN)
		return;
	if (unlikely(entry->due != KSHELF_FOREVER))
		rb_erase_cached(&entry->timer_node, &queue->timers);

	if (state <= KSHELF_DELAYED) {
		ksq_order_remove(&queue->order, entry);
		return;
	}
	list_del(&entry->link);
	if (state == KSHELF_DEAD) {
		count_in_quota(entry->tenant, ksq_cost(entry->len));
		entry->tenant->refs--;
	}
}

/* References are only taken under the lock, so the last needs no atomic operation. */
static bool put_was_last(struct ksq_entry *entry)
{
	if (unlikely(refcount_read(&entry->refs) != 1))
		return refcount_dec_and_test(&entry->refs);
	/* Orders reuse after the reads of whoever put a reference before. */
	smp_acquire__after_ctrl_dep();
	return true;
}

/* For an entry that has left its state. The caller counts why it went. */
void ksq_drop(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	u64 cost = ksq_cost(entry->len);

	count_out_of_quota(entry->tenant, cost);
	queue->bytes -= cost;
	queue->entries--;
	ksq_index_remove(queue, entry);
	ksq_room_changed(queue);
	if (likely(put_was_last(entry)))
		ksq_recycle(queue, entry);
}

static bool drop_if_expired(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (likely(!kshelf_passed(entry->expires, &queue->now)))
		return false;
	trace_kshelf_expire(&queue->object, entry->id, entry->len);
	queue->counts.expired++;
	ksq_drop(queue, entry);
	return true;
}

/* Makes an entry that has left its state ready after @delay, unless it has expired. */
void ksq_offer(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay)
{
	if (drop_if_expired(queue, entry))
		return;
	if (delay)
		ksq_enter(queue, entry, KSHELF_DELAYED, kshelf_deadline(delay, &queue->now));
	else
		ksq_enter(queue, entry, KSHELF_READY, KSHELF_FOREVER);
}

/* Takes back a reserved entry whose attempt has failed. Returns whether it is now dead. */
bool ksq_return(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay)
{
	u32 max_attempts = queue->object.max_attempts;

	ksq_leave(queue, entry);
	if (!max_attempts || entry->attempts < max_attempts) {
		ksq_offer(queue, entry, delay);
		return false;
	}
	if (drop_if_expired(queue, entry))
		return false;
	ksq_enter(queue, entry, KSHELF_DEAD, KSHELF_FOREVER);
	return true;
}

void ksq_retry(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_leave(queue, entry);
	entry->attempts = 0;
	ksq_offer(queue, entry, 0);
}

/* Returns whether it has run every timer that is due. */
noinline bool ksq_run_timers(struct kshelf_queue *queue, int work_to_keep)
{
	struct rb_node *first;

	lockdep_assert_held(&queue->object.lock);
	while ((first = rb_first_cached(&queue->timers))) {
		struct ksq_entry *entry = timer_entry(first);

		if (!kshelf_passed(entry->due, &queue->now))
			break;
		if (queue->work_left <= work_to_keep)
			return false;
		queue->work_left--;

		if (entry->state == KSHELF_RESERVED) {
			ksq_return(queue, entry, 0);
		} else {
			/* A delay has ended, or else the TTL has. */
			ksq_leave(queue, entry);
			ksq_offer(queue, entry, 0);
		}
	}
	return true;
}
