// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/hashtable.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "budget.h"

struct kshelf_usage {
	atomic_long_t bytes;
	atomic_long_t objects;
};

struct kshelf_account {
	struct kshelf_usage usage;
	kuid_t payer;
	const struct mem_cgroup *memcg;	/* in place of a payer */

	/* Under accounts_lock */
	struct hlist_node node;
	unsigned long refs;
};

static DEFINE_MUTEX(accounts_lock);
static DEFINE_HASHTABLE(accounts, 6);
static struct kshelf_usage total;

#define UNSET	ULONG_MAX

static unsigned long user_bytes = UNSET;
module_param(user_bytes, ulong, 0644);
MODULE_PARM_DESC(user_bytes, "Memory for each user (default: an eighth of RAM)");

static unsigned long total_bytes = UNSET;
module_param(total_bytes, ulong, 0644);
MODULE_PARM_DESC(total_bytes, "Memory for all users together (default: half of RAM)");

static unsigned long user_objects = UNSET;
module_param(user_objects, ulong, 0644);
MODULE_PARM_DESC(user_objects, "Objects for each user (default: one per 2 MiB of RAM)");

static unsigned long total_objects = UNSET;
module_param(total_objects, ulong, 0644);
MODULE_PARM_DESC(total_objects, "Objects for all users together (default: two per MiB of RAM)");

void kshelf_budget_init(void)
{
	/* Entries cannot be in high memory. */
	unsigned long ram = (totalram_pages() - totalhigh_pages()) * PAGE_SIZE;

	if (user_bytes == UNSET)
		user_bytes = ram / 8;
	if (total_bytes == UNSET)
		total_bytes = ram / 2;
	if (user_objects == UNSET)
		user_objects = ram / SZ_2M;
	if (total_objects == UNSET)
		total_objects = ram / SZ_512K;
}

void kshelf_budget_exit(void)
{
	WARN_ON(!hash_empty(accounts));
}

unsigned long kshelf_user_budget(void)
{
	return min(READ_ONCE(user_bytes), READ_ONCE(total_bytes));
}

/*
 * Subordinate uids must not multiply a budget, so the user who made the outermost
 * namespace pays. In a namespace that root made, each uid pays for itself.
 */
kuid_t kshelf_current_payer(void)
{
	const struct user_namespace *ns = current_user_ns();

	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE))
		return INVALID_UID;
	while (ns->level > 1)
		ns = ns->parent;
	return uid_eq(ns->owner, GLOBAL_ROOT_UID) ? current_euid() : ns->owner;
}

static unsigned long hash_key(kuid_t payer, const struct mem_cgroup *memcg)
{
	return __kuid_val(payer) + (unsigned long)memcg;
}

static struct kshelf_account *find_account(kuid_t payer, const struct mem_cgroup *memcg)
{
	struct kshelf_account *account;

	lockdep_assert_held(&accounts_lock);
	hash_for_each_possible(accounts, account, node, hash_key(payer, memcg)) {
		if (uid_eq(account->payer, payer) && account->memcg == memcg)
			return account;
	}
	return NULL;
}

static struct kshelf_account *get_account(kuid_t payer, const struct mem_cgroup *memcg)
{
	struct kshelf_account *account, *fresh;

	/* Outside the lock, where one cgroup's reclaim cannot hold up other users. */
	fresh = kzalloc(sizeof(*fresh), KSHELF_GFP_USER);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	fresh->payer = payer;
	fresh->memcg = memcg;

	mutex_lock(&accounts_lock);
	account = find_account(payer, memcg);
	if (!account) {
		swap(account, fresh);
		hash_add(accounts, &account->node, hash_key(payer, memcg));
	}
	account->refs++;
	mutex_unlock(&accounts_lock);

	kfree(fresh);
	return account;
}

struct kshelf_account *kshelf_user_account_get(kuid_t payer)
{
	return uid_valid(payer) ? get_account(payer, NULL) : NULL;
}

/* The caller keeps @memcg alive for as long as it has the account. */
struct kshelf_account *kshelf_cgroup_account_get(const struct mem_cgroup *memcg)
{
	return memcg ? get_account(INVALID_UID, memcg) : NULL;
}

void kshelf_account_put(struct kshelf_account *account)
{
	if (!account)
		return;

	mutex_lock(&accounts_lock);
	if (!--account->refs) {
		WARN_ON(atomic_long_read(&account->usage.bytes) ||
			atomic_long_read(&account->usage.objects));
		hash_del(&account->node);
		kfree(account);
	}
	mutex_unlock(&accounts_lock);
}

void kshelf_budget_report(struct kshelf_info *info)
{
	struct kshelf_account *account;

	info->user_bytes = READ_ONCE(user_bytes);
	info->total_bytes = READ_ONCE(total_bytes);
	info->user_objects = READ_ONCE(user_objects);
	info->total_objects = READ_ONCE(total_objects);

	mutex_lock(&accounts_lock);
	account = find_account(kshelf_current_payer(), NULL);
	info->used_bytes = account ? atomic_long_read(&account->usage.bytes) : 0;
	info->used_objects = account ? atomic_long_read(&account->usage.objects) : 0;
	mutex_unlock(&accounts_lock);
}

/* Never overshoots, so that one user's refusal cannot cause another's. */
static bool add_within(atomic_long_t *counter, long amount, unsigned long limit)
{
	long old = atomic_long_read(counter);

	do {
		if ((unsigned long)old + amount > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(counter, &old, old + amount));
	return true;
}

u32 kshelf_account_draw(struct kshelf_account *user, long bytes)
{
	if (!user)
		return 0;
	if (!add_within(&user->usage.bytes, bytes, READ_ONCE(user_bytes)))
		return KSHELF_LIMIT_USER_BYTES;
	if (add_within(&total.bytes, bytes, READ_ONCE(total_bytes)))
		return 0;
	atomic_long_sub(bytes, &user->usage.bytes);
	return KSHELF_LIMIT_TOTAL_BYTES;
}

void kshelf_account_repay(struct kshelf_account *user, long bytes)
{
	if (!user)
		return;
	atomic_long_sub(bytes, &total.bytes);
	atomic_long_sub(bytes, &user->usage.bytes);
}

u32 kshelf_account_add_object(struct kshelf_account *user)
{
	if (!user)
		return 0;
	if (!add_within(&user->usage.objects, 1, READ_ONCE(user_objects)))
		return KSHELF_LIMIT_USER_OBJECTS;
	if (add_within(&total.objects, 1, READ_ONCE(total_objects)))
		return 0;
	atomic_long_dec(&user->usage.objects);
	return KSHELF_LIMIT_TOTAL_OBJECTS;
}

void kshelf_account_remove_object(struct kshelf_account *user)
{
	if (!user)
		return;
	atomic_long_dec(&total.objects);
	atomic_long_dec(&user->usage.objects);
}

/*
 * Nothing can reclaim an object's memory. Were objects to fill their cgroup, its
 * next page fault would wake the OOM killer, even in a process that drains them.
 * So they leave some of the cgroup's @limit to its processes.
 */
u32 kshelf_cgroup_account_draw(struct kshelf_account *cgroup, long bytes, unsigned long limit)
{
	unsigned long headroom = min_t(unsigned long, limit / 4, SZ_256M);

	if (!cgroup || add_within(&cgroup->usage.bytes, bytes, limit - headroom))
		return 0;
	return KSHELF_LIMIT_CGROUP;
}

void kshelf_cgroup_account_repay(struct kshelf_account *cgroup, long bytes)
{
	if (cgroup)
		atomic_long_sub(bytes, &cgroup->usage.bytes);
}
