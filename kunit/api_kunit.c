// SPDX-License-Identifier: GPL-2.0-only
/* The calls that other modules use: names, error paths, and what may not sleep. */
#include <linux/delay.h>
#include <linux/module.h>

#include "cache_rig.h"
#include "queue_rig.h"

#define NAME		"kshelf-kunit"
#define FOREVER		KSHELF_FOREVER
/* Past 32 bits, where there are more */
#define HUGE_LEN	((size_t)min_t(u64, SIZE_MAX, BIT_ULL(32) + 1))

static void discard_queue(void *queue)
{
	kshelf_queue_remove(queue);
	kshelf_queue_put(queue);
}

static void discard_cache(void *cache)
{
	kshelf_cache_remove(cache);
	kshelf_cache_put(cache);
}

static struct kshelf_queue *hold_queue(struct kunit *test, struct kshelf_queue *queue)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, queue);
	rig_defer(test, discard_queue, queue);
	return queue;
}

static struct kshelf_cache *hold_cache(struct kunit *test, struct kshelf_cache *cache)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cache);
	rig_defer(test, discard_cache, cache);
	return cache;
}

static int push(struct kshelf_queue *queue, gfp_t gfp)
{
	return kshelf_queue_push(queue, 0, "a", 1, NULL, gfp);
}

static ssize_t pop(struct kshelf_queue *queue, u64 wait_ns, gfp_t gfp)
{
	char value[QRIG_LEN];

	return kshelf_queue_pop(queue, value, sizeof(value), wait_ns, gfp);
}

static int set(struct kshelf_cache *cache, u64 ttl_ns, unsigned int flags, gfp_t gfp)
{
	return kshelf_cache_set(cache, "k", 1, "1", 1, ttl_ns, flags, gfp);
}

static ssize_t get(struct kshelf_cache *cache)
{
	char value[CRIG_LEN];

	return kshelf_cache_get(cache, "k", 1, value, sizeof(value));
}

static void a_name_leads_to_one_object(struct kunit *test)
{
	struct kshelf_queue *queue = hold_queue(test, kshelf_queue_create(NAME, NULL, 0));

	KUNIT_EXPECT_PTR_EQ(test, hold_queue(test, kshelf_queue_open(GLOBAL_ROOT_UID, NAME)),
			    queue);
	KUNIT_EXPECT_PTR_EQ(test, hold_queue(test, kshelf_queue_create(NAME, RIG_CAPACITY(0), 0)),
			    queue);
	KUNIT_EXPECT_EQ(test, push(queue, GFP_KERNEL), 0);

	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_queue_create(NAME, NULL, KSHELF_OPEN_EXCLUSIVE)),
			-EEXIST);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_queue_open(RIG_PAYER, NAME)), -ENOENT);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_open(GLOBAL_ROOT_UID, NAME)), -EPROTOTYPE);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_create(NAME, NULL, 0)), -EPROTOTYPE);
}

static void a_name_keeps_its_object_and_pins_the_module(struct kunit *test)
{
	int references = module_refcount(THIS_MODULE);
	struct kshelf_cache *cache = kshelf_cache_create(NAME, NULL, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cache);
	set(cache, FOREVER, 0, GFP_KERNEL);
	kshelf_cache_put(cache);
	KUNIT_EXPECT_EQ(test, module_refcount(THIS_MODULE), references + 1);

	cache = hold_cache(test, kshelf_cache_open(GLOBAL_ROOT_UID, NAME));
	KUNIT_EXPECT_EQ(test, get(cache), 1);
	KUNIT_EXPECT_EQ(test, kshelf_cache_remove(cache), 0);
	KUNIT_EXPECT_EQ(test, module_refcount(THIS_MODULE), references);
}

static void bad_names_and_settings_create_nothing(struct kunit *test)
{
	static const char *const names[] = {
		"", "-a", ".a", "a/b", "a b",
		"sixty-four-bytes-sixty-four-bytes-sixty-four-bytes-sixty-four-by",
	};
	static const struct kshelf_config configs[] = {
		{ .fields = BIT(31) }, { .pad = 1 }, { KSHELF_SET_WHEN_FULL, .when_full = 2 },
		{ KSHELF_SET_MODE, .mode = 0700 }, { KSHELF_SET_MAX_ATTEMPTS },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_queue_create(names[i], NULL, 0)), -EINVAL);
		KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_open(RIG_PAYER, names[i])), -EINVAL);
	}
	for (i = 0; i < ARRAY_SIZE(configs); i++)
		KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_create(NAME, &configs[i], 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_queue_create(NAME, NULL, BIT(31))), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_queue_open(GLOBAL_ROOT_UID, NULL)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_open(GLOBAL_ROOT_UID, NAME)), -ENOENT);
}

static void a_push_reports_its_victim_its_limit_or_a_merge(struct kunit *test)
{
	struct kshelf_queue *queue = kshelf_queue_create(NULL, RIG_CAPACITY(1), 0);
	struct kshelf_push keyed = { .key = "k", .key_len = 1 };
	u64 id;

	hold_queue(test, queue);
	KUNIT_ASSERT_EQ(test, kshelf_queue_push(queue, 0, "a", 1, &id, GFP_KERNEL), 0);
	KUNIT_EXPECT_EQ(test, kshelf_queue_push_ex(queue, &keyed, GFP_KERNEL), -ENOSPC);
	KUNIT_EXPECT_EQ(test, keyed.limit, KSHELF_LIMIT_CAPACITY);
	keyed.priority = -1;
	KUNIT_EXPECT_EQ(test, kshelf_queue_push_ex(queue, &keyed, GFP_KERNEL), 0);
	KUNIT_EXPECT_EQ(test, keyed.victim_id, id);
	KUNIT_EXPECT_FALSE(test, keyed.merged);
	id = keyed.id;
	KUNIT_EXPECT_EQ(test, kshelf_queue_push_ex(queue, &keyed, GFP_KERNEL), 0);
	KUNIT_EXPECT_TRUE(test, keyed.merged && keyed.id == id);

	keyed.key_len = HUGE_LEN;
	KUNIT_EXPECT_EQ(test, kshelf_queue_push_ex(queue, &keyed, GFP_KERNEL), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, pop(queue, 0, GFP_KERNEL), 0);
}

static void a_pop_waits_only_if_it_may_sleep(struct kunit *test)
{
	struct kshelf_queue *queue = hold_queue(test, kshelf_queue_create(NULL, NULL, 0));
	struct kshelf_push later = { "a", 1, .delay_ns = 20 * NSEC_PER_MSEC };
	u64 start;

	KUNIT_EXPECT_EQ(test, pop(queue, 0, GFP_ATOMIC), -EAGAIN);
	KUNIT_EXPECT_EQ(test, pop(queue, 1, GFP_ATOMIC), -EINVAL);
	KUNIT_EXPECT_EQ(test, pop(queue, FOREVER - 1, GFP_KERNEL), -ERANGE);
	KUNIT_EXPECT_EQ(test, pop(queue, NSEC_PER_MSEC, GFP_KERNEL), -ETIMEDOUT);

	/* Only the real worker can end this wait early. */
	start = ktime_get_boottime_ns();
	KUNIT_ASSERT_EQ(test, kshelf_queue_push_ex(queue, &later, GFP_KERNEL), 0);
	KUNIT_EXPECT_EQ(test, pop(queue, SECONDS(60), GFP_KERNEL), 1);
	KUNIT_EXPECT_GE(test, ktime_get_boottime_ns() - start, later.delay_ns);
	KUNIT_EXPECT_LT(test, ktime_get_boottime_ns() - start, SECONDS(60));
}

static void a_cache_checks_its_arguments(struct kunit *test)
{
	struct kshelf_cache *cache = hold_cache(test, kshelf_cache_create(NULL, NULL, 0));
	s64 sum = 42;

	KUNIT_EXPECT_EQ(test, set(cache, FOREVER, KSHELF_IF_PRESENT, GFP_KERNEL), -ENOENT);
	KUNIT_EXPECT_EQ(test, set(cache, FOREVER, KSHELF_IF_ABSENT, GFP_KERNEL), 0);
	KUNIT_EXPECT_EQ(test, set(cache, 0, KSHELF_IF_ABSENT, GFP_KERNEL), -EEXIST);
	KUNIT_EXPECT_EQ(test, set(cache, 0, KSHELF_IF_ABSENT | KSHELF_IF_PRESENT, GFP_KERNEL),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, set(cache, 0, KSHELF_IF_VERSION, GFP_KERNEL), -EINVAL);
	KUNIT_EXPECT_EQ(test, set(cache, 0, BIT(16), GFP_KERNEL), -EINVAL);
	KUNIT_EXPECT_EQ(test, set(cache, FOREVER - 1, 0, GFP_KERNEL), -ERANGE);
	KUNIT_EXPECT_EQ(test, kshelf_cache_incr(cache, "k", 1, S64_MAX, 0, &sum, GFP_KERNEL),
			-EOVERFLOW);
	KUNIT_EXPECT_EQ(test, sum, 42);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", KSHELF_MAX_KEY + 1), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", HUGE_LEN), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", 1), 0);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", 1), -ENOENT);
}

/* The buffer is exactly as long, so that KASAN sees any byte past it. */
static void expect_most(struct kunit *test, size_t most, gfp_t gfp)
{
	struct kshelf_queue *queue = hold_queue(test, kshelf_queue_create(NULL, NULL, 0));
	struct kshelf_cache *cache = hold_cache(test, kshelf_cache_create(NULL, NULL, 0));
	const size_t too_long[] = { most + 1, HUGE_LEN };
	u8 *buf = rig_alloc(test, most);
	const u8 *a = rig_value('a'), *b = rig_value('b');
	unsigned int i;

	KUNIT_EXPECT_EQ(test, kshelf_queue_push(queue, 0, a, most, NULL, gfp), 0);
	KUNIT_EXPECT_EQ(test, kshelf_cache_set(cache, "k", 1, b, most, FOREVER, 0, gfp), 0);
	for (i = 0; i < ARRAY_SIZE(too_long); i++) {
		KUNIT_EXPECT_EQ(test, kshelf_queue_push(queue, -1, b, too_long[i], NULL, gfp),
				-EMSGSIZE);
		KUNIT_EXPECT_EQ(test, kshelf_cache_set(cache, "k", 1, a, too_long[i], 0, 0, gfp),
				-EMSGSIZE);
	}

	KUNIT_EXPECT_EQ(test, kshelf_queue_pop(queue, buf, most - 1, 0, gfp), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kshelf_queue_pop(queue, buf, most, 0, gfp), most);
	KUNIT_EXPECT_EQ(test, rig_tag(buf, most), 'a');
	KUNIT_EXPECT_EQ(test, kshelf_cache_get(cache, "k", 1, buf, most - 1), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kshelf_cache_get(cache, "k", 1, buf, most), most);
	KUNIT_EXPECT_EQ(test, rig_tag(buf, most), 'b');
}

static void the_longest_value_depends_on_the_context(struct kunit *test)
{
	expect_most(test, KSHELF_MAX_ATOMIC_VALUE, GFP_ATOMIC);
	expect_most(test, KSHELF_MAX_VALUE, GFP_KERNEL);
}

struct pair {
	struct kshelf_queue *queue;
	struct crig *c;
};

static struct pair *new_pair(struct kunit *test)
{
	struct pair *pair = rig_alloc(test, sizeof(*pair));

	pair->queue = ksq_of(rig_object(test, &ksq_core, RIG_PAYER, RIG_CAPACITY(1)));
	pair->c = crig_open(test, rig_object(test, &ksc_core, RIG_PAYER, RIG_CAPACITY(1)));
	kshelf_queue_push(pair->queue, 9, "a", 1, NULL, GFP_KERNEL);
	crig_set(pair->c, "a", 'a', FOREVER);
	return pair;
}

/* Each of these needs a new page, and would displace or evict. */
static const char *write_in_vain(struct rig_racer *racer)
{
	const size_t len = KSHELF_MAX_ATOMIC_VALUE;
	struct pair *pair = racer->shared;
	const u8 *value = rig_value('x');
	s64 sum;

	if (kshelf_queue_push(pair->queue, 0, value, len, NULL, racer->gfp) != -ENOBUFS ||
	    kshelf_cache_set(pair->c->cache, "k", 1, value, len, FOREVER, 0,
			     racer->gfp) != -ENOBUFS ||
	    kshelf_cache_incr(pair->c->cache, value, 200, 1, FOREVER, &sum, racer->gfp) != -ENOBUFS)
		return "a write got past the budget";
	return NULL;
}

static void a_softirq_at_the_budget_changes_nothing(struct kunit *test)
{
	static const struct rig_racer racer = { write_in_vain, 1, RIG_SOFTIRQ };
	struct pair *pair = new_pair(test);

	rig_use_up_budget(test, ksq_object(pair->queue));
	rig_use_up_budget(test, pair->c->base.object);
	rig_race(test, &racer, 1, pair);
	KUNIT_EXPECT_EQ(test, pop(pair->queue, 0, GFP_KERNEL), 1);
	KUNIT_EXPECT_EQ(test, crig_stats(pair->c)->sets, 1);
	KUNIT_EXPECT_EQ(test, crig_get(pair->c, "a"), 'a');
}

/* The entries were pushed when the clock began, and the worker never came. */
static struct qrig *backlog(struct kunit *test)
{
	struct kshelf_object *queue = rig_object(test, &ksq_core, RIG_PAYER,
						 RIG_CONFIG(KSHELF_SET_KEEP));
	struct qrig *q = qrig_open(test, queue);
	int i;

	kshelf_alarm_stop(&queue->alarm, &queue->lock);
	q->base.now = 0;
	for (i = 0; i < 3 * KSHELF_MAX_WORK; i++)
		QRIG_RUN(q, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = 1);
	QRIG_RUN(q, PUSH, QRIG_JOB(-1, 'a'), .delay_ns = 2);
	q->base.now = KSHELF_CLOCK;
	return q;
}

static void a_backlog_is_busy_to_those_who_cannot_sleep(struct kunit *test)
{
	struct qrig *q = backlog(test);
	int tries = 0;
	ssize_t len;

	KUNIT_EXPECT_EQ(test, push(q->queue, GFP_ATOMIC), -EBUSY);
	/* Each try does its share, so they get there even with no worker. */
	while ((len = pop(q->queue, 0, GFP_ATOMIC)) == -EBUSY)
		KUNIT_ASSERT_LT(test, ++tries, KSHELF_MAX_WORK);
	KUNIT_EXPECT_GT(test, tries, 0);
	KUNIT_EXPECT_EQ(test, len, QRIG_LEN);
	KUNIT_EXPECT_EQ(test, qrig_stats(q)->entries, 0);

	KUNIT_EXPECT_EQ(test, pop(backlog(test)->queue, 0, GFP_KERNEL), QRIG_LEN);
}

static void only_those_who_may_sleep_outrun_the_worker(struct kunit *test)
{
	struct crig *c = crig_new(test, NULL);
	u32 n = 0, buckets = crig_buckets(c);

	c->base.gfp = GFP_ATOMIC;
	while (!crig_set_nth(c, n, FOREVER))
		KUNIT_ASSERT_LT(test, n++, 100 * buckets);
	KUNIT_EXPECT_GE(test, n, 4096);
	KUNIT_EXPECT_EQ(test, crig_set_nth(c, n, FOREVER), -EBUSY);
	KUNIT_EXPECT_EQ(test, crig_set_nth(c, 0, FOREVER), 0);
	KUNIT_EXPECT_EQ(test, crig_buckets(c), buckets);

	/* A larger table could take reclaim into the file system. */
	c->base.gfp = GFP_NOFS;
	KUNIT_EXPECT_EQ(test, crig_set_nth(c, n, FOREVER), -EBUSY);
	c->base.gfp = GFP_KERNEL;
	KUNIT_EXPECT_EQ(test, crig_set_nth(c, n, FOREVER), 0);
	KUNIT_EXPECT_GT(test, crig_buckets(c), buckets);
}

static void wait_in_vain(void *data)
{
	struct qrig *q = data;

	KUNIT_EXPECT_EQ(q->base.test, pop(q->queue, FOREVER, GFP_KERNEL), -EIDRM);
}

static void a_held_queue_can_be_removed(struct kunit *test)
{
	struct kshelf_queue *queue = hold_queue(test, kshelf_queue_create(NAME, NULL, 0));
	struct qrig *q = qrig_open(test, ksq_object(queue));
	struct rig_thread *waiter;

	qrig_add(q, 0, 'a');
	qrig_reserve(q, SECONDS(1000), 'a');
	waiter = rig_spawn(test, wait_in_vain, q);
	RIG_AWAIT(test, qrig_stats(q)->waiting_consumers);
	KUNIT_EXPECT_EQ(test, kshelf_queue_remove(queue), 0);
	RIG_AWAIT(test, rig_ended(waiter));

	hold_queue(test, kshelf_queue_create(NAME, NULL, KSHELF_OPEN_EXCLUSIVE));
	KUNIT_EXPECT_EQ(test, push(queue, GFP_KERNEL), -EIDRM);
	KUNIT_EXPECT_EQ(test, pop(queue, 0, GFP_KERNEL), -EIDRM);
	KUNIT_EXPECT_EQ(test, kshelf_queue_remove(queue), -EIDRM);
	hold_queue(test, kshelf_queue_open(GLOBAL_ROOT_UID, NAME));
}

static void a_held_cache_can_be_removed(struct kunit *test)
{
	struct kshelf_cache *cache = hold_cache(test, kshelf_cache_create(NAME, NULL, 0));
	s64 sum;

	set(cache, SECONDS(1000), 0, GFP_KERNEL);
	KUNIT_EXPECT_EQ(test, kshelf_cache_remove(cache), 0);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kshelf_cache_open(GLOBAL_ROOT_UID, NAME)), -ENOENT);
	KUNIT_EXPECT_EQ(test, get(cache), -EIDRM);
	KUNIT_EXPECT_EQ(test, set(cache, FOREVER, 0, GFP_KERNEL), -EIDRM);
	KUNIT_EXPECT_EQ(test, kshelf_cache_incr(cache, "k", 1, 1, 0, &sum, GFP_KERNEL), -EIDRM);
	KUNIT_EXPECT_EQ(test, kshelf_cache_delete(cache, "k", 1), -EIDRM);
	KUNIT_EXPECT_EQ(test, kshelf_cache_remove(cache), -EIDRM);
}

static const char *use_both(struct rig_racer *racer)
{
	struct pair *pair = racer->shared;
	const int results[] = {
		push(pair->queue, racer->gfp), pop(pair->queue, 0, racer->gfp),
		set(pair->c->cache, NSEC_PER_MSEC, 0, racer->gfp), get(pair->c->cache),
	};
	const int *ret;

	for (ret = results; ret < results + ARRAY_SIZE(results); ret++) {
		if (*ret < 0 && *ret != -EIDRM && *ret != -ENOSPC && *ret != -EAGAIN &&
		    *ret != -ENOENT)
			return "a call failed";
	}
	return NULL;
}

static const char *remove_both(struct rig_racer *racer)
{
	struct pair *pair = racer->shared;

	msleep(20);
	if (racer->steps == 1 &&
	    (kshelf_queue_remove(pair->queue) || kshelf_cache_remove(pair->c->cache)))
		return "a removal failed";
	return NULL;
}

static void removal_races_with_tasks_and_a_softirq(struct kunit *test)
{
	static const struct rig_racer field[] = {
		{ use_both, 20 }, { use_both, 20, RIG_SOFTIRQ }, { remove_both, 3 },
	};
	struct pair *pair = new_pair(test);

	rig_race(test, field, ARRAY_SIZE(field), pair);
	KUNIT_EXPECT_EQ(test, crig_held(pair->c), 0);
	KUNIT_EXPECT_EQ(test, pop(pair->queue, 0, GFP_KERNEL), -EIDRM);
}

static void the_real_worker_frees_cold_keys(struct kunit *test)
{
	struct crig *c = crig_open(test, rig_object(test, &ksc_core, RIG_PAYER, NULL));

	KUNIT_ASSERT_EQ(test, set(c->cache, NSEC_PER_MSEC, 0, GFP_KERNEL), 0);
	RIG_AWAIT(test, !crig_held(c));
}

static struct kunit_case api_cases[] = {
	KUNIT_CASE(a_name_leads_to_one_object),
	KUNIT_CASE(a_name_keeps_its_object_and_pins_the_module),
	KUNIT_CASE(bad_names_and_settings_create_nothing),
	KUNIT_CASE(a_push_reports_its_victim_its_limit_or_a_merge),
	KUNIT_CASE(a_pop_waits_only_if_it_may_sleep),
	KUNIT_CASE(a_cache_checks_its_arguments),
	KUNIT_CASE(the_longest_value_depends_on_the_context),
	KUNIT_CASE(a_softirq_at_the_budget_changes_nothing),
	KUNIT_CASE(a_backlog_is_busy_to_those_who_cannot_sleep),
	KUNIT_CASE(only_those_who_may_sleep_outrun_the_worker),
	KUNIT_CASE(a_held_queue_can_be_removed),
	KUNIT_CASE(a_held_cache_can_be_removed),
	KUNIT_CASE(removal_races_with_tasks_and_a_softirq),
	KUNIT_CASE(the_real_worker_frees_cold_keys),
	{}
};

static struct kunit_suite api_suite = {
	.name = "kshelf_api",
	.test_cases = api_cases,
};

kunit_test_suite(api_suite);
