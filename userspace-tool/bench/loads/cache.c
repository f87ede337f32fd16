// SPDX-License-Identifier: GPL-2.0-only
/* Gets that hit, and sets that overwrite. */
#include "../peers/peer.h"

/* Drawn beforehand and replayed in a circle, so that nothing untimed comes between sets. */
#define REQUESTS	65536

static const struct row *row;
static const struct cache_peer *peer;
static void *cache;
static struct item *requests;
static size_t request_count, length, done;
static char *keys, *out;

/* Each request carries the value that its key must have once the request is done. */
static void draw_requests(bool new_values)
{
	request_count = roundup(REQUESTS, length);
	requests = allocate(request_count, sizeof(*requests));
	keys = allocate(request_count, row->key + row->gap);
	for (size_t i = 0; i < request_count; i++) {
		char *key = keys + i * (row->key + row->gap);
		size_t number = random_key_number(row);

		write_key(key, row->key, number);
		requests[i] = (struct item){ .key = key, .value = value_of(number + new_values) };
	}
}

static const struct item *next_round(void)
{
	const struct item *first = requests + done % request_count;

	done += length;
	return first;
}

static size_t run_gets(void)
{
	const size_t batch = row->batch, value = row->value;
	const struct item *items = next_round();

	for (size_t i = 0; i < length; i += batch)
		peer->get(cache, items + i, out + i * value, batch);
	return length;
}

static void check_gets(void)
{
	const struct item *items = requests + (done - length) % request_count;

	for (size_t i = 0; i < length; i++)
		require(!memcmp(out + i * row->value, items[i].value, row->value));
}

static size_t run_sets(void)
{
	const struct item *items = next_round();
	const size_t batch = row->batch;

	for (size_t i = 0; i < length; i += batch)
		peer->set(cache, items + i, batch);
	return length;
}

static void read_sets_back(void)
{
	size_t written = MIN(done, request_count);

	for (done = 0; done < written;) {
		peer->get(cache, next_round(), out, length);
		check_gets();
	}
}

bool cache_load(const struct row *wanted)
{
	static const struct round gets = { .run = run_gets, .check = check_gets, .parallel = true };
	static const struct round sets = {
		.run = run_sets, .finish = read_sets_back, .parallel = true,
	};
	bool setting = !strcmp(wanted->load, "set");

	row = wanted;
	peer = find_cache_peer(row);
	if (!peer || (!setting && strcmp(row->load, "get") != 0))
		return false;
	require(row->entries && row->burst == row->batch && (row->cpus == 1 || peer->forks));

	length = round_length(row);
	out = allocate(length, row->value);
	cache = peer->open(row);
	fill_cache(peer, cache, row);
	draw_requests(setting);
	measure(row, setting ? &sets : &gets);
	return true;
}
