// SPDX-License-Identifier: GPL-2.0-only
/* What must be true once every worker is dead. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "torture.h"

/* Memory returns to a budget after an RCU grace period. */
#define BUDGET_POLLS	6000
#define BUDGET_POLL_US	10000

static struct totals read_totals(const struct handle *handle)
{
	struct totals totals;
	uint64_t in_use;

	require(!inspect_stats(handle, &totals, &in_use));
	require(!in_use);
	return totals;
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
static void audit(struct handle *handle)
{
	const unsigned int living = (1U << KSHELF_DEAD) - 1;
	struct kshelf_action flush = { .size = sizeof(flush) };
	bool queue = handle->is.kind == KSHELF_QUEUE;
	struct totals before = read_totals(handle);
	struct totals listed = sum_entries(handle, 0);

	require(at_least(before, listed));
	if (queue) {
		struct totals alive = sum_entries(handle, living);
		struct totals of_tenants = sum_tenants(handle);

		require(at_least(listed, read_totals(handle)));
		require(at_least(alive, of_tenants));
		require(at_least(of_tenants, sum_entries(handle, living)));
	}

	require(!issue(handle->fd, KSHELF_IOC_FLUSH, &flush));
	require(queue || flush.count <= before.entries);
	require(!read_totals(handle).entries);
	require(!sum_entries(handle, 0).entries);
	require(!queue || !sum_tenants(handle).entries);
}

void audit_objects(void)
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
		close(handle.fd);
		tally("object audited", true);
	}
	require(ret == -ENOENT);
	close(device);
}

static void await_empty_budget(void)
{
	struct kshelf_info info;

	for (int i = 0; i < BUDGET_POLLS; i++) {
		require(!kshelf_info(&info));
		if (!info.used_bytes && !info.used_objects)
			return;
		usleep(BUDGET_POLL_US);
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
