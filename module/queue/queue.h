/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The queue's core. Every call takes the queue's lock itself, and knows of no
 * user pointer: it ignores those in an op. Replies come in zeroed. A call that
 * would change a frozen queue returns KSHELF_FROZEN.
 */
#ifndef KSHELF_QUEUE_H
#define KSHELF_QUEUE_H

#include <linux/poll.h>

#include "../object/object.h"
#include "../object/waiter.h"

/* Beyond enum kshelf_state: being copied out. To everyone else it counts as reserved. */
#define KSQ_TAKEN	(KSHELF_FLUSHED + 1)
/* Out of the queue, and kept only by a pin. */
#define KSQ_GONE	(KSHELF_FLUSHED + 2)

#define KSQ_KEY_FLAGS		(KSHELF_PUSH_KEY | KSHELF_PUSH_UNIQUE)
#define KSQ_RESTORE_FLAGS	(KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD)

/* Ready entries leave in the order of these three. See place.c. */
struct ksq_place {
	s64 rank;
	u64 turn;
	u64 sequence;
};

/* A result or a reason. */
struct ksq_note {
	struct kshelf_blob blob;
	struct ksq_entry *entry;
};

/* What deliveries have left on an entry. */
struct ksq_history {
	u64 token;		/* of the delivery that can still be acked, or 0 */
	struct ksq_note *note;
	u32 attempts;
	s32 status;
};

/*
 * An entry, or the record of one. Its bytes are its key and then its value. They
 * and @key_len never change, and the rest is under the queue's lock.
 */
struct ksq_entry {
	struct kshelf_blob blob;
	union {
		struct rb_node order_node;
		struct pid *holder;		/* while it is reserved */
	};
	union {
		struct list_head link;		/* in a chain, the dead list, or a client's */
		struct rb_node fair_node;
	};
	struct rb_node id_node;
	struct rb_node timer_node;
	u64 due;		/* the end of its delay or lease; of a record, when it ended */
	u64 expires;
	u64 pushed_at;
	u64 id;
	s64 priority;
	struct ksq_place place;
	/* The first delivery frees the key, so no entry needs both. */
	union {
		struct rb_node key_node;	/* if @keyed */
		struct ksq_history history;
	};
	u32 tenant;
	u32 key_hash;
	u16 key_len;
	u16 flags;		/* KSQ_KEY_FLAGS until a delivery, and KSHELF_REPLY_NOTE_LOST */
	u8 state;
	u8 failure;
	u8 order_role;
	u8 keyed:1;
	u8 turn_begun:1;
};

/* Who is calling: what a handle fixed at open, and what it has reserved. */
struct ksq_client {
	u32 tenant;
	bool any_priority;		/* where no quota sets one */
	bool any_tenant;
	bool reads;			/* and so may ask about any entry */
	struct list_head reserved;	/* under the queue's lock */
};

struct ksq_call {
	struct ksq_client *client;
	struct pid *pid;	/* that holds what it reserves */
	u64 now;
	u64 wait_ns;		/* for its first op; after a wait, what is left */
	gfp_t gfp;		/* also says whether the call may sleep */
	u32 room;		/* for the values that it returns; counts down */
	bool stop_on_error;
};

/* In kernel memory. Those that an op or an item does not have are ignored. */
struct ksq_bytes {
	const void *key;
	const void *value;
	const void *note;
};

/*
 * A blocked pop, peek or reserve. Whoever makes it possible runs it, under the lock,
 * and then wakes its caller: so arrival order is exact, and no wake-up is wasted.
 */
struct ksq_consumer {
	struct kshelf_waiter waiter;
	const struct kshelf_queue_op *op;
	struct ksq_entry *entry;
	struct kshelf_queue_reply *reply;
	u32 room;
};

/* What a status or an await tells. Its reply's id is 0 if there is nothing to tell. */
struct ksq_report {
	struct kshelf_queue_reply reply;
	struct ksq_note *note;		/* pinned, or NULL */
};

/* Waits for an entry to end or die, or with an id of 0 for the queue to be idle. */
struct ksq_watch {
	struct kshelf_waiter waiter;
	struct rb_node node;
	u64 id;
	wait_queue_head_t *pollers;	/* to wake in place of a task */
	struct ksq_report report;	/* of the end, whose record may be gone before it is read */
};

/* What a run of ops returns, having done nothing, if its first op has to wait. */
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

static inline void ksq_client_init(struct ksq_client *client)
{
	INIT_LIST_HEAD(&client->reserved);
}

static inline struct kshelf_span ksq_value(struct ksq_entry *entry)
{
	u32 key_len = entry->key_len;

	return (struct kshelf_span){ &entry->blob, key_len, entry->blob.size - key_len };
}

static inline struct kshelf_span ksq_note_span(struct ksq_note *note)
{
	return (struct kshelf_span){ &note->blob, 0, note->blob.size };
}

/* For an entry or a note, or NULL. Without the lock. */
static inline void ksq_unpin(struct kshelf_queue *queue, void *blob)
{
	if (blob)
		kshelf_blob_unpin(&ksq_object(queue)->heap, blob);
}

/* A push must pass this before the core sees it. */
static inline int ksq_check_push(const struct kshelf_queue_op *op, u64 now)
{
	u32 keyed = op->flags & KSQ_KEY_FLAGS;

	if (unlikely(keyed) && (keyed == KSQ_KEY_FLAGS || op->flags & KSQ_RESTORE_FLAGS ||
				(keyed == KSHELF_PUSH_KEY && !op->key_len)))
		return -EINVAL;
	if (op->flags & KSHELF_PUSH_TTL && !kshelf_timeout_fits(op->ttl_ns, now))
		return -ERANGE;
	if (op->len > KSHELF_MAX_VALUE ||
	    (keyed == KSHELF_PUSH_KEY && op->key_len > KSHELF_MAX_KEY))
		return -EMSGSIZE;
	return kshelf_duration_fits(op->delay_ns, now) ? 0 : -ERANGE;
}

/* push.c */
unsigned int ksq_alloc_entries(struct kshelf_queue *queue, const struct ksq_call *call,
			       const struct kshelf_queue_op *ops, struct ksq_entry **entries,
			       unsigned int count, u32 *limit);
int ksq_push(struct kshelf_queue *queue, const struct ksq_call *call,
	     const struct kshelf_queue_op *ops, struct ksq_entry **entries,
	     struct kshelf_queue_reply *replies, unsigned int count);
int ksq_push_bytes(struct kshelf_queue *queue, struct ksq_call *call,
		   const struct kshelf_queue_op *op, const struct ksq_bytes *bytes,
		   struct kshelf_queue_reply *reply, struct ksq_entry **victim);
void ksq_count_refusal(struct kshelf_queue *queue, const struct ksq_call *call,
		       const struct kshelf_queue_op *op, const struct kshelf_outcome *outcome);

/* take.c and wait.c */
int ksq_take(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *ops,
	     struct ksq_entry **entries, struct kshelf_queue_reply *replies, unsigned int count);
bool ksq_finish(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		const struct kshelf_queue_reply *replies, unsigned int count, bool copied);

/* update.c: the ops that change one entry. These and all that follow sleep, but ksq_poll(). */
int ksq_ack(struct kshelf_queue *queue, const struct ksq_call *call,
	    const struct kshelf_queue_op *op, const void *result, struct kshelf_queue_reply *reply);
int ksq_release(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *op, const void *reason,
		struct kshelf_queue_reply *reply);
int ksq_extend(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op);
int ksq_cancel(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op);
int ksq_reprioritize(struct kshelf_queue *queue, const struct ksq_call *call,
		     const struct kshelf_queue_op *op);
int ksq_retry(struct kshelf_queue *queue, const struct ksq_call *call,
	      const struct kshelf_queue_op *op);
void ksq_client_close(struct kshelf_queue *queue, struct ksq_client *client, struct pid *holder,
		      u64 now);

/* watch.c */
int ksq_status(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *op,
	       struct kshelf_queue_reply *reply, struct ksq_note **note);
int ksq_watch_start(struct kshelf_queue *queue, const struct ksq_client *client,
		    struct ksq_watch *watch, u64 now);
void ksq_watch_stop(struct kshelf_queue *queue, struct ksq_watch *watch);

/* queue.c, record.c, tenant.c, load.c and inspect.c */
int ksq_seal(struct kshelf_queue *queue, bool sealed, u64 now);
int ksq_pause(struct kshelf_queue *queue, bool paused, u64 now);
int ksq_retry_all(struct kshelf_queue *queue, u64 now, u64 *count);
bool ksq_shrink(struct kshelf_queue *queue, u64 now);
int ksq_set_quota(struct kshelf_queue *queue, struct kshelf_set_quota *change, u64 now, gfp_t gfp);
int ksq_check_item(const struct kshelf_queue_item *item, u64 now);
int ksq_load(struct kshelf_queue *queue, const struct ksq_call *call,
	     const struct kshelf_queue_item *item, const struct ksq_bytes *bytes, u32 *limit);
int ksq_stats(struct kshelf_queue *queue, u64 now, struct kshelf_queue_stats *stats);
__poll_t ksq_poll(struct kshelf_queue *queue, const struct ksq_client *client, u64 now);
int ksq_list_next(struct kshelf_queue *queue, u64 cursor[2], u32 states, u64 now,
		  struct kshelf_queue_item *item, struct ksq_entry **entry, struct ksq_note **note);
int ksq_tenant_next(struct kshelf_queue *queue, u64 *cursor, u64 now,
		    struct kshelf_tenant_item *item);

#endif
