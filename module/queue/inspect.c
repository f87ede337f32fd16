// SPDX-License-Identifier: GPL-2.0-only
/* Looking at a queue: stats, poll and list. */
#include "internal.h"

static u64 age(struct kshelf_queue *queue, const struct ksq_entry *entry)
{
	return kshelf_now(&queue->now) - entry->pushed_at;
}

static void fill_stats(struct kshelf_queue *queue, struct kshelf_queue_stats *stats)
{
	const struct ksq_entry *next = ksq_order_best(&queue->order);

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
		.next_age_ns = next ? age(queue, next) : 0,
		.waiting_consumers = queue->consumer_count,
		.waiting_pushers = queue->pusher_count,
		.pushed = queue->counts.pushed,
		.popped = queue->counts.popped,
		.acked = queue->counts.acked,
		.displaced = queue->counts.displaced,
		.cancelled = queue->counts.cancelled,
		.expired = queue->counts.expired,
		.flushed = queue->counts.flushed,
		.refused_full = queue->counts.refused_full,
		.refused_quota = queue->counts.refused_quota,
		.redelivered = queue->counts.redelivered,
		.default_quota = queue->default_quota,
	};
}

int ksq_stats(struct kshelf_queue *queue, u64 now, struct kshelf_queue_stats *stats)
{
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	if (!ret)
		fill_stats(queue, stats);
	ksq_unlock(queue);
	return ret;
}

static bool writable(struct kshelf_queue *queue, const struct ksq_client *client)
{
	static const struct ksq_tenant newcomer;
	const struct ksq_tenant *tenant = ksq_tenant_find(queue, client->tenant) ?: &newcomer;

	return !queue->sealed && !ksq_quota_broken(queue, tenant, ksq_cost(0)) &&
	       !kshelf_limit_broken(&queue->object, queue->entries + 1, queue->bytes + ksq_cost(0));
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
	queue->extra_work = true;
	ret = ksq_sync(queue, now, GFP_NOWAIT);
	if (ret == -EBUSY) {
		queue->poll_deferred = true;
		kshelf_alarm_ring(&queue->object.alarm);
	} else if (ret) {
		events = EPOLLHUP | EPOLLERR;
	} else {
		if (queue->in_state[KSHELF_READY])
			events |= EPOLLIN | EPOLLRDNORM;
		if (writable(queue, client))
			events |= EPOLLOUT | EPOLLWRNORM;
		if (ksq_drained(queue))
			events |= EPOLLHUP;
	}
	ksq_unlock(queue);
	return events;
}

static unsigned int public_state(const struct ksq_entry *entry)
{
	return entry->state == KSQ_TAKEN ? KSHELF_RESERVED : entry->state;
}

static void describe(struct kshelf_queue *queue, const struct ksq_entry *entry,
		     struct kshelf_queue_item *item)
{
	bool timed = entry->state == KSHELF_DELAYED || entry->state == KSHELF_RESERVED;

	*item = (struct kshelf_queue_item){
		.id = entry->id,
		.priority = entry->priority,
		.sequence = entry->sequence,
		.age_ns = age(queue, entry),
		.due_ns = timed ? kshelf_time_left(entry->due, &queue->now) : 0,
		.ttl_ns = kshelf_time_left(entry->expires, &queue->now),
		.state = public_state(entry),
		.tenant = entry->tenant->id,
		.attempts = entry->attempts,
		.status = entry->status,
		.len = entry->len,
	};
}

/* The cursor is the next id, and the last id when the walk began, which makes it end. */
static struct ksq_entry *next_listed(struct kshelf_queue *queue, u64 cursor[2], u32 states)
{
	if (!cursor[0]) {
		cursor[0] = 1;
		cursor[1] = queue->last_id;
	}
	for (;;) {
		struct ksq_entry *entry = ksq_index_ceiling(queue, cursor[0]);

		if (IS_ERR(entry))
			return entry;
		if (!entry || entry->id > cursor[1])
			return ERR_PTR(-ENOENT);
		cursor[0] = entry->id + 1;
		if (!states || states & BIT(public_state(entry)))
			return entry;
	}
}

/*
 * Describes the next entry in one of @states and returns it with a reference.
 * -EAGAIN means that there was progress but no entry yet, and -ENOENT the end.
 */
int ksq_list_next(struct kshelf_queue *queue, u64 cursor[2], u32 states, u64 now,
		  struct kshelf_queue_item *item, struct ksq_entry **entry)
{
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	if (!ret) {
		*entry = next_listed(queue, cursor, states);
		ret = PTR_ERR_OR_ZERO(*entry);
	}
	if (!ret) {
		describe(queue, *entry, item);
		refcount_inc(&(*entry)->refs);
	}
	ksq_unlock(queue);
	return ret;
}
