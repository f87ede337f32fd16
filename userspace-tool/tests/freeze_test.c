// SPDX-License-Identifier: GPL-2.0-only
/* A frozen object can be read, and what would change it waits as if nothing had happened. */
#include <stdatomic.h>

#include "support/catalog.h"

static struct kshelf_object *freeze(const char *name)
{
	struct kshelf_open request = { .rights = ALL_RIGHTS };
	struct kshelf_object *freezer;

	expect(kshelf_open_ex(name, &request, &freezer), 0);
	expect(kshelf_freeze(freezer), 0);
	return freezer;
}

/* Whether the child has come to wait, rather than to its end. */
static bool waits(pid_t child)
{
	char state;

	await((state = process_state(child)) == 'S' || state == 'Z');
	return state == 'S';
}

static pid_t start_set(struct kshelf_cache *cache, int result)
{
	pid_t writer;

	in_child(writer)
		expect(kshelf_cache_set(cache, "k", 1, "new", 3, HOUR), result);
	expect_true(waits(writer));
	return writer;
}

static bool about_claims(const struct operation *op)
{
	unsigned int code = op->command == KSHELF_IOC_CACHE_CALL ? op->arg.cache.op.code : 0;

	return code == KSHELF_CACHE_CLAIM || code == KSHELF_CACHE_EXTEND ||
	       code == KSHELF_CACHE_ABANDON;
}

static bool about_freezing(const struct operation *op)
{
	return op->command == KSHELF_IOC_FREEZE || op->command == KSHELF_IOC_THAW ||
	       op->command == KSHELF_IOC_LINK;
}

/* What an operation returns on an object that is not frozen, and whether it changes that. */
static int run_thawed(const struct operation *op, bool *changes)
{
	struct scene *scene = open_scene(op, 0, 0);
	struct snapshot before = take_snapshot(scene, true);
	int result;

	prepare(scene, SINGLE);
	result = issue(scene);
	*changes = strcmp(take_snapshot(scene, true).text, before.text) != 0;
	close_scene(scene);
	return result;
}

static void run_frozen(const struct operation *op, enum form form, int result, bool changes)
{
	struct scene *scene = open_scene(op, 0, 0);
	struct kshelf_object *freezer = freeze("scene");
	struct snapshot before = take_snapshot(scene, true);
	pid_t caller;

	if (changes && op->command != KSHELF_IOC_REMOVE) {
		prepare(scene, form);
		scene->fd = kshelf_fd(freezer);
		expect(issue(scene), -EBUSY);
	}
	prepare(scene, form);
	in_child(caller)
		expect(issue(scene), result);
	if (waits(caller))
		expect_true(changes || op->needs & ~KSHELF_READ);
	else
		expect_true(!changes);
	expect_unchanged(scene, before);
	expect(kshelf_thaw(freezer), 0);
	join(caller);
	kshelf_close(freezer);
	close_scene(scene);
}

static void every_change_waits_and_no_reading_does(void **state)
{
	for_each_operation(op) {
		bool changes;
		int result;

		if (op->target == ON_DEVICE || about_freezing(op) || about_claims(op))
			continue;
		result = run_thawed(op, &changes);
		run_frozen(op, SINGLE, result, changes);
		if (can_batch(op))
			run_frozen(op, BATCHED, result, changes);
	}
}

static void only_the_freezer_thaws(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	struct kshelf_object *freezer;

	expect(kshelf_thaw(object_of(cache)), -EINVAL);
	freezer = freeze("memo");
	expect(kshelf_freeze(freezer), -EBUSY);
	expect(kshelf_freeze(object_of(cache)), -EBUSY);
	expect(kshelf_thaw(object_of(cache)), -EBUSY);
	kshelf_cache_close(open_cache("memo", ALL_RIGHTS));
	expect(cache_stats(cache).frozen, 1);
	expect(kshelf_thaw(freezer), 0);
	expect(cache_stats(cache).frozen, 0);
	set(kshelf_as_cache(freezer), "k", "v", HOUR);
}

static void the_freezers_death_thaws(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t freezer, writer, pusher, consumer = start_pop(queue, "a");

	in_child(freezer) {
		freeze("memo");
		freeze("jobs");
		pause();
	}
	await(queue_stats(queue).frozen);
	writer = start_set(cache, 0);
	in_child(pusher)
		push(queue, 0, "a");
	expect_true(waits(pusher));
	kill_child(freezer);
	join(writer);
	join(pusher);
	join(consumer);
	expect_text(get(cache, "k"), "new");
}

static void removal_ends_the_wait(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	struct kshelf_queue *queue = new_queue("jobs");
	pid_t writer, pusher, consumer = start_pop(queue, "EIDRM");
	struct kshelf_object *freezers[] = { freeze("memo"), freeze("jobs") };

	writer = start_set(cache, -EIDRM);
	in_child(pusher)
		expect(try_push(queue, 0, "a"), -EIDRM);
	expect_true(waits(pusher));
	for (size_t i = 0; i < ARRAY_SIZE(freezers); i++)
		expect(kshelf_remove(freezers[i], 0), 0);
	join(writer);
	join(pusher);
	join(consumer);
	expect_text(visible_names(), "");
}

static void a_signal_ends_the_wait_or_restarts_it(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	struct kshelf_object *freezer = freeze("memo");
	volatile unsigned int *caught;
	pid_t writer;

	catch_signal(0);
	writer = start_set(cache, -EINTR);
	kill(writer, SIGUSR1);
	join(writer);
	kill_child(start_set(cache, 0));

	caught = catch_signal(SA_RESTART);
	writer = start_set(cache, 0);
	kill(writer, SIGUSR1);
	await(*caught);
	expect_true(waits(writer));
	expect(kshelf_thaw(freezer), 0);
	join(writer);
	expect(cache_stats(cache).sets, 1);
}

static void a_frozen_cache_returns_nothing_expired(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");

	set(cache, "k", "v", 2 * MOMENT);
	freeze("memo");
	sleep_ns(2 * MOMENT);
	expect_text(get(cache, "k"), "ENOENT");
	expect_text(listed_keys(cache, ""), "");
}

/* Writes to whichever is not NULL, and counts the writes that it was told are done. */
static void write_until_removed(struct kshelf_queue *queue, struct kshelf_cache *cache,
				atomic_uint *acknowledged)
{
	for (uint64_t key = getpid();; key += 1ULL << 32) {
		int ret = cache ? kshelf_cache_set(cache, &key, sizeof(key), "v", 1, HOUR) :
				  try_push(queue, 0, "v");

		if (ret == -EIDRM)
			return;
		expect(ret, 0);
		++*acknowledged;
	}
}

static void no_write_slips_in_after_the_freeze(void **state)
{
	atomic_uint *acknowledged = new_pages(PAGE);

	for (int round = 0; round < 10; round++) {
		struct kshelf_queue *queue = round % 2 ? new_queue("busy") : NULL;
		struct kshelf_cache *cache = queue ? NULL : new_cache("busy");
		struct kshelf_object *freezer;
		pid_t writers[2];
		uint64_t saved;

		*acknowledged = 0;
		for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
			in_child(writers[i])
				write_until_removed(queue, cache, acknowledged);
		await(*acknowledged > 100);
		freezer = freeze("busy");
		saved = queue ? queue_stats(queue).entries : cache_stats(cache).entries;
		expect(kshelf_remove(freezer, 0), 0);
		for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
			join(writers[i]);
		expect(*acknowledged, saved);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_change_waits_and_no_reading_does),
		TEST(only_the_freezer_thaws),
		TEST(the_freezers_death_thaws),
		TEST(removal_ends_the_wait),
		TEST(a_signal_ends_the_wait_or_restarts_it),
		TEST(a_frozen_cache_returns_nothing_expired),
		TEST(no_write_slips_in_after_the_freeze),
	};

	return RUN_SUITE(tests);
}
