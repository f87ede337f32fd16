// SPDX-License-Identifier: MIT
/* Turns a struct into a dict. */
#include "fields.h"

/* Takes over @value, which is NULL if making it failed. Drops @dict on a failure. */
static PyObject *with_item(PyObject *dict, const char *key, PyObject *value)
{
	if (!value || PyDict_SetItemString(dict, key, value))
		Py_CLEAR(dict);
	Py_XDECREF(value);
	return dict;
}

static PyObject *refusals_by_limit(const __u64 *counts)
{
	PyObject *dict = PyDict_New();

	for (unsigned int limit = 0; dict && limit < KSHELF_LIMIT_SLOTS; limit++) {
		if (counts[limit])
			dict = with_item(dict, kshelf_limit_name(limit),
					 PyLong_FromUnsignedLongLong(counts[limit]));
	}
	return dict;
}

static PyObject *seconds_of(__u64 ns)
{
	if (ns == KSHELF_FOREVER)
		Py_RETURN_NONE;
	return PyFloat_FromDouble((double)ns / KSHELF_SEC);
}

/* NOLINTBEGIN(misc-no-recursion): structs nest as deep as their tables do. */
static PyObject *value_of(const struct field *field, const void *member)
{
	switch (field->type) {
	case FIELD_U32:
		return PyLong_FromUnsignedLong(*(const __u32 *)member);
	case FIELD_U64:
		return PyLong_FromUnsignedLongLong(*(const __u64 *)member);
	case FIELD_S32:
		return PyLong_FromLong(*(const __s32 *)member);
	case FIELD_S64:
		return PyLong_FromLongLong(*(const __s64 *)member);
	case FIELD_BOOL:
		return PyBool_FromLong(*(const __u32 *)member);
	case FIELD_DURATION:
		return seconds_of(*(const __u64 *)member);
	case FIELD_STRING:
		return PyUnicode_FromString(member);
	case FIELD_STRUCT:
		return output_dict(field->members, member);
	case FIELD_REFUSALS:
		return refusals_by_limit(member);
	default:
		return PyErr_Format(PyExc_SystemError, "%s is no output", field->name);
	}
}

PyObject *output_dict(const struct field *fields, const void *source)
{
	PyObject *dict = PyDict_New();

	for (const struct field *field = fields; dict && field->name; field++)
		dict = with_item(dict, field->name, value_of(field, source + field->offset));
	return dict;
}

/* NOLINTEND(misc-no-recursion) */
