// SPDX-License-Identifier: GPL-2.0-only
/* Gets that hit, and sets that overwrite, fill or evict. */
#include "../peers/peer.h"

/* Sets are drawn beforehand and replayed in a circle, so that nothing untimed comes between. */
#define CIRCLE	65536

static const struct row *row;
static const struct cache_peer *peer;
static void *cache;
static struct item *requests;
static size_t request_count, length, done;
static char *keys, *out;
/* Of a load of gets: which requests are sets, and how often each key has been set. */
static bool *is_set;
static unsigned char *versions;

static void allocate_requests(size_t count)
{
	request_count = roundup(count, length);
	requests = allocate(request_count, sizeof(*requests));
	keys = allocate(request_count, row->key + GAP);
}

/* A request carries the value that its key must have once the request is done. */
static void make_request(size_t index, size_t number, size_t version)
{
	char *key = keys + index * (row->key + GAP);

	write_key(key, row->key, number);
	requests[index] = (struct item){ .key = key, .value = value_of(number + version) };
}

static void check_values(const struct item *items)
{
	for (size_t i = 0; i < length; i++)
		require(!memcmp(out + i * row->value, items[i].value, row->value));
}

/* Each round is new: in a circle, a million keys would pass for the few that it holds. */
static void draw_gets(void)
{
	for (size_t i = 0; i < length; i++) {
		size_t number = random_key_number(row);

		is_set[i] = row->sets && random_below(100) < row->sets;
		versions[number] += is_set[i];
		make_request(i, number, versions[number]);
		if (is_set[i])
			memcpy(out + i * row->value, requests[i].value, row->value);
	}
}

static size_t run_gets(void)
{
	const size_t batch = row->batch, value = row->value;

	for (size_t i = 0; i < length; i += batch) {
		if (is_set[i])
			peer->set(cache, requests + i, 1);
		else
			peer->get(cache, requests + i, out + i * value, batch);
	}
	return length;
}

static void check_gets(void)
{
	check_values(requests);
}

static void measure_gets(void)
{
	require(!row->sets || (row->batch == 1 && row->cpus == 1));
	allocate_requests(length);
	is_set = allocate(length, sizeof(*is_set));
	versions = allocate(row->entries, sizeof(*versions));
	fill_cache(peer, cache, row);
	measure(row, &(struct round){
		.prepare = draw_gets, .run = run_gets, .check = check_gets, .parallel = true,
		.warm_ops = MIN(peer->settles_after, 20 * row->entries),
	});
}

static size_t run_sets(void)
{
	const struct item *items = requests + done % request_count;
	const size_t batch = row->batch;

	for (size_t i = 0; i < length; i += batch)
		peer->set(cache, items + i, batch);
	done += length;
	return length;
}

static void read_round_back(size_t start)
{
	peer->get(cache, requests + start, out, length);
	check_values(requests + start);
}

static void read_sets_back(void)
{
	for (size_t start = 0; start < MIN(done, request_count); start += length)
		read_round_back(start);
}

static void measure_overwrites(void)
{
	allocate_requests(CIRCLE);
	for (size_t i = 0; i < request_count; i++)
		make_request(i, random_key_number(row), 1);
	fill_cache(peer, cache, row);
	measure(row, &(struct round){
		.run = run_sets, .finish = read_sets_back, .parallel = true,
	});
}

static void make_new_keys(size_t count)
{
	/* The other peers are not told when to evict, and have one cache in a row. */
	require(row->cpus == 1 && (peer == &kshelf_cache_peer || peer == &bpf_peer));
	allocate_requests(count);
	for (size_t i = 0; i < request_count; i++)
		make_request(i, row->entries + i, 0);
}

/* Making a cache is not timed, though that is when a BPF map takes its memory. */
static void open_cache(void)
{
	cache = peer->open(row);
}

static size_t run_fill(void)
{
	for (done = 0; done < request_count;)
		run_sets();
	return done;
}

static void measure_fills(void)
{
	make_new_keys(row->entries);
	measure(row, &(struct round){
		.prepare = open_cache, .run = run_fill, .finish = read_sets_back,
	});
}

static void read_last_round_back(void)
{
	read_round_back((done - length) % request_count);
}

/* The circle is so long that a key is forgotten before it comes again. */
static void measure_evictions(void)
{
	make_new_keys(4 * row->entries);
	fill_cache(peer, cache, row);
	measure(row, &(struct round){
		.run = run_sets, .finish = read_last_round_back, .warm_ops = row->entries,
	});
}

static const struct {
	const char *name;
	void (*measure)(void);
} loads[] = {
	{ "get", measure_gets },
	{ "set", measure_overwrites },
	{ "fill", measure_fills },
	{ "evict", measure_evictions },
};

bool cache_load(const struct row *wanted)
{
	row = wanted;
	peer = find_cache_peer(row);
	for (size_t i = 0; peer && i < ARRAY_SIZE(loads); i++) {
		if (strcmp(loads[i].name, row->load) != 0)
			continue;
		require(row->entries && row->burst == row->batch);
		require(row->cpus == 1 || peer->forks);
		length = round_length(row);
		out = allocate(length, row->value);
		open_cache();
		loads[i].measure();
		return true;
	}
	return false;
}
