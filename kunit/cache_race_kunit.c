// SPDX-License-Identifier: GPL-2.0-only
/* Threads and a softirq on one cache, with the real clock and worker. */
#include "cache_rig.h"

#define RACERS		7
#define WRITERS		3	/* the first racers, each with its own key */
#define MOST_WRITES	4096

struct stamped {
	u32 stamp;
	u8 rest[KSHELF_MAX_ATOMIC_VALUE + 100];
};

struct history {
	u32 written;			/* the last stamp whose write has returned */
	u32 flushed;			/* and the last that a flush has surely dropped */
	u64 gone_by[MOST_WRITES];	/* for each stamp, or 0 */
};

struct board {
	struct kshelf_cache *cache;
	struct history keys[WRITERS];
	struct stamped buffers[RACERS];
	atomic_t hits;
	struct rig mover;
	unsigned int moves;
};

/* The longer ones are in pieces. */
static size_t length_for(u32 key, u32 stamp)
{
	return key && stamp % 4 == 1 ? sizeof(struct stamped) : sizeof(u32) + stamp % 200;
}

static const char *write_key(struct rig_racer *racer)
{
	struct board *board = racer->shared;
	struct stamped *value = &board->buffers[racer->index];
	struct history *history = &board->keys[racer->index];
	u32 key = racer->index, stamp = history->written + 1;
	u64 ttl_ns = stamp % 3 ? SECONDS(1) : stamp % 16 * 100 * NSEC_PER_USEC;
	size_t len = length_for(key, stamp);
	int ret;

	if (stamp == MOST_WRITES)
		return NULL;
	value->stamp = stamp;
	memcpy(value->rest, rig_value(stamp), len - sizeof(u32));
	if (stamp % 8)
		ret = kshelf_cache_set(board->cache, &key, sizeof(key), value, len, ttl_ns, 0,
				       racer->gfp);
	else
		ret = kshelf_cache_delete(board->cache, &key, sizeof(key));
	WRITE_ONCE(history->gone_by[stamp], ktime_get_boottime_ns() + ttl_ns);
	/* Pairs with the readers and the flusher. */
	smp_store_release(&history->written, stamp);
	return ret && ret != -ENOENT ? "a write failed" : NULL;
}

static const char *read_key(struct rig_racer *racer)
{
	struct board *board = racer->shared;
	struct stamped *value = &board->buffers[racer->index];
	u32 key = racer->steps % WRITERS;
	struct history *history = &board->keys[key];
	/* Pairs with write_key(). */
	u32 written = smp_load_acquire(&history->written);
	/* Pairs with flush_keys(). */
	u32 flushed = smp_load_acquire(&history->flushed);
	u64 start = ktime_get_boottime_ns();
	ssize_t len;

	len = kshelf_cache_get(board->cache, &key, sizeof(key), value, sizeof(*value));
	if (len == -ENOENT)
		return NULL;
	atomic_inc(&board->hits);
	if (len != length_for(key, value->stamp) || value->stamp >= MOST_WRITES ||
	    memcmp(value->rest, rig_value(value->stamp), len - sizeof(u32)))
		return "a get failed, or its value is torn";
	if (value->stamp < written || value->stamp <= flushed)
		return "a value outlived a write or a flush";
	if (start >= (READ_ONCE(history->gone_by[value->stamp]) ?: U64_MAX))
		return "a value outlived its TTL";
	return NULL;
}

static const char *flush_keys(struct rig_racer *racer)
{
	struct board *board = racer->shared;
	u32 key, written[WRITERS];
	u64 count = 0;

	schedule_timeout_uninterruptible(2);
	for (key = 0; key < WRITERS; key++) {
		/* Pairs with write_key(). */
		written[key] = smp_load_acquire(&board->keys[key].written);
	}
	if (ksc_core.flush(ksc_object(board->cache), 0, KSHELF_CLOCK, &count))
		return "a flush failed";
	for (key = 0; key < WRITERS; key++) {
		/* Pairs with read_key(). */
		smp_store_release(&board->keys[key].flushed, written[key]);
	}
	return NULL;
}

static const char *move_entries(struct rig_racer *racer)
{
	struct board *board = racer->shared;

	board->moves += rig_move_all(&board->mover);
	schedule_timeout_uninterruptible(1);
	return NULL;
}

static void no_get_is_torn_expired_or_stale(struct kunit *test)
{
	static const struct rig_racer field[RACERS] = {
		{ write_key, 200, RIG_SOFTIRQ }, { write_key, 400 }, { write_key, 400 },
		{ read_key, 200, RIG_SOFTIRQ }, { read_key, 4000 }, { flush_keys, 4 },
		{ move_entries, 50 },
	};
	struct board *board = rig_alloc(test, sizeof(*board));

	board->cache = ksc_of(rig_object(test, &ksc_core, RIG_PAYER, NULL));
	rig_attach(&board->mover, test, ksc_object(board->cache));
	rig_race(test, field, RACERS, board);
	KUNIT_EXPECT_GT(test, board->moves, 0);
	KUNIT_EXPECT_GT(test, atomic_read(&board->hits), 0);
}

struct counter {
	struct kshelf_cache *cache;
	atomic_t added;
};

static const char *count_up(struct rig_racer *racer)
{
	struct counter *counter = racer->shared;
	s64 sum, before = atomic_read(&counter->added);

	if (kshelf_cache_incr(counter->cache, "n", 1, 1, KSHELF_FOREVER, &sum, racer->gfp))
		return "an incr failed";
	atomic_inc(&counter->added);
	return sum > before ? NULL : "an incr was lost";
}

static void tasks_and_a_softirq_lose_no_incr(struct kunit *test)
{
	static const struct rig_racer field[] = {
		{ count_up, 300 }, { count_up, 300 }, { count_up, 200, RIG_SOFTIRQ },
	};
	struct counter *counter = rig_alloc(test, sizeof(*counter));
	s64 sum = 0;

	counter->cache = ksc_of(rig_object(test, &ksc_core, RIG_PAYER, NULL));
	rig_race(test, field, ARRAY_SIZE(field), counter);
	KUNIT_EXPECT_EQ(test, kshelf_cache_incr(counter->cache, "n", 1, 0, 0, &sum, GFP_KERNEL), 0);
	KUNIT_EXPECT_EQ(test, sum, atomic_read(&counter->added));
}

#define STEADY	30
#define TIDE	600

struct shore {
	struct crig *rigs[RACERS];
	u32 largest;
	bool shrank;
};

/* Keys come and go, and the table with them. */
static const char *ebb_and_flow(struct rig_racer *racer)
{
	struct shore *shore = racer->shared;
	struct crig *c = shore->rigs[racer->index];
	u32 n = STEADY + racer->steps % TIDE;

	if (racer->steps / TIDE % 2 ? crig_delete_nth(c, n) : crig_set_nth(c, n, KSHELF_FOREVER))
		return "a write failed";
	if (n == STEADY + TIDE - 1) {
		if (crig_fit_table(c))
			return "a resize failed";
		shore->largest = max(shore->largest, crig_buckets(c));
		shore->shrank |= crig_buckets(c) < shore->largest;
	}
	return NULL;
}

static const char *get_steady(struct rig_racer *racer)
{
	struct crig *c = ((struct shore *)racer->shared)->rigs[racer->index];
	u32 n = racer->steps % STEADY;

	return crig_get_nth(c, n) == n ? NULL : "a get missed a key that stayed";
}

static const char *list_steady(struct rig_racer *racer)
{
	struct crig *c = ((struct shore *)racer->shared)->rigs[racer->index];
	struct crig_list list = {};
	u8 seen[STEADY] = {};

	while (crig_list_next(c, &list)) {
		if (list.n < STEADY)
			seen[list.n]++;
	}
	return memchr_inv(seen, 1, STEADY) ? "a list did not see each key once" : NULL;
}

static void a_resize_hides_no_key(struct kunit *test)
{
	static const struct rig_racer field[] = {
		{ ebb_and_flow, 4 * TIDE }, { get_steady, 1000 }, { get_steady, 100, RIG_SOFTIRQ },
		{ list_steady, 4 },
	};
	struct kshelf_object *cache = rig_object(test, &ksc_core, RIG_PAYER, NULL);
	struct shore *shore = rig_alloc(test, sizeof(*shore));
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(field); i++)
		shore->rigs[i] = crig_open(test, cache);
	crig_fill(shore->rigs[0], 0, STEADY, KSHELF_FOREVER);
	rig_race(test, field, ARRAY_SIZE(field), shore);
	KUNIT_EXPECT_TRUE(test, shore->shrank);
}

static struct kunit_case cache_race_cases[] = {
	KUNIT_CASE_SLOW(no_get_is_torn_expired_or_stale),
	KUNIT_CASE_SLOW(tasks_and_a_softirq_lose_no_incr),
	KUNIT_CASE_SLOW(a_resize_hides_no_key),
	{}
};

static struct kunit_suite cache_race_suite = {
	.name = "kshelf_cache_race",
	.test_cases = cache_race_cases,
};

kunit_test_suite(cache_race_suite);
