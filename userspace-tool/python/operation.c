// SPDX-License-Identifier: MIT
/* Any data operation, alone or in a batch, for the typed layer to build on. */
#include "operation.h"

char *spare_buffer;

static const struct signature signatures[] = {
	[false] = { "operation", queue_op_fields, 0, 0, ALL_FIELDS },
	[true] = { "operation", cache_op_fields, 0, 0, ALL_FIELDS },
};

static bool is_cache(struct handle *self)
{
	return PyObject_TypeCheck(&self->ob_base, &cache_type);
}

static int finish_op(bool cache, struct operation *op, uint32_t flags)
{
	if (!cache)
		return queue_finish_op(&op->queue, flags);
	op->cache.flags |= flags;
	return 0;
}

static unsigned int code_of(bool cache, const struct operation *op)
{
	return cache ? op->cache.code : op->queue.code;
}

static PyObject *run_one(struct handle *self, bool cache, struct call *call)
{
	bool has_value = !cache || !(call->op.cache.flags & KSHELF_NO_VALUE);
	struct kshelf_io *io = &call->op.io;
	PyObject *result = NULL;
	ssize_t ret;

	io->buf = buffer_get();
	if (!io->buf)
		return NULL;
	io->size = KSHELF_MAX_VALUE;
	ret = handle_run(self, cache ? cache_call : queue_call, call);
	if (ret != RAISED) {
		call->reply->outcome.error = Py_MIN(ret, 0);
		result = reply_new(cache, code_of(cache, &call->op), call->reply, io->buf,
				   has_value ? Py_MAX(ret, 0) : 0);
	}
	buffer_put(io->buf);
	return result;
}

/* _call(**op) returns the reply, also that of an operation that failed. */
PyObject *operation_call(struct handle *self, PyObject *const *values, Py_ssize_t count,
			 PyObject *keywords)
{
	struct arguments arguments = { values, count, keywords };
	union any_reply reply = { .queue = { } };
	struct call call = { .reply = &reply };
	struct input input = { .target = &call.op };
	bool cache = is_cache(self);
	PyObject *result = NULL;

	if (!input_parse(&input, &signatures[cache], &arguments) &&
	    !finish_op(cache, &call.op, input.flags))
		result = run_one(self, cache, &call);
	Py_XDECREF(input.copies);
	return result;
}

/* Operations that are alike but for the arguments in @columns, a dict of tuples. */
struct batch {
	bool cache;
	struct operation common;
	struct input input;
	PyObject *columns;
	Py_ssize_t count;
	size_t op_size, reply_size;
	void *ops, *replies;
};

static int fill_op(struct batch *batch, Py_ssize_t row)
{
	struct operation op = batch->common;
	struct input input = batch->input;
	Py_ssize_t position = 0;
	PyObject *name, *column;
	int ret = 0;

	input.target = &op;
	while (!ret && PyDict_Next(batch->columns, &position, &name, &column)) {
		PyObject *value = PyTuple_GetItem(column, row);

		ret = value ? input_set(&input, &signatures[batch->cache], name, value) : -1;
	}
	batch->input.copies = input.copies;
	if (ret || finish_op(batch->cache, &op, input.flags))
		return -1;
	memcpy(batch->ops + row * batch->op_size, &op, batch->op_size);
	return 0;
}

static ssize_t call_batch(struct kshelf_object *object, void *arg)
{
	struct batch *batch = arg;

	if (batch->cache)
		return kshelf_cache_op_batch(kshelf_as_cache(object), batch->ops, batch->replies,
					     batch->count, &batch->common.io);
	return kshelf_queue_op_batch(kshelf_as_queue(object), batch->ops, batch->replies,
				     batch->count, &batch->common.io);
}

static PyObject *run_batch(struct handle *self, struct batch *batch)
{
	unsigned int code = code_of(batch->cache, &batch->common);
	const char *buffer = batch->common.io.buf;
	PyObject *replies;
	ssize_t ran;

	for (Py_ssize_t row = 0; row < batch->count; row++) {
		if (fill_op(batch, row))
			return NULL;
	}
	ran = handle_run(self, call_batch, batch);
	if (ran < 0)
		return handle_raise(self, ran, 0, code);

	replies = PyList_New(ran);
	for (ssize_t row = 0; replies && row < ran; row++) {
		const union any_reply *reply = batch->replies + row * batch->reply_size;
		const struct kshelf_outcome *outcome = &reply->outcome;
		PyObject *item = reply_new(batch->cache, code, reply, buffer + outcome->offset,
					   outcome->error ? 0 : outcome->len);

		if (item)
			PyList_SET_ITEM(replies, row, item);
		else
			Py_CLEAR(replies);
	}
	return replies;
}

static PyObject *run_with_memory(struct handle *self, struct batch *batch)
{
	struct kshelf_io *io = &batch->common.io;
	PyObject *result = NULL;

	batch->op_size = batch->cache ? sizeof(batch->common.cache) : sizeof(batch->common.queue);
	batch->reply_size = batch->cache ? sizeof(struct kshelf_cache_reply) :
					   sizeof(struct kshelf_queue_reply);
	batch->ops = PyMem_Malloc(batch->count * (batch->op_size + batch->reply_size));
	if (!batch->ops)
		return PyErr_NoMemory();
	batch->replies = batch->ops + batch->count * batch->op_size;

	io->size = KSHELF_MAX_VALUE;
	io->buf = buffer_get();
	if (io->buf) {
		result = run_batch(self, batch);
		buffer_put(io->buf);
	}
	PyMem_Free(batch->ops);
	return result;
}

/* _batch((count, columns, stop_on_error), **op) returns the replies of the operations that ran. */
PyObject *operation_batch(struct handle *self, PyObject *const *values, Py_ssize_t count,
			  PyObject *keywords)
{
	struct arguments arguments = { values + 1, count - 1, keywords };
	struct batch batch = { .cache = is_cache(self), .input.target = &batch.common };
	PyObject *result = NULL;
	int stop;

	if (!count)
		return PyErr_Format(PyExc_TypeError, "_batch() needs a count and columns");
	if (!PyArg_Parse(values[0], "(nO!p)", &batch.count, &PyDict_Type, &batch.columns, &stop))
		return NULL;
	batch.common.io.flags = stop ? KSHELF_BATCH_STOP_ON_ERROR : 0;
	if (batch.count < 1 || batch.count > KSHELF_MAX_BATCH)
		return PyErr_Format(PyExc_ValueError, "a batch has 1 to %d operations",
				    KSHELF_MAX_BATCH);
	if (!input_parse(&batch.input, &signatures[batch.cache], &arguments))
		result = run_with_memory(self, &batch);
	Py_XDECREF(batch.input.copies);
	return result;
}
