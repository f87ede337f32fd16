// SPDX-License-Identifier: GPL-2.0-only
/* A queue's order and admission. */
#include <linux/sort.h>

#include "queue_rig.h"

#define RUN	(KSHELF_MAX_WORK / 2)

static void empty_delivers_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PEEK), -EAGAIN);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, RESERVE, .lease_ns = 1), -EAGAIN);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->popped, 0);
}

static void capacity_0_refuses_everything(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));

	KUNIT_EXPECT_EQ(test, qrig_push(q, S64_MIN, 'a'), -ENOSPC);
	KUNIT_EXPECT_EQ(test, q->last.reply.outcome.limit, KSHELF_LIMIT_CAPACITY);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TTL), -ENOSPC);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->refused_full, 2);
}

static void capacity_1_keeps_the_best(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	s64 priority;

	qrig_add(q, 100, 100);
	for (priority = 99; priority > 0; priority--) {
		KUNIT_ASSERT_EQ(test, qrig_push(q, priority + 2, 'x'), -ENOSPC);
		KUNIT_ASSERT_EQ(test, qrig_push(q, priority + 1, 'x'), -ENOSPC);
		qrig_add(q, priority, priority);
		KUNIT_ASSERT_EQ(test, q->last.reply.priority, priority + 1);
	}
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "\1");
	KUNIT_EXPECT_EQ(test, q->stats.displaced, 99);
	KUNIT_EXPECT_EQ(test, q->stats.refused_full, 198);
}

static void only_a_better_entry_replaces(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(3));
	u64 last_of_the_worst;

	qrig_add(q, 5, 'b');
	last_of_the_worst = qrig_add(q, 5, 'c');
	qrig_add(q, 1, 'a');
	KUNIT_EXPECT_EQ(test, qrig_push(q, 6, 'x'), -ENOSPC);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 5, 'x'), -ENOSPC);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, QRIG_JOB(4, 'd'), .flags = KSHELF_PUSH_TAKE_VICTIM),
			'c');
	KUNIT_EXPECT_EQ(test, q->last.reply.victim_id, last_of_the_worst);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "adb");
}

static void reject_drops_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));

	rig_configure(&q->base, RIG_REJECT);
	qrig_add(q, S64_MAX, 'a');
	KUNIT_EXPECT_EQ(test, qrig_push(q, S64_MIN, 'x'), -ENOSPC);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "a");
}

static void ties_leave_in_the_order_pushed(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	qrig_add(q, S64_MAX, 'g');
	qrig_add(q, 0, 'c');
	qrig_add(q, S64_MIN, 'a');
	qrig_add(q, 0, 'd');
	qrig_add(q, S64_MAX, 'h');
	qrig_add(q, 0, 'e');
	qrig_add(q, S64_MIN, 'b');
	qrig_add(q, 0, 'f');
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "abcdefgh");
}

struct pushed {
	s64 priority;
	u32 sequence;
	u64 id;
};

static int compare_pushed(const void *left, const void *right)
{
	const struct pushed *a = left, *b = right;

	return a->priority - b->priority ?: (s64)a->sequence - b->sequence;
}

static void keeps_a_stable_sort_cut_at_the_capacity(struct kunit *test)
{
	const unsigned int count = 2000, capacity = 300;
	struct pushed *all = rig_alloc(test, count * sizeof(*all));
	struct qrig *q = qrig_new(test, RIG_CAPACITY(capacity));
	struct rig_trace trace;
	unsigned int i;

	rig_trace_init(&trace, test, 1);
	for (i = 0; i < count; i++) {
		all[i].priority = (s64)rig_below(&trace, 200) - 20;
		all[i].sequence = i;
		qrig_push(q, all[i].priority, i);
		all[i].id = q->last.reply.id;
	}
	sort(all, count, sizeof(*all), compare_pushed, NULL);
	for (i = 0; i < capacity; i++) {
		KUNIT_ASSERT_EQ(test, qrig_pop(q), (u8)all[i].sequence);
		KUNIT_ASSERT_EQ(test, q->last.reply.id, all[i].id);
	}
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
}

static void refusals_come_in_order(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));

	q->client = QRIG_ANN;
	qrig_limit_entries(q, QRIG_ANN, 0);
	rig_configure(&q->base, RIG_MAX_BYTES(QRIG_COST - 1));
	qrig_seal(q, true);
	KUNIT_EXPECT_EQ(test, qrig_push(q, -1, 'a'), -EPIPE);
	qrig_seal(q, false);
	KUNIT_EXPECT_EQ(test, qrig_push(q, -1, 'a'), -EMSGSIZE);
	rig_configure(&q->base, RIG_MAX_BYTES(QRIG_COST));
	KUNIT_EXPECT_EQ(test, qrig_push(q, -1, 'a'), -EPERM);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'a'), -EDQUOT);
	qrig_limit_entries(q, QRIG_ANN, 1);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'a'), -ENOSPC);
	rig_configure(&q->base, RIG_CAPACITY(1));
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'a'), 0);
}

static void bytes_displace_only_on_request(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_MAX_BYTES(2 * QRIG_COST));

	qrig_add(q, 5, 'a');
	qrig_add(q, 5, 'b');
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'x'), -ENOSPC);
	KUNIT_EXPECT_EQ(test, q->last.reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "ab");
}

/* The longest value needs more victims than any other critical section has work. */
static void all_victims_go_or_none(struct kunit *test)
{
	const u32 count = DIV_ROUND_UP(KSHELF_MAX_VALUE + KSHELF_QUEUE_OVERHEAD, QRIG_COST);
	struct qrig *q = qrig_new(test, RIG_MAX_BYTES(count * QRIG_COST));
	unsigned int i;

	rig_configure(&q->base, RIG_CONFIG(KSHELF_SET_WHEN_FULL, .when_full = KSHELF_MAKE_ROOM));
	qrig_add(q, 1, 'a');
	for (i = 1; i < count; i++)
		qrig_add(q, 5, 'b');
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .priority = 1, .len = KSHELF_MAX_VALUE), -ENOSPC);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->entries, count);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .value = 'c', .len = KSHELF_MAX_VALUE), 0);
	KUNIT_EXPECT_EQ(test, q->last.reply.victims, count);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "c");
}

static void a_reason_is_no_lowered_limit(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_MAX_BYTES(QRIG_COST));
	struct kshelf_queue_reply job;

	rig_configure(&q->base, RIG_CONFIG(KSHELF_SET_WHEN_FULL, .when_full = KSHELF_MAKE_ROOM));
	qrig_add(q, 5, 'a');
	job = qrig_reserve(q, 10, 'a');
	QRIG_REPLY(q, &job, RELEASE, .flags = KSHELF_WITH_NOTE, .len = 100);
	KUNIT_EXPECT_GT(test, qrig_stats(q)->bytes, QRIG_COST);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'b'), 0);
}

static void a_lowered_limit_drops_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	qrig_add(q, 5, 'a');
	qrig_add(q, 5, 'b');
	KUNIT_EXPECT_EQ(test, rig_configure(&q->base, RIG_CAPACITY(1)), 0);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'x'), -ENOSPC);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "ab");
}

static void a_short_buffer_leaves_the_entry(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	qrig_add(q, 0, 'a');
	q->room = QRIG_LEN - 1;
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, q->last.reply.outcome.len, QRIG_LEN);
	q->room = QRIG_LEN;
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
	KUNIT_EXPECT_EQ(test, q->last.reply.attempts, 1);
}

static void a_failed_copy_leaves_a_run_in_order(struct kunit *test)
{
	struct kshelf_queue_reply *replies = rig_alloc(test, RUN * sizeof(*replies));
	struct kshelf_queue_op *ops = rig_alloc(test, RUN * sizeof(*ops));
	struct ksq_entry *entries[RUN];
	struct qrig *q = qrig_new(test, NULL);
	struct ksq_call call = { q->clients, NULL, q->base.now, 0, GFP_KERNEL, U32_MAX };
	unsigned int i;

	for (i = 0; i < RUN; i++) {
		qrig_add(q, i / 10, i);
		ops[i].code = KSHELF_QUEUE_POP;
	}
	KUNIT_ASSERT_EQ(test, ksq_take(q->queue, &call, ops, entries, replies, i), RUN);
	KUNIT_EXPECT_EQ(test, qrig_push(q, RUN / 10, RUN), 0);
	ksq_finish(q->queue, &call, ops, entries, replies, RUN, false);
	for (i = 0; i <= RUN; i++)
		KUNIT_ASSERT_EQ(test, qrig_pop(q), i);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->redelivered, 0);
}

static void reprioritize_needs_no_room(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(3));
	u64 a, b;

	q->client = QRIG_ANN;
	qrig_limit_entries(q, QRIG_ANN, 3);
	a = qrig_add(q, 9, 'a');
	b = qrig_add(q, 1, 'b');
	qrig_add(q, 1, 'c');
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, REPRIORITIZE, .id = a, .priority = -1), -EPERM);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, REPRIORITIZE, .id = a, .priority = 1), 0);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, REPRIORITIZE, .id = b, .priority = 1), 0);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'b');
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'c');
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
	KUNIT_EXPECT_EQ(test, q->last.reply.id, a);
}

static void an_old_id_names_no_new_entry(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	u64 old = qrig_add(q, 0, 'a');

	qrig_pop(q);
	qrig_add(q, 0, 'b');
	KUNIT_EXPECT_NE(test, old, 0);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, CANCEL, .id = old), -ENOENT);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "b");
}

static void looking_is_no_attempt(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_item item;
	int i;

	qrig_add(q, 0, 'a');
	for (i = 0; i < 2; i++) {
		u64 cursor[2] = {};

		KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PEEK), 'a');
		KUNIT_EXPECT_EQ(test, qrig_list_next(q, cursor, 0, &item), 'a');
		KUNIT_EXPECT_EQ(test, item.attempts, 0);
	}
	KUNIT_EXPECT_EQ(test, qrig_reserve(q, 1, 'a').attempts, 1);
}

static void a_list_ends_while_entries_come_and_go(struct kunit *test)
{
	const unsigned int count = 5 * KSHELF_MAX_WORK;
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_item item;
	u64 cursor[2] = {};
	unsigned int i;

	for (i = 0; i < count; i++)
		qrig_add(q, i % 7, i);
	for (i = 0; i < count; i++) {
		KUNIT_ASSERT_EQ(test, qrig_list_next(q, cursor, 0, &item), (u8)i);
		KUNIT_ASSERT_EQ(test, QRIG_RUN(q, CANCEL, .id = item.id), 0);
		qrig_add(q, 0, 'x');
	}
	KUNIT_EXPECT_EQ(test, qrig_list_next(q, cursor, 0, &item), -ENOENT);
	KUNIT_EXPECT_EQ(test, rig_flush(&q->base, 0), count);
}

static void durations_that_overflow_change_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	u64 longest = KTIME_MAX - q->base.now;

	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .delay_ns = longest + 1), -ERANGE);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .delay_ns = KSHELF_FOREVER), -ERANGE);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = longest + 1),
			-ERANGE);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->pushed, 0);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = longest), 0);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->ready, 1);
}

static struct kunit_case queue_cases[] = {
	KUNIT_CASE(empty_delivers_nothing),
	KUNIT_CASE(capacity_0_refuses_everything),
	KUNIT_CASE(capacity_1_keeps_the_best),
	KUNIT_CASE(only_a_better_entry_replaces),
	KUNIT_CASE(reject_drops_nothing),
	KUNIT_CASE(ties_leave_in_the_order_pushed),
	KUNIT_CASE(keeps_a_stable_sort_cut_at_the_capacity),
	KUNIT_CASE(refusals_come_in_order),
	KUNIT_CASE(bytes_displace_only_on_request),
	KUNIT_CASE_SLOW(all_victims_go_or_none),
	KUNIT_CASE(a_reason_is_no_lowered_limit),
	KUNIT_CASE(a_lowered_limit_drops_nothing),
	KUNIT_CASE(a_short_buffer_leaves_the_entry),
	KUNIT_CASE(a_failed_copy_leaves_a_run_in_order),
	KUNIT_CASE(reprioritize_needs_no_room),
	KUNIT_CASE(an_old_id_names_no_new_entry),
	KUNIT_CASE(looking_is_no_attempt),
	KUNIT_CASE(a_list_ends_while_entries_come_and_go),
	KUNIT_CASE(durations_that_overflow_change_nothing),
	{}
};

static struct kunit_suite queue_suite = {
	.name = "kshelf_queue",
	.test_cases = queue_cases,
};

kunit_test_suite(queue_suite);
