// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gets race with sets, deletes, flushes and cleanup, while other keys come and go in crowds
 * so that the table grows and shrinks. No get may return a value that is torn, expired, or older
 * than a write that had returned.
 */
#include <stdatomic.h>

#include "support/bulk.h"
#include "support/pattern.h"

#define SEED		1
#define KEYS		16
#define WRITERS		2
#define READERS		2
#define LONGEST_VALUE	9000
/* Crowds double up to this many times, so a slow kernel meets only the small ones. */
#define FIRST_CROWD	150
#define DOUBLINGS	5

/* A test goes on until all of these are reached. */
#define LEAST_TIME	KSHELF_SEC
#define LEAST_CROWDS	2
#define LEAST_OF_EACH	200

/*
 * A key's last write that has returned, in one word. Writes are numbered, and the number is the
 * value's seed. The value is gone by the given time, which for a delete is 0.
 */
#define NUMBER_BITS	26
#define NUMBER_OF(write)	((write) & ((1U << NUMBER_BITS) - 1))
#define GONE_BY_US(write)	((write) >> NUMBER_BITS)
#define NEVER_US		GONE_BY_US(UINT64_MAX)

static struct race {
	_Atomic uint64_t last_write[KEYS];
	_Atomic uint32_t last_flushed[KEYS];	/* a write that returned before a flush began */
	atomic_uint hits, gets_after_expiry, gets_after_delete, crowds, flushes;
	atomic_bool over;
} *race;

static struct kshelf_cache *cache;
static uint64_t start_ns;
static bool flushing;
static char value[LONGEST_VALUE];

/* Overwritten, but never deleted or left to expire. */
static bool is_permanent(uint32_t key)
{
	return key < KEYS / 4;
}

static void write_key(uint32_t key)
{
	uint64_t number = NUMBER_OF(race->last_write[key]) + 1, gone_by_us = 0;
	size_t len = PATTERN_SEED_SIZE + random() % (random() % 8 ? 300 : LONGEST_VALUE - 8);
	uint64_t ttl = is_permanent(key) ? KSHELF_FOREVER : 1 + random() % (4 * KSHELF_MSEC);

	if (is_permanent(key) || random() % 4) {
		pattern_fill(value, len, key, number);
		expect(kshelf_cache_set(cache, &key, sizeof(key), value, len, ttl), 0);
		gone_by_us = is_permanent(key) ? NEVER_US : (now_ns() + ttl - start_ns) / 1000 + 1;
	} else {
		int ret = kshelf_cache_delete(cache, &key, sizeof(key));

		expect_true(!ret || ret == -ENOENT);
	}
	race->last_write[key] = gone_by_us << NUMBER_BITS | number;
}

/* Each key has one writer, so its writes are numbered in the order that they happen. */
static void write_own_key(int self)
{
	write_key(random() % (KEYS / WRITERS) * WRITERS + self);
}

static void read_key(int self)
{
	uint32_t key = random() % KEYS;
	uint32_t flushed = race->last_flushed[key];
	uint64_t write = race->last_write[key];
	bool gone = (now_ns() - start_ns) / 1000 >= GONE_BY_US(write);
	ssize_t len = kshelf_cache_get(cache, &key, sizeof(key), value, sizeof(value));

	if (gone)
		++*(GONE_BY_US(write) ? &race->gets_after_expiry : &race->gets_after_delete);
	if (len == -ENOENT) {
		expect_true(flushing || !is_permanent(key));
		return;
	}
	expect_within(len, PATTERN_SEED_SIZE, LONGEST_VALUE);
	expect_true(pattern_intact(value, len, key));
	expect_within(pattern_seed(value), NUMBER_OF(write) + gone, UINT32_MAX);
	expect_within(pattern_seed(value), flushed + 1, UINT32_MAX);
	race->hits++;
}

static void flush(int self)
{
	uint32_t numbers[KEYS];

	sleep_ns(random() % (60 * KSHELF_MSEC));
	for (int key = 0; key < KEYS; key++)
		numbers[key] = NUMBER_OF(race->last_write[key]);
	expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	for (int key = 0; key < KEYS; key++)
		race->last_flushed[key] = numbers[key];
	race->flushes++;
}

/* The crowd comes, is all given a short TTL, and is left to the cleanup. */
static void pass_crowd(int self)
{
	size_t count = FIRST_CROWD << race->crowds % (DOUBLINGS + 1);

	set_many(cache, &(struct bulk){ .count = count });
	set_many(cache, &(struct bulk){ .count = count, .deadline = now_ns() + MOMENT });
	await(cache_stats(cache).entries <= KEYS);
	race->crowds++;
}

static pid_t repeat(void (*step)(int self), int self)
{
	unsigned int seed = random();
	pid_t child;

	in_child(child) {
		srandom(seed);
		while (!race->over)
			step(self);
	}
	return child;
}

static bool raced_enough(void)
{
	return now_ns() > start_ns + LEAST_TIME && race->crowds >= LEAST_CROWDS &&
	       race->hits >= LEAST_OF_EACH && race->gets_after_expiry >= LEAST_OF_EACH &&
	       race->gets_after_delete >= LEAST_OF_EACH && (race->flushes || !flushing);
}

static void run_race(void)
{
	pid_t children[WRITERS + READERS + 2];
	size_t count = 0;

	srandom(SEED);
	race = new_pages(sizeof(*race));
	cache = new_cache(NULL);
	start_ns = now_ns();
	for (uint32_t key = 0; key < KEYS; key++)
		write_key(key);

	for (int i = 0; i < WRITERS; i++)
		children[count++] = repeat(write_own_key, i);
	for (int i = 0; i < READERS; i++)
		children[count++] = repeat(read_key, i);
	children[count++] = repeat(pass_crowd, 0);
	if (flushing)
		children[count++] = repeat(flush, 0);

	while (!raced_enough()) {
		sleep_ns(MOMENT);
		for (size_t i = 0; i < count; i++)
			expect_true(process_state(children[i]) != 'Z');
	}
	race->over = true;
	while (count)
		join(children[--count]);
	print_message("%u hits, %u gets after expiry, %u after a delete, %u crowds, %u flushes\n",
		      race->hits, race->gets_after_expiry, race->gets_after_delete, race->crowds,
		      race->flushes);
}

/* With no flush, a permanent key must also never miss. */
static void gets_race_with_writes_and_resizes(void **state)
{
	flushing = false;
	run_race();
}

static void gets_race_with_flushes_too(void **state)
{
	flushing = true;
	run_race();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(gets_race_with_writes_and_resizes),
		TEST(gets_race_with_flushes_too),
	};

	return RUN_SUITE(tests);
}
