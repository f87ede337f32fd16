/* SPDX-License-Identifier: GPL-2.0-only */
/* Bounds on what each user, all users together, and the objects of a cgroup can take. */
#ifndef KSHELF_BUDGET_H
#define KSHELF_BUDGET_H

#include <linux/kshelf.h>

/* For a process: charged to a cgroup, and failing rather than waking the OOM killer. */
#define KSHELF_GFP_USER		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* What a user, or a cgroup, has taken. NULL stands for a user whom nothing bounds. */
struct kshelf_account;
struct mem_cgroup;

void kshelf_budget_init(void);
void kshelf_budget_exit(void);
void kshelf_budget_report(struct kshelf_info *info);
unsigned long kshelf_user_budget(void);

/* The user whose budget the current task draws on, or INVALID_UID if it is exempt. */
kuid_t kshelf_current_payer(void);

/* These sleep. They return an account, NULL or an ERR_PTR(). */
struct kshelf_account *kshelf_user_account_get(kuid_t payer);
struct kshelf_account *kshelf_cgroup_account_get(const struct mem_cgroup *memcg);
void kshelf_account_put(struct kshelf_account *account);

/* These work in any context. Those that can refuse return the enum kshelf_limit met, or 0. */
u32 kshelf_account_draw(struct kshelf_account *user, long bytes);
void kshelf_account_repay(struct kshelf_account *user, long bytes);
u32 kshelf_account_add_object(struct kshelf_account *user);
void kshelf_account_remove_object(struct kshelf_account *user);
u32 kshelf_cgroup_account_draw(struct kshelf_account *cgroup, long bytes, unsigned long limit);
void kshelf_cgroup_account_repay(struct kshelf_account *cgroup, long bytes);

/* The error of a call that has met @limit, a budget's or a limit of memory. */
static inline int kshelf_limit_error(u32 limit)
{
	return limit == KSHELF_LIMIT_CGROUP || limit == KSHELF_LIMIT_MEMORY ? -ENOMEM : -ENOBUFS;
}

#endif
