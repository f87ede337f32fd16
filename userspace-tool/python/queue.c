// SPDX-License-Identifier: MIT
/* A queue's push and pop, which programs call too often for them to pass through Python code. */
#include "operation.h"

#define STRUCT struct operation
const struct field queue_op_fields[] = {
	{ BYTES("value", queue.value, queue.len) },
	{ NUMBER_AS("priority", queue.priority) },
	{ MEMBER("delay", FIELD_DURATION, queue.delay_ns) },
	{ MEMBER("ttl", FIELD_DURATION, queue.ttl_ns), .flag = KSHELF_PUSH_TTL },
	{ BYTES("key", queue.key, queue.key_len), .flag = KSHELF_PUSH_KEY },
	{ SWITCH("unique", KSHELF_PUSH_UNIQUE) },
	{ NUMBER_AS("tenant", queue.tenant), .flag = KSHELF_PUSH_TENANT },
#define TIMEOUT_INDEX	7
	{ MEMBER("timeout", FIELD_DURATION, io.wait_ns) },
	{ NUMBER_AS("code", queue.code) },
	{ NUMBER_AS("id", queue.id) },
	{ NUMBER_AS("token", queue.token) },
	{ MEMBER("lease", FIELD_DURATION, queue.lease_ns) },
	{ BYTES("result", queue.value, queue.len), .flag = KSHELF_WITH_NOTE },
	{ BYTES("reason", queue.value, queue.len), .flag = KSHELF_WITH_NOTE },
	{ NUMBER_AS("status", queue.status) },
	{ SWITCH("untried", KSHELF_RELEASE_UNTRIED) },
	{ SWITCH("fatal", KSHELF_RELEASE_FATAL) },
	{ SWITCH("take_victim", KSHELF_PUSH_TAKE_VICTIM) },
	{ }
};
#undef STRUCT

int queue_finish_op(struct kshelf_queue_op *op, uint32_t flags)
{
	op->flags = flags;
	if (!(flags & KSHELF_PUSH_TTL) || !op->delay_ns || op->ttl_ns > op->delay_ns)
		return 0;
	PyErr_SetString(PyExc_ValueError,
			"ttl must be longer than delay, since both count from the push");
	return -1;
}

ssize_t queue_call(struct kshelf_object *object, void *arg)
{
	struct call *call = arg;

	return kshelf_queue_op_ex(kshelf_as_queue(object), &call->op.queue, &call->reply->queue,
				  &call->op.io);
}

static PyObject *queue_push(struct handle *self, PyObject *const *values, Py_ssize_t count,
			    PyObject *keywords)
{
	static const struct signature signature = {
		"push", queue_op_fields, 1, 2, TIMEOUT_INDEX + 1
	};
	union any_reply reply = { .queue = { } };
	struct call call = { .op.queue.code = KSHELF_QUEUE_PUSH, .reply = &reply };
	struct input input = { .target = &call.op };
	ssize_t ret = RAISED;

	if (!input_parse(&input, &signature, &(struct arguments){ values, count, keywords }) &&
	    !queue_finish_op(&call.op.queue, input.flags))
		ret = handle_run(self, queue_call, &call);
	Py_XDECREF(input.copies);
	if (ret < 0)
		return handle_raise(self, ret, reply.outcome.limit, KSHELF_QUEUE_PUSH);
	return PyLong_FromUnsignedLongLong(reply.queue.id);
}

static ssize_t pop(struct kshelf_object *object, void *arg)
{
	struct operation *op = arg;

	return kshelf_queue_op_ex(kshelf_as_queue(object), &op->queue, NULL, &op->io);
}

static PyObject *queue_pop(struct handle *self, PyObject *const *values, Py_ssize_t count,
			   PyObject *keywords)
{
	static const struct signature signature = {
		"pop", &queue_op_fields[TIMEOUT_INDEX], 0, 1, 1
	};
	struct operation op = {
		.queue.code = KSHELF_QUEUE_POP,
		.io = { .size = KSHELF_MAX_VALUE, .wait_ns = KSHELF_FOREVER },
	};
	struct input input = { .target = &op };
	PyObject *value;
	ssize_t len;

	if (input_parse(&input, &signature, &(struct arguments){ values, count, keywords }))
		return NULL;
	op.io.buf = buffer_get();
	if (!op.io.buf)
		return NULL;
	len = handle_run(self, pop, &op);
	if (len < 0)
		value = handle_raise(self, len, 0, KSHELF_QUEUE_POP);
	else
		value = PyBytes_FromStringAndSize(op.io.buf, len);
	buffer_put(op.io.buf);
	return value;
}

PyDoc_STRVAR(push_doc,
	     "push($self, value, priority=0, *, delay=0, ttl=None, key=None, unique=False, tenant=None, timeout=0)\n--\n\n"
	     "Add an entry and return its id. A lower priority leaves first.\n\n"
	     "While an entry with the key waits, it takes the value and no entry is added;\n"
	     "unique makes the value the key. Raise Full if there is no room within timeout.");
PyDoc_STRVAR(pop_doc,
	     "pop($self, timeout=None)\n--\n\n"
	     "Remove the best ready entry and return its value, or raise Empty after timeout.\n\n"
	     "The entry is lost if the caller then fails: reserve() keeps it until it is done.");

static PyMethodDef queue_methods[] = {
	FAST_METHOD("push", queue_push, push_doc),
	FAST_METHOD("pop", queue_pop, pop_doc),
	{ }
};

PyTypeObject queue_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "kshelf._kshelf.QueueHandle",
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = queue_methods,
};
