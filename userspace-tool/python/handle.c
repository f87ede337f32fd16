// SPDX-License-Identifier: MIT
/* The life of a handle: opening, closing and forks. */
#include "handle.h"

#include <fcntl.h>
#include <pthread.h>

unsigned int fork_generation;

static void count_fork(void)
{
	fork_generation++;
}

int handle_init(void)
{
	if (!pthread_atfork(NULL, NULL, count_fork))
		return 0;
	PyErr_NoMemory();
	return -1;
}

PyObject *handle_raise(struct handle *self, ssize_t error, unsigned int limit, unsigned int code)
{
	PyObject *exception;

	if (error == RAISED)
		return NULL;
	exception = PyObject_CallMethod(&self->ob_base, "_error", "nII", -error, limit, code);
	if (exception) {
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
		Py_DECREF(exception);
	}
	return NULL;
}

void handle_close_if_idle(struct handle *self)
{
	struct kshelf_object *object = self->object;
	PyThreadState *thread;

	handle_notice_fork(self);
	if (self->calls || !object)
		return;
	self->object = NULL;
	/* The last close of an object with no name frees all its entries. */
	thread = PyEval_SaveThread();
	kshelf_close(object);
	PyEval_RestoreThread(thread);
}

static unsigned int kind_of(struct handle *self)
{
	return PyObject_TypeCheck(&self->ob_base, &cache_type) ? KSHELF_CACHE : KSHELF_QUEUE;
}

/* Takes over @object, unless that is of the wrong kind or this handle is taken. */
static PyObject *attach(struct handle *self, struct kshelf_object *object)
{
	bool is_cache = kshelf_as_cache(object);

	if (self->object || is_cache != (kind_of(self) == KSHELF_CACHE)) {
		kshelf_close(object);
		return handle_raise(self, self->object ? -EISCONN : -EPROTOTYPE, 0, 0);
	}
	self->object = object;
	self->open = true;
	Py_RETURN_NONE;
}

static int open_object(const char *name, struct kshelf_open *request,
		       struct kshelf_object **object)
{
	PyThreadState *thread;
	int ret;

	do {
		thread = PyEval_SaveThread();
		ret = kshelf_open_ex(name, request, object);
		PyEval_RestoreThread(thread);
		if (ret != -EINTR)
			return ret;
	} while (!PyErr_CheckSignals());
	return RAISED;
}

/* _open((name, flags, rights), **settings) returns whether it made the object. */
static PyObject *handle_open(struct handle *self, PyObject *const *values, Py_ssize_t count,
			     PyObject *keywords)
{
	static const struct signature signature = { "open", config_fields, 0, 0, ALL_FIELDS };
	struct kshelf_open request = { .kind = kind_of(self) };
	struct input input = { .target = &request.config };
	struct kshelf_object *object;
	PyObject *attached;
	const char *name;
	int ret;

	if (!count)
		return PyErr_Format(PyExc_TypeError, "_open() needs a name, flags and rights");
	if (!PyArg_Parse(values[0], "(zII)", &name, &request.flags, &request.rights) ||
	    input_parse(&input, &signature, &(struct arguments){ values + 1, count - 1, keywords }))
		return NULL;
	request.config.fields = input.flags;
	ret = open_object(name, &request, &object);
	if (ret)
		return handle_raise(self, ret, request.limit, 0);
	attached = attach(self, object);
	if (!attached)
		return NULL;
	Py_DECREF(attached);
	return PyBool_FromLong(request.created);
}

/* Works on a duplicate, so that the caller's descriptor stays the caller's whatever happens. */
static PyObject *handle_adopt(struct handle *self, PyObject *file)
{
	int ret, fd = PyObject_AsFileDescriptor(file);
	struct kshelf_object *object;

	if (fd < 0)
		return NULL;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return PyErr_SetFromErrno(PyExc_OSError);
	ret = kshelf_from_fd(fd, &object);
	if (ret) {
		close(fd);
		return handle_raise(self, ret, 0, 0);
	}
	return attach(self, object);
}

static PyObject *handle_close(struct handle *self, PyObject *unused)
{
	self->open = false;
	handle_close_if_idle(self);
	Py_RETURN_NONE;
}

static PyObject *handle_fileno(struct handle *self, PyObject *unused)
{
	if (!self->open)
		return handle_raise(self, -EBADF, 0, 0);
	return PyLong_FromLong(kshelf_fd(self->object));
}

static PyObject *handle_closed(PyObject *self, void *unused)
{
	return PyBool_FromLong(!((struct handle *)self)->open);
}

static void handle_dealloc(PyObject *self)
{
	kshelf_close(((struct handle *)self)->object);
	Py_TYPE(self)->tp_free(self);
}

static PyMethodDef handle_methods[] = {
	{ "close", (PyCFunction)handle_close, METH_NOARGS,
	  "close($self)\n--\n\nClose the handle, once the calls that other threads are in end." },
	{ "fileno", (PyCFunction)handle_fileno, METH_NOARGS,
	  "fileno($self)\n--\n\nReturn the handle's descriptor, to poll it or to pass it on." },
	{ "__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL },
	FAST_METHOD("_open", handle_open, NULL),
	{ "_adopt", (PyCFunction)handle_adopt, METH_O, NULL },
	{ "_act", (PyCFunction)control_act, METH_VARARGS, NULL },
	{ "_describe", (PyCFunction)control_describe, METH_NOARGS, NULL },
	{ "_writers", (PyCFunction)control_writers, METH_NOARGS, NULL },
	{ "_stats", (PyCFunction)control_stats, METH_NOARGS, NULL },
	FAST_METHOD("_configure", control_configure, NULL),
	FAST_METHOD("_set_quota", control_set_quota, NULL),
	FAST_METHOD("_step", walk_step, NULL),
	{ "_load", (PyCFunction)walk_load, METH_VARARGS, NULL },
	FAST_METHOD("_call", operation_call, NULL),
	FAST_METHOD("_batch", operation_batch, NULL),
	{ }
};

static PyGetSetDef handle_properties[] = {
	{ .name = "closed", .get = handle_closed, .doc = "Whether the handle has been closed." },
	{ }
};

PyTypeObject handle_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "kshelf._kshelf.Handle",
	.tp_basicsize = sizeof(struct handle),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = PyType_GenericNew,
	.tp_dealloc = handle_dealloc,
	.tp_methods = handle_methods,
	.tp_getset = handle_properties,
};
