// SPDX-License-Identifier: GPL-2.0-only
/* Whether a push is admitted, and at whose cost. Nothing here changes the queue. */
#include "internal.h"

bool ksq_born_expired(const struct kshelf_queue_op *op)
{
	return op->flags & KSHELF_PUSH_TTL && op->ttl_ns <= op->delay_ns;
}

/* Which limit, if any, that many entries and bytes would break, with what a waiter is promised. */
u32 ksq_limit_broken(const struct kshelf_queue *queue, bool has_turn, u64 entries, u64 bytes)
{
	if (unlikely(queue->promised_bytes) && !has_turn) {
		entries++;
		bytes += queue->promised_bytes;
	}
	return kshelf_limit_broken(&queue->object, entries, bytes);
}

struct ksq_entry *ksq_next_victim(struct kshelf_queue *queue)
{
	return list_first_entry_or_null(&queue->dead, struct ksq_entry, link) ?:
	       ksq_order_worst(queue);
}

static bool gives_way(const struct ksq_entry *victim, const struct ksq_place *newcomer)
{
	if (victim->state == KSHELF_DEAD)
		return true;
	if (newcomer->rank != victim->place.rank)
		return newcomer->rank < victim->place.rank;
	return newcomer->turn < victim->place.turn;
}

/* A queue that is over a limit, which has been lowered, drops nothing to get back under it. */
static bool may_displace(const struct kshelf_queue *queue, u32 limit, u32 victims)
{
	const struct kshelf_config *config = &queue->object.config;

	if (limit == KSHELF_LIMIT_CAPACITY)
		return config->when_full != KSHELF_REJECT && !victims;
	return config->when_full == KSHELF_MAKE_ROOM && queue->entry_bytes <= config->max_bytes;
}

/* So that ksq_next_victim() finds the one after it. */
static void set_aside(struct kshelf_queue *queue, struct ksq_entry *victim, struct list_head *aside)
{
	if (victim->state == KSHELF_DEAD)
		list_del(&victim->link);
	else
		ksq_order_remove(queue, victim);
	list_add(&victim->link, aside);
}

static void put_back(struct kshelf_queue *queue, struct list_head *aside)
{
	struct ksq_entry *victim, *next;

	list_for_each_entry_safe(victim, next, aside, link) {
		list_del(&victim->link);
		if (victim->state == KSHELF_DEAD)
			list_add(&victim->link, &queue->dead);
		else
			ksq_order_insert(queue, victim);
	}
}

/* Counts victims until the reply's limit is no longer broken, or no more will give way. */
static void count_victims(struct kshelf_queue *queue, const struct ksq_push *push,
			  struct ksq_plan *plan, struct kshelf_queue_reply *reply)
{
	struct ksq_place place = ksq_place_for(queue, push->tenant,
					       push->op->delay_ns ? KSHELF_DELAYED : KSHELF_READY,
					       push->op->priority, ksq_next_sequence(queue));
	u64 bytes = queue->bytes + push->cost;
	struct ksq_entry *victim = NULL;
	u32 limit = reply->outcome.limit;
	LIST_HEAD(aside);

	while (limit && may_displace(queue, limit, plan->victims)) {
		if (victim)
			set_aside(queue, victim, &aside);
		victim = ksq_next_victim(queue);
		if (!victim)
			break;
		if (!gives_way(victim, &place)) {
			reply->flags = KSHELF_REPLY_WORSE;
			break;
		}
		plan->victims++;
		bytes -= ksq_cost(victim) + ksq_note_cost(ksq_history(victim).note);
		limit = ksq_limit_broken(queue, push->has_turn, queue->entries + 1 - plan->victims,
					 bytes);
	}
	put_back(queue, &aside);
	reply->outcome.limit = limit;
}

static noinline int decide_when_full(struct kshelf_queue *queue, const struct ksq_push *push,
				     struct ksq_plan *plan, struct kshelf_queue_reply *reply)
{
	if (ksq_born_expired(push->op) && queue->object.config.capacity) {
		reply->outcome.limit = 0;
		return 0;
	}
	count_victims(queue, push, plan, reply);
	if (reply->outcome.limit)
		return -ENOSPC;
	if (push->op->flags & KSHELF_PUSH_TAKE_VICTIM)
		reply->outcome.len = ksq_value(ksq_next_victim(queue)).len;
	return reply->outcome.len > push->room ? -EMSGSIZE : 0;
}

/* A merge needs room only for what the value grows by, and displaces nothing. */
static noinline int decide_merge(struct kshelf_queue *queue, const struct ksq_push *push,
				 const struct ksq_tenant *tenant, const struct ksq_entry *match,
				 struct kshelf_outcome *outcome)
{
	u32 growth = push->cost - ksq_cost(match);

	if (push->cost <= ksq_cost(match))
		return 0;
	outcome->limit = ksq_quota_broken(queue, tenant, 0, growth);
	if (outcome->limit)
		return -EDQUOT;
	if (queue->bytes + growth <= queue->object.config.max_bytes)
		return 0;
	outcome->limit = KSHELF_LIMIT_MAX_BYTES;
	return -ENOSPC;
}

/* Returns 0 with a plan, or the refusal. @plan and @reply come in zeroed. */
int ksq_decide(struct kshelf_queue *queue, const struct ksq_push *push,
	       const struct ksq_tenant *tenant, struct ksq_plan *plan,
	       struct kshelf_queue_reply *reply)
{
	struct kshelf_outcome *outcome = &reply->outcome;
	u32 limit;

	if (unlikely(queue->sealed))
		return -EPIPE;
	if (unlikely(push->cost > queue->object.config.max_bytes)) {
		outcome->limit = KSHELF_LIMIT_MAX_BYTES;
		return -EMSGSIZE;
	}
	if (unlikely(!ksq_priority_allowed(queue, push->client, tenant, push->op->priority)))
		return -EPERM;

	if (push->key && !ksq_born_expired(push->op)) {
		plan->match = ksq_key_find(queue, push);
		if (plan->match && plan->match->state != KSQ_TAKEN)
			return decide_merge(queue, push, tenant, plan->match, outcome);
	}
	limit = ksq_quota_broken(queue, tenant, 1, push->cost);
	if (unlikely(limit)) {
		outcome->limit = limit;
		return -EDQUOT;
	}
	limit = ksq_limit_broken(queue, push->has_turn, queue->entries + 1,
				 queue->bytes + push->cost);
	if (likely(!limit))
		return 0;
	outcome->limit = limit;
	return decide_when_full(queue, push, plan, reply);
}
