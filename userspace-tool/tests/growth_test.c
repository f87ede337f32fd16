// SPDX-License-Identifier: GPL-2.0-only
/* A client built with longer structs than the module's gets the same results. */
#include <sys/ioctl.h>

#include "support/catalog.h"

static const unsigned char zeroes[SPARE];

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

		if (op->command != KSHELF_IOC_LIST && op->command != KSHELF_IOC_QUEUE_TENANTS)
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(grown_arguments_and_replies_work),
		TEST(grown_items_are_spaced_and_padded_with_zeroes),
		TEST(a_batch_steps_by_the_sizes_given),
	};

	return RUN_SUITE(tests);
}
