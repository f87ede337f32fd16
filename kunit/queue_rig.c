// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task.h>

#include "queue_rig.h"

static void tear_down(void *data)
{
	struct qrig *rig = data;
	struct qrig_request *request;
	unsigned int client;

	list_for_each_entry(request, &rig->requests, link) {
		if (qrig_phase(rig, request) == QRIG_WAITING)
			qrig_stop_waiting(rig, request, -ERESTARTSYS);
	}
	list_for_each_entry(request, &rig->requests, link) {
		if (request->phase == QRIG_COPYING)
			qrig_finish(rig, request, false);
	}
	for (client = 0; client < QRIG_CLIENTS; client++)
		qrig_close(rig, client);
	put_task_struct(rig->task);
}

/* Requests live as long as the rig, since its teardown walks them. */
static void free_requests(void *data)
{
	struct qrig *rig = data;
	struct qrig_request *request, *next;

	list_del(&rig->last.link);
	list_for_each_entry_safe(request, next, &rig->requests, link)
		kfree(request);
}

static struct qrig *set_up(struct qrig *rig)
{
	struct kunit *test = rig->base.test;
	unsigned int client;

	rig->queue = ksq_of(rig->base.object);
	rig->room = KSHELF_MAX_VALUE;
	for (client = 0; client < QRIG_CLIENTS; client++) {
		rig->clients[client].tenant = client;
		rig->clients[client].account = rig->base.object->meter.account;
		INIT_LIST_HEAD(&rig->clients[client].reserved);
	}
	rig->clients[QRIG_OWNER].any_priority = true;
	rig->clients[QRIG_OWNER].any_tenant = true;
	INIT_LIST_HEAD(&rig->requests);
	list_add(&rig->last.link, &rig->requests);
	rig_defer(test, free_requests, rig);

	/* Waiters name this task, and may be woken after the test's thread has ended. */
	rig->task = get_task_struct(current);
	rig_defer(test, tear_down, rig);
	return rig;
}

struct qrig *qrig_new(struct kunit *test, const struct kshelf_config *config)
{
	struct qrig *rig = rig_alloc(test, sizeof(*rig));

	rig_init(&rig->base, test, &ksq_core, config);
	return set_up(rig);
}

/* More handles, on the real clock. */
struct qrig *qrig_open(struct kunit *test, struct kshelf_object *object)
{
	struct qrig *rig = rig_alloc(test, sizeof(*rig));

	rig_attach(&rig->base, test, object);
	return set_up(rig);
}

struct qrig_request *qrig_request(struct qrig *rig)
{
	struct qrig_request *request = kzalloc(sizeof(*request), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->base.test, request);
	list_add_tail(&request->link, &rig->requests);
	return request;
}

static void drop_entry(struct qrig *rig, struct qrig_request *request)
{
	if (request->entry)
		ksq_entry_put(rig->queue, request->entry);
	request->entry = NULL;
	request->phase = QRIG_DONE;
}

/* For a push or a take that has its reply. */
static void collect(struct qrig *rig, struct qrig_request *request)
{
	bool succeeded = !request->reply.outcome.error;

	if (succeeded && request->entry)
		request->tag = rig_stored_tag(ksq_value(request->entry));
	if (succeeded && request->op.code != KSHELF_QUEUE_PUSH)
		request->phase = QRIG_COPYING;
	else
		drop_entry(rig, request);
}

static unsigned int start_push(struct qrig *rig, struct qrig_request *request)
{
	if (!ksq_draft(rig->queue, &request->op, &request->entry, 1, request->call.gfp,
		       &request->reply.outcome))
		return 1;
	kshelf_value_write(ksq_value(request->entry), rig_value(request->op.value));
	return ksq_push(rig->queue, &request->call, &request->op, &request->entry, &request->reply,
			1);
}

static unsigned int start_take(struct qrig *rig, struct qrig_request *request)
{
	return ksq_take(rig->queue, &request->call, &request->op, &request->entry, &request->reply,
			1);
}

/* Starts the rig's next request. */
void qrig_start(struct qrig *rig, struct qrig_request *request, bool may_wait)
{
	const struct kshelf_queue_op *op = &request->op;
	int error = ksq_check(&rig->op, rig->base.now);

	request->op = rig->op;
	request->reply = (struct kshelf_queue_reply){};
	request->tag = 0;
	request->entry = NULL;
	request->call = (struct ksq_call){
		.client = &rig->clients[rig->client],
		.now = rig->base.now,
		.gfp = rig->base.gfp,
		.room = rig->room,
		.waiter = may_wait ? &request->waiter : NULL,
	};

	if (error || op->code > KSHELF_QUEUE_RESERVE)
		request->reply.outcome.error =
			error ?: ksq_update(rig->queue, &request->call, op, &request->reply);
	else if ((op->code == KSHELF_QUEUE_PUSH ? start_push : start_take)(rig, request))
		collect(rig, request);
	else
		request->phase = QRIG_WAITING;
}

/* Does not touch the queue, so it cannot cause the wake-up that it looks for. */
enum qrig_phase qrig_phase(struct qrig *rig, struct qrig_request *request)
{
	if (request->phase == QRIG_WAITING && request->waiter.sleeper.woken)
		collect(rig, request);
	return request->phase;
}

void qrig_finish(struct qrig *rig, struct qrig_request *request, bool delivered)
{
	request->call.now = rig->base.now;
	ksq_finish(rig->queue, &request->call, &request->op, &request->entry, &request->reply, 1,
		   delivered);
	request->phase = QRIG_DONE;
}

void qrig_stop_waiting(struct qrig *rig, struct qrig_request *request, int why)
{
	int ret;

	request->call.now = rig->base.now;
	ret = ksq_stop_waiting(rig->queue, &request->waiter, why);
	if (ret)
		request->reply.outcome = (struct kshelf_outcome){ .error = ret };
	collect(rig, request);
}

/* Lets the worker run, and completes a request unless that leaves it at QRIG_WAITS. */
int qrig_result(struct qrig *rig, struct qrig_request *request)
{
	if (qrig_phase(rig, request) == QRIG_WAITING)
		rig_work(&rig->base);
	if (qrig_phase(rig, request) == QRIG_WAITING)
		return QRIG_WAITS;
	if (request->phase == QRIG_COPYING)
		qrig_finish(rig, request, true);
	return request->reply.outcome.error ?: request->tag;
}

int qrig_run(struct qrig *rig)
{
	qrig_start(rig, &rig->last, false);
	return qrig_result(rig, &rig->last);
}

struct qrig_request *qrig_block(struct qrig *rig)
{
	struct qrig_request *request = qrig_request(rig);

	qrig_start(rig, request, true);
	KUNIT_ASSERT_EQ(rig->base.test, qrig_phase(rig, request), QRIG_WAITING);
	return request;
}

int qrig_push(struct qrig *rig, s64 priority, u8 tag)
{
	return QRIG_RUN(rig, PUSH, QRIG_JOB(priority, tag));
}

int qrig_pop(struct qrig *rig)
{
	return QRIG_RUN(rig, POP);
}

/* Returns the id. */
u64 qrig_add(struct qrig *rig, s64 priority, u8 tag)
{
	KUNIT_ASSERT_EQ(rig->base.test, qrig_push(rig, priority, tag), 0);
	return rig->last.reply.id;
}

struct kshelf_queue_reply qrig_reserve(struct qrig *rig, u64 lease_ns, u8 tag)
{
	KUNIT_ASSERT_EQ(rig->base.test, QRIG_RUN(rig, RESERVE, .lease_ns = lease_ns), tag);
	return rig->last.reply;
}

/* Pops all that is ready, and returns the tags in order. */
const char *qrig_drain(struct qrig *rig)
{
	size_t i, ready = qrig_stats(rig)->ready;
	char *tags = rig_alloc(rig->base.test, ready + 1);

	for (i = 0; i < ready; i++)
		tags[i] = qrig_pop(rig);
	KUNIT_ASSERT_LT(rig->base.test, qrig_pop(rig), 0);
	return tags;
}

void qrig_limit_entries(struct qrig *rig, u32 tenant, u64 entries)
{
	struct kshelf_set_quota change = {
		.tenant = tenant,
		.quota = { .fields = KSHELF_QUOTA_ENTRIES, .entries = entries },
	};

	KUNIT_ASSERT_EQ(rig->base.test,
			ksq_set_quota(rig->queue, &change, rig->base.now, GFP_KERNEL), 0);
}

void qrig_seal(struct qrig *rig, bool sealed)
{
	KUNIT_ASSERT_EQ(rig->base.test, ksq_seal(rig->queue, sealed, rig->base.now), 0);
}

void qrig_close(struct qrig *rig, unsigned int client)
{
	ksq_client_close(rig->queue, &rig->clients[client], rig->base.now);
}

bool qrig_conserved(const struct kshelf_queue_stats *stats)
{
	return stats->entries == stats->ready + stats->delayed + stats->reserved + stats->dead &&
	       stats->pushed == stats->entries + stats->popped + stats->acked + stats->displaced +
				stats->cancelled + stats->expired + stats->flushed;
}

const struct kshelf_queue_stats *qrig_stats(struct qrig *rig)
{
	KUNIT_ASSERT_EQ(rig->base.test, ksq_stats(rig->queue, rig->base.now, &rig->stats), 0);
	KUNIT_ASSERT_TRUE(rig->base.test, qrig_conserved(&rig->stats));
	return &rig->stats;
}

/* Returns the next entry's tag, or -ENOENT at the end. */
int qrig_list_next(struct qrig *rig, u64 cursor[2], u32 states, struct kshelf_queue_item *item)
{
	struct ksq_entry *entry;
	int ret;

	do {
		ret = ksq_list_next(rig->queue, cursor, states, rig->base.now, item, &entry);
	} while (ret == -EAGAIN);
	if (ret)
		return ret;
	ret = rig_stored_tag(ksq_value(entry));
	ksq_entry_put(rig->queue, entry);
	return ret;
}
