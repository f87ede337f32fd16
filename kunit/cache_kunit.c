// SPDX-License-Identifier: GPL-2.0-only
/* A cache's expiry, cleanup and capacity. */
#include "cache/internal.h"
#include "cache_rig.h"

static void a_key_expires_at_its_deadline(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);

	/* Just before a whole second, where a coarse clock would cut the TTL short. */
	c->base.now = roundup(c->base.now, NSEC_PER_SEC) + 999 * NSEC_PER_MSEC;
	crig_set(c, "at", 'a', SECONDS(1));
	crig_set(c, "after", 'a', SECONDS(1));
	rig_advance(&c->base, SECONDS(1) - 1);
	KUNIT_EXPECT_EQ(test, crig_get(c, "at"), 'a');
	KUNIT_EXPECT_EQ(test, c->reply.ttl_ns, 1);
	c->base.now++;
	KUNIT_EXPECT_EQ(test, crig_get(c, "at"), -ENOENT);
	c->base.now++;
	KUNIT_EXPECT_EQ(test, crig_get(c, "after"), -ENOENT);
	KUNIT_EXPECT_EQ(test, crig_held(c), 0);
}

/* Leaves "k" just expired, behind more than a write cleans up. Returns its version. */
static u64 lapse(struct crig *c)
{
	crig_fill(c, 0, 8, 9);
	CRIG_RUN(c, SET, CRIG_KEY("k"), CRIG_TEXT("7"), .ttl_ns = 10);
	c->base.now += 10;
	return c->reply.version;
}

static void every_op_agrees_on_expiry(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	struct crig_list list = {};
	u64 version;

	lapse(c);
	KUNIT_EXPECT_FALSE(test, crig_list_next(c, &list));
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, GET, CRIG_KEY("k"), .flags = KSHELF_NO_VALUE), -ENOENT);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, TOUCH, CRIG_KEY("k"), .ttl_ns = 10), -ENOENT);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, GET_TOUCH, CRIG_KEY("k"), .ttl_ns = 10), -ENOENT);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, SET, CRIG_KEY("k"), .flags = KSHELF_IF_PRESENT), -ENOENT);
	version = lapse(c);
	CRIG_OP(c, SET, CRIG_KEY("k"), .flags = KSHELF_IF_VERSION, .version = version);
	KUNIT_EXPECT_EQ(test, crig_run(c), -ENOENT);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, DELETE, CRIG_KEY("k")), -ENOENT);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, SET, CRIG_KEY("k"), .flags = KSHELF_IF_ABSENT), 0);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, INCR, CRIG_KEY("k"), .delta = 1), 0);
	KUNIT_EXPECT_EQ(test, c->reply.sum, 1);
	lapse(c);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, CLAIM, CRIG_KEY("k"), .lease_ns = 1), 0);
	KUNIT_EXPECT_NE(test, c->reply.token, 0);
	lapse(c);
	KUNIT_EXPECT_EQ(test, rig_flush(&c->base, 0), 0);
}

static void ttl_0_stores_and_evicts_nothing(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(1));

	crig_set(c, "a", 'a', KSHELF_FOREVER);
	KUNIT_EXPECT_EQ(test, crig_set(c, "b", 'b', 0), 0);
	KUNIT_EXPECT_EQ(test, crig_get(c, "b"), -ENOENT);
	KUNIT_EXPECT_EQ(test, crig_get(c, "a"), 'a');
	KUNIT_EXPECT_EQ(test, crig_set(c, "a", 'x', 0), 0);
	KUNIT_EXPECT_EQ(test, crig_get(c, "a"), -ENOENT);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->evicted, 0);
}

static void a_huge_ttl_does_not_wrap(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u64 longest = KTIME_MAX - c->base.now;

	crig_set(c, "k", 'a', 10);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, TOUCH, CRIG_KEY("k"), .ttl_ns = longest + 1), -ERANGE);
	KUNIT_EXPECT_EQ(test, crig_set(c, "k", 'x', KSHELF_FOREVER - 1), -ERANGE);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), 'a');
	KUNIT_EXPECT_EQ(test, c->reply.ttl_ns, 10);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, TOUCH, CRIG_KEY("k"), .ttl_ns = longest), 0);
	rig_advance(&c->base, longest - 1);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), 'a');
}

static void an_old_deadline_spares_a_refreshed_key(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);

	crig_set(c, "set", 'a', SECONDS(5));
	crig_set(c, "touched", 'a', SECONDS(5));
	crig_set(c, "kept", 'a', SECONDS(5));
	rig_advance(&c->base, SECONDS(4));
	crig_set(c, "set", 'b', SECONDS(100));
	CRIG_RUN(c, TOUCH, CRIG_KEY("touched"), .ttl_ns = KSHELF_FOREVER);
	CRIG_RUN(c, SET, CRIG_KEY("kept"), .flags = KSHELF_KEEP_TTL, .ttl_ns = SECONDS(100));
	rig_advance(&c->base, SECONDS(2));
	KUNIT_EXPECT_EQ(test, crig_held(c), 2);
	KUNIT_EXPECT_EQ(test, crig_get(c, "set"), 'b');
	KUNIT_EXPECT_EQ(test, crig_get(c, "touched"), 'a');
}

static void incr_keeps_its_window(struct kunit *test)
{
	static const struct { u64 after; s64 sum; u64 left; } calls[] = {
		{ 0, 1, 10 }, { 9, 2, 1 }, { 1, 1, 10 },
	};
	struct crig *c = crig_new(test, NULL);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		c->base.now += calls[i].after;
		CRIG_RUN(c, INCR, CRIG_KEY("k"), .delta = 1, .ttl_ns = 10);
		KUNIT_EXPECT_EQ(test, c->reply.sum, calls[i].sum);
		KUNIT_EXPECT_EQ(test, c->reply.ttl_ns, calls[i].left);
	}
}

static void cleanup_follows_the_deadlines_and_then_rests(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u32 n;

	crig_set(c, "k", 'a', KSHELF_FOREVER);
	KUNIT_EXPECT_EQ(test, c->base.object->alarm.due, KSHELF_FOREVER);
	for (n = 5; n; n--)
		crig_set_nth(c, n, SECONDS(2 * n));
	rig_advance(&c->base, SECONDS(1));
	for (n = 5; n; n--) {
		rig_advance(&c->base, SECONDS(2));
		KUNIT_EXPECT_EQ(test, crig_held(c), n);
		ksc_core.upkeep(c->base.object, c->base.now);
		KUNIT_EXPECT_EQ(test, crig_held(c), n);
	}
	KUNIT_EXPECT_EQ(test, crig_stats(c)->expired, 5);
	KUNIT_EXPECT_EQ(test, c->base.object->alarm.due, KSHELF_FOREVER);
}

static void a_write_cleans_up_a_bounded_amount(struct kunit *test)
{
	const u32 count = 3 * KSHELF_MAX_WORK;
	struct crig *c = crig_new(test, NULL);

	crig_fill(c, 0, count, 10);
	c->base.now += 10;
	crig_set(c, "k", 'a', 10);
	KUNIT_EXPECT_LT(test, crig_held(c), count);
	KUNIT_EXPECT_GT(test, crig_held(c), count - KSHELF_MAX_WORK);
}

static void capacity_is_exact(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(256));

	crig_fill(c, 0, 256, KSHELF_FOREVER);
	crig_fill(c, 0, 256, KSHELF_FOREVER);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->evicted, 0);
	crig_fill(c, 256, 1, KSHELF_FOREVER);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->evicted, 1);
	KUNIT_EXPECT_EQ(test, c->stats.entries, 256);

	KUNIT_EXPECT_EQ(test, rig_configure(&c->base, RIG_CAPACITY(0)), 0);
	KUNIT_EXPECT_EQ(test, crig_held(c), 0);
	KUNIT_EXPECT_EQ(test, crig_set(c, "k", 'a', 10), -ENOSPC);
}

static void the_expired_go_before_the_live(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_MAX_BYTES(20 * CRIG_COST_NTH));

	crig_fill(c, 0, 10, KSHELF_FOREVER);
	crig_fill(c, 10, 10, 10);
	c->base.now += 10;
	CRIG_OP(c, SET, CRIG_KEY("four"), CRIG_SIZED('a', CRIG_LEN + 10 * CRIG_COST_NTH),
		.ttl_ns = 10);
	KUNIT_EXPECT_EQ(test, crig_run(c), 0);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->expired, 10);
	KUNIT_EXPECT_EQ(test, c->stats.evicted, 1);
}

static void reject_keeps_the_live(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(1));

	rig_configure(&c->base, RIG_REJECT);
	crig_set(c, "a", 'a', 10);
	KUNIT_EXPECT_EQ(test, crig_set(c, "b", 'b', 10), -ENOSPC);
	KUNIT_EXPECT_EQ(test, rig_configure(&c->base, RIG_CAPACITY(0)), -ENOSPC);
	KUNIT_EXPECT_EQ(test, crig_set(c, "a", 'c', 10), 0);
	c->base.now += 10;
	KUNIT_EXPECT_EQ(test, crig_set(c, "b", 'b', 10), 0);
}

static void a_failed_write_keeps_the_old_value(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_MAX_BYTES(2 * CRIG_COST));

	crig_set(c, "a", 'a', 10);
	crig_set(c, "b", 'b', 10);
	CRIG_OP(c, SET, CRIG_KEY("a"), CRIG_SIZED('x', CRIG_LEN + CRIG_COST + 1), .ttl_ns = 10);
	KUNIT_EXPECT_EQ(test, crig_run(c), -EMSGSIZE);
	c->op.len--;
	c->op.flags = KSHELF_IF_ABSENT;
	KUNIT_EXPECT_EQ(test, crig_run(c), -EEXIST);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, INCR, CRIG_KEY("a"), .ttl_ns = 10), -EDOM);
	KUNIT_EXPECT_EQ(test, crig_get(c, "a"), 'a');
	KUNIT_EXPECT_EQ(test, crig_get(c, "b"), 'b');
}

static void a_large_value_makes_room_in_steps(struct kunit *test)
{
	const u32 count = 4 * KSHELF_MAX_WORK;
	struct crig *c = crig_new(test, RIG_MAX_BYTES(count * CRIG_COST_NTH));
	u32 n = 0;

	crig_fill(c, 0, count, KSHELF_FOREVER);
	CRIG_OP(c, SET, CRIG_NTH(n), CRIG_SIZED('a', CRIG_LEN + (count - 2) * CRIG_COST_NTH),
		.ttl_ns = 10);
	KUNIT_EXPECT_EQ(test, crig_run(c), 0);
	KUNIT_EXPECT_EQ(test, crig_get_nth(c, n), 'a');
	KUNIT_EXPECT_EQ(test, crig_stats(c)->evicted, count - 2);
}

static void a_scan_spares_the_keys_in_use(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(50));
	u32 n;

	for (n = 0; n < 10; n++) {
		crig_set_nth(c, n, KSHELF_FOREVER);
		crig_get_nth(c, n);
	}
	crig_fill(c, 10, 200, KSHELF_FOREVER);
	for (n = 0; n < 10; n++)
		KUNIT_EXPECT_EQ(test, crig_get_nth(c, n), n);
}

static void nothing_outlives_a_flush_in_the_same_tick(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u64 version;

	crig_set(c, "k", 'a', 10);
	version = c->reply.version;
	KUNIT_EXPECT_EQ(test, rig_flush(&c->base, 0), 1);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), -ENOENT);
	crig_set(c, "k", 'b', 10);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), 'b');
	KUNIT_EXPECT_NE(test, c->reply.version, version);
}

static void a_removed_cache_says_so_before_it_is_empty(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);

	crig_set(c, "k", 'a', 10);
	KUNIT_ASSERT_EQ(test, ksc_core.shut(c->base.object, false, NULL, c->base.now), 0);
	KUNIT_EXPECT_EQ(test, crig_held(c), 1);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), -EIDRM);
}

#define STEADY	100
#define PASSING	2000

/* Takes up to @steps of a walk, and counts the steady keys. Returns whether it is over. */
static bool walk(struct crig *c, struct crig_list *list, u8 *seen, unsigned int steps)
{
	while (steps--) {
		if (!crig_list_next(c, list))
			return true;
		if (list->n < STEADY)
			seen[list->n]++;
	}
	return false;
}

static void a_list_survives_growth_and_shrinkage(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u8 *seen = rig_alloc(test, STEADY);
	struct crig_list list = {};
	u32 small, large;

	crig_fill(c, 0, STEADY, KSHELF_FOREVER);
	small = crig_buckets(c);
	KUNIT_ASSERT_FALSE(test, walk(c, &list, seen, STEADY / 4));

	crig_fill(c, STEADY, PASSING, 10);
	rig_work(&c->base);
	large = crig_buckets(c);
	KUNIT_EXPECT_GT(test, large, 4 * small);
	KUNIT_ASSERT_FALSE(test, walk(c, &list, seen, PASSING / 4));

	rig_advance(&c->base, SECONDS(1));
	KUNIT_EXPECT_LT(test, crig_buckets(c), large / 4);
	KUNIT_ASSERT_TRUE(test, walk(c, &list, seen, STEADY));
	KUNIT_EXPECT_NULL(test, memchr_inv(seen, 1, STEADY));
}

static void a_list_ends_while_keys_come_and_go(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u8 *seen = rig_alloc(test, STEADY);
	struct crig_list list = {};
	u32 next = 2 * STEADY;

	crig_fill(c, 0, next, KSHELF_FOREVER);
	while (!walk(c, &list, seen, 1)) {
		KUNIT_ASSERT_LT(test, next, 50 * STEADY);
		if (list.n < STEADY) {
			crig_fill(c, list.n, 1, KSHELF_FOREVER);
		} else {
			KUNIT_ASSERT_EQ(test, crig_delete_nth(c, list.n), 0);
			crig_fill(c, next++, 1, KSHELF_FOREVER);
		}
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(seen, 1, STEADY));
}

#define SAME_HASH	7

/* A key of zeroes but for the byte at @odd. */
static int set_colliding(struct crig *c, u32 len, u32 odd, u16 flags)
{
	u8 bytes[2 * KSHELF_MAX_WORK] = {};

	bytes[odd] = 1;
	CRIG_OP(c, SET, .flags = flags, .key = (uintptr_t)bytes, .key_len = len,
		.ttl_ns = KSHELF_FOREVER);
	return crig_run_hashed(c, SAME_HASH);
}

static void every_byte_tells_colliding_keys_apart(struct kunit *test)
{
	u32 len, odd;

	for (len = 1; len <= 3 * sizeof(long) + 1; len++) {
		struct crig *c = crig_new(test, NULL);

		for (odd = 0; odd < len; odd++)
			KUNIT_EXPECT_EQ(test, set_colliding(c, len, odd, KSHELF_IF_ABSENT), 0);
		for (odd = 0; odd < len; odd++)
			KUNIT_EXPECT_EQ(test, set_colliding(c, len, odd, KSHELF_IF_PRESENT), 0);
	}
}

static void a_crowded_bucket_refuses_and_hides_no_key(struct kunit *test)
{
	const u32 count = 2 * KSHELF_MAX_WORK;
	struct crig *c = crig_new(test, NULL);
	struct crig_list list = {};
	u64 versions = 0;
	u32 odd;

	for (odd = 0; odd < count; odd++)
		KUNIT_ASSERT_EQ(test, set_colliding(c, count, odd, 0), 0);
	for (odd = 0; crig_list_next(c, &list); odd++)
		versions += list.item.version;
	KUNIT_EXPECT_EQ(test, odd, count);
	KUNIT_EXPECT_EQ(test, versions, count * (count + 1) / 2);
}

static void a_forged_cursor_is_refused(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	struct crig_list list = {};
	struct ksc_entry *entry;
	unsigned int bit;

	crig_fill(c, 0, 2, KSHELF_FOREVER);
	KUNIT_ASSERT_TRUE(test, crig_list_next(c, &list));
	for (bit = 0; bit < 128; bit++) {
		u64 cursor[2] = { list.cursor[0], list.cursor[1] };

		cursor[bit / 64] ^= BIT_ULL(bit % 64);
		KUNIT_ASSERT_EQ(test, ksc_list_next(c->cache, cursor, "", 0, c->base.now,
						    &list.item, &entry), -EINVAL);
	}
}

static u32 longest_chain(struct crig *c)
{
	u32 range, hash = 0, longest = 0;

	kshelf_lock(&c->base.object->lock);
	do {
		struct ksc_entry *entry = ksc_table_chain(c->cache, hash, &range);
		u32 length = 0;

		for (; entry; entry = entry->next)
			length++;
		longest = max(longest, length);
	} while ((hash += range + 1));
	kshelf_unlock(&c->base.object->lock);
	return longest;
}

static void deleting_in_the_order_of_a_list_crowds_no_bucket(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	struct crig_list list = {};

	crig_fill(c, 0, 8000, KSHELF_FOREVER);
	rig_work(&c->base);
	while (crig_held(c) > 100 && crig_list_next(c, &list))
		KUNIT_ASSERT_EQ(test, crig_delete_nth(c, list.n), 0);
	rig_work(&c->base);
	KUNIT_EXPECT_EQ(test, crig_buckets(c), 128);
	/* From one end to the other, the last 100 keys would share two buckets. */
	KUNIT_EXPECT_LT(test, longest_chain(c), 25);
}

static void a_frozen_cache_can_only_be_read(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	struct kshelf_object *object = c->base.object;
	u64 flushed = 0;

	crig_set(c, "k", 'a', 10);
	KUNIT_ASSERT_EQ(test, kshelf_object_freeze(object, c, true, c->base.now), 0);
	KUNIT_EXPECT_EQ(test, crig_set(c, "k", 'x', 10), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, INCR, CRIG_KEY("n"), .ttl_ns = 10), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, TOUCH, CRIG_KEY("k")), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, DELETE, CRIG_KEY("k")), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, rig_configure(&c->base, RIG_CAPACITY(0)), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, ksc_core.flush(object, 0, c->base.now, &flushed), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, ksc_core.shut(object, false, NULL, c->base.now), KSHELF_FROZEN);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(c->cache, "k", 1), -EBUSY);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), 'a');
	KUNIT_ASSERT_EQ(test, kshelf_object_freeze(object, c, false, c->base.now), 0);
	KUNIT_EXPECT_EQ(test, crig_set(c, "k", 'b', 10), 0);
}

static struct kunit_case cache_cases[] = {
	KUNIT_CASE(a_key_expires_at_its_deadline),
	KUNIT_CASE(every_op_agrees_on_expiry),
	KUNIT_CASE(ttl_0_stores_and_evicts_nothing),
	KUNIT_CASE(a_huge_ttl_does_not_wrap),
	KUNIT_CASE(an_old_deadline_spares_a_refreshed_key),
	KUNIT_CASE(incr_keeps_its_window),
	KUNIT_CASE(cleanup_follows_the_deadlines_and_then_rests),
	KUNIT_CASE(a_write_cleans_up_a_bounded_amount),
	KUNIT_CASE(capacity_is_exact),
	KUNIT_CASE(the_expired_go_before_the_live),
	KUNIT_CASE(reject_keeps_the_live),
	KUNIT_CASE(a_failed_write_keeps_the_old_value),
	KUNIT_CASE(a_large_value_makes_room_in_steps),
	KUNIT_CASE(a_scan_spares_the_keys_in_use),
	KUNIT_CASE(nothing_outlives_a_flush_in_the_same_tick),
	KUNIT_CASE(a_removed_cache_says_so_before_it_is_empty),
	KUNIT_CASE(a_list_survives_growth_and_shrinkage),
	KUNIT_CASE(a_list_ends_while_keys_come_and_go),
	KUNIT_CASE(every_byte_tells_colliding_keys_apart),
	KUNIT_CASE(a_crowded_bucket_refuses_and_hides_no_key),
	KUNIT_CASE(a_forged_cursor_is_refused),
	KUNIT_CASE(deleting_in_the_order_of_a_list_crowds_no_bucket),
	KUNIT_CASE(a_frozen_cache_can_only_be_read),
	{}
};

static struct kunit_suite cache_suite = {
	.name = "kshelf_cache",
	.test_cases = cache_cases,
};

kunit_test_suite(cache_suite);
