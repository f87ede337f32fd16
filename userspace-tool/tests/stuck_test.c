// SPDX-License-Identifier: GPL-2.0-only
/* A client that is stuck in a page fault holds up nothing but its own entry. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/catalog.h"
#include "support/queues.h"

/* A thread that issues a scene's ioctl, one of whose pointers leads to a page that is missing. */
struct client {
	struct scene *scene;
	pthread_t thread;
	int faults, result;
	void *page;
};

static void *run_client(void *data)
{
	struct client *client = data;

	client->result = send_ioctl(client->scene);
	return NULL;
}

static void get_stuck(struct client *client, struct scene *scene, __u64 *pointer)
{
	struct uffdio_register range = { .range.len = PAGE, .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	struct uffd_msg message;

	client->scene = scene;
	client->page = mmap(NULL, KSHELF_MAX_VALUE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	client->faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	range.range.start = KSHELF_PTR(client->page);
	expect(result_of(ioctl(client->faults, UFFDIO_API, &api)), 0);
	expect(result_of(ioctl(client->faults, UFFDIO_REGISTER, &range)), 0);
	*pointer = range.range.start;
	expect(pthread_create(&client->thread, NULL, run_client, client), 0);
	expect(read(client->faults, &message, sizeof(message)), sizeof(message));
	expect(message.event, UFFD_EVENT_PAGEFAULT);
}

/* With nobody to handle its faults, the page is an ordinary one of zeroes. */
static int come_loose(struct client *client)
{
	close(client->faults);
	expect(pthread_join(client->thread, NULL), 0);
	munmap(client->page, KSHELF_MAX_VALUE);
	return settle(client->scene, client->result);
}

static void use_queue(struct kshelf_queue *queue)
{
	set_capacity(queue, 100);
	push(queue, -1, "urgent");
	expect_text(pop(queue, 0), "urgent");
	expect(kshelf_queue_cancel(queue, push(queue, 0, "x")), 0);
}

static void use_cache(struct scene *scene)
{
	struct kshelf_cache *cache = kshelf_as_cache(scene->admin);
	const char *key = scene->keys[PRESENT];

	set_capacity(cache, 100);
	set(cache, "other", "v", HOUR);
	expect_text(get(cache, "other"), "v");
	expect(kshelf_cache_set(cache, key, scene->key_len, "v", 1, HOUR), 0);
	expect(kshelf_cache_delete(cache, key, scene->key_len), 0);
}

/* Where the pointers that an operation follows are, or NULL. */
static __u64 *nth_pointer(struct scene *scene, int nth)
{
	const struct operation *op = scene->op;
	union argument *arg = &scene->arg;
	struct kshelf_batch *batch = &scene->batch.batch;

	if (op->command == KSHELF_IOC_LIST)
		return !nth ? &arg->list.items :
		       nth == 1 && op->traits & RETURNS ? &arg->list.buffer : NULL;
	if (op->command == KSHELF_IOC_QUEUE_LOAD)
		return !nth ? &arg->load.items : nth == 1 ? &arg->load.buffer : NULL;
	if (!can_batch(op))
		return NULL;
	if (nth == 0)
		return scene->form == BATCHED ? &batch->replies : &arg->call.reply;
	if (nth == 1 && op->traits & RETURNS)
		return scene->form == BATCHED ? &batch->buffer : &arg->call.buffer;
	if (nth == 1 && op->traits & USES_KEY)
		return &arg->queue.op.key;
	if (nth == 2 && op->traits & (STORES | NOTES))
		return op->target == ON_QUEUE ? &arg->queue.op.value : &arg->cache.op.value;
	return NULL;
}

static void work_around(const struct operation *op, enum form form, int nth)
{
	struct scene *scene = open_scene(op, 0, 0);
	struct client client;

	set_case("%s on file %d, form %d, pointer %d", op->name, op->target, form, nth);
	prepare(scene, form);
	if (!nth_pointer(scene, nth)) {
		close_scene(scene);
		return;
	}
	get_stuck(&client, scene, nth_pointer(scene, nth));
	if (scene->op->target == ON_QUEUE)
		use_queue(kshelf_as_queue(scene->admin));
	else
		use_cache(scene);
	take_snapshot(scene, true);
	expect(kshelf_flush(scene->admin, 0, NULL), 0);
	expect(kshelf_remove(scene->admin, 0), 0);
	come_loose(&client);
	close_scene(scene);
}

static bool has_copies_of_its_own(const struct operation *op)
{
	if (op->traits & (RETURNS | NOTES | USES_KEY) || op->command == KSHELF_IOC_QUEUE_LOAD)
		return true;
	/* Other flags make no difference to the copies. */
	return op->traits & STORES && !op->arg.queue.op.flags;
}

static void others_work_flush_and_remove_meanwhile(void **state)
{
	for_each_operation(op) {
		if (!has_copies_of_its_own(op))
			continue;
		for (int nth = 0; nth < 3; nth++) {
			work_around(op, SINGLE, nth);
			if (can_batch(op))
				work_around(op, BATCHED, nth);
		}
	}
}

static struct scene *prepared_scene(const char *name)
{
	const struct operation *op = operations;
	struct scene *scene;

	while (strcmp(op->name, name) != 0)
		op++;
	scene = open_scene(op, 0, 1);
	prepare(scene, SINGLE);
	return scene;
}

static void a_stuck_pop_holds_one_entry_at_most(void **state)
{
	struct scene *scene = prepared_scene("pop");
	struct kshelf_queue *queue = kshelf_as_queue(scene->admin);
	struct client client;

	get_stuck(&client, scene, &scene->arg.call.buffer);
	expect_text(pop(queue, 0), "o");
	expect(come_loose(&client), 1);
	expect(queue_stats(queue).popped, 2);
	expect_text(pop(queue, 0), "EAGAIN");
}

/* Makes the page that the client is stuck on one that it cannot use. */
static int come_loose_and_fail(struct client *client)
{
	expect(mprotect(client->page, PAGE, PROT_NONE), 0);
	return come_loose(client);
}

/* A scene whose ioctl, with the name of @operation, would deliver a job whose lease has ended. */
static struct scene *lapsed_scene(const char *operation, struct kshelf_queue_reply *late)
{
	struct scene *scene = prepared_scene(operation);

	*late = (struct kshelf_queue_reply){ .id = scene->ids[RESERVED], .token = scene->token };
	expect(kshelf_queue_extend(kshelf_as_queue(scene->admin), late, 1), 0);
	return scene;
}

/* The ack may wait to see what becomes of the copy, so it is left to a child. */
static void a_late_ack_is_good_if_another_delivery_then_fails(void **state)
{
	for (int way = 0; way < 4; way++) {
		bool fails = way / 2;
		struct kshelf_queue_reply late;
		struct scene *scene = lapsed_scene(way % 2 ? "pop" : "reserve", &late);
		struct kshelf_queue *queue = kshelf_as_queue(scene->admin);
		int *acked = new_pages(PAGE), delivered;
		struct client client;
		pid_t worker;

		get_stuck(&client, scene, &scene->arg.call.buffer);
		in_child(worker) {
			close(client.faults);
			*acked = kshelf_queue_complete(queue, &late, "result", 6);
		}
		await(strchr("SDZ", process_state(worker)));
		delivered = fails ? come_loose_and_fail(&client) : come_loose(&client);
		join(worker);

		set_case("way %d", way);
		expect(delivered, fails ? -EFAULT : 1);
		expect(queue_stats(queue).acked, !*acked);
		if (*acked) {
			expect_true(*acked == -ESTALE && !fails);
			expect(scene->out.reply.queue.id, late.id);
		} else {
			expect_true(fails || scene->out.reply.queue.id != late.id);
			expect_text(note_of(queue, late.id), "result");
		}
		close_scene(scene);
	}
}

/* The copy had begun before the freeze, and a dump must have what the consumer did not get. */
static void a_freeze_loses_no_entry_to_a_pop_that_then_fails(void **state)
{
	struct scene *scene = prepared_scene("pop");
	struct kshelf_queue *queue = kshelf_as_queue(scene->admin);
	struct client client;
	pid_t dumper;

	get_stuck(&client, scene, &scene->arg.call.buffer);
	in_child(dumper) {
		close(client.faults);
		queue = open_queue("scene", ALL_RIGHTS);
		expect(kshelf_freeze(object_of(queue)), 0);
		expect(list_all(queue, 0)->count, 4);
	}
	await(strchr("SDZ", process_state(dumper)));
	expect(come_loose_and_fail(&client), -EFAULT);
	join(dumper);
	expect_text(drain(queue), "o o");
}

static void a_push_that_was_copying_at_a_freeze_waits_for_the_thaw(void **state)
{
	struct scene *scene = prepared_scene("push");
	struct kshelf_queue *freezer = open_queue("scene", ALL_RIGHTS);
	struct client client;

	get_stuck(&client, scene, &scene->arg.queue.op.value);
	expect(kshelf_freeze(object_of(freezer)), 0);
	close(client.faults);
	client.faults = -1;
	sleep_ns(5 * MOMENT);
	expect(queue_stats(freezer).pushed, 4);
	expect(kshelf_thaw(object_of(freezer)), 0);
	expect(come_loose(&client), 0);
	expect(queue_stats(freezer).pushed, 5);
}

static void a_merge_is_not_lost_to_a_pop_that_is_copying_the_old_value(void **state)
{
	for (int fails = 0; fails < 2; fails++) {
		struct scene *scene = prepared_scene("pop");
		struct kshelf_queue *queue = kshelf_as_queue(scene->admin);
		struct client client;

		expect_text(drain(queue), "o o");
		push_with(queue, VALUE("1"), KEY("k"), .flags = KSHELF_PUSH_KEY);
		get_stuck(&client, scene, &scene->arg.call.buffer);
		push_with(queue, VALUE("2"), KEY("k"), .flags = KSHELF_PUSH_KEY);
		expect(fails ? come_loose_and_fail(&client) : come_loose(&client),
		       fails ? -EFAULT : 1);
		expect_true(strchr(drain(queue), '2'));
		close_scene(scene);
	}
}

static void a_stuck_get_and_touch_touches_what_it_returns(void **state)
{
	struct scene *scene = prepared_scene("get and touch");
	struct kshelf_cache *cache = kshelf_as_cache(scene->admin);
	char *key = strndupa(scene->keys[PRESENT], scene->key_len);
	struct client client;

	get_stuck(&client, scene, &scene->arg.call.buffer);
	set(cache, key, "newer", HOUR);
	expect(come_loose(&client), strlen("newer"));
	expect(scene->out.reply.cache.version, look_up(cache, key).version);
	expect_within(look_up(cache, key).ttl_ns, HOUR + 1, scene->arg.cache.op.ttl_ns);
}

static void a_get_and_touch_that_cannot_return_the_new_value_touches_nothing(void **state)
{
	struct scene *scene = prepared_scene("get and touch");
	struct kshelf_cache *cache = kshelf_as_cache(scene->admin);
	char *key = strndupa(scene->keys[PRESENT], scene->key_len);
	struct client client;

	scene->arg.call.buffer_size = 2 * PAGE;
	get_stuck(&client, scene, &scene->arg.call.buffer);
	expect(mprotect((char *)client.page + PAGE, PAGE, PROT_NONE), 0);
	expect(kshelf_cache_set(cache, key, strlen(key), new_pages(2 * PAGE), 2 * PAGE, HOUR), 0);
	expect(come_loose(&client), -EFAULT);
	expect_within(look_up(cache, key).ttl_ns, 1, HOUR);
}

/* In a child, because a process with a stuck thread cannot change its user. */
static void await_charge_below(uid_t user, uint64_t bytes)
{
	pid_t child;

	in_child(child) {
		become(user);
		await(module_info().used_bytes < bytes);
	}
	join(child);
}

/* Or else anyone who may write could use up the owner's budget, and store nothing. */
static void a_stuck_writer_holds_no_memory(void **state)
{
	static const char *const names[] = { "push", "set" };
	struct kshelf_config shared = { .fields = KSHELF_SET_MODE, .mode = 0666 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct kshelf_open request = { .rights = KSHELF_WRITE };
		struct client client;
		struct scene *scene;

		become(ALICE);
		await(!module_info().used_bytes);
		scene = prepared_scene(names[i]);
		expect(kshelf_configure(scene->admin, &shared, NULL), 0);
		become(BOB);
		expect(kshelf_open_ex("alice/scene", &request, &scene->handle), 0);
		become(ROOT);
		prepare(scene, SINGLE);
		/* Both kinds of op start alike, up to the value. */
		scene->arg.queue.op.len = KSHELF_MAX_VALUE;
		get_stuck(&client, scene, &scene->arg.queue.op.value);
		await_charge_below(ALICE, KSHELF_MAX_VALUE / 2);
		await_charge_below(BOB, KSHELF_MAX_VALUE / 8);
		expect(come_loose(&client), 0);
		close_scene(scene);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(others_work_flush_and_remove_meanwhile),
		TEST(a_stuck_pop_holds_one_entry_at_most),
		TEST(a_late_ack_is_good_if_another_delivery_then_fails),
		TEST(a_freeze_loses_no_entry_to_a_pop_that_then_fails),
		TEST(a_push_that_was_copying_at_a_freeze_waits_for_the_thaw),
		TEST(a_merge_is_not_lost_to_a_pop_that_is_copying_the_old_value),
		TEST(a_stuck_get_and_touch_touches_what_it_returns),
		TEST(a_get_and_touch_that_cannot_return_the_new_value_touches_nothing),
		TEST(a_stuck_writer_holds_no_memory),
	};

	return RUN_SUITE(tests);
}
