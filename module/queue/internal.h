/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue's state, and what its files share. Unless noted, all is under the lock. */
#ifndef KSHELF_QUEUE_INTERNAL_H
#define KSHELF_QUEUE_INTERNAL_H

#include "queue.h"

struct ksq_tenant {
	struct rb_node node;
	u32 id;
	u64 refs;		/* its dead entries and its waiters */
	u64 entries;		/* these two leave the dead out */
	u64 bytes;
	u64 refused_full;
	u64 refused_quota;
	struct kshelf_quota quota;
};

/* The ready and the delayed entries by (priority, sequence). See order.c. */
struct ksq_order {
	struct ksq_entry *front;
	struct rb_root_cached chains;
	struct rb_root_cached strays;
	struct rb_root_cached delayed;
};

struct kshelf_queue {
	struct kshelf_object object;

	/* Of the current hold of the lock */
	u64 now;
	int work_left;
	__poll_t events;		/* for the pollers */
	struct ksq_entry *dropped;	/* to free once it ends */
	bool extra_work;		/* entries were dropped, or there may be pollers */

	bool sealed;
	u64 last_id;
	u64 last_sequence;
	u64 last_token;
	u64 entries;
	u64 bytes;
	u64 in_state[KSQ_TAKEN + 1];

	struct ksq_order order;
	struct list_head dead;		/* oldest first */
	struct rb_root_cached timers;
	struct rb_root by_id;
	struct hlist_head unindexed;	/* by id */
	struct hlist_node unindexed_end;

	struct rb_root tenants;
	struct ksq_tenant *recent_tenant;
	u64 tenant_count;
	u32 tenant_sweep;
	struct kshelf_quota default_quota;

	struct list_head consumers;
	struct list_head pushers;
	u32 consumer_count;
	u32 pusher_count;
	bool pushers_stale;		/* something changed since they were last tried */
	bool poll_deferred;
	bool deep_scan_wanted;
	bool deep_scan_restarted;
	struct list_head *deep_scan;	/* the next pusher that the upkeep tries */

	struct {
		u64 high_water, pushed, popped, acked, displaced, cancelled, expired, flushed;
		u64 refused_full, refused_quota, redelivered;
	} counts;

	bool stocking;			/* until @stock_due; may be read without the lock */
	u64 stock_due;
	size_t stock_bytes;
	struct ksq_entry *spare;	/* set under the lock, and taken without it */
	struct ksq_entry *stock[KSHELF_BLOB_CLASSES];
};

static inline u64 ksq_cost(u32 len)
{
	return (u64)len + KSHELF_QUEUE_OVERHEAD;
}

static inline bool ksq_drained(const struct kshelf_queue *queue)
{
	return queue->sealed && queue->entries == queue->in_state[KSHELF_DEAD];
}

/* order.c */
void ksq_order_append(struct ksq_order *order, struct ksq_entry *entry);
void ksq_order_insert(struct ksq_order *order, struct ksq_entry *entry);
void ksq_order_remove(struct ksq_order *order, struct ksq_entry *entry);
struct ksq_entry *ksq_order_best(const struct ksq_order *order);
struct ksq_entry *ksq_order_worst(const struct ksq_order *order);

/* index.c */
void ksq_index_init(struct kshelf_queue *queue);
void ksq_index_add(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_index_remove(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_index_promote(struct kshelf_queue *queue, struct ksq_entry *entry);
struct ksq_entry *ksq_index_find_promoted(struct kshelf_queue *queue, u64 id);
struct ksq_entry *ksq_index_ceiling(struct kshelf_queue *queue, u64 id);

/* state.c */
void ksq_admit(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_enter(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state, u64 until);
void ksq_leave_state(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state);
void ksq_drop(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_offer(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay);
bool ksq_return(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay);
void ksq_retry(struct kshelf_queue *queue, struct ksq_entry *entry);
bool ksq_run_timers(struct kshelf_queue *queue, int work_to_keep);

static inline void ksq_leave(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_leave_state(queue, entry, entry->state);
}

/* stock.c */
void ksq_recycle(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_restock_spare(struct kshelf_queue *queue, u32 len);
size_t ksq_footprint(const struct ksq_entry *entry);
/* These two without the lock */
void ksq_free_dropped(struct kshelf_queue *queue, struct ksq_entry *first);
void ksq_stock_expire(struct kshelf_queue *queue, u64 now);

/* tenant.c */
struct ksq_tenant *ksq_tenant_find(struct kshelf_queue *queue, u32 id);
struct ksq_tenant *ksq_tenant_add(struct kshelf_queue *queue, u32 id, u64 now, gfp_t gfp,
				  u32 *limit) __must_hold(&queue->object.lock);
void ksq_tenants_free(struct kshelf_queue *queue);

/* push.c, take.c and wait.c */
int ksq_retry_push(struct kshelf_queue *queue, struct ksq_waiter *waiter);
void ksq_end_push(struct kshelf_queue *queue, struct ksq_waiter *waiter, bool refused);
int ksq_take_one(struct kshelf_queue *queue, struct ksq_call *call,
		 const struct kshelf_queue_op *op, struct ksq_entry **entry,
		 struct kshelf_queue_reply *reply);
void ksq_block(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *op,
	       struct ksq_entry **entry, struct kshelf_queue_reply *reply,
	       struct ksq_tenant *tenant);
void ksq_serve_waiters(struct kshelf_queue *queue);
bool ksq_deep_scan(struct kshelf_queue *queue);

/* hold.c */
int ksq_catch_up(struct kshelf_queue *queue, u64 now, gfp_t gfp) __must_hold(&queue->object.lock);
void ksq_unlock_slow(struct kshelf_queue *queue) __releases(&queue->object.lock);
void ksq_yield(struct kshelf_queue *queue, u64 now) __must_hold(&queue->object.lock);

/* For work that is right whether or not timers are due. */
static inline void ksq_lock(struct kshelf_queue *queue, u64 now)
	__acquires(&queue->object.lock)
{
	spin_lock_bh(&queue->object.lock);
	queue->now = now;
	queue->work_left = KSHELF_HOLD_WORK;
	queue->events = 0;
}

/*
 * After ksq_lock(): runs the timers that are due, dropping the lock as needed
 * if @gfp may sleep. Returns 0 with work left for a run, -EIDRM or -EBUSY, and
 * in each case with the lock held.
 */
static inline int ksq_sync(struct kshelf_queue *queue, u64 now, gfp_t gfp)
{
	if (likely(!queue->object.removed && !rb_first_cached(&queue->timers)))
		return 0;
	return ksq_catch_up(queue, now, gfp);
}

/* Every change ends here, which is why no waiter sleeps while it could be served. */
static inline void ksq_unlock(struct kshelf_queue *queue)
	__releases(&queue->object.lock)
{
	if (unlikely(queue->consumer_count || queue->pusher_count || queue->extra_work))
		ksq_unlock_slow(queue);
	else
		spin_unlock_bh(&queue->object.lock);
}

/* Room, a quota or a setting has changed, so pushes may fare differently. */
static inline void ksq_room_changed(struct kshelf_queue *queue)
{
	queue->pushers_stale = true;
	queue->events |= EPOLLOUT | EPOLLWRNORM;
}

static inline const struct kshelf_quota *ksq_quota_for(const struct kshelf_queue *queue,
						       const struct ksq_tenant *tenant, u32 field)
{
	if (likely(!(tenant->quota.fields | queue->default_quota.fields)))
		return NULL;
	if (tenant->quota.fields & field)
		return &tenant->quota;
	return queue->default_quota.fields & field ? &queue->default_quota : NULL;
}

static inline bool ksq_priority_allowed(const struct kshelf_queue *queue,
					const struct ksq_client *client,
					const struct ksq_tenant *tenant, s64 priority)
{
	const struct kshelf_quota *quota = ksq_quota_for(queue, tenant, KSHELF_QUOTA_BEST_PRIORITY);

	return quota ? priority >= quota->best_priority : priority >= 0 || client->any_priority;
}

/* Which quota, if any, one more entry of that cost would break. */
static inline u32 ksq_quota_broken(const struct kshelf_queue *queue,
				   const struct ksq_tenant *tenant, u64 cost)
{
	const struct kshelf_quota *quota = ksq_quota_for(queue, tenant, KSHELF_QUOTA_ENTRIES);

	if (quota && tenant->entries >= quota->entries)
		return KSHELF_LIMIT_QUOTA_ENTRIES;
	quota = ksq_quota_for(queue, tenant, KSHELF_QUOTA_BYTES);
	return quota && tenant->bytes + cost > quota->bytes ? KSHELF_LIMIT_QUOTA_BYTES : 0;
}

#endif
