// SPDX-License-Identifier: GPL-2.0-only
/* A queue as a whole: set-up, settings, flush, upkeep and removal. */
#include "internal.h"

static_assert(offsetof(struct kshelf_queue, object) == 0);

static int queue_init(struct kshelf_object *object, gfp_t gfp, u32 *limit)
{
	struct kshelf_queue *queue = ksq_of(object);

	ksq_index_init(queue);
	INIT_LIST_HEAD(&queue->dead);
	INIT_LIST_HEAD(&queue->consumers);
	INIT_LIST_HEAD(&queue->pushers);
	queue->deep_scan = &queue->pushers;
	queue->stock_due = KSHELF_FOREVER;
	return 0;
}

static int queue_configure(struct kshelf_object *object, const struct kshelf_config *config,
			   u64 now, u32 *limit)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	if (!ret) {
		kshelf_object_apply(object, config);
		ksq_room_changed(queue);
	}
	ksq_unlock(queue);
	return ret;
}

int ksq_seal(struct kshelf_queue *queue, bool sealed, u64 now)
{
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	if (!ret) {
		queue->sealed = sealed;
		ksq_room_changed(queue);
	}
	ksq_unlock(queue);
	return ret;
}

static void flush_entry(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	queue->counts.flushed++;
	ksq_leave(queue, entry);
	ksq_drop(queue, entry);
}

/* Visits no more than were dead at the start, so that it ends while others die. */
static int visit_dead(struct kshelf_queue *queue, u64 now, u64 *count,
		      void (*visit)(struct kshelf_queue *queue, struct ksq_entry *entry))
{
	u64 most;
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	most = queue->in_state[KSHELF_DEAD];
	*count = 0;
	while (!ret && *count < most && !list_empty(&queue->dead)) {
		visit(queue, list_first_entry(&queue->dead, struct ksq_entry, link));
		++*count;
		if (--queue->work_left <= 0) {
			ksq_yield(queue, now);
			ret = ksq_sync(queue, now, GFP_KERNEL);
		}
	}
	ksq_unlock(queue);
	return ret;
}

int ksq_retry_all(struct kshelf_queue *queue, u64 now, u64 *count)
{
	return visit_dead(queue, now, count, ksq_retry);
}

/*
 * Flushes entries up to the id @last, from *@id on, until the hold's work runs
 * out. Returns whether it got to the end. A consumer drops what it has taken.
 */
static bool flush_some(struct kshelf_queue *queue, u64 *id, u64 last, u64 *count)
{
	for (;;) {
		struct ksq_entry *entry = ksq_index_ceiling(queue, *id);

		if (IS_ERR(entry))
			return false;
		if (!entry || entry->id > last)
			return true;
		*id = entry->id + 1;
		if (entry->state == KSQ_TAKEN ||
		    (entry->state == KSHELF_RESERVED && !queue->object.removed))
			continue;
		flush_entry(queue, entry);
		++*count;
	}
}

static int queue_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count)
{
	struct kshelf_queue *queue = ksq_of(object);
	u64 id = 0, last;
	int ret;

	if (flags & ~KSHELF_FLUSH_DEAD)
		return -EINVAL;
	if (flags)
		return visit_dead(queue, now, count, flush_entry);

	*count = 0;
	ksq_lock(queue, now);
	last = queue->last_id;
	while (!(ret = ksq_sync(queue, now, GFP_KERNEL)) && !flush_some(queue, &id, last, count))
		ksq_yield(queue, now);
	ksq_unlock(queue);
	return ret;
}

static int queue_shut(struct kshelf_object *object, bool if_empty, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);
	int ret;

	ksq_lock(queue, now);
	if (if_empty)
		ret = ksq_sync(queue, now, GFP_KERNEL) ?: queue->entries ? -ENOTEMPTY : 0;
	else
		ret = object->removed ? -EIDRM : 0;
	if (!ret) {
		WRITE_ONCE(object->removed, true);
		ksq_room_changed(queue);
	}
	ksq_unlock(queue);
	return ret;
}

static void queue_empty(struct kshelf_object *object)
{
	struct kshelf_queue *queue = ksq_of(object);
	u64 id = 0, count = 0;

	ksq_lock(queue, KSHELF_CLOCK);
	while (!ksq_deep_scan(queue) || !flush_some(queue, &id, U64_MAX, &count))
		ksq_yield(queue, KSHELF_CLOCK);
	ksq_unlock(queue);
	ksq_stock_expire(queue, KSHELF_CLOCK);
}

static void queue_destroy(struct kshelf_object *object)
{
	WARN_ON_ONCE(ksq_of(object)->entries);
	ksq_tenants_free(ksq_of(object));
}

static void wake_deferred_polls(struct kshelf_queue *queue)
{
	if (queue->poll_deferred)
		queue->events |= EPOLLIN | EPOLLRDNORM | EPOLLOUT | EPOLLWRNORM;
	queue->poll_deferred = false;
}

static void queue_upkeep(struct kshelf_object *object, u64 now)
{
	struct kshelf_queue *queue = ksq_of(object);
	struct rb_node *first;

	ksq_lock(queue, now);
	while (!ksq_deep_scan(queue)) {
		/* Under back-pressure the scan may go on for long. */
		if (ksq_run_timers(queue, 0))
			wake_deferred_polls(queue);
		ksq_yield(queue, now);
	}
	wake_deferred_polls(queue);

	kshelf_alarm_clear(&object->alarm);
	first = rb_first_cached(&queue->timers);
	if (first && !object->removed)
		kshelf_alarm_by(&object->alarm, rb_entry(first, struct ksq_entry, timer_node)->due);
	ksq_unlock(queue);

	ksq_stock_expire(queue, now);
}

const struct kshelf_core ksq_core = {
	.kind = KSHELF_QUEUE,
	.size = sizeof(struct kshelf_queue),
	.config_fields = KSHELF_COMMON_FIELDS | KSHELF_SET_MAX_ATTEMPTS,
	.init = queue_init,
	.configure = queue_configure,
	.flush = queue_flush,
	.shut = queue_shut,
	.empty = queue_empty,
	.destroy = queue_destroy,
	.upkeep = queue_upkeep,
};
