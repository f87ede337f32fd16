/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue's state, and what its files share. Unless noted, all is under the lock. */
#ifndef KSHELF_QUEUE_INTERNAL_H
#define KSHELF_QUEUE_INTERNAL_H

#include <linux/siphash.h>

#include "queue.h"
#include "tree.h"

/* What a note adds to the queue's bytes, besides its text. */
#define KSQ_NOTE_OVERHEAD	KSHELF_MIN_HEAD_SLOT

#define KSQ_READABLE	(EPOLLIN | EPOLLRDNORM)
#define KSQ_WRITABLE	(EPOLLOUT | EPOLLWRNORM)

enum ksq_blob_type { KSQ_ENTRY, KSQ_NOTE, KSQ_TENANT };

/* Entries name it by its number, so that it can move. */
struct ksq_tenant {
	struct kshelf_blob blob;
	struct rb_node node;
	u32 id;
	u64 dead;
	u64 entries;		/* these two leave the dead out */
	u64 bytes;
	u64 refused_full;
	u64 refused_quota;
	u64 refused_memory;
	struct kshelf_quota quota;
};

/* A push, as far as its admission depends on it. */
struct ksq_push {
	const struct ksq_client *client;
	const struct kshelf_queue_op *op;
	const void *key;	/* the value, if that is the key */
	u32 key_len;
	u32 key_hash;
	u32 tenant;
	u32 cost;
	u32 room;		/* for the value of a victim */
	bool has_turn;		/* it has waited, and ksq_serve_pushers() has chosen it */
};

/* What a push that is admitted does to others. */
struct ksq_plan {
	struct ksq_entry *match;	/* that has its key */
	u32 victims;
};

/* A blocked push. See pushers.c. */
struct ksq_pusher {
	struct kshelf_waiter waiter;
	struct rb_node node;
	u64 line;
	u64 ticket;			/* 0 until it first waits */
	struct ksq_push push;
};

struct kshelf_queue {
	struct kshelf_object object;

	u64 now;			/* of the current critical section */
	__poll_t events;		/* that pollers have yet to hear of */
	bool polled;			/* there may be pollers */
	bool poll_deferred;
	bool sealed;
	bool paused;
	u64 last_id;
	u64 last_token;
	u64 entries;
	u64 entry_bytes;
	u64 bytes;			/* with reasons, and tenants past KSHELF_TENANTS_KEPT */
	u64 in_state[KSQ_TAKEN + 1];	/* for the states of records, how many have ended so */

	struct ksq_tree by_id;
	struct ksq_tree timers;		/* delays and TTLs */
	struct ksq_tree leases;
	u64 frozen_at;
	u64 frozen_ns;			/* in all, before @frozen_at */
	struct list_head dead;		/* oldest first */

	/* order.c and place.c */
	struct rb_root_cached chains;
	struct ksq_tree strays;
	struct ksq_tree delayed;
	struct ksq_tree by_tenant;
	u64 last_sequence;
	u64 last_turn;
	u64 ageing_offset;

	/* key.c */
	struct ksq_tree by_key;
	siphash_key_t hash_key;		/* constant */

	/* record.c */
	struct ksq_tree records_by_id;
	struct ksq_tree records_by_age;
	u64 records;
	u64 record_bytes;

	/* tenant.c */
	struct ksq_tree tenants;
	struct ksq_tenant *recent_tenant;
	u64 tenant_count;
	struct ksq_tenant first_tenant;	/* so that a queue with one needs no page for it */
	struct kshelf_quota default_quota;

	/* wait.c, pushers.c and watch.c */
	u32 waiters;			/* of all kinds */
	u32 consumer_count;
	u32 pusher_count;
	bool pushers_stale;		/* something has changed since they were last tried */
	struct list_head consumers;
	struct list_head peekers;
	struct list_head sleeping_pushers;
	struct ksq_tree pushers;
	struct ksq_pusher *chosen_pusher;
	u64 promised_bytes;		/* to that one, along with one entry, unless 0 */
	u64 last_ticket;
	u64 search_at;			/* or 0 */
	u64 found_ticket;		/* of the pusher that the last search chose */
	struct rb_root watches;
	struct list_head due_watches;

	struct {
		u64 high_water, pushed, popped, merged, died, redelivered;
		u64 refused_full, refused_quota;
	} counts;
};

#define ksq_entry_of(node, member)	rb_entry_safe(node, struct ksq_entry, member)

/* Of an entry, towards its tenant's quota. */
static inline u32 ksq_cost(const struct ksq_entry *entry)
{
	return entry->blob.size + KSHELF_QUEUE_OVERHEAD;
}

static inline struct ksq_history ksq_history(const struct ksq_entry *entry)
{
	return unlikely(entry->keyed) ? (struct ksq_history){} : entry->history;
}

static inline u32 ksq_note_cost(const struct ksq_note *note)
{
	return note ? note->blob.size + KSQ_NOTE_OVERHEAD : 0;
}

static inline bool ksq_is_record(unsigned int state)
{
	return state >= KSHELF_DONE && state <= KSHELF_FLUSHED;
}

static inline unsigned int ksq_public_state(const struct ksq_entry *entry)
{
	return entry->state == KSQ_TAKEN ? KSHELF_RESERVED : entry->state;
}

static inline bool ksq_idle(const struct kshelf_queue *queue)
{
	return queue->entries == queue->in_state[KSHELF_DEAD];
}

static inline bool ksq_drained(const struct kshelf_queue *queue)
{
	return queue->sealed && ksq_idle(queue);
}

static inline void ksq_spend(struct kshelf_queue *queue, int work)
{
	kshelf_spend(&queue->object.lock, work);
}

static inline bool ksq_work_spent(const struct kshelf_queue *queue)
{
	return kshelf_work_spent(&queue->object.lock);
}

/* Room, a quota or a setting has changed, so pushes may fare differently. */
static inline void ksq_room_changed(struct kshelf_queue *queue)
{
	queue->pushers_stale = true;
	queue->events |= KSQ_WRITABLE;
}

/* memory.c. Those that allocate may drop the lock, and return pinned blobs. */
void *ksq_alloc_slow(struct kshelf_queue *queue, const struct ksq_call *call,
		     enum ksq_blob_type type, size_t head, u32 size, u32 *limit);
struct ksq_entry *ksq_entry_alloc(struct kshelf_queue *queue, const struct ksq_call *call,
				  u32 key_len, u32 len, u32 *limit);
struct ksq_entry *ksq_entry_copy(struct kshelf_queue *queue, const struct ksq_call *call,
				 const struct ksq_bytes *bytes, u32 key_len, u32 len, u32 *limit);
struct ksq_note *ksq_note_copy(struct kshelf_queue *queue, const struct ksq_call *call,
			       const void *text, u32 len, u32 *limit);
void ksq_put(struct kshelf_queue *queue, void *blob, int ref);
void ksq_set_note(struct kshelf_queue *queue, struct ksq_entry *entry, struct ksq_note *note);
void ksq_entry_free(struct kshelf_queue *queue, struct ksq_entry *entry);
kshelf_move_fn ksq_move;

/* order.c */
void ksq_order_insert(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_order_remove(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_order_replace(struct kshelf_queue *queue, struct ksq_entry *old, struct ksq_entry *new);
struct ksq_entry *ksq_order_best(const struct kshelf_queue *queue);
struct ksq_entry *ksq_order_worst(const struct kshelf_queue *queue);
struct ksq_entry *ksq_order_first_of_rank(const struct kshelf_queue *queue, s64 rank);
struct ksq_entry *ksq_order_last_of_tenant(const struct kshelf_queue *queue, u32 tenant,
					   unsigned int state, s64 rank);

/* place.c */
u64 ksq_next_sequence(struct kshelf_queue *queue);
struct ksq_place ksq_place_for(const struct kshelf_queue *queue, u32 tenant, unsigned int state,
			       s64 priority, u64 sequence);
void ksq_place_last(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state);
void ksq_place_again(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state);
void ksq_place_loaded(struct kshelf_queue *queue, struct ksq_entry *entry,
		      const struct kshelf_queue_item *item);
void ksq_turn_taken(struct kshelf_queue *queue, const struct ksq_entry *entry);

/* key.c */
void ksq_push_set_key(const struct kshelf_queue *queue, struct ksq_push *push, u32 flags,
		      const struct ksq_bytes *bytes, u32 key_len, u32 len);
struct ksq_entry *ksq_key_find(struct kshelf_queue *queue, const struct ksq_push *push);
void ksq_key_add(struct kshelf_queue *queue, struct ksq_entry *entry, u32 hash);
void ksq_key_remove(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_key_forget(struct kshelf_queue *queue, struct ksq_entry *entry);

/* state.c */
void ksq_index_add(struct ksq_tree *index, struct ksq_entry *entry);
struct ksq_entry *ksq_index_ceiling(const struct ksq_tree *index, u64 id);
struct ksq_entry *ksq_index_find(const struct ksq_tree *index, u64 id);
void ksq_admit(struct kshelf_queue *queue, struct ksq_entry *entry, struct ksq_tenant *tenant);
void ksq_enter(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state, u64 due);
void ksq_leave(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_dismiss(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_end(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state);
void ksq_offer(struct kshelf_queue *queue, struct ksq_entry *entry, u64 delay);
bool ksq_fail(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int failure, u64 delay,
	      bool fatal);
void ksq_revive(struct kshelf_queue *queue, struct ksq_entry *entry);

/* timer.c */
struct ksq_tree *ksq_timer_tree(struct kshelf_queue *queue, const struct ksq_entry *entry);
void ksq_timer_add(struct kshelf_queue *queue, struct ksq_entry *entry);
void ksq_lease_start(struct kshelf_queue *queue, struct ksq_entry *entry, u64 lease);
u64 ksq_lease_clock(struct kshelf_queue *queue);
bool ksq_run_timers(struct kshelf_queue *queue);
void ksq_set_alarm(struct kshelf_queue *queue);

/* record.c */
u64 ksq_record_room(const struct kshelf_queue *queue);

static inline bool ksq_records_fit(const struct kshelf_queue *queue)
{
	return !queue->record_bytes || queue->record_bytes <= ksq_record_room(queue);
}

void ksq_record_add(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state,
		    u64 ended_at);
void ksq_records_make_fit(struct kshelf_queue *queue);
bool ksq_records_trim(struct kshelf_queue *queue);
bool ksq_records_give_way(struct kshelf_queue *queue);
void ksq_records_set_alarm(struct kshelf_queue *queue);

/* tenant.c */
struct ksq_tenant *ksq_tenant_find(struct kshelf_queue *queue, u32 id);
struct ksq_tenant *ksq_tenant_get(struct kshelf_queue *queue, const struct ksq_call *call, u32 id,
				  u32 *limit);
const struct ksq_tenant *ksq_tenant_peek(struct kshelf_queue *queue, u32 id);
void ksq_tenant_put(struct kshelf_queue *queue, struct ksq_tenant *tenant);
void ksq_tenant_forget(struct kshelf_queue *queue, struct ksq_tenant *tenant);
bool ksq_priority_allowed(const struct kshelf_queue *queue, const struct ksq_client *client,
			  const struct ksq_tenant *tenant, s64 priority);
u32 ksq_quota_broken(const struct kshelf_queue *queue, const struct ksq_tenant *tenant,
		     u64 entries, u64 bytes);

/* admit.c */
bool ksq_born_expired(const struct kshelf_queue_op *op);
u32 ksq_limit_broken(const struct kshelf_queue *queue, bool has_turn, u64 entries, u64 bytes);
struct ksq_entry *ksq_next_victim(struct kshelf_queue *queue);
int ksq_decide(struct kshelf_queue *queue, const struct ksq_push *push,
	       const struct ksq_tenant *tenant, struct ksq_plan *plan,
	       struct kshelf_queue_reply *reply);

static inline bool ksq_worth_waiting(int error)
{
	return error == -ENOSPC || error == -EDQUOT;
}

/* pushers.c */
bool ksq_must_queue(const struct kshelf_queue *queue, const struct ksq_push *push,
		    const struct ksq_plan *plan);
int ksq_pusher_sleep(struct kshelf_queue *queue, const struct ksq_call *call,
		     struct ksq_pusher *pusher, int refusal, u64 deadline);
void ksq_pusher_leave(struct kshelf_queue *queue, struct ksq_pusher *pusher);
void ksq_retry_quota_line(struct kshelf_queue *queue, u32 tenant);
void ksq_quotas_changed(struct kshelf_queue *queue, u64 now);
bool ksq_serve_pushers(struct kshelf_queue *queue);
void ksq_search_pushers(struct kshelf_queue *queue, u64 now);

/* The tenant has quota again, or a key that a push could merge into. */
static inline void ksq_tenant_changed(struct kshelf_queue *queue, u32 tenant)
{
	if (unlikely(queue->pusher_count))
		ksq_retry_quota_line(queue, tenant);
}

/* take.c, wait.c and watch.c */
int ksq_take_one(struct kshelf_queue *queue, const struct kshelf_queue_op *op, u32 room,
		 struct ksq_entry **entry, struct kshelf_queue_reply *reply);
int ksq_consumer_wait(struct kshelf_queue *queue, struct ksq_call *call,
		      const struct kshelf_queue_op *op, struct ksq_entry **entry,
		      struct kshelf_queue_reply *reply)
	__releases(&queue->object.lock.spin);
int ksq_sleep(struct kshelf_queue *queue, const struct ksq_call *call, struct kshelf_waiter *waiter,
	      u64 deadline);
bool ksq_serve(struct kshelf_queue *queue);
void ksq_watches_due(struct kshelf_queue *queue, u64 id);
void ksq_report_end(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state,
		    struct ksq_note *note);
bool ksq_serve_watches(struct kshelf_queue *queue);

/* lock.c */
int ksq_catch_up(struct kshelf_queue *queue, u64 now, gfp_t gfp);
void ksq_unlock_slow(struct kshelf_queue *queue) __releases(&queue->object.lock.spin);
void ksq_relock(struct kshelf_queue *queue, u64 now, gfp_t gfp);

/* For work that is right whether or not timers are due. */
static inline void ksq_lock(struct kshelf_queue *queue, u64 now)
	__acquires(&queue->object.lock.spin)
{
	kshelf_lock(&queue->object.lock);
	queue->now = now;
}

/* Every change ends here, which is why no waiter sleeps while it could be served. */
static inline void ksq_unlock(struct kshelf_queue *queue)
	__releases(&queue->object.lock.spin)
{
	if (unlikely(queue->waiters || queue->polled))
		ksq_unlock_slow(queue);
	else
		kshelf_unlock(&queue->object.lock);
}

/*
 * Does all that has fallen due, dropping the lock as needed if @gfp may sleep.
 * Returns 0, -EIDRM or -EBUSY, and in each case with the lock held. It may leave
 * records that are past their time, so a call that shows any uses ksq_catch_up().
 */
static inline int ksq_sync(struct kshelf_queue *queue, u64 now, gfp_t gfp)
{
	/* The alarm is never later than the first timer. */
	if (likely(!queue->object.removed && ksq_records_fit(queue) &&
		   (!(queue->timers.last || queue->leases.last) ||
		    !kshelf_passed(queue->object.alarm.due, &queue->now))))
		return 0;
	return ksq_catch_up(queue, now, gfp);
}

/* The same before a change, so it can also return KSHELF_FROZEN. */
static inline int ksq_sync_change(struct kshelf_queue *queue, u64 now, gfp_t gfp)
{
	return ksq_sync(queue, now, gfp) ?: kshelf_may_change(&queue->object);
}

#endif
