// SPDX-License-Identifier: GPL-2.0-only
/* The commands on a handle that concern the whole object. */
#include <poll.h>
#include <unistd.h>

#include "torture.h"

#define STEPS_OF_A_WALK	5
#define PATIENCE_MS	60000

static const struct field action_fields[] = {
	FIELD(action, size, SIZE), FIELD(action, flags, FLAGS), {}
};

static const struct field configure_fields[] = {
	FIELD(configure, size, SIZE),		FIELD(configure, config.fields, FLAGS),
	FIELD(configure, config.pad, FLAGS), {}
};

static const struct field quota_fields[] = {
	FIELD(set_quota, size, SIZE),		FIELD(set_quota, flags, FLAGS),
	FIELD(set_quota, unset, FLAGS),		FIELD(set_quota, pad, FLAGS),
	FIELD(set_quota, quota.fields, FLAGS),	FIELD(set_quota, quota.pad, FLAGS), {}
};

static const struct field list_fields[] = {
	FIELD(list, size, SIZE),	FIELD(list, flags, FLAGS),
	FIELD(list, count, COUNT),	FIELD(list, item_size, SIZE),
	FIELD(list, items, POINTER),	FIELD(list, pad, FLAGS),
	FIELD(list, buffer, POINTER),	FIELD(list, prefix, POINTER), {}
};

static const struct field watch_fields[] = {
	FIELD(watch, size, SIZE), FIELD(watch, flags, FLAGS), {}
};

static bool is_queue(const struct handle *handle)
{
	return handle->is.kind == KSHELF_QUEUE;
}

/* A queue's command on a cache is one more way to be wrong. */
static enum validity on_queue(const struct handle *handle)
{
	return is_queue(handle) ? VALID : MALFORMED;
}

int act(struct handle *handle, unsigned long command, uint32_t flags, enum validity validity)
{
	struct kshelf_action action = { .size = sizeof(action), .flags = flags };

	validity = validity ?: maybe_spoil(&action, action_fields);
	return judge("action", validity, issue(handle->fd, command, &action));
}

static int flush(struct handle *handle)
{
	return act(handle, KSHELF_IOC_FLUSH, is_queue(handle) && one_in(2) ? KSHELF_FLUSH_DEAD : 0,
		   VALID);
}

static int remove_object(struct handle *handle)
{
	return act(handle, KSHELF_IOC_REMOVE, one_in(2) ? KSHELF_REMOVE_IF_EMPTY : 0, VALID);
}

static int seal(struct handle *handle)
{
	return act(handle, KSHELF_IOC_QUEUE_SEAL, 0, on_queue(handle));
}

static int unseal(struct handle *handle)
{
	return act(handle, KSHELF_IOC_QUEUE_UNSEAL, 0, on_queue(handle));
}

static int pause_queue(struct handle *handle)
{
	return act(handle, KSHELF_IOC_QUEUE_PAUSE, 0, on_queue(handle));
}

static int resume_queue(struct handle *handle)
{
	return act(handle, KSHELF_IOC_QUEUE_RESUME, 0, on_queue(handle));
}

static bool has_ended(const struct handle *handle, uint64_t id)
{
	struct kshelf_queue_reply reply;
	struct kshelf_queue_call ask = {
		.call = { sizeof(ask), sizeof(reply), .reply = KSHELF_PTR(&reply) },
		.op = { KSHELF_QUEUE_STATUS, KSHELF_NO_NOTE, .id = id },
	};

	return issue(handle->fd, KSHELF_IOC_QUEUE_CALL, &ask) >= 0 && reply.state > KSHELF_DEAD;
}

/* The last few stay open, also after their handles are closed, for other calls to fire. */
static int watch(struct handle *handle)
{
	struct kshelf_watch arg = { .size = sizeof(arg) };
	enum validity validity = on_queue(handle) ?: maybe_spoil(&arg, watch_fields);
	static struct pollfd watches[8];
	struct pollfd *slot = &watches[below(ARRAY_SIZE(watches))];
	int fd;

	if (!one_in(5))
		arg.id = recall(one_in(2) ? &handle->held : &handle->stored).subject;
	fd = judge("watch", validity, issue(handle->fd, KSHELF_IOC_QUEUE_WATCH, &arg));
	if (fd < 0)
		return fd;
	require(handle->is.rights & (KSHELF_READ | KSHELF_WRITE));
	require(!slot->events || !close(slot->fd));
	*slot = (struct pollfd){ .fd = fd, .events = POLLIN };
	if (!poll(slot, 1, one_in(2)) && has_ended(handle, arg.id))
		require(poll(slot, 1, PATIENCE_MS));
	return 0;
}

static int retry_all(struct handle *handle)
{
	return act(handle, KSHELF_IOC_QUEUE_RETRY_ALL, 0, on_queue(handle));
}

static int configure(struct handle *handle)
{
	struct kshelf_configure change = { .size = sizeof(change) };
	enum validity validity;

	draw_config(&change.config, handle->is.kind);
	change.config.fields &= ~(KSHELF_SET_FAIR | KSHELF_SET_AGEING);
	if (handle->is.name[0] == FIXED)
		change.config.fields &= ~(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES);
	validity = maybe_spoil(&change, configure_fields);
	return judge("configure", validity, issue(handle->fd, KSHELF_IOC_CONFIGURE, &change));
}

static int set_quota(struct handle *handle)
{
	const unsigned int all = 2 * KSHELF_QUOTA_BEST_PRIORITY - 1;
	struct kshelf_set_quota change = {
		.size = sizeof(change),
		.flags = one_in(4) ? KSHELF_QUOTA_DEFAULT : 0,
		.tenant = one_in(4) ? 0 : ALICE + below(4),
		.unset = one_in(2) ? all : random() & all,
		.quota = {
			.fields = one_in(2) ? 0 : random() & all,
			.entries = below(30),
			.bytes = below(20000),
			.best_priority = (int64_t)below(4) - 2,
		},
	};
	enum validity validity = on_queue(handle) ?: maybe_spoil(&change, quota_fields);

	return judge("quota", validity, issue(handle->fd, KSHELF_IOC_QUEUE_QUOTA, &change));
}

static int describe(struct handle *handle)
{
	struct kshelf_description now = { .size = sizeof(now) };
	int ret = judge("describe", VALID, issue(handle->fd, KSHELF_IOC_DESCRIBE, &now));

	require(ret || (now.kind == handle->is.kind && now.owner == handle->is.owner));
	require(ret || (now.rights == handle->is.rights && now.tenant == handle->is.tenant));
	return ret;
}

static int stats(struct handle *handle)
{
	struct usage usage;

	return inspect_stats(handle, &usage);
}

/* Returns whether @walk was made invalid, and if so tries it. */
static bool stumble(struct handle *handle, unsigned long command, struct kshelf_list *walk,
		    int *ret)
{
	enum validity validity = maybe_spoil(walk, list_fields);

	if (!validity && one_in(30)) {
		walk->cursor[below(2)] = draw_any();
		validity = DOUBTFUL;
	}
	if (validity)
		*ret = judge("walk", validity, issue(handle->fd, command, walk));
	return validity;
}

static int list_entries(struct handle *handle)
{
	struct kshelf_list walk = { .flags = one_in(3) ? 0 : KSHELF_LIST_VALUES };
	const char prefix = (char)below(32);
	struct totals totals = {};
	int ret = 0;

	if (one_in(3) && is_queue(handle)) {
		walk.states = below(2U << KSHELF_FLUSHED);
	} else if (one_in(3) && !is_queue(handle)) {
		walk.prefix = KSHELF_PTR(&prefix);
		walk.prefix_len = sizeof(prefix);
	}
	for (int step = 0; step < STEPS_OF_A_WALK && ret >= 0 && !walk.done; step++) {
		prepare_walk(&walk, is_queue(handle) ? sizeof(struct kshelf_queue_item) :
						       sizeof(struct kshelf_cache_item));
		walk.buffer_size = draw_buffer_size();
		if (stumble(handle, KSHELF_IOC_LIST, &walk, &ret))
			break;
		ret = inspect_entries(handle, &walk, &totals);
	}
	return ret;
}

static int list_tenants(struct handle *handle)
{
	struct kshelf_list walk = {};
	struct totals totals = {};
	int ret = 0;

	for (int step = 0; step < STEPS_OF_A_WALK && ret >= 0 && !walk.done; step++) {
		prepare_walk(&walk, sizeof(struct kshelf_tenant_item));
		if (!is_queue(handle))
			return judge("tenants", MALFORMED,
				     issue(handle->fd, KSHELF_IOC_QUEUE_TENANTS, &walk));
		if (stumble(handle, KSHELF_IOC_QUEUE_TENANTS, &walk, &ret))
			break;
		ret = inspect_tenants(handle, &walk, &totals);
	}
	return ret;
}

const struct activity control_activities[] = {
	{ "stats",		40, 0, stats },
	{ "describe",		4, 0, describe },
	{ "list",		16, KSHELF_READ, list_entries },
	{ "list tenants",	6, 0, list_tenants },
	{ "configure",		8, KSHELF_ADMIN, configure },
	{ "set quota",		8, KSHELF_ADMIN, set_quota },
	{ "flush",		3, KSHELF_ADMIN, flush },
	{ "remove",		2, KSHELF_ADMIN, remove_object },
	{ "seal",		2, KSHELF_ADMIN, seal },
	{ "unseal",		12, KSHELF_ADMIN, unseal },
	{ "retry all",		3, KSHELF_ADMIN, retry_all },
	{ "pause",		2, KSHELF_ADMIN, pause_queue },
	{ "resume",		12, KSHELF_ADMIN, resume_queue },
	{ "watch",		12, 0, watch },
	{ "freeze",		5, KSHELF_ADMIN, freeze_and_thaw },
	{ "load",		10, KSHELF_WRITE | KSHELF_ADMIN, load },
	{ "advance",		2, KSHELF_ADMIN, advance },
	{ "scatter",		4, KSHELF_WRITE, scatter },
	{ "library gets",	16, KSHELF_READ, get_through_library },
	{}
};
