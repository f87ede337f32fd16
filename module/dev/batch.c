// SPDX-License-Identifier: GPL-2.0-only
/* Feeds a batch to its kind, a run at a time. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "request.h"

/*
 * Allocating this would cost more than a small batch, so a handle keeps its last.
 * It never passes to another handle.
 */
struct kshelf_scratch {
	union {
		struct kshelf_queue_op queue[KSHELF_MAX_RUN];
		struct kshelf_cache_op cache[KSHELF_MAX_RUN];
	} ops;
	union {
		struct kshelf_queue_reply queue[KSHELF_MAX_RUN];
		struct kshelf_cache_reply cache[KSHELF_MAX_RUN];
	} replies;
	u8 stage[];
};

#define SCRATCH_SIZE	SZ_8K

static_assert(sizeof(struct kshelf_scratch) <= SCRATCH_SIZE - SZ_2K);

struct batch {
	const struct kshelf_batch *arg;
	const struct kshelf_batch_ops *kind;
	struct kshelf_scratch *scratch;
	struct kshelf_request request;
	u32 done;
	bool stopped;
	bool interrupted;
};

int kshelf_publish_each(void __user *to, size_t stride, const void *replies, size_t size,
			unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (kshelf_struct_out(to + i * stride, stride, replies + i * size, size))
			return -EFAULT;
	}
	return 0;
}

/* Returns how many ops it has copied in, or the error of the first. */
static int fetch_ops(struct batch *batch)
{
	size_t stride = batch->arg->op_size, size = batch->kind->op_size;
	const void __user *from = kshelf_user_ptr(batch->arg->ops) + batch->done * stride;
	int count = min_t(u32, batch->arg->count - batch->done, KSHELF_MAX_RUN);
	void *ops = &batch->scratch->ops;
	int i;

	if (stride == size && !copy_from_user(ops, from, count * size))
		return count;
	/* One at a time, which also finds just how far a bad array goes. */
	for (i = 0; i < count; i++) {
		int ret = kshelf_struct_in(ops + i * size, size, from + i * stride, stride);

		if (ret)
			return i ?: ret;
	}
	return count;
}

static int run_ops(struct batch *batch, const void *ops, unsigned int count)
{
	const struct kshelf_batch_ops *kind = batch->kind;
	struct kshelf_request *request = &batch->request;
	void *replies = &batch->scratch->replies;

	memset(replies, 0, count * kind->reply_size);
	while (count && !batch->stopped) {
		const struct kshelf_outcome *last;
		int ran = kind->run(request, ops, replies, count);

		if (ran < 0) {
			batch->interrupted = ran == -ERESTARTSYS;
			return ran;
		}
		last = replies + (ran - 1) * kind->reply_size;
		batch->interrupted = last->error == -EINTR;
		batch->stopped = (request->stop_on_error && last->error) || batch->interrupted ||
				 fatal_signal_pending(current);
		batch->done += ran;
		request->replies += ran * request->reply_size;
		if (!batch->interrupted)
			request->wait_ns = 0;
		ops += ran * kind->op_size;
		replies += ran * kind->reply_size;
		count -= ran;
	}
	return 0;
}

static int run_all(struct batch *batch)
{
	int ret = 0;

	batch->request.out.stage = batch->scratch->stage;
	batch->request.out.stage_size = SCRATCH_SIZE - sizeof(*batch->scratch);
	while (!ret && !batch->stopped && batch->done < batch->arg->count) {
		ret = fetch_ops(batch);
		if (ret > 0)
			ret = run_ops(batch, &batch->scratch->ops, ret);
		cond_resched();
	}
	return ret;
}

static int check_batch(const struct kshelf_batch *arg, const struct kshelf_batch_ops *kind)
{
	if (arg->flags & ~KSHELF_BATCH_STOP_ON_ERROR || !arg->count ||
	    arg->count > KSHELF_MAX_BATCH)
		return -EINVAL;
	if (!kshelf_timeout_fits(arg->wait_ns, KSHELF_CLOCK))
		return -ERANGE;
	return kshelf_check_size(arg->op_size, kind->min_op_size) ?:
	       kshelf_check_size(arg->reply_size, kind->min_reply_size);
}

long kshelf_run_batch(struct kshelf_ucmd *ucmd, const struct kshelf_batch_ops *kind)
{
	struct kshelf_batch __user *user_arg = ucmd->user_arg;
	const struct kshelf_batch *arg = &ucmd->batch;
	struct kshelf_handle *handle = ucmd->handle;
	struct batch batch = {
		.arg = arg,
		.kind = kind,
		.request = {
			.handle = handle,
			.out = { .buffer = kshelf_user_ptr(arg->buffer), .size = arg->buffer_size },
			.replies = kshelf_user_ptr(arg->replies),
			.reply_size = arg->reply_size,
			.stop_on_error = arg->flags & KSHELF_BATCH_STOP_ON_ERROR,
			.wait_ns = arg->wait_ns,
		},
	};
	int ret = check_batch(arg, kind);

	if (ret)
		return ret;
	batch.scratch = xchg(&handle->scratch, NULL) ?: kzalloc(SCRATCH_SIZE, KSHELF_GFP_USER);
	if (!batch.scratch)
		return -ENOMEM;
	ret = run_all(&batch);
	kfree(xchg(&handle->scratch, batch.scratch));

	if (batch.interrupted)
		ret = kshelf_report_wait(&batch.request, arg->wait_ns, &user_arg->wait_ns) ?: ret;
	return (int)batch.done ?: ret;
}
