/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The queue's core. Every call takes the queue's lock itself, and knows of no
 * user pointer: it ignores an op's value. Replies come in zeroed.
 */
#ifndef KSHELF_QUEUE_H
#define KSHELF_QUEUE_H

#include <linux/poll.h>

#include "../object/blob.h"
#include "../object/object.h"
#include "../object/waiter.h"

/* The most ops in one call. The rest of a hold's work goes to timers and waiters. */
#define KSQ_MAX_RUN	(KSHELF_HOLD_WORK / 2)

/* Beyond enum kshelf_state: being copied out. To everyone else it counts as reserved. */
#define KSQ_TAKEN	(KSHELF_DEAD + 1)

/* All but the value, @len and @refs are under the queue's lock once it is pushed. */
struct ksq_entry {
	union {
		struct rb_node order_node;
		struct ksq_entry *next_unused;
	};
	/* In a chain of equals, the dead list, or its holder's list. */
	struct list_head link;
	union {
		struct rb_node id_node;
		struct hlist_node id_link;
	};
	struct rb_node timer_node;
	u64 due;		/* when its state ends; KSHELF_FOREVER has no timer */
	u64 expires;
	u64 pushed_at;
	s64 priority;
	u64 sequence;
	u64 id;
	u64 token;		/* of the delivery that can still be acked, or 0 */
	struct ksq_tenant *tenant;
	refcount_t refs;
	u32 len;
	u32 attempts;
	s32 status;
	u8 state;
	u8 order_place;
	u8 class;
	bool indexed;
	u8 value[] __aligned(8);
};

/* Who is calling: what a handle fixed at open, and what it holds. */
struct ksq_client {
	u32 tenant;
	bool any_priority;	/* where no quota sets one */
	bool any_tenant;
	struct kshelf_account *account;	/* pays for its copy while it waits to push */
	struct list_head reserved;	/* under the queue's lock */
};

struct ksq_call {
	struct ksq_client *client;
	u64 now;
	gfp_t gfp;		/* also says whether the call may sleep */
	u32 room;		/* for the values that it returns; counts down */
	bool stop_on_error;
	struct ksq_waiter *waiter;	/* lets the first op block */
};

/*
 * An op that blocks. Whoever makes it possible runs it, under the lock, and
 * then wakes its caller: so arrival order is exact, and no wake-up is wasted.
 */
struct ksq_waiter {
	struct kshelf_waiter sleeper;
	struct ksq_call *call;
	const struct kshelf_queue_op *op;
	struct kshelf_queue_reply *reply;
	struct ksq_entry **entry;
	struct ksq_tenant *tenant;	/* of a pusher; NULL for a consumer */
};

/* What ksq_push() and ksq_take() return when the first op has become a waiter. */
#define KSQ_BLOCKED	0

extern const struct kshelf_core ksq_core;

/* The object is a queue's first member. */
static inline struct kshelf_queue *ksq_of(struct kshelf_object *object)
{
	return (struct kshelf_queue *)object;
}

static inline struct kshelf_object *ksq_object(struct kshelf_queue *queue)
{
	return (struct kshelf_object *)queue;
}

static inline struct kshelf_value ksq_value(struct ksq_entry *entry)
{
	return (struct kshelf_value){ entry->value, entry->len };
}

#define KSQ_PUSH_FLAGS	(KSHELF_PUSH_TTL | KSHELF_PUSH_TENANT | KSHELF_PUSH_TAKE_VICTIM | \
			 KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD)

static __always_inline int ksq_check_push(const struct kshelf_queue_op *op, u64 now)
{
	if (unlikely(op->flags)) {
		if (op->flags & ~KSQ_PUSH_FLAGS)
			return -EINVAL;
		if (op->flags & KSHELF_PUSH_TTL && !kshelf_timeout_fits(op->ttl_ns, now))
			return -ERANGE;
	}
	if (op->len > KSHELF_MAX_VALUE)
		return -EMSGSIZE;
	return kshelf_duration_fits(op->delay_ns, now) ? 0 : -ERANGE;
}

/* An op must pass this before any other call sees it. */
static __always_inline int ksq_check(const struct kshelf_queue_op *op, u64 now)
{
	if (op->pad)
		return -EINVAL;
	if (op->code == KSHELF_QUEUE_PUSH)
		return ksq_check_push(op, now);
	if (likely(op->code == KSHELF_QUEUE_POP))
		return op->flags ? -EINVAL : 0;

	switch (op->code) {
	case KSHELF_QUEUE_RELEASE:
		if (op->flags & ~KSHELF_RELEASE_UNTRIED)
			return -EINVAL;
		return kshelf_duration_fits(op->delay_ns, now) ? 0 : -ERANGE;
	case KSHELF_QUEUE_RESERVE:
	case KSHELF_QUEUE_ACK_RESERVE:
	case KSHELF_QUEUE_EXTEND:
		return op->flags ? -EINVAL : kshelf_check_lease(op->lease_ns, now);
	default:
		return op->flags || !op->code || op->code > KSHELF_QUEUE_RETRY ? -EINVAL : 0;
	}
}

/* stock.c: entries that no queue holds, to be filled and pushed */
unsigned int ksq_draft(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
		       struct ksq_entry **drafts, unsigned int count, gfp_t gfp,
		       struct kshelf_outcome *failure);
void ksq_entry_put(struct kshelf_queue *queue, struct ksq_entry *entry);

/* push.c, take.c and wait.c */
unsigned int ksq_push(struct kshelf_queue *queue, struct ksq_call *call,
		      const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		      struct kshelf_queue_reply *replies, unsigned int count);
unsigned int ksq_take(struct kshelf_queue *queue, struct ksq_call *call,
		      const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		      struct kshelf_queue_reply *replies, unsigned int count);
void ksq_finish(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		const struct kshelf_queue_reply *replies, unsigned int count, bool delivered);
int ksq_wait(struct kshelf_queue *queue, struct ksq_waiter *waiter, u64 *wait_ns);
int ksq_stop_waiting(struct kshelf_queue *queue, struct ksq_waiter *waiter, int why);

/* update.c: the ops on one entry by id. Of an ack-and-reserve, the ack. */
int ksq_update(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op, struct kshelf_queue_reply *reply);
void ksq_client_close(struct kshelf_queue *queue, struct ksq_client *client, u64 now);

/* queue.c, inspect.c and tenant.c. These sleep. */
int ksq_seal(struct kshelf_queue *queue, bool sealed, u64 now);
int ksq_retry_all(struct kshelf_queue *queue, u64 now, u64 *count);
int ksq_set_quota(struct kshelf_queue *queue, struct kshelf_set_quota *change, u64 now, gfp_t gfp);
int ksq_stats(struct kshelf_queue *queue, u64 now, struct kshelf_queue_stats *stats);
__poll_t ksq_poll(struct kshelf_queue *queue, const struct ksq_client *client, u64 now);
int ksq_list_next(struct kshelf_queue *queue, u64 cursor[2], u32 states, u64 now,
		  struct kshelf_queue_item *item, struct ksq_entry **entry);
int ksq_tenant_next(struct kshelf_queue *queue, u64 *cursor, u64 now,
		    struct kshelf_tenant_item *item);

#endif
