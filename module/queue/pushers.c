// SPDX-License-Identifier: GPL-2.0-only
/*
 * Blocked pushes. They wait in lines, by order of arrival: one line for room, and
 * one for each tenant that is at its quota, which only that tenant's changes look at.
 *
 * One pusher at a time is chosen, promised its room, and woken to make its own
 * entry. It then chooses the next. So they enter in order, and a change costs the
 * same however many wait: it looks at the first few of a line, and wakes one.
 */
#include <linux/sched/signal.h>

#include "internal.h"

#define ROOM_LINE	0
/* A pusher can pass those that cannot be served, if fewer than this many are ahead of it. */
#define LOOK_AHEAD	8

static u64 quota_line(u32 tenant)
{
	return tenant + 1ULL;
}

static struct ksq_pusher *pusher_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct ksq_pusher, node);
}

static bool pusher_less(struct rb_node *a_node, const struct rb_node *b_node)
{
	const struct ksq_pusher *a = pusher_of(a_node), *b = pusher_of(b_node);

	return a->line != b->line ? a->line < b->line : a->ticket < b->ticket;
}

static bool line_below(const struct rb_node *node, const void *line)
{
	return pusher_of(node)->line < *(const u64 *)line;
}

/* The first in that line or a later one. */
static struct ksq_pusher *first_from(struct kshelf_queue *queue, u64 line)
{
	return pusher_of(ksq_tree_ceiling(&queue->pushers, &line, line_below));
}

static void join_line(struct kshelf_queue *queue, struct ksq_pusher *pusher, u64 line)
{
	if (pusher->ticket) {
		ksq_tree_erase(&queue->pushers, &pusher->node);
	} else {
		pusher->ticket = ++queue->last_ticket;
		queue->pusher_count++;
		queue->waiters++;
	}
	pusher->line = line;
	ksq_tree_add(&queue->pushers, &pusher->node, pusher_less);
}

static bool takes_free_room(const struct ksq_plan *plan)
{
	return !plan->victims && (!plan->match || plan->match->state == KSQ_TAKEN);
}

/* Whether an admitted push that is willing to wait must leave the room to those who came first. */
bool ksq_must_queue(const struct kshelf_queue *queue, const struct ksq_push *push,
		    const struct ksq_plan *plan)
{
	const struct ksq_pusher *chosen = queue->chosen_pusher;

	return unlikely(chosen) && !push->has_turn && takes_free_room(plan) &&
	       push->op->priority >= chosen->push.op->priority;
}

static void end_turn(struct kshelf_queue *queue, struct ksq_pusher *pusher)
{
	if (!pusher->push.has_turn)
		return;
	pusher->push.has_turn = false;
	queue->chosen_pusher = NULL;
	queue->promised_bytes = 0;
	ksq_room_changed(queue);
}

/*
 * Drops the lock and sleeps. Returns 0 to try again, -ETIMEDOUT or -ERESTARTSYS. The
 * tenant stays known meanwhile, so that try_pusher() sees the bytes that the push saw.
 */
int ksq_pusher_sleep(struct kshelf_queue *queue, const struct ksq_call *call,
		     struct ksq_pusher *pusher, int refusal, u64 deadline)
{
	int ret;

	if (pusher->ticket && signal_pending(current))
		return -ERESTARTSYS;
	end_turn(queue, pusher);
	join_line(queue, pusher, refusal == -EDQUOT ? quota_line(pusher->push.tenant) : ROOM_LINE);
	kshelf_waiter_add(&pusher->waiter, &queue->sleeping_pushers);

	ret = ksq_sleep(queue, call, &pusher->waiter, deadline);
	if (!pusher->waiter.woken) {
		list_del(&pusher->waiter.link);
		pusher->waiter.woken = true;
	}
	return ret;
}

void ksq_pusher_leave(struct kshelf_queue *queue, struct ksq_pusher *pusher)
{
	struct ksq_tenant *tenant = ksq_tenant_find(queue, pusher->push.tenant);

	if (tenant)
		ksq_tenant_put(queue, tenant);
	end_turn(queue, pusher);
	ksq_tree_erase(&queue->pushers, &pusher->node);
	queue->pusher_count--;
	queue->waiters--;
	queue->pushers_stale = true;
	ksq_retry_quota_line(queue, pusher->push.tenant);
}

static int try_pusher(struct kshelf_queue *queue, const struct ksq_pusher *pusher,
		      struct ksq_plan *plan)
{
	struct kshelf_queue_reply reply = {};

	*plan = (struct ksq_plan){};
	return ksq_decide(queue, &pusher->push, ksq_tenant_peek(queue, pusher->push.tenant), plan,
			  &reply);
}

/* Asks less than ksq_decide(), since it runs in the middle of a change. */
static bool held_by_quota(struct kshelf_queue *queue, const struct ksq_push *push)
{
	const struct ksq_tenant *tenant = ksq_tenant_peek(queue, push->tenant);

	/* One with a key may merge, and so need no quota. */
	return !push->key && ksq_quota_broken(queue, tenant, 1, push->cost) &&
	       ksq_priority_allowed(queue, push->client, tenant, push->op->priority) &&
	       push->cost <= queue->object.config.max_bytes;
}

/* Sends those of the first few in a tenant's line that may now fare otherwise to wait for room. */
noinline void ksq_retry_quota_line(struct kshelf_queue *queue, u32 tenant)
{
	struct ksq_pusher *pusher = first_from(queue, quota_line(tenant)), *next;
	unsigned int tried = 0;

	for (; pusher && pusher->line == quota_line(tenant) && tried++ < LOOK_AHEAD; pusher = next) {
		next = pusher_of(rb_next(&pusher->node));
		if (!held_by_quota(queue, &pusher->push))
			join_line(queue, pusher, ROOM_LINE);
	}
}

/* May drop the lock and sleep. */
void ksq_quotas_changed(struct kshelf_queue *queue, u64 now)
{
	struct ksq_pusher *pusher;
	u64 line = quota_line(0);

	while ((pusher = first_from(queue, line))) {
		line = pusher->line + 1;
		ksq_retry_quota_line(queue, pusher->push.tenant);
		ksq_room_changed(queue);
		ksq_spend(queue, 1);
		if (ksq_work_spent(queue))
			ksq_relock(queue, now, GFP_KERNEL);
	}
	ksq_room_changed(queue);
}

static bool wake_all_pushers(struct kshelf_queue *queue)
{
	while (!list_empty(&queue->sleeping_pushers)) {
		if (ksq_work_spent(queue))
			return false;
		ksq_spend(queue, 1);
		kshelf_waiter_wake(list_first_entry(&queue->sleeping_pushers, struct kshelf_waiter,
						    link));
	}
	return true;
}

/* One that is awake already, to look again or to give up, finds its turn when it does. */
static void choose(struct kshelf_queue *queue, struct ksq_pusher *pusher, bool takes_room)
{
	queue->chosen_pusher = pusher;
	queue->promised_bytes = takes_room ? pusher->push.cost : 0;
	pusher->push.has_turn = true;
	if (!pusher->waiter.woken)
		kshelf_waiter_wake(&pusher->waiter);
}

/* Returns false if the work ran out first. */
bool ksq_serve_pushers(struct kshelf_queue *queue)
{
	struct ksq_pusher *pusher, *next;
	unsigned int tried = 0;

	if (queue->object.removed || queue->sealed)
		return wake_all_pushers(queue);
	if (!queue->pushers_stale || queue->chosen_pusher)
		return true;

	for (pusher = pusher_of(ksq_tree_first(&queue->pushers));
	     pusher && pusher->line == ROOM_LINE && tried < LOOK_AHEAD; pusher = next) {
		struct ksq_plan plan;
		int ret;

		if (ksq_work_spent(queue))
			return false;
		ksq_spend(queue, 1);
		next = pusher_of(rb_next(&pusher->node));
		ret = try_pusher(queue, pusher, &plan);
		if (ret == -EDQUOT) {
			join_line(queue, pusher, quota_line(pusher->push.tenant));
		} else if (ret == -ENOSPC) {
			/* Counting many victims in vain is as much work as trying more pushers. */
			tried += 1 + plan.victims / KSHELF_MAX_WORK;
		} else {
			choose(queue, pusher, !ret && takes_free_room(&plan) &&
					      !ksq_born_expired(pusher->push.op));
			return true;
		}
	}
	queue->pushers_stale = false;
	return true;
}
