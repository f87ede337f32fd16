// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <unistd.h>

#include "bulk.h"

/* Input can go on for ever, so a loss is reported after this long at the latest. */
#define COUNTS_DELAY_NS	KSHELF_SEC

struct bulk *bulk_open(const struct object *object)
{
	struct bulk *bulk = must(calloc(1, sizeof(*bulk)));

	bulk->object = object;
	bulk->own_tenant = describe(object).tenant;
	return bulk;
}

static void say_counts(struct bulk *bulk, const char *when)
{
	char *queue = label(bulk->object), *cause;

	cause = bulk->worse ? explain(bulk->object, -ENOSPC, bulk->worse_limit) : NULL;
	say("%s: %s%" PRIu64 " went in, %" PRIu64 " displaced, %" PRIu64 " refused as worse%s%s",
	    queue, when, bulk->stored, bulk->displaced, bulk->worse, cause ? "; " : "",
	    cause ?: "");
	bulk->counts_due = 0;
	free(cause);
	free(queue);
}

static void say_final_counts(struct bulk *bulk)
{
	if (bulk->displaced || bulk->worse)
		say_counts(bulk, "");
}

/* Returns at once if there is input and time to spare. */
static void say_counts_when_due(struct bulk *bulk)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	uint64_t left_ms = time_left(bulk->counts_due, clock_ns(CLOCK_BOOTTIME)) / KSHELF_MSEC;

	if (!left_ms || !poll(&input, 1, (int)left_ms)) {
		say_counts(bulk, "so far ");
		fflush(stderr);
	}
}

static noreturn void stop(struct bulk *bulk, uint64_t line, const char *cause, int status)
{
	say_final_counts(bulk);
	say("%s: line %" PRIu64 ": %s; %" PRIu64 " went in before it", label(bulk->object), line,
	    cause, bulk->stored);
	exit(status);
}

static noreturn void refused(struct bulk *bulk, size_t index, int error, unsigned int limit)
{
	if (!bulk->lines[index])
		fail(bulk->object, error, limit);
	stop(bulk, bulk->lines[index], explain(bulk->object, error, limit), status_of(error));
}

/* Runs operations from @first on, and returns how many. */
static int run_batch(struct bulk *bulk, size_t first)
{
	struct kshelf_io io = { .wait_ns = bulk->wait_ns, .flags = KSHELF_BATCH_STOP_ON_ERROR };
	const struct object *object = bulk->object;
	size_t count = bulk->count - first;

	if (object->cache)
		return kshelf_cache_op_batch(object->cache, bulk->sets + first,
					     bulk->set_replies + first, count, &io);
	/* Only a batch's first push can wait: another would be counted as refused. */
	return kshelf_queue_op_batch(object->queue, bulk->pushes + first,
				     bulk->push_replies + first, io.wait_ns ? 1 : count, &io);
}

static void account_set(struct bulk *bulk, size_t index)
{
	const struct kshelf_outcome *outcome = &bulk->set_replies[index].outcome;

	if (outcome->error)
		refused(bulk, index, outcome->error, outcome->limit);
	bulk->stored++;
}

static void account_push(struct bulk *bulk, size_t index)
{
	const struct kshelf_queue_reply *reply = &bulk->push_replies[index];
	const struct kshelf_outcome *outcome = &reply->outcome;

	if (!outcome->error) {
		bulk->stored++;
		bulk->displaced += reply->victims;
		if (bulk->on_push)
			bulk->on_push(bulk, reply, bulk->lines[index]);
	} else if ((reply->flags & KSHELF_REPLY_WORSE) && bulk->lines[index]) {
		bulk->worse++;
		bulk->worse_limit = outcome->limit;
	} else {
		refused(bulk, index, outcome->error, outcome->limit);
	}
	if ((outcome->error || reply->victims) && !bulk->counts_due)
		bulk->counts_due = clock_ns(CLOCK_BOOTTIME) + COUNTS_DELAY_NS;
}

static void flush(struct bulk *bulk)
{
	for (size_t done = 0; done < bulk->count;) {
		int ran = run_batch(bulk, done);

		if (ran < 0)
			refused(bulk, done, ran, KSHELF_LIMIT_NONE);
		for (; ran; ran--, done++) {
			if (bulk->object->cache)
				account_set(bulk, done);
			else
				account_push(bulk, done);
		}
	}
	bulk->count = 0;
	bulk->used = 0;
}

static uint64_t keep(struct bulk *bulk, struct bytes bytes)
{
	char *copy = bulk->bytes + bulk->used;

	if (bytes.len)
		memcpy(copy, bytes.data, bytes.len);
	bulk->used += bytes.len;
	return KSHELF_PTR(copy);
}

static void add_push(struct bulk *bulk, const struct entry *entry)
{
	struct kshelf_queue_op *op = &bulk->pushes[bulk->count];

	op->code = KSHELF_QUEUE_PUSH;
	op->flags = entry->ttl_ns == KSHELF_FOREVER ? 0 : KSHELF_PUSH_TTL;
	op->value = keep(bulk, entry->value);
	op->len = entry->value.len;
	op->key = entry->key.len ? keep(bulk, entry->key) : 0;
	op->key_len = entry->key.len;
	op->flags |= entry->key.len ? KSHELF_PUSH_KEY : entry->unique ? KSHELF_PUSH_UNIQUE : 0;
	op->priority = entry->priority;
	op->delay_ns = entry->delay_ns;
	op->ttl_ns = entry->ttl_ns;
	op->tenant = entry->tenant;
	if (entry->tenant != bulk->own_tenant)
		op->flags |= KSHELF_PUSH_TENANT;
}

static void add_set(struct bulk *bulk, const struct entry *entry)
{
	struct kshelf_cache_op *op = &bulk->sets[bulk->count];

	op->code = KSHELF_CACHE_SET;
	op->key = keep(bulk, entry->key);
	op->key_len = entry->key.len;
	op->value = keep(bulk, entry->value);
	op->len = entry->value.len;
	op->ttl_ns = entry->ttl_ns;
}

void bulk_add(struct bulk *bulk, const struct entry *entry, uint64_t line)
{
	if (entry->value.len > KSHELF_MAX_VALUE)
		fail(bulk->object, -EMSGSIZE, KSHELF_LIMIT_NONE);
	if (bulk->object->cache)
		add_set(bulk, entry);
	else
		add_push(bulk, entry);
	bulk->lines[bulk->count++] = line;
	if (bulk->count == KSHELF_MAX_BATCH || bulk->used > BATCH_BYTES)
		flush(bulk);
}

int bulk_close(struct bulk *bulk)
{
	int status;

	flush(bulk);
	status = bulk->worse ? STATUS_NO_ROOM : STATUS_YES;
	free(bulk);
	return status;
}

const char *deadline_fault(const struct entry *entry)
{
	if (entry->ttl_ns <= entry->delay_ns)
		return "the TTL is no longer than the delay, so the entry would expire undelivered; both count from the push";
	return NULL;
}

static void take_push(struct fields *fields, struct entry *entry)
{
	const char *fault;

	take_queue_entry(fields, entry);
	fault = entry->value.data ? deadline_fault(entry) :
				    "the record of a job that is done has no value to push";
	if (fault)
		fields_fault(fields, "%s", fault);
}

static void add_json(struct bulk *bulk, struct bytes line, uint64_t number, struct entry entry)
{
	struct fields fields;

	fields_open(&fields, line);
	if (bulk->object->cache)
		take_cache_entry(&fields, &entry, !given(bulk->args, OPT(TTL)));
	else
		take_push(&fields, &entry);
	if (fields_close(&fields)) {
		flush(bulk);
		stop(bulk, number, fields.fault, STATUS_ERROR);
	}
	bulk_add(bulk, &entry, number);
}

void bulk_read(struct bulk *bulk, enum line_format format, const struct entry *defaults)
{
	struct entry entry = *defaults;
	struct lines lines;

	lines_open(&lines, STDIN_FILENO, format);
	while (lines_read(&lines)) {
		while (lines_next(&lines, &entry.value)) {
			if (format == JSON_LINES)
				add_json(bulk, entry.value, lines.number, *defaults);
			else
				bulk_add(bulk, &entry, lines.number);
		}
		/* The next read can block for long, as behind tail -f. */
		flush(bulk);
		fflush(NULL);
		if (bulk->counts_due && !lines.at_eof && !lines.fault)
			say_counts_when_due(bulk);
	}
	if (lines.fault)
		stop(bulk, lines.number, lines.fault, STATUS_ERROR);
	say_final_counts(bulk);
	lines_close(&lines);
}
