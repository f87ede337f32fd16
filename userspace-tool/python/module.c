// SPDX-License-Identifier: MIT
/* The extension kshelf._kshelf: its constants, its types and the calls that need no handle. */
#include "operation.h"

#include "control.h"

#define ABI(name)	{ #name, KSHELF_##name }
#define OWN(name)	{ #name, name }

static const struct {
	const char *name;
	unsigned long long value;
} constants[] = {
	ABI(MAX_NAME), ABI(MAX_KEY), ABI(MAX_VALUE), ABI(MAX_REASON), ABI(MAX_BATCH),
	ABI(FOREVER), ABI(UNLIMITED), ABI(QUEUE), ABI(CACHE), ABI(READ), ABI(WRITE), ABI(ADMIN),
	ABI(MAKE_ROOM), ABI(REJECT), ABI(KEEP_BEST), ABI(OPEN_CREATE), ABI(OPEN_EXCLUSIVE),
	ABI(OPEN_UNLINKED), ABI(REMOVE_IF_EMPTY), ABI(FLUSH_DEAD), ABI(FEATURE_BPF),
	ABI(QUOTA_ENTRIES), ABI(QUOTA_BYTES), ABI(QUOTA_BEST_PRIORITY), ABI(READY), ABI(DELAYED),
	ABI(RESERVED), ABI(DEAD), ABI(DONE), ABI(EXPIRED), ABI(DISPLACED), ABI(CANCELLED),
	ABI(FLUSHED), ABI(RELEASED), ABI(LEASE_LOST), ABI(WORKER_DIED), ABI(PUSH_UNIQUE),
	ABI(REPLY_ACKED), ABI(REPLY_DIED), ABI(REPLY_MERGED), ABI(REPLY_WORSE),
	ABI(REPLY_NOTE_LOST), ABI(QUEUE_PUSH), ABI(QUEUE_POP), ABI(QUEUE_PEEK),
	ABI(QUEUE_RESERVE), ABI(QUEUE_ACK), ABI(QUEUE_ACK_RESERVE), ABI(QUEUE_RELEASE),
	ABI(QUEUE_EXTEND), ABI(QUEUE_CANCEL), ABI(QUEUE_REPRIORITIZE), ABI(QUEUE_RETRY),
	ABI(QUEUE_STATUS), ABI(QUEUE_AWAIT), ABI(CACHE_GET), ABI(CACHE_SET), ABI(CACHE_DELETE),
	ABI(CACHE_TOUCH), ABI(CACHE_GET_TOUCH), ABI(CACHE_INCR), ABI(CACHE_CLAIM),
	ABI(CACHE_EXTEND), ABI(CACHE_FILL), ABI(CACHE_ABANDON), OWN(ACTION_FLUSH),
	OWN(ACTION_REMOVE), OWN(ACTION_FREEZE), OWN(ACTION_THAW), OWN(ACTION_LINK),
	OWN(ACTION_ADVANCE), OWN(ACTION_SEAL), OWN(ACTION_UNSEAL), OWN(ACTION_PAUSE),
	OWN(ACTION_RESUME), OWN(ACTION_RETRY_ALL), OWN(ACTION_WATCH), OWN(WALK_BUFFER_SIZE),
};

static PyObject *raise_errno(int error)
{
	errno = -error;
	return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *module_info(PyObject *module, PyObject *unused)
{
	struct kshelf_info info;
	int ret = kshelf_info(&info);

	return ret ? raise_errno(ret) : output_dict(info_fields, &info);
}

/* Describes the object that follows a cursor, or returns None after the last. */
static PyObject *module_next_object(PyObject *module, PyObject *cursor)
{
	struct kshelf_description next = { 0 };
	int ret;

	if (!PyArg_Parse(cursor, "I", &next.cursor))
		return NULL;
	ret = kshelf_enumerate(&next);
	if (ret == -ENOENT)
		Py_RETURN_NONE;
	return ret ? raise_errno(ret) : output_dict(description_fields, &next);
}

static PyObject *module_limit_name(PyObject *module, PyObject *number)
{
	unsigned int limit;

	return PyArg_Parse(number, "I", &limit) ? PyUnicode_FromString(kshelf_limit_name(limit)) :
						  NULL;
}

static int add_constants(PyObject *module)
{
	for (size_t i = 0; i < Py_ARRAY_LENGTH(constants); i++) {
		PyObject *value = PyLong_FromUnsignedLongLong(constants[i].value);
		int ret = PyModule_AddObjectRef(module, constants[i].name, value);

		Py_XDECREF(value);
		if (ret)
			return -1;
	}
	return PyModule_AddStringConstant(module, "VERSION", kshelf_version());
}

static int add_types(PyObject *module)
{
	return PyModule_AddType(module, &handle_type) || PyModule_AddType(module, &cache_type) ||
	       PyModule_AddType(module, &queue_type) ||
	       PyModule_AddType(module, &cache_reply_type) ||
	       PyModule_AddType(module, &queue_reply_type);
}

static PyMethodDef functions[] = {
	{ "info", module_info, METH_NOARGS, NULL },
	{ "next_object", module_next_object, METH_O, NULL },
	{ "limit_name", module_limit_name, METH_O, NULL },
	{ }
};

static PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "kshelf._kshelf",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__kshelf(void);

PyMODINIT_FUNC PyInit__kshelf(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && (input_init() || handle_init() || add_constants(module) || add_types(module)))
		Py_CLEAR(module);
	return module;
}
