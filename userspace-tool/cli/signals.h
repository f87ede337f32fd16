/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Signals and sleep in the supervisor's processes.
 *
 * These sleep in calls that take no signal mask, such as a reserve or a write, so a signal could
 * come just before the call and be missed. Its handler therefore starts a timer, which interrupts
 * every call until take_signals() has been told.
 */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <poll.h>
#include <signal.h>

#include "util.h"

/* Only interrupts. A process that does not catch it ignores it. */
#define SIGWAKE			SIGURG
/* Sets of the standard signals are masks of these. */
#define SIGNAL_BIT(number)	(1U << ((number) - 1))
#define NR_SIGNALS		32

/*
 * Whatever was ignored stays without effect on this process. Programs that it starts find only
 * those of @keep_ignored still ignored.
 */
void catch_signals(uint32_t keep_ignored);
/* For a child that goes on without an exec. */
void catch_signals_after_fork(void);
/* Those that have come since the last call. */
uint32_t take_signals(void);
/* Ends the process as the signal would have, so that a shell loop around it ends too. */
noreturn void die_of(int number);
/* The same for SIGTSTP. Returns once the process is continued. */
void stop_self(void);

/* The clock of leases. */
static inline uint64_t boot_time(void)
{
	return clock_ns(CLOCK_BOOTTIME);
}

/* Makes the next call fail with EINTR if it sleeps for more than a moment. */
void interrupt_soon(void);
/* A poll() that a signal ends too. @deadline can be KSHELF_FOREVER. */
void poll_until(struct pollfd *fds, size_t count, uint64_t deadline);
/* A sleep that no signal ends. */
void doze(uint64_t ns);

#endif
