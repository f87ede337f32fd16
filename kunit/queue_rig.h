/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the queue's core as the device does, with waiters that need no threads. */
#ifndef KSHELF_KUNIT_QUEUE_RIG_H
#define KSHELF_KUNIT_QUEUE_RIG_H

#include "queue/queue.h"
#include "rig.h"

/* Each is its own tenant. Only the owner may use any priority and act for the others. */
enum { QRIG_OWNER, QRIG_ANN, QRIG_BOB, QRIG_CLIENTS };

#define QRIG_LEN	8
#define QRIG_COST	(QRIG_LEN + KSHELF_QUEUE_OVERHEAD)

enum qrig_phase { QRIG_DONE, QRIG_WAITING, QRIG_COPYING };

struct qrig_request {
	struct kshelf_queue_op op;	/* its value is a tag for rig_value() */
	struct kshelf_queue_reply reply;
	int tag;			/* of the value that came back */
	enum qrig_phase phase;
	struct ksq_call call;
	struct ksq_waiter waiter;
	struct ksq_entry *entry;
	struct list_head link;
};

struct qrig {
	struct rig base;
	struct kshelf_queue *queue;
	struct ksq_client clients[QRIG_CLIENTS];
	struct task_struct *task;
	struct list_head requests;

	/* For the next request */
	unsigned int client;
	u32 room;
	struct kshelf_queue_op op;

	struct qrig_request last;
	struct kshelf_queue_stats stats;
};

struct qrig *qrig_new(struct kunit *test, const struct kshelf_config *config);
struct qrig *qrig_open(struct kunit *test, struct kshelf_object *object);

/* A request step by step */
struct qrig_request *qrig_request(struct qrig *rig);
void qrig_start(struct qrig *rig, struct qrig_request *request, bool may_wait);
enum qrig_phase qrig_phase(struct qrig *rig, struct qrig_request *request);
void qrig_finish(struct qrig *rig, struct qrig_request *request, bool delivered);
void qrig_stop_waiting(struct qrig *rig, struct qrig_request *request, int why);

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
