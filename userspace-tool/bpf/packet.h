/* SPDX-License-Identifier: GPL-2.0-only */
/* What the benchmark shares with its BPF programs. */
#ifndef PACKET_H
#define PACKET_H

#include <linux/types.h>

/* The bound on each table, as in the example. */
#define MAX_SOURCES	65536

struct traffic {
	__u64 sources;		/* that take turns */
	__u64 passed;
	__u64 dropped;
};

#endif
