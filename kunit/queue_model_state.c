// SPDX-License-Identifier: GPL-2.0-only
/* The model's entries and records, their order, and what time does to them. */
#include <linux/math64.h>

#include "queue_model.h"

void qmodel_init(struct qmodel *model, u64 now)
{
	memset(model, 0, sizeof(*model));
	model->now = now;
	INIT_LIST_HEAD(&model->waiters);
}

struct qmodel_entry *qmodel_find(struct qmodel *model, u64 id)
{
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->id == id)
			return entry;
	}
	return NULL;
}

u64 qmodel_cost(const struct qmodel_entry *entry)
{
	return entry->key.len + entry->value.len + KSHELF_QUEUE_OVERHEAD;
}

u64 qmodel_note_cost(struct qmodel_bytes note)
{
	return note.len ? note.len + KSHELF_MIN_HEAD_SLOT : 0;
}

/* Each period that had passed before its push makes an entry worse by one. */
static s64 rank_of(struct qmodel *model, const struct qmodel_entry *entry)
{
	u64 period = model->config.ageing_ns;

	return entry->priority + (period ? div64_u64(entry->sequence, period) : 0);
}

static u64 turn_of(struct qmodel *model, const struct qmodel_entry *entry)
{
	u64 rest = 0;

	if (model->config.fair)
		return entry->round;
	if (model->config.ageing_ns)
		div64_u64_rem(entry->sequence, model->config.ageing_ns, &rest);
	return rest;
}

bool qmodel_leaves_before(struct qmodel *model, const struct qmodel_entry *a,
			  const struct qmodel_entry *b)
{
	if (rank_of(model, a) != rank_of(model, b))
		return rank_of(model, a) < rank_of(model, b);
	if (turn_of(model, a) != turn_of(model, b))
		return turn_of(model, a) < turn_of(model, b);
	return a->sequence < b->sequence;
}

/* Of the ready: all of them, or the others of @peer's rank. */
static struct qmodel_entry *first_ready(struct qmodel *model, const struct qmodel_entry *peer)
{
	struct qmodel_entry *entry, *best = NULL;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->state != KSHELF_READY || entry == peer ||
		    (peer && rank_of(model, entry) != rank_of(model, peer)))
			continue;
		if (!best || qmodel_leaves_before(model, entry, best))
			best = entry;
	}
	return best;
}

struct qmodel_entry *qmodel_best(struct qmodel *model)
{
	return first_ready(model, NULL);
}

u64 qmodel_next_sequence(struct qmodel *model)
{
	if (!model->last_sequence)
		model->first_push_at = model->now;
	return max(model->last_sequence + 1,
		   model->config.ageing_ns ? model->now - model->first_push_at : 0);
}

/* The first round that has not begun, and that is after those of the tenant's others. */
void qmodel_join_round(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state)
{
	struct qmodel_entry *other = first_ready(model, entry);

	if (!model->config.fair)
		return;
	entry->round = other ? other->round + other->round_begun : model->last_round;
	entry->round_begun = false;
	for (other = model->entries; other < qmodel_end(model); other++) {
		if (other != entry && other->tenant == entry->tenant && other->state == state &&
		    rank_of(model, other) == rank_of(model, entry))
			entry->round = max(entry->round, other->round + 1);
	}
}

void qmodel_take_turn(struct qmodel *model, const struct qmodel_entry *entry)
{
	struct qmodel_entry *next = first_ready(model, entry);

	model->last_round = max(model->last_round, entry->round);
	if (next && next->round == entry->round)
		next->round_begun = true;
}

struct kshelf_queue_stats qmodel_stats(struct qmodel *model)
{
	struct qmodel_entry *entry, *next = qmodel_best(model);
	struct kshelf_queue_stats stats = model->stats;
	struct qmodel_request *waiter;

	stats.next_age_ns = next ? model->now - next->pushed_at : 0;
	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		u64 bytes = qmodel_cost(entry) + qmodel_note_cost(entry->note);

		if (qmodel_is_record(entry)) {
			stats.records++;
			stats.record_bytes += bytes;
			continue;
		}
		stats.entries++;
		stats.ready += entry->state == KSHELF_READY;
		stats.delayed += entry->state == KSHELF_DELAYED;
		stats.reserved += entry->state == KSHELF_RESERVED;
		stats.dead += entry->state == KSHELF_DEAD;
		stats.bytes += bytes;
		stats.oldest_age_ns = max(stats.oldest_age_ns, model->now - entry->pushed_at);
	}
	list_for_each_entry(waiter, &model->waiters, link) {
		stats.waiting_pushers += waiter->op.code == KSHELF_QUEUE_PUSH;
		stats.waiting_consumers += waiter->op.code != KSHELF_QUEUE_PUSH;
	}
	return stats;
}

struct kshelf_tenant_item qmodel_tenant(struct qmodel *model, u32 tenant)
{
	struct kshelf_tenant_item item = model->tenants[tenant];
	struct qmodel_entry *entry;

	item.tenant = tenant;
	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->tenant == tenant && entry->state < KSHELF_DEAD) {
			item.entries++;
			item.bytes += qmodel_cost(entry);
		}
	}
	return item;
}

u64 qmodel_record_room(struct qmodel *model)
{
	u64 max_bytes = model->config.max_bytes, bytes = qmodel_stats(model).bytes;

	if (!model->config.keep_ns || bytes >= max_bytes)
		return 0;
	return min(max_bytes / 8, max_bytes - bytes);
}

void qmodel_enter(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state)
{
	entry->state = state;
	entry->copying = false;
	entry->changed = ++model->changes;
}

/* This and all that may end an entry move the later ones. */
void qmodel_remove(struct qmodel *model, struct qmodel_entry *entry)
{
	model->count--;
	memmove(entry, entry + 1, (qmodel_end(model) - entry) * sizeof(*entry));
}

void qmodel_finish_off(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_state state)
{
	model->stats.acked += state == KSHELF_DONE;
	model->stats.expired += state == KSHELF_EXPIRED;
	model->stats.displaced += state == KSHELF_DISPLACED;
	model->stats.cancelled += state == KSHELF_CANCELLED;
	model->stats.flushed += state == KSHELF_FLUSHED;
	qmodel_enter(model, entry, state);
	entry->due = model->now;
	if (qmodel_cost(entry) + qmodel_note_cost(entry->note) > qmodel_record_room(model))
		qmodel_remove(model, entry);
}

/* One that was delayed, or is to be, joins a round anew. Any other goes into the current one. */
void qmodel_offer(struct qmodel *model, struct qmodel_entry *entry, u64 delay)
{
	enum kshelf_state state = delay ? KSHELF_DELAYED : KSHELF_READY;
	struct qmodel_entry *first = first_ready(model, entry);

	if (model->now >= entry->expires) {
		qmodel_finish_off(model, entry, KSHELF_EXPIRED);
		return;
	}
	entry->round = first ? first->round : model->last_round;
	entry->round_begun = false;
	if (delay || entry->state == KSHELF_DELAYED)
		qmodel_join_round(model, entry, state);
	entry->due = model->now + delay;
	qmodel_enter(model, entry, state);
}

/* Returns whether the entry is now dead. */
bool qmodel_fail(struct qmodel *model, struct qmodel_entry *entry, enum kshelf_failure failure,
		 u64 delay, bool fatal)
{
	u32 most = model->config.max_attempts;

	entry->failure = failure;
	if (model->now >= entry->expires || (!fatal && (!most || entry->attempts < most))) {
		qmodel_offer(model, entry, delay);
		return false;
	}
	model->stats.died++;
	qmodel_enter(model, entry, KSHELF_DEAD);
	return true;
}

static u64 deadline_of(const struct qmodel_entry *entry)
{
	if (entry->copying || qmodel_is_record(entry))
		return KSHELF_FOREVER;
	if (entry->state == KSHELF_RESERVED)
		return entry->due;
	return entry->state == KSHELF_DELAYED ? min(entry->due, entry->expires) : entry->expires;
}

static struct qmodel_entry *first_due(struct qmodel *model, bool reserved)
{
	struct qmodel_entry *entry, *first = NULL;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		bool has_lease = entry->state == KSHELF_RESERVED;

		if (deadline_of(entry) > model->now || has_lease != reserved)
			continue;
		if (!first || deadline_of(entry) < deadline_of(first) ||
		    (deadline_of(entry) == deadline_of(first) && entry->changed < first->changed))
			first = entry;
	}
	return first;
}

static bool forget_a_record(struct qmodel *model)
{
	struct qmodel_entry *entry, *oldest = NULL;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (qmodel_is_record(entry) && (!oldest || entry->changed < oldest->changed))
			oldest = entry;
	}
	if (!oldest || (model->now - oldest->due < model->config.keep_ns &&
			qmodel_stats(model).record_bytes <= qmodel_record_room(model)))
		return false;
	qmodel_remove(model, oldest);
	return true;
}

void qmodel_set_time(struct qmodel *model, u64 now)
{
	struct qmodel_entry *entry;

	model->now = now;
	while ((entry = first_due(model, false)))
		qmodel_offer(model, entry, 0);
	while ((entry = first_due(model, true)))
		qmodel_fail(model, entry, KSHELF_LEASE_LOST, 0, false);
	while (forget_a_record(model))
		;
}
