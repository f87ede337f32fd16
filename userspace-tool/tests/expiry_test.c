// SPDX-License-Identifier: GPL-2.0-only
/* A cache's deadlines, against the guest's real clocks. */
#include <time.h>

#include "support/objects.h"

#define DAY_SECONDS 86400

static void operations_agree_on_expiry(void **state)
{
	struct kshelf_cache_op ops[] = {
		CACHE_OP(GET),
		CACHE_OP(GET, .flags = KSHELF_NO_VALUE),
		CACHE_OP(TOUCH),
		CACHE_OP(GET_TOUCH),
		CACHE_OP(DELETE),
		CACHE_OP(DELETE, .flags = KSHELF_IF_VERSION),
		CACHE_OP(SET, .flags = KSHELF_IF_PRESENT),
		CACHE_OP(SET, .flags = KSHELF_IF_VERSION),
	};
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;
	uint64_t token;

	/* A nanosecond is over by the next call, and most likely before cleanup has run. */
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		set_case("code %u, flags %#x", ops[i].code, ops[i].flags);
		expect(cache_do(cache, &reply, SET, KEY("k"), .ttl_ns = 1), 0);
		ops[i].key = KSHELF_PTR("k");
		ops[i].key_len = 1;
		ops[i].version = reply.version;
		ops[i].ttl_ns = HOUR;
		expect(kshelf_cache_op_ex(cache, &ops[i], NULL, NULL), -ENOENT);
	}
	set(cache, "k", "old", 1);
	expect_text(listed_keys(cache, ""), "");
	set(cache, "k", "old", 1);
	expect_text(claim(cache, "k", HOUR, 0, &token), "");
	set(cache, "k", "old", 1);
	expect(cache_do(cache, NULL, SET, KEY("k"), .ttl_ns = HOUR, .flags = KSHELF_IF_ABSENT), 0);
	set(cache, "k", "old", 1);
	expect(cache_do(cache, NULL, SET, KEY("k"), .ttl_ns = HOUR, .flags = KSHELF_KEEP_TTL), 0);
	expect_within(look_up(cache, "k").ttl_ns, HOUR / 2, HOUR);
}

/* Sets a key, and reads it until it goes: never a miss before its time, nor a hit after. */
static void watch_expiry(struct kshelf_cache *cache, void (*meanwhile)(void))
{
	uint64_t earliest = now_ns() + 5 * MOMENT, latest, asked;

	set(cache, "k", "v", 5 * MOMENT);
	latest = now_ns() + 5 * MOMENT;
	if (meanwhile)
		meanwhile();
	for (asked = now_ns(); !strcmp(get(cache, "k"), "v"); asked = now_ns())
		expect_true(asked < latest);
	expect_true(now_ns() >= earliest);
}

static void no_coarse_clock_moves_a_deadline(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	for (int i = 0; i < 3; i++)
		watch_expiry(cache, NULL);
}

static void step_date(time_t seconds)
{
	struct timespec date;

	clock_gettime(CLOCK_REALTIME, &date);
	date.tv_sec += seconds;
	expect(clock_settime(CLOCK_REALTIME, &date), 0);
}

static void to_tomorrow(void)
{
	step_date(DAY_SECONDS);
}

static void to_yesterday(void)
{
	step_date(-DAY_SECONDS);
}

static void moving_the_date_moves_no_deadline(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set(cache, "long", "v", HOUR);
	watch_expiry(cache, to_tomorrow);
	expect_within(look_up(cache, "long").ttl_ns, HOUR / 2, HOUR);
	watch_expiry(cache, to_yesterday);
	expect_within(look_up(cache, "long").ttl_ns, HOUR / 2, HOUR);
}

static void a_huge_ttl_does_not_wrap(void **state)
{
	static const uint64_t huge[] = { KSHELF_FOREVER - 1, 1ULL << 63, INT64_MAX };
	struct kshelf_cache *cache = new_cache(NULL);

	set(cache, "k", "v", HOUR);
	for (size_t i = 0; i < ARRAY_SIZE(huge); i++) {
		set_case("%#llx", (unsigned long long)huge[i]);
		expect(kshelf_cache_touch(cache, "k", 1, huge[i]), -ERANGE);
		expect(kshelf_cache_set(cache, "k", 1, "new", 3, huge[i]), -ERANGE);
		expect_text(get(cache, "k"), "v");
		expect_within(look_up(cache, "k").ttl_ns, HOUR / 2, HOUR);
	}
	expect(kshelf_cache_touch(cache, "k", 1, 1ULL << 62), 0);
	expect_within(look_up(cache, "k").ttl_ns, (1ULL << 62) - HOUR, 1ULL << 62);
}

static void touching_moves_only_the_deadline(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	char buf[1];
	struct kshelf_io io = { .buf = buf, .size = 1 };
	uint64_t version;

	set(cache, "k", "v", HOUR);
	version = look_up(cache, "k").version;
	expect(kshelf_cache_touch(cache, "k", 1, KSHELF_FOREVER), 0);
	expect(look_up(cache, "k").ttl_ns, KSHELF_FOREVER);
	expect(cache_io(cache, NULL, &io, GET_TOUCH, KEY("k"), .ttl_ns = 3 * HOUR), 1);
	expect(buf[0], 'v');
	expect(look_up(cache, "k").version, version);
	expect(cache_do(cache, NULL, SET, KEY("k"), VALUE("w"), .flags = KSHELF_KEEP_TTL), 0);
	expect_text(get(cache, "k"), "w");
	expect_within(look_up(cache, "k").ttl_ns, 2 * HOUR, 3 * HOUR);
	expect(kshelf_cache_touch(cache, "k", 1, 0), 0);
	expect_text(get(cache, "k"), "ENOENT");
}

static void an_increment_does_not_renew_the_window(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;

	expect(cache_do(cache, &reply, INCR, KEY("k"), .delta = 1, .ttl_ns = HOUR), 0);
	expect(reply.sum, 1);
	sleep_ns(MOMENT);
	expect(cache_do(cache, &reply, INCR, KEY("k"), .delta = 1, .ttl_ns = HOUR), 0);
	expect(reply.sum, 2);
	expect_within(reply.ttl_ns, HOUR / 2, HOUR - MOMENT);
	expect(kshelf_cache_touch(cache, "k", 1, 1), 0);
	expect(cache_do(cache, &reply, INCR, KEY("k"), .delta = 1, .ttl_ns = HOUR), 0);
	expect(reply.sum, 1);
}

static void ttl_zero_stores_nothing_and_evicts_nothing(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set_capacity(cache, 1);
	set(cache, "a", "v", HOUR);
	set(cache, "b", "v", 0);
	expect(kshelf_cache_incr(cache, "c", 1, 1, 0, NULL), 0);
	expect_text(listed_keys(cache, ""), "a");
	set(cache, "a", "v", 0);
	expect_text(get(cache, "a"), "ENOENT");
	expect(cache_stats(cache).evicted, 0);
}

static void expired_entries_go_before_live_ones(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set_capacity(cache, 2);
	set(cache, "live", "v", HOUR);
	set(cache, "brief", "v", 1);
	set(cache, "brief2", "v", 1);
	set_reject(cache);
	set(cache, "new", "v", HOUR);
	expect_text(listed_keys(cache, ""), "live new");
	expect(cache_stats(cache).expired, 2);
	expect(cache_stats(cache).evicted, 0);
}

static void an_old_deadline_spares_a_fresh_value(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set(cache, "k", "old", 2 * MOMENT);
	set(cache, "k", "fresh", HOUR);
	set(cache, "witness", "v", 2 * MOMENT);
	await(cache_stats(cache).entries <= 1);
	expect_text(get(cache, "k"), "fresh");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(operations_agree_on_expiry),
		TEST(no_coarse_clock_moves_a_deadline),
		TEST(moving_the_date_moves_no_deadline),
		TEST(a_huge_ttl_does_not_wrap),
		TEST(touching_moves_only_the_deadline),
		TEST(an_increment_does_not_renew_the_window),
		TEST(ttl_zero_stores_nothing_and_evicts_nothing),
		TEST(expired_entries_go_before_live_ones),
		TEST(an_old_deadline_spares_a_fresh_value),
	};

	return RUN_SUITE(tests);
}
