// SPDX-License-Identifier: GPL-2.0-only
/* ls, stat and version. */
#include "commands.h"
#include "settings.h"
#include "walk.h"

#define OBJECT_COLUMNS	"owner,uid,name,kind,mode,group,capacity,max_bytes,when_full,entries,bytes"

#define put_counter(report, stats, name)	put_u64(report, #name, (stats)->name)

union stats {
	struct kshelf_queue_stats queue;
	struct kshelf_cache_stats cache;
};

static int read_stats(const struct object *object, union stats *stats)
{
	return object->queue ? kshelf_queue_stats(object->queue, &stats->queue) :
			       kshelf_cache_stats(object->cache, &stats->cache);
}

static void put_object(struct report *report, const struct kshelf_description *description,
		       const union stats *stats)
{
	char *owner = user_name(description->owner), *group = group_name(description->config.group);
	bool queue = description->kind == KSHELF_QUEUE;

	put_text(report, "owner", owner);
	put_u64(report, "uid", description->owner);
	put_text(report, "name", description->name);
	put_text(report, "kind", kind_name(description->kind));
	put_text(report, "group", group);
	put_settings(report, description->kind, &description->config);
	put_u64(report, "entries", queue ? stats->queue.entries : stats->cache.entries);
	put_u64(report, "bytes", queue ? stats->queue.bytes : stats->cache.bytes);
	free(owner);
	free(group);
}

static void list_object(struct report *report, const struct kshelf_description *description)
{
	struct kshelf_open request = { .kind = description->kind };
	char *name = name_of(description);
	struct object object;
	union stats stats;
	int ret = try_open(&object, name, &request) ?: read_stats(&object, &stats);

	if (!ret) {
		record_begin(report);
		put_object(report, description, &stats);
		record_end(report);
	}
	/* These mean that it was removed, replaced or made private since it was found. */
	if (ret != -ENOENT && ret != -EIDRM && ret != -EPROTOTYPE && ret != -EACCES)
		check(&object, ret);
	kshelf_close(object.handle);
	free(name);
}

static int list_objects(const struct args *args)
{
	struct kshelf_description *found;
	struct report report;
	size_t count;

	report_open(&report, args, "owner,name,kind,mode,group,entries,capacity,bytes,max_bytes");
	found = find_objects(!given(args, OPT(ALL)), &count);
	for (size_t i = 0; i < count; i++)
		list_object(&report, &found[i]);
	free(found);
	report_close(&report);
	return STATUS_YES;
}

const struct command list_objects_command = {
	.name = "ls", .operands = "",
	.summary = "List your queues and caches",
	.details = "--all lists every object that you may open.",
	.example = "kshelf ls --all -o OWNER,NAME,KIND",
	.run = list_objects,
	.options = OPT(ALL) | TABLE,
	.columns = OBJECT_COLUMNS,
};

static void put_queue_stats(struct report *report, const struct kshelf_queue_stats *stats)
{
	put_bool(report, "sealed", stats->sealed);
	put_counter(report, stats, ready);
	put_counter(report, stats, delayed);
	put_counter(report, stats, reserved);
	put_counter(report, stats, dead);
	put_counter(report, stats, high_water);
	put_duration(report, "next_age", stats->next_age_ns);
	put_counter(report, stats, waiting_consumers);
	put_counter(report, stats, waiting_pushers);
	put_counter(report, stats, pushed);
	put_counter(report, stats, popped);
	put_counter(report, stats, acked);
	put_counter(report, stats, displaced);
	put_counter(report, stats, cancelled);
	put_counter(report, stats, expired);
	put_counter(report, stats, flushed);
	put_counter(report, stats, refused_full);
	put_counter(report, stats, refused_quota);
	put_counter(report, stats, redelivered);
	put_quota(report, &stats->default_quota);
}

static void put_cache_stats(struct report *report, const struct kshelf_cache_stats *stats)
{
	put_counter(report, stats, claims);
	put_counter(report, stats, hits);
	put_counter(report, stats, misses);
	put_counter(report, stats, sets);
	put_counter(report, stats, deletes);
	put_counter(report, stats, expired);
	put_counter(report, stats, evicted);
	put_counter(report, stats, flushed);
	put_counter(report, stats, refused);
}

static void put_tenants(struct report *report, const struct kshelf_tenant_item *tenants,
			size_t count)
{
	for (size_t i = 0; i < count; i++) {
		record_begin(report);
		put_counter(report, &tenants[i], tenant);
		put_counter(report, &tenants[i], entries);
		put_counter(report, &tenants[i], bytes);
		put_counter(report, &tenants[i], refused_full);
		put_counter(report, &tenants[i], refused_quota);
		put_quota(report, &tenants[i].quota);
		record_end(report);
	}
}

static void print_tenant_table(const struct kshelf_tenant_item *tenants, size_t count)
{
	struct report report;

	putchar('\n');
	report_open(&report, NULL, "tenant,entries,bytes,refused_full,refused_quota,"
				   "quota_entries,quota_bytes,best_priority");
	put_tenants(&report, tenants, count);
	report_close(&report);
}

static int stat_object(const struct args *args)
{
	struct object object = open_object(args->operands[0], KSHELF_ANY_KIND, 0);
	const struct kshelf_description description = describe(&object);
	struct kshelf_tenant_item *tenants = NULL;
	struct report report;
	bool with_tenants;
	union stats stats;
	size_t count = 0;

	report_open(&report, args, NULL);
	check(&object, read_stats(&object, &stats));
	with_tenants = object.queue && report_shows(&report, "tenants");
	if (with_tenants)
		tenants = walk_tenants(&object, &count);

	record_begin(&report);
	put_object(&report, &description, &stats);
	if (object.queue)
		put_queue_stats(&report, &stats.queue);
	else
		put_cache_stats(&report, &stats.cache);
	if (with_tenants && report.json) {
		list_begin(&report, "tenants");
		put_tenants(&report, tenants, count);
		list_end(&report);
	}
	record_end(&report);
	report_close(&report);
	if (count && !report.json)
		print_tenant_table(tenants, count);
	free(tenants);
	return STATUS_YES;
}

const struct command stat_object_command = {
	.name = "stat", .operands = "NAME",
	.summary = "Show an object's settings and counters",
	.example = "kshelf stat jobs -n -o READY",
	.run = stat_object, .min_operands = 1, .max_operands = 1,
	.options = TABLE,
	.columns = OBJECT_COLUMNS ",max_attempts,sealed,ready,delayed,reserved,dead,"
		   "high_water,next_age,waiting_consumers,waiting_pushers,pushed,popped,"
		   "acked,displaced,cancelled,expired,flushed,refused_full,refused_quota,"
		   "redelivered,quota_entries,quota_bytes,best_priority,claims,hits,misses,"
		   "sets,deletes,evicted,refused",
};

static int show_version(const struct args *args)
{
	struct report report = json_report(stdout);
	struct kshelf_info info;
	int ret = kshelf_info(&info);

	if (!given(args, OPT(JSON))) {
		printf("kshelf %s\n", kshelf_version());
		if (ret)
			printf("module unknown: %s\n", explain_general(ret));
		else
			printf("module %s\n", info.version);
		return STATUS_YES;
	}
	record_begin(&report);
	put_text(&report, "tool", kshelf_version());
	if (!ret)
		put_text(&report, "module", info.version);
	record_end(&report);
	return STATUS_YES;
}

const struct command show_version_command = {
	.name = "version", .operands = "",
	.summary = "Show the versions of this tool and of the module",
	.example = "kshelf version --json",
	.run = show_version,
	.options = OPT(JSON),
};
