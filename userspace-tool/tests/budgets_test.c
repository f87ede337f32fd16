// SPDX-License-Identifier: GPL-2.0-only
/* A user who takes all that they can is told which limit they met, and others carry on. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/namespace.h"
#include "support/objects.h"

#define PARAMETERS	"/sys/module/kshelf/parameters/"
#define CGROUP		"/sys/fs/cgroup/kshelf-test"
#define BUDGET		(512 * 1024UL)
/* An object may have drawn this much more than it uses. */
#define CHUNK		(64 * 1024UL)

static char zeroes[KSHELF_MAX_VALUE];

/* Earlier tests' objects may still be on their way out. */
static void await_nothing_used(void)
{
	for (uid_t user = ALICE; user <= BOB; user++) {
		become(user);
		await(!module_info().used_bytes && !module_info().used_objects);
	}
	become(ROOT);
}

static void set_budget(const char *path, unsigned long value)
{
	char text[32];

	await_nothing_used();
	snprintf(text, sizeof(text), "%lu", value);
	override_file(path, text);
}

static void carries_on(uid_t user)
{
	struct kshelf_queue *queue;
	struct kshelf_cache *cache;

	become(user);
	queue = new_queue(NULL);
	cache = new_cache(NULL);
	push(queue, 0, "a");
	set(cache, "k", "v", HOUR);
	kshelf_queue_close(queue);
	kshelf_cache_close(cache);
}

/* The caller has met user_bytes. */
static void expect_only_the_caller_stopped(void)
{
	uid_t caller = geteuid();

	expect_within(module_info().used_bytes, BUDGET / 2, BUDGET);
	carries_on(caller == ALICE ? BOB : ALICE);
	carries_on(ROOT);
	become(caller);
}

static void expect_refusal(const struct kshelf_outcome *outcome, unsigned int limit)
{
	expect(outcome->error, -ENOBUFS);
	expect(outcome->limit, limit);
}

/* Each of these returns how many it made before it was refused for @limit. */

static unsigned int hoard_objects(unsigned int limit)
{
	for (unsigned int count = 0;; count++) {
		struct kshelf_open request = {
			.flags = KSHELF_OPEN_CREATE,
			.kind = count % 2 ? KSHELF_QUEUE : KSHELF_CACHE,
		};
		struct kshelf_object *object;
		int ret = kshelf_open_ex(NULL, &request, &object);

		if (ret) {
			expect(ret, -ENOBUFS);
			expect(request.limit, limit);
			return count;
		}
	}
}

static unsigned int hoard_entries(struct kshelf_queue *queue, size_t len, unsigned int limit)
{
	struct kshelf_queue_reply reply;
	unsigned int count = 0;

	while (!queue_do(queue, &reply, PUSH, .value = KSHELF_PTR(zeroes), .len = len))
		count++;
	expect_refusal(&reply.outcome, limit);
	return count;
}

static unsigned int hoard_claims(struct kshelf_cache *cache, size_t key_len, unsigned int limit)
{
	unsigned int key[KSHELF_MAX_KEY / sizeof(int)] = { 0 };
	struct kshelf_cache_reply reply;

	while (!cache_do(cache, &reply, CLAIM, .key = KSHELF_PTR(key), .key_len = key_len,
			 .lease_ns = HOUR))
		key[0]++;
	expect_refusal(&reply.outcome, limit);
	return key[0];
}

static void objects_are_bounded_per_user(void **state)
{
	set_budget(PARAMETERS "user_objects", 4);
	become(ALICE);
	expect(module_info().user_objects, 4);
	new_queue("named");
	expect(hoard_objects(KSHELF_LIMIT_USER_OBJECTS), 3);
	expect(module_info().used_objects, 4);
	kshelf_queue_close(new_queue("named"));
	carries_on(BOB);
	become(ROOT);
	for (int i = 0; i < 5; i++)
		new_queue(NULL);
}

static void objects_are_bounded_in_total(void **state)
{
	set_budget(PARAMETERS "total_objects", 3);
	become(ALICE);
	new_queue(NULL);
	become(BOB);
	expect(hoard_objects(KSHELF_LIMIT_TOTAL_OBJECTS), 2);
	carries_on(ROOT);
}

static void one_user_cannot_starve_the_others_of_memory(void **state)
{
	struct kshelf_queue *queue;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	become(ALICE);
	queue = new_queue(NULL);
	expect_within(hoard_entries(queue, 3000, KSHELF_LIMIT_USER_BYTES),
		      (BUDGET - 2 * CHUNK) / PAGE, BUDGET / 3000);
	expect_only_the_caller_stopped();
	expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	await(module_info().used_bytes < 3 * CHUNK);
	push(queue, 0, "again");
	become(ROOT);
	expect(kshelf_queue_push(new_queue(NULL), 0, zeroes, sizeof(zeroes), NULL), 0);
}

static void memory_is_bounded_in_total(void **state)
{
	struct kshelf_queue *queue;

	set_budget(PARAMETERS "total_bytes", BUDGET);
	become(ALICE);
	expect(kshelf_queue_push(new_queue(NULL), 0, zeroes, BUDGET / 3, NULL), 0);
	become(BOB);
	queue = new_queue(NULL);
	expect_within(hoard_entries(queue, 3000, KSHELF_LIMIT_TOTAL_BYTES), 1,
		      BUDGET * 2 / 3 / 3000);
	carries_on(ROOT);
}

static void a_set_over_budget_keeps_the_old_value(void **state)
{
	struct kshelf_cache_reply reply;
	struct kshelf_cache *cache;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	become(ALICE);
	cache = new_cache(NULL);
	set(cache, "k", "old", HOUR);
	cache_do(cache, &reply, SET, KEY("k"), .value = KSHELF_PTR(zeroes), .len = BUDGET,
		 .ttl_ns = HOUR);
	expect_refusal(&reply.outcome, KSHELF_LIMIT_USER_BYTES);
	expect_text(get(cache, "k"), "old");
}

static void entries_count_against_the_owner(void **state)
{
	struct kshelf_queue *queue;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	become(ALICE);
	set_mode(new_queue("jobs"), 0666);
	become(BOB);
	queue = open_queue("alice/jobs", KSHELF_WRITE);
	hoard_entries(queue, 3000, KSHELF_LIMIT_USER_BYTES);
	expect_within(module_info().used_bytes, 0, CHUNK);
	become(ALICE);
	expect_only_the_caller_stopped();
}

static void tenant_records_are_bounded(void **state)
{
	struct kshelf_set_quota change = { ENTRY_QUOTA(1) };
	struct kshelf_queue *queue;
	int ret;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	become(ALICE);
	queue = new_queue(NULL);
	while (!(ret = kshelf_queue_set_quota(queue, &change)))
		expect_true(++change.tenant < BUDGET / sizeof(struct kshelf_tenant_item));
	expect(ret, -ENOBUFS);
	expect(change.limit, KSHELF_LIMIT_USER_BYTES);
	expect_only_the_caller_stopped();
}

static void refused_tenants_do_not_pile_up(void **state)
{
	static struct kshelf_queue_op ops[KSHELF_MAX_BATCH];
	static struct kshelf_queue_reply replies[KSHELF_MAX_BATCH];
	static struct kshelf_tenant_item items[KSHELF_MAX_BATCH];
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_list walk = { 0 };
	uint32_t tenant = 0;
	int kept = 0;

	set_capacity(queue, 0);
	while (tenant < KSHELF_TENANTS_KEPT + KSHELF_MAX_BATCH) {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			ops[i] = QUEUE_OP(PUSH, .flags = KSHELF_PUSH_TENANT, .tenant = ++tenant);
		expect(kshelf_queue_op_batch(queue, ops, replies, ARRAY_SIZE(ops), NULL),
		       ARRAY_SIZE(ops));
	}
	while (!walk.done)
		kept += kshelf_queue_tenants(queue, &walk, items, ARRAY_SIZE(items));
	expect_within(kept, KSHELF_TENANTS_KEPT, KSHELF_TENANTS_KEPT + 1);
	expect(queue_stats(queue).refused_full, tenant);
}

static void claims_are_bounded_per_handle(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	uint64_t token;

	expect(hoard_claims(cache, sizeof(int), KSHELF_LIMIT_CLAIMS), KSHELF_MAX_CLAIMS);
	expect_text(claim(open_cache("memo", READ_WRITE), "k", HOUR, 0, &token), "");
	expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	expect_text(claim(cache, "k", HOUR, 0, &token), "");
}

static void claims_count_against_the_opener(void **state)
{
	struct kshelf_cache *cache;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	set_mode(new_cache("memo"), 0666);
	become(BOB);
	cache = open_cache("root/memo", READ_WRITE);
	expect_within(hoard_claims(cache, KSHELF_MAX_KEY, KSHELF_LIMIT_USER_BYTES), 1,
		      BUDGET / KSHELF_MAX_KEY);
	expect_only_the_caller_stopped();
	kshelf_cache_close(cache);
	await(!module_info().used_bytes);
}

static void blocked_pushers_count_against_the_opener(void **state)
{
	const size_t len = BUDGET * 2 / 5;
	struct kshelf_queue_op op = QUEUE_OP(PUSH, .value = KSHELF_PTR(zeroes), .len = len);
	struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };
	struct kshelf_queue *queue = new_queue("jobs"), *bobs;
	struct kshelf_queue_reply reply;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	set_mode(queue, 0666);
	set_capacity(queue, 0);
	become(BOB);
	bobs = open_queue("root/jobs", KSHELF_WRITE);
	start_push(bobs, op, 0);
	start_push(bobs, op, 0);
	kshelf_queue_op_ex(bobs, &op, &reply, &io);
	expect_refusal(&reply.outcome, KSHELF_LIMIT_USER_BYTES);
	expect_only_the_caller_stopped();
	set_capacity(queue, 2);
	await(queue_stats(queue).entries == 2);
	kshelf_queue_close(bobs);
	await(!module_info().used_bytes);
}

static void overwrites_do_not_outrun_their_budget(void **state)
{
	struct kshelf_cache *cache;

	set_budget(PARAMETERS "user_bytes", BUDGET);
	become(ALICE);
	cache = new_cache(NULL);
	for (int i = 0; i < 100; i++) {
		struct kshelf_cache_reply reply;

		if (cache_do(cache, &reply, SET, KEY("k"), .value = KSHELF_PTR(zeroes),
			     .len = BUDGET / 16, .ttl_ns = HOUR))
			expect_refusal(&reply.outcome, KSHELF_LIMIT_USER_BYTES);
		expect_within(module_info().used_bytes, BUDGET / 16, BUDGET);
	}
	carries_on(BOB);
	become(ALICE);
	await(!kshelf_cache_set(cache, "k", 1, zeroes, BUDGET / 16, HOUR));
	kshelf_cache_close(cache);
	await(!module_info().used_bytes);
}

static void subordinate_uids_share_their_makers_budget(void **state)
{
	pid_t inside;

	set_budget(PARAMETERS "user_objects", 3);
	override_file(PARAMETERS "user_bytes", "524288");
	become(BOB);
	new_queue(NULL);
	become(ROOT);
	in_namespace(inside, BOB, 1)
		hoard_entries(new_queue("jobs"), 3000, KSHELF_LIMIT_USER_BYTES);
	join(inside);
	become(BOB);
	expect(module_info().used_objects, 2);
	expect_only_the_caller_stopped();

	become(ROOT);
	expect(kshelf_flush(object_of(open_queue("200001/jobs", KSHELF_ADMIN)), 0, NULL), 0);
	in_namespace(inside, BOB, 2)
		expect(hoard_objects(KSHELF_LIMIT_USER_OBJECTS), 1);
	join(inside);
}

static void fill_cgroup(size_t len, bool as_queue)
{
	const size_t limit = 2UL * KSHELF_MAX_VALUE;
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);
	int *result = new_pages(PAGE);
	pid_t filler;

	*result = 0;
	expect(result_of(mkdir(CGROUP, 0755)), 0);
	write_file(CGROUP "/memory.max", "%zu", limit);
	in_child(filler) {
		/* At the limit a page fault would get it killed, so it takes them now. */
		expect(mlockall(MCL_CURRENT), 0);
		write_file(CGROUP "/cgroup.procs", "0");
		for (size_t key = 0; !*result && key < 2 * limit / len; key++)
			*result = as_queue ? kshelf_queue_push(queue, 0, zeroes, len, NULL) :
				kshelf_cache_set(cache, &key, sizeof(key), zeroes, len, HOUR);
	}
	join(filler);
	await(!rmdir(CGROUP));
	expect(*result, -ENOMEM);
	expect_within(queue_stats(queue).bytes + cache_stats(cache).bytes, limit / 4, limit);
	push(queue, 0, "from outside");
	set(cache, "k", "from outside", HOUR);
}

static void a_cgroups_limit_gives_enomem_and_kills_nobody(void **state)
{
	static const size_t sizes[] = { 3000, 20000, KSHELF_MAX_VALUE / 2 };

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		set_case("%zu bytes in a %s", sizes[i / 2], i % 2 ? "queue" : "cache");
		fill_cgroup(sizes[i / 2], i % 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(objects_are_bounded_per_user),
		TEST(objects_are_bounded_in_total),
		TEST(one_user_cannot_starve_the_others_of_memory),
		TEST(memory_is_bounded_in_total),
		TEST(a_set_over_budget_keeps_the_old_value),
		TEST(entries_count_against_the_owner),
		TEST(tenant_records_are_bounded),
		TEST(refused_tenants_do_not_pile_up),
		TEST(claims_are_bounded_per_handle),
		TEST(claims_count_against_the_opener),
		TEST(blocked_pushers_count_against_the_opener),
		TEST(overwrites_do_not_outrun_their_budget),
		TEST(subordinate_uids_share_their_makers_budget),
		TEST(a_cgroups_limit_gives_enomem_and_kills_nobody),
	};

	return RUN_SUITE(tests);
}
