// SPDX-License-Identifier: MIT
/* The reply to a data operation, whose members become Python objects only when they are read. */
#include "operation.h"

#include <structmember.h>

struct reply {
	PyObject ob_base;
	PyObject *value;
	unsigned int code;
	union any_reply of;
};

PyObject *reply_new(bool is_cache, unsigned int code, const union any_reply *reply,
		    const char *value, size_t len)
{
	struct reply *self = PyObject_New(struct reply,
					  is_cache ? &cache_reply_type : &queue_reply_type);

	if (!self)
		return NULL;
	memcpy(&self->of, reply, is_cache ? sizeof(reply->cache) : sizeof(reply->queue));
	self->of.outcome.error = -reply->outcome.error;
	self->code = code;
	self->value = PyBytes_FromStringAndSize(value, len);
	if (self->value)
		return &self->ob_base;
	Py_DECREF(self);
	return NULL;
}

static void reply_dealloc(PyObject *self)
{
	Py_XDECREF(((struct reply *)self)->value);
	PyObject_Free(self);
}

#define READABLE(name, type, member)	{ name, type, offsetof(struct reply, member), READONLY, NULL }
#define OUTCOME_MEMBERS					\
	READABLE("code", T_UINT, code),			\
	READABLE("errno", T_INT, of.outcome.error),	\
	READABLE("limit", T_UINT, of.outcome.limit),	\
	READABLE("value", T_OBJECT_EX, value)

static PyMemberDef cache_reply_members[] = {
	OUTCOME_MEMBERS,
	READABLE("version", T_ULONGLONG, of.cache.version),
	READABLE("ttl_ns", T_ULONGLONG, of.cache.ttl_ns),
	READABLE("token", T_ULONGLONG, of.cache.token),
	READABLE("sum", T_LONGLONG, of.cache.sum),
	{ }
};

static PyMemberDef queue_reply_members[] = {
	OUTCOME_MEMBERS,
	READABLE("id", T_ULONGLONG, of.queue.id),
	READABLE("token", T_ULONGLONG, of.queue.token),
	READABLE("victim_id", T_ULONGLONG, of.queue.victim_id),
	READABLE("priority", T_LONGLONG, of.queue.priority),
	READABLE("tenant", T_UINT, of.queue.tenant),
	READABLE("attempts", T_UINT, of.queue.attempts),
	READABLE("flags", T_UINT, of.queue.flags),
	READABLE("victims", T_UINT, of.queue.victims),
	READABLE("state", T_USHORT, of.queue.state),
	READABLE("failure", T_USHORT, of.queue.failure),
	READABLE("status", T_INT, of.queue.status),
	{ }
};

PyTypeObject cache_reply_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "kshelf._kshelf.CacheReply",
	.tp_basicsize = sizeof(struct reply),
	.tp_dealloc = reply_dealloc,
	.tp_members = cache_reply_members,
};

PyTypeObject queue_reply_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "kshelf._kshelf.QueueReply",
	.tp_basicsize = sizeof(struct reply),
	.tp_dealloc = reply_dealloc,
	.tp_members = queue_reply_members,
};
