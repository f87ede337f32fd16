// SPDX-License-Identifier: GPL-2.0-only
/*
 * An entry's place in the order. It is fixed when the entry joins the line, so
 * neither time nor another's push makes anything be sorted again.
 *
 * In a plain queue the rank is the priority, and the sequence counts pushes.
 *
 * With ageing the sequence is also a clock. To make a later entry worse by one for
 * each period is the same as to make all that wait better, so the whole periods
 * add to the rank, and the rest of a period is the turn.
 *
 * In a fair queue the turn is a round instead, in which each tenant has one entry
 * of that rank. The worst entry is thus one of the tenant that has the most.
 */
#include <linux/math64.h>

#include "internal.h"

/* Changes nothing that the next call would not. */
u64 ksq_next_sequence(struct kshelf_queue *queue)
{
	if (likely(!queue->object.config.ageing_ns))
		return queue->last_sequence + 1;
	if (!queue->last_sequence)
		queue->ageing_offset = -kshelf_now(&queue->now);
	return max(queue->last_sequence + 1, kshelf_now(&queue->now) + queue->ageing_offset);
}

static struct ksq_place aged(const struct kshelf_queue *queue, s64 priority, u64 sequence)
{
	struct ksq_place place = { priority, 0, sequence };
	u64 period = queue->object.config.ageing_ns, periods;

	if (likely(!period))
		return place;
	periods = div64_u64_rem(sequence, period, &place.turn);
	if (periods <= (u64)S64_MAX - priority)
		place.rank = priority + periods;
	else
		place = (struct ksq_place){ S64_MAX, period, sequence };
	return place;
}

/* A round that has begun takes no newcomer, or two tenants could keep it going for ever. */
static noinline u64 next_round(const struct kshelf_queue *queue, u32 tenant, unsigned int state,
			       s64 rank)
{
	const struct ksq_entry *own = ksq_order_last_of_tenant(queue, tenant, state, rank);
	const struct ksq_entry *first = ksq_order_first_of_rank(queue, rank);
	u64 open = first ? first->place.turn + first->turn_begun : queue->last_turn;

	return own ? max(open, own->place.turn + 1) : open;
}

/* For an entry that is not in the order, and is to enter @state. */
struct ksq_place ksq_place_for(const struct kshelf_queue *queue, u32 tenant, unsigned int state,
			       s64 priority, u64 sequence)
{
	struct ksq_place place = aged(queue, priority, sequence);

	if (unlikely(queue->object.config.fair))
		place.turn = next_round(queue, tenant, state, place.rank);
	return place;
}

/* At the end of its priority. */
void ksq_place_last(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state)
{
	queue->last_sequence = ksq_next_sequence(queue);
	entry->place = ksq_place_for(queue, entry->tenant, state, entry->priority,
				     queue->last_sequence);
	entry->turn_begun = false;
}

/*
 * For an entry that has left its state and is to enter @state. It keeps its place,
 * except that in a fair queue a delay saves up no turns, and past rounds stay past.
 */
void ksq_place_again(struct kshelf_queue *queue, struct ksq_entry *entry, unsigned int state)
{
	const struct ksq_entry *first;

	if (likely(!queue->object.config.fair))
		return;
	entry->turn_begun = false;
	if (entry->state == KSHELF_DELAYED || state == KSHELF_DELAYED) {
		entry->place.turn = next_round(queue, entry->tenant, state, entry->place.rank);
		return;
	}
	first = ksq_order_first_of_rank(queue, entry->place.rank);
	entry->place.turn = first ? first->place.turn : queue->last_turn;
}

/* Also moves the ageing clock on, to where it stood when the item was listed. */
void ksq_place_loaded(struct kshelf_queue *queue, struct ksq_entry *entry,
		      const struct kshelf_queue_item *item)
{
	u64 listed_at = item->sequence + item->age_ns;

	if (ksq_next_sequence(queue) < listed_at)
		queue->ageing_offset = listed_at - kshelf_now(&queue->now);
	queue->last_sequence = max(queue->last_sequence, item->sequence);

	entry->place = aged(queue, item->priority, item->sequence);
	if (queue->object.config.fair)
		entry->place.turn = item->round;
}

/* In a fair queue, for the best entry, once it has left the order. */
noinline void ksq_turn_taken(struct kshelf_queue *queue, const struct ksq_entry *entry)
{
	struct ksq_entry *next = ksq_order_best(queue);

	queue->last_turn = max(queue->last_turn, entry->place.turn);
	if (next && next->place.rank == entry->place.rank && next->place.turn == entry->place.turn)
		next->turn_begun = true;
}
