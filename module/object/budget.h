/* SPDX-License-Identifier: GPL-2.0-only */
/* Bounds on what each user, and all users but root together, can take. */
#ifndef KSHELF_BUDGET_H
#define KSHELF_BUDGET_H

#include <linux/atomic.h>
#include <linux/cred.h>
#include <linux/kshelf.h>
#include <linux/sizes.h>

/* A user's use. NULL stands for root, whom nothing bounds. */
struct kshelf_account;

/* An object's prepaid share of an account, so that its hot path touches nothing shared. */
struct kshelf_meter {
	struct kshelf_account *account;
	atomic_long_t credit;
	void *spare_pieces;	/* that it has paid for; see kshelf_pieces_spare() */
};

#define KSHELF_METER_CHUNK	SZ_32K

void kshelf_budget_init(void);
void kshelf_budget_exit(void);
void kshelf_budget_report(const struct cred *cred, struct kshelf_info *info);

kuid_t kshelf_payer(const struct cred *cred);
struct kshelf_account *kshelf_account_get(kuid_t payer, gfp_t gfp);
void kshelf_account_put(struct kshelf_account *account);

/* These work in any context. Those that can refuse return the enum kshelf_limit met, or 0. */
u32 kshelf_account_draw(struct kshelf_account *account, long bytes);
void kshelf_account_repay(struct kshelf_account *account, long bytes);
u32 kshelf_meter_open(struct kshelf_meter *meter, struct kshelf_account *account);
void kshelf_meter_close(struct kshelf_meter *meter);
u32 kshelf_meter_refill(struct kshelf_meter *meter, long bytes);
void kshelf_meter_trim(struct kshelf_meter *meter);

static inline u32 kshelf_meter_charge(struct kshelf_meter *meter, long bytes)
{
	if (!meter->account || likely(atomic_long_sub_return(bytes, &meter->credit) >= 0))
		return 0;
	return kshelf_meter_refill(meter, bytes);
}

/* For memory that exists already and is about to be freed. */
static inline void kshelf_meter_overdraw(struct kshelf_meter *meter, long bytes)
{
	if (meter->account)
		atomic_long_sub(bytes, &meter->credit);
}

static inline void kshelf_meter_uncharge(struct kshelf_meter *meter, long bytes)
{
	if (meter->account &&
	    atomic_long_add_return(bytes, &meter->credit) > 2 * KSHELF_METER_CHUNK)
		kshelf_meter_trim(meter);
}

void *kshelf_meter_zalloc(struct kshelf_meter *meter, size_t size, gfp_t gfp, u32 *limit);

#endif
