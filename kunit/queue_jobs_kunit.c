// SPDX-License-Identifier: GPL-2.0-only
/* A queue and time: delays, TTLs, leases and attempts. */
#include "queue_rig.h"

#define TTL(ns)		.flags = KSHELF_PUSH_TTL, .ttl_ns = (ns)

static void a_delay_ends_at_its_deadline(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'a'), .delay_ns = SECONDS(1));
	qrig_add(q, 0, 'b');
	q->base.now += SECONDS(1) - 1;
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PEEK), 'b');
	q->base.now++;
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "ab");
}

static void a_ttl_ends_at_its_deadline(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);

	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'a'), TTL(SECONDS(1)));
	q->base.now += SECONDS(1) - 1;
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PEEK), 'a');
	q->base.now++;
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->expired, 1);
}

static void the_expired_make_room_first(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(2));

	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'x'), TTL(10));
	qrig_add(q, 9, 'b');
	q->base.now += 10;
	qrig_add(q, 1, 'a');
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "ab");
	KUNIT_EXPECT_EQ(test, q->stats.displaced, 0);
}

static void a_ttl_within_the_delay_displaces_nothing(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));

	qrig_add(q, 9, 'a');
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, QRIG_JOB(0, 'x'), TTL(0)), 0);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, PUSH, QRIG_JOB(0, 'x'), TTL(5), .delay_ns = 5), 0);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "a");
	KUNIT_EXPECT_EQ(test, q->stats.expired, 2);
}

static void a_returned_job_keeps_its_place(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_reply job;

	qrig_add(q, 10, 'a');
	qrig_add(q, 10, 'b');
	qrig_add(q, 25, 'c');
	job = qrig_reserve(q, 10, 'a');
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &job, RELEASE), 0);
	qrig_reserve(q, 10, 'a');
	qrig_advance(q, 10);
	qrig_reserve(q, 10, 'a');
	qrig_reserve(q, 10, 'b');
	qrig_close(q, QRIG_OWNER);
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "abc");
}

static void a_reserved_job_stays(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CAPACITY(1));
	struct kshelf_queue_reply job;

	QRIG_RUN(q, PUSH, QRIG_JOB(9, 'a'), TTL(5));
	job = qrig_reserve(q, 10, 'a');
	qrig_advance(q, 9);
	KUNIT_EXPECT_EQ(test, qrig_push(q, 0, 'x'), -ENOSPC);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, CANCEL, .id = job.id), -EBUSY);
	KUNIT_EXPECT_EQ(test, rig_flush(&q->base, 0), 0);
	qrig_advance(q, 1);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->expired, 1);
}

static void extend_moves_the_end_of_the_lease(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_reply job;

	qrig_add(q, 0, 'a');
	job = qrig_reserve(q, 10, 'a');
	qrig_advance(q, 9);
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &job, EXTEND, .lease_ns = 10), 0);
	qrig_advance(q, 9);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), -EAGAIN);
	q->base.now++;
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &job, EXTEND, .lease_ns = 10), -ESTALE);
	KUNIT_EXPECT_EQ(test, qrig_pop(q), 'a');
}

static void a_late_ack_is_good_until_the_next_delivery(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_reply first, slow, second;

	qrig_add(q, 0, 'a');
	qrig_add(q, 0, 'b');
	first = qrig_reserve(q, 10, 'a');
	slow = qrig_reserve(q, 10, 'b');
	qrig_advance(q, 10);
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &first, ACK), 0);
	second = qrig_reserve(q, 10, 'b');
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &slow, ACK), -ESTALE);
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &second, ACK), 0);
	KUNIT_EXPECT_EQ(test, QRIG_REPLY(q, &second, ACK), -ESTALE);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->acked, 2);
}

static void a_job_dies_after_its_attempts(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	struct kshelf_queue_reply job;
	unsigned int attempt;

	qrig_limit_entries(q, QRIG_OWNER, 1);
	qrig_add(q, 0, 'a');
	job = qrig_reserve(q, 10, 'a');
	QRIG_REPLY(q, &job, RELEASE, .flags = KSHELF_RELEASE_UNTRIED);
	for (attempt = 1; attempt <= KSHELF_DEFAULT_MAX_ATTEMPTS; attempt++) {
		KUNIT_EXPECT_EQ(test, qrig_reserve(q, 10, 'a').attempts, attempt);
		qrig_advance(q, 10);
	}
	qrig_add(q, 0, 'b');
	KUNIT_EXPECT_STREQ(test, qrig_drain(q), "b");
	KUNIT_EXPECT_EQ(test, q->stats.dead, 1);
	KUNIT_EXPECT_EQ(test, QRIG_RUN(q, RETRY, .id = job.id), 0);
	KUNIT_EXPECT_EQ(test, qrig_reserve(q, 10, 'a').attempts, 1);
}

static void a_short_outage_kills_no_job(struct kunit *test)
{
	struct qrig *q = qrig_new(test, NULL);
	u64 recovery = q->base.now + SECONDS(3);
	struct kshelf_queue_reply job;

	qrig_add(q, 0, 'a');
	for (; q->base.now < recovery; qrig_advance(q, SECONDS(1) / 10)) {
		QRIG_OP(q, RESERVE, .lease_ns = SECONDS(30));
		if (qrig_run(q) < 0)
			continue;
		job = q->last.reply;
		QRIG_REPLY(q, &job, RELEASE, .delay_ns = SECONDS(BIT(job.attempts - 1)));
	}
	KUNIT_EXPECT_EQ(test, qrig_reserve(q, 10, 'a').attempts, 3);
}

/* Half again as many jobs die as the queue holds. */
static void poison_jobs_do_not_fill_the_queue(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_ATTEMPTS(1));
	struct kshelf_queue_reply job;
	unsigned int i;

	rig_configure(&q->base, RIG_CAPACITY(100));
	for (i = 0; i < 1500; i++) {
		qrig_add(q, 0, i);
		job = qrig_reserve(q, 10, i);
		if (i % 10)
			QRIG_REPLY(q, &job, ACK);
		else
			QRIG_REPLY(q, &job, RELEASE);
	}
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->acked, 1350);
	KUNIT_EXPECT_EQ(test, q->stats.dead + q->stats.displaced, 150);
}

static void jobs_return_in_order_past_one_critical_section(struct kunit *test)
{
	const unsigned int count = 3 * KSHELF_MAX_WORK;
	struct qrig *q = qrig_new(test, RIG_ATTEMPTS(2));
	unsigned int i;
	u64 retried = 0;

	for (i = 0; i < count; i++)
		qrig_add(q, 0, i);
	/* The leases end in reverse order. */
	for (i = 0; i < count; i++)
		qrig_reserve(q, count - i, i);
	q->base.now += count;
	for (i = 0; i < count; i++)
		qrig_reserve(q, 10, i);
	qrig_close(q, QRIG_OWNER);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->dead, count);
	KUNIT_ASSERT_EQ(test, ksq_retry_all(q->queue, q->base.now, &retried), 0);
	KUNIT_EXPECT_EQ(test, retried, count);
	for (i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, qrig_pop(q), i);
}

static void an_idle_queue_sets_no_alarm(struct kunit *test)
{
	struct qrig *q = qrig_new(test, RIG_CONFIG(KSHELF_SET_KEEP, .keep_ns = 5));

	qrig_add(q, 0, 'a');
	QRIG_RUN(q, PUSH, QRIG_JOB(0, 'x'), TTL(10));
	qrig_advance(q, 10);
	qrig_advance(q, SECONDS(2));
	KUNIT_EXPECT_EQ(test, q->base.object->alarm.due, KSHELF_FOREVER);
}

static struct kunit_case queue_jobs_cases[] = {
	KUNIT_CASE(a_delay_ends_at_its_deadline),
	KUNIT_CASE(a_ttl_ends_at_its_deadline),
	KUNIT_CASE(the_expired_make_room_first),
	KUNIT_CASE(a_ttl_within_the_delay_displaces_nothing),
	KUNIT_CASE(a_returned_job_keeps_its_place),
	KUNIT_CASE(a_reserved_job_stays),
	KUNIT_CASE(extend_moves_the_end_of_the_lease),
	KUNIT_CASE(a_late_ack_is_good_until_the_next_delivery),
	KUNIT_CASE(a_job_dies_after_its_attempts),
	KUNIT_CASE(a_short_outage_kills_no_job),
	KUNIT_CASE(poison_jobs_do_not_fill_the_queue),
	KUNIT_CASE(jobs_return_in_order_past_one_critical_section),
	KUNIT_CASE(an_idle_queue_sets_no_alarm),
	{}
};

static struct kunit_suite queue_jobs_suite = {
	.name = "kshelf_queue_jobs",
	.test_cases = queue_jobs_cases,
};

kunit_test_suite(queue_jobs_suite);
