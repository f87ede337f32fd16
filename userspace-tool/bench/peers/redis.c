// SPDX-License-Identifier: GPL-2.0-only
/*
 * Redis with no persistence, through hiredis: strings as a cache, a sorted set
 * as a priority queue, and a pair of lists as its cheapest queue with acks.
 */
#include <endian.h>
#include <hiredis/hiredis.h>
#include <inttypes.h>

#include "peer.h"

#define MAX_WORDS	(2 + 2 * KSHELF_MAX_BATCH)
#define TEXT(number)	#number
#define AS_TEXT(macro)	TEXT(macro)

struct client {
	redisContext *redis;
	size_t key, value;
	/* The command that is being put together. */
	int words;
	const char *word[MAX_WORDS];
	size_t word_len[MAX_WORDS];
	/* Of the sorted set, whose members start with a serial to be unique and keep order. */
	uint64_t serial;
	char *members;
	char scores[KSHELF_MAX_BATCH][24];
	/* Of the lists: the jobs that are reserved. */
	size_t held;
};

int start_redis(void)
{
	static const char *const command[] = {
		"redis-server", "--port", "0", "--unixsocket", SOCKET_PATH, "--save", "",
		"--enable-debug-command", "yes", NULL,
	};

	return start_server(command);
}

static void *open_server(const struct row *row)
{
	struct client *client = allocate(1, sizeof(*client));

	client->redis = redisConnectFd(start_redis());
	require(client->redis);
	client->key = row->key;
	client->value = row->value;
	client->members = allocate(MAX(row->batch, FILL_BATCH), sizeof(uint64_t) + row->value);
	return client;
}

static inline void add_bytes(struct client *client, const char *bytes, size_t len)
{
	client->word[client->words] = bytes;
	client->word_len[client->words++] = len;
}

static inline void add(struct client *client, const char *word)
{
	add_bytes(client, word, strlen(word));
}

/* The command is sent, with any that follow it, when a reply is first wanted. */
static void end_command(struct client *client)
{
	require(!redisAppendCommandArgv(client->redis, client->words, client->word,
					client->word_len));
	client->words = 0;
}

static redisReply *next_reply(struct client *client, int type)
{
	redisReply *reply;

	if (redisGetReply(client->redis, (void **)&reply))
		errx(1, "Redis: %s", client->redis->errstr);
	if (reply->type != type)
		errx(1, "Redis: %s", reply->str ?: "a reply of the wrong type");
	return reply;
}

static long long next_integer(struct client *client)
{
	redisReply *reply = next_reply(client, REDIS_REPLY_INTEGER);
	long long integer = reply->integer;

	freeReplyObject(reply);
	return integer;
}

static char *copy_value(struct client *client, char *out, const redisReply *reply, size_t skip)
{
	require(reply->type == REDIS_REPLY_STRING && reply->len == skip + client->value);
	return mempcpy(out, reply->str + skip, client->value);
}

static void next_value(struct client *client, char *out)
{
	redisReply *reply = next_reply(client, REDIS_REPLY_STRING);

	copy_value(client, out, reply, 0);
	freeReplyObject(reply);
}

/* Takes every @step'th element of an array, less its first @skip bytes. */
static void next_values(struct client *client, char *out, size_t count, size_t step, size_t skip)
{
	redisReply *reply = next_reply(client, REDIS_REPLY_ARRAY);

	require(reply->elements == count * step);
	for (size_t i = 0; i < count; i++)
		out = copy_value(client, out, reply->element[i * step], skip);
	freeReplyObject(reply);
}

/* MSET takes no TTL, so a batch is a pipeline. */
static void set(void *state, const struct item *items, size_t count)
{
	struct client *client = state;

	for (size_t i = 0; i < count; i++) {
		add(client, "SETEX");
		add_bytes(client, items[i].key, client->key);
		add(client, AS_TEXT(TTL_SECONDS));
		add_bytes(client, items[i].value, client->value);
		end_command(client);
	}
	for (size_t i = 0; i < count; i++)
		freeReplyObject(next_reply(client, REDIS_REPLY_STATUS));
}

static void get(void *state, const struct item *items, char *out, size_t count)
{
	struct client *client = state;

	add(client, count == 1 ? "GET" : "MGET");
	for (size_t i = 0; i < count; i++)
		add_bytes(client, items[i].key, client->key);
	end_command(client);
	if (count == 1)
		next_value(client, out);
	else
		next_values(client, out, count, 1, 0);
}

const struct cache_peer redis_cache_peer = {
	.name = "redis", .open = open_server, .set = set, .get = get,
};

static void add_to_set(void *state, const struct item *items, size_t count)
{
	struct client *client = state;
	char *member = client->members;

	add(client, "ZADD");
	add(client, "q");
	for (size_t i = 0; i < count; i++) {
		uint64_t serial = htobe64(client->serial++);

		snprintf(client->scores[i], sizeof(client->scores[i]), "%" PRId64,
			 items[i].priority);
		add(client, client->scores[i]);
		add_bytes(client, member, sizeof(serial) + client->value);
		member = mempcpy(member, &serial, sizeof(serial));
		member = mempcpy(member, items[i].value, client->value);
	}
	end_command(client);
	require(next_integer(client) == (long long)count);
}

static void pop_from_set(void *state, char *out, size_t count)
{
	struct client *client = state;
	char number[24];

	add(client, "ZPOPMIN");
	add(client, "q");
	if (count > 1)
		add_bytes(client, number, snprintf(number, sizeof(number), "%zu", count));
	end_command(client);
	next_values(client, out, count, 2, sizeof(client->serial));
}

const struct queue_peer redis_queue_peer = {
	.name = "redis", .open = open_server, .push = add_to_set, .pop = pop_from_set,
};

static void add_to_list(void *state, const struct item *items, size_t count)
{
	struct client *client = state;

	add(client, "LPUSH");
	add(client, "q");
	for (size_t i = 0; i < count; i++)
		add_bytes(client, items[i].value, client->value);
	end_command(client);
	require(next_integer(client) >= (long long)count);
}

/* A worker has a list of its own for the jobs it holds, so it acks them all by deleting that. */
static void work_piped(void *state, char *out, size_t count)
{
	struct client *client = state;

	if (client->held) {
		add(client, "DEL");
		add(client, "held");
		end_command(client);
	}
	for (size_t i = 0; i < count; i++) {
		add(client, "RPOPLPUSH");
		add(client, "q");
		add(client, "held");
		end_command(client);
	}
	if (client->held)
		require(next_integer(client) == 1);
	for (size_t i = 0; i < count; i++)
		next_value(client, out + i * client->value);
	client->held = count;
}

static void work(void *state, char *out, size_t count)
{
	work_piped(state, out, count);
	work_piped(state, NULL, 0);
}

const struct queue_peer redis_list_peer = {
	.name = "redis-list", .open = open_server, .push = add_to_list, .work = work,
	.work_piped = work_piped,
};
