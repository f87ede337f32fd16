// SPDX-License-Identifier: GPL-2.0-only
/* kshelf through its library: the short calls for one item, and batches for more. */
#include <sys/ioctl.h>

#include "peer.h"

#define LEASE_NS	(60 * KSHELF_SEC)

/* Operations are laid out once, and a call fills in only what differs, as a program would. */
struct queue_client {
	struct kshelf_queue *queue;
	size_t value;
	size_t held;
	uint64_t last_id;
	struct kshelf_queue_op pushes[KSHELF_MAX_BATCH], takes[KSHELF_MAX_BATCH];
	struct kshelf_queue_reply pushed[KSHELF_MAX_BATCH], taken[KSHELF_MAX_BATCH];
};

struct cache_client {
	struct kshelf_cache *cache;
	int fd;
	size_t key, value;
	struct kshelf_cache_call raw_get;
	struct kshelf_cache_op gets[KSHELF_MAX_BATCH], sets[KSHELF_MAX_BATCH];
	struct kshelf_cache_reply replies[KSHELF_MAX_BATCH];
};

struct kshelf_config config_for(const struct row *row)
{
	uint64_t bytes = (row->entries + 2 * row->burst) *
			 (row->key + row->value + KSHELF_QUEUE_OVERHEAD) * 2;

	if (row->mib)
		bytes = row->mib << 20;
	else if (row->evicts)
		bytes = row->entries * (row->key + row->value + KSHELF_CACHE_OVERHEAD);
	else if (bytes <= KSHELF_DEFAULT_MAX_BYTES)
		return (struct kshelf_config){ 0 };
	return (struct kshelf_config){ .fields = KSHELF_SET_MAX_BYTES, .max_bytes = bytes };
}

static void *open_queue(const struct row *row)
{
	struct queue_client *client = allocate(1, sizeof(*client));
	struct kshelf_config config = config_for(row);

	must(kshelf_queue_create(NULL, &config, &client->queue));
	client->value = row->value;
	for (size_t i = 0; i < KSHELF_MAX_BATCH; i++) {
		client->pushes[i].code = KSHELF_QUEUE_PUSH;
		client->pushes[i].len = row->value;
		client->takes[i].code = KSHELF_QUEUE_POP;
	}
	return client;
}

/* With this flag, a batch that ran to its end and whose last operation succeeded had no error. */
static struct kshelf_io batch_io(char *out, size_t size)
{
	return (struct kshelf_io){ .buf = out, .size = size, .flags = KSHELF_BATCH_STOP_ON_ERROR };
}

static void run_queue_batch(struct queue_client *client, const struct kshelf_queue_op *ops,
			    struct kshelf_queue_reply *replies, size_t count, char *out)
{
	struct kshelf_io io = batch_io(out, out ? count * client->value : 0);
	size_t ran = must(kshelf_queue_op_batch(client->queue, ops, replies, count, &io));

	must(replies[ran - 1].outcome.error);
	require(ran == count);
}

static void push(void *state, const struct item *items, size_t count)
{
	struct queue_client *client = state;

	if (count == 1) {
		must(kshelf_queue_push(client->queue, items->priority, items->value, client->value,
				       &client->last_id));
		return;
	}
	for (size_t i = 0; i < count; i++) {
		client->pushes[i].value = KSHELF_PTR(items[i].value);
		client->pushes[i].priority = items[i].priority;
	}
	run_queue_batch(client, client->pushes, client->pushed, count, NULL);
}

static void pop(void *state, char *out, size_t count)
{
	struct queue_client *client = state;

	if (count == 1)
		must(kshelf_queue_pop(client->queue, out, client->value, 0));
	else
		run_queue_batch(client, client->takes, client->taken, count, out);
}

static void wait_and_pop(void *state, char *out, size_t count)
{
	struct queue_client *client = state;

	must(kshelf_queue_pop(client->queue, out, client->value, KSHELF_FOREVER));
}

/* Runs @code on each job of the last batch. */
static void run_on_jobs(struct queue_client *client, unsigned int code, char *out, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		client->takes[i].code = code;
		client->takes[i].id = client->taken[i].id;
		client->takes[i].token = client->taken[i].token;
		client->takes[i].lease_ns = LEASE_NS;
	}
	run_queue_batch(client, client->takes, client->taken, count, out);
}

static void work(void *state, char *out, size_t count)
{
	struct queue_client *client = state;

	if (count > 1) {
		run_on_jobs(client, KSHELF_QUEUE_RESERVE, out, count);
		run_on_jobs(client, KSHELF_QUEUE_ACK, NULL, count);
		return;
	}
	must(kshelf_queue_reserve(client->queue, out, client->value, LEASE_NS, 0, client->taken));
	must(kshelf_queue_ack(client->queue, client->taken));
}

static void work_piped(void *state, char *out, size_t count)
{
	struct queue_client *client = state;

	if (!client->held)
		run_on_jobs(client, KSHELF_QUEUE_RESERVE, out, count);
	else if (count > 1)
		run_on_jobs(client, KSHELF_QUEUE_ACK_RESERVE, out, count);
	else
		must(kshelf_queue_ack_reserve(client->queue, out, client->value, LEASE_NS, 0,
					      client->taken));
	client->held = count;
}

/* Once records have filled their share of the queue, each ack also drops the oldest. */
const struct queue_peer kshelf_queue_peer = {
	.name = "kshelf", .open = open_queue, .push = push, .pop = pop, .wait = wait_and_pop,
	.work = work, .work_piped = work_piped, .settles_after = 100000,
};

static void *open_cache(const struct row *row)
{
	struct cache_client *client = allocate(1, sizeof(*client));
	struct kshelf_config config = config_for(row);

	must(kshelf_cache_create(NULL, &config, &client->cache));
	client->fd = kshelf_cache_fd(client->cache);
	client->key = row->key;
	client->value = row->value;
	client->raw_get = (struct kshelf_cache_call){
		.call = { .size = sizeof(client->raw_get), .buffer_size = row->value },
		.op = { .code = KSHELF_CACHE_GET, .key_len = row->key },
	};
	for (size_t i = 0; i < KSHELF_MAX_BATCH; i++) {
		client->gets[i].code = KSHELF_CACHE_GET;
		client->gets[i].key_len = row->key;
		client->sets[i] = (struct kshelf_cache_op){
			.code = KSHELF_CACHE_SET, .key_len = row->key, .len = row->value,
			.ttl_ns = TTL_NS,
		};
	}
	return client;
}

static void run_cache_batch(struct cache_client *client, const struct kshelf_cache_op *ops,
			    size_t count, char *out)
{
	struct kshelf_io io = batch_io(out, out ? count * client->value : 0);
	size_t ran = must(kshelf_cache_op_batch(client->cache, ops, client->replies, count, &io));

	must(client->replies[ran - 1].outcome.error);
	require(ran == count);
}

static void set(void *state, const struct item *items, size_t count)
{
	struct cache_client *client = state;

	if (count == 1) {
		must(kshelf_cache_set(client->cache, items->key, client->key, items->value,
				      client->value, TTL_NS));
		return;
	}
	for (size_t i = 0; i < count; i++) {
		client->sets[i].key = KSHELF_PTR(items[i].key);
		client->sets[i].value = KSHELF_PTR(items[i].value);
	}
	run_cache_batch(client, client->sets, count, NULL);
}

static void get(void *state, const struct item *items, char *out, size_t count)
{
	struct cache_client *client = state;

	if (count == 1) {
		must(kshelf_cache_get(client->cache, items->key, client->key, out, client->value));
		return;
	}
	for (size_t i = 0; i < count; i++)
		client->gets[i].key = KSHELF_PTR(items[i].key);
	run_cache_batch(client, client->gets, count, out);
}

/* The library's gets learn which keys are hot, and then read those with no system call. */
const struct cache_peer kshelf_cache_peer = {
	.name = "kshelf", .open = open_cache, .set = set, .get = get, .forks = true,
	.settles_after = 3000000,
};

static void get_by_ioctl(void *state, const struct item *items, char *out, size_t count)
{
	struct cache_client *client = state;

	for (size_t i = 0; i < count; i++, out += client->value) {
		client->raw_get.call.buffer = KSHELF_PTR(out);
		client->raw_get.op.key = KSHELF_PTR(items[i].key);
		must_sys(ioctl(client->fd, KSHELF_IOC_CACHE_CALL, &client->raw_get));
	}
}

/* The same cache without the window. */
const struct cache_peer ioctl_peer = {
	.name = "ioctl", .open = open_cache, .set = set, .get = get_by_ioctl, .forks = true,
};
