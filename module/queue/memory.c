// SPDX-License-Identifier: GPL-2.0-only
/* Entries, notes and tenants in the queue's heap. */
#include "internal.h"

/* Any longer, and rounding could take a queue past 1.25 times its max_bytes. */
static_assert(sizeof(struct ksq_entry) <= KSHELF_QUEUE_OVERHEAD + 8);

noinline void *ksq_alloc_slow(struct kshelf_queue *queue, const struct ksq_call *call,
			      enum ksq_blob_type type, size_t head, u32 size, u32 *limit)
{
	struct kshelf_blob *blob;

	do {
		u32 met = 0;

		/* The heap drops the lock without serving waiters, and others then use @now. */
		ksq_relock(queue, call->now, call->gfp);
		blob = kshelf_blob_alloc_slow(&queue->object.heap, type, head, size, call->gfp,
					      &met);
		queue->now = call->now;
		*limit = blob ? 0 : met;
	} while (!blob && !queue->object.freezer && ksq_records_give_way(queue));
	return blob;
}

static __always_inline void *alloc(struct kshelf_queue *queue, const struct ksq_call *call,
				   enum ksq_blob_type type, size_t head, u32 size, u32 *limit)
{
	return (void *)kshelf_blob_try_alloc(&queue->object.heap, type, head, size) ?:
	       ksq_alloc_slow(queue, call, type, head, size, limit);
}

struct ksq_entry *ksq_entry_alloc(struct kshelf_queue *queue, const struct ksq_call *call,
				  u32 key_len, u32 len, u32 *limit)
{
	struct ksq_entry *entry;

	entry = alloc(queue, call, KSQ_ENTRY, sizeof(*entry), key_len + len, limit);
	if (likely(entry)) {
		entry->history = (struct ksq_history){};
		entry->flags = 0;
		entry->failure = KSHELF_NO_FAILURE;
		entry->keyed = false;
		entry->turn_begun = false;
		entry->key_len = key_len;
	}
	return entry;
}

static void write_span(struct kshelf_queue *queue, const struct ksq_call *call,
		       struct kshelf_span span, const void *from)
	__must_hold(&queue->object.lock.spin)
{
	if (!span.blob->chained) {
		kshelf_span_write(span, from);
		return;
	}
	ksq_unlock(queue);
	kshelf_span_write(span, from);
	ksq_lock(queue, call->now);
}

struct ksq_entry *ksq_entry_copy(struct kshelf_queue *queue, const struct ksq_call *call,
				 const struct ksq_bytes *bytes, u32 key_len, u32 len, u32 *limit)
{
	struct ksq_entry *entry = ksq_entry_alloc(queue, call, key_len, len, limit);

	if (entry && bytes->key)
		kshelf_span_write((struct kshelf_span){ &entry->blob, 0, key_len }, bytes->key);
	if (entry && len)
		write_span(queue, call, ksq_value(entry), bytes->value);
	return entry;
}

struct ksq_note *ksq_note_copy(struct kshelf_queue *queue, const struct ksq_call *call,
			       const void *text, u32 len, u32 *limit)
{
	struct ksq_note *note = alloc(queue, call, KSQ_NOTE, sizeof(*note), len, limit);

	if (note)
		write_span(queue, call, ksq_note_span(note), text);
	return note;
}

/* For an entry, a note or a tenant, or NULL. */
void ksq_put(struct kshelf_queue *queue, void *blob, int ref)
{
	if (blob)
		kshelf_blob_put(&queue->object.heap, blob, ref);
}

/* Takes a pin of @note, which may be NULL. The caller counts the bytes. */
void ksq_set_note(struct kshelf_queue *queue, struct ksq_entry *entry, struct ksq_note *note)
{
	ksq_put(queue, entry->history.note, KSHELF_OWNED);
	entry->history.note = note;
	if (note) {
		ksq_put(queue, note, KSHELF_PIN - KSHELF_OWNED);
		note->entry = entry;
	}
}

/* For an entry that nothing in the queue leads to. */
void ksq_entry_free(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	entry->state = KSQ_GONE;
	if (unlikely(entry->history.note))
		ksq_set_note(queue, entry, NULL);
	kshelf_blob_put(&queue->object.heap, &entry->blob, KSHELF_OWNED);
}

static void move_entry(struct kshelf_queue *queue, struct ksq_entry *old, struct ksq_entry *new)
{
	struct ksq_tree *timers = ksq_timer_tree(queue, old);

	if (old->keyed)
		ksq_tree_replace(&queue->by_key, &old->key_node, &new->key_node);
	else if (old->history.note)
		old->history.note->entry = new;

	if (ksq_is_record(old->state)) {
		ksq_tree_replace(&queue->records_by_id, &old->id_node, &new->id_node);
		ksq_tree_replace(&queue->records_by_age, &old->timer_node, &new->timer_node);
		return;
	}
	ksq_tree_replace(&queue->by_id, &old->id_node, &new->id_node);
	if (timers)
		ksq_tree_replace(timers, &old->timer_node, &new->timer_node);
	/* One that is taken has a pin, and so does not move. */
	if (old->state <= KSHELF_DELAYED)
		ksq_order_replace(queue, old, new);
	else
		list_replace(&old->link, &new->link);
}

static void move_tenant(struct kshelf_queue *queue, struct ksq_tenant *old, struct ksq_tenant *new)
{
	ksq_tree_replace(&queue->tenants, &old->node, &new->node);
	queue->recent_tenant = new;
}

void ksq_move(struct kshelf_heap *heap, struct kshelf_blob *blob, struct kshelf_move *move)
{
	struct kshelf_queue *queue = container_of(heap, struct kshelf_queue, object.heap);
	void *old = blob, *new = kshelf_blob_move(heap, move);

	if (new == old)
		return;
	if (blob->type == KSQ_ENTRY)
		move_entry(queue, old, new);
	else if (blob->type == KSQ_TENANT)
		move_tenant(queue, old, new);
	else
		((struct ksq_note *)new)->entry->history.note = new;
}
