/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the loads need of kshelf and of each peer. A call takes @count items in
 * the best way that the peer has, and puts the values that come back in @out,
 * back to back, for the load to check once the clock has stopped.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "../bench.h"

struct item {
	const char *key;
	const char *value;
	int64_t priority;
};

typedef void put_fn(void *state, const struct item *items, size_t count);
typedef void take_fn(void *state, char *out, size_t count);

struct queue_peer {
	const char *name;
	void *(*open)(const struct row *row);
	put_fn *push;
	take_fn *pop;
	/* A pop of one entry that blocks, and that works in a forked child. */
	take_fn *wait;
	/* Reserves, and then acks. */
	take_fn *work;
	/* Acks the jobs of the last call and reserves the next, in one request. */
	take_fn *work_piped;
	/* The jobs after which a job's cost is steady. */
	size_t settles_after;
};

struct cache_peer {
	const char *name;
	void *(*open)(const struct row *row);
	put_fn *set;
	void (*get)(void *state, const struct item *items, char *out, size_t count);
	/* A forked child can use the state too. */
	bool forks;
	/* The gets after which a get's cost is steady. */
	size_t settles_after;
};

extern const struct queue_peer kshelf_queue_peer, mq_peer, redis_queue_peer, redis_list_peer,
	beanstalkd_peer;
extern const struct cache_peer kshelf_cache_peer, ioctl_peer, bpf_peer, lmdb_peer,
	memcached_peer, redis_cache_peer;

/* NULL if there is none of that name. */
const struct queue_peer *find_queue_peer(const struct row *row);
const struct cache_peer *find_cache_peer(const struct row *row);
/* Sets keys 0 to @row->entries - 1, each to the value of its number. */
void fill_cache(const struct cache_peer *peer, void *state, const struct row *row);
#define FILL_BATCH	256

/* The default settings, with max_bytes raised only if the row needs it. */
struct kshelf_config config_for(const struct row *row);
int start_redis(void);

#define WIRE_BUFFER	65536

/* A buffered connection to a server whose protocol is lines and counted bytes. */
struct wire {
	FILE *in;
	FILE *out;
	char line[512];
	char in_buffer[WIRE_BUFFER];
	char out_buffer[WIRE_BUFFER];
};

void wire_open(struct wire *wire, int fd);
void wire_send(struct wire *wire);
/* Reads a line that must start with @prefix, and returns the rest of it. */
char *wire_expect(struct wire *wire, const char *prefix);
/* A value travels as its bytes and a line end. */
void wire_write_value(struct wire *wire, const char *value, size_t len);
void wire_read_value(struct wire *wire, char *value, size_t len);

#endif
