// SPDX-License-Identifier: MIT
/* Turns a call's arguments into the members of a struct, refusing what does not fit. */
#include "fields.h"

#include <datetime.h>
#include <math.h>

#define SECONDS_A_DAY	86400
/* The module's clock has 63 bits, which is 292 years. */
#define MAX_SECONDS	(INT64_MAX / (int64_t)KSHELF_SEC - 1)

int input_init(void)
{
	PyDateTime_IMPORT;
	return PyDateTimeAPI ? 0 : -1;
}

static int wrong_type(const struct field *field, PyObject *value, const char *wanted)
{
	PyErr_Format(PyExc_TypeError, "%s must be %s, not %.100s", field->name, wanted,
		     Py_TYPE(value)->tp_name);
	return -1;
}

static int out_of_range(const struct field *field, const char *range)
{
	PyErr_Format(PyExc_ValueError, "%s must be %s", field->name, range);
	return -1;
}

static int set_duration(const struct field *field, PyObject *value, __u64 *ns)
{
	static const char range[] = "0 or more seconds, and under 292 years";
	long long seconds, fraction = 0;
	int overflow;

	if (PyLong_Check(value) && !PyBool_Check(value)) {
		seconds = PyLong_AsLongLongAndOverflow(value, &overflow);
	} else if (value == Py_None ||
		   (PyFloat_Check(value) && PyFloat_AS_DOUBLE(value) == INFINITY)) {
		*ns = KSHELF_FOREVER;
		return 0;
	} else if (PyFloat_Check(value)) {
		double real = PyFloat_AS_DOUBLE(value);

		if (isnan(real) || real < 0 || real > MAX_SECONDS)
			return out_of_range(field, range);
		seconds = (long long)real;
		/* Rounding up keeps a tiny duration from meaning none. */
		fraction = (long long)ceil((real - seconds) * KSHELF_SEC);
	} else if (PyDelta_Check(value)) {
		seconds = (long long)PyDateTime_DELTA_GET_DAYS(value) * SECONDS_A_DAY +
			  PyDateTime_DELTA_GET_SECONDS(value);
		fraction = PyDateTime_DELTA_GET_MICROSECONDS(value) * 1000LL;
	} else {
		return wrong_type(field, value, "seconds or a timedelta");
	}
	if (seconds < 0 || seconds > MAX_SECONDS)
		return out_of_range(field, range);
	*ns = seconds * KSHELF_SEC + fraction;
	return 0;
}

/* Returns whether @number fits the member. */
static bool store_number(enum field_type type, PyObject *number, void *member)
{
	long long value;
	int overflow;

	if (type == FIELD_U64) {
		*(__u64 *)member = PyLong_AsUnsignedLongLong(number);
		return !PyErr_Occurred();
	}
	value = PyLong_AsLongLongAndOverflow(number, &overflow);
	if (overflow)
		return false;
	switch (type) {
	case FIELD_U16:
		*(__u16 *)member = value;
		return value == (__u16)value;
	case FIELD_U32:
		*(__u32 *)member = value;
		return value == (__u32)value;
	case FIELD_S32:
		*(__s32 *)member = value;
		return value == (__s32)value;
	default:
		*(__s64 *)member = value;
		return true;
	}
}

static int set_number(const struct field *field, PyObject *value, void *member)
{
	static const char *const ranges[] = {
		[FIELD_U16] = "from 0 to 2**16 - 1",
		[FIELD_U32] = "from 0 to 2**32 - 1",
		[FIELD_U64] = "from 0 to 2**64 - 1",
		[FIELD_S32] = "from -2**31 to 2**31 - 1",
		[FIELD_S64] = "from -2**63 to 2**63 - 1",
	};
	PyObject *number;
	bool fits;

	if (!PyIndex_Check(value))
		return wrong_type(field, value, "an integer");
	number = PyNumber_Index(value);
	if (!number)
		return -1;
	fits = store_number(field->type, number, member);
	Py_DECREF(number);
	return fits ? 0 : out_of_range(field, ranges[field->type]);
}

/* Another thread could change or resize a buffer while the call runs without the GIL. */
static PyObject *copy_buffer(struct input *input, PyObject *buffer)
{
	PyObject *copy;
	int ret;

	if (!input->copies)
		input->copies = PyList_New(0);
	copy = input->copies ? PyBytes_FromObject(buffer) : NULL;
	if (!copy)
		return NULL;
	ret = PyList_Append(input->copies, copy);
	Py_DECREF(copy);
	return ret ? NULL : copy;
}

static int set_bytes(struct input *input, const struct field *field, PyObject *value)
{
	const char *data;
	Py_ssize_t len;

	if (PyUnicode_Check(value)) {
		data = PyUnicode_AsUTF8AndSize(value, &len);
		if (!data)
			return -1;
	} else {
		if (!PyBytes_Check(value)) {
			if (!PyObject_CheckBuffer(value))
				return wrong_type(field, value, "bytes or str");
			value = copy_buffer(input, value);
			if (!value)
				return -1;
		}
		data = PyBytes_AS_STRING(value);
		len = PyBytes_GET_SIZE(value);
	}
	*(__u64 *)(input->target + field->offset) = KSHELF_PTR(data);
	*(__u32 *)(input->target + field->len_offset) = Py_MIN((size_t)len, (size_t)UINT32_MAX);
	return 0;
}

static int set_truth(struct input *input, const struct field *field, PyObject *value)
{
	int truth = PyObject_IsTrue(value);

	if (field->type == FIELD_BOOL)
		*(__u32 *)(input->target + field->offset) = truth;
	else if (!truth)
		input->flags &= ~field->flag;
	return truth < 0 ? -1 : 0;
}

static inline int set_field(struct input *input, const struct field *field, PyObject *value)
{
	void *member = input->target + field->offset;

	if (field->flag && value == Py_None)
		return 0;
	input->flags |= field->flag;
	if (field->type == FIELD_BYTES)
		return set_bytes(input, field, value);

	switch (field->type) {
	case FIELD_DURATION:
		return set_duration(field, value, member);
	case FIELD_BOOL:
	case FIELD_SWITCH:
		return set_truth(input, field, value);
	case FIELD_OBJECT:
		*(PyObject **)member = value;
		return 0;
	default:
		return set_number(field, value, member);
	}
}

/* Returns the index of the field called @name, from @first on, or -1 with an exception set. */
static int find_field(const struct signature *signature, int first, PyObject *name)
{
	const char *text = PyUnicode_AsUTF8(name);

	if (!text)
		return -1;
	for (int i = first; i < signature->known && signature->fields[i].name; i++) {
		if (!strcmp(signature->fields[i].name, text))
			return i;
	}
	PyErr_Format(PyExc_TypeError, "%s() got an unexpected or repeated argument %R",
		     signature->function, name);
	return -1;
}

int input_set(struct input *input, const struct signature *signature, PyObject *name,
	      PyObject *value)
{
	int index = find_field(signature, 0, name);

	return index < 0 ? -1 : set_field(input, &signature->fields[index], value);
}

/* Returns how many of the required arguments are among the keywords, or -1. */
static int parse_keywords(struct input *input, const struct signature *signature,
			  const struct arguments *arguments)
{
	PyObject *const *values = arguments->values + arguments->count;
	int required = 0;

	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments->keywords); i++) {
		int index = find_field(signature, (int)arguments->count,
				       PyTuple_GET_ITEM(arguments->keywords, i));

		if (index < 0 || set_field(input, &signature->fields[index], values[i]))
			return -1;
		required += index < signature->required;
	}
	return required;
}

int input_parse(struct input *input, const struct signature *signature,
		const struct arguments *arguments)
{
	int named = 0;

	if (arguments->count > signature->positional) {
		PyErr_Format(PyExc_TypeError, "%s() takes at most %d arguments by position",
			     signature->function, signature->positional);
		return -1;
	}
	for (Py_ssize_t i = 0; i < arguments->count; i++) {
		if (set_field(input, &signature->fields[i], arguments->values[i]))
			return -1;
	}
	if (arguments->keywords)
		named = parse_keywords(input, signature, arguments);
	if (named < 0)
		return -1;
	if (arguments->count + named < signature->required) {
		PyErr_Format(PyExc_TypeError, "%s() needs a %s%s%s", signature->function,
			     signature->fields[0].name, signature->required > 1 ? " and a " : "",
			     signature->required > 1 ? signature->fields[1].name : "");
		return -1;
	}
	return 0;
}
