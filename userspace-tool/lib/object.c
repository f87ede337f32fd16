// SPDX-License-Identifier: MIT
/* Calls on a handle of either kind. */
#include <stdlib.h>
#include <unistd.h>

#include "handle.h"

int kshelf_from_fd(int fd, struct kshelf_object **object)
{
	struct kshelf_object handle = { .fd = fd };
	struct kshelf_description description;
	int ret = kshelf_describe(&handle, &description);

	if (ret)
		return ret;
	handle.kind = description.kind;

	*object = malloc(sizeof(**object));
	if (!*object)
		return -ENOMEM;
	**object = handle;
	return 0;
}

void kshelf_close(struct kshelf_object *object)
{
	if (!object)
		return;
	handle_unmap(object);
	close(object->fd);
	free(object);
}

int kshelf_fd(const struct kshelf_object *object)
{
	return object->fd;
}

int kshelf_describe_sized(struct kshelf_object *object, struct kshelf_description *description,
			  size_t description_size)
{
	return request_output(object->fd, KSHELF_IOC_DESCRIBE, description, description_size);
}

int kshelf_configure_sized(struct kshelf_object *object, const struct kshelf_config *config,
			   unsigned int *limit, size_t config_size)
{
	const size_t head = offsetof(struct kshelf_configure, config);
	union {
		char bytes[MAX_STRUCT_SIZE];
		struct kshelf_configure change;
	} arg = { { 0 } };
	int ret;

	if (config_size > sizeof(arg) - head)
		return -E2BIG;
	arg.change.size = head + config_size;
	memcpy(arg.bytes + head, config, config_size);
	ret = request(object->fd, KSHELF_IOC_CONFIGURE, &arg);
	if (limit)
		*limit = arg.change.limit;
	return ret;
}

int handle_act(struct kshelf_object *object, unsigned long command, unsigned int flags,
	       uint64_t *count)
{
	struct kshelf_action action = { .size = sizeof(action), .flags = flags };
	int ret = request(object->fd, command, &action);

	if (count)
		*count = action.count;
	return ret;
}

int kshelf_flush(struct kshelf_object *object, unsigned int flags, uint64_t *count)
{
	return handle_act(object, KSHELF_IOC_FLUSH, flags, count);
}

int kshelf_remove(struct kshelf_object *object, unsigned int flags)
{
	return handle_act(object, KSHELF_IOC_REMOVE, flags, NULL);
}

int kshelf_freeze(struct kshelf_object *object)
{
	return handle_act(object, KSHELF_IOC_FREEZE, 0, NULL);
}

int kshelf_thaw(struct kshelf_object *object)
{
	return handle_act(object, KSHELF_IOC_THAW, 0, NULL);
}

int kshelf_link(struct kshelf_object *object)
{
	return handle_act(object, KSHELF_IOC_LINK, 0, NULL);
}

int kshelf_advance(struct kshelf_object *object, uint64_t last)
{
	struct kshelf_action action = { .size = sizeof(action), .count = last };

	return request(object->fd, KSHELF_IOC_ADVANCE, &action);
}

int handle_batch(struct kshelf_object *object, const void *ops, size_t op_size, void *replies,
		 size_t reply_size, size_t count, struct kshelf_io *io)
{
	struct kshelf_batch batch = {
		.size = sizeof(batch),
		.count = saturate(count),
		.op_size = saturate(op_size),
		.reply_size = saturate(reply_size),
		.ops = KSHELF_PTR(ops),
		.replies = KSHELF_PTR(replies),
	};
	int ret;

	if (!count)
		return 0;
	if (io) {
		batch.flags = io->flags;
		batch.buffer = KSHELF_PTR(io->buf);
		batch.buffer_size = saturate(io->size);
		batch.wait_ns = io->wait_ns;
	}
	ret = request(object->fd, KSHELF_IOC_BATCH, &batch);
	if (io)
		io->wait_ns = batch.wait_ns;
	return ret;
}

int handle_list(struct kshelf_object *object, unsigned long command, struct kshelf_list *walk,
		size_t walk_size, void *items, size_t item_size, size_t count)
{
	walk->size = saturate(walk_size);
	walk->items = KSHELF_PTR(items);
	walk->item_size = saturate(item_size);
	walk->count = count < KSHELF_MAX_BATCH ? count : KSHELF_MAX_BATCH;
	return request(object->fd, command, walk);
}
