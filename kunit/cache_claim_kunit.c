// SPDX-License-Identifier: GPL-2.0-only
/* Claims. Their waiters sleep in the core, so those tests take threads and the real clock. */
#include "cache_rig.h"
#include "object/names.h"

#define LONG	SECONDS(1000)
#define WAITERS	8

static int claim(struct crig *c, const char *key, u64 lease_ns)
{
	return CRIG_RUN(c, CLAIM, .key = (uintptr_t)key, .key_len = strlen(key),
			.lease_ns = lease_ns);
}

static u64 win(struct crig *c, u64 lease_ns)
{
	KUNIT_ASSERT_EQ(c->base.test, claim(c, "k", lease_ns), 0);
	KUNIT_ASSERT_NE(c->base.test, c->reply.token, 0);
	return c->reply.token;
}

static int fill(struct crig *c, u64 token)
{
	return CRIG_RUN(c, FILL, CRIG_KEY("k"), CRIG_VALUE('a'), .token = token, .ttl_ns = LONG);
}

static void a_claim_holds_up_no_other_key(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);

	crig_set(c, "j", 'j', 10);
	win(c, 10);
	KUNIT_EXPECT_EQ(test, claim(c, "k", 10), -EAGAIN);
	KUNIT_EXPECT_EQ(test, crig_get(c, "k"), -ENOENT);
	KUNIT_EXPECT_EQ(test, claim(c, "j", 10), 'j');
	KUNIT_EXPECT_EQ(test, claim(c, "i", 10), 0);
}

static void a_lease_ends_at_its_deadline(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u64 first = win(c, 10), second;

	c->base.now += 9;
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, EXTEND, CRIG_KEY("k"), .token = first, .lease_ns = 10),
			0);
	c->base.now += 9;
	KUNIT_EXPECT_EQ(test, claim(c, "k", 10), -EAGAIN);
	c->base.now++;
	second = win(c, 10);
	KUNIT_EXPECT_EQ(test, fill(c, first), -ESTALE);
	c->base.now += 100;
	KUNIT_EXPECT_EQ(test, fill(c, second), 0);
}

static void writes_revoke_a_claim(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u64 token = win(c, 10);

	crig_set(c, "k", 'x', 0);
	KUNIT_EXPECT_EQ(test, fill(c, token), -ESTALE);
	token = win(c, 10);
	CRIG_RUN(c, INCR, CRIG_KEY("k"));
	KUNIT_EXPECT_EQ(test, fill(c, token), -ESTALE);
	token = win(c, 10);
	CRIG_RUN(c, DELETE, CRIG_KEY("k"));
	KUNIT_EXPECT_EQ(test, fill(c, token), -ESTALE);
	token = win(c, 10);
	rig_flush(&c->base, 0);
	KUNIT_EXPECT_EQ(test, fill(c, token), -ESTALE);
	token = win(c, 10);
	KUNIT_EXPECT_EQ(test, CRIG_RUN(c, SET, CRIG_KEY("k"), .flags = KSHELF_IF_PRESENT), -ENOENT);
	KUNIT_EXPECT_EQ(test, fill(c, token), 0);
}

struct waiter {
	struct crig *rig;
	struct rig_thread *thread;
	int result;
};

struct stampede {
	struct crig *first;
	u64 token;
	struct waiter waiters[WAITERS];
};

static void wait_for_the_key(void *data)
{
	struct waiter *waiter = data;

	waiter->rig->wait_ns = LONG;
	waiter->result = claim(waiter->rig, "k", LONG);
}

static struct stampede *stampede(struct kunit *test)
{
	struct kshelf_object *cache = rig_object(test, &ksc_core, RIG_PAYER, NULL);
	struct stampede *s = rig_alloc(test, sizeof(*s));
	struct waiter *waiter;

	s->first = crig_open(test, cache);
	s->token = win(s->first, LONG);
	for (waiter = s->waiters; waiter < s->waiters + WAITERS; waiter++) {
		waiter->rig = crig_open(test, cache);
		waiter->thread = rig_spawn(test, wait_for_the_key, waiter);
		RIG_AWAIT(test, rig_asleep(waiter->thread));
	}
	return s;
}

static struct waiter *first_to_end(struct stampede *s)
{
	unsigned int i;

	for (i = 0; i < WAITERS; i++) {
		if (rig_ended(s->waiters[i].thread))
			return &s->waiters[i];
	}
	return NULL;
}

static void expect_results(struct kunit *test, struct stampede *s, struct waiter *but, int result)
{
	struct waiter *waiter;

	for (waiter = s->waiters; waiter < s->waiters + WAITERS; waiter++) {
		RIG_AWAIT(test, rig_ended(waiter->thread));
		if (waiter != but)
			KUNIT_EXPECT_EQ(test, waiter->result, result);
	}
}

static void expect_one_takeover(struct kunit *test, struct stampede *s)
{
	struct waiter *heir;

	RIG_AWAIT(test, first_to_end(s));
	heir = first_to_end(s);
	KUNIT_EXPECT_EQ(test, fill(s->first, s->token), -ESTALE);
	KUNIT_EXPECT_EQ(test, fill(heir->rig, heir->rig->reply.token), 0);
	expect_results(test, s, heir, 'a');
}

static void a_fill_serves_every_waiter(struct kunit *test)
{
	struct stampede *s = stampede(test);

	KUNIT_EXPECT_EQ(test, fill(s->first, s->token), 0);
	expect_results(test, s, NULL, 'a');
}

static void one_waiter_takes_over_an_abandoned_claim(struct kunit *test)
{
	struct stampede *s = stampede(test);

	CRIG_RUN(s->first, ABANDON, CRIG_KEY("k"), .token = s->token);
	expect_one_takeover(test, s);
}

static void one_waiter_takes_over_from_a_closed_handle(struct kunit *test)
{
	struct stampede *s = stampede(test);

	crig_close(s->first);
	expect_one_takeover(test, s);
}

static void one_waiter_takes_over_when_the_lease_ends(struct kunit *test)
{
	struct stampede *s = stampede(test);

	CRIG_RUN(s->first, EXTEND, CRIG_KEY("k"), .token = s->token,
		 .lease_ns = 20 * NSEC_PER_MSEC);
	expect_one_takeover(test, s);
}

static void one_waiter_takes_over_after_a_flush(struct kunit *test)
{
	struct stampede *s = stampede(test);

	rig_flush(&s->first->base, 0);
	expect_one_takeover(test, s);
}

static void removal_ends_the_waits(struct kunit *test)
{
	struct stampede *s = stampede(test);

	KUNIT_ASSERT_EQ(test, kshelf_remove(s->first->base.object, false, NULL), 0);
	expect_results(test, s, NULL, -EIDRM);
}

static void a_wait_ends_by_timeout_or_signal(struct kunit *test)
{
	struct stampede *s = stampede(test);
	u64 start = ktime_get_boottime_ns();
	struct waiter *waiter = s->waiters;

	s->first->wait_ns = 10 * NSEC_PER_MSEC;
	KUNIT_EXPECT_EQ(test, claim(s->first, "k", LONG), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, ktime_get_boottime_ns() - start, 10 * NSEC_PER_MSEC);

	rig_join(test, waiter->thread);
	KUNIT_EXPECT_EQ(test, waiter->result, -ERESTARTSYS);
	KUNIT_EXPECT_LE(test, waiter->rig->wait_ns, LONG - 10 * NSEC_PER_MSEC);
	fill(s->first, s->token);
	expect_results(test, s, waiter, 'a');
}

static struct kunit_case cache_claim_cases[] = {
	KUNIT_CASE(a_claim_holds_up_no_other_key),
	KUNIT_CASE(a_lease_ends_at_its_deadline),
	KUNIT_CASE(writes_revoke_a_claim),
	KUNIT_CASE(a_fill_serves_every_waiter),
	KUNIT_CASE(one_waiter_takes_over_an_abandoned_claim),
	KUNIT_CASE(one_waiter_takes_over_from_a_closed_handle),
	KUNIT_CASE(one_waiter_takes_over_when_the_lease_ends),
	KUNIT_CASE(one_waiter_takes_over_after_a_flush),
	KUNIT_CASE(removal_ends_the_waits),
	KUNIT_CASE(a_wait_ends_by_timeout_or_signal),
	{}
};

static struct kunit_suite cache_claim_suite = {
	.name = "kshelf_cache_claim",
	.test_cases = cache_claim_cases,
};

kunit_test_suite(cache_claim_suite);
