/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All of an object's memory comes through its meter, which counts it and charges
 * it to the object's owner and to its creator's cgroup, whoever allocates.
 */
#ifndef KSHELF_METER_H
#define KSHELF_METER_H

#include <linux/atomic.h>

#include "budget.h"

/* Needs no lock. */
struct kshelf_meter {
	atomic_long_t bytes;
	struct kshelf_account *user;
	struct kshelf_account *cgroup;	/* that of the tightest limit over @memcg */
	struct mem_cgroup *memcg;
};

/* These two sleep. With @with_cgroup, the current task's cgroup pays. */
int kshelf_meter_open(struct kshelf_meter *meter, kuid_t payer, bool with_cgroup, u32 *limit);
void kshelf_meter_close(struct kshelf_meter *meter);

/* The most that the budget and the cgroup would let the object have, were it alone. */
unsigned long kshelf_meter_ceiling(const struct kshelf_meter *meter);

/* These work in any context. Those that fail set *@limit, to an enum kshelf_limit. */
u32 kshelf_meter_charge(struct kshelf_meter *meter, long bytes);
void kshelf_meter_uncharge(struct kshelf_meter *meter, long bytes);
void *kshelf_meter_get_page(struct kshelf_meter *meter, gfp_t gfp, u32 *limit);
void kshelf_meter_free_page(struct kshelf_meter *meter, void *page);
void *kshelf_meter_zalloc(struct kshelf_meter *meter, size_t size, gfp_t gfp, u32 *limit);
void kshelf_meter_disown(struct kshelf_meter *meter, size_t size);
void kshelf_meter_free(struct kshelf_meter *meter, void *memory, size_t size);

static inline unsigned long kshelf_meter_read(const struct kshelf_meter *meter)
{
	return atomic_long_read(&meter->bytes);
}

#endif
