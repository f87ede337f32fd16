// SPDX-License-Identifier: GPL-2.0-only
/* What a restore is made of: putting listed entries back, and never using an id again. */
#include <sys/param.h>

#include "support/queues.h"

#define ITEM(...)	((struct kshelf_queue_item){ .ttl_ns = KSHELF_FOREVER, __VA_ARGS__ })

static int load_one(struct kshelf_queue *queue, struct kshelf_queue_item item, const char *buffer)
{
	return kshelf_queue_load(queue, &item, 1, buffer, NULL);
}

/* Loads the last first, since no order is asked for. */
static struct kshelf_queue *copy_of(struct kshelf_queue *queue)
{
	struct kshelf_config config = describe(object_of(queue)).config;
	struct kshelf_queue *copy = create_queue(NULL, &config);
	struct listing *all = list_all(queue, ALL_STATES);

	for (int i = 0, j = all->count - 1; i < j; i++, j--) {
		struct kshelf_queue_item item = all->items[i];

		all->items[i] = all->items[j];
		all->items[j] = item;
	}
	expect(kshelf_queue_load(copy, all->items, all->count, all->buffer, NULL), all->count);
	return copy;
}

static struct kshelf_queue *queue_in_every_state(void)
{
	struct kshelf_queue *queue = new_queue(NULL);

	push(queue, 0, "flushed");
	expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	set_capacity(queue, 1);
	push(queue, 1, "displaced");
	push(queue, 0, "done");
	set_capacity(queue, KSHELF_UNLIMITED);
	complete_next(queue, "done", "result");
	push_with(queue, VALUE("expired"), .flags = KSHELF_PUSH_TTL, .ttl_ns = 1);
	expect(kshelf_queue_cancel(queue, push_for(queue, 7, 3, "cancelled")), 0);
	set_max_attempts(queue, 1);
	push(queue, 0, "dead");
	fail_next(queue, "dead", -9, "reason");
	push_with(queue, VALUE("delayed"), .delay_ns = HOUR, .ttl_ns = 2 * HOUR,
		  .flags = KSHELF_PUSH_TTL);
	push_with(queue, VALUE("keyed"), KEY("key"), .flags = KSHELF_PUSH_KEY, .priority = -4);
	push_with(queue, VALUE("unique"), .flags = KSHELF_PUSH_UNIQUE);
	return queue;
}

/* Times move on by @slack_ns at most. With that taken out, all must be the same. */
static void expect_same_item(struct kshelf_queue_item *item, const struct kshelf_queue_item *was,
			     uint64_t slack_ns)
{
	set_case("id %llu in state %u", was->id, was->state);
	expect_within(item->age_ns, was->age_ns, was->age_ns + slack_ns);
	expect_within(item->ended_ns, was->ended_ns, was->ended_ns + slack_ns);
	expect_within(item->due_ns, was->due_ns - MIN(was->due_ns, slack_ns), was->due_ns);
	expect_within(item->ttl_ns, was->ttl_ns - MIN(was->ttl_ns, slack_ns), was->ttl_ns);
	item->age_ns = was->age_ns;
	item->ended_ns = was->ended_ns;
	item->due_ns = was->due_ns;
	item->ttl_ns = was->ttl_ns;
	expect_bytes(item, was, sizeof(*item));
}

static void every_entry_and_record_comes_back_as_it_was(void **state)
{
	struct kshelf_queue *queue = queue_in_every_state(), *copy;
	uint64_t start = now_ns();
	static struct listing before;
	struct listing *after;

	before = *list_all(queue, ALL_STATES);
	expect(before.count, 9);
	copy = copy_of(queue);
	memset(list_all(copy, STATE(DEAD))->buffer, 0, PAGE);
	after = list_all(copy, ALL_STATES);
	expect(after->count, before.count);
	for (int i = 0; i < before.count; i++) {
		const struct kshelf_queue_item *was = &before.items[i];

		expect_same_item(&after->items[i], was, now_ns() - start);
		expect_bytes(after->buffer + was->offset, before.buffer + was->offset, was->len);
		expect_bytes(after->buffer + was->key_offset, before.buffer + was->key_offset,
			     was->key_len);
		expect_bytes(after->buffer + was->note_offset, before.buffer + was->note_offset,
			     was->note_len);
	}
	expect(queue_stats(copy).bytes, queue_stats(queue).bytes);
	expect(queue_stats(copy).record_bytes, queue_stats(queue).record_bytes);
	expect(tenant_item(copy, ROOT).bytes, tenant_item(queue, ROOT).bytes);
}

static void loaded_keys_still_merge(void **state)
{
	struct kshelf_queue *copy = copy_of(queue_in_every_state());

	push_with(copy, VALUE("merged"), KEY("key"), .flags = KSHELF_PUSH_KEY);
	push_with(copy, VALUE("unique"), .flags = KSHELF_PUSH_UNIQUE);
	expect_text(drain(copy), "merged unique");
}

static void the_order_survives_and_new_entries_come_after(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL), *copy;
	uint64_t moved = push(queue, 0, "c"), last;

	push(queue, 1, "a");
	last = push(queue, 1, "b");
	expect(kshelf_queue_reprioritize(queue, moved, 1), 0);
	copy = copy_of(queue);
	expect_true(push(copy, 1, "d") > last);
	expect_text(drain(copy), "a b c d");
}

static void turns_survive_and_go_on(void **state)
{
	struct kshelf_queue *queue = queue_with(NULL, .fields = KSHELF_SET_FAIR, .fair = 1), *copy;
	const char *order;

	for (int i = 0; i < 20; i++)
		push_for(queue, 'a', 0, "a");
	for (int i = 0; i < 17; i++)
		expect_text(pop(queue, 0), "a");
	push_for(queue, 'b', 0, "b1");
	copy = copy_of(queue);
	for (int i = 0; i < 2; i++) {
		push_for(i ? copy : queue, 'b', 0, "b2");
		push_for(i ? copy : queue, 'a', 0, "a4");
		push_for(i ? copy : queue, 'c', 0, "c1");
		push_for(i ? copy : queue, 'c', 0, "c2");
	}
	order = strdupa(drain(queue));
	expect_text(drain(copy), order);
}

/* As after a reboot: the entries are older than the clock. */
static void what_an_entry_gained_by_waiting_survives(void **state)
{
	struct kshelf_queue *queue = queue_with(NULL, .fields = KSHELF_SET_AGEING,
						.ageing_ns = HOUR);

	expect(load_one(queue, ITEM(.id = 1, .priority = 90, .sequence = 1, .age_ns = 100 * HOUR,
				    .len = 1), "a"), 1);
	expect(load_one(queue, ITEM(.id = 2, .priority = 90, .sequence = 20 * HOUR,
				    .age_ns = 80 * HOUR, .len = 1), "c"), 1);
	push(queue, 0, "b");
	expect_within(queue_item(queue, 1).age_ns, 100 * HOUR, 101 * HOUR);
	expect_within(queue_stats(queue).oldest_age_ns, 100 * HOUR, 101 * HOUR);
	expect_text(drain(queue), "a b c");
}

static void a_reserved_entry_comes_back_ready_and_its_token_is_dead(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL), *copy;
	struct kshelf_queue_reply job;

	push(queue, 0, "a");
	push(queue, 0, "b");
	job = take(queue, "a", HOUR);
	copy = copy_of(queue);
	expect(status_of(copy, job.id).state, KSHELF_READY);
	expect(kshelf_queue_ack(copy, &job), -ESTALE);
	expect(queue_do(copy, NULL, ACK, .id = job.id), -ESTALE);
	expect(take(copy, "a", HOUR).attempts, 2);
}

static void loaded_times_run_on(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_item brief = { .id = 2, .state = KSHELF_DEAD, .ttl_ns = MOMENT };
	pid_t waiter = start_pop(queue, "a");

	expect(load_one(queue, ITEM(.id = 1, .state = KSHELF_DELAYED, .due_ns = MOMENT, .len = 1),
			"a"), 1);
	join(waiter);
	expect(load_one(queue, brief, NULL), 1);
	await(status_of(queue, 2).state == KSHELF_EXPIRED);
	expect(load_one(queue, ITEM(.id = 3, .state = KSHELF_DONE, .age_ns = HOUR,
				    .ended_ns = HOUR - MOMENT), NULL), 1);
	await(queue_stats(queue).records == 1);
	expect_text(note_of(queue, 3), "ENOENT");
}

static void no_limit_of_the_queue_binds_a_load(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 1);
	set_max_bytes(queue, 1);
	set_quota(queue, .quota.fields = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BEST_PRIORITY);
	expect(kshelf_queue_seal(queue), 0);
	expect(load_one(queue, ITEM(.id = 1, .priority = -1, .len = 1), "b"), 1);
	expect(load_one(queue, ITEM(.id = 2, .priority = -2, .len = 1), "a"), 1);
	expect_text(pop(queue, 0), "a");
	expect_text(pop(queue, 0), "b");
}

static void a_load_stops_at_an_id_that_is_in_use(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t live = push(queue, 0, "live"), ended = push(queue, 0, "ended");
	const struct kshelf_queue_item items[] = {
		ITEM(.id = 50, .sequence = 50, .len = 1), ITEM(.id = live), ITEM(.id = 51),
	};

	expect(kshelf_queue_cancel(queue, ended), 0);
	expect(kshelf_queue_load(queue, items, 3, "x", NULL), 1);
	expect(kshelf_queue_load(queue, items + 1, 2, "x", NULL), -EEXIST);
	expect(load_one(queue, ITEM(.id = ended), NULL), -EEXIST);
	expect_text(drain(queue), "live x");
}

static void a_malformed_item_is_refused(void **state)
{
	const struct { struct kshelf_queue_item item; int error; } cases[] = {
		{ ITEM(.id = 0), -EINVAL },
		{ ITEM(.id = UINT64_MAX), -EINVAL },
		{ ITEM(.id = 1, .state = KSHELF_FLUSHED + 1), -EINVAL },
		{ ITEM(.id = 1, .failure = KSHELF_WORKER_DIED + 1), -EINVAL },
		{ ITEM(.id = 1, .flags = KSHELF_PUSH_TTL), -EINVAL },
		{ ITEM(.id = 1, .pad = 1), -EINVAL },
		{ ITEM(.id = 1, .len = KSHELF_MAX_VALUE + 1), -EMSGSIZE },
		{ ITEM(.id = 1, .key_len = KSHELF_MAX_KEY + 1), -EMSGSIZE },
		{ ITEM(.id = 1, .note_len = KSHELF_MAX_VALUE + 1), -EMSGSIZE },
		{ ITEM(.id = 1, .len = 2, .offset = PAGE - 1), -EFAULT },
		{ ITEM(.id = 1, .key_len = 2, .key_offset = PAGE - 1), -EFAULT },
		{ ITEM(.id = 1, .note_len = 2, .note_offset = PAGE - 1), -EFAULT },
		{ ITEM(.id = 1, .state = KSHELF_DELAYED, .due_ns = INT64_MAX), -ERANGE },
		{ { .id = 1, .ttl_ns = KSHELF_FOREVER - 1 }, -ERANGE },
	};
	struct kshelf_queue *queue = new_queue(NULL);
	const char *page = new_pages(PAGE);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		set_case("case %zu", i);
		expect(load_one(queue, cases[i].item, page), cases[i].error);
	}
	expect(list_all(queue, ALL_STATES)->count, 0);
	expect(queue_stats(queue).last_id, 0);
}

static void a_long_load_goes_in_a_batch_at_a_time(void **state)
{
	enum { COUNT = KSHELF_MAX_BATCH + 10 };
	static struct kshelf_queue_item items[COUNT];
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;

	/* The ids are far apart, and the order is not theirs. */
	for (uint64_t i = 0; i < COUNT; i++)
		items[i] = ITEM(.id = (i + 1) << 40, .sequence = COUNT - i);
	expect(kshelf_queue_load(queue, items, 0, NULL, NULL), 0);
	expect(kshelf_queue_load(queue, items, COUNT, NULL, NULL), KSHELF_MAX_BATCH);
	expect(kshelf_queue_load(queue, items + KSHELF_MAX_BATCH, 10, NULL, NULL), 10);
	for (int i = COUNT - 1; i >= 0; i--) {
		expect(queue_do(queue, &reply, POP), 0);
		expect(reply.id, items[i].id);
	}
}

static void an_advance_keeps_old_ids_from_being_used_again(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	expect(kshelf_advance(object_of(queue), 1000), 0);
	expect(queue_stats(queue).last_id, 1000);
	expect(push(queue, 0, "a"), 1001);
	expect(kshelf_advance(object_of(queue), 5), 0);
	expect(push(queue, 0, "b"), 1002);
	expect(kshelf_queue_cancel(queue, 1000), -ENOENT);
	expect(kshelf_advance(object_of(queue), 1ULL << 63), -EINVAL);
	expect(kshelf_advance(object_of(queue), INT64_MAX), 0);
	expect(status_of(queue, push(queue, 0, "c")).id, 1ULL << 63);
	expect_text(listed_values(queue, 0), "a b c");
	expect_text(drain(queue), "a b c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_entry_and_record_comes_back_as_it_was),
		TEST(loaded_keys_still_merge),
		TEST(the_order_survives_and_new_entries_come_after),
		TEST(turns_survive_and_go_on),
		TEST(what_an_entry_gained_by_waiting_survives),
		TEST(a_reserved_entry_comes_back_ready_and_its_token_is_dead),
		TEST(loaded_times_run_on),
		TEST(no_limit_of_the_queue_binds_a_load),
		TEST(a_load_stops_at_an_id_that_is_in_use),
		TEST(a_malformed_item_is_refused),
		TEST(a_long_load_goes_in_a_batch_at_a_time),
		TEST(an_advance_keeps_old_ids_from_being_used_again),
	};

	return RUN_SUITE(tests);
}
