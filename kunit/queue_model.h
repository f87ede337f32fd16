/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue so naive that it is plainly right: an array, searched in full for
 * every question. It shares no code with the core.
 */
#ifndef KSHELF_KUNIT_QUEUE_MODEL_H
#define KSHELF_KUNIT_QUEUE_MODEL_H

#include "queue_rig.h"

#define QMODEL_MAX_ENTRIES	12

struct qmodel_entry {
	u64 id;
	s64 priority;
	u64 sequence;
	u64 pushed_at;
	u64 due;		/* the end of its delay or lease */
	u64 expires;
	u64 died_at;
	u64 token;
	enum kshelf_state state;
	u32 tenant;
	u32 holder;
	u32 attempts;
	s32 status;
	u32 len;
	u8 tag;
	bool copying;		/* reserved, but not yet delivered */
};

struct qmodel_request {
	struct kshelf_queue_op op;
	unsigned int client;
	u32 room;
	/* The core's reply, for what it is free to choose: ids, tokens, and among equally old. */
	const struct kshelf_queue_reply *seen;

	struct kshelf_queue_reply reply;
	int tag;
	enum qrig_phase phase;
	struct list_head link;
};

struct qmodel {
	u64 now;
	struct kshelf_config config;
	struct qmodel_entry entries[QMODEL_MAX_ENTRIES];	/* by id */
	unsigned int count;
	u64 last_id;
	u64 last_token;
	u64 last_sequence;
	struct list_head waiters;
	/* Only the counters and settings of these two are kept up. */
	struct kshelf_queue_stats stats;
	struct kshelf_tenant_item tenants[QRIG_CLIENTS];
};

void qmodel_init(struct qmodel *model, u64 now);

/* Any change is to be followed by qmodel_settle(). */
void qmodel_set_time(struct qmodel *model, u64 now);
void qmodel_start(struct qmodel *model, struct qmodel_request *request, bool may_wait);
void qmodel_finish(struct qmodel *model, struct qmodel_request *request, bool delivered);
void qmodel_stop_waiting(struct qmodel *model, struct qmodel_request *request, int why);
void qmodel_close(struct qmodel *model, unsigned int client);
u64 qmodel_flush(struct qmodel *model, u32 flags);
u64 qmodel_retry_all(struct qmodel *model);
void qmodel_set_quota(struct qmodel *model, const struct kshelf_set_quota *change);
void qmodel_settle(struct qmodel *model);

struct kshelf_queue_stats qmodel_stats(struct qmodel *model);
struct kshelf_tenant_item qmodel_tenant(struct qmodel *model, u32 tenant);
__poll_t qmodel_poll(struct qmodel *model, unsigned int client);

#endif
