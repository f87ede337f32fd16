// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whatever is done to a million entries at once, no CPU is held for long and the memory returns.
 *
 * With --all, which is `make scale`, every test runs twice: with tiny values, and with values
 * that bring the million to ten times the default max_bytes.
 *
 * The kernel's lockup detectors always watch. A guest CPU also spins while its host keeps the
 * other one waiting, so the closer bound on a hold applies only with --counted, which is --all
 * in a VM whose clock counts instructions.
 *
 * vm-kernels: 6.12 custom
 * vm-run: --append preempt=none
 */
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "support/bulk.h"
#include "support/queues.h"

#define MILLION		1000000
#define TEN_DEFAULTS	(10L * KSHELF_DEFAULT_MAX_BYTES)
#define LONGEST_HOLD_MS	60
#define LIVE_KEY	"live"

static bool large, counted;
static int64_t memory_before, memory_taken;

static struct bulk entries(size_t count, size_t overhead)
{
	return (struct bulk){ count, large ? TEN_DEFAULTS / MILLION - overhead : 8, 0, 0 };
}

#define queue_entries(count)	entries(count, KSHELF_QUEUE_OVERHEAD)
#define cache_entries(count)	entries(count, KSHELF_CACHE_OVERHEAD + BULK_KEY_SIZE)

static void fill(struct kshelf_object *object, const struct bulk *bulk)
{
	if (kshelf_as_queue(object))
		push_many(kshelf_as_queue(object), bulk);
	else
		set_many(kshelf_as_cache(object), bulk);
}

/* Or else its return would show nothing. */
static void check_memory_taken(const struct bulk *bulk)
{
	expect_within(memory_taken, bulk->count * (64 + bulk->value_size), INT64_MAX);
}

static bool memory_returned(void)
{
	return kernel_memory() - memory_before < memory_taken / 10;
}

static void begin(void)
{
	alarm(LONG_TEST_SECONDS);
	watch_cpus();
	memory_before = kernel_memory();
}

static void end(void)
{
	unsigned int held;

	await_long(memory_returned());
	held = longest_hold_ms();
	print_message("%lld MiB came and went; no CPU was held for more than %u ms\n",
		      (long long)(memory_taken / MIB), held);
	if (counted)
		expect_within(held, 0, LONGEST_HOLD_MS);
}

static struct kshelf_queue *roomy_queue(void)
{
	struct kshelf_queue *queue = new_queue("queue");

	set_max_bytes(queue, TEN_DEFAULTS);
	/* The records that the entries leave must go too, with no call to prompt that. */
	set_keep(queue, KSHELF_SEC);
	begin();
	return queue;
}

static struct kshelf_cache *roomy_cache(void)
{
	struct kshelf_cache *cache = new_cache("cache");

	set_max_bytes(cache, TEN_DEFAULTS);
	begin();
	return cache;
}

static struct kshelf_queue *full_queue(void)
{
	struct kshelf_queue *queue = roomy_queue();
	struct bulk bulk = queue_entries(MILLION);

	push_many(queue, &bulk);
	memory_taken = kernel_memory() - memory_before;
	check_memory_taken(&bulk);
	expect(queue_stats(queue).entries, MILLION);
	return queue;
}

static struct kshelf_cache *full_cache(void)
{
	struct kshelf_cache *cache = roomy_cache();
	struct bulk bulk = cache_entries(MILLION);

	set_many(cache, &bulk);
	memory_taken = kernel_memory() - memory_before;
	check_memory_taken(&bulk);
	expect(cache_stats(cache).entries, MILLION);
	return cache;
}

/* The deadline must come after the last entry is in. A sample tells when that may be. */
static void fill_with_one_deadline(struct kshelf_object *object, struct bulk *bulk)
{
	const struct bulk sample = { bulk->count / 20, bulk->value_size, now_ns() + HOUR, 0 };
	uint64_t start = now_ns(), allowance;

	fill(object, &sample);
	for (allowance = (now_ns() - start) * 30;; allowance *= 2) {
		expect(kshelf_flush(object, 0, NULL), 0);
		bulk->deadline = now_ns() + allowance;
		fill(object, bulk);
		memory_taken = kernel_memory() - memory_before;
		if (now_ns() < bulk->deadline)
			break;
	}
	check_memory_taken(bulk);
}

static void flush_all(struct kshelf_object *object)
{
	uint64_t count;

	expect(kshelf_flush(object, 0, &count), 0);
	expect(count, MILLION);
	end();
}

static void queue_flush(void **state)
{
	flush_all(object_of(full_queue()));
}

static void cache_flush(void **state)
{
	flush_all(object_of(full_cache()));
}

/* The handle stays open, and the memory must not wait for it. */
static void queue_removal(void **state)
{
	expect(kshelf_remove(object_of(full_queue()), 0), 0);
	end();
}

static void cache_removal(void **state)
{
	expect(kshelf_remove(object_of(full_cache()), 0), 0);
	end();
}

static void sleep_until(uint64_t time)
{
	sleep_ns(time - MIN(time, now_ns()));
}

static void queue_mass_expiry(void **state)
{
	struct kshelf_queue *queue = roomy_queue();
	struct bulk bulk = queue_entries(MILLION);

	fill_with_one_deadline(object_of(queue), &bulk);
	sleep_until(bulk.deadline);
	await_long(!queue_stats(queue).entries);
	expect_within(queue_stats(queue).expired, MILLION, UINT64_MAX);
	end();
}

static void cold_keys_go_with_no_traffic(void **state)
{
	struct kshelf_cache *cache = roomy_cache();
	struct bulk bulk = cache_entries(MILLION / 10);

	fill_with_one_deadline(object_of(cache), &bulk);
	sleep_until(bulk.deadline);
	end();
	await_long(!cache_stats(cache).bytes);
	expect_within(cache_stats(cache).expired, bulk.count, UINT64_MAX);
}

static void cache_mass_expiry_lets_gets_answer(void **state)
{
	struct kshelf_cache *cache = roomy_cache();
	struct bulk bulk = cache_entries(MILLION);
	uint64_t worst = 0, gets = 0;

	fill_with_one_deadline(object_of(cache), &bulk);
	set(cache, LIVE_KEY, "yes", HOUR);
	sleep_until(bulk.deadline);
	do {
		for (int i = 0; i < 1000; i++, gets++) {
			uint64_t start = now_ns(), took;

			expect_text(get(cache, LIVE_KEY), "yes");
			took = now_ns() - start;
			worst = MAX(worst, took);
		}
	} while (!memory_returned());

	print_message("memory returned after %.2f s; the worst of %llu gets took %.2f ms\n",
		      (double)(now_ns() - bulk.deadline) / KSHELF_SEC, (unsigned long long)gets,
		      (double)worst / KSHELF_MSEC);
	await_long(cache_stats(cache).entries == 1);
	expect_within(cache_stats(cache).expired, MILLION, UINT64_MAX);
	end();
}

/* The first keys of a list are neighbours in the table, so a small table would not hold them. */
static void keys_can_be_set_again_in_the_order_of_a_list(void **state)
{
	static struct kshelf_cache_item items[KSHELF_MAX_BATCH];
	static uint64_t keys[KSHELF_MAX_BATCH];
	struct kshelf_list walk = { .buffer = KSHELF_PTR(keys), .buffer_size = sizeof(keys) };
	struct kshelf_cache *cache = new_cache(NULL);
	int count;

	set_many(cache, &(struct bulk){ .count = MILLION / 10 });
	count = kshelf_cache_list(cache, &walk, items, ARRAY_SIZE(items));
	expect_within(count, ARRAY_SIZE(items) / 4, ARRAY_SIZE(items));
	expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	for (int i = 0; i < count; i++)
		expect(kshelf_cache_set(cache, &keys[i], sizeof(*keys), "", 0, HOUR), 0);
	expect(cache_stats(cache).entries, count);
}

/* It would take thousands of victims, which is more than one hold of the lock may drop. */
static void queue_huge_push(void **state)
{
	struct kshelf_queue *queue = full_queue();

	set_when_full(queue, KSHELF_MAKE_ROOM);
	set_max_bytes(queue, queue_stats(queue).bytes);
	expect(kshelf_queue_push(queue, -1, new_pages(KSHELF_MAX_VALUE), KSHELF_MAX_VALUE, NULL),
	       -ENOSPC);
	flush_all(object_of(queue));
}

static struct kshelf_queue *crowded;

static void *push_own_number(void *number)
{
	struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };

	queue_io(crowded, NULL, &io, PUSH, .value = KSHELF_PTR(number), .len = sizeof(int));
	return NULL;
}

/* In a child, so that a failure does not leave the threads to the next test. */
static void thousands_of_blocked_pushers_keep_their_order(void **state)
{
	enum { PUSHERS = 5000 };
	static int numbers[PUSHERS];
	pthread_attr_t small;
	pthread_t thread;
	pid_t child;

	crowded = new_queue(NULL);
	set_capacity(crowded, 0);
	alarm(LONG_TEST_SECONDS);
	in_child(child) {
		expect(pthread_attr_init(&small) ?: pthread_attr_setguardsize(&small, 0) ?:
		       pthread_attr_setstacksize(&small, 16 * PAGE), 0);
		for (int i = 0; i < PUSHERS; i++) {
			numbers[i] = i;
			expect(pthread_create(&thread, &small, push_own_number, &numbers[i]), 0);
			while (queue_stats(crowded).waiting_pushers <= (uint64_t)i)
				sched_yield();
		}
		/* The first come in a flood, and the rest one for each pop. */
		set_capacity(crowded, PUSHERS / 5);
		for (int i = 0, number; i < PUSHERS; i++) {
			expect(kshelf_queue_pop(crowded, &number, sizeof(number), KSHELF_FOREVER),
			       sizeof(number));
			expect(number, i);
		}
	}
	join(child);
}

static void cache_huge_set_and_lowered_limit(void **state)
{
	struct kshelf_cache *cache = full_cache();
	uint64_t limit = cache_stats(cache).bytes, least = KSHELF_MAX_VALUE / (limit / MILLION);

	set_max_bytes(cache, limit);
	expect(kshelf_cache_set(cache, "huge", 4, new_pages(KSHELF_MAX_VALUE), KSHELF_MAX_VALUE,
				HOUR), 0);
	expect_within(cache_stats(cache).evicted, least, least + 2);
	expect_within(cache_stats(cache).bytes, 0, limit);

	set_capacity(cache, 1);
	expect(cache_stats(cache).entries, 1);
	end();
}

static void queue_return_of_all_deliveries_and_retry(void **state)
{
	static struct kshelf_queue_op ops[1000];
	struct kshelf_queue *queue = full_queue();
	struct kshelf_queue *worker = open_queue("queue", KSHELF_READ);
	uint64_t retried;

	set_max_attempts(queue, 1);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = QUEUE_OP(RESERVE, .lease_ns = HOUR);
	for (size_t done = 0; done < MILLION; done += ARRAY_SIZE(ops))
		queue_run_all(worker, ops, ARRAY_SIZE(ops));
	kshelf_queue_close(worker);
	await_long(queue_stats(queue).dead == MILLION);

	expect(kshelf_queue_retry_all(queue, &retried), 0);
	expect(retried, MILLION);
	flush_all(object_of(queue));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		/* `make test` has time for the first few. */
		TEST(cold_keys_go_with_no_traffic),
		TEST(cache_mass_expiry_lets_gets_answer),
		TEST(queue_flush),
		TEST(keys_can_be_set_again_in_the_order_of_a_list),
		TEST(thousands_of_blocked_pushers_keep_their_order),

		TEST(cache_flush),
		TEST(queue_removal),
		TEST(cache_removal),
		TEST(queue_mass_expiry),
		TEST(queue_huge_push),
		TEST(cache_huge_set_and_lowered_limit),
		TEST(queue_return_of_all_deliveries_and_retry),
	};
	int failed;

	counted = argc == 2 && !strcmp(argv[1], "--counted");
	if (!counted && (argc != 2 || strcmp(argv[1], "--all") != 0))
		return run_suite(tests, 5);

	failed = RUN_SUITE(tests);
	large = true;
	return RUN_SUITE(tests) || failed;
}
