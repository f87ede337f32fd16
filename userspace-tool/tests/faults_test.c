// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails each allocation and each user copy of each operation in turn.
 *
 * vm-kernels: debug
 */
#include <fcntl.h>

#include "support/catalog.h"

#define FAULTS "/sys/kernel/debug/"

static int fail_nth;
static struct {
	unsigned int injected, refused, absorbed, outputs_lost;
} tally;

static void allow_faults(void)
{
	/* A stack trace in the log would count as a fault of the kernel's. */
	override_file(FAULTS "failslab/verbose", "0");
	override_file(FAULTS "fail_page_alloc/verbose", "0");
	override_file(FAULTS "fail_usercopy/verbose", "0");
	override_file(FAULTS "failslab/ignore-gfp-wait", "N");
	override_file(FAULTS "fail_page_alloc/ignore-gfp-wait", "N");
	override_file(FAULTS "fail_page_alloc/ignore-gfp-highmem", "N");
	override_file(FAULTS "fail_page_alloc/min-order", "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	expect_true(fail_nth >= 0);
}

static void arm(unsigned int nth)
{
	char text[16];
	int len = snprintf(text, sizeof(text), "%u", nth);

	expect(pwrite(fail_nth, text, len, 0), len);
}

/* Returns whether the fault has struck. If not, it may strike the read or the write here. */
static bool disarm(void)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left), 0) > 0 && left[0] == '0')
		return true;
	expect_true(pwrite(fail_nth, "0", 1, 0) == 1 || errno == EFAULT);
	return false;
}

/* Which words of the outputs are filled in, as text. */
struct outputs {
	char words[(sizeof(((struct scene *)0)->out.reply) + sizeof(union argument)) / 8 + 1];
};

static char *mark_words(char *marks, const void *output, size_t size)
{
	for (const uint64_t *word = output; size >= sizeof(*word); size -= sizeof(*word))
		*marks++ = *word++ ? '1' : '0';
	return marks;
}

static struct outputs outputs_of(const struct scene *scene)
{
	struct outputs filled = { "" };
	char *end = mark_words(filled.words, &scene->out.reply, sizeof(scene->out.reply));

	mark_words(end, &scene->arg, sizeof(scene->arg));
	return filled;
}

/* What an operation does when nothing fails. */
struct reference {
	int result;
	struct outputs outputs;
	unsigned char last_byte;
	bool changes;
	struct snapshot after;
};

static unsigned char last_byte(const struct scene *scene)
{
	return can_batch(scene->op) ? scene->out.buffer[scene->value_len - 1] : 0;
}

static struct reference run_undisturbed(struct scene *scene, enum form form)
{
	struct snapshot before = take_snapshot(scene, false);
	struct reference reference;

	prepare(scene, form);
	reference.result = issue(scene);
	expect_true(reference.result >= 0);
	reference.outputs = outputs_of(scene);
	reference.last_byte = last_byte(scene);
	reference.after = take_snapshot(scene, false);
	reference.changes = strcmp(before.text, reference.after.text) != 0;
	return reference;
}

/* A walk keeps the items that it had before the fault, and its next call gives the rest. */
static bool walk_was_cut_short(struct scene *scene, const struct reference *reference, int result)
{
	if ((scene->command != KSHELF_IOC_LIST && scene->command != KSHELF_IOC_QUEUE_TENANTS) ||
	    scene->arg.list.done)
		return false;
	expect_within(result, 1, reference->result - 1);
	expect(result + issue(scene), reference->result);
	expect_true(scene->arg.list.done);
	return true;
}

/* An ack or a release stands without its note, and the entry or its record says so. */
static bool note_was_lost(struct scene *scene)
{
	struct kshelf_queue_reply reply;

	return scene->op->traits & NOTES &&
	       !kshelf_queue_status(kshelf_as_queue(scene->admin), scene->ids[RESERVED], NULL, 0,
				    &reply) &&
	       reply.flags & KSHELF_REPLY_NOTE_LOST && reply.state != KSHELF_RESERVED;
}

/* A call that succeeds in spite of a fault has had its whole effect. */
static void check_success(struct scene *scene, const struct reference *reference, int result)
{
	if (note_was_lost(scene)) {
		tally.absorbed++;
		return;
	}
	expect_text(take_snapshot(scene, false).text, reference->after.text);
	if (walk_was_cut_short(scene, reference, result)) {
		tally.absorbed++;
		return;
	}
	if (!strcmp(outputs_of(scene).words, reference->outputs.words) &&
	    last_byte(scene) == reference->last_byte) {
		expect(result, reference->result);
		tally.absorbed++;
		return;
	}
	/* Outputs may go missing only where it is too late to fail. */
	expect_true(reference->changes);
	tally.outputs_lost++;
}

/* The ack stands whatever becomes of the reserve. */
static bool only_acked(struct scene *scene)
{
	struct kshelf_queue *queue = kshelf_as_queue(scene->admin);

	if (scene->op->command != KSHELF_IOC_QUEUE_CALL ||
	    scene->arg.queue.op.code != KSHELF_QUEUE_ACK_RESERVE || !queue_stats(queue).acked)
		return false;
	expect(queue_stats(queue).reserved, 0);
	expect(queue_item(queue, scene->ids[READY]).attempts, 0);
	return true;
}

/* Returns whether the operation has an @nth point of failure. */
static bool fail_once(struct scene *scene, const struct reference *reference, enum form form,
		      unsigned int nth)
{
	struct snapshot before = take_snapshot(scene, true);
	int result;

	set_case("%s on file %d, form %d, %zu bytes, fault %u", scene->op->name,
		 scene->op->target, form, scene->value_len, nth);
	prepare(scene, form);
	arm(nth);
	result = send_ioctl(scene);
	if (!disarm()) {
		expect(settle(scene, result), reference->result);
		return false;
	}

	tally.injected++;
	result = settle(scene, result);
	if (result >= 0) {
		check_success(scene, reference, result);
		return true;
	}
	tally.refused++;
	expect(result == -ENOMEM ? -EFAULT : result, -EFAULT);
	if (only_acked(scene))
		return true;
	expect_unchanged(scene, before);
	/* Tokens and claims do not show in a snapshot, but the operation needs them. */
	prepare(scene, form);
	expect(issue(scene), reference->result);
	return true;
}

static void fail_in_turn(const struct operation *op, enum form form, size_t key_len, size_t len)
{
	struct scene *scene = open_scene(op, key_len, len);
	struct reference reference = run_undisturbed(scene, form);
	unsigned int nth = 0;
	bool struck;

	do {
		close_scene(scene);
		scene = open_scene(op, key_len, len);
		struck = fail_once(scene, &reference, form, ++nth);
	} while (struck);
	close_scene(scene);
	/* Every ioctl copies its argument in. */
	expect_true(nth > 1);
}

static void fail_all(unsigned int traits, size_t key_len, size_t len)
{
	memset(&tally, 0, sizeof(tally));
	allow_faults();
	/* A slab's occasional new page would shift the count, and some faults would be skipped. */
	write_file(FAULTS "fail_page_alloc/min-order", "99");
	become(ALICE);
	for_each_operation(op) {
		if (traits && !(op->traits & traits))
			continue;
		for_each_form(form, op)
			fail_in_turn(op, form, key_len, len);
	}
	print_message("%u faults: %u refused, %u absorbed, %u true results with outputs lost\n",
		      tally.injected, tally.refused, tally.absorbed, tally.outputs_lost);
	await(!module_info().used_bytes);
	expect(module_info().used_objects, 0);
}

static void every_fault_with_short_keys_and_values(void **state)
{
	fail_all(0, 0, 0);
}

static void every_fault_with_long_keys_and_values(void **state)
{
	fail_all(STORES | NOTES | RETURNS | GIVES_TOKEN, KSHELF_MAX_KEY, 3 * PAGE);
}

static void a_cache_that_cannot_grow_its_table_loses_no_key(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	const unsigned int count = 150;

	allow_faults();
	for (unsigned int key = 0; key < count; key++) {
		unsigned int nth = 0;
		int ret;

		do {
			arm(++nth);
			ret = kshelf_cache_set(cache, &key, sizeof(key), "v", 1, HOUR);
			disarm();
			expect(cache_stats(cache).entries, key + !ret);
		} while (ret == -ENOMEM || ret == -EFAULT);
		expect(ret, 0);
	}
	for (unsigned int key = 0; key < count; key++)
		expect(kshelf_cache_delete(cache, &key, sizeof(key)), 0);
}

static void a_fault_in_a_long_batch_loses_no_entry(void **state)
{
	enum { COUNT = 40 };
	struct kshelf_queue_op ops[COUNT];
	struct kshelf_queue_reply replies[COUNT];
	char buf[COUNT];
	struct kshelf_io io = { .buf = buf, .size = sizeof(buf) };
	bool struck = true;

	allow_faults();
	for (int i = 0; i < COUNT; i++)
		ops[i] = i < COUNT / 2 ? QUEUE_OP(PUSH, VALUE("x")) : QUEUE_OP(POP);
	for (unsigned int nth = 1; struck; nth++) {
		struct kshelf_queue *queue = new_queue(NULL);
		uint64_t pushed = 0, popped = 0;
		int ran;

		set_case("fault %u", nth);
		memset(replies, 0, sizeof(replies));
		memset(buf, 0, sizeof(buf));
		arm(nth);
		ran = kshelf_queue_op_batch(queue, ops, replies, COUNT, &io);
		struck = disarm();
		for (int i = 0; i < ran; i++) {
			pushed += i < COUNT / 2 && !replies[i].outcome.error;
			popped += i >= COUNT / 2 && !replies[i].outcome.error;
		}
		expect(queue_stats(queue).pushed, pushed);
		expect(queue_stats(queue).ready, pushed - popped);
		expect_true(strnlen(buf, sizeof(buf)) >= popped);
		kshelf_queue_close(queue);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_fault_with_short_keys_and_values),
		TEST(every_fault_with_long_keys_and_values),
		TEST(a_cache_that_cannot_grow_its_table_loses_no_key),
		TEST(a_fault_in_a_long_batch_loses_no_entry),
	};

	return RUN_SUITE(tests);
}
