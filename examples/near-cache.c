// SPDX-License-Identifier: MIT
/*
 * Usage: near-cache SOCKET KEY
 *
 * Prints the value of KEY in the Redis at SOCKET, through a cache on this host.
 * However many processes miss at once, one asks Redis and the rest wait for it.
 * Exits with 1 if Redis has no such key.
 */
#include <err.h>
#include <hiredis/hiredis.h>
#include <kshelf.h>
#include <stdio.h>
#include <string.h>

/* How stale a value may be, and how long a stuck caller holds the others up. */
#define TTL	(60 * KSHELF_SEC)
#define LEASE	(30 * KSHELF_SEC)

static redisReply *fetch(const char *socket, const char *key)
{
	redisContext *redis = redisConnectUnix(socket);
	redisReply *reply;

	if (!redis || redis->err)
		errx(2, "%s: %s", socket, redis ? redis->errstr : "out of memory");
	reply = redisCommand(redis, "GET %s", key);
	if (!reply || reply->type == REDIS_REPLY_ERROR)
		errx(2, "%s: %s", socket, reply ? reply->str : redis->errstr);
	redisFree(redis);
	return reply;
}

/* If the process exits in here, the kernel hands its claim to one of the waiters. */
static int fetch_and_fill(struct kshelf_cache *cache, const char *socket, const char *key,
			  uint64_t token)
{
	redisReply *reply = fetch(socket, key);
	int found = reply->type == REDIS_REPLY_STRING;

	/* A value that is too large to cache, or whose claim was revoked, is still the answer. */
	if (!found || kshelf_cache_fill(cache, key, strlen(key), token, reply->str, reply->len, TTL))
		kshelf_cache_abandon(cache, key, strlen(key), token);
	if (found)
		fwrite(reply->str, 1, reply->len, stdout);
	freeReplyObject(reply);
	return found ? 0 : 1;
}

int main(int argc, char **argv)
{
	static char value[KSHELF_MAX_VALUE];
	struct kshelf_cache *cache;
	uint64_t token;
	ssize_t ret;

	if (argc != 3)
		errx(2, "usage: near-cache SOCKET KEY");
	ret = kshelf_cache_create("near", NULL, &cache);
	if (ret)
		errx(2, "near: %s", kshelf_strerror(ret));

	ret = kshelf_cache_claim(cache, argv[2], strlen(argv[2]), value, sizeof(value), LEASE,
				 KSHELF_FOREVER, &token);
	if (ret < 0)
		errx(2, "%s: %s", argv[2], kshelf_strerror(ret));
	if (token)
		return fetch_and_fill(cache, argv[1], argv[2], token);
	fwrite(value, 1, ret, stdout);
	return 0;
}
