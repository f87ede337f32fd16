// SPDX-License-Identifier: GPL-2.0-only
/* Command lines, a word a line: those that are accepted are what the command's table promises. */
#include <getopt.h>
#include <setjmp.h>

#include "../cli/commands.h"
#include "fuzz.h"

#define MAX_WORDS	32

static jmp_buf refused;

noreturn void __wrap_exit(int status);
noreturn void __real_exit(int status);
int __lsan_is_turned_off(void);

static bool parsing;

void __wrap_exit(int status)
{
	if (!parsing)
		__real_exit(status);
	longjmp(refused, 1);
}

/* The command does not free a message before it exits. */
int __lsan_is_turned_off(void)
{
	return 1;
}

static void parse(const struct command *command, int argc, char **argv)
{
	static const struct option none[] = { { 0 } };
	struct args args;

	/* Makes getopt forget the last command line. */
	optind = 0;
	getopt_long(1, argv, "+", none, NULL);
	if (setjmp(refused))
		return;
	parse_args(command, argc, argv, &args);
	if (given(&args, OPT(HELP)))
		return;
	require(args.nr_operands >= command->min_operands);
	require(args.nr_operands <= command->max_operands);
	require((args.given & ~command->options) == (command->required & ~command->options));
	require(!command->runs_program || args.program[0]);
}

/* The first byte chooses the command. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = must(strndup((const char *)data, size)), *rest = text;
	const struct command *const *command = commands;
	char *argv[MAX_WORDS + 1] = { 0 };
	int argc = 0;

	for (unsigned char skip = *text; skip; skip--)
		command = command[1] ? command + 1 : commands;
	while (rest && argc < MAX_WORDS)
		argv[argc++] = strsep(&rest, "\n");
	parsing = true;
	parse(*command, argc, argv);
	parsing = false;
	free(text);
	return 0;
}
