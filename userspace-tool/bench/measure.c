// SPDX-License-Identifier: GPL-2.0-only
/* Times a row's rounds, on the CPUs that it asks for, and prints the result. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

#define PROFILE_NS	(400 * KSHELF_MSEC)

unsigned int sample_count = 5;
uint64_t sample_ns = 50 * KSHELF_MSEC;

static int cpus[CPU_SETSIZE];

/* Shared by the processes of a parallel row. */
struct tally {
	pthread_barrier_t start;
	double ops_per_ns[][MAX_SAMPLES];
};

/* Servers inherit this, so that a row on one CPU has one for all of its work. */
bool confine_to_cpus(size_t count)
{
	cpu_set_t allowed;
	size_t found = 0;

	must_sys(sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	}
	move_to_cpu(0);
	return found >= count;
}

void move_to_cpu(size_t index)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpus[index], &one);
	must_sys(sched_setaffinity(0, sizeof(one), &one));
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

void report(const struct row *row, const char *unit, double *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), compare_doubles);
	printf("%-52s %12.1f %-5s %12.1f %12.1f\n", row->name, samples[count / 2], unit, samples[0],
	       samples[count - 1]);
}

static double sample_rate(const struct round *round, uint64_t duration, size_t least_ops)
{
	uint64_t spent = 0, start;
	size_t ops = 0;

	do {
		if (round->prepare)
			round->prepare();
		start = now_ns();
		resume_profile();
		ops += round->run();
		spent += now_ns() - start;
		pause_profile();
		if (round->check)
			round->check();
	} while ((spent < duration || ops < least_ops) && !round->once);
	return (double)ops / (double)spent;
}

static void take_samples(const struct round *round, struct tally *tally, size_t worker,
			 size_t count)
{
	move_to_cpu(worker);
	/* Long enough for work that is put off, such as frees after RCU, to be coming due. */
	if (!round->once)
		sample_rate(round, sample_ns / 2, round->warm_ops);
	for (size_t i = 0; i < count; i++) {
		pthread_barrier_wait(&tally->start);
		tally->ops_per_ns[worker][i] = sample_rate(round, sample_ns, 0);
	}
	if (round->finish)
		round->finish();
}

static struct tally *share_tally(size_t workers)
{
	struct tally *tally = mmap(NULL, sizeof(*tally) + workers * sizeof(tally->ops_per_ns[0]),
				   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;

	require(tally != MAP_FAILED);
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&tally->start, &shared, workers);
	return tally;
}

static void sample_in_parallel(const struct round *round, struct tally *tally, size_t workers,
			       size_t count)
{
	for (size_t worker = 0; worker < workers; worker++) {
		if (!fork_child()) {
			take_samples(round, tally, worker, count);
			_exit(0);
		}
	}
	for (size_t worker = 0; worker < workers; worker++)
		wait_for_success(-1);
}

void measure(const struct row *row, const struct round *round)
{
	size_t workers = round->parallel ? row->cpus : 1;
	size_t count = round->once ? 1 : sample_count;
	struct tally *tally = share_tally(workers);
	double samples[MAX_SAMPLES];

	if (workers > 1)
		sample_in_parallel(round, tally, workers, count);
	else
		take_samples(round, tally, 0, count);
	for (size_t i = 0; i < count; i++) {
		double rate = 0;

		for (size_t worker = 0; worker < workers; worker++)
			rate += tally->ops_per_ns[worker][i];
		samples[i] = 1 / rate;
	}
	report(row, "ns", samples, count);
	if (profile_file && workers == 1 && !round->once) {
		open_profile(row, samples[count / 2]);
		sample_rate(round, PROFILE_NS, 0);
	}
}
