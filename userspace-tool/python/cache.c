// SPDX-License-Identifier: MIT
/* A cache's get and set, which programs call too often for them to pass through Python code. */
#include "operation.h"

#define STRUCT struct operation
const struct field cache_op_fields[] = {
	{ BYTES("key", cache.key, cache.key_len) },
	{ BYTES("value", cache.value, cache.len) },
	{ MEMBER("ttl", FIELD_DURATION, cache.ttl_ns) },
	{ SWITCH("if_absent", KSHELF_IF_ABSENT) },
	{ SWITCH("if_present", KSHELF_IF_PRESENT) },
	{ NUMBER_AS("if_version", cache.version), .flag = KSHELF_IF_VERSION },
	{ SWITCH("keep_ttl", KSHELF_KEEP_TTL) },
#define SET_ARGUMENTS	7
	{ NUMBER_AS("code", cache.code) },
	{ NUMBER_AS("delta", cache.delta) },
	{ NUMBER_AS("token", cache.token) },
	{ MEMBER("lease", FIELD_DURATION, cache.lease_ns) },
	{ MEMBER("timeout", FIELD_DURATION, io.wait_ns) },
	{ SWITCH("no_value", KSHELF_NO_VALUE) },
	{ SWITCH("force", KSHELF_CLAIM_FORCE) },
	{ SWITCH("share_failure", KSHELF_SHARE_FAILURE) },
	{ }
};
#undef STRUCT

ssize_t cache_call(struct kshelf_object *object, void *arg)
{
	struct call *call = arg;

	return kshelf_cache_op_ex(kshelf_as_cache(object), &call->op.cache, &call->reply->cache,
				  &call->op.io);
}

struct get {
	__u64 key;
	__u32 key_len;
	PyObject *fallback;
};

/* A get never waits, so it keeps the GIL, which also keeps the handle open. */
static PyObject *look_up(struct handle *self, const struct get *get)
{
	PyObject *value = NULL;
	char *buffer;
	ssize_t len;

	if (!self->open)
		return handle_raise(self, -EBADF, 0, KSHELF_CACHE_GET);
	buffer = buffer_get();
	if (!buffer)
		return NULL;
	len = kshelf_cache_get(kshelf_as_cache(self->object), (const void *)(uintptr_t)get->key,
			       get->key_len, buffer, KSHELF_MAX_VALUE);
	if (len >= 0)
		value = PyBytes_FromStringAndSize(buffer, len);
	else if (len == -ENOENT)
		value = Py_NewRef(get->fallback);
	else
		handle_raise(self, len, 0, KSHELF_CACHE_GET);
	buffer_put(buffer);
	return value;
}

static PyObject *cache_get(struct handle *self, PyObject *const *values, Py_ssize_t count,
			   PyObject *keywords)
{
#define STRUCT struct get
	static const struct field fields[] = {
		{ BYTES("key", key, key_len) },
		{ MEMBER("default", FIELD_OBJECT, fallback) },
		{ }
	};
#undef STRUCT
	static const struct signature signature = { "get", fields, 1, 2, ALL_FIELDS };
	struct get get = { .fallback = Py_None };
	struct input input = { .target = &get };
	PyObject *result = NULL;

	if (!input_parse(&input, &signature, &(struct arguments){ values, count, keywords }))
		result = look_up(self, &get);
	Py_XDECREF(input.copies);
	return result;
}

static PyObject *store(struct handle *self, struct call *call)
{
	ssize_t ret = handle_run(self, cache_call, call);

	if (ret >= 0)
		return PyLong_FromUnsignedLongLong(call->reply->cache.version);
	if (ret == -EEXIST || ret == -ENOENT || ret == -ESTALE)
		Py_RETURN_NONE;
	return handle_raise(self, ret, call->reply->outcome.limit, KSHELF_CACHE_SET);
}

static PyObject *cache_set(struct handle *self, PyObject *const *values, Py_ssize_t count,
			   PyObject *keywords)
{
	static const struct signature signature = { "set", cache_op_fields, 2, 3, SET_ARGUMENTS };
	union any_reply reply = { .cache = { } };
	struct call call = {
		.op.cache = { .code = KSHELF_CACHE_SET, .ttl_ns = KSHELF_FOREVER },
		.reply = &reply,
	};
	struct input input = { .target = &call.op };
	PyObject *result = NULL;

	if (!input_parse(&input, &signature, &(struct arguments){ values, count, keywords })) {
		call.op.cache.flags = input.flags;
		result = store(self, &call);
	}
	Py_XDECREF(input.copies);
	return result;
}

PyDoc_STRVAR(get_doc,
	     "get($self, key, default=None)\n--\n\n"
	     "Return the key's value, or default if it is absent.");
PyDoc_STRVAR(set_doc,
	     "set($self, key, value, ttl=None, *, if_absent=False, if_present=False, if_version=None, keep_ttl=False)\n--\n\n"
	     "Store the value for ttl, by default until it is evicted.\n\n"
	     "Return its version, or None if the condition does not hold. With keep_ttl a\n"
	     "key that is present keeps its deadline.");

static PyMethodDef cache_methods[] = {
	FAST_METHOD("get", cache_get, get_doc),
	FAST_METHOD("set", cache_set, set_doc),
	{ }
};

PyTypeObject cache_type = {
	PyVarObject_HEAD_INIT(NULL, 0)
	.tp_name = "kshelf._kshelf.CacheHandle",
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = cache_methods,
};
