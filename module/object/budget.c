// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/vmstat.h>

#include "budget.h"

struct kshelf_usage {
	atomic_long_t bytes;
	atomic_long_t objects;
};

struct kshelf_account {
	struct kshelf_usage usage;
	kuid_t payer;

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
MODULE_PARM_DESC(user_bytes, "Memory for each user but root (default: an eighth of RAM)");

static unsigned long total_bytes = UNSET;
module_param(total_bytes, ulong, 0644);
MODULE_PARM_DESC(total_bytes, "Memory for all users but root together (default: half of RAM)");

static unsigned long user_objects = UNSET;
module_param(user_objects, ulong, 0644);
MODULE_PARM_DESC(user_objects, "Objects for each user but root (default: one per 2 MiB of RAM)");

static unsigned long total_objects = UNSET;
module_param(total_objects, ulong, 0644);
MODULE_PARM_DESC(total_objects, "Objects for all users but root (default: two per MiB of RAM)");

/* Slab cannot use high memory. */
static unsigned long ram_pages(void)
{
	return totalram_pages() - totalhigh_pages();
}

void kshelf_budget_init(void)
{
	unsigned long ram = ram_pages() * PAGE_SIZE;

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

/*
 * Subordinate uids must not multiply a budget, so the user who made the
 * outermost namespace pays. Root's containers are not exempt for being root's.
 */
kuid_t kshelf_payer(const struct cred *cred)
{
	const struct user_namespace *ns = cred->user_ns;

	while (ns->level > 1)
		ns = ns->parent;
	return uid_eq(ns->owner, GLOBAL_ROOT_UID) ? cred->euid : ns->owner;
}

static struct kshelf_account *find_account(kuid_t payer)
{
	struct kshelf_account *account;

	lockdep_assert_held(&accounts_lock);
	hash_for_each_possible(accounts, account, node, __kuid_val(payer)) {
		if (uid_eq(account->payer, payer))
			return account;
	}
	return NULL;
}

/* Sleeps. Returns NULL for root, or an ERR_PTR(). */
struct kshelf_account *kshelf_account_get(kuid_t payer, gfp_t gfp)
{
	struct kshelf_account *account, *fresh;

	if (uid_eq(payer, GLOBAL_ROOT_UID))
		return NULL;

	/* Outside the lock, where one cgroup's reclaim cannot hold up other users. */
	fresh = kzalloc(sizeof(*fresh), gfp);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	fresh->payer = payer;

	mutex_lock(&accounts_lock);
	account = find_account(payer);
	if (!account) {
		swap(account, fresh);
		hash_add(accounts, &account->node, __kuid_val(payer));
	}
	account->refs++;
	mutex_unlock(&accounts_lock);

	kfree(fresh);
	return account;
}

/* Sleeps. */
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

void kshelf_budget_report(const struct cred *cred, struct kshelf_info *info)
{
	struct kshelf_account *account;

	info->user_bytes = READ_ONCE(user_bytes);
	info->total_bytes = READ_ONCE(total_bytes);
	info->user_objects = READ_ONCE(user_objects);
	info->total_objects = READ_ONCE(total_objects);

	mutex_lock(&accounts_lock);
	account = find_account(kshelf_payer(cred));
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

/*
 * Budgets count entries, but one entry can pin a whole slab. The allocator does
 * not say how many are ours, so the machine's own count is the backstop.
 */
static bool slab_overgrown(void)
{
	unsigned long allowed = max(READ_ONCE(total_bytes) / PAGE_SIZE, ram_pages() / 2);

	return global_node_page_state_pages(NR_SLAB_UNRECLAIMABLE_B) > allowed + ram_pages() / 8;
}

u32 kshelf_account_draw(struct kshelf_account *account, long bytes)
{
	if (!account)
		return 0;
	if (!add_within(&account->usage.bytes, bytes, READ_ONCE(user_bytes)))
		return KSHELF_LIMIT_USER_BYTES;
	if (!slab_overgrown() && add_within(&total.bytes, bytes, READ_ONCE(total_bytes)))
		return 0;
	atomic_long_sub(bytes, &account->usage.bytes);
	return KSHELF_LIMIT_TOTAL_BYTES;
}

void kshelf_account_repay(struct kshelf_account *account, long bytes)
{
	if (!account)
		return;
	atomic_long_sub(bytes, &total.bytes);
	atomic_long_sub(bytes, &account->usage.bytes);
}

/* Counts one more object against @account, which the caller keeps alive until the close. */
u32 kshelf_meter_open(struct kshelf_meter *meter, struct kshelf_account *account)
{
	meter->account = account;
	atomic_long_set(&meter->credit, 0);
	if (!account)
		return 0;
	if (!add_within(&account->usage.objects, 1, READ_ONCE(user_objects)))
		return KSHELF_LIMIT_USER_OBJECTS;
	if (add_within(&total.objects, 1, READ_ONCE(total_objects)))
		return 0;
	atomic_long_dec(&account->usage.objects);
	return KSHELF_LIMIT_TOTAL_OBJECTS;
}

void kshelf_meter_close(struct kshelf_meter *meter)
{
	if (!meter->account)
		return;
	kshelf_account_repay(meter->account, atomic_long_read(&meter->credit));
	atomic_long_dec(&total.objects);
	atomic_long_dec(&meter->account->usage.objects);
}

/* The credit has gone below zero by a charge of @bytes: covers the charge or undoes it. */
u32 kshelf_meter_refill(struct kshelf_meter *meter, long bytes)
{
	u32 limit = 0;

	if (!kshelf_account_draw(meter->account, bytes + KSHELF_METER_CHUNK))
		bytes += KSHELF_METER_CHUNK;
	else
		limit = kshelf_account_draw(meter->account, bytes);
	atomic_long_add(bytes, &meter->credit);
	return limit;
}

void kshelf_meter_trim(struct kshelf_meter *meter)
{
	long credit = atomic_long_read(&meter->credit);
	long excess;

	do {
		excess = credit - KSHELF_METER_CHUNK;
		if (excess <= 0)
			return;
	} while (!atomic_long_try_cmpxchg(&meter->credit, &credit, credit - excess));
	kshelf_account_repay(meter->account, excess);
}

/* Returns charged memory for kvfree(), or an ERR_PTR(). The caller uncharges it. */
void *kshelf_meter_zalloc(struct kshelf_meter *meter, size_t size, gfp_t gfp, u32 *limit)
{
	void *memory;

	*limit = kshelf_meter_charge(meter, size);
	if (*limit)
		return ERR_PTR(-ENOBUFS);

	memory = gfpflags_allow_blocking(gfp) ? kvzalloc(size, gfp) : kzalloc(size, gfp);
	if (memory)
		return memory;
	kshelf_meter_uncharge(meter, size);
	return ERR_PTR(-ENOMEM);
}
