// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "bulk.h"

struct bulk *bulk_open(const struct object *object)
{
	struct bulk *bulk = must(calloc(1, sizeof(*bulk)));

	bulk->object = object;
	bulk->own_tenant = describe(object).tenant;
	return bulk;
}

static noreturn void stop(const struct bulk *bulk, uint64_t line, const char *cause, int status)
{
	say("%s: line %" PRIu64 ": %s; %" PRIu64 " went in before it", label(bulk->object), line,
	    cause, bulk->stored);
	exit(status);
}

static noreturn void refused(const struct bulk *bulk, size_t index, int error, unsigned int limit)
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

static void account(struct bulk *bulk, size_t index)
{
	const struct kshelf_outcome *outcome = &bulk->push_replies[index].outcome;

	if (bulk->object->cache)
		outcome = &bulk->set_replies[index].outcome;
	if (outcome->error)
		refused(bulk, index, outcome->error, outcome->limit);
	bulk->stored++;
	if (bulk->on_push)
		bulk->on_push(bulk, &bulk->push_replies[index]);
}

static void flush(struct bulk *bulk)
{
	for (size_t done = 0; done < bulk->count;) {
		int ran = run_batch(bulk, done);

		if (ran < 0)
			refused(bulk, done, ran, KSHELF_LIMIT_NONE);
		while (ran--)
			account(bulk, done++);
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
	op->priority = entry->priority;
	op->delay_ns = entry->delay_ns;
	op->ttl_ns = entry->ttl_ns;
	op->tenant = entry->tenant;
	if (entry->tenant != bulk->own_tenant)
		op->flags |= KSHELF_PUSH_TENANT;
	if (!bulk->with_history)
		return;
	op->flags |= KSHELF_PUSH_HISTORY | (entry->state == KSHELF_DEAD ? KSHELF_PUSH_DEAD : 0);
	op->attempts = entry->attempts;
	op->status = entry->status;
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

void bulk_close(struct bulk *bulk)
{
	flush(bulk);
	free(bulk);
}

static void add_json(struct bulk *bulk, struct bytes line, uint64_t number, struct entry entry)
{
	struct fields fields;

	fields_open(&fields, line);
	if (bulk->object->cache)
		take_cache_entry(&fields, &entry, !given(bulk->args, OPT(TTL)));
	else
		take_queue_entry(&fields, &entry);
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
	}
	if (lines.fault)
		stop(bulk, lines.number, lines.fault, STATUS_ERROR);
	lines_close(&lines);
}
