// SPDX-License-Identifier: GPL-2.0-only
/* A client built with shorter or longer structs than the module's gets the same results. */
#include <sys/ioctl.h>

#include "support/catalog.h"

#define UNTOUCHED 0xa5

static const unsigned char zeroes[SPARE];

static bool is_walk(const struct operation *op)
{
	return op->command == KSHELF_IOC_LIST || op->command == KSHELF_IOC_QUEUE_TENANTS;
}

static void expect_same_effect(const struct operation *op, enum form form)
{
	struct scene *scene = open_scene(op, 0, 0);
	uint32_t *reply_size = form == BATCHED ? &scene->batch.batch.reply_size :
						 &scene->arg.call.reply_size;
	struct snapshot after;
	int result;

	prepare(scene, form);
	result = issue(scene);
	expect_true(result >= 0);
	after = take_snapshot(scene, false);
	close_scene(scene);

	scene = open_scene(op, 0, 0);
	prepare(scene, form);
	scene->arg.size += SPARE;
	if (can_batch(op)) {
		memset(&scene->out.reply, 0xff, sizeof(scene->out.reply));
		scene->batch.size += SPARE;
		scene->batch.batch.op_size += SPARE;
		*reply_size += SPARE;
	}
	expect(issue(scene), result);
	expect_text(take_snapshot(scene, false).text, after.text);
	expect_bytes(scene->arg.bytes + op->arg.size, zeroes, SPARE);
	if (can_batch(op))
		expect_bytes(scene->out.reply.bytes + *reply_size - SPARE, zeroes, SPARE);
	close_scene(scene);
}

static void grown_arguments_and_replies_work(void **state)
{
	for_each_operation(op) {
		expect_same_effect(op, SINGLE);
		if (can_batch(op))
			expect_same_effect(op, BATCHED);
	}
}

static void grown_items_are_spaced_and_padded_with_zeroes(void **state)
{
	for_each_operation(op) {
		unsigned char plain[sizeof(((struct scene *)0)->out.items)];
		struct scene *scene;
		size_t size;
		int count;

		if (!is_walk(op))
			continue;
		scene = open_scene(op, 0, 0);
		prepare(scene, SINGLE);
		size = scene->arg.list.item_size;
		count = issue(scene);
		expect_within(count, 1, MAX_ITEMS);
		memcpy(plain, scene->out.items, sizeof(plain));

		prepare(scene, SINGLE);
		memset(scene->out.items, 0xff, sizeof(plain));
		scene->arg.list.item_size += SPARE;
		expect(issue(scene), count);
		for (int i = 0; i < count; i++) {
			const unsigned char *item = scene->out.items + i * (size + SPARE);

			/* Each kind starts with the number that tells it from the others. */
			expect_bytes(item, plain + i * size, sizeof(uint64_t));
			expect_bytes(item + size, zeroes, SPARE);
		}
		close_scene(scene);
	}
}

static void a_batch_steps_by_the_sizes_given(void **state)
{
	enum { COUNT = 100 };
	static struct {
		struct kshelf_queue_op op;
		unsigned char more[SPARE];
	} ops[COUNT];
	static struct {
		struct kshelf_queue_reply reply;
		unsigned char more[2 * SPARE];
	} replies[COUNT];
	struct kshelf_batch batch = {
		.size = sizeof(batch), .count = COUNT,
		.ops = KSHELF_PTR(ops), .op_size = sizeof(*ops),
		.replies = KSHELF_PTR(replies), .reply_size = sizeof(*replies),
	};
	struct kshelf_queue *queue = new_queue(NULL);

	for (int i = 0; i < COUNT; i++)
		ops[i].op = i < COUNT / 2 ? QUEUE_OP(PUSH, .priority = i) : QUEUE_OP(POP);
	expect(result_of(ioctl(kshelf_queue_fd(queue), KSHELF_IOC_BATCH, &batch)), COUNT);
	for (int i = 0; i < COUNT / 2; i++) {
		expect(replies[COUNT / 2 + i].reply.id, replies[i].reply.id);
		expect(replies[COUNT / 2 + i].reply.priority, i);
	}
}

/* Pages for the structs of one ioctl. Each ends @gap bytes before its page does. */
struct frames {
	unsigned char *arg, *batch, *reply;
	size_t gap;
};

static void *place(unsigned char *page, size_t gap, const void *from, size_t size)
{
	memset(page, UNTOUCHED, PAGE);
	return memcpy(page + PAGE - gap - size, from, size);
}

static void expect_untouched(const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		expect(bytes[i], UNTOUCHED);
}

/* Sends only the oldest part of each struct, and copies what came back to the scene. */
static int issue_shortest(struct scene *scene, const struct frames *frames)
{
	size_t size = min_size(scene->op->command), reply_size = min_reply_size(scene->op);
	void *reply = place(frames->reply, frames->gap, &scene->out.reply, reply_size);
	struct kshelf_batch *batch = &scene->batch.batch;
	struct kshelf_call *arg;
	int result;

	scene->arg.size = size;
	if (can_batch(scene->op)) {
		scene->arg.call.reply = KSHELF_PTR(reply);
		scene->arg.call.reply_size = reply_size;
	}
	arg = place(frames->arg, frames->gap, &scene->arg, size);
	batch->size = KSHELF_BATCH_MIN_SIZE;
	batch->ops = KSHELF_PTR(arg + 1);
	batch->op_size = size - sizeof(*arg);
	batch->replies = KSHELF_PTR(reply);
	batch->reply_size = reply_size;
	batch = place(frames->batch, frames->gap, batch, batch->size);

	scene->pointer = scene->form == BATCHED ? (void *)batch : arg;
	result = send_ioctl(scene);
	expect_untouched(frames->arg + PAGE - frames->gap, frames->gap);
	expect_untouched(frames->batch + PAGE - frames->gap, frames->gap);
	expect_untouched(frames->reply + PAGE - frames->gap, frames->gap);
	memcpy(&scene->arg, arg, size);
	memcpy(&scene->out.reply, reply, reply_size);
	return settle(scene, result);
}

/* Times and tokens differ from one scene to the next, so this tells only which words are set. */
static uint64_t words_set(const void *output, size_t size)
{
	const uint64_t *words = output;
	uint64_t set = 0;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		set = set << 1 | !!words[i];
	return set;
}

static void expect_missing_to_be_zero(const struct operation *op, enum form form,
				      const struct frames *frames)
{
	const size_t size = min_size(op->command), reply_size = min_reply_size(op);
	struct scene *scene = open_scene(op, 0, 0);
	uint64_t in_arg, in_reply;
	struct snapshot after;
	int result;

	prepare(scene, form);
	memset(scene->arg.bytes + size, 0, sizeof(scene->arg) - size);
	result = issue(scene);
	in_arg = words_set(&scene->arg, size);
	in_reply = words_set(&scene->out.reply, reply_size);
	after = take_snapshot(scene, false);
	close_scene(scene);

	scene = open_scene(op, 0, 0);
	prepare(scene, form);
	expect(issue_shortest(scene, frames), result);
	expect(words_set(&scene->arg, size), in_arg);
	expect(words_set(&scene->out.reply, reply_size), in_reply);
	expect_text(take_snapshot(scene, false).text, after.text);
	close_scene(scene);
}

static void try_all_shortest(size_t gap)
{
	const struct frames frames = { new_pages(PAGE), new_pages(PAGE), new_pages(PAGE), gap };

	for_each_operation(op) {
		expect_missing_to_be_zero(op, SINGLE, &frames);
		if (can_batch(op))
			expect_missing_to_be_zero(op, BATCHED, &frames);
	}
}

static void the_shortest_structs_work_at_the_end_of_memory(void **state)
{
	try_all_shortest(0);
}

/* A write that comes too late to fail the call would go unseen at the end of memory. */
static void nothing_is_written_past_the_shortest_structs(void **state)
{
	try_all_shortest(PAGE / 2);
}

static void the_shortest_items_are_packed(void **state)
{
	for_each_operation(op) {
		unsigned char whole[sizeof(((struct scene *)0)->out.items)];
		size_t size = min_item_size(op), whole_size;
		struct scene *scene;
		int count;

		if (!is_walk(op))
			continue;
		scene = open_scene(op, 0, 0);
		prepare(scene, SINGLE);
		whole_size = scene->arg.list.item_size;
		count = issue(scene);
		expect_within(count, 1, MAX_ITEMS);
		memcpy(whole, scene->out.items, sizeof(whole));

		prepare(scene, SINGLE);
		memset(scene->out.items, UNTOUCHED, sizeof(whole));
		scene->arg.list.item_size = size - 1;
		expect(issue(scene), -EINVAL);
		scene->arg.list.item_size = size;
		expect(issue(scene), count);
		for (int i = 0; i < count; i++) {
			const unsigned char *item = scene->out.items + i * size;

			expect_bytes(item, whole + i * whole_size, sizeof(uint64_t));
			expect(words_set(item, size), words_set(whole + i * whole_size, size));
		}
		expect_untouched(scene->out.items + count * size, sizeof(whole) - count * size);
		close_scene(scene);
	}
}

/* An old program may hand the settings that it was told to a configure or a create. */
static void a_short_description_can_be_applied_again(void **state)
{
	struct kshelf_object *objects[] = {
		object_of(new_queue(NULL)), object_of(new_cache(NULL)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		struct kshelf_description before = describe(objects[i]), told;

		expect(kshelf_describe_sized(objects[i], &told, KSHELF_DESCRIPTION_MIN_SIZE), 0);
		expect_within(told.config.when_full, KSHELF_MAKE_ROOM, KSHELF_REJECT);
		expect_within(told.config.fields, 1, (KSHELF_SET_GROUP << 1) - 1);
		expect(kshelf_configure_sized(objects[i], &told.config, NULL,
					      KSHELF_CONFIG_MIN_SIZE), 0);
		expect(describe(objects[i]).config.keep_ns, before.config.keep_ns);
		expect(describe(objects[i]).config.max_bytes, before.config.max_bytes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(grown_arguments_and_replies_work),
		TEST(grown_items_are_spaced_and_padded_with_zeroes),
		TEST(a_batch_steps_by_the_sizes_given),
		TEST(the_shortest_structs_work_at_the_end_of_memory),
		TEST(nothing_is_written_past_the_shortest_structs),
		TEST(the_shortest_items_are_packed),
		TEST(a_short_description_can_be_applied_again),
	};

	return RUN_SUITE(tests);
}
