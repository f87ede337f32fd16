// SPDX-License-Identifier: GPL-2.0-only
/* Memory, as the fall of the whole machine's free memory. Nothing else may be running. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../peers/peer.h"

#define STEADY_BYTES	65536

static long sum_of_fields(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	char line[256];
	long sum = 0;

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *field = strstr(line, name);

		if (field)
			sum += strtol(field + strlen(name), NULL, 10);
	}
	fclose(file);
	return sum;
}

/* MemFree leaves out the pages on each CPU's own lists, which can be many megabytes. */
static long free_bytes(void)
{
	return getpagesize() * (sum_of_fields("/proc/zoneinfo", "pages free") +
				sum_of_fields("/proc/zoneinfo", " count:"));
}

/* Waits for what is being freed in the background, by the last row or after RCU. */
static double steady_free_bytes(void)
{
	long before, after = free_bytes();

	do {
		before = after;
		usleep(300000);
		after = free_bytes();
	} while (labs(after - before) > STEADY_BYTES);
	return (double)after;
}

static double bytes_per_item(const struct row *row)
{
	const struct cache_peer *peer = find_cache_peer(row);
	double before;
	void *cache;
	char *key, *value;

	/* The other peers have no TTL, and BPF takes its memory when the map is made. */
	require(row->entries && peer && peer != &bpf_peer && peer != &lmdb_peer);
	cache = peer->open(row);
	before = steady_free_bytes();
	fill_cache(peer, cache, row);

	/* The oldest key is the first that a peer would have evicted. */
	key = allocate(1, row->key);
	value = allocate(1, row->value);
	write_key(key, row->key, 0);
	peer->get(cache, &(struct item){ .key = key }, value, 1);
	require(!memcmp(value, value_of(0), row->value));
	return (before - steady_free_bytes()) / (double)row->entries;
}

static void fill_queue_up(const struct row *row)
{
	struct kshelf_config config = {
		.fields = KSHELF_SET_WHEN_FULL, .when_full = KSHELF_REJECT,
	};
	struct kshelf_queue *queue;
	int ret = 0;

	must(kshelf_queue_create(NULL, &config, &queue));
	for (size_t i = 0; !ret; i++)
		ret = kshelf_queue_push(queue, (int64_t)(row->priorities ? i % row->priorities : i),
					value_of(i), row->value, NULL);
	require(ret == -ENOSPC);
}

/* Goes on to the first eviction, so that what eviction needs is counted too. */
static void fill_cache_up(const struct row *row)
{
	struct kshelf_cache_stats stats = { 0 };
	char *key = allocate(1, row->key);
	struct kshelf_cache *cache;

	must(kshelf_cache_create(NULL, NULL, &cache));
	for (size_t i = 0; !stats.evicted; i++) {
		write_key(key, row->key, i);
		must(kshelf_cache_set(cache, key, row->key, value_of(i), row->value, TTL_NS));
		if (i % 64 == 0)
			must(kshelf_cache_stats(cache, &stats));
	}
}

static double percent_of_max_bytes(const struct row *row, void (*fill)(const struct row *row))
{
	double before = steady_free_bytes();

	fill(row);
	return 100 * (before - steady_free_bytes()) / KSHELF_DEFAULT_MAX_BYTES;
}

/* With one handle each. */
static double bytes_per_object(const struct row *row, unsigned int kind)
{
	struct rlimit files;
	double before;

	must_sys(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	must_sys(setrlimit(RLIMIT_NOFILE, &files));
	before = steady_free_bytes();
	for (size_t i = 0; i < row->entries; i++) {
		struct kshelf_open request = { .flags = KSHELF_OPEN_CREATE, .kind = kind };
		struct kshelf_object *object;

		must(kshelf_open_ex(NULL, &request, &object));
	}
	return (before - steady_free_bytes()) / (double)row->entries;
}

bool memory_load(const struct row *row)
{
	bool queue = !strcmp(row->peer, "queue"), cache = !strcmp(row->peer, "cache");
	const char *unit = "bytes";
	double result;

	if (!strcmp(row->load, "memory")) {
		result = bytes_per_item(row);
	} else if (!strcmp(row->load, "memory-empty") && (queue || cache)) {
		result = bytes_per_object(row, queue ? KSHELF_QUEUE : KSHELF_CACHE);
	} else if (!strcmp(row->load, "memory-full") && (queue || cache)) {
		result = percent_of_max_bytes(row, queue ? fill_queue_up : fill_cache_up);
		unit = "%";
	} else {
		return false;
	}
	report(row, unit, &result, 1);
	return true;
}
