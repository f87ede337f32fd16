// SPDX-License-Identifier: GPL-2.0-only
#include <linux/export.h>

#include "api.h"
#include "../queue/queue.h"

struct kshelf_queue *kshelf_queue_create(const char *name, const struct kshelf_config *config,
					 unsigned int flags)
{
	return ksq_of(kshelf_api_create(&ksq_core, name, config, flags));
}
EXPORT_SYMBOL_GPL(kshelf_queue_create);

struct kshelf_queue *kshelf_queue_open(kuid_t owner, const char *name)
{
	return ksq_of(kshelf_api_open(&ksq_core, owner, name));
}
EXPORT_SYMBOL_GPL(kshelf_queue_open);

int kshelf_queue_remove(struct kshelf_queue *queue)
{
	return kshelf_api_remove(ksq_object(queue));
}
EXPORT_SYMBOL_GPL(kshelf_queue_remove);

void kshelf_queue_put(struct kshelf_queue *queue)
{
	kshelf_object_put(ksq_object(queue));
}
EXPORT_SYMBOL_GPL(kshelf_queue_put);

/* Every module is this client. It reserves nothing, so nothing in it changes. */
static struct ksq_client root_client = { .any_priority = true, .any_tenant = true };

static int push_op(struct kshelf_queue *queue, struct ksq_client *client,
		   const struct kshelf_queue_op *op, const struct ksq_bytes *bytes,
		   struct kshelf_queue_reply *reply, gfp_t gfp)
{
	struct ksq_call call = { .client = client, .now = KSHELF_CLOCK, .gfp = gfp };
	int ret = kshelf_api_check(op->len, gfp) ?: ksq_check_push(op, call.now);
	struct ksq_entry *victim;

	if (ret)
		return ret;
	do {
		ret = ksq_push_bytes(queue, &call, op, bytes, reply, &victim);
	} while (kshelf_api_retry(ksq_object(queue), &ret, gfp));
	return ret ?: reply->outcome.error;
}

int kshelf_queue_push_ex(struct kshelf_queue *queue, struct kshelf_push *push, gfp_t gfp)
{
	const struct ksq_bytes bytes = { .key = push->key, .value = push->value };
	const struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH,
		.flags = KSHELF_PUSH_TENANT | (push->ttl_ns ? KSHELF_PUSH_TTL : 0) |
			 (push->key ? KSHELF_PUSH_KEY : 0),
		.len = kshelf_api_len(push->len),
		.key_len = kshelf_api_len(push->key_len),
		.priority = push->priority,
		.delay_ns = push->delay_ns,
		.ttl_ns = push->ttl_ns,
		.tenant = push->tenant,
	};
	struct kshelf_queue_reply reply = {};
	int ret = push_op(queue, &root_client, &op, &bytes, &reply, gfp);

	push->id = reply.id;
	push->victim_id = reply.victim_id;
	push->merged = reply.flags & KSHELF_REPLY_MERGED;
	push->limit = reply.outcome.limit;
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_queue_push_ex);

__flatten
int kshelf_api_push(struct kshelf_queue *queue, struct ksq_client *client, s64 priority,
		    const void *value, size_t len, u64 *id, gfp_t gfp)
{
	const struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .len = kshelf_api_len(len), .priority = priority,
	};
	struct kshelf_queue_reply reply = {};
	int ret = push_op(queue, client, &op, &(struct ksq_bytes){ .value = value }, &reply, gfp);

	if (id)
		*id = reply.id;
	return ret;
}

int kshelf_queue_push(struct kshelf_queue *queue, s64 priority, const void *value, size_t len,
		      u64 *id, gfp_t gfp)
{
	return kshelf_api_push(queue, &root_client, priority, value, len, id, gfp);
}
EXPORT_SYMBOL_GPL(kshelf_queue_push);

/* Returns the value's length, an error, or KSHELF_FROZEN. */
static int pop_value(struct kshelf_queue *queue, struct ksq_call *call, void *buf)
{
	static const struct kshelf_queue_op op = { .code = KSHELF_QUEUE_POP };

	for (;;) {
		struct kshelf_queue_reply reply = {};
		struct ksq_entry *entry;
		int ret = ksq_take(queue, call, &op, &entry, &reply, 1);

		if (ret < 0)
			return ret == -ERESTARTSYS ? -EINTR : ret;
		if (!entry)
			return reply.outcome.error;
		kshelf_span_read(ksq_value(entry), buf);
		if (likely(ksq_finish(queue, call, &op, &entry, &reply, 1, true)))
			return reply.outcome.len;
	}
}

__flatten
ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, u64 wait_ns, gfp_t gfp)
{
	struct ksq_call call = {
		.client = &root_client,
		.now = KSHELF_CLOCK,
		.wait_ns = wait_ns,
		.gfp = gfp,
		.room = kshelf_api_len(size),
	};
	int ret;

	might_sleep_if(gfpflags_allow_blocking(gfp));
	if (wait_ns && !gfpflags_allow_blocking(gfp))
		return -EINVAL;
	if (!kshelf_timeout_fits(wait_ns, call.now))
		return -ERANGE;
	do {
		ret = pop_value(queue, &call, buf);
	} while (kshelf_api_retry(ksq_object(queue), &ret, gfp));
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_queue_pop);
