// SPDX-License-Identifier: GPL-2.0-only
/* Threads and a softirq on one queue, with the real clock and worker. */
#include "queue_rig.h"

#define RACERS		6
#define MOST_JOBS	4096	/* from one producer */
#define BRIEFLY		NSEC_PER_MSEC

struct job {
	u32 producer;
	u32 number;
};

struct stream {
	struct kshelf_queue *queue;
	u32 pushed[RACERS];
	u32 next_at_least[RACERS][RACERS];	/* by consumer and producer */
	DECLARE_BITMAP(popped, RACERS * MOST_JOBS);
};

static const char *produce(struct rig_racer *racer)
{
	struct stream *s = racer->shared;
	struct job job = { racer->index, s->pushed[racer->index] };
	int ret;

	if (job.number == MOST_JOBS)
		return NULL;
	ret = kshelf_queue_push(s->queue, 0, &job, sizeof(job), NULL, racer->gfp);
	s->pushed[racer->index] += !ret;
	return ret && ret != -ENOSPC ? "a push failed" : NULL;
}

/* Some pops wait, so that timeouts race with pushes, and some have a short buffer. */
static const char *consume(struct rig_racer *racer)
{
	u64 wait_ns = racer->in_softirq || racer->steps % 2 ? 0 : BRIEFLY;
	struct stream *s = racer->shared;
	struct job job;
	ssize_t len;
	u32 *next;

	len = kshelf_queue_pop(s->queue, &job, racer->steps % 7 ? sizeof(job) : 1, wait_ns,
			       racer->gfp);
	if (len == -EAGAIN || len == -ETIMEDOUT || len == -EINTR || len == -EMSGSIZE)
		return NULL;
	if (len != sizeof(job) || job.producer >= RACERS || job.number >= MOST_JOBS)
		return "a pop failed, or its value is damaged";
	if (test_and_set_bit(job.producer * MOST_JOBS + job.number, s->popped))
		return "an entry was popped twice";

	next = &s->next_at_least[racer->index][job.producer];
	if (job.number < *next)
		return "equals left out of order";
	*next = job.number + 1;
	return NULL;
}

static void tasks_and_a_softirq_pop_each_entry_once(struct kunit *test)
{
	static const struct rig_racer field[RACERS] = {
		{ produce, 500 }, { produce, 500 }, { produce, 200, RIG_SOFTIRQ },
		{ consume, 500 }, { consume, 500 }, { consume, 200, RIG_SOFTIRQ },
	};
	struct qrig *q = qrig_open(test, rig_object(test, &ksq_core, RIG_PAYER, RIG_CAPACITY(32)));
	struct stream *s = rig_alloc(test, sizeof(*s));
	u64 pushed, popped;

	s->queue = q->queue;
	rig_race(test, field, RACERS, s);
	pushed = s->pushed[0] + s->pushed[1] + s->pushed[2];
	popped = bitmap_weight(s->popped, RACERS * MOST_JOBS);
	KUNIT_EXPECT_GT(test, popped, 0);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->ready, pushed - popped);
	KUNIT_EXPECT_EQ(test, q->stats.popped, popped);
}

struct shop {
	struct qrig *rigs[RACERS];
	atomic_t pushed;
	atomic_t acked;
	atomic_t cancelled;
};

static const char *submit(struct rig_racer *racer)
{
	struct shop *shop = racer->shared;
	struct qrig *q = shop->rigs[racer->index];
	unsigned int n = racer->steps;
	int ret;

	ret = QRIG_RUN(q, PUSH, .priority = n % 5, .value = n, .len = n % 11 ? 1 + n % 100 : 5000,
		       .flags = n % 3 ? KSHELF_PUSH_TAKE_VICTIM : KSHELF_PUSH_TTL,
		       .ttl_ns = 8 * BRIEFLY, .delay_ns = n % 4 ? 0 : BRIEFLY);
	if (ret < 0)
		return ret == -ENOSPC ? NULL : "a push failed, or its victim is damaged";
	atomic_inc(&shop->pushed);
	QRIG_OP(q, CANCEL, .id = q->last.reply.id);
	if (n % 8 == 1 && !qrig_run(q))
		atomic_inc(&shop->cancelled);
	return NULL;
}

/* Acks, releases, crashes or outlives its lease, in turn. */
static const char *work(struct rig_racer *racer)
{
	struct shop *shop = racer->shared;
	struct qrig *q = shop->rigs[racer->index];
	int ret = QRIG_RUN(q, RESERVE, .lease_ns = racer->steps % 3 ? SECONDS(1) : BRIEFLY);
	struct kshelf_queue_reply job = q->last.reply;

	if (ret < 0)
		return ret == -EAGAIN ? NULL : "a reserve failed, or its value is damaged";
	switch (job.token % 4) {
	case 0:
		qrig_close(q, QRIG_OWNER);
		return NULL;
	case 1:
		ret = QRIG_REPLY(q, &job, RELEASE, .flags = KSHELF_WITH_NOTE, .len = 100);
		break;
	default:
		ret = QRIG_REPLY(q, &job, ACK, .flags = KSHELF_WITH_NOTE, .len = 700);
		atomic_add(!ret, &shop->acked);
	}
	return ret && ret != -ESTALE ? "an ack or a release failed" : NULL;
}

static const char *administer(struct rig_racer *racer)
{
	struct qrig *q = ((struct shop *)racer->shared)->rigs[racer->index];
	struct kshelf_queue_item item;
	u64 cursor[2] = {}, count = 0;
	int ret;

	do {
		ret = qrig_list_next(q, cursor, GENMASK(KSHELF_FLUSHED, 0), &item);
	} while (ret >= 0 && q->listed_note >= 0);
	if (ret != -ENOENT)
		return "a list failed, or a value is damaged";
	rig_move_all(&q->base);
	if (racer->steps % 16)
		ret = ksq_retry_all(q->queue, KSHELF_CLOCK, &count);
	else
		ret = ksq_core.flush(q->base.object, 0, KSHELF_CLOCK, &count);
	if (ret || ksq_stats(q->queue, KSHELF_CLOCK, &q->stats))
		return "an admin call failed";
	return qrig_conserved(&q->stats) && q->stats.entries <= 16 ? NULL : "the stats are wrong";
}

static void every_job_is_accounted_for(struct kunit *test)
{
	static const struct rig_racer field[] = {
		{ submit, 400 }, { submit, 400 }, { work, 400 }, { work, 400 }, { administer, 40 },
	};
	struct kshelf_object *queue = rig_object(test, &ksq_core, RIG_PAYER, RIG_CAPACITY(16));
	struct shop *shop = rig_alloc(test, sizeof(*shop));
	const struct kshelf_queue_stats *stats;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(field); i++)
		shop->rigs[i] = qrig_open(test, queue);
	rig_configure(&shop->rigs[0]->base, RIG_ATTEMPTS(2));
	rig_configure(&shop->rigs[0]->base, RIG_MAX_BYTES(SZ_128K));
	rig_race(test, field, ARRAY_SIZE(field), shop);

	stats = qrig_stats(shop->rigs[0]);
	KUNIT_EXPECT_EQ(test, stats->pushed, atomic_read(&shop->pushed));
	KUNIT_EXPECT_EQ(test, stats->acked, atomic_read(&shop->acked));
	KUNIT_EXPECT_EQ(test, stats->cancelled, atomic_read(&shop->cancelled));
}

static struct kunit_case queue_race_cases[] = {
	KUNIT_CASE_SLOW(tasks_and_a_softirq_pop_each_entry_once),
	KUNIT_CASE_SLOW(every_job_is_accounted_for),
	{}
};

static struct kunit_suite queue_race_suite = {
	.name = "kshelf_queue_race",
	.test_cases = queue_race_cases,
};

kunit_test_suite(queue_race_suite);
