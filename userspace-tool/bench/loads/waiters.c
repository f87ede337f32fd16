// SPDX-License-Identifier: GPL-2.0-only
/* What a crowd of waiters costs: pushers that a full queue blocks, and idle workers. */
#include <pthread.h>
#include <unistd.h>

#include "../bench.h"

#define STACK_BYTES	65536
#define POPS		64

static const struct row *row;
static struct kshelf_queue *queue;
static char *buffer, *stacks;

static void await_waiters(bool pushers)
{
	struct kshelf_queue_stats stats;

	for (int tries = 0; tries < 12000; tries++) {
		must(kshelf_queue_stats(queue, &stats));
		if ((pushers ? stats.waiting_pushers : stats.waiting_consumers) == row->waiters)
			return;
		usleep(10000);
	}
	errx(1, "%zu waiters never showed in the queue's stats", row->waiters);
}

static void *push_forever(void *unused)
{
	const struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .value = KSHELF_PTR(value_of(0)), .len = row->value,
	};

	for (;;) {
		struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };

		must(kshelf_queue_op_ex(queue, &op, NULL, &io));
	}
	return NULL;
}

/* The queue holds one entry, so each pop's cost includes the push that it lets through. */
static size_t run_pops(void)
{
	for (size_t i = 0; i < POPS; i++) {
		buffer[0] = 0;
		must(kshelf_queue_pop(queue, buffer, row->value, KSHELF_FOREVER));
		require(buffer[0] == value_of(0)[0]);
	}
	return POPS;
}

static void measure_blocked_pushers(void)
{
	const struct kshelf_config config = {
		.fields = KSHELF_SET_CAPACITY | KSHELF_SET_WHEN_FULL, .capacity = 1,
		.when_full = KSHELF_REJECT,
	};
	pthread_attr_t attributes;
	pthread_t thread;

	stacks = allocate(row->waiters, STACK_BYTES);
	must(kshelf_queue_create(NULL, &config, &queue));
	pthread_attr_init(&attributes);
	for (size_t i = 0; i < row->waiters; i++) {
		require(!pthread_attr_setstack(&attributes, stacks + i * STACK_BYTES, STACK_BYTES));
		require(!pthread_create(&thread, &attributes, push_forever, NULL));
	}
	await_waiters(true);
	measure(row, &(struct round){ .run = run_pops });
}

/* One job at a time, from its push to its record. */
static size_t run_job(void)
{
	struct kshelf_queue_reply reply;
	uint64_t id;

	must(kshelf_queue_push(queue, 0, value_of(0), row->value, &id));
	must(kshelf_queue_wait(queue, id, NULL, 0, KSHELF_FOREVER, &reply));
	require(reply.state == KSHELF_DONE);
	return 1;
}

static void measure_idle_workers(void)
{
	const char *argv[] = { "kshelf", "queue", "work", NULL, "--", "true", NULL };

	queue = kshelf_as_queue(make_object(row, KSHELF_QUEUE, 0));
	argv[3] = object_name(0);
	for (size_t i = 0; i < row->waiters; i++)
		start_program(argv, STDIN_FILENO, STDERR_FILENO);
	await_waiters(false);
	/* A worker's first job is dearer than its others. */
	measure(row, &(struct round){ .run = run_job, .warm_ops = row->waiters });
}

bool waiters_load(const struct row *wanted)
{
	row = wanted;
	buffer = allocate(1, row->value);
	if (!strcmp(row->load, "pop-blocked") && !strcmp(row->peer, "kshelf"))
		measure_blocked_pushers();
	else if (!strcmp(row->load, "work-idle") && !strcmp(row->peer, "command"))
		measure_idle_workers();
	else
		return false;
	return true;
}
