// SPDX-License-Identifier: GPL-2.0-only
/* Long runs of one kind of call, for what the module does only after many. */
#include <unistd.h>

#include "torture.h"

#define SCATTERED	400
#define ONE_SURVIVES_IN	8
#define GETS		300

static int run_all(const struct handle *handle, const void *ops, void *replies, uint32_t count)
{
	const struct kind *kind = kind_of(handle);
	struct kshelf_batch batch = {
		.size = sizeof(batch), .count = count,
		.ops = KSHELF_PTR(ops), .op_size = kind->op_size,
		.replies = KSHELF_PTR(replies), .reply_size = kind->reply_size,
	};

	return judge("batch", VALID, issue(handle->fd, KSHELF_IOC_BATCH, &batch));
}

static int scatter_entries(struct handle *handle, uint32_t len)
{
	static struct kshelf_queue_reply replies[SCATTERED];
	static struct kshelf_queue_op ops[SCATTERED];
	const void *value = make_input(len, 0, random());
	int ran;

	for (uint32_t i = 0; i < SCATTERED; i++) {
		ops[i] = (struct kshelf_queue_op){
			.code = KSHELF_QUEUE_PUSH, .priority = (int64_t)below(6),
			.flags = KSHELF_PUSH_TTL | (one_in(4) ? KSHELF_PUSH_KEY : 0),
			.value = KSHELF_PTR(value), .len = len,
			.key = KSHELF_PTR(make_input(PATTERN_SEED_SIZE, 0, i)),
			.key_len = PATTERN_SEED_SIZE,
			.delay_ns = one_in(4) ? draw_time() : 0, .ttl_ns = 2 * KSHELF_SEC,
		};
	}
	ran = run_all(handle, ops, replies, SCATTERED);
	if (ran < 0 || replies[ran - 1].outcome.error)
		return ran < 0 ? ran : replies[ran - 1].outcome.error;

	for (int i = 0; i < ran; i++) {
		ops[i] = (struct kshelf_queue_op){
			.code = KSHELF_QUEUE_CANCEL,
			.id = one_in(ONE_SURVIVES_IN) ? 0 : replies[i].id,
		};
	}
	return run_all(handle, ops, replies, ran);
}

static int scatter_keys(struct handle *handle, uint32_t len)
{
	static struct kshelf_cache_reply replies[SCATTERED];
	static struct kshelf_cache_op ops[SCATTERED];
	int ran;

	for (int i = 0; i < SCATTERED; i++) {
		uint32_t number = below(ALL_KEYS);

		ops[i] = (struct kshelf_cache_op){
			.code = KSHELF_CACHE_SET, .ttl_ns = 2 * KSHELF_SEC,
			.value = KSHELF_PTR(make_input(len, number, random())), .len = len,
		};
		ops[i].key = KSHELF_PTR(make_key(number, &ops[i].key_len));
	}
	ran = run_all(handle, ops, replies, SCATTERED);
	if (ran < 0 || replies[ran - 1].outcome.error)
		return ran < 0 ? ran : replies[ran - 1].outcome.error;

	for (int i = 0; i < ran; i++)
		ops[i].code = one_in(ONE_SURVIVES_IN) ? KSHELF_CACHE_TOUCH : KSHELF_CACHE_DELETE;
	return run_all(handle, ops, replies, ran);
}

/* Fills pages with entries of one size and leaves a few in each, which then have to be moved. */
int scatter(struct handle *handle)
{
	uint32_t len = 100 + below(KSHELF_MAX_VALUE / SCATTERED * 3 / 2);

	forget_inputs();
	if (handle->is.kind == KSHELF_QUEUE)
		return scatter_entries(handle, len);
	return scatter_keys(handle, len);
}

static ssize_t get(struct kshelf_cache *cache, const void *key, uint32_t key_len)
{
	uint32_t size = draw_buffer_size();
	ssize_t len = judge("get", VALID, (int)kshelf_cache_get(cache, key, key_len, output, size));

	require(len <= (ssize_t)size);
	if (len >= 0)
		check_cache_value(key, output, len);
	return len;
}

/* Nobody else sets this key, so a get finds what this process stored last, or nothing. */
static void read_own_writes(struct kshelf_cache *cache)
{
	uint32_t number = ALL_KEYS + getpid(), seed = random(), key_len;
	uint32_t len = PATTERN_SEED_SIZE + below(100);
	const void *key = make_key(number, &key_len);

	if (judge("set", VALID, kshelf_cache_set(cache, key, key_len, make_input(len, number, seed),
						 len, 4 * draw_time())))
		return;
	for (int i = 0; i < 10; i++)
		require(get(cache, key, key_len) < 0 || pattern_seed(output) == seed);
	if (one_in(2) && !judge("delete", VALID, kshelf_cache_delete(cache, key, key_len)))
		require(get(cache, key, key_len) < 0);
}

/* The library serves a handle that reads this much from the window, with no system call. */
int get_through_library(struct handle *handle)
{
	struct kshelf_cache *cache;
	int hits = 0;

	if (handle->is.kind != KSHELF_CACHE)
		return -EPROTOTYPE;
	if (!handle->in_library && kshelf_from_fd(handle->fd, &handle->in_library))
		return -EIDRM;
	cache = kshelf_as_cache(handle->in_library);

	for (int i = 0; i < GETS; i++) {
		uint32_t key_len;
		const void *key;

		forget_inputs();
		key = make_key(below(HOT_KEYS), &key_len);
		hits += get(cache, key, key_len) >= 0;
		if (one_in(30))
			read_own_writes(cache);
	}
	require(!hits || !handle->removed);
	return hits ? 0 : -ENOENT;
}
