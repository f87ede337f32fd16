// SPDX-License-Identifier: GPL-2.0-only
/* Finding a row's peer, and filling a cache. */
#include "peer.h"

const struct queue_peer *find_queue_peer(const struct row *row)
{
	static const struct queue_peer *const peers[] = {
		&kshelf_queue_peer, &mq_peer, &redis_queue_peer, &redis_list_peer, &beanstalkd_peer,
	};

	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		if (!strcmp(peers[i]->name, row->peer))
			return peers[i];
	}
	return NULL;
}

const struct cache_peer *find_cache_peer(const struct row *row)
{
	static const struct cache_peer *const peers[] = {
		&kshelf_cache_peer, &ioctl_peer, &bpf_peer, &lmdb_peer, &memcached_peer,
		&redis_cache_peer,
	};

	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		if (!strcmp(peers[i]->name, row->peer))
			return peers[i];
	}
	return NULL;
}

void fill_cache(const struct cache_peer *peer, void *state, const struct row *row)
{
	char *keys = allocate(FILL_BATCH, row->key);
	struct item items[FILL_BATCH];

	for (size_t start = 0; start < row->entries; start += FILL_BATCH) {
		size_t count = MIN(FILL_BATCH, row->entries - start);

		for (size_t i = 0; i < count; i++) {
			char *key = keys + i * row->key;

			write_key(key, row->key, start + i);
			items[i] = (struct item){ .key = key, .value = value_of(start + i) };
		}
		peer->set(state, items, count);
	}
	free(keys);
}
