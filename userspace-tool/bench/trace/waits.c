// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits: jobs arrive and run as the trace says, on a number of workers, and a real queue decides
 * which is next. All waits are in the trace's time, so the machine's speed does not enter them.
 */
#include <stdbool.h>

#include "trace.h"

/* Ageing goes by the kernel's clock, so the replay keeps pace with that, at this many to one. */
#define SPEED_UP	100000
#define HOUR		3600.0
/* A tenant is small if it has fewer than one in this many of the jobs. */
#define SMALL_SHARE	100

enum group { ALL, SMALL_TENANTS, WORST_PRIORITY, GROUPS };

struct replay {
	struct job *jobs;	/* by arrival */
	size_t count;
	bool (*member)[GROUPS];
	double *waits;
	double *free_at;	/* for each worker */
	size_t workers;
};

static uint64_t real_ns(double seconds)
{
	return (uint64_t)(seconds * KSHELF_SEC / SPEED_UP);
}

static void sleep_until(uint64_t ns)
{
	struct timespec until = { (time_t)(ns / KSHELF_SEC), (long)(ns % KSHELF_SEC) };

	require(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
}

static void push(struct kshelf_queue *queue, const struct replay *replay, size_t index)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .flags = KSHELF_PUSH_TENANT,
		.priority = replay->jobs[index].priority, .tenant = replay->jobs[index].tenant,
		.value = KSHELF_PTR(&index), .len = sizeof(index),
	};

	must(kshelf_queue_op_ex(queue, &op, NULL, NULL));
}

static double *first_free(const struct replay *replay)
{
	double *first = replay->free_at;

	for (size_t i = 1; i < replay->workers; i++) {
		if (replay->free_at[i] < *first)
			first = &replay->free_at[i];
	}
	return first;
}

static void run(const struct replay *replay, bool fair, double ageing)
{
	struct kshelf_config config = with_capacity(replay->count);
	const struct job *jobs = replay->jobs;
	uint64_t origin = now_ns();
	struct kshelf_queue *queue;
	double now = 0;

	config.fields |= KSHELF_SET_FAIR | KSHELF_SET_AGEING;
	config.fair = fair;
	config.ageing_ns = real_ns(ageing);
	must(kshelf_queue_create(NULL, &config, &queue));
	/* So that every run has the periods of ageing at the same points of the trace. */
	if (config.ageing_ns)
		origin += config.ageing_ns - origin % config.ageing_ns;
	memset(replay->free_at, 0, replay->workers * sizeof(*replay->free_at));

	for (size_t pushed = 0, started = 0, next; started < replay->count; started++) {
		double *worker = first_free(replay);

		now = MAX(now, MAX(*worker, jobs[started].arrival));
		for (; pushed < replay->count && jobs[pushed].arrival <= now; pushed++) {
			if (config.ageing_ns)
				sleep_until(origin + real_ns(jobs[pushed].arrival - jobs->arrival));
			push(queue, replay, pushed);
		}
		require(must(kshelf_queue_pop(queue, &next, sizeof(next), 0)) == sizeof(next));
		replay->waits[next] = now - jobs[next].arrival;
		*worker = now + jobs[next].duration;
	}
	kshelf_queue_close(queue);
}

static void report(const struct replay *replay, bool fair, double ageing)
{
	run(replay, fair, ageing);
	printf("%-4s %8.0f", fair ? "yes" : "no", ageing);
	for (enum group group = ALL; group < GROUPS; group++) {
		double sum = 0, longest = 0;
		size_t members = 0;

		for (size_t i = 0; i < replay->count; i++) {
			if (!replay->member[i][group])
				continue;
			members++;
			sum += replay->waits[i];
			longest = MAX(longest, replay->waits[i]);
		}
		printf(" %8.1f %8.1f", sum / (double)MAX(members, 1) / HOUR, longest / HOUR);
	}
	putchar('\n');
}

static int compare_tenants(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

/* @sorted holds the tenant of each job. */
static bool is_small(const uint32_t *sorted, size_t count, uint32_t tenant)
{
	const uint32_t *first = bsearch(&tenant, sorted, count, sizeof(tenant), compare_tenants);
	const uint32_t *last = first;
	size_t large = (count + SMALL_SHARE - 1) / SMALL_SHARE;

	while ((size_t)(last - first) < large && first > sorted && first[-1] == tenant)
		first--;
	while ((size_t)(last - first) < large && last < sorted + count - 1 && last[1] == tenant)
		last++;
	return (size_t)(last - first) + 1 < large;
}

static void form_groups(const struct replay *replay)
{
	uint32_t *tenants = allocate(replay->count, sizeof(*tenants));
	const struct job *jobs = replay->jobs;
	size_t small = 0, last = 0;
	int64_t worst = INT64_MIN;

	for (size_t i = 0; i < replay->count; i++) {
		if (i && jobs[i].arrival < jobs[i - 1].arrival)
			errx(1, "line %zu arrives before the line above it", jobs[i].line);
		tenants[i] = jobs[i].tenant;
		worst = MAX(worst, jobs[i].priority);
	}
	qsort(tenants, replay->count, sizeof(*tenants), compare_tenants);
	for (size_t i = 0; i < replay->count; i++) {
		bool *member = replay->member[i];

		member[ALL] = true;
		member[SMALL_TENANTS] = is_small(tenants, replay->count, jobs[i].tenant);
		member[WORST_PRIORITY] = jobs[i].priority == worst;
		small += member[SMALL_TENANTS];
		last += member[WORST_PRIORITY];
	}
	printf("%zu jobs on %zu workers: %zu of small tenants, %zu of the worst priority\n",
	       replay->count, replay->workers, small, last);
	free(tenants);
}

void replay_waits(const struct trace *trace, size_t workers, size_t ageing_seconds)
{
	struct replay replay = { .workers = workers };

	replay.jobs = read_jobs(trace, &replay.count);
	if (!replay.count)
		errx(1, "the trace is empty");
	replay.member = allocate(replay.count, sizeof(*replay.member));
	replay.waits = allocate(replay.count, sizeof(*replay.waits));
	replay.free_at = allocate(workers, sizeof(*replay.free_at));
	form_groups(&replay);

	printf("%-13s %17s %17s %17s\n", "Waits, hours", "all jobs", "small tenants",
	       "worst priority");
	printf("fair ageing/s");
	for (enum group group = ALL; group < GROUPS; group++)
		printf(" %8s %8s", "mean", "longest");
	putchar('\n');
	for (int ageing = 0; ageing < 2; ageing++) {
		report(&replay, false, ageing ? (double)ageing_seconds : 0);
		report(&replay, true, ageing ? (double)ageing_seconds : 0);
	}
	free(replay.free_at);
	free(replay.waits);
	free(replay.member);
	free(replay.jobs);
}
