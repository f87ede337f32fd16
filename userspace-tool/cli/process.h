/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes as /proc shows them, and the tree of those that descend from this one. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "util.h"

#define PROCESS_NAME_SIZE	16

struct process {
	pid_t pid;
	pid_t parent;
	pid_t group;
	pid_t foreground;	/* the group that has its terminal, or -1 if it has none */
	char state;
	char name[PROCESS_NAME_SIZE];
	uint32_t ignored;	/* signals */
	int stop_signal;	/* 0 unless it is stopped and the cause is known */
	uint64_t started;	/* tells it from another with the same pid */
};

/* Parents come before their children. The caller frees @members. */
struct tree {
	struct process *members;
	size_t count;
};

#define for_each_member(member, tree) \
	for ((member) = (tree).members; (member) != (tree).members + (tree).count; (member)++)

/* Returns false if there is no such process. */
bool read_process(pid_t pid, struct process *process);
/* Dies unless /proc is there, and numbers processes as this one does. */
struct process read_self(void);
/* Returns false if the process is gone or out of reach. Never hits another that has its pid. */
bool signal_process(const struct process *process, int number);

/* Unless NULL, says which children to leave out, together with their descendants. */
typedef bool child_filter(pid_t pid);

struct tree list_tree(child_filter *leave_out);
/* Also stops each member, so that none can fork before it is signalled. */
struct tree stop_tree(child_filter *leave_out);
/* Children first, so that a shell with job control never sees one stopped. */
void signal_tree(struct tree tree, int number);

#endif
