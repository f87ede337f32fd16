/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One ioctl's data operations. A single call and a batch differ only in where
 * the ops come from: both hand them to the same handlers.
 */
#ifndef KSHELF_REQUEST_H
#define KSHELF_REQUEST_H

#include "command.h"
#include "copy.h"

/* The most ops in one run. The rest of a critical section's work goes to timers and waiters. */
#define KSHELF_MAX_RUN	(KSHELF_MAX_WORK / 2)

struct kshelf_request {
	struct kshelf_handle *handle;
	struct kshelf_output out;
	void __user *replies;	/* for the next op */
	u32 reply_size;		/* the caller's; 0 if it wants none */
	bool stop_on_error;
	u64 wait_ns;		/* for the next op; after a signal, what is left */
};

/* How a kind runs a batch. */
struct kshelf_batch_ops {
	u16 op_size;
	u16 min_op_size;
	u16 reply_size;
	u16 min_reply_size;
	/*
	 * Runs as many of the @count leading ops as go together, and publishes their
	 * replies. Those come in zeroed, and the others must stay so. Returns how many,
	 * or if it did nothing, -EFAULT, -ERESTARTSYS or -EBUSY.
	 */
	int (*run)(struct kshelf_request *request, const void *ops, void *replies,
		   unsigned int count);
};

long kshelf_run_batch(struct kshelf_ucmd *ucmd, const struct kshelf_batch_ops *kind);
int kshelf_publish_each(void __user *to, size_t stride, const void *replies, size_t size,
			unsigned int count);

/* For how many of the next @count ops the reply can be written. */
static inline unsigned int kshelf_writable_replies(const struct kshelf_request *request,
						   unsigned int count)
{
	u32 size = count * request->reply_size, bad;
	u8 __user *first = request->replies;

	/* One reply lies in two pages at most. */
	if (count == 1)
		return !size || !(put_user(0, first) || put_user(0, first + size - 1));
	bad = size ? fault_in_writeable(request->replies, size) : 0;
	return unlikely(bad) ? min((size - bad) / request->reply_size, count - 1) : count;
}

/* Copies @count replies, each of @size, to the caller. */
static __always_inline int kshelf_publish(const struct kshelf_request *request,
					  const void *replies, size_t size, unsigned int count)
{
	if (!request->reply_size)
		return 0;
	if (likely(request->reply_size == size))
		return copy_to_user(request->replies, replies, count * size) ? -EFAULT : 0;
	return kshelf_publish_each(request->replies, request->reply_size, replies, size, count);
}

/* For a run of one op that has changed nothing. */
static __always_inline int kshelf_refuse(const struct kshelf_request *request,
					 struct kshelf_outcome *reply, size_t size, int error)
{
	reply->error = error;
	return kshelf_publish(request, reply, size, 1) ?: 1;
}

/* For the one op that follows @call. */
static inline struct kshelf_request kshelf_request_for(struct kshelf_handle *handle,
						       const struct kshelf_call *call)
{
	return (struct kshelf_request){
		.handle = handle,
		.out = { .buffer = kshelf_user_ptr(call->buffer), .size = call->buffer_size },
		.replies = kshelf_user_ptr(call->reply),
		.reply_size = call->reply_size,
		.wait_ns = call->wait_ns,
	};
}

static inline int kshelf_check_call(const struct kshelf_call *call, size_t min_reply_size)
{
	if (call->pad)
		return -EINVAL;
	if (!kshelf_timeout_fits(call->wait_ns, KSHELF_CLOCK))
		return -ERANGE;
	return call->reply_size ? kshelf_check_size(call->reply_size, min_reply_size) : 0;
}

/* Tells the caller how much is left of a wait of @wait_ns that a signal has cut short. */
static inline int kshelf_report_wait(const struct kshelf_request *request, u64 wait_ns,
				     u64 __user *to)
{
	u64 left = request->wait_ns;

	return left != wait_ns && copy_to_user(to, &left, sizeof(left)) ? -EFAULT : 0;
}

/* The ioctl's result, given what the run returned. */
static inline long kshelf_call_end(const struct kshelf_request *request,
				   const struct kshelf_call *call, struct kshelf_call __user *arg,
				   int ran, const struct kshelf_outcome *outcome)
{
	if (likely(ran > 0 && !outcome->error))
		return outcome->len;
	if (ran == -ERESTARTSYS)
		return kshelf_report_wait(request, call->wait_ns, &arg->wait_ns) ?: ran;
	if (ran > 0 && outcome->error == -EINTR)
		kshelf_report_wait(request, call->wait_ns, &arg->wait_ns);
	return ran < 0 ? ran : outcome->error;
}

#endif
