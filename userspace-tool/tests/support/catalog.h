/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every operation of the ABI as a raw ioctl that succeeds, for the suites that walk them all and
 * spoil one thing at a time: a right, a field, an allocation.
 */
#ifndef TESTS_CATALOG_H
#define TESTS_CATALOG_H

#include "objects.h"

/* Room for a struct to grow by. */
#define SPARE		24
#define MAX_ITEMS	8
#define MAX_SCENE_VALUE	(4 * PAGE)
/* Where an advance takes ids and versions, and nothing else does. */
#define ADVANCED	1000000

/* The file that an ioctl is for. */
enum target { ON_DEVICE, ON_QUEUE = KSHELF_QUEUE, ON_CACHE = KSHELF_CACHE };

/* The entry or the key that an operation is about. */
enum subject {
	ABSENT, READY, FOREIGN, RESERVED, DEAD, PRESENT, COUNTER, CLAIMED,
	/* A scene has these only for an operation that is about them. */
	KEYED, DONE, FOREIGN_DONE,
	SUBJECTS
};

enum trait {
	STORES = 1 << 0,	/* reads a value */
	RETURNS = 1 << 1,	/* writes to the buffer */
	USES_TTL = 1 << 2,
	USES_DELAY = 1 << 3,
	USES_LEASE = 1 << 4,
	WAITS = 1 << 5,
	GIVES_TOKEN = 1 << 6,
	WHEN_FULL = 1 << 7,	/* runs on an object that is at its capacity */
	CREATES = 1 << 8,
	USES_STATES = 1 << 9,
	USES_PREFIX = 1 << 10,
	NOTES = 1 << 11,	/* reads a result or a reason */
	USES_KEY = 1 << 12,	/* on a queue */
	EITHER_RIGHT = 1 << 13,	/* needs any one of its rights, and not all */
};

union argument {
	uint32_t size;
	struct kshelf_info info;
	struct kshelf_open open;
	struct kshelf_description description;
	struct kshelf_configure configure;
	struct kshelf_action action;
	struct kshelf_list list;
	struct kshelf_set_quota quota;
	struct kshelf_watch watch;
	struct kshelf_load load;
	struct kshelf_call call;
	struct kshelf_queue_call queue;
	struct kshelf_cache_call cache;
	struct kshelf_queue_stats queue_stats;
	struct kshelf_cache_stats cache_stats;
	struct kshelf_batch batch;
	unsigned char bytes[sizeof(struct kshelf_queue_stats) + SPARE];
};

struct operation {
	const char *name;
	unsigned int needs;
	enum target target;
	unsigned long command;
	union argument arg;
	enum subject subject;
	unsigned int traits;
};

extern const struct operation operations[];
extern const size_t operation_count;

#define for_each_operation(op)	\
	for (const struct operation *(op) = operations; (op) < operations + operation_count; (op)++)

/* Whether it is a data operation, which can also be sent as a batch of one. */
bool can_batch(const struct operation *op);

/* The least that the ABI allows of an ioctl's argument, and of an operation's reply and items. */
uint32_t min_size(unsigned long command);
uint32_t min_reply_size(const struct operation *op);
uint32_t min_item_size(const struct operation *op);

/* How it is sent. A plain call asks for no reply. */
enum form { SINGLE, BATCHED, PLAIN };

enum form last_form(const struct operation *op);

#define for_each_form(form, op)	for (enum form (form) = SINGLE; (form) <= last_form(op); (form)++)

/* What an operation is tried on: an object with an entry in each state, and the ioctl for it. */
struct scene {
	const struct operation *op;
	enum form form;
	size_t key_len, value_len;

	struct kshelf_object *admin, *handle;
	int device;
	uint64_t ids[SUBJECTS], token, version;
	char keys[SUBJECTS][KSHELF_MAX_KEY];

	/* The ioctl, which a test may change before it is issued. */
	int fd;
	unsigned long command;
	void *pointer;
	union argument arg, batch;
	struct {
		struct kshelf_queue_item item;
		unsigned char spare[SPARE];
	} loaded;
	struct {
		union {
			struct kshelf_outcome outcome;
			struct kshelf_queue_reply queue;
			struct kshelf_cache_reply cache;
			unsigned char bytes[sizeof(struct kshelf_queue_reply) + SPARE];
		} reply;
		unsigned char items[MAX_ITEMS * (sizeof(struct kshelf_queue_item) + SPARE)];
		unsigned char buffer[MAX_ITEMS * MAX_SCENE_VALUE] __attribute__((aligned(8)));
	} out;
};

/* There is one at a time, and its object is the caller's "scene". Lengths of 0 are short ones. */
struct scene *open_scene(const struct operation *op, size_t key_len, size_t value_len);
/* The ioctl goes to a new handle with @rights from now on, and not to the one with all. */
void use_rights(struct scene *scene, unsigned int rights);
void close_scene(struct scene *scene);
/* Sets the ioctl up afresh, with zeroed outputs. */
void prepare(struct scene *scene, enum form form);
/* The raw result of the ioctl. */
int send_ioctl(struct scene *scene);
/* Turns that into the operation's own: a batch's outcome, and 0 for a file, which it closes. */
int settle(struct scene *scene, int result);
#define issue(scene)	settle(scene, send_ioctl(scene))

/* All that a failed call must leave as it was, as text. */
struct snapshot {
	char text[2048];
};

/* Without @numbers it leaves out ids and versions, so that two scenes can be compared. */
struct snapshot take_snapshot(struct scene *scene, bool numbers);
#define expect_unchanged(scene, before)	expect_text(take_snapshot(scene, true).text, (before).text)

#endif
