// SPDX-License-Identifier: MIT
/* Lists an object's entries or a queue's tenants, and puts listed entries back. */
#include "handle.h"

#define ITEMS_A_STEP	128

struct step {
	struct kshelf_list walk;
	bool tenants;
	const struct field *fields;
	size_t item_size;
	union {
		struct kshelf_queue_item queue[ITEMS_A_STEP];
		struct kshelf_tenant_item tenants[ITEMS_A_STEP];
		struct kshelf_cache_item cache[ITEMS_A_STEP];
	} items;
};

static ssize_t take_step(struct kshelf_object *object, void *arg)
{
	struct kshelf_queue *queue = kshelf_as_queue(object);
	struct step *step = arg;

	if (!queue) {
		step->fields = cache_item_fields;
		step->item_size = sizeof(step->items.cache[0]);
		return kshelf_cache_list(kshelf_as_cache(object), &step->walk, step->items.cache,
					 ITEMS_A_STEP);
	}
	if (step->tenants) {
		step->fields = tenant_fields;
		step->item_size = sizeof(step->items.tenants[0]);
		return kshelf_queue_tenants(queue, &step->walk, step->items.tenants, ITEMS_A_STEP);
	}
	step->fields = queue_item_fields;
	step->item_size = sizeof(step->items.queue[0]);
	return kshelf_queue_list(queue, &step->walk, step->items.queue, ITEMS_A_STEP);
}

static PyObject *run_step(struct handle *self, struct step *step)
{
	ssize_t count = handle_run(self, take_step, step);
	PyObject *items;

	if (count < 0)
		return handle_raise(self, count, 0, 0);
	items = PyList_New(count);
	for (ssize_t i = 0; items && i < count; i++) {
		PyObject *item = output_dict(step->fields,
					     (void *)&step->items + i * step->item_size);

		if (item)
			PyList_SET_ITEM(items, i, item);
		else
			Py_CLEAR(items);
	}
	return Py_BuildValue("NKKI", items, step->walk.cursor[0], step->walk.cursor[1],
			     step->walk.done);
}

/* _step((buffer, tenants), **walk) returns the items, the cursor's halves and whether it is done. */
PyObject *walk_step(struct handle *self, PyObject *const *values, Py_ssize_t count,
		    PyObject *keywords)
{
	static const struct signature signature = { "walk", walk_fields, 0, 0, ALL_FIELDS };
	struct arguments options = { values + 1, count - 1, keywords };
	struct step step = { 0 };
	struct input input = { .target = &step.walk };
	PyObject *result = NULL;
	Py_buffer buffer;
	int tenants;

	if (!count)
		return PyErr_Format(PyExc_TypeError, "_step() needs a buffer");
	if (!PyArg_Parse(values[0], "(w*p)", &buffer, &tenants))
		return NULL;
	if (!input_parse(&input, &signature, &options)) {
		step.tenants = tenants;
		step.walk.flags = input.flags;
		step.walk.buffer = KSHELF_PTR(buffer.buf);
		step.walk.buffer_size = buffer.len;
		result = run_step(self, &step);
	}
	Py_XDECREF(input.copies);
	PyBuffer_Release(&buffer);
	return result;
}

struct load {
	struct kshelf_queue_item items[ITEMS_A_STEP];
	size_t count;
	const char *buffer;
	unsigned int limit;
};

static ssize_t load_items(struct kshelf_object *object, void *arg)
{
	struct kshelf_queue *queue = kshelf_as_queue(object);
	struct load *load = arg;

	if (!queue)
		return -ENOTTY;
	return kshelf_queue_load(queue, load->items, load->count, load->buffer, &load->limit);
}

static int fill_item(struct kshelf_queue_item *item, PyObject *members)
{
	static const struct signature signature = { "load", queue_item_fields, 0, 0, ALL_FIELDS };
	struct input input = { .target = item };
	Py_ssize_t position = 0;
	PyObject *name, *value;

	while (PyDict_Next(members, &position, &name, &value)) {
		if (input_set(&input, &signature, name, value))
			return -1;
	}
	return 0;
}

/* _load(items, buffer) returns how many of the first items went in. */
PyObject *walk_load(struct handle *self, PyObject *args)
{
	struct load load = { 0 };
	Py_ssize_t size, ret;
	PyObject *items;

	if (!PyArg_ParseTuple(args, "O!y#", &PyTuple_Type, &items, &load.buffer, &size))
		return NULL;
	load.count = Py_MIN(PyTuple_GET_SIZE(items), ITEMS_A_STEP);
	for (size_t i = 0; i < load.count; i++) {
		if (fill_item(&load.items[i], PyTuple_GET_ITEM(items, i)))
			return NULL;
	}
	ret = handle_run(self, load_items, &load);
	return ret < 0 ? handle_raise(self, ret, load.limit, 0) : PyLong_FromSsize_t(ret);
}
