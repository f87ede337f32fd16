// SPDX-License-Identifier: GPL-2.0-only
/* Random traces on the queue's core and its model, compared after every step. */
#include "queue_model.h"

#define MOST_REQUESTS	200
#define DELIVERIES	4
#define ALL_LIMITS	(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES | KSHELF_SET_WHEN_FULL | \
			 KSHELF_SET_MAX_ATTEMPTS | KSHELF_SET_KEEP)
/* The core looks further than this along a line of pushers only after a delay. */
#define MOST_PUSHERS	8
/* An eighth of this holds fewer records than the model has room for, with all its entries. */
#define MOST_BYTES	SZ_32K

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
	struct ksq_watch watches[QMODEL_WATCHES];
	wait_queue_head_t pollers;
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
	AGREE(trace, core->victims, model->victims);
	AGREE(trace, core->state, model->state);
	AGREE(trace, core->failure, model->failure);
	AGREE(trace, core->status, model->status);
}

static void compare_requests(struct trace *trace)
{
	struct slot *slot;
	unsigned int i;

	for (i = 0; i < QMODEL_WATCHES; i++)
		AGREE(trace, trace->watches[i].waiter.woken, trace->model.watches[i].over);
	for (slot = trace->slots; slot < trace->slots + trace->slot_count; slot++) {
		if (!slot->watched)
			continue;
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
	unsigned int limit;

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
	AGREE(trace, core->last_id, model.last_id);
	AGREE(trace, core->oldest_age_ns, model.oldest_age_ns);
	AGREE(trace, core->records, model.records);
	AGREE(trace, core->record_bytes, model.record_bytes);
	AGREE(trace, core->merged, model.merged);
	AGREE(trace, core->died, model.died);
	AGREE(trace, core->paused, model.paused);
	for (limit = 0; limit < KSHELF_LIMIT_SLOTS; limit++)
		AGREE(trace, core->refusals[limit], model.refusals[limit]);
	compare_quota(trace, &core->default_quota, &model.default_quota);
}

static void compare_item(struct trace *trace, const struct kshelf_queue_item *item,
			 const struct qmodel_entry *entry)
{
	u64 now = trace->model.now, ttl = KSHELF_FOREVER, due = 0;

	if (entry->expires != KSHELF_FOREVER && !qmodel_is_record(entry))
		ttl = max(entry->expires, now) - now;
	if (entry->state == KSHELF_DELAYED || (entry->state == KSHELF_RESERVED && !entry->copying))
		due = entry->due - now;

	AGREE(trace, item->id, entry->id);
	AGREE(trace, item->priority, entry->priority);
	AGREE(trace, item->state, entry->state);
	AGREE(trace, item->tenant, entry->tenant);
	AGREE(trace, item->attempts, entry->attempts);
	AGREE(trace, item->status, entry->status);
	AGREE(trace, item->failure, entry->failure);
	AGREE(trace, item->len, entry->value.len);
	AGREE(trace, item->note_len, entry->note.len);
	AGREE(trace, trace->rig->listed_note, entry->note.tag);
	AGREE(trace, item->key_len, entry->key_flags ? entry->key.len : 0);
	AGREE(trace, item->flags & KSHELF_PUSH_UNIQUE, entry->key_flags & KSHELF_PUSH_UNIQUE);
	AGREE(trace, item->ended_ns, qmodel_is_record(entry) ? now - entry->due : 0);
	rig_trace_agree(&trace->base, "age_ns", item->age_ns, now - entry->pushed_at);
	rig_trace_agree(&trace->base, "due_ns", item->due_ns, due);
	rig_trace_agree(&trace->base, "ttl_ns", item->ttl_ns, ttl);
}

/* The steps from here on */
static void list_entries(struct trace *trace)
{
	u32 i, states = one_in(trace, 4) ? 0 : below(trace, BIT(KSHELF_FLUSHED + 1));
	struct kshelf_queue_item item;
	u64 cursor[2] = {};

	for (i = 0; i < trace->model.count; i++) {
		const struct qmodel_entry *entry = &trace->model.entries[i];

		if (states ? !(states & BIT(entry->state)) : qmodel_is_record(entry))
			continue;
		rig_trace_agree(&trace->base, "the listed value",
				qrig_list_next(trace->rig, cursor, states, &item),
				entry->value.tag);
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
	qrig_skip(trace->rig, 1 + below(trace, 4));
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
	qrig_settle(trace->rig);
	qmodel_settle(&trace->model);
	/* Before anything else touches the queue, and wakes those whom the step forgot. */
	compare_requests(trace);
	compare_stats(trace);
}

static void finish(struct trace *trace, struct slot *slot)
{
	bool copied = !one_in(trace, 8);

	rig_trace_agree(&trace->base, "the delivery", qrig_finish(trace->rig, slot->core, copied),
			qmodel_finish(&trace->model, &slot->model, copied));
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
	struct slot *slot = any_slot(trace, QRIG_WAITING);

	if (!slot)
		return;
	qrig_interrupt(trace->rig, slot->core);
	qmodel_stop_waiting(&trace->model, &slot->model, -ERESTARTSYS);
}

/* Watches, which need no thread, stand in for awaits that wait. */
static bool may_wait(struct trace *trace, const struct kshelf_queue_op *op)
{
	if (op->code == KSHELF_QUEUE_PUSH &&
	    qmodel_stats(&trace->model).waiting_pushers == MOST_PUSHERS)
		return false;
	return op->code != KSHELF_QUEUE_AWAIT && one_in(trace, 2);
}

static bool anyone_waits(struct trace *trace)
{
	unsigned int i;

	for (i = 0; i < QMODEL_WATCHES; i++) {
		if (!trace->model.watches[i].over)
			return true;
	}
	return !list_empty(&trace->model.waiters);
}

/* Starts the op that is in the rig. */
static void start(struct trace *trace)
{
	struct slot *slot = any_slot(trace, QRIG_DONE);
	struct qrig *rig = trace->rig;
	bool waits = may_wait(trace, &rig->op);

	if (!slot) {
		end_a_wait(trace);
		return;
	}
	/* The worker is late, and this caller is the first to see the time. */
	if (one_in(trace, 4) && !anyone_waits(trace))
		pass_time(trace);

	rig->client = below(trace, QRIG_CLIENTS);
	rig->process = below(trace, QRIG_PROCESSES);
	rig->room = one_in(trace, 8) ? below(trace, 300) : KSHELF_MAX_VALUE;
	slot->model = (struct qmodel_request){ rig->op, rig->client, rig->process, rig->room };
	slot->watched = true;
	qmodel_start(&trace->model, &slot->model, waits);
	if (slot->model.phase == QRIG_WAITING && one_in(trace, 4))
		qmodel_stop_waiting(&trace->model, &slot->model, -ETIMEDOUT);
	if (slot->model.phase == QRIG_WAITING)
		qrig_start_thread(rig, slot->core, KSHELF_FOREVER);
	else
		qrig_start(rig, slot->core, waits ? 1 : 0);

	if (slot->model.phase == QRIG_COPYING && !one_in(trace, 4)) {
		settle(trace);
		finish(trace, slot);
	}
}

static s64 any_priority(struct trace *trace)
{
	if (one_in(trace, 16) && !trace->model.config.ageing_ns)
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
	/* Few keys, so that they meet, and the same few as values, so that the two kinds do. */
	if (one_in(trace, 3) && !(op->flags & KSQ_RESTORE_FLAGS)) {
		op->flags |= one_in(trace, 2) ? KSHELF_PUSH_KEY : KSHELF_PUSH_UNIQUE;
		op->value = below(trace, 2);
		op->key = below(trace, 2);
		op->key_len = 1 + below(trace, 2);
	}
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
	op->value = below(trace, U8_MAX + 1);
	op->len = one_in(trace, 4) ? below(trace, KSHELF_MAX_REASON) : below(trace, 20);
	op->flags |= one_in(trace, 2) ? KSHELF_WITH_NOTE : 0;
	op->flags |= one_in(trace, 4) ? KSHELF_RELEASE_UNTRIED : 0;
	op->flags |= one_in(trace, 6) ? KSHELF_RELEASE_FATAL : 0;
	op->flags |= one_in(trace, 8) ? KSHELF_ACK_NO_RECORD : 0;
	start(trace);
}

static u64 any_id(struct trace *trace)
{
	if (one_in(trace, 16))
		return 0;
	/* Past the count are zeroes and entries that may be gone. */
	return trace->model.entries[below(trace, trace->model.count + 1)].id;
}

static void use_id(struct trace *trace)
{
	struct kshelf_queue_op *op = &trace->rig->op;

	*op = (struct kshelf_queue_op){ .id = any_id(trace) };
	op->code = KSHELF_QUEUE_CANCEL + below(trace, KSHELF_QUEUE_AWAIT - KSHELF_QUEUE_CANCEL + 1);
	op->priority = any_priority(trace);
	start(trace);
}

static void start_watch(struct trace *trace, unsigned int i)
{
	struct qrig *rig = trace->rig;
	u64 id = any_id(trace);

	trace->watches[i] = (struct ksq_watch){ .id = id, .pollers = &trace->pollers };
	rig_trace_agree(&trace->base, "a new watch",
			ksq_watch_start(rig->queue, rig->clients, &trace->watches[i],
					rig->base.now),
			id && !qmodel_find(&trace->model, id) ? -ENOENT : 0);
	trace->model.watches[i].id = id;
	trace->model.watches[i].over = false;
}

static void watch_another(struct trace *trace)
{
	unsigned int i = below(trace, QMODEL_WATCHES);

	ksq_watch_stop(trace->rig->queue, &trace->watches[i]);
	start_watch(trace, i);
}

static void stop_watches(void *data)
{
	struct trace *trace = data;
	unsigned int i;

	for (i = 0; i < QMODEL_WATCHES; i++)
		ksq_watch_stop(trace->rig->queue, &trace->watches[i]);
}

static void close_client(struct trace *trace)
{
	int process = (int)below(trace, QRIG_PROCESSES + 1) - 1;
	unsigned int client = below(trace, QRIG_CLIENTS);
	struct qrig *rig = trace->rig;

	ksq_client_close(rig->queue, &rig->clients[client], process < 0 ? NULL : rig->pids[process],
			 rig->base.now);
	qmodel_close(&trace->model, client, process);
}

static void move_entries(struct trace *trace)
{
	rig_move_all(&trace->rig->base);
}

static void pause(struct trace *trace)
{
	struct qrig *rig = trace->rig;

	trace->model.stats.paused = one_in(trace, 5);
	KUNIT_ASSERT_EQ(rig->base.test,
			ksq_pause(rig->queue, trace->model.stats.paused, rig->base.now), 0);
}

static void configure(struct trace *trace)
{
	struct kshelf_config *config = &trace->model.config;

	config->fields = ALL_LIMITS;
	config->capacity = below(trace, QMODEL_MAX_ENTRIES);
	config->max_bytes = one_in(trace, 2) ? MOST_BYTES : 300 + below(trace, 3000);
	config->when_full = below(trace, KSHELF_KEEP_BEST + 1);
	config->keep_ns = one_in(trace, 2) ? KSHELF_FOREVER : 10 * below(trace, 4);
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
	u64 count = 0;

	KUNIT_ASSERT_EQ(rig->base.test, ksq_retry_all(rig->queue, rig->base.now, &count), 0);
	rig_trace_agree(&trace->base, "the retried", count, qmodel_retry_all(&trace->model));
}

static const struct {
	void (*run)(struct trace *trace);
	unsigned int percent;
} steps[] = {
	{ push, 24 }, { take, 16 }, { use_token, 11 }, { use_id, 8 }, { finish_a_copy, 8 },
	{ end_a_wait, 3 }, { pass_time, 6 }, { list_entries, 4 }, { look_at_tenant, 3 },
	{ seal, 3 }, { set_quota, 2 }, { configure, 2 }, { close_client, 2 }, { pause, 2 },
	{ watch_another, 2 }, { move_entries, 2 }, { flush, 1 }, { retry_all, 1 },
};

static void step(struct trace *trace, void (*run)(struct trace *trace))
{
	trace->base.step++;
	run(trace);
	settle(trace);
}

static void any_step(struct trace *trace)
{
	unsigned int i, roll = below(trace, 100);

	for (i = 0; roll >= steps[i].percent; i++)
		roll -= steps[i].percent;
	step(trace, steps[i].run);
}

/* Four seeds in a row have every combination of fair turns and ageing. */
static struct trace *new_trace(struct kunit *test, unsigned int seed, unsigned int requests)
{
	const struct kshelf_config order = {
		KSHELF_FIXED_FIELDS, .fair = seed & 1, .ageing_ns = seed & 2 ? 8 : 0,
	};
	struct trace *trace = rig_alloc(test, sizeof(*trace));
	struct kshelf_set_quota nothing = {};
	unsigned int i;

	rig_trace_init(&trace->base, test, seed);
	trace->rig = qrig_new(test, &order);
	qmodel_init(&trace->model, trace->rig->base.now);
	trace->model.config = order;
	init_waitqueue_head(&trace->pollers);
	for (i = 0; i < QMODEL_WATCHES; i++)
		start_watch(trace, i);
	rig_defer(test, stop_watches, trace);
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
	KUNIT_EXPECT_TRUE(test, stats->merged && stats->died);
}

static void follows_the_model(struct kunit *test)
{
	unsigned int seed;

	for (seed = 1; seed <= 4; seed++) {
		struct trace *trace = new_trace(test, seed, 2 + 2 * seed);

		while (trace->base.step < 4000)
			any_step(trace);
		expect_variety(test, &trace->model.stats);
	}
}

/* Gathers more consumers than one critical section can serve. */
static void gather(struct trace *trace)
{
	while (qmodel_stats(&trace->model).waiting_consumers <= KSHELF_MAX_WORK + 16) {
		KUNIT_ASSERT_LT(trace->base.test, trace->base.step, 20000);
		step(trace, take);
	}
}

static void follows_the_model_in_a_crowd(struct kunit *test)
{
	unsigned int seed, i;

	for (seed = 101; seed <= 102; seed++) {
		struct trace *trace = new_trace(test, seed, MOST_REQUESTS);

		gather(trace);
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
