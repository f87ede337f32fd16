// SPDX-License-Identifier: GPL-2.0-only
/* kshelf-replay: reads a trace, and replays it through a cache or a queue. */
#include <stdbool.h>

#include "trace.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

static const char usage[] =
	"Usage: kshelf-replay cache|queue CAPACITY... <TRACE\n"
	"       kshelf-replay waits WORKERS AGEING <TRACE\n"
	"\n"
	"  cache  A line is a key: get it, and on a miss set it. Prints the misses beside\n"
	"         those of an LRU cache of the same capacity.\n"
	"  queue  A line is a job: arrival,priority,tenant,duration. Pushes them all, and\n"
	"         fails unless what comes out is their stable sort, cut at the capacity.\n"
	"  waits  The same jobs run on WORKERS workers. Prints how long they wait, with and\n"
	"         without fair turns, and with and without an ageing of AGEING seconds.\n";

static char *read_input(void)
{
	size_t size = 0;
	char *text = NULL;
	ssize_t len = getdelim(&text, &size, '\0', stdin);

	if (ferror(stdin))
		err(1, "cannot read the trace");
	if (len <= 0)
		errx(1, "the trace is empty");
	if (!text[len - 1])
		errx(1, "the trace holds a NUL byte: is it compressed, or UTF-16?");
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return text + strlen(BYTE_ORDER_MARK);
	return text;
}

static struct trace split_lines(char *text)
{
	struct trace trace = { 0 };
	size_t most = 1;

	for (const char *end = strchr(text, '\n'); end; end = strchr(end + 1, '\n'))
		most++;
	trace.lines = allocate(most, sizeof(*trace.lines));
	for (size_t number = 1; text; number++) {
		char *line = strsep(&text, "\n");
		size_t len = strcspn(line, "\r");

		if (line[len] && line[len + 1])
			errx(1, "line %zu holds a bare CR: end lines with LF or CRLF", number);
		line[len] = '\0';
		if (len)
			trace.lines[trace.count++] = (struct line){ line, len, number };
	}
	if (!trace.count)
		errx(1, "the trace is empty");
	return trace;
}

static size_t parse_count(const char *text, const char *what)
{
	char *end;
	size_t count = strtoul(text, &end, 10);

	if (*end || !count || count > UINT32_MAX)
		errx(2, "'%s' is not %s from 1 to %u", text, what, UINT32_MAX);
	return count;
}

int main(int argc, char **argv)
{
	static struct trace trace;
	bool cache = argc > 1 && !strcmp(argv[1], "cache");

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc == 4 && !strcmp(argv[1], "waits")) {
		trace = split_lines(read_input());
		replay_waits(&trace, parse_count(argv[2], "a number of workers"),
			     parse_count(argv[3], "a number of seconds"));
		return 0;
	}
	if (argc < 3 || (!cache && strcmp(argv[1], "queue") != 0)) {
		fputs(usage, stderr);
		return 2;
	}
	trace = split_lines(read_input());
	for (int i = 2; i < argc; i++)
		(cache ? replay_requests : replay_jobs)(&trace, parse_count(argv[i], "a capacity"));
	return 0;
}
