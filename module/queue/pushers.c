// SPDX-License-Identifier: GPL-2.0-only
/*
 * Blocked pushes. They wait in lines, by order of arrival: one line for room, and
 * one for each tenant that is at its quota, which only that tenant's changes look at.
 *
 * One pusher at a time is chosen, promised its room, and woken to make its own
 * entry. It then chooses the next. So they enter in order, and a change costs the
 * same however many wait: it looks at the first few of a line, and wakes one.
 * If those cannot be served, the worker soon searches the rest, in bounded steps.
 */
#include <linux/sched/signal.h>

#include "internal.h"

#define ROOM_LINE	0
#define LOOK_AHEAD	8
/* A search is put off by this much for each pusher, which bounds its share of the CPU. */
#define SEARCH_DELAY	(20 * NSEC_PER_USEC)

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

static bool pusher_below(const struct rb_node *node, const void *spot)
{
	const struct ksq_pusher *pusher = pusher_of(node);
	const u64 *line_and_ticket = spot;

	return pusher->line != line_and_ticket[0] ? pusher->line < line_and_ticket[0] :
						    pusher->ticket < line_and_ticket[1];
}

/* The first from that ticket on, in that line or a later one. */
static struct ksq_pusher *first_from(struct kshelf_queue *queue, u64 line, u64 ticket)
{
	return pusher_of(ksq_tree_ceiling(&queue->pushers, (u64[]){ line, ticket }, pusher_below));
}

static void search_soon(struct kshelf_queue *queue)
{
	if (queue->search_at)
		return;
	queue->search_at = kshelf_deadline((u64)queue->pusher_count * SEARCH_DELAY, &queue->now);
	kshelf_alarm_by(&queue->object.alarm, queue->search_at);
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
	struct ksq_pusher *pusher = first_from(queue, quota_line(tenant), 0), *next;
	unsigned int tried = 0;

	for (; pusher && pusher->line == quota_line(tenant); pusher = next) {
		if (tried++ == LOOK_AHEAD) {
			search_soon(queue);
			return;
		}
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

	while ((pusher = first_from(queue, line, 0))) {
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

/* For one that waits for room. Returns what it has cost, if the pusher stays in that line. */
static unsigned int try_pusher(struct kshelf_queue *queue, struct ksq_pusher *pusher)
{
	const struct ksq_push *push = &pusher->push;
	struct kshelf_queue_reply reply = {};
	struct ksq_plan plan = {};
	int ret = ksq_decide(queue, push, ksq_tenant_peek(queue, push->tenant), &plan, &reply);

	ksq_spend(queue, 1);
	if (ret == -ENOSPC)
		return 1 + plan.victims / KSHELF_MAX_WORK;
	if (ret == -EDQUOT)
		join_line(queue, pusher, quota_line(push->tenant));
	else
		choose(queue, pusher,
		       !ret && takes_free_room(&plan) && !ksq_born_expired(push->op));
	return 0;
}

/* Tries a few. Returns the first that it has not come to, if it has chosen none. */
static struct ksq_pusher *try_from(struct kshelf_queue *queue, struct ksq_pusher *pusher)
{
	unsigned int tried = 0;

	while (pusher && pusher->line == ROOM_LINE && !queue->chosen_pusher) {
		struct ksq_pusher *next = pusher_of(rb_next(&pusher->node));

		if (tried >= LOOK_AHEAD || ksq_work_spent(queue))
			return pusher;
		tried += try_pusher(queue, pusher);
		pusher = next;
	}
	return NULL;
}

/* Returns false if the work ran out first. */
bool ksq_serve_pushers(struct kshelf_queue *queue)
{
	struct ksq_pusher *rest;

	if (queue->object.removed || queue->sealed)
		return wake_all_pushers(queue);
	if (!queue->pushers_stale || queue->chosen_pusher)
		return true;

	rest = try_from(queue, pusher_of(ksq_tree_first(&queue->pushers)));
	if (rest && ksq_work_spent(queue))
		return false;
	queue->pushers_stale = false;
	if (!rest)
		return true;
	/* Those after the last that a search has found are likely to fit too. */
	if (queue->found_ticket >= rest->ticket)
		try_from(queue, first_from(queue, ROOM_LINE, queue->found_ticket));
	search_soon(queue);
	return true;
}

/* For the worker. Looks at every pusher if that is due, and drops the lock between steps. */
void ksq_search_pushers(struct kshelf_queue *queue, u64 now)
{
	u64 line = ROOM_LINE, ticket = 0;
	struct ksq_pusher *pusher;

	if (!queue->search_at || !kshelf_passed(queue->search_at, &queue->now))
		return;
	queue->search_at = 0;
	while (!kshelf_may_change(&queue->object) && (pusher = first_from(queue, line, ticket))) {
		line = pusher->line;
		ticket = pusher->ticket + 1;
		ksq_spend(queue, 1);
		if (line == ROOM_LINE && !queue->chosen_pusher) {
			try_pusher(queue, pusher);
			if (queue->chosen_pusher)
				queue->found_ticket = pusher->ticket;
		} else if (line != ROOM_LINE && !held_by_quota(queue, &pusher->push)) {
			join_line(queue, pusher, ROOM_LINE);
			queue->pushers_stale = true;
		}
		if (ksq_work_spent(queue))
			ksq_relock(queue, now, GFP_KERNEL);
	}
}
