/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory cgroup that pays for an object. NULL stands for none. */
#ifndef KSHELF_CGROUP_H
#define KSHELF_CGROUP_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#ifdef CONFIG_MEMCG

/*
 * The cgroup, of @memcg and its ancestors, with the lowest limit. One that has
 * been removed keeps its limit, but its parent is charged in its place.
 */
static inline struct mem_cgroup *kshelf_cgroup_tightest(struct mem_cgroup *memcg,
							unsigned long *bytes)
{
	unsigned long least = min_t(unsigned long, PAGE_COUNTER_MAX, ULONG_MAX / PAGE_SIZE);
	struct mem_cgroup *tightest = memcg;

	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		unsigned long pages = READ_ONCE(memcg->memory.max);

		if (pages < least && !percpu_ref_is_dying(&memcg->css.refcnt)) {
			least = pages;
			tightest = memcg;
		}
	}
	*bytes = least * PAGE_SIZE;
	return tightest;
}

/* Whether a cgroup's limit explains why an allocation of @bytes has failed. */
static inline bool kshelf_cgroup_full(struct mem_cgroup *memcg, size_t bytes)
{
	/* Each CPU charges ahead by a batch, which the failure may just have returned. */
	unsigned long pages = PFN_UP(bytes) + MEMCG_CHARGE_BATCH * num_online_cpus();

	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		if (page_counter_read(&memcg->memory) + pages > READ_ONCE(memcg->memory.max))
			return true;
	}
	return false;
}

#else

static inline struct mem_cgroup *kshelf_cgroup_tightest(struct mem_cgroup *memcg,
							unsigned long *bytes)
{
	*bytes = ULONG_MAX;
	return NULL;
}

static inline bool kshelf_cgroup_full(struct mem_cgroup *memcg, size_t bytes)
{
	return false;
}

#endif
#endif
