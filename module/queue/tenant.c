// SPDX-License-Identifier: GPL-2.0-only
/* Tenants' records and quotas. */
#include <linux/slab.h>

#include "internal.h"

#define QUOTA_FIELDS	(KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES | KSHELF_QUOTA_BEST_PRIORITY)
#define RECORD_BYTES	roundup_pow_of_two(sizeof(struct ksq_tenant))
/* Looked at for each new record past KSHELF_TENANTS_KEPT, so idle ones cannot pile up. */
#define SWEEP_RECORDS	4

static struct ksq_tenant *tenant_of(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_tenant, node);
}

static bool tenant_before(struct rb_node *a, const struct rb_node *b)
{
	return tenant_of(a)->id < tenant_of(b)->id;
}

static struct ksq_tenant *ceiling(struct kshelf_queue *queue, u64 id)
{
	struct rb_node *node = queue->tenants.rb_node;
	struct ksq_tenant *found = NULL;

	while (node) {
		if (tenant_of(node)->id < id) {
			node = node->rb_right;
		} else {
			found = tenant_of(node);
			node = node->rb_left;
		}
	}
	return found;
}

struct ksq_tenant *ksq_tenant_find(struct kshelf_queue *queue, u32 id)
{
	struct ksq_tenant *tenant = ceiling(queue, id);

	if (!tenant || tenant->id != id)
		return NULL;
	queue->recent_tenant = tenant;
	return tenant;
}

static void free_record(struct kshelf_queue *queue, struct ksq_tenant *tenant)
{
	kfree(tenant);
	kshelf_meter_uncharge(&queue->object.meter, RECORD_BYTES);
}

static void forget(struct kshelf_queue *queue, struct ksq_tenant *tenant)
{
	rb_erase(&tenant->node, &queue->tenants);
	queue->tenant_count--;
	queue->recent_tenant = NULL;
	free_record(queue, tenant);
}

static void sweep(struct kshelf_queue *queue)
{
	int i;

	for (i = 0; i < SWEEP_RECORDS && queue->tenant_count >= KSHELF_TENANTS_KEPT; i++) {
		struct ksq_tenant *tenant = ceiling(queue, queue->tenant_sweep);

		queue->tenant_sweep = tenant ? tenant->id + 1 : 0;
		if (tenant && !tenant->entries && !tenant->refs && !tenant->quota.fields)
			forget(queue, tenant);
	}
}

/*
 * Drops the lock to allocate, and returns with it held and the queue in sync.
 * Returns the record, which lasts until the lock is dropped, or an ERR_PTR().
 */
noinline struct ksq_tenant *ksq_tenant_add(struct kshelf_queue *queue, u32 id, u64 now, gfp_t gfp,
					   u32 *limit)
	__must_hold(&queue->object.lock)
{
	struct ksq_tenant *fresh, *tenant;
	int ret;

	ksq_unlock(queue);
	fresh = kshelf_meter_zalloc(&queue->object.meter, RECORD_BYTES, gfp, limit);
	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, gfp);
	if (IS_ERR(fresh))
		return fresh;

	tenant = ret ? ERR_PTR(ret) : ksq_tenant_find(queue, id);
	if (tenant) {
		free_record(queue, fresh);
		return tenant;
	}
	sweep(queue);
	fresh->id = id;
	rb_add(&fresh->node, &queue->tenants, tenant_before);
	queue->tenant_count++;
	return fresh;
}

/* For a queue that nobody can reach any more; without the lock. */
void ksq_tenants_free(struct kshelf_queue *queue)
{
	struct ksq_tenant *tenant, *next;

	rbtree_postorder_for_each_entry_safe(tenant, next, &queue->tenants, node) {
		WARN_ON_ONCE(tenant->refs || tenant->entries || tenant->bytes);
		free_record(queue, tenant);
		cond_resched();
	}
}

static void change_quota(struct kshelf_quota *quota, const struct kshelf_set_quota *change)
{
	const struct kshelf_quota *given = &change->quota;
	u32 kept = quota->fields & ~change->unset & ~given->fields;
	struct kshelf_quota result = { .fields = kept | given->fields };

	if (result.fields & KSHELF_QUOTA_ENTRIES)
		result.entries = (kept & KSHELF_QUOTA_ENTRIES ? quota : given)->entries;
	if (result.fields & KSHELF_QUOTA_BYTES)
		result.bytes = (kept & KSHELF_QUOTA_BYTES ? quota : given)->bytes;
	if (result.fields & KSHELF_QUOTA_BEST_PRIORITY)
		result.best_priority =
			(kept & KSHELF_QUOTA_BEST_PRIORITY ? quota : given)->best_priority;
	*quota = result;
}

static struct kshelf_quota *quota_to_change(struct kshelf_queue *queue,
					    struct kshelf_set_quota *change, u64 now, gfp_t gfp)
{
	struct ksq_tenant *tenant;

	if (change->flags & KSHELF_QUOTA_DEFAULT)
		return &queue->default_quota;
	tenant = ksq_tenant_find(queue, change->tenant) ?:
		 ksq_tenant_add(queue, change->tenant, now, gfp, &change->limit);
	return IS_ERR(tenant) ? ERR_CAST(tenant) : &tenant->quota;
}

int ksq_set_quota(struct kshelf_queue *queue, struct kshelf_set_quota *change, u64 now, gfp_t gfp)
{
	struct kshelf_quota *quota;
	int ret;

	if (change->flags & ~KSHELF_QUOTA_DEFAULT || change->pad || change->quota.pad ||
	    (change->unset | change->quota.fields) & ~QUOTA_FIELDS)
		return -EINVAL;
	change->limit = 0;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, gfp);
	quota = ret ? ERR_PTR(ret) : quota_to_change(queue, change, now, gfp);
	if (!IS_ERR(quota)) {
		change_quota(quota, change);
		ksq_room_changed(queue);
	}
	ksq_unlock(queue);
	return PTR_ERR_OR_ZERO(quota);
}

/* Describes the first tenant from *@cursor on and moves past it, or returns -ENOENT. */
int ksq_tenant_next(struct kshelf_queue *queue, u64 *cursor, u64 now,
		    struct kshelf_tenant_item *item)
{
	struct ksq_tenant *tenant;
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	tenant = ret ? NULL : ceiling(queue, *cursor);
	if (tenant) {
		*item = (struct kshelf_tenant_item){
			.tenant = tenant->id,
			.entries = tenant->entries,
			.bytes = tenant->bytes,
			.refused_full = tenant->refused_full,
			.refused_quota = tenant->refused_quota,
			.quota = tenant->quota,
		};
		*cursor = tenant->id + 1ULL;
	}
	ksq_unlock(queue);
	return tenant ? 0 : ret ?: -ENOENT;
}
