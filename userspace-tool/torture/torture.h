/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the torture test share. main.c says how a run goes. */
#ifndef TORTURE_H
#define TORTURE_H

#include <errno.h>
#include <kshelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "../tests/support/pattern.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define ALL_RIGHTS		(KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN)
#define BUFFER_SIZE		(2UL * KSHELF_MAX_VALUE)

/* The guest's accounts. */
#define ALICE		1001
#define BOB		1002
#define KSHELF_GROUP	900

/* An object whose name starts with this keeps the limits that it was made with. */
#define FIXED		'f'

#define REMEMBERED	3

#define HOT_KEYS	24
#define ALL_KEYS	4000

/* An id and its token, or a key's number and its token or version. */
struct memo {
	uint64_t subject;
	uint64_t proof;
};

/* The last few results of one sort, so that later operations have something to name. */
struct memory {
	struct memo memos[REMEMBERED];
	unsigned int next;
};

struct handle {
	int fd;					/* negative while closed */
	bool removed;
	struct kshelf_object *in_library;	/* if set, it owns the descriptor */
	struct kshelf_description is;
	struct memory stored;		/* ids pushed, or versions seen */
	struct memory held;		/* deliveries, or claims */
	struct memory dead;
};

/* A line of the report, and what the worker needs to choose and judge it. */
struct activity {
	const char *name;		/* NULL ends a table */
	unsigned int weight;
	unsigned int rights;		/* without which it must not succeed */
	int (*run)(struct handle *handle);
};

enum flaw {
	FLAW_END,
	FLAW_SIZE,		/* of the struct */
	FLAW_FLAGS,		/* or any other 32 bits whose top one is never valid */
	FLAW_SHORT_FLAGS,	/* the same in 16 bits */
	FLAW_COUNT,
	FLAW_LENGTH,
	FLAW_POINTER,
	FLAW_DURATION,
};

/* One way to get an argument wrong. */
struct field {
	enum flaw flaw;
	size_t offset;
};

#define FIELD(type, member, flaw) { FLAW_##flaw, offsetof(struct kshelf_##type, member) }

/* In order of how little is expected of the call. */
enum validity { VALID, DOUBTFUL, MALFORMED };

/* The data operations of a queue or a cache. */
struct kind {
	unsigned long command;
	size_t op_size;
	size_t reply_size;
	const struct activity *operations;	/* in the order of their codes, from 1 */
	const struct field *fields;
	void (*draw)(struct handle *handle, unsigned int code, void *op);
	/* With this flag, an operation tells the length of a value without returning it. */
	unsigned int length_only;
	void (*check_value)(const void *op, const char *value, size_t len);
	/* Checks and remembers the reply of a valid operation that succeeded. */
	void (*learn)(struct handle *handle, const void *op, const void *reply);
};

extern const struct kind queue_kind, cache_kind;
extern const struct activity control_activities[], worker_activities[];

static inline const struct kind *kind_of(const struct handle *handle)
{
	return handle->is.kind == KSHELF_QUEUE ? &queue_kind : &cache_kind;
}

static inline int issue(int fd, unsigned long command, void *arg)
{
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

/* draw.c: random choices, from the process's seed */
uint64_t below(uint64_t bound);
bool one_in(unsigned int chances);
uint64_t draw_any(void);
int64_t draw_priority(void);
uint64_t draw_time(void);
uint64_t draw_ttl(void);
uint64_t draw_wait(void);
uint32_t draw_buffer_size(void);
const struct activity *draw_activity(const struct activity *table);
void draw_config(struct kshelf_config *config, unsigned int kind);
void remember(struct memory *memory, uint64_t subject, uint64_t proof);
struct memo recall(const struct memory *memory);
/* Keys and values stay until the next forget_inputs(). */
void forget_inputs(void);
const void *make_input(uint32_t len, uint32_t context, uint32_t seed);
const void *make_key(uint32_t number, uint32_t *len);
const void *draw_value(uint32_t context, uint32_t *len);
/* For the values that any call returns. */
extern char output[BUFFER_SIZE];

/* spoil.c */
void spoil_init(void);
enum validity maybe_spoil(void *arg, const struct field *fields);

/* tally.c: counts and the verdict, which all processes share */
void tally_init(void);
void tally_expect(const struct activity *table);
void tally(const char *name, bool succeeded);
void tally_print(void);
/* The first activity that has never succeeded, or NULL. */
const char *tally_missing(void);
bool any_violation(void);
_Noreturn void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Checks that @result is one that such a call may have, and returns it. */
int judge(const char *what, enum validity validity, int result);
void judge_success(const struct activity *activity, const struct handle *handle, int result);

#define require(condition) \
	((condition) ? (void)0 : violation("%s: not true: %s", __func__, #condition))

/* data.c */
int run_single(struct handle *handle);
int run_plain(struct handle *handle);
int run_batch(struct handle *handle);

/* bursts.c */
int scatter(struct handle *handle);
int get_through_library(struct handle *handle);

/* control.c */
int act(struct handle *handle, unsigned long command, uint32_t flags, enum validity validity);

/* saving.c */
int freeze_and_thaw(struct handle *handle);
int advance(struct handle *handle);
int load(struct handle *handle);

/* cache.c */
void check_cache_value(const void *key, const char *value, size_t len);

/* inspect.c: reading an object's state, and what must be true of it */
struct totals {
	uint64_t entries;
	uint64_t bytes;
};

/* What the stats of both kinds tell. */
struct usage {
	struct totals held;
	struct totals records;
	uint64_t memory;
	/* What only a live process can account for: waits, deliveries, claims and a freeze. */
	uint64_t in_use;
};

int inspect_stats(const struct handle *handle, struct usage *usage);
int inspect_entries(struct handle *handle, struct kshelf_list *walk, struct totals *totals);
int inspect_tenants(const struct handle *handle, struct kshelf_list *walk, struct totals *totals);
/* Sets @walk up for its next step, which then is sure to have room for an item. */
void prepare_walk(struct kshelf_list *walk, size_t item_size);

/* worker.c */
int open_device(void);
void catch_signal(int number, int flags);
void become(uid_t uid);
int open_handle(int from, struct kshelf_open *request, struct handle *handle);
int close_handle(struct handle *handle);
_Noreturn void work(uid_t uid, unsigned int seed);
_Noreturn void visit_until_unloaded(unsigned int seed);

/* audit.c: with no worker left */
void audit_objects(void);
void audit_budget(uid_t uid);

#endif
