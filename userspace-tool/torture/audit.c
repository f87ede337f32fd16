// SPDX-License-Identifier: GPL-2.0-only
/* What must be true once every worker is dead. */
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "torture.h"

/* Memory returns in the background. */
#define MEMORY_POLLS	6000
#define MEMORY_POLL_US	10000
/* What an empty object may take. */
#define IDLE_MEMORY	(1024 * 1024UL)

#define STATES_BELOW(state)	((1U << (state)) - 1)
#define RECORD_STATES		(STATES_BELOW(KSHELF_FLUSHED + 1) & ~STATES_BELOW(KSHELF_DONE))

static struct usage read_usage(const struct handle *handle)
{
	struct usage usage;

	require(!inspect_stats(handle, &usage));
	require(!usage.in_use);
	return usage;
}

static struct totals sum_entries(struct handle *handle, unsigned int states)
{
	struct kshelf_list walk = { .flags = KSHELF_LIST_VALUES, .states = states };
	struct totals sum = {};

	while (!walk.done) {
		prepare_walk(&walk, handle->is.kind == KSHELF_QUEUE ?
			     sizeof(struct kshelf_queue_item) : sizeof(struct kshelf_cache_item));
		require(inspect_entries(handle, &walk, &sum) >= 0);
	}
	return sum;
}

static struct totals sum_tenants(const struct handle *handle)
{
	struct kshelf_list walk = {};
	struct totals sum = {};

	while (!walk.done) {
		prepare_walk(&walk, sizeof(struct kshelf_tenant_item));
		require(inspect_tenants(handle, &walk, &sum) >= 0);
	}
	return sum;
}

static bool at_least(struct totals more, struct totals less)
{
	return more.entries >= less.entries && more.bytes >= less.bytes;
}

/* Entries still expire, so of two ways to count them the earlier may see more. */
static void audit_entries(struct handle *handle)
{
	const unsigned int living = STATES_BELOW(KSHELF_DEAD);
	struct kshelf_action flush = { .size = sizeof(flush) };
	bool queue = handle->is.kind == KSHELF_QUEUE;
	struct totals before = read_usage(handle).held;
	struct totals listed = sum_entries(handle, 0);

	require(at_least(before, listed));
	if (queue) {
		struct totals alive = sum_entries(handle, living);
		struct totals of_tenants = sum_tenants(handle);

		/* A list does not show all bytes: a delivered entry's key still counts. */
		require(listed.entries >= read_usage(handle).held.entries);
		require(alive.entries >= of_tenants.entries);
		require(at_least(of_tenants, sum_entries(handle, living)));
	}

	require(!issue(handle->fd, KSHELF_IOC_FLUSH, &flush));
	require(queue || flush.count <= before.entries);
	require(!read_usage(handle).held.entries);
	require(!sum_entries(handle, 0).entries);
	require(!queue || !sum_tenants(handle).entries);
}

/* With no entry left to end, records can only grow fewer. */
static void audit_records(struct handle *handle)
{
	struct kshelf_configure keep_none = { sizeof(keep_none), .config.fields = KSHELF_SET_KEEP };
	struct totals before, listed;

	if (handle->is.kind != KSHELF_QUEUE)
		return;
	before = read_usage(handle).records;
	listed = sum_entries(handle, RECORD_STATES);
	require(at_least(before, listed));
	require(listed.entries >= read_usage(handle).records.entries);
	require(!issue(handle->fd, KSHELF_IOC_CONFIGURE, &keep_none));
}

static void audit_memory(struct handle *handle)
{
	struct usage usage;

	for (int i = 0; i < MEMORY_POLLS; i++) {
		usage = read_usage(handle);
		if (!usage.records.entries && usage.memory <= IDLE_MEMORY) {
			tally("object audited", true);
			return;
		}
		usleep(MEMORY_POLL_US);
	}
	violation("an empty object still has %" PRIu64 " records and takes %" PRIu64 " bytes",
		  usage.records.entries, usage.memory);
}

static void audit_each(void (*audit)(struct handle *handle))
{
	struct kshelf_description next = { .size = sizeof(next) };
	int device = open_device();
	int ret;

	while (!(ret = issue(device, KSHELF_IOC_ENUMERATE, &next))) {
		struct kshelf_open request = {
			.size = sizeof(request), .rights = ALL_RIGHTS, .owner = next.owner,
		};
		struct handle handle;

		memcpy(request.name, next.name, sizeof(request.name));
		require(!open_handle(device, &request, &handle));
		audit(&handle);
		close_handle(&handle);
	}
	require(ret == -ENOENT);
	close(device);
}

void audit_objects(void)
{
	audit_each(audit_entries);
	audit_each(audit_records);
	audit_each(audit_memory);
}

static void await_empty_budget(void)
{
	struct kshelf_info info;

	for (int i = 0; i < MEMORY_POLLS; i++) {
		require(!kshelf_info(&info));
		if (!info.used_bytes && !info.used_objects)
			return;
		usleep(MEMORY_POLL_US);
	}
	violation("with every object gone, %llu bytes and %llu objects are still charged",
		  info.used_bytes, info.used_objects);
}

/* With no object left. */
void audit_budget(uid_t uid)
{
	pid_t child = fork();
	int status;

	if (!child) {
		become(uid);
		await_empty_budget();
		_exit(0);
	}
	require(child > 0 && waitpid(child, &status, 0) == child && !status);
	tally("budget back at 0", true);
}
