// SPDX-License-Identifier: MIT
/* Calls on a whole object: its settings, its statistics and its actions. */
#include "handle.h"

#include "control.h"

struct action {
	int which;
	unsigned long long number;
	uint64_t count;
};

static ssize_t act_on_queue(struct kshelf_queue *queue, struct action *action)
{
	switch (action->which) {
	case ACTION_SEAL:
		return kshelf_queue_seal(queue);
	case ACTION_UNSEAL:
		return kshelf_queue_unseal(queue);
	case ACTION_PAUSE:
		return kshelf_queue_pause(queue);
	case ACTION_RESUME:
		return kshelf_queue_resume(queue);
	case ACTION_RETRY_ALL:
		return kshelf_queue_retry_all(queue, &action->count);
	case ACTION_WATCH:
		return kshelf_queue_watch(queue, action->number);
	default:
		return -ENOTTY;
	}
}

static ssize_t act(struct kshelf_object *object, void *arg)
{
	struct kshelf_queue *queue = kshelf_as_queue(object);
	struct action *action = arg;

	switch (action->which) {
	case ACTION_FLUSH:
		return kshelf_flush(object, action->number, &action->count);
	case ACTION_REMOVE:
		return kshelf_remove(object, action->number);
	case ACTION_FREEZE:
		return kshelf_freeze(object);
	case ACTION_THAW:
		return kshelf_thaw(object);
	case ACTION_LINK:
		return kshelf_link(object);
	case ACTION_ADVANCE:
		return kshelf_advance(object, action->number);
	default:
		return queue ? act_on_queue(queue, action) : -ENOTTY;
	}
}

/* _act(action, number=0) returns the action's count, or a watch's descriptor. */
PyObject *control_act(struct handle *self, PyObject *args)
{
	struct action action = { 0 };
	PyObject *number = NULL;
	ssize_t ret;

	if (!PyArg_ParseTuple(args, "i|O!", &action.which, &PyLong_Type, &number))
		return NULL;
	action.number = number ? PyLong_AsUnsignedLongLong(number) : 0;
	if (PyErr_Occurred())
		return NULL;
	ret = handle_run(self, act, &action);
	if (ret < 0)
		return handle_raise(self, ret, 0, action.which);
	return PyLong_FromUnsignedLongLong(action.which == ACTION_WATCH ? (uint64_t)ret :
					   action.count);
}

static ssize_t describe(struct kshelf_object *object, void *description)
{
	return kshelf_describe(object, description);
}

PyObject *control_describe(struct handle *self, PyObject *unused)
{
	struct kshelf_description description;
	ssize_t ret = handle_run(self, describe, &description);

	return ret ? handle_raise(self, ret, 0, 0) : output_dict(description_fields, &description);
}

/* The owner and the mode alone, which are checked for every value that is unpickled. */
PyObject *control_writers(struct handle *self, PyObject *unused)
{
	struct kshelf_description description;
	ssize_t ret = handle_run(self, describe, &description);

	if (ret)
		return handle_raise(self, ret, 0, 0);
	return Py_BuildValue("II", description.owner, description.config.mode);
}

struct stats {
	const struct field *fields;
	union {
		struct kshelf_queue_stats queue;
		struct kshelf_cache_stats cache;
	} of;
};

static ssize_t read_stats(struct kshelf_object *object, void *arg)
{
	struct kshelf_queue *queue = kshelf_as_queue(object);
	struct stats *stats = arg;

	stats->fields = queue ? queue_stats_fields : cache_stats_fields;
	if (queue)
		return kshelf_queue_stats(queue, &stats->of.queue);
	return kshelf_cache_stats(kshelf_as_cache(object), &stats->of.cache);
}

PyObject *control_stats(struct handle *self, PyObject *unused)
{
	struct stats stats;
	ssize_t ret = handle_run(self, read_stats, &stats);

	return ret ? handle_raise(self, ret, 0, 0) : output_dict(stats.fields, &stats.of);
}

static ssize_t configure(struct kshelf_object *object, void *arg)
{
	struct kshelf_configure *change = arg;

	return kshelf_configure(object, &change->config, &change->limit);
}

PyObject *control_configure(struct handle *self, PyObject *const *values, Py_ssize_t count,
			    PyObject *keywords)
{
	static const struct signature signature = { "configure", config_fields, 0, 0, ALL_FIELDS };
	struct kshelf_configure change = { 0 };
	struct input input = { .target = &change.config };
	ssize_t ret;

	if (input_parse(&input, &signature, &(struct arguments){ values, count, keywords }))
		return NULL;
	change.config.fields = input.flags;
	ret = handle_run(self, configure, &change);
	return ret ? handle_raise(self, ret, change.limit, 0) : Py_NewRef(Py_None);
}

static ssize_t set_quota(struct kshelf_object *object, void *change)
{
	struct kshelf_queue *queue = kshelf_as_queue(object);

	return queue ? kshelf_queue_set_quota(queue, change) : -ENOTTY;
}

/* _set_quota(tenant, **quota) replaces a tenant's quota, or for None the default one. */
PyObject *control_set_quota(struct handle *self, PyObject *const *values, Py_ssize_t count,
			    PyObject *keywords)
{
#define STRUCT struct kshelf_set_quota
	static const struct field whose_fields[] = { { NUMBER(tenant), .flag = 1 }, { } };
#undef STRUCT
	static const struct signature whose = { "set_quota", whose_fields, 1, 1, ALL_FIELDS };
	static const struct signature limits = { "set_quota", quota_fields, 0, 0, ALL_FIELDS };
	struct kshelf_set_quota change = {
		.unset = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES | KSHELF_QUOTA_BEST_PRIORITY,
	};
	struct input tenant = { .target = &change }, quota = { .target = &change.quota };
	ssize_t ret;

	if (input_parse(&tenant, &whose, &(struct arguments){ values, count, NULL }) ||
	    input_parse(&quota, &limits, &(struct arguments){ values + count, 0, keywords }))
		return NULL;
	change.flags = tenant.flags ? 0 : KSHELF_QUOTA_DEFAULT;
	change.quota.fields = quota.flags;
	ret = handle_run(self, set_quota, &change);
	return ret ? handle_raise(self, ret, change.limit, 0) : Py_NewRef(Py_None);
}
