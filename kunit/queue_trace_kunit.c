// SPDX-License-Identifier: GPL-2.0-only
/* Random traces on the queue's core and its model, compared after every step. */
#include "queue_model.h"

#define MOST_REQUESTS	200
#define DELIVERIES	4
#define ALL_LIMITS	(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES | KSHELF_SET_WHEN_FULL | \
			 KSHELF_SET_MAX_ATTEMPTS)

/* One request, on both sides. */
struct slot {
	struct qrig_request *core;
	struct qmodel_request model;
	bool watched;		/* its reply is yet to be compared */
};

struct trace {
	struct rig_trace base;
	struct qrig *rig;
	struct qmodel model;
	struct slot slots[MOST_REQUESTS];
	unsigned int slot_count;
	struct kshelf_queue_reply deliveries[DELIVERIES];	/* recent ones, good or stale */
};

#define AGREE(trace, core, model)	rig_trace_agree(&(trace)->base, #core, core, model)

static u32 below(struct trace *trace, u32 bound)
{
	return rig_below(&trace->base, bound);
}

static bool one_in(struct trace *trace, u32 odds)
{
	return rig_one_in(&trace->base, odds);
}

static void compare_reply(struct trace *trace, const struct kshelf_queue_reply *core,
			  const struct kshelf_queue_reply *model)
{
	AGREE(trace, core->outcome.error, model->outcome.error);
	AGREE(trace, core->outcome.limit, model->outcome.limit);
	AGREE(trace, core->outcome.len, model->outcome.len);
	AGREE(trace, core->id, model->id);
	AGREE(trace, core->token, model->token);
	AGREE(trace, core->victim_id, model->victim_id);
	AGREE(trace, core->priority, model->priority);
	AGREE(trace, core->tenant, model->tenant);
	AGREE(trace, core->attempts, model->attempts);
	AGREE(trace, core->flags, model->flags);
}

static void compare_requests(struct trace *trace)
{
	struct slot *slot;

	for (slot = trace->slots; slot < trace->slots + trace->slot_count; slot++) {
		if (!slot->watched)
			continue;
		qrig_phase(trace->rig, slot->core);
		AGREE(trace, slot->core->phase, slot->model.phase);
		if (slot->model.phase == QRIG_WAITING)
			continue;
		compare_reply(trace, &slot->core->reply, &slot->model.reply);
		AGREE(trace, slot->core->tag, slot->model.tag);
		slot->watched = false;
	}
}

static void compare_quota(struct trace *trace, const struct kshelf_quota *core,
			  const struct kshelf_quota *model)
{
	AGREE(trace, core->fields, model->fields);
	AGREE(trace, core->entries, model->entries);
	AGREE(trace, core->bytes, model->bytes);
	AGREE(trace, core->best_priority, model->best_priority);
}

static void compare_stats(struct trace *trace)
{
	const struct kshelf_queue_stats *core = qrig_stats(trace->rig);
	struct kshelf_queue_stats model = qmodel_stats(&trace->model);

	AGREE(trace, core->sealed, model.sealed);
	AGREE(trace, core->ready, model.ready);
	AGREE(trace, core->delayed, model.delayed);
	AGREE(trace, core->reserved, model.reserved);
	AGREE(trace, core->dead, model.dead);
	AGREE(trace, core->bytes, model.bytes);
	AGREE(trace, core->high_water, model.high_water);
	AGREE(trace, core->next_age_ns, model.next_age_ns);
	AGREE(trace, core->waiting_consumers, model.waiting_consumers);
	AGREE(trace, core->waiting_pushers, model.waiting_pushers);
	AGREE(trace, core->pushed, model.pushed);
	AGREE(trace, core->popped, model.popped);
	AGREE(trace, core->acked, model.acked);
	AGREE(trace, core->displaced, model.displaced);
	AGREE(trace, core->cancelled, model.cancelled);
	AGREE(trace, core->expired, model.expired);
	AGREE(trace, core->flushed, model.flushed);
	AGREE(trace, core->refused_full, model.refused_full);
	AGREE(trace, core->refused_quota, model.refused_quota);
	AGREE(trace, core->redelivered, model.redelivered);
	compare_quota(trace, &core->default_quota, &model.default_quota);
}

static void compare_item(struct trace *trace, const struct kshelf_queue_item *item,
			 const struct qmodel_entry *entry)
{
	u64 now = trace->model.now, ttl = KSHELF_FOREVER, due = 0;

	if (entry->expires != KSHELF_FOREVER)
		ttl = max(entry->expires, now) - now;
	/* A delay ends with its entry. */
	if (entry->state == KSHELF_DELAYED)
		due = min(entry->due - now, ttl);
	if (entry->state == KSHELF_RESERVED && !entry->copying)
		due = entry->due - now;

	AGREE(trace, item->id, entry->id);
	AGREE(trace, item->priority, entry->priority);
	AGREE(trace, item->state, entry->state);
	AGREE(trace, item->tenant, entry->tenant);
	AGREE(trace, item->attempts, entry->attempts);
	AGREE(trace, item->status, entry->status);
	AGREE(trace, item->len, entry->len);
	rig_trace_agree(&trace->base, "age_ns", item->age_ns, now - entry->pushed_at);
	rig_trace_agree(&trace->base, "due_ns", item->due_ns, due);
	rig_trace_agree(&trace->base, "ttl_ns", item->ttl_ns, ttl);
}

/* The steps from here on. Listing is one, and not done always, since it builds an index. */
static void list_entries(struct trace *trace)
{
	u32 i, states = one_in(trace, 2) ? 0 : below(trace, BIT(KSHELF_DEAD + 1));
	struct kshelf_queue_item item;
	u64 cursor[2] = {};

	for (i = 0; i < trace->model.count; i++) {
		const struct qmodel_entry *entry = &trace->model.entries[i];

		if (states && !(states & BIT(entry->state)))
			continue;
		rig_trace_agree(&trace->base, "the listed value",
				qrig_list_next(trace->rig, cursor, states, &item), entry->tag);
		compare_item(trace, &item, entry);
	}
	rig_trace_agree(&trace->base, "the list's end",
			qrig_list_next(trace->rig, cursor, states, &item), -ENOENT);
}

static void look_at_tenant(struct trace *trace)
{
	unsigned int client = below(trace, QRIG_CLIENTS);
	struct kshelf_tenant_item core, model = qmodel_tenant(&trace->model, client);
	struct qrig *rig = trace->rig;
	u64 cursor = client;

	KUNIT_ASSERT_EQ(rig->base.test, ksq_tenant_next(rig->queue, &cursor, rig->base.now, &core),
			0);
	AGREE(trace, core.tenant, model.tenant);
	AGREE(trace, core.entries, model.entries);
	AGREE(trace, core.bytes, model.bytes);
	AGREE(trace, core.refused_full, model.refused_full);
	AGREE(trace, core.refused_quota, model.refused_quota);
	compare_quota(trace, &core.quota, &model.quota);
	rig_trace_agree(&trace->base, "poll",
			(__force u32)ksq_poll(rig->queue, &rig->clients[client], rig->base.now),
			(__force u32)qmodel_poll(&trace->model, client));
}

/* Durations are a few nanoseconds, so that steps often land right on a deadline. */
static void pass_time(struct trace *trace)
{
	trace->rig->base.now += 1 + below(trace, 4);
	qmodel_set_time(&trace->model, trace->rig->base.now);
}

static struct slot *any_slot(struct trace *trace, enum qrig_phase phase)
{
	unsigned int i, start = below(trace, trace->slot_count);

	for (i = 0; i < trace->slot_count; i++) {
		struct slot *slot = &trace->slots[(start + i) % trace->slot_count];

		if (slot->model.phase == phase)
			return slot;
	}
	return NULL;
}

static void settle(struct trace *trace)
{
	rig_work(&trace->rig->base);
	qmodel_settle(&trace->model);
	/* Before anything else touches the queue, and wakes those whom the step forgot. */
	compare_requests(trace);
}

static void finish(struct trace *trace, struct slot *slot)
{
	bool delivered = !one_in(trace, 8);

	qrig_finish(trace->rig, slot->core, delivered);
	qmodel_finish(&trace->model, &slot->model, delivered);
	if (slot->model.reply.token)
		trace->deliveries[slot->model.reply.token % DELIVERIES] = slot->model.reply;
}

static void finish_a_copy(struct trace *trace)
{
	struct slot *slot = any_slot(trace, QRIG_COPYING);

	if (slot)
		finish(trace, slot);
}

static void end_a_wait(struct trace *trace)
{
	int why = one_in(trace, 2) ? -ETIMEDOUT : -ERESTARTSYS;
	struct slot *slot = any_slot(trace, QRIG_WAITING);

	if (!slot)
		return;
	qrig_stop_waiting(trace->rig, slot->core, why);
	qmodel_stop_waiting(&trace->model, &slot->model, why);
}

/* Starts the op that is in the rig. */
static void start(struct trace *trace)
{
	struct slot *slot = any_slot(trace, QRIG_DONE);
	bool may_wait = one_in(trace, 2);
	struct qrig *rig = trace->rig;

	if (!slot) {
		end_a_wait(trace);
		return;
	}
	/* The worker is late, and this caller is the first to see the time. */
	if (one_in(trace, 8))
		pass_time(trace);

	rig->client = below(trace, QRIG_CLIENTS);
	rig->room = one_in(trace, 8) ? below(trace, 300) : KSHELF_MAX_VALUE;
	slot->model = (struct qmodel_request){
		.op = rig->op, .client = rig->client, .room = rig->room, .seen = &slot->core->reply,
	};
	slot->watched = true;
	qrig_start(rig, slot->core, may_wait);
	qmodel_start(&trace->model, &slot->model, may_wait);

	if (slot->model.phase == QRIG_COPYING && !one_in(trace, 4)) {
		settle(trace);
		finish(trace, slot);
	}
}

static s64 any_priority(struct trace *trace)
{
	if (one_in(trace, 16))
		return one_in(trace, 2) ? S64_MIN : S64_MAX;
	return (s64)below(trace, 5) - 1;
}

static u64 any_delay(struct trace *trace)
{
	return one_in(trace, 4) ? below(trace, 12) : 0;
}

static void push(struct trace *trace)
{
	struct kshelf_queue_op *op = &trace->rig->op;

	QRIG_OP(trace->rig, PUSH);
	op->priority = any_priority(trace);
	op->value = below(trace, U8_MAX + 1);
	op->len = one_in(trace, 2) ? below(trace, 3) : below(trace, 600);
	op->delay_ns = any_delay(trace);
	op->ttl_ns = one_in(trace, 8) ? KSHELF_FOREVER : below(trace, 40);
	op->tenant = below(trace, QRIG_CLIENTS);
	op->attempts = below(trace, 4);
	op->status = below(trace, 100);
	op->flags |= one_in(trace, 3) ? KSHELF_PUSH_TTL : 0;
	op->flags |= one_in(trace, 8) ? KSHELF_PUSH_TENANT : 0;
	op->flags |= one_in(trace, 3) ? KSHELF_PUSH_TAKE_VICTIM : 0;
	op->flags |= one_in(trace, 10) ? KSHELF_PUSH_HISTORY : 0;
	op->flags |= one_in(trace, 30) ? KSHELF_PUSH_DEAD : 0;
	start(trace);
}

static void take(struct trace *trace)
{
	QRIG_OP(trace->rig, RESERVE, .lease_ns = 1 + below(trace, 16));
	if (one_in(trace, 2))
		trace->rig->op.code = one_in(trace, 3) ? KSHELF_QUEUE_PEEK : KSHELF_QUEUE_POP;
	start(trace);
}

static void use_token(struct trace *trace)
{
	static const u16 codes[] = { KSHELF_QUEUE_ACK, KSHELF_QUEUE_RELEASE, KSHELF_QUEUE_EXTEND };
	struct kshelf_queue_reply *delivery = &trace->deliveries[below(trace, DELIVERIES)];
	struct kshelf_queue_op *op = &trace->rig->op;

	*op = (struct kshelf_queue_op){ .id = delivery->id, .token = delivery->token };
	op->code = codes[below(trace, ARRAY_SIZE(codes))];
	op->lease_ns = 1 + below(trace, 16);
	op->delay_ns = any_delay(trace);
	op->status = below(trace, 100);
	if (one_in(trace, 16))
		op->token = 0;
	if (op->code == KSHELF_QUEUE_RELEASE && one_in(trace, 4))
		op->flags = KSHELF_RELEASE_UNTRIED;
	start(trace);
}

static void use_id(struct trace *trace)
{
	struct kshelf_queue_op *op = &trace->rig->op;

	/* Past the count are zeroes and entries that may be gone. */
	*op = (struct kshelf_queue_op){};
	op->id = trace->model.entries[below(trace, trace->model.count + 1)].id;
	op->code = KSHELF_QUEUE_CANCEL + below(trace, 3);
	op->priority = any_priority(trace);
	start(trace);
}

static void close_client(struct trace *trace)
{
	unsigned int client = below(trace, QRIG_CLIENTS);

	qrig_close(trace->rig, client);
	qmodel_close(&trace->model, client);
}

static void configure(struct trace *trace)
{
	struct kshelf_config *config = &trace->model.config;

	config->fields = ALL_LIMITS;
	config->capacity = below(trace, QMODEL_MAX_ENTRIES);
	config->max_bytes = one_in(trace, 2) ? SZ_1M : 300 + below(trace, 3000);
	config->when_full = one_in(trace, 3) ? KSHELF_REJECT : KSHELF_MAKE_ROOM;
	config->max_attempts = below(trace, 4);
	KUNIT_ASSERT_EQ(trace->base.test, rig_configure(&trace->rig->base, config), 0);
}

static void apply_quota(struct trace *trace, struct kshelf_set_quota *change)
{
	struct qrig *rig = trace->rig;

	KUNIT_ASSERT_EQ(rig->base.test,
			ksq_set_quota(rig->queue, change, rig->base.now, GFP_KERNEL), 0);
	qmodel_set_quota(&trace->model, change);
}

static void set_quota(struct trace *trace)
{
	struct kshelf_set_quota change = {};

	change.flags = one_in(trace, 4) ? KSHELF_QUOTA_DEFAULT : 0;
	change.tenant = below(trace, QRIG_CLIENTS);
	change.unset = below(trace, 8);
	change.quota.fields = one_in(trace, 2) ? BIT(below(trace, 3)) : 0;
	change.quota.entries = below(trace, 5);
	change.quota.bytes = below(trace, 2000);
	change.quota.best_priority = (s64)below(trace, 4) - 2;
	apply_quota(trace, &change);
}

/* Seals seldom, since that sends every waiting pusher away. */
static void seal(struct trace *trace)
{
	trace->model.stats.sealed = one_in(trace, 5 * trace->slot_count);
	qrig_seal(trace->rig, trace->model.stats.sealed);
}

static void flush(struct trace *trace)
{
	u32 flags = one_in(trace, 2) ? KSHELF_FLUSH_DEAD : 0;
	u64 count = rig_flush(&trace->rig->base, flags);

	rig_trace_agree(&trace->base, "the flushed", count, qmodel_flush(&trace->model, flags));
}

static void retry_all(struct trace *trace)
{
	struct qrig *rig = trace->rig;
	u64 count;

	KUNIT_ASSERT_EQ(rig->base.test, ksq_retry_all(rig->queue, rig->base.now, &count), 0);
	rig_trace_agree(&trace->base, "the retried", count, qmodel_retry_all(&trace->model));
}

static const struct {
	void (*run)(struct trace *trace);
	unsigned int percent;
} steps[] = {
	{ push, 25 }, { take, 18 }, { use_token, 11 }, { use_id, 7 }, { finish_a_copy, 9 },
	{ end_a_wait, 4 }, { pass_time, 7 }, { list_entries, 4 }, { look_at_tenant, 4 },
	{ seal, 4 }, { set_quota, 2 }, { configure, 2 }, { close_client, 1 }, { flush, 1 },
	{ retry_all, 1 },
};

static void step(struct trace *trace, void (*run)(struct trace *trace))
{
	trace->base.step++;
	run(trace);
	settle(trace);
	compare_stats(trace);
}

static void any_step(struct trace *trace)
{
	unsigned int i, roll = below(trace, 100);

	for (i = 0; roll >= steps[i].percent; i++)
		roll -= steps[i].percent;
	step(trace, steps[i].run);
}

static struct trace *new_trace(struct kunit *test, unsigned int seed, unsigned int requests)
{
	struct trace *trace = rig_alloc(test, sizeof(*trace));
	struct kshelf_set_quota nothing = {};
	unsigned int i;

	rig_trace_init(&trace->base, test, seed);
	trace->rig = qrig_new(test, NULL);
	qmodel_init(&trace->model, trace->rig->base.now);
	trace->slot_count = requests;
	for (i = 0; i < requests; i++)
		trace->slots[i].core = qrig_request(trace->rig);
	configure(trace);
	/* So that all are listed from the start. */
	for (nothing.tenant = 0; nothing.tenant < QRIG_CLIENTS; nothing.tenant++)
		apply_quota(trace, &nothing);
	return trace;
}

/* A trace that had stopped reaching one of these would prove little. */
static void expect_variety(struct kunit *test, const struct kshelf_queue_stats *stats)
{
	KUNIT_EXPECT_TRUE(test, stats->popped && stats->acked && stats->displaced);
	KUNIT_EXPECT_TRUE(test, stats->cancelled && stats->expired && stats->flushed);
	KUNIT_EXPECT_TRUE(test, stats->refused_full && stats->refused_quota && stats->redelivered);
}

static void follows_the_model(struct kunit *test)
{
	unsigned int seed;

	for (seed = 1; seed <= 4; seed++) {
		struct trace *trace = new_trace(test, seed, 2 + 2 * seed);

		while (trace->base.step < 5000)
			any_step(trace);
		expect_variety(test, &trace->model.stats);
	}
}

/* Gathers more waiters of one kind than one hold of the lock can serve. */
static void gather(struct trace *trace, void (*request)(struct trace *trace))
{
	for (;;) {
		struct kshelf_queue_stats stats = qmodel_stats(&trace->model);

		if ((request == push ? stats.waiting_pushers : stats.waiting_consumers) >
		    KSHELF_HOLD_WORK + 16)
			return;
		KUNIT_ASSERT_LT(trace->base.test, trace->base.step, 20000);
		step(trace, stats.sealed ? seal : request);
		if (any_slot(trace, QRIG_COPYING))
			step(trace, finish_a_copy);
	}
}

static void follows_the_model_in_a_crowd(struct kunit *test)
{
	unsigned int seed, i;

	for (seed = 101; seed <= 104; seed++) {
		struct trace *trace = new_trace(test, seed, MOST_REQUESTS);

		gather(trace, seed % 2 ? push : take);
		for (i = 0; i < 400; i++)
			any_step(trace);
	}
}

static struct kunit_case queue_trace_cases[] = {
	KUNIT_CASE_SLOW(follows_the_model),
	KUNIT_CASE_SLOW(follows_the_model_in_a_crowd),
	{}
};

static struct kunit_suite queue_trace_suite = {
	.name = "kshelf_queue_trace",
	.test_cases = queue_trace_cases,
};

kunit_test_suite(queue_trace_suite);
