/* SPDX-License-Identifier: MIT */
/* A handle as a Python object, and how a call runs on it. The GIL guards all that is here. */
#ifndef KSHELF_PYTHON_HANDLE_H
#define KSHELF_PYTHON_HANDLE_H

#include "fields.h"

/* A result that is no errno: a Python exception is set. */
#define RAISED		(-4096)

#define FAST_METHOD(name, function, doc) \
	{ name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc }

/**
 * struct handle - the base of kshelf.Cache and kshelf.Queue
 * @ob_base: the Python object
 * @object: the library's handle, which after a close lasts until @calls is 0
 * @open: whether calls may start
 * @calls: the threads that are inside the library with @object
 * @generation: the value of fork_generation for which @calls was counted
 */
struct handle {
	PyObject ob_base;
	struct kshelf_object *object;
	bool open;
	unsigned int calls;
	unsigned int generation;
};

typedef ssize_t (*handle_fn)(struct kshelf_object *object, void *arg);

extern PyTypeObject handle_type, cache_type, queue_type;
extern unsigned int fork_generation;

int handle_init(void);
void handle_close_if_idle(struct handle *self);

/* Raises what the typed layer's _error() makes of @error, and returns NULL. */
PyObject *handle_raise(struct handle *self, ssize_t error, unsigned int limit, unsigned int code);

/* A forked child has none of the threads that its parent had inside a call. */
static inline void handle_notice_fork(struct handle *self)
{
	if (self->generation != fork_generation) {
		self->generation = fork_generation;
		self->calls = 0;
	}
}

/*
 * Runs @fn without the GIL, since even a call with no timeout waits for a frozen object.
 * After a signal it runs Python's handlers, and unless one raises it calls @fn again.
 */
static inline ssize_t handle_run(struct handle *self, handle_fn fn, void *arg)
{
	PyThreadState *thread;
	ssize_t ret;

	do {
		if (!self->open)
			return -EBADF;
		handle_notice_fork(self);
		self->calls++;
		thread = PyEval_SaveThread();
		ret = fn(self->object, arg);
		PyEval_RestoreThread(thread);
		self->calls--;
		if (!self->open)
			handle_close_if_idle(self);
		if (ret != -EINTR)
			return ret;
	} while (!PyErr_CheckSignals());
	return RAISED;
}

/* The methods of handle_type, by file. */
typedef PyObject *fast_method(struct handle *self, PyObject *const *values, Py_ssize_t count,
			      PyObject *keywords);

fast_method control_configure, control_set_quota;
PyObject *control_act(struct handle *self, PyObject *args);
PyObject *control_describe(struct handle *self, PyObject *unused);
PyObject *control_stats(struct handle *self, PyObject *unused);
PyObject *control_writers(struct handle *self, PyObject *unused);

fast_method walk_step;
PyObject *walk_load(struct handle *self, PyObject *args);

fast_method operation_call, operation_batch;

#endif
