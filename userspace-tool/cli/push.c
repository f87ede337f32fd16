// SPDX-License-Identifier: GPL-2.0-only
/* queue push and cache load. */
#include <signal.h>

#include "bulk.h"
#include "commands.h"
#include "output.h"

static void print_json(struct report *report, const struct kshelf_queue_reply *reply, uint64_t line)
{
	record_begin(report);
	put_u64(report, "id", reply->id);
	if (line)
		put_u64(report, "line", line);
	if (reply->flags & KSHELF_REPLY_MERGED)
		put_bool(report, "merged", true);
	if (reply->victims) {
		put_u64(report, "displaced", reply->victims);
		put_u64(report, "displaced_id", reply->victim_id);
		put_s64(report, "displaced_priority", reply->priority);
		put_u64(report, "displaced_tenant", reply->tenant);
	}
	record_end(report);
}

static void say_displaced(const struct object *object, const struct kshelf_queue_reply *reply)
{
	static char *queue;

	queue = queue ?: label(object);
	if (reply->victims == 1)
		say("%s: full: displaced entry %llu (priority %lld, tenant %u)", queue,
		    reply->victim_id, reply->priority, reply->tenant);
	else
		say("%s: full: displaced entry %llu (priority %lld, tenant %u) and %u more", queue,
		    reply->victim_id, reply->priority, reply->tenant, reply->victims - 1);
}

static void print_push(struct bulk *bulk, const struct kshelf_queue_reply *reply, uint64_t line)
{
	bool quiet = given(bulk->args, OPT(QUIET));

	if (given(bulk->args, OPT(JSON))) {
		print_json(&bulk->report, reply, line);
	} else if (!quiet) {
		print_number(stdout, reply->id);
		putchar_unlocked('\n');
	}
	/* In bulk input, --quiet leaves it to the counts. */
	if (reply->victims && !(quiet && line))
		say_displaced(bulk->object, reply);
}

static bool has_value_operand(const struct args *args)
{
	return args->nr_operands == 2 && !names_stdin(args, 1);
}

static void check_source(const struct args *args)
{
	bool from_stdin = given(args, OPT(STDIN) | OPT(LINES) | OPT(JSONL)) || names_stdin(args, 1);

	if (from_stdin == has_value_operand(args))
		usage_error(args->command, "give one of VALUE, --stdin, --lines and --jsonl");
	if (given(args, OPT(NULL)) && !given(args, OPT(LINES)))
		usage_error(args->command, "-z goes with --lines");
}

static struct entry entry_of_options(const struct args *args)
{
	struct entry entry = {
		.priority = (int64_t)args->value[OPT_PRIORITY],
		.delay_ns = args->value[OPT_DELAY],
		.ttl_ns = value_or(args, OPT_TTL, KSHELF_FOREVER),
		.unique = given(args, OPT(UNIQUE)),
	};
	const char *fault = deadline_fault(&entry);

	if (fault)
		die("%s", fault);
	if (given(args, OPT(KEY)))
		entry.key = checked_key(args->text[OPT_KEY]);
	return entry;
}

static void push_input(struct bulk *bulk, const struct args *args, const struct entry *defaults)
{
	enum line_format format = given(args, OPT(NULL)) ? NUL_ENDED : TEXT_LINES;
	static char messages[BUFSIZ];

	/* Every record can displace an entry, and nobody need read the ids. */
	setvbuf(stderr, messages, _IOFBF, sizeof(messages));
	signal(SIGPIPE, SIG_IGN);
	bulk_read(bulk, given(args, OPT(JSONL)) ? JSON_LINES : format, defaults);
}

static int queue_push(const struct args *args)
{
	unsigned int admin = given(args, OPT(TENANT) | OPT(JSONL)) ? ADMIN_IF_ALLOWED : 0;
	struct entry entry = entry_of_options(args);
	struct object object;
	struct bulk *bulk;
	int status;

	check_source(args);
	object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_WRITE | admin);
	bulk = bulk_open(&object);
	bulk->args = args;
	bulk->wait_ns = args->value[OPT_WAIT];
	bulk->on_push = print_push;
	json_report_open(&bulk->report, args);
	entry.tenant = value_or(args, OPT_TENANT, bulk->own_tenant);

	if (given(args, OPT(LINES) | OPT(JSONL))) {
		push_input(bulk, args, &entry);
	} else {
		entry.value = has_value_operand(args) ? bytes_of(args->operands[1]) : read_value();
		bulk_add(bulk, &entry, 0);
	}
	status = bulk_close(bulk);
	/* A caller that took this for a failed push would push again. */
	if (fflush(stdout) || ferror(stdout))
		die("%s: the push is done, but the ids could not be written", label(&object));
	return status;
}

const struct command queue_push_command = {
	.group = "queue", .name = "push", .operands = "NAME VALUE|--stdin|--lines|--jsonl",
	.summary = "Add entries and print their ids",
	.details = "A VALUE of - is --stdin, unless it follows --. JSON objects have a value,\n"
		   "and can have a priority, tenant, delay, ttl, and a key or \"unique\":true.\n"
		   "A record that is refused as worse than all in a full queue does not stop\n"
		   "the rest, but makes the status 3.",
	.example = "find . -type f -print0 | kshelf queue push jobs --lines -z --unique",
	.run = queue_push, .min_operands = 1, .max_operands = 2,
	.options = OPT(STDIN) | OPT(LINES) | OPT(JSONL) | OPT(PRIORITY) | OPT(TENANT) | OPT(KEY) |
		   OPT(UNIQUE) | OPT(DELAY) | OPT(TTL) | OPT(WAIT) | OPT(QUIET) | VALUES,
	.option_help[OPT_WAIT] = "wait this long for room or quota, for each entry",
	.columns = "id,line,merged,displaced,displaced_id,displaced_priority,displaced_tenant",
};

static int cache_load(const struct args *args)
{
	struct object object = open_object(args->operands[0], KSHELF_CACHE, KSHELF_WRITE);
	const struct entry defaults = { .ttl_ns = args->value[OPT_TTL] };
	struct bulk *bulk = bulk_open(&object);

	bulk->args = args;
	bulk_read(bulk, JSON_LINES, &defaults);
	return bulk_close(bulk);
}

const struct command cache_load_command = {
	.group = "cache", .name = "load", .operands = "NAME",
	.summary = "Store the JSON Lines of standard input",
	.details = "Each object has a key, a value and, unless --ttl is given, a ttl.",
	.example = "kshelf cache list old --json | kshelf cache load pages",
	.run = cache_load, .min_operands = 1, .max_operands = 1,
	.options = OPT(TTL),
};
