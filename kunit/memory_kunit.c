// SPDX-License-Identifier: GPL-2.0-only
/* Values of every size, memory that comes back, and allocations that fail. */
#include "cache_rig.h"
#include "queue_rig.h"

#define LONG_VALUE	(3 * KSHELF_PIECE + 1)

/* Goes by one around each multiple of a piece; by powers of two, past the first few. */
static u32 next_length(u32 len)
{
	if (len % KSHELF_PIECE != 1)
		return len + 1;
	len--;
	return (len < 4 * KSHELF_PIECE ? len + KSHELF_PIECE : 2 * len) - 1;
}

static void values_around_each_piece_survive(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct crig *c = crig_new(test, NULL);
	u32 len;

	for (len = 1; len <= KSHELF_MAX_VALUE; len = next_length(len)) {
		KUNIT_ASSERT_EQ(test, QRIG_RUN(q, PUSH, .value = 'a', .len = len), 0);
		KUNIT_ASSERT_EQ_MSG(test, qrig_pop(q), 'a', "length %u", len);
		KUNIT_ASSERT_EQ(test, q->last.reply.outcome.len, len);

		/* The longest key, since it shares a blob with the value's last bytes. */
		CRIG_OP(c, SET, .key = (uintptr_t)rig_value(0), .key_len = KSHELF_MAX_KEY,
			CRIG_SIZED('a', len), .ttl_ns = 10);
		KUNIT_ASSERT_EQ(test, crig_run(c), 0);
		c->op.code = KSHELF_CACHE_GET;
		KUNIT_ASSERT_EQ_MSG(test, crig_run(c), 'a', "length %u", len);
		KUNIT_ASSERT_EQ(test, c->reply.outcome.len, len);
	}
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .len = len), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, SET, CRIG_KEY("k"), .len = len), -EMSGSIZE);
}

static void assert_blob_fits(struct kunit *test, size_t head, u32 len)
{
	u32 pieces = kshelf_pieces(len), inline_bytes = len - pieces * KSHELF_PIECE;
	size_t size = kshelf_blob_footprint(kshelf_blob_class(head, len)) - sizeof(void *);

	KUNIT_ASSERT_LE(test, inline_bytes, KSHELF_PIECE);
	KUNIT_ASSERT_GE_MSG(test, size, head + pieces * sizeof(void *) + inline_bytes,
			    "length %u", len);
}

/* The multiples that the test above skips, by arithmetic. */
static void a_blob_fits_around_every_piece(struct kunit *test)
{
	u32 end, len;

	for (end = KSHELF_PIECE; end <= KSHELF_MAX_VALUE; end += KSHELF_PIECE) {
		for (len = end - 1; len <= min(end + 1, KSHELF_MAX_VALUE); len++) {
			assert_blob_fits(test, sizeof(struct ksq_entry), len);
			assert_blob_fits(test, sizeof(struct ksc_entry) + KSHELF_MAX_KEY, len);
		}
	}
}

static void a_queues_memory_stays_flat(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(2));
	long empty, warm = 0;
	int i;

	qrig_limit_entries(q, QRIG_OWNER, KSHELF_UNLIMITED);
	empty = rig_footprint(&q->base);
	for (i = 0; i < 300; i++) {
		qrig_add(q, 2 * i + 2, 'x');
		qrig_add(q, 2 * i + 1, 'b');
		qrig_add(q, 2 * i, 'a');
		KUNIT_ASSERT_EQ(test, QRIG_RUN(q, CANCEL, .id = q->last.reply.id), 0);
		KUNIT_ASSERT_EQ(test, qrig_pop(q), 'b');
		warm = warm ?: rig_footprint(&q->base);
	}
	KUNIT_EXPECT_GT(test, warm, empty);
	KUNIT_EXPECT_EQ(test, rig_footprint(&q->base), warm);
	rig_advance(&q->base, SECONDS(1));
	KUNIT_EXPECT_EQ(test, rig_footprint(&q->base), empty);
}

static void mixed_sizes_strand_no_memory(struct kunit *test)
{
	static const u32 lengths[] = { LONG_VALUE, 1, LONG_VALUE };
	struct crig *c = crig_new(test, RIG_MAX_BYTES(1 + LONG_VALUE + KSHELF_CACHE_OVERHEAD));
	long empty = crig_footprint(c);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		CRIG_OP(c, SET, CRIG_KEY("k"), CRIG_SIZED('a', lengths[i]), .ttl_ns = 10);
		KUNIT_EXPECT_EQ(test, crig_run(c), 0);
	}
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, DELETE, CRIG_KEY("k")), 0);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->bytes, 0);
	KUNIT_EXPECT_EQ(test, crig_footprint(c), empty);
}

static void cold_keys_go_with_no_traffic(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	long empty = crig_footprint(c);

	crig_fill(c, 0, 8 * KSHELF_HOLD_WORK, SECONDS(10));
	rig_advance(&c->base, SECONDS(11));
	KUNIT_EXPECT_EQ(test, crig_held(c), 0);
	KUNIT_EXPECT_EQ(test, crig_footprint(c), empty);
}

/* What became of an op whose nth allocation was to fail. */
enum fate { REFUSED, ABSORBED, UNTOUCHED };

/* Some of the allocations are kmemleak's own, and the op succeeds without those. */
static enum fate fate_of(struct kunit *test, int result)
{
	bool injected = rig_allocation_failed();

	KUNIT_ASSERT_TRUE_MSG(test, !result || (injected && result == -ENOMEM), "result %d",
			      result);
	if (result)
		return REFUSED;
	return injected ? ABSORBED : UNTOUCHED;
}

/* Runs @trial for each of its allocations in turn, and returns how many could fail it. */
static unsigned int starve(struct kunit *test, const void *subject,
			   enum fate (*trial)(struct kunit *test, const void *subject,
					      unsigned int nth))
{
	unsigned int nth = 0, refused = 0;
	enum fate fate;

	while ((fate = trial(test, subject, ++nth)) != UNTOUCHED)
		refused += fate == REFUSED;
	return refused;
}

static enum fate push_to_full_queue(struct kunit *test, const void *op, unsigned int nth)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	enum fate fate;
	long before;

	qrig_add(q, 9, 'a');
	before = rig_footprint(&q->base);
	q->base.gfp = RIG_GFP_ATOMIC;
	q->client = QRIG_ANN;
	q->op = *(const struct kshelf_queue_op *)op;
	rig_fail_allocation(test, nth);
	fate = fate_of(test, qrig_run(q));
	if (fate == REFUSED) {
		KUNIT_ASSERT_EQ(test, qrig_stats(q)->pushed, 1);
		KUNIT_ASSERT_EQ(test, rig_footprint(&q->base), before);
	}
	KUNIT_ASSERT_STREQ(test, qrig_drain(q), fate == REFUSED ? "a" : "b");
	return fate;
}

static void a_push_fails_whole_at_each_allocation(struct kunit *test)
{
	struct kshelf_queue_op push = { KSHELF_QUEUE_PUSH, .value = 'b', .len = LONG_VALUE };

	/* The entry, three pieces and the tenant's record */
	KUNIT_EXPECT_GE(test, starve(test, &push, push_to_full_queue), 5);
}

static enum fate write_to_full_cache(struct kunit *test, const void *op, unsigned int nth)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(1));
	struct kshelf_cache_stats before;
	enum fate fate;
	long footprint;

	CRIG_RUN(c, SET, CRIG_KEY("old"), CRIG_TEXT("7"), .ttl_ns = 10);
	before = *crig_stats(c);
	footprint = crig_footprint(c);
	c->base.gfp = RIG_GFP_ATOMIC;
	c->op = *(const struct kshelf_cache_op *)op;
	rig_fail_allocation(test, nth);
	fate = fate_of(test, crig_run(c));
	/* Also after a success, so that no memory returns during the next trial. */
	footprint -= crig_footprint(c);
	if (fate != REFUSED) {
		KUNIT_ASSERT_EQ(test, crig_stats(c)->sets, 2);
		return fate;
	}
	KUNIT_ASSERT_EQ(test, footprint, 0);
	KUNIT_ASSERT_MEMEQ(test, crig_stats(c), &before, sizeof(before));
	KUNIT_ASSERT_EQ(test, CRIG_RUN(c, GET, CRIG_KEY("old")), '7');
	return fate;
}

static void a_write_fails_whole_at_each_allocation(struct kunit *test)
{
	static const char keys[][4] = { "old", "new" };
	struct kshelf_cache_op op;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		op = (struct kshelf_cache_op){
			KSHELF_CACHE_SET, .key = (uintptr_t)keys[i], .key_len = strlen(keys[i]),
			CRIG_SIZED('b', LONG_VALUE), .ttl_ns = 10, .delta = 5,
		};
		KUNIT_EXPECT_GE(test, starve(test, &op, write_to_full_cache), 4);
		op.code = KSHELF_CACHE_INCR;
		KUNIT_EXPECT_GE(test, starve(test, &op, write_to_full_cache), 1);
	}
}

/* What it leaks shows when the payer's account closes, or to kmemleak. */
static enum fate create(struct kunit *test, const void *core, unsigned int nth)
{
	struct kshelf_blueprint blueprint = {
		.core = core, .name = "", .payer = RIG_PAYER, .gfp = RIG_GFP_ATOMIC,
	};
	struct kshelf_object *object;
	enum fate fate;
	u32 limit;

	rig_fail_allocation(test, nth);
	object = kshelf_object_new(&blueprint, &limit);
	fate = fate_of(test, PTR_ERR_OR_ZERO(object));
	if (fate != REFUSED)
		kshelf_object_put(object);
	return fate;
}

static void creation_fails_cleanly(struct kunit *test)
{
	KUNIT_EXPECT_GE(test, starve(test, &ksq_core, create), 2);
	KUNIT_EXPECT_GE(test, starve(test, &ksc_core, create), 3);
}

static void a_queue_at_its_budget_says_so_and_loses_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	struct qrig *other;
	struct rig_hoard *hoard;

	qrig_add(q, 9, 'a');
	hoard = rig_use_up_budget(test, q->base.object);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'x'), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, q->last.reply.outcome.limit, KSHELF_LIMIT_USER_BYTES);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PEEK), 'a');

	other = qrig_open(test, rig_object(test, &ksq_core, KUIDT_INIT(4243), NULL));
	KUNIT_EXPECT_EQ(test, qrig_push(other, 0, 'b'), 0);
	rig_restore_budget(test, hoard);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'b'), 0);
}

static void a_waiting_push_meets_the_budget_when_served(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));
	struct qrig_request *waiter;

	/* Root pays for its copy while it waits, and then the queue's owner would. */
	q->clients[QRIG_OWNER].account = NULL;
	waiter = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'a'));
	rig_use_up_budget(test, q->base.object);
	rig_configure(&q->base, RIG_CAPACITY(1));
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->pushed, 0);
}

static void a_cache_at_its_budget_says_so_and_loses_nothing(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_CAPACITY(1));

	crig_set(c, "a", 'a', 10);
	rig_use_up_budget(test, c->base.object);
	KUNIT_EXPECT_EQ(test, crig_set(c, "a", 'x', 10), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, c->reply.outcome.limit, KSHELF_LIMIT_USER_BYTES);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, INCR, CRIG_KEY("n"), .ttl_ns = 10), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, CLAIM, CRIG_KEY("b"), .lease_ns = 10), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, crig_get(c, "a"), 'a');

	/* What a delete frees is there for the very next set, whatever RCU is doing. */
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, DELETE, CRIG_KEY("a")), 0);
	KUNIT_EXPECT_EQ(test, crig_set(c, "b", 'b', 10), 0);
}

static void writers_that_outrun_rcu_wait_or_are_busy(struct kunit *test)
{
	struct crig *c = crig_new(test, RIG_MAX_BYTES(SZ_64K));
	unsigned int sets = 0;
	int ret;

	c->base.gfp = GFP_ATOMIC;
	CRIG_OP(c, SET, CRIG_KEY("k"), CRIG_SIZED('a', KSHELF_PIECE), .ttl_ns = 10);
	/* No grace period ends meanwhile. */
	rcu_read_lock();
	do {
		ret = crig_run(c);
	} while (!ret && ++sets < SZ_2M / KSHELF_PIECE);
	rcu_read_unlock();
	KUNIT_EXPECT_EQ(test, ret, -EBUSY);
	KUNIT_EXPECT_EQ(test, crig_stats(c)->sets, sets);

	c->base.gfp = GFP_KERNEL;
	KUNIT_EXPECT_EQ(test, crig_run(c), 0);
}

static void idle_tenants_are_forgotten(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_set_quota nothing = {};
	struct kshelf_tenant_item item;
	u64 cursor = 0;
	long at_limit = 0;

	qrig_add(q, 0, 'a');
	qrig_limit_entries(q, QRIG_ANN, 7);
	for (nothing.tenant = 2; nothing.tenant < KSHELF_TENANTS_KEPT + 100; nothing.tenant++) {
		KUNIT_ASSERT_EQ(test, ksq_set_quota(q->queue, &nothing, q->base.now, GFP_KERNEL),
				0);
		if (nothing.tenant == KSHELF_TENANTS_KEPT)
			at_limit = rig_footprint(&q->base);
	}
	KUNIT_EXPECT_LE(test, rig_footprint(&q->base), at_limit);
	KUNIT_ASSERT_EQ(test, ksq_tenant_next(q->queue, &cursor, q->base.now, &item), 0);
	KUNIT_EXPECT_EQ(test, item.entries, 1);
	KUNIT_ASSERT_EQ(test, ksq_tenant_next(q->queue, &cursor, q->base.now, &item), 0);
	KUNIT_EXPECT_EQ(test, item.quota.entries, 7);
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE(values_around_each_piece_survive),
	KUNIT_CASE(a_blob_fits_around_every_piece),
	KUNIT_CASE(a_queues_memory_stays_flat),
	KUNIT_CASE(mixed_sizes_strand_no_memory),
	KUNIT_CASE(cold_keys_go_with_no_traffic),
	KUNIT_CASE(a_push_fails_whole_at_each_allocation),
	KUNIT_CASE(a_write_fails_whole_at_each_allocation),
	KUNIT_CASE(creation_fails_cleanly),
	KUNIT_CASE(a_queue_at_its_budget_says_so_and_loses_nothing),
	KUNIT_CASE(a_waiting_push_meets_the_budget_when_served),
	KUNIT_CASE(a_cache_at_its_budget_says_so_and_loses_nothing),
	KUNIT_CASE(writers_that_outrun_rcu_wait_or_are_busy),
	KUNIT_CASE(idle_tenants_are_forgotten),
	{}
};

static struct kunit_suite memory_suite = {
	.name = "kshelf_memory",
	.test_cases = memory_cases,
};

kunit_test_suite(memory_suite);
