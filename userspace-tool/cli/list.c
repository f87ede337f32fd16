// SPDX-License-Identifier: GPL-2.0-only
/* queue list and cache list. */
#include "commands.h"
#include "walk.h"

static struct entries find_entries(const struct args *args, unsigned int kind,
				   const struct report *report)
{
	struct object object = open_object(args->operands[0], kind, KSHELF_READ);
	const char *prefix = args->text[OPT_PREFIX] ?: "";
	const struct kshelf_list walk = {
		.flags = report_shows(report, "value") ? KSHELF_LIST_VALUES : 0,
		.states = args->value[OPT_STATE],
		.prefix = *prefix ? KSHELF_PTR(prefix) : 0,
		.prefix_len = strlen(prefix),
	};

	return walk_entries(&object, walk);
}

static int queue_list(const struct args *args)
{
	struct entries entries;
	struct report report;

	report_open(&report, args, "id,priority,state,tenant,attempts,status,age,value");
	entries = find_entries(args, KSHELF_QUEUE, &report);
	for (unsigned int state = KSHELF_READY; state <= KSHELF_DEAD; state++) {
		for (size_t i = 0; i < entries.count; i++) {
			if (entries.all[i].state != state)
				continue;
			record_begin(&report);
			put_queue_entry(&report, &entries.all[i]);
			record_end(&report);
		}
	}
	entries_free(&entries);
	report_close(&report);
	return STATUS_YES;
}

const struct command queue_list_command = {
	.group = "queue", .name = "list", .operands = "NAME",
	.summary = "List entries by state, in the order of delivery",
	.example = "kshelf queue list jobs --state dead -o ID,STATUS,VALUE",
	.run = queue_list, .min_operands = 1, .max_operands = 1,
	.options = OPT(STATE) | TABLE,
	.columns = "id,priority,state,tenant,attempts,status,age,"
		   "delay,lease,ttl,size,value",
};

static int cache_list(const struct args *args)
{
	struct entries entries;
	struct report report;

	report_open(&report, args, "key,ttl,size,value");
	entries = find_entries(args, KSHELF_CACHE, &report);
	for (size_t i = 0; i < entries.count; i++) {
		record_begin(&report);
		put_cache_entry(&report, &entries.all[i]);
		record_end(&report);
	}
	entries_free(&entries);
	report_close(&report);
	return STATUS_YES;
}

const struct command cache_list_command = {
	.group = "cache", .name = "list", .operands = "NAME",
	.summary = "List entries by key",
	.example = "kshelf cache list pages --prefix /blog/ -n -o KEY",
	.run = cache_list, .min_operands = 1, .max_operands = 1,
	.options = OPT(PREFIX) | TABLE,
	.columns = "key,version,ttl,size,value",
};
