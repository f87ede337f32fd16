// SPDX-License-Identifier: MIT
/* Calls on a queue. */
#include "handle.h"

struct kshelf_queue *kshelf_as_queue(struct kshelf_object *object)
{
	return object && object->kind == KSHELF_QUEUE ? (struct kshelf_queue *)object : NULL;
}

struct kshelf_object *kshelf_queue_object(struct kshelf_queue *queue)
{
	return (struct kshelf_object *)queue;
}

int kshelf_queue_create(const char *name, const struct kshelf_config *config,
			struct kshelf_queue **queue)
{
	struct kshelf_object *object = NULL;
	int ret = handle_create(name, KSHELF_QUEUE, config, &object);

	*queue = kshelf_as_queue(object);
	return ret;
}

int kshelf_queue_open(const char *name, unsigned int rights, struct kshelf_queue **queue)
{
	struct kshelf_object *object = NULL;
	int ret = handle_open(name, KSHELF_QUEUE, rights, &object);

	*queue = kshelf_as_queue(object);
	return ret;
}

void kshelf_queue_close(struct kshelf_queue *queue)
{
	kshelf_close(kshelf_queue_object(queue));
}

int kshelf_queue_fd(const struct kshelf_queue *queue)
{
	return queue->object.fd;
}

static inline ssize_t run(struct kshelf_queue *queue, struct kshelf_queue_op op,
			  struct kshelf_queue_reply *reply, struct kshelf_io *io)
{
	struct kshelf_queue_call arg = { .call.size = sizeof(arg), .op = op };

	return request_one(queue->object.fd, KSHELF_IOC_QUEUE_CALL, &arg.call, reply,
			   sizeof(*reply), io);
}

ssize_t kshelf_queue_op_ex(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
			   struct kshelf_queue_reply *reply, struct kshelf_io *io)
{
	return run(queue, *op, reply, io);
}

int kshelf_queue_op_batch(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
			  struct kshelf_queue_reply *replies, size_t count, struct kshelf_io *io)
{
	return handle_batch(&queue->object, ops, sizeof(*ops), replies, sizeof(*replies), count,
			    io);
}

int kshelf_queue_push(struct kshelf_queue *queue, int64_t priority, const void *value, size_t len,
		      uint64_t *id)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH,
		.len = saturate(len),
		.value = KSHELF_PTR(value),
		.priority = priority,
	};
	struct kshelf_queue_reply reply;
	int ret;

	reply.id = 0;
	ret = (int)run(queue, op, id ? &reply : NULL, NULL);
	if (id)
		*id = reply.id;
	return ret;
}

ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_POP };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run(queue, op, NULL, &io);
}

ssize_t kshelf_queue_peek(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_PEEK };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run(queue, op, NULL, &io);
}

int kshelf_queue_cancel(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_CANCEL, .id = id };

	return (int)run(queue, op, NULL, NULL);
}

int kshelf_queue_reprioritize(struct kshelf_queue *queue, uint64_t id, int64_t priority)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_REPRIORITIZE, .id = id, .priority = priority,
	};

	return (int)run(queue, op, NULL, NULL);
}

ssize_t kshelf_queue_reserve(struct kshelf_queue *queue, void *buf, size_t size, uint64_t lease_ns,
			     uint64_t wait_ns, struct kshelf_queue_reply *job)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_RESERVE, .lease_ns = lease_ns };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run(queue, op, job, &io);
}

static struct kshelf_queue_op on_delivery(unsigned int code, const struct kshelf_queue_reply *job)
{
	return (struct kshelf_queue_op){ .code = code, .id = job->id, .token = job->token };
}

int kshelf_queue_ack(struct kshelf_queue *queue, const struct kshelf_queue_reply *job)
{
	return (int)run(queue, on_delivery(KSHELF_QUEUE_ACK, job), NULL, NULL);
}

ssize_t kshelf_queue_ack_reserve(struct kshelf_queue *queue, void *buf, size_t size,
				 uint64_t lease_ns, uint64_t wait_ns,
				 struct kshelf_queue_reply *job)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_ACK_RESERVE, job);
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	op.lease_ns = lease_ns;
	job->flags = 0;
	return run(queue, op, job, &io);
}

int kshelf_queue_release(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			 uint64_t delay_ns, int32_t status)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_RELEASE, job);

	op.delay_ns = delay_ns;
	op.status = status;
	return (int)run(queue, op, NULL, NULL);
}

int kshelf_queue_extend(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			uint64_t lease_ns)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_EXTEND, job);

	op.lease_ns = lease_ns;
	return (int)run(queue, op, NULL, NULL);
}

int kshelf_queue_retry(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_RETRY, .id = id };

	return (int)run(queue, op, NULL, NULL);
}

int kshelf_queue_retry_all(struct kshelf_queue *queue, uint64_t *count)
{
	return handle_act(&queue->object, KSHELF_IOC_QUEUE_RETRY_ALL, 0, count);
}

int kshelf_queue_seal(struct kshelf_queue *queue)
{
	return handle_act(&queue->object, KSHELF_IOC_QUEUE_SEAL, 0, NULL);
}

int kshelf_queue_unseal(struct kshelf_queue *queue)
{
	return handle_act(&queue->object, KSHELF_IOC_QUEUE_UNSEAL, 0, NULL);
}

int kshelf_queue_set_quota(struct kshelf_queue *queue, struct kshelf_set_quota *change)
{
	change->size = sizeof(*change);
	return request(queue->object.fd, KSHELF_IOC_QUEUE_QUOTA, change);
}

int kshelf_queue_stats(struct kshelf_queue *queue, struct kshelf_queue_stats *stats)
{
	*stats = (struct kshelf_queue_stats){ .size = sizeof(*stats) };
	return request(queue->object.fd, KSHELF_IOC_QUEUE_STATS, stats);
}

int kshelf_queue_list(struct kshelf_queue *queue, struct kshelf_list *walk,
		      struct kshelf_queue_item *items, size_t count)
{
	return handle_list(&queue->object, KSHELF_IOC_LIST, walk, items, sizeof(*items), count);
}

int kshelf_queue_tenants(struct kshelf_queue *queue, struct kshelf_list *walk,
			 struct kshelf_tenant_item *items, size_t count)
{
	return handle_list(&queue->object, KSHELF_IOC_QUEUE_TENANTS, walk, items, sizeof(*items),
			   count);
}
