// SPDX-License-Identifier: GPL-2.0-only
/* A BPF LRU hash through bpf(2). It has no TTL, and no batch that looks up given keys. */
#include <bpf/bpf.h>

#include "peer.h"

struct client {
	int map;
	size_t key, value;
	char *keys, *values;
};

static void *open_map(const struct row *row)
{
	struct client *client = allocate(1, sizeof(*client));
	size_t batch = MAX(row->batch, FILL_BATCH);
	/* It evicts before it is full, since each CPU keeps free nodes of its own. */
	size_t room = row->evicts ? row->entries : 2 * row->entries + 1024 * row->cpus;

	client->map = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, NULL, row->key, row->value, room, NULL);
	if (client->map < 0)
		err(1, "cannot make a BPF map, which takes CAP_BPF");
	client->key = row->key;
	client->value = row->value;
	client->keys = allocate(batch, row->key);
	client->values = allocate(batch, row->value);
	return client;
}

static void set(void *state, const struct item *items, size_t count)
{
	struct client *client = state;
	uint32_t updated = count;

	if (count == 1) {
		must_sys(bpf_map_update_elem(client->map, items->key, items->value, BPF_ANY));
		return;
	}
	for (size_t i = 0; i < count; i++) {
		memcpy(client->keys + i * client->key, items[i].key, client->key);
		memcpy(client->values + i * client->value, items[i].value, client->value);
	}
	must_sys(bpf_map_update_batch(client->map, client->keys, client->values, &updated, NULL));
}

static void get(void *state, const struct item *items, char *out, size_t count)
{
	struct client *client = state;

	for (size_t i = 0; i < count; i++, out += client->value)
		must_sys(bpf_map_lookup_elem(client->map, items[i].key, out));
}

const struct cache_peer bpf_peer = {
	.name = "bpf", .open = open_map, .set = set, .get = get, .forks = true,
};
