// SPDX-License-Identifier: GPL-2.0-only
#include <linux/export.h>

#include "api.h"
#include "../queue/queue.h"
#include "../object/names.h"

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
	return kshelf_remove(ksq_object(queue), false);
}
EXPORT_SYMBOL_GPL(kshelf_queue_remove);

void kshelf_queue_put(struct kshelf_queue *queue)
{
	kshelf_object_put(ksq_object(queue));
}
EXPORT_SYMBOL_GPL(kshelf_queue_put);

/* Every module is this client. It reserves nothing, so nothing in it changes. */
static struct ksq_client root_client = { .any_priority = true, .any_tenant = true };

int kshelf_queue_push_ex(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
			 const void *value, struct kshelf_queue_reply *reply, gfp_t gfp)
{
	struct ksq_call call = { .client = &root_client, .now = KSHELF_CLOCK, .gfp = gfp };
	struct kshelf_outcome *outcome = &reply->outcome;
	struct ksq_entry *draft;

	memset(reply, 0, sizeof(*reply));
	if (op->code != KSHELF_QUEUE_PUSH || op->flags & KSHELF_PUSH_TAKE_VICTIM)
		outcome->error = -EINVAL;
	else
		outcome->error = ksq_check(op, call.now) ?: kshelf_api_check(op->len, gfp);
	if (outcome->error || !ksq_draft(queue, op, &draft, 1, gfp, outcome))
		return outcome->error;

	kshelf_value_write(ksq_value(draft), value);
	ksq_push(queue, &call, op, &draft, reply, 1);
	if (draft)
		ksq_entry_put(queue, draft);
	return outcome->error;
}
EXPORT_SYMBOL_GPL(kshelf_queue_push_ex);

__flatten
int kshelf_queue_push(struct kshelf_queue *queue, s64 priority, const void *value, size_t len,
		      u64 *id, gfp_t gfp)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .len = kshelf_api_len(len), .priority = priority,
	};
	struct kshelf_queue_reply reply;
	int ret = kshelf_queue_push_ex(queue, &op, value, &reply, gfp);

	if (id)
		*id = reply.id;
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_queue_push);

__flatten
ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, u64 wait_ns, gfp_t gfp)
{
	static const struct kshelf_queue_op op = { .code = KSHELF_QUEUE_POP };
	struct kshelf_queue_reply reply = {};
	struct ksq_waiter waiter;
	struct ksq_call call = {
		.client = &root_client,
		.now = KSHELF_CLOCK,
		.gfp = gfp,
		.room = kshelf_api_len(size),
		.waiter = wait_ns ? &waiter : NULL,
	};
	struct ksq_entry *entry;

	might_sleep_if(gfpflags_allow_blocking(gfp));
	if (wait_ns && !gfpflags_allow_blocking(gfp))
		return -EINVAL;
	if (!kshelf_timeout_fits(wait_ns, call.now))
		return -ERANGE;

	if (ksq_take(queue, &call, &op, &entry, &reply, 1) == KSQ_BLOCKED &&
	    ksq_wait(queue, &waiter, &wait_ns))
		return -EINTR;
	if (!entry)
		return reply.outcome.error;

	kshelf_value_read(ksq_value(entry), buf);
	ksq_finish(queue, &call, &op, &entry, &reply, 1, true);
	return reply.outcome.len;
}
EXPORT_SYMBOL_GPL(kshelf_queue_pop);
