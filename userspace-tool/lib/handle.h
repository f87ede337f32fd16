/* SPDX-License-Identifier: MIT */
/* What the library's files share: the handle, and the forms of an ioctl on it. */
#ifndef KSHELF_HANDLE_H
#define KSHELF_HANDLE_H

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "kshelf.h"

/* Constant once opened, which is what lets threads share it. */
struct kshelf_object {
	int fd;
	unsigned int kind;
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
#if defined(__x86_64__) && defined(__LP64__)
	/* The kernel's result is -errno already, and libc's wrapper is a fiftieth of a call. */
	long ret;

	asm volatile("syscall"
		     : "=a"(ret)
		     : "0"((long)SYS_ioctl), "D"(fd), "S"(command), "d"(arg)
		     : "rcx", "r11", "memory");
	return (int)ret;
#else
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
#endif
}

/* Runs the single operation that follows @call, whose size is set. */
static inline ssize_t request_one(int fd, unsigned long command, struct kshelf_call *call,
				  void *reply, size_t reply_size, struct kshelf_io *io)
{
	int ret;

	if (reply) {
		call->reply = KSHELF_PTR(reply);
		call->reply_size = reply_size;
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

int handle_create(const char *name, unsigned int kind, const struct kshelf_config *config,
		  struct kshelf_object **object);
int handle_open(const char *name, unsigned int kind, unsigned int rights,
		struct kshelf_object **object);
int handle_act(struct kshelf_object *object, unsigned long command, unsigned int flags,
	       uint64_t *count);
int handle_batch(struct kshelf_object *object, const void *ops, size_t op_size, void *replies,
		 size_t reply_size, size_t count, struct kshelf_io *io);
int handle_list(struct kshelf_object *object, unsigned long command, struct kshelf_list *walk,
		void *items, size_t item_size, size_t count);

#endif
