/* SPDX-License-Identifier: MIT */
/* What the loader tells the program. */
#ifndef LIMIT_H
#define LIMIT_H

#include <linux/types.h>

#define LIMIT_SECTION	".rodata.limit"

struct limit {
	/* Tickets */
	__u64 counts;
	__u64 bans;
	__u64 offenders;

	__s64 packets;		/* that a source may send in a window */
	__u64 window_ns;
	__u64 ban_ns;
};

#endif
