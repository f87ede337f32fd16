// SPDX-License-Identifier: GPL-2.0-only
/* A user who takes all that they can is told which limit they met, and others carry on. */
#include <limits.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "support/budget.h"
#include "support/namespace.h"

#define BUDGET		(512 * 1024UL)
/* The most that an object takes before it holds anything. */
#define EMPTY		(16 * 1024UL)

static char zeroes[KSHELF_MAX_VALUE];

/* The caller has met user_bytes. */
static void expect_only_the_caller_stopped(void)
{
	uid_t caller = geteuid();

	expect_within(module_info().used_bytes, BUDGET / 2, BUDGET);
	carries_on(caller == ALICE ? BOB : ALICE);
	carries_on(ROOT);
	become(caller);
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
	set_budget("user_objects", 4);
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
	set_budget("total_objects", 3);
	become(ALICE);
	new_queue(NULL);
	become(BOB);
	expect(hoard_objects(KSHELF_LIMIT_TOTAL_OBJECTS), 2);
	carries_on(ROOT);
}

static void one_user_cannot_starve_the_others_of_memory(void **state)
{
	struct kshelf_queue *queue;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	queue = unbounded_queue();
	expect(configure(queue, .fields = KSHELF_SET_KEEP), 0);
	expect_within(hoard_entries(queue, 3000, KSHELF_LIMIT_USER_BYTES), BUDGET / PAGE,
		      BUDGET / 3000);
	expect(module_info().used_bytes, queue_stats(queue).memory);
	expect(tenant_item(queue, ALICE).refused_memory, 1);
	expect_only_the_caller_stopped();
	expect(kshelf_flush(object_of(queue), 0, NULL), 0);
	await(module_info().used_bytes < 2 * EMPTY);
	push(queue, 0, "again");
	become(ROOT);
	expect(kshelf_queue_push(new_queue(NULL), 0, zeroes, sizeof(zeroes), NULL), 0);
}

static void memory_is_bounded_in_total(void **state)
{
	struct kshelf_queue *queue;

	set_budget("total_bytes", BUDGET);
	become(ALICE);
	expect(kshelf_queue_push(new_queue(NULL), 0, zeroes, BUDGET / 3, NULL), 0);
	become(BOB);
	queue = unbounded_queue();
	expect_within(hoard_entries(queue, 3000, KSHELF_LIMIT_TOTAL_BYTES), 1,
		      BUDGET * 2 / 3 / 3000);
	carries_on(ROOT);
}

static void a_set_over_budget_keeps_the_old_value(void **state)
{
	struct kshelf_cache_reply reply;
	struct kshelf_cache *cache;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	cache = unbounded_cache();
	set(cache, "k", "old", HOUR);
	set(cache, "other", "kept", HOUR);
	cache_do(cache, &reply, SET, KEY("k"), .value = KSHELF_PTR(zeroes), .len = BUDGET,
		 .ttl_ns = HOUR);
	expect_refusal(&reply.outcome, KSHELF_LIMIT_USER_BYTES);
	expect_text(get(cache, "k"), "old");
	expect_text(get(cache, "other"), "kept");
	expect(cache_stats(cache).refusals[KSHELF_LIMIT_USER_BYTES], 1);
}

static void entries_count_against_the_owner(void **state)
{
	struct kshelf_queue *queue;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	queue = new_queue("jobs");
	set_mode(queue, 0666);
	set_max_bytes(queue, KSHELF_UNLIMITED);
	become(BOB);
	queue = open_queue("alice/jobs", KSHELF_WRITE);
	hoard_entries(queue, 3000, KSHELF_LIMIT_USER_BYTES);
	expect(module_info().used_bytes, 0);
	become(ALICE);
	expect_only_the_caller_stopped();
}

static void tenant_records_are_bounded(void **state)
{
	struct kshelf_set_quota change = { ENTRY_QUOTA(1) };
	struct kshelf_queue *queue;
	int ret;

	set_budget("user_bytes", BUDGET);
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

	set_budget("user_bytes", BUDGET);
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

	set_budget("user_bytes", BUDGET);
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

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	cache = new_cache(NULL);
	for (int i = 0; i < 100; i++) {
		expect(kshelf_cache_set(cache, "k", 1, zeroes, BUDGET / 16, HOUR), 0);
		expect_within(module_info().used_bytes, BUDGET / 16, BUDGET / 4);
	}
	kshelf_cache_close(cache);
	await(!module_info().used_bytes);
}

static void subordinate_uids_share_their_makers_budget(void **state)
{
	pid_t inside;

	set_budget("user_objects", 3);
	set_budget("user_bytes", BUDGET);
	become(BOB);
	new_queue(NULL);
	become(ROOT);
	in_namespace(inside, BOB, 1) {
		struct kshelf_queue *queue = new_queue("jobs");

		set_max_bytes(queue, KSHELF_UNLIMITED);
		hoard_entries(queue, 3000, KSHELF_LIMIT_USER_BYTES);
	}
	join(inside);
	become(BOB);
	expect(module_info().used_objects, 2);
	expect_only_the_caller_stopped();

	become(ROOT);
	expect(kshelf_remove(object_of(open_queue("200001/jobs", KSHELF_ADMIN)), 0), 0);
	in_namespace(inside, BOB, 2)
		expect(hoard_objects(KSHELF_LIMIT_USER_OBJECTS), 1);
	join(inside);
}

/* Keeps the caller's uid, and of root's capabilities only those in @mask. */
static void keep_capabilities(uint32_t mask)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
		{ .effective = mask, .permitted = mask },
	};

	expect(result_of(syscall(SYS_capset, &header, sets)), 0);
}

static void uid_0_without_cap_sys_resource_has_a_budget(void **state)
{
	pid_t contained;

	set_budget("user_bytes", BUDGET);
	set_budget("user_objects", 3);
	new_queue(NULL);
	in_child(contained) {
		keep_capabilities(~CAP_TO_MASK(CAP_SYS_RESOURCE));
		expect(describe(object_of(new_cache(NULL))).config.max_bytes, BUDGET / 2);
		expect(hoard_objects(KSHELF_LIMIT_USER_OBJECTS), 2);
		closefrom(STDERR_FILENO + 1);
		await(!module_info().used_objects);
		hoard_entries(unbounded_queue(), 3000, KSHELF_LIMIT_USER_BYTES);
		expect_within(module_info().used_bytes, BUDGET / 2, BUDGET);
	}
	join(contained);
}

static void cap_sys_resource_lifts_any_users_budget(void **state)
{
	pid_t service;

	set_budget("user_bytes", BUDGET);
	in_child(service) {
		become(ALICE);
		keep_capabilities(CAP_TO_MASK(CAP_SYS_RESOURCE));
		expect(kshelf_queue_push(new_queue(NULL), 0, zeroes, 2 * BUDGET, NULL), 0);
	}
	join(service);
}

static void max_bytes_is_by_default_half_the_owners_budget(void **state)
{
	set_budget("user_bytes", BUDGET);
	expect(describe(object_of(new_cache(NULL))).config.max_bytes, KSHELF_DEFAULT_MAX_BYTES);
	expect(describe(object_of(new_cache("alice/memo"))).config.max_bytes, BUDGET / 2);
	become(BOB);
	expect(describe(object_of(new_cache(NULL))).config.max_bytes, BUDGET / 2);
	hoard_entries(new_queue(NULL), 3000, KSHELF_LIMIT_MAX_BYTES);
}

static void a_cache_evicts_at_its_owners_budget(void **state)
{
	set_budget("user_bytes", BUDGET);
	become(ALICE);
	expect_eviction_within(unbounded_cache(), BUDGET);
	expect_only_the_caller_stopped();
}

static void a_cache_evicts_at_the_total_budget(void **state)
{
	set_budget("total_bytes", 2 * BUDGET);
	become(BOB);
	expect(kshelf_queue_push(unbounded_queue(), 0, zeroes, BUDGET, NULL), 0);
	become(ALICE);
	expect_eviction_within(unbounded_cache(), BUDGET);
}

static void a_cache_that_may_not_evict_is_refused(void **state)
{
	struct kshelf_cache *cache;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	cache = new_cache(NULL);
	set_reject(cache);
	hoard_keys(cache, 3000, KSHELF_LIMIT_MAX_BYTES);
	set_max_bytes(cache, KSHELF_UNLIMITED);
	hoard_keys(cache, 3000, KSHELF_LIMIT_USER_BYTES);
	expect(module_info().used_bytes, cache_stats(cache).memory);
	expect_only_the_caller_stopped();
}

/* Each size takes over what the last has just left, with no pause for a cleanup. */
static void a_queue_is_not_refused_for_its_own_idle_memory(void **state)
{
	static const size_t lens[] = { 3000, 50, 20000, 700, BUDGET / 2, 300 };
	struct kshelf_queue *queue;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	queue = unbounded_queue();
	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		unsigned int count = hoard_entries(queue, lens[i], KSHELF_LIMIT_USER_BYTES);

		set_case("%zu bytes", lens[i]);
		expect_within(count, BUDGET * 3 / 4 / (lens[i] + KSHELF_QUEUE_OVERHEAD), UINT_MAX);
		expect(kshelf_queue_pop(queue, zeroes, lens[i], 0), lens[i]);
		expect(kshelf_queue_push(queue, 0, zeroes, lens[i], NULL), 0);
		while (count--)
			expect(kshelf_queue_pop(queue, zeroes, lens[i], 0), lens[i]);
	}
}

static void a_strangers_budget_costs_a_queue_no_record(void **state)
{
	const struct kshelf_config shared = { .fields = KSHELF_SET_MODE, .mode = 0622 };
	const struct kshelf_queue_op unique = {
		.code = KSHELF_QUEUE_PUSH,
		.flags = KSHELF_PUSH_UNIQUE,
		.value = KSHELF_PTR(zeroes),
		.len = 64 * PAGE,
	};
	struct kshelf_queue_reply reply;
	struct kshelf_queue *queue;

	set_budget("user_bytes", BUDGET);
	become(ALICE);
	expect(kshelf_queue_create("inbox", &shared, &queue), 0);
	expect(kshelf_queue_cancel(queue, push(queue, 0, "a")), 0);
	become(BOB);
	hoard_entries(unbounded_queue(), 3000, KSHELF_LIMIT_USER_BYTES);
	expect(kshelf_queue_op_ex(open_queue("alice/inbox", KSHELF_WRITE), &unique, &reply, NULL),
	       -ENOBUFS);
	expect(queue_stats(queue).records, 1);
	kshelf_queue_close(queue);
}

static void roots_memory_is_in_nobodys_budget(void **state)
{
	set_budget("total_bytes", BUDGET);
	expect(kshelf_cache_set(new_cache(NULL), "k", 1, zeroes, sizeof(zeroes), HOUR), 0);
	become(ALICE);
	expect_within(hoard_entries(unbounded_queue(), 3000, KSHELF_LIMIT_TOTAL_BYTES),
		      BUDGET / PAGE, BUDGET / 3000);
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
		TEST(uid_0_without_cap_sys_resource_has_a_budget),
		TEST(cap_sys_resource_lifts_any_users_budget),
		TEST(max_bytes_is_by_default_half_the_owners_budget),
		TEST(a_cache_evicts_at_its_owners_budget),
		TEST(a_cache_evicts_at_the_total_budget),
		TEST(a_cache_that_may_not_evict_is_refused),
		TEST(a_queue_is_not_refused_for_its_own_idle_memory),
		TEST(a_strangers_budget_costs_a_queue_no_record),
		TEST(roots_memory_is_in_nobodys_budget),
	};

	return RUN_SUITE(tests);
}
