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

/* Pushes go together while they are valid, need the same rights, and their copies stay small. */
static unsigned int leading_pushes(const struct kshelf_queue_op *ops, unsigned int count)
{
	const struct kshelf_queue_op *op = ops + 1;

	if (ops->flags & KSHELF_PUSH_TAKE_VICTIM)
		return 1;
	while (op < ops + count && op->code == KSHELF_QUEUE_PUSH && op->flags == ops->flags &&
	       op->len <= KSHELF_PIECE && !ksq_check(op, KSHELF_CLOCK))
		op++;
	return op - ops;
}

/* Returns how many leading drafts it has made and filled; if none, @failure says why. */
static unsigned int try_drafts(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
			       struct kshelf_gathered values, struct ksq_entry **drafts,
			       unsigned int count, struct kshelf_outcome *failure)
{
	unsigned int filled;

	count = ksq_draft(queue, ops, drafts, count, KSHELF_GFP_USER, failure);
	for (filled = 0; filled < count; filled++) {
		if (unlikely(kshelf_value_in(ksq_value(drafts[filled]), ops[filled].value,
					     values))) {
			put_entries(queue, drafts + filled, count - filled);
			if (!filled)
				failure->error = -EFAULT;
			break;
		}
	}
	return filled;
}

/* The same for one push, whose value cannot be read without a page fault. */
static noinline unsigned int draft_slowly(struct kshelf_handle *handle,
					  const struct kshelf_queue_op *op,
					  struct ksq_entry **draft, struct kshelf_outcome *failure)
{
	void *bytes = kshelf_value_dup(handle->account, op->value, op->len, &failure->limit);
	unsigned int made;

	failure->error = PTR_ERR_OR_ZERO(bytes);
	if (failure->error)
		return 0;
	made = ksq_draft(ksq_of(handle->object), op, draft, 1, KSHELF_GFP_USER, failure);
	if (made)
		kshelf_value_write(ksq_value(*draft), bytes);
	kshelf_value_dup_free(handle->account, bytes, op->len);
	return made;
}

static unsigned int copy_drafts(const struct kshelf_transfer *transfer,
				const struct kshelf_queue_op *ops, struct ksq_entry **drafts,
				unsigned int count, struct kshelf_outcome *failure)
{
	struct kshelf_gathered values = KSHELF_NOTHING_GATHERED;

	if (count > 1)
		values = kshelf_gather(transfer->gather_room, ops->value,
				       ops[count - 1].value + ops[count - 1].len);
	count = try_drafts(queue_of(transfer), ops, values, drafts, count, failure);
	if (likely(count) || failure->error != -EFAULT)
		return count;
	return draft_slowly(transfer->handle, ops, drafts, failure);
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
	int done, accepted;

	count = kshelf_provable_replies(transfer, leading_pushes(ops, count));
	if (!count)
		return -EFAULT;
	if (wants_victim && !kshelf_output_writable(out))
		return kshelf_refuse(transfer, &replies->outcome, REPLY_SIZE, -EFAULT);

	count = copy_drafts(transfer, ops, entries, count, &replies->outcome);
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
	/* Where an error ends the run, all before the last reply went in. */
	accepted = call.stop_on_error && done > 0 ? done - 1 : 0;
	put_entries(queue, entries + accepted, count - accepted);
	if (likely(done > 0))
		kshelf_publish(transfer, replies, REPLY_SIZE, done);
	return done;
}

static int copy_values(struct kshelf_output *out, struct ksq_entry **entries,
		       struct kshelf_queue_reply *replies, unsigned int count)
{
	/* A copy, which stays in registers. A failure leaves the original as it was. */
	struct kshelf_output filling = *out;
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (unlikely(!entries[i]))
			continue;
		replies[i].outcome.offset = filling.used;
		if (kshelf_value_out(&filling, ksq_value(entries[i])))
			return -EFAULT;
	}
	if (kshelf_output_flush(&filling))
		return -EFAULT;
	out->used = filling.used;
	return 0;
}

/* Commits only what has reached the caller whole, reply and all. Otherwise -EFAULT. */
static int deliver(struct kshelf_transfer *transfer, const struct kshelf_queue_op *ops,
		   struct kshelf_queue_reply *replies, struct ksq_entry **entries,
		   unsigned int count)
{
	struct kshelf_queue *queue = queue_of(transfer);
	struct ksq_waiter waiter __uninitialized;
	struct ksq_call call = call_for(transfer, &waiter);
	u64 wait_ns = transfer->wait_ns;
	u32 used = transfer->out.used;
	int ret;

	count = ksq_take(queue, &call, ops, entries, replies, count);
	if (wait_ns && count == KSQ_BLOCKED) {
		u64 left = wait_ns;

		ret = ksq_wait(queue, &waiter, &left);
		transfer->wait_ns = left;
		if (ret)
			return ret;
		count = 1;
	}

	ret = copy_values(&transfer->out, entries, replies, count) ?:
	      kshelf_publish(transfer, replies, REPLY_SIZE, count);
	if (unlikely(ret)) {
		ksq_finish(queue, &call, ops, entries, replies, count, false);
		kshelf_output_rewind(&transfer->out, used);
		return ret;
	}
	if (count > 1 || entries[0])
		ksq_finish(queue, &call, ops, entries, replies, count, true);
	return count;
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

	while (run < count && ops[run].code == ops->code && !ksq_check(&ops[run], KSHELF_CLOCK))
		run++;

	ret = deliver(transfer, ops, replies, entries, run);
	if (likely(ret != -EFAULT))
		return ret;

	/* Going on alone finds the op whose fault it is. */
	if (run > 1) {
		memset(replies, 0, run * REPLY_SIZE);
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
	if (ret == -ERESTARTSYS) {
		kshelf_restart(transfer);
		ret = -EINTR;
	}
	if (ret < 0)
		refuse_delivery(transfer, reply, ret);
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

static __flatten int run_several(struct kshelf_transfer *transfer, const void *ops, void *replies,
				 unsigned int count)
{
	struct ksq_entry *entries[KSHELF_RUN] __uninitialized;

	return run(transfer, ops, replies, entries, count);
}

static noinline __flatten long call_any(struct kshelf_handle *handle,
					const struct kshelf_queue_call *call, void __user *arg)
{
	struct kshelf_transfer transfer __uninitialized;
	struct ksq_entry *entry __uninitialized;
	u8 stage[KSHELF_SHORT] __uninitialized;
	struct kshelf_queue_reply reply = {};

	return kshelf_call_begin(&transfer, handle, &call->call, arg, stage, REPLY_SIZE) ?:
	       kshelf_call_end(&transfer, run(&transfer, &call->op, &reply, &entry, 1),
			       &reply.outcome);
}

/*
 * The plain push and pop take the same steps as any other. With all but their
 * arguments constant, the compiler drops whatever they cannot reach.
 */
static long push_plainly(struct kshelf_handle *handle, const struct kshelf_queue_call *given,
			 void __user *arg)
{
	const struct kshelf_queue_op op = {
		KSHELF_QUEUE_PUSH, 0, given->op.len, given->op.value, given->op.priority,
	};
	struct kshelf_transfer transfer = { .handle = handle };
	struct kshelf_queue *queue = queue_of(&transfer);
	/* Only its outcome is read. */
	struct kshelf_queue_reply reply __uninitialized;
	struct ksq_call call __uninitialized;
	int ret = check(&transfer, &op);
	struct ksq_entry *draft;

	if (unlikely(ret))
		return ret;
	reply.outcome = (struct kshelf_outcome){};
	if (unlikely(!try_drafts(queue, &op, KSHELF_NOTHING_GATHERED, &draft, 1, &reply.outcome)))
		return reply.outcome.error == -EFAULT ? call_any(handle, given, arg) :
							reply.outcome.error;
	call = call_for(&transfer, NULL);
	ksq_push(queue, &call, &op, &draft, &reply, 1);
	put_entries(queue, &draft, 1);
	return reply.outcome.error;
}

static long pop_plainly(struct kshelf_handle *handle, const struct kshelf_call *given, u64 wait_ns,
			void __user *arg)
{
	static const struct kshelf_queue_op op = { .code = KSHELF_QUEUE_POP };
	const struct kshelf_call call = {
		.buffer = given->buffer, .buffer_size = given->buffer_size, .wait_ns = wait_ns,
	};
	u8 stage[KSHELF_SHORT] __uninitialized;
	struct kshelf_queue_reply reply = {};
	struct kshelf_transfer transfer;
	struct ksq_entry *entry;

	return kshelf_call_begin(&transfer, handle, &call, arg, stage, REPLY_SIZE) ?:
	       check(&transfer, &op) ?:
	       kshelf_call_end(&transfer, deliver(&transfer, &op, &reply, &entry, 1),
			       &reply.outcome);
}

/* The handle's own entry point, so that these calls go through no other. */
__flatten long kshelf_queue_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct kshelf_handle *handle = file->private_data;
	struct kshelf_queue_call call __uninitialized;
	void __user *arg = (void __user *)address;
	int ret;

	if (unlikely(command != KSHELF_IOC_QUEUE_CALL))
		return kshelf_handle_ioctl(handle, command, arg);

	ret = kshelf_arg_in(&call, sizeof(call), arg);
	if (unlikely(ret))
		return ret;
	if (call.call.reply_size | call.call.pad | call.op.flags | call.op.pad)
		return call_any(handle, &call, arg);

	if (call.op.code == KSHELF_QUEUE_POP && !call.call.wait_ns)
		return pop_plainly(handle, &call.call, 0, arg);
	if (call.op.code == KSHELF_QUEUE_POP)
		return pop_plainly(handle, &call.call, call.call.wait_ns, arg);
	if (call.op.code == KSHELF_QUEUE_PUSH && !(call.op.delay_ns | call.call.wait_ns))
		return push_plainly(handle, &call, arg);
	return call_any(handle, &call, arg);
}

long kshelf_queue_batch(struct kshelf_handle *handle, void __user *arg)
{
	return kshelf_run_batch(handle, arg, run_several, sizeof(struct kshelf_queue_op),
				REPLY_SIZE);
}
