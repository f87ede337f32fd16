// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls from Python. kshelf-bench-python makes a round for each request on its input, and
 * answers with the number of operations, so that it is timed as every other load is.
 */
#include <fcntl.h>
#include <unistd.h>

#include "../peers/peer.h"

#define PREFIX	"python-"

static int requests[2], answers[2];

static size_t ask(char request)
{
	uint32_t answer;

	must_sys(write(requests[1], &request, 1));
	if (read(answers[0], &answer, sizeof(answer)) != sizeof(answer))
		errx(1, "Python has failed");
	return answer;
}

static size_t run(void)
{
	return ask('r');
}

static void check(void)
{
	ask('c');
}

bool python_load(const struct row *row)
{
	char sizes[64];
	const char *const argv[] = {
		"kshelf-bench-python", row->load + strlen(PREFIX), row->peer, sizes, NULL,
	};

	if (strncmp(row->load, PREFIX, strlen(PREFIX)) != 0)
		return false;
	require(row->entries && row->burst == 1 && row->cpus == 1);

	if (!strcmp(row->peer, "redis"))
		start_redis();
	snprintf(sizes, sizeof(sizes), "%zu,%zu,%zu", row->entries, row->key, row->value);
	must_sys(pipe2(requests, O_CLOEXEC));
	must_sys(pipe2(answers, O_CLOEXEC));
	start_program(argv, requests[0], answers[1]);
	close(answers[1]);
	/* Python's start must not pass for the warm-up. */
	run();
	measure(row, &(struct round){ .run = run, .check = check });
	return true;
}
