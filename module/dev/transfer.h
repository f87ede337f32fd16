/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One ioctl's data operations. A single call and a batch differ only in where
 * the ops come from: both hand them to the same run function.
 */
#ifndef KSHELF_TRANSFER_H
#define KSHELF_TRANSFER_H

#include "copy.h"
#include "handle.h"

/* The most ops in one run. */
#define KSHELF_RUN	KSQ_MAX_RUN

struct kshelf_transfer {
	struct kshelf_handle *handle;
	struct kshelf_output out;
	void *gather_room;	/* of a batch */
	void __user *replies;	/* for the next op */
	u32 reply_size;		/* 0 if the caller wants none */
	bool stop_on_error;
	u64 wait_ns;		/* for the next op */
	u64 __user *wait_left;	/* where the caller has it */
};

/*
 * Runs as many leading ops as go together, and publishes their replies. Those come
 * in zeroed, and the others stay so. Returns how many, or -EFAULT or -ERESTARTSYS
 * if it did nothing.
 */
typedef int kshelf_run_fn(struct kshelf_transfer *transfer, const void *ops, void *replies,
			  unsigned int count);

long kshelf_run_batch(struct kshelf_handle *handle, void __user *arg, kshelf_run_fn *run,
		      size_t op_size, size_t reply_size);
int kshelf_publish_each(void __user *to, size_t stride, const void *replies, size_t size,
			unsigned int count);
void kshelf_scratch_exit(void);

/* After a signal: tells the caller how much of the wait is left. */
static inline long kshelf_restart(const struct kshelf_transfer *transfer)
{
	u64 left = transfer->wait_ns;

	return kshelf_arg_out(transfer->wait_left, &left, sizeof(left)) ?: -ERESTARTSYS;
}

/* For how many of the next @count ops the reply can be written. */
static inline unsigned int kshelf_provable_replies(const struct kshelf_transfer *transfer,
						   unsigned int count)
{
	u32 size = count * transfer->reply_size, bad;

	bad = size ? fault_in_writeable(transfer->replies, size) : 0;
	return unlikely(bad) ? (size - bad) / transfer->reply_size : count;
}

static __always_inline int kshelf_publish(const struct kshelf_transfer *transfer,
					  const void *replies, size_t size, unsigned int count)
{
	if (!transfer->reply_size)
		return 0;
	if (count == 1 && transfer->reply_size == size)
		return kshelf_arg_out(transfer->replies, replies, size);
	return kshelf_publish_each(transfer->replies, transfer->reply_size, replies, size, count);
}

/* For a run of one op that has changed nothing. */
static __always_inline int kshelf_refuse(const struct kshelf_transfer *transfer,
					 struct kshelf_outcome *reply, size_t size, int error)
{
	reply->error = error;
	return kshelf_publish(transfer, reply, size, 1) ?: 1;
}

/* Sets up for the one op that follows @call. @stage has KSHELF_SHORT bytes. */
static inline int kshelf_call_begin(struct kshelf_transfer *transfer, struct kshelf_handle *handle,
				    const struct kshelf_call *call, struct kshelf_call __user *arg,
				    void *stage, size_t reply_size)
{
	*transfer = (struct kshelf_transfer){
		.handle = handle,
		.out = {
			.buffer = kshelf_user_ptr(call->buffer),
			.size = call->buffer_size,
			.stage = stage,
			.stage_size = KSHELF_SHORT,
		},
		.replies = kshelf_user_ptr(call->reply),
		.reply_size = call->reply_size,
		.wait_ns = call->wait_ns,
		.wait_left = &arg->wait_ns,
	};

	if (call->pad)
		return -EINVAL;
	if (!kshelf_timeout_fits(call->wait_ns, KSHELF_CLOCK))
		return -ERANGE;
	return call->reply_size ? kshelf_check_size(call->reply_size, reply_size) : 0;
}

/* The ioctl's result, given what the run function returned. */
static inline long kshelf_call_end(const struct kshelf_transfer *transfer, int ran,
				   const struct kshelf_outcome *outcome)
{
	if (unlikely(ran < 0))
		return ran == -ERESTARTSYS ? kshelf_restart(transfer) : ran;
	return outcome->error ?: (long)outcome->len;
}

#endif
