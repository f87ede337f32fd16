/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cache so naive that it is plainly right: a slot for every key there can be,
 * emptied the moment it expires. It shares no code with the core.
 */
#ifndef KSHELF_KUNIT_CACHE_MODEL_H
#define KSHELF_KUNIT_CACHE_MODEL_H

#include "rig.h"

#define CMODEL_KEYS	16

struct cmodel_slot {
	u32 key_len;

	u64 version;		/* 0 while the key is absent */
	u64 deadline;
	const u8 *value;
	u32 len;
	char sum[24];		/* the value, after an incr */

	u64 token;		/* 0 unless it is claimed */
	u64 lease_end;
	unsigned int claimer;
};

struct cmodel_request {
	struct kshelf_cache_op op;	/* its value is a kernel pointer, and lasts */
	unsigned int key;
	unsigned int client;
	u32 room;
	/* The core's reply, for the versions and tokens that it is free to choose. */
	const struct kshelf_cache_reply *seen;
	struct kshelf_cache_reply reply;
};

struct cmodel {
	u64 now;
	struct kshelf_config config;
	struct cmodel_slot slots[CMODEL_KEYS];
	u64 last_version;
	u64 last_token;
	struct kshelf_cache_stats counts;
};

void cmodel_set_time(struct cmodel *model, u64 now);
void cmodel_close(struct cmodel *model, unsigned int client);
u64 cmodel_flush(struct cmodel *model);
struct kshelf_cache_stats cmodel_stats(const struct cmodel *model);
u64 cmodel_time_left(const struct cmodel *model, const struct cmodel_slot *slot);

/* These two can leave it overfull, since the choice of victims is the core's. */
int cmodel_run(struct cmodel *model, struct cmodel_request *request);
int cmodel_configure(struct cmodel *model, const struct kshelf_config *config);
bool cmodel_overfull(const struct cmodel *model);
bool cmodel_evict(struct cmodel *model, unsigned long keys);

#endif
