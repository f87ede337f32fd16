// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/pid.h>

#include "queue_rig.h"

static void tear_down(void *data)
{
	struct qrig *rig = data;
	struct qrig_request *request;
	unsigned int i;

	/* Their threads started later, and so have been stopped by now. */
	list_for_each_entry(request, &rig->requests, link) {
		if (request->phase == QRIG_COPYING)
			qrig_finish(rig, request, false);
	}
	for (i = 0; i < QRIG_CLIENTS; i++)
		qrig_close(rig, i);
	for (i = 0; i < QRIG_PROCESSES; i++)
		put_pid(rig->pids[i]);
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
	unsigned int i;

	rig->queue = ksq_of(rig->base.object);
	rig->room = KSHELF_MAX_VALUE;
	for (i = 0; i < QRIG_CLIENTS; i++) {
		ksq_client_init(&rig->clients[i]);
		rig->clients[i].tenant = i;
		rig->clients[i].reads = i != QRIG_BOB;
	}
	for (i = 0; i < QRIG_PROCESSES; i++)
		rig->pids[i] = find_get_pid(i + 1);
	rig->clients[QRIG_OWNER].any_priority = true;
	rig->clients[QRIG_OWNER].any_tenant = true;
	INIT_LIST_HEAD(&rig->requests);
	list_add(&rig->last.link, &rig->requests);
	rig_defer(test, free_requests, rig);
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

static int push_filled(struct qrig_request *request)
{
	struct kshelf_queue *queue = request->rig->queue;
	struct ksq_entry *entry;
	int ret;

	if (ksq_alloc_entries(queue, &request->call, &request->op, &entry, 1,
			      &request->reply.outcome.limit))
		kshelf_span_write(ksq_value(entry), rig_value(request->op.value));
	ret = ksq_push(queue, &request->call, &request->op, &entry, &request->reply, 1);
	ksq_unpin(queue, entry);
	return ret;
}

static int push(struct qrig_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	const struct ksq_bytes bytes = { rig_value(op->key), rig_value(op->value) };
	struct kshelf_queue *queue = request->rig->queue;
	struct ksq_entry *victim = NULL;
	int ret = ksq_check_push(op, request->call.now);

	if (!ret && !(op->flags & (KSQ_KEY_FLAGS | KSHELF_PUSH_TAKE_VICTIM)))
		ret = push_filled(request);
	if (ret == KSQ_BLOCKED)
		ret = ksq_push_bytes(queue, &request->call, op, &bytes, &request->reply, &victim);
	if (victim)
		request->tag = rig_stored_tag(ksq_value(victim));
	ksq_unpin(queue, victim);
	return ret;
}

static int take(struct qrig_request *request)
{
	int ret = ksq_take(request->rig->queue, &request->call, &request->op, &request->entry,
			   &request->reply, 1);

	if (request->entry)
		request->tag = rig_stored_tag(ksq_value(request->entry));
	return ret;
}

static int ask(struct qrig_request *request)
{
	struct kshelf_queue *queue = request->rig->queue;
	struct ksq_note *note;
	int ret = ksq_status(queue, &request->call, &request->op, &request->reply, &note);

	if (note)
		request->tag = rig_stored_tag(ksq_note_span(note));
	ksq_unpin(queue, note);
	return ret;
}

static int call_core(struct qrig_request *request)
{
	const struct kshelf_queue_op *op = &request->op;
	struct kshelf_queue *queue = request->rig->queue;
	struct ksq_call *call = &request->call;

	switch (op->code) {
	case KSHELF_QUEUE_PUSH:
		return push(request);
	case KSHELF_QUEUE_POP ... KSHELF_QUEUE_RESERVE:
		return take(request);
	case KSHELF_QUEUE_ACK:
		return ksq_ack(queue, call, op, rig_value(op->value), &request->reply);
	case KSHELF_QUEUE_RELEASE:
		return ksq_release(queue, call, op, rig_value(op->value), &request->reply);
	case KSHELF_QUEUE_EXTEND:
		return ksq_extend(queue, call, op);
	case KSHELF_QUEUE_CANCEL:
		return ksq_cancel(queue, call, op);
	case KSHELF_QUEUE_REPRIORITIZE:
		return ksq_reprioritize(queue, call, op);
	case KSHELF_QUEUE_RETRY:
		return ksq_retry(queue, call, op);
	default:
		return ask(request);
	}
}

static void run_request(void *data)
{
	struct qrig_request *request = data;
	int ret = call_core(request);

	if (ret < 0)
		request->reply.outcome.error = ret;
	/* Publishes the reply. Pairs with waits(). */
	smp_store_release(&request->phase, request->entry ? QRIG_COPYING : QRIG_DONE);
}

static bool waits(struct qrig_request *request)
{
	/* Pairs with run_request(). */
	return smp_load_acquire(&request->phase) == QRIG_WAITING;
}

static void prepare(struct qrig *rig, struct qrig_request *request, u64 wait_ns)
{
	if (request->thread)
		rig_join(rig->base.test, request->thread);
	*request = (struct qrig_request){
		.rig = rig,
		.op = rig->op,
		.phase = QRIG_WAITING,
		.call = {
			.client = &rig->clients[rig->client],
			.pid = rig->pids[rig->process],
			.now = rig->base.now,
			.wait_ns = wait_ns,
			.gfp = rig->base.gfp,
			.room = rig->room,
		},
		.link = request->link,
	};
}

/* Runs the rig's next request as far as its copy. The wait is on the real clock. */
void qrig_start(struct qrig *rig, struct qrig_request *request, u64 wait_ns)
{
	prepare(rig, request, wait_ns);
	run_request(request);
}

/* Returns how many requests wait, or -EAGAIN if one is running. */
static int count_sleepers(struct qrig *rig)
{
	struct qrig_request *request;
	int count = 0;

	list_for_each_entry(request, &rig->requests, link) {
		if (!waits(request))
			continue;
		if (!rig_asleep(request->thread))
			return -EAGAIN;
		count++;
	}
	return count;
}

/* Looks twice, since a thread can wake one that has been looked at already. */
static void await_threads(struct qrig *rig)
{
	int count;

	while ((count = count_sleepers(rig)) < 0 || count != count_sleepers(rig))
		usleep_range(20, 40);
}

void qrig_start_thread(struct qrig *rig, struct qrig_request *request, u64 wait_ns)
{
	prepare(rig, request, wait_ns);
	request->thread = rig_spawn(rig->base.test, run_request, request);
	await_threads(rig);
}

/* Lets the threads and the worker run, and touches the queue in no other way. */
void qrig_settle(struct qrig *rig)
{
	if (rig->base.now == KSHELF_CLOCK)
		return;
	do {
		await_threads(rig);
	} while (rig_work(&rig->base));
}

void qrig_skip(struct qrig *rig, u64 ns)
{
	struct qrig_request *request;

	rig->base.now += ns;
	list_for_each_entry(request, &rig->requests, link)
		WRITE_ONCE(request->call.now, rig->base.now);
}

void qrig_advance(struct qrig *rig, u64 ns)
{
	qrig_skip(rig, ns);
	qrig_settle(rig);
}

/* Returns whether the delivery stands. */
bool qrig_finish(struct qrig *rig, struct qrig_request *request, bool copied)
{
	request->call.now = rig->base.now;
	request->phase = QRIG_DONE;
	return ksq_finish(rig->queue, &request->call, &request->op, &request->entry,
			  &request->reply, 1, copied);
}

void qrig_interrupt(struct qrig *rig, struct qrig_request *request)
{
	rig_join(rig->base.test, request->thread);
	request->thread = NULL;
}

/* Lets the others run, and completes a request unless that leaves it at QRIG_WAITS. */
int qrig_result(struct qrig *rig, struct qrig_request *request)
{
	if (waits(request))
		qrig_settle(rig);
	if (waits(request))
		return QRIG_WAITS;
	if (request->phase == QRIG_COPYING && !qrig_finish(rig, request, true))
		return -EAGAIN;
	return request->reply.outcome.error ?: request->tag;
}

int qrig_run(struct qrig *rig)
{
	qrig_start(rig, &rig->last, 0);
	return qrig_result(rig, &rig->last);
}

struct qrig_request *qrig_block(struct qrig *rig)
{
	struct qrig_request *request = qrig_request(rig);

	qrig_start_thread(rig, request, KSHELF_FOREVER);
	KUNIT_ASSERT_TRUE(rig->base.test, waits(request));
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
	ksq_client_close(rig->queue, &rig->clients[client], NULL, rig->base.now);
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
	struct ksq_note *note;
	int ret;

	do {
		ret = ksq_list_next(rig->queue, cursor, states, rig->base.now, item, &entry, &note);
	} while (ret == -EAGAIN);
	if (ret)
		return ret;
	ret = rig_stored_tag(ksq_value(entry));
	rig->listed_note = note ? rig_stored_tag(ksq_note_span(note)) : 0;
	ksq_unpin(rig->queue, entry);
	ksq_unpin(rig->queue, note);
	return ret;
}
