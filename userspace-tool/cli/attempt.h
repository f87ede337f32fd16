/* SPDX-License-Identifier: GPL-2.0-only */
/* One run of a command in a keeper, from its start until its tree of processes is gone. */
#ifndef CLI_ATTEMPT_H
#define CLI_ATTEMPT_H

#include "args.h"
#include "relay.h"

#define ATTEMPT_OPTIONS	(OPT(LEASE) | OPT(TIMEOUT) | OPT(GRACE))

enum verdict {
	UNDECIDED,
	SUCCEEDED,
	/* The command's fault. */
	FAILED,
	TIMED_OUT,
	WANTED_TERMINAL,
	/* Not its fault. */
	INTERRUPTED,
	ORPHANED,
	LEASE_LOST,
};

struct attempt {
	/* The caller sets these. */
	char *const *argv;
	int input;
	struct relay relays[NR_RELAYS];
	uint64_t lease_ns;
	uint64_t timeout_ns;
	uint64_t grace_ns;
	/* Returns 0, -EINTR to be called again, or another error if the lease is lost. */
	int (*renew)(struct attempt *attempt);

	enum verdict verdict;
	int status;
};

void take_attempt_options(struct attempt *attempt, const struct args *args);

/*
 * Returns 0, or -errno if the command did not start. The lease must be fresh. Only a success can
 * leave processes behind. The relays keep what they hold back.
 */
int run_attempt(struct attempt *attempt);

/* What went wrong, in words that can follow the command's name. */
const char *verdict_text(enum verdict verdict);

#endif
