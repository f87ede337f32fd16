// SPDX-License-Identifier: GPL-2.0-only
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "transfer.h"

/* Ops copied in at a time */
#define CHUNK	(2 * KSHELF_RUN)

struct scratch {
	union {
		struct kshelf_queue_op queue[CHUNK];
		struct kshelf_cache_op cache[CHUNK];
	} ops;
	union {
		struct kshelf_queue_reply queue[KSHELF_RUN];
		struct kshelf_cache_reply cache[KSHELF_RUN];
	} replies;
	u8 gather_room[KSHELF_GATHER];
	u8 stage[5 * SZ_1K];
};


struct batch {
	struct kshelf_batch arg;
	struct kshelf_transfer transfer;
	struct scratch *scratch;
	kshelf_run_fn *run;
	size_t op_size;
	size_t reply_size;
	u32 done;
	u32 replies_used;	/* of the scratch, which the next run needs zeroed */
	bool stopped;
};

/* Each CPU keeps the last one used: allocating it would cost more than a small batch. */
static DEFINE_PER_CPU(struct scratch *, spare_scratch);

void kshelf_scratch_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kfree(per_cpu(spare_scratch, cpu));
}

int kshelf_publish_each(void __user *to, size_t stride, const void *replies, size_t size,
			unsigned int count)
{
	unsigned int i;

	if (stride == size)
		return kshelf_arg_out(to, replies, count * size);
	for (i = 0; i < count; i++) {
		if (kshelf_copy_out_sized(to + i * stride, stride, replies + i * size, size))
			return -EFAULT;
	}
	return 0;
}

/* Returns how many ops it has copied in. */
static int fetch_ops(struct batch *batch)
{
	size_t stride = batch->arg.op_size;
	const void __user *from = kshelf_user_ptr(batch->arg.ops) + batch->done * stride;
	u32 count = min_t(u32, batch->arg.count - batch->done, CHUNK);
	void *ops = &batch->scratch->ops;

	if (stride == batch->op_size && !copy_from_user(ops, from, count * stride))
		return count;
	/* One at a time, which also finds just how far a bad array goes. */
	return kshelf_copy_in_sized(ops, batch->op_size, from, stride) ?: 1;
}

static int run_chunk(struct batch *batch, const void *ops, unsigned int count)
{
	struct kshelf_transfer *transfer = &batch->transfer;
	void *replies = &batch->scratch->replies;

	while (count && !batch->stopped) {
		unsigned int most = min_t(unsigned int, count, KSHELF_RUN);
		const struct kshelf_outcome *last;
		int ran;

		memset64(replies, 0, batch->replies_used * batch->reply_size / sizeof(u64));
		ran = batch->run(transfer, ops, replies, most);
		if (ran < 0)
			return ran;
		batch->replies_used = ran;

		last = replies + (ran - 1) * batch->reply_size;
		batch->stopped = (transfer->stop_on_error && last->error) ||
				 fatal_signal_pending(current);
		batch->done += ran;
		transfer->replies += ran * transfer->reply_size;
		transfer->wait_ns = 0;
		ops += ran * batch->op_size;
		count -= ran;
		cond_resched();
	}
	return 0;
}

static int run_all(struct batch *batch)
{
	int ret = 0;

	batch->transfer = (struct kshelf_transfer){
		.handle = batch->transfer.handle,
		.wait_left = batch->transfer.wait_left,
		.out = {
			.buffer = kshelf_user_ptr(batch->arg.buffer),
			.size = batch->arg.buffer_size,
			.stage = batch->scratch->stage,
			.stage_size = sizeof(batch->scratch->stage),
		},
		.gather_room = batch->scratch->gather_room,
		.replies = kshelf_user_ptr(batch->arg.replies),
		.reply_size = batch->arg.reply_size,
		.stop_on_error = batch->arg.flags & KSHELF_BATCH_STOP_ON_ERROR,
		.wait_ns = batch->arg.wait_ns,
	};
	batch->replies_used = min_t(u32, batch->arg.count, KSHELF_RUN);
	while (!ret && !batch->stopped && batch->done < batch->arg.count) {
		ret = fetch_ops(batch);
		if (ret > 0)
			ret = run_chunk(batch, &batch->scratch->ops, ret);
	}
	return ret;
}

static int check_batch(const struct batch *batch)
{
	const struct kshelf_batch *arg = &batch->arg;

	if (arg->flags & ~KSHELF_BATCH_STOP_ON_ERROR || !arg->count ||
	    arg->count > KSHELF_MAX_BATCH)
		return -EINVAL;
	if (!kshelf_timeout_fits(arg->wait_ns, KSHELF_CLOCK))
		return -ERANGE;
	return kshelf_check_size(arg->op_size, batch->op_size) ?:
	       kshelf_check_size(arg->reply_size, batch->reply_size);
}

long kshelf_run_batch(struct kshelf_handle *handle, void __user *arg, kshelf_run_fn *run,
		      size_t op_size, size_t reply_size)
{
	struct kshelf_batch __user *user_batch = arg;
	struct batch batch = {
		.transfer = { .handle = handle, .wait_left = &user_batch->wait_ns },
		.run = run,
		.op_size = op_size,
		.reply_size = reply_size,
	};
	int ret = kshelf_arg_in(&batch.arg, sizeof(batch.arg), arg) ?: check_batch(&batch);

	if (ret)
		return ret;
	batch.scratch = this_cpu_xchg(spare_scratch, NULL) ?:
			kmalloc(sizeof(*batch.scratch), KSHELF_GFP_USER);
	if (!batch.scratch)
		return -ENOMEM;

	ret = run_all(&batch);
	kfree(this_cpu_xchg(spare_scratch, batch.scratch));

	if (batch.done)
		return batch.done;
	return ret == -ERESTARTSYS ? kshelf_restart(&batch.transfer) : ret;
}
