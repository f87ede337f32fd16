// SPDX-License-Identifier: GPL-2.0-only
/* The model's pushes: quotas, keys, limits and victims. */
#include "queue_model.h"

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

struct kshelf_quota qmodel_quota(struct qmodel *model, unsigned int client, u32 tenant)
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

static u32 quota_met(struct qmodel *model, u32 tenant, u64 more_entries, u64 more_bytes)
{
	struct kshelf_quota quota = qmodel_quota(model, QRIG_OWNER, tenant);
	struct kshelf_tenant_item use = qmodel_tenant(model, tenant);

	if (more_entries && use.entries + more_entries > quota.entries)
		return KSHELF_LIMIT_QUOTA_ENTRIES;
	return use.bytes + more_bytes > quota.bytes ? KSHELF_LIMIT_QUOTA_BYTES : 0;
}

static u32 limit_met(struct qmodel *model, s64 more_entries, s64 more_bytes)
{
	struct kshelf_queue_stats stats = qmodel_stats(model);

	if (stats.entries + more_entries > model->config.capacity)
		return KSHELF_LIMIT_CAPACITY;
	return stats.bytes + more_bytes > model->config.max_bytes ? KSHELF_LIMIT_MAX_BYTES : 0;
}

bool qmodel_has_room(struct qmodel *model, unsigned int client)
{
	return !limit_met(model, 1, KSHELF_QUEUE_OVERHEAD) &&
	       !quota_met(model, client, 1, KSHELF_QUEUE_OVERHEAD);
}

u32 qmodel_tenant_of(const struct qmodel_request *request)
{
	return request->op.flags & KSHELF_PUSH_TENANT ? request->op.tenant : request->client;
}

static struct qmodel_entry entry_for(struct qmodel *model, const struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct qmodel_entry entry = {
		.priority = op->priority,
		.sequence = qmodel_next_sequence(model),
		.pushed_at = model->now,
		.due = model->now + op->delay_ns,
		.expires = KSHELF_FOREVER,
		.state = op->delay_ns ? KSHELF_DELAYED : KSHELF_READY,
		.tenant = qmodel_tenant_of(request),
		.key_flags = op->flags & (KSHELF_PUSH_KEY | KSHELF_PUSH_UNIQUE),
		.value = { op->len, op->len ? op->value : 0 },
	};

	if (op->flags & KSHELF_PUSH_KEY)
		entry.key = (struct qmodel_bytes){ op->key_len, op->key };
	if (op->flags & KSHELF_PUSH_TTL && op->ttl_ns != KSHELF_FOREVER)
		entry.expires = model->now + op->ttl_ns;
	if (op->flags & KSHELF_PUSH_HISTORY) {
		entry.attempts = op->attempts;
		entry.status = op->status;
	}
	qmodel_join_round(model, &entry, entry.state);
	return entry;
}

static struct qmodel_bytes key_of(const struct qmodel_entry *entry)
{
	return entry->key_flags & KSHELF_PUSH_UNIQUE ? entry->value : entry->key;
}

static struct qmodel_entry *find_key(struct qmodel *model, const struct qmodel_entry *new)
{
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->key_flags && !qmodel_is_record(entry) && entry->tenant == new->tenant &&
		    key_of(entry).len == key_of(new).len && key_of(entry).tag == key_of(new).tag)
			return entry;
	}
	return NULL;
}

static int merge(struct qmodel *model, struct qmodel_entry *entry, const struct qmodel_entry *new,
		 struct kshelf_queue_reply *reply)
{
	enum kshelf_state state = new->state == KSHELF_DELAYED ? KSHELF_DELAYED : entry->state;
	bool moves = new->priority < entry->priority || state != entry->state;
	s64 growth = qmodel_cost(new) - qmodel_cost(entry);

	reply->outcome.limit = growth > 0 ? quota_met(model, new->tenant, 0, growth) : 0;
	if (reply->outcome.limit)
		return -EDQUOT;
	if (growth > 0 && qmodel_stats(model).bytes + growth > model->config.max_bytes) {
		reply->outcome.limit = KSHELF_LIMIT_MAX_BYTES;
		return -ENOSPC;
	}

	entry->key_flags = new->key_flags;
	entry->key = new->key;
	entry->value = new->value;
	entry->expires = new->expires;
	entry->priority = min(entry->priority, new->priority);
	if (new->state == KSHELF_DELAYED)
		entry->due = new->due;
	if (moves)
		qmodel_join_round(model, entry, state);
	qmodel_enter(model, entry, state);
	model->stats.merged++;
	reply->id = entry->id;
	reply->flags = KSHELF_REPLY_MERGED;
	return 0;
}

/* The dead go first, oldest first, and then the worst. */
static bool goes_before(struct qmodel *model, const struct qmodel_entry *a,
			const struct qmodel_entry *b)
{
	if (a->state == KSHELF_DEAD)
		return b->state != KSHELF_DEAD || a->changed < b->changed;
	return b->state != KSHELF_DEAD && qmodel_leaves_before(model, b, a);
}

static struct qmodel_entry *victim_after(struct qmodel *model, const struct qmodel_entry *last)
{
	struct qmodel_entry *entry, *next = NULL;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->state == KSHELF_RESERVED || qmodel_is_record(entry) ||
		    (last && !goes_before(model, last, entry)))
			continue;
		if (!next || goes_before(model, entry, next))
			next = entry;
	}
	return next;
}

static bool may_displace(struct qmodel *model, u32 limit, u32 victims)
{
	struct qmodel_entry *entry;
	u64 bytes = 0;

	if (limit == KSHELF_LIMIT_CAPACITY)
		return model->config.when_full != KSHELF_REJECT && !victims;
	for (entry = model->entries; entry < qmodel_end(model); entry++)
		bytes += qmodel_is_record(entry) ? 0 : qmodel_cost(entry);
	return model->config.when_full == KSHELF_MAKE_ROOM && bytes <= model->config.max_bytes;
}

/* Returns how many victims make room, or the refusal. */
static int count_victims(struct qmodel *model, const struct qmodel_entry *new,
			 struct kshelf_queue_reply *reply)
{
	struct qmodel_entry *victim = NULL;
	s64 bytes = qmodel_cost(new);
	int victims = 0;

	while ((reply->outcome.limit = limit_met(model, 1 - victims, bytes))) {
		victim = victim_after(model, victim);
		if (!victim || !may_displace(model, reply->outcome.limit, victims))
			return -ENOSPC;
		if (victim->state != KSHELF_DEAD && !qmodel_leaves_before(model, new, victim)) {
			reply->flags = KSHELF_REPLY_WORSE;
			return -ENOSPC;
		}
		victims++;
		bytes -= qmodel_cost(victim) + qmodel_note_cost(victim->note);
	}
	return victims;
}

static int choose_victims(struct qmodel *model, const struct qmodel_entry *new,
			  struct qmodel_request *request)
{
	struct qmodel_entry *first = victim_after(model, NULL);
	struct kshelf_queue_reply *reply = &request->reply;
	int victims = count_victims(model, new, reply);

	if (victims <= 0)
		return victims;
	if (request->op.flags & KSHELF_PUSH_TAKE_VICTIM) {
		reply->outcome.len = first->value.len;
		if (first->value.len > request->room)
			return -EMSGSIZE;
		request->tag = first->value.tag;
	}
	reply->victims = victims;
	reply->victim_id = first->id;
	reply->priority = first->priority;
	reply->tenant = first->tenant;
	return 0;
}

static void add_entry(struct qmodel *model, const struct qmodel_entry *new,
		      struct qmodel_request *request)
{
	struct qmodel_entry *entry = &model->entries[model->count++];
	u32 i;

	/* Until it has its place, it takes room and is no victim. */
	*entry = *new;
	entry->state = KSHELF_RESERVED;
	entry->id = ++model->stats.last_id;
	request->reply.id = entry->id;
	model->stats.pushed++;
	model->last_sequence = new->sequence;
	for (i = 0; i < request->reply.victims; i++)
		qmodel_finish_off(model, victim_after(model, NULL), KSHELF_DISPLACED);

	entry = qmodel_end(model) - 1;
	qmodel_join_round(model, entry, new->state);
	if (new->expires <= new->due)
		qmodel_finish_off(model, entry, KSHELF_EXPIRED);
	else
		qmodel_enter(model, entry,
			     request->op.flags & KSHELF_PUSH_DEAD ? KSHELF_DEAD : new->state);
	model->stats.high_water = max(model->stats.high_water, qmodel_stats(model).entries);
}

int qmodel_push(struct qmodel *model, struct qmodel_request *request)
{
	struct kshelf_outcome *outcome = &request->reply.outcome;
	struct qmodel_entry new = entry_for(model, request);
	bool too_late = new.expires <= new.due;
	struct qmodel_entry *match = new.key_flags && !too_late ? find_key(model, &new) : NULL;
	int ret;

	if (model->stats.sealed)
		return -EPIPE;
	if (qmodel_cost(&new) > model->config.max_bytes) {
		outcome->limit = KSHELF_LIMIT_MAX_BYTES;
		return -EMSGSIZE;
	}
	if (new.priority < qmodel_quota(model, request->client, new.tenant).best_priority)
		return -EPERM;
	if (match && !match->copying)
		return merge(model, match, &new, &request->reply);
	outcome->limit = quota_met(model, new.tenant, 1, qmodel_cost(&new));
	if (outcome->limit)
		return -EDQUOT;
	ret = too_late && model->config.capacity ? 0 : choose_victims(model, &new, request);
	if (ret)
		return ret;

	if (match)
		match->key_flags = 0;
	add_entry(model, &new, request);
	return 0;
}
