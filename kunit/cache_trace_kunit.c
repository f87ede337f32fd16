// SPDX-License-Identifier: GPL-2.0-only
/* Random traces on the cache's core and its model, compared after every step. */
#include "cache_model.h"
#include "cache_rig.h"

#define CLIENTS		2
#define ALL_LIMITS	(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES | KSHELF_SET_WHEN_FULL)

struct trace {
	struct rig_trace base;
	struct crig *rigs[CLIENTS];
	struct cmodel model;
	/* Each is its number's two halves, a byte each, and then NULs. */
	u8 keys[CMODEL_KEYS][KSHELF_MAX_KEY];
	u64 old_tokens[CMODEL_KEYS];
	unsigned int key;	/* that the step has written, or CMODEL_KEYS */
	unsigned int moves;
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

static void insist(struct trace *trace, const char *what, bool holds)
{
	rig_trace_agree(&trace->base, what, holds, true);
}

static unsigned long present_keys(struct trace *trace)
{
	unsigned long keys = 0;
	unsigned int key;

	for (key = 0; key < CMODEL_KEYS; key++)
		keys |= trace->model.slots[key].version ? BIT(key) : 0;
	return keys;
}

/* Returns the keys that are listed, each of which must be as the model has it. */
static unsigned long listed_keys(struct trace *trace, const u8 *prefix, u32 prefix_len)
{
	struct crig_list list = { prefix, prefix_len };
	unsigned long keys = 0;

	while (crig_list_next(trace->rigs[0], &list)) {
		unsigned int key = list.key[0] * 4 + list.key[1];
		const struct cmodel_slot *slot = &trace->model.slots[key];

		insist(trace, "being listed once", !__test_and_set_bit(key, &keys));
		AGREE(trace, list.item.version, slot->version);
		AGREE(trace, list.item.key_len, slot->key_len);
		AGREE(trace, list.item.len, slot->len);
		rig_trace_agree(&trace->base, "the listed TTL", list.item.ttl_ns,
				cmodel_time_left(&trace->model, slot));
	}
	return keys;
}

/* The model has no expired entries, so an eviction in place of one shows as one too many. */
static void learn_evictions(struct trace *trace)
{
	unsigned long gone;

	if (!cmodel_overfull(&trace->model))
		return;
	gone = present_keys(trace) & ~listed_keys(trace, NULL, 0);
	insist(trace, "sparing the written key", !(gone & BIT(trace->key)));
	insist(trace, "evicting just enough", cmodel_evict(&trace->model, gone));
}

static void compare_stats(struct trace *trace)
{
	const struct kshelf_cache_stats *core = crig_stats(trace->rigs[0]);
	struct kshelf_cache_stats model = cmodel_stats(&trace->model);

	AGREE(trace, core->entries, model.entries);
	AGREE(trace, core->bytes, model.bytes);
	AGREE(trace, core->claims, model.claims);
	AGREE(trace, core->hits, model.hits);
	AGREE(trace, core->misses, model.misses);
	AGREE(trace, core->sets, model.sets);
	AGREE(trace, core->deletes, model.deletes);
	AGREE(trace, core->expired, model.expired);
	AGREE(trace, core->evicted, model.evicted);
	AGREE(trace, core->flushed, model.flushed);
	AGREE(trace, core->refused, model.refused);
}

static void compare_value(struct trace *trace, struct crig *rig, int tag)
{
	const struct cmodel_slot *slot = &trace->model.slots[trace->key];

	if (slot->len <= CRIG_NEAR)
		insist(trace, "the value", !memcmp(rig->near, slot->value, slot->len));
	else
		rig_trace_agree(&trace->base, "the value", tag, slot->value[0]);
}

static void compare_reply(struct trace *trace, const struct kshelf_cache_reply *core,
			  const struct kshelf_cache_reply *model)
{
	AGREE(trace, core->outcome.limit, model->outcome.limit);
	AGREE(trace, core->outcome.len, model->outcome.len);
	AGREE(trace, core->version, model->version);
	AGREE(trace, core->ttl_ns, model->ttl_ns);
	AGREE(trace, core->token, model->token);
	AGREE(trace, core->sum, model->sum);
}

static void any_value(struct trace *trace, struct kshelf_cache_op *op)
{
	static const char *const texts[] = {
		"0", "9", "-10", "9223372036854775807", "-9223372036854775808",
		"9223372036854775808", "", "-", "1x", " 1", "1.5", "0x1",
	};
	const char *text = texts[below(trace, ARRAY_SIZE(texts))];

	if (one_in(trace, 2)) {
		op->value = (uintptr_t)text;
		op->len = strlen(text);
	} else {
		op->value = (uintptr_t)rig_value('A' + below(trace, 26));
		op->len = below(trace, one_in(trace, 4) ? 5000 : 200);
	}
}

static u16 any_flags(struct trace *trace, u16 code)
{
	switch (code) {
	case KSHELF_CACHE_GET:
		return one_in(trace, 6) ? KSHELF_NO_VALUE : 0;
	case KSHELF_CACHE_SET:
		return (BIT(below(trace, 8)) & KSC_CONDITIONS) |
		       (one_in(trace, 4) ? KSHELF_KEEP_TTL : 0);
	case KSHELF_CACHE_DELETE:
	case KSHELF_CACHE_TOUCH:
		return one_in(trace, 3) ? KSHELF_IF_VERSION : 0;
	case KSHELF_CACHE_CLAIM:
		return one_in(trace, 4) ? KSHELF_CLAIM_FORCE : 0;
	default:
		return 0;
	}
}

/* Durations are a few nanoseconds, so that steps often land right on a deadline. */
static void any_op(struct trace *trace, struct kshelf_cache_op *op)
{
	static const u16 codes[] = {
		KSHELF_CACHE_GET, KSHELF_CACHE_GET, KSHELF_CACHE_SET, KSHELF_CACHE_SET,
		KSHELF_CACHE_SET, KSHELF_CACHE_SET, KSHELF_CACHE_DELETE, KSHELF_CACHE_TOUCH,
		KSHELF_CACHE_INCR, KSHELF_CACHE_INCR, KSHELF_CACHE_CLAIM, KSHELF_CACHE_CLAIM,
		KSHELF_CACHE_EXTEND, KSHELF_CACHE_FILL, KSHELF_CACHE_ABANDON,
		KSHELF_CACHE_GET_TOUCH,
	};
	static const s64 deltas[] = { 1, 1, -1, 0, 991, S64_MAX, S64_MIN };
	const struct cmodel_slot *slot = &trace->model.slots[trace->key];

	op->code = codes[below(trace, ARRAY_SIZE(codes))];
	op->flags = any_flags(trace, op->code);
	op->key = (uintptr_t)trace->keys[trace->key];
	op->key_len = slot->key_len;
	op->ttl_ns = one_in(trace, 6) ? KSHELF_FOREVER : below(trace, 24);
	op->lease_ns = 1 + below(trace, 16);
	op->version = one_in(trace, 3) ? slot->version - 1 : slot->version;
	op->token = one_in(trace, 4) ? trace->old_tokens[trace->key] : slot->token;
	op->delta = deltas[below(trace, ARRAY_SIZE(deltas))];
	any_value(trace, op);
}

/* The steps from here on */
static void run_op(struct trace *trace)
{
	struct cmodel_request request = {};
	struct crig *rig;
	int result, error;

	trace->key = below(trace, CMODEL_KEYS);
	request.key = trace->key;
	request.client = below(trace, CLIENTS);
	request.room = one_in(trace, 8) ? below(trace, 100) : KSHELF_MAX_VALUE;
	any_op(trace, &request.op);
	if (request.op.code == KSHELF_CACHE_CLAIM)
		trace->old_tokens[trace->key] = trace->model.slots[trace->key].token;

	rig = trace->rigs[request.client];
	rig->op = request.op;
	rig->room = request.room;
	result = crig_run(rig);
	request.seen = &rig->reply;
	error = cmodel_run(&trace->model, &request);

	/* A text has no tag. */
	rig_trace_agree(&trace->base, "the error", result == -EBADMSG ? 0 : min(result, 0), error);
	compare_reply(trace, &rig->reply, &request.reply);
	if (!error && request.reply.outcome.len && !(request.op.flags & KSHELF_NO_VALUE))
		compare_value(trace, rig, result);
}

static void list_keys(struct trace *trace)
{
	unsigned int like = below(trace, CMODEL_KEYS), prefix_len = below(trace, 4), key;
	unsigned long expected = present_keys(trace);

	for (key = 0; key < CMODEL_KEYS; key++) {
		if (trace->model.slots[key].key_len < prefix_len ||
		    memcmp(trace->keys[key], trace->keys[like], prefix_len))
			expected &= ~BIT(key);
	}
	rig_trace_agree(&trace->base, "the list", listed_keys(trace, trace->keys[like], prefix_len),
			expected);
}

static void configure(struct trace *trace)
{
	struct kshelf_config config = { .fields = ALL_LIMITS };
	int ret;

	config.capacity = one_in(trace, 3) ? KSHELF_UNLIMITED : below(trace, 12);
	config.max_bytes = one_in(trace, 3) ? SZ_1M : below(trace, 6000);
	config.when_full = one_in(trace, 3) ? KSHELF_REJECT : KSHELF_MAKE_ROOM;
	ret = rig_configure(&trace->rigs[0]->base, &config);
	rig_trace_agree(&trace->base, "configure", ret, cmodel_configure(&trace->model, &config));
}

static void flush(struct trace *trace)
{
	u64 count = rig_flush(&trace->rigs[0]->base, 0);

	rig_trace_agree(&trace->base, "the flushed", count, cmodel_flush(&trace->model));
}

static void close_client(struct trace *trace)
{
	unsigned int client = below(trace, CLIENTS);

	crig_close(trace->rigs[client]);
	cmodel_close(&trace->model, client);
}

static void move_entries(struct trace *trace)
{
	trace->moves += rig_move_all(&trace->rigs[0]->base);
}

/* Nothing cleans up before the next step, which so meets the expired entries. */
static void pass_time(struct trace *trace, u64 ns)
{
	unsigned int client;

	cmodel_set_time(&trace->model, trace->model.now + ns);
	for (client = 0; client < CLIENTS; client++)
		trace->rigs[client]->base.now = trace->model.now;
}

static void any_step(struct trace *trace)
{
	u32 roll = below(trace, 1000);

	trace->base.step++;
	trace->key = CMODEL_KEYS;
	if (one_in(trace, 8))
		pass_time(trace, 1 + below(trace, one_in(trace, 8) ? 20 : 3));

	if (roll < 3)
		flush(trace);
	else if (roll < 13)
		close_client(trace);
	else if (roll < 30)
		configure(trace);
	else if (roll < 70)
		list_keys(trace);
	else if (roll < 120)
		move_entries(trace);
	else
		run_op(trace);

	learn_evictions(trace);
	/* Stats clean up, so half of the traces leave the expired to pile up in between. */
	if (trace->base.seed % 2 || one_in(trace, 32))
		compare_stats(trace);
}

static struct trace *new_trace(struct kunit *test, unsigned int seed)
{
	struct trace *trace = rig_alloc(test, sizeof(*trace));
	unsigned int key;

	rig_trace_init(&trace->base, test, seed);
	trace->rigs[0] = crig_new(test, NULL);
	trace->rigs[1] = crig_open(test, trace->rigs[0]->base.object);
	pass_time(trace, trace->rigs[0]->base.now);
	for (key = 0; key < CMODEL_KEYS; key++) {
		trace->keys[key][0] = key / 4;
		trace->keys[key][1] = key % 4;
		trace->model.slots[key].key_len = key == CMODEL_KEYS - 1 ? KSHELF_MAX_KEY : 2 + key;
	}
	configure(trace);
	return trace;
}

static void follows_the_model(struct kunit *test)
{
	unsigned int seed;

	for (seed = 1; seed <= 4; seed++) {
		struct trace *trace = new_trace(test, seed);
		const struct kshelf_cache_stats *counts = &trace->model.counts;

		while (trace->base.step < 3000)
			any_step(trace);
		compare_stats(trace);

		/* A trace that had stopped reaching one of these would prove little. */
		KUNIT_EXPECT_TRUE(test, counts->hits && counts->deletes && counts->expired);
		KUNIT_EXPECT_TRUE(test, counts->evicted && counts->flushed && counts->refused);
		KUNIT_EXPECT_GT(test, trace->moves, 100);
	}
}

static struct kunit_case cache_trace_cases[] = {
	KUNIT_CASE_SLOW(follows_the_model),
	{}
};

static struct kunit_suite cache_trace_suite = {
	.name = "kshelf_cache_trace",
	.test_cases = cache_trace_cases,
};

kunit_test_suite(cache_trace_suite);
