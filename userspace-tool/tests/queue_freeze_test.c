// SPDX-License-Identifier: GPL-2.0-only
/* A queue that stands still: frozen for a dump, or paused by its operator. */
#include <poll.h>
#include <sys/epoll.h>

#include "support/queues.h"

#define PATIENCE_MS 20000

static struct kshelf_queue *freezer;

static void freeze_jobs(void)
{
	freezer = open_queue("jobs", ALL_RIGHTS);
	expect(kshelf_freeze(object_of(freezer)), 0);
}

/* A child whose @op, which asks for no wait, is held up and gives @result in the end. */
static pid_t start_held_up(struct kshelf_queue *queue, struct kshelf_queue_op op, int result)
{
	char buf[16];
	struct kshelf_io io = { .buf = buf, .size = sizeof(buf) };
	pid_t child;

	in_child(child) {
		kshelf_queue_close(freezer);
		expect(kshelf_queue_op_ex(queue, &op, NULL, &io), result);
	}
	await_blocked(child);
	return child;
}

static void changes_wait_and_then_go_on_as_if_nothing_had_happened(void **state)
{
	for (int thaw = 0; thaw < 2; thaw++) {
		struct kshelf_queue *queue = new_queue("jobs");
		uint64_t acked = push(queue, 0, "acked"), cancelled = push(queue, 9, "cancelled");
		struct kshelf_queue_reply job = take(queue, "acked", HOUR);
		pid_t children[4];

		set_case("%s", thaw ? "thaw" : "close");
		push(queue, 0, "popped");
		freeze_jobs();
		children[0] = start_held_up(queue, QUEUE_OP(PUSH, VALUE("new"), .priority = 1), 0);
		children[1] = start_held_up(queue, QUEUE_OP(POP), strlen("popped"));
		children[2] = start_held_up(queue, QUEUE_OP(ACK, JOB(job)), 0);
		children[3] = start_held_up(queue, QUEUE_OP(CANCEL, .id = cancelled), 0);
		expect_text(listed_values(queue, 0), "acked cancelled popped");
		if (thaw)
			expect(kshelf_thaw(object_of(freezer)), 0);
		else
			kshelf_queue_close(freezer);
		for (size_t i = 0; i < ARRAY_SIZE(children); i++)
			join(children[i]);
		expect(status_of(queue, acked).state, KSHELF_DONE);
		expect_text(drain(queue), "new");
		expect(queue_stats(queue).frozen, 0);
	}
}

static void a_frozen_queue_can_be_read_and_not_changed_by_its_freezer(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	uint64_t done = push(queue, 0, "a"), ready = push(queue, 0, "b");

	complete_next(queue, "a", "result");
	freeze_jobs();
	expect(queue_stats(queue).frozen, 1);
	expect_text(peek(queue, 0), "b");
	expect_text(wait_for(queue, done, 0, NULL), "result");
	expect_text(wait_for(queue, ready, MOMENT, NULL), "ETIMEDOUT");
	expect(try_push(freezer, 0, "c"), -EBUSY);
	expect_text(pop(freezer, KSHELF_FOREVER), "EBUSY");
	expect(kshelf_queue_seal(freezer), -EBUSY);
	expect(kshelf_queue_pause(freezer), -EBUSY);
	expect(kshelf_freeze(object_of(queue)), -EBUSY);
	expect_text(listed_values(freezer, 0), "b");
}

static void a_push_that_waited_out_a_removal_is_not_acknowledged(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t pusher;

	freeze_jobs();
	pusher = start_held_up(queue, QUEUE_OP(PUSH, VALUE("a")), -EIDRM);
	expect(kshelf_remove(object_of(freezer), 0), 0);
	join(pusher);
}

static void a_signal_ends_the_wait_for_a_thaw_with_nothing_done(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t pusher;

	freeze_jobs();
	catch_signal(0);
	pusher = start_held_up(queue, QUEUE_OP(PUSH, VALUE("a")), -EINTR);
	kill(pusher, SIGUSR1);
	join(pusher);
	expect(kshelf_thaw(object_of(freezer)), 0);
	expect(queue_stats(queue).pushed, 0);
}

static void a_lease_does_not_run_out_while_its_worker_cannot_extend_it(void **state)
{
	uint64_t lease_ns = 5 * MOMENT, start, frozen, thawing;
	struct kshelf_queue_reply job;
	struct kshelf_queue *queue;

	/* On a slow machine the lease can end before the freeze. */
	for (;; lease_ns *= 2) {
		queue = new_queue("jobs");
		push(queue, 0, "a");
		start = now_ns();
		job = take(queue, "a", lease_ns);
		freeze_jobs();
		frozen = now_ns();
		if (frozen - start < lease_ns)
			break;
		expect(kshelf_remove(object_of(freezer), 0), 0);
	}
	sleep_ns(lease_ns);
	expect(status_of(queue, job.id).state, KSHELF_RESERVED);
	thawing = now_ns();
	expect(kshelf_thaw(object_of(freezer)), 0);
	expect(take(queue, "a", HOUR).attempts, 2);
	/* The worker still had what was left of its lease at the freeze. */
	expect_true(now_ns() - start >= lease_ns + (thawing - frozen));
}

static void those_who_waited_before_the_freeze_are_served_after_it(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t worker, consumer, pusher;

	set_capacity(queue, 1);
	push(queue, 0, "a");
	in_child(worker) {
		take(open_queue("jobs", KSHELF_READ), "a", HOUR);
		raise(SIGSTOP);
	}
	await(process_state(worker) == 'T');
	consumer = start_pop(queue, "a");
	pusher = start_push(queue, QUEUE_OP(PUSH, VALUE("b")), 0);
	freeze_jobs();
	kill_child(worker);
	sleep_ns(MOMENT);
	expect_text(listed_values(freezer, 0), "a");
	expect(queue_stats(freezer).popped, 0);
	expect(kshelf_thaw(object_of(freezer)), 0);
	join(consumer);
	join(pusher);
	expect_text(drain(queue), "b");
}

static void a_pause_stops_deliveries_and_nothing_else(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply first, second;
	char buf[8];

	push(queue, 0, "a");
	push(queue, 0, "b");
	first = take(queue, "a", HOUR);
	second = take(queue, "b", HOUR);
	expect(kshelf_queue_pause(queue), 0);
	expect(kshelf_queue_pause(queue), 0);
	expect(queue_stats(queue).paused, 1);
	push(queue, 0, "c");
	expect(kshelf_queue_extend(queue, &second, HOUR), 0);
	expect(kshelf_queue_release(queue, &second, 0, 0), 0);
	expect(kshelf_queue_ack_reserve(queue, buf, sizeof(buf), HOUR, 0, &first), -EAGAIN);
	expect(first.flags, KSHELF_REPLY_ACKED);
	expect_text(pop(queue, 0), "EAGAIN");
	expect_text(reserve(queue, HOUR, MOMENT, &first), "ETIMEDOUT");
	expect_text(wait_for(queue, 0, 0, NULL), "EAGAIN");
	expect(queue_stats(queue).ready, 2);
	expect(kshelf_queue_resume(queue), 0);
	expect(queue_stats(queue).paused, 0);
	expect_text(drain(queue), "b c");
}

static void a_resume_serves_the_waiters_in_order(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t first = start_pop(queue, "a"), second, third;

	expect(kshelf_queue_pause(queue), 0);
	push(queue, 1, "b");
	push(queue, 0, "a");
	/* A sealed queue is not drained while entries wait behind the pause. */
	expect(kshelf_queue_seal(queue), 0);
	second = start_pop(queue, "b");
	third = start_pop(queue, "EPIPE");
	expect(queue_stats(queue).waiting_consumers, 3);
	expect(kshelf_queue_resume(queue), 0);
	join(first);
	join(second);
	join(third);
}

static void a_paused_queue_is_not_readable_until_it_resumes(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	expect(kshelf_queue_pause(queue), 0);
	push(queue, 0, "a");
	expect(poll_now(kshelf_queue_fd(queue)), POLLOUT);
	expect(epoll_ctl(epoll, EPOLL_CTL_ADD, kshelf_queue_fd(queue), &event), 0);
	expect(kshelf_queue_resume(queue), 0);
	expect(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
	expect(event.events, EPOLLIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(changes_wait_and_then_go_on_as_if_nothing_had_happened),
		TEST(a_frozen_queue_can_be_read_and_not_changed_by_its_freezer),
		TEST(a_push_that_waited_out_a_removal_is_not_acknowledged),
		TEST(a_signal_ends_the_wait_for_a_thaw_with_nothing_done),
		TEST(a_lease_does_not_run_out_while_its_worker_cannot_extend_it),
		TEST(those_who_waited_before_the_freeze_are_served_after_it),
		TEST(a_pause_stops_deliveries_and_nothing_else),
		TEST(a_resume_serves_the_waiters_in_order),
		TEST(a_paused_queue_is_not_readable_until_it_resumes),
	};

	return RUN_SUITE(tests);
}
