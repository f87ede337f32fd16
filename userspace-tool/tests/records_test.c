// SPDX-License-Identifier: GPL-2.0-only
/* What an entry leaves when it ends or fails: its record, a result, a reason. */
#include "support/queues.h"

#define SMALL_QUEUE	(64 * 1024UL)

/* Ends the only entry of @queue, whose priority is 5 and whose TTL is @ttl_ns. */
static void end_as(struct kshelf_queue *queue, uint64_t id, unsigned int end, uint64_t ttl_ns)
{
	switch (end) {
	case KSHELF_DONE:
		complete_next(queue, "value", "");
		break;
	case KSHELF_EXPIRED:
		sleep_ns(ttl_ns);
		break;
	case KSHELF_DISPLACED:
		set_capacity(queue, 1);
		push(queue, 0, "better");
		expect_text(pop(queue, 0), "better");
		break;
	case KSHELF_CANCELLED:
		expect(kshelf_queue_cancel(queue, id), 0);
		break;
	default:
		expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	}
}

static void every_end_leaves_a_record_of_how_and_when(void **state)
{
	for (unsigned int end = KSHELF_DONE; end <= KSHELF_FLUSHED; end++) {
		uint64_t start = now_ns(), ttl_ns = end == KSHELF_EXPIRED ? MOMENT : HOUR, id;
		struct kshelf_queue *queue = new_queue(NULL);
		const struct kshelf_queue_item *item;
		const struct listing *records;

		set_case("state %u", end);
		id = push_with(queue, VALUE("value"), .priority = 5, .ttl_ns = ttl_ns, .tenant = 7,
			       .attempts = 2, .status = 42,
			       .flags = KSHELF_PUSH_TTL | KSHELF_PUSH_TENANT | KSHELF_PUSH_HISTORY).id;
		end_as(queue, id, end, ttl_ns);
		expect(status_of(queue, id).state, end);
		sleep_ns(MOMENT);

		records = list_all(queue, 1U << end);
		item = records->items;
		expect(records->count, 1);
		expect(item->id, id);
		expect(item->state, end);
		expect(item->priority, 5);
		expect(item->tenant, 7);
		expect(item->attempts, end == KSHELF_DONE ? 3 : 2);
		expect(item->status, 42);
		expect_within(item->ended_ns, MOMENT, now_ns() - start);
		expect_within(item->age_ns, item->ended_ns, now_ns() - start);
		expect_text(listed_values(queue, RECORD_STATES), end == KSHELF_DONE ? "" : "value");
		expect(queue_stats(queue).records, 1);
		expect(queue_stats(queue).bytes, 0);
	}
}

static void a_pop_leaves_no_record(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");

	expect_text(pop(queue, 0), "a");
	expect_text(note_of(queue, id), "ENOENT");
	expect(list_all(queue, ALL_STATES)->count, 0);
	expect(queue_stats(queue).records + queue_stats(queue).record_bytes, 0);
}

static void a_list_shows_records_only_when_asked_by_state(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	push(queue, 0, "flushed");
	expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	push(queue, 0, "ready");
	expect(kshelf_queue_cancel(queue, push(queue, 0, "cancelled")), 0);
	push_dead(queue, 0, "dead");
	expect_text(listed_values(queue, 0), "ready dead");
	expect_text(listed_values(queue, STATE(CANCELLED)), "cancelled");
	expect_text(listed_values(queue, STATE(FLUSHED) | STATE(DEAD)), "flushed dead");
	expect_text(listed_values(queue, ALL_STATES), "flushed ready cancelled dead");
}

static void a_record_is_not_an_entry(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	uint64_t id = push(queue, 0, "a"), count;
	struct kshelf_queue_reply job = take(queue, "a", 1);

	expect(kshelf_queue_cancel(queue, id), 0);
	expect(kshelf_queue_cancel(queue, id), -ENOENT);
	expect(kshelf_queue_reprioritize(queue, id, 1), -ENOENT);
	expect(kshelf_queue_retry(queue, id), -ENOENT);
	expect(kshelf_queue_ack(queue, &job), -ESTALE);
	expect(kshelf_flush(object_of(queue), 0, &count), 0);
	expect(count, 0);
	expect(status_of(queue, id).state, KSHELF_CANCELLED);
	expect(queue_stats(queue).oldest_age_ns, 0);
	expect(kshelf_queue_seal(queue), 0);
	expect_text(pop(queue, 0), "EPIPE");
	expect(kshelf_remove(object_of(queue), KSHELF_REMOVE_IF_EMPTY), 0);
}

static void records_last_as_long_as_the_queue_keeps_them(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a"), start;

	expect(describe(object_of(queue)).config.keep_ns, HOUR);
	set_keep(queue, 5 * MOMENT);
	/* The time counts from the end, and not from the push. */
	sleep_ns(5 * MOMENT);
	start = now_ns();
	complete_next(queue, "a", "result");
	await(!queue_stats(queue).records);
	expect_true(now_ns() - start >= 5 * MOMENT);
	expect_text(note_of(queue, id), "ENOENT");
	expect(queue_stats(queue).record_bytes, 0);
}

static void a_keep_of_zero_keeps_none(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t earlier = push(queue, 0, "a"), later = push(queue, 0, "b");

	complete_next(queue, "a", "result");
	set_keep(queue, 0);
	complete_next(queue, "b", "result");
	expect_text(note_of(queue, later), "ENOENT");
	await(!queue_stats(queue).records);
	expect_text(note_of(queue, earlier), "ENOENT");
	expect(queue_stats(queue).acked, 2);
}

/* Leaves @count records of 100 bytes, and returns the id of the last. */
static uint64_t cancel_many(struct kshelf_queue *queue, int count)
{
	static const char value[100];
	uint64_t id = 0;

	while (count--) {
		expect(kshelf_queue_push(queue, 0, value, sizeof(value), &id), 0);
		expect(kshelf_queue_cancel(queue, id), 0);
	}
	return id;
}

static void expect_newest_records(struct kshelf_queue *queue, uint64_t last)
{
	const struct listing *records = list_all(queue, RECORD_STATES);

	expect(records->count, queue_stats(queue).records);
	for (int i = 0; i < records->count; i++)
		expect(records->items[i].id, last - (records->count - 1 - i));
}

static void records_take_an_eighth_of_max_bytes_at_most(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t last;

	set_max_bytes(queue, SMALL_QUEUE);
	last = cancel_many(queue, 100);
	expect(queue_stats(queue).records, SMALL_QUEUE / 8 / COST(100));
	expect(queue_stats(queue).record_bytes, queue_stats(queue).records * COST(100));
	expect_newest_records(queue, last);

	set_max_bytes(queue, SMALL_QUEUE / 4);
	await(queue_stats(queue).records == SMALL_QUEUE / 4 / 8 / COST(100));
	expect_newest_records(queue, last);
}

static void records_take_no_capacity_and_no_quota(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 1);
	set_reject(queue);
	set_quota(queue, .quota = { .fields = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES,
				    .entries = 1, .bytes = COST(100) });
	cancel_many(queue, 10);
	expect(queue_stats(queue).records, 10);
	expect(tenant_item(queue, ROOT).entries + tenant_item(queue, ROOT).bytes, 0);
}

static void records_give_way_oldest_first_before_anything_else(void **state)
{
	for (unsigned int policy = KSHELF_MAKE_ROOM; policy <= KSHELF_KEEP_BEST; policy++) {
		struct kshelf_queue *queue = new_queue(NULL);
		const size_t len = 512 - COST(0);
		const char *value = new_pages(len);
		struct kshelf_queue_stats stats;
		uint64_t last;

		set_case("policy %u", policy);
		set_when_full(queue, policy);
		set_max_bytes(queue, SMALL_QUEUE);
		last = cancel_many(queue, 100);
		/* Each is better than all before it, so it could displace one. */
		for (int64_t i = 1; i <= (int64_t)(SMALL_QUEUE / COST(len)); i++) {
			expect(kshelf_queue_push(queue, -i, value, len, NULL), 0);
			stats = queue_stats(queue);
			expect_within(stats.bytes + stats.record_bytes, 0, SMALL_QUEUE);
			if (stats.bytes > SMALL_QUEUE / 8 * 7) {
				expect(stats.records, (SMALL_QUEUE - stats.bytes) / COST(100));
				expect_newest_records(queue, last);
			}
		}
		expect(stats.bytes, SMALL_QUEUE);
		expect(stats.displaced + stats.refused_full, 0);
	}
}

static void a_large_push_takes_the_room_of_any_number_of_records(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_max_bytes(queue, COST(KSHELF_MAX_VALUE));
	cancel_many(queue, 400);
	expect(queue_stats(queue).records, 400);
	expect(kshelf_queue_push(queue, 0, new_pages(KSHELF_MAX_VALUE), KSHELF_MAX_VALUE, NULL), 0);
	expect(queue_stats(queue).records, 0);
}

static void a_value_too_large_to_keep_still_leaves_the_limits_whole(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id;

	set_max_bytes(queue, SMALL_QUEUE);
	expect(kshelf_queue_push(queue, 0, new_pages(SMALL_QUEUE), SMALL_QUEUE / 2, &id), 0);
	expect(kshelf_queue_cancel(queue, id), 0);
	expect_within(queue_stats(queue).record_bytes, 0, SMALL_QUEUE / 8);
	expect(queue_stats(queue).cancelled, 1);
}

static void results_of_every_size_come_back_exactly(void **state)
{
	static const size_t sizes[] = { VALUE_SIZES };
	char *in = new_pages(KSHELF_MAX_VALUE + 1), *out = new_pages(KSHELF_MAX_VALUE);
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply job, reply;

	fill_pattern(in, KSHELF_MAX_VALUE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i];
		char *buf = out + KSHELF_MAX_VALUE - len;

		set_case("%zu bytes", len);
		push(queue, 0, "job");
		job = take(queue, "job", HOUR);
		expect(kshelf_queue_complete(queue, &job, in, KSHELF_MAX_VALUE + 1), -EMSGSIZE);
		expect(kshelf_queue_complete(queue, &job, in, len), 0);
		expect(kshelf_queue_status(queue, job.id, NULL, 0, &reply), len);
		expect(kshelf_queue_status(queue, job.id, buf, len, &reply), len);
		expect_bytes(buf, in, len);
		expect(reply.state, KSHELF_DONE);
		expect(reply.flags, 0);
	}
}

static void a_result_with_no_room_is_reported_and_the_ack_stands(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "job");
	struct kshelf_queue_reply job = take(queue, "job", HOUR), reply;

	set_max_bytes(queue, SMALL_QUEUE);
	expect(queue_do(queue, &reply, ACK, JOB(job), .flags = KSHELF_WITH_NOTE,
			.value = KSHELF_PTR(new_pages(SMALL_QUEUE)), .len = SMALL_QUEUE / 8), 0);
	expect(reply.flags, KSHELF_REPLY_ACKED | KSHELF_REPLY_NOTE_LOST);
	expect(status_of(queue, id).state, KSHELF_DONE);
	expect(status_of(queue, id).flags, KSHELF_REPLY_NOTE_LOST);
	expect(list_all(queue, STATE(DONE))->items[0].flags, KSHELF_REPLY_NOTE_LOST);
	expect_text(note_of(queue, id), "");
}

static void a_full_queue_keeps_a_result_in_the_room_that_its_job_frees(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	const char *input = memset(new_pages(PAGE), 'i', 100);
	uint64_t id = push(queue, 0, input);

	set_max_bytes(queue, 16 * COST(100));
	while (!try_push(queue, 0, input))
		;
	complete_next(queue, input, "final");
	expect_text(note_of(queue, id), "final");
}

static void an_ack_and_reserve_can_leave_a_result(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t first = push(queue, 0, "a"), second = push(queue, 0, "b");
	struct kshelf_queue_reply job = take(queue, "a", HOUR);
	char buffer[] = "result";
	struct kshelf_io io = { .buf = buffer, .size = sizeof(buffer) };

	expect(queue_io(queue, &job, &io, ACK_RESERVE, JOB(job), VALUE(buffer), .lease_ns = HOUR,
			.flags = KSHELF_WITH_NOTE), 1);
	expect(job.id, second);
	expect(buffer[0], 'b');
	expect_text(note_of(queue, first), "result");
}

static void a_note_counts_only_with_its_flag_and_a_good_token(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply stale = take(queue, "a", 1), job = take(queue, "a", HOUR);

	expect(kshelf_queue_fail(queue, &stale, 0, 1, "late", 4), -ESTALE);
	expect(kshelf_queue_complete(queue, &stale, "late", 4), -ESTALE);
	expect_text(note_of(queue, id), "");
	expect(queue_do(queue, NULL, ACK, JOB(job), VALUE("unflagged")), 0);
	expect(kshelf_queue_complete(queue, &job, "twice", 5), -ESTALE);
	expect_text(note_of(queue, id), "");
}

static void a_result_takes_the_place_of_an_earlier_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t with = push(queue, 0, "a"), without = push(queue, 0, "b");
	struct kshelf_queue_reply job;

	fail_next(queue, "a", 1, "reason");
	expect_text(note_of(queue, with), "reason");
	complete_next(queue, "a", "result");
	expect_text(note_of(queue, with), "result");

	/* Or whoever waits would take the reason for the result. */
	fail_next(queue, "b", 1, "reason");
	job = take(queue, "b", HOUR);
	expect(kshelf_queue_ack(queue, &job), 0);
	expect_text(note_of(queue, without), "");
}

static void a_dead_entry_and_its_record_keep_the_last_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");

	set_max_attempts(queue, 2);
	expect(status_of(queue, id).failure, KSHELF_NO_FAILURE);
	fail_next(queue, "a", 1, "the first reason");
	fail_next(queue, "a", -2, "the last");
	for (unsigned int cancelled = 0; cancelled < 2; cancelled++) {
		const struct listing *all = list_all(queue, ALL_STATES);

		expect(status_of(queue, id).state, cancelled ? KSHELF_CANCELLED : KSHELF_DEAD);
		expect(status_of(queue, id).failure, KSHELF_RELEASED);
		expect(status_of(queue, id).status, -2);
		expect(status_of(queue, id).attempts, 2);
		expect_text(note_of(queue, id), "the last");
		expect(all->items[0].failure, KSHELF_RELEASED);
		expect(all->items[0].note_len, 8);
		expect_bytes(all->buffer + all->items[0].note_offset, "the last", 8);
		expect_text(listed_values(queue, ALL_STATES), "a");
		expect(kshelf_queue_cancel(queue, id), cancelled ? -ENOENT : 0);
	}
	expect(queue_stats(queue).died, 1);
}

static void a_death_and_a_lost_lease_are_told_from_a_status(void **state)
{
	for (unsigned int way = KSHELF_RELEASED; way <= KSHELF_WORKER_DIED; way++) {
		struct kshelf_queue *queue = new_queue("jobs");
		struct kshelf_queue *worker = open_queue("jobs", KSHELF_READ);
		uint64_t id = push(queue, 0, "a");
		struct kshelf_queue_reply job;

		set_case("failure %u", way);
		set_max_attempts(queue, 2);
		fail_next(queue, "a", 9, "an earlier attempt's");
		job = take(worker, "a", way == KSHELF_LEASE_LOST ? 1 : HOUR);
		if (way == KSHELF_RELEASED)
			expect(kshelf_queue_release(worker, &job, 0, 0), 0);
		else if (way == KSHELF_WORKER_DIED)
			kshelf_queue_close(worker);
		expect(status_of(queue, id).state, KSHELF_DEAD);
		expect(status_of(queue, id).failure, way);
		expect(queue_item(queue, id).failure, way);
		if (way == KSHELF_RELEASED)
			expect_text(note_of(queue, id), "");
	}
}

static void a_reason_has_a_limit(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job = take(queue, "a", HOUR);
	char *reason = memset(new_pages(PAGE), 'r', KSHELF_MAX_REASON);

	expect(kshelf_queue_fail(queue, &job, 0, 1, reason, KSHELF_MAX_REASON + 1), -EMSGSIZE);
	expect(kshelf_queue_fail(queue, &job, HOUR, 1, reason, KSHELF_MAX_REASON), 0);
	expect_text(note_of(queue, id), reason);
	expect(status_of(queue, id).state, KSHELF_DELAYED);
}

static void a_release_in_a_full_queue_keeps_its_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");

	set_max_bytes(queue, COST(1));
	fail_next(queue, "a", 3, "no room for this");
	expect(status_of(queue, id).status, 3);
	expect_text(note_of(queue, id), "no room for this");
	expect_text(drain(queue), "a");
	expect(queue_stats(queue).bytes, 0);
}

static void a_fatal_release_kills_the_job_at_once(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job = take(queue, "a", HOUR), reply;

	set_max_attempts(queue, 0);
	expect(queue_do(queue, &reply, RELEASE, JOB(job), VALUE("bad input"), .delay_ns = HOUR,
			.flags = KSHELF_RELEASE_FATAL | KSHELF_WITH_NOTE), 0);
	expect(reply.flags, KSHELF_REPLY_DIED);
	expect(status_of(queue, id).state, KSHELF_DEAD);
	expect_text(note_of(queue, id), "bad input");
	expect(kshelf_queue_retry(queue, id), 0);
	expect_text(drain(queue), "a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_end_leaves_a_record_of_how_and_when),
		TEST(a_pop_leaves_no_record),
		TEST(a_list_shows_records_only_when_asked_by_state),
		TEST(a_record_is_not_an_entry),
		TEST(records_last_as_long_as_the_queue_keeps_them),
		TEST(a_keep_of_zero_keeps_none),
		TEST(records_take_an_eighth_of_max_bytes_at_most),
		TEST(records_take_no_capacity_and_no_quota),
		TEST(records_give_way_oldest_first_before_anything_else),
		TEST(a_large_push_takes_the_room_of_any_number_of_records),
		TEST(a_value_too_large_to_keep_still_leaves_the_limits_whole),
		TEST(results_of_every_size_come_back_exactly),
		TEST(a_result_with_no_room_is_reported_and_the_ack_stands),
		TEST(a_full_queue_keeps_a_result_in_the_room_that_its_job_frees),
		TEST(an_ack_and_reserve_can_leave_a_result),
		TEST(a_note_counts_only_with_its_flag_and_a_good_token),
		TEST(a_result_takes_the_place_of_an_earlier_reason),
		TEST(a_dead_entry_and_its_record_keep_the_last_reason),
		TEST(a_death_and_a_lost_lease_are_told_from_a_status),
		TEST(a_reason_has_a_limit),
		TEST(a_release_in_a_full_queue_keeps_its_reason),
		TEST(a_fatal_release_kills_the_job_at_once),
	};

	return RUN_SUITE(tests);
}
