// SPDX-License-Identifier: GPL-2.0-only
/* The empty ioctl, and the library's calls that have no row beside a peer. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "../peers/peer.h"

#define STEPS		256
#define LIST_STEP	256

/* A step makes each call in its name once, and returns how many operations that counts as. */
struct operation {
	const char *name;
	void (*set_up)(void);
	size_t (*step)(void);
	/* Before each step, untimed. */
	void (*refill)(void);
};

static const struct row *row;
static const struct operation *operation;
static struct kshelf_queue *queue;
static struct kshelf_cache *cache;
static struct kshelf_queue_reply job;
static uint64_t *ids;
static const char *value;
static char *keys, *buffer;
static size_t steps;
static int device;

static void open_device(void)
{
	device = (int)must_sys(open("/dev/null", O_RDONLY | O_CLOEXEC));
}

/* /dev/null has no ioctls, so this goes as far as a driver's handler would begin. */
static size_t empty_ioctl(void)
{
	require(ioctl(device, KSHELF_IOC_INFO, NULL) < 0);
	return 1;
}

static int64_t some_priority(void)
{
	return (int64_t)(steps * 7 % 32);
}

static void fill_queue(void)
{
	for (size_t i = 0; i < row->entries; i++)
		must(kshelf_queue_push(queue, (int64_t)(i % 32), value, row->value, &ids[i]));
}

static void make_queue_with(uint64_t capacity, uint32_t max_attempts)
{
	struct kshelf_config config = config_for(row);

	config.fields |= KSHELF_SET_CAPACITY | KSHELF_SET_MAX_ATTEMPTS;
	config.capacity = capacity;
	config.max_attempts = max_attempts;
	must(kshelf_queue_create(NULL, &config, &queue));
	ids = allocate(row->entries, sizeof(*ids));
	fill_queue();
}

static void make_queue(void)
{
	make_queue_with(KSHELF_UNLIMITED, 0);
}

static void make_full_queue(void)
{
	make_queue_with(row->entries, 0);
}

static void make_queue_of_one_attempt(void)
{
	make_queue_with(KSHELF_UNLIMITED, 1);
}

static void require_value(ssize_t len)
{
	require(must(len) == (long)row->value && !memcmp(buffer, value, sizeof(uint64_t)));
	buffer[0] = 0;
}

static void reserve(void)
{
	require_value(kshelf_queue_reserve(queue, buffer, row->value, TTL_NS, 0, &job));
}

static void make_queue_and_reserve(void)
{
	make_queue();
	reserve();
}

static size_t peek(void)
{
	require_value(kshelf_queue_peek(queue, buffer, row->value, 0));
	return 1;
}

static size_t push_refused(void)
{
	require(kshelf_queue_push(queue, 32, value, row->value, NULL) == -ENOSPC);
	return 1;
}

static size_t push_displacing(void)
{
	must(kshelf_queue_push(queue, -(int64_t)steps, value, row->value, NULL));
	return 1;
}

static size_t push_and_cancel_after(uint64_t delay_ns)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .value = KSHELF_PTR(value), .len = row->value,
		.priority = some_priority(), .delay_ns = delay_ns,
	};

	must(kshelf_queue_op_ex(queue, &op, &job, NULL));
	must(kshelf_queue_cancel(queue, job.id));
	return 2;
}

static size_t push_cancel(void)
{
	return push_and_cancel_after(0);
}

static size_t push_delayed_cancel(void)
{
	return push_and_cancel_after(TTL_NS);
}

/* Half of the pushes go into the entry that has their key. */
static size_t push_twice_cancel(void)
{
	struct kshelf_queue_op op = {
		.code = KSHELF_QUEUE_PUSH, .flags = KSHELF_PUSH_UNIQUE, .value = KSHELF_PTR(value),
		.len = row->value, .priority = some_priority(),
	};

	must(kshelf_queue_op_ex(queue, &op, &job, NULL));
	must(kshelf_queue_op_ex(queue, &op, &job, NULL));
	require(job.flags & KSHELF_REPLY_MERGED);
	must(kshelf_queue_cancel(queue, job.id));
	return 3;
}

static size_t job_with_result(void)
{
	must(kshelf_queue_push(queue, some_priority(), value, row->value, ids));
	reserve();
	must(kshelf_queue_complete(queue, &job, value, row->value));
	require_value(kshelf_queue_wait(queue, job.id, buffer, row->value, 0, &job));
	return 1;
}

static size_t reprioritize(void)
{
	must(kshelf_queue_reprioritize(queue, ids[steps % row->entries], some_priority()));
	return 1;
}

static size_t reserve_release(void)
{
	reserve();
	must(kshelf_queue_release(queue, &job, 0, 1));
	return 2;
}

static size_t extend_lease(void)
{
	must(kshelf_queue_extend(queue, &job, TTL_NS));
	return 1;
}

static size_t reserve_release_retry(void)
{
	reserve_release();
	must(kshelf_queue_retry(queue, job.id));
	return 3;
}

static size_t seal_unseal(void)
{
	must(kshelf_queue_seal(queue));
	must(kshelf_queue_unseal(queue));
	return 2;
}

static size_t quota(void)
{
	struct kshelf_set_quota change = {
		.tenant = steps % 32, .quota = { .fields = KSHELF_QUOTA_ENTRIES, .entries = steps },
	};

	must(kshelf_queue_set_quota(queue, &change));
	return 1;
}

static size_t configure(void)
{
	struct kshelf_config config = {
		.fields = KSHELF_SET_CAPACITY, .capacity = row->entries + steps,
	};

	must(kshelf_configure(kshelf_queue_object(queue), &config, NULL));
	return 1;
}

static size_t queue_stats(void)
{
	struct kshelf_queue_stats stats;

	must(kshelf_queue_stats(queue, &stats));
	require(stats.entries == row->entries);
	return 1;
}

static struct kshelf_list new_walk(void)
{
	return (struct kshelf_list){
		.flags = KSHELF_LIST_VALUES, .buffer = KSHELF_PTR(buffer),
		.buffer_size = LIST_STEP * (row->key + row->value),
	};
}

static size_t queue_list(void)
{
	struct kshelf_queue_item items[LIST_STEP];
	struct kshelf_list walk = new_walk();
	size_t seen = 0;

	while (!walk.done)
		seen += must(kshelf_queue_list(queue, &walk, items, LIST_STEP));
	require(seen == row->entries);
	return seen;
}

static size_t flush(struct kshelf_object *object)
{
	uint64_t count;

	must(kshelf_flush(object, 0, &count));
	require(count >= row->entries);
	return count;
}

static size_t queue_flush(void)
{
	return flush(kshelf_queue_object(queue));
}

static size_t create_close(void)
{
	must(kshelf_queue_create(NULL, NULL, &queue));
	kshelf_queue_close(queue);
	return 2;
}

/* The first half of the keys is in the cache, and the second is not. */
static const char *present_key(void)
{
	return keys + steps % row->entries * row->key;
}

static const char *absent_key(void)
{
	return present_key() + row->entries * row->key;
}

static void set(const char *key)
{
	must(kshelf_cache_set(cache, key, row->key, value, row->value, TTL_NS));
}

static void fill_present_keys(void)
{
	for (size_t i = 0; i < row->entries; i++)
		set(keys + i * row->key);
}

static void make_cache(void)
{
	struct kshelf_config config = config_for(row);

	must(kshelf_cache_create(NULL, &config, &cache));
	keys = allocate(2 * row->entries, row->key);
	for (size_t i = 0; i < 2 * row->entries; i++)
		write_key(keys + i * row->key, row->key, i);
	fill_present_keys();
}

static size_t get_miss(void)
{
	require(kshelf_cache_get(cache, absent_key(), row->key, buffer, row->value) == -ENOENT);
	return 1;
}

static struct kshelf_cache_op read_present_key(unsigned int code, struct kshelf_cache_reply *reply)
{
	struct kshelf_cache_op op = {
		.code = code, .key = KSHELF_PTR(present_key()), .key_len = row->key,
		.ttl_ns = TTL_NS,
	};
	struct kshelf_io io = { .buf = buffer, .size = row->value };

	require_value(kshelf_cache_op_ex(cache, &op, reply, &io));
	return op;
}

static size_t get_set_if_version(void)
{
	struct kshelf_cache_reply reply;
	struct kshelf_cache_op op = read_present_key(KSHELF_CACHE_GET, &reply);

	op.code = KSHELF_CACHE_SET;
	op.flags = KSHELF_IF_VERSION;
	op.version = reply.version;
	op.value = KSHELF_PTR(value);
	op.len = row->value;
	must(kshelf_cache_op_ex(cache, &op, NULL, NULL));
	return 2;
}

static size_t get_touch(void)
{
	read_present_key(KSHELF_CACHE_GET_TOUCH, NULL);
	return 1;
}

static size_t set_delete(void)
{
	set(absent_key());
	must(kshelf_cache_delete(cache, absent_key(), row->key));
	return 2;
}

static size_t touch(void)
{
	must(kshelf_cache_touch(cache, present_key(), row->key, TTL_NS));
	return 1;
}

static size_t incr(void)
{
	int64_t sum;

	must(kshelf_cache_incr(cache, absent_key(), row->key, 1, TTL_NS, &sum));
	require((size_t)sum == (steps - 1) / row->entries + 1);
	return 1;
}

static uint64_t claim(const char *key)
{
	uint64_t token;

	must(kshelf_cache_claim(cache, key, row->key, buffer, row->value, TTL_NS, 0, &token));
	return token;
}

static size_t claim_fill_delete(void)
{
	const char *key = absent_key();

	must(kshelf_cache_fill(cache, key, row->key, claim(key), value, row->value, TTL_NS));
	must(kshelf_cache_delete(cache, key, row->key));
	return 3;
}

static size_t claim_extend_abandon(void)
{
	const char *key = absent_key();
	uint64_t token = claim(key);

	must(kshelf_cache_extend(cache, key, row->key, token, TTL_NS));
	must(kshelf_cache_abandon(cache, key, row->key, token));
	return 3;
}

static size_t cache_stats(void)
{
	struct kshelf_cache_stats stats;

	must(kshelf_cache_stats(cache, &stats));
	require(stats.entries == row->entries);
	return 1;
}

static size_t cache_list(void)
{
	struct kshelf_cache_item items[LIST_STEP];
	struct kshelf_list walk = new_walk();
	size_t seen = 0;

	while (!walk.done)
		seen += must(kshelf_cache_list(cache, &walk, items, LIST_STEP));
	require(seen == row->entries);
	return seen;
}

static size_t cache_flush(void)
{
	return flush(kshelf_cache_object(cache));
}

static const struct operation operations[] = {
	{ "ioctl", open_device, empty_ioctl, NULL },
	{ "peek", make_queue, peek, NULL },
	{ "push-refused", make_full_queue, push_refused, NULL },
	{ "push-displacing", make_full_queue, push_displacing, NULL },
	{ "push+cancel", make_queue, push_cancel, NULL },
	{ "push-delayed+cancel", make_queue, push_delayed_cancel, NULL },
	{ "push-unique+merge+cancel", make_queue, push_twice_cancel, NULL },
	{ "job-with-result", make_queue, job_with_result, NULL },
	{ "reprioritize", make_queue, reprioritize, NULL },
	{ "reserve+release", make_queue, reserve_release, NULL },
	{ "extend-lease", make_queue_and_reserve, extend_lease, NULL },
	{ "reserve+release+retry", make_queue_of_one_attempt, reserve_release_retry, NULL },
	{ "seal+unseal", make_queue, seal_unseal, NULL },
	{ "quota", make_queue, quota, NULL },
	{ "configure", make_queue, configure, NULL },
	{ "queue-stats", make_queue, queue_stats, NULL },
	{ "queue-list", make_queue, queue_list, NULL },
	{ "queue-flush", make_queue, queue_flush, fill_queue },
	{ "create+close", NULL, create_close, NULL },
	{ "get-miss", make_cache, get_miss, NULL },
	{ "get+set-if-version", make_cache, get_set_if_version, NULL },
	{ "get-touch", make_cache, get_touch, NULL },
	{ "set+delete", make_cache, set_delete, NULL },
	{ "touch", make_cache, touch, NULL },
	{ "incr", make_cache, incr, NULL },
	{ "claim+fill+delete", make_cache, claim_fill_delete, NULL },
	{ "claim+extend+abandon", make_cache, claim_extend_abandon, NULL },
	{ "cache-stats", make_cache, cache_stats, NULL },
	{ "cache-list", make_cache, cache_list, NULL },
	{ "cache-flush", make_cache, cache_flush, fill_present_keys },
};

static size_t run_steps(void)
{
	size_t ops = 0;

	do {
		steps++;
		ops += operation->step();
	} while (ops < STEPS && !operation->refill);
	return ops;
}

bool operation_load(const struct row *wanted)
{
	row = wanted;
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (!strcmp(operations[i].name, row->load))
			operation = &operations[i];
	}
	if (!operation || strcmp(row->peer, operation == operations ? "empty" : "kshelf") != 0)
		return false;
	require(row->entries && row->burst == 1 && row->cpus == 1);

	value = value_of(0);
	buffer = allocate(LIST_STEP, row->key + row->value);
	if (operation->set_up)
		operation->set_up();
	measure(row, &(struct round){ .prepare = operation->refill, .run = run_steps });
	return true;
}
