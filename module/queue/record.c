// SPDX-License-Identifier: GPL-2.0-only
/*
 * The records of entries that have ended. No decision about a push counts them:
 * they live in the room that the entries leave, and the oldest give way.
 */
#include "internal.h"
#include "../memory/compact.h"

/* Records take at most one part in this many of max_bytes. */
#define RECORD_SHARE	8
/* No call shows a record past its time, so the alarm can let many fall due together. */
#define ALARM_SLACK	NSEC_PER_SEC

static u64 record_cost(const struct ksq_entry *record)
{
	return ksq_cost(record) + ksq_note_cost(record->history.note);
}

/* One that was loaded may have ended before the clock's zero. */
static bool ended_less(struct rb_node *a, const struct rb_node *b)
{
	return (s64)rb_entry(a, struct ksq_entry, timer_node)->due <
	       (s64)rb_entry(b, struct ksq_entry, timer_node)->due;
}

static struct ksq_entry *oldest_record(const struct kshelf_queue *queue)
{
	return ksq_entry_of(ksq_tree_first(&queue->records_by_age), timer_node);
}

static u64 time_to_keep(struct kshelf_queue *queue, const struct ksq_entry *record)
{
	u64 keep = queue->object.config.keep_ns;

	return keep - min(keep, kshelf_now(&queue->now) - record->due);
}

/* The most that all records may take. */
u64 ksq_record_room(const struct kshelf_queue *queue)
{
	const struct kshelf_config *config = &queue->object.config;

	if (!config->keep_ns || queue->bytes >= config->max_bytes)
		return 0;
	return min(config->max_bytes / RECORD_SHARE, config->max_bytes - queue->bytes);
}

void ksq_records_set_alarm(struct kshelf_queue *queue)
{
	if (queue->records && queue->object.config.keep_ns != KSHELF_FOREVER)
		kshelf_alarm_by(&queue->object.alarm, kshelf_now(&queue->now) + ALARM_SLACK +
						      time_to_keep(queue, oldest_record(queue)));
}

/* Takes an entry that the queue owns and has dismissed, and frees it if it cannot be kept. */
void ksq_record_add(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state,
		    u64 ended_at)
{
	if (record_cost(entry) > ksq_record_room(queue) || queue->object.removed) {
		ksq_entry_free(queue, entry);
		return;
	}
	entry->state = state;
	entry->due = ended_at;
	ksq_index_add(&queue->records_by_id, entry);
	ksq_tree_add(&queue->records_by_age, &entry->timer_node, ended_less);
	queue->records++;
	queue->record_bytes += record_cost(entry);
	if (unlikely(entry == oldest_record(queue)))
		ksq_records_set_alarm(queue);
}

static void forget_oldest(struct kshelf_queue *queue)
{
	struct ksq_entry *record = oldest_record(queue);

	ksq_tree_erase(&queue->records_by_id, &record->id_node);
	ksq_tree_erase(&queue->records_by_age, &record->timer_node);
	queue->records--;
	queue->record_bytes -= record_cost(record);
	ksq_spend(queue, 1);
	ksq_entry_free(queue, record);
}

/* Forgets those past their time or their room. Returns false if the work ran out first. */
bool ksq_records_trim(struct kshelf_queue *queue)
{
	while (queue->records && (queue->record_bytes > ksq_record_room(queue) ||
				  !time_to_keep(queue, oldest_record(queue)))) {
		if (ksq_work_spent(queue))
			return false;
		forget_oldest(queue);
	}
	return true;
}

/* After a change that may have taken their room. The worker does what is too much for now. */
void ksq_records_make_fit(struct kshelf_queue *queue)
{
	u64 room = ksq_record_room(queue);

	while (queue->record_bytes > room) {
		if (ksq_work_spent(queue)) {
			kshelf_alarm_ring(&queue->object.alarm);
			return;
		}
		forget_oldest(queue);
	}
}

/* Forgets as many as the work allows. Returns false if there were none. */
bool ksq_records_give_way(struct kshelf_queue *queue)
{
	bool any = queue->records;

	while (queue->records && !ksq_work_spent(queue))
		forget_oldest(queue);
	return any;
}

/* For a caller that a budget has refused memory. Returns whether to try again. */
bool ksq_shrink(struct kshelf_queue *queue, u64 now)
{
	u64 memory = kshelf_object_memory(&queue->object);
	bool forgot;

	kshelf_heap_trim(&queue->object.heap);
	if (kshelf_object_memory(&queue->object) < memory)
		return true;
	ksq_lock(queue, now);
	forgot = !queue->object.freezer && ksq_records_give_way(queue);
	ksq_unlock(queue);
	return forgot;
}
