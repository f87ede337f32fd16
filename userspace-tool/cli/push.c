// SPDX-License-Identifier: GPL-2.0-only
/* queue push and cache load. */
#include <signal.h>

#include "bulk.h"
#include "commands.h"
#include "output.h"

static void print_json(const struct kshelf_queue_reply *reply)
{
	struct report report = json_report(stdout);

	record_begin(&report);
	put_u64(&report, "id", reply->id);
	if (reply->victim_id) {
		put_u64(&report, "displaced_id", reply->victim_id);
		put_s64(&report, "displaced_priority", reply->priority);
		put_u64(&report, "displaced_tenant", reply->tenant);
	}
	record_end(&report);
}

static void print_push(const struct bulk *bulk, const struct kshelf_queue_reply *reply)
{
	static char *queue;

	if (given(bulk->args, OPT(JSON))) {
		print_json(reply);
	} else {
		print_number(stdout, reply->id);
		putchar_unlocked('\n');
	}
	if (!reply->victim_id)
		return;
	queue = queue ?: label(bulk->object);
	say("%s: full: displaced entry %llu (priority %lld, tenant %u)", queue, reply->victim_id,
	    reply->priority, reply->tenant);
}

static void check_source(const struct args *args)
{
	if (given(args, OPT(STDIN) | OPT(LINES) | OPT(JSONL)) == (args->nr_operands == 2))
		usage_error(args->command, "give one of VALUE, --stdin, --lines and --jsonl");
	if (given(args, OPT(NULL)) && !given(args, OPT(LINES)))
		usage_error(args->command, "-z goes with --lines");
}

static void push_input(struct bulk *bulk, const struct args *args, const struct entry *defaults)
{
	enum line_format format = given(args, OPT(NULL)) ? NUL_ENDED : TEXT_LINES;

	/* Every record can displace an entry, and nobody need read the ids. */
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	signal(SIGPIPE, SIG_IGN);
	bulk_read(bulk, given(args, OPT(JSONL)) ? JSON_LINES : format, defaults);
}

static int queue_push(const struct args *args)
{
	unsigned int admin = given(args, OPT(TENANT) | OPT(JSONL)) ? ADMIN_IF_ALLOWED : 0;
	struct entry entry = {
		.priority = (int64_t)args->value[OPT_PRIORITY],
		.delay_ns = args->value[OPT_DELAY],
		.ttl_ns = value_or(args, OPT_TTL, KSHELF_FOREVER),
	};
	struct object object;
	struct bulk *bulk;

	check_source(args);
	object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_WRITE | admin);
	bulk = bulk_open(&object);
	bulk->args = args;
	bulk->wait_ns = args->value[OPT_WAIT];
	bulk->on_push = given(args, OPT(QUIET)) ? NULL : print_push;
	entry.tenant = value_or(args, OPT_TENANT, bulk->own_tenant);

	if (given(args, OPT(LINES) | OPT(JSONL))) {
		push_input(bulk, args, &entry);
	} else {
		entry.value = given(args, OPT(STDIN)) ? read_value() : bytes_of(args->operands[1]);
		bulk_add(bulk, &entry, 0);
	}
	bulk_close(bulk);
	/* A caller that took this for a failed push would push again. */
	if (fflush(stdout) || ferror(stdout))
		die("%s: everything was pushed, but the ids could not be written", label(&object));
	return STATUS_YES;
}

const struct command queue_push_command = {
	.group = "queue", .name = "push", .operands = "NAME VALUE|--stdin|--lines|--jsonl",
	.summary = "Add entries and print their ids",
	.details = "JSON objects have a value, and can have a priority, tenant, delay and\n"
		   "ttl. --wait is for room or quota, for each entry.",
	.example = "find . -type f -print0 | kshelf queue push jobs --lines -z",
	.run = queue_push, .min_operands = 1, .max_operands = 2,
	.options = OPT(STDIN) | OPT(LINES) | OPT(JSONL) | OPT(PRIORITY) | OPT(TENANT) |
		   OPT(DELAY) | OPT(TTL) | OPT(WAIT) | OPT(QUIET) | VALUES,
};

static int cache_load(const struct args *args)
{
	struct object object = open_object(args->operands[0], KSHELF_CACHE, KSHELF_WRITE);
	const struct entry defaults = { .ttl_ns = args->value[OPT_TTL] };
	struct bulk *bulk = bulk_open(&object);

	bulk->args = args;
	bulk_read(bulk, JSON_LINES, &defaults);
	bulk_close(bulk);
	return STATUS_YES;
}

const struct command cache_load_command = {
	.group = "cache", .name = "load", .operands = "NAME",
	.summary = "Store the JSON Lines of standard input",
	.details = "Each object has a key, a value and, unless --ttl is given, a ttl.",
	.example = "kshelf cache list old --json | kshelf cache load pages",
	.run = cache_load, .min_operands = 1, .max_operands = 1,
	.options = OPT(TTL),
};
