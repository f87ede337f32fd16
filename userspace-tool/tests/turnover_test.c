// SPDX-License-Identifier: GPL-2.0-only
/*
 * A small queue that very many entries pass through stays small, and keeps flowing.
 * With --all, which is `make scale`, ten million do.
 *
 * vm-kernels: 6.12 custom
 */
#include "support/bulk.h"

/* Any allocation leaked for each entry would come to more. */
#define FLAT		(2 * MIB)
#define PAIRS_A_BATCH	(KSHELF_MAX_BATCH / 2)

static int64_t passing = 300000;

static void pushes_and_pops_leave_memory_flat(void **state)
{
	static struct kshelf_queue_op ops[KSHELF_MAX_BATCH];
	struct kshelf_queue *queue = new_queue(NULL);
	int64_t before;

	alarm(LONG_TEST_SECONDS);
	set_capacity(queue, 2);
	/* The worst entry stays throughout, as the one that lazy deletion would never get past. */
	push(queue, INT64_MAX, "stays");
	for (int i = 0; i < PAIRS_A_BATCH; i++) {
		ops[2 * i] = QUEUE_OP(PUSH, VALUE("passes"), .priority = i);
		ops[2 * i + 1] = QUEUE_OP(POP);
	}
	before = kernel_memory();
	for (int64_t done = 0; done < passing; done += PAIRS_A_BATCH)
		queue_run_all(queue, ops, ARRAY_SIZE(ops));

	await(kernel_memory() < before + FLAT);
	expect_within(queue_stats(queue).popped, passing, passing + PAIRS_A_BATCH);
	expect(queue_stats(queue).high_water, 2);
	expect_text(drain(queue), "stays");
}

static void displaced_entries_leave_memory_flat(void **state)
{
	static struct kshelf_queue_op ops[KSHELF_MAX_BATCH];
	struct kshelf_queue *queue = new_queue(NULL);
	int64_t before = kernel_memory(), priority = 0;

	alarm(LONG_TEST_SECONDS);
	set_capacity(queue, 2);
	expect(configure(queue, .fields = KSHELF_SET_KEEP, .keep_ns = 0), 0);
	while (priority > -passing) {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			ops[i] = QUEUE_OP(PUSH, VALUE("better"), .priority = priority--);
		queue_run_all(queue, ops, ARRAY_SIZE(ops));
	}
	await(kernel_memory() < before + FLAT);
	expect(queue_stats(queue).displaced, -priority - 2);
}

static void work_until_idle(struct kshelf_queue *queue)
{
	struct kshelf_queue_reply job;
	const char *value;

	while (strcmp(value = reserve(queue, HOUR, 0, &job), "EAGAIN") != 0) {
		if (!strcmp(value, "poison"))
			expect(kshelf_queue_release(queue, &job, 0, 1), 0);
		else
			expect(kshelf_queue_ack(queue, &job), 0);
	}
}

static void poison_jobs_do_not_fill_the_queue(void **state)
{
	const int jobs = 100000, poisoned = jobs / 100, capacity = 100, burst = 10;
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_stats stats;

	set_capacity(queue, capacity);
	for (int i = 1; i <= jobs; i++) {
		push(queue, 0, i % 100 ? "good" : "poison");
		if (i % burst == 0)
			work_until_idle(queue);
	}

	stats = queue_stats(queue);
	expect(stats.acked, jobs - poisoned);
	expect_within(stats.dead, capacity - burst, capacity);
	expect(stats.displaced + stats.dead, poisoned);
	expect(stats.redelivered, poisoned * (KSHELF_DEFAULT_MAX_ATTEMPTS - 1));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(pushes_and_pops_leave_memory_flat),
		TEST(displaced_entries_leave_memory_flat),
		TEST(poison_jobs_do_not_fill_the_queue),
	};

	if (argc == 2 && !strcmp(argv[1], "--all"))
		passing = 10000000;
	return RUN_SUITE(tests);
}
