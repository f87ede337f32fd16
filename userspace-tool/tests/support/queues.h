/* SPDX-License-Identifier: GPL-2.0-only */
/* More short forms, for the suites of the queue. Text is returned as in objects.h. */
#ifndef TESTS_QUEUES_H
#define TESTS_QUEUES_H

#include "objects.h"

#define COST(len)	(KSHELF_QUEUE_OVERHEAD + (len))
#define STATE(name)	(1U << KSHELF_##name)
#define ALL_STATES	(2 * STATE(FLUSHED) - 1)
#define RECORD_STATES	(ALL_STATES & -STATE(DONE))

#define queue_with(name, ...)	create_queue(name, &(struct kshelf_config){ __VA_ARGS__ })
#define set_keep(queue, ns)	\
	expect(configure(queue, .fields = KSHELF_SET_KEEP, .keep_ns = (ns)), 0)
#define set_when_full(queue, policy)	\
	expect(configure(queue, .fields = KSHELF_SET_WHEN_FULL, .when_full = (policy)), 0)

struct kshelf_queue *create_queue(const char *name, const struct kshelf_config *config);
/* The handle that @user gets on root's queue @name, which is opened to all for that. */
struct kshelf_queue *open_as(uid_t user, const char *name, unsigned int rights);

/* These must be accepted. */
#define push_with(queue, ...)	accepted(queue, QUEUE_OP(PUSH, __VA_ARGS__))

struct kshelf_queue_reply accepted(struct kshelf_queue *queue, struct kshelf_queue_op op);
uint64_t push_dead(struct kshelf_queue *queue, int64_t priority, const char *value);
uint64_t push_for(struct kshelf_queue *queue, uint32_t tenant, int64_t priority, const char *value);

/* Waits for the next job, which must be @value. */
struct kshelf_queue_reply take(struct kshelf_queue *queue, const char *value, uint64_t lease_ns);
/* These take the next job, and ack it with a result or release it with a reason. */
void complete_next(struct kshelf_queue *queue, const char *value, const char *result);
void fail_next(struct kshelf_queue *queue, const char *value, int32_t status, const char *reason);

struct kshelf_queue_reply status_of(struct kshelf_queue *queue, uint64_t id);
const char *note_of(struct kshelf_queue *queue, uint64_t id);
const char *wait_for(struct kshelf_queue *queue, uint64_t id, uint64_t wait_ns,
		     struct kshelf_queue_reply *reply);

/* One whole walk, with values, keys and notes. It lasts until the next. */
struct listing {
	int count;
	struct kshelf_queue_item items[KSHELF_MAX_BATCH];
	char buffer[KSHELF_MAX_VALUE];
};

struct listing *list_all(struct kshelf_queue *queue, unsigned int states);
/* The values of those in @states, by id, joined with spaces. */
const char *listed_values(struct kshelf_queue *queue, unsigned int states);

#endif
