/* SPDX-License-Identifier: GPL-2.0-only */
/* Loading and running the programs of calls.bpf.c. */
#ifndef TESTS_BPF_PROGRAM_H
#define TESTS_BPF_PROGRAM_H

#include "../support/objects.h"
#include "calls.h"

/* The memory of the programs' map, shared with children. */
extern struct call *call;

/* Loading is slow, so the two good programs stay, pinned, from one to the other. */
void load_programs(void);
void unload_programs(void);
/* A new descriptor of "from_xdp" or "from_tc". */
int open_program(const char *name);
/* Runs the program on @repeat packets, and returns the result of its last call. */
int run_program(int program, int repeat);
/* Fails unless the verifier refuses the program with @reason in its log. */
void expect_refused(const char *name, const char *reason);

#endif
