// SPDX-License-Identifier: GPL-2.0-only
/* A dump and a restore of many small caches. An operation is one cache. */
#include "../bench.h"

#define KEYS	10

static const struct row *row;

static void make_caches(void)
{
	char *key = allocate(1, row->key);

	for (size_t i = 0; i < row->entries; i++) {
		struct kshelf_cache *cache = kshelf_as_cache(make_object(row, KSHELF_CACHE, i));

		for (size_t number = 0; number < KEYS; number++) {
			write_key(key, row->key, number);
			must(kshelf_cache_set(cache, key, row->key, value_of(number), row->value,
					      TTL_NS));
		}
		kshelf_cache_close(cache);
	}
	free(key);
}

static size_t dump(void)
{
	run_program((const char *const[]){ "kshelf", "dump", "--all", NULL }, "/dev/null", "dump");
	return row->entries;
}

static void remove_caches(void)
{
	for (size_t i = 0; i < row->entries; i++)
		remove_object(i);
}

static size_t restore(void)
{
	run_program((const char *const[]){ "kshelf", "restore", NULL }, "dump", "/dev/null");
	return row->entries;
}

static void check_caches(void)
{
	for (size_t i = 0; i < row->entries; i++) {
		struct kshelf_cache_stats stats;
		struct kshelf_cache *cache;

		must(kshelf_cache_open(object_name(i), KSHELF_READ, &cache));
		must(kshelf_cache_stats(cache, &stats));
		require(stats.entries == KEYS);
		kshelf_cache_close(cache);
	}
}

/* Both rows go all the way round, and differ in the half that is timed. */
bool objects_load(const struct row *wanted)
{
	bool dumping = !strcmp(wanted->load, "dump-caches");

	row = wanted;
	if ((!dumping && strcmp(row->load, "restore-caches") != 0) ||
	    strcmp(row->peer, "command") != 0)
		return false;
	require(row->entries && row->cpus == 1);

	make_caches();
	if (dumping)
		measure(row, &(struct round){ .run = dump, .once = true });
	else
		dump();
	remove_caches();
	if (dumping)
		restore();
	else
		measure(row, &(struct round){ .run = restore, .once = true });
	check_caches();
	return true;
}
