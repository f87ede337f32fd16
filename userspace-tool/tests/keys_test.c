// SPDX-License-Identifier: GPL-2.0-only
/* Pushes with a key, which add nothing while an entry with that key is waiting. */
#include "support/queues.h"

#define KEYED(name, text)	.flags = KSHELF_PUSH_KEY, KEY(name), VALUE(text)
#define UNIQUE(text)		.flags = KSHELF_PUSH_UNIQUE, VALUE(text)

static void a_second_push_gives_the_same_id_and_the_new_value(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply first = push_with(queue, KEYED("k", "old")), second;

	push_with(queue, KEYED("kk", "other"));
	push(queue, 0, "k");
	second = push_with(queue, KEYED("k", "newer"));
	expect(first.flags, 0);
	expect(second.flags, KSHELF_REPLY_MERGED);
	expect(second.id, first.id);
	expect(queue_stats(queue).pushed, 3);
	expect(queue_stats(queue).merged, 1);
	expect(queue_stats(queue).records, 0);
	expect_text(drain(queue), "newer other k");
	expect(queue_stats(queue).bytes + tenant_item(queue, ROOT).bytes, 0);
}

static void the_new_value_may_have_any_size(void **state)
{
	static const size_t sizes[] = { VALUE_SIZES };
	char *in = new_pages(KSHELF_MAX_VALUE + PAGE), *out = new_pages(KSHELF_MAX_VALUE);
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "")).id, empty = queue_stats(queue).bytes;

	fill_pattern(in, KSHELF_MAX_VALUE + PAGE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		/* The count is prime, so this takes each size once, growing and shrinking. */
		size_t len = sizes[i * 11 % ARRAY_SIZE(sizes)];

		set_case("%zu bytes", len);
		expect(push_with(queue, .flags = KSHELF_PUSH_KEY, KEY("k"),
				 .value = KSHELF_PTR(in + i), .len = len).id, id);
		expect(kshelf_queue_peek(queue, out, len, 0), len);
		expect_bytes(out, in + i, len);
		expect(queue_stats(queue).bytes, empty + len);
		expect(tenant_item(queue, ROOT).bytes, empty + len);
	}
}

static void the_better_priority_stays(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "k1"), .priority = 5).id;

	push(queue, 5, "five");
	push(queue, 3, "three");
	push_with(queue, KEYED("k", "k2"), .priority = 9);
	expect(queue_item(queue, id).priority, 5);
	push_with(queue, KEYED("k", "k3"), .priority = 2);
	expect(queue_item(queue, id).priority, 2);
	expect_text(drain(queue), "k3 three five");
}

static void a_push_with_a_delay_restarts_it(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "a")).id;
	pid_t waiter;

	push_with(queue, KEYED("k", "b"), .delay_ns = HOUR);
	expect(queue_item(queue, id).state, KSHELF_DELAYED);
	push_with(queue, KEYED("k", "c"), .delay_ns = 3 * HOUR);
	push_with(queue, KEYED("k", "d"));
	expect_within(queue_item(queue, id).due_ns, 2 * HOUR, 3 * HOUR);
	waiter = start_pop(queue, "e");
	expect(push_with(queue, KEYED("k", "e"), .delay_ns = MOMENT).id, id);
	join(waiter);
}

static void each_tenant_has_its_own_keys(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	struct kshelf_queue *alices = open_as(ALICE, "jobs", KSHELF_WRITE);
	uint64_t roots = push_with(queue, KEYED("k", "root's")).id;
	uint64_t id = push_with(alices, KEYED("k", "alice's")).id;

	expect_true(id != roots);
	expect(push_with(queue, .flags = KSHELF_PUSH_KEY | KSHELF_PUSH_TENANT, .tenant = ALICE,
			 KEY("k"), VALUE("for-alice")).id, id);
	expect(queue_do(alices, NULL, PUSH, KEYED("k", "urgent"), .priority = -1), -EPERM);
	expect_text(drain(queue), "root's for-alice");
}

static void a_delivery_frees_the_key_for_good(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t first = push_with(queue, KEYED("k", "a")).id, second;
	struct kshelf_queue_reply job = take(queue, "a", HOUR);

	second = push_with(queue, KEYED("k", "b")).id;
	expect_true(second != first);
	expect(kshelf_queue_release(queue, &job, 0, 0), 0);
	expect(push_with(queue, KEYED("k", "c")).id, second);
	expect_text(drain(queue), "a c");
	expect(push_with(queue, KEYED("k", "d")).flags, 0);
}

static void a_look_or_a_failed_delivery_does_not_free_the_key(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "a")).id;
	struct kshelf_queue_reply job;

	expect_text(peek(queue, 0), "a");
	expect(kshelf_queue_pop(queue, NULL, 0, 0), -EMSGSIZE);
	expect(kshelf_queue_pop(queue, bad_pointer(), 1, 0), -EFAULT);
	expect(kshelf_queue_reserve(queue, bad_pointer(), 1, HOUR, 0, &job), -EFAULT);
	expect(kshelf_queue_reprioritize(queue, id, 4), 0);
	expect(push_with(queue, KEYED("k", "b")).id, id);
	expect_text(drain(queue), "b");
}

static void every_end_frees_the_key(void **state)
{
	for (unsigned int end = KSHELF_EXPIRED; end <= KSHELF_FLUSHED; end++) {
		struct kshelf_queue *queue = new_queue(NULL);
		uint64_t id;

		set_case("state %u", end);
		set_capacity(queue, 1);
		id = push_with(queue, .flags = KSHELF_PUSH_KEY | KSHELF_PUSH_TTL, KEY("k"),
			       VALUE("old"), .ttl_ns = end == KSHELF_EXPIRED ? 1 : HOUR).id;
		if (end == KSHELF_DISPLACED)
			push(queue, -1, "better");
		else if (end == KSHELF_CANCELLED)
			expect(kshelf_queue_cancel(queue, id), 0);
		else if (end == KSHELF_FLUSHED)
			expect(kshelf_flush(object_of(queue), 0, NULL), 0);
		expect(push_with(queue, KEYED("k", "new"), .priority = -2).flags, 0);
		expect(status_of(queue, id).state, end);
		expect_text(drain(queue), "new");
	}
}

static void a_unique_push_has_its_value_as_its_key(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	char *large = new_pages(KSHELF_MAX_VALUE);
	struct kshelf_queue_op op = QUEUE_OP(PUSH, .flags = KSHELF_PUSH_UNIQUE,
					     .value = KSHELF_PTR(large), .len = KSHELF_MAX_VALUE);
	uint64_t a = push_with(queue, UNIQUE("a")).id, empty = push_with(queue, UNIQUE("")).id, id;

	push_with(queue, UNIQUE("b"));
	expect(push_with(queue, UNIQUE("a")).id, a);
	expect(push_with(queue, UNIQUE("")).id, empty);
	push(queue, 0, "a");
	expect_text(drain(queue), "a  b a");

	id = accepted(queue, op).id;
	expect(accepted(queue, op).id, id);
	large[KSHELF_MAX_VALUE - 1] = 1;
	expect_true(accepted(queue, op).id != id);
}

static void a_merge_needs_no_place_in_the_queue_or_the_quota(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	push_with(queue, KEYED("k", "old"));
	set_capacity(queue, 1);
	set_max_bytes(queue, queue_stats(queue).bytes);
	set_quota(queue, .quota = { .fields = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES,
				    .entries = 1, .bytes = queue_stats(queue).bytes });
	expect(push_with(queue, KEYED("k", "new"), .priority = -1).victims, 0);
	expect(kshelf_queue_seal(queue), 0);
	expect(queue_do(queue, NULL, PUSH, KEYED("k", "end")), -EPIPE);
	expect_text(pop(queue, 0), "new");
}

static void a_merge_that_does_not_fit_changes_nothing(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "old"), .priority = 5).id;
	struct kshelf_queue_op longer = QUEUE_OP(PUSH, KEYED("k", "long"), .delay_ns = HOUR);

	push(queue, 0, "other");
	set_quota(queue, .quota = { .fields = KSHELF_QUOTA_BYTES,
				    .bytes = queue_stats(queue).bytes });
	expect(kshelf_queue_op_ex(queue, &longer, NULL, NULL), -EDQUOT);
	set_quota(queue, .unset = KSHELF_QUOTA_BYTES);
	set_max_bytes(queue, queue_stats(queue).bytes);
	expect(kshelf_queue_op_ex(queue, &longer, NULL, NULL), -ENOSPC);
	/* The only worse entry is the one that it would go into. */
	set_when_full(queue, KSHELF_MAKE_ROOM);
	expect(kshelf_queue_op_ex(queue, &longer, NULL, NULL), -ENOSPC);
	expect(queue_item(queue, id).priority, 5);
	expect_text(drain(queue), "other old");
}

static void a_key_is_any_bytes_up_to_the_limit(void **state)
{
	char *key = new_pages(PAGE);
	struct kshelf_queue_op op = QUEUE_OP(PUSH, .flags = KSHELF_PUSH_KEY, .key = KSHELF_PTR(key));
	struct kshelf_queue *queue = new_queue(NULL);

	expect(kshelf_queue_op_ex(queue, &op, NULL, NULL), -EINVAL);
	/* Each is a prefix of the next, and all zeroes. */
	for (unsigned int flags = 0; flags <= KSHELF_REPLY_MERGED; flags += KSHELF_REPLY_MERGED) {
		for (op.key_len = 1; op.key_len <= KSHELF_MAX_KEY; op.key_len++)
			expect(accepted(queue, op).flags, flags);
	}
	expect(kshelf_queue_op_ex(queue, &op, NULL, NULL), -EMSGSIZE);
	expect(queue_stats(queue).entries, KSHELF_MAX_KEY);
}

static void a_list_shows_keys(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	const struct listing *all;

	push_with(queue, KEYED("key", "a"));
	push_with(queue, UNIQUE("b"));
	push_with(queue, KEY("without its flag"), VALUE("c"));
	expect_text(listed_values(queue, 0), "a b c");
	all = list_all(queue, 0);
	expect(all->items[0].key_len, 3);
	expect_bytes(all->buffer + all->items[0].key_offset, "key", 3);
	expect(all->items[0].flags | all->items[2].flags, 0);
	expect(all->items[1].flags, KSHELF_PUSH_UNIQUE);
	expect(all->items[1].key_len + all->items[2].key_len, 0);
}

static void a_wait_for_an_entry_survives_a_merge(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push_with(queue, KEYED("k", "old")).id;
	pid_t waiter;

	in_child(waiter)
		expect_text(wait_for(queue, id, KSHELF_FOREVER, NULL), "result");
	await_blocked(waiter);
	push_with(queue, KEYED("k", "a value that is much longer than the old one"));
	complete_next(queue, "a value that is much longer than the old one", "result");
	join(waiter);
}

static void blocked_pushes_of_one_key_need_one_place(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t first, second;

	set_capacity(queue, 0);
	first = start_push(queue, QUEUE_OP(PUSH, KEYED("k", "first")), 0);
	second = start_push(queue, QUEUE_OP(PUSH, KEYED("k", "second")), 0);
	set_capacity(queue, 1);
	join(first);
	join(second);
	expect_text(drain(queue), "second");
}

static void racing_batches_make_one_entry_for_each_key(void **state)
{
	enum { KEYS = 100, COUNT = 3 * KEYS, PUSHERS = 3 };
	struct kshelf_queue_reply *replies = new_pages(sizeof(*replies) * PUSHERS * COUNT);
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_op ops[COUNT];
	pid_t pushers[PUSHERS];
	int keys[COUNT];

	for (int i = 0; i < COUNT; i++) {
		keys[i] = i / 3;
		ops[i] = QUEUE_OP(PUSH, .flags = KSHELF_PUSH_KEY, .key = KSHELF_PTR(&keys[i]),
				  .key_len = sizeof(*keys));
	}
	for (size_t i = 0; i < PUSHERS; i++) {
		in_child(pushers[i])
			expect(kshelf_queue_op_batch(queue, ops, replies + i * COUNT, COUNT, NULL),
			       COUNT);
	}
	for (size_t i = 0; i < PUSHERS; i++)
		join(pushers[i]);
	for (size_t i = 0; i < (size_t)PUSHERS * COUNT; i++)
		expect(replies[i].id, replies[i % COUNT / 3 * 3].id);
	expect(queue_stats(queue).entries, KEYS);
	expect(queue_stats(queue).merged, PUSHERS * COUNT - KEYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_second_push_gives_the_same_id_and_the_new_value),
		TEST(the_new_value_may_have_any_size),
		TEST(the_better_priority_stays),
		TEST(a_push_with_a_delay_restarts_it),
		TEST(each_tenant_has_its_own_keys),
		TEST(a_delivery_frees_the_key_for_good),
		TEST(a_look_or_a_failed_delivery_does_not_free_the_key),
		TEST(every_end_frees_the_key),
		TEST(a_unique_push_has_its_value_as_its_key),
		TEST(a_merge_needs_no_place_in_the_queue_or_the_quota),
		TEST(a_merge_that_does_not_fit_changes_nothing),
		TEST(a_key_is_any_bytes_up_to_the_limit),
		TEST(a_list_shows_keys),
		TEST(a_wait_for_an_entry_survives_a_merge),
		TEST(blocked_pushes_of_one_key_need_one_place),
		TEST(racing_batches_make_one_entry_for_each_key),
	};

	return RUN_SUITE(tests);
}
