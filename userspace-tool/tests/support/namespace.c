// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>

#include "namespace.h"

static void map_ids(pid_t child, const char *map, uid_t maker)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", child, map);
	write_file(path, "0 %u 1\n1 200001 9\n", maker);
}

pid_t start_in_namespace(uid_t maker, uid_t inside)
{
	pid_t child = start_child();

	if (!child) {
		become(maker);
		expect(result_of(unshare(CLONE_NEWUSER)), 0);
		raise(SIGSTOP);
		expect(result_of(setresuid(inside, inside, inside)), 0);
		return 0;
	}
	await(process_state(child) == 'T');
	map_ids(child, "uid_map", maker);
	map_ids(child, "gid_map", maker);
	kill(child, SIGCONT);
	return child;
}
