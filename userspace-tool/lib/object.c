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
	close(object->fd);
	free(object);
}

int kshelf_fd(const struct kshelf_object *object)
{
	return object->fd;
}

int kshelf_describe(struct kshelf_object *object, struct kshelf_description *description)
{
	*description = (struct kshelf_description){ .size = sizeof(*description) };
	return request(object->fd, KSHELF_IOC_DESCRIBE, description);
}

int kshelf_configure(struct kshelf_object *object, const struct kshelf_config *config,
		     unsigned int *limit)
{
	struct kshelf_configure change = { .size = sizeof(change), .config = *config };
	int ret = request(object->fd, KSHELF_IOC_CONFIGURE, &change);

	if (limit)
		*limit = change.limit;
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

int handle_batch(struct kshelf_object *object, const void *ops, size_t op_size, void *replies,
		 size_t reply_size, size_t count, struct kshelf_io *io)
{
	struct kshelf_batch batch = {
		.size = sizeof(batch),
		.count = saturate(count),
		.op_size = op_size,
		.reply_size = reply_size,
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
		void *items, size_t item_size, size_t count)
{
	walk->size = sizeof(*walk);
	walk->items = KSHELF_PTR(items);
	walk->item_size = item_size;
	walk->count = count < KSHELF_MAX_BATCH ? count : KSHELF_MAX_BATCH;
	return request(object->fd, command, walk);
}
