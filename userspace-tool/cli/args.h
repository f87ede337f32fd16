/* SPDX-License-Identifier: GPL-2.0-only */
/* The options of all commands, and the parsing of a command line. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "parse.h"

/* In the order of --help. */
enum option_id {
	OPT_CAPACITY,
	OPT_WHEN_FULL,
	OPT_MAX_ATTEMPTS,
	OPT_KEEP,
	OPT_FAIR,
	OPT_AGEING,
	OPT_PERSIST,
	OPT_NO_PERSIST,
	OPT_MAX_BYTES,
	OPT_MODE,
	OPT_GROUP,
	OPT_OWNER,
	OPT_EXCLUSIVE,
	OPT_STDIN,
	OPT_LINES,
	OPT_JSONL,
	OPT_PRIORITY,
	OPT_TENANT,
	OPT_KEY,
	OPT_UNIQUE,
	OPT_DELAY,
	OPT_TTL,
	OPT_WAIT,
	OPT_COUNT,
	OPT_ALL,
	OPT_JOBS,
	OPT_DRAIN,
	OPT_ARG,
	OPT_LEASE,
	OPT_TIMEOUT,
	OPT_GRACE,
	OPT_RETRY_DELAY,
	OPT_FATAL,
	OPT_RESULT,
	OPT_TAG,
	OPT_ENV,
	OPT_ENTRIES,
	OPT_BYTES,
	OPT_BEST_PRIORITY,
	OPT_RESET,
	OPT_STATE,
	OPT_DEAD,
	OPT_IF_ABSENT,
	OPT_IF_PRESENT,
	OPT_IF_VERSION,
	OPT_KEEP_TTL,
	OPT_BY,
	OPT_PREFIX,
	OPT_FORCE,
	OPT_FILE,
	OPT_REMOVE,
	OPT_SKIP_EXISTING,
	OPT_INTERVAL,
	OPT_NULL,
	OPT_QUIET,
	OPT_OUTPUT,
	OPT_NOHEADINGS,
	OPT_JSON,
	OPT_HELP,
	NR_OPTIONS
};

/* Sets of options are masks of these. */
#define OPT(name)	(1ULL << OPT_##name)
_Static_assert(NR_OPTIONS <= 64, "a mask must hold every option");

#define MAX_VARIABLES	64

struct args;

struct command {
	const char *group;	/* "queue", "cache" or NULL */
	const char *name;
	const char *operands;
	const char *summary;
	const char *details;	/* can be NULL */
	const char *example;
	int (*run)(const struct args *args);
	int min_operands;
	int max_operands;
	bool runs_program;	/* whose words follow the operands and "--" */
	int failure_status;	/* if not STATUS_ERROR */
	uint64_t options;	/* besides the required */
	uint64_t required;
	const char *option_help[NR_OPTIONS];	/* where the usual words do not fit */
	const char *columns;	/* that -o can choose from */
};

struct args {
	const struct command *command;
	char **operands;	/* NULL-terminated */
	int nr_operands;
	int before_dashes;	/* how many of them came before "--" */
	char **program;
	uint64_t given;
	const char *text[NR_OPTIONS];
	uint64_t value[NR_OPTIONS];	/* 0 unless given */
	const char *variables[MAX_VARIABLES];	/* that each --env names */
	int nr_variables;
};

static inline bool given(const struct args *args, uint64_t options)
{
	return args->given & options;
}

static inline uint64_t value_or(const struct args *args, enum option_id id, uint64_t otherwise)
{
	return args->text[id] ? args->value[id] : otherwise;
}

/* @argv starts at the command's name, and is rearranged. These die on a mistake. */
void parse_args(const struct command *command, int argc, char **argv, struct args *args);
uint64_t parse_operand(const struct args *args, int index, const char *what, parser *parse);
/* The operands from @first on, as an allocated array. */
uint64_t *parse_operands(const struct args *args, int first, const char *what, parser *parse);
/* Whether that operand is "-", for standard input. After "--" it is only a hyphen. */
bool names_stdin(const struct args *args, int index);
noreturn void usage_error(const struct command *command, const char *problem);

/* Such as "queue push". */
const char *full_name(const struct command *command);
void print_options(const struct command *command);

#endif
