// SPDX-License-Identifier: GPL-2.0-only
/* Short forms of the library's calls. */
#include <poll.h>

#include "objects.h"

#define MAX_WORDS	64
#define WORD_SIZE	80

static char value_text[256];
static char joined[MAX_WORDS * WORD_SIZE];
static char words[MAX_WORDS][WORD_SIZE];
static size_t word_count;

static const char *as_text(ssize_t result)
{
	if (result < 0)
		return strerrorname_np((int)-result);
	value_text[result] = '\0';
	return value_text;
}

static char *next_word(void)
{
	expect_true(word_count < MAX_WORDS);
	return words[word_count++];
}

static const char *join_words(void)
{
	char *end = joined;

	*end = '\0';
	for (size_t i = 0; i < word_count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), words[i]);
	word_count = 0;
	return joined;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *sort_words(void)
{
	qsort(words, word_count, WORD_SIZE, compare_words);
	return join_words();
}

int try_open(const char *name, unsigned int rights)
{
	struct kshelf_open request = { .rights = rights };
	struct kshelf_object *object = NULL;
	int ret = kshelf_open_ex(name, &request, &object);

	kshelf_close(object);
	return ret;
}

struct kshelf_description describe(struct kshelf_object *object)
{
	struct kshelf_description description;

	expect(kshelf_describe(object, &description), 0);
	return description;
}

const char *visible_names(void)
{
	struct kshelf_description next = { 0 };
	int ret;

	while (!(ret = kshelf_enumerate(&next)))
		snprintf(next_word(), WORD_SIZE, "%u/%s", next.owner, next.name);
	expect(ret, -ENOENT);
	return sort_words();
}

struct kshelf_info module_info(void)
{
	struct kshelf_info info;

	expect(kshelf_info(&info), 0);
	return info;
}

int poll_now(int fd)
{
	struct pollfd poller = { .fd = fd, .events = POLLIN | POLLOUT };

	expect_true(poll(&poller, 1, 0) >= 0);
	return poller.revents;
}

struct kshelf_queue *new_queue(const char *name)
{
	struct kshelf_queue *queue;

	expect(kshelf_queue_create(name, NULL, &queue), 0);
	return queue;
}

struct kshelf_queue *open_queue(const char *name, unsigned int rights)
{
	struct kshelf_queue *queue;

	expect(kshelf_queue_open(name, rights, &queue), 0);
	return queue;
}

uint64_t push(struct kshelf_queue *queue, int64_t priority, const char *value)
{
	uint64_t id;

	expect(kshelf_queue_push(queue, priority, value, strlen(value), &id), 0);
	return id;
}

int try_push(struct kshelf_queue *queue, int64_t priority, const char *value)
{
	return kshelf_queue_push(queue, priority, value, strlen(value), NULL);
}

const char *pop(struct kshelf_queue *queue, uint64_t wait_ns)
{
	return as_text(kshelf_queue_pop(queue, value_text, sizeof(value_text) - 1, wait_ns));
}

const char *peek(struct kshelf_queue *queue, uint64_t wait_ns)
{
	return as_text(kshelf_queue_peek(queue, value_text, sizeof(value_text) - 1, wait_ns));
}

const char *reserve(struct kshelf_queue *queue, uint64_t lease_ns, uint64_t wait_ns,
		    struct kshelf_queue_reply *job)
{
	return as_text(kshelf_queue_reserve(queue, value_text, sizeof(value_text) - 1, lease_ns,
					    wait_ns, job));
}

const char *drain(struct kshelf_queue *queue)
{
	ssize_t len;

	while ((len = kshelf_queue_pop(queue, value_text, WORD_SIZE - 1, 0)) >= 0)
		snprintf(next_word(), WORD_SIZE, "%.*s", (int)len, value_text);
	expect(len, -EAGAIN);
	return join_words();
}

struct kshelf_queue_stats queue_stats(struct kshelf_queue *queue)
{
	struct kshelf_queue_stats s;

	expect(kshelf_queue_stats(queue, &s), 0);
	expect(s.entries, s.ready + s.delayed + s.reserved + s.dead);
	expect(s.pushed,
	       s.entries + s.popped + s.acked + s.displaced + s.cancelled + s.expired + s.flushed);
	return s;
}

struct kshelf_queue_item queue_item(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_item item = { 0 };
	struct kshelf_list walk = { 0 };

	while (item.id != id) {
		expect_true(!walk.done);
		expect_within(kshelf_queue_list(queue, &walk, &item, 1), 0, 1);
	}
	return item;
}

struct kshelf_tenant_item tenant_item(struct kshelf_queue *queue, uint32_t tenant)
{
	struct kshelf_tenant_item item = { .tenant = ~tenant };
	struct kshelf_list walk = { 0 };

	while (item.tenant != tenant) {
		expect_true(!walk.done);
		expect_within(kshelf_queue_tenants(queue, &walk, &item, 1), 0, 1);
	}
	return item;
}

pid_t start_pop(struct kshelf_queue *queue, const char *result)
{
	uint64_t ahead = queue_stats(queue).waiting_consumers;
	pid_t child;

	in_child(child)
		expect_text(pop(queue, KSHELF_FOREVER), result);
	await(queue_stats(queue).waiting_consumers == ahead + 1);
	await_blocked(child);
	return child;
}

pid_t start_push(struct kshelf_queue *queue, struct kshelf_queue_op op, int result)
{
	uint64_t ahead = queue_stats(queue).waiting_pushers;
	struct kshelf_io io = { .wait_ns = KSHELF_FOREVER };
	pid_t child;

	in_child(child)
		expect(kshelf_queue_op_ex(queue, &op, NULL, &io), result);
	await(queue_stats(queue).waiting_pushers == ahead + 1);
	await_blocked(child);
	return child;
}

struct kshelf_cache *new_cache(const char *name)
{
	struct kshelf_cache *cache;

	expect(kshelf_cache_create(name, NULL, &cache), 0);
	return cache;
}

struct kshelf_cache *open_cache(const char *name, unsigned int rights)
{
	struct kshelf_cache *cache;

	expect(kshelf_cache_open(name, rights, &cache), 0);
	return cache;
}

void set(struct kshelf_cache *cache, const char *key, const char *value, uint64_t ttl_ns)
{
	expect(kshelf_cache_set(cache, key, strlen(key), value, strlen(value), ttl_ns), 0);
}

const char *get(struct kshelf_cache *cache, const char *key)
{
	return as_text(kshelf_cache_get(cache, key, strlen(key), value_text,
					sizeof(value_text) - 1));
}

struct kshelf_cache_reply look_up(struct kshelf_cache *cache, const char *key)
{
	struct kshelf_cache_reply reply;

	expect_true(cache_do(cache, &reply, GET, KEY(key), .flags = KSHELF_NO_VALUE) >= 0);
	return reply;
}

const char *claim(struct kshelf_cache *cache, const char *key, uint64_t lease_ns, uint64_t wait_ns,
		  uint64_t *token)
{
	return as_text(kshelf_cache_claim(cache, key, strlen(key), value_text,
					  sizeof(value_text) - 1, lease_ns, wait_ns, token));
}

struct kshelf_cache_stats cache_stats(struct kshelf_cache *cache)
{
	struct kshelf_cache_stats stats;

	expect(kshelf_cache_stats(cache, &stats), 0);
	return stats;
}

const char *listed_keys(struct kshelf_cache *cache, const char *prefix)
{
	struct kshelf_cache_item items[MAX_WORDS];
	char keys[PAGE];
	struct kshelf_list walk = {
		.buffer = KSHELF_PTR(keys), .buffer_size = sizeof(keys),
		.prefix = KSHELF_PTR(prefix), .prefix_len = strlen(prefix),
	};

	while (!walk.done) {
		int count = kshelf_cache_list(cache, &walk, items, MAX_WORDS);

		expect_within(count, 0, MAX_WORDS);
		for (int i = 0; i < count; i++)
			snprintf(next_word(), WORD_SIZE, "%.*s", (int)items[i].key_len,
				 keys + items[i].key_offset);
	}
	return sort_words();
}
