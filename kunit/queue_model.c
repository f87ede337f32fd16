// SPDX-License-Identifier: GPL-2.0-only
#include "queue_model.h"

static struct qmodel_entry *end_of(struct qmodel *model)
{
	return model->entries + model->count;
}

void qmodel_init(struct qmodel *model, u64 now)
{
	*model = (struct qmodel){ .now = now };
	INIT_LIST_HEAD(&model->waiters);
}

static u64 cost(u32 len)
{
	return len + KSHELF_QUEUE_OVERHEAD;
}

static void remove_entry(struct qmodel *model, struct qmodel_entry *entry, __u64 *counter)
{
	++*counter;
	model->count--;
	memmove(entry, entry + 1, (end_of(model) - entry) * sizeof(*entry));
}

static struct qmodel_entry *find(struct qmodel *model, u64 id)
{
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry->id == id)
			return entry;
	}
	return NULL;
}

static bool leaves_before(const struct qmodel_entry *a, const struct qmodel_entry *b)
{
	return a->priority != b->priority ? a->priority < b->priority : a->sequence < b->sequence;
}

static struct qmodel_entry *best_ready(struct qmodel *model)
{
	struct qmodel_entry *entry, *best = NULL;

	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry->state == KSHELF_READY && (!best || leaves_before(entry, best)))
			best = entry;
	}
	return best;
}

struct kshelf_queue_stats qmodel_stats(struct qmodel *model)
{
	struct qmodel_entry *entry, *next = best_ready(model);
	struct kshelf_queue_stats stats = model->stats;
	struct qmodel_request *waiter;

	stats.entries = model->count;
	stats.next_age_ns = next ? model->now - next->pushed_at : 0;
	for (entry = model->entries; entry < end_of(model); entry++) {
		stats.ready += entry->state == KSHELF_READY;
		stats.delayed += entry->state == KSHELF_DELAYED;
		stats.reserved += entry->state == KSHELF_RESERVED;
		stats.dead += entry->state == KSHELF_DEAD;
		stats.bytes += cost(entry->len);
	}
	list_for_each_entry(waiter, &model->waiters, link) {
		stats.waiting_pushers += waiter->op.code == KSHELF_QUEUE_PUSH;
		stats.waiting_consumers += waiter->op.code != KSHELF_QUEUE_PUSH;
	}
	return stats;
}

static bool drained(struct qmodel *model)
{
	struct kshelf_queue_stats stats = qmodel_stats(model);

	return stats.sealed && !stats.ready && !stats.delayed && !stats.reserved;
}

struct kshelf_tenant_item qmodel_tenant(struct qmodel *model, u32 tenant)
{
	struct kshelf_tenant_item item = model->tenants[tenant];
	struct qmodel_entry *entry;

	item.tenant = tenant;
	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry->tenant == tenant && entry->state != KSHELF_DEAD) {
			item.entries++;
			item.bytes += cost(entry->len);
		}
	}
	return item;
}

static void overlay_quota(struct kshelf_quota *quota, const struct kshelf_quota *over)
{
	quota->fields |= over->fields;
	if (over->fields & KSHELF_QUOTA_ENTRIES)
		quota->entries = over->entries;
	if (over->fields & KSHELF_QUOTA_BYTES)
		quota->bytes = over->bytes;
	if (over->fields & KSHELF_QUOTA_BEST_PRIORITY)
		quota->best_priority = over->best_priority;
}

void qmodel_set_quota(struct qmodel *model, const struct kshelf_set_quota *change)
{
	struct kshelf_quota *quota = change->flags & KSHELF_QUOTA_DEFAULT ?
		&model->stats.default_quota : &model->tenants[change->tenant].quota;
	struct kshelf_quota old = *quota;

	old.fields &= ~change->unset;
	*quota = (struct kshelf_quota){};
	overlay_quota(quota, &old);
	overlay_quota(quota, &change->quota);
}

static struct kshelf_quota quota_of(struct qmodel *model, unsigned int client, u32 tenant)
{
	struct kshelf_quota quota = {
		.entries = KSHELF_UNLIMITED,
		.bytes = KSHELF_UNLIMITED,
		.best_priority = client == QRIG_OWNER ? S64_MIN : 0,
	};

	overlay_quota(&quota, &model->stats.default_quota);
	overlay_quota(&quota, &model->tenants[tenant].quota);
	return quota;
}

static u32 quota_met(struct qmodel *model, unsigned int client, u32 tenant, u32 len)
{
	struct kshelf_quota quota = quota_of(model, client, tenant);
	struct kshelf_tenant_item use = qmodel_tenant(model, tenant);

	if (use.entries + 1 > quota.entries)
		return KSHELF_LIMIT_QUOTA_ENTRIES;
	return use.bytes + cost(len) > quota.bytes ? KSHELF_LIMIT_QUOTA_BYTES : 0;
}

/* The limit that one more entry would meet, with @without gone unless that is NULL. */
static u32 limit_met(struct qmodel *model, u32 len, const struct qmodel_entry *without)
{
	u64 entries = 1, bytes = cost(len);
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry != without) {
			entries++;
			bytes += cost(entry->len);
		}
	}
	if (entries > model->config.capacity)
		return KSHELF_LIMIT_CAPACITY;
	return bytes > model->config.max_bytes ? KSHELF_LIMIT_MAX_BYTES : 0;
}

__poll_t qmodel_poll(struct qmodel *model, unsigned int client)
{
	__poll_t events = 0;

	if (best_ready(model))
		events |= EPOLLIN | EPOLLRDNORM;
	if (!model->stats.sealed && !limit_met(model, 0, NULL) &&
	    !quota_met(model, client, client, 0))
		events |= EPOLLOUT | EPOLLWRNORM;
	if (drained(model))
		events |= EPOLLHUP;
	return events;
}

static void make_due(struct qmodel *model, struct qmodel_entry *entry, u64 delay)
{
	entry->state = delay ? KSHELF_DELAYED : KSHELF_READY;
	entry->due = model->now + delay;
}

/* An attempt failed at the time @when. */
static void come_back(struct qmodel *model, struct qmodel_entry *entry, u64 when, u64 delay)
{
	make_due(model, entry, delay);
	if (model->config.max_attempts && entry->attempts >= model->config.max_attempts) {
		entry->state = KSHELF_DEAD;
		entry->died_at = when;
	}
}

void qmodel_set_time(struct qmodel *model, u64 now)
{
	unsigned int i;

	model->now = now;
	for (i = model->count; i--;) {
		struct qmodel_entry *entry = &model->entries[i];

		if (entry->state == KSHELF_RESERVED && !entry->copying && now >= entry->due)
			come_back(model, entry, entry->due, 0);
		if (entry->state == KSHELF_DELAYED && now >= entry->due)
			entry->state = KSHELF_READY;
		if (entry->state != KSHELF_RESERVED && now >= entry->expires)
			remove_entry(model, entry, &model->stats.expired);
	}
}

static struct qmodel_entry *victim_for(struct qmodel *model, const struct qmodel_request *request)
{
	struct qmodel_entry *entry, *oldest = NULL, *worst = NULL;

	if (model->config.when_full == KSHELF_REJECT)
		return NULL;
	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry->state == KSHELF_DEAD) {
			if (!oldest || entry->died_at < oldest->died_at ||
			    (entry->died_at == oldest->died_at &&
			     entry->id == request->seen->victim_id))
				oldest = entry;
		} else if (entry->state != KSHELF_RESERVED) {
			if (!worst || leaves_before(worst, entry))
				worst = entry;
		}
	}
	if (oldest)
		return oldest;
	return worst && request->op.priority < worst->priority ? worst : NULL;
}

static u32 tenant_of(const struct qmodel_request *request)
{
	return request->op.flags & KSHELF_PUSH_TENANT ? request->op.tenant : request->client;
}

static void add_entry(struct qmodel *model, struct qmodel_request *request)
{
	struct qmodel_entry *entry = &model->entries[model->count++];
	const struct kshelf_queue_op *op = &request->op;

	*entry = (struct qmodel_entry){
		.id = request->reply.id,
		.priority = op->priority,
		.sequence = ++model->last_sequence,
		.pushed_at = model->now,
		.died_at = model->now,
		.expires = KSHELF_FOREVER,
		.tenant = tenant_of(request),
		.len = op->len,
		.tag = op->len ? op->value : 0,
	};
	make_due(model, entry, op->delay_ns);
	if (op->flags & KSHELF_PUSH_TTL && op->ttl_ns != KSHELF_FOREVER)
		entry->expires = model->now + op->ttl_ns;
	if (op->flags & KSHELF_PUSH_HISTORY) {
		entry->attempts = op->attempts;
		entry->status = op->status;
	}
	if (op->flags & KSHELF_PUSH_DEAD)
		entry->state = KSHELF_DEAD;
	model->stats.high_water = max_t(u64, model->stats.high_water, model->count);
}

static int make_room(struct qmodel *model, struct qmodel_request *request)
{
	struct kshelf_queue_reply *reply = &request->reply;
	struct qmodel_entry *victim;

	if (!limit_met(model, request->op.len, NULL))
		return 0;
	victim = victim_for(model, request);
	reply->outcome.limit = limit_met(model, request->op.len, victim);
	if (reply->outcome.limit)
		return -ENOSPC;

	if (request->op.flags & KSHELF_PUSH_TAKE_VICTIM) {
		reply->outcome.len = victim->len;
		if (victim->len > request->room)
			return -EMSGSIZE;
		request->tag = victim->tag;
	}
	reply->victim_id = victim->id;
	reply->priority = victim->priority;
	reply->tenant = victim->tenant;
	remove_entry(model, victim, &model->stats.displaced);
	return 0;
}

static int push(struct qmodel *model, struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	bool stillborn = op->flags & KSHELF_PUSH_TTL && op->ttl_ns <= op->delay_ns;
	struct kshelf_outcome *outcome = &request->reply.outcome;
	int ret;

	if (model->stats.sealed)
		return -EPIPE;
	if (cost(op->len) > model->config.max_bytes) {
		outcome->limit = KSHELF_LIMIT_MAX_BYTES;
		return -EMSGSIZE;
	}
	if (op->priority < quota_of(model, request->client, tenant_of(request)).best_priority)
		return -EPERM;
	outcome->limit = quota_met(model, request->client, tenant_of(request), op->len);
	if (outcome->limit)
		return -EDQUOT;
	if (!model->config.capacity) {
		outcome->limit = KSHELF_LIMIT_CAPACITY;
		return -ENOSPC;
	}
	ret = stillborn ? 0 : make_room(model, request);
	if (ret)
		return ret;

	request->reply.id = rig_fresh_number(&model->last_id, request->seen->id);
	model->stats.pushed++;
	if (stillborn)
		model->stats.expired++;
	else
		add_entry(model, request);
	return 0;
}

static int take(struct qmodel *model, struct qmodel_request *request)
{
	struct kshelf_queue_reply *reply = &request->reply;
	struct qmodel_entry *entry = best_ready(model);

	if (!entry)
		return drained(model) ? -EPIPE : -EAGAIN;
	reply->outcome.len = entry->len;
	if (entry->len > request->room)
		return -EMSGSIZE;

	request->phase = QRIG_COPYING;
	request->tag = entry->tag;
	reply->id = entry->id;
	reply->priority = entry->priority;
	reply->tenant = entry->tenant;
	reply->attempts = entry->attempts;
	if (request->op.code == KSHELF_QUEUE_PEEK)
		return 0;

	reply->attempts++;
	if (request->op.code == KSHELF_QUEUE_RESERVE)
		reply->token = rig_fresh_number(&model->last_token, request->seen->token);
	entry->state = KSHELF_RESERVED;
	entry->copying = true;
	return 0;
}

void qmodel_finish(struct qmodel *model, struct qmodel_request *request, bool delivered)
{
	struct qmodel_entry *entry = find(model, request->reply.id);

	request->phase = QRIG_DONE;
	if (request->op.code == KSHELF_QUEUE_PEEK)
		return;
	entry->copying = false;
	if (!delivered) {
		entry->state = KSHELF_READY;
		return;
	}

	model->stats.redelivered += entry->attempts > 0;
	entry->attempts++;
	entry->token = request->reply.token;
	entry->holder = request->client;
	entry->due = model->now + request->op.lease_ns;
	if (request->op.code == KSHELF_QUEUE_POP)
		remove_entry(model, entry, &model->stats.popped);
}

static void release(struct qmodel *model, struct qmodel_entry *entry,
		    struct qmodel_request *request)
{
	entry->token = 0;
	entry->status = request->op.status;
	if (request->op.flags & KSHELF_RELEASE_UNTRIED) {
		entry->attempts--;
		make_due(model, entry, request->op.delay_ns);
	} else {
		come_back(model, entry, model->now, request->op.delay_ns);
	}
	if (entry->state == KSHELF_DEAD && model->now < entry->expires)
		request->reply.flags = KSHELF_REPLY_DIED;
}

static int by_token(struct qmodel *model, struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct qmodel_entry *entry = find(model, op->id);

	if (!entry || !entry->token || entry->token != op->token || entry->copying)
		return -ESTALE;
	if (op->code == KSHELF_QUEUE_ACK) {
		request->reply.flags = KSHELF_REPLY_ACKED;
		remove_entry(model, entry, &model->stats.acked);
		return 0;
	}
	if (entry->state != KSHELF_RESERVED)
		return -ESTALE;
	if (op->code == KSHELF_QUEUE_RELEASE)
		release(model, entry, request);
	else
		entry->due = model->now + op->lease_ns;
	return 0;
}

static int by_id(struct qmodel *model, struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct qmodel_entry *entry = find(model, op->id);

	if (!entry)
		return -ENOENT;
	if (request->client != QRIG_OWNER && request->client != entry->tenant)
		return -EACCES;
	if (entry->state == KSHELF_RESERVED)
		return -EBUSY;
	if (op->code == KSHELF_QUEUE_CANCEL) {
		remove_entry(model, entry, &model->stats.cancelled);
		return 0;
	}
	if (op->priority < quota_of(model, request->client, entry->tenant).best_priority)
		return -EPERM;
	if (op->priority != entry->priority)
		entry->sequence = ++model->last_sequence;
	entry->priority = op->priority;
	return 0;
}

static int retry(struct qmodel_entry *entry)
{
	if (!entry || entry->state != KSHELF_DEAD)
		return -ENOENT;
	entry->state = KSHELF_READY;
	entry->attempts = 0;
	return 0;
}

static int run(struct qmodel *model, struct qmodel_request *request)
{
	switch (request->op.code) {
	case KSHELF_QUEUE_PUSH:
		return push(model, request);
	case KSHELF_QUEUE_POP ... KSHELF_QUEUE_RESERVE:
		return take(model, request);
	case KSHELF_QUEUE_ACK ... KSHELF_QUEUE_EXTEND:
		return by_token(model, request);
	case KSHELF_QUEUE_RETRY:
		return retry(find(model, request->op.id));
	default:
		return by_id(model, request);
	}
}

/* Returns whether the outcome is one that waiting would not change. */
static bool try_request(struct qmodel *model, struct qmodel_request *request)
{
	int error;

	request->reply = (struct kshelf_queue_reply){};
	request->tag = 0;
	request->phase = QRIG_DONE;
	error = run(model, request);
	request->reply.outcome.error = error;
	if (error != -EAGAIN && error != -ENOSPC && error != -EDQUOT)
		return true;
	request->phase = QRIG_WAITING;
	return false;
}

static void refuse(struct qmodel *model, struct qmodel_request *request)
{
	struct kshelf_tenant_item *tenant = &model->tenants[tenant_of(request)];
	int error = request->reply.outcome.error;

	request->phase = QRIG_DONE;
	model->stats.refused_full += error == -ENOSPC;
	tenant->refused_full += error == -ENOSPC;
	model->stats.refused_quota += error == -EDQUOT;
	tenant->refused_quota += error == -EDQUOT;
}

void qmodel_start(struct qmodel *model, struct qmodel_request *request, bool may_wait)
{
	if (try_request(model, request))
		return;
	if (may_wait)
		list_add_tail(&request->link, &model->waiters);
	else
		refuse(model, request);
}

void qmodel_stop_waiting(struct qmodel *model, struct qmodel_request *request, int why)
{
	list_del(&request->link);
	if (why != -ETIMEDOUT || request->op.code != KSHELF_QUEUE_PUSH)
		request->reply.outcome = (struct kshelf_outcome){ .error = why };
	refuse(model, request);
}

static bool serve_one(struct qmodel *model, bool pusher)
{
	struct qmodel_request *waiter;

	list_for_each_entry(waiter, &model->waiters, link) {
		bool pushes = waiter->op.code == KSHELF_QUEUE_PUSH;

		if (pushes == pusher && try_request(model, waiter)) {
			list_del(&waiter->link);
			return true;
		}
	}
	return false;
}

/* An entry that could be either delivered or displaced is delivered. */
void qmodel_settle(struct qmodel *model)
{
	do {
		qmodel_set_time(model, model->now);
	} while (serve_one(model, false) || serve_one(model, true));
}

void qmodel_close(struct qmodel *model, unsigned int client)
{
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < end_of(model); entry++) {
		if (entry->state == KSHELF_RESERVED && !entry->copying && entry->holder == client)
			come_back(model, entry, model->now, 0);
	}
}

u64 qmodel_flush(struct qmodel *model, u32 flags)
{
	unsigned int i, before = model->count;

	for (i = before; i--;) {
		struct qmodel_entry *entry = &model->entries[i];

		if (flags & KSHELF_FLUSH_DEAD ? entry->state == KSHELF_DEAD :
						entry->state != KSHELF_RESERVED)
			remove_entry(model, entry, &model->stats.flushed);
	}
	return before - model->count;
}

u64 qmodel_retry_all(struct qmodel *model)
{
	struct qmodel_entry *entry;
	u64 count = 0;

	for (entry = model->entries; entry < end_of(model); entry++)
		count += !retry(entry);
	return count;
}
