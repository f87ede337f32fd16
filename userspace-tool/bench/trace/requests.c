// SPDX-License-Identifier: GPL-2.0-only
/* Cache requests: each is a get and, on a miss, a set. A key's value is the key itself. */
#include <errno.h>
#include <search.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "trace.h"

#define BATCH	64

struct key {
	TAILQ_ENTRY(key) link;
	bool cached;
};

static size_t lru_misses(const struct trace *trace, size_t capacity)
{
	TAILQ_HEAD(, key) by_use = TAILQ_HEAD_INITIALIZER(by_use);
	struct key *keys = allocate(trace->count, sizeof(*keys));
	size_t misses = 0;

	require(hcreate(2 * trace->count));
	for (size_t i = 0; i < trace->count; i++) {
		struct key *key = hsearch((ENTRY){ trace->lines[i].text, &keys[i] }, ENTER)->data;

		if (key->cached) {
			TAILQ_REMOVE(&by_use, key, link);
		} else if (++misses > capacity) {
			struct key *oldest = TAILQ_FIRST(&by_use);

			oldest->cached = false;
			TAILQ_REMOVE(&by_use, oldest, link);
		}
		key->cached = true;
		TAILQ_INSERT_TAIL(&by_use, key, link);
	}
	hdestroy();
	free(keys);
	return misses;
}

static struct kshelf_cache_op get_for(const struct line *line)
{
	if (line->len > KSHELF_MAX_KEY)
		errx(1, "line %zu is longer than a key's %d bytes", line->number, KSHELF_MAX_KEY);
	return (struct kshelf_cache_op){
		.code = KSHELF_CACHE_GET, .key = KSHELF_PTR(line->text), .key_len = line->len,
	};
}

static void turn_into_set(struct kshelf_cache_op *op)
{
	op->code = KSHELF_CACHE_SET;
	op->value = op->key;
	op->len = op->key_len;
	op->ttl_ns = KSHELF_FOREVER;
}

/*
 * A batch stops at its first miss, and the next starts with that key's set. So
 * the cache sees exactly the operations that it would see one at a time.
 */
static size_t replay_window(struct kshelf_cache *cache, const struct line *lines, size_t count)
{
	static char values[BATCH * KSHELF_MAX_KEY];
	struct kshelf_io io = { values, sizeof(values), 0, KSHELF_BATCH_STOP_ON_ERROR };
	struct kshelf_cache_reply replies[BATCH];
	struct kshelf_cache_op ops[BATCH];
	size_t misses = 0;

	for (size_t i = 0; i < count; i++)
		ops[i] = get_for(&lines[i]);
	for (size_t at = 0; at < count;) {
		size_t ran = must(kshelf_cache_op_batch(cache, ops + at, replies, count - at, &io));

		for (size_t i = 0; i < ran; i++, at++) {
			const struct kshelf_outcome *outcome = &replies[i].outcome;
			bool get = ops[at].code == KSHELF_CACHE_GET;

			if (get && outcome->error == -ENOENT) {
				turn_into_set(&ops[at]);
				misses++;
				break;
			}
			must(outcome->error);
			require(!get || (outcome->len == lines[at].len &&
					 !memcmp(values + outcome->offset, lines[at].text,
						 outcome->len)));
		}
	}
	return misses;
}

static size_t kshelf_misses(const struct trace *trace, size_t capacity)
{
	struct kshelf_config config = with_capacity(capacity);
	struct kshelf_cache_stats stats;
	struct kshelf_cache *cache;
	size_t misses = 0;

	must(kshelf_cache_create(NULL, &config, &cache));
	for (size_t i = 0; i < trace->count; i += BATCH)
		misses += replay_window(cache, trace->lines + i, MIN(BATCH, trace->count - i));
	must(kshelf_cache_stats(cache, &stats));
	require(stats.misses == misses && stats.sets == misses &&
		stats.hits == trace->count - misses && stats.entries == MIN(capacity, misses));
	kshelf_cache_close(cache);
	return misses;
}

void replay_requests(const struct trace *trace, size_t capacity)
{
	double ours = (double)kshelf_misses(trace, capacity);
	double lru = (double)lru_misses(trace, capacity);
	double percent = (double)trace->count / 100;

	printf("%zu requests, capacity %zu: kshelf misses %.2f%%, LRU %.2f%% (%+.1f%% misses)\n",
	       trace->count, capacity, ours / percent, lru / percent, 100 * (ours / lru - 1));
}
