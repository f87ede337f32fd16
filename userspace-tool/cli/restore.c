// SPDX-License-Identifier: GPL-2.0-only
/*
 * restore: objects get their names only once the whole file has proved good. Until then they
 * die with this process, so there is nothing to undo.
 */
#include <fcntl.h>
#include <unistd.h>

#include "commands.h"
#include "refill.h"
#include "restore.h"
#include "sample.h"

/* The first that can make an object without a name, and give it one later. */
#define OLDEST_MODULE	"0.2.0"

struct builder {
	struct objects objects;
	bool skip_existing;
	struct image image;
	struct object *current;		/* NULL if it is skipped */
};

static void name_taken(const struct object *object, bool skip_existing)
{
	char *name = label(object);

	if (!skip_existing)
		die("%s: it exists already; 'kshelf rm' removes it, and --skip-existing restores the rest",
		    name);
	say("%s: skipped, since it exists", name);
	free(name);
}

/* Linking checks this again. Here it saves building an object in vain. */
static bool name_is_free(const char *name, bool skip_existing)
{
	struct kshelf_open request = { 0 };
	struct object object;

	if (try_open(&object, name, &request))
		return true;
	name_taken(&object, skip_existing);
	kshelf_close(object.handle);
	return false;
}

static void create(struct object *object, const char *name, const struct image *image)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_UNLINKED,
		.kind = image->description.kind,
		.rights = KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN,
		.config = image->description.config,
	};
	int ret;

	/* A cache must not evict at a budget now. Its own limits come once it is filled. */
	if (request.kind == KSHELF_CACHE) {
		request.config.when_full = KSHELF_REJECT;
		request.config.capacity = KSHELF_UNLIMITED;
		request.config.max_bytes = KSHELF_UNLIMITED;
	}
	ret = try_open(object, name, &request);
	if (ret == -EMFILE)
		die("%s: each object takes a file descriptor; raise the limit with 'ulimit -n'",
		    label(object));
	if (ret)
		open_failure(object, &request, ret);
}

/*
 * Clients can hold ids or versions that the file does not know of: it may be a backup, or of
 * version 1. The clock in microseconds is past those too, and a JSON reader's doubles hold it.
 */
static uint64_t last_number(const struct image *image)
{
	uint64_t now = clock_ns(CLOCK_REALTIME) / 1000;

	return image->removed || image->last > now ? image->last : now;
}

static void finish_cache(const struct object *object, const struct image *image)
{
	struct kshelf_cache_stats stats;
	unsigned int limit;
	int ret = kshelf_configure(object->handle, &image->description.config, &limit);

	if (ret == -ENOSPC)
		die("%s: the dump holds more than its %s allows", label(object),
		    kshelf_limit_name(limit));
	if (ret)
		fail(object, ret, limit);
	check(object, kshelf_cache_stats(object->cache, &stats));
	if (stats.evicted)
		say("%s: the dump holds more than its limits allow, so %llu keys were evicted",
		    label(object), stats.evicted);
}

static void finish_object(const struct builder *builder)
{
	const struct object *object = builder->current;

	if (!object)
		return;
	refill_end();
	if (object->cache)
		finish_cache(object, &builder->image);
	if (builder->image.sealed)
		check(object, kshelf_queue_seal(object->queue));
	if (builder->image.paused)
		check(object, kshelf_queue_pause(object->queue));
}

static void begin_object(void *context, const struct image *image)
{
	struct builder *builder = context;
	struct objects *objects = &builder->objects;
	char *name = name_of(&image->description);

	finish_object(builder);
	builder->current = NULL;
	if (!name_is_free(name, builder->skip_existing)) {
		free(name);
		return;
	}
	objects->all = grow(objects->all, objects->count, sizeof(*objects->all));
	builder->current = &objects->all[objects->count++];
	builder->image = *image;
	create(builder->current, name, image);
	check(builder->current, kshelf_advance(builder->current->handle, last_number(image)));
	refill_begin(builder->current, image);
}

static void add_quota(void *context, const struct kshelf_set_quota *quota)
{
	const struct builder *builder = context;
	struct kshelf_set_quota change = *quota;
	int ret = builder->current ? kshelf_queue_set_quota(builder->current->queue, &change) : 0;

	if (ret)
		fail(builder->current, ret, change.limit);
}

static void add_entry(void *context, const struct entry *entry)
{
	const struct builder *builder = context;

	if (builder->current)
		refill_add(entry);
}

void require_module_for_restore(void)
{
	const struct kshelf_info info = module_info();

	if (strverscmp(info.version, OLDEST_MODULE) < 0)
		die("the loaded module, %s, is too old to restore into; 'sudo kshelf upgrade' replaces it",
		    info.version);
}

struct objects restore_build(int fd, bool skip_existing)
{
	static const struct dump_visitor visitor = { begin_object, add_quota, add_entry };
	struct builder builder = { .skip_existing = skip_existing };
	char *fault;

	allow_many_handles();
	fault = dump_read(fd, &visitor, &builder);
	if (fault)
		die("%s", fault);
	finish_object(&builder);
	return builder.objects;
}

/* The objects stay frozen until all have names, so that taking one back loses nobody's write. */
void restore_publish(struct objects *objects, bool skip_existing)
{
	block_signals();
	for (size_t i = 0; i < objects->count; i++) {
		const struct object *object = &objects->all[i];
		int ret = kshelf_freeze(object->handle) ?: kshelf_link(object->handle);

		if (ret && !(ret == -EEXIST && skip_existing)) {
			for (size_t linked = 0; linked < i; linked++)
				kshelf_remove(objects->all[linked].handle, 0);
		}
		if (ret == -EEXIST)
			name_taken(object, skip_existing);
		else
			check(object, ret);
	}
	close_all(objects);
}

static void report_failure(int status, void *unused)
{
	if (status)
		say("nothing was restored");
}

static int restore_objects(const struct args *args)
{
	const char *path = args->nr_operands && !names_stdin(args, 0) ? args->operands[0] : NULL;
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	struct objects objects;

	if (fd < 0)
		die("cannot read %s: %m", path);
	if (isatty(fd))
		usage_error(args->command, "give a FILE, or a dump on standard input");
	on_exit(report_failure, NULL);
	require_module_for_restore();
	objects = restore_build(fd, given(args, OPT(SKIP_EXISTING)));
	restore_publish(&objects, given(args, OPT(SKIP_EXISTING)));
	return STATUS_YES;
}

const struct command restore_objects_command = {
	.name = "restore", .operands = "[FILE]",
	.summary = "Create the objects of a dump",
	.details = "Without a FILE it reads standard input. It restores all objects or none.",
	.example = "kshelf restore kshelf.dump",
	.run = restore_objects, .max_operands = 1,
	.options = OPT(SKIP_EXISTING),
};
