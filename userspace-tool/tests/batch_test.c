// SPDX-License-Identifier: GPL-2.0-only
/* Several operations in one call. */
#include <sys/mman.h>

#include "support/objects.h"

#define expect_reply(io, reply, text)								\
	do {											\
		expect((reply).outcome.error, 0);						\
		expect((reply).outcome.len, strlen(text));					\
		expect_bytes((char *)(io).buf + (reply).outcome.offset, text, strlen(text));	\
	} while (0)

static struct kshelf_queue_op queue_ops[KSHELF_MAX_BATCH + 1];
static struct kshelf_queue_reply queue_replies[KSHELF_MAX_BATCH + 1];
static struct kshelf_cache_op cache_ops[KSHELF_MAX_BATCH];
static struct kshelf_cache_reply cache_replies[KSHELF_MAX_BATCH];

static struct kshelf_io new_buffer(size_t size)
{
	char *end = (char *)new_pages(size) + (size + PAGE - 1) / PAGE * PAGE;

	return (struct kshelf_io){ .buf = end - size, .size = size };
}

static int repeat(struct kshelf_queue *queue, struct kshelf_queue_op op, size_t count,
		  struct kshelf_io *io)
{
	for (size_t i = 0; i < count; i++)
		queue_ops[i] = op;
	return kshelf_queue_op_batch(queue, queue_ops, queue_replies, count, io);
}

static void mixed_queue_operations_run_in_order(void **state)
{
	const struct kshelf_queue_op ops[] = {
		QUEUE_OP(POP),
		QUEUE_OP(PUSH, VALUE("one"), .priority = 1),
		QUEUE_OP(PUSH, VALUE("zero")),
		QUEUE_OP(PEEK),
		QUEUE_OP(CANCEL),
		QUEUE_OP(PUSH, .value = KSHELF_PTR(bad_pointer()), .len = 1),
		{ .code = 99 },
		QUEUE_OP(RESERVE, .lease_ns = HOUR),
		QUEUE_OP(POP),
		QUEUE_OP(POP),
	};
	static const int errors[] = { -EAGAIN, 0, 0, 0, -ENOENT, -EFAULT, -EINVAL, 0, 0, -EAGAIN };
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_io io = new_buffer(11);

	expect(kshelf_queue_op_batch(queue, ops, queue_replies, ARRAY_SIZE(ops), &io),
	       ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		set_case("operation %zu", i);
		expect(queue_replies[i].outcome.error, errors[i]);
	}
	expect_bytes(io.buf, "zerozeroone", 11);
	expect_reply(io, queue_replies[8], "one");
	expect(queue_replies[8].id, queue_replies[1].id);
	expect(kshelf_queue_ack(queue, &queue_replies[7]), 0);
}

static void mixed_cache_operations_run_in_order(void **state)
{
	const struct kshelf_cache_op ops[] = {
		CACHE_OP(GET, KEY("k")),
		CACHE_OP(SET, KEY("k"), VALUE("9"), .ttl_ns = HOUR),
		CACHE_OP(GET, KEY("k")),
		CACHE_OP(INCR, KEY("k"), .delta = 1),
		CACHE_OP(GET, .key = KSHELF_PTR(bad_pointer()), .key_len = 1),
		CACHE_OP(GET, KEY("k"), .flags = KSHELF_NO_VALUE),
		CACHE_OP(GET, KEY("k")),
		CACHE_OP(DELETE, KEY("k")),
		CACHE_OP(CLAIM, KEY("k"), .lease_ns = HOUR),
		CACHE_OP(CLAIM, KEY("k"), .lease_ns = HOUR),
	};
	static const int errors[] = { -ENOENT, 0, 0, 0, -EFAULT, 0, 0, 0, 0, -EAGAIN };
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_io io = new_buffer(3);

	io.wait_ns = KSHELF_FOREVER;
	expect(kshelf_cache_op_batch(cache, ops, cache_replies, ARRAY_SIZE(ops), &io),
	       ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		set_case("operation %zu", i);
		expect(cache_replies[i].outcome.error, errors[i]);
	}
	expect_reply(io, cache_replies[2], "9");
	expect(cache_replies[3].sum, 10);
	expect_reply(io, cache_replies[6], "10");
	expect(kshelf_cache_abandon(cache, "k", 1, cache_replies[8].token), 0);
}

static void the_largest_queue_batch_sorts_stably(void **state)
{
	enum { COUNT = KSHELF_MAX_BATCH, PRIORITIES = 8, EACH = COUNT / PRIORITIES };
	struct kshelf_io io = new_buffer(COUNT * sizeof(int));
	struct kshelf_queue *queue = new_queue(NULL);
	const int *popped = io.buf;
	static int numbers[COUNT];

	for (int i = 0; i < COUNT; i++) {
		numbers[i] = i;
		queue_ops[i] = QUEUE_OP(PUSH, .value = KSHELF_PTR(&numbers[i]), .len = sizeof(int),
					.priority = i % PRIORITIES);
	}
	expect(kshelf_queue_op_batch(queue, queue_ops, queue_replies, COUNT, NULL), COUNT);
	expect(repeat(queue, QUEUE_OP(POP), COUNT + 1, &io), -EINVAL);
	expect(repeat(queue, QUEUE_OP(POP), 0, &io), 0);
	expect(repeat(queue, QUEUE_OP(POP), COUNT, &io), COUNT);
	for (int i = 0; i < COUNT; i++) {
		expect(queue_replies[i].outcome.offset, i * sizeof(int));
		expect(popped[i], i % EACH * PRIORITIES + i / EACH);
	}
	expect(queue_stats(queue).popped, COUNT);
}

static void the_largest_cache_batch_finds_every_key(void **state)
{
	enum { COUNT = KSHELF_MAX_BATCH };
	struct kshelf_io io = new_buffer(COUNT * sizeof(int));
	struct kshelf_cache *cache = new_cache(NULL);
	static int numbers[COUNT + 1];

	for (int i = 0; i < COUNT; i++) {
		numbers[i + 1] = i + 1;
		cache_ops[i] = CACHE_OP(SET, .key = KSHELF_PTR(&numbers[i]), .key_len = sizeof(int),
					.value = KSHELF_PTR(&numbers[i + 1]), .len = sizeof(int),
					.ttl_ns = HOUR);
	}
	expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, COUNT, NULL), COUNT);
	for (int i = 0; i < COUNT; i++)
		cache_ops[i].code = KSHELF_CACHE_GET;
	expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, COUNT, &io), COUNT);
	expect_bytes(io.buf, numbers + 1, io.size);
	expect(cache_stats(cache).hits, COUNT);
}

static void small_and_large_values_share_a_batch(void **state)
{
	static const size_t sizes[] = { VALUE_SIZES };
	const size_t count = ARRAY_SIZE(sizes);
	struct kshelf_io io = new_buffer(3UL * KSHELF_MAX_VALUE);
	char *in = new_pages(KSHELF_MAX_VALUE + count), *out = io.buf;
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);

	fill_pattern(in, KSHELF_MAX_VALUE + count, 3);
	for (size_t i = 0; i < count; i++) {
		/* The count is prime, so this takes each size once, large and small mixed. */
		size_t len = sizes[i * 11 % count];

		queue_ops[i] = QUEUE_OP(PUSH, .value = KSHELF_PTR(in + i), .len = len);
		queue_ops[count + i] = QUEUE_OP(POP);
		cache_ops[i] = CACHE_OP(SET, .key = KSHELF_PTR(in), .key_len = 1 + 28 * i,
					.value = KSHELF_PTR(in + i), .len = len, .ttl_ns = HOUR);
		cache_ops[count + i] = CACHE_OP(GET, .key = KSHELF_PTR(in), .key_len = 1 + 28 * i);
	}
	expect(kshelf_queue_op_batch(queue, queue_ops, queue_replies, 2 * count, &io), 2 * count);
	for (size_t i = 0; i < count; i++) {
		expect(queue_replies[count + i].outcome.len, queue_ops[i].len);
		expect_bytes(out + queue_replies[count + i].outcome.offset, in + i,
			     queue_ops[i].len);
	}
	memset(out, 0, io.size);
	expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, 2 * count, &io), 2 * count);
	for (size_t i = 0; i < count; i++) {
		expect(cache_replies[count + i].outcome.len, cache_ops[i].len);
		expect_bytes(out + cache_replies[count + i].outcome.offset, in + i,
			     cache_ops[i].len);
	}
}

/* Where a run's inputs lie, within two pages that an inaccessible one follows. */
static const struct { uint32_t at, len; } layouts[][3] = {
	{ { 0, 8 }, { 8, 8 }, { 16, 8 } },
	{ { 16, 8 }, { 8, 8 }, { 0, 8 } },
	{ { 8, 8 }, { 0, 12 }, { 16, 8 } },
	{ { 0, 8 }, { 20, 8 }, { 16, 8 } },
	{ { 0, 8 }, { PAGE, 8 }, { 16, 8 } },
	{ { 0, 100 }, { 1, 8 }, { 2, 8 } },
	{ { 0, 8 }, { 8, 300 }, { PAGE - 8, 8 } },
	{ { 0, 8 }, { 8, 300 }, { PAGE - 7, 8 } },
	{ { PAGE - 4, 8 }, { PAGE + 4, 8 }, { 2 * PAGE - 8, 8 } },
};

static void inputs_may_lie_anywhere_and_be_paged_out(void **state)
{
	char *pages = new_pages(2 * PAGE), buf[300];

	fill_pattern(pages, 2 * PAGE, 1);
	for (size_t n = 0; n < ARRAY_SIZE(layouts); n++) {
		const size_t count = ARRAY_SIZE(*layouts);
		struct kshelf_queue *queue = new_queue(NULL);
		struct kshelf_cache *cache = new_cache(NULL);

		set_case("layout %zu", n);
		for (size_t i = 0; i < count; i++) {
			uint64_t input = KSHELF_PTR(pages + layouts[n][i].at);
			uint32_t len = layouts[n][i].len;

			queue_ops[i] = QUEUE_OP(PUSH, .value = input, .len = len);
			cache_ops[i] = CACHE_OP(SET, .key = input, .key_len = len, .value = input,
						.len = len, .ttl_ns = HOUR);
		}
		expect(madvise(pages, 2 * PAGE, MADV_DONTNEED), 0);
		expect(kshelf_queue_op_batch(queue, queue_ops, queue_replies, count, NULL), count);
		expect(madvise(pages, 2 * PAGE, MADV_DONTNEED), 0);
		expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, count, NULL), count);
		for (size_t i = 0; i < count; i++) {
			const char *input = pages + layouts[n][i].at;
			uint32_t len = layouts[n][i].len;

			expect(kshelf_queue_pop(queue, buf, sizeof(buf), 0), len);
			expect_bytes(buf, input, len);
			expect(kshelf_cache_get(cache, input, len, buf, sizeof(buf)), len);
			expect_bytes(buf, input, len);
		}
	}
}

static void a_bad_neighbour_fails_alone(void **state)
{
	const char *inputs = (char *)new_pages(PAGE) + PAGE - 10;
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);

	for (size_t i = 0; i < 3; i++) {
		queue_ops[i] = QUEUE_OP(PUSH, .value = KSHELF_PTR(inputs + 4 * i), .len = 4);
		cache_ops[i] = CACHE_OP(SET, .key = KSHELF_PTR(inputs + 4 * i), .key_len = 4);
	}
	expect(kshelf_queue_op_batch(queue, queue_ops, queue_replies, 3, NULL), 3);
	expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, 3, NULL), 3);
	for (size_t i = 0; i < 3; i++) {
		expect(queue_replies[i].outcome.error, i < 2 ? 0 : -EFAULT);
		expect(cache_replies[i].outcome.error, i < 2 ? 0 : -EFAULT);
	}
}

static void stop_on_error_runs_nothing_after_the_failure(void **state)
{
	static const size_t positions[] = { 0, 1, 15, 16, 31, 32, 63, 64, 65, 99 };
	struct kshelf_io io = { .flags = KSHELF_BATCH_STOP_ON_ERROR };

	for (size_t n = 0; n < ARRAY_SIZE(positions); n++) {
		struct kshelf_queue *queue = new_queue(NULL);
		struct kshelf_cache *cache = new_cache(NULL);
		size_t bad = positions[n];

		set_case("failure at %zu", bad);
		for (size_t i = 0; i < 100; i++) {
			queue_ops[i] = i == bad ? QUEUE_OP(CANCEL) : QUEUE_OP(PUSH);
			cache_ops[i] = i == bad ? CACHE_OP(DELETE, KEY("absent")) :
						  CACHE_OP(SET, KEY("k"), .ttl_ns = HOUR);
		}
		expect(kshelf_queue_op_batch(queue, queue_ops, queue_replies, 100, &io), bad + 1);
		expect(queue_replies[bad].outcome.error, -ENOENT);
		expect(queue_stats(queue).pushed, bad);
		expect(kshelf_cache_op_batch(cache, cache_ops, cache_replies, 100, &io), bad + 1);
		expect(cache_replies[bad].outcome.error, -ENOENT);
		expect(cache_stats(cache).sets, bad);

		set_capacity(queue, 2 * bad);
		expect(repeat(queue, QUEUE_OP(PUSH), 100, &io), bad + 1);
		expect(queue_stats(queue).refused_full, 1);
	}
}

static void a_short_buffer_fails_only_what_does_not_fit(void **state)
{
	const struct kshelf_cache_op gets[] = {
		CACHE_OP(GET, KEY("a")), CACHE_OP(GET, KEY("b")), CACHE_OP(GET, KEY("c")),
	};
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_io io = new_buffer(5);

	push(queue, 0, "one");
	push(queue, 0, "three");
	push(queue, 0, "x");
	expect(repeat(queue, QUEUE_OP(POP), 3, &io), 3);
	expect_reply(io, queue_replies[0], "one");
	expect(queue_replies[1].outcome.error, -EMSGSIZE);
	expect(queue_replies[1].outcome.len, 5);
	expect_text(drain(queue), "three x");

	set(cache, "a", "one", HOUR);
	set(cache, "b", "three", HOUR);
	set(cache, "c", "x", HOUR);
	expect(kshelf_cache_op_batch(cache, gets, cache_replies, 3, &io), 3);
	expect(cache_replies[1].outcome.error, -EMSGSIZE);
	expect(cache_replies[1].outcome.len, 5);
	expect_reply(io, cache_replies[2], "x");
}

static void a_buffer_that_ends_early_loses_no_entry(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_io io = new_buffer(70);
	int ran, delivered = 0;

	expect(repeat(queue, QUEUE_OP(PUSH, VALUE("x")), 100, NULL), 100);
	io.size = 100;
	ran = repeat(queue, QUEUE_OP(POP), 100, &io);
	expect_true(ran > 0 || ran == -EFAULT);
	for (int i = 0; i < ran; i++) {
		if (queue_replies[i].outcome.error == -EFAULT)
			continue;
		expect_reply(io, queue_replies[i], "x");
		delivered++;
	}
	expect(queue_stats(queue).ready, 100 - delivered);
}

static void arrays_that_end_early_tell_how_far_it_got(void **state)
{
	enum { VALID = 150, COUNT = 200 };
	struct kshelf_queue_op *ops = new_buffer(VALID * sizeof(*ops)).buf;
	struct kshelf_queue_reply *replies = new_buffer(VALID * sizeof(*replies)).buf;
	struct kshelf_queue *queue = new_queue(NULL);
	int ran, total = 0;

	for (int i = 0; i < COUNT; i++)
		queue_ops[i] = QUEUE_OP(PUSH);
	memcpy(ops, queue_ops, VALID * sizeof(*ops));
	for (int i = 0; i < 2; i++) {
		ran = i ? kshelf_queue_op_batch(queue, queue_ops, replies, COUNT, NULL) :
			  kshelf_queue_op_batch(queue, ops, queue_replies, COUNT, NULL);
		if (ran != -EFAULT) {
			expect_within(ran, 1, VALID);
			total += ran;
		}
		expect(queue_stats(queue).pushed, total);
	}
}

static void only_the_first_operation_waits(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_io io = new_buffer(8);
	pid_t waiter;

	io.wait_ns = KSHELF_FOREVER;
	in_child(waiter) {
		expect(repeat(queue, QUEUE_OP(POP), 2, &io), 2);
		expect_reply(io, queue_replies[0], "a");
		expect(queue_replies[1].outcome.error, -EAGAIN);
	}
	await_blocked(waiter);
	push(queue, 0, "a");
	join(waiter);
	set_capacity(queue, 1);
	expect(repeat(queue, QUEUE_OP(PUSH), 2, &io), 2);
	expect(queue_replies[1].outcome.error, -ENOSPC);
}

static void a_batch_that_made_progress_is_never_restarted(void **state)
{
	volatile unsigned int *signals = catch_signal(SA_RESTART);
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t pusher;

	set_capacity(queue, 1);
	in_child(pusher) {
		uint64_t ran = 0;

		while (*signals < 20)
			ran += repeat(queue, QUEUE_OP(PUSH), KSHELF_MAX_BATCH, NULL);
		expect(queue_stats(queue).pushed + queue_stats(queue).refused_full, ran);
	}
	await(kill(pusher, SIGUSR1) || process_state(pusher) == 'Z');
	join(pusher);
}

static void neighbouring_values_and_keys_stay_apart(void **state)
{
	static const struct {
		uint32_t offset, len;
	} spans[] = { { 8, 9 }, { 17, 1 }, { 12, 300 }, { 0, 20 }, { 3000, 1000 }, { 400, 11 } };
	struct kshelf_queue_reply pushed[ARRAY_SIZE(spans)];
	struct kshelf_cache_reply replies[ARRAY_SIZE(spans)];
	struct kshelf_queue_op pushes[ARRAY_SIZE(spans)];
	struct kshelf_cache_op gets[ARRAY_SIZE(spans)];
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);
	char *text = new_pages(PAGE), out[PAGE];

	fill_pattern(text, PAGE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		const char *span = text + spans[i].offset;

		pushes[i] = QUEUE_OP(PUSH, .value = KSHELF_PTR(span), .len = spans[i].len);
		gets[i] = CACHE_OP(GET, .key = KSHELF_PTR(span), .key_len = spans[i].len);
		expect(kshelf_cache_set(cache, span, spans[i].len, &(char){ (char)i }, 1, HOUR), 0);
	}
	expect(kshelf_cache_op_batch(cache, gets, replies, ARRAY_SIZE(spans),
				     &(struct kshelf_io){ .buf = out, .size = sizeof(out) }),
	       ARRAY_SIZE(spans));
	expect_bytes(out, "\0\1\2\3\4\5", ARRAY_SIZE(spans));

	expect(kshelf_queue_op_batch(queue, pushes, pushed, ARRAY_SIZE(spans), NULL),
	       ARRAY_SIZE(spans));
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		expect(kshelf_queue_pop(queue, out, sizeof(out), 0), spans[i].len);
		expect_bytes(out, text + spans[i].offset, spans[i].len);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(mixed_queue_operations_run_in_order),
		TEST(mixed_cache_operations_run_in_order),
		TEST(the_largest_queue_batch_sorts_stably),
		TEST(the_largest_cache_batch_finds_every_key),
		TEST(small_and_large_values_share_a_batch),
		TEST(inputs_may_lie_anywhere_and_be_paged_out),
		TEST(a_bad_neighbour_fails_alone),
		TEST(stop_on_error_runs_nothing_after_the_failure),
		TEST(a_short_buffer_fails_only_what_does_not_fit),
		TEST(a_buffer_that_ends_early_loses_no_entry),
		TEST(arrays_that_end_early_tell_how_far_it_got),
		TEST(only_the_first_operation_waits),
		TEST(a_batch_that_made_progress_is_never_restarted),
		TEST(neighbouring_values_and_keys_stay_apart),
	};

	return RUN_SUITE(tests);
}
