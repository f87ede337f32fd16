// SPDX-License-Identifier: GPL-2.0-only
/*
 * Notes where the CPU is, at regular ticks of the clock, while a load is being timed. Where the
 * clock counts instructions, the ticks are spread evenly over those. hotspots.py names the places.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

/* Just too long for the kernel to throttle. */
#define PERIOD_NS	12000
#define RING_BYTES	(16 << 20)

struct tick {
	struct perf_event_header header;
	uint64_t address;
};

FILE *profile_file;

static const struct perf_event_mmap_page *ring;
static uint64_t start;
static int event;

/* The event covers every process on this CPU. A read-only ring wraps with no need to drain it. */
void open_profile(const struct row *row, double cost)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS, .sample_type = PERF_SAMPLE_IP,
	};

	event = (int)must_sys(syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
				      PERF_FLAG_FD_CLOEXEC));
	ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ, MAP_SHARED, event, 0);
	require(ring != MAP_FAILED);
	fprintf(profile_file, "row %s %.1f\n", row->name, cost);
}

static uint64_t ring_head(void)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

void resume_profile(void)
{
	if (ring)
		start = ring_head();
}

static void print_tick(const struct tick *tick)
{
	Dl_info object;

	if ((tick->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		fprintf(profile_file, "at kernel %lx\n", tick->address);
	else if (dladdr((void *)tick->address, &object))
		fprintf(profile_file, "at %s %lx\n", basename(object.dli_fname),
			tick->address - (uintptr_t)object.dli_fbase);
	else
		fputs("at other-programs 0\n", profile_file);
}

void pause_profile(void)
{
	const struct tick *tick;
	uint64_t period;

	if (!ring)
		return;
	for (uint64_t end = ring_head(); start < end; start += sizeof(*tick)) {
		tick = (const void *)ring + ring->data_offset + start % RING_BYTES;
		require(tick->header.type == PERF_RECORD_SAMPLE);
		print_tick(tick);
	}
	/* A fixed period falls into step with the load's loop. */
	period = PERIOD_NS + random_below(PERIOD_NS / 2);
	must_sys(ioctl(event, PERF_EVENT_IOC_PERIOD, &period));
}
