// SPDX-License-Identifier: GPL-2.0-only
/* restore: checks the whole dump first, and removes what it has created if it then fails. */
#include <unistd.h>

#include "bulk.h"
#include "commands.h"
#include "image.h"
#include "output.h"

/* Global for the sake of atexit(), which covers every way to fail. */
static struct object *created;
static size_t nr_created;
static bool complete;

static void undo(void)
{
	if (!complete) {
		for (size_t i = 0; i < nr_created; i++)
			kshelf_remove(created[i].handle, 0);
		say("nothing was restored");
	}
	deliver_signals();
}

/* Private and without limits for now: an object can hold more than its limits would admit. */
static void create(const struct image *image)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_EXCLUSIVE,
		.kind = image->description.kind,
		.rights = KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN,
		.config = image->description.config,
	};
	struct object *object = &created[nr_created];
	int ret;

	request.config.capacity = KSHELF_UNLIMITED;
	request.config.max_bytes = KSHELF_UNLIMITED;
	request.config.mode = KSHELF_DEFAULT_MODE;
	ret = try_open(object, name_of(&image->description), &request);
	if (ret)
		open_failure(object, &request, ret);
	nr_created++;
}

static void fill(const struct object *object, const struct image *image)
{
	struct bulk *bulk = bulk_open(object);

	bulk->with_history = true;
	for (size_t i = 0; i < image->entries.count; i++) {
		uint64_t elapsed = time_left(clock_ns(CLOCK_REALTIME), image->time_ns);
		struct entry entry = image->entries.all[i];

		if (signal_deferred())
			die("interrupted");
		entry.ttl_ns = time_left(entry.ttl_ns, elapsed);
		entry.delay_ns = time_left(entry.delay_ns, elapsed);
		if (entry.ttl_ns)
			bulk_add(bulk, &entry, 0);
	}
	bulk_close(bulk);
}

static void apply_settings(const struct object *object, const struct image *image)
{
	unsigned int limit;
	int ret;

	for (size_t i = 0; i < image->nr_quotas; i++) {
		ret = kshelf_queue_set_quota(object->queue, &image->quotas[i]);
		if (ret)
			fail(object, ret, image->quotas[i].limit);
	}
	if (image->sealed)
		check(object, kshelf_queue_seal(object->queue));
	ret = kshelf_configure(object->handle, &image->description.config, &limit);
	if (ret)
		fail(object, ret, limit);
}

static int restore_objects(const struct args *args)
{
	struct dump dump;
	char *fault = dump_read(STDIN_FILENO, &dump);

	if (fault)
		die("%s; nothing was restored", fault);
	created = must(calloc(dump.count + 1, sizeof(*created)));
	allow_many_handles();
	defer_signals();
	atexit(undo);

	for (size_t i = 0; i < dump.count; i++)
		create(&dump.images[i]);
	for (size_t i = 0; i < dump.count; i++)
		fill(&created[i], &dump.images[i]);
	for (size_t i = 0; i < dump.count; i++)
		apply_settings(&created[i], &dump.images[i]);
	complete = true;
	dump_free(&dump);
	return STATUS_YES;
}

const struct command restore_objects_command = {
	.name = "restore", .operands = "",
	.summary = "Create the objects of the dump on standard input",
	.details = "It restores all of them or none.",
	.example = "kshelf restore <kshelf.dump",
	.run = restore_objects,
};
