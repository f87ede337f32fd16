// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every operation with every combination of rights, and what each hands to user space.
 *
 * vm-run: --add docs/rights.md
 */
#include "support/catalog.h"

#define SECRET		'S'
#define POISON		0x5a

static int try_with(struct scene *scene, unsigned int rights, enum form form)
{
	set_case("%s on file %d with rights %u, form %d", scene->op->name, scene->op->target,
		 rights, form);
	use_rights(scene, rights);
	prepare(scene, form);
	return issue(scene);
}

static bool suffice(unsigned int rights, const struct operation *op)
{
	if (op->traits & EITHER_RIGHT)
		return rights & op->needs;
	return (rights & op->needs) == op->needs;
}

static void expect_denials(void)
{
	for_each_operation(op) {
		struct snapshot before;
		struct scene *scene;

		if (!op->needs)
			continue;
		scene = open_scene(op, 0, 0);
		use_rights(scene, 0);
		before = take_snapshot(scene, true);
		for (unsigned int rights = 0; rights <= ALL_RIGHTS; rights++) {
			if (suffice(rights, op))
				continue;
			for_each_form(form, op) {
				expect(try_with(scene, rights, form), -EACCES);
				expect(scene->out.buffer[0] | scene->out.items[0], 0);
			}
		}
		expect_unchanged(scene, before);
		close_scene(scene);
	}
}

static void each_operation_needs_all_its_rights(void **state)
{
	become(ALICE);
	expect_denials();
}

static void root_is_bound_by_its_handle_too(void **state)
{
	expect_denials();
}

static void expect_allowed(const struct operation *op, unsigned int rights)
{
	for_each_form(form, op) {
		struct scene *scene = open_scene(op, 0, 0);
		int ret = try_with(scene, rights, form);

		expect(ret < 0 ? ret : 0, 0);
		close_scene(scene);
	}
}

static void no_operation_needs_more(void **state)
{
	become(ALICE);
	for_each_operation(op) {
		for (unsigned int rights = 0; rights <= ALL_RIGHTS; rights++) {
			if (op->target != ON_DEVICE && suffice(rights, op))
				expect_allowed(op, rights);
		}
	}
}

static void the_manual_has_the_same_table(void **state)
{
	FILE *manual = fopen("/work/rights.md", "re");
	char line[256], wanted[256];

	expect_true(manual);
	for_each_operation(op) {
		const char *mark = op->traits & EITHER_RIGHT ? " either " : " yes ";

		if (op->target == ON_DEVICE)
			continue;
		do {
			expect_true(fgets(line, sizeof(line), manual));
		} while (strncmp(line, "| queue |", 9) != 0 && strncmp(line, "| cache |", 9) != 0);
		snprintf(wanted, sizeof(wanted), "| %s | %s |%s|%s|%s|\n",
			 op->target == ON_QUEUE ? "queue" : "cache", op->name,
			 op->needs & KSHELF_READ ? mark : " ",
			 op->needs & KSHELF_WRITE ? mark : " ",
			 op->needs & KSHELF_ADMIN ? mark : " ");
		expect_text(line, wanted);
	}
	fclose(manual);
}

/* Leaves another user's bytes in the kernel's free memory, and on its stack. */
static void scatter_secrets(void)
{
	static char secret[KSHELF_MAX_KEY];
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);

	memset(secret, SECRET, sizeof(secret));
	for (size_t len = 16; len <= sizeof(secret); len *= 4) {
		expect(kshelf_queue_push(queue, 0, secret, len, NULL), 0);
		expect(kshelf_cache_set(cache, secret, len, secret, len, HOUR), 0);
	}
	kshelf_queue_close(queue);
	kshelf_cache_close(cache);
}

static void expect_no_leak(const void *output, size_t size)
{
	/* The last two are what compilers fill the debug kernel's stack with. */
	static const uint32_t telltales[] = { SECRET * 0x01010101U, 0xfefefefe, 0xaaaaaaaa };
	const uint64_t *words = output;

	for (size_t i = 0; i < size / sizeof(*words); i++) {
		/* Small negative numbers and KSHELF_FOREVER lie above the kernel's last address. */
		bool kernel_address = words[i] >= 0xffff800000000000 &&
				      words[i] < 0xffffffffff000000;

		expect_true(!kernel_address);
		for (size_t n = 0; n < ARRAY_SIZE(telltales); n++)
			expect_true((uint32_t)words[i] != telltales[n] &&
				    words[i] >> 32 != telltales[n]);
	}
}

static void expect_zero_padding(const struct scene *scene, int result)
{
	const struct kshelf_tenant_item *tenants = (const void *)scene->out.items;
	const struct kshelf_queue_item *entries = (const void *)scene->out.items;
	const struct kshelf_description *about = &scene->arg.description;
	const struct kshelf_info *info = &scene->arg.info;
	static const char zeroes[KSHELF_MAX_NAME + 1];

	switch (scene->op->command) {
	case KSHELF_IOC_INFO:
		expect_bytes(strchr(info->version, 0), zeroes,
			     sizeof(info->version) - strlen(info->version));
		break;
	case KSHELF_IOC_DESCRIBE:
	case KSHELF_IOC_ENUMERATE:
		expect_bytes(strchr(about->name, 0), zeroes,
			     sizeof(about->name) - strlen(about->name));
		expect(about->config.pad, 0);
		break;
	case KSHELF_IOC_LIST:
		for (int i = 0; scene->op->target == ON_QUEUE && i < result; i++)
			expect(entries[i].pad, 0);
		break;
	case KSHELF_IOC_QUEUE_TENANTS:
		for (int i = 0; i < result; i++)
			expect(tenants[i].pad | tenants[i].quota.pad, 0);
		break;
	case KSHELF_IOC_QUEUE_STATS:
		expect(scene->arg.queue_stats.default_quota.pad, 0);
		break;
	case KSHELF_IOC_CACHE_STATS:
		expect(scene->arg.cache_stats.pad | scene->arg.cache_stats.pad2, 0);
		break;
	case KSHELF_IOC_QUEUE_CALL:
		expect(scene->out.reply.queue.victims > 1, 0);
		break;
	default:
		break;
	}
}

static void check_outputs(struct scene *scene, enum form form)
{
	size_t room = scene->value_len + SPARE;
	int result;

	prepare(scene, form);
	memset(&scene->out.reply, POISON, sizeof(scene->out.reply));
	memset(scene->out.items, POISON, sizeof(scene->out.items));
	result = issue(scene);
	expect_no_leak(&scene->arg, sizeof(scene->arg));
	expect_no_leak(&scene->out.reply, sizeof(scene->out.reply));
	expect_no_leak(scene->out.items, sizeof(scene->out.items));
	expect_no_leak(scene->out.buffer, MAX_ITEMS * room);
	if (result >= 0 && form != PLAIN)
		expect_zero_padding(scene, result);
	/* What follows a value in the kernel is not the caller's. */
	for (size_t i = scene->value_len; can_batch(scene->op) && i < room; i++)
		expect(scene->out.buffer[i], 0);
}

static void no_output_holds_a_stray_byte_or_a_kernel_pointer(void **state)
{
	for_each_operation(op) {
		for_each_form(form, op) {
			struct scene *scene;

			scatter_secrets();
			scene = open_scene(op, 0, 0);
			/* The second time, many fail, and their replies count too. */
			check_outputs(scene, form);
			check_outputs(scene, form);
			close_scene(scene);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_operation_needs_all_its_rights),
		TEST(root_is_bound_by_its_handle_too),
		TEST(no_operation_needs_more),
		TEST(the_manual_has_the_same_table),
		TEST(no_output_holds_a_stray_byte_or_a_kernel_pointer),
	};

	return RUN_SUITE(tests);
}
