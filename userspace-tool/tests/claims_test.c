// SPDX-License-Identifier: GPL-2.0-only
/* Claims: one caller computes a missing key while the others wait. */
#include <pthread.h>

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
	enum { ABANDON, LEASE, DEATH, SHARED_DEATH, DELETE, FLUSH, WAYS };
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
		if (way == DEATH || way == SHARED_DEATH)
			kill_child(claimer);
		else if (way == ABANDON)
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

static void a_claim_ends_with_a_process_that_has_closed_the_shared_handle(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	pid_t claimer;

	in_child(claimer) {
		win(cache, HOUR);
		kshelf_cache_close(cache);
		raise(SIGSTOP);
	}
	await(process_state(claimer) == 'T');
	expect(cache_stats(cache).claims, 1);
	kill_child(claimer);
	await(!cache_stats(cache).claims);
}

static void claim_keys(struct kshelf_cache *cache, const char *prefix, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		uint64_t token;
		char key[32];

		snprintf(key, sizeof(key), "%s %u", prefix, i);
		expect_text(claim(cache, key, HOUR, 0, &token), "");
	}
}

/* There are more of each than one hold of the lock may look at. */
static void a_death_ends_only_its_own_of_many_claims(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	pid_t claimer;

	claim_keys(cache, "parent", 500);
	in_child(claimer)
		claim_keys(cache, "child", 300);
	join(claimer);
	expect(cache_stats(cache).claims, 500);
	claim_keys(cache, "child", 300);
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

static void a_death_ends_only_the_claims_of_that_process(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t token = win(cache, HOUR), other;
	pid_t worker;

	in_child(worker)
		expect_text(claim(cache, "j", HOUR, 0, &other), "");
	join(worker);
	expect(cache_stats(cache).claims, 1);
	expect_text(claim(cache, "j", HOUR, 0, &other), "");
	expect(fill(cache, token, "v"), 0);
}

static uint64_t threads_token;

static void *win_in_thread(void *cache)
{
	threads_token = win(cache, HOUR);
	return NULL;
}

static void *sleep_in_thread(void *unused)
{
	pause();
	return NULL;
}

static void a_claim_lasts_as_long_as_any_thread_does(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	pthread_t thread;
	pid_t worker;

	in_child(worker) {
		expect(pthread_create(&thread, NULL, win_in_thread, cache), 0);
		expect(pthread_join(thread, NULL), 0);
		for (int i = 0; i < 3; i++)
			expect(pthread_create(&thread, NULL, sleep_in_thread, NULL), 0);
		sleep_ns(MOMENT);
		expect(kshelf_cache_extend(cache, "k", 1, threads_token, HOUR), 0);
		raise(SIGSTOP);
	}
	await(process_state(worker) == 'T');
	expect(cache_stats(cache).claims, 1);
	kill_child(worker);
	expect(cache_stats(cache).claims, 0);
}

static ssize_t claim_with(struct kshelf_cache *cache, uint16_t flags, uint64_t wait_ns,
			  struct kshelf_cache_reply *reply)
{
	char value[8];
	struct kshelf_io io = { .buf = value, .size = sizeof(value), .wait_ns = wait_ns };

	return cache_io(cache, reply, &io, CLAIM, KEY("k"), .flags = flags, .lease_ns = HOUR);
}

static uint64_t force(struct kshelf_cache *cache)
{
	struct kshelf_cache_reply reply;

	expect(claim_with(cache, KSHELF_CLAIM_FORCE, 0, &reply), 0);
	expect_true(reply.token);
	return reply.token;
}

static void others_get_the_old_value_while_a_claim_is_forced(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;
	uint64_t token, none;

	set(cache, "k", "old", HOUR);
	token = force(cache);
	expect_text(get(cache, "k"), "old");
	expect_text(claim(cache, "k", HOUR, 0, &none), "old");
	expect(none, 0);
	expect(claim_with(cache, KSHELF_CLAIM_FORCE, 0, &reply), -EAGAIN);
	expect(kshelf_cache_abandon(cache, "k", 1, token), 0);
	expect_text(get(cache, "k"), "old");

	expect(fill(cache, force(cache), "new"), 0);
	expect_text(get(cache, "k"), "new");
	expect(cache_stats(cache).claims, 0);
}

static void a_write_revokes_a_forced_claim(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t token;

	set(cache, "k", "old", HOUR);
	token = force(cache);
	set(cache, "k", "newer", HOUR);
	expect(fill(cache, token, "stale"), -ESTALE);
	token = force(cache);
	expect(kshelf_cache_delete(cache, "k", 1), 0);
	expect(fill(cache, token, "stale"), -ESTALE);
	expect_text(get(cache, "k"), "ENOENT");
}

static void a_forced_claim_outlasts_the_old_value(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	uint64_t token;
	pid_t waiter;

	set(cache, "k", "old", HOUR);
	token = force(cache);
	set_capacity(cache, 0);
	set_capacity(cache, 1);
	waiter = start_waiter("new", NULL);
	expect(fill(cache, token, "new"), 0);
	join(waiter);
}

#define STATUS (-42)

/* A child that waits for the key, and expects to share a failure or else to get the claim. */
static pid_t start_sharer(struct kshelf_cache *cache, bool cancelled)
{
	struct kshelf_cache_reply reply;
	pid_t waiter;

	in_child(waiter) {
		expect(claim_with(cache, KSHELF_SHARE_FAILURE, KSHELF_FOREVER, &reply),
		       cancelled ? -ECANCELED : 0);
		expect(reply.sum, cancelled ? STATUS : 0);
		expect(!reply.token, cancelled);
	}
	await_blocked(waiter);
	return waiter;
}

static int report_failure(struct kshelf_cache *cache, uint64_t token)
{
	return (int)cache_do(cache, NULL, ABANDON, KEY("k"), .flags = KSHELF_SHARE_FAILURE,
			     .token = token, .delta = STATUS);
}

static void those_who_ask_share_a_failure(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	unsigned int *winners = new_pages(PAGE);
	uint64_t token = win(cache, HOUR);
	pid_t waiters[3];

	waiters[0] = start_sharer(cache, true);
	waiters[1] = start_waiter("v", winners);
	waiters[2] = start_sharer(cache, true);
	expect(report_failure(cache, token + 1), -ESTALE);
	expect(report_failure(cache, token), 0);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		join(waiters[i]);
	expect(*winners, 1);
}

static void only_a_reported_failure_is_shared_and_only_with_waiters(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t token = win(cache, HOUR);
	pid_t waiter = start_sharer(cache, false);
	struct kshelf_cache_reply reply;

	expect(kshelf_cache_abandon(cache, "k", 1, token), 0);
	join(waiter);
	expect(report_failure(cache, win(cache, HOUR)), 0);
	expect(claim_with(cache, KSHELF_SHARE_FAILURE, HOUR, &reply), 0);
	expect_true(reply.token);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(waiters_get_what_the_claimer_fills),
		TEST(exactly_one_waiter_takes_over),
		TEST(a_claim_ends_with_a_process_that_has_closed_the_shared_handle),
		TEST(a_death_ends_only_its_own_of_many_claims),
		TEST(a_write_revokes_the_claim),
		TEST(a_failed_write_leaves_the_claim),
		TEST(a_claim_outlasts_its_lease_until_taken_over),
		TEST(a_claim_ends_on_the_last_close_only),
		TEST(computing_one_key_blocks_no_other),
		TEST(a_signal_ends_the_wait_with_the_time_left),
		TEST(removal_wakes_those_who_wait),
		TEST(a_death_ends_only_the_claims_of_that_process),
		TEST(a_claim_lasts_as_long_as_any_thread_does),
		TEST(others_get_the_old_value_while_a_claim_is_forced),
		TEST(a_write_revokes_a_forced_claim),
		TEST(a_forced_claim_outlasts_the_old_value),
		TEST(those_who_ask_share_a_failure),
		TEST(only_a_reported_failure_is_shared_and_only_with_waiters),
	};

	return RUN_SUITE(tests);
}
