/* SPDX-License-Identifier: MIT */
/* What the library's files share: the handle, and the forms of an ioctl on it. */
#ifndef KSHELF_HANDLE_H
#define KSHELF_HANDLE_H

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include <linux/kshelf_window.h>

#include "kshelf.h"

/* The most that a caller's struct may have grown to, where the library has to copy it. */
#define MAX_STRUCT_SIZE	512

/* Threads can share it: only window.c changes it once it is open, and does so atomically. */
struct kshelf_object {
	int fd;
	unsigned int kind;
	unsigned int gets;
	struct window *window;
};

struct kshelf_queue {
	struct kshelf_object object;
};

struct kshelf_cache {
	struct kshelf_object object;
};

/* A length past 32 bits must stay too long, not wrap to a short one. */
static inline uint32_t saturate(size_t len)
{
	return len < UINT32_MAX ? len : UINT32_MAX;
}

static inline int request(int fd, unsigned long command, void *arg)
{
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

/* Runs the single operation that follows @call, whose size is set. */
static inline ssize_t request_one(int fd, unsigned long command, struct kshelf_call *call,
				  void *reply, size_t reply_size, struct kshelf_io *io)
{
	int ret;

	if (reply) {
		call->reply = KSHELF_PTR(reply);
		call->reply_size = saturate(reply_size);
	}
	if (io) {
		call->buffer = KSHELF_PTR(io->buf);
		call->buffer_size = saturate(io->size);
		call->wait_ns = io->wait_ns;
	}
	ret = request(fd, command, call);
	if (io)
		io->wait_ns = call->wait_ns;
	return ret;
}

/* For a struct that starts with its size and is otherwise output. */
static inline int request_output(int fd, unsigned long command, void *arg, size_t size)
{
	if (size < sizeof(uint32_t))
		return -EINVAL;
	memset(arg, 0, size);
	*(uint32_t *)arg = saturate(size);
	return request(fd, command, arg);
}

/* Runs a caller's operation, of whatever size. */
static inline ssize_t request_op(int fd, unsigned long command, const void *op, size_t op_size,
				 void *reply, size_t reply_size, struct kshelf_io *io)
{
	struct {
		struct kshelf_call call;
		char op[MAX_STRUCT_SIZE];
	} arg;

	if (op_size > sizeof(arg.op))
		return -E2BIG;
	arg.call = (struct kshelf_call){ .size = sizeof(arg.call) + op_size };
	memcpy(arg.op, op, op_size);
	return request_one(fd, command, &arg.call, reply, reply_size, io);
}

/* The static library keeps these to itself too: see build.mk. */
#pragma GCC visibility push(hidden)
int handle_create(const char *name, unsigned int kind, const struct kshelf_config *config,
		  size_t config_size, struct kshelf_object **object);
int handle_open(const char *name, unsigned int kind, unsigned int rights,
		struct kshelf_object **object);
int handle_act(struct kshelf_object *object, unsigned long command, unsigned int flags,
	       uint64_t *count);
int handle_batch(struct kshelf_object *object, const void *ops, size_t op_size, void *replies,
		 size_t reply_size, size_t count, struct kshelf_io *io);
int handle_list(struct kshelf_object *object, unsigned long command, struct kshelf_list *walk,
		size_t walk_size, void *items, size_t item_size, size_t count);
ssize_t handle_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
		   size_t size, unsigned int flags);
void handle_unmap(struct kshelf_object *object);
#pragma GCC visibility pop

#endif
