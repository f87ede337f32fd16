// SPDX-License-Identifier: GPL-2.0-only
/* Finds the command and runs it, or gives help. */
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"

#define HELP_WIDTH	78

static bool in_group(const struct command *command, const char *group)
{
	return !strcmp(command->group ?: "", group ?: "");
}

static void print_overview(FILE *to, const char *group)
{
	fprintf(to, "Usage: kshelf %s%sCOMMAND [ARGUMENT...]\n\n", group ?: "", group ? " " : "");
	fputs("Priority queues and TTL caches that live in the kernel.\n\nCommands:\n", to);
	for (size_t i = 0; commands[i]; i++) {
		if (!group || in_group(commands[i], group))
			fprintf(to, "  %-20s%s\n", full_name(commands[i]), commands[i]->summary);
	}
	fputs("\nNAME is your own object and USER/NAME another user's.\n"
	      "Exit status: 0 yes, 1 no (empty, miss, condition not met), 2 error, 3 no room.\n"
	      "Every command takes --help. See also kshelf(1).\n\nExample:\n", to);
	if (group && !strcmp(group, "cache"))
		fputs("  kshelf cache create c && kshelf cache set c key value --ttl 1m\n", to);
	else
		fputs("  kshelf queue create q && kshelf queue push q hello\n", to);
}

static void print_columns(const char *columns)
{
	int width = 0;

	fputs("\nColumns:\n  ", stdout);
	for (; *columns; columns++) {
		if (*columns != ',') {
			putchar(toupper(*columns));
			width++;
		} else if (width + strcspn(columns + 1, ",") < HELP_WIDTH - 2) {
			width += printf(" ");
		} else {
			fputs("\n  ", stdout);
			width = 0;
		}
	}
	putchar('\n');
}

static int print_help(const struct command *command)
{
	printf("Usage: kshelf %s [OPTION...]%s%s\n\n%s.\n", full_name(command),
	       *command->operands ? " " : "", command->operands, command->summary);
	if (command->details)
		puts(command->details);
	puts("\nOptions:");
	print_options(command);
	if (command->columns)
		print_columns(command->columns);
	printf("\nExample:\n  %s\n", command->example);
	return STATUS_YES;
}

static const struct command *find_command(const char *group, const char *name)
{
	if (!strcmp(name, "--version") || !strcmp(name, "-V"))
		name = "version";
	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(commands[i]->name, name) && in_group(commands[i], group))
			return commands[i];
	}
	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(commands[i]->name, name))
			die("unknown command '%s'; did you mean 'kshelf %s'?", name,
			    full_name(commands[i]));
	}
	die("unknown command '%s'; see 'kshelf --help'", name);
}

/* Otherwise a handle would take the place of a closed stream. Using these fails with EBADF. */
static void plug_closed_streams(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };

	poll(streams, ARRAY_SIZE(streams), 0);
	for (size_t fd = 0; fd < ARRAY_SIZE(streams); fd++) {
		if ((streams[fd].revents & POLLNVAL) &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			die("cannot open /dev/null: %m");
	}
}

static int dispatch(int argc, char **argv)
{
	bool help = argc && !strcmp(*argv, "help");
	const struct command *command;
	const char *group = NULL;
	struct args args;

	argc -= help;
	argv += help;
	if (argc && (!strcmp(*argv, "queue") || !strcmp(*argv, "cache"))) {
		group = *argv++;
		argc--;
	}
	if (!argc || !strcmp(*argv, "--help") || !strcmp(*argv, "-h")) {
		help |= argc;
		print_overview(help ? stdout : stderr, group);
		return help ? STATUS_YES : STATUS_ERROR;
	}

	command = find_command(group, *argv);
	if (help)
		return print_help(command);
	failure_status = command->failure_status ?: STATUS_ERROR;
	parse_args(command, argc, argv, &args);
	return given(&args, OPT(HELP)) ? print_help(command) : command->run(&args);
}

/* The static buffers are large and mostly untouched. Huge pages would make a worker 10 MiB. */
static void keep_buffers_sparse(void)
{
	extern char edata[], end[];
	char *start = edata - (uintptr_t)edata % getpagesize();

	madvise(start, end - start, MADV_NOHUGEPAGE);
}

int main(int argc, char **argv)
{
	int status;

	keep_buffers_sparse();
	plug_closed_streams();
	open_streams();
	status = dispatch(argc - 1, argv + 1);
	flush_stdout();
	return status;
}
