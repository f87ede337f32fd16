// SPDX-License-Identifier: GPL-2.0-only
/* Short forms for the suites of the queue. */
#include "queues.h"

static char text[KSHELF_MAX_REASON + 1];

static const char *as_note(ssize_t len)
{
	if (len < 0)
		return strerrorname_np((int)-len);
	text[len] = '\0';
	return text;
}

struct kshelf_queue *create_queue(const char *name, const struct kshelf_config *config)
{
	struct kshelf_queue *queue;

	expect(kshelf_queue_create(name, config, &queue), 0);
	return queue;
}

struct kshelf_queue *open_as(uid_t user, const char *name, unsigned int rights)
{
	struct kshelf_queue *queue = open_queue(name, KSHELF_ADMIN);
	char path[KSHELF_MAX_NAME + sizeof("root/")];

	set_mode(queue, 0666);
	kshelf_queue_close(queue);
	snprintf(path, sizeof(path), "root/%s", name);
	become(user);
	queue = open_queue(path, rights);
	become(ROOT);
	return queue;
}

struct kshelf_queue_reply accepted(struct kshelf_queue *queue, struct kshelf_queue_op op)
{
	struct kshelf_queue_reply reply;

	expect(kshelf_queue_op_ex(queue, &op, &reply, NULL), 0);
	return reply;
}

uint64_t push_dead(struct kshelf_queue *queue, int64_t priority, const char *value)
{
	return push_with(queue, VALUE(value), .priority = priority, .flags = KSHELF_PUSH_DEAD).id;
}

uint64_t push_for(struct kshelf_queue *queue, uint32_t tenant, int64_t priority, const char *value)
{
	return push_with(queue, VALUE(value), .priority = priority, .tenant = tenant,
			 .flags = KSHELF_PUSH_TENANT).id;
}

struct kshelf_queue_reply take(struct kshelf_queue *queue, const char *value, uint64_t lease_ns)
{
	struct kshelf_queue_reply job;

	expect_text(reserve(queue, lease_ns, KSHELF_FOREVER, &job), value);
	return job;
}

void complete_next(struct kshelf_queue *queue, const char *value, const char *result)
{
	struct kshelf_queue_reply job = take(queue, value, HOUR);

	expect(kshelf_queue_complete(queue, &job, result, strlen(result)), 0);
}

void fail_next(struct kshelf_queue *queue, const char *value, int32_t status, const char *reason)
{
	struct kshelf_queue_reply job = take(queue, value, HOUR);

	expect(kshelf_queue_fail(queue, &job, 0, status, reason, strlen(reason)), 0);
}

struct kshelf_queue_reply status_of(struct kshelf_queue *queue, uint64_t id)
{
	struct kshelf_queue_reply reply;
	ssize_t len = kshelf_queue_status(queue, id, NULL, 0, &reply);

	expect(len < 0 ? len : 0, 0);
	expect(reply.id, id);
	return reply;
}

const char *note_of(struct kshelf_queue *queue, uint64_t id)
{
	return as_note(kshelf_queue_status(queue, id, text, sizeof(text) - 1, NULL));
}

const char *wait_for(struct kshelf_queue *queue, uint64_t id, uint64_t wait_ns,
		     struct kshelf_queue_reply *reply)
{
	return as_note(kshelf_queue_wait(queue, id, text, sizeof(text) - 1, wait_ns, reply));
}

struct listing *list_all(struct kshelf_queue *queue, unsigned int states)
{
	struct kshelf_list walk = { .flags = KSHELF_LIST_VALUES, .states = states };
	static struct listing all;
	uint32_t used = 0;

	for (all.count = 0; !walk.done;) {
		struct kshelf_queue_item *item = &all.items[all.count];
		int count;

		walk.buffer = KSHELF_PTR(all.buffer + used);
		walk.buffer_size = sizeof(all.buffer) - used;
		count = kshelf_queue_list(queue, &walk, item, 1);
		expect_within(count, 0, 1);
		if (!count)
			continue;
		expect_true(++all.count < KSHELF_MAX_BATCH);
		item->offset += used;
		item->key_offset += used;
		item->note_offset += used;
		used += item->len + item->key_len + item->note_len;
	}
	return &all;
}

const char *listed_values(struct kshelf_queue *queue, unsigned int states)
{
	const struct listing *all = list_all(queue, states);
	FILE *out = fmemopen(text, sizeof(text), "w");

	text[0] = '\0';
	for (int i = 0; i < all->count; i++)
		fprintf(out, "%s%.*s", i ? " " : "", (int)all->items[i].len,
			all->buffer + all->items[i].offset);
	expect(fclose(out), 0);
	return text;
}
