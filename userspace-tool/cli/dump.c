// SPDX-License-Identifier: GPL-2.0-only
/* dump: nothing is removed until the whole file is safely written. */
#include <unistd.h>

#include "commands.h"
#include "image.h"
#include "output.h"
#include "walk.h"

struct source {
	struct object object;
	bool sealed_here;
};

/* Global for the sake of atexit(), which covers every way to fail. */
static struct source *sources;
static size_t nr_sources;

static void unseal_sources(void)
{
	for (size_t i = 0; i < nr_sources; i++) {
		if (sources[i].sealed_here)
			kshelf_queue_unseal(sources[i].object.queue);
	}
	deliver_signals();
}

static void add_source(const char *name, unsigned int rights)
{
	struct object object = open_object(name, KSHELF_ANY_KIND, rights);

	sources = grow(sources, nr_sources, sizeof(*sources));
	sources[nr_sources++] = (struct source){ .object = object };
}

static void open_sources(const struct args *args)
{
	unsigned int rights = KSHELF_READ | (given(args, OPT(REMOVE)) ? KSHELF_ADMIN : 0);
	struct kshelf_description *found;
	size_t count;

	if (args->nr_operands) {
		add_source(args->operands[0], rights);
		return;
	}
	allow_many_handles();
	found = find_objects(false, &count);
	for (size_t i = 0; i < count; i++) {
		if (found[i].rights & KSHELF_ADMIN)
			add_source(name_of(&found[i]), rights);
	}
	free(found);
}

static void copy_quotas(const struct object *object, const struct kshelf_quota *default_quota,
			struct image *image)
{
	struct kshelf_set_quota quota = { .flags = KSHELF_QUOTA_DEFAULT, .quota = *default_quota };
	size_t count;
	struct kshelf_tenant_item *tenants = walk_tenants(object, &count);

	if (quota.quota.fields)
		image_add_quota(image, &quota);
	for (size_t i = 0; i < count; i++) {
		quota = (struct kshelf_set_quota){
			.tenant = tenants[i].tenant, .quota = tenants[i].quota,
		};
		if (quota.quota.fields)
			image_add_quota(image, &quota);
	}
	free(tenants);
}

static void prepare_queue(struct source *source, bool removing, struct image *image)
{
	const struct object *object = &source->object;
	struct kshelf_queue_stats stats;

	check(object, kshelf_queue_stats(object->queue, &stats));
	image->sealed = stats.sealed;
	if (removing && !stats.sealed) {
		check(object, kshelf_queue_seal(object->queue));
		source->sealed_here = true;
	}
	if (removing && stats.reserved)
		say("%s: %llu reserved entries will be delivered again after a restore",
		    label(object), stats.reserved);
	copy_quotas(object, &stats.default_quota, image);
}

static void dump_source(struct dump_writer *writer, struct source *source, bool removing)
{
	struct image image = { .description = describe(&source->object) };

	if (source->object.queue)
		prepare_queue(source, removing, &image);
	image.time_ns = clock_ns(CLOCK_REALTIME);
	image.entries = walk_entries(&source->object,
				     (struct kshelf_list){ .flags = KSHELF_LIST_VALUES });
	dump_add(writer, &image);
	image_free(&image);
}

/* Some file systems report a full disk only now. A pipe or a terminal cannot be synced. */
static int sync_output(void)
{
	return fsync(STDOUT_FILENO) && errno != EINVAL && errno != EROFS ? errno : 0;
}

static int dump_objects(const struct args *args)
{
	bool removing = given(args, OPT(REMOVE));
	struct dump_writer writer;
	int error;

	if (given(args, OPT(ALL)) == args->nr_operands)
		usage_error(args->command, "give either a NAME or --all");
	if (removing && isatty(STDOUT_FILENO))
		die("--remove would leave the only copy on a terminal; redirect it to a file");
	open_sources(args);
	defer_signals();
	atexit(unseal_sources);

	dump_begin(&writer, STDOUT_FILENO);
	for (size_t i = 0; i < nr_sources && !writer.error; i++)
		dump_source(&writer, &sources[i], removing);
	dump_end(&writer);
	error = writer.error ?: sync_output() ?: signal_deferred() ? EINTR : 0;
	if (error)
		die("cannot write the dump: %s; nothing was removed", strerror(error));

	for (size_t i = 0; removing && i < nr_sources; i++) {
		int ret = kshelf_remove(sources[i].object.handle, 0);

		if (ret != -EIDRM)
			check(&sources[i].object, ret);
	}
	return STATUS_YES;
}

const struct command dump_objects_command = {
	.name = "dump", .operands = "NAME|--all",
	.summary = "Write objects and their entries as JSON Lines",
	.details = "--all is your own objects, or for root everyone's.",
	.example = "kshelf dump --all --remove >kshelf.dump",
	.run = dump_objects, .max_operands = 1,
	.options = OPT(ALL) | OPT(REMOVE) | OPT(JSON),
};
