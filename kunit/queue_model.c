// SPDX-License-Identifier: GPL-2.0-only
/* The model's requests, and those who wait. */
#include "queue_model.h"

static bool idle(struct qmodel *model)
{
	struct kshelf_queue_stats stats = qmodel_stats(model);

	return !stats.ready && !stats.delayed && !stats.reserved;
}

static bool drained(struct qmodel *model)
{
	return model->stats.sealed && idle(model);
}

__poll_t qmodel_poll(struct qmodel *model, unsigned int client)
{
	__poll_t events = drained(model) ? EPOLLHUP : 0;

	if (qmodel_best(model) && !model->stats.paused)
		events |= EPOLLIN | EPOLLRDNORM;
	if (!model->stats.sealed && qmodel_has_room(model, client))
		events |= EPOLLOUT | EPOLLWRNORM;
	return events;
}

/* Not its record. */
static struct qmodel_entry *find_entry(struct qmodel *model, u64 id)
{
	struct qmodel_entry *entry = qmodel_find(model, id);

	return entry && !qmodel_is_record(entry) ? entry : NULL;
}

static void describe(const struct qmodel_entry *entry, struct kshelf_queue_reply *reply)
{
	reply->id = entry->id;
	reply->priority = entry->priority;
	reply->tenant = entry->tenant;
	reply->attempts = entry->attempts;
}

static int take(struct qmodel *model, struct qmodel_request *request)
{
	bool peeks = request->op.code == KSHELF_QUEUE_PEEK;
	struct kshelf_queue_reply *reply = &request->reply;
	struct qmodel_entry *entry = qmodel_best(model);

	if (!entry || (model->stats.paused && !peeks))
		return drained(model) ? -EPIPE : -EAGAIN;
	reply->outcome.len = entry->value.len;
	if (entry->value.len > request->room)
		return -EMSGSIZE;

	request->phase = QRIG_COPYING;
	request->tag = entry->value.tag;
	describe(entry, reply);
	if (peeks)
		return 0;

	reply->attempts++;
	if (request->op.code == KSHELF_QUEUE_RESERVE)
		reply->token = ++model->last_token;
	qmodel_take_turn(model, entry);
	entry->state = KSHELF_RESERVED;
	entry->copying = true;
	return 0;
}

/* Returns whether the delivery stands. A late ack may have overtaken it. */
bool qmodel_finish(struct qmodel *model, struct qmodel_request *request, bool copied)
{
	struct qmodel_entry *entry = find_entry(model, request->reply.id);

	request->phase = QRIG_DONE;
	if (request->op.code == KSHELF_QUEUE_PEEK)
		return copied;
	if (!entry)
		return false;
	qmodel_enter(model, entry, copied ? KSHELF_RESERVED : KSHELF_READY);
	if (!copied)
		return false;

	model->stats.redelivered += entry->attempts > 0;
	entry->attempts++;
	entry->key_flags = 0;
	entry->token = request->reply.token;
	entry->client = request->client;
	entry->process = request->process;
	entry->delivered = entry->changed;
	entry->due = model->now + request->op.lease_ns;
	if (request->op.code == KSHELF_QUEUE_POP) {
		model->stats.popped++;
		qmodel_remove(model, entry);
	}
	return true;
}

static struct qmodel_bytes note_of(const struct kshelf_queue_op *op)
{
	if (op->flags & KSHELF_WITH_NOTE && op->len)
		return (struct qmodel_bytes){ op->len, op->value };
	return (struct qmodel_bytes){};
}

static void ack(struct qmodel *model, struct qmodel_entry *entry, struct qmodel_request *request)
{
	bool forgotten = request->op.flags & KSHELF_ACK_NO_RECORD;

	entry->state = KSHELF_DONE;
	entry->key = (struct qmodel_bytes){};
	entry->value = (struct qmodel_bytes){};
	entry->note = note_of(&request->op);
	entry->note_lost = entry->note.len && (forgotten ||
		qmodel_cost(entry) + qmodel_note_cost(entry->note) > qmodel_record_room(model));
	if (entry->note_lost)
		entry->note = (struct qmodel_bytes){};
	request->reply.flags = KSHELF_REPLY_ACKED | (entry->note_lost ? KSHELF_REPLY_NOTE_LOST : 0);
	model->stats.acked += forgotten;
	if (forgotten)
		qmodel_remove(model, entry);
	else
		qmodel_finish_off(model, entry, KSHELF_DONE);
}

static void release(struct qmodel *model, struct qmodel_entry *entry,
		    struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	bool untried = op->flags & KSHELF_RELEASE_UNTRIED, fatal = op->flags & KSHELF_RELEASE_FATAL;

	entry->token = 0;
	entry->status = op->status;
	entry->note = note_of(op);
	entry->attempts -= untried;
	if (untried && !fatal)
		qmodel_offer(model, entry, op->delay_ns);
	else if (qmodel_fail(model, entry, KSHELF_RELEASED, op->delay_ns, fatal))
		request->reply.flags = KSHELF_REPLY_DIED;
}

static int by_token(struct qmodel *model, struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct qmodel_entry *entry = find_entry(model, op->id);

	if (!entry || !entry->token || entry->token != op->token)
		return -ESTALE;
	if (op->code == KSHELF_QUEUE_ACK) {
		ack(model, entry, request);
		return 0;
	}
	if (entry->state != KSHELF_RESERVED || entry->copying)
		return -ESTALE;
	if (op->code == KSHELF_QUEUE_RELEASE) {
		release(model, entry, request);
		return 0;
	}
	entry->due = model->now + op->lease_ns;
	qmodel_enter(model, entry, KSHELF_RESERVED);
	return 0;
}

static int by_id(struct qmodel *model, struct qmodel_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct qmodel_entry *entry = find_entry(model, op->id);

	if (!entry)
		return -ENOENT;
	if (request->client != QRIG_OWNER && request->client != entry->tenant)
		return -EACCES;
	if (entry->state == KSHELF_RESERVED)
		return -EBUSY;
	if (op->code == KSHELF_QUEUE_CANCEL) {
		qmodel_finish_off(model, entry, KSHELF_CANCELLED);
		return 0;
	}
	if (op->priority < qmodel_quota(model, request->client, entry->tenant).best_priority)
		return -EPERM;
	if (op->priority == entry->priority)
		return 0;
	model->last_sequence = qmodel_next_sequence(model);
	entry->sequence = model->last_sequence;
	entry->priority = op->priority;
	qmodel_join_round(model, entry,
			  entry->state == KSHELF_DELAYED ? KSHELF_DELAYED : KSHELF_READY);
	return 0;
}

static int retry(struct qmodel *model, struct qmodel_entry *entry)
{
	if (!entry || entry->state != KSHELF_DEAD)
		return -ENOENT;
	entry->attempts = 0;
	qmodel_offer(model, entry, 0);
	return 0;
}

static int ask(struct qmodel *model, struct qmodel_request *request)
{
	struct qmodel_entry *entry = qmodel_find(model, request->op.id);
	bool awaits = request->op.code == KSHELF_QUEUE_AWAIT;
	struct kshelf_queue_reply *reply = &request->reply;

	if (awaits && !request->op.id)
		return idle(model) ? 0 : -EAGAIN;
	if (!entry)
		return -ENOENT;
	if (request->client == QRIG_BOB && entry->tenant != QRIG_BOB)
		return -EACCES;
	if (awaits && entry->state < KSHELF_DEAD)
		return -EAGAIN;

	describe(entry, reply);
	reply->flags = entry->note_lost ? KSHELF_REPLY_NOTE_LOST : 0;
	reply->state = entry->state;
	reply->failure = entry->failure;
	reply->status = entry->status;
	reply->outcome.len = entry->note.len;
	if (entry->note.len > request->room)
		return -EMSGSIZE;
	request->tag = entry->note.tag;
	return 0;
}

static int run(struct qmodel *model, struct qmodel_request *request)
{
	switch (request->op.code) {
	case KSHELF_QUEUE_PUSH:
		return qmodel_push(model, request);
	case KSHELF_QUEUE_POP ... KSHELF_QUEUE_RESERVE:
		return take(model, request);
	case KSHELF_QUEUE_ACK ... KSHELF_QUEUE_EXTEND:
		return by_token(model, request);
	case KSHELF_QUEUE_RETRY:
		return retry(model, qmodel_find(model, request->op.id));
	case KSHELF_QUEUE_STATUS ... KSHELF_QUEUE_AWAIT:
		return ask(model, request);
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

static void count_refusal(struct qmodel *model, struct qmodel_request *request)
{
	struct kshelf_tenant_item *tenant = &model->tenants[qmodel_tenant_of(request)];
	const struct kshelf_outcome *outcome = &request->reply.outcome;

	model->stats.refusals[outcome->limit] += !!outcome->limit;
	model->stats.refused_full += outcome->error == -ENOSPC;
	tenant->refused_full += outcome->error == -ENOSPC;
	model->stats.refused_quota += outcome->error == -EDQUOT;
	tenant->refused_quota += outcome->error == -EDQUOT;
}

void qmodel_start(struct qmodel *model, struct qmodel_request *request, bool may_wait)
{
	if (!try_request(model, request) && may_wait) {
		list_add_tail(&request->link, &model->waiters);
		return;
	}
	if (request->phase == QRIG_WAITING)
		request->phase = QRIG_DONE;
	count_refusal(model, request);
}

void qmodel_stop_waiting(struct qmodel *model, struct qmodel_request *request, int why)
{
	list_del(&request->link);
	if (why != -ETIMEDOUT || request->op.code != KSHELF_QUEUE_PUSH)
		request->reply = (struct kshelf_queue_reply){ .outcome.error = why };
	request->phase = QRIG_DONE;
	count_refusal(model, request);
}

static bool serve_one(struct qmodel *model, unsigned int codes)
{
	struct qmodel_request *waiter;

	list_for_each_entry(waiter, &model->waiters, link) {
		if (codes & BIT(waiter->op.code) && try_request(model, waiter)) {
			list_del(&waiter->link);
			count_refusal(model, waiter);
			return true;
		}
	}
	return false;
}

static void check_watches(struct qmodel *model)
{
	unsigned int i;

	for (i = 0; i < QMODEL_WATCHES; i++) {
		struct qmodel_entry *entry = qmodel_find(model, model->watches[i].id);

		if (model->watches[i].id ? !entry || entry->state >= KSHELF_DEAD : idle(model))
			model->watches[i].over = true;
	}
}

/* All who peek see an entry, and one that could be delivered or displaced is delivered. */
void qmodel_settle(struct qmodel *model)
{
	do {
		qmodel_set_time(model, model->now);
		check_watches(model);
	} while (serve_one(model, BIT(KSHELF_QUEUE_PEEK)) ||
		 serve_one(model, BIT(KSHELF_QUEUE_POP) | BIT(KSHELF_QUEUE_RESERVE)) ||
		 serve_one(model, BIT(KSHELF_QUEUE_PUSH)));
}

/* The death of one @process, or with a negative one the last close. */
void qmodel_close(struct qmodel *model, unsigned int client, int process)
{
	for (;;) {
		struct qmodel_entry *entry, *first = NULL;

		for (entry = model->entries; entry < qmodel_end(model); entry++) {
			if (entry->state == KSHELF_RESERVED && !entry->copying &&
			    entry->client == client && (process < 0 || entry->process == process) &&
			    (!first || entry->delivered < first->delivered))
				first = entry;
		}
		if (!first)
			return;
		qmodel_fail(model, first, KSHELF_WORKER_DIED, 0, false);
	}
}

static struct qmodel_entry *oldest_dead(struct qmodel *model)
{
	struct qmodel_entry *entry, *oldest = NULL;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->state == KSHELF_DEAD && (!oldest || entry->changed < oldest->changed))
			oldest = entry;
	}
	return oldest;
}

static struct qmodel_entry *first_unreserved(struct qmodel *model)
{
	struct qmodel_entry *entry;

	for (entry = model->entries; entry < qmodel_end(model); entry++) {
		if (entry->state != KSHELF_RESERVED && !qmodel_is_record(entry))
			return entry;
	}
	return NULL;
}

u64 qmodel_flush(struct qmodel *model, u32 flags)
{
	struct qmodel_entry *entry;
	u64 count;

	for (count = 0; (entry = flags ? oldest_dead(model) : first_unreserved(model)); count++)
		qmodel_finish_off(model, entry, KSHELF_FLUSHED);
	return count;
}

u64 qmodel_retry_all(struct qmodel *model)
{
	u64 count = 0;

	while (!retry(model, oldest_dead(model)))
		count++;
	return count;
}
