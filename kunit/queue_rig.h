/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the queue's core as the device does. A request that waits gets a thread. */
#ifndef KSHELF_KUNIT_QUEUE_RIG_H
#define KSHELF_KUNIT_QUEUE_RIG_H

#include "queue/queue.h"
#include "rig.h"

/*
 * Each is its own tenant. Only the owner may use any priority and act for the others, and
 * Bob may ask only about his own entries.
 */
enum { QRIG_OWNER, QRIG_ANN, QRIG_BOB, QRIG_CLIENTS };

#define QRIG_LEN	8
#define QRIG_COST	(QRIG_LEN + KSHELF_QUEUE_OVERHEAD)

enum qrig_phase { QRIG_DONE, QRIG_WAITING, QRIG_COPYING };

/* The processes that share each client */
#define QRIG_PROCESSES	2

struct qrig_request {
	struct qrig *rig;
	struct kshelf_queue_op op;	/* its value and its key are tags for rig_value() */
	struct kshelf_queue_reply reply;
	int tag;			/* of the value or the note that came back */
	enum qrig_phase phase;
	struct ksq_call call;
	struct ksq_entry *entry;
	struct rig_thread *thread;
	struct list_head link;
};

struct qrig {
	struct rig base;
	struct kshelf_queue *queue;
	struct ksq_client clients[QRIG_CLIENTS];
	struct pid *pids[QRIG_PROCESSES];
	struct list_head requests;

	/* For the next request */
	unsigned int client;
	unsigned int process;
	u32 room;
	struct kshelf_queue_op op;

	struct qrig_request last;
	struct kshelf_queue_stats stats;
	int listed_note;		/* the tag of the last listed item's */
};

struct qrig *qrig_new(struct kunit *test, const struct kshelf_config *config);
struct qrig *qrig_open(struct kunit *test, struct kshelf_object *object);

/* A request step by step */
struct qrig_request *qrig_request(struct qrig *rig);
void qrig_start(struct qrig *rig, struct qrig_request *request, u64 wait_ns);
void qrig_start_thread(struct qrig *rig, struct qrig_request *request, u64 wait_ns);
bool qrig_finish(struct qrig *rig, struct qrig_request *request, bool copied);
void qrig_interrupt(struct qrig *rig, struct qrig_request *request);

/* These two move the clock of those who wait as well. The first leaves the worker late. */
void qrig_skip(struct qrig *rig, u64 ns);
void qrig_advance(struct qrig *rig, u64 ns);
void qrig_settle(struct qrig *rig);

/* Whole requests. They return the op's error, or else the tag that came back. */
#define QRIG_WAITS	INT_MAX

int qrig_run(struct qrig *rig);
struct qrig_request *qrig_block(struct qrig *rig);
int qrig_result(struct qrig *rig, struct qrig_request *request);

static inline struct qrig *qrig_load(struct qrig *rig, const struct kshelf_queue_op *op)
{
	rig->op = *op;
	return rig;
}

static inline struct qrig *qrig_aim(struct qrig *rig, const struct kshelf_queue_reply *job)
{
	rig->op.id = job->id;
	rig->op.token = job->token;
	return rig;
}

#define QRIG_OP(rig, name, ...) \
	qrig_load(rig, &(struct kshelf_queue_op){ .code = KSHELF_QUEUE_##name, __VA_ARGS__ })
#define QRIG_RUN(rig, ...)	qrig_run(QRIG_OP(rig, __VA_ARGS__))
#define QRIG_BLOCK(rig, ...)	qrig_block(QRIG_OP(rig, __VA_ARGS__))
/* An ack, a release or an extend of a delivery */
#define QRIG_REPLY(rig, job, ...)	qrig_run(qrig_aim(QRIG_OP(rig, __VA_ARGS__), job))
/* The fields of a push */
#define QRIG_JOB(rank, tag)	.priority = (rank), .value = (tag), .len = QRIG_LEN

int qrig_push(struct qrig *rig, s64 priority, u8 tag);
int qrig_pop(struct qrig *rig);

/* These assert that they succeed. */
u64 qrig_add(struct qrig *rig, s64 priority, u8 tag);
struct kshelf_queue_reply qrig_reserve(struct qrig *rig, u64 lease_ns, u8 tag);
const char *qrig_drain(struct qrig *rig);
void qrig_limit_entries(struct qrig *rig, u32 tenant, u64 entries);
void qrig_seal(struct qrig *rig, bool sealed);
void qrig_close(struct qrig *rig, unsigned int client);
const struct kshelf_queue_stats *qrig_stats(struct qrig *rig);
int qrig_list_next(struct qrig *rig, u64 cursor[2], u32 states, struct kshelf_queue_item *item);

bool qrig_conserved(const struct kshelf_queue_stats *stats);

#endif
