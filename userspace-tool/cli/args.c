// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <getopt.h>

#include "args.h"

/* getopt_long() returns this plus the id for a long option. */
#define LONG_OPTION	256

static const struct option_spec {
	const char *name;
	char letter;
	const char *placeholder;	/* NULL if it takes no value */
	parser *parse;			/* NULL if the value stays text */
	const char *help;
} specs[NR_OPTIONS] = {
	[OPT_CAPACITY] = { "capacity", 0, "N", parse_limit, "the most entries, or 'unlimited'" },
	[OPT_WHEN_FULL] = { "when-full", 0, "POLICY", NULL,
			    "keep-best, replace or reject; for a cache, evict or reject" },
	[OPT_MAX_ATTEMPTS] = { "max-attempts", 0, "N", parse_u32,
			       "deliveries until a job is dead (5); 0 is unlimited" },
	[OPT_KEEP] = { "keep", 0, "D", parse_duration, "keep ended entries' records (1h)" },
	[OPT_FAIR] = { "fair", 0, NULL, NULL, "tenants take turns within a priority" },
	[OPT_AGEING] = { "ageing", 0, "D", parse_finite, "each D of waiting is one better priority" },
	[OPT_PERSIST] = { "persist", 0, NULL, NULL, "kshelf.service saves it at shutdown" },
	[OPT_NO_PERSIST] = { "no-persist", 0, NULL, NULL, "it no longer does" },
	[OPT_MAX_BYTES] = { "max-bytes", 0, "SIZE", parse_size, "the most memory (up to 64MiB)" },
	[OPT_MODE] = { "mode", 0, "OCTAL", parse_mode, "who may read and write (600)" },
	[OPT_GROUP] = { "group", 0, "GROUP", parse_group, "the group that the mode speaks of" },
	[OPT_OWNER] = { "owner", 0, "USER", parse_user, "create it for another user (root only)" },
	[OPT_EXCLUSIVE] = { "exclusive", 0, NULL, NULL, "fail if it exists" },
	[OPT_STDIN] = { "stdin", 0, NULL, NULL, "the value is all of standard input" },
	[OPT_LINES] = { "lines", 0, NULL, NULL, "each line of standard input is a value" },
	[OPT_JSONL] = { "jsonl", 0, NULL, NULL, "each line of standard input is a JSON object" },
	[OPT_PRIORITY] = { "priority", 0, "P", parse_s64, "lower leaves first (0)" },
	[OPT_TENANT] = { "tenant", 0, "T", parse_user, "push for this number or user" },
	[OPT_KEY] = { "key", 0, "K", NULL, "merge with a waiting entry that has this key" },
	[OPT_UNIQUE] = { "unique", 0, NULL, NULL, "the same, with the value as the key" },
	[OPT_DELAY] = { "delay", 0, "D", parse_finite, "deliver no sooner than this" },
	[OPT_TTL] = { "ttl", 0, "D", parse_duration, "expire after this long, or 'forever'" },
	[OPT_WAIT] = { "wait", 0, "D", parse_duration, "wait up to this long, or 'forever'" },
	[OPT_COUNT] = { "count", 0, "N", parse_count, "take up to N entries" },
	[OPT_ALL] = { "all", 'a', NULL, NULL, "all of them" },
	[OPT_JOBS] = { "jobs", 'j', "N", parse_count, "run N jobs at a time (1)" },
	[OPT_DRAIN] = { "drain", 0, NULL, NULL, "end once nothing is ready, delayed or reserved" },
	[OPT_ARG] = { "arg", 0, NULL, NULL, "pass the value as the last argument" },
	[OPT_LEASE] = { "lease", 0, "D", parse_lease,
			"if this process hangs, another takes over after D (30s)" },
	[OPT_TIMEOUT] = { "timeout", 0, "D", parse_duration, "fail a job that runs for longer" },
	[OPT_GRACE] = { "grace", 0, "D", parse_finite, "between SIGTERM and SIGKILL (5s)" },
	[OPT_FATAL] = { "fatal", 0, "STATUS,...", NULL, "statuses that make a job dead at once" },
	[OPT_RESULT] = { "result", 0, NULL, NULL, "a job's standard output is its result" },
	[OPT_TAG] = { "tag", 0, NULL, NULL, "start each line with its job's id and value" },
	[OPT_ENV] = { "env", 0, "NAME", NULL, "this variable is part of the key; can be repeated" },
	[OPT_RETRY_DELAY] = { "retry-delay", 0, "D", parse_finite,
			      "before a failed job runs again (1s); doubles each time" },
	[OPT_ENTRIES] = { "entries", 0, "N", parse_limit, "the most entries, or 'unlimited'" },
	[OPT_BYTES] = { "bytes", 0, "SIZE", parse_size, "the most memory, or 'unlimited'" },
	[OPT_BEST_PRIORITY] = { "best-priority", 0, "P", parse_s64, "the lowest priority allowed" },
	[OPT_RESET] = { "reset", 0, NULL, NULL, "first forget what was set before" },
	[OPT_STATE] = { "state", 0, "S,...", parse_states, "only those in these states" },
	[OPT_DEAD] = { "dead", 0, NULL, NULL, "only the dead entries" },
	[OPT_IF_ABSENT] = { "if-absent", 0, NULL, NULL, "only if the key is absent" },
	[OPT_IF_PRESENT] = { "if-present", 0, NULL, NULL, "only if the key is present" },
	[OPT_IF_VERSION] = { "if-version", 0, "V", parse_u64, "only if its version is V" },
	[OPT_KEEP_TTL] = { "keep-ttl", 0, NULL, NULL, "a present key keeps its deadline" },
	[OPT_BY] = { "by", 0, "N", parse_s64, "add N, which can be negative (1)" },
	[OPT_PREFIX] = { "prefix", 0, "P", NULL, "only the keys that start with P" },
	[OPT_FORCE] = { "force", 'f', NULL, NULL, "even a queue that holds entries" },
	[OPT_FILE] = { "file", 0, "FILE", NULL, "write this new, private file, and sync it" },
	[OPT_SKIP_EXISTING] = { "skip-existing", 0, NULL, NULL, "leave out the objects that exist" },
	[OPT_INTERVAL] = { "interval", 0, "D", parse_finite, "between updates (1s)" },
	[OPT_REMOVE] = { "remove", 0, NULL, NULL, "remove the objects once all is written" },
	[OPT_NULL] = { "null", 'z', NULL, NULL, "values end with NUL, not with a newline" },
	[OPT_QUIET] = { "quiet", 'q', NULL, NULL, "do not print ids; a loss is still reported" },
	[OPT_OUTPUT] = { "output", 'o', "LIST", NULL, "the columns to print; +LIST adds some" },
	[OPT_NOHEADINGS] = { "noheadings", 'n', NULL, NULL, "do not print headings" },
	[OPT_JSON] = { "json", 0, NULL, NULL, "print JSON, one object a line" },
	[OPT_HELP] = { "help", 'h', NULL, NULL, "show this help" },
};

/* At most one of each set can be given. */
static const uint64_t rivals[] = {
	OPT(STDIN) | OPT(LINES) | OPT(JSONL),
	OPT(STDIN) | OPT(NULL) | OPT(JSONL),
	OPT(COUNT) | OPT(ALL),
	OPT(IF_ABSENT) | OPT(IF_PRESENT) | OPT(IF_VERSION),
	OPT(QUIET) | OPT(JSON),
	OPT(KEY) | OPT(UNIQUE),
	OPT(PERSIST) | OPT(NO_PERSIST),
	OPT(PREFIX) | OPT(IF_VERSION),
};

static bool takes(const struct command *command, int id)
{
	return (command->options | command->required | OPT(HELP)) & (1ULL << id);
}

static const char *first_name(uint64_t options)
{
	return specs[__builtin_ctzll(options)].name;
}

const char *full_name(const struct command *command)
{
	return command->group ? text_of("%s %s", command->group, command->name) : command->name;
}

void usage_error(const struct command *command, const char *problem)
{
	die("%s; see 'kshelf %s --help'", problem, full_name(command));
}

void print_options(const struct command *command)
{
	for (int id = 0; id < NR_OPTIONS; id++) {
		const struct option_spec *spec = &specs[id];
		int width;

		if (!takes(command, id))
			continue;
		width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s %s", spec->name, spec->placeholder ?: "");
		printf("%*s%s\n", 26 - width, "", command->option_help[id] ?: spec->help);
	}
}

struct getopt_tables {
	char letters[2 * NR_OPTIONS + sizeof("+:")];
	struct option names[NR_OPTIONS + 1];
};

static void fill_tables(const struct command *command, struct getopt_tables *tables)
{
	char *letter = stpcpy(tables->letters, "+:");
	struct option *name = tables->names;

	for (int id = 0; id < NR_OPTIONS; id++) {
		const struct option_spec *spec = &specs[id];

		if (!takes(command, id))
			continue;
		*name++ = (struct option){
			.name = spec->name,
			.has_arg = spec->placeholder ? required_argument : no_argument,
			.val = LONG_OPTION + id,
		};
		if (spec->letter)
			*letter++ = spec->letter;
		if (spec->letter && spec->placeholder)
			*letter++ = ':';
	}
}

static int id_of(int code)
{
	int id = 0;

	if (code >= LONG_OPTION)
		return code - LONG_OPTION;
	while (specs[id].letter != code)
		id++;
	return id;
}

static void remember_variable(struct args *args, const char *name)
{
	if (args->nr_variables == MAX_VARIABLES)
		die("--env can be given at most %d times", MAX_VARIABLES);
	args->variables[args->nr_variables++] = name;
}

static void take_option(int argc, char **argv, const struct getopt_tables *tables,
			struct args *args)
{
	const char *word = argv[optind], *fault;
	int id, code = getopt_long(argc, argv, tables->letters, tables->names, NULL);

	if (code == ':')
		usage_error(args->command, text_of("%s needs a value", word));
	if (code == '?')
		usage_error(args->command,
			    text_of("unknown option '%s' (if it is an operand, put -- before it)",
				    word));

	id = id_of(code);
	args->given |= 1ULL << id;
	args->text[id] = optarg;
	if (id == OPT_ENV)
		remember_variable(args, optarg);
	fault = specs[id].parse ? specs[id].parse(optarg, &args->value[id]) : NULL;
	if (fault)
		die("--%s: '%s' %s", specs[id].name, optarg, fault);
}

/* A negative number is an operand. */
static bool is_option(const char *word)
{
	return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1 + (word[1] == '.')]);
}

static void check_options(const struct args *args)
{
	uint64_t missing = args->command->required & ~args->given;

	if (missing)
		usage_error(args->command, text_of("--%s is required", first_name(missing)));
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
		uint64_t all = args->given & rivals[i], others = all & (all - 1);

		if (others)
			usage_error(args->command, text_of("--%s and --%s exclude each other",
							   first_name(all), first_name(others)));
	}
}

static void check_operands(struct args *args)
{
	const struct command *command = args->command;

	if (command->runs_program) {
		if (args->before_dashes > command->max_operands ||
		    args->nr_operands <= command->max_operands)
			usage_error(command, text_of("expected %s", command->operands));
		args->nr_operands = command->max_operands;
		args->program = args->operands + args->nr_operands;
	}
	if (args->nr_operands < command->min_operands)
		usage_error(command, text_of("expected %s", command->operands));
	if (args->nr_operands > command->max_operands)
		usage_error(command, text_of("unexpected operand '%s'",
					     args->operands[command->max_operands]));
}

void parse_args(const struct command *command, int argc, char **argv, struct args *args)
{
	struct getopt_tables tables = { 0 };

	*args = (struct args){ .command = command, .operands = argv + 1 };
	fill_tables(command, &tables);
	while (optind < argc && strcmp(argv[optind], "--") != 0) {
		if (is_option(argv[optind]))
			take_option(argc, argv, &tables, args);
		else
			args->operands[args->nr_operands++] = argv[optind++];
	}
	args->before_dashes = args->nr_operands;
	while (++optind < argc)
		args->operands[args->nr_operands++] = argv[optind];
	args->operands[args->nr_operands] = NULL;

	if (given(args, OPT(HELP)))
		return;
	check_operands(args);
	check_options(args);
}

uint64_t parse_operand(const struct args *args, int index, const char *what, parser *parse)
{
	uint64_t result;
	const char *fault = parse(args->operands[index], &result);

	if (fault)
		die("the %s '%s' %s", what, args->operands[index], fault);
	return result;
}

uint64_t *parse_operands(const struct args *args, int first, const char *what, parser *parse)
{
	uint64_t *results = must(calloc(args->nr_operands + 1, sizeof(*results)));

	for (int i = first; i < args->nr_operands; i++)
		results[i - first] = parse_operand(args, i, what, parse);
	return results;
}

bool names_stdin(const struct args *args, int index)
{
	return index < args->before_dashes && !strcmp(args->operands[index], "-");
}
