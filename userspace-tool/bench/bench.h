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
/* Bytes between one request's key or value and the next's: a program's buffers are scattered. */
#define GAP		48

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
	size_t priorities;	/* 0: all distinct */
	size_t zipf;		/* 0: keys are drawn uniformly */
	size_t sets;		/* percent of a get load's calls */
	size_t mib;		/* of max_bytes; 0: the default, or what the row needs */
	size_t waiters;
	size_t cpus;
	bool evicts;		/* the cache has room for no more than @entries */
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
	/* The warm-up makes at least this many operations. */
	size_t warm_ops;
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

/* With a file, measure() runs each load once more, and writes down where it spends its time. */
extern FILE *profile_file;
void open_profile(const struct row *row, double cost);
/* These do nothing until the profile is open. */
void resume_profile(void);
void pause_profile(void);

/* Each measures @row and returns true, or returns false if the row is not one of its own. */
bool queue_load(const struct row *row);
bool cache_load(const struct row *row);
bool operation_load(const struct row *row);
bool kernel_load(const struct row *row);
bool command_load(const struct row *row);
bool memory_load(const struct row *row);
bool waiters_load(const struct row *row);
bool objects_load(const struct row *row);
bool python_load(const struct row *row);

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
/* Starts a program with these as its standard input and output. It ends with the row. */
pid_t start_program(const char *const *argv, int input, int output);
void wait_for_success(pid_t child);
/* Runs one to its end, from one file to another. */
void run_program(const char *const *argv, const char *input, const char *output);

/* Named objects of the row's own. Whatever has one of their names is removed as the row ends. */
const char *object_name(size_t number);
struct kshelf_object *make_object(const struct row *row, unsigned int kind, size_t number);
void remove_object(size_t number);

#endif
