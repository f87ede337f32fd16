// SPDX-License-Identifier: GPL-2.0-only
/* The kernel API, which the bench module calls thousands of times for each write to it. */
#include <fcntl.h>
#include <unistd.h>

#include "../bench.h"
#include "../module/request.h"

#define PATH	"/sys/kernel/debug/" BENCH_FILE

static struct bench_request request;
static size_t calls_per_step;
static int module;

static size_t run_request(void)
{
	must_sys(write(module, &request, sizeof(request)));
	return request.steps * calls_per_step;
}

bool kernel_load(const struct row *row)
{
	if (strcmp(row->peer, "kernel") != 0)
		return false;
	require(row->entries && row->burst == 1 && row->cpus == 1 && !row->zipf &&
		row->priorities == 32);
	module = open(PATH, O_WRONLY | O_CLOEXEC);
	if (module < 0)
		err(1, "%s (is kshelf_bench.ko loaded?)", PATH);
	request = (struct bench_request){
		.entries = row->entries, .key_len = row->key, .value_len = row->value,
	};
	snprintf(request.load, sizeof(request.load), "%s", row->load);
	/* With no steps, this only fills the object. */
	run_request();
	request.steps = 16 * round_length(row);
	calls_per_step = strchr(row->load, '+') ? 2 : 1;
	measure(row, &(struct round){ .run = run_request });
	return true;
}
