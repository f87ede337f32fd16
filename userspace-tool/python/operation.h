/* SPDX-License-Identifier: MIT */
/* What the data operations of both kinds share. */
#ifndef KSHELF_PYTHON_OPERATION_H
#define KSHELF_PYTHON_OPERATION_H

#include "handle.h"

union any_reply {
	struct kshelf_outcome outcome;
	struct kshelf_queue_reply queue;
	struct kshelf_cache_reply cache;
};

/* An operation as its arguments give it. After a signal, @io holds the rest of its timeout. */
struct operation {
	union {
		struct kshelf_queue_op queue;
		struct kshelf_cache_op cache;
	};
	struct kshelf_io io;
};

/* A single operation on its way through handle_run(). */
struct call {
	struct operation op;
	union any_reply *reply;
};

/* The arguments of set and of push, followed by those that only the typed layer gives. */
extern const struct field cache_op_fields[], queue_op_fields[];
extern PyTypeObject cache_reply_type, queue_reply_type;

/* These take a struct call. */
ssize_t cache_call(struct kshelf_object *object, void *arg);
ssize_t queue_call(struct kshelf_object *object, void *arg);

/* Completes a queue's operation once its arguments are in. Returns 0, or -1 with an exception. */
int queue_finish_op(struct kshelf_queue_op *op, uint32_t flags);

PyObject *reply_new(bool is_cache, unsigned int code, const union any_reply *reply,
		    const char *value, size_t len);

/*
 * A buffer has room for any value, so no call is repeated for want of it, and costs only the
 * pages that values touch. One is kept between calls; those that overlap allocate theirs.
 */
extern char *spare_buffer;

static inline char *buffer_get(void)
{
	char *buffer = spare_buffer ?: PyMem_RawMalloc(KSHELF_MAX_VALUE);

	spare_buffer = NULL;
	if (!buffer)
		PyErr_NoMemory();
	return buffer;
}

static inline void buffer_put(char *buffer)
{
	if (spare_buffer)
		PyMem_RawFree(buffer);
	else
		spare_buffer = buffer;
}

#endif
