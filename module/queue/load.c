// SPDX-License-Identifier: GPL-2.0-only
/* Putting a listed entry or record back. */
#include "internal.h"

#define ITEM_FLAGS	(KSHELF_PUSH_UNIQUE | KSHELF_REPLY_NOTE_LOST)
/* So that no sum of two of these overflows. */
#define MAX_AGE		(KTIME_MAX / 2)

/* Without the lock. An item must pass this before it is loaded. */
int ksq_check_item(const struct kshelf_queue_item *item, u64 now)
{
	if (item->pad || item->flags & ~ITEM_FLAGS || item->state > KSHELF_FLUSHED ||
	    item->failure > KSHELF_WORKER_DIED ||
	    (item->flags & KSHELF_PUSH_UNIQUE && item->key_len))
		return -EINVAL;
	if (!item->id || (item->id | item->sequence | item->round) > S64_MAX)
		return -EINVAL;
	if (item->len > KSHELF_MAX_VALUE || item->key_len > KSHELF_MAX_KEY ||
	    item->note_len > (item->state == KSHELF_DONE ? KSHELF_MAX_VALUE : KSHELF_MAX_REASON))
		return -EMSGSIZE;
	if (item->age_ns > MAX_AGE || item->ended_ns > MAX_AGE ||
	    !kshelf_duration_fits(item->due_ns, now) || !kshelf_timeout_fits(item->ttl_ns, now))
		return -ERANGE;
	return 0;
}

static u32 key_flags(const struct kshelf_queue_item *item)
{
	return item->key_len ? KSHELF_PUSH_KEY : item->flags & KSHELF_PUSH_UNIQUE;
}

static void fill_entry(struct kshelf_queue *queue, struct ksq_entry *entry,
		       const struct kshelf_queue_item *item)
{
	kshelf_blob_own(&entry->blob);
	entry->id = item->id;
	entry->tenant = item->tenant;
	entry->priority = item->priority;
	entry->pushed_at = kshelf_now(&queue->now) - item->age_ns;
	entry->expires = kshelf_deadline(item->ttl_ns, &queue->now);
	entry->flags = key_flags(item) | (item->flags & KSHELF_REPLY_NOTE_LOST);
	entry->failure = item->failure;
	entry->history.attempts = item->attempts;
	entry->history.status = item->status;
	ksq_place_loaded(queue, entry, item);
	queue->last_id = max(queue->last_id, item->id);
}

/* One that has been delivered, or whose key another has, goes in without its key. */
static void restore_key(struct kshelf_queue *queue, struct ksq_entry *entry,
			const struct kshelf_queue_item *item, const struct ksq_push *push)
{
	bool tried = item->attempts || item->status || item->note_len || item->state == KSHELF_DEAD;

	if (!tried && !ksq_key_find(queue, push))
		ksq_key_add(queue, entry, push->key_hash);
	else
		entry->flags &= ~KSQ_KEY_FLAGS;
}

static void enter_loaded(struct kshelf_queue *queue, struct ksq_entry *entry,
			 const struct kshelf_queue_item *item)
{
	queue->counts.pushed++;
	queue->counts.high_water = max(queue->counts.high_water, queue->entries);
	if (item->state == KSHELF_DELAYED)
		ksq_enter(queue, entry, KSHELF_DELAYED, kshelf_deadline(item->due_ns, &queue->now));
	else
		ksq_enter(queue, entry, item->state == KSHELF_DEAD ? KSHELF_DEAD : KSHELF_READY,
			  KSHELF_FOREVER);
}

/* Takes the pins of @entry and @note if it succeeds. */
static int insert_item(struct kshelf_queue *queue, const struct ksq_call *call,
		       const struct kshelf_queue_item *item, const struct ksq_push *push,
		       struct ksq_entry *entry, struct ksq_note *note, u32 *limit)
{
	int ret = ksq_sync_change(queue, call->now, call->gfp);
	struct ksq_tenant *tenant = NULL;

	if (ret)
		return ret;
	if (!ksq_is_record(item->state))
		tenant = ksq_tenant_get(queue, call, item->tenant, limit);
	if (IS_ERR(tenant))
		return PTR_ERR(tenant);
	if (ksq_index_find(&queue->by_id, item->id) ||
	    ksq_index_find(&queue->records_by_id, item->id)) {
		if (tenant)
			ksq_tenant_put(queue, tenant);
		return -EEXIST;
	}

	fill_entry(queue, entry, item);
	ksq_set_note(queue, entry, note);
	if (!tenant) {
		ksq_record_add(queue, entry, item->state, kshelf_now(&queue->now) - item->ended_ns);
		return 0;
	}
	ksq_admit(queue, entry, tenant);
	queue->bytes += ksq_note_cost(note);
	if (push->key)
		restore_key(queue, entry, item, push);
	enter_loaded(queue, entry, item);
	return 0;
}

int ksq_load(struct kshelf_queue *queue, const struct ksq_call *call,
	     const struct kshelf_queue_item *item, const struct ksq_bytes *bytes, u32 *limit)
{
	struct ksq_push push = { .tenant = item->tenant };
	struct ksq_note *note = NULL;
	struct ksq_entry *entry;
	int ret;

	if (key_flags(item))
		ksq_push_set_key(queue, &push, item->flags, bytes, item->key_len, item->len);

	*limit = 0;
	ksq_lock(queue, call->now);
	entry = ksq_entry_copy(queue, call, bytes, item->key_len,
			       item->state == KSHELF_DONE ? 0 : item->len, limit);
	if (entry && item->note_len)
		note = ksq_note_copy(queue, call, bytes->note, item->note_len, limit);
	ret = *limit ? kshelf_limit_error(*limit) :
		       insert_item(queue, call, item, &push, entry, note, limit);
	if (ret) {
		ksq_put(queue, entry, KSHELF_PIN);
		ksq_put(queue, note, KSHELF_PIN);
	}
	if (*limit)
		kshelf_count_refusal(&queue->object, ret, *limit);
	ksq_unlock(queue);
	return ret;
}
