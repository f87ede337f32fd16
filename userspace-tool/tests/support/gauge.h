/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds an object to its bounds on memory, both by its stats and by what the guest has lost. */
#ifndef TESTS_GAUGE_H
#define TESTS_GAUGE_H

#include "budget.h"

/* How far the guest's free memory moves for reasons of its own. */
#define NOISE (MIB / 2)

/* The max_bytes of these tests, in MiB by the suite's first argument. */
extern int64_t gauged_bytes;

void parse_gauged_bytes(int argc, char **argv);

/* Waits until the guest's free memory is steady, and measures from there. */
void start_gauge(void);
int64_t memory_lost(void);

/* These start the gauge, and become Alice to make an object with @gauged_bytes as max_bytes. */
struct kshelf_queue *gauged_queue(void);
struct kshelf_cache *gauged_cache(void);

/* At most 1.25 times max_bytes and 1 MiB. The stats agree with the guest, and Bob carries on. */
void check_peak(struct kshelf_object *object);
/* Waits, with no call that might prompt it, for at most 1.5 times the bytes held and 1 MiB. */
void await_fall(struct kshelf_object *object);
void print_gauge(void);

#endif
