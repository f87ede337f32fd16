// SPDX-License-Identifier: GPL-2.0-only
/* A queue's order, limits, tenants and listing, with nobody waiting. */
#include "support/queues.h"

static void lower_priority_first_and_ties_in_order(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	expect_text(pop(queue, 0), "EAGAIN");
	expect_text(peek(queue, 0), "EAGAIN");
	push(queue, INT64_MAX, "last");
	push(queue, 0, "a");
	push(queue, 1LL << 32, "wide");
	push(queue, 0, "b");
	push(queue, INT64_MIN, "first");
	push(queue, -1, "early");
	push(queue, 0, "c");
	expect_text(drain(queue), "first early a b c wide last");
	expect(queue_stats(queue).popped, 7);
	expect(queue_stats(queue).high_water, 7);
}

static void values_of_every_size_come_back_exactly(void **state)
{
	static const size_t sizes[] = { VALUE_SIZES };
	char *in = new_pages(KSHELF_MAX_VALUE + 1), *out = new_pages(KSHELF_MAX_VALUE);
	struct kshelf_queue *queue = new_queue(NULL);

	fill_pattern(in, KSHELF_MAX_VALUE + 1, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i];
		/* Ends at an inaccessible page, so that a byte too many faults. */
		char *buf = out + KSHELF_MAX_VALUE - len;

		set_case("%zu bytes", len);
		expect(kshelf_queue_push(queue, 0, in, len, NULL), 0);
		expect(kshelf_queue_push(queue, 0, in + 1, len, NULL), 0);
		expect(queue_stats(queue).bytes, 2 * COST(len));
		expect(kshelf_queue_pop(queue, buf, len, 0), len);
		expect_bytes(buf, in, len);
		expect(kshelf_queue_peek(queue, buf, len, 0), len);
		expect_bytes(buf, in + 1, len);
		expect(kshelf_queue_pop(queue, buf, len, 0), len);
	}
	expect(kshelf_queue_push(queue, 0, in, KSHELF_MAX_VALUE + 1, NULL), -EMSGSIZE);
	expect(kshelf_queue_push(queue, 0, in, SIZE_MAX / 2 + 2, NULL), -EMSGSIZE);
	expect(queue_stats(queue).bytes, 0);
}

static void only_a_strictly_better_entry_displaces(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;
	uint64_t worst;

	set_capacity(queue, 2);
	push(queue, 5, "a");
	worst = push(queue, 5, "b");
	expect(try_push(queue, 6, "worse"), -ENOSPC);
	expect(queue_do(queue, &reply, PUSH, VALUE("equal"), .priority = 5), -ENOSPC);
	expect(reply.outcome.error, -ENOSPC);
	expect(reply.outcome.limit, KSHELF_LIMIT_CAPACITY);
	expect(reply.flags, KSHELF_REPLY_WORSE);
	expect(queue_do(queue, &reply, PUSH, VALUE("better"), .priority = 4), 0);
	expect(reply.victim_id, worst);
	expect(reply.victims, 1);
	expect(reply.priority, 5);
	expect(reply.tenant, ROOT);
	expect(queue_stats(queue).refused_full, 2);
	expect(queue_stats(queue).displaced, 1);
	expect_text(drain(queue), "better a");
}

static void a_victim_is_taken_whole_or_stays(void **state)
{
	struct kshelf_queue_op op = QUEUE_OP(PUSH, VALUE("new"), .flags = KSHELF_PUSH_TAKE_VICTIM);
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;
	char buf[6];
	struct kshelf_io io = { .buf = buf, .size = 5 };

	set_capacity(queue, 1);
	push(queue, 1, "victim");
	expect(kshelf_queue_op_ex(queue, &op, &reply, &io), -EMSGSIZE);
	expect(reply.outcome.len, 6);
	expect_text(peek(queue, 0), "victim");
	io.size = 6;
	expect(kshelf_queue_op_ex(queue, &op, &reply, &io), 6);
	expect_bytes(buf, "victim", 6);
	expect_text(drain(queue), "new");
}

static void reject_and_capacity_zero_refuse(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;

	set_capacity(queue, 0);
	expect(try_push(queue, INT64_MIN, "a"), -ENOSPC);
	set_capacity(queue, 1);
	set_reject(queue);
	push(queue, 9, "kept");
	expect(queue_do(queue, &reply, PUSH, VALUE("better")), -ENOSPC);
	expect(reply.flags, 0);
	expect_text(drain(queue), "kept");
}

static void max_bytes_is_exact(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;
	uint64_t zeroes = KSHELF_PTR(new_pages(PAGE));

	set_when_full(queue, KSHELF_MAKE_ROOM);
	set_max_bytes(queue, 2 * COST(1));
	expect(queue_do(queue, &reply, PUSH, .value = zeroes, .len = COST(2) + 1), -EMSGSIZE);
	expect(reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
	push(queue, 1, "a");
	expect(queue_do(queue, &reply, PUSH, VALUE("bb"), .priority = 1), -ENOSPC);
	expect(reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
	push(queue, 1, "b");
	push(queue, 0, "c");
	/* Two bytes take more than the room of the one entry that is worse. */
	expect(try_push(queue, 0, "dd"), -ENOSPC);
	expect_text(drain(queue), "c a");
	expect(queue_do(queue, NULL, PUSH, .value = zeroes, .len = COST(2)), 0);
}

static void a_queue_with_no_settings_never_drops_what_it_accepted(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_op op = QUEUE_OP(PUSH, .value = KSHELF_PTR(new_pages(KSHELF_MAX_VALUE)),
					     .len = KSHELF_MAX_VALUE);
	struct kshelf_queue_reply reply;
	struct kshelf_queue_stats stats;

	push_dead(queue, 0, "dead");
	/* Each is better than all before it, and the last are small enough to fill any gap. */
	for (; op.len; op.len /= 32) {
		while (!kshelf_queue_op_ex(queue, &op, &reply, NULL) && !reply.victims)
			op.priority--;
		expect(reply.outcome.error, -ENOSPC);
		expect(reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
		expect(reply.flags, 0);
	}
	stats = queue_stats(queue);
	expect_within(stats.bytes, KSHELF_DEFAULT_MAX_BYTES - COST(1), KSHELF_DEFAULT_MAX_BYTES);
	expect(stats.entries, stats.pushed);
	expect(stats.refusals[KSHELF_LIMIT_MAX_BYTES], stats.refused_full);
}

static void by_default_a_capacity_displaces_and_max_bytes_does_not(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;

	set_capacity(queue, 3);
	set_max_bytes(queue, 2 * COST(1));
	push(queue, 5, "a");
	push(queue, 5, "b");
	expect(try_push(queue, 0, "c"), -ENOSPC);
	set_capacity(queue, 2);
	expect(queue_do(queue, &reply, PUSH, VALUE("too long")), -ENOSPC);
	expect(reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
	push(queue, 0, "c");
	expect_text(drain(queue), "c a");
}

static void a_large_entry_takes_as_many_worse_ones_as_it_needs_or_none(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_op op = QUEUE_OP(PUSH, .value = KSHELF_PTR(new_pages(PAGE)),
					     .len = 3 * COST(1) - COST(0), .priority = 2);
	struct kshelf_queue_reply reply;
	uint64_t worst;

	set_when_full(queue, KSHELF_MAKE_ROOM);
	set_max_bytes(queue, 6 * COST(1));
	push(queue, 9, "r");
	take(queue, "r", HOUR);
	push(queue, 1, "a");
	push(queue, 2, "b");
	push(queue, 2, "c");
	push_with(queue, VALUE("d"), .priority = 3, .delay_ns = HOUR);
	worst = push(queue, 4, "e");
	expect(kshelf_queue_op_ex(queue, &op, &reply, NULL), -ENOSPC);
	expect(reply.flags, KSHELF_REPLY_WORSE);
	expect(queue_stats(queue).displaced, 0);

	op.priority = 1;
	reply = accepted(queue, op);
	expect(reply.victims, 3);
	expect(reply.victim_id, worst);
	expect(queue_stats(queue).displaced, 3);
	expect_text(listed_values(queue, 0), "r a b ");
}

/* How many is the module's to say, but a push past that must drop none. */
static void however_many_victims_it_takes_a_push_is_all_or_nothing(void **state)
{
	const char *value = new_pages(KSHELF_MAX_VALUE);

	for (uint64_t count = 2; count <= 512; count *= 4) {
		struct kshelf_queue *queue = new_queue(NULL);
		struct kshelf_queue_reply reply;
		ssize_t ret;

		set_case("%llu victims", (unsigned long long)count);
		set_when_full(queue, KSHELF_MAKE_ROOM);
		set_max_bytes(queue, (count + 1) * COST(1));
		while (!try_push(queue, 1, "x"))
			;
		ret = queue_do(queue, &reply, PUSH, .value = KSHELF_PTR(value),
			       .len = count * COST(1) - COST(0));
		expect(ret, count <= 32 || !ret ? 0 : -ENOSPC);
		expect(reply.victims, ret ? 0 : count);
		expect(queue_stats(queue).entries, ret ? count + 1 : 2);
	}
}

static void a_stream_leaves_the_best_that_fit(void **state)
{
	enum { CAPACITY = 777, BATCHES = 10, COUNT = BATCHES * KSHELF_MAX_BATCH };
	static struct kshelf_queue_reply replies[KSHELF_MAX_BATCH];
	static struct kshelf_queue_op ops[KSHELF_MAX_BATCH];
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, CAPACITY);
	for (int64_t n = 0; n < COUNT;) {
		/* The step is prime, so this takes each priority once. */
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			ops[i] = QUEUE_OP(PUSH, .priority = n++ * 7919 % COUNT);
		expect(kshelf_queue_op_batch(queue, ops, replies, ARRAY_SIZE(ops), NULL),
		       ARRAY_SIZE(ops));
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			expect(replies[i].flags, replies[i].outcome.error ? KSHELF_REPLY_WORSE : 0);
	}
	for (int i = 0; i < CAPACITY; i++) {
		expect(queue_do(queue, replies, POP), 0);
		expect(replies->priority, i);
	}
	expect(queue_stats(queue).displaced + queue_stats(queue).refused_full, COUNT - CAPACITY);
}

static void lowering_the_capacity_drops_nothing(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	push(queue, 1, "a");
	push(queue, 1, "b");
	push(queue, 1, "c");
	set_capacity(queue, 1);
	expect(try_push(queue, 0, "better"), -ENOSPC);
	expect_text(drain(queue), "a b c");
	push(queue, 1, "d");
}

static void a_push_is_refused_for_the_first_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 0);
	set_max_bytes(queue, COST(1));
	set_quota(queue, .quota.fields = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BEST_PRIORITY);
	expect(kshelf_queue_seal(queue), 0);
	expect(try_push(queue, -1, "long"), -EPIPE);
	expect(kshelf_queue_unseal(queue), 0);
	expect(try_push(queue, -1, "long"), -EMSGSIZE);
	expect(try_push(queue, -1, "a"), -EPERM);
	expect(try_push(queue, 0, "a"), -EDQUOT);
	set_quota(queue, .unset = KSHELF_QUOTA_ENTRIES);
	expect(try_push(queue, 0, "a"), -ENOSPC);
}

static int try_for(struct kshelf_queue *queue, uint32_t tenant, struct kshelf_queue_reply *reply)
{
	return (int)queue_do(queue, reply, PUSH, VALUE("x"), .flags = KSHELF_PUSH_TENANT,
			     .tenant = tenant);
}

static void quotas_bind_each_tenant_and_refusals_count_apart(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply reply;

	set_capacity(queue, 3);
	set_quota(queue, .flags = KSHELF_QUOTA_DEFAULT, ENTRY_QUOTA(1));
	set_quota(queue, .tenant = 8, ENTRY_QUOTA(9));
	set_quota(queue, .tenant = 8,
		  .quota = { .fields = KSHELF_QUOTA_BYTES, .bytes = 2 * COST(1) });
	expect(try_for(queue, 7, NULL), 0);
	expect(try_for(queue, 7, &reply), -EDQUOT);
	expect(reply.outcome.limit, KSHELF_LIMIT_QUOTA_ENTRIES);
	expect(try_for(queue, 8, NULL), 0);
	expect(try_for(queue, 8, NULL), 0);
	expect(try_for(queue, 8, &reply), -EDQUOT);
	expect(reply.outcome.limit, KSHELF_LIMIT_QUOTA_BYTES);
	expect(try_for(queue, UINT32_MAX, NULL), -ENOSPC);

	expect(queue_stats(queue).refused_quota, 2);
	expect(queue_stats(queue).refused_full, 1);
	expect(queue_stats(queue).refusals[KSHELF_LIMIT_QUOTA_ENTRIES], 1);
	expect(queue_stats(queue).refusals[KSHELF_LIMIT_QUOTA_BYTES], 1);
	expect(queue_stats(queue).refusals[KSHELF_LIMIT_CAPACITY], 1);
	expect(queue_stats(queue).default_quota.entries, 1);
	expect(tenant_item(queue, 7).refused_quota, 1);
	expect(tenant_item(queue, 7).refused_full, 0);
	expect(tenant_item(queue, 8).entries, 2);
	expect(tenant_item(queue, 8).bytes, 2 * COST(1));
	expect(tenant_item(queue, 8).quota.entries, 9);
	expect(tenant_item(queue, UINT32_MAX).refused_full, 1);
}

static void a_failed_delivery_leaves_the_entry_untried(void **state)
{
	static const uint16_t codes[] = {
		KSHELF_QUEUE_POP, KSHELF_QUEUE_PEEK, KSHELF_QUEUE_RESERVE,
	};
	struct kshelf_queue *queue = new_queue(NULL);
	char *page = new_pages(PAGE);
	uint64_t id = push(queue, 0, "first");

	push(queue, 0, "second");
	set_max_attempts(queue, 1);
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		struct kshelf_queue_op op = { .code = codes[i], .lease_ns = HOUR };
		struct kshelf_io too_short = { .buf = page, .size = 4 };
		struct kshelf_io torn = { .buf = page + PAGE - 2, .size = 5 };
		struct kshelf_queue_reply reply;

		set_case("code %u", op.code);
		expect(kshelf_queue_op_ex(queue, &op, &reply, &too_short), -EMSGSIZE);
		expect(reply.outcome.len, 5);
		expect(kshelf_queue_op_ex(queue, &op, &reply, &torn), -EFAULT);
		expect(queue_item(queue, id).attempts, 0);
	}
	expect_text(drain(queue), "first second");
}

static void an_old_id_does_not_hit_a_new_job(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t old = push(queue, 0, "old"), new;

	expect_text(pop(queue, 0), "old");
	new = push(queue, 0, "new");
	expect_true(old && new && old != new);
	expect(kshelf_queue_cancel(queue, old), -ENOENT);
	expect(kshelf_queue_reprioritize(queue, old, 1), -ENOENT);
	expect(kshelf_queue_retry(queue, old), -ENOENT);
	expect(kshelf_queue_cancel(queue, 0), -ENOENT);
	expect(kshelf_queue_cancel(queue, new), 0);
	expect(kshelf_queue_cancel(queue, new), -ENOENT);
	expect(queue_stats(queue).cancelled, 1);
}

static void changing_priority_needs_no_room(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t a = push(queue, 1, "a"), c;

	push(queue, 1, "b");
	c = push(queue, 0, "c");
	set_capacity(queue, 3);
	set_quota(queue, ENTRY_QUOTA(3));
	expect(kshelf_queue_reprioritize(queue, c, 1), 0);
	expect(kshelf_queue_reprioritize(queue, a, 1), 0);
	expect(queue_item(queue, c).priority, 1);
	expect_text(drain(queue), "a b c");
}

static void looking_is_not_an_attempt(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t id = push(queue, 0, "a");
	struct kshelf_queue_reply job;

	set_max_attempts(queue, 1);
	for (int i = 0; i < 2; i++) {
		expect_text(peek(queue, 0), "a");
		expect(queue_item(queue, id).attempts, 0);
		expect(queue_item(queue, id).state, KSHELF_READY);
	}
	expect_text(reserve(queue, HOUR, 0, &job), "a");
	expect(job.attempts, 1);
}

static void a_delayed_entry_is_held_back_but_can_be_displaced(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_reply delayed, reply;

	set_capacity(queue, 1);
	expect(queue_do(queue, &delayed, PUSH, VALUE("later"), .priority = 1, .delay_ns = HOUR), 0);
	expect_text(pop(queue, 0), "EAGAIN");
	expect(queue_item(queue, delayed.id).state, KSHELF_DELAYED);
	expect_within(queue_item(queue, delayed.id).due_ns, HOUR / 2, HOUR);
	expect(queue_do(queue, &reply, PUSH, VALUE("now")), 0);
	expect(reply.victim_id, delayed.id);
}

static void an_expired_entry_gives_up_its_place(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_capacity(queue, 2);
	/* Without its flag, a TTL is not one. */
	expect(queue_do(queue, NULL, PUSH, VALUE("kept"), .priority = 5, .ttl_ns = 1), 0);
	expect(queue_do(queue, NULL, PUSH, VALUE("brief"), .flags = KSHELF_PUSH_TTL,
			.ttl_ns = MOMENT), 0);
	sleep_ns(MOMENT);
	push(queue, 9, "worst");
	expect(queue_do(queue, NULL, PUSH, VALUE("stillborn"), .flags = KSHELF_PUSH_TTL,
			.ttl_ns = HOUR, .delay_ns = HOUR), 0);
	expect(queue_stats(queue).expired, 2);
	expect(queue_stats(queue).displaced, 0);
	expect_text(drain(queue), "kept worst");
}

static void stats_give_the_ages_of_the_next_and_the_oldest_entry(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t age, first, start;

	expect(queue_stats(queue).next_age_ns + queue_stats(queue).oldest_age_ns, 0);
	first = now_ns();
	push(queue, 1, "older");
	sleep_ns(MOMENT);
	start = now_ns();
	push(queue, 0, "next");
	sleep_ns(MOMENT);
	age = queue_stats(queue).next_age_ns;
	expect_within(age, MOMENT, now_ns() - start);
	age = queue_stats(queue).oldest_age_ns;
	expect_within(age, 2 * MOMENT, now_ns() - first);
}

static void a_listing_gives_values_and_the_room_it_needs(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_item item;
	char buf[8];
	struct kshelf_list walk = {
		.flags = KSHELF_LIST_VALUES, .buffer = KSHELF_PTR(buf), .buffer_size = 4,
		.states = 1U << KSHELF_READY,
	};
	uint64_t id;

	expect(queue_do(queue, NULL, PUSH, VALUE("no"), .delay_ns = HOUR), 0);
	id = push(queue, -3, "value");
	expect(kshelf_queue_list(queue, &walk, &item, 1), -EMSGSIZE);
	expect(walk.needed, 5);
	walk.buffer_size = walk.needed;
	expect(kshelf_queue_list(queue, &walk, &item, 1), 1);
	expect(item.id, id);
	expect(item.priority, -3);
	expect(item.ttl_ns, KSHELF_FOREVER);
	expect(item.len, 5);
	expect_bytes(buf + item.offset, "value", 5);
}

static void a_listing_ends_while_entries_come_and_go(void **state)
{
	enum { COUNT = 150 };
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_queue_item items[2];
	struct kshelf_list walk = { 0 };
	int seen[COUNT] = { 0 };

	for (int i = 0; i < COUNT; i++)
		push(queue, i, "old");
	for (int steps = 0; !walk.done; steps++) {
		int count = kshelf_queue_list(queue, &walk, items, 2);

		expect_true(count >= 0 && steps < 10 * COUNT);
		for (int i = 0; i < count; i++) {
			if (items[i].priority < COUNT)
				seen[items[i].priority]++;
		}
		if (count)
			expect(kshelf_queue_cancel(queue, items[count - 1].id), 0);
		for (int i = 0; i < 3; i++)
			push(queue, COUNT, "new");
	}
	for (int i = 0; i < COUNT; i++)
		expect(seen[i], 1);
}

static void one_buffer_can_hold_the_value_and_take_the_victim(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	char buffer[] = "new";
	struct kshelf_io io = { .buf = buffer, .size = sizeof(buffer) };

	set_capacity(queue, 1);
	push(queue, 1, "old");
	expect(queue_io(queue, NULL, &io, PUSH, VALUE(buffer), .flags = KSHELF_PUSH_TAKE_VICTIM),
	       3);
	expect_text(buffer, "old");
	expect_text(pop(queue, 0), "new");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(lower_priority_first_and_ties_in_order),
		TEST(values_of_every_size_come_back_exactly),
		TEST(only_a_strictly_better_entry_displaces),
		TEST(a_victim_is_taken_whole_or_stays),
		TEST(reject_and_capacity_zero_refuse),
		TEST(max_bytes_is_exact),
		TEST(a_queue_with_no_settings_never_drops_what_it_accepted),
		TEST(by_default_a_capacity_displaces_and_max_bytes_does_not),
		TEST(a_large_entry_takes_as_many_worse_ones_as_it_needs_or_none),
		TEST(however_many_victims_it_takes_a_push_is_all_or_nothing),
		TEST(a_stream_leaves_the_best_that_fit),
		TEST(lowering_the_capacity_drops_nothing),
		TEST(a_push_is_refused_for_the_first_reason),
		TEST(quotas_bind_each_tenant_and_refusals_count_apart),
		TEST(a_failed_delivery_leaves_the_entry_untried),
		TEST(an_old_id_does_not_hit_a_new_job),
		TEST(changing_priority_needs_no_room),
		TEST(looking_is_not_an_attempt),
		TEST(a_delayed_entry_is_held_back_but_can_be_displaced),
		TEST(an_expired_entry_gives_up_its_place),
		TEST(stats_give_the_ages_of_the_next_and_the_oldest_entry),
		TEST(a_listing_gives_values_and_the_room_it_needs),
		TEST(a_listing_ends_while_entries_come_and_go),
		TEST(one_buffer_can_hold_the_value_and_take_the_victim),
	};

	return RUN_SUITE(tests);
}
