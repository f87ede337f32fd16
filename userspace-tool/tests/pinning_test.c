// SPDX-License-Identifier: GPL-2.0-only
/*
 * A user who keeps one entry of every page on purpose pins no more than their limits allow.
 * An argument gives max_bytes in MiB.
 *
 * vm-kernels: 6.12 custom
 */
#include <sys/param.h>

#include "support/gauge.h"
#include "support/pattern.h"

/* Up and down again, each time into a size that the pages of the last do not fit. */
static const size_t lens[] = { 100, 160, 230, 310, 400, 600, 900, 1300, 450, 270, 130, 40 };

static char value[PAGE];

/* Entries take a little less than their overhead says, so at least this many share a page. */
static unsigned int entries_a_page(size_t len, size_t overhead)
{
	return PAGE / (len + overhead);
}

/* Pushes until it is refused, and pops all but a few again. Returns how many stay. */
static uint64_t pin_with_jobs(struct kshelf_queue *queue, size_t len, enum kshelf_limit limit,
			      void (*when_full)(struct kshelf_object *object))
{
	const unsigned int one_in = entries_a_page(len, KSHELF_QUEUE_OVERHEAD);
	struct kshelf_queue_reply reply;
	uint64_t pushed = 0;

	set_case("values of %zu bytes", len);
	pattern_fill(value, len, 0, len);
	while (!queue_do(queue, &reply, PUSH, .value = KSHELF_PTR(value), .len = len,
			 .priority = (pushed + 1) % one_in == 0))
		pushed++;
	expect_refusal(&reply.outcome, limit);
	when_full(object_of(queue));
	for (uint64_t left = pushed - pushed / one_in; left; left--)
		expect(kshelf_queue_pop(queue, value, sizeof(value), 0), len);
	return pushed / one_in;
}

/* The survivors have moved many times, and must still leave whole and in order. */
static void pin_queue(struct kshelf_queue *queue, enum kshelf_limit limit,
		      void (*when_full)(struct kshelf_object *object))
{
	uint64_t kept[ARRAY_SIZE(lens)];

	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		kept[i] = pin_with_jobs(queue, lens[i], limit, when_full);
		/* At other times the next size meets the sparse pages before any cleanup has. */
		if (i % 4 == 0)
			await_fall(object_of(queue));
	}
	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		expect_true(kept[i]);
		while (kept[i]--) {
			expect(kshelf_queue_pop(queue, value, sizeof(value), 0), lens[i]);
			expect_true(pattern_intact(value, lens[i], 0));
		}
	}
	await_fall(object_of(queue));
}

static void a_queue_cannot_be_pinned_past_max_bytes(void **state)
{
	pin_queue(gauged_queue(), KSHELF_LIMIT_MAX_BYTES, check_peak);
	print_gauge();
}

static void check_budget(struct kshelf_object *object)
{
	int64_t budget = module_info().user_bytes;

	expect_within(memory_lost(), 0, budget + NOISE);
	/* The refusal was for what she holds, and not for what she has pinned. */
	expect_within(queue_stats(kshelf_as_queue(object)).bytes, budget * 3 / 4, UINT64_MAX);
	carries_on(BOB);
	become(ALICE);
}

static void a_queue_cannot_be_pinned_past_the_budget(void **state)
{
	set_budget("user_bytes", gauged_bytes / 2);
	set_budget("total_bytes", gauged_bytes / 2 + MIB / 4);
	start_gauge();
	become(ALICE);
	pin_queue(unbounded_queue(), KSHELF_LIMIT_USER_BYTES, check_budget);
}

static void a_cache_cannot_be_pinned_past_max_bytes(void **state)
{
	struct kshelf_cache *cache = gauged_cache();

	set_reject(cache);
	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		size_t one_in = entries_a_page(lens[i], KSHELF_CACHE_OVERHEAD + BULK_KEY_SIZE);
		uint64_t key = cache_stats(cache).last_version;

		set_case("values of %zu bytes", lens[i]);
		hoard_keys(cache, lens[i], KSHELF_LIMIT_MAX_BYTES);
		check_peak(object_of(cache));
		for (uint64_t end = cache_stats(cache).last_version; key < end; key++) {
			if (key % one_in)
				expect(kshelf_cache_delete(cache, &key, sizeof(key)), 0);
		}
		if (i % 4 == 0)
			await_fall(object_of(cache));
	}
	print_gauge();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_queue_cannot_be_pinned_past_max_bytes),
		TEST(a_queue_cannot_be_pinned_past_the_budget),
		TEST(a_cache_cannot_be_pinned_past_max_bytes),
	};

	parse_gauged_bytes(argc, argv);
	return RUN_SUITE(tests);
}
