// SPDX-License-Identifier: GPL-2.0-only
/* A queue's data operations, from user space. */
#include "transfer.h"

#define REPLY_SIZE	sizeof(struct kshelf_queue_reply)
#define ADMIN_FLAGS	(KSHELF_PUSH_TENANT | KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD)

static struct kshelf_queue *queue_of(const struct kshelf_transfer *transfer)
{
	return ksq_of(transfer->handle->object);
}

static struct ksq_call call_for(struct kshelf_transfer *transfer, struct ksq_waiter *waiter)
{
	return (struct ksq_call){
		.client = &transfer->handle->queue,
		.now = KSHELF_CLOCK,
		.gfp = KSHELF_GFP_USER,
		.room = kshelf_output_room(&transfer->out),
		.stop_on_error = transfer->stop_on_error,
		.waiter = transfer->wait_ns ? waiter : NULL,
	};
}

static u32 rights_needed(const struct kshelf_queue_op *op)
{
	switch (op->code) {
	case KSHELF_QUEUE_PUSH:
		if (likely(!op->flags))
			return KSHELF_WRITE;
		return KSHELF_WRITE | (op->flags & ADMIN_FLAGS ? KSHELF_ADMIN : 0) |
		       (op->flags & KSHELF_PUSH_TAKE_VICTIM ? KSHELF_READ : 0);
	case KSHELF_QUEUE_CANCEL:
	case KSHELF_QUEUE_REPRIORITIZE:
		return KSHELF_WRITE;
	case KSHELF_QUEUE_RETRY:
		return KSHELF_ADMIN;
	default:
		return KSHELF_READ;
	}
}

static int check(const struct kshelf_transfer *transfer, const struct kshelf_queue_op *op)
{
	bool gives_token = op->code == KSHELF_QUEUE_RESERVE || op->code == KSHELF_QUEUE_ACK_RESERVE;

	if (gives_token && !transfer->reply_size)
		return -EINVAL;
	return ksq_check(op, KSHELF_CLOCK) ?: kshelf_need(transfer->handle, rights_needed(op));
}

static void put_entries(struct kshelf_queue *queue, struct ksq_entry **entries, unsigned int count)
{
	while (count--) {
		if (unlikely(entries[count]))
			ksq_entry_put(queue, entries[count]);
	}
}

/* Pushes go together while they are valid and their copies stay small. */
static unsigned int leading_pushes(const struct kshelf_transfer *transfer,
				   const struct kshelf_queue_op *ops, unsigned int count)
{
	unsigned int run = 1;

	if (ops->flags & KSHELF_PUSH_TAKE_VICTIM)
		return 1;
	while (run < count && ops[run].code == KSHELF_QUEUE_PUSH && ops[run].len <= KSHELF_PIECE &&
	       !(ops[run].flags & KSHELF_PUSH_TAKE_VICTIM) && !check(transfer, &ops[run]))
		run++;
	return run;
}

/* Returns how many leading drafts it has made and filled; if none, @failure says why. */
static unsigned int copy_drafts(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
				struct ksq_entry **drafts, unsigned int count,
				struct kshelf_outcome *failure)
{
	unsigned int filled;

	count = ksq_draft(queue, ops, drafts, count, KSHELF_GFP_USER, failure);
	for (filled = 0; filled < count; filled++) {
		if (unlikely(kshelf_value_in(ksq_value(drafts[filled]), ops[filled].value))) {
			put_entries(queue, drafts + filled, count - filled);
			if (!filled)
				failure->error = -EFAULT;
			break;
		}
	}
	return filled;
}

static noinline void return_victim(struct kshelf_output *out, struct ksq_entry *victim,
				   struct kshelf_outcome *outcome)
{
	outcome->offset = out->used;
	if (kshelf_value_out_now(out, ksq_value(victim))) {
		kshelf_output_rewind(out, outcome->offset);
		outcome->len = 0;
	}
}

static int run_pushes(struct kshelf_transfer *transfer, const struct kshelf_queue_op *ops,
		      struct kshelf_queue_reply *replies, struct ksq_entry **entries,
		      unsigned int count)
{
	bool wants_victim = ops->flags & KSHELF_PUSH_TAKE_VICTIM;
	struct kshelf_queue *queue = queue_of(transfer);
	struct kshelf_output *out = &transfer->out;
	struct ksq_waiter waiter __uninitialized;
	struct ksq_call call = call_for(transfer, &waiter);
	int done;

	count = kshelf_provable_replies(transfer, leading_pushes(transfer, ops, count));
	if (!count)
		return -EFAULT;
	if (wants_victim &&
	    fault_in_writeable(out->buffer + out->used, min_t(u32, call.room, KSHELF_MAX_VALUE)))
		return kshelf_refuse(transfer, &replies->outcome, REPLY_SIZE, -EFAULT);

	count = copy_drafts(queue, ops, entries, count, &replies->outcome);
	if (unlikely(!count))
		return kshelf_publish(transfer, replies, REPLY_SIZE, 1) ?: 1;

	done = ksq_push(queue, &call, ops, entries, replies, count);
	if (unlikely(done == KSQ_BLOCKED)) {
		put_entries(queue, entries + 1, count - 1);
		count = 1;
		done = ksq_wait(queue, &waiter, &transfer->wait_ns) ?: 1;
	}

	if (wants_victim && done > 0 && replies->victim_id)
		return_victim(out, entries[0], &replies->outcome);
	put_entries(queue, entries, count);
	if (likely(done > 0))
		kshelf_publish(transfer, replies, REPLY_SIZE, done);
	return done;
}

static int copy_values(struct kshelf_output *out, struct ksq_entry **entries,
		       struct kshelf_queue_reply *replies, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (!entries[i])
			continue;
		replies[i].outcome.offset = out->used;
		if (kshelf_value_out(out, ksq_value(entries[i])))
			return -EFAULT;
	}
	return kshelf_output_flush(out);
}

/* Commits only what has reached the caller whole, reply and all. Otherwise -EFAULT. */
static int deliver(struct kshelf_transfer *transfer, const struct kshelf_queue_op *ops,
		   struct kshelf_queue_reply *replies, struct ksq_entry **entries,
		   unsigned int count)
{
	struct kshelf_queue *queue = queue_of(transfer);
	struct ksq_waiter waiter __uninitialized;
	struct ksq_call call = call_for(transfer, &waiter);
	u32 used = transfer->out.used;
	int ret;

	count = ksq_take(queue, &call, ops, entries, replies, count);
	if (count == KSQ_BLOCKED) {
		ret = ksq_wait(queue, &waiter, &transfer->wait_ns);
		if (ret)
			return ret;
		count = 1;
	}

	ret = copy_values(&transfer->out, entries, replies, count) ?:
	      kshelf_publish(transfer, replies, REPLY_SIZE, count);
	if (count > 1 || entries[0])
		ksq_finish(queue, &call, ops, entries, replies, count, !ret);
	if (likely(!ret))
		return count;
	kshelf_output_rewind(&transfer->out, used);
	return ret;
}

static noinline __flatten int deliver_one(struct kshelf_transfer *transfer,
					  const struct kshelf_queue_op *op,
					  struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry;

	return deliver(transfer, op, reply, &entry, 1);
}

static int refuse_delivery(struct kshelf_transfer *transfer, struct kshelf_queue_reply *reply,
			   int error)
{
	*reply = (struct kshelf_queue_reply){ .flags = reply->flags };
	return kshelf_refuse(transfer, &reply->outcome, REPLY_SIZE, error);
}

static int run_takes(struct kshelf_transfer *transfer, const struct kshelf_queue_op *ops,
		     struct kshelf_queue_reply *replies, struct ksq_entry **entries,
		     unsigned int count)
{
	unsigned int run = 1;
	int ret;

	while (run < count && ops[run].code == ops->code && !check(transfer, &ops[run]))
		run++;

	ret = deliver(transfer, ops, replies, entries, run);
	if (likely(ret != -EFAULT))
		return ret;

	/* Going on alone finds the op whose fault it is. */
	if (run > 1) {
		memset(replies, 0, REPLY_SIZE);
		transfer->wait_ns = 0;
		ret = deliver_one(transfer, ops, replies);
	}
	return ret == -EFAULT ? refuse_delivery(transfer, replies, ret) : ret;
}

static noinline __flatten int run_update(struct kshelf_transfer *transfer,
					 const struct kshelf_queue_op *op,
					 struct kshelf_queue_reply *reply)
{
	struct ksq_call call = call_for(transfer, NULL);
	int ret;

	if (!kshelf_provable_replies(transfer, 1))
		return -EFAULT;
	reply->outcome.error = ksq_update(queue_of(transfer), &call, op, reply);
	if (reply->outcome.error || op->code != KSHELF_QUEUE_ACK_RESERVE) {
		kshelf_publish(transfer, reply, REPLY_SIZE, 1);
		return 1;
	}

	/* The ack is progress, so from here on the call can neither fail whole nor restart. */
	ret = deliver_one(transfer, op, reply);
	if (ret < 0)
		refuse_delivery(transfer, reply, ret == -ERESTARTSYS ? -EINTR : ret);
	return 1;
}

static int run(struct kshelf_transfer *transfer, const struct kshelf_queue_op *ops,
	       struct kshelf_queue_reply *replies, struct ksq_entry **entries, unsigned int count)
{
	int ret = check(transfer, ops);

	if (unlikely(ret))
		return kshelf_refuse(transfer, &replies->outcome, REPLY_SIZE, ret);
	if (ops->code == KSHELF_QUEUE_PUSH)
		return run_pushes(transfer, ops, replies, entries, count);
	if (ops->code <= KSHELF_QUEUE_RESERVE)
		return run_takes(transfer, ops, replies, entries, count);
	return run_update(transfer, ops, replies);
}

static int run_single(struct kshelf_transfer *transfer, const void *op, void *reply,
		      unsigned int count)
{
	struct ksq_entry *entry __uninitialized;

	return run(transfer, op, reply, &entry, 1);
}

static __flatten int run_several(struct kshelf_transfer *transfer, const void *ops, void *replies,
				 unsigned int count)
{
	struct ksq_entry *entries[KSHELF_RUN] __uninitialized;

	return run(transfer, ops, replies, entries, count);
}

static long call_with(struct kshelf_handle *handle, const struct kshelf_queue_call *call,
		      void __user *arg, void *stage)
{
	struct kshelf_queue_reply reply = {};
	struct kshelf_transfer transfer;

	return kshelf_call_begin(&transfer, handle, &call->call, stage, REPLY_SIZE) ?:
	       kshelf_call_end(&transfer, run_single(&transfer, &call->op, &reply, 1),
			       &reply.outcome, arg);
}

static noinline __flatten long call_any(struct kshelf_handle *handle,
					const struct kshelf_queue_call *call, void __user *arg,
					void *stage)
{
	return call_with(handle, call, arg, stage);
}

/*
 * The plain push and pop run the same code as any other call. Spelling out what
 * is constant in them lets the compiler drop all that they cannot reach.
 */
__flatten long kshelf_queue_call(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_queue_call call __uninitialized;
	u8 stage[KSHELF_SHORT] __uninitialized;
	int ret = kshelf_arg_in(&call, sizeof(call), arg);

	if (ret)
		return ret;
	if (!kshelf_call_is_plain(&call.call) || call.op.flags || call.op.pad)
		return call_any(handle, &call, arg, stage);

	if (call.op.code == KSHELF_QUEUE_POP)
		return call_with(handle, &(struct kshelf_queue_call){
			.call = { .buffer = call.call.buffer, .buffer_size = call.call.buffer_size },
			.op.code = KSHELF_QUEUE_POP,
		}, arg, stage);
	if (call.op.code == KSHELF_QUEUE_PUSH && !call.op.delay_ns)
		return call_with(handle, &(struct kshelf_queue_call){
			.op = { KSHELF_QUEUE_PUSH, 0, call.op.len, call.op.value, call.op.priority },
		}, arg, stage);
	return call_any(handle, &call, arg, stage);
}

long kshelf_queue_batch(struct kshelf_handle *handle, void __user *arg)
{
	return kshelf_run_batch(handle, arg, run_several, sizeof(struct kshelf_queue_op),
				REPLY_SIZE);
}
