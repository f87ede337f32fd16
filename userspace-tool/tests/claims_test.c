// SPDX-License-Identifier: GPL-2.0-only
/* Claims: one caller computes a missing key while the others wait. */
#include "support/bulk.h"

static uint64_t win(struct kshelf_cache *cache, uint64_t lease_ns)
{
	uint64_t token;

	expect_text(claim(cache, "k", lease_ns, KSHELF_FOREVER, &token), "");
	expect_true(token);
	return token;
}

static int fill(struct kshelf_cache *cache, uint64_t token, const char *value)
{
	return kshelf_cache_fill(cache, "k", 1, token, value, strlen(value), HOUR);
}

/* A child that waits for the key. If the claim falls to it, it counts that and fills the key. */
static pid_t start_waiter(const char *result, unsigned int *winners)
{
	pid_t waiter;

	in_child(waiter) {
		struct kshelf_cache *cache = open_cache("memo", READ_WRITE);
		uint64_t token;
		const char *got = claim(cache, "k", HOUR, KSHELF_FOREVER, &token);

		if (token) {
			expect_true(winners);
			__atomic_add_fetch(winners, 1, __ATOMIC_RELAXED);
			expect(fill(cache, token, result), 0);
		} else {
			expect_text(got, result);
		}
	}
	await_blocked(waiter);
	return waiter;
}

static void waiters_get_what_the_claimer_fills(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	uint64_t token = win(cache, HOUR), none;
	pid_t first = start_waiter("v", NULL), second = start_waiter("v", NULL);

	expect(cache_stats(cache).claims, 1);
	expect_text(claim(cache, "k", HOUR, 0, &none), "EAGAIN");
	expect_text(claim(cache, "k", HOUR, MOMENT, &none), "ETIMEDOUT");
	expect(fill(cache, token + 1, "forged"), -ESTALE);
	expect(fill(cache, token, "v"), 0);
	join(first);
	join(second);
	expect(fill(cache, token, "again"), -ESTALE);
	expect_text(claim(cache, "k", HOUR, 0, &none), "v");
	expect(none, 0);
	expect(cache_stats(cache).claims, 0);
	expect_within(look_up(cache, "k").ttl_ns, HOUR / 2, HOUR);
}

static void exactly_one_waiter_takes_over(void **state)
{
	enum { ABANDON, LEASE, DEATH, DELETE, FLUSH, WAYS };
	struct kshelf_cache *cache = new_cache("memo");

	for (int way = 0; way < WAYS; way++) {
		unsigned int *winners = new_pages(PAGE);
		uint64_t *token = new_pages(PAGE);
		pid_t claimer, waiters[3];

		set_case("way %d", way);
		/* A long flush, which must not also take what the winner fills meanwhile. */
		if (way == FLUSH)
			set_many(cache, &(struct bulk){ .count = 30000 });
		in_child(claimer) {
			*token = win(way == DEATH ? open_cache("memo", READ_WRITE) : cache, HOUR);
			pause();
		}
		await_blocked(claimer);
		for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
			waiters[i] = start_waiter("v", winners);
		expect(*winners, 0);
		kill_child(claimer);
		if (way == ABANDON)
			expect(kshelf_cache_abandon(cache, "k", 1, *token), 0);
		else if (way == LEASE)
			expect(kshelf_cache_extend(cache, "k", 1, *token, MOMENT), 0);
		else if (way == DELETE)
			expect(kshelf_cache_delete(cache, "k", 1), -ENOENT);
		else if (way == FLUSH)
			expect(kshelf_flush(object_of(cache), 0, NULL), 0);
		for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
			join(waiters[i]);
		expect(*winners, 1);
		expect(fill(cache, *token, "late"), -ESTALE);
		expect(kshelf_cache_delete(cache, "k", 1), 0);
	}
}

static void a_write_revokes_the_claim(void **state)
{
	const struct kshelf_cache_op writes[] = {
		CACHE_OP(SET, KEY("k"), VALUE("7"), .ttl_ns = HOUR),
		CACHE_OP(INCR, KEY("k"), .delta = 7, .ttl_ns = HOUR),
	};
	struct kshelf_cache *cache = new_cache("memo");

	for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
		uint64_t token = win(cache, HOUR);
		pid_t waiter = start_waiter("7", NULL);

		expect(kshelf_cache_op_ex(cache, &writes[i], NULL, NULL), 0);
		join(waiter);
		expect(kshelf_cache_extend(cache, "k", 1, token, HOUR), -ESTALE);
		expect(kshelf_cache_abandon(cache, "k", 1, token), -ESTALE);
		expect(fill(cache, token, "stale"), -ESTALE);
		expect_text(get(cache, "k"), "7");
		expect(kshelf_cache_delete(cache, "k", 1), 0);
	}
}

static void a_failed_write_leaves_the_claim(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t token = win(cache, HOUR);

	expect(cache_do(cache, NULL, SET, KEY("k"), .ttl_ns = HOUR, .flags = KSHELF_IF_PRESENT),
	       -ENOENT);
	expect(kshelf_cache_fill(cache, "k", 1, token, bad_pointer(), 1, HOUR), -EFAULT);
	expect(kshelf_cache_fill(cache, "j", 1, token, "v", 1, HOUR), -ESTALE);
	expect(fill(cache, token, "v"), 0);
}

static void a_claim_outlasts_its_lease_until_taken_over(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t first = win(cache, 1), second = win(cache, 1), none;

	expect(fill(cache, first, "late"), -ESTALE);
	expect(kshelf_cache_extend(cache, "k", 1, second, HOUR), 0);
	expect_text(claim(cache, "k", HOUR, 0, &none), "EAGAIN");
	expect(kshelf_cache_extend(cache, "k", 1, second, 1), 0);
	expect(fill(cache, second, "v"), 0);
}

static void a_claim_ends_on_the_last_close_only(void **state)
{
	struct kshelf_cache *cache = new_cache("memo"), *claimer = open_cache("memo", READ_WRITE);
	pid_t holder;

	win(claimer, HOUR);
	in_child(holder)
		pause();
	kshelf_cache_close(claimer);
	expect(cache_stats(cache).claims, 1);
	kill_child(holder);
	expect(cache_stats(cache).claims, 0);
}

static void computing_one_key_blocks_no_other(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	uint64_t token;

	win(cache, HOUR);
	start_waiter("never", NULL);
	expect_text(get(cache, "j"), "ENOENT");
	expect_text(claim(cache, "j", HOUR, KSHELF_FOREVER, &token), "");
	set(cache, "j", "v", HOUR);
	expect_text(get(cache, "j"), "v");
	expect_text(get(cache, "k"), "ENOENT");
	expect(cache_stats(cache).claims, 1);
}

static void a_signal_ends_the_wait_with_the_time_left(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_io io = { .wait_ns = HOUR };
	struct kshelf_cache_reply reply;
	uint64_t token = win(cache, HOUR);
	pid_t waiter;

	catch_signal(0);
	in_child(waiter) {
		expect(cache_io(cache, &reply, &io, CLAIM, KEY("k"), .lease_ns = HOUR), -EINTR);
		expect_within(io.wait_ns, HOUR / 2, HOUR - MOMENT);
	}
	await_blocked(waiter);
	sleep_ns(MOMENT);
	kill(waiter, SIGUSR1);
	join(waiter);
	expect(fill(cache, token, "v"), 0);
}

static void removal_wakes_those_who_wait(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	pid_t waiter;

	win(cache, HOUR);
	waiter = start_waiter("EIDRM", NULL);
	expect(kshelf_remove(object_of(cache), 0), 0);
	join(waiter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(waiters_get_what_the_claimer_fills),
		TEST(exactly_one_waiter_takes_over),
		TEST(a_write_revokes_the_claim),
		TEST(a_failed_write_leaves_the_claim),
		TEST(a_claim_outlasts_its_lease_until_taken_over),
		TEST(a_claim_ends_on_the_last_close_only),
		TEST(computing_one_key_blocks_no_other),
		TEST(a_signal_ends_the_wait_with_the_time_left),
		TEST(removal_wakes_those_who_wait),
	};

	return RUN_SUITE(tests);
}
