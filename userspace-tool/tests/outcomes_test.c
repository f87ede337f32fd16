// SPDX-License-Identifier: GPL-2.0-only
/* Asking what has become of an entry: at once, by waiting, and from an event loop. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "support/queues.h"

#define PATIENCE_MS 20000

enum way { ACK, EXPIRE, DISPLACE, CANCEL, FLUSH, FAIL, LOSE_LEASE, CLOSE, WAYS };

static const unsigned int states[WAYS] = {
	KSHELF_DONE, KSHELF_EXPIRED, KSHELF_DISPLACED, KSHELF_CANCELLED, KSHELF_FLUSHED,
	KSHELF_DEAD, KSHELF_DEAD, KSHELF_DEAD,
};

static const char *note_after(enum way way)
{
	return way == ACK ? "result" : way == FAIL ? "reason" : "";
}

/* A queue called "jobs" that holds just one entry, which has one attempt. */
static struct kshelf_queue *one_job(enum way way, uint64_t *id)
{
	struct kshelf_queue *queue = new_queue("jobs");

	set_case("way %d", way);
	expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	set_capacity(queue, 1);
	set_max_attempts(queue, 1);
	*id = push_with(queue, VALUE("job"), .flags = KSHELF_PUSH_TTL,
			.ttl_ns = way == EXPIRE ? 10 * MOMENT : HOUR).id;
	return queue;
}

/* What comes with time is left to the queue's own timer: no further call prompts it. */
static void end_job(struct kshelf_queue *queue, uint64_t id, enum way way)
{
	struct kshelf_queue *worker = open_queue("jobs", KSHELF_READ);

	if (way == ACK)
		complete_next(worker, "job", "result");
	else if (way == DISPLACE)
		push_with(queue, .priority = -1, .flags = KSHELF_PUSH_TTL, .ttl_ns = MOMENT);
	else if (way == CANCEL)
		expect(kshelf_queue_cancel(queue, id), 0);
	else if (way == FLUSH)
		expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	else if (way == FAIL)
		fail_next(worker, "job", 1, "reason");
	else if (way != EXPIRE)
		take(worker, "job", way == LOSE_LEASE ? MOMENT : HOUR);
	if (way != LOSE_LEASE)
		kshelf_queue_close(worker);
}

static pid_t start_wait(struct kshelf_queue *queue, uint64_t id, unsigned int state,
			const char *note)
{
	struct kshelf_queue_reply reply;
	pid_t child;

	in_child(child) {
		expect_text(wait_for(queue, id, KSHELF_FOREVER, &reply), note);
		expect(reply.state, state);
	}
	/* Unless its entry has expired already. */
	await(strchr("SZ", process_state(child)));
	return child;
}

static int watch(struct kshelf_queue *queue, uint64_t id)
{
	int fd = kshelf_queue_watch(queue, id);

	expect(fd < 0 ? fd : 0, 0);
	return fd;
}

static bool is_readable(int fd)
{
	return poll_now(fd) & POLLIN;
}

static void status_follows_a_job_through_its_life(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_for(queue, 7, -3, "a");
	struct kshelf_queue_reply job, reply = status_of(queue, id);

	expect(reply.state, KSHELF_READY);
	expect(reply.priority, -3);
	expect(reply.tenant, 7);
	expect(reply.attempts, 0);
	job = take(queue, "a", HOUR);
	reply = status_of(queue, id);
	expect(reply.state, KSHELF_RESERVED);
	expect(reply.attempts, 1);
	/* With the token, whoever may ask could end the job. */
	expect(reply.token, 0);
	expect(queue_item(queue, id).pid, getpid());
	expect(kshelf_queue_release(queue, &job, HOUR, 4), 0);
	expect(status_of(queue, id).state, KSHELF_DELAYED);
	expect(status_of(queue, id).status, 4);
	expect(queue_item(queue, id).pid, 0);
	expect_text(note_of(queue, 0), "ENOENT");
	expect_text(note_of(queue, id + 1), "ENOENT");
	expect_text(wait_for(queue, id + 1, KSHELF_FOREVER, NULL), "ENOENT");
	expect(kshelf_queue_watch(queue, id + 1), -ENOENT);
}

static void a_wait_works_whether_the_job_ends_before_or_during_it(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		uint64_t id;
		struct kshelf_queue *queue = one_job(way, &id);
		pid_t first = start_wait(queue, id, states[way], note_after(way));
		pid_t second = start_wait(queue, id, states[way], note_after(way));
		struct kshelf_queue_reply reply;

		end_job(queue, id, way);
		join(first);
		join(second);
		expect_text(wait_for(queue, id, 0, &reply), note_after(way));
		expect(reply.id, id);
		expect(reply.state, states[way]);
	}
}

static void a_wait_outlasts_failed_attempts_and_other_jobs(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 1, "mine");
	pid_t waiter = start_wait(queue, id, KSHELF_DONE, "my result");

	push(queue, 0, "other");
	complete_next(queue, "other", "another result");
	fail_next(queue, "mine", 1, "not yet");
	take(queue, "mine", 1);
	expect(kshelf_queue_reprioritize(queue, id, 2), 0);
	expect(queue_stats(queue).waiting_consumers, 0);
	complete_next(queue, "mine", "my result");
	join(waiter);
}

static void a_waiter_gets_the_result_even_if_no_record_is_kept(void **state)
{
	struct kshelf_queue *queue = queue_with(NULL, .fields = KSHELF_SET_KEEP);
	uint64_t id = push(queue, 0, "a");
	pid_t waiter = start_wait(queue, id, KSHELF_DONE, "result");

	complete_next(queue, "a", "result");
	join(waiter);
	expect_text(wait_for(queue, id, KSHELF_FOREVER, NULL), "ENOENT");
}

static void a_pop_or_a_removal_ends_a_wait(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	uint64_t popped = push(queue, 0, "a"), removed = push(queue, 0, "b");
	pid_t waiters[] = {
		start_wait(queue, popped, 0, "ENOENT"),
		start_wait(queue, removed, 0, "EIDRM"),
		start_wait(queue, 0, 0, "EIDRM"),
	};
	int fds[] = { watch(queue, popped), watch(queue, removed), watch(queue, 0) };

	expect_text(pop(queue, 0), "a");
	join(waiters[0]);
	expect_true(is_readable(fds[0]) && !is_readable(fds[1]) && !is_readable(fds[2]));
	expect(kshelf_remove(object_of(queue), 0), 0);
	join(waiters[1]);
	join(waiters[2]);
	expect_true(is_readable(fds[1]) && is_readable(fds[2]));
}

static void a_wait_ends_with_its_time_or_a_signal(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	const uint64_t ids[] = { push(queue, 0, "a"), 0 };

	catch_signal(0);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct kshelf_io io = { .wait_ns = HOUR };
		uint64_t start = now_ns();
		pid_t waiter;

		expect_text(wait_for(queue, ids[i], 0, NULL), "EAGAIN");
		expect_text(wait_for(queue, ids[i], MOMENT, NULL), "ETIMEDOUT");
		expect_true(now_ns() - start >= MOMENT);
		in_child(waiter) {
			expect(queue_io(queue, NULL, &io, AWAIT, .id = ids[i]), -EINTR);
			expect_within(io.wait_ns, HOUR / 2, HOUR - 1);
		}
		await_blocked(waiter);
		kill(waiter, SIGUSR1);
		join(waiter);
		kill_child(start_wait(queue, ids[i], 0, "never"));
	}
	complete_next(queue, "a", "for nobody");
}

static void a_short_buffer_tells_the_room_that_a_note_needs(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply reply;
	pid_t waiter;
	char buf[5];

	in_child(waiter) {
		expect(kshelf_queue_wait(queue, id, buf, 5, KSHELF_FOREVER, &reply), -EMSGSIZE);
		expect(reply.outcome.len, 6);
	}
	await_blocked(waiter);
	complete_next(queue, "a", "result");
	join(waiter);
	expect(kshelf_queue_status(queue, id, buf, 5, &reply), -EMSGSIZE);
	expect(reply.outcome.len, 6);
	expect(kshelf_queue_wait(queue, id, NULL, 0, 0, &reply), 6);
	expect_text(note_of(queue, id), "result");
}

static void with_no_id_a_wait_lasts_while_anything_is_left_to_do(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;
	uint64_t delayed;

	push_dead(queue, 0, "dead");
	expect_text(wait_for(queue, 0, 0, NULL), "");
	push(queue, 0, "a");
	expect_text(wait_for(queue, 0, 0, NULL), "EAGAIN");
	job = take(queue, "a", HOUR);
	expect_text(wait_for(queue, 0, 0, NULL), "EAGAIN");
	delayed = push_with(queue, .delay_ns = HOUR).id;
	expect(kshelf_queue_ack(queue, &job), 0);
	expect_text(wait_for(queue, 0, 0, NULL), "EAGAIN");
	expect(kshelf_queue_cancel(queue, delayed), 0);
	expect_text(wait_for(queue, 0, 0, NULL), "");
}

static void whatever_ends_the_last_job_ends_the_wait_for_all(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		uint64_t id;
		struct kshelf_queue *queue = one_job(way, &id);
		pid_t waiter = start_wait(queue, 0, 0, "");

		end_job(queue, id, way);
		join(waiter);
	}
}

static void a_tenant_that_may_only_push_can_ask_about_its_own(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	struct kshelf_queue *alices = open_as(ALICE, "jobs", KSHELF_WRITE);
	struct kshelf_queue *bobs = open_as(BOB, "jobs", KSHELF_WRITE);
	uint64_t id = push(alices, 0, "a");
	pid_t waiter = start_wait(alices, id, KSHELF_DONE, "secret");
	int fd = watch(alices, id);

	expect(status_of(alices, id).state, KSHELF_READY);
	for (int done = 0; done < 2; done++) {
		struct kshelf_queue_reply reply;

		expect_text(note_of(bobs, id), "EACCES");
		expect_text(wait_for(bobs, id, KSHELF_FOREVER, &reply), "EACCES");
		expect(reply.state | reply.tenant | reply.attempts | reply.outcome.len, 0);
		expect(kshelf_queue_watch(bobs, id), -EACCES);
		if (!done)
			complete_next(queue, "a", "secret");
	}
	join(waiter);
	expect_true(is_readable(fd));
	expect_text(note_of(alices, id), "secret");
	expect_text(note_of(open_as(BOB, "jobs", KSHELF_READ), id), "secret");
}

static void a_batch_asks_about_many_at_once(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	const uint64_t a = push(queue, 0, "a"), b = push(queue, 0, "b"), c = push(queue, 0, "c");
	const struct kshelf_queue_op ops[] = {
		QUEUE_OP(AWAIT, .id = b), QUEUE_OP(AWAIT, .id = c), QUEUE_OP(STATUS, .id = c),
		QUEUE_OP(STATUS, .id = b, .flags = KSHELF_NO_NOTE), QUEUE_OP(STATUS, .id = a),
	};
	struct kshelf_queue_reply replies[ARRAY_SIZE(ops)];
	char buf[6];
	struct kshelf_io io = { .buf = buf, .size = sizeof(buf), .wait_ns = KSHELF_FOREVER };

	complete_next(queue, "a", "one");
	complete_next(queue, "b", "two");
	expect(kshelf_queue_op_batch(queue, ops, replies, ARRAY_SIZE(ops), &io), ARRAY_SIZE(ops));
	expect_bytes(buf, "twoone", 6);
	expect(replies[1].outcome.error, -EAGAIN);
	expect(replies[2].state, KSHELF_READY);
	expect(replies[3].outcome.len, 3);
	expect(replies[4].outcome.offset, 3);
}

static void an_event_loop_sees_every_end(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		uint64_t id;
		struct kshelf_queue *queue = one_job(way, &id);
		const int fds[] = { watch(queue, id), watch(queue, 0) };
		struct epoll_event event = { .events = EPOLLIN | EPOLLET | EPOLLONESHOT };
		int epoll = epoll_create1(EPOLL_CLOEXEC);

		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			expect(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event), 0);
		expect_true(way == EXPIRE || !epoll_wait(epoll, &event, 1, 0));
		end_job(queue, id, way);
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
			expect(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
			expect_true(event.events & EPOLLIN);
		}
		expect_text(wait_for(queue, id, 0, NULL), note_after(way));
		expect_true(is_readable(watch(queue, id)) && is_readable(watch(queue, 0)));
	}
}

static void a_watch_stays_readable_when_the_job_is_retried(void **state)
{
	uint64_t id;
	struct kshelf_queue *queue = one_job(FAIL, &id);
	int own = watch(queue, id), all = watch(queue, 0);

	end_job(queue, id, FAIL);
	expect(kshelf_queue_retry(queue, id), 0);
	expect_true(is_readable(own) && is_readable(all));
	expect_true(!is_readable(watch(queue, id)) && !is_readable(watch(queue, 0)));
}

static void each_of_many_watches_fires_for_its_own_job(void **state)
{
	enum { COUNT = 300 };
	struct kshelf_queue *queue = new_queue(NULL);
	int epoll = epoll_create1(EPOLL_CLOEXEC), fds[COUNT];
	struct epoll_event events[COUNT];
	uint64_t ids[COUNT];

	for (int i = 0; i < COUNT; i++) {
		events[0] = (struct epoll_event){ .events = EPOLLIN, .data.u32 = i };
		ids[i] = push(queue, 0, "job");
		fds[i] = watch(queue, ids[i]);
		expect(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], events), 0);
	}
	for (int i = 0; i < COUNT; i++) {
		/* The step and the count have no common factor. */
		int next = i * 7 % COUNT;

		expect(kshelf_queue_cancel(queue, ids[next]), 0);
		expect(epoll_wait(epoll, events, COUNT, PATIENCE_MS), 1);
		expect(events[0].data.u32, next);
		close(fds[next]);
	}
}

static void one_end_wakes_any_number_of_watches(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	int fds[600];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = watch(queue, i % 2 ? id : 0);
	complete_next(queue, "a", "");
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		await(is_readable(fds[i]));
}

static void a_watch_and_its_handle_close_in_either_order(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs"), *worker = open_queue("jobs", KSHELF_READ);
	uint64_t id = push(queue, 0, "a");
	int fd = watch(worker, id);

	expect(fcntl(fd, F_GETFD), FD_CLOEXEC);
	close(watch(worker, id));
	take(worker, "a", HOUR);
	kshelf_queue_close(worker);
	expect(status_of(queue, id).state, KSHELF_READY);
	expect_true(!is_readable(fd));
	complete_next(queue, "a", "");
	expect_true(is_readable(fd));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(status_follows_a_job_through_its_life),
		TEST(a_wait_works_whether_the_job_ends_before_or_during_it),
		TEST(a_wait_outlasts_failed_attempts_and_other_jobs),
		TEST(a_waiter_gets_the_result_even_if_no_record_is_kept),
		TEST(a_pop_or_a_removal_ends_a_wait),
		TEST(a_wait_ends_with_its_time_or_a_signal),
		TEST(a_short_buffer_tells_the_room_that_a_note_needs),
		TEST(with_no_id_a_wait_lasts_while_anything_is_left_to_do),
		TEST(whatever_ends_the_last_job_ends_the_wait_for_all),
		TEST(a_tenant_that_may_only_push_can_ask_about_its_own),
		TEST(a_batch_asks_about_many_at_once),
		TEST(an_event_loop_sees_every_end),
		TEST(a_watch_stays_readable_when_the_job_is_retried),
		TEST(each_of_many_watches_fires_for_its_own_job),
		TEST(one_end_wakes_any_number_of_watches),
		TEST(a_watch_and_its_handle_close_in_either_order),
	};

	return RUN_SUITE(tests);
}
