// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <sys/param.h>

#include "gauge.h"

int64_t gauged_bytes = 8 * MIB;

static struct {
	int64_t baseline, peak, peak_counted, disagreement;
	int64_t held, left;	/* after the last fall */
	uint64_t slowest_fall_ns;
} gauge;

struct usage {
	int64_t held, memory;
};

void parse_gauged_bytes(int argc, char **argv)
{
	if (argc > 1)
		gauged_bytes = strtol(argv[1], NULL, 10) * MIB;
}

void start_gauge(void)
{
	int64_t earlier;

	alarm(LONG_TEST_SECONDS);
	/* The test's own buffers must not come into being later, and count as the object's. */
	expect(mlockall(MCL_CURRENT), 0);
	memset(&gauge, 0, sizeof(gauge));
	do {
		earlier = gauge.baseline;
		sleep_ns(3 * MOMENT);
		gauge.baseline = kernel_memory();
	} while (llabs(gauge.baseline - earlier) > NOISE / 16);
}

int64_t memory_lost(void)
{
	return kernel_memory() - gauge.baseline;
}

static void begin_as_alice(void)
{
	set_budget("user_bytes", 2 * gauged_bytes);
	start_gauge();
	become(ALICE);
}

struct kshelf_queue *gauged_queue(void)
{
	begin_as_alice();
	return new_queue(NULL);
}

struct kshelf_cache *gauged_cache(void)
{
	begin_as_alice();
	return new_cache(NULL);
}

static struct usage usage_of(struct kshelf_object *object)
{
	struct kshelf_queue_stats queued;
	struct kshelf_cache_stats cached;

	if (kshelf_as_cache(object)) {
		cached = cache_stats(kshelf_as_cache(object));
		return (struct usage){ cached.bytes, cached.memory };
	}
	queued = queue_stats(kshelf_as_queue(object));
	return (struct usage){ queued.bytes + queued.record_bytes, queued.memory };
}

/* Only a reading between two equal counts is of the same moment as they are. */
static bool stats_agree(struct kshelf_object *object)
{
	int64_t counted = usage_of(object).memory, off = llabs(memory_lost() - counted);

	/* A handle that maps the window has a page of its own. */
	if (module_info().used_bytes - counted > PAGE || usage_of(object).memory != counted ||
	    off > NOISE)
		return false;
	gauge.disagreement = MAX(gauge.disagreement, off);
	return true;
}

void check_peak(struct kshelf_object *object)
{
	int64_t lost = memory_lost(), counted = usage_of(object).memory;

	expect(describe(object).config.max_bytes, gauged_bytes);
	expect_within(counted, 0, gauged_bytes * 5 / 4 + MIB);
	expect_within(MAX(lost, 0), 0, gauged_bytes * 5 / 4 + MIB);
	gauge.peak = MAX(gauge.peak, lost);
	gauge.peak_counted = MAX(gauge.peak_counted, counted);
	await(stats_agree(object));
	carries_on(BOB);
	become(ALICE);
}

void await_fall(struct kshelf_object *object)
{
	int64_t held = usage_of(object).held, bound = held * 3 / 2 + MIB;
	uint64_t start = now_ns();

	await(memory_lost() <= bound);
	await(usage_of(object).memory <= bound);
	gauge.slowest_fall_ns = MAX(gauge.slowest_fall_ns, now_ns() - start);
	await(stats_agree(object));
	gauge.held = held;
	gauge.left = usage_of(object).memory;
}

void print_gauge(void)
{
	printf("peak: %.3f of max_bytes lost, %.3f counted, at most %d KiB apart; ",
	       (double)gauge.peak / (double)gauged_bytes,
	       (double)gauge.peak_counted / (double)gauged_bytes, (int)(gauge.disagreement / 1024));
	printf("fell within %d ms, last to %d KiB for %d held\n",
	       (int)(gauge.slowest_fall_ns / KSHELF_MSEC), (int)(gauge.left / 1024),
	       (int)(gauge.held / 1024));
}
