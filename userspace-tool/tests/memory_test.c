// SPDX-License-Identifier: GPL-2.0-only
/*
 * An object's real memory follows max_bytes and its use, whatever sizes its values have had.
 * An argument gives max_bytes in MiB.
 *
 * vm-kernels: 6.12 custom
 */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support/gauge.h"

#define STEPS		12
#define POPULAR_ONE_IN	50
#define DELAYED_ONE_IN	100

static size_t growing(int step)
{
	return 500 + (3700 - 500) * step / (STEPS - 1);
}

static size_t shrinking(int step)
{
	return growing(STEPS - 1 - step);
}

/* From less than an entry's overhead to many pages, and just past powers of two. */
static size_t alternating(int step)
{
	static const size_t lens[STEPS] = {
		4097, 130, 65537, 513, 2049, 16, 300000, 1025, 8193, 257, MIB / 2, 3000,
	};

	return lens[step];
}

static void get_popular_keys(struct kshelf_cache *cache, uint64_t from, uint64_t to)
{
	for (uint64_t key = roundup(from, POPULAR_ONE_IN); key < to; key += POPULAR_ONE_IN)
		cache_do(cache, NULL, GET, .key = KSHELF_PTR(&key), .key_len = sizeof(key),
			 .flags = KSHELF_NO_VALUE);
}

static uint64_t delete_unpopular_keys(struct kshelf_cache *cache, uint64_t keys)
{
	static struct kshelf_cache_reply replies[POPULAR_ONE_IN];
	struct kshelf_cache_op ops[POPULAR_ONE_IN];
	uint64_t numbers[POPULAR_ONE_IN];

	for (uint64_t popular = 0; popular < keys; popular += POPULAR_ONE_IN) {
		for (int i = 1; i < POPULAR_ONE_IN; i++) {
			numbers[i] = popular + i;
			ops[i] = CACHE_OP(DELETE, .key = KSHELF_PTR(&numbers[i]),
					  .key_len = BULK_KEY_SIZE);
		}
		expect(kshelf_cache_op_batch(cache, ops + 1, replies, POPULAR_ONE_IN - 1, NULL),
		       POPULAR_ONE_IN - 1);
	}
	return cache_stats(cache).entries;
}

/* Each size fills the cache once, in parts so small that popular keys are read before they go. */
static void drift_cache(size_t (*len_at)(int step))
{
	enum { PARTS = 16 };
	struct kshelf_cache *cache = gauged_cache();
	struct bulk part = { 0 };

	for (int step = 0; step < STEPS; step++) {
		part.value_size = len_at(step);
		part.count = gauged_bytes / PARTS / (KSHELF_CACHE_OVERHEAD + part.value_size) + 1;
		set_case("values of %zu bytes", part.value_size);
		get_popular_keys(cache, 0, part.first_key);
		for (int i = 0; i < PARTS; i++) {
			set_many(cache, &part);
			get_popular_keys(cache, part.first_key, part.first_key + part.count);
			part.first_key += part.count;
			if (i % 4 == 3)
				check_peak(object_of(cache));
		}
		expect_within(cache_stats(cache).bytes, gauged_bytes * 7 / 8, gauged_bytes);
	}
	/* Survivors from all along are what would pin the memory. */
	expect_within(delete_unpopular_keys(cache, part.first_key),
		      part.first_key / POPULAR_ONE_IN / 2, UINT64_MAX);
	await_fall(object_of(cache));
	print_gauge();
}

static void a_cache_of_growing_values(void **state)
{
	drift_cache(growing);
}

static void a_cache_of_shrinking_values(void **state)
{
	drift_cache(shrinking);
}

static void a_cache_of_alternating_values(void **state)
{
	drift_cache(alternating);
}

static void repeat_op(struct kshelf_queue *queue, struct kshelf_queue_op op, size_t count,
		      size_t len)
{
	struct kshelf_queue_op ops[DELAYED_ONE_IN];
	size_t most = MIN(DELAYED_ONE_IN, KSHELF_MAX_VALUE / len);

	for (size_t i = 0; i < most; i++)
		ops[i] = op;
	for (; count; count -= MIN(count, most))
		queue_run_all(queue, ops, MIN(count, most));
}

/* Each size fills the queue and is drained, but for the few jobs that are delayed. */
static void drift_queue(size_t (*len_at)(int step))
{
	static char value[KSHELF_MAX_VALUE];
	struct kshelf_queue *queue = gauged_queue();

	for (int step = 0; step < STEPS; step++) {
		size_t len = len_at(step), cost = KSHELF_QUEUE_OVERHEAD + len;
		size_t room = (gauged_bytes - queue_stats(queue).bytes) / cost;
		struct kshelf_queue_op op = QUEUE_OP(PUSH, .value = KSHELF_PTR(value), .len = len);

		set_case("values of %zu bytes", len);
		for (; room >= DELAYED_ONE_IN; room -= DELAYED_ONE_IN) {
			repeat_op(queue, op, DELAYED_ONE_IN - 1, len);
			expect(queue_do(queue, NULL, PUSH, .value = op.value, .len = len,
					.delay_ns = HOUR), 0);
		}
		hoard_entries(queue, len, KSHELF_LIMIT_MAX_BYTES);
		check_peak(object_of(queue));
		repeat_op(queue, QUEUE_OP(POP), queue_stats(queue).ready, len);
	}
	expect_within(queue_stats(queue).delayed, STEPS, UINT64_MAX);
	await_fall(object_of(queue));
	print_gauge();
}

static void a_queue_of_growing_jobs_with_some_delayed(void **state)
{
	drift_queue(growing);
}

static void a_queue_of_shrinking_jobs_with_some_delayed(void **state)
{
	drift_queue(shrinking);
}

static void a_queue_of_alternating_jobs_with_some_delayed(void **state)
{
	drift_queue(alternating);
}

/* With these the tables are at their largest, beside the entries. */
static void a_cache_of_empty_values_gives_its_tables_back(void **state)
{
	struct kshelf_cache *cache = gauged_cache();
	struct bulk bulk = { .count = gauged_bytes / (KSHELF_CACHE_OVERHEAD + BULK_KEY_SIZE) / 4 };

	for (int i = 0; i < 8; i++) {
		set_many(cache, &bulk);
		bulk.first_key += bulk.count;
		check_peak(object_of(cache));
	}
	set_capacity(cache, 100);
	await_fall(object_of(cache));
	print_gauge();
}

static void memory_falls_as_entries_expire_with_nobody_calling(void **state)
{
	struct bulk bulk = { .count = gauged_bytes / 2 / 1000, .value_size = 700 };
	struct kshelf_queue *queue = gauged_queue();
	struct kshelf_cache *cache = new_cache(NULL);

	expect(configure(queue, .fields = KSHELF_SET_KEEP, .keep_ns = MOMENT), 0);
	for (uint64_t ttl = KSHELF_SEC / 4; memory_lost() < gauged_bytes / 2; ttl *= 2) {
		bulk.deadline = now_ns() + ttl;
		set_many(cache, &bulk);
		push_many(queue, &bulk);
	}
	await(memory_lost() < MIB);
}

static void lowering_max_bytes_lowers_a_caches_memory(void **state)
{
	struct kshelf_cache *cache = gauged_cache();

	set_max_bytes(cache, gauged_bytes * 3 / 2);
	set_many(cache, &(struct bulk){ .count = gauged_bytes / 500, .value_size = 700 });
	get_popular_keys(cache, 0, gauged_bytes / 500);
	expect_within(memory_lost(), gauged_bytes * 5 / 4 + MIB, INT64_MAX);
	set_max_bytes(cache, gauged_bytes);
	check_peak(object_of(cache));
}

static long times_slept(void)
{
	struct rusage usage;

	expect(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_nvcsw;
}

static void no_writer_sleeps_in_a_small_cache(void **state)
{
	struct bulk bulk = { .count = 900, .value_size = PAGE };
	struct kshelf_cache *cache = new_cache(NULL);
	long before;

	set_max_bytes(cache, 4 * MIB);
	set_many(cache, &bulk);
	before = times_slept();
	for (int round = 0; round < 10; round++)
		set_many(cache, &bulk);
	expect(times_slept(), before);
}

static void the_machines_other_memory_gets_nobody_refused(void **state)
{
	enum { INODES = 5000 };
	char directory[] = "/dev/shm/kshelf-XXXXXX", name[16];
	int files;

	set_budget("total_bytes", MIB);
	set_many(unbounded_cache(), &(struct bulk){ 5 * gauged_bytes / 3000, 3000, 0, 0 });
	expect_true(mkdtemp(directory));
	files = open(directory, O_DIRECTORY | O_CLOEXEC);
	for (int i = 0; i < INODES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		expect(mkdirat(files, name, 0), 0);
	}
	carries_on(ALICE);
	expect_eviction_within(unbounded_cache(), MIB);
	become(ROOT);
	for (int i = 0; i < INODES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		expect(unlinkat(files, name, AT_REMOVEDIR), 0);
	}
	expect(rmdir(directory), 0);
}

static void read_all_keys(struct kshelf_cache *cache, uint64_t keys)
{
	char value[64];

	for (uint64_t key = 0; key < keys; key++)
		kshelf_cache_get(cache, &key, sizeof(key), value, sizeof(value));
}

static void the_window_is_within_the_bounds_too(void **state)
{
	struct bulk bulk = { .count = gauged_bytes / 170, .value_size = 50 };
	struct kshelf_cache *cache = gauged_cache();

	set_many(cache, &bulk);
	while (cache_stats(cache).window_hits < bulk.count) {
		read_all_keys(cache, bulk.count);
		check_peak(object_of(cache));
	}
	printf("the window takes %llu KiB\n", cache_stats(cache).window_bytes / 1024);
	bulk.first_key = bulk.count;
	set_many(cache, &bulk);
	check_peak(object_of(cache));

	/* A reader of what is left must not keep all of it. */
	set_capacity(cache, 100);
	set(cache, "k", "v", HOUR);
	await(!strcmp(get(cache, "k"), "v") && memory_lost() < MIB);
	await_fall(object_of(cache));
	print_gauge();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cache_of_growing_values),
		TEST(a_cache_of_shrinking_values),
		TEST(a_cache_of_alternating_values),
		TEST(a_queue_of_growing_jobs_with_some_delayed),
		TEST(a_queue_of_shrinking_jobs_with_some_delayed),
		TEST(a_queue_of_alternating_jobs_with_some_delayed),
		TEST(a_cache_of_empty_values_gives_its_tables_back),
		TEST(memory_falls_as_entries_expire_with_nobody_calling),
		TEST(lowering_max_bytes_lowers_a_caches_memory),
		TEST(no_writer_sleeps_in_a_small_cache),
		TEST(the_machines_other_memory_gets_nobody_refused),
		TEST(the_window_is_within_the_bounds_too),
	};

	parse_gauged_bytes(argc, argv);
	return RUN_SUITE(tests);
}
