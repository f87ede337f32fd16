// SPDX-License-Identifier: GPL-2.0-only
/* Creating, configuring, flushing and removing objects of either kind. */
#include "commands.h"
#include "object.h"
#include "report.h"

static uint32_t fields_of(const struct args *args)
{
	static const uint32_t fields[NR_OPTIONS] = {
		[OPT_CAPACITY] = KSHELF_SET_CAPACITY,
		[OPT_MAX_BYTES] = KSHELF_SET_MAX_BYTES,
		[OPT_WHEN_FULL] = KSHELF_SET_WHEN_FULL,
		[OPT_MAX_ATTEMPTS] = KSHELF_SET_MAX_ATTEMPTS,
		[OPT_MODE] = KSHELF_SET_MODE,
		[OPT_GROUP] = KSHELF_SET_GROUP,
		[OPT_KEEP] = KSHELF_SET_KEEP,
		[OPT_AGEING] = KSHELF_SET_AGEING,
		[OPT_FAIR] = KSHELF_SET_FAIR,
		[OPT_PERSIST] = KSHELF_SET_PERSIST,
		[OPT_NO_PERSIST] = KSHELF_SET_PERSIST,
	};
	uint32_t all = 0;

	for (int id = 0; id < NR_OPTIONS; id++) {
		if (given(args, 1ULL << id))
			all |= fields[id];
	}
	return all;
}

static struct kshelf_config settings_of(const struct args *args, unsigned int kind)
{
	const char *policy = args->text[OPT_WHEN_FULL], *fault;
	struct kshelf_config config = {
		.fields = fields_of(args),
		.capacity = args->value[OPT_CAPACITY],
		.max_bytes = args->value[OPT_MAX_BYTES],
		.max_attempts = args->value[OPT_MAX_ATTEMPTS],
		.mode = args->value[OPT_MODE],
		.group = args->value[OPT_GROUP],
		.keep_ns = args->value[OPT_KEEP],
		.ageing_ns = args->value[OPT_AGEING],
		.fair = given(args, OPT(FAIR)),
		.persist = given(args, OPT(PERSIST)),
	};

	fault = policy ? parse_policy(policy, kind, &config.when_full) : NULL;
	if (fault)
		die("--when-full: '%s' %s", policy, fault);
	if (kind == KSHELF_CACHE && given(args, OPT(MAX_ATTEMPTS) | OPT(KEEP)))
		die("--max-attempts and --keep are for queues");
	if (kind == KSHELF_QUEUE && (config.fields & KSHELF_SET_PERSIST))
		die("--persist and --no-persist are for caches; kshelf.service saves every queue");
	return config;
}

/* Those of the KSHELF_SET_* that were asked for and are not so. */
static uint32_t differences(const struct kshelf_config *asked, const struct kshelf_config *real)
{
	return asked->fields & ((asked->capacity != real->capacity ? KSHELF_SET_CAPACITY : 0) |
				(asked->max_bytes != real->max_bytes ? KSHELF_SET_MAX_BYTES : 0) |
				(asked->when_full != real->when_full ? KSHELF_SET_WHEN_FULL : 0) |
				(asked->max_attempts != real->max_attempts ?
					 KSHELF_SET_MAX_ATTEMPTS : 0) |
				(asked->mode != real->mode ? KSHELF_SET_MODE : 0) |
				(asked->group != real->group ? KSHELF_SET_GROUP : 0) |
				(asked->keep_ns != real->keep_ns ? KSHELF_SET_KEEP : 0) |
				(asked->ageing_ns != real->ageing_ns ? KSHELF_SET_AGEING : 0) |
				(asked->fair != real->fair ? KSHELF_SET_FAIR : 0) |
				(asked->persist != real->persist ? KSHELF_SET_PERSIST : 0));
}

static void compare_settings(const struct object *object, const struct kshelf_config *asked)
{
	const struct kshelf_description real = describe(object);
	uint32_t other = differences(asked, &real.config);

	if (other & (KSHELF_SET_FAIR | KSHELF_SET_AGEING))
		say("%s: it exists with other settings, which stay; only a new queue takes --fair and --ageing",
		    label(object));
	else if (other)
		say("%s: it exists with other settings, which stay; 'kshelf config' changes them",
		    label(object));
}

static int create(const struct args *args, unsigned int kind)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE |
			 (given(args, OPT(EXCLUSIVE)) ? KSHELF_OPEN_EXCLUSIVE : 0),
		.kind = kind,
		.config = settings_of(args, kind),
	};
	const struct kshelf_config asked = request.config;
	const char *name = args->operands[0];
	struct object object;
	int ret;

	if (given(args, OPT(OWNER))) {
		if (strchr(name, '/'))
			usage_error(args->command, "give either --owner or USER/NAME");
		name = text_of("%" PRIu64 "/%s", args->value[OPT_OWNER], name);
	}
	ret = try_open(&object, name, &request);
	if (ret)
		open_failure(&object, &request, ret);
	if (!request.created)
		compare_settings(&object, &asked);
	return STATUS_YES;
}

static int queue_create(const struct args *args)
{
	return create(args, KSHELF_QUEUE);
}

const struct command queue_create_command = {
	.group = "queue", .name = "create", .operands = "NAME",
	.summary = "Create a queue, unless it exists",
	.details = "Without --capacity it never drops what it has accepted. When it is full:\n"
		   "  keep-best  displaces the worst at its capacity, and refuses at max-bytes\n"
		   "  replace    displaces the worst at either\n"
		   "  reject     refuses at either",
	.example = "kshelf queue create jobs --fair --keep 1d",
	.run = queue_create, .min_operands = 1, .max_operands = 1,
	.options = CREATION | OPT(MAX_ATTEMPTS) | OPT(KEEP) | OPT(FAIR) | OPT(AGEING),
	.option_help[OPT_WHEN_FULL] = "keep-best (the default), replace or reject",
};

static int cache_create(const struct args *args)
{
	return create(args, KSHELF_CACHE);
}

const struct command cache_create_command = {
	.group = "cache", .name = "create", .operands = "NAME",
	.summary = "Create a cache, unless it exists",
	.example = "kshelf cache create pages --max-bytes 256MiB",
	.run = cache_create, .min_operands = 1, .max_operands = 1,
	.options = CREATION | OPT(PERSIST),
	.option_help[OPT_WHEN_FULL] = "evict (the default) or reject",
};

static int configure_object(const struct args *args)
{
	struct kshelf_config config;
	struct object object;
	unsigned int limit;
	int ret;

	if (!args->given)
		usage_error(args->command, "give a setting to change ('kshelf stat' shows them)");
	object = open_object(args->operands[0], KSHELF_ANY_KIND, KSHELF_ADMIN);
	config = settings_of(args, describe(&object).kind);
	ret = kshelf_configure(object.handle, &config, &limit);
	if (ret == -ENOSPC) {
		say("%s: it holds more than that %s allows; delete keys, or add --when-full evict",
		    label(&object), kshelf_limit_name(limit));
		return STATUS_NO_ROOM;
	}
	if (ret)
		fail(&object, ret, limit);
	return STATUS_YES;
}

const struct command configure_object_command = {
	.name = "config", .operands = "NAME OPTION...",
	.summary = "Change an object's settings",
	.details = "A queue's --fair and --ageing are fixed when it is created.",
	.example = "kshelf config jobs --capacity 5000 --group staff --mode 660",
	.run = configure_object, .min_operands = 1, .max_operands = 1,
	.options = SETTINGS | OPT(MAX_ATTEMPTS) | OPT(KEEP) | OPT(PERSIST) | OPT(NO_PERSIST),
};

static int flush(const struct args *args, unsigned int kind)
{
	struct object object = open_object(args->operands[0], kind, KSHELF_ADMIN);
	unsigned int flags = given(args, OPT(DEAD)) ? KSHELF_FLUSH_DEAD : 0;
	uint64_t count;

	check(&object, kshelf_flush(object.handle, flags, &count));
	report_count(args, "flushed", count);
	return STATUS_YES;
}

static int queue_flush(const struct args *args)
{
	return flush(args, KSHELF_QUEUE);
}

const struct command queue_flush_command = {
	.group = "queue", .name = "flush", .operands = "NAME",
	.summary = "Drop all entries but the reserved",
	.example = "kshelf queue flush jobs --dead",
	.run = queue_flush, .min_operands = 1, .max_operands = 1,
	.options = OPT(DEAD) | OPT(JSON),
};

static int cache_flush(const struct args *args)
{
	return flush(args, KSHELF_CACHE);
}

const struct command cache_flush_command = {
	.group = "cache", .name = "flush", .operands = "NAME",
	.summary = "Drop all entries",
	.example = "kshelf cache flush pages",
	.run = cache_flush, .min_operands = 1, .max_operands = 1,
	.options = OPT(JSON),
};

static int remove_object(const struct args *args)
{
	struct object object = open_object(args->operands[0], KSHELF_ANY_KIND, KSHELF_ADMIN);
	bool careful = object.queue && !given(args, OPT(FORCE));

	check(&object, kshelf_remove(object.handle, careful ? KSHELF_REMOVE_IF_EMPTY : 0));
	return STATUS_YES;
}

const struct command remove_object_command = {
	.name = "rm", .operands = "NAME",
	.summary = "Remove a cache or an empty queue",
	.example = "kshelf rm jobs --force",
	.run = remove_object, .min_operands = 1, .max_operands = 1,
	.options = OPT(FORCE),
};
