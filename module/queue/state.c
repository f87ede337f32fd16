// SPDX-License-Identifier: GPL-2.0-only
/*
 * An entry's life: ksq_admit(), then ksq_enter() and ksq_leave() for each state
 * that it passes through, and at last ksq_end(), or ksq_dismiss() for no record.
 */
#include <linux/pid.h>

#include "internal.h"
#include "../trace.h"

static u64 id_of(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_entry, id_node)->id;
}

static bool id_less(struct rb_node *a, const struct rb_node *b)
{
	return id_of(a) < id_of(b);
}

static bool id_below(const struct rb_node *node, const void *id)
{
	return id_of(node) < *(const u64 *)id;
}

void ksq_index_add(struct ksq_tree *index, struct ksq_entry *entry)
{
	ksq_tree_add(index, &entry->id_node, id_less);
}

struct ksq_entry *ksq_index_ceiling(const struct ksq_tree *index, u64 id)
{
	return ksq_entry_of(ksq_tree_ceiling(index, &id, id_below), id_node);
}

struct ksq_entry *ksq_index_find(const struct ksq_tree *index, u64 id)
{
	struct ksq_entry *entry = ksq_index_ceiling(index, id);

	return entry && entry->id == id ? entry : NULL;
}

static void charge_quota(struct ksq_tenant *tenant, u64 cost)
{
	tenant->entries++;
	tenant->bytes += cost;
}

static void uncharge_quota(struct kshelf_queue *queue, struct ksq_tenant *tenant, u64 cost)
{
	tenant->entries--;
	tenant->bytes -= cost;
	ksq_room_changed(queue);
	ksq_tenant_changed(queue, tenant->id);
}

/* For an entry that the queue owns, with no note. */
void ksq_admit(struct kshelf_queue *queue, struct ksq_entry *entry, struct ksq_tenant *tenant)
{
	u64 cost = ksq_cost(entry);

	charge_quota(tenant, cost);
	queue->entry_bytes += cost;
	queue->bytes += cost;
	queue->entries++;
	ksq_index_add(&queue->by_id, entry);
}

static noinline void enter_dead(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct ksq_tenant *tenant = ksq_tenant_find(queue, entry->tenant);

	list_add_tail(&entry->link, &queue->dead);
	tenant->dead++;
	uncharge_quota(queue, tenant, ksq_cost(entry));
	ksq_report_end(queue, entry, KSHELF_DEAD, entry->history.note);
}

/* @due ends a delay, and is otherwise KSHELF_FOREVER. Not for KSHELF_RESERVED: see commit(). */
void ksq_enter(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state, u64 due)
{
	entry->state = state;
	entry->due = due;
	queue->in_state[state]++;
	/* A push that waits may have a victim now, or another turn. */
	queue->pushers_stale = true;
	if (state == KSQ_TAKEN)
		return;

	if (unlikely((due & entry->expires) != KSHELF_FOREVER))
		ksq_timer_add(queue, entry);
	if (unlikely(state == KSHELF_DEAD)) {
		enter_dead(queue, entry);
		return;
	}
	ksq_order_insert(queue, entry);
	if (state == KSHELF_READY && !queue->paused)
		queue->events |= KSQ_READABLE;
}

static noinline void leave_dead(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct ksq_tenant *tenant = ksq_tenant_find(queue, entry->tenant);

	list_del(&entry->link);
	tenant->dead--;
	charge_quota(tenant, ksq_cost(entry));
}

void ksq_leave(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct ksq_tree *timers = ksq_timer_tree(queue, entry);
	unsigned int state = entry->state;

	queue->in_state[state]--;
	if (timers)
		ksq_tree_erase(timers, &entry->timer_node);
	if (state <= KSHELF_DELAYED) {
		ksq_order_remove(queue, entry);
	} else if (state == KSHELF_RESERVED) {
		list_del(&entry->link);
		put_pid(entry->holder);
	} else if (state == KSHELF_DEAD) {
		leave_dead(queue, entry);
	}
}

/* Undoes ksq_admit(), for an entry that has left its state. */
void ksq_dismiss(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	struct ksq_tenant *tenant = ksq_tenant_find(queue, entry->tenant);
	u64 cost = ksq_cost(entry);

	if (unlikely(entry->keyed))
		ksq_key_remove(queue, entry);
	ksq_tree_erase(&queue->by_id, &entry->id_node);
	queue->entries--;
	queue->entry_bytes -= cost;
	queue->bytes -= cost + ksq_note_cost(entry->history.note);
	uncharge_quota(queue, tenant, cost);
	ksq_tenant_put(queue, tenant);
}

/* For an entry that has left its state. @state is that of its record. */
noinline void ksq_end(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state)
{
	if (state == KSHELF_EXPIRED)
		trace_kshelf_expire(&queue->object, entry->id, ksq_value(entry).len);
	queue->in_state[state]++;
	ksq_dismiss(queue, entry);
	ksq_report_end(queue, entry, state, entry->history.note);
	ksq_record_add(queue, entry, state, kshelf_now(&queue->now));
}

static bool end_if_expired(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	if (likely(!kshelf_passed(entry->expires, &queue->now)))
		return false;
	ksq_end(queue, entry, KSHELF_EXPIRED);
	return true;
}

/* Makes an entry that has left its state ready after @delay, unless it has expired. */
noinline void ksq_offer(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay)
{
	unsigned int state = delay ? KSHELF_DELAYED : KSHELF_READY;

	if (end_if_expired(queue, entry))
		return;
	ksq_place_again(queue, entry, state);
	ksq_enter(queue, entry, state, kshelf_deadline(delay ?: KSHELF_FOREVER, &queue->now));
}

/* Takes back a reserved entry whose attempt has failed. Returns whether it is now dead. */
bool ksq_fail(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int failure, u64 delay,
	      bool fatal)
{
	u32 max_attempts = queue->object.config.max_attempts;

	ksq_leave(queue, entry);
	entry->failure = failure;
	if (!fatal && (!max_attempts || entry->history.attempts < max_attempts)) {
		ksq_offer(queue, entry, delay);
		return false;
	}
	if (end_if_expired(queue, entry))
		return false;
	queue->counts.died++;
	ksq_enter(queue, entry, KSHELF_DEAD, KSHELF_FOREVER);
	return true;
}

/* For a dead entry. */
void ksq_revive(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_leave(queue, entry);
	entry->history.attempts = 0;
	ksq_offer(queue, entry, 0);
}
