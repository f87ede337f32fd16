// SPDX-License-Identifier: GPL-2.0-only
/* The heap, through a cache: values of every size, entries that move, and budgets. */
#include <linux/moduleparam.h>

#include "cache_rig.h"

#define LONG_VALUE	(3 * PAGE_SIZE + 1)

static int set_sized(struct crig *c, u32 n, u32 len)
{
	return CRIG_RUN(c, SET, CRIG_NTH(n), CRIG_SIZED(n, len), .ttl_ns = KSHELF_FOREVER);
}

static void values_of_every_shape_survive_a_move(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u32 len;

	for (len = 1; len <= KSHELF_MAX_VALUE;
	     len += len < 2 * PAGE_SIZE ? 7 + len / 64 : len / 2) {
		/* The key ends in the head, in a piece, or between two. */
		CRIG_OP(c, SET, .key = (uintptr_t)rig_value(0), .key_len = 1 + len % KSHELF_MAX_KEY,
			CRIG_SIZED('a', len), .ttl_ns = 10);
		KUNIT_ASSERT_EQ(test, crig_run(c), 0);
		KUNIT_ASSERT_GT(test, rig_move_all(&c->base), 0);
		c->op.code = KSHELF_CACHE_GET;
		KUNIT_ASSERT_EQ_MSG(test, crig_run(c), 'a', "length %u", len);
		KUNIT_ASSERT_EQ(test, c->reply.outcome.len, len);
		c->op.code = KSHELF_CACHE_DELETE;
		KUNIT_ASSERT_EQ(test, crig_run(c), 0);
	}
}

static struct ksc_entry *pin(struct crig *c, u32 n)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_GET };
	struct ksc_call call = { &op, .reply = &c->reply, .now = c->base.now, .room = U32_MAX };

	ksc_key_init(c->cache, &call.key, &n, sizeof(n));
	KUNIT_ASSERT_EQ(c->base.test, ksc_get(c->cache, &call), 0);
	return call.entry;
}

static const void *address_of(struct crig *c, u32 n)
{
	struct ksc_entry *entry = pin(c, n);

	ksc_unpin(c->cache, entry);
	return entry;
}

static void an_entry_moves_unless_it_is_pinned(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	struct ksc_entry *entry;

	set_sized(c, 'a', LONG_VALUE);
	entry = pin(c, 'a');
	rig_move_all(&c->base);
	KUNIT_EXPECT_PTR_EQ(test, address_of(c, 'a'), (void *)entry);
	ksc_unpin(c->cache, entry);
	rig_move_all(&c->base);
	KUNIT_EXPECT_PTR_NE(test, address_of(c, 'a'), (void *)entry);
}

static void a_pinned_entry_outlives_its_key(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	long empty = rig_footprint(&c->base);
	struct ksc_entry *entry;

	set_sized(c, 'a', LONG_VALUE);
	entry = pin(c, 'a');
	rig_flush(&c->base, 0);
	set_sized(c, 'b', LONG_VALUE);
	rig_move_all(&c->base);
	KUNIT_EXPECT_EQ(test, rig_stored_tag(ksc_value(entry)), 'a');
	ksc_unpin(c->cache, entry);
	crig_delete_nth(c, 'b');
	KUNIT_EXPECT_EQ(test, rig_footprint(&c->base), empty);
}

/* The worst history for size classes: of each, one entry in every page stays. */
static void survivors_keep_no_pages(struct kunit *test)
{
	const u64 max_bytes = SZ_512K;
	struct crig *c = crig_new(test, RIG_MAX_BYTES(max_bytes));
	u32 len, n, next = 0;

	for (len = 8; len < 500; len += 32) {
		u32 first = next, per_page = PAGE_SIZE / (len + sizeof(struct ksc_entry));

		while (crig_stats(c)->bytes < max_bytes - PAGE_SIZE) {
			for (n = 0; n < 4; n++)
				KUNIT_ASSERT_EQ(test, set_sized(c, next++, len), 0);
		}
		/* A page for each class, and the cache's own struct, are a small cache's slack. */
		KUNIT_ASSERT_LE(test, c->stats.memory, max_bytes * 5 / 4 + SZ_128K);
		for (n = first; n < next; n++) {
			if ((n - first) % per_page)
				crig_delete_nth(c, n);
		}
	}
	rig_work(&c->base);
	KUNIT_EXPECT_LE(test, rig_footprint(&c->base), crig_stats(c)->bytes * 3 / 2 + SZ_128K);
	KUNIT_EXPECT_EQ(test, c->stats.evicted, 0);
}

static void cold_keys_go_with_no_traffic(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	long empty = rig_footprint(&c->base);

	crig_fill(c, 0, 8 * KSHELF_MAX_WORK, SECONDS(10));
	rig_advance(&c->base, SECONDS(11));
	KUNIT_EXPECT_EQ(test, crig_held(c), 0);
	RIG_AWAIT(test, kshelf_object_memory(c->base.object) == empty);
}

static void a_write_fails_whole_at_each_allocation(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_REJECT);
	struct rig_hoard *hoard;
	long before, spared;

	crig_set_nth(c, 'a', KSHELF_FOREVER);
	before = rig_footprint(&c->base);
	hoard = rig_use_up_budget(test, c->base.object);
	for (spared = 0; set_sized(c, 'a', LONG_VALUE) == -ENOBUFS; spared++) {
		KUNIT_ASSERT_EQ(test, c->reply.outcome.limit, KSHELF_LIMIT_USER_BYTES);
		KUNIT_ASSERT_EQ(test, rig_footprint(&c->base), before);
		KUNIT_ASSERT_EQ(test, crig_get_nth(c, 'a'), 'a');
		KUNIT_ASSERT_EQ(test, c->reply.outcome.len, CRIG_LEN);
		rig_spare_budget(hoard, PAGE_SIZE);
	}
	KUNIT_EXPECT_GE(test, spared, 3);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->refusals[KSHELF_LIMIT_USER_BYTES], spared);
	KUNIT_EXPECT_EQ(test, c->stats.sets, 2);
}

/* What it leaks shows when the payer's account closes, or to kmemleak. */
static void creation_fails_cleanly_at_each_allocation(struct kunit *test)
{
	struct kshelf_blueprint blueprint = { .core = &ksc_core, .name = "", .payer = RIG_PAYER };
	struct rig_hoard *hoard = rig_use_up_budget(test, crig_new(test, NULL)->base.object);
	struct kshelf_object *object;
	unsigned int refused = 0;
	u32 limit;

	while (IS_ERR(object = kshelf_object_new(&blueprint, &limit))) {
		KUNIT_ASSERT_EQ(test, PTR_ERR(object), -ENOBUFS);
		KUNIT_ASSERT_EQ(test, limit, KSHELF_LIMIT_USER_BYTES);
		rig_spare_budget(hoard, 16);
		refused++;
	}
	KUNIT_EXPECT_EQ(test, refused * 16, ALIGN(kshelf_object_memory(object), 16));
	kshelf_object_put(object);
}

static void room_in_other_classes_is_used_before_a_refusal(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_REJECT);
	u32 n;

	crig_fill(c, 0, 200, KSHELF_FOREVER);
	rig_use_up_budget(test, c->base.object);
	KUNIT_EXPECT_EQ(test, set_sized(c, 200, 300), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, CLAIM, CRIG_KEY("b"), .lease_ns = 10), -ENOBUFS);
	for (n = 0; n < 200; n += 2)
		crig_delete_nth(c, n);
	KUNIT_EXPECT_EQ(test, set_sized(c, 200, 300), 0);
	for (n = 1; n < 200; n += 2)
		KUNIT_EXPECT_EQ(test, crig_get_nth(c, n), n);
}

static void a_cache_evicts_at_its_budget(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	long before;
	u32 n;

	for (n = 0; n < 200; n++)
		set_sized(c, n, 400);
	before = rig_footprint(&c->base);
	rig_use_up_budget(test, c->base.object);

	/* Not for a write that is going to fail, or that could never fit. */
	CRIG_OP(c, SET, CRIG_KEY("k"), CRIG_SIZED('x', LONG_VALUE), .flags = KSHELF_IF_PRESENT);
	KUNIT_EXPECT_EQ(test, crig_run(c), -ENOENT);
	KUNIT_EXPECT_EQ(test, set_sized(c, 0, KSHELF_MAX_VALUE), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->evicted, 0);

	for (n = 200; n < 400; n++) {
		c->base.gfp = n % 2 ? GFP_KERNEL : GFP_ATOMIC;
		KUNIT_ASSERT_EQ(test, set_sized(c, n, 100 + n % 5 * 200), 0);
	}
	KUNIT_EXPECT_GT(test, crig_stats(c)->evicted, 100);
	KUNIT_EXPECT_GT(test, c->stats.bytes, before / 2);
	KUNIT_EXPECT_LE(test, c->stats.memory, before);
}

static void a_cache_evicts_when_its_table_cannot_grow(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u32 n, buckets;

	for (n = 0; n < 256; n++)
		set_sized(c, n, PAGE_SIZE);
	buckets = crig_buckets(c);
	rig_use_up_budget(test, c->base.object);
	/* Otherwise the worker may give the budget back enough pages for a table. */
	disable_delayed_work_sync(&c->base.object->heap.trim);
	for (; n < 40 * buckets; n++)
		KUNIT_ASSERT_EQ(test, set_sized(c, n, 1), 0);
	KUNIT_EXPECT_EQ(test, crig_buckets(c), buckets);
	KUNIT_EXPECT_GE(test, crig_stats(c)->entries, 32 * buckets);
}

static void the_machines_shortage_evicts_nothing(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);

	crig_fill(c, 0, 100, KSHELF_FOREVER);
	c->base.gfp = GFP_NOWAIT;
	rig_fail_next_page(test);
	KUNIT_EXPECT_EQ(test, set_sized(c, 0, 300), -ENOMEM);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->refusals[KSHELF_LIMIT_MEMORY], 1);
	KUNIT_EXPECT_EQ(test, c->stats.entries, 100);
}

static void writers_need_no_grace_period(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_MAX_BYTES(SZ_64K));
	unsigned int sets;

	set_sized(c, 0, KSHELF_MAX_ATOMIC_VALUE);
	c->base.gfp = GFP_ATOMIC;
	/* None ends meanwhile. */
	rcu_read_lock();
	for (sets = 0; sets < 1000 && !set_sized(c, 0, KSHELF_MAX_ATOMIC_VALUE); sets++)
		;
	rcu_read_unlock();
	KUNIT_EXPECT_EQ(test, sets, 1000);
	KUNIT_EXPECT_LE(test, crig_stats(c)->memory, SZ_64K);
}

static bool plant_faults;
module_param(plant_faults, bool, 0);
MODULE_PARM_DESC(plant_faults, "Have the tests make mistakes that the debug kernel must report");

static void planted_faults(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	const struct ksc_entry *stale;

	if (!plant_faults)
		return;
	/* Another entry keeps the page in the heap. */
	crig_fill(c, 0, 2, KSHELF_FOREVER);
	stale = address_of(c, 0);
	crig_delete_nth(c, 0);
	KUNIT_EXPECT_EQ(test, READ_ONCE(stale->version), 1);

	kshelf_lock(&c->base.object->lock);
	kshelf_spend(&c->base.object->lock, KSHELF_MAX_WORK + KSHELF_MAX_OVERRUN + 1);
	kshelf_unlock(&c->base.object->lock);
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE(values_of_every_shape_survive_a_move),
	KUNIT_CASE(an_entry_moves_unless_it_is_pinned),
	KUNIT_CASE(a_pinned_entry_outlives_its_key),
	KUNIT_CASE_SLOW(survivors_keep_no_pages),
	KUNIT_CASE(cold_keys_go_with_no_traffic),
	KUNIT_CASE(a_write_fails_whole_at_each_allocation),
	KUNIT_CASE(creation_fails_cleanly_at_each_allocation),
	KUNIT_CASE(room_in_other_classes_is_used_before_a_refusal),
	KUNIT_CASE(a_cache_evicts_at_its_budget),
	KUNIT_CASE_SLOW(a_cache_evicts_when_its_table_cannot_grow),
	KUNIT_CASE(the_machines_shortage_evicts_nothing),
	KUNIT_CASE(writers_need_no_grace_period),
	KUNIT_CASE(planted_faults),
	{}
};

static struct kunit_suite memory_suite = {
	.name = "kshelf_memory",
	.test_cases = memory_cases,
};

kunit_test_suite(memory_suite);
