// SPDX-License-Identifier: GPL-2.0-only
/* Reserved entries: leases, tokens, attempts, and workers that die. */
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/queues.h"

/* A child that reserves from "jobs" on a handle of its own, and never finishes. */
static pid_t start_worker(const char *value, uint64_t lease_ns)
{
	pid_t worker;

	in_child(worker) {
		take(open_queue("jobs", KSHELF_READ), value, lease_ns);
		raise(SIGSTOP);
	}
	await(process_state(worker) == 'T');
	return worker;
}

static void an_ack_removes_the_job_once(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 3, "a");
	struct kshelf_queue_reply job = take(queue, "a", HOUR);

	expect(job.id, id);
	expect(job.priority, 3);
	expect(queue_item(queue, id).state, KSHELF_RESERVED);
	expect_text(pop(queue, 0), "EAGAIN");
	expect(kshelf_queue_cancel(queue, id), -EBUSY);
	expect(kshelf_queue_reprioritize(queue, id, 0), -EBUSY);
	expect(queue_do(queue, NULL, ACK, .id = id, .token = job.token + 1), -ESTALE);
	expect(kshelf_queue_ack(queue, &job), 0);
	expect(kshelf_queue_ack(queue, &job), -ESTALE);
	expect(queue_stats(queue).acked, 1);
	expect(queue_stats(queue).bytes, 0);
}

static void a_returned_job_keeps_its_place_and_priority(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");

	for (int way = 0; way < 3; way++) {
		struct kshelf_queue *worker = open_queue("jobs", KSHELF_READ);
		struct kshelf_queue_reply a, b;

		set_case("%s", way == 0 ? "release" : way == 1 ? "lease" : "close");
		push(queue, 10, "a");
		push(queue, 10, "b");
		push(queue, 10, "b2");
		push(queue, 25, "c");
		a = take(worker, "a", HOUR);
		b = take(worker, "b", HOUR);
		if (way == 0) {
			expect(kshelf_queue_release(worker, &a, 0, 0), 0);
			expect(kshelf_queue_release(worker, &b, 0, 0), 0);
		} else if (way == 1) {
			expect(kshelf_queue_extend(worker, &b, 1), 0);
			expect(kshelf_queue_extend(worker, &a, 1), 0);
		} else {
			kshelf_queue_close(worker);
		}
		expect_text(drain(queue), "a b b2 c");
	}
}

static void a_stopped_worker_loses_its_job_with_the_lease(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	uint64_t start = now_ns();

	push(queue, 0, "a");
	start_worker("a", 10 * MOMENT);
	expect(take(queue, "a", HOUR).attempts, 2);
	expect_true(now_ns() - start >= 10 * MOMENT);
	expect(queue_stats(queue).redelivered, 1);
}

static void a_killed_worker_loses_its_job_at_once(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t worker, next;

	push(queue, 0, "a");
	worker = start_worker("a", HOUR);
	next = start_pop(queue, "a");
	kill_child(worker);
	join(next);
}

static void a_live_process_keeps_its_job_until_the_last_close(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs"), *worker = open_queue("jobs", KSHELF_READ);
	int copy = dup(kshelf_queue_fd(worker));
	pid_t holder;

	push(queue, 0, "a");
	take(worker, "a", HOUR);
	in_child(holder)
		pause();
	kshelf_queue_close(worker);
	close(copy);
	expect_text(pop(queue, 0), "EAGAIN");
	kill_child(holder);
	expect_text(pop(queue, 0), "a");
}

static void a_job_returns_when_its_process_ends_though_the_handle_is_shared(void **state)
{
	enum { KILLED, EXITS, CLOSES_AND_EXITS, EXECS, WAYS };
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t parents = push(queue, 0, "parent's");

	take(queue, "parent's", HOUR);
	for (int way = 0; way < WAYS; way++) {
		uint64_t id = push(queue, 0, "child's");
		pid_t worker;

		set_case("way %d", way);
		in_child(worker) {
			take(queue, "child's", HOUR);
			if (way == CLOSES_AND_EXITS)
				kshelf_queue_close(queue);
			raise(SIGSTOP);
			if (way == EXECS)
				execlp("true", "true", NULL);
		}
		await(process_state(worker) == 'T');
		expect(queue_item(queue, id).pid, worker);
		expect(kill(worker, way == KILLED ? SIGKILL : SIGCONT), 0);
		expect_text(peek(queue, 20 * KSHELF_SEC), "child's");
		kill_child(worker);
		expect(status_of(queue, id).failure, KSHELF_WORKER_DIED);
		expect(status_of(queue, parents).state, KSHELF_RESERVED);
		expect_text(drain(queue), "child's");
	}
}

/* Such a process dies without closing anything. */
static void a_job_returns_when_its_process_ends_though_the_descriptors_are_shared(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job;
	pid_t worker = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (!worker) {
		reserve(queue, HOUR, 0, &job);
		_exit(0);
	}
	expect(waitpid(worker, NULL, 0), worker);
	expect_text(peek(queue, 20 * KSHELF_SEC), "a");
	expect(status_of(queue, id).failure, KSHELF_WORKER_DIED);
}

static void *take_and_end(void *queue)
{
	struct kshelf_queue_reply job;

	reserve(queue, HOUR, 0, &job);
	return NULL;
}

static void *take_and_stay(void *queue)
{
	take_and_end(queue);
	pause();
	return NULL;
}

static void a_job_belongs_to_the_process_and_not_to_its_thread(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t worker;

	push(queue, 0, "a");
	push(queue, 0, "b");
	in_child(worker) {
		pthread_t thread;

		expect(pthread_create(&thread, NULL, take_and_end, queue), 0);
		expect(pthread_join(thread, NULL), 0);
		expect(pthread_create(&thread, NULL, take_and_stay, queue), 0);
		pause();
	}
	await(queue_stats(queue).reserved == 2);
	expect(queue_stats(queue).redelivered, 0);
	kill_child(worker);
	expect_text(drain(queue), "a b");
}

static void a_close_returns_all_its_jobs_and_no_others(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs"), *worker = open_queue("jobs", KSHELF_READ);

	push(queue, 0, "mine");
	take(queue, "mine", HOUR);
	for (int i = 0; i < 200; i++) {
		push(queue, 0, "theirs");
		take(worker, "theirs", HOUR);
	}
	kshelf_queue_close(worker);
	expect(queue_stats(queue).ready, 200);
	expect(queue_stats(queue).reserved, 1);
}

static void a_slow_worker_cannot_touch_the_next_delivery(void **state)
{
	struct kshelf_queue *slow = new_queue("jobs"), *fast = open_queue("jobs", KSHELF_READ);
	struct kshelf_queue_reply late, job;

	push(slow, 0, "a");
	late = take(slow, "a", MOMENT);
	job = take(fast, "a", HOUR);
	expect(kshelf_queue_ack(slow, &late), -ESTALE);
	expect(kshelf_queue_release(slow, &late, 0, 0), -ESTALE);
	expect(kshelf_queue_extend(slow, &late, 1), -ESTALE);
	kshelf_queue_close(slow);
	expect(queue_stats(fast).reserved, 1);
	expect(kshelf_queue_ack(fast, &job), 0);
}

static void a_late_ack_is_good_until_the_next_delivery(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;

	push(queue, 0, "a");
	job = take(queue, "a", MOMENT);
	expect_text(peek(queue, KSHELF_FOREVER), "a");
	/* Neither of these delivers it. */
	expect(kshelf_queue_pop(queue, NULL, 0, 0), -EMSGSIZE);
	expect(kshelf_queue_pop(queue, bad_pointer(), 1, 0), -EFAULT);
	expect(kshelf_queue_ack(queue, &job), 0);
	expect(queue_stats(queue).entries, 0);
}

static void extend_and_release_set_the_time_and_status(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job = take(queue, "a", HOUR);

	expect(kshelf_queue_extend(queue, &job, 3 * HOUR), 0);
	expect_within(queue_item(queue, id).due_ns, 2 * HOUR, 3 * HOUR);
	expect(kshelf_queue_release(queue, &job, HOUR, -7), 0);
	expect(queue_item(queue, id).state, KSHELF_DELAYED);
	expect(queue_item(queue, id).status, -7);
	expect_within(queue_item(queue, id).due_ns, HOUR / 2, HOUR);
	expect(kshelf_queue_release(queue, &job, 0, 0), -ESTALE);
}

static void a_reserved_job_keeps_its_room_and_does_not_expire(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;
	uint64_t ttl_ns = MOMENT;

	set_capacity(queue, 1);
	/* On a slow machine the entry can expire before it is reserved. */
	do {
		ttl_ns *= 2;
		expect(queue_do(queue, NULL, PUSH, VALUE("a"), .priority = 5,
				.flags = KSHELF_PUSH_TTL, .ttl_ns = ttl_ns), 0);
	} while (strcmp(reserve(queue, HOUR, 0, &job), "a") != 0);
	sleep_ns(ttl_ns);
	expect(try_push(queue, 0, "better"), -ENOSPC);
	set_quota(queue, ENTRY_QUOTA(1));
	expect(try_push(queue, 0, "better"), -EDQUOT);
	expect(kshelf_queue_release(queue, &job, 0, 0), 0);
	expect_text(pop(queue, 0), "EAGAIN");
	expect(queue_stats(queue).entries, 0);
}

static void a_job_dies_after_its_attempts_until_retried(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job, reply;

	job = take(queue, "a", HOUR);
	expect(queue_do(queue, NULL, RELEASE, JOB(job), .flags = KSHELF_RELEASE_UNTRIED), 0);
	expect(kshelf_queue_retry(queue, id), -ENOENT);
	for (int attempt = 1; attempt <= KSHELF_DEFAULT_MAX_ATTEMPTS; attempt++) {
		job = take(queue, "a", HOUR);
		expect(job.attempts, attempt);
		expect(queue_do(queue, &reply, RELEASE, JOB(job)), 0);
		expect(reply.flags, attempt == KSHELF_DEFAULT_MAX_ATTEMPTS ? KSHELF_REPLY_DIED : 0);
	}
	expect_text(pop(queue, 0), "EAGAIN");
	expect(queue_item(queue, id).state, KSHELF_DEAD);
	expect(kshelf_queue_retry(queue, id), 0);
	expect(take(queue, "a", HOUR).attempts, 1);
}

static void crashes_and_leases_use_up_attempts_too(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	uint64_t count;

	set_max_attempts(queue, 1);
	push(queue, 0, "a");
	push(queue, 0, "b");
	kill_child(start_worker("a", HOUR));
	take(queue, "b", 1);
	expect(queue_stats(queue).dead, 2);
	expect(kshelf_queue_retry_all(queue, &count), 0);
	expect(count, 2);

	set_max_attempts(queue, 0);
	for (int i = 0; i < 2 * KSHELF_DEFAULT_MAX_ATTEMPTS; i++)
		take(queue, "a", 1);
	expect_text(drain(queue), "a b");
}

static void dead_jobs_make_way_and_are_outside_the_quota(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t oldest = push_dead(queue, 0, "older");
	struct kshelf_queue_reply reply;

	push_dead(queue, 9, "newer");
	set_capacity(queue, 2);
	set_quota(queue, ENTRY_QUOTA(1));
	expect(queue_do(queue, &reply, PUSH, VALUE("worst"), .priority = 99), 0);
	expect(reply.victim_id, oldest);
	expect(tenant_item(queue, ROOT).entries, 1);
}

static void a_restored_job_keeps_its_history(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;

	expect(queue_do(queue, &reply, PUSH, VALUE("a"), .flags = KSHELF_PUSH_HISTORY,
			.attempts = 3, .status = 42), 0);
	expect(queue_item(queue, reply.id).status, 42);
	expect(take(queue, "a", HOUR).attempts, 4);
}

static void the_ack_stands_whatever_becomes_of_the_reserve(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job, first;
	char buf[1];

	push(queue, 0, "a");
	push(queue, 0, "b");
	push(queue, 0, "long");
	job = take(queue, "a", HOUR);
	first = job;
	expect(kshelf_queue_ack_reserve(queue, buf, 1, HOUR, 0, &job), 1);
	expect(buf[0], 'b');
	expect(job.flags, KSHELF_REPLY_ACKED);
	expect(kshelf_queue_ack_reserve(queue, buf, 1, HOUR, 0, &first), -ESTALE);
	expect(first.flags, 0);
	expect(kshelf_queue_ack_reserve(queue, buf, 1, HOUR, 0, &job), -EMSGSIZE);
	expect(job.flags, KSHELF_REPLY_ACKED);
	expect(queue_stats(queue).acked, 2);
	expect_text(drain(queue), "long");
}

static void a_flush_spares_reserved_jobs(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;
	uint64_t count;

	push(queue, 0, "reserved");
	job = take(queue, "reserved", HOUR);
	for (int i = 0; i < 200; i++)
		push(queue, i % 7, "ready");
	expect(queue_do(queue, NULL, PUSH, VALUE("delayed"), .delay_ns = HOUR), 0);
	push_dead(queue, 0, "dead");
	expect(kshelf_flush(object_of(queue), KSHELF_FLUSH_DEAD, &count), 0);
	expect(count, 1);
	push_dead(queue, 0, "dead");
	expect(kshelf_flush(object_of(queue), 0, &count), 0);
	expect(count, 202);
	expect(queue_stats(queue).flushed, 203);
	expect(kshelf_queue_ack(queue, &job), 0);
}

static void a_sealed_queue_drains_after_its_last_job(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;

	push(queue, 0, "a");
	push_dead(queue, 0, "dead");
	expect(kshelf_queue_seal(queue), 0);
	expect(queue_stats(queue).sealed, 1);
	job = take(queue, "a", HOUR);
	expect_text(pop(queue, 0), "EAGAIN");
	expect(kshelf_queue_ack(queue, &job), 0);
	expect_text(pop(queue, KSHELF_FOREVER), "EPIPE");
	expect_text(peek(queue, 0), "EPIPE");
	expect_text(reserve(queue, HOUR, 0, &job), "EPIPE");
	expect(kshelf_queue_unseal(queue), 0);
	expect_text(pop(queue, 0), "EAGAIN");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_ack_removes_the_job_once),
		TEST(a_returned_job_keeps_its_place_and_priority),
		TEST(a_stopped_worker_loses_its_job_with_the_lease),
		TEST(a_killed_worker_loses_its_job_at_once),
		TEST(a_live_process_keeps_its_job_until_the_last_close),
		TEST(a_job_returns_when_its_process_ends_though_the_handle_is_shared),
		TEST(a_job_returns_when_its_process_ends_though_the_descriptors_are_shared),
		TEST(a_job_belongs_to_the_process_and_not_to_its_thread),
		TEST(a_close_returns_all_its_jobs_and_no_others),
		TEST(a_slow_worker_cannot_touch_the_next_delivery),
		TEST(a_late_ack_is_good_until_the_next_delivery),
		TEST(extend_and_release_set_the_time_and_status),
		TEST(a_reserved_job_keeps_its_room_and_does_not_expire),
		TEST(a_job_dies_after_its_attempts_until_retried),
		TEST(crashes_and_leases_use_up_attempts_too),
		TEST(dead_jobs_make_way_and_are_outside_the_quota),
		TEST(a_restored_job_keeps_its_history),
		TEST(the_ack_stands_whatever_becomes_of_the_reserve),
		TEST(a_flush_spares_reserved_jobs),
		TEST(a_sealed_queue_drains_after_its_last_job),
	};

	return RUN_SUITE(tests);
}
