// SPDX-License-Identifier: GPL-2.0-only
/* Tenants and their quotas. */
#include "internal.h"

#define QUOTA_FIELDS	(KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES | KSHELF_QUOTA_BEST_PRIORITY)
/* What each tenant past KSHELF_TENANTS_KEPT adds to the queue's bytes. */
#define TENANT_COST	sizeof(struct ksq_tenant)

static struct ksq_tenant *tenant_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct ksq_tenant, node);
}

static bool tenant_less(struct rb_node *a, const struct rb_node *b)
{
	return tenant_of(a)->id < tenant_of(b)->id;
}

static bool tenant_below(const struct rb_node *node, const void *id)
{
	return tenant_of(node)->id < *(const u64 *)id;
}

static noinline struct ksq_tenant *tenant_ceiling(struct kshelf_queue *queue, u64 id)
{
	return tenant_of(ksq_tree_ceiling(&queue->tenants, &id, tenant_below));
}

/* The tenant may move or go once the lock is dropped. */
struct ksq_tenant *ksq_tenant_find(struct kshelf_queue *queue, u32 id)
{
	struct ksq_tenant *tenant = queue->recent_tenant;

	if (likely(tenant && tenant->id == id))
		return tenant;
	tenant = tenant_ceiling(queue, id);
	if (!tenant || tenant->id != id)
		return NULL;
	queue->recent_tenant = tenant;
	return tenant;
}

/* The same, with a blank one for a tenant that the queue does not know. */
const struct ksq_tenant *ksq_tenant_peek(struct kshelf_queue *queue, u32 id)
{
	static const struct ksq_tenant newcomer;

	return ksq_tenant_find(queue, id) ?: &newcomer;
}

static struct ksq_tenant *link_tenant(struct kshelf_queue *queue, struct ksq_tenant *tenant, u32 id)
{
	*tenant = (struct ksq_tenant){ .blob = tenant->blob, .id = id };
	kshelf_blob_own(&tenant->blob);
	ksq_tree_add(&queue->tenants, &tenant->node, tenant_less);
	if (++queue->tenant_count > KSHELF_TENANTS_KEPT)
		queue->bytes += TENANT_COST;
	return tenant;
}

static noinline struct ksq_tenant *add_tenant(struct kshelf_queue *queue,
					      const struct ksq_call *call, u32 id, u32 *limit)
{
	struct ksq_tenant *fresh, *tenant;
	u32 met;
	int ret;

	if (!queue->tenant_count)
		return link_tenant(queue, &queue->first_tenant, id);

	fresh = ksq_alloc_slow(queue, call, KSQ_TENANT, sizeof(*fresh), 0, &met);
	ret = ksq_sync_change(queue, call->now, call->gfp);
	tenant = ret ? ERR_PTR(ret) : ksq_tenant_find(queue, id);
	if (tenant) {
		ksq_put(queue, fresh, KSHELF_PIN);
		return tenant;
	}
	if (fresh)
		return link_tenant(queue, fresh, id);
	*limit = met;
	return ERR_PTR(kshelf_limit_error(met));
}

/*
 * After ksq_sync_change(), which it does again if it drops the lock. Returns an ERR_PTR(),
 * or a tenant that the caller must give an entry or pass to ksq_tenant_put().
 */
struct ksq_tenant *ksq_tenant_get(struct kshelf_queue *queue, const struct ksq_call *call, u32 id,
				  u32 *limit)
{
	return ksq_tenant_find(queue, id) ?: add_tenant(queue, call, id, limit);
}

noinline void ksq_tenant_forget(struct kshelf_queue *queue, struct ksq_tenant *tenant)
{
	ksq_tree_erase(&queue->tenants, &tenant->node);
	queue->recent_tenant = NULL;
	if (queue->tenant_count-- > KSHELF_TENANTS_KEPT)
		queue->bytes -= TENANT_COST;
	if (tenant != &queue->first_tenant)
		ksq_put(queue, tenant, KSHELF_OWNED);
}

void ksq_tenant_put(struct kshelf_queue *queue, struct ksq_tenant *tenant)
{
	if (unlikely(queue->tenant_count > KSHELF_TENANTS_KEPT) && !tenant->entries &&
	    !tenant->dead && !tenant->quota.fields)
		ksq_tenant_forget(queue, tenant);
}

static const struct kshelf_quota *quota_for(const struct kshelf_queue *queue,
					    const struct ksq_tenant *tenant, u32 field)
{
	if (likely(!(tenant->quota.fields | queue->default_quota.fields)))
		return NULL;
	if (tenant->quota.fields & field)
		return &tenant->quota;
	return queue->default_quota.fields & field ? &queue->default_quota : NULL;
}

bool ksq_priority_allowed(const struct kshelf_queue *queue, const struct ksq_client *client,
			  const struct ksq_tenant *tenant, s64 priority)
{
	const struct kshelf_quota *quota = quota_for(queue, tenant, KSHELF_QUOTA_BEST_PRIORITY);

	return quota ? priority >= quota->best_priority : priority >= 0 || client->any_priority;
}

/* Which quota, if any, that many more entries and bytes would break. */
u32 ksq_quota_broken(const struct kshelf_queue *queue, const struct ksq_tenant *tenant,
		     u64 entries, u64 bytes)
{
	const struct kshelf_quota *quota = quota_for(queue, tenant, KSHELF_QUOTA_ENTRIES);

	if (quota && entries && tenant->entries + entries > quota->entries)
		return KSHELF_LIMIT_QUOTA_ENTRIES;
	quota = quota_for(queue, tenant, KSHELF_QUOTA_BYTES);
	return quota && tenant->bytes + bytes > quota->bytes ? KSHELF_LIMIT_QUOTA_BYTES : 0;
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

static int change_tenant_quota(struct kshelf_queue *queue, const struct ksq_call *call,
			       struct kshelf_set_quota *change)
{
	struct ksq_tenant *tenant = ksq_tenant_get(queue, call, change->tenant, &change->limit);

	if (IS_ERR(tenant))
		return PTR_ERR(tenant);
	change_quota(&tenant->quota, change);
	ksq_tenant_put(queue, tenant);
	return 0;
}

int ksq_set_quota(struct kshelf_queue *queue, struct kshelf_set_quota *change, u64 now, gfp_t gfp)
{
	const struct ksq_call call = { .now = now, .gfp = gfp };
	int ret;

	if (change->flags & ~KSHELF_QUOTA_DEFAULT || change->pad || change->quota.pad ||
	    (change->unset | change->quota.fields) & ~QUOTA_FIELDS)
		return -EINVAL;
	change->limit = 0;

	ksq_lock(queue, now);
	ret = ksq_sync_change(queue, now, gfp);
	if (!ret && change->flags & KSHELF_QUOTA_DEFAULT)
		change_quota(&queue->default_quota, change);
	else if (!ret)
		ret = change_tenant_quota(queue, &call, change);
	if (!ret)
		ksq_quotas_changed(queue, now);
	ksq_unlock(queue);
	return ret;
}

/* Describes the first tenant from *@cursor on and moves past it, or returns -ENOENT. */
int ksq_tenant_next(struct kshelf_queue *queue, u64 *cursor, u64 now,
		    struct kshelf_tenant_item *item)
{
	struct ksq_tenant *tenant;
	int ret;

	ksq_lock(queue, now);
	ret = ksq_sync(queue, now, GFP_KERNEL);
	tenant = ret ? NULL : tenant_ceiling(queue, *cursor);
	if (tenant) {
		*item = (struct kshelf_tenant_item){
			.tenant = tenant->id,
			.entries = tenant->entries,
			.bytes = tenant->bytes,
			.refused_full = tenant->refused_full,
			.refused_quota = tenant->refused_quota,
			.quota = tenant->quota,
			.refused_memory = tenant->refused_memory,
		};
		*cursor = tenant->id + 1ULL;
	}
	ksq_unlock(queue);
	return tenant ? 0 : ret ?: -ENOENT;
}
