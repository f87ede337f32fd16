// SPDX-License-Identifier: GPL-2.0-only
/* A queue's data operations, from user space. */
#include <linux/indirect_call_wrapper.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "kinds.h"
#include "request.h"

#define REPLY_SIZE	sizeof(struct kshelf_queue_reply)

#define ADMIN_FLAGS	(KSHELF_PUSH_TENANT | KSQ_RESTORE_FLAGS)
/* A push with one of these goes alone, from a copy of its value. */
#define COPY_FLAGS	(KSQ_KEY_FLAGS | KSHELF_PUSH_TAKE_VICTIM)
#define PUSH_FLAGS	(KSHELF_PUSH_TTL | ADMIN_FLAGS | COPY_FLAGS)
#define ACK_FLAGS	(KSHELF_ACK_NO_RECORD | KSHELF_ACK_RESULT_LOST | KSHELF_WITH_NOTE)
#define RELEASE_FLAGS	(KSHELF_RELEASE_UNTRIED | KSHELF_RELEASE_FATAL | KSHELF_WITH_NOTE)

/*
 * The leading ops that have one code and the same flags, and have passed their checks.
 * It goes by value, so that the compiler can keep it in registers.
 */
struct queue_run {
	struct kshelf_request *request;
	const struct kshelf_queue_op *ops;
	struct kshelf_queue_reply *replies;
	struct ksq_entry **entries;
	unsigned int count;
};

struct queue_op_def {
	u8 rights;
	bool in_runs;		/* or else its handler gets one op at a time */
	u16 flags;
	int (*check)(const struct kshelf_request *request, const struct kshelf_queue_op *op);
	/* Returns as the run of struct kshelf_batch_ops does, or KSHELF_FROZEN. */
	int (*execute)(struct queue_run run);
};

static struct kshelf_queue *queue_of(struct queue_run run)
{
	return ksq_of(run.request->handle->object);
}

static struct ksq_call call_for(struct queue_run run)
{
	struct kshelf_request *request = run.request;

	return (struct ksq_call){
		.client = &request->handle->queue,
		.pid = task_tgid(current),
		.now = KSHELF_CLOCK,
		.wait_ns = request->wait_ns,
		.gfp = KSHELF_GFP_USER,
		.room = kshelf_output_room(&request->out),
		.stop_on_error = request->stop_on_error,
	};
}

static noinline int refuse(struct queue_run run, int error)
{
	return kshelf_refuse(run.request, &run.replies->outcome, REPLY_SIZE, error);
}

/* For a change, whose result stands even if the caller has taken the replies' memory away. */
static int report_change(struct queue_run run, unsigned int count)
{
	kshelf_publish(run.request, run.replies, REPLY_SIZE, count);
	return count;
}

/* Passes on the first op's one value. After a fault, the buffer is as it was. */
static int emit_span(struct queue_run run, struct kshelf_span span)
{
	struct kshelf_output *out = &run.request->out;
	u32 used = out->used;

	run.replies->outcome.offset = used;
	if (!kshelf_output_add(out, span) && !kshelf_output_flush(out))
		return 0;
	kshelf_output_rewind(out, used);
	run.replies->outcome.len = 0;
	return -EFAULT;
}

static void unpin_entries(struct kshelf_queue *queue, struct ksq_entry **entries,
			  unsigned int count)
{
	while (count--)
		ksq_unpin(queue, entries[count]);
}

static int push_bytes(struct queue_run run, struct ksq_bytes *bytes)
{
	const struct kshelf_queue_op *op = run.ops;
	struct ksq_call call = call_for(run);
	struct ksq_entry *victim = NULL;
	int ret;

	if (op->flags & KSHELF_PUSH_KEY)
		bytes->key = kshelf_user_dup(op->key, op->key_len);
	if (IS_ERR(bytes->key))
		return refuse(run, PTR_ERR(bytes->key));
	ret = ksq_push_bytes(queue_of(run), &call, op, bytes, run.replies, &victim);
	run.request->wait_ns = call.wait_ns;
	kvfree(bytes->key);

	if (victim)
		emit_span(run, ksq_value(victim));
	ksq_unpin(queue_of(run), victim);
	return ret ?: report_change(run, 1);
}

/* For a push that has a key, wants a victim, or has to wait. */
static noinline int push_from_copy(struct queue_run run)
{
	struct kshelf_outcome *outcome = &run.replies->outcome;
	const struct kshelf_queue_op *op = run.ops;
	struct ksq_call call = call_for(run);
	struct ksq_bytes bytes = {};
	void *value;
	int ret;

	if (op->flags & KSHELF_PUSH_TAKE_VICTIM && !kshelf_output_writable(&run.request->out))
		return refuse(run, -EFAULT);
	value = kshelf_queue_dup(run.request->handle, op->value, op->len, &outcome->limit);
	if (IS_ERR(value)) {
		outcome->error = PTR_ERR(value);
		if (outcome->limit)
			ksq_count_refusal(queue_of(run), &call, op, outcome);
		return report_change(run, 1);
	}
	bytes.value = value;
	ret = push_bytes(run, &bytes);
	kshelf_value_dup_free(run.request->handle->account, value, op->len);
	return ret;
}

/* Returns how many of the leading entries it has filled, and unpins the others. */
static unsigned int fill_entries(struct queue_run run, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (unlikely(kshelf_span_in(ksq_value(run.entries[i]), run.ops[i].value))) {
			unpin_entries(queue_of(run), run.entries + i, count - i);
			break;
		}
	}
	return i;
}

static int op_push(struct queue_run run)
{
	struct kshelf_queue *queue = queue_of(run);
	struct ksq_call call = call_for(run);
	unsigned int count;
	int ret;

	run.count = kshelf_writable_replies(run.request, run.count);
	if (unlikely(!run.count))
		return -EFAULT;
	if (unlikely(run.ops->flags & COPY_FLAGS))
		return push_from_copy(run);

	do {
		u32 limit;

		count = ksq_alloc_entries(queue, &call, run.ops, run.entries, run.count, &limit);
		if (unlikely(!count)) {
			/* The core may know of a better reason to refuse it, or to wait. */
			run.replies->outcome.limit = limit;
			count = 1;
		} else {
			count = fill_entries(run, count);
		}
		ret = likely(count) ? 0 : kshelf_fault_in(run.ops->value, run.ops->len);
		if (unlikely(ret))
			return ret == -EFAULT ? refuse(run, ret) : ret;
	} while (unlikely(!count));

	ret = ksq_push(queue, &call, run.ops, run.entries, run.replies, count);
	unpin_entries(queue, run.entries, count);
	if (likely(ret > 0))
		return report_change(run, ret);
	return ret == KSQ_BLOCKED ? push_from_copy(run) : ret;
}

static int emit_values(struct queue_run run, unsigned int count)
{
	struct kshelf_output *out = &run.request->out;
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (unlikely(!run.entries[i]))
			continue;
		run.replies[i].outcome.offset = out->used;
		if (kshelf_output_add(out, ksq_value(run.entries[i])))
			return -EFAULT;
	}
	return kshelf_output_flush(out) ?:
	       kshelf_publish(run.request, run.replies, REPLY_SIZE, count);
}

/* What an ack before a reserve has said still holds. */
static noinline void clear_replies(struct queue_run run, unsigned int count)
{
	u32 flags = run.replies->flags;

	memset(run.replies, 0, count * REPLY_SIZE);
	run.replies->flags = flags;
}

/* Commits only what has reached the caller whole, reply and all. */
static int op_take(struct queue_run run)
{
	struct kshelf_request *request = run.request;
	struct kshelf_queue *queue = queue_of(run);
	struct ksq_call call = call_for(run);
	unsigned int count = run.count;
	u32 used = request->out.used;

	if (run.ops->code != KSHELF_QUEUE_POP && run.ops->code != KSHELF_QUEUE_PEEK &&
	    kshelf_holders_add_current(&request->handle->holders))
		return refuse(run, -ENOMEM);
	for (;;) {
		int done = ksq_take(queue, &call, run.ops, run.entries, run.replies, count);
		int fault;

		request->wait_ns = call.wait_ns;
		if (unlikely(done < 0)) {
			clear_replies(run, 1);
			return done;
		}
		fault = emit_values(run, done);
		if (likely(ksq_finish(queue, &call, run.ops, run.entries, run.replies, done,
				      !fault)))
			return done;

		kshelf_output_rewind(&request->out, used);
		clear_replies(run, done);
		if (fault && done == 1)
			return refuse(run, fault);
		/* Going on alone finds the op whose fault it is. */
		if (fault)
			count = 1;
	}
}

/* Ends an op that changes one entry. */
static int updated(struct queue_run run, int ret)
{
	if (ret == KSHELF_FROZEN)
		return ret;
	run.replies->outcome.error = ret;
	return report_change(run, 1);
}

/* Runs an ack or a release. A note that there is no memory for is lost, and the op goes on. */
static __always_inline int run_with_note(struct queue_run run, typeof(ksq_ack) update)
{
	struct kshelf_handle *handle = run.request->handle;
	const struct kshelf_queue_op *op = run.ops;
	struct ksq_call call = call_for(run);
	void *note = NULL;
	u32 limit;
	int ret;

	if (op->flags & KSHELF_WITH_NOTE)
		note = kshelf_queue_dup(handle, op->value, op->len, &limit);
	if (note == ERR_PTR(-EFAULT))
		return -EFAULT;
	ret = update(queue_of(run), &call, op, IS_ERR(note) ? NULL : note, run.replies);
	if (!IS_ERR_OR_NULL(note))
		kshelf_value_dup_free(handle->account, note, op->len);
	return ret;
}

static noinline __flatten int op_ack(struct queue_run run)
{
	int ret = run_with_note(run, ksq_ack);

	if (ret || run.ops->code == KSHELF_QUEUE_ACK)
		return updated(run, ret);

	/* The ack is progress, so from here on the call can neither fail whole nor restart. */
	do {
		ret = op_take(run);
	} while (ret == KSHELF_FROZEN && !(ret = kshelf_handle_wait(run.request->handle)));
	return ret > 0 ? ret : updated(run, ret == -ERESTARTSYS ? -EINTR : ret);
}

static int op_release(struct queue_run run)
{
	return updated(run, run_with_note(run, ksq_release));
}

static int run_update(struct queue_run run, typeof(ksq_extend) update)
{
	struct ksq_call call = call_for(run);

	return updated(run, update(queue_of(run), &call, run.ops));
}

static int op_extend(struct queue_run run)
{
	return run_update(run, ksq_extend);
}

static int op_cancel(struct queue_run run)
{
	return run_update(run, ksq_cancel);
}

static int op_reprioritize(struct queue_run run)
{
	return run_update(run, ksq_reprioritize);
}

static int op_retry(struct queue_run run)
{
	return run_update(run, ksq_retry);
}

static int op_status(struct queue_run run)
{
	struct ksq_call call = call_for(run);
	struct ksq_note *note;
	int ret;

	ret = ksq_status(queue_of(run), &call, run.ops, run.replies, &note);
	run.request->wait_ns = call.wait_ns;
	if (ret == -ERESTARTSYS)
		return ret;
	if (note)
		ret = emit_span(run, ksq_note_span(note));
	ksq_unpin(queue_of(run), note);
	return refuse(run, ret);
}

static int check_push(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	int ret = ksq_check_push(op, KSHELF_CLOCK);

	if (!ret && unlikely(op->flags & ADMIN_FLAGS))
		ret = kshelf_need(request->handle, KSHELF_ADMIN);
	if (!ret && unlikely(op->flags & KSHELF_PUSH_TAKE_VICTIM))
		ret = kshelf_need(request->handle, KSHELF_READ);
	return ret;
}

static int check_lease(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	return kshelf_check_lease(op->lease_ns, KSHELF_CLOCK);
}

static int check_ack(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	return op->flags & KSHELF_WITH_NOTE && op->len > KSHELF_MAX_VALUE ? -EMSGSIZE : 0;
}

/* The token needs a reply. */
static int check_reserve(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	return request->reply_size ? check_lease(request, op) ?: check_ack(request, op) : -EINVAL;
}

static int check_release(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	if (op->flags & KSHELF_WITH_NOTE && op->len > KSHELF_MAX_REASON)
		return -EMSGSIZE;
	return kshelf_duration_fits(op->delay_ns, KSHELF_CLOCK) ? 0 : -ERANGE;
}

static int check_status(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	return kshelf_may_ask(request->handle);
}

static int check_unknown(const struct kshelf_request *request, const struct kshelf_queue_op *op)
{
	return -EINVAL;
}

static const struct queue_op_def queue_ops[] = {
	[0]			   = { 0, false, 0, check_unknown },
	[KSHELF_QUEUE_PUSH]	   = { KSHELF_WRITE, true, PUSH_FLAGS, check_push, op_push },
	[KSHELF_QUEUE_POP]	   = { KSHELF_READ, true, 0, NULL, op_take },
	[KSHELF_QUEUE_PEEK]	   = { KSHELF_READ, true, 0, NULL, op_take },
	[KSHELF_QUEUE_RESERVE]	   = { KSHELF_READ, true, 0, check_reserve, op_take },
	[KSHELF_QUEUE_ACK]	   = { KSHELF_READ, false, ACK_FLAGS, check_ack, op_ack },
	[KSHELF_QUEUE_ACK_RESERVE] = { KSHELF_READ, false, ACK_FLAGS, check_reserve, op_ack },
	[KSHELF_QUEUE_RELEASE]	   = { KSHELF_READ, false, RELEASE_FLAGS, check_release,
				       op_release },
	[KSHELF_QUEUE_EXTEND]	   = { KSHELF_READ, false, 0, check_lease, op_extend },
	[KSHELF_QUEUE_CANCEL]	   = { KSHELF_WRITE, false, 0, NULL, op_cancel },
	[KSHELF_QUEUE_REPRIORITIZE] = { KSHELF_WRITE, false, 0, NULL, op_reprioritize },
	[KSHELF_QUEUE_RETRY]	   = { KSHELF_ADMIN, false, 0, NULL, op_retry },
	[KSHELF_QUEUE_STATUS]	   = { 0, false, KSHELF_NO_NOTE, check_status, op_status },
	[KSHELF_QUEUE_AWAIT]	   = { 0, false, KSHELF_NO_NOTE, check_status, op_status },
};

static const struct queue_op_def *def_of(unsigned int code)
{
	if (code >= ARRAY_SIZE(queue_ops))
		return queue_ops;
	return &queue_ops[array_index_nospec(code, ARRAY_SIZE(queue_ops))];
}

static int check_op(const struct kshelf_request *request, const struct queue_op_def *def,
		    const struct kshelf_queue_op *op)
{
	if (op->pad | op->pad2 | (op->flags & ~def->flags))
		return -EINVAL;
	return (def->check ? INDIRECT_CALL_2(def->check, check_push, check_reserve, request, op) :
			     0) ?: kshelf_need(request->handle, def->rights);
}

static int run_ops(struct kshelf_request *request, const struct kshelf_queue_op *ops,
		   struct kshelf_queue_reply *replies, struct ksq_entry **entries,
		   unsigned int count)
{
	const struct queue_op_def *def = def_of(ops->code);
	struct queue_run run = { request, ops, replies, entries, 1 };
	int ret = check_op(request, def, ops);

	if (unlikely(ret))
		return refuse(run, ret);
	if (!def->in_runs && !kshelf_writable_replies(request, 1))
		return -EFAULT;
	while (run.count < count && def->in_runs && ops[run.count].code == ops->code &&
	       ops[run.count].flags == ops->flags && !check_op(request, def, &ops[run.count]))
		run.count++;

	do {
		ret = INDIRECT_CALL_3(def->execute, op_push, op_take, op_ack, run);
	} while (unlikely(ret == KSHELF_FROZEN) && !(ret = kshelf_handle_wait(request->handle)));
	return unlikely(ret == -EBUSY) ? refuse(run, ret) : ret;
}

static long run_call(struct kshelf_handle *handle, const struct kshelf_queue_call *call,
		     void __user *arg)
{
	struct kshelf_request request = kshelf_request_for(handle, &call->call);
	struct kshelf_queue_reply reply = {};
	struct ksq_entry *entry;
	int ran = run_ops(&request, &call->op, &reply, &entry, 1);

	return kshelf_call_end(&request, &call->call, arg, ran, &reply.outcome);
}

__flatten long kshelf_queue_call(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_queue_call call;

	return kshelf_arg_in(&call, sizeof(call), KSHELF_QUEUE_CALL_MIN_SIZE, arg) ?:
	       kshelf_check_call(&call.call, KSHELF_QUEUE_REPLY_MIN_SIZE) ?:
	       run_call(handle, &call, arg);
}

static __flatten int run_batch(struct kshelf_request *request, const void *ops, void *replies,
			       unsigned int count)
{
	struct ksq_entry *entries[KSHELF_MAX_RUN];

	return run_ops(request, ops, replies, entries, count);
}

long kshelf_queue_batch(struct kshelf_ucmd *ucmd)
{
	static const struct kshelf_batch_ops kind = {
		.op_size = sizeof(struct kshelf_queue_op),
		.min_op_size = KSHELF_QUEUE_OP_MIN_SIZE,
		.reply_size = REPLY_SIZE,
		.min_reply_size = KSHELF_QUEUE_REPLY_MIN_SIZE,
		.run = run_batch,
	};

	return kshelf_run_batch(ucmd, &kind);
}
