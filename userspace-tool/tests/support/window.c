// SPDX-License-Identifier: GPL-2.0-only
#include "window.h"

#define GETS_A_TRY 200

static bool hits_window(struct kshelf_cache *cache, const char *key, const char *value)
{
	uint64_t before = cache_stats(cache).window_hits;

	expect_text(get(cache, key), value);
	return cache_stats(cache).window_hits != before;
}

static bool hits_soon(struct kshelf_cache *cache, const char *key, const char *value)
{
	for (int i = 0; i < GETS_A_TRY; i++)
		expect_text(get(cache, key), value);
	return hits_window(cache, key, value);
}

void warm(struct kshelf_cache *cache, const char *key, const char *value)
{
	await(hits_soon(cache, key, value));
}
