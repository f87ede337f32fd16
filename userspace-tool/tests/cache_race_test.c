// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gets, by ioctl and through the window, race with every kind of write and with cleanup, while
 * other keys come and go in crowds so that entries move and the table grows and shrinks. No get
 * may return a value that is torn, expired, or older than a write or a get that had returned.
 *
 * With an argument, which is `make race`, each of the tests goes on for a third of that many
 * seconds. A second argument is the seed.
 */
#include <stdatomic.h>
#include <sys/param.h>

#include "support/bulk.h"
#include "support/pattern.h"

#define KEYS		16
#define WRITERS		2
#define READERS		2
#define USUAL_VALUE	40
#define LONGEST_VALUE	9000
/* Crowds double up to this many times, so a slow kernel meets only the small ones. */
#define FIRST_CROWD	150
#define DOUBLINGS	5
/* Enough for a key to count as hot. */
#define WARMING_GETS	8

/* A round goes on until all of these are reached. */
#define LEAST_TIME	KSHELF_SEC
#define LEAST_CROWDS	2
#define LEAST_OF_EACH	200

/*
 * A key's last write that has returned, in one word. Values are numbered, and the number is the
 * value's seed. The value is gone by the given time, which for a delete is 0.
 */
#define NUMBER_BITS	26
#define NUMBER_OF(write)	((write) & ((1U << NUMBER_BITS) - 1))
#define GONE_BY_US(write)	((write) >> NUMBER_BITS)
#define NEVER_US		GONE_BY_US(UINT64_MAX)

/* What takes keys away, besides their own writers and deadlines. */
enum losses { NO_LOSSES, FLUSHES, EVICTIONS };

static struct race {
	_Atomic uint64_t last_write[KEYS];
	/* No later get may return a lower number: after a flush, or after what a get has seen. */
	_Atomic uint64_t least[KEYS];
	_Atomic uint64_t last_version[KEYS];
	atomic_uint hits, gets_after_expiry, gets_after_delete, writes, crowds, flushes;
	atomic_bool writers_stop, removing, removed;
} *race;

static struct {
	unsigned long long rounds, hits, window_hits, after_expiry, after_delete, writes;
} total;

static struct kshelf_cache *cache;
static uint64_t start_ns, duration_ns;
static enum losses losses;
static char value[LONGEST_VALUE];

/* Overwritten, but never deleted or left to expire. */
static bool is_permanent(uint32_t key)
{
	return key < KEYS / 4;
}

/* Its value is its number. A counter that was lost would start again from 0. */
static bool is_counter(uint32_t key)
{
	return key < WRITERS && losses == NO_LOSSES;
}

/* Left alone until its deadline, which is far enough for it to be in the window first. */
static bool is_slow(uint32_t key)
{
	return key >= KEYS * 3 / 4;
}

static uint64_t draw_ttl(uint32_t key)
{
	if (is_permanent(key))
		return KSHELF_FOREVER;
	if (is_slow(key))
		return 3 * MOMENT + random() % (2 * MOMENT);
	return random() % 4 ? 1 + random() % (4 * KSHELF_MSEC) : HOUR;
}

static uint64_t elapsed_us(void)
{
	return (now_ns() - start_ns) / 1000;
}

static void raise_to(_Atomic uint64_t *shared, uint64_t least)
{
	uint64_t old = *shared;

	while (old < least && !atomic_compare_exchange_weak(shared, &old, least))
		;
}

static ssize_t get_with_version(uint32_t key)
{
	struct kshelf_io io = { .buf = value, .size = sizeof(value) - 1 };
	uint64_t last = race->last_version[key];
	struct kshelf_cache_reply reply;
	ssize_t len = cache_io(cache, &reply, &io, GET, .key = KSHELF_PTR(&key),
			       .key_len = sizeof(key));

	if (len >= 0) {
		expect_within(reply.version, last, UINT64_MAX);
		raise_to(&race->last_version[key], reply.version);
	}
	return len;
}

static uint32_t number_in_value(uint32_t key, ssize_t len)
{
	uint32_t number;
	char *end;

	expect_within(len, is_counter(key) ? 1 : PATTERN_SEED_SIZE, LONGEST_VALUE - 1);
	if (!is_counter(key)) {
		expect_true(pattern_intact(value, len, key));
		return pattern_seed(value);
	}
	value[len] = '\0';
	number = strtoul(value, &end, 10);
	expect(end - value, len);
	return number;
}

/* Returns false once the cache has been removed. */
static bool read_key(uint32_t key)
{
	/* The time comes first, since a touch may yet put off a deadline that has not come. */
	uint64_t now_us = elapsed_us(), write = race->last_write[key];
	bool gone = now_us >= GONE_BY_US(write), removed = race->removed;
	uint32_t least = race->least[key], number;
	ssize_t len = random() % 16 ?
		kshelf_cache_get(cache, &key, sizeof(key), value, sizeof(value) - 1) :
		get_with_version(key);

	if (removed || len == -EIDRM) {
		expect(len, -EIDRM);
		expect_true(race->removing);
		return false;
	}
	if (gone)
		++*(GONE_BY_US(write) ? &race->gets_after_expiry : &race->gets_after_delete);
	if (len == -ENOENT) {
		expect_true(losses != NO_LOSSES || !is_permanent(key));
		/* Whatever took the value away, as an eviction may have, it must not come back. */
		raise_to(&race->least[key], NUMBER_OF(write) + 1);
		return true;
	}
	number = number_in_value(key, len);
	expect_within(number, MAX(NUMBER_OF(write) + gone, least),
		      NUMBER_OF(race->last_write[key]) + 1);
	raise_to(&race->least[key], number);
	race->hits++;
	return true;
}

/* Returns the result of @op on @key, which it sends alone or as a batch. */
static int send_op(uint32_t key, struct kshelf_cache_op op, struct kshelf_cache_reply *reply)
{
	static char returned[LONGEST_VALUE];
	struct kshelf_io io = { .buf = returned, .size = sizeof(returned) };

	op.key = KSHELF_PTR(&key);
	op.key_len = sizeof(key);
	if (random() % 4)
		kshelf_cache_op_ex(cache, &op, reply, &io);
	else
		expect(kshelf_cache_op_batch(cache, &op, reply, 1, &io), 1);
	return reply->outcome.error;
}

static struct kshelf_cache_op draw_store(uint32_t key, uint32_t number)
{
	/* Many are as long as the last, and can take its place. */
	size_t len = random() % 2 ? USUAL_VALUE :
		     PATTERN_SEED_SIZE + random() % (random() % 4 ? 300 : LONGEST_VALUE - 8);
	struct kshelf_cache_op op = CACHE_OP(SET, .value = KSHELF_PTR(value), .len = len);
	struct kshelf_cache_reply reply;

	if (is_counter(key))
		return CACHE_OP(INCR, .delta = 1);
	pattern_fill(value, len, key, number);
	if (random() % 4)
		return op;
	expect(send_op(key, CACHE_OP(CLAIM, .flags = KSHELF_CLAIM_FORCE, .lease_ns = 1), &reply),
	       0);
	op.code = KSHELF_CACHE_FILL;
	op.token = reply.token;
	return op;
}

static void write_key(uint32_t key)
{
	static const uint16_t others[] = {
		KSHELF_CACHE_DELETE, KSHELF_CACHE_TOUCH, KSHELF_CACHE_GET_TOUCH,
	};
	uint64_t number = NUMBER_OF(race->last_write[key]), gone_by_us = 0;
	bool stores = is_permanent(key) || random() % 2;
	struct kshelf_cache_op op = { .code = others[random() % ARRAY_SIZE(others)] };
	struct kshelf_cache_reply reply;
	int ret;

	if (stores)
		op = draw_store(key, ++number);
	else if (op.code != KSHELF_CACHE_DELETE && GONE_BY_US(race->last_write[key]))
		race->last_write[key] = NEVER_US << NUMBER_BITS | number;
	op.ttl_ns = draw_ttl(key);
	ret = send_op(key, op, &reply);
	if (!ret && op.code != KSHELF_CACHE_DELETE)
		gone_by_us = MIN(elapsed_us() + op.ttl_ns / 1000 + 2, NEVER_US);

	/* A flush has revoked the claim, and the number is still free. */
	if (ret == -ESTALE && op.code == KSHELF_CACHE_FILL && losses == FLUSHES)
		return;
	expect(ret == -ENOENT && !stores ? 0 : ret, 0);
	race->last_write[key] = gone_by_us << NUMBER_BITS | number;
	race->writes++;
}

/*
 * Each key has one writer, so its values are numbered in the order that they are stored. The
 * writer reads too, so that many of the values that it replaces are in the window.
 */
static bool write_own_key(int self)
{
	uint32_t key = random() % (KEYS / WRITERS) * WRITERS + self;

	for (long gets = random() % 2 * WARMING_GETS; gets; gets--)
		read_key(key);
	if (!is_slow(key) || elapsed_us() > GONE_BY_US(race->last_write[key]) + 1000)
		write_key(key);
	read_key(key);
	return !race->writers_stop;
}

static bool read_any_key(int self)
{
	return read_key(random() % KEYS);
}

static bool flush(int self)
{
	uint32_t numbers[KEYS];

	sleep_ns(random() % (60 * KSHELF_MSEC));
	for (int key = 0; key < KEYS; key++)
		numbers[key] = NUMBER_OF(race->last_write[key]);
	expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	for (int key = 0; key < KEYS; key++)
		raise_to(&race->least[key], numbers[key] + 1);
	race->flushes++;
	return !race->writers_stop;
}

/* The crowd comes, is all given a short TTL, and is left to the cleanup. */
static bool pass_crowd(int self)
{
	struct bulk crowd = {
		.count = FIRST_CROWD << (total.rounds + race->crowds) % (DOUBLINGS + 1),
		.value_size = USUAL_VALUE,
	};

	set_many(cache, &crowd);
	crowd.deadline = now_ns() + MOMENT;
	set_many(cache, &crowd);
	await(cache_stats(cache).entries <= KEYS);
	race->crowds++;
	return !race->writers_stop;
}

/* Half of them share the creator's handle. */
static pid_t repeat(bool (*step)(int self), int self)
{
	unsigned int seed = random();
	pid_t child;

	in_child(child) {
		srandom(seed);
		if (self % 2)
			cache = open_cache("raced", ALL_RIGHTS);
		while (step(self))
			;
	}
	return child;
}

static bool raced_enough(void)
{
	return now_ns() > start_ns + LEAST_TIME && race->crowds >= LEAST_CROWDS &&
	       race->hits >= LEAST_OF_EACH && race->gets_after_expiry >= LEAST_OF_EACH &&
	       race->gets_after_delete >= LEAST_OF_EACH && (race->flushes || losses != FLUSHES) &&
	       cache_stats(cache).window_hits >= LEAST_OF_EACH;
}

static void run_round(void)
{
	pid_t children[READERS + WRITERS + 2];
	size_t count = 0;

	alarm(LONG_TEST_SECONDS / 5);
	memset(race, 0, sizeof(*race));
	cache = new_cache("raced");
	if (losses == EVICTIONS)
		set_capacity(cache, KEYS / 2);
	start_ns = now_ns();
	for (uint32_t key = 0; key < KEYS; key++)
		write_key(key);

	for (int i = 0; i < READERS; i++)
		children[count++] = repeat(read_any_key, i);
	for (int i = 0; i < WRITERS; i++)
		children[count++] = repeat(write_own_key, i);
	children[count++] = repeat(pass_crowd, 0);
	if (losses == FLUSHES)
		children[count++] = repeat(flush, 0);

	while (!raced_enough()) {
		sleep_ns(MOMENT);
		for (size_t i = 0; i < count; i++)
			expect_true(process_state(children[i]) != 'Z');
	}
	race->writers_stop = true;
	while (count > READERS)
		join(children[--count]);

	total.window_hits += cache_stats(cache).window_hits;
	race->removing = true;
	expect(kshelf_remove(object_of(cache), 0), 0);
	race->removed = true;
	while (count)
		join(children[--count]);
	kshelf_cache_close(cache);
}

static void run_race(enum losses with)
{
	uint64_t end_ns = now_ns() + duration_ns;

	race = new_pages(sizeof(*race));
	losses = with;
	memset(&total, 0, sizeof(total));
	do {
		run_round();
		total.rounds++;
		total.hits += race->hits;
		total.after_expiry += race->gets_after_expiry;
		total.after_delete += race->gets_after_delete;
		total.writes += race->writes;
	} while (now_ns() < end_ns);
	print_message("%llu rounds: %llu writes, %llu hits (%llu through the window), ",
		      total.rounds, total.writes, total.hits, total.window_hits);
	print_message("%llu gets after expiry, %llu after a delete\n", total.after_expiry,
		      total.after_delete);
}

/* Here a permanent key must also never miss. */
static void gets_race_with_writes_and_resizes(void **state)
{
	run_race(NO_LOSSES);
}

static void gets_race_with_flushes_too(void **state)
{
	run_race(FLUSHES);
}

static void gets_race_with_evictions_too(void **state)
{
	run_race(EVICTIONS);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(gets_race_with_writes_and_resizes),
		TEST(gets_race_with_flushes_too),
		TEST(gets_race_with_evictions_too),
	};

	if (argc > 1)
		duration_ns = strtoull(argv[1], NULL, 10) * KSHELF_SEC / ARRAY_SIZE(tests);
	srandom(argc > 2 ? strtoul(argv[2], NULL, 10) : 1);
	return RUN_SUITE(tests);
}
