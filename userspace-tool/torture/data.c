// SPDX-License-Identifier: GPL-2.0-only
/* Data operations on either kind of object, one a call and in batches. */
#include <string.h>

#include "torture.h"

/* Room for either kind. Those of a batch lie at their own kind's size from each other. */
union op {
	struct kshelf_queue_op queue;
	struct kshelf_cache_op cache;
};

union reply {
	struct kshelf_queue_reply queue;
	struct kshelf_cache_reply cache;
	struct kshelf_outcome outcome;
};

struct call {
	struct kshelf_call call;
	union op op;
};

static const struct field call_fields[] = {
	FIELD(call, size, SIZE),	FIELD(call, pad, FLAGS),
	FIELD(call, reply, POINTER),	FIELD(call, buffer, POINTER),
	FIELD(call, wait_ns, DURATION),	{}
};

static const struct field batch_fields[] = {
	FIELD(batch, size, SIZE),	FIELD(batch, flags, FLAGS),
	FIELD(batch, count, COUNT),	FIELD(batch, op_size, SIZE),
	FIELD(batch, ops, POINTER),	FIELD(batch, replies, POINTER),
	FIELD(batch, buffer, POINTER),	FIELD(batch, wait_ns, DURATION), {}
};

static const struct activity *draw_op(struct handle *handle, const struct activity *like, void *op)
{
	const struct kind *kind = kind_of(handle);
	const struct activity *operation = like ?: draw_activity(kind->operations);

	kind->draw(handle, operation - kind->operations + 1, op);
	return operation;
}

static void take_value(const struct handle *handle, const void *op, uint32_t offset, uint32_t len,
		       uint32_t buffer_size)
{
	/* Both kinds of op start with the code and the flags. */
	if (((const struct kshelf_cache_op *)op)->flags & kind_of(handle)->length_only)
		return;
	require((uint64_t)offset + len <= buffer_size);
	kind_of(handle)->check_value(op, output + offset, len);
}

static void take_reply(struct handle *handle, const struct activity *operation, const void *op,
		       const struct kshelf_outcome *outcome, uint32_t buffer_size)
{
	judge_success(operation, handle, outcome->error);
	if (outcome->error == -EIDRM)
		handle->removed = true;
	if (outcome->error == -ENOSPC || outcome->error == -EDQUOT || outcome->error == -ENOBUFS)
		require(outcome->limit != KSHELF_LIMIT_NONE);
	if (outcome->error)
		return;
	take_value(handle, op, outcome->offset, outcome->len, buffer_size);
	kind_of(handle)->learn(handle, op, outcome);
}

/* Returns the result, and sets *@validity to what the call has become. */
static int send_call(struct handle *handle, const struct activity *operation, struct call *arg,
		     enum validity *validity)
{
	const struct kind *kind = kind_of(handle);

	arg->call.size = sizeof(arg->call) + kind->op_size;
	arg->call.buffer = KSHELF_PTR(output);
	arg->call.buffer_size = draw_buffer_size();
	forget_inputs();
	draw_op(handle, operation, &arg->op);
	*validity = maybe_spoil(&arg->call, call_fields) ?: maybe_spoil(&arg->op, kind->fields);
	return judge(operation->name, *validity, issue(handle->fd, kind->command, arg));
}

int run_single(struct handle *handle)
{
	const struct kind *kind = kind_of(handle);
	const struct activity *operation = draw_activity(kind->operations);
	enum validity validity;
	union reply reply = {};
	struct call arg = {
		.call.reply = KSHELF_PTR(&reply),
		.call.reply_size = kind->reply_size,
		.call.wait_ns = draw_wait(),
	};
	int ret = send_call(handle, operation, &arg, &validity);

	/* An interrupted call might have been restarted, so it has no reply. */
	if (validity != VALID || ret == -EINTR)
		return ret;

	if (reply.outcome.error != (ret < 0 ? ret : 0))
		violation("%s returned %d, and its reply says %d", operation->name, ret,
			  reply.outcome.error);
	require(ret < 0 || ret == (int)reply.outcome.len);
	take_reply(handle, operation, &arg.op, &reply.outcome, arg.call.buffer_size);
	return ret;
}

/* A push, pop, get or set with no reply and no wait. */
int run_plain(struct handle *handle)
{
	const struct activity *operation = &kind_of(handle)->operations[below(2)];
	enum validity validity;
	struct call arg = {};
	int ret = send_call(handle, operation, &arg, &validity);

	if (validity != VALID)
		return ret;
	judge_success(operation, handle, ret);
	if (ret >= 0)
		take_value(handle, &arg.op, 0, ret, arg.call.buffer_size);
	return ret;
}

static uint32_t draw_count(void)
{
	if (one_in(300))
		return KSHELF_MAX_BATCH;
	return 1 + below(one_in(15) ? 200 : 12);
}

int run_batch(struct handle *handle)
{
	static const struct activity *operations[KSHELF_MAX_BATCH];
	static enum validity validities[KSHELF_MAX_BATCH];
	static union reply replies[KSHELF_MAX_BATCH];
	static union op ops[KSHELF_MAX_BATCH];
	const struct kind *kind = kind_of(handle);
	/* A run of one operation is what the module does under one hold of its lock. */
	const struct activity *like = one_in(2) ? draw_activity(kind->operations) : NULL;
	struct kshelf_batch batch = {
		.size = sizeof(batch),
		.flags = one_in(4) ? KSHELF_BATCH_STOP_ON_ERROR : 0,
		.count = draw_count(),
		.op_size = kind->op_size,
		.reply_size = kind->reply_size,
		.ops = KSHELF_PTR(ops),
		.replies = KSHELF_PTR(replies),
		.buffer = KSHELF_PTR(output),
		.buffer_size = draw_buffer_size(),
		.wait_ns = draw_wait(),
	};
	enum validity validity;
	int ran;

	forget_inputs();
	for (size_t i = 0; i < batch.count; i++) {
		void *op = (char *)ops + i * kind->op_size;

		operations[i] = draw_op(handle, like, op);
		validities[i] = maybe_spoil(op, kind->fields);
	}
	validity = maybe_spoil(&batch, batch_fields);
	ran = judge("batch", validity, issue(handle->fd, KSHELF_IOC_BATCH, &batch));
	if (validity != VALID || ran < 0)
		return ran;

	require(ran > 0 && ran <= (int)batch.count);
	for (int i = 0; i < ran; i++) {
		struct kshelf_outcome *outcome = (void *)((char *)replies + i * kind->reply_size);

		require(judge(operations[i]->name, validities[i], outcome->error) <= 0);
		require(!outcome->error || !batch.flags || i == ran - 1);
		if (validities[i] == VALID)
			take_reply(handle, operations[i], (char *)ops + i * kind->op_size, outcome,
				   batch.buffer_size);
	}
	return ran;
}
