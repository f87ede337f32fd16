/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue so naive that it is plainly right: an array, searched in full for
 * every question. It shares no code with the core.
 */
#ifndef KSHELF_KUNIT_QUEUE_MODEL_H
#define KSHELF_KUNIT_QUEUE_MODEL_H

#include "queue_rig.h"

#define QMODEL_MAX_ENTRIES	12
#define QMODEL_MAX_RECORDS	32
#define QMODEL_WATCHES		3

/* A value, a key or a note, as rig_value() makes them. */
struct qmodel_bytes {
	u32 len;
	u8 tag;
};

/* An entry or a record */
struct qmodel_entry {
	u64 id;
	s64 priority;
	u64 sequence;
	u64 round;
	u64 pushed_at;
	u64 due;		/* the end of its delay or lease; of a record, when it ended */
	u64 expires;
	u64 changed;		/* counts changes of state, and so orders those at one time */
	u64 delivered;		/* the same, of its last delivery */
	u64 token;
	enum kshelf_state state;
	enum kshelf_failure failure;
	u32 tenant;
	u32 client;
	u32 process;
	u32 attempts;
	s32 status;
	u32 key_flags;		/* while it has its key */
	struct qmodel_bytes key, value, note;
	bool note_lost;
	bool round_begun;
	bool copying;		/* reserved, but not yet delivered */
};

struct qmodel_request {
	struct kshelf_queue_op op;
	unsigned int client;
	unsigned int process;
	u32 room;

	struct kshelf_queue_reply reply;
	int tag;
	enum qrig_phase phase;
	struct list_head link;
};

struct qmodel {
	u64 now;
	struct kshelf_config config;
	struct qmodel_entry entries[QMODEL_MAX_ENTRIES + QMODEL_MAX_RECORDS];	/* by id */
	unsigned int count;
	u64 changes;
	u64 last_token;
	u64 last_sequence;
	u64 last_round;
	u64 first_push_at;
	struct list_head waiters;
	struct {
		u64 id;
		bool over;
	} watches[QMODEL_WATCHES];
	/* Only the counters and settings of these two are kept up. */
	struct kshelf_queue_stats stats;
	struct kshelf_tenant_item tenants[QRIG_CLIENTS];
};

static inline struct qmodel_entry *qmodel_end(struct qmodel *model)
{
	return model->entries + model->count;
}

static inline bool qmodel_is_record(const struct qmodel_entry *entry)
{
	return entry->state > KSHELF_DEAD;
}

/* queue_model_state.c: the entries, their order, and what time does to them */
void qmodel_init(struct qmodel *model, u64 now);
struct qmodel_entry *qmodel_find(struct qmodel *model, u64 id);
u64 qmodel_cost(const struct qmodel_entry *entry);
u64 qmodel_note_cost(struct qmodel_bytes note);
u64 qmodel_record_room(struct qmodel *model);
struct kshelf_queue_stats qmodel_stats(struct qmodel *model);
struct kshelf_tenant_item qmodel_tenant(struct qmodel *model, u32 tenant);
bool qmodel_leaves_before(struct qmodel *model, const struct qmodel_entry *a,
			  const struct qmodel_entry *b);
struct qmodel_entry *qmodel_best(struct qmodel *model);
u64 qmodel_next_sequence(struct qmodel *model);
void qmodel_join_round(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state);
void qmodel_take_turn(struct qmodel *model, const struct qmodel_entry *entry);
void qmodel_enter(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state);
void qmodel_remove(struct qmodel *model, struct qmodel_entry *entry);
void qmodel_finish_off(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state);
void qmodel_offer(struct qmodel *model, struct qmodel_entry *entry, u64 delay);
bool qmodel_fail(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_failure failure,
		 u64 delay, bool fatal);
void qmodel_set_time(struct qmodel *model, u64 now);

/* queue_model_push.c */
void qmodel_set_quota(struct qmodel *model, const struct kshelf_set_quota *change);
struct kshelf_quota qmodel_quota(struct qmodel *model, unsigned int client, u32 tenant);
u32 qmodel_tenant_of(const struct qmodel_request *request);
bool qmodel_has_room(struct qmodel *model, unsigned int client);
int qmodel_push(struct qmodel *model, struct qmodel_request *request);

/* queue_model.c. Any change is to be followed by qmodel_settle(). */
void qmodel_start(struct qmodel *model, struct qmodel_request *request, bool may_wait);
bool qmodel_finish(struct qmodel *model, struct qmodel_request *request, bool copied);
void qmodel_stop_waiting(struct qmodel *model, struct qmodel_request *request, int why);
void qmodel_close(struct qmodel *model, unsigned int client, int process);
u64 qmodel_flush(struct qmodel *model, u32 flags);
u64 qmodel_retry_all(struct qmodel *model);
void qmodel_settle(struct qmodel *model);
__poll_t qmodel_poll(struct qmodel *model, unsigned int client);

#endif
