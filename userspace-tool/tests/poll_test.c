// SPDX-License-Identifier: GPL-2.0-only
/* A queue's handle under poll and edge-triggered epoll. */
#include <poll.h>
#include <sys/epoll.h>

#include "support/objects.h"

#define PATIENCE_MS 20000

static int events(struct kshelf_queue *queue)
{
	return poll_now(kshelf_queue_fd(queue));
}

static int watch_edges(struct kshelf_queue *queue, uint32_t wanted)
{
	struct epoll_event event = { .events = wanted | EPOLLET };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	expect(epoll_ctl(epoll, EPOLL_CTL_ADD, kshelf_queue_fd(queue), &event), 0);
	return epoll;
}

static uint32_t next_edge(int epoll, int timeout_ms)
{
	struct epoll_event event = { 0 };

	expect_true(epoll_wait(epoll, &event, 1, timeout_ms) >= 0);
	return event.events;
}

static void poll_tells_what_would_succeed(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job;

	expect(events(queue), POLLOUT);
	expect(queue_do(queue, NULL, PUSH, .delay_ns = HOUR), 0);
	expect(events(queue), POLLOUT);
	push(queue, 0, "a");
	expect(events(queue), POLLIN | POLLOUT);
	set_capacity(queue, 2);
	expect(events(queue), POLLIN);
	expect_text(reserve(queue, HOUR, 0, &job), "a");
	expect(events(queue), 0);
	expect(kshelf_queue_ack(queue, &job), 0);
	expect(events(queue), POLLOUT);
	set_max_bytes(queue, KSHELF_QUEUE_OVERHEAD + 1);
	expect(events(queue), 0);
}

static void an_expired_entry_is_not_readable(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 1);
	expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = MOMENT), 0);
	sleep_ns(MOMENT);
	expect(events(queue), POLLOUT);
}

static void writable_follows_the_quota_of_the_handle(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs"), *alices;

	set_mode(queue, 0666);
	become(ALICE);
	alices = open_queue("root/jobs", READ_WRITE);
	set_quota(queue, .tenant = ALICE, ENTRY_QUOTA(1));
	push(alices, 0, "a");
	expect(events(alices), POLLIN);
	expect(events(queue), POLLIN | POLLOUT);
}

static void records_do_not_keep_a_queue_from_being_writable(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 16);
	set_max_bytes(queue, 16UL * KSHELF_QUEUE_OVERHEAD);
	for (int i = 0; i < 15; i++)
		push(queue, 0, "");
	expect(kshelf_queue_cancel(queue, push(queue, 0, "")), 0);
	expect(queue_stats(queue).records, 1);
	expect(events(queue), POLLIN | POLLOUT);
}

static void drained_and_removed_queues_hang_up(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	int epoll = watch_edges(queue, 0);

	push(queue, 0, "a");
	expect(kshelf_queue_seal(queue), 0);
	expect(events(queue), POLLIN);
	expect(next_edge(epoll, 0), 0);
	expect_text(pop(queue, 0), "a");
	expect(next_edge(epoll, PATIENCE_MS), EPOLLHUP);
	expect(events(queue), POLLHUP);
	expect(kshelf_queue_unseal(queue), 0);
	expect(events(queue), POLLOUT);
	expect(kshelf_remove(object_of(queue), 0), 0);
	expect_true(next_edge(epoll, PATIENCE_MS) & EPOLLHUP);
	expect(events(queue) & ~POLLERR, POLLHUP);
}

static void every_way_to_become_readable_is_an_edge(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs"), *worker = open_queue("jobs", KSHELF_READ);
	int epoll = watch_edges(queue, EPOLLIN);
	struct kshelf_queue_reply job;

	expect(next_edge(epoll, 0), 0);
	for (int i = 0; i < 3; i++) {
		push(queue, 0, "a");
		expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
		expect(next_edge(epoll, 0), 0);
		expect_text(drain(queue), "a");
	}
	expect(queue_do(queue, NULL, PUSH, VALUE("b"), .delay_ns = MOMENT), 0);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
	expect_text(reserve(worker, MOMENT, 0, &job), "b");
	expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
	expect_text(reserve(worker, HOUR, 0, &job), "b");
	expect(kshelf_queue_release(worker, &job, 0, 0), 0);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
	expect_text(reserve(worker, HOUR, 0, &job), "b");
	kshelf_queue_close(worker);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);

	expect_text(drain(queue), "b");
	expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_DEAD), 0);
	expect(next_edge(epoll, 0), 0);
	expect(kshelf_queue_retry_all(queue, NULL), 0);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
}

static void every_way_to_become_writable_is_an_edge(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	int epoll;

	set_capacity(queue, 0);
	epoll = watch_edges(queue, EPOLLOUT);
	expect(next_edge(epoll, 0), 0);
	set_capacity(queue, 1);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);
	for (int i = 0; i < 3; i++) {
		push(queue, 0, "a");
		expect(next_edge(epoll, 0), 0);
		expect_text(pop(queue, 0), "a");
		expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);
	}
	expect(queue_do(queue, NULL, PUSH, .flags = KSHELF_PUSH_TTL, .ttl_ns = MOMENT), 0);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);

	set_capacity(queue, 9);
	set_quota(queue, ENTRY_QUOTA(1));
	push(queue, 0, "a");
	expect(next_edge(epoll, 0), 0);
	expect_text(pop(queue, 0), "a");
	expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);
	push(queue, 0, "a");
	set_quota(queue, ENTRY_QUOTA(2));
	expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);
	expect(kshelf_queue_seal(queue), 0);
	expect(next_edge(epoll, 0), 0);
	expect(kshelf_queue_unseal(queue), 0);
	expect(next_edge(epoll, PATIENCE_MS), EPOLLOUT);
}

static void a_poller_that_comes_after_a_delay_began_is_woken(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct pollfd poller = { .fd = kshelf_queue_fd(queue), .events = POLLIN };
	uint64_t start = now_ns();

	expect(queue_do(queue, NULL, PUSH, .delay_ns = 5 * MOMENT), 0);
	expect(poll(&poller, 1, -1), 1);
	expect_true(now_ns() - start >= 5 * MOMENT);
}

static void a_batch_wakes_an_exclusive_poller_for_each_entry(void **state)
{
	const struct kshelf_queue_op pushes[] = { QUEUE_OP(PUSH), QUEUE_OP(PUSH), QUEUE_OP(PUSH) };
	struct kshelf_queue_reply replies[ARRAY_SIZE(pushes)];
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t pollers[ARRAY_SIZE(pushes)];

	/* The first push of a tenant may run apart from the rest of its batch. */
	push(queue, 0, "a");
	expect_text(pop(queue, 0), "a");
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++) {
		in_child(pollers[i]) {
			int epoll = watch_edges(queue, EPOLLIN | EPOLLEXCLUSIVE);

			expect(next_edge(epoll, PATIENCE_MS), EPOLLIN);
		}
		await_blocked(pollers[i]);
	}
	expect(kshelf_queue_op_batch(queue, pushes, replies, ARRAY_SIZE(pushes), NULL),
	       ARRAY_SIZE(pushes));
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++)
		join(pollers[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(poll_tells_what_would_succeed),
		TEST(an_expired_entry_is_not_readable),
		TEST(writable_follows_the_quota_of_the_handle),
		TEST(records_do_not_keep_a_queue_from_being_writable),
		TEST(drained_and_removed_queues_hang_up),
		TEST(every_way_to_become_readable_is_an_edge),
		TEST(every_way_to_become_writable_is_an_edge),
		TEST(a_poller_that_comes_after_a_delay_began_is_woken),
		TEST(a_batch_wakes_an_exclusive_poller_for_each_entry),
	};

	return RUN_SUITE(tests);
}
