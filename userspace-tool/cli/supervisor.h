/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The supervisor, with which work and memo run commands.
 *
 * It is the process that the user started, and has a child for each slot, the keeper. A keeper
 * takes an entry or a claim in its own name and runs one command at a time, so the kernel passes
 * nothing on when the supervisor is killed: the keeper first ends the command's tree. If a keeper
 * is killed, the supervisor inherits that tree, kills it, and ends.
 */
#ifndef CLI_SUPERVISOR_H
#define CLI_SUPERVISOR_H

#include "attempt.h"
#include "orders.h"

struct supervisor {
	/*
	 * Runs in a keeper, again and again until a stop is ordered. It waits for something to do,
	 * and returns early if a signal interrupts that.
	 */
	void (*serve)(struct slot *slot);
	const char *keeper_name;	/* for ps */
	struct relay *relays;		/* that @serve uses */
	bool relays_helpers;		/* passes on what they print after their command's end */
	int finished_fd;		/* orders a stop once it is readable; or -1 */
	int vital_fds[NR_OUTLETS];	/* order an abort as soon as they are closed; or 0 */
	void (*show_progress)(void);	/* can be NULL */
};

/*
 * Follows open_orders() and open_outlets(). Returns once the keepers have ended: 0, or the exit
 * status of one that died.
 */
int supervise(const struct supervisor *supervisor);

/* Tells of any error in writing the output. */
void tell_write_errors(void);

#endif
