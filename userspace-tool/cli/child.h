/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting the programs of work and memo, and hearing from them. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <signal.h>

#include "util.h"

#define DEFAULT_LEASE_NS	(30 * KSHELF_SEC)
/* So that one late renewal does not lose a lease. */
#define RENEWALS_PER_LEASE	3

struct child {
	char **argv;
	int stdin_fd;
	int stdout_fd;
	/* Unless NULL, it leads a process group, whose id is here before the program runs. */
	pid_t *group;
};

/* Blocks SIGCHLD and the @others, which end with 0, and returns a non-blocking signalfd. */
int watch_signals(const int *others);
/* The next of them, or 0. */
int next_signal(int fd);

/* Returns the pid, or -errno if the program did not start. It is killed if this process dies. */
pid_t start_child(const struct child *child);
/* A wait status as a shell reports it. */
int exit_status(int wait_status);

struct pollfd;
/* poll() until a time on CLOCK_BOOTTIME, which can be KSHELF_FOREVER. */
void poll_until(struct pollfd *fds, size_t count, uint64_t deadline);

/*
 * Returns room for @count process groups, 0 where unused, which a helper process kills should
 * this one end without dismiss_guard(). Call it before opening a handle, or the helper holds it.
 */
pid_t *start_guard(size_t count);
void dismiss_guard(void);

#endif
