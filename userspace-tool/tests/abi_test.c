// SPDX-License-Identifier: GPL-2.0-only
/* Each field of each ioctl wrong on its own: a clear error, and nothing changed. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <linux/kshelf_window.h>

#include "support/catalog.h"

/* Stands for each of several pointers. */
#define BAD_POINTER	0xbadULL
#define TOP_BIT		(1U << 31)

struct fault {
	unsigned int command;	/* that has the field; 0 for both kinds of call */
	unsigned int traits;	/* of the operations that use it */
	const char *field;
	size_t offset, width;
	uint64_t value;
	int error;
};

#define FIELD(member)	#member, offsetof(struct scene, member), sizeof(((struct scene *)0)->member)
#define ON(name)	KSHELF_IOC_##name

#define SETTING_FAULTS(command, traits, call)							\
	{ command, traits, FIELD(arg.call.config.fields), KSHELF_SET_PERSIST << 1, -EINVAL },	\
	{ command, traits, FIELD(arg.call.config.fields), TOP_BIT, -EINVAL },			\
	{ command, traits, FIELD(arg.call.config.pad), 1, -EINVAL }

#define LIST_FAULTS(command)								\
	{ command, 0, FIELD(arg.list.flags), KSHELF_LIST_VALUES << 1, -EINVAL },	\
	{ command, 0, FIELD(arg.list.count), 0, -EINVAL },				\
	{ command, 0, FIELD(arg.list.count), KSHELF_MAX_BATCH + 1, -EINVAL },		\
	{ command, 0, FIELD(arg.list.count), TOP_BIT + 1, -EINVAL },			\
	{ command, 0, FIELD(arg.list.item_size), 0, -EINVAL },				\
	{ command, 0, FIELD(arg.list.item_size), 8, -EINVAL },				\
	{ command, 0, FIELD(arg.list.items), BAD_POINTER, -EFAULT },			\
	{ command, 0, FIELD(arg.list.pad), 1, -EINVAL }

#define OP_FAULTS(command, kind, last_code, last_flag)					\
	{ command, 0, FIELD(arg.kind.op.code), 0, -EINVAL },				\
	{ command, 0, FIELD(arg.kind.op.code), (last_code) + 1, -EINVAL },		\
	{ command, 0, FIELD(arg.kind.op.code), 0x8001, -EINVAL },			\
	{ command, 0, FIELD(arg.kind.op.flags), (last_flag) << 1, -EINVAL },		\
	{ command, 0, FIELD(arg.kind.op.flags), 1U << 14, -EINVAL },			\
	{ command, 0, FIELD(arg.kind.op.pad), 1, -EINVAL },				\
	{ command, STORES, FIELD(arg.kind.op.len), KSHELF_MAX_VALUE + 1, -EMSGSIZE },	\
	{ command, STORES, FIELD(arg.kind.op.len), UINT32_MAX, -EMSGSIZE },		\
	{ command, STORES, FIELD(arg.kind.op.value), BAD_POINTER, -EFAULT },		\
	{ command, USES_TTL, FIELD(arg.kind.op.ttl_ns), KSHELF_FOREVER - 1, -ERANGE },	\
	{ command, USES_TTL, FIELD(arg.kind.op.ttl_ns), INT64_MAX, -ERANGE },		\
	{ command, USES_LEASE, FIELD(arg.kind.op.lease_ns), 0, -EINVAL },		\
	{ command, USES_LEASE, FIELD(arg.kind.op.lease_ns), KSHELF_FOREVER, -ERANGE },	\
	{ command, USES_LEASE, FIELD(arg.kind.op.lease_ns), INT64_MAX, -ERANGE }

static const struct fault faults[] = {
	{ ON(OPEN), 0, FIELD(arg.open.flags), KSHELF_OPEN_UNLINKED << 1, -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.flags), KSHELF_OPEN_UNLINKED, -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.kind), KSHELF_CACHE + 1, -EINVAL },
	{ ON(OPEN), CREATES, FIELD(arg.open.kind), KSHELF_ANY_KIND, -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.rights), KSHELF_ADMIN << 1, -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.pad), 1, -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.name[0]), '/', -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.name[KSHELF_MAX_NAME - 1]), 'x', -EINVAL },
	{ ON(OPEN), 0, FIELD(arg.open.name[KSHELF_MAX_NAME]), 'x', -EINVAL },
	SETTING_FAULTS(ON(OPEN), CREATES, open),
	SETTING_FAULTS(ON(CONFIGURE), 0, configure),

	{ ON(REMOVE), 0, FIELD(arg.action.flags), KSHELF_REMOVE_IF_EMPTY << 1, -EINVAL },
	{ ON(FLUSH), 0, FIELD(arg.action.flags), KSHELF_FLUSH_DEAD << 1, -EINVAL },
	{ ON(FREEZE), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(THAW), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(LINK), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(ADVANCE), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(ADVANCE), 0, FIELD(arg.action.count), 1ULL << 63, -EINVAL },
	{ ON(QUEUE_SEAL), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(QUEUE_UNSEAL), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(QUEUE_RETRY_ALL), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(QUEUE_PAUSE), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(QUEUE_RESUME), 0, FIELD(arg.action.flags), 1, -EINVAL },
	{ ON(QUEUE_WATCH), 0, FIELD(arg.watch.flags), 1, -EINVAL },

	{ ON(QUEUE_LOAD), 0, FIELD(arg.load.count), 0, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(arg.load.count), KSHELF_MAX_BATCH + 1, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(arg.load.item_size), KSHELF_QUEUE_ITEM_MIN_SIZE - 1, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(arg.load.items), BAD_POINTER, -EFAULT },
	{ ON(QUEUE_LOAD), 0, FIELD(arg.load.buffer), BAD_POINTER, -EFAULT },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.id), 0, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.id), UINT64_MAX, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.state), KSHELF_FLUSHED + 1, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.failure), KSHELF_WORKER_DIED + 1, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.flags), 1U << 15, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.pad), 1, -EINVAL },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.ttl_ns), KSHELF_FOREVER - 1, -ERANGE },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.len), KSHELF_MAX_VALUE + 1, -EMSGSIZE },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.key_len), KSHELF_MAX_KEY + 1, -EMSGSIZE },
	{ ON(QUEUE_LOAD), 0, FIELD(loaded.item.note_len), KSHELF_MAX_VALUE + 1, -EMSGSIZE },

	{ ON(QUEUE_QUOTA), 0, FIELD(arg.quota.flags), KSHELF_QUOTA_DEFAULT << 1, -EINVAL },
	{ ON(QUEUE_QUOTA), 0, FIELD(arg.quota.unset), KSHELF_QUOTA_BEST_PRIORITY << 1, -EINVAL },
	{ ON(QUEUE_QUOTA), 0, FIELD(arg.quota.pad), 1, -EINVAL },
	{ ON(QUEUE_QUOTA), 0, FIELD(arg.quota.quota.fields), KSHELF_QUOTA_BEST_PRIORITY << 1,
	  -EINVAL },
	{ ON(QUEUE_QUOTA), 0, FIELD(arg.quota.quota.pad), 1, -EINVAL },

	LIST_FAULTS(ON(LIST)),
	LIST_FAULTS(ON(QUEUE_TENANTS)),
	{ ON(LIST), RETURNS, FIELD(arg.list.buffer), BAD_POINTER, -EFAULT },
	{ ON(LIST), RETURNS, FIELD(arg.list.buffer_size), 1, -EMSGSIZE },
	{ ON(LIST), USES_STATES, FIELD(arg.list.states), 1U << (KSHELF_FLUSHED + 1), -EINVAL },
	{ ON(LIST), USES_PREFIX, FIELD(arg.list.prefix), BAD_POINTER, -EFAULT },
	{ ON(LIST), USES_PREFIX, FIELD(arg.list.prefix_len), KSHELF_MAX_KEY + 1, -EMSGSIZE },

	{ 0, 0, FIELD(arg.call.pad), 1, -EINVAL },
	{ 0, 0, FIELD(arg.call.reply_size), KSHELF_CACHE_REPLY_MIN_SIZE - 1, -EINVAL },
	{ 0, GIVES_TOKEN, FIELD(arg.call.reply_size), 0, -EINVAL },
	{ 0, 0, FIELD(arg.call.reply), BAD_POINTER, -EFAULT },
	{ 0, RETURNS, FIELD(arg.call.buffer), BAD_POINTER, -EFAULT },
	{ 0, RETURNS, FIELD(arg.call.buffer_size), 1, -EMSGSIZE },
	{ 0, WAITS, FIELD(arg.call.wait_ns), KSHELF_FOREVER - 1, -ERANGE },

	{ 0, 0, FIELD(batch.batch.flags), KSHELF_BATCH_STOP_ON_ERROR << 1, -EINVAL },
	{ 0, 0, FIELD(batch.batch.count), 0, -EINVAL },
	{ 0, 0, FIELD(batch.batch.count), KSHELF_MAX_BATCH + 1, -EINVAL },
	{ 0, 0, FIELD(batch.batch.count), TOP_BIT + 1, -EINVAL },
	{ 0, 0, FIELD(batch.batch.op_size), 0, -EINVAL },
	{ 0, 0, FIELD(batch.batch.op_size), KSHELF_CACHE_OP_MIN_SIZE - 1, -EINVAL },
	{ 0, 0, FIELD(batch.batch.reply_size), 0, -EINVAL },
	{ 0, 0, FIELD(batch.batch.reply_size), KSHELF_CACHE_REPLY_MIN_SIZE - 1, -EINVAL },
	{ 0, 0, FIELD(batch.batch.ops), BAD_POINTER, -EFAULT },
	{ 0, 0, FIELD(batch.batch.replies), BAD_POINTER, -EFAULT },
	{ 0, RETURNS, FIELD(batch.batch.buffer), BAD_POINTER, -EFAULT },
	{ 0, RETURNS, FIELD(batch.batch.buffer_size), 1, -EMSGSIZE },
	{ 0, WAITS, FIELD(batch.batch.wait_ns), KSHELF_FOREVER - 1, -ERANGE },

	OP_FAULTS(ON(QUEUE_CALL), queue, KSHELF_QUEUE_AWAIT, KSHELF_ACK_RESULT_LOST),
	{ ON(QUEUE_CALL), 0, FIELD(arg.queue.op.pad2), 1, -EINVAL },
	{ ON(QUEUE_CALL), USES_DELAY, FIELD(arg.queue.op.delay_ns), KSHELF_FOREVER, -ERANGE },
	{ ON(QUEUE_CALL), USES_DELAY, FIELD(arg.queue.op.delay_ns), INT64_MAX, -ERANGE },
	{ ON(QUEUE_CALL), STORES, FIELD(arg.queue.op.flags), KSHELF_RELEASE_UNTRIED, -EINVAL },
	{ ON(QUEUE_CALL), STORES, FIELD(arg.queue.op.flags), KSHELF_WITH_NOTE, -EINVAL },
	{ ON(QUEUE_CALL), NOTES, FIELD(arg.queue.op.len), KSHELF_MAX_VALUE + 1, -EMSGSIZE },
	{ ON(QUEUE_CALL), NOTES, FIELD(arg.queue.op.value), BAD_POINTER, -EFAULT },
	{ ON(QUEUE_CALL), USES_KEY, FIELD(arg.queue.op.key), BAD_POINTER, -EFAULT },
	{ ON(QUEUE_CALL), USES_KEY, FIELD(arg.queue.op.key_len), 0, -EINVAL },
	{ ON(QUEUE_CALL), USES_KEY, FIELD(arg.queue.op.key_len), KSHELF_MAX_KEY + 1, -EMSGSIZE },
	{ ON(QUEUE_CALL), USES_KEY, FIELD(arg.queue.op.flags), KSHELF_PUSH_KEY | KSHELF_PUSH_UNIQUE,
	  -EINVAL },

	OP_FAULTS(ON(CACHE_CALL), cache, KSHELF_CACHE_ABANDON, KSHELF_SHARE_FAILURE),
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.flags), KSHELF_IF_ABSENT | KSHELF_IF_PRESENT,
	  -EINVAL },
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.flags), KSHELF_IF_PRESENT | KSHELF_IF_VERSION,
	  -EINVAL },
	{ ON(CACHE_CALL), STORES, FIELD(arg.cache.op.flags), KSHELF_NO_VALUE, -EINVAL },
	{ ON(CACHE_CALL), STORES, FIELD(arg.cache.op.flags), KSHELF_CLAIM_FORCE, -EINVAL },
	{ ON(CACHE_CALL), STORES, FIELD(arg.cache.op.flags), KSHELF_SHARE_FAILURE, -EINVAL },
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.key), BAD_POINTER, -EFAULT },
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.key_len), 0, -EINVAL },
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.key_len), KSHELF_MAX_KEY + 1, -EMSGSIZE },
	{ ON(CACHE_CALL), 0, FIELD(arg.cache.op.key_len), 0x10003, -EMSGSIZE },
};

static bool applies(const struct fault *fault, const struct operation *op, enum form form)
{
	if ((op->traits & fault->traits) != fault->traits)
		return false;
	if (form == PLAIN && fault->offset == offsetof(struct scene, arg.call.reply))
		return false;
	if (fault->command)
		return fault->command == op->command;
	return can_batch(op) && (form == BATCHED) == (fault->offset >= offsetof(struct scene, batch));
}

/* The ack before a reserve stands when the value cannot be delivered. */
static bool leaves_an_ack(const struct fault *fault, const struct operation *op)
{
	return fault->traits & RETURNS && op->target == ON_QUEUE && op->subject == RESERVED;
}

static void try_fault(struct scene *scene, const struct fault *fault, enum form form, void *hole)
{
	char *field = (char *)scene + fault->offset;
	uint64_t values[] = { 0, KSHELF_PTR(hole), 0xffff888000000000, 1ULL << 46 };
	size_t count = fault->value == BAD_POINTER ? ARRAY_SIZE(values) : 1;

	prepare(scene, form);
	if (fault->value == BAD_POINTER) {
		/* The last is the good pointer but for a bit that 32 bits would lose. */
		memcpy(values, field, sizeof(*values));
		values[3] ^= values[0];
		values[0] = 0;
	} else {
		values[0] = fault->value;
	}
	for (size_t i = 0; i < count; i++) {
		set_case("%s on file %d, form %d, with %s = %#llx", scene->op->name,
			 scene->op->target, form, fault->field, (unsigned long long)values[i]);
		prepare(scene, form);
		memcpy(field, &values[i], fault->width);
		expect(issue(scene), fault->error);
	}
}

static void each_wrong_field_is_refused(void **state)
{
	bool tried[ARRAY_SIZE(faults)] = { false };
	void *hole = bad_pointer();

	for_each_operation(op) {
		struct scene *scene = open_scene(op, 0, 0);
		struct snapshot before = take_snapshot(scene, true);

		for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
			for_each_form(form, op) {
				if (!applies(&faults[i], op, form) ||
				    leaves_an_ack(&faults[i], op))
					continue;
				try_fault(scene, &faults[i], form, hole);
				tried[i] = true;
			}
		}
		set_case("%s on file %d, after all its faults", op->name, op->target);
		expect_unchanged(scene, before);
		prepare(scene, SINGLE);
		expect_true(issue(scene) >= 0);
		close_scene(scene);
	}
	expect_true(!memchr(tried, false, sizeof(tried)));
}

static void each_wrong_setting_is_refused(void **state)
{
	static const struct kshelf_config wrong[] = {
		{ .fields = KSHELF_SET_WHEN_FULL, .when_full = KSHELF_KEEP_BEST + 1 },
		{ .fields = KSHELF_SET_FAIR, .fair = 2 },
		{ .fields = KSHELF_SET_PERSIST, .persist = 2 },
		{ .fields = KSHELF_SET_MODE, .mode = 0700 },
		{ .fields = KSHELF_SET_MODE, .mode = 01600 },
		{ .fields = KSHELF_SET_MODE, .mode = 0x10000 | 0600 },
		{ .fields = KSHELF_SET_GROUP, .group = UINT32_MAX },
	};
	struct kshelf_queue *queue = new_queue(NULL), *no_queue;
	struct kshelf_cache *cache = new_cache(NULL), *no_cache;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		struct kshelf_config config = wrong[i];

		set_case("setting %zu", i);
		config.fields |= KSHELF_SET_CAPACITY;
		expect(kshelf_queue_create("name", &config, &no_queue), -EINVAL);
		expect(kshelf_cache_create("name", &config, &no_cache), -EINVAL);
		expect(kshelf_configure(object_of(queue), &config, NULL), -EINVAL);
		expect(kshelf_configure(object_of(cache), &config, NULL), -EINVAL);
	}
	expect(describe(object_of(queue)).config.capacity, KSHELF_UNLIMITED);
	expect(describe(object_of(cache)).config.capacity, KSHELF_UNLIMITED);
	expect(kshelf_flush(object_of(cache), KSHELF_FLUSH_DEAD, NULL), -EINVAL);
	expect_text(visible_names(), "");
}

static void a_cache_refuses_the_settings_of_a_queue(void **state)
{
	static const struct kshelf_config wrong[] = {
		{ .fields = KSHELF_SET_WHEN_FULL, .when_full = KSHELF_KEEP_BEST },
		{ .fields = KSHELF_SET_KEEP, .keep_ns = HOUR },
		{ .fields = KSHELF_SET_AGEING, .ageing_ns = HOUR },
		{ .fields = KSHELF_SET_FAIR, .fair = 1 },
	};
	struct kshelf_cache *cache = new_cache(NULL), *none;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		set_case("setting %zu", i);
		expect(kshelf_cache_create(NULL, &wrong[i], &none), -EINVAL);
		expect(kshelf_configure(object_of(cache), &wrong[i], NULL), -EINVAL);
	}
}

static void try_wrong_arguments(struct scene *scene, enum form form, char *page_end)
{
	union argument *arg = form == BATCHED ? &scene->batch : &scene->arg;
	uint32_t size;

	prepare(scene, form);
	size = arg->size;
	scene->pointer = NULL;
	expect(issue(scene), -EFAULT);
	scene->pointer = memcpy(page_end - (size - 8), arg, size - 8);
	expect(issue(scene), -EFAULT);

	scene->pointer = arg;
	arg->size = 0;
	expect(issue(scene), -EINVAL);
	arg->size = min_size(scene->command) - 1;
	expect(issue(scene), -EINVAL);
	arg->bytes[size + SPARE - 1] = 1;
	arg->size = size + SPARE;
	expect(issue(scene), -E2BIG);
	arg->size = UINT32_MAX;
	expect(issue(scene), -E2BIG);
	if (form != BATCHED)
		return;

	prepare(scene, form);
	arg->batch.op_size = min_size(scene->op->command) - sizeof(struct kshelf_call) - 1;
	expect(issue(scene), -EINVAL);
	prepare(scene, form);
	arg->batch.reply_size = min_reply_size(scene->op) - 1;
	expect(issue(scene), -EINVAL);

	prepare(scene, form);
	scene->arg.bytes[scene->arg.size + SPARE - 1] = 1;
	arg->batch.op_size += SPARE;
	expect(issue(scene), -E2BIG);
}

static void each_wrong_size_or_address_is_refused(void **state)
{
	char *page = new_pages(PAGE);

	for_each_operation(op) {
		struct scene *scene = open_scene(op, 0, 0);
		struct snapshot before = take_snapshot(scene, true);

		for_each_form(form, op)
			try_wrong_arguments(scene, form, page + PAGE);
		expect_unchanged(scene, before);
		close_scene(scene);
	}
}

static void outputs_are_checked_before_anything_changes(void **state)
{
	char *page = new_pages(PAGE);

	for_each_operation(op) {
		struct scene *scene = open_scene(op, 0, 0);
		struct snapshot before = take_snapshot(scene, true);

		for_each_form(form, op) {
			/* These have no output. */
			if (form == PLAIN || op->command == KSHELF_IOC_QUEUE_WATCH)
				continue;
			prepare(scene, form);
			expect(mprotect(page, PAGE, PROT_READ | PROT_WRITE), 0);
			memcpy(page, &scene->arg, sizeof(scene->arg));
			expect(mprotect(page, PAGE, PROT_READ), 0);
			if (form == BATCHED)
				scene->batch.batch.replies = KSHELF_PTR(page);
			else if (can_batch(op))
				scene->arg.call.reply = KSHELF_PTR(page);
			else
				scene->pointer = page;
			expect(issue(scene), -EFAULT);
		}
		expect_unchanged(scene, before);
		close_scene(scene);
	}
}

static bool is_command(unsigned long command, enum target target)
{
	for_each_operation(op) {
		if (op->command == command && op->target == target)
			return true;
	}
	if (command == KSHELF_IOC_WINDOW_CLOCK)
		return target == ON_CACHE;
	return (command == KSHELF_IOC_BATCH || command == KSHELF_IOC_BPF_TICKET) &&
	       target != ON_DEVICE;
}

static void every_other_command_is_unknown(void **state)
{
	const int fds[] = {
		[ON_DEVICE] = open("/dev/kshelf", O_RDWR | O_CLOEXEC),
		[ON_QUEUE] = kshelf_queue_fd(new_queue(NULL)),
		[ON_CACHE] = kshelf_cache_fd(new_cache(NULL)),
	};
	union argument arg = { .bytes = { 0 } };

	for (enum target target = ON_DEVICE; target <= ON_CACHE; target++) {
		for (unsigned int number = 0; number <= _IOC_NRMASK; number++) {
			unsigned long command = _IO(KSHELF_IOCTL_TYPE, number);

			set_case("number %#x on file %d", number, target);
			expect(result_of(ioctl(fds[target], command, &arg)),
			       is_command(command, target) ? -EINVAL : -ENOTTY);
			expect(result_of(ioctl(fds[target], command | IOC_IN, &arg)), -ENOTTY);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_wrong_field_is_refused),
		TEST(each_wrong_setting_is_refused),
		TEST(a_cache_refuses_the_settings_of_a_queue),
		TEST(each_wrong_size_or_address_is_refused),
		TEST(outputs_are_checked_before_anything_changes),
		TEST(every_other_command_is_unknown),
	};

	return RUN_SUITE(tests);
}
