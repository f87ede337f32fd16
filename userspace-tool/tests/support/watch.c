// SPDX-License-Identifier: GPL-2.0-only
/*
 * A real-time process on each CPU wakes often, and notes how much system time that CPU has had
 * since it last ran. The kernel counts that time in timer ticks, and a VM that its host leaves
 * waiting gets no ticks, so a busy host does not lengthen it as it would the time on a clock.
 */
#include <sched.h>
#include <stdatomic.h>
#include <sys/sysinfo.h>

#include "bulk.h"

#define WATCH_PERIOD	(20 * KSHELF_MSEC)

/* The columns of /proc/stat. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, COLUMNS };

static struct watch {
	atomic_uint longest_ms;
	atomic_uint looks;
} *watches;

static uint64_t system_ms(int cpu)
{
	FILE *stat = fopen("/proc/stat", "re");
	uint64_t ticks[COLUMNS];
	char line[256], *next;

	expect_true(stat);
	/* The first line is the sum of all CPUs. */
	for (int i = -1; i <= cpu; i++)
		expect_true(fgets(line, sizeof(line), stat));
	fclose(stat);
	next = line + strcspn(line, " ");
	for (int i = 0; i < COLUMNS; i++)
		ticks[i] = strtoull(next, &next, 10);
	return (ticks[SYSTEM] + ticks[SOFTIRQ]) * 1000 / sysconf(_SC_CLK_TCK);
}

static void watch_cpu(int cpu)
{
	struct watch *watch = &watches[cpu];
	uint64_t before, after;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	expect(sched_setaffinity(0, sizeof(only), &only), 0);
	expect(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }), 0);
	for (before = system_ms(cpu);; before = after) {
		sleep_ns(WATCH_PERIOD);
		after = system_ms(cpu);
		if (after - before > watch->longest_ms)
			watch->longest_ms = after - before;
		watch->looks++;
	}
}

void watch_cpus(void)
{
	pid_t watcher;

	override_file("/proc/sys/kernel/watchdog_thresh", "1");
	override_file("/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout", "3");

	watches = new_pages(get_nprocs() * sizeof(*watches));
	for (int cpu = 0; cpu < get_nprocs(); cpu++)
		in_child(watcher)
			watch_cpu(cpu);
	longest_hold_ms();
}

unsigned int longest_hold_ms(void)
{
	unsigned int longest = 0;

	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		unsigned int looks = watches[cpu].looks, ms;

		await(watches[cpu].looks != looks);
		ms = atomic_exchange(&watches[cpu].longest_ms, 0);
		if (ms > longest)
			longest = ms;
	}
	return longest;
}
