// SPDX-License-Identifier: GPL-2.0-only
/* The cache commands on keys that the command line names. */
#include "cache.h"
#include "commands.h"
#include "entry.h"
#include "lines.h"
#include "object.h"
#include "output.h"
#include "walk.h"

struct kshelf_cache_op key_op(unsigned int code, const char *key)
{
	size_t len = checked_key(key).len;

	return (struct kshelf_cache_op){ .code = code, .key = KSHELF_PTR(key), .key_len = len };
}

static struct kshelf_cache_op op_with_options(const struct args *args, unsigned int code,
					      const char *key)
{
	struct kshelf_cache_op op = key_op(code, key);

	op.ttl_ns = args->value[OPT_TTL];
	op.version = args->value[OPT_IF_VERSION];
	op.flags = (given(args, OPT(IF_ABSENT)) ? KSHELF_IF_ABSENT : 0) |
		   (given(args, OPT(IF_PRESENT)) ? KSHELF_IF_PRESENT : 0) |
		   (given(args, OPT(IF_VERSION)) ? KSHELF_IF_VERSION : 0) |
		   (given(args, OPT(KEEP_TTL)) ? KSHELF_KEEP_TTL : 0);
	return op;
}

/* Exits unless @error is a yes or a plain no. */
static int answer(const struct object *object, int error, unsigned int limit)
{
	if (error == -ENOENT || error == -EEXIST || error == -ESTALE)
		return STATUS_NO;
	if (error)
		fail(object, error, limit);
	return STATUS_YES;
}

static void print_json(struct report *report, const char *key, const struct kshelf_cache_op *op,
		       const struct kshelf_cache_reply *reply)
{
	record_begin(report);
	put_text(report, "key", key);
	put_u64(report, "version", reply->version);
	if (op->code != KSHELF_CACHE_SET)
		put_duration(report, "ttl", reply->ttl_ns);
	if (op->code == KSHELF_CACHE_INCR)
		put_s64(report, "sum", reply->sum);
	record_end(report);
}

/* With --json, it also prints the reply. */
static int run_one(const struct args *args, unsigned int rights, const struct kshelf_cache_op *op,
		   struct kshelf_cache_reply *reply)
{
	struct object object;
	struct report report;
	ssize_t ret;

	json_report_open(&report, args);
	object = open_object(args->operands[0], KSHELF_CACHE, rights);
	*reply = (struct kshelf_cache_reply){ 0 };
	ret = kshelf_cache_op_ex(object.cache, op, reply, NULL);
	if (ret >= 0 && given(args, OPT(JSON)))
		print_json(&report, args->operands[1], op, reply);
	return answer(&object, ret < 0 ? (int)ret : 0, reply->outcome.limit);
}

static int cache_set(const struct args *args)
{
	struct kshelf_cache_op op = op_with_options(args, KSHELF_CACHE_SET, args->operands[1]);
	struct kshelf_cache_reply reply;
	bool from_stdin = given(args, OPT(STDIN)) || names_stdin(args, 2);
	struct bytes value;

	if (from_stdin == (args->nr_operands == 3 && !names_stdin(args, 2)))
		usage_error(args->command, "give either a VALUE or --stdin");
	value = from_stdin ? read_value() : bytes_of(args->operands[2]);
	op.value = KSHELF_PTR(value.data);
	op.len = value.len;
	return run_one(args, KSHELF_WRITE, &op, &reply);
}

const struct command cache_set_command = {
	.group = "cache", .name = "set", .operands = "NAME KEY VALUE|--stdin --ttl D",
	.summary = "Store a value",
	.details = "A VALUE of - is --stdin, unless it follows --.",
	.example = "kshelf cache set locks backup \"$$\" --ttl 10m --if-absent",
	.run = cache_set, .min_operands = 2, .max_operands = 3,
	.options = OPT(STDIN) | OPT(IF_ABSENT) | OPT(IF_PRESENT) | OPT(IF_VERSION) |
		   OPT(KEEP_TTL) | RECORDS,
	.required = OPT(TTL),
	.columns = "key,version",
};

static int cache_touch(const struct args *args)
{
	struct kshelf_cache_op op = op_with_options(args, KSHELF_CACHE_TOUCH, args->operands[1]);
	struct kshelf_cache_reply reply;

	return run_one(args, KSHELF_WRITE, &op, &reply);
}

const struct command cache_touch_command = {
	.group = "cache", .name = "touch", .operands = "NAME KEY --ttl D",
	.summary = "Give a key a new TTL",
	.example = "kshelf cache touch locks backup --ttl 10m",
	.run = cache_touch, .min_operands = 2, .max_operands = 2,
	.options = OPT(IF_VERSION), .required = OPT(TTL),
};

static int cache_ttl(const struct args *args)
{
	struct kshelf_cache_op op = key_op(KSHELF_CACHE_GET, args->operands[1]);
	struct kshelf_cache_reply reply;

	op.flags = KSHELF_NO_VALUE;
	if (run_one(args, KSHELF_READ, &op, &reply))
		return STATUS_NO;
	if (given(args, OPT(JSON)))
		return STATUS_YES;
	if (reply.ttl_ns == KSHELF_FOREVER)
		puts("forever");
	else
		printf("%llu\n", reply.ttl_ns / KSHELF_SEC + !!(reply.ttl_ns % KSHELF_SEC));
	return STATUS_YES;
}

const struct command cache_ttl_command = {
	.group = "cache", .name = "ttl", .operands = "NAME KEY",
	.summary = "Print the seconds that a key has left",
	.example = "kshelf cache ttl locks backup",
	.run = cache_ttl, .min_operands = 2, .max_operands = 2,
	.options = RECORDS,
	.columns = "key,version,ttl",
};

static int cache_incr(const struct args *args)
{
	struct kshelf_cache_op op = op_with_options(args, KSHELF_CACHE_INCR, args->operands[1]);
	struct kshelf_cache_reply reply;

	op.delta = (int64_t)value_or(args, OPT_BY, 1);
	if (run_one(args, KSHELF_READ | KSHELF_WRITE, &op, &reply))
		return STATUS_NO;
	if (!given(args, OPT(JSON)))
		printf("%lld\n", reply.sum);
	return STATUS_YES;
}

const struct command cache_incr_command = {
	.group = "cache", .name = "incr", .operands = "NAME KEY --ttl D",
	.summary = "Add to a counter and print the sum",
	.details = "An absent key starts at 0, and only then does the TTL apply.",
	.example = "[ \"$(kshelf cache incr limits \"$USER\" --ttl 1m)\" -le 100 ]",
	.run = cache_incr, .min_operands = 2, .max_operands = 2,
	.options = OPT(BY) | RECORDS, .required = OPT(TTL),
	.columns = "key,version,ttl,sum",
};

static void print_hit(const struct args *args, struct report *report, const char *key,
		      const struct kshelf_cache_reply *reply, const char *values)
{
	const struct entry entry = {
		.key = bytes_of(key),
		.value = { values + reply->outcome.offset, reply->outcome.len },
		.version = reply->version,
		.ttl_ns = reply->ttl_ns,
	};

	if (!given(args, OPT(JSON))) {
		print_value(stdout, entry.value, value_ending(args, args->nr_operands > 2));
		return;
	}
	record_begin(report);
	put_cache_entry(report, &entry);
	record_end(report);
}

/* Runs @ops, one for each of @keys, as far as the buffer goes. Returns how many are done. */
static size_t run_batch(const struct args *args, const struct object *object, struct report *report,
			const struct kshelf_cache_op *ops, char **keys, size_t count, int *status)
{
	static struct kshelf_cache_reply replies[KSHELF_MAX_BATCH];
	static char values[KSHELF_MAX_VALUE];
	struct kshelf_io io = { .buf = values, .size = sizeof(values) };
	size_t ran = check(object, kshelf_cache_op_batch(object->cache, ops, replies, count, &io));
	bool reading = ops->code != KSHELF_CACHE_DELETE;

	for (size_t i = 0; i < ran; i++) {
		const struct kshelf_outcome *outcome = &replies[i].outcome;

		if (i && outcome->error == -EMSGSIZE)
			return i;
		if (answer(object, outcome->error, outcome->limit) == STATUS_YES) {
			if (reading)
				print_hit(args, report, keys[i], &replies[i], values);
			continue;
		}
		*status = STATUS_NO;
		/* Otherwise nothing would tell which value is missing from the output. */
		if (reading && args->nr_operands > 2 && !given(args, OPT(JSON)))
			say("%s: no key '%s'", label(object), keys[i]);
	}
	return ran;
}

static int run_on_keys(const struct args *args, unsigned int code, unsigned int rights)
{
	size_t count = args->nr_operands - 1;
	struct kshelf_cache_op *ops = must(calloc(count, sizeof(*ops)));
	char **keys = args->operands + 1;
	int status = STATUS_YES;
	struct object object;
	struct report report;

	json_report_open(&report, args);
	for (size_t i = 0; i < count; i++)
		ops[i] = op_with_options(args, code, keys[i]);
	object = open_object(args->operands[0], KSHELF_CACHE, rights);
	for (size_t done = 0; done < count;)
		done += run_batch(args, &object, &report, ops + done, keys + done,
				  least(count - done, KSHELF_MAX_BATCH), &status);
	free(ops);
	return status;
}

static int cache_get(const struct args *args)
{
	if (given(args, OPT(TTL)))
		return run_on_keys(args, KSHELF_CACHE_GET_TOUCH, KSHELF_READ | KSHELF_WRITE);
	return run_on_keys(args, KSHELF_CACHE_GET, KSHELF_READ);
}

const struct command cache_get_command = {
	.group = "cache", .name = "get", .operands = "NAME KEY...",
	.summary = "Print values",
	.details = "--ttl also gives the keys a new TTL. The status is 1 if any is absent.",
	.example = "kshelf cache get pages /index.html /about.html --json",
	.run = cache_get, .min_operands = 2, .max_operands = INT_MAX,
	.options = OPT(TTL) | VALUES,
	.columns = "key,version,ttl,size,value",
};

struct sweep {
	struct object object;
	uint64_t deleted;
};

static void delete_entry(void *context, const struct entry *entry)
{
	struct sweep *sweep = context;
	int ret = kshelf_cache_delete(sweep->object.cache, entry->key.data, entry->key.len);

	if (answer(&sweep->object, ret, KSHELF_LIMIT_NONE) == STATUS_YES)
		sweep->deleted++;
}

static int delete_by_prefix(const struct args *args)
{
	const struct kshelf_list walk = walk_with_prefix(args->text[OPT_PREFIX]);
	struct sweep sweep = { 0 };

	/* That is more often an unset variable than a wish. */
	if (!walk.prefix_len)
		die("--prefix is empty; 'kshelf cache flush' removes every key");
	sweep.object = open_object(args->operands[0], KSHELF_CACHE, KSHELF_READ | KSHELF_WRITE);
	walk_each(&sweep.object, walk, delete_entry, &sweep);
	report_count(args, "deleted", sweep.deleted);
	return sweep.deleted ? STATUS_YES : STATUS_NO;
}

static int cache_delete(const struct args *args)
{
	if (given(args, OPT(PREFIX)) == (args->nr_operands > 1))
		usage_error(args->command, "give either a KEY or --prefix");
	if (given(args, OPT(PREFIX)))
		return delete_by_prefix(args);
	if (given(args, OPT(JSON)))
		usage_error(args->command, "--json goes with --prefix");
	return run_on_keys(args, KSHELF_CACHE_DELETE, KSHELF_WRITE);
}

const struct command cache_delete_command = {
	.group = "cache", .name = "delete", .operands = "NAME KEY...|--prefix P",
	.summary = "Remove keys",
	.details = "The status is 1 if any KEY was absent, or if no key had the prefix.",
	.example = "kshelf cache delete pages --prefix /blog/",
	.run = cache_delete, .min_operands = 1, .max_operands = INT_MAX,
	.options = OPT(IF_VERSION) | OPT(PREFIX) | OPT(JSON),
	.option_help[OPT_JSON] = "with --prefix, print how many were removed",
};
