/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the supervisor and its keepers tell each other, through memory that they share. Any of them
 * can give an order, and the supervisor then wakes them all.
 */
#ifndef CLI_ORDERS_H
#define CLI_ORDERS_H

#include <stdatomic.h>
#include <unistd.h>

#include "signals.h"

struct slot {
	pid_t keeper;		/* 0 if it has none */
	atomic_bool busy;
	atomic_bool retired;	/* the keeper stays only for the helpers that a command left */
};

struct orders {
	/* Fixed before the first keeper starts. */
	pid_t supervisor;
	bool has_terminal;
	pid_t shared_group;	/* the supervisor's, if the commands run in it; or 0 */
	bool patient;
	size_t nr_slots;

	atomic_uint changes;
	atomic_bool stopping;	/* start no command */
	atomic_bool aborting;	/* and end those that run, after an error */
	atomic_bool suspended;
	atomic_int signal;	/* the latest that asked for an end */
	atomic_int interrupt;	/* the latest of those that went on to the commands */
	atomic_uint passed[NR_SIGNALS];	/* how often each was to go on to them */
	atomic_int write_errors[STDERR_FILENO + 1];
	struct slot slots[];
};

extern struct orders *orders;

/* Zeroed memory that later children share. */
void *shared_memory(size_t size);

/* The first SIGTERM lets the running commands finish. */
#define ORDERS_PATIENT		(1U << 0)
/* If this process is in the foreground, the commands run in its group, and so have the terminal. */
#define ORDERS_SHARE_TERMINAL	(1U << 1)

/* Makes this process the supervisor, and catches its signals. */
void open_orders(size_t nr_slots, unsigned int flags);

/* Has the others look at the orders again. */
void announce(void);
void order_stop(void);
void order_abort(void);
/* Turns the signals that have come into orders, and returns them. */
uint32_t heed_signals(void);
/* Whether the commands in the shared group got this signal along with the calling keeper. */
bool reached_shared_group(int number);

/* These are for keepers. */
bool supervisor_is_gone(void);
/* By Ctrl-Z, or by a SIGSTOP, of which nobody is told. */
bool supervisor_is_stopped(void);

#endif
