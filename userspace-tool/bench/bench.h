/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A row names a load, a peer to put it on, and the sizes. Each row runs in a
 * process and a directory of its own, so nothing here frees or removes anything.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "check.h"

#define TTL_SECONDS	3600
#define TTL_NS		(TTL_SECONDS * KSHELF_SEC)
#define MAX_SAMPLES	99

/* Parsed from LOAD/PEER[/SETTING=NUMBER,...]. */
struct row {
	const char *name;
	char load[32];
	char peer[32];
	size_t batch;		/* operations a call */
	size_t burst;		/* pushes before as many pops */
	size_t entries;		/* in the object throughout */
	size_t key;		/* bytes */
	size_t value;		/* bytes */
	size_t gap;		/* bytes between one request's key or value and the next's */
	size_t priorities;	/* 0: all distinct */
	size_t zipf;		/* 0: keys are drawn uniformly */
	size_t cpus;
};

struct listed_row {
	const char *group;
	const char *name;
};

/* Ends with a NULL name. */
extern const struct listed_row listed_rows[];
void parse_row(const char *name, struct row *row);

/* Only run() is timed. It returns how many operations it made. */
struct round {
	void (*prepare)(void);
	size_t (*run)(void);
	void (*check)(void);
	/* After the last round. */
	void (*finish)(void);
	/* One round takes seconds, so it has no warm-up and is the only sample. */
	bool once;
	/* Each of the row's CPUs runs the rounds, in a process of its own. */
	bool parallel;
};

extern unsigned int sample_count;
extern uint64_t sample_ns;

bool confine_to_cpus(size_t count);
void move_to_cpu(size_t index);
void measure(const struct row *row, const struct round *round);
void report(const struct row *row, const char *unit, double *samples, size_t count);

/* Each measures @row and returns true, or returns false if the row is not one of its own. */
bool queue_load(const struct row *row);
bool cache_load(const struct row *row);
bool operation_load(const struct row *row);
bool kernel_load(const struct row *row);
bool command_load(const struct row *row);
bool memory_load(const struct row *row);

/* Seeded, so every peer gets the same requests. */
size_t random_below(size_t bound);
size_t random_key_number(const struct row *row);
void write_key(char *key, size_t len, size_t number);
/* KSHELF_MAX_VALUE bytes, which differ with @number. */
const char *value_of(size_t number);
/* How many operations make a round: whole batches, and fewer of large values. */
size_t round_length(const struct row *row);

/* Returns a connection to SOCKET_PATH once the server takes it. The server ends with the row. */
#define SOCKET_PATH	"socket"
int start_server(const char *const *argv);
/* A fork() whose child does not outlive its parent. */
pid_t fork_child(void);
void wait_for_success(pid_t child);

#endif
