// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asking what has become of an entry, and waiting for that.
 *
 * Watches of one id form a ring, of which one is in the tree. An entry's end thus
 * costs the same however many watch it. They are woken as the work allows, and each
 * hands the report of the end on to the next.
 */
#include "internal.h"

static struct ksq_watch *watch_of(const struct rb_node *node)
{
	return rb_entry(node, struct ksq_watch, node);
}

static int watch_compare_id(const void *key, const struct rb_node *node)
{
	u64 id = *(const u64 *)key;

	return id < watch_of(node)->id ? -1 : id > watch_of(node)->id;
}

static int watch_compare(struct rb_node *a, const struct rb_node *b)
{
	return watch_compare_id(&watch_of(a)->id, b);
}

static void add_watch(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	struct rb_node *other;

	RB_CLEAR_NODE(&watch->node);
	other = rb_find_add(&watch->node, &queue->watches, watch_compare);
	INIT_LIST_HEAD(&watch->waiter.link);
	if (other)
		list_add_tail(&watch->waiter.link, &watch_of(other)->waiter.link);
	watch->waiter.task = current;
	watch->waiter.woken = false;
	queue->waiters++;
}

static void hand_on(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	struct ksq_watch *next = list_next_entry(watch, waiter.link);

	if (!watch->report.reply.id || list_is_last(&watch->waiter.link, &queue->due_watches) ||
	    next->id != watch->id || next->report.reply.id)
		return;
	next->report = watch->report;
	if (next->report.note)
		kshelf_blob_pin(&next->report.note->blob);
}

static void drop_report(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	ksq_put(queue, watch->report.note, KSHELF_PIN);
	watch->report = (struct ksq_report){};
}

static void remove_watch(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	if (watch->waiter.woken)
		return;
	hand_on(queue, watch);
	if (list_empty(&watch->waiter.link))
		rb_erase(&watch->node, &queue->watches);
	else if (!RB_EMPTY_NODE(&watch->node))
		rb_replace_node(&watch->node, &list_next_entry(watch, waiter.link)->node,
				&queue->watches);
	list_del(&watch->waiter.link);
	queue->waiters--;
}

static noinline void ring_due(struct kshelf_queue *queue, struct rb_node *node)
{
	struct list_head *ring = &watch_of(node)->waiter.link;
	LIST_HEAD(all);

	rb_erase(node, &queue->watches);
	RB_CLEAR_NODE(node);
	list_add_tail(&all, ring);
	list_splice_tail(&all, &queue->due_watches);
}

void ksq_watches_due(struct kshelf_queue *queue, u64 id)
{
	struct rb_node *node = rb_find(&id, &queue->watches, watch_compare_id);

	if (unlikely(node))
		ring_due(queue, node);
}

static struct ksq_report report_of(const struct ksq_entry *entry, unsigned int state,
				   struct ksq_note *note)
{
	struct ksq_history history = ksq_history(entry);

	if (note)
		kshelf_blob_pin(&note->blob);
	return (struct ksq_report){
		.reply = {
			.outcome.len = note ? note->blob.size : 0,
			.id = entry->id,
			.priority = entry->priority,
			.tenant = entry->tenant,
			.attempts = history.attempts,
			.flags = entry->flags & KSHELF_REPLY_NOTE_LOST,
			.state = state,
			.failure = entry->failure,
			.status = history.status,
		},
		.note = note,
	};
}

void ksq_report_end(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state,
		    struct ksq_note *note)
{
	struct rb_node *node = rb_find(&entry->id, &queue->watches, watch_compare_id);

	if (likely(!node))
		return;
	if (!queue->object.removed)
		watch_of(node)->report = report_of(entry, state, note);
	ring_due(queue, node);
}

static void wake_watch(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	hand_on(queue, watch);
	queue->waiters--;
	if (!watch->pollers) {
		kshelf_waiter_wake(&watch->waiter);
		return;
	}
	drop_report(queue, watch);
	list_del(&watch->waiter.link);
	WRITE_ONCE(watch->waiter.woken, true);
	wake_up_poll(watch->pollers, KSQ_READABLE);
}

/* Returns false if the work ran out first. A removal ends every entry, and so every watch. */
bool ksq_serve_watches(struct kshelf_queue *queue)
{
	if (ksq_idle(queue))
		ksq_watches_due(queue, 0);
	while (!list_empty(&queue->due_watches)) {
		if (ksq_work_spent(queue))
			return false;
		ksq_spend(queue, 1);
		wake_watch(queue, list_first_entry(&queue->due_watches, struct ksq_watch,
						   waiter.link));
	}
	return true;
}

/* Returns the entry or record, NULL for an idle queue, or an ERR_PTR(): -EAGAIN to wait. */
static struct ksq_entry *look_up(struct kshelf_queue *queue, const struct ksq_client *client,
				 u64 id, bool awaits, u64 now)
{
	struct ksq_entry *entry;
	int ret = ksq_catch_up(queue, now, GFP_KERNEL);

	if (ret)
		return ERR_PTR(ret);
	if (awaits && !id)
		return ksq_idle(queue) ? NULL : ERR_PTR(-EAGAIN);

	entry = ksq_index_find(&queue->by_id, id) ?: ksq_index_find(&queue->records_by_id, id);
	if (!entry)
		return ERR_PTR(-ENOENT);
	if (!client->reads && entry->tenant != client->tenant)
		return ERR_PTR(-EACCES);
	return awaits && ksq_public_state(entry) < KSHELF_DEAD ? ERR_PTR(-EAGAIN) : entry;
}

/* After look_up() has said to wait. Drops the lock and sleeps. Returns NULL if it has a report. */
static struct ksq_entry *await(struct kshelf_queue *queue, struct ksq_call *call,
			       struct ksq_watch *watch)
{
	u64 now = KSHELF_CLOCK, deadline = kshelf_deadline(call->wait_ns, &now);
	struct ksq_entry *entry;

	do {
		int ret;

		add_watch(queue, watch);
		ret = ksq_sleep(queue, call, &watch->waiter, deadline);
		remove_watch(queue, watch);
		/* With no id, the queue has been idle, whatever has been pushed since. */
		if (watch->report.reply.id ||
		    (watch->waiter.woken && !watch->id && !queue->object.removed))
			return NULL;
		entry = ret ? ERR_PTR(ret) :
			      look_up(queue, call->client, watch->id, true, call->now);
	} while (entry == ERR_PTR(-EAGAIN));
	call->wait_ns = kshelf_wait_left(deadline);
	return entry;
}

/* A status or an await. Returns its error or -ERESTARTSYS, and any note that it wants, pinned. */
int ksq_status(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *op,
	       struct kshelf_queue_reply *reply, struct ksq_note **note)
{
	bool wants_note = !(op->flags & KSHELF_NO_NOTE);
	struct ksq_watch watch = { .id = op->id };
	struct ksq_entry *entry;
	int ret;

	ksq_lock(queue, call->now);
	entry = look_up(queue, call->client, op->id, op->code == KSHELF_QUEUE_AWAIT, call->now);
	if (entry == ERR_PTR(-EAGAIN) && call->wait_ns)
		entry = await(queue, call, &watch);
	if (!IS_ERR_OR_NULL(entry))
		watch.report = report_of(entry, ksq_public_state(entry), ksq_history(entry).note);

	*reply = watch.report.reply;
	ret = PTR_ERR_OR_ZERO(entry);
	if (wants_note && reply->outcome.len > call->room)
		ret = -EMSGSIZE;
	if (ret || !wants_note)
		drop_report(queue, &watch);
	*note = watch.report.note;
	ksq_unlock(queue);
	return ret;
}

/* For a watch with an id and pollers. It is marked as woken when an await would return. */
int ksq_watch_start(struct kshelf_queue *queue, const struct ksq_client *client,
		    struct ksq_watch *watch, u64 now)
{
	int ret;

	ksq_lock(queue, now);
	ret = PTR_ERR_OR_ZERO(look_up(queue, client, watch->id, true, now));
	if (ret == -EAGAIN)
		add_watch(queue, watch);
	else
		watch->waiter.woken = true;
	ksq_unlock(queue);
	return ret == -EAGAIN ? 0 : ret;
}

void ksq_watch_stop(struct kshelf_queue *queue, struct ksq_watch *watch)
{
	ksq_lock(queue, KSHELF_CLOCK);
	remove_watch(queue, watch);
	drop_report(queue, watch);
	kshelf_unlock(&queue->object.lock);
}
