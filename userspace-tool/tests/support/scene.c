// SPDX-License-Identifier: GPL-2.0-only
/* Sets up the object and the ioctl for an operation of the catalog. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "catalog.h"

/* Snapshots round down to hours, so these stay the same while a test runs, and apart. */
#define OLD_DURATION	(5 * HOUR / 2)
#define NEW_DURATION	(11 * HOUR / 2)

static char old_value[MAX_SCENE_VALUE], new_value[MAX_SCENE_VALUE];

static void add_entry(struct scene *scene, enum subject subject, uint16_t flags)
{
	struct kshelf_queue_reply reply;

	expect(queue_do(kshelf_as_queue(scene->admin), &reply, PUSH, .flags = flags,
			.value = KSHELF_PTR(old_value), .len = scene->value_len, .priority = 5,
			.tenant = 7, .ttl_ns = OLD_DURATION, .key_len = scene->key_len,
			.key = KSHELF_PTR(scene->keys[subject])), 0);
	scene->ids[subject] = reply.id;
}

static struct kshelf_queue_reply reserve_first(struct scene *scene, struct kshelf_queue *queue)
{
	struct kshelf_queue_reply job;

	expect(kshelf_queue_reserve(queue, scene->out.buffer, scene->value_len, OLD_DURATION, 0,
				    &job), scene->value_len);
	return job;
}

static void fill_queue(struct scene *scene, struct kshelf_queue *queue)
{
	enum subject subject = scene->op->subject;

	if (subject == DONE || subject == FOREIGN_DONE) {
		struct kshelf_queue_reply job;

		add_entry(scene, subject, subject == DONE ? 0 : KSHELF_PUSH_TENANT);
		job = reserve_first(scene, queue);
		expect(kshelf_queue_complete(queue, &job, old_value, scene->value_len), 0);
	}
	add_entry(scene, RESERVED, 0);
	add_entry(scene, READY, KSHELF_PUSH_TTL);
	add_entry(scene, FOREIGN, KSHELF_PUSH_TENANT);
	add_entry(scene, DEAD, KSHELF_PUSH_DEAD);
	if (subject == KEYED)
		add_entry(scene, KEYED, KSHELF_PUSH_KEY);
	scene->token = reserve_first(scene, queue).token;
	if (scene->op->traits & WHEN_FULL)
		set_capacity(queue, 4);
	if (scene->op->command == KSHELF_IOC_QUEUE_UNSEAL)
		expect(kshelf_queue_seal(queue), 0);
	if (scene->op->command == KSHELF_IOC_QUEUE_RESUME)
		expect(kshelf_queue_pause(queue), 0);
}

static void fill_cache(struct scene *scene, struct kshelf_cache *cache)
{
	struct kshelf_cache_reply reply;

	expect(cache_do(cache, &reply, SET, .key = KSHELF_PTR(scene->keys[PRESENT]),
			.key_len = scene->key_len, .value = KSHELF_PTR(old_value),
			.len = scene->value_len, .ttl_ns = OLD_DURATION), 0);
	scene->version = reply.version;
	expect(kshelf_cache_incr(cache, scene->keys[COUNTER], scene->key_len, 1, OLD_DURATION,
				 NULL), 0);
	expect(kshelf_cache_claim(cache, scene->keys[CLAIMED], scene->key_len, NULL, 0,
				  OLD_DURATION, 0, &scene->token), 0);
	if (scene->op->traits & WHEN_FULL)
		set_capacity(cache, 2);
}

static struct kshelf_object *open_handle(struct scene *scene, unsigned int rights, bool unlinked)
{
	struct kshelf_open request = {
		.size = sizeof(request), .flags = KSHELF_OPEN_CREATE, .rights = rights,
		.kind = scene->op->target ?: KSHELF_QUEUE, .owner = KSHELF_SELF, .name = "scene",
	};
	struct kshelf_object *object;

	if (unlinked) {
		request.flags |= KSHELF_OPEN_UNLINKED;
		strncpy(request.name, "new", sizeof(request.name));
	}
	expect(kshelf_from_fd(ioctl(scene->device, KSHELF_IOC_OPEN, &request), &object), 0);
	return object;
}

struct scene *open_scene(const struct operation *op, size_t key_len, size_t value_len)
{
	static const char *const targets[] = { "device", "queue", "cache" };
	static struct scene scene;

	set_case("%s %s", targets[op->target], op->name);
	scene.op = op;
	scene.key_len = key_len ?: 3;
	scene.value_len = value_len ?: 13;
	memset(old_value, 'o', scene.value_len);
	memset(new_value, 'n', scene.value_len);
	for (int subject = 0; subject < SUBJECTS; subject++)
		memset(scene.keys[subject], 'a' + subject, scene.key_len);

	scene.device = open("/dev/kshelf", O_RDWR | O_CLOEXEC);
	scene.admin = open_handle(&scene, ALL_RIGHTS, false);
	scene.handle = NULL;
	if (op->target == ON_CACHE)
		fill_cache(&scene, kshelf_as_cache(scene.admin));
	else
		fill_queue(&scene, kshelf_as_queue(scene.admin));
	if (op->command == KSHELF_IOC_THAW)
		expect(kshelf_freeze(scene.admin), 0);
	if (op->command == KSHELF_IOC_LINK)
		use_rights(&scene, ALL_RIGHTS);
	return &scene;
}

void use_rights(struct scene *scene, unsigned int rights)
{
	kshelf_close(scene->handle);
	/* An unlinked object cannot be opened again, and only the freezer can thaw. */
	scene->handle = open_handle(scene, rights, scene->op->command == KSHELF_IOC_LINK);
	if (scene->op->command == KSHELF_IOC_THAW && rights & KSHELF_ADMIN) {
		expect(kshelf_thaw(scene->admin), 0);
		expect(kshelf_freeze(scene->handle), 0);
	}
}

void close_scene(struct scene *scene)
{
	struct kshelf_open request = { .rights = KSHELF_ADMIN };
	struct kshelf_object *created;
	int ret;

	/* First, since it may have frozen the object. */
	kshelf_close(scene->handle);
	ret = kshelf_remove(scene->admin, 0);
	expect_true(!ret || ret == -EIDRM);
	if (scene->op->traits & CREATES && !kshelf_open_ex("new", &request, &created)) {
		expect(kshelf_remove(created, 0), 0);
		kshelf_close(created);
	}
	kshelf_close(scene->admin);
	close(scene->device);
}

static void prepare_list(struct scene *scene, struct kshelf_list *list)
{
	list->count = MAX_ITEMS;
	list->items = KSHELF_PTR(scene->out.items);
	list->buffer = KSHELF_PTR(scene->out.buffer);
	list->buffer_size = sizeof(scene->out.buffer);
	if (list->prefix_len)
		list->prefix = KSHELF_PTR(scene->keys[scene->op->subject]);
	if (scene->command == KSHELF_IOC_QUEUE_TENANTS)
		list->item_size = sizeof(struct kshelf_tenant_item);
	else if (scene->op->target == ON_QUEUE)
		list->item_size = sizeof(struct kshelf_queue_item);
	else
		list->item_size = sizeof(struct kshelf_cache_item);
}

/* The item has a value, a key and a reason, and a tenant that is new to the queue. */
static void prepare_load(struct scene *scene, struct kshelf_load *load)
{
	memset(&scene->loaded, 0, sizeof(scene->loaded));
	scene->loaded.item = (struct kshelf_queue_item){
		.id = ADVANCED / 2, .ttl_ns = NEW_DURATION, .tenant = 8, .len = scene->value_len,
		.key_len = MIN(scene->key_len, scene->value_len), .note_len = 1,
		.failure = KSHELF_RELEASED,
	};
	load->items = KSHELF_PTR(&scene->loaded);
	load->item_size = sizeof(scene->loaded.item);
	load->buffer = KSHELF_PTR(new_value);
}

static void prepare_queue_op(struct scene *scene, struct kshelf_queue_op *op)
{
	op->value = KSHELF_PTR(new_value);
	op->len = scene->value_len;
	if (op->code == KSHELF_QUEUE_RELEASE)
		op->len = MIN(op->len, KSHELF_MAX_REASON);
	op->key = KSHELF_PTR(scene->keys[scene->op->subject]);
	op->key_len = scene->key_len;
	op->id = scene->ids[scene->op->subject];
	op->token = scene->token;
	op->ttl_ns = NEW_DURATION;
	op->lease_ns = NEW_DURATION;
	scene->arg.call.reply_size = sizeof(struct kshelf_queue_reply);
}

static void prepare_cache_op(struct scene *scene, struct kshelf_cache_op *op)
{
	op->value = KSHELF_PTR(new_value);
	op->len = scene->value_len;
	op->key = KSHELF_PTR(scene->keys[scene->op->subject]);
	op->key_len = scene->key_len;
	op->version = scene->version;
	op->token = scene->token;
	op->ttl_ns = NEW_DURATION;
	op->lease_ns = NEW_DURATION;
	scene->arg.call.reply_size = sizeof(struct kshelf_cache_reply);
}

/* The batch's one operation is that of the single call, so a change to it reaches both. */
static void prepare_call(struct scene *scene, struct kshelf_call *call)
{
	call->reply = KSHELF_PTR(&scene->out.reply);
	call->buffer = KSHELF_PTR(scene->out.buffer);
	call->buffer_size = scene->value_len + SPARE;
	scene->batch = (union argument){ .bytes = { 0 } };
	scene->batch.batch = (struct kshelf_batch){
		.size = sizeof(struct kshelf_batch), .count = 1,
		.ops = KSHELF_PTR(call + 1), .op_size = call->size - sizeof(*call),
		.replies = call->reply, .reply_size = call->reply_size,
		.buffer = call->buffer, .buffer_size = call->buffer_size,
	};
	if (scene->form == PLAIN)
		call->reply_size = 0;
}

void prepare(struct scene *scene, enum form form)
{
	const struct operation *op = scene->op;

	memset(&scene->out.reply, 0, sizeof(scene->out.reply));
	memset(scene->out.items, 0, sizeof(scene->out.items));
	memset(scene->out.buffer, 0, MAX_ITEMS * (scene->key_len + scene->value_len) / 2 + SPARE);
	memset(&scene->arg, 0, sizeof(scene->arg));
	memcpy(&scene->arg, &op->arg, op->arg.size);
	scene->form = form;
	scene->fd = op->target == ON_DEVICE ? scene->device :
					      kshelf_fd(scene->handle ?: scene->admin);
	scene->command = form == BATCHED ? KSHELF_IOC_BATCH : op->command;
	scene->pointer = form == BATCHED ? &scene->batch : &scene->arg;

	if (op->command == KSHELF_IOC_LIST || op->command == KSHELF_IOC_QUEUE_TENANTS)
		prepare_list(scene, &scene->arg.list);
	else if (op->command == KSHELF_IOC_QUEUE_LOAD)
		prepare_load(scene, &scene->arg.load);
	else if (op->command == KSHELF_IOC_QUEUE_WATCH)
		scene->arg.watch.id = scene->ids[op->subject];
	else if (op->command == KSHELF_IOC_QUEUE_CALL)
		prepare_queue_op(scene, &scene->arg.queue.op);
	else if (op->command == KSHELF_IOC_CACHE_CALL)
		prepare_cache_op(scene, &scene->arg.cache.op);
	if (can_batch(op))
		prepare_call(scene, &scene->arg.call);
}

int send_ioctl(struct scene *scene)
{
	return (int)result_of(ioctl(scene->fd, scene->command, scene->pointer));
}

int settle(struct scene *scene, int result)
{
	const struct kshelf_outcome *outcome = &scene->out.reply.outcome;

	if (result < 0)
		return result;
	if (scene->command == KSHELF_IOC_OPEN || scene->command == KSHELF_IOC_QUEUE_WATCH)
		return close(result);
	if (scene->form != BATCHED)
		return result;
	expect(result, 1);
	return outcome->error ?: (int)outcome->len;
}
