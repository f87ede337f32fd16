// SPDX-License-Identifier: GPL-2.0-only
/* A cache's data operations, from user space. */
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "transfer.h"

#define REPLY_SIZE	sizeof(struct kshelf_cache_reply)

/* Keys up to this long are copied to the stack. */
#define SHORT_KEY	128

static struct kshelf_cache *cache_of(const struct kshelf_transfer *transfer)
{
	return ksc_of(transfer->handle->object);
}

static int check(const struct kshelf_transfer *transfer, const struct kshelf_cache_op *op)
{
	u32 rights = KSHELF_READ | KSHELF_WRITE;

	if (op->code == KSHELF_CACHE_GET)
		return ksc_check(op, KSHELF_CLOCK) ?: kshelf_need(transfer->handle, KSHELF_READ);
	if (op->code <= KSHELF_CACHE_TOUCH)
		rights = KSHELF_WRITE;
	else if (op->code == KSHELF_CACHE_CLAIM && !transfer->reply_size)
		return -EINVAL;
	return ksc_check(op, KSHELF_CLOCK) ?: kshelf_need(transfer->handle, rights);
}

/* Checks the op and copies its key. Success needs a release_key(). */
static int fetch_key(const struct kshelf_transfer *transfer, const struct kshelf_cache_op *op,
		     struct kshelf_gathered keys, struct ksc_key *key, u8 short_key[SHORT_KEY])
{
	const void *bytes = short_key;
	int ret = check(transfer, op);
	u32 len = op->key_len;

	if (unlikely(ret))
		return ret;
	if (unlikely(len > SHORT_KEY)) {
		bytes = kshelf_user_dup(op->key, len);
		if (IS_ERR(bytes))
			return PTR_ERR(bytes);
	} else if (!kshelf_gathered_has(keys, op->key, len, &bytes) &&
		   copy_from_user(short_key, kshelf_user_ptr(op->key), len)) {
		return -EFAULT;
	}
	ksc_key_init(cache_of(transfer), key, bytes, len);
	return 0;
}

static void release_key(const struct ksc_key *key)
{
	if (unlikely(key->len > SHORT_KEY))
		kvfree(key->bytes);
}

/* Of the leading ops with one code, which it counts in *@count. */
static struct kshelf_gathered gather_keys(const struct kshelf_transfer *transfer,
					  const struct kshelf_cache_op *ops, unsigned int *count)
{
	const struct kshelf_cache_op *last = ops, *end = ops + *count - 1;

	while (last < end && last[1].code == ops->code)
		last++;
	*count = last - ops + 1;
	if (last == ops)
		return KSHELF_NOTHING_GATHERED;
	return kshelf_gather(transfer->gather_room, ops->key, last->key + last->key_len);
}

static void aim(struct ksc_reader *reader, const struct kshelf_output *out)
{
	reader->room = kshelf_output_room(out);
	reader->near = out->stage + out->staged;
	reader->near_size = min_t(u32, KSHELF_SHORT, out->stage_size - out->staged);
}

/* Passes on the value of a hit. It may still be staged afterwards. */
static int emit(struct kshelf_transfer *transfer, struct ksc_reader *reader,
		struct kshelf_outcome *outcome)
{
	int ret;

	outcome->offset = transfer->out.used;
	if (likely(!reader->held)) {
		kshelf_output_advance(&transfer->out, outcome->len);
		return 0;
	}
	ret = kshelf_value_out_now(&transfer->out, ksc_value(reader->held));
	ksc_entry_put(cache_of(transfer), reader->held);
	return ret;
}

/* Returns -EFAULT if the buffer is bad, and 1 if the op has an error of its own in its reply. */
static int get(struct kshelf_transfer *transfer, const struct kshelf_cache_op *op,
	       struct kshelf_gathered keys, struct ksc_reader *reader,
	       struct kshelf_cache_reply *reply)
{
	u8 short_key[SHORT_KEY] __uninitialized;
	struct ksc_key key;
	int ret = fetch_key(transfer, op, keys, &key, short_key);

	if (likely(!ret)) {
		aim(reader, &transfer->out);
		ret = ksc_get(cache_of(transfer), &key, op->flags, reader, reply);
		release_key(&key);
	}
	if (unlikely(ret)) {
		reply->outcome.error = ret;
		return 1;
	}
	return op->flags & KSHELF_NO_VALUE ? 0 : emit(transfer, reader, &reply->outcome);
}

/* Returns how many leading gets it has run, or -EFAULT with the buffer as it was. */
static int gets(struct kshelf_transfer *transfer, const struct kshelf_cache_op *ops,
		struct kshelf_cache_reply *replies, unsigned int count)
{
	struct kshelf_gathered keys = gather_keys(transfer, ops, &count);
	const struct kshelf_cache_op *op = ops, *end = ops + count;
	struct ksc_reader reader __uninitialized;
	u32 used = transfer->out.used;
	unsigned long tick = jiffies;

	/* The gets share one exact reading of the clock, unless the run is held up. */
	reader.now = KSHELF_CLOCK;
	do {
		int ret = get(transfer, op++, keys, &reader, replies++);

		if (unlikely(ret < 0))
			goto fault;
		if (unlikely(ret) && transfer->stop_on_error)
			break;
	} while (op < end && time_is_after_eq_jiffies(tick));

	if (likely(!kshelf_output_flush(&transfer->out)))
		return op - ops;
fault:
	kshelf_output_rewind(&transfer->out, used);
	return -EFAULT;
}

/* Going on alone finds the op whose fault it is. */
static noinline int get_alone(struct kshelf_transfer *transfer, const struct kshelf_cache_op *op,
			      struct kshelf_cache_reply *replies, unsigned int tried)
{
	memset(replies, 0, tried * REPLY_SIZE);
	return gets(transfer, op, replies, 1);
}

static int run_gets(struct kshelf_transfer *transfer, const struct kshelf_cache_op *ops,
		    struct kshelf_cache_reply *replies, unsigned int count)
{
	int done = gets(transfer, ops, replies, count);

	if (unlikely(done < 0) && count > 1)
		done = get_alone(transfer, ops, replies, count);
	if (unlikely(done < 0)) {
		*replies = (struct kshelf_cache_reply){ .outcome.error = done };
		done = 1;
	}
	return kshelf_publish(transfer, replies, REPLY_SIZE, done) ?: done;
}

static int emit_now(struct kshelf_transfer *transfer, struct ksc_reader *reader,
		    struct kshelf_cache_reply *reply)
{
	u32 used = transfer->out.used;

	if (!emit(transfer, reader, &reply->outcome) && !kshelf_output_flush(&transfer->out))
		return 0;
	kshelf_output_rewind(&transfer->out, used);
	memset(reply, 0, REPLY_SIZE);
	return -EFAULT;
}

/*
 * Touches the version that has reached the caller, so a bad buffer changes
 * nothing. If a writer came between, the core does both in one step, once all
 * of the buffer has proved good.
 */
static noinline int get_and_touch(struct kshelf_transfer *transfer,
				  const struct kshelf_cache_op *op, const struct ksc_key *key,
				  struct kshelf_cache_reply *reply)
{
	struct kshelf_cache_op touch = { .flags = KSHELF_IF_VERSION, .ttl_ns = op->ttl_ns };
	struct ksc_reader reader = { .now = KSHELF_CLOCK };
	struct kshelf_cache *cache = cache_of(transfer);
	u32 used = transfer->out.used;
	int ret;

	aim(&reader, &transfer->out);
	ret = ksc_get(cache, key, 0, &reader, reply) ?: emit_now(transfer, &reader, reply);
	if (ret)
		return ret;

	touch.version = reply->version;
	reply->ttl_ns = op->ttl_ns;
	ret = ksc_touch(cache, &touch, key, KSHELF_CLOCK);
	if (!ret)
		return 0;

	kshelf_output_rewind(&transfer->out, used);
	memset(reply, 0, REPLY_SIZE);
	if (ret != -ESTALE)
		return ret;
	if (!kshelf_output_writable(&transfer->out))
		return -EFAULT;
	reader = (struct ksc_reader){ .now = KSHELF_CLOCK };
	aim(&reader, &transfer->out);
	return ksc_get_and_touch(cache, op, key, &reader, reply) ?:
	       emit_now(transfer, &reader, reply);
}

/* For a value that cannot be read without a page fault. */
static noinline struct ksc_entry *draft_slowly(struct kshelf_handle *handle,
					       const struct kshelf_cache_op *op,
					       const struct ksc_key *key, u32 *limit)
{
	void *bytes = kshelf_value_dup(handle->account, op->value, op->len, limit);
	struct ksc_entry *draft;

	if (IS_ERR(bytes))
		return bytes;
	draft = ksc_draft(ksc_of(handle->object), key, op->len, KSHELF_GFP_USER, limit);
	if (!IS_ERR(draft))
		kshelf_value_write(ksc_value(draft), bytes);
	kshelf_value_dup_free(handle->account, bytes, op->len);
	return draft;
}

static int set(struct kshelf_handle *handle, const struct kshelf_cache_op *op,
	       const struct ksc_key *key, struct kshelf_cache_reply *reply)
{
	struct kshelf_cache *cache = ksc_of(handle->object);
	u32 *limit = &reply->outcome.limit;
	struct ksc_entry *draft = ksc_draft(cache, key, op->len, KSHELF_GFP_USER, limit);

	if (!IS_ERR(draft) &&
	    unlikely(kshelf_value_in(ksc_value(draft), op->value, KSHELF_NOTHING_GATHERED))) {
		ksc_draft_free(cache, draft);
		draft = draft_slowly(handle, op, key, limit);
	}
	if (IS_ERR(draft))
		return PTR_ERR(draft);
	return ksc_set(cache, op, draft, KSHELF_CLOCK, KSHELF_GFP_USER, reply);
}

static int run_write_op(struct kshelf_transfer *transfer, const struct kshelf_cache_op *op,
			struct kshelf_gathered keys, struct kshelf_cache_reply *reply)
{
	struct kshelf_cache *cache = cache_of(transfer);
	u8 short_key[SHORT_KEY] __uninitialized;
	struct ksc_key key;
	int ret = fetch_key(transfer, op, keys, &key, short_key);

	if (ret)
		return ret;
	if (op->code == KSHELF_CACHE_SET || op->code == KSHELF_CACHE_FILL)
		ret = set(transfer->handle, op, &key, reply);
	else if (op->code == KSHELF_CACHE_DELETE)
		ret = ksc_delete(cache, op, &key, KSHELF_CLOCK);
	else if (op->code == KSHELF_CACHE_TOUCH)
		ret = ksc_touch(cache, op, &key, KSHELF_CLOCK);
	else if (op->code == KSHELF_CACHE_INCR)
		ret = ksc_incr(cache, op, &key, KSHELF_CLOCK, KSHELF_GFP_USER, reply);
	else if (op->code == KSHELF_CACHE_GET_TOUCH)
		ret = get_and_touch(transfer, op, &key, reply);
	else
		ret = ksc_update_claim(cache, op, &key, KSHELF_CLOCK);
	release_key(&key);
	return ret;
}

static int run_writes(struct kshelf_transfer *transfer, const struct kshelf_cache_op *ops,
		      struct kshelf_cache_reply *replies, unsigned int count)
{
	struct kshelf_gathered keys = gather_keys(transfer, ops, &count);
	unsigned int done = 0;
	int error;

	count = kshelf_provable_replies(transfer, count);
	if (!count)
		return -EFAULT;
	do {
		error = run_write_op(transfer, &ops[done], keys, &replies[done]);
		replies[done++].outcome.error = error;
	} while (done < count && !(error && transfer->stop_on_error) && !need_resched());

	kshelf_publish(transfer, replies, REPLY_SIZE, done);
	return done;
}

static noinline int run_claim(struct kshelf_transfer *transfer, const struct kshelf_cache_op *op,
			      struct kshelf_cache_reply *reply)
{
	struct kshelf_cache_op abandon = { .code = KSHELF_CACHE_ABANDON };
	struct ksc_reader reader = { .now = KSHELF_CLOCK };
	struct kshelf_cache *cache = cache_of(transfer);
	u8 short_key[SHORT_KEY] __uninitialized;
	struct ksc_key key;
	int ret = fetch_key(transfer, op, KSHELF_NOTHING_GATHERED, &key, short_key);

	if (ret)
		return kshelf_refuse(transfer, &reply->outcome, REPLY_SIZE, ret);

	aim(&reader, &transfer->out);
	ret = ksc_claim(cache, &transfer->handle->cache, op, &key, &reader, &transfer->wait_ns,
			reply);
	if (!ret && !reply->token)
		ret = emit_now(transfer, &reader, reply);
	if (ret != -ERESTARTSYS) {
		reply->outcome.error = ret;
		ret = kshelf_publish(transfer, reply, REPLY_SIZE, 1) ?: 1;
	}

	/* A claim whose token is lost would only hold the others up. */
	if (ret < 0 && reply->token) {
		abandon.token = reply->token;
		ksc_update_claim(cache, &abandon, &key, KSHELF_CLOCK);
	}
	release_key(&key);
	return ret;
}

static int run(struct kshelf_transfer *transfer, const struct kshelf_cache_op *ops,
	       struct kshelf_cache_reply *replies, unsigned int count)
{
	if (ops->code == KSHELF_CACHE_GET)
		return run_gets(transfer, ops, replies, count);
	if (ops->code == KSHELF_CACHE_CLAIM)
		return run_claim(transfer, ops, replies);
	return run_writes(transfer, ops, replies, count);
}

static __flatten int run_several(struct kshelf_transfer *transfer, const void *ops, void *replies,
				 unsigned int count)
{
	return run(transfer, ops, replies, count);
}

static noinline __flatten long call_any(struct kshelf_handle *handle,
					const struct kshelf_cache_call *call, void __user *arg)
{
	struct kshelf_transfer transfer __uninitialized;
	u8 stage[KSHELF_SHORT] __uninitialized;
	struct kshelf_cache_reply reply = {};

	return kshelf_call_begin(&transfer, handle, &call->call, arg, stage, REPLY_SIZE) ?:
	       kshelf_call_end(&transfer, run(&transfer, &call->op, &reply, 1), &reply.outcome);
}

/*
 * The plain get and set take the same steps as any other. With all but their
 * arguments constant, the compiler drops whatever they cannot reach.
 */
static long get_plainly(struct kshelf_handle *handle, const struct kshelf_cache_call *given)
{
	const struct kshelf_cache_op op = {
		.code = KSHELF_CACHE_GET, .key = given->op.key, .key_len = given->op.key_len,
	};
	const struct kshelf_call call = {
		.buffer = given->call.buffer, .buffer_size = given->call.buffer_size,
	};
	u8 stage[KSHELF_SHORT] __uninitialized;
	struct kshelf_cache_reply reply = {};
	struct kshelf_transfer transfer;

	return kshelf_call_begin(&transfer, handle, &call, NULL, stage, REPLY_SIZE) ?:
	       kshelf_call_end(&transfer, gets(&transfer, &op, &reply, 1), &reply.outcome);
}

static noinline __flatten long set_plainly(struct kshelf_handle *handle,
					   const struct kshelf_cache_op *given)
{
	const struct kshelf_cache_op op = {
		.code = KSHELF_CACHE_SET, .len = given->len, .value = given->value,
		.key = given->key, .key_len = given->key_len, .ttl_ns = given->ttl_ns,
	};
	struct kshelf_transfer transfer = { .handle = handle };
	u8 short_key[SHORT_KEY] __uninitialized;
	struct kshelf_cache_reply reply = {};
	struct ksc_key key;
	int ret = fetch_key(&transfer, &op, KSHELF_NOTHING_GATHERED, &key, short_key);

	if (unlikely(ret))
		return ret;
	ret = set(handle, &op, &key, &reply);
	release_key(&key);
	return ret;
}

/* The handle's own entry point, so that these calls go through no other. */
__flatten long kshelf_cache_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct kshelf_handle *handle = file->private_data;
	struct kshelf_cache_call call __uninitialized;
	void __user *arg = (void __user *)address;
	int ret;

	if (unlikely(command != KSHELF_IOC_CACHE_CALL))
		return kshelf_handle_ioctl(handle, command, arg);

	ret = kshelf_arg_in(&call, sizeof(call), arg);
	if (unlikely(ret))
		return ret;
	if (call.call.reply_size | call.call.pad | call.op.flags | call.op.pad || call.call.wait_ns)
		return call_any(handle, &call, arg);

	if (call.op.code == KSHELF_CACHE_GET && call.op.key_len && call.op.key_len <= SHORT_KEY)
		return get_plainly(handle, &call);
	if (call.op.code == KSHELF_CACHE_SET)
		return set_plainly(handle, &call.op);
	return call_any(handle, &call, arg);
}

long kshelf_cache_batch(struct kshelf_handle *handle, void __user *arg)
{
	return kshelf_run_batch(handle, arg, run_several, sizeof(struct kshelf_cache_op),
				REPLY_SIZE);
}
