// SPDX-License-Identifier: GPL-2.0-only
/* The two other orders: tenants that take turns, and entries that gain by waiting. */
#include "support/queues.h"

#define fair_queue()		queue_with(NULL, .fields = KSHELF_SET_FAIR, .fair = 1)
#define ageing_queue(ns)	queue_with(NULL, .fields = KSHELF_SET_AGEING, .ageing_ns = (ns))

/* Each word is pushed for the tenant that its first letter stands for. Returns the last id. */
static uint64_t push_words(struct kshelf_queue *queue, int64_t priority, const char *text)
{
	uint64_t id = 0;

	for (char *rest = strdupa(text), *word; (word = strsep(&rest, " "));)
		id = push_for(queue, word[0], priority, word);
	return id;
}

static uint64_t push_burst(struct kshelf_queue *queue, int64_t priority, const char *word,
			   int count)
{
	uint64_t id = 0;

	while (count--)
		id = push_words(queue, priority, word);
	return id;
}

/* Pops @turns times two entries, of which either of the tenants a and b may be first. */
static void expect_turns(struct kshelf_queue *queue, int turns)
{
	char first = pop(queue, 0)[0];

	expect_within(first, 'a', 'b');
	for (int i = 1; i < 2 * turns; i++)
		expect(pop(queue, 0)[0], i % 2 ? 'a' + 'b' - first : first);
}

static void by_default_a_burst_goes_first(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	push_words(queue, 0, "a1 a2 a3 b1");
	expect_text(drain(queue), "a1 a2 a3 b1");
}

static void tenants_take_turns_each_in_its_own_order(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	push_words(queue, 0, "a1 a2 a3 a4 b1 b2 c1");
	expect_text(peek(queue, 0), "a1");
	expect_text(drain(queue), "a1 b1 c1 a2 b2 a3 a4");
}

static void priority_comes_before_turns(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	push_words(queue, 1, "a3 a4 b1 b2");
	push_words(queue, 0, "a1 a2");
	expect_text(drain(queue), "a1 a2 a3 b1 a4 b2");
}

static void a_latecomer_neither_waits_for_a_burst_nor_catches_up_on_it(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	push_burst(queue, 0, "a", 100);
	for (int i = 0; i < 50; i++)
		expect_text(pop(queue, 0), "a");
	push_burst(queue, 0, "b", 20);
	expect_turns(queue, 20);
}

static void a_tenant_that_keeps_one_job_waiting_starves_nobody(void **state)
{
	struct kshelf_queue *queue = fair_queue();
	int others = 0;

	push_burst(queue, 0, "a", 100);
	push_words(queue, 0, "b");
	for (int i = 0; i < 100; i++) {
		if (pop(queue, 0)[0] == 'b')
			push_words(queue, 0, "b");
		else
			others++;
	}
	expect_within(others, 48, 52);
}

static void each_priority_has_its_own_turns(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	push_burst(queue, 9, "a", 50);
	push_burst(queue, 0, "a", 30);
	push_burst(queue, 0, "b", 30);
	expect_turns(queue, 30);
	push_burst(queue, 9, "b", 5);
	expect_turns(queue, 5);
}

static void a_burst_that_is_gone_costs_no_turns(void **state)
{
	struct kshelf_queue *queue = fair_queue();
	uint64_t last;

	push_burst(queue, 0, "b", 10);
	last = push_burst(queue, 0, "a", 50);
	for (int i = 0; i < 50; i++)
		expect(kshelf_queue_cancel(queue, last - i), 0);
	push_burst(queue, 0, "a", 10);
	expect_turns(queue, 10);
}

static void a_job_that_comes_back_joins_the_current_round(void **state)
{
	struct kshelf_queue *queue = fair_queue();
	struct kshelf_queue_reply jobs[3];

	push_words(queue, 0, "a1 a2 a3 b1 b2");
	jobs[0] = take(queue, "a1", HOUR);
	jobs[1] = take(queue, "b1", HOUR);
	jobs[2] = take(queue, "a2", HOUR);
	for (int i = 2; i >= 0; i--)
		expect(kshelf_queue_release(queue, &jobs[i], 0, 0), 0);
	expect_text(drain(queue), "a1 a2 b1 b2 a3");
}

static void a_moved_job_takes_its_tenants_next_turn(void **state)
{
	struct kshelf_queue *queue = fair_queue();
	uint64_t b = push_words(queue, 5, "b1"), a = push_words(queue, 5, "a4");

	push_words(queue, 0, "a1 a2 a3");
	expect(kshelf_queue_reprioritize(queue, a, 0), 0);
	expect(kshelf_queue_reprioritize(queue, b, 0), 0);
	expect_text(drain(queue), "a1 b1 a2 a3 a4");
}

static void a_full_queue_displaces_from_the_tenant_with_the_most(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	set_capacity(queue, 6);
	push_words(queue, 0, "a1 a2 a3 a4 a5 b1");
	expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_TENANT, .tenant = 'a'), -ENOSPC);
	push_words(queue, 0, "c1 c2 b2");
	expect_text(listed_values(queue, STATE(DISPLACED)), "a3 a4 a5");
	/* Now that all have as many, none gains by pushing more. */
	for (uint32_t tenant = 'a'; tenant <= 'c'; tenant++)
		expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_TENANT, .tenant = tenant),
		       -ENOSPC);
	expect_text(drain(queue), "a1 b1 c1 a2 c2 b2");
}

static void a_turn_does_not_displace_a_better_priority(void **state)
{
	struct kshelf_queue *queue = fair_queue();

	set_capacity(queue, 3);
	push_words(queue, 0, "a1 a2 a3");
	expect(queue_do(queue, NULL, PUSH, .priority = 1), -ENOSPC);
	set_reject(queue);
	expect(queue_do(queue, NULL, PUSH, .priority = 0), -ENOSPC);
}

static void each_period_of_waiting_is_worth_one_priority(void **state)
{
	struct kshelf_queue *queue = ageing_queue(MOMENT);
	uint64_t id = push(queue, 3, "waited");

	/* To catch up, this one would have to wait for hours. */
	push(queue, 1000000, "far-worse");
	sleep_ns(4 * MOMENT);
	push(queue, 0, "new");
	expect(queue_item(queue, id).priority, 3);
	expect(status_of(queue, id).priority, 3);
	expect_text(drain(queue), "waited new far-worse");
}

static void less_than_a_period_changes_no_order(void **state)
{
	struct kshelf_queue *queue = ageing_queue(1000 * HOUR);

	push_words(queue, 1, "c d");
	sleep_ns(MOMENT);
	push_words(queue, 0, "a b");
	expect_text(drain(queue), "a b c d");
}

static void a_stream_of_urgent_jobs_starves_nothing(void **state)
{
	struct kshelf_queue *queue = ageing_queue(MOMENT);
	uint64_t start = now_ns();

	push(queue, 5, "patient");
	await(!try_push(queue, 0, "urgent") && !strcmp(pop(queue, 0), "patient"));
	expect_true(now_ns() - start >= 4 * MOMENT);
}

static void ageing_does_not_wrap_the_extreme_priorities(void **state)
{
	static const uint64_t periods[] = { 1, KSHELF_SEC, 1000 * HOUR };

	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		struct kshelf_queue *queue = ageing_queue(periods[i]);

		set_case("every %llu ns", (unsigned long long)periods[i]);
		push_words(queue, INT64_MAX, "y z");
		push_words(queue, 0, "m n");
		push_words(queue, INT64_MIN, "a b");
		expect_text(drain(queue), "a b m n y z");
	}
}

static void an_entry_that_has_aged_is_not_displaced_and_keeps_its_gain(void **state)
{
	struct kshelf_queue *queue = ageing_queue(MOMENT);

	set_capacity(queue, 1);
	push(queue, 2, "waited");
	sleep_ns(3 * MOMENT);
	expect(try_push(queue, 0, "new"), -ENOSPC);
	fail_next(queue, "waited", 1, "");
	set_capacity(queue, 2);
	push(queue, 0, "new");
	expect_text(drain(queue), "waited new");
}

static void a_merge_keeps_what_the_entry_has_gained(void **state)
{
	struct kshelf_queue *queue = ageing_queue(MOMENT);

	push_with(queue, VALUE("waited"), .priority = 2, .flags = KSHELF_PUSH_UNIQUE);
	sleep_ns(3 * MOMENT);
	push(queue, 0, "new");
	push_with(queue, VALUE("waited"), .priority = 1, .flags = KSHELF_PUSH_UNIQUE);
	expect_text(drain(queue), "waited new");
}

static void turns_and_ageing_work_together(void **state)
{
	const unsigned int both = KSHELF_SET_FAIR | KSHELF_SET_AGEING;
	struct kshelf_queue *slow = queue_with(NULL, .fields = both, .fair = 1,
					       .ageing_ns = 1000 * HOUR);
	struct kshelf_queue *fast = queue_with(NULL, .fields = both, .fair = 1,
					       .ageing_ns = MOMENT);

	push_words(slow, 0, "a1 a2 a3 b1 b2");
	expect_text(drain(slow), "a1 b1 a2 b2 a3");
	push_words(fast, 2, "a1 a2");
	sleep_ns(3 * MOMENT);
	push_words(fast, 0, "b1");
	expect_text(drain(fast), "a1 a2 b1");
}

static void the_order_is_fixed_at_creation(void **state)
{
	struct kshelf_queue *queue = fair_queue();
	struct kshelf_config config = describe(object_of(queue)).config;

	expect(config.fair, 1);
	expect(describe(object_of(ageing_queue(HOUR))).config.ageing_ns, HOUR);
	expect(kshelf_configure(object_of(queue), &config, NULL), 0);
	expect(configure(queue, .fields = KSHELF_SET_FAIR, .fair = 0), -EINVAL);
	expect(configure(queue, .fields = KSHELF_SET_AGEING, .ageing_ns = HOUR), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(by_default_a_burst_goes_first),
		TEST(tenants_take_turns_each_in_its_own_order),
		TEST(priority_comes_before_turns),
		TEST(a_latecomer_neither_waits_for_a_burst_nor_catches_up_on_it),
		TEST(a_tenant_that_keeps_one_job_waiting_starves_nobody),
		TEST(each_priority_has_its_own_turns),
		TEST(a_burst_that_is_gone_costs_no_turns),
		TEST(a_job_that_comes_back_joins_the_current_round),
		TEST(a_moved_job_takes_its_tenants_next_turn),
		TEST(a_full_queue_displaces_from_the_tenant_with_the_most),
		TEST(a_turn_does_not_displace_a_better_priority),
		TEST(each_period_of_waiting_is_worth_one_priority),
		TEST(less_than_a_period_changes_no_order),
		TEST(a_stream_of_urgent_jobs_starves_nothing),
		TEST(ageing_does_not_wrap_the_extreme_priorities),
		TEST(an_entry_that_has_aged_is_not_displaced_and_keeps_its_gain),
		TEST(a_merge_keeps_what_the_entry_has_gained),
		TEST(turns_and_ageing_work_together),
		TEST(the_order_is_fixed_at_creation),
	};

	return RUN_SUITE(tests);
}
