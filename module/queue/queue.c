// SPDX-License-Identifier: GPL-2.0-only
/* A queue as a whole: set-up, settings, flush, freeze, upkeep and removal. */
#include <linux/random.h>

#include "internal.h"

static_assert(offsetof(struct kshelf_queue, object) == 0);

static int queue_init(struct kshelf_object *object, gfp_t gfp, u32 *limit)
{
	struct kshelf_queue *queue = ksq_of(object);

	INIT_LIST_HEAD(&queue->dead);
	INIT_LIST_HEAD(&queue->consumers);
	INIT_LIST_HEAD(&queue->peekers);
	INIT_LIST_HEAD(&queue->sleeping_pushers);
	INIT_LIST_HEAD(&queue->due_watches);
	get_random_bytes(&queue->hash_key, sizeof(queue->hash_key));
	return 0;
}

/* Returns with the lock held, whether or not the change may go ahead. */
static int begin_change(struct kshelf_queue *queue, u64 now)
	__acquires(&queue->object.lock.spin)
{
	ksq_lock(queue, now);
	return ksq_sync_change(queue, now, GFP_KERNEL);
}

static void all_changed(struct kshelf_queue *queue)
{
	ksq_room_changed(queue);
	if (queue->in_state[KSHELF_READY])
		queue->events |= KSQ_READABLE;
}

static int queue_configure(struct kshelf_object *object, const struct kshelf_config *config,
			   u64 now, u32 *limit)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret = begin_change(queue, now);

	if (!ret) {
		kshelf_object_apply(object, config);
		ksq_quotas_changed(queue, now);
		/* Records may have less time or room now. */
		ksq_catch_up(queue, now, GFP_KERNEL);
		ksq_records_set_alarm(queue);
	}
	ksq_unlock(queue);
	return ret;
}

static int set_switch(struct kshelf_queue *queue, bool *which, bool on, u64 now)
{
	int ret = begin_change(queue, now);

	if (!ret) {
		*which = on;
		all_changed(queue);
	}
	ksq_unlock(queue);
	return ret;
}

int ksq_seal(struct kshelf_queue *queue, bool sealed, u64 now)
{
	return set_switch(queue, &queue->sealed, sealed, now);
}

int ksq_pause(struct kshelf_queue *queue, bool paused, u64 now)
{
	return set_switch(queue, &queue->paused, paused, now);
}

static int queue_advance(struct kshelf_object *object, u64 last, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret = begin_change(queue, now);

	if (!ret)
		queue->last_id = max(queue->last_id, last);
	ksq_unlock(queue);
	return ret;
}

/* A delivery that is being copied out sees the mark when it comes to commit. */
static int queue_freeze(struct kshelf_object *object, const void *freezer, bool frozen, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret;

	ksq_lock(queue, now);
	ret = kshelf_mark_frozen(object, freezer, frozen);
	if (!ret && frozen) {
		queue->frozen_at = kshelf_now(&queue->now);
	} else if (!ret) {
		queue->frozen_ns += kshelf_now(&queue->now) - queue->frozen_at;
		ksq_set_alarm(queue);
		all_changed(queue);
		ksq_quotas_changed(queue, now);
	}
	ksq_unlock(queue);
	return ret;
}

static void flush_entry(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_leave(queue, entry);
	ksq_end(queue, entry, KSHELF_FLUSHED);
}

/* Ends one step of a change to many entries. */
static int next_step(struct kshelf_queue *queue, u64 now)
{
	ksq_spend(queue, 1);
	if (!ksq_work_spent(queue))
		return 0;
	ksq_relock(queue, now, GFP_KERNEL);
	return ksq_sync_change(queue, now, GFP_KERNEL);
}

/* Visits no more than were dead at the start, so that it ends while others die. */
static int visit_dead(struct kshelf_queue *queue, u64 now, u64 *count,
		      void (*visit)(struct kshelf_queue *queue, struct ksq_entry *entry))
{
	int ret = begin_change(queue, now);
	u64 left = queue->in_state[KSHELF_DEAD];

	while (!ret && left-- && !list_empty(&queue->dead)) {
		visit(queue, list_first_entry(&queue->dead, struct ksq_entry, link));
		++*count;
		ret = next_step(queue, now);
	}
	ksq_unlock(queue);
	return ret;
}

/* Adds to *@count, since a freeze can interrupt it. */
int ksq_retry_all(struct kshelf_queue *queue, u64 now, u64 *count)
{
	return visit_dead(queue, now, count, ksq_revive);
}

static int flush_unreserved(struct kshelf_queue *queue, u64 now, u64 *count)
{
	int ret = begin_change(queue, now);
	u64 id = 0, last = queue->last_id;
	struct ksq_entry *entry;

	while (!ret && (entry = ksq_index_ceiling(&queue->by_id, id)) && entry->id <= last) {
		id = entry->id + 1;
		if (ksq_public_state(entry) != KSHELF_RESERVED) {
			flush_entry(queue, entry);
			++*count;
		}
		ret = next_step(queue, now);
	}
	ksq_unlock(queue);
	return ret;
}

static int queue_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count)
{
	if (flags & ~KSHELF_FLUSH_DEAD)
		return -EINVAL;
	return flags ? visit_dead(ksq_of(object), now, count, flush_entry) :
		       flush_unreserved(ksq_of(object), now, count);
}

static int queue_shut(struct kshelf_object *object, bool if_empty, const void *remover, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret;

	ksq_lock(queue, now);
	ret = (if_empty ? ksq_sync(queue, now, GFP_KERNEL) : 0) ?:
	      kshelf_may_remove(object, remover);
	if (!ret && if_empty && queue->entries)
		ret = -ENOTEMPTY;
	if (!ret) {
		WRITE_ONCE(object->removed, true);
		queue->events |= KSQ_READABLE | KSQ_WRITABLE;
	}
	ksq_unlock(queue);
	return ret;
}

/* Returns false once nothing is left. */
static bool free_something(struct kshelf_queue *queue)
{
	if (queue->entries)
		flush_entry(queue, ksq_entry_of(queue->by_id.last, id_node));
	else if (queue->tenant_count)
		ksq_tenant_forget(queue, rb_entry(queue->tenants.last, struct ksq_tenant, node));
	else
		return ksq_records_give_way(queue) || !ksq_serve(queue);
	return true;
}

static void queue_empty(struct kshelf_object *object)
{
	struct kshelf_queue *queue = ksq_of(object);

	ksq_lock(queue, KSHELF_CLOCK);
	while (free_something(queue)) {
		ksq_spend(queue, 1);
		if (ksq_work_spent(queue))
			ksq_relock(queue, KSHELF_CLOCK, GFP_KERNEL);
	}
	ksq_unlock(queue);
}

static void queue_destroy(struct kshelf_object *object)
{
	struct kshelf_queue *queue = ksq_of(object);

	WARN_ON_ONCE(queue->bytes || queue->record_bytes || queue->waiters);
}

static void queue_upkeep(struct kshelf_object *object, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);

	ksq_lock(queue, now);
	ksq_search_pushers(queue, now);
	while (!ksq_serve(queue) || !ksq_records_trim(queue))
		ksq_relock(queue, now, GFP_KERNEL);
	if (queue->poll_deferred)
		queue->events |= KSQ_READABLE | KSQ_WRITABLE;
	queue->poll_deferred = false;

	kshelf_alarm_clear(&object->alarm);
	if (!object->removed)
		ksq_set_alarm(queue);
	ksq_unlock(queue);
}

const struct kshelf_core ksq_core = {
	.kind = KSHELF_QUEUE,
	.size = sizeof(struct kshelf_queue),
	.defaults = {
		.fields = KSHELF_COMMON_FIELDS | KSHELF_FIXED_FIELDS | KSHELF_SET_MAX_ATTEMPTS |
			  KSHELF_SET_KEEP,
		.when_full = KSHELF_KEEP_BEST,
		.max_attempts = KSHELF_DEFAULT_MAX_ATTEMPTS,
		.keep_ns = KSHELF_DEFAULT_KEEP_NS,
	},
	.init = queue_init,
	.configure = queue_configure,
	.flush = queue_flush,
	.advance = queue_advance,
	.freeze = queue_freeze,
	.shut = queue_shut,
	.empty = queue_empty,
	.destroy = queue_destroy,
	.upkeep = queue_upkeep,
	.move = ksq_move,
};
