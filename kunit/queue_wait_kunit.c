// SPDX-License-Identifier: GPL-2.0-only
/* A queue's waiters: none sleeps while it could be served, and they go in arrival order. */
#include "object/names.h"
#include "queue_rig.h"

/* More than one critical section can serve, or even look at. */
#define CROWD	(KSHELF_MAX_WORK + 22)

static void the_end_of_a_delay_wakes(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *waiter = QRIG_BLOCK(q, POP);

	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'a'), .delay_ns = SECONDS(5));
	qrig_advance(q, SECONDS(5) - 1);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), QRIG_WAITS);
	qrig_advance(q, 1);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), 'a');
}

static void the_end_of_a_lease_wakes(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *waiter;

	qrig_add(q, 0, 'a');
	qrig_reserve(q, SECONDS(5), 'a');
	q->client = QRIG_BOB;
	waiter = QRIG_BLOCK(q, RESERVE, .lease_ns = 10);
	qrig_advance(q, SECONDS(5) - 1);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), QRIG_WAITS);
	qrig_advance(q, 1);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), 'a');
	KUNIT_EXPECT_EQ(test, waiter->reply.attempts, 2);
}

static void a_waiting_push_counts_time_from_acceptance(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	struct qrig_request *waiter;

	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'x'), .flags = KSHELF_PUSH_TTL, .ttl_ns = 100);
	waiter = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'a'), .flags = KSHELF_PUSH_TTL, .ttl_ns = 10,
			    .delay_ns = 9);
	qrig_advance(q, 100);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), 0);
	qrig_advance(q, 8);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
	qrig_advance(q, 1);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
}

static void a_late_worker_loses_a_waiter_nothing(struct kunit *test)
{
	u64 wait_ns = 10 * NSEC_PER_MSEC;
	struct qrig_request *waiter;
	struct qrig *q;

	/* On a slow machine the wait can end before the clock has been moved. */
	do {
		KUNIT_ASSERT_LT(test, wait_ns, SECONDS(60));
		q = qrig_new(test, NULL);
		waiter = qrig_request(q);
		QRIG_RUN(q, PUSH, QRIG_JOB(0, 'a'), .delay_ns = 5);
		qrig_start_thread(QRIG_OP(q, POP), waiter, wait_ns *= 2);
		qrig_skip(q, 5);
	} while (!rig_asleep(waiter->thread));
	RIG_AWAIT(test, rig_ended(waiter->thread));
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), 'a');
}

static void a_signal_swallows_no_entry(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *early = QRIG_BLOCK(q, POP), *late = QRIG_BLOCK(q, POP);

	qrig_interrupt(q, early);
	qrig_add(q, 0, 'a');
	qrig_interrupt(q, late);
	KUNIT_EXPECT_EQ(test, qrig_result(q, early), -ERESTARTSYS);
	KUNIT_EXPECT_EQ(test, qrig_result(q, late), 'a');
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->popped, 1);
}

static void one_waiters_failure_serves_the_next(struct kunit *test)
{
	struct qrig_request *short_buffer, *bad_pointer, *good;
	struct qrig *q = qrig_new(test, NULL);

	q->room = QRIG_LEN - 1;
	short_buffer = QRIG_BLOCK(q, POP);
	q->room = QRIG_LEN;
	bad_pointer = QRIG_BLOCK(q, POP);
	good = QRIG_BLOCK(q, POP);
	qrig_add(q, 0, 'a');
	KUNIT_EXPECT_EQ(test, qrig_result(q, short_buffer), -EMSGSIZE);
	qrig_settle(q);
	KUNIT_ASSERT_EQ(test, bad_pointer->phase, QRIG_COPYING);
	qrig_finish(q, bad_pointer, false);
	KUNIT_EXPECT_EQ(test, qrig_result(q, good), 'a');
	KUNIT_EXPECT_EQ(test, good->reply.attempts, 1);
}

static struct qrig_request **crowd_of(struct qrig *q)
{
	struct qrig_request **crowd = rig_alloc(q->base.test, CROWD * sizeof(*crowd));
	unsigned int i;

	for (i = 0; i < CROWD; i++)
		crowd[i] = qrig_block(q);
	return crowd;
}

static struct qrig_request **pushers(struct qrig *q, unsigned int client)
{
	struct qrig_request **crowd = rig_alloc(q->base.test, CROWD * sizeof(*crowd));
	unsigned int i;

	q->client = client;
	for (i = 0; i < CROWD; i++)
		crowd[i] = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, i));
	return crowd;
}

/* Looks at them all first, since completing one would serve others. */
static void assert_woken(struct qrig *q, struct qrig_request **crowd)
{
	unsigned int i;

	qrig_settle(q);
	for (i = 0; i < CROWD; i++)
		KUNIT_ASSERT_NE_MSG(q->base.test, crowd[i]->phase, QRIG_WAITING, "waiter %u", i);
}

static void assert_results(struct qrig *q, struct qrig_request **crowd, int result)
{
	unsigned int i;

	assert_woken(q, crowd);
	for (i = 0; i < CROWD; i++)
		KUNIT_ASSERT_EQ(q->base.test, qrig_result(q, crowd[i]), result);
}

static void a_crowd_of_consumers_is_served_in_order(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request **crowd = crowd_of(QRIG_OP(q, POP));
	unsigned int i;

	for (i = 0; i < CROWD; i++)
		QRIG_RUN(q, PUSH, QRIG_JOB(CROWD - i, CROWD - 1 - i), .delay_ns = 10);
	qrig_skip(q, 10);
	assert_woken(q, crowd);
	for (i = 0; i < CROWD; i++)
		KUNIT_ASSERT_EQ(test, qrig_result(q, crowd[i]), i);
}

static void one_entry_wakes_a_crowd_of_peekers(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request **crowd = crowd_of(QRIG_OP(q, PEEK));

	qrig_add(q, 0, 'a');
	assert_results(q, crowd, 'a');
}

static void a_crowd_of_pushers_is_served_in_order(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));
	struct qrig_request **crowd = pushers(q, QRIG_ANN);
	unsigned int i;

	rig_configure(&q->base, RIG_CAPACITY(CROWD));
	assert_results(q, crowd, 0);
	for (i = 0; i < CROWD; i++)
		KUNIT_ASSERT_EQ(test, qrig_pop(q), i);
}

static void a_crowd_at_its_quota_blocks_no_other(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	struct qrig_request *first, *second;

	qrig_add(q, 0, 'a');
	qrig_limit_entries(q, QRIG_ANN, 0);
	pushers(q, QRIG_ANN);
	q->client = QRIG_BOB;
	first = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'b'));
	second = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'c'));

	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
	KUNIT_EXPECT_EQ(test, qrig_result(q, first), 0);
	KUNIT_EXPECT_EQ(test, qrig_result(q, second), QRIG_WAITS);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'b');
	KUNIT_EXPECT_EQ(test, qrig_result(q, second), 0);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->waiting_pushers, CROWD);
}

static void those_who_fit_pass_a_crowd_that_does_not(struct kunit *test)
{
	struct kshelf_set_quota change = {
		.quota = { .fields = KSHELF_QUOTA_BYTES, .bytes = 2 * QRIG_COST },
	};
	int by_quota;

	for (by_quota = 0; by_quota < 2; by_quota++) {
		struct qrig *q = qrig_new(test, by_quota ? NULL : RIG_MAX_BYTES(2 * QRIG_COST));
		struct qrig_request *first, *second;

		if (by_quota)
			ksq_set_quota(q->queue, &change, q->base.now, GFP_KERNEL);
		qrig_add(q, 0, 'a');
		qrig_add(q, 0, 'b');
		crowd_of(QRIG_OP(q, PUSH, .len = QRIG_COST));
		first = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'c'));
		second = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'd'));
		KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
		qrig_advance(q, SECONDS(1));
		qrig_advance(q, SECONDS(1));
		KUNIT_EXPECT_EQ(test, qrig_result(q, first), 0);
		KUNIT_EXPECT_EQ(test, qrig_result(q, second), QRIG_WAITS);
	}
}

static void a_pusher_with_a_key_holds_up_no_other(struct kunit *test)
{
	struct kshelf_set_quota change = {
		.tenant = QRIG_OWNER,
		.quota = { .fields = KSHELF_QUOTA_BYTES, .bytes = QRIG_COST },
	};
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *too_long, *fits;

	KUNIT_ASSERT_EQ(test, ksq_set_quota(q->queue, &change, q->base.now, GFP_KERNEL), 0);
	qrig_add(q, 0, 'a');
	too_long = QRIG_BLOCK(q, PUSH, .flags = KSHELF_PUSH_UNIQUE, .len = SZ_512K);
	fits = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'b'));
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
	KUNIT_EXPECT_EQ(test, qrig_result(q, fits), 0);
	KUNIT_EXPECT_EQ(test, qrig_result(q, too_long), QRIG_WAITS);
}

/* The value fits, but not along with the record of one more tenant. */
static void a_pusher_whose_tenant_does_not_fit_sleeps(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));
	struct qrig_request *waiter;
	u32 tenant;

	for (tenant = 0; tenant < KSHELF_TENANTS_KEPT; tenant++)
		QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TENANT, .tenant = tenant);
	rig_configure(&q->base, RIG_CAPACITY(1));
	rig_configure(&q->base, RIG_MAX_BYTES(QRIG_COST));
	waiter = QRIG_BLOCK(q, PUSH, QRIG_JOB(0, 'a'), .flags = KSHELF_PUSH_TENANT,
			    .tenant = tenant);
	qrig_interrupt(q, waiter);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), -ERESTARTSYS);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->bytes, 0);
}

static void one_ack_wakes_a_crowd_that_awaits_it(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CONFIG(KSHELF_SET_KEEP, .keep_ns = 0));
	struct kshelf_queue_reply job;
	struct qrig_request **crowd;

	qrig_add(q, 0, 'a');
	job = qrig_reserve(q, 10, 'a');
	crowd = crowd_of(QRIG_OP(q, AWAIT, .id = job.id));
	QRIG_REPLY(q, &job, ACK, .flags = KSHELF_WITH_NOTE, .value = 'r', .len = 1);
	assert_results(q, crowd, 'r');
}

struct poller {
	struct wait_queue_entry wait;
	bool woken;
};

static int wake_poller(struct wait_queue_entry *wait, unsigned int mode, int flags, void *events)
{
	container_of(wait, struct poller, wait)->woken = true;
	return 1;
}

static void a_poll_that_meets_a_backlog_is_woken(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct poller poller = {};
	int i;

	for (i = 0; i < CROWD; i++)
		QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = 10);
	qrig_add(q, 1, 'a');
	q->base.now += 10;
	init_waitqueue_func_entry(&poller.wait, wake_poller);
	add_wait_queue(&q->base.object->pollers, &poller.wait);
	KUNIT_EXPECT_FALSE(test, ksq_poll(q->queue, q->clients, q->base.now));
	rig_work(&q->base);
	remove_wait_queue(&q->base.object->pollers, &poller.wait);
	KUNIT_EXPECT_TRUE(test, poller.woken);
	KUNIT_EXPECT_TRUE(test, ksq_poll(q->queue, q->clients, q->base.now) & EPOLLIN);
}

static void dropping_a_reason_wakes_those_who_poll_for_room(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_MAX_BYTES(2 * QRIG_COST));
	struct kshelf_queue_reply job;
	struct poller poller = {};

	qrig_add(q, 0, 'a');
	job = qrig_reserve(q, 10, 'a');
	QRIG_REPLY(q, &job, RELEASE, .flags = KSHELF_WITH_NOTE, .len = 100);
	job = qrig_reserve(q, 10, 'a');
	init_waitqueue_func_entry(&poller.wait, wake_poller);
	add_wait_queue(&q->base.object->pollers, &poller.wait);
	KUNIT_EXPECT_FALSE(test, ksq_poll(q->queue, q->clients, q->base.now));
	QRIG_REPLY(q, &job, RELEASE, .delay_ns = 10);
	remove_wait_queue(&q->base.object->pollers, &poller.wait);
	KUNIT_EXPECT_TRUE(test, poller.woken);
}

static void sealing_sends_the_pushers_away(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));
	struct qrig_request **crowd = pushers(q, QRIG_ANN);

	qrig_seal(q, true);
	assert_results(q, crowd, -EPIPE);
}

static void the_last_ack_drains_a_sealed_queue(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_reply job;
	struct qrig_request **crowd;

	qrig_add(q, 0, 'a');
	job = qrig_reserve(q, 10, 'a');
	qrig_seal(q, true);
	crowd = crowd_of(QRIG_OP(q, POP));
	QRIG_REPLY(q, &job, ACK);
	assert_results(q, crowd, -EPIPE);
}

static void removal_wakes_everyone(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(0));
	struct qrig_request **takers = crowd_of(QRIG_OP(q, POP));
	struct qrig_request **givers = pushers(q, QRIG_ANN);

	KUNIT_ASSERT_EQ(test, kshelf_remove(q->base.object, false, NULL), 0);
	assert_results(q, takers, -EIDRM);
	assert_results(q, givers, -EIDRM);
}

static void removal_overtakes_a_copy(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *popper = QRIG_BLOCK(q, POP);

	qrig_add(q, 0, 'a');
	qrig_settle(q);
	KUNIT_ASSERT_EQ(test, kshelf_remove(q->base.object, false, NULL), 0);
	KUNIT_EXPECT_EQ(test, rig_stored_tag(ksq_value(popper->entry)), 'a');
	KUNIT_EXPECT_FALSE(test, qrig_finish(q, popper, true));
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EIDRM);
}

static void an_interrupted_wait_holds_the_time_left(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct qrig_request *waiter = qrig_request(q);

	qrig_start_thread(QRIG_OP(q, POP), waiter, SECONDS(1000));
	qrig_interrupt(q, waiter);
	KUNIT_EXPECT_EQ(test, qrig_result(q, waiter), -ERESTARTSYS);
	KUNIT_EXPECT_LT(test, waiter->call.wait_ns, SECONDS(1000));
	KUNIT_EXPECT_GT(test, waiter->call.wait_ns, SECONDS(900));
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->waiting_consumers, 0);
}

static struct kunit_case queue_wait_cases[] = {
	KUNIT_CASE(the_end_of_a_delay_wakes),
	KUNIT_CASE(the_end_of_a_lease_wakes),
	KUNIT_CASE(a_waiting_push_counts_time_from_acceptance),
	KUNIT_CASE(a_late_worker_loses_a_waiter_nothing),
	KUNIT_CASE(a_signal_swallows_no_entry),
	KUNIT_CASE(one_waiters_failure_serves_the_next),
	KUNIT_CASE_SLOW(a_crowd_of_consumers_is_served_in_order),
	KUNIT_CASE_SLOW(one_entry_wakes_a_crowd_of_peekers),
	KUNIT_CASE_SLOW(a_crowd_of_pushers_is_served_in_order),
	KUNIT_CASE_SLOW(a_crowd_at_its_quota_blocks_no_other),
	KUNIT_CASE_SLOW(those_who_fit_pass_a_crowd_that_does_not),
	KUNIT_CASE(a_pusher_with_a_key_holds_up_no_other),
	KUNIT_CASE_SLOW(a_pusher_whose_tenant_does_not_fit_sleeps),
	KUNIT_CASE_SLOW(one_ack_wakes_a_crowd_that_awaits_it),
	KUNIT_CASE(a_poll_that_meets_a_backlog_is_woken),
	KUNIT_CASE(dropping_a_reason_wakes_those_who_poll_for_room),
	KUNIT_CASE_SLOW(sealing_sends_the_pushers_away),
	KUNIT_CASE_SLOW(the_last_ack_drains_a_sealed_queue),
	KUNIT_CASE_SLOW(removal_wakes_everyone),
	KUNIT_CASE(removal_overtakes_a_copy),
	KUNIT_CASE(an_interrupted_wait_holds_the_time_left),
	{}
};

static struct kunit_suite queue_wait_suite = {
	.name = "kshelf_queue_wait",
	.test_cases = queue_wait_cases,
};

kunit_test_suite(queue_wait_suite);
