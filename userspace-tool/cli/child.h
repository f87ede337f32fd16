/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting a program. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <unistd.h>

#include "util.h"

struct child {
	char *const *argv;
	int streams[STDERR_FILENO + 1];
	pid_t group;		/* to join, or 0 to lead a new one */
};

/* Returns the pid, or -errno if the program did not start. It is killed if this process dies. */
pid_t start_child(const struct child *child);
/* A wait status as a shell reports it. */
int exit_status(int wait_status);

#endif
