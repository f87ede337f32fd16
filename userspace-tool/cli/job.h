/* SPDX-License-Identifier: GPL-2.0-only */
/* The keepers' side of queue work: from reserving an entry to acking or releasing it. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "object.h"
#include "supervisor.h"

/* Of all of a worker's keepers together. */
struct tally {
	atomic_ullong done;
	atomic_ullong failed;	/* attempts */
	atomic_ullong died;
	atomic_bool broken;	/* the queue or the command cannot be used */
};

/* Fills in the parts of @supervisor that concern jobs. Dies on a bad option. */
struct tally *prepare_jobs(const struct args *args, const struct object *queue,
			   struct supervisor *supervisor);

#endif
