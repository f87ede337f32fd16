// SPDX-License-Identifier: GPL-2.0-only
/* Callers that block on a queue: their order, what wakes them, and signals. */
#include <pthread.h>
#include <sys/stat.h>

#include "support/queues.h"

#define CGROUP "/sys/fs/cgroup/kshelf-frozen"

static struct kshelf_queue *full_queue(uint64_t *id)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 1);
	*id = push(queue, 0, "old");
	return queue;
}

static void consumers_are_served_in_arrival_order(void **state)
{
	static const char *const values[] = { "a", "b", "c", "d" };
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t waiters[ARRAY_SIZE(values)];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		waiters[i] = start_pop(queue, values[i]);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		push(queue, 0, values[i]);
		join(waiters[i]);
	}
	expect(queue_stats(queue).waiting_consumers, 0);
}

static void pushers_are_served_in_arrival_order(void **state)
{
	static const char *const values[] = { "old", "a", "b", "c" };
	uint64_t id;
	struct kshelf_queue *queue = full_queue(&id);

	for (size_t i = 1; i < ARRAY_SIZE(values); i++)
		start_push(queue, QUEUE_OP(PUSH, VALUE(values[i])), 0);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		expect_text(pop(queue, KSHELF_FOREVER), values[i]);
}

static void a_burst_wakes_as_many_as_it_can_serve(void **state)
{
	struct kshelf_queue_op op = QUEUE_OP(PUSH, VALUE("x")), ops[] = { op, op, op };
	struct kshelf_queue_reply replies[ARRAY_SIZE(ops)];
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t waiters[ARRAY_SIZE(ops)];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		waiters[i] = start_pop(queue, "x");
	expect(kshelf_queue_op_batch(queue, ops, replies, ARRAY_SIZE(ops), NULL), ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		join(waiters[i]);
}

static void one_blocked_pusher_does_not_block_the_rest(void **state)
{
	uint64_t id;
	struct kshelf_queue *queue = full_queue(&id);
	pid_t on_quota, on_room;

	set_quota(queue, .tenant = 7, ENTRY_QUOTA(0));
	on_quota = start_push(queue, QUEUE_OP(PUSH, VALUE("a"), .flags = KSHELF_PUSH_TENANT,
					      .tenant = 7), 0);
	on_room = start_push(queue, QUEUE_OP(PUSH, VALUE("b")), 0);
	expect_text(pop(queue, 0), "old");
	join(on_room);
	expect_text(drain(queue), "b");
	set_quota(queue, .tenant = 7, ENTRY_QUOTA(1));
	join(on_quota);
	expect_text(drain(queue), "a");
}

static void a_pusher_that_fits_is_served_behind_many_that_do_not(void **state)
{
	enum { ON_QUOTA, ON_BYTES, WAYS };

	for (int way = 0; way < WAYS; way++) {
		uint64_t id;
		struct kshelf_queue *queue = full_queue(&id);
		pid_t small;

		set_case("way %d", way);
		if (way == ON_QUOTA) {
			set_quota(queue, .flags = KSHELF_QUOTA_DEFAULT, ENTRY_QUOTA(0));
			set_quota(queue, .tenant = ROOT, ENTRY_QUOTA(9));
		} else {
			set_max_bytes(queue, COST(strlen("old")) + COST(1));
			set_capacity(queue, 3);
			push(queue, -1, "x");
		}
		for (uint32_t tenant = 1; tenant <= 40; tenant++)
			start_push(queue, QUEUE_OP(PUSH, VALUE("too long"), .tenant = tenant,
						   .flags = KSHELF_PUSH_TENANT), 0);
		small = start_push(queue, QUEUE_OP(PUSH, VALUE("y")), 0);
		expect_text(pop(queue, 0), way == ON_QUOTA ? "old" : "x");
		join(small);
		kill_children();
	}
}

static void whatever_makes_room_wakes_a_pusher(void **state)
{
	enum { CANCEL, FLUSH, NEW_LIMIT, ACK, DEATH, WORSE_PRIORITY, WAYS };

	for (int way = 0; way < WAYS; way++) {
		uint64_t id;
		struct kshelf_queue *queue = full_queue(&id);
		struct kshelf_queue_reply job = { 0 };
		pid_t pusher;

		set_case("way %d", way);
		set_max_attempts(queue, 1);
		if (way == ACK || way == DEATH)
			expect_text(reserve(queue, HOUR, 0, &job), "old");
		pusher = start_push(queue, QUEUE_OP(PUSH, VALUE("new")), 0);
		if (way == CANCEL)
			expect(kshelf_queue_cancel(queue, id), 0);
		else if (way == FLUSH)
			expect(kshelf_flush(object_of(queue), 0, NULL), 0);
		else if (way == NEW_LIMIT)
			set_capacity(queue, 2);
		else if (way == ACK)
			expect(kshelf_queue_ack(queue, &job), 0);
		else if (way == DEATH)
			expect(kshelf_queue_extend(queue, &job, MOMENT), 0);
		else
			expect(kshelf_queue_reprioritize(queue, id, 1), 0);
		join(pusher);
		expect_text(drain(queue), way == NEW_LIMIT ? "old new" : "new");
	}
}

static void readiness_by_time_wakes_a_waiter(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };
	pid_t waiter = start_pop(queue, "delayed");
	struct kshelf_queue_reply job;
	uint64_t start = now_ns();

	expect(queue_do(queue, NULL, PUSH, VALUE("never"), .delay_ns = HOUR), 0);
	expect(queue_do(queue, NULL, PUSH, VALUE("delayed"), .delay_ns = MOMENT), 0);
	join(waiter);
	expect_true(now_ns() - start >= MOMENT);

	push(queue, 0, "leased");
	expect_text(reserve(queue, HOUR, 0, &job), "leased");
	waiter = start_pop(queue, "leased");
	expect(kshelf_queue_extend(queue, &job, MOMENT), 0);
	join(waiter);

	set_capacity(queue, 2);
	start = now_ns();
	expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = 5 * MOMENT), 0);
	expect(queue_io(queue, NULL, &io, PUSH, VALUE("after the TTL")), 0);
	expect_true(now_ns() - start >= 5 * MOMENT);
}

static void a_wait_that_ends_gives_the_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_io io = { .wait_ns = MOMENT };
	struct kshelf_queue_reply job;
	uint64_t start = now_ns();

	expect_text(pop(queue, MOMENT), "ETIMEDOUT");
	expect_text(peek(queue, MOMENT), "ETIMEDOUT");
	expect_text(reserve(queue, HOUR, MOMENT, &job), "ETIMEDOUT");
	set_capacity(queue, 0);
	expect(queue_io(queue, NULL, &io, PUSH, VALUE("a")), -ENOSPC);
	set_quota(queue, ENTRY_QUOTA(0));
	io.wait_ns = MOMENT;
	expect(queue_io(queue, NULL, &io, PUSH, VALUE("a")), -EDQUOT);
	expect_true(now_ns() - start >= 5 * MOMENT);
	expect(queue_stats(queue).refused_full, 1);
	expect(queue_stats(queue).refused_quota, 1);
}

static void a_seal_wakes_pushers_and_draining_wakes_consumers(void **state)
{
	uint64_t id;
	struct kshelf_queue *queue = full_queue(&id);
	struct kshelf_queue_reply job;
	pid_t pusher, first, second;

	expect_text(reserve(queue, HOUR, 0, &job), "old");
	pusher = start_push(queue, QUEUE_OP(PUSH, VALUE("new")), -EPIPE);
	first = start_pop(queue, "EPIPE");
	second = start_pop(queue, "EPIPE");
	expect(kshelf_queue_seal(queue), 0);
	join(pusher);
	await(queue_stats(queue).waiting_consumers == 2);
	expect(kshelf_queue_ack(queue, &job), 0);
	join(first);
	join(second);
}

static void a_waiter_that_does_not_take_the_entry_passes_it_on(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t waiters[4];
	char buf[8];

	in_child(waiters[0])
		expect(kshelf_queue_pop(queue, buf, 1, KSHELF_FOREVER), -EMSGSIZE);
	await_blocked(waiters[0]);
	in_child(waiters[1]) {
		/* The last waiter may have taken the entry meanwhile. */
		ssize_t ret = kshelf_queue_pop(queue, bad_pointer(), 8, KSHELF_FOREVER);

		expect_true(ret == -EFAULT || ret == -EPIPE);
	}
	await_blocked(waiters[1]);
	in_child(waiters[2])
		expect_text(peek(queue, KSHELF_FOREVER), "value");
	await_blocked(waiters[2]);
	kill_child(start_pop(queue, "nothing"));
	waiters[3] = start_pop(queue, "value");
	push(queue, 0, "value");
	expect(kshelf_queue_seal(queue), 0);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		join(waiters[i]);
}

static void a_signal_ends_a_wait_with_the_time_left(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	const struct kshelf_queue_op ops[] = {
		QUEUE_OP(POP), QUEUE_OP(PEEK), QUEUE_OP(RESERVE, .lease_ns = HOUR), QUEUE_OP(PUSH),
	};

	catch_signal(0);
	set_capacity(queue, 0);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(ops); i++) {
		const struct kshelf_queue_op *op = &ops[i / 2];
		struct kshelf_io io = { .wait_ns = HOUR };
		struct kshelf_queue_reply reply;
		pid_t waiter;

		set_case("code %u%s", op->code, i % 2 ? " in a batch" : "");
		in_child(waiter) {
			expect(i % 2 ? kshelf_queue_op_batch(queue, op, &reply, 1, &io) :
				       kshelf_queue_op_ex(queue, op, &reply, &io), -EINTR);
			expect_within(io.wait_ns, HOUR / 2, HOUR - MOMENT);
		}
		await_blocked(waiter);
		sleep_ns(MOMENT);
		kill(waiter, SIGUSR1);
		join(waiter);
	}
	expect(queue_stats(queue).waiting_consumers + queue_stats(queue).waiting_pushers, 0);
}

static void a_wake_up_does_not_restart_the_timeout(void **state)
{
	volatile unsigned int *signals = catch_signal(SA_RESTART);
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t waiter;

	in_child(waiter) {
		uint64_t start = now_ns();

		expect_text(pop(queue, KSHELF_SEC), "ETIMEDOUT");
		expect_true(now_ns() - start >= KSHELF_SEC);
	}
	/* The signals go on for as long as it waits, so a timeout that restarts never ends. */
	for (int sent = 0; process_state(waiter) != 'Z'; sent++) {
		expect_true(sent < 200);
		kill(waiter, SIGUSR1);
		sleep_ns(100 * KSHELF_MSEC);
	}
	join(waiter);
	expect_true(*signals > 0);
}

static void a_stopped_waiter_waits_on_when_continued(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t stopped = start_pop(queue, "second"), running = start_pop(queue, "first");

	kill(stopped, SIGSTOP);
	await(process_state(stopped) == 'T');
	push(queue, 0, "first");
	join(running);
	kill(stopped, SIGCONT);
	push(queue, 0, "second");
	join(stopped);
}

/* A child that acks "first" and then waits for a job, with @result in the end. */
static pid_t start_ack_reserve(struct kshelf_queue *queue, uint64_t wait_ns, ssize_t result)
{
	struct kshelf_queue_reply job;
	char buf[8];
	pid_t worker;

	push(queue, 0, "first");
	job = take(queue, "first", HOUR);
	in_child(worker) {
		expect(kshelf_queue_ack_reserve(queue, buf, sizeof(buf), HOUR, wait_ns, &job),
		       result);
		expect(job.outcome.error, result < 0 ? result : 0);
		expect(job.flags, KSHELF_REPLY_ACKED);
		if (result >= 0)
			expect(kshelf_queue_ack(queue, &job), 0);
	}
	if (wait_ns == KSHELF_FOREVER)
		await(queue_stats(queue).waiting_consumers);
	return worker;
}

static void an_ack_stands_when_the_wait_after_it_ends(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t worker;

	catch_signal(0);
	join(start_ack_reserve(queue, MOMENT, -ETIMEDOUT));
	worker = start_ack_reserve(queue, KSHELF_FOREVER, -EINTR);
	kill(worker, SIGUSR1);
	join(worker);
	expect(queue_stats(queue).acked, 2);
}

static void an_ack_and_reserve_waits_on_after_a_freezer_a_stop_or_a_restart(void **state)
{
	volatile unsigned int *signals = catch_signal(SA_RESTART);
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t worker = start_ack_reserve(queue, KSHELF_FOREVER, strlen("next"));

	expect_true(!mkdir(CGROUP, 0755) || errno == EEXIST);
	write_file(CGROUP "/cgroup.procs", "%d", worker);
	write_file(CGROUP "/cgroup.freeze", "1");
	await(!queue_stats(queue).waiting_consumers);
	write_file(CGROUP "/cgroup.freeze", "0");
	await(queue_stats(queue).waiting_consumers);

	kill(worker, SIGSTOP);
	await(process_state(worker) == 'T');
	kill(worker, SIGCONT);
	await(queue_stats(queue).waiting_consumers);

	kill(worker, SIGUSR1);
	await(*signals && queue_stats(queue).waiting_consumers);
	push(queue, 0, "next");
	join(worker);
	expect(queue_stats(queue).acked, 2);
	await(!rmdir(CGROUP));
}

/* Counts each number that it pops, with waits that end at any moment and some bad buffers. */
static void consume_clumsily(struct kshelf_queue *queue, unsigned int *seen, unsigned int seed)
{
	void *bad = bad_pointer();
	unsigned int number = 0;
	ssize_t ret;

	do {
		void *buf = rand_r(&seed) % 4 ? &number : bad;

		ret = kshelf_queue_pop(queue, buf, sizeof(number), 1 + rand_r(&seed) % KSHELF_MSEC);
		if (ret >= 0)
			__atomic_add_fetch(&seen[number], 1, __ATOMIC_RELAXED);
		else
			expect_true(ret == -EINTR || ret == -ETIMEDOUT || ret == -EFAULT ||
				    ret == -EPIPE);
	} while (ret != -EPIPE);
}

static void an_interrupted_waiter_swallows_nothing(void **state)
{
	enum { COUNT = 300 };
	unsigned int *seen = new_pages(COUNT * sizeof(*seen)), seed = 1;
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t consumers[2];

	catch_signal(0);
	for (size_t i = 0; i < ARRAY_SIZE(consumers); i++) {
		in_child(consumers[i])
			consume_clumsily(queue, seen, i);
	}
	for (unsigned int number = 0; number < COUNT; number++) {
		kill(consumers[rand_r(&seed) % 2], SIGUSR1);
		expect(kshelf_queue_push(queue, 0, &number, sizeof(number), NULL), 0);
		kill(consumers[rand_r(&seed) % 2], SIGUSR1);
		sleep_ns(rand_r(&seed) % KSHELF_MSEC);
	}
	expect(kshelf_queue_seal(queue), 0);
	for (size_t i = 0; i < ARRAY_SIZE(consumers); i++)
		join(consumers[i]);
	for (size_t number = 0; number < COUNT; number++)
		expect(seen[number], 1);
}

enum { THREAD_PUSHES = 200 };

static void *push_numbers(void *queue)
{
	struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };

	for (int number = 1; number <= THREAD_PUSHES; number++) {
		if (queue_io(queue, NULL, &io, PUSH, .value = KSHELF_PTR(&number),
			     .len = sizeof(number)))
			break;
	}
	return NULL;
}

static void threads_share_a_handle(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pthread_t threads[3];
	int number, sum = 0;

	set_capacity(queue, 4);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		expect(pthread_create(&threads[i], NULL, push_numbers, queue), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads) * THREAD_PUSHES; i++) {
		expect(kshelf_queue_pop(queue, &number, sizeof(number), KSHELF_FOREVER),
		       sizeof(number));
		sum += number;
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		expect(pthread_join(threads[i], NULL), 0);
	expect(sum, ARRAY_SIZE(threads) * THREAD_PUSHES * (THREAD_PUSHES + 1) / 2);
	expect_within(queue_stats(queue).high_water, 1, 4);
}

static void the_kernel_never_restarts_a_call_that_has_acked(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;
	pid_t worker;

	push(queue, 0, "a");
	expect_text(reserve(queue, HOUR, 0, &job), "a");
	catch_signal(SA_RESTART);
	in_child(worker) {
		struct kshelf_io io = { .wait_ns = HOUR };

		expect(queue_io(queue, &job, &io, ACK_RESERVE, JOB(job), .lease_ns = HOUR), -EINTR);
		expect(job.flags, KSHELF_REPLY_ACKED);
		expect_within(io.wait_ns, 1, HOUR - 1);
	}
	await(queue_stats(queue).waiting_consumers);
	kill(worker, SIGUSR1);
	join(worker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(consumers_are_served_in_arrival_order),
		TEST(pushers_are_served_in_arrival_order),
		TEST(a_burst_wakes_as_many_as_it_can_serve),
		TEST(one_blocked_pusher_does_not_block_the_rest),
		TEST(a_pusher_that_fits_is_served_behind_many_that_do_not),
		TEST(whatever_makes_room_wakes_a_pusher),
		TEST(readiness_by_time_wakes_a_waiter),
		TEST(a_wait_that_ends_gives_the_reason),
		TEST(a_seal_wakes_pushers_and_draining_wakes_consumers),
		TEST(a_waiter_that_does_not_take_the_entry_passes_it_on),
		TEST(a_signal_ends_a_wait_with_the_time_left),
		TEST(a_wake_up_does_not_restart_the_timeout),
		TEST(a_stopped_waiter_waits_on_when_continued),
		TEST(an_ack_stands_when_the_wait_after_it_ends),
		TEST(an_ack_and_reserve_waits_on_after_a_freezer_a_stop_or_a_restart),
		TEST(an_interrupted_waiter_swallows_nothing),
		TEST(threads_share_a_handle),
		TEST(the_kernel_never_restarts_a_call_that_has_acked),
	};

	return RUN_SUITE(tests);
}
