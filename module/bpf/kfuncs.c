// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel API as kfuncs. <kshelf_bpf.h> documents them.
 *
 * The verifier proves that no pointer is NULL, that each leads to memory of the
 * program's own, and that an argument named *__sz is within that memory. The
 * memory may be a map's, which other CPUs can write, so each field is read once.
 */
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "bpf.h"
#include "../api/api.h"

/* Packets from strangers must neither drain the atomic reserves nor fill the log. */
#define KFUNC_GFP	(GFP_NOWAIT | __GFP_NOWARN)

/* Kernels that lack the flag check every kfunc's arguments so. */
#ifndef KF_TRUSTED_ARGS
#define KF_TRUSTED_ARGS	0
#endif

static struct kshelf_handle *find_handle(u64 ticket, enum kshelf_kind kind, u32 rights)
{
	struct kshelf_handle *handle;

	/*
	 * Netpoll transmits with interrupts off, and a stacked device takes it through tc.
	 * It may have interrupted the holder of an object's lock, which blocks only softirqs.
	 */
	if (irqs_disabled())
		return ERR_PTR(-EDEADLK);

	handle = kshelf_ticket_find(ticket);
	if (!handle)
		return ERR_PTR(-EBADF);
	if (handle->kind != kind)
		return ERR_PTR(-EPROTOTYPE);
	return kshelf_need(handle, rights) ? ERR_PTR(-EACCES) : handle;
}

static struct kshelf_cache *find_cache(u64 ticket, u32 rights)
{
	struct kshelf_handle *handle = find_handle(ticket, KSHELF_CACHE, rights);

	return IS_ERR(handle) ? ERR_CAST(handle) : ksc_of(handle->object);
}

static __bpf_kfunc int bpf_kshelf_cache_get(u64 ticket, const void *key, u32 key__sz, void *buf,
					    u32 buf__sz)
{
	struct kshelf_cache *cache;

	guard(rcu)();
	cache = find_cache(ticket, KSHELF_READ);
	if (IS_ERR(cache))
		return PTR_ERR(cache);
	return kshelf_cache_get(cache, key, key__sz, buf, buf__sz);
}

static __bpf_kfunc int bpf_kshelf_cache_set(const struct kshelf_bpf_store *store, const void *key,
					    u32 key__sz, const void *value, u32 value__sz)
{
	struct kshelf_cache *cache;

	if (store->pad)
		return -EINVAL;

	guard(rcu)();
	cache = find_cache(store->ticket, KSHELF_WRITE);
	if (IS_ERR(cache))
		return PTR_ERR(cache);
	return kshelf_cache_set(cache, key, key__sz, value, value__sz, store->ttl_ns, store->flags,
				KFUNC_GFP);
}

static __bpf_kfunc int bpf_kshelf_cache_incr(const struct kshelf_bpf_store *store, const void *key,
					     u32 key__sz, s64 delta, s64 *sum)
{
	struct kshelf_cache *cache;

	if (store->flags || store->pad)
		return -EINVAL;

	guard(rcu)();
	cache = find_cache(store->ticket, KSHELF_READ | KSHELF_WRITE);
	if (IS_ERR(cache))
		return PTR_ERR(cache);
	return kshelf_cache_incr(cache, key, key__sz, delta, store->ttl_ns, sum, KFUNC_GFP);
}

static __bpf_kfunc int bpf_kshelf_cache_delete(u64 ticket, const void *key, u32 key__sz)
{
	struct kshelf_cache *cache;

	guard(rcu)();
	cache = find_cache(ticket, KSHELF_WRITE);
	if (IS_ERR(cache))
		return PTR_ERR(cache);
	return kshelf_cache_delete(cache, key, key__sz);
}

/* A module pushes as root. A program has the handle's tenant, quota and priorities. */
static __bpf_kfunc int bpf_kshelf_queue_push(u64 ticket, s64 priority, const void *value,
					     u32 value__sz)
{
	struct kshelf_handle *handle;

	guard(rcu)();
	handle = find_handle(ticket, KSHELF_QUEUE, KSHELF_WRITE);
	if (IS_ERR(handle))
		return PTR_ERR(handle);
	return kshelf_api_push(ksq_of(handle->object), &handle->queue, priority, value, value__sz,
			       NULL, KFUNC_GFP);
}

static __bpf_kfunc int bpf_kshelf_queue_pop(u64 ticket, void *buf, u32 buf__sz)
{
	struct kshelf_handle *handle;

	guard(rcu)();
	handle = find_handle(ticket, KSHELF_QUEUE, KSHELF_READ);
	if (IS_ERR(handle))
		return PTR_ERR(handle);
	return kshelf_queue_pop(ksq_of(handle->object), buf, buf__sz, 0, KFUNC_GFP);
}

BTF_KFUNCS_START(kshelf_kfunc_ids)
BTF_ID_FLAGS(func, bpf_kshelf_cache_get, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_kshelf_cache_set, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_kshelf_cache_incr, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_kshelf_cache_delete, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_kshelf_queue_push, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_kshelf_queue_pop, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(kshelf_kfunc_ids)

static const struct btf_kfunc_id_set kfuncs = { .owner = THIS_MODULE, .set = &kshelf_kfunc_ids };

/* A program can call them once the module is live, and pins the module while it is loaded. */
static int __init register_kfuncs(void)
{
	/* Registering would succeed, and do nothing, in a module that was stripped of its BTF. */
	if (!THIS_MODULE->btf_data_size)
		return -ENODATA;
	return kshelf_tickets_init() ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &kfuncs) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_SCHED_CLS, &kfuncs);
}

u32 __init kshelf_bpf_init(void)
{
	int ret = register_kfuncs();

	if (ret)
		pr_warn("kshelf: no BPF kfuncs: cannot register them with the module's BTF: %pe\n",
			ERR_PTR(ret));
	return ret ? 0 : KSHELF_FEATURE_BPF;
}
