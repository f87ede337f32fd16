// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bitops.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/overflow.h>

#include "cache_model.h"

static u64 cost(const struct cmodel_slot *slot)
{
	return slot->key_len + slot->len + KSHELF_CACHE_OVERHEAD;
}

static void empty(struct cmodel_slot *slot, __u64 *counter)
{
	*counter += !!slot->version;
	slot->version = 0;
}

void cmodel_set_time(struct cmodel *model, u64 now)
{
	struct cmodel_slot *slot;

	model->now = now;
	for (slot = model->slots; slot < model->slots + CMODEL_KEYS; slot++) {
		if (now >= slot->deadline)
			empty(slot, &model->counts.expired);
	}
}

u64 cmodel_time_left(const struct cmodel *model, const struct cmodel_slot *slot)
{
	return slot->deadline == KSHELF_FOREVER ? KSHELF_FOREVER : slot->deadline - model->now;
}

static u64 deadline_after(const struct cmodel *model, u64 ttl)
{
	return ttl == KSHELF_FOREVER ? KSHELF_FOREVER : model->now + ttl;
}

struct kshelf_cache_stats cmodel_stats(const struct cmodel *model)
{
	struct kshelf_cache_stats stats = model->counts;
	const struct cmodel_slot *slot;

	for (slot = model->slots; slot < model->slots + CMODEL_KEYS; slot++) {
		stats.entries += !!slot->version;
		stats.bytes += slot->version ? cost(slot) : 0;
		stats.claims += !!slot->token;
	}
	return stats;
}

static u32 limit_met(const struct kshelf_config *config, u64 entries, u64 bytes)
{
	if (entries > config->capacity)
		return KSHELF_LIMIT_CAPACITY;
	return bytes > config->max_bytes ? KSHELF_LIMIT_MAX_BYTES : 0;
}

bool cmodel_overfull(const struct cmodel *model)
{
	struct kshelf_cache_stats stats = cmodel_stats(model);

	return limit_met(&model->config, stats.entries, stats.bytes);
}

/* Returns whether evicting @keys is right: enough, and in some order the last one was needed. */
bool cmodel_evict(struct cmodel *model, unsigned long keys)
{
	struct kshelf_cache_stats stats;
	unsigned int key;
	u64 largest = 0;

	for_each_set_bit(key, &keys, CMODEL_KEYS) {
		largest = max(largest, cost(&model->slots[key]));
		empty(&model->slots[key], &model->counts.evicted);
	}
	stats = cmodel_stats(model);
	return !cmodel_overfull(model) &&
	       limit_met(&model->config, stats.entries + 1, stats.bytes + largest);
}

int cmodel_configure(struct cmodel *model, const struct kshelf_config *config)
{
	struct kshelf_cache_stats stats = cmodel_stats(model);

	if (config->when_full == KSHELF_REJECT && limit_met(config, stats.entries, stats.bytes))
		return -ENOSPC;
	model->config = *config;
	return 0;
}

u64 cmodel_flush(struct cmodel *model)
{
	u64 before = model->counts.flushed;
	struct cmodel_slot *slot;

	for (slot = model->slots; slot < model->slots + CMODEL_KEYS; slot++) {
		empty(slot, &model->counts.flushed);
		slot->token = 0;
	}
	return model->counts.flushed - before;
}

void cmodel_close(struct cmodel *model, unsigned int client)
{
	struct cmodel_slot *slot;

	for (slot = model->slots; slot < model->slots + CMODEL_KEYS; slot++) {
		if (slot->claimer == client)
			slot->token = 0;
	}
}

static int look(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request)
{
	if (!slot->version)
		return -ENOENT;
	request->reply.outcome.len = slot->len;
	if (slot->len > request->room && !(request->op.flags & KSHELF_NO_VALUE))
		return -EMSGSIZE;
	request->reply.version = slot->version;
	request->reply.ttl_ns = cmodel_time_left(model, slot);
	return 0;
}

static int get(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request)
{
	int ret = look(model, slot, request);

	model->counts.hits += !ret;
	model->counts.misses += ret == -ENOENT;
	return ret;
}

static int condition(const struct cmodel_slot *slot, const struct kshelf_cache_op *op)
{
	if (op->flags & KSHELF_IF_ABSENT && slot->version)
		return -EEXIST;
	if (op->flags & (KSHELF_IF_PRESENT | KSHELF_IF_VERSION) && !slot->version)
		return -ENOENT;
	if (op->flags & KSHELF_IF_VERSION && op->version != slot->version)
		return -ESTALE;
	return 0;
}

/* The limit that refuses @next in place of @slot. Evictions can free all but itself. */
static u32 refusal(struct cmodel *model, const struct cmodel_slot *slot,
		   const struct cmodel_slot *next)
{
	struct kshelf_cache_stats stats = cmodel_stats(model);

	if (model->config.when_full != KSHELF_REJECT)
		return limit_met(&model->config, 1, cost(next));
	if (slot->version)
		return limit_met(&model->config, stats.entries,
				 stats.bytes - cost(slot) + cost(next));
	return limit_met(&model->config, stats.entries + 1, stats.bytes + cost(next));
}

static int store(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request,
		 u32 len, bool keep_ttl)
{
	struct cmodel_slot next = { .key_len = slot->key_len, .len = len };
	struct kshelf_outcome *outcome = &request->reply.outcome;

	next.deadline = keep_ttl && slot->version ? slot->deadline :
						    deadline_after(model, request->op.ttl_ns);
	if (cost(&next) > model->config.max_bytes) {
		outcome->limit = KSHELF_LIMIT_MAX_BYTES;
		model->counts.refused++;
		return -EMSGSIZE;
	}
	outcome->limit = next.deadline > model->now ? refusal(model, slot, &next) : 0;
	if (outcome->limit) {
		model->counts.refused++;
		return -ENOSPC;
	}

	model->counts.sets++;
	request->reply.version = rig_fresh_number(&model->last_version, request->seen->version);
	/* With no time to live, it ends the old value's and is never an entry itself. */
	if (next.deadline > model->now)
		next.version = request->reply.version;
	else
		empty(slot, &model->counts.expired);
	next.value = (void *)(uintptr_t)request->op.value;
	*slot = next;
	return 0;
}

/* Counts downwards, since there is one more negative number. */
static bool parse(const struct cmodel_slot *slot, s64 *number)
{
	bool negative = slot->len && slot->value[0] == '-';
	u32 i = negative;

	*number = 0;
	do {
		if (i == slot->len || !isdigit(slot->value[i]) ||
		    check_mul_overflow(*number, 10, number) ||
		    check_sub_overflow(*number, slot->value[i] - '0', number))
			return false;
	} while (++i < slot->len);
	return negative || !check_sub_overflow(0, *number, number);
}

static int incr(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request)
{
	s64 sum = 0;
	int ret;

	if (slot->version && !parse(slot, &sum))
		return -EDOM;
	if (check_add_overflow(sum, request->op.delta, &sum))
		return -EOVERFLOW;
	ret = store(model, slot, request, snprintf(NULL, 0, "%lld", sum), true);
	if (ret)
		return ret;
	snprintf(slot->sum, sizeof(slot->sum), "%lld", sum);
	slot->value = slot->sum;
	request->reply.sum = sum;
	request->reply.ttl_ns = cmodel_time_left(model, slot);
	return 0;
}

static int delete(struct cmodel *model, struct cmodel_slot *slot, const struct kshelf_cache_op *op)
{
	int ret = slot->version ? condition(slot, op) : -ENOENT;

	if (ret != -ESTALE)
		slot->token = 0;
	if (!ret)
		empty(slot, &model->counts.deletes);
	return ret;
}

static int touch(struct cmodel *model, struct cmodel_slot *slot, const struct kshelf_cache_op *op)
{
	int ret = slot->version ? condition(slot, op) : -ENOENT;

	if (!ret)
		slot->deadline = deadline_after(model, op->ttl_ns);
	cmodel_set_time(model, model->now);
	return ret;
}

/* Counts no lookup: the device has, with the get that it tries first. */
static int get_and_touch(struct cmodel *model, struct cmodel_slot *slot,
			 struct cmodel_request *request)
{
	int ret = look(model, slot, request) ?: touch(model, slot, &request->op);

	if (!ret)
		request->reply.ttl_ns = request->op.ttl_ns;
	return ret;
}

static int claim(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request)
{
	bool forced = request->op.flags & KSHELF_CLAIM_FORCE;
	int ret = forced ? -ENOENT : get(model, slot, request);

	model->counts.misses += forced;
	if (ret != -ENOENT)
		return ret;
	if (slot->token && model->now < slot->lease_end)
		return -EAGAIN;
	slot->token = rig_fresh_number(&model->last_token, request->seen->token);
	slot->lease_end = model->now + request->op.lease_ns;
	slot->claimer = request->client;
	request->reply.token = slot->token;
	return 0;
}

static int use_claim(struct cmodel *model, struct cmodel_slot *slot, struct cmodel_request *request)
{
	const struct kshelf_cache_op *op = &request->op;

	if (!slot->token || slot->token != op->token)
		return -ESTALE;
	if (op->code == KSHELF_CACHE_FILL)
		return store(model, slot, request, op->len, false);
	if (op->code == KSHELF_CACHE_EXTEND)
		slot->lease_end = model->now + op->lease_ns;
	else
		slot->token = 0;
	return 0;
}

int cmodel_run(struct cmodel *model, struct cmodel_request *request)
{
	struct cmodel_slot *slot = &model->slots[request->key];
	const struct kshelf_cache_op *op = &request->op;

	switch (op->code) {
	case KSHELF_CACHE_GET:
		return get(model, slot, request);
	case KSHELF_CACHE_SET:
		return condition(slot, op) ?:
		       store(model, slot, request, op->len, op->flags & KSHELF_KEEP_TTL);
	case KSHELF_CACHE_DELETE:
		return delete(model, slot, op);
	case KSHELF_CACHE_TOUCH:
		return touch(model, slot, op);
	case KSHELF_CACHE_GET_TOUCH:
		return get_and_touch(model, slot, request);
	case KSHELF_CACHE_INCR:
		return incr(model, slot, request);
	case KSHELF_CACHE_CLAIM:
		return claim(model, slot, request);
	default:
		return use_claim(model, slot, request);
	}
}
