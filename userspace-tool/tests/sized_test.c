// SPDX-License-Identifier: GPL-2.0-only
/*
 * The library's calls as programs make them that were built with older and newer headers.
 * Each struct ends where the program's memory does, so that a step past it crashes.
 *
 * vm-kernels: 6.1 6.12 custom
 */
#include "support/objects.h"

#define GROWTH 24

enum header { OLDEST, NEWER, HEADERS };

static enum header header;

#define for_each_header()	\
	for (header = OLDEST; set_case("header %d", header), header < HEADERS; header++)

#define SIZE(name, NAME)	\
	(header == OLDEST ? KSHELF_##NAME##_MIN_SIZE : sizeof(struct kshelf_##name) + GROWTH)

static void *at_the_end(size_t size)
{
	return (char *)new_pages(PAGE) + PAGE - size;
}

static void *second(void *array, size_t size)
{
	return (char *)array + size;
}

static void info_and_descriptions_fit(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");

	for_each_header() {
		const size_t info_size = SIZE(info, INFO), size = SIZE(description, DESCRIPTION);
		struct kshelf_description *about = at_the_end(size), *next = at_the_end(size);
		struct kshelf_info *info = at_the_end(info_size);

		/* What is only output may start as anything. */
		memset(info, 0xff, info_size);
		expect(kshelf_info_sized(info, info_size), 0);
		expect(info->max_key, KSHELF_MAX_KEY);
		memset(about, 0xff, size);
		expect(kshelf_describe_sized(object_of(queue), about, size), 0);
		expect(about->config.mode, KSHELF_DEFAULT_MODE);
		expect(kshelf_enumerate_sized(next, size), 0);
		expect_text(next->name, "jobs");
		expect(kshelf_enumerate_sized(next, size), -ENOENT);
	}
}

static void settings_fit(void **state)
{
	for_each_header() {
		const size_t size = SIZE(config, CONFIG), open_size = SIZE(open, OPEN);
		struct kshelf_open *request = at_the_end(open_size);
		struct kshelf_config *config = at_the_end(size);
		struct kshelf_object *object;
		struct kshelf_queue *queue;
		struct kshelf_cache *cache;

		config->fields = KSHELF_SET_CAPACITY;
		config->capacity = 7;
		expect(kshelf_queue_create_sized(NULL, config, &queue, size), 0);
		expect(describe(object_of(queue)).config.capacity, 7);
		expect(describe(object_of(queue)).config.keep_ns, KSHELF_DEFAULT_KEEP_NS);
		expect(kshelf_cache_create_sized(NULL, config, &cache, size), 0);
		expect(describe(object_of(cache)).config.capacity, 7);
		config->capacity = 8;
		expect(kshelf_configure_sized(object_of(cache), config, NULL, size), 0);
		expect(describe(object_of(cache)).config.capacity, 8);
		expect(kshelf_cache_create_sized(NULL, NULL, &cache, size), 0);

		request->flags = KSHELF_OPEN_CREATE;
		request->kind = KSHELF_CACHE;
		memcpy((char *)request + open_size - size, config, size);
		expect(kshelf_open_ex_sized(NULL, request, &object, open_size), 0);
		expect(request->created, 1);
		expect(describe(object).config.capacity, 8);
	}
}

static void a_jobs_replies_fit(void **state)
{
	for_each_header() {
		const size_t size = SIZE(queue_reply, QUEUE_REPLY);
		struct kshelf_queue_reply *job = at_the_end(size);
		struct kshelf_queue *queue = new_queue(NULL);
		uint64_t first = push(queue, 0, "a"), next = push(queue, 0, "bc");
		char buf[8];

		expect(kshelf_queue_reserve_sized(queue, buf, sizeof(buf), HOUR, 0, job, size), 1);
		expect(job->id, first);
		expect(kshelf_queue_extend(queue, job, HOUR), 0);
		expect(kshelf_queue_ack_reserve_sized(queue, buf, sizeof(buf), HOUR, 0, job, size),
		       2);
		expect(job->id, next);
		expect(kshelf_queue_complete(queue, job, "yes", 3), 0);
		expect(kshelf_queue_status_sized(queue, first, buf, sizeof(buf), job, size), 0);
		expect(job->id, first);
		expect(kshelf_queue_wait_sized(queue, next, buf, sizeof(buf), 0, job, size), 3);
		expect(job->id, next);
	}
}

static void a_queues_operations_fit(void **state)
{
	for_each_header() {
		const size_t size = SIZE(queue_op, QUEUE_OP);
		const size_t reply_size = SIZE(queue_reply, QUEUE_REPLY);
		struct kshelf_queue_reply *replies = at_the_end(2 * reply_size);
		struct kshelf_queue_reply *reply = second(replies, reply_size);
		struct kshelf_queue_op *ops = at_the_end(2 * size), *op = second(ops, size);
		struct kshelf_queue *queue = new_queue(NULL);

		memcpy(ops, &QUEUE_OP(PUSH, VALUE("a")), KSHELF_QUEUE_OP_MIN_SIZE);
		memcpy(op, &QUEUE_OP(PUSH, VALUE("b")), KSHELF_QUEUE_OP_MIN_SIZE);
		expect(kshelf_queue_op_batch_sized(queue, ops, replies, 2, NULL, size, reply_size),
		       2);
		expect(reply->id, replies->id + 1);
		expect(kshelf_queue_op_ex_sized(queue, op, reply, NULL, size, reply_size), 0);
		expect(reply->id, replies->id + 2);
		expect_text(drain(queue), "a b b");
	}
}

static void a_caches_operations_fit(void **state)
{
	for_each_header() {
		const size_t size = SIZE(cache_op, CACHE_OP);
		const size_t reply_size = SIZE(cache_reply, CACHE_REPLY);
		struct kshelf_cache_reply *replies = at_the_end(2 * reply_size);
		struct kshelf_cache_reply *reply = second(replies, reply_size);
		struct kshelf_cache_op *ops = at_the_end(2 * size), *op = second(ops, size);
		struct kshelf_cache *cache = new_cache(NULL);

		memcpy(ops, &CACHE_OP(SET, KEY("k"), VALUE("5"), .ttl_ns = HOUR),
		       KSHELF_CACHE_OP_MIN_SIZE);
		memcpy(op, &CACHE_OP(INCR, KEY("k"), .delta = 2), KSHELF_CACHE_OP_MIN_SIZE);
		expect(kshelf_cache_op_batch_sized(cache, ops, replies, 2, NULL, size, reply_size),
		       2);
		expect(reply->sum, 7);
		expect(kshelf_cache_op_ex_sized(cache, op, reply, NULL, size, reply_size), 0);
		expect(reply->sum, 9);
	}
}

static void stats_and_quotas_fit(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);

	push(queue, 0, "a");
	set(cache, "k", "v", HOUR);
	for_each_header() {
		struct kshelf_set_quota *change = at_the_end(SIZE(set_quota, SET_QUOTA));
		struct kshelf_queue_stats *queued = at_the_end(SIZE(queue_stats, QUEUE_STATS));
		struct kshelf_cache_stats *cached = at_the_end(SIZE(cache_stats, CACHE_STATS));

		change->flags = KSHELF_QUOTA_DEFAULT;
		change->quota.fields = KSHELF_QUOTA_ENTRIES;
		change->quota.entries = 5 + header;
		expect(kshelf_queue_set_quota_sized(queue, change, SIZE(set_quota, SET_QUOTA)), 0);
		expect(kshelf_queue_stats_sized(queue, queued, SIZE(queue_stats, QUEUE_STATS)), 0);
		expect(queued->default_quota.entries, 5 + header);
		expect(kshelf_cache_stats_sized(cache, cached, SIZE(cache_stats, CACHE_STATS)), 0);
		expect(cached->entries, 1);
	}
}

static struct kshelf_list *new_walk(char *buffer, size_t size)
{
	struct kshelf_list *walk = at_the_end(SIZE(list, LIST));

	walk->flags = buffer ? KSHELF_LIST_VALUES : 0;
	walk->buffer = KSHELF_PTR(buffer);
	walk->buffer_size = size;
	return walk;
}

static void a_queues_items_fit_and_load_again(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	char values[8];

	push(queue, 0, "a");
	expect(queue_do(queue, NULL, PUSH, VALUE("b"), .flags = KSHELF_PUSH_TENANT, .tenant = 7),
	       0);
	for_each_header() {
		const size_t size = SIZE(queue_item, QUEUE_ITEM);
		const size_t tenant_size = SIZE(tenant_item, TENANT_ITEM);
		struct kshelf_tenant_item *tenants = at_the_end(2 * tenant_size);
		struct kshelf_queue_item *items = at_the_end(2 * size);
		struct kshelf_queue *copy = new_queue(NULL);

		expect(kshelf_queue_list_sized(queue, new_walk(values, sizeof(values)), items, 2,
					       SIZE(list, LIST), size), 2);
		expect(kshelf_queue_load_sized(copy, items, 2, values, NULL, size), 2);
		expect(kshelf_queue_tenants_sized(copy, new_walk(NULL, 0), tenants, 2,
						  SIZE(list, LIST), tenant_size), 2);
		tenants = second(tenants, tenant_size);
		expect(tenants->tenant, 7);
		expect_text(drain(copy), "a b");
	}
}

static void a_caches_items_fit(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	char bytes[16];

	set(cache, "a", "one", HOUR);
	set(cache, "b", "two", HOUR);
	for_each_header() {
		const size_t size = SIZE(cache_item, CACHE_ITEM);
		struct kshelf_cache_item *items = at_the_end(2 * size), *last = second(items, size);

		expect(kshelf_cache_list_sized(cache, new_walk(bytes, sizeof(bytes)), items, 2,
					       SIZE(list, LIST), size), 2);
		expect(bytes[items->key_offset] + bytes[last->key_offset], 'a' + 'b');
		expect(last->len, 3);
	}
}

/* A struct that is a word shorter than any release's. */
#define LESS(NAME)	(KSHELF_##NAME##_MIN_SIZE - 8)
#define SHORT(NAME)	at_the_end(LESS(NAME))

static void less_than_the_minimum_is_refused(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL), *no_queue;
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_object *object = object_of(cache), *none;

	expect(kshelf_info_sized(SHORT(INFO), LESS(INFO)), -EINVAL);
	expect(kshelf_enumerate_sized(SHORT(DESCRIPTION), LESS(DESCRIPTION)), -EINVAL);
	expect(kshelf_describe_sized(object, SHORT(DESCRIPTION), LESS(DESCRIPTION)), -EINVAL);
	expect(kshelf_open_ex_sized("a", SHORT(OPEN), &none, LESS(OPEN)), -EINVAL);
	expect(kshelf_configure_sized(object, SHORT(CONFIG), NULL, LESS(CONFIG)), -EINVAL);
	expect(kshelf_queue_create_sized(NULL, SHORT(CONFIG), &no_queue, LESS(CONFIG)), -EINVAL);
	expect(kshelf_queue_stats_sized(queue, SHORT(QUEUE_STATS), LESS(QUEUE_STATS)), -EINVAL);
	expect(kshelf_cache_stats_sized(cache, SHORT(CACHE_STATS), LESS(CACHE_STATS)), -EINVAL);
	expect(kshelf_queue_set_quota_sized(queue, SHORT(SET_QUOTA), LESS(SET_QUOTA)), -EINVAL);
	expect(kshelf_queue_reserve_sized(queue, NULL, 0, HOUR, 0, SHORT(QUEUE_REPLY),
					  LESS(QUEUE_REPLY)), -EINVAL);
	expect(kshelf_queue_ack_reserve_sized(queue, NULL, 0, HOUR, 0, SHORT(QUEUE_REPLY),
					      LESS(QUEUE_REPLY)), -EINVAL);
	expect(kshelf_cache_op_ex_sized(cache, SHORT(CACHE_OP), NULL, NULL, LESS(CACHE_OP), 0),
	       -EINVAL);
}

/* It must not be dropped on the way, since the caller counts on its effect. */
static void an_input_that_only_a_newer_header_has_is_refused(void **state)
{
	struct {
		struct kshelf_config config;
		uint64_t more;
	} settings = { .more = 1 };
	struct {
		struct kshelf_cache_op op;
		uint64_t more;
	} get = { CACHE_OP(GET, KEY("k")), 1 };
	struct kshelf_cache *cache = new_cache(NULL), *none;

	expect(kshelf_cache_create_sized(NULL, &settings.config, &none, sizeof(settings)), -E2BIG);
	expect(kshelf_configure_sized(object_of(cache), &settings.config, NULL, sizeof(settings)),
	       -E2BIG);
	expect(kshelf_cache_op_ex_sized(cache, &get.op, NULL, NULL, sizeof(get), 0), -E2BIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(info_and_descriptions_fit),
		TEST(settings_fit),
		TEST(a_jobs_replies_fit),
		TEST(a_queues_operations_fit),
		TEST(a_caches_operations_fit),
		TEST(stats_and_quotas_fit),
		TEST(a_queues_items_fit_and_load_again),
		TEST(a_caches_items_fit),
		TEST(less_than_the_minimum_is_refused),
		TEST(an_input_that_only_a_newer_header_has_is_refused),
	};

	return RUN_SUITE(tests);
}
