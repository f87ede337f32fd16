// SPDX-License-Identifier: GPL-2.0-only
/*
 * One cgroup pays for an object, its creator's, and its limit gets nobody killed.
 *
 * vm-kernels: 6.12 6.1 custom
 */
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/budget.h"

#define TOP	"/sys/fs/cgroup"
/* The kernel charges each CPU ahead, by up to 256 KiB. */
#define AHEAD	MIB

struct cgroup {
	char path[96];
};

static const struct cgroup top = { TOP };

static const char *file_of(const struct cgroup *cgroup, const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s", cgroup->path, name);
	return path;
}

/* A @limit of 0 is none. */
static struct cgroup new_cgroup(const struct cgroup *parent, int64_t limit)
{
	struct cgroup cgroup;

	write_file(file_of(parent, "cgroup.subtree_control"), "+memory");
	snprintf(cgroup.path, sizeof(cgroup.path), "%.64s/kshelf-XXXXXX", parent->path);
	expect_true(mkdtemp(cgroup.path));
	if (limit)
		write_file(file_of(&cgroup, "memory.max"), "%lld", (long long)limit);
	return cgroup;
}

static void enter(const struct cgroup *cgroup)
{
	write_file(file_of(cgroup, "cgroup.procs"), "0");
}

static int64_t charged_to(const struct cgroup *cgroup)
{
	return strtoll(read_file(file_of(cgroup, "memory.current")), NULL, 10);
}

static bool pays_for(const struct cgroup *cgroup, int64_t memory)
{
	int64_t charged = charged_to(cgroup);

	return charged >= memory && charged < memory + AHEAD;
}

/* Also checks that the OOM killer was never woken there. */
static void remove_cgroup(const struct cgroup *cgroup)
{
	FILE *events = fopen(file_of(cgroup, "memory.events"), "re");
	char text[256] = "";

	expect_true(events && fread(text, 1, sizeof(text) - 1, events));
	fclose(events);
	expect_true(strstr(text, "\noom_kill 0\n"));
	await(!rmdir(cgroup->path));
}

/* Makes the queue "jobs" and the cache "memo", with no max_bytes, from a process in @cgroup. */
static void create_in(const struct cgroup *cgroup)
{
	pid_t creator;

	in_child(creator) {
		enter(cgroup);
		set_max_bytes(new_queue("jobs"), KSHELF_UNLIMITED);
		set_max_bytes(new_cache("memo"), KSHELF_UNLIMITED);
	}
	join(creator);
}

static void take_memory(size_t size)
{
	expect_true(mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void the_creators_cgroup_pays_for_entries_and_tables(void **state)
{
	const struct cgroup creators = new_cgroup(&top, 0), writers = new_cgroup(&top, 0);
	struct kshelf_queue *queue;
	struct kshelf_cache *cache;
	pid_t writer;

	create_in(&creators);
	queue = open_queue("jobs", ALL_RIGHTS);
	cache = open_cache("memo", ALL_RIGHTS);
	in_child(writer) {
		enter(&writers);
		/* So many that the table alone is more than the kernel charges ahead. */
		set_many(cache, &(struct bulk){ .count = 150000 });
		push_many(queue, &(struct bulk){ .count = 1000, .value_size = 3000 });
	}
	join(writer);
	await(pays_for(&creators, cache_stats(cache).memory + queue_stats(queue).memory));
	await(charged_to(&writers) < AHEAD);

	expect(kshelf_remove(object_of(queue), 0), 0);
	expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	await(charged_to(&creators) < AHEAD);
	remove_cgroup(&writers);
	remove_cgroup(&creators);
}

static void max_bytes_is_by_default_half_the_tightest_limit(void **state)
{
	static const struct {
		int64_t outer, inner, budget, max_bytes;
	} rows[] = {
		{ 0, 0, 256, 64 }, { 0, 256, 256, 64 }, { 0, 32, 256, 16 }, { 20, 32, 256, 10 },
		{ 20, 0, 256, 10 }, { 0, 32, 12, 6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct cgroup outer = new_cgroup(&top, rows[i].outer * MIB);
		const struct cgroup inner = new_cgroup(&outer, rows[i].inner * MIB);
		pid_t creator;

		set_case("row %zu", i);
		set_budget("user_bytes", rows[i].budget * MIB);
		in_child(creator) {
			enter(&inner);
			become(ALICE);
			expect(describe(object_of(new_queue(NULL))).config.max_bytes,
			       rows[i].max_bytes * MIB);
			expect(describe(object_of(new_cache(NULL))).config.max_bytes,
			       rows[i].max_bytes * MIB);
		}
		join(creator);
		remove_cgroup(&inner);
		remove_cgroup(&outer);
	}
}

static void a_producer_is_refused_and_a_consumer_can_still_start(void **state)
{
	static const size_t lens[] = { 3000, KSHELF_MAX_VALUE };
	const int64_t limit = 32 * MIB;

	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		const struct cgroup cgroup = new_cgroup(&top, limit);
		struct kshelf_queue *queue;
		pid_t producer, consumer;

		set_case("%zu bytes", lens[i]);
		in_child(producer) {
			enter(&cgroup);
			queue = new_queue("jobs");
			hoard_entries(queue, lens[i], KSHELF_LIMIT_MAX_BYTES);
			set_max_bytes(queue, KSHELF_UNLIMITED);
			hoard_entries(queue, lens[i], KSHELF_LIMIT_CGROUP);
			expect_within(queue_stats(queue).bytes, limit / 2, limit);
		}
		join(producer);
		in_child(consumer) {
			enter(&cgroup);
			take_memory(2 * MIB);
			queue = open_queue("jobs", ALL_RIGHTS);
			for (size_t freed = 0; freed < 16 * PAGE; freed += lens[i])
				expect(kshelf_queue_pop(queue, new_pages(lens[i]), lens[i], 0),
				       lens[i]);
			push(queue, 0, "room again");
			expect(kshelf_remove(object_of(queue), 0), 0);
		}
		join(consumer);
		remove_cgroup(&cgroup);
	}
}

static void objects_with_default_settings_cannot_fill_a_cgroup_together(void **state)
{
	const struct cgroup cgroup = new_cgroup(&top, 8 * MIB);
	pid_t producer;

	in_child(producer) {
		struct kshelf_cache *cache;

		enter(&cgroup);
		cache = new_cache(NULL);
		set_reject(cache);
		hoard_entries(new_queue(NULL), 3000, KSHELF_LIMIT_MAX_BYTES);
		hoard_keys(cache, 20000, KSHELF_LIMIT_CGROUP);
		take_memory(MIB / 2);
	}
	join(producer);
	remove_cgroup(&cgroup);
}

static void a_cache_evicts_at_its_cgroups_limit(void **state)
{
	const struct cgroup cgroup = new_cgroup(&top, 4 * MIB);

	create_in(&cgroup);
	expect_eviction_within(open_cache("memo", ALL_RIGHTS), 4 * MIB);
	remove_cgroup(&cgroup);
}

/* Here it is the kernel that refuses a page, before the objects have had their share. */
static void a_cgroup_that_a_process_has_filled_is_a_limit_too(void **state)
{
	const struct cgroup cgroup = new_cgroup(&top, 16 * MIB);
	struct kshelf_queue *queue;
	pid_t resident;

	create_in(&cgroup);
	in_child(resident) {
		enter(&cgroup);
		take_memory(12 * MIB);
		raise(SIGSTOP);
	}
	await(process_state(resident) == 'T');
	queue = open_queue("jobs", ALL_RIGHTS);
	expect_within(hoard_entries(queue, 3000, KSHELF_LIMIT_CGROUP), 2 * MIB / PAGE,
		      4 * MIB / 3000);
	expect(kshelf_remove(object_of(queue), 0), 0);
	expect_eviction_within(open_cache("memo", ALL_RIGHTS), 4 * MIB);
	kill(resident, SIGCONT);
	join(resident);
	remove_cgroup(&cgroup);
}

static void an_object_outlives_its_cgroup_and_that_limit(void **state)
{
	const struct cgroup outer = new_cgroup(&top, 8 * MIB), inner = new_cgroup(&outer, 2 * MIB);
	struct kshelf_queue *queue;

	create_in(&inner);
	remove_cgroup(&inner);
	queue = open_queue("jobs", ALL_RIGHTS);
	/* The kernel takes a cgroup down in the background. */
	await(hoard_entries(queue, 3000, KSHELF_LIMIT_CGROUP) &&
	      queue_stats(queue).bytes > 4 * MIB);
	expect_within(charged_to(&outer), queue_stats(queue).memory, 8 * MIB);
	remove_cgroup(&outer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_creators_cgroup_pays_for_entries_and_tables),
		TEST(max_bytes_is_by_default_half_the_tightest_limit),
		TEST(a_producer_is_refused_and_a_consumer_can_still_start),
		TEST(objects_with_default_settings_cannot_fill_a_cgroup_together),
		TEST(a_cache_evicts_at_its_cgroups_limit),
		TEST(a_cgroup_that_a_process_has_filled_is_a_limit_too),
		TEST(an_object_outlives_its_cgroup_and_that_limit),
	};

	return RUN_SUITE(tests);
}
