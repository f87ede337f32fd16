// SPDX-License-Identifier: GPL-2.0-only
/*
 * dump: nothing is removed until the whole file is safely written. The objects are frozen
 * meanwhile, and the kernel thaws them however this process ends, so there is nothing to undo.
 */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "dump.h"
#include "image.h"
#include "newfile.h"
#include "sample.h"
#include "walk.h"

#define EVERY_STATE	((1U << (KSHELF_FLUSHED + 1)) - 1)

bool open_found(struct object *object, const struct kshelf_description *found)
{
	struct kshelf_open request = { .rights = DUMP_RIGHTS };
	char *name = name_of(found);
	int ret = try_open(object, name, &request);

	if (ret == -ENOENT || ret == -EIDRM)
		free(name);
	else if (ret)
		open_failure(object, &request, ret);
	return !ret;
}

struct objects open_all(void)
{
	size_t count;
	struct kshelf_description *found = find_objects(false, &count);
	struct objects objects = { .all = must(calloc(count + 1, sizeof(*objects.all))) };

	allow_many_handles();
	for (size_t i = 0; i < count; i++) {
		if (found[i].rights & KSHELF_ADMIN)
			objects.count += open_found(&objects.all[objects.count], &found[i]);
	}
	free(found);
	return objects;
}

void close_all(struct objects *objects)
{
	for (size_t i = 0; i < objects->count; i++) {
		kshelf_close(objects->all[i].handle);
		free((void *)objects->all[i].name);
	}
	free(objects->all);
}

int freeze(const struct object *object)
{
	int ret = kshelf_freeze(object->handle);

	return ret == -EBUSY || ret == -ENOTTY ? ret : (int)check(object, ret);
}

static void put_quotas(struct dump_writer *writer, const struct sample *sample)
{
	struct kshelf_set_quota quota = {
		.flags = KSHELF_QUOTA_DEFAULT, .quota = sample->queue.default_quota,
	};

	if (quota.quota.fields)
		dump_put_quota(writer, &quota);
	for (size_t i = 0; i < sample->nr_tenants; i++) {
		quota = (struct kshelf_set_quota){
			.tenant = sample->tenants[i].tenant, .quota = sample->tenants[i].quota,
		};
		if (quota.quota.fields)
			dump_put_quota(writer, &quota);
	}
}

/*
 * An upgrade dumps from the module before this release. That one numbers entries as it counts
 * them, and has no records.
 */
static struct image image_of(const struct sample *sample)
{
	struct image image = { .description = sample->description };
	struct kshelf_config *config = &image.description.config;

	if (is_queue(sample)) {
		image.sealed = sample->queue.sealed;
		image.paused = sample->queue.paused;
		image.last = sample->queue.last_id ?: sample->queue.pushed;
		if (!(config->fields & KSHELF_SET_KEEP))
			config->keep_ns = KSHELF_DEFAULT_KEEP_NS;
	} else {
		image.last = sample->cache.last_version ?: sample->cache.sets;
	}
	image.time_ns = clock_ns(CLOCK_REALTIME);
	return image;
}

static void put_entry(void *context, const struct entry *entry)
{
	struct dump_writer *writer = context;

	if (!writer->error)
		dump_put_entry(writer, entry);
}

static void put_object(struct dump_writer *writer, const struct object *object, bool removing)
{
	struct kshelf_list walk = { .flags = KSHELF_LIST_VALUES };
	struct sample sample;
	struct image image;

	check(object, take_sample(object, SAMPLE_TENANTS, &sample));
	image = image_of(&sample);
	image.removed = removing;
	dump_put_object(writer, &image);
	if (object->queue) {
		put_quotas(writer, &sample);
		walk.states = sample.description.config.fields & KSHELF_SET_KEEP ? EVERY_STATE : 0;
	}
	walk_each(object, walk, put_entry, writer);
	sample_free(&sample);
}

int dump_to(int fd, const struct object *objects, size_t count, bool removing)
{
	struct dump_writer writer;

	dump_begin(&writer, fd);
	for (size_t i = 0; i < count && !writer.error; i++)
		put_object(&writer, &objects[i], removing);
	dump_end(&writer);
	return writer.error;
}

void remove_dumped(const struct object *object)
{
	struct kshelf_queue_stats stats;

	if (object->queue && !kshelf_queue_stats(object->queue, &stats) && stats.reserved)
		say("%s: %llu reserved entries will be delivered again after a restore",
		    label(object), stats.reserved);
	check(object, kshelf_remove(object->handle, 0));
}

void block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

/* Nothing is frozen, since a reader of the pipe could then hold up every client. */
static void dump_to_output(const struct objects *objects)
{
	int error = dump_to(STDOUT_FILENO, objects->all, objects->count, false);

	/* Some file systems report a full disk only now. A pipe or a terminal cannot be synced. */
	if (!error && fsync(STDOUT_FILENO) && errno != EINVAL && errno != EROFS)
		error = errno;
	if (error)
		die("cannot write the dump: %s", strerror(error));
}

static void freeze_all(const struct objects *objects, bool removing)
{
	for (size_t i = 0; i < objects->count; i++) {
		const struct object *object = &objects->all[i];
		int ret = describe(object).rights & KSHELF_ADMIN ? freeze(object) : 0;

		if (ret == -EBUSY)
			die("%s: another dump has frozen it", label(object));
		if (ret && removing)
			die("the loaded module is too old for --remove; 'sudo kshelf upgrade' replaces it and keeps every object");
	}
}

static void dump_to_file(const struct objects *objects, const char *path, bool removing)
{
	struct new_file file;
	struct stat status;
	int error;

	/* The commit checks this again. Here it spares the clients a freeze. */
	if (!lstat(path, &status))
		die("%s exists, and a dump never replaces a file", path);
	freeze_all(objects, removing);
	error = new_file_open(&file, path) ?:
		dump_to(file.fd, objects->all, objects->count, removing);
	if (!error) {
		block_signals();
		error = new_file_commit(&file);
	}
	if (error) {
		new_file_discard(&file);
		die("cannot write %s: %s%s", path, strerror(error),
		    removing ? "; nothing was removed" : "");
	}
	for (size_t i = 0; removing && i < objects->count; i++)
		remove_dumped(&objects->all[i]);
}

static int dump_objects(const struct args *args)
{
	bool removing = given(args, OPT(REMOVE));
	const char *path = args->text[OPT_FILE];
	struct object one;
	struct objects objects = { &one, 1 };

	if (given(args, OPT(ALL)) == args->nr_operands)
		usage_error(args->command, "give either a NAME or --all");
	if (removing && !path)
		usage_error(args->command,
			    "--remove needs --file FILE, so that the only copy is known to be safe");
	if (args->nr_operands)
		one = open_object(args->operands[0], KSHELF_ANY_KIND,
				  removing ? DUMP_RIGHTS : KSHELF_READ | ADMIN_IF_ALLOWED);
	else
		objects = open_all();

	if (path)
		dump_to_file(&objects, path, removing);
	else
		dump_to_output(&objects);
	if (!args->nr_operands)
		close_all(&objects);
	return STATUS_YES;
}

const struct command dump_objects_command = {
	.name = "dump", .operands = "NAME|--all",
	.summary = "Write objects and their entries as JSON Lines",
	.details = "--all is your own objects, or for root everyone's. With --file, changes\n"
		   "to them wait until the dump is over. --remove needs --file.",
	.example = "kshelf dump --all --remove --file kshelf.dump",
	.run = dump_objects, .max_operands = 1,
	.options = OPT(ALL) | OPT(FILE) | OPT(REMOVE) | OPT(JSON),
};
