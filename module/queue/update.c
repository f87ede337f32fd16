// SPDX-License-Identifier: GPL-2.0-only
/* Operations that change one entry, by its id. Each returns the op's error, or KSHELF_FROZEN. */
#include "internal.h"

/* A full queue's jobs fail too, so reasons may take its bytes this far past max_bytes. */
#define REASON_SLACK	SZ_128K

/* Finds the entry whose last delivery the op names, whatever its state is now. */
static __always_inline struct ksq_entry *
find_delivered(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op)
{
	int ret = ksq_sync_change(queue, call->now, call->gfp);
	struct ksq_entry *entry;

	if (ret)
		return ERR_PTR(ret);
	/* Jobs mostly end in the order in which they began. */
	entry = ksq_entry_of(ksq_tree_first(&queue->leases), timer_node);
	if (!entry || entry->id != op->id)
		entry = ksq_index_find(&queue->by_id, op->id);
	if (!entry || !op->token || ksq_history(entry).token != op->token)
		return ERR_PTR(-ESTALE);
	return entry;
}

static struct ksq_entry *find_reserved(struct kshelf_queue *queue, const struct ksq_call *call,
				       const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry = find_delivered(queue, call, op);

	return IS_ERR(entry) || entry->state == KSHELF_RESERVED ? entry : ERR_PTR(-ESTALE);
}

static bool has_note(const struct kshelf_queue_op *op)
{
	return op->flags & KSHELF_WITH_NOTE && op->len;
}

static bool note_lost(const struct kshelf_queue_op *op, const struct ksq_note *note)
{
	return (has_note(op) && !note) || op->flags & KSHELF_ACK_RESULT_LOST;
}

/* Neither an ack nor a release fails for want of memory. A note without its @text is lost. */
static struct ksq_note *make_note(struct kshelf_queue *queue, const struct ksq_call *call,
				  const struct kshelf_queue_op *op, const void *text, u64 room)
{
	u32 limit;

	if (likely(!has_note(op)) || !text || op->len + KSQ_NOTE_OVERHEAD > room)
		return NULL;
	return ksq_note_copy(queue, call, text, op->len, &limit);
}

/* Takes the pin of @note, which may be NULL. */
static void attach_note(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
			struct ksq_entry *entry, struct ksq_note *note, u64 room,
			struct kshelf_queue_reply *reply)
{
	if (ksq_note_cost(note) > room) {
		ksq_put(queue, note, KSHELF_PIN);
		note = NULL;
	}
	ksq_set_note(queue, entry, note);
	entry->flags &= ~KSHELF_REPLY_NOTE_LOST;
	if (note_lost(op, note)) {
		entry->flags |= KSHELF_REPLY_NOTE_LOST;
		reply->flags |= KSHELF_REPLY_NOTE_LOST;
	}
}

/* Returns @record, which has no bytes, in place of a dismissed entry. */
static struct ksq_entry *drop_value(struct kshelf_queue *queue, struct ksq_entry *entry,
				    struct ksq_entry *record)
{
	kshelf_blob_own(&record->blob);
	record->id = entry->id;
	record->pushed_at = entry->pushed_at;
	record->priority = entry->priority;
	record->place = entry->place;
	record->tenant = entry->tenant;
	record->failure = entry->failure;
	record->history.attempts = entry->history.attempts;
	record->history.status = entry->history.status;
	ksq_entry_free(queue, entry);
	return record;
}

static bool leaves_record(const struct kshelf_queue *queue, const struct kshelf_queue_op *op)
{
	return queue->object.config.keep_ns && !(op->flags & KSHELF_ACK_NO_RECORD);
}

/* With no memory for a @record, the entry stands in for it, and nothing shows its value. */
static void end_done(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
		     struct ksq_entry *entry, struct ksq_entry *record, struct ksq_note *result,
		     struct kshelf_queue_reply *reply)
{
	u64 room;

	ksq_leave(queue, entry);
	ksq_dismiss(queue, entry);
	entry->flags = note_lost(op, result) ? KSHELF_REPLY_NOTE_LOST : 0;
	ksq_report_end(queue, entry, KSHELF_DONE, result);
	queue->in_state[KSHELF_DONE]++;
	reply->flags |= KSHELF_REPLY_ACKED;

	if (record)
		entry = drop_value(queue, entry, record);
	room = leaves_record(queue, op) ? ksq_record_room(queue) : 0;
	attach_note(queue, op, entry, result, room - min_t(u64, room, ksq_cost(entry)), reply);
	if (room)
		ksq_record_add(queue, entry, KSHELF_DONE, kshelf_now(&queue->now));
	else
		ksq_entry_free(queue, entry);
}

int ksq_ack(struct kshelf_queue *queue, const struct ksq_call *call,
	    const struct kshelf_queue_op *op, const void *result, struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry, *record = NULL;
	struct ksq_note *note;
	u32 limit;

	ksq_lock(queue, call->now);
	note = make_note(queue, call, op, result, queue->object.config.max_bytes);
	if (leaves_record(queue, op))
		record = ksq_entry_alloc(queue, call, 0, 0, &limit);
	entry = find_delivered(queue, call, op);
	if (IS_ERR(entry)) {
		ksq_put(queue, note, KSHELF_PIN);
		ksq_put(queue, record, KSHELF_PIN);
	} else {
		end_done(queue, op, entry, record, note, reply);
		ksq_records_make_fit(queue);
	}
	ksq_unlock(queue);
	return PTR_ERR_OR_ZERO(entry);
}

static void set_reason(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
		       struct ksq_entry *entry, struct ksq_note *reason,
		       struct kshelf_queue_reply *reply)
{
	u64 max_bytes = queue->object.config.max_bytes, excess;

	if (entry->history.note)
		ksq_room_changed(queue);
	queue->bytes -= ksq_note_cost(entry->history.note);
	excess = min_t(u64, queue->bytes - min(queue->bytes, max_bytes), REASON_SLACK);
	attach_note(queue, op, entry, reason, REASON_SLACK - excess, reply);
	queue->bytes += ksq_note_cost(entry->history.note);
}

static void release(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
		    struct ksq_entry *entry, struct ksq_note *reason,
		    struct kshelf_queue_reply *reply)
{
	bool fatal = op->flags & KSHELF_RELEASE_FATAL, untried = op->flags & KSHELF_RELEASE_UNTRIED;

	entry->history.token = 0;
	entry->history.status = op->status;
	entry->history.attempts -= untried;
	set_reason(queue, op, entry, reason, reply);
	if (untried && !fatal) {
		ksq_leave(queue, entry);
		ksq_offer(queue, entry, op->delay_ns);
	} else if (ksq_fail(queue, entry, KSHELF_RELEASED, op->delay_ns, fatal)) {
		reply->flags |= KSHELF_REPLY_DIED;
	}
}

int ksq_release(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *op, const void *reason,
		struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry;
	struct ksq_note *note;

	ksq_lock(queue, call->now);
	note = make_note(queue, call, op, reason, REASON_SLACK);
	entry = find_reserved(queue, call, op);
	if (IS_ERR(entry))
		ksq_put(queue, note, KSHELF_PIN);
	else
		release(queue, op, entry, note, reply);
	ksq_unlock(queue);
	return PTR_ERR_OR_ZERO(entry);
}

/* The entry stays with the handle and the process that reserved it, whoever extends it. */
int ksq_extend(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry;

	ksq_lock(queue, call->now);
	entry = find_reserved(queue, call, op);
	if (!IS_ERR(entry)) {
		ksq_tree_erase(&queue->leases, &entry->timer_node);
		ksq_lease_start(queue, entry, op->lease_ns);
	}
	ksq_unlock(queue);
	return PTR_ERR_OR_ZERO(entry);
}

static struct ksq_entry *find_entry(struct kshelf_queue *queue, const struct ksq_call *call, u64 id)
{
	int ret = ksq_sync_change(queue, call->now, call->gfp);

	return ret ? ERR_PTR(ret) : ksq_index_find(&queue->by_id, id) ?: ERR_PTR(-ENOENT);
}

/* Finds an entry that the caller may change and no consumer has. */
static struct ksq_entry *find_own(struct kshelf_queue *queue, const struct ksq_call *call, u64 id)
{
	struct ksq_entry *entry = find_entry(queue, call, id);

	if (IS_ERR(entry))
		return entry;
	if (!call->client->any_tenant && entry->tenant != call->client->tenant)
		return ERR_PTR(-EACCES);
	return ksq_public_state(entry) == KSHELF_RESERVED ? ERR_PTR(-EBUSY) : entry;
}

int ksq_cancel(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry;

	ksq_lock(queue, call->now);
	entry = find_own(queue, call, op->id);
	if (!IS_ERR(entry)) {
		ksq_leave(queue, entry);
		ksq_end(queue, entry, KSHELF_CANCELLED);
	}
	ksq_unlock(queue);
	return PTR_ERR_OR_ZERO(entry);
}

static int reprioritize(struct kshelf_queue *queue, const struct ksq_client *client,
			struct ksq_entry *entry, s64 priority)
{
	bool in_order = entry->state != KSHELF_DEAD;

	if (!ksq_priority_allowed(queue, client, ksq_tenant_find(queue, entry->tenant), priority))
		return -EPERM;
	if (priority == entry->priority)
		return 0;
	if (in_order)
		ksq_order_remove(queue, entry);
	entry->priority = priority;
	ksq_place_last(queue, entry, entry->state);
	if (in_order)
		ksq_order_insert(queue, entry);
	queue->pushers_stale = true;
	return 0;
}

int ksq_reprioritize(struct kshelf_queue *queue, const struct ksq_call *call,
		     const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry;
	int ret;

	ksq_lock(queue, call->now);
	entry = find_own(queue, call, op->id);
	ret = PTR_ERR_OR_ZERO(entry) ?: reprioritize(queue, call->client, entry, op->priority);
	ksq_unlock(queue);
	return ret;
}

int ksq_retry(struct kshelf_queue *queue, const struct ksq_call *call,
	      const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry;
	int ret;

	ksq_lock(queue, call->now);
	entry = find_entry(queue, call, op->id);
	ret = PTR_ERR_OR_ZERO(entry) ?: entry->state == KSHELF_DEAD ? 0 : -ENOENT;
	if (!ret)
		ksq_revive(queue, entry);
	ksq_unlock(queue);
	return ret;
}

/*
 * Takes back what the process @holder has reserved through a client, or with NULL all of
 * it. Calls for one client must not overlap: one would miss what the other has yet to see.
 */
void ksq_client_close(struct kshelf_queue *queue, struct ksq_client *client, struct pid *holder,
		      u64 now)
{
	LIST_HEAD(unseen);

	ksq_lock(queue, now);
	list_splice_init(&client->reserved, &unseen);
	while (!list_empty(&unseen)) {
		struct ksq_entry *entry = list_first_entry(&unseen, struct ksq_entry, link);

		if (!holder || entry->holder == holder)
			ksq_fail(queue, entry, KSHELF_WORKER_DIED, 0, false);
		else
			list_move_tail(&entry->link, &client->reserved);
		ksq_spend(queue, 1);
		if (ksq_work_spent(queue))
			ksq_relock(queue, now, GFP_KERNEL);
	}
	ksq_unlock(queue);
}
