// SPDX-License-Identifier: GPL-2.0-only
/* A cache's data operations, from user space. */
#include <linux/indirect_call_wrapper.h>
#include <linux/jiffies.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "kinds.h"
#include "request.h"

#define REPLY_SIZE	sizeof(struct kshelf_cache_reply)
/* Keys up to this long are copied to the stack. */
#define SHORT_KEY	64

/* The fields that an op uses, and that are therefore checked */
#define USES_VALUE	BIT(0)
#define USES_TTL	BIT(1)
#define USES_LEASE	BIT(2)

/* From a handler: the buffer is bad, and the values that earlier ops have staged are lost. */
#define BUFFER_FAULT	(-EPIPE)

struct cache_op_def {
	u8 rights;
	u8 uses;
	u16 flags;
	int (*execute)(struct kshelf_request *request, struct ksc_call *call);
};

static struct kshelf_cache *cache_of(const struct kshelf_request *request)
{
	return ksc_of(request->handle->object);
}

/* Passes on the value of a hit, and unpins it. The value may still be staged afterwards. */
static int emit(struct kshelf_request *request, struct ksc_call *call)
{
	int ret;

	call->reply->outcome.offset = request->out.used;
	ret = kshelf_output_add(&request->out, ksc_value(call->entry));
	ksc_unpin(cache_of(request), call->entry);
	return ret;
}

static int emit_now(struct kshelf_request *request, struct ksc_call *call)
{
	u32 used = request->out.used;

	if (!emit(request, call) && !kshelf_output_flush(&request->out))
		return 0;
	kshelf_output_rewind(&request->out, used);
	memset(call->reply, 0, REPLY_SIZE);
	return -EFAULT;
}

static int op_get(struct kshelf_request *request, struct ksc_call *call)
{
	bool with_value = !(call->op->flags & KSHELF_NO_VALUE);
	int ret;

	if (!with_value)
		call->room = U32_MAX;
	ret = ksc_get(cache_of(request), call);
	if (ret)
		return ret;
	if (with_value)
		return emit(request, call) ? BUFFER_FAULT : 0;
	ksc_unpin(cache_of(request), call->entry);
	return 0;
}

static int op_set(struct kshelf_request *request, struct ksc_call *call)
{
	struct kshelf_cache *cache = cache_of(request);
	int ret;

	while (likely(!(ret = ksc_draft(cache, call)))) {
		if (likely(!kshelf_span_in(ksc_value(call->entry), call->op->value)))
			return ksc_set(cache, call);
		ksc_unpin(cache, call->entry);
		ret = kshelf_fault_in(call->op->value, call->op->len);
		if (ret)
			break;
	}
	return ret;
}

static int op_delete(struct kshelf_request *request, struct ksc_call *call)
{
	return ksc_delete(cache_of(request), call);
}

static int op_touch(struct kshelf_request *request, struct ksc_call *call)
{
	return ksc_touch(cache_of(request), call);
}

/*
 * Touches the version that has reached the caller, so a bad buffer changes
 * nothing. If a writer came between, the core does both in one step, once all
 * of the buffer has proved good.
 */
static int op_get_touch(struct kshelf_request *request, struct ksc_call *call)
{
	struct kshelf_cache_op op = { .flags = KSHELF_IF_VERSION, .ttl_ns = call->op->ttl_ns };
	struct ksc_call touch = { .op = &op, .key = call->key, .now = KSHELF_CLOCK };
	struct kshelf_cache *cache = cache_of(request);
	u32 used = request->out.used;
	int ret;

	ret = ksc_get(cache, call) ?: emit_now(request, call);
	if (ret)
		return ret;
	op.version = call->reply->version;
	call->reply->ttl_ns = op.ttl_ns;
	ret = ksc_touch(cache, &touch);
	if (!ret)
		return 0;

	kshelf_output_rewind(&request->out, used);
	memset(call->reply, 0, REPLY_SIZE);
	if (ret != -ESTALE)
		return ret;
	if (!kshelf_output_writable(&request->out))
		return -EFAULT;
	call->now = KSHELF_CLOCK;
	return ksc_touch(cache, call) ?: emit_now(request, call);
}

static int op_incr(struct kshelf_request *request, struct ksc_call *call)
{
	return ksc_incr(cache_of(request), call);
}

static int op_claim(struct kshelf_request *request, struct ksc_call *call)
{
	struct kshelf_cache_op abandon = { .code = KSHELF_CACHE_ABANDON };
	struct kshelf_cache *cache = cache_of(request);
	int ret;

	if (!request->reply_size)
		return -EINVAL;
	ret = kshelf_holders_add_current(&request->handle->holders) ?:
	      ksc_claim(cache, &request->handle->cache, call, &request->wait_ns);
	if (ret || !call->reply->token)
		return ret ?: emit_now(request, call);
	if (!kshelf_publish(request, call->reply, REPLY_SIZE, 1))
		return 0;

	/* The reply has gone during the wait. A token that is lost would only hold others up. */
	abandon.token = call->reply->token;
	call->reply->token = 0;
	ksc_update_claim(cache, &(struct ksc_call){ &abandon, call->key, .now = KSHELF_CLOCK });
	return -EFAULT;
}

static int op_update_claim(struct kshelf_request *request, struct ksc_call *call)
{
	return ksc_update_claim(cache_of(request), call);
}

static int op_invalid(struct kshelf_request *request, struct ksc_call *call)
{
	return -EINVAL;
}

#define READ_WRITE	(KSHELF_READ | KSHELF_WRITE)

static const struct cache_op_def cache_ops[] = {
	[0]			 = { 0, 0, 0, op_invalid },
	[KSHELF_CACHE_GET]	 = { KSHELF_READ, 0,
				     KSHELF_NO_VALUE | KSHELF_WINDOW_MISSED, op_get },
	[KSHELF_CACHE_SET]	 = { KSHELF_WRITE, USES_VALUE | USES_TTL,
				     KSC_CONDITIONS | KSHELF_KEEP_TTL, op_set },
	[KSHELF_CACHE_DELETE]	 = { KSHELF_WRITE, 0, KSHELF_IF_VERSION, op_delete },
	[KSHELF_CACHE_TOUCH]	 = { KSHELF_WRITE, USES_TTL, KSHELF_IF_VERSION, op_touch },
	[KSHELF_CACHE_GET_TOUCH] = { READ_WRITE, USES_TTL, 0, op_get_touch },
	[KSHELF_CACHE_INCR]	 = { READ_WRITE, USES_TTL, 0, op_incr },
	[KSHELF_CACHE_CLAIM]	 = { READ_WRITE, USES_LEASE,
				     KSHELF_CLAIM_FORCE | KSHELF_SHARE_FAILURE, op_claim },
	[KSHELF_CACHE_EXTEND]	 = { READ_WRITE, USES_LEASE, 0, op_update_claim },
	[KSHELF_CACHE_FILL]	 = { READ_WRITE, USES_VALUE | USES_TTL, 0, op_set },
	[KSHELF_CACHE_ABANDON]	 = { READ_WRITE, 0, KSHELF_SHARE_FAILURE, op_update_claim },
};

static const struct cache_op_def *def_of(unsigned int code)
{
	if (code >= ARRAY_SIZE(cache_ops))
		return cache_ops;
	return &cache_ops[array_index_nospec(code, ARRAY_SIZE(cache_ops))];
}

static int check_fields(const struct cache_op_def *def, const struct kshelf_cache_op *op)
{
	if (def->uses & USES_VALUE && op->len > KSHELF_MAX_VALUE)
		return -EMSGSIZE;
	if (def->uses & USES_TTL && !kshelf_timeout_fits(op->ttl_ns, KSHELF_CLOCK))
		return -ERANGE;
	return def->uses & USES_LEASE ? kshelf_check_lease(op->lease_ns, KSHELF_CLOCK) : 0;
}

static int check_op(const struct kshelf_handle *handle, const struct cache_op_def *def,
		    const struct kshelf_cache_op *op)
{
	int ret = op->pad ? -EINVAL : ksc_check_key(op->key_len);

	if (ret)
		return ret;
	if (op->flags && (op->flags & ~def->flags || ksc_conditions_clash(op->flags)))
		return -EINVAL;
	return (def->uses ? check_fields(def, op) : 0) ?: kshelf_need(handle, def->rights);
}

static int run_op(struct kshelf_request *request, const struct cache_op_def *def,
		  struct ksc_call *call, u8 short_key[SHORT_KEY])
{
	const struct kshelf_cache_op *op = call->op;
	int ret = check_op(request->handle, def, op);
	void *key = short_key;
	u32 len = op->key_len;

	if (unlikely(ret))
		return ret;
	if (unlikely(len > SHORT_KEY)) {
		key = kshelf_user_dup(op->key, len);
		if (IS_ERR(key))
			return PTR_ERR(key);
	} else if (copy_from_user(short_key, kshelf_user_ptr(op->key), len)) {
		return -EFAULT;
	}
	ksc_key_init(cache_of(request), &call->key, key, len);

	do {
		call->room = kshelf_output_room(&request->out);
		ret = INDIRECT_CALL_2(def->execute, op_get, op_set, request, call);
		if (likely(ret != KSHELF_FROZEN))
			break;
		call->now = KSHELF_CLOCK;
		ret = kshelf_handle_wait(request->handle);
	} while (!ret);

	if (unlikely(len > SHORT_KEY))
		kvfree(key);
	return ret;
}

/* Runs the leading ops that have one code. Returns how many, -ERESTARTSYS or BUFFER_FAULT. */
static int run_alike(struct kshelf_request *request, const struct cache_op_def *def,
		     const struct kshelf_cache_op *ops, struct kshelf_cache_reply *replies,
		     unsigned int count)
{
	struct ksc_call call = { .now = KSHELF_CLOCK, .gfp = KSHELF_GFP_USER };
	unsigned long tick = jiffies;
	unsigned int done = 0;
	u8 short_key[SHORT_KEY];
	int ret;

	/* Gets share one exact reading of the clock, so a run that is held up ends. */
	do {
		call.op = &ops[done];
		call.reply = &replies[done];
		ret = run_op(request, def, &call, short_key);
		if (unlikely(ret == BUFFER_FAULT))
			return ret;
		if (unlikely(ret == -ERESTARTSYS))
			return (int)done ?: ret;
		replies[done++].outcome.error = ret;
	} while (done < count && ops[done].code == ops->code &&
		 !(ret && request->stop_on_error) && time_is_after_eq_jiffies(tick));

	return kshelf_output_flush(&request->out) ? BUFFER_FAULT : done;
}

static __flatten int run_ops(struct kshelf_request *request, const void *first, void *replies,
			     unsigned int count)
{
	const struct kshelf_cache_op *ops = first;
	const struct cache_op_def *def = def_of(ops->code);
	bool changes = def->rights & KSHELF_WRITE;
	u32 used = request->out.used;
	int done;

	/* What both reads and changes may wait, or return a value that cannot be taken back. */
	if (def->rights == READ_WRITE && ops->code != KSHELF_CACHE_INCR)
		count = 1;
	if (changes)
		count = kshelf_writable_replies(request, count);
	if (unlikely(!count))
		return -EFAULT;

	/* After a fault, going on alone finds the op whose fault it is. */
	while (unlikely((done = run_alike(request, def, ops, replies, count)) == BUFFER_FAULT)) {
		kshelf_output_rewind(&request->out, used);
		memset(replies, 0, count * REPLY_SIZE);
		if (count == 1)
			return kshelf_refuse(request, replies, REPLY_SIZE, -EFAULT);
		count = 1;
	}
	if (unlikely(done < 0))
		return done;
	/* A claim that gives no token has only read. */
	if (ops->code == KSHELF_CACHE_CLAIM)
		changes = ((struct kshelf_cache_reply *)replies)->token;
	return kshelf_publish(request, replies, REPLY_SIZE, done) && !changes ? -EFAULT : done;
}

static long run_call(struct kshelf_handle *handle, const struct kshelf_cache_call *call,
		     void __user *arg)
{
	struct kshelf_request request = kshelf_request_for(handle, &call->call);
	struct kshelf_cache_reply reply = {};
	int ran = run_ops(&request, &call->op, &reply, 1);

	return kshelf_call_end(&request, &call->call, arg, ran, &reply.outcome);
}

__flatten long kshelf_cache_call(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_cache_call call;

	return kshelf_arg_in(&call, sizeof(call), KSHELF_CACHE_CALL_MIN_SIZE, arg) ?:
	       kshelf_check_call(&call.call, KSHELF_CACHE_REPLY_MIN_SIZE) ?:
	       run_call(handle, &call, arg);
}

long kshelf_cache_batch(struct kshelf_ucmd *ucmd)
{
	static const struct kshelf_batch_ops kind = {
		.op_size = sizeof(struct kshelf_cache_op),
		.min_op_size = KSHELF_CACHE_OP_MIN_SIZE,
		.reply_size = REPLY_SIZE,
		.min_reply_size = KSHELF_CACHE_REPLY_MIN_SIZE,
		.run = run_ops,
	};

	return kshelf_run_batch(ucmd, &kind);
}
