// SPDX-License-Identifier: GPL-2.0-only
#include "refill.h"

/* A batch is sent once its bytes pass this. */
#define FULL_BYTES	((size_t)128 * 1024)

static struct {
	struct object object;
	uint64_t dumped_at;
	uint64_t elapsed;	/* since then, when this batch began */
	size_t count;
	size_t used;
	union {
		struct kshelf_queue_item items[KSHELF_MAX_BATCH];
		struct kshelf_cache_op sets[KSHELF_MAX_BATCH];
	};
	struct kshelf_cache_reply replies[KSHELF_MAX_BATCH];
	char bytes[FULL_BYTES + KSHELF_MAX_KEY + 2 * (size_t)KSHELF_MAX_VALUE];
} batch;

static noreturn void refused(int error, unsigned int limit)
{
	if (limit != KSHELF_LIMIT_CGROUP)
		fail(&batch.object, error, limit);
	/* Even the message takes memory. */
	kshelf_remove(batch.object.handle, 0);
	die("%s: it does not fit this process's cgroup, which pays for what it restores",
	    label(&batch.object));
}

/* These send the batch from @first on, and return how many went in. */
static int load_items(size_t first)
{
	unsigned int limit = KSHELF_LIMIT_NONE;
	int ret = kshelf_queue_load(batch.object.queue, batch.items + first, batch.count - first,
				    batch.bytes, &limit);

	if (ret == -EEXIST || ret == -EINVAL || ret == -ERANGE)
		die("%s: entry %llu %s", label(&batch.object), batch.items[first].id,
		    ret == -EEXIST ? "is in the dump twice" : "has a field that is out of range");
	if (ret < 0)
		refused(ret, limit);
	return ret;
}

static int set_keys(size_t first)
{
	struct kshelf_io io = { .flags = KSHELF_BATCH_STOP_ON_ERROR };
	int ran = kshelf_cache_op_batch(batch.object.cache, batch.sets + first, batch.replies,
					batch.count - first, &io);
	const struct kshelf_outcome *last = &batch.replies[check(&batch.object, ran) - 1].outcome;

	if (last->error)
		refused(last->error, last->limit);
	return ran;
}

static void send_batch(void)
{
	for (size_t done = 0; done < batch.count;)
		done += batch.object.queue ? load_items(done) : set_keys(done);
	batch.count = 0;
	batch.used = 0;
}

/* Returns the offset of the copy. */
static uint32_t keep(struct bytes bytes)
{
	size_t offset = batch.used;

	if (bytes.len)
		memcpy(batch.bytes + offset, bytes.data, bytes.len);
	batch.used += bytes.len;
	return offset;
}

static void add_item(const struct entry *entry)
{
	struct kshelf_queue_item *item = &batch.items[batch.count++];

	*item = (struct kshelf_queue_item){
		.id = entry->id,
		.priority = entry->priority,
		.round = entry->round,
		.sequence = entry->sequence,
		.age_ns = time_after(entry->age_ns, batch.elapsed),
		.due_ns = time_left(entry->delay_ns, batch.elapsed),
		.ttl_ns = time_left(entry->ttl_ns, batch.elapsed),
		.state = entry->state,
		.tenant = entry->tenant,
		.attempts = entry->attempts,
		.status = entry->status,
		.failure = entry->failure,
		.len = entry->value.len,
		.key_len = entry->key.len,
		.note_len = entry->note.len,
		.flags = (entry->unique ? KSHELF_PUSH_UNIQUE : 0) |
			 (entry->note_lost ? KSHELF_REPLY_NOTE_LOST : 0),
	};
	item->offset = keep(entry->value);
	item->key_offset = keep(entry->key);
	item->note_offset = keep(entry->note);

	if (has_ended(entry->state)) {
		item->ended_ns = time_after(entry->ended_ns, batch.elapsed);
	} else if (!item->ttl_ns) {
		/* It leaves the record that it would have left in the queue. */
		item->state = KSHELF_EXPIRED;
		item->ended_ns = batch.elapsed - entry->ttl_ns;
	} else if (item->due_ns && item->state == KSHELF_READY) {
		item->state = KSHELF_DELAYED;
	}
}

static void add_set(const struct entry *entry)
{
	struct kshelf_cache_op *op = &batch.sets[batch.count];

	*op = (struct kshelf_cache_op){
		.code = KSHELF_CACHE_SET,
		.key_len = entry->key.len,
		.len = entry->value.len,
		.ttl_ns = time_left(entry->ttl_ns, batch.elapsed),
	};
	if (!op->ttl_ns)
		return;
	op->key = KSHELF_PTR(batch.bytes + keep(entry->key));
	op->value = KSHELF_PTR(batch.bytes + keep(entry->value));
	batch.count++;
}

void refill_begin(const struct object *object, const struct image *image)
{
	batch.object = *object;
	batch.dumped_at = image->time_ns;
}

void refill_add(const struct entry *entry)
{
	if (!batch.count)
		batch.elapsed = time_left(clock_ns(CLOCK_REALTIME), batch.dumped_at);
	if (batch.object.queue)
		add_item(entry);
	else
		add_set(entry);
	if (batch.count == KSHELF_MAX_BATCH || batch.used > FULL_BYTES)
		send_batch();
}

void refill_end(void)
{
	send_batch();
}
