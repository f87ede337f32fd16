// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "cgroup.h"
#include "meter.h"

int kshelf_meter_open(struct kshelf_meter *meter, kuid_t payer, bool with_cgroup, u32 *limit)
{
	unsigned long bytes;

	atomic_long_set(&meter->bytes, 0);
	meter->memcg = with_cgroup ? get_mem_cgroup_from_mm(current->mm) : NULL;

	*limit = KSHELF_LIMIT_MEMORY;
	meter->cgroup = kshelf_cgroup_account_get(kshelf_cgroup_tightest(meter->memcg, &bytes));
	if (IS_ERR(meter->cgroup))
		goto put_memcg;
	meter->user = kshelf_user_account_get(payer);
	if (IS_ERR(meter->user))
		goto put_cgroup;
	*limit = kshelf_account_add_object(meter->user);
	if (!*limit)
		return 0;

	kshelf_account_put(meter->user);
put_cgroup:
	kshelf_account_put(meter->cgroup);
put_memcg:
	mem_cgroup_put(meter->memcg);
	return kshelf_limit_error(*limit);
}

void kshelf_meter_close(struct kshelf_meter *meter)
{
	WARN_ON_ONCE(kshelf_meter_read(meter));
	kshelf_account_remove_object(meter->user);
	kshelf_account_put(meter->user);
	kshelf_account_put(meter->cgroup);
	mem_cgroup_put(meter->memcg);
}

static unsigned long cgroup_limit(const struct kshelf_meter *meter)
{
	unsigned long bytes;

	kshelf_cgroup_tightest(meter->memcg, &bytes);
	return bytes;
}

unsigned long kshelf_meter_ceiling(const struct kshelf_meter *meter)
{
	return min(cgroup_limit(meter), meter->user ? kshelf_user_budget() : ULONG_MAX);
}

u32 kshelf_meter_charge(struct kshelf_meter *meter, long bytes)
{
	u32 limit = kshelf_account_draw(meter->user, bytes);

	if (limit)
		return limit;
	limit = kshelf_cgroup_account_draw(meter->cgroup, bytes, cgroup_limit(meter));
	if (limit)
		kshelf_account_repay(meter->user, bytes);
	else
		atomic_long_add(bytes, &meter->bytes);
	return limit;
}

void kshelf_meter_uncharge(struct kshelf_meter *meter, long bytes)
{
	atomic_long_sub(bytes, &meter->bytes);
	kshelf_cgroup_account_repay(meter->cgroup, bytes);
	kshelf_account_repay(meter->user, bytes);
}

static void *allocate(struct kshelf_meter *meter, void *(*allocator)(size_t size, gfp_t gfp),
		      size_t size, gfp_t gfp, u32 *limit)
{
	struct mem_cgroup *own;
	void *memory;

	*limit = kshelf_meter_charge(meter, size);
	if (*limit)
		return NULL;

	gfp |= __GFP_NOWARN;
	gfp = meter->memcg ? gfp | __GFP_ACCOUNT : gfp & ~__GFP_ACCOUNT;
	/* A module's GFP_KERNEL must not wake the OOM killer in a user's cgroup. */
	if (meter->memcg && gfpflags_allow_blocking(gfp))
		gfp |= __GFP_RETRY_MAYFAIL;

	own = set_active_memcg(meter->memcg);
	memory = allocator(size, gfp);
	set_active_memcg(own);
	if (memory)
		return memory;

	kshelf_meter_uncharge(meter, size);
	*limit = kshelf_cgroup_full(meter->memcg, size) ? KSHELF_LIMIT_CGROUP : KSHELF_LIMIT_MEMORY;
	return NULL;
}

static void *get_page_of(size_t size, gfp_t gfp)
{
	return (void *)__get_free_page(gfp);
}

void *kshelf_meter_get_page(struct kshelf_meter *meter, gfp_t gfp, u32 *limit)
{
	return allocate(meter, get_page_of, PAGE_SIZE, gfp, limit);
}

void kshelf_meter_free_page(struct kshelf_meter *meter, void *page)
{
	free_page((unsigned long)page);
	kshelf_meter_uncharge(meter, PAGE_SIZE);
}

static size_t real_size(size_t size)
{
	return size > PAGE_SIZE ? PAGE_ALIGN(size) : roundup_pow_of_two(size);
}

/* kvzalloc() would round a large size up to a power of two, where it can find one. */
static void *zalloc(size_t size, gfp_t gfp)
{
	return size > PAGE_SIZE ? __vmalloc(size, gfp | __GFP_ZERO) : kzalloc(size, gfp);
}

/* More than a page comes from vmalloc, for which @gfp must allow sleeping. */
void *kshelf_meter_zalloc(struct kshelf_meter *meter, size_t size, gfp_t gfp, u32 *limit)
{
	return allocate(meter, zalloc, real_size(size), gfp, limit);
}

/* For memory from kshelf_meter_zalloc() that the caller is about to kvfree(). */
void kshelf_meter_disown(struct kshelf_meter *meter, size_t size)
{
	kshelf_meter_uncharge(meter, real_size(size));
}

/* @memory may be NULL. Sleeps if @size is more than a page. */
void kshelf_meter_free(struct kshelf_meter *meter, void *memory, size_t size)
{
	if (!memory)
		return;
	kvfree(memory);
	kshelf_meter_disown(meter, size);
}
