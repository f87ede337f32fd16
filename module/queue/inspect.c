// SPDX-License-Identifier: GPL-2.0-only
/* Looking at a queue: stats, poll and list. */
#include <linux/pid.h>

#include "internal.h"

/* What a list shows unless it is asked for others. */
#define ENTRY_STATES	GENMASK(KSHELF_DEAD, KSHELF_READY)

static u64 age(struct kshelf_queue *queue, const struct ksq_entry *entry)
{
	return entry ? kshelf_now(&queue->now) - entry->pushed_at : 0;
}

static void fill_stats(struct kshelf_queue *queue, struct kshelf_queue_stats *stats)
{
	*stats = (struct kshelf_queue_stats){
		.size = stats->size,
		.sealed = queue->sealed,
		.entries = queue->entries,
		.ready = queue->in_state[KSHELF_READY],
		.delayed = queue->in_state[KSHELF_DELAYED],
		.reserved = queue->in_state[KSHELF_RESERVED] + queue->in_state[KSQ_TAKEN],
		.dead = queue->in_state[KSHELF_DEAD],
		.bytes = queue->bytes,
		.high_water = queue->counts.high_water,
		.next_age_ns = age(queue, ksq_order_best(queue)),
		.waiting_consumers = queue->consumer_count,
		.waiting_pushers = queue->pusher_count,
		.pushed = queue->counts.pushed,
		.popped = queue->counts.popped,
		.acked = queue->in_state[KSHELF_DONE],
		.displaced = queue->in_state[KSHELF_DISPLACED],
		.cancelled = queue->in_state[KSHELF_CANCELLED],
		.expired = queue->in_state[KSHELF_EXPIRED],
		.flushed = queue->in_state[KSHELF_FLUSHED],
		.refused_full = queue->counts.refused_full,
		.refused_quota = queue->counts.refused_quota,
		.redelivered = queue->counts.redelivered,
		.default_quota = queue->default_quota,
		.memory = kshelf_object_memory(&queue->object),
		.last_id = queue->last_id,
		.oldest_age_ns = age(queue, ksq_entry_of(ksq_tree_first(&queue->by_id), id_node)),
		.records = queue->records,
		.record_bytes = queue->record_bytes,
		.merged = queue->counts.merged,
		.died = queue->counts.died,
		.paused = queue->paused,
		.frozen = !!queue->object.freezer,
	};
	memcpy(stats->refusals, queue->object.refusals, sizeof(stats->refusals));
}

int ksq_stats(struct kshelf_queue *queue, u64 now, struct kshelf_queue_stats *stats)
{
	int ret;

	ksq_lock(queue, now);
	ret = ksq_catch_up(queue, now, GFP_KERNEL);
	if (!ret)
		fill_stats(queue, stats);
	ksq_unlock(queue);
	return ret;
}

static __poll_t readiness(struct kshelf_queue *queue, const struct ksq_client *client)
{
	const struct ksq_tenant *tenant = ksq_tenant_peek(queue, client->tenant);
	__poll_t events = ksq_drained(queue) ? EPOLLHUP : 0;

	if (queue->object.freezer)
		return events;
	if (queue->in_state[KSHELF_READY] && !queue->paused)
		events |= KSQ_READABLE;
	if (!queue->sealed && !ksq_quota_broken(queue, tenant, 1, KSHELF_QUEUE_OVERHEAD) &&
	    !ksq_limit_broken(queue, false, queue->entries + 1,
			      queue->bytes + KSHELF_QUEUE_OVERHEAD))
		events |= KSQ_WRITABLE;
	return events;
}

/*
 * Does not sleep, since a poller may have set its state. With a backlog of timers
 * it reports nothing, and the upkeep wakes the pollers once it has caught up.
 */
__poll_t ksq_poll(struct kshelf_queue *queue, const struct ksq_client *client, u64 now)
{
	__poll_t events = 0;
	int ret;

	ksq_lock(queue, now);
	/* What happened while nobody polled is in the answer, and must wake nobody. */
	if (!queue->polled)
		queue->events = 0;
	queue->polled = true;
	ret = ksq_sync(queue, now, GFP_NOWAIT);
	if (ret == -EBUSY) {
		queue->poll_deferred = true;
		kshelf_alarm_ring(&queue->object.alarm);
	} else {
		events = ret ? EPOLLHUP | EPOLLERR : readiness(queue, client);
	}
	ksq_unlock(queue);
	return events;
}

static void describe_times(struct kshelf_queue *queue, const struct ksq_entry *entry,
			   struct kshelf_queue_item *item)
{
	item->age_ns = age(queue, entry);
	if (ksq_is_record(entry->state)) {
		item->ttl_ns = KSHELF_FOREVER;
		item->ended_ns = kshelf_now(&queue->now) - entry->due;
		return;
	}
	item->ttl_ns = kshelf_time_left(entry->expires, &queue->now);
	if (entry->state == KSHELF_DELAYED)
		item->due_ns = kshelf_time_left(entry->due, &queue->now);
	else if (entry->state == KSHELF_RESERVED)
		item->due_ns = entry->due - ksq_lease_clock(queue);
}

static void describe(struct kshelf_queue *queue, struct ksq_entry *entry,
		     struct kshelf_queue_item *item)
{
	struct ksq_history history = ksq_history(entry);

	*item = (struct kshelf_queue_item){
		.id = entry->id,
		.priority = entry->priority,
		.sequence = entry->place.sequence,
		.state = ksq_public_state(entry),
		.tenant = entry->tenant,
		.attempts = history.attempts,
		.status = history.status,
		.len = entry->state == KSHELF_DONE ? 0 : ksq_value(entry).len,
		.round = queue->object.config.fair ? entry->place.turn : 0,
		.failure = entry->failure,
		.pid = entry->state == KSHELF_RESERVED ? pid_vnr(entry->holder) : 0,
		.key_len = entry->flags & KSHELF_PUSH_KEY ? entry->key_len : 0,
		.note_len = history.note ? history.note->blob.size : 0,
		.flags = entry->flags & ~KSHELF_PUSH_KEY,
	};
	describe_times(queue, entry, item);
}

static struct ksq_entry *next_by_id(struct kshelf_queue *queue, u64 id, u32 states)
{
	struct ksq_entry *entry = NULL, *record = NULL;

	if (states & ENTRY_STATES)
		entry = ksq_index_ceiling(&queue->by_id, id);
	if (states & ~ENTRY_STATES)
		record = ksq_index_ceiling(&queue->records_by_id, id);
	return !entry || (record && record->id < entry->id) ? record : entry;
}

/* The cursor is the next id, and the last id when the walk began, which makes it end. */
static struct ksq_entry *next_listed(struct kshelf_queue *queue, u64 cursor[2], u32 states)
{
	if (!cursor[0]) {
		cursor[0] = 1;
		cursor[1] = queue->last_id;
	}
	while (!ksq_work_spent(queue)) {
		struct ksq_entry *entry = next_by_id(queue, cursor[0], states);

		if (!entry || entry->id > cursor[1])
			return ERR_PTR(-ENOENT);
		cursor[0] = entry->id + 1;
		if (states & BIT(ksq_public_state(entry)))
			return entry;
		ksq_spend(queue, 1);
	}
	return ERR_PTR(-EAGAIN);
}

/*
 * Describes the next entry in one of @states, and pins it and any note. -EAGAIN
 * means that there was progress but no entry yet, and -ENOENT the end.
 */
int ksq_list_next(struct kshelf_queue *queue, u64 cursor[2], u32 states, u64 now,
		  struct kshelf_queue_item *item, struct ksq_entry **entry, struct ksq_note **note)
{
	int ret;

	ksq_lock(queue, now);
	ret = ksq_catch_up(queue, now, GFP_KERNEL);
	if (!ret) {
		*entry = next_listed(queue, cursor, states ?: ENTRY_STATES);
		ret = PTR_ERR_OR_ZERO(*entry);
	}
	if (!ret) {
		describe(queue, *entry, item);
		kshelf_blob_pin(&(*entry)->blob);
		*note = ksq_history(*entry).note;
		if (*note)
			kshelf_blob_pin(&(*note)->blob);
	}
	ksq_unlock(queue);
	return ret;
}
