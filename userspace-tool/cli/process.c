// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"
#include "signals.h"

#define PATH_SIZE	sizeof("/proc/2147483647/task/*/children")
#define STAT_SIZE	2048
#define MAX_STOP_PASSES	20

/* Of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_PPID = 4,
	STAT_PGRP = 5,
	STAT_TPGID = 8,
	STAT_STARTTIME = 22,
	STAT_SIGIGNORE = 33,
	STAT_EXIT_CODE = 52,
	NR_STAT_FIELDS
};

/* The name is between parentheses, and can hold any byte. */
static bool parse_stat(char *text, struct process *process)
{
	char *name = strchr(text, '('), *next = strrchr(text, ')');
	uint64_t fields[NR_STAT_FIELDS];

	if (!name || !next || strlen(next) < strlen(") S"))
		return false;
	*process = (struct process){ .pid = (pid_t)strtol(text, NULL, 10), .state = next[2] };
	memcpy(process->name, name + 1, least(next - name - 1, PROCESS_NAME_SIZE - 1));

	next += strlen(") S");
	for (int i = STAT_PPID; i < NR_STAT_FIELDS; i++)
		fields[i] = strtoull(next, &next, 10);
	process->parent = (pid_t)fields[STAT_PPID];
	process->group = (pid_t)fields[STAT_PGRP];
	process->foreground = (pid_t)fields[STAT_TPGID];
	process->started = fields[STAT_STARTTIME];
	process->ignored = fields[STAT_SIGIGNORE];
	process->stop_signal = process->state == 'T' ? (int)fields[STAT_EXIT_CODE] : 0;
	return true;
}

static bool read_stat(int directory, const char *path, struct process *process)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	char text[STAT_SIZE];
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	if (len <= 0)
		return false;
	text[len] = '\0';
	return parse_stat(text, process);
}

bool read_process(pid_t pid, struct process *process)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	return read_stat(AT_FDCWD, path, process);
}

struct process read_self(void)
{
	struct process self;

	if (!read_stat(AT_FDCWD, "/proc/self/stat", &self) || self.pid != getpid())
		die("cannot follow a command's processes: /proc is not mounted for this PID namespace");
	return self;
}

/* An open directory of /proc stays with its process, and serves as a pidfd. */
bool signal_process(const struct process *process, int number)
{
	char path[PATH_SIZE];
	struct process found;
	int directory;
	bool sent;

	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return false;
	sent = read_stat(directory, "stat", &found) && found.started == process->started &&
	       !syscall(SYS_pidfd_send_signal, directory, number, NULL, 0);
	close(directory);
	return sent;
}

struct search {
	struct tree tree;
	pid_t parent;
	child_filter *leave_out;
};

static void add_if_child(struct search *search, const char *pid_text)
{
	pid_t pid = (pid_t)strtol(pid_text, NULL, 10);
	struct tree *tree = &search->tree;
	struct process process;

	if (search->leave_out && search->leave_out(pid))
		return;
	if (!read_process(pid, &process) || process.parent != search->parent)
		return;
	tree->members = grow(tree->members, tree->count, sizeof(process));
	tree->members[tree->count++] = process;
}

static void add_listed_children(struct search *search, const char *path)
{
	FILE *list = fopen(path, "re");
	char *word = NULL;
	size_t size = 0;

	if (!list)
		return;
	while (getdelim(&word, &size, ' ', list) > 0)
		add_if_child(search, word);
	free(word);
	fclose(list);
}

/* Each thread has its list. A kernel without CONFIG_PROC_CHILDREN has none. */
static void add_children(struct search *search)
{
	bool has_lists = !access("/proc/thread-self/children", F_OK);
	char lists[PATH_SIZE];
	glob_t found;

	snprintf(lists, sizeof(lists), "/proc/%d/task/*/children", search->parent);
	if (glob(has_lists ? lists : "/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (has_lists)
			add_listed_children(search, found.gl_pathv[i]);
		else
			add_if_child(search, found.gl_pathv[i] + strlen("/proc/"));
	}
	globfree(&found);
}

struct tree list_tree(child_filter *leave_out)
{
	struct search search = { .parent = getpid(), .leave_out = leave_out };

	add_children(&search);
	search.leave_out = NULL;
	for (size_t i = 0; i < search.tree.count; i++) {
		search.parent = search.tree.members[i].pid;
		add_children(&search);
	}
	return search.tree;
}

/* Returns whether any may still run. One that sleeps in the kernel will stop as it wakes. */
static bool stop_members(struct tree tree)
{
	bool running = false;
	const struct process *member;

	for_each_member(member, tree) {
		if (member->state != 'T' && signal_process(member, SIGSTOP))
			running |= member->state == 'R' || member->state == 'S';
	}
	return running;
}

/* A list is complete only if nothing forked or exited while it was made. */
struct tree stop_tree(child_filter *leave_out)
{
	size_t previous = 0;

	for (int pass = 0;; pass++) {
		struct tree tree = list_tree(leave_out);
		bool running = stop_members(tree);

		if ((!running && tree.count == previous) || pass == MAX_STOP_PASSES)
			return tree;
		previous = tree.count;
		free(tree.members);
		doze(pass * KSHELF_MSEC);
	}
}

void signal_tree(struct tree tree, int number)
{
	for (size_t i = tree.count; i > 0; i--)
		signal_process(&tree.members[i - 1], number);
}
