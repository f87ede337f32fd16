// SPDX-License-Identifier: GPL-2.0-only
/* kshelf-bench: chooses rows, and runs each in a process of its own. */
#include <fnmatch.h>
#include <ftw.h>
#include <getopt.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static const char usage[] =
	"Usage: kshelf-bench [OPTION...] [PATTERN...]\n"
	"\n"
	"Measures kshelf and its peers. For each row it prints the median cost of an\n"
	"operation, its unit, and the least and greatest sample.\n"
	"\n"
	"A PATTERN is a group or a shell pattern for the listed rows, such as headline or\n"
	"'get/*'. Any other is a row of your own, such as get/kshelf/value=512,batch=8.\n"
	"\n"
	"  key, value  bytes, by default 16 and 64\n"
	"  entries     what the object holds: 50,000 for a cache load, otherwise 1,000\n"
	"  batch       operations a call\n"
	"  burst       pushes before as many pops\n"
	"  priorities  by default 32; 0 makes them all distinct\n"
	"  zipf        1 draws keys by Zipf's law, and not uniformly\n"
	"  sets        the percentage of sets among the gets\n"
	"  mib         the object's max_bytes, in MiB\n"
	"  waiters     blocked pushers, or idle workers\n"
	"  cpus        for a get or a set, a process on each\n"
	"\n"
	"  --list        print the groups and names of the rows, and measure nothing\n"
	"  --samples N   by default 5\n"
	"  --ms N        the length of a sample, by default 50\n"
	"  --profile F   write to the file F where each row spends its time\n";

static bool list_only;

static void run_load(const char *name)
{
	struct row row;

	parse_row(name, &row);
	if (!confine_to_cpus(row.cpus))
		warnx("%s: skipped, as it needs %zu CPUs", name, row.cpus);
	else if (!kernel_load(&row) && !command_load(&row) && !memory_load(&row) &&
		 !waiters_load(&row) && !objects_load(&row) && !python_load(&row) &&
		 !queue_load(&row) && !cache_load(&row) && !operation_load(&row))
		errx(1, "no such load for that peer; see --list");
}

static int remove_file(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
	return remove(path);
}

static bool run_row(const char *group, const char *name)
{
	char directory[] = "/dev/shm/kshelf-bench.XXXXXX";
	pid_t child;
	int status;

	if (list_only)
		return printf("%-12s %s\n", group, name) > 0;
	if (!mkdtemp(directory))
		err(1, "cannot make a directory in /dev/shm");
	child = fork_child();
	if (!child) {
		must_sys(chdir(directory));
		run_load(name);
		exit(0);
	}
	must_sys(waitpid(child, &status, 0));
	/* The end of the row's servers and workers must not be counted in the next row. */
	while (wait(NULL) > 0)
		;
	must_sys(nftw(directory, remove_file, 4, FTW_DEPTH | FTW_PHYS));
	if (status)
		warnx("%s failed", name);
	return !status;
}

static bool matches(const char *pattern, const struct listed_row *row)
{
	return !strcmp(pattern, row->group) || !fnmatch(pattern, row->name, FNM_EXTMATCH);
}

static bool run_pattern(const char *pattern)
{
	bool listed = false, ok = true;

	for (const struct listed_row *row = listed_rows; row->name; row++) {
		if (matches(pattern, row)) {
			listed = true;
			ok &= run_row(row->group, row->name);
		}
	}
	return listed ? ok : run_row("own", pattern);
}

static unsigned long number_option(const char *option, unsigned long max)
{
	char *end;
	unsigned long number = strtoul(optarg, &end, 10);

	if (*end || !number || number > max)
		errx(2, "%s takes a number from 1 to %lu", option, max);
	return number;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "list", no_argument, NULL, 'l' },
		{ "samples", required_argument, NULL, 's' },
		{ "ms", required_argument, NULL, 'm' },
		{ "profile", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool ok = true;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'l':
			list_only = true;
			break;
		case 's':
			sample_count = number_option("--samples", MAX_SAMPLES);
			break;
		case 'm':
			sample_ns = number_option("--ms", 60000) * KSHELF_MSEC;
			break;
		case 'p':
			profile_file = fopen(optarg, "we");
			if (!profile_file)
				err(1, "%s", optarg);
			break;
		case 'h':
			return fputs(usage, stdout) < 0;
		default:
			errx(2, "see --help");
		}
	}
	must_sys(prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* Once, here, and not again in each row's process. */
	value_of(0);
	if (optind == argc)
		return !run_pattern("*");
	for (int i = optind; i < argc; i++)
		ok &= run_pattern(argv[i]);
	return !ok;
}
