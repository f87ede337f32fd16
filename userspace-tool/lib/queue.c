// SPDX-License-Identifier: MIT
/* Calls on a queue. */
#include <stdbool.h>

#include "handle.h"

struct kshelf_queue *kshelf_as_queue(struct kshelf_object *object)
{
	return object && object->kind == KSHELF_QUEUE ? (struct kshelf_queue *)object : NULL;
}

struct kshelf_object *kshelf_queue_object(struct kshelf_queue *queue)
{
	return (struct kshelf_object *)queue;
}

int kshelf_queue_create_sized(const char *name, const struct kshelf_config *config,
			      struct kshelf_queue **queue, size_t config_size)
{
	struct kshelf_object *object = NULL;
	int ret = handle_create(name, KSHELF_QUEUE, config, config_size, &object);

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

static inline ssize_t run_for_reply(struct kshelf_queue *queue, struct kshelf_queue_op op,
				    struct kshelf_queue_reply *reply, size_t reply_size,
				    struct kshelf_io *io)
{
	struct kshelf_queue_call arg = { .call.size = sizeof(arg), .op = op };

	return request_one(queue->object.fd, KSHELF_IOC_QUEUE_CALL, &arg.call, reply, reply_size,
			   io);
}

static inline ssize_t run(struct kshelf_queue *queue, struct kshelf_queue_op op,
			  struct kshelf_io *io)
{
	return run_for_reply(queue, op, NULL, 0, io);
}

ssize_t kshelf_queue_op_ex_sized(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
				 struct kshelf_queue_reply *reply, struct kshelf_io *io,
				 size_t op_size, size_t reply_size)
{
	return request_op(queue->object.fd, KSHELF_IOC_QUEUE_CALL, op, op_size, reply, reply_size,
			  io);
}

int kshelf_queue_op_batch_sized(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
				struct kshelf_queue_reply *replies, size_t count,
				struct kshelf_io *io, size_t op_size, size_t reply_size)
{
	return handle_batch(&queue->object, ops, op_size, replies, reply_size, count, io);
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
	ret = (int)run_for_reply(queue, op, id ? &reply : NULL, sizeof(reply), NULL);
	if (id)
		*id = reply.id;
	return ret;
}

ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_POP };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run(queue, op, &io);
}

ssize_t kshelf_queue_peek(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_PEEK };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run(queue, op, &io);
}

int kshelf_queue_cancel(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_CANCEL, .id = id };

	return (int)run(queue, op, NULL);
}

int kshelf_queue_reprioritize(struct kshelf_queue *queue, uint64_t id, int64_t priority)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_REPRIORITIZE, .id = id, .priority = priority,
	};

	return (int)run(queue, op, NULL);
}

ssize_t kshelf_queue_reserve_sized(struct kshelf_queue *queue, void *buf, size_t size,
				   uint64_t lease_ns, uint64_t wait_ns,
				   struct kshelf_queue_reply *job, size_t reply_size)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_RESERVE, .lease_ns = lease_ns };
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run_for_reply(queue, op, job, reply_size, &io);
}

static struct kshelf_queue_op on_delivery(unsigned int code, const struct kshelf_queue_reply *job)
{
	return (struct kshelf_queue_op){ .code = code, .id = job->id, .token = job->token };
}

int kshelf_queue_ack(struct kshelf_queue *queue, const struct kshelf_queue_reply *job)
{
	return (int)run(queue, on_delivery(KSHELF_QUEUE_ACK, job), NULL);
}

/*
 * The kernel cannot restart a call that has acked, so a stop or a freezer would end its wait with
 * EINTR. The wait is therefore left to a plain reserve, which it can restart.
 */
ssize_t kshelf_queue_ack_reserve_sized(struct kshelf_queue *queue, void *buf, size_t size,
				       uint64_t lease_ns, uint64_t wait_ns,
				       struct kshelf_queue_reply *job, size_t reply_size)
{
	struct kshelf_io io = { .buf = buf, .size = size };
	struct kshelf_queue_op op;
	ssize_t ret;

	if (reply_size < KSHELF_QUEUE_REPLY_MIN_SIZE)
		return -EINVAL;
	op = on_delivery(KSHELF_QUEUE_ACK_RESERVE, job);
	op.lease_ns = lease_ns;
	job->flags = 0;
	ret = run_for_reply(queue, op, job, reply_size, &io);

	/* Even with no wait it can be interrupted, if the queue was frozen right after the ack. */
	if (job->flags & KSHELF_REPLY_ACKED && (ret == -EINTR || (ret == -EAGAIN && wait_ns))) {
		ret = kshelf_queue_reserve_sized(queue, buf, size, lease_ns, wait_ns, job,
						 reply_size);
		job->flags |= KSHELF_REPLY_ACKED;
		job->outcome.error = ret < 0 ? (int32_t)ret : 0;
	}
	return ret;
}

int kshelf_queue_release(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			 uint64_t delay_ns, int32_t status)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_RELEASE, job);

	op.delay_ns = delay_ns;
	op.status = status;
	return (int)run(queue, op, NULL);
}

int kshelf_queue_extend(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			uint64_t lease_ns)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_EXTEND, job);

	op.lease_ns = lease_ns;
	return (int)run(queue, op, NULL);
}

static int run_with_note(struct kshelf_queue *queue, struct kshelf_queue_op op, const void *note,
			 size_t len)
{
	op.flags = KSHELF_WITH_NOTE;
	op.value = KSHELF_PTR(note);
	op.len = saturate(len);
	return (int)run(queue, op, NULL);
}

int kshelf_queue_complete(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			  const void *result, size_t len)
{
	return run_with_note(queue, on_delivery(KSHELF_QUEUE_ACK, job), result, len);
}

int kshelf_queue_fail(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
		      uint64_t delay_ns, int32_t status, const void *reason, size_t len)
{
	struct kshelf_queue_op op = on_delivery(KSHELF_QUEUE_RELEASE, job);

	op.delay_ns = delay_ns;
	op.status = status;
	return run_with_note(queue, op, reason, len);
}

static struct kshelf_queue_op inquiry(unsigned int code, uint64_t id, bool with_note)
{
	return (struct kshelf_queue_op){
		.code = code, .flags = with_note ? 0 : KSHELF_NO_NOTE, .id = id,
	};
}

ssize_t kshelf_queue_status_sized(struct kshelf_queue *queue, uint64_t id, void *buf, size_t size,
				  struct kshelf_queue_reply *reply, size_t reply_size)
{
	struct kshelf_io io = { .buf = buf, .size = size };

	return run_for_reply(queue, inquiry(KSHELF_QUEUE_STATUS, id, buf), reply, reply_size, &io);
}

ssize_t kshelf_queue_wait_sized(struct kshelf_queue *queue, uint64_t id, void *buf, size_t size,
				uint64_t wait_ns, struct kshelf_queue_reply *reply,
				size_t reply_size)
{
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };

	return run_for_reply(queue, inquiry(KSHELF_QUEUE_AWAIT, id, buf), reply, reply_size, &io);
}

int kshelf_queue_watch(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_watch watch = { .size = sizeof(watch), .id = id };

	return request(queue->object.fd, KSHELF_IOC_QUEUE_WATCH, &watch);
}

int kshelf_queue_retry(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_op op = { .code = KSHELF_QUEUE_RETRY, .id = id };

	return (int)run(queue, op, NULL);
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

int kshelf_queue_pause(struct kshelf_queue *queue)
{
	return handle_act(&queue->object, KSHELF_IOC_QUEUE_PAUSE, 0, NULL);
}

int kshelf_queue_resume(struct kshelf_queue *queue)
{
	return handle_act(&queue->object, KSHELF_IOC_QUEUE_RESUME, 0, NULL);
}

int kshelf_queue_set_quota_sized(struct kshelf_queue *queue, struct kshelf_set_quota *change,
				 size_t change_size)
{
	change->size = saturate(change_size);
	return request(queue->object.fd, KSHELF_IOC_QUEUE_QUOTA, change);
}

int kshelf_queue_stats_sized(struct kshelf_queue *queue, struct kshelf_queue_stats *stats,
			     size_t stats_size)
{
	return request_output(queue->object.fd, KSHELF_IOC_QUEUE_STATS, stats, stats_size);
}

int kshelf_queue_list_sized(struct kshelf_queue *queue, struct kshelf_list *walk,
			    struct kshelf_queue_item *items, size_t count, size_t walk_size,
			    size_t item_size)
{
	return handle_list(&queue->object, KSHELF_IOC_LIST, walk, walk_size, items, item_size,
			   count);
}

int kshelf_queue_tenants_sized(struct kshelf_queue *queue, struct kshelf_list *walk,
			       struct kshelf_tenant_item *items, size_t count, size_t walk_size,
			       size_t item_size)
{
	return handle_list(&queue->object, KSHELF_IOC_QUEUE_TENANTS, walk, walk_size, items,
			   item_size, count);
}

int kshelf_queue_load_sized(struct kshelf_queue *queue, const struct kshelf_queue_item *items,
			    size_t count, const void *buffer, unsigned int *limit, size_t item_size)
{
	struct kshelf_load load = {
		.size = sizeof(load),
		.count = count < KSHELF_MAX_BATCH ? count : KSHELF_MAX_BATCH,
		.item_size = saturate(item_size),
		.items = KSHELF_PTR(items),
		.buffer = KSHELF_PTR(buffer),
	};
	int ret = count ? request(queue->object.fd, KSHELF_IOC_QUEUE_LOAD, &load) : 0;

	if (limit)
		*limit = load.limit;
	return ret;
}
