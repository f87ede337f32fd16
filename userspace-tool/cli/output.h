/* SPDX-License-Identifier: GPL-2.0-only */
/* Values on standard output, and writes whose failure must be survived. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "args.h"

/* What follows each value: NUL with -z, a newline for @several or on a terminal, or EOF. */
int value_ending(const struct args *args, bool several);
void print_value(FILE *to, struct bytes value, int ending);

/* printf() would cost more than the push whose id it prints, or the entry that it dumps. */
#define MAX_DIGITS	(sizeof("18446744073709551615") - 1)
/* Puts the digits just before @end, and returns the first. */
char *spell_u64(char *end, uint64_t number);
void print_number(FILE *to, uint64_t number);

/*
 * Replaces stdout and stderr with streams that wait for a full pipe even if it is non-blocking,
 * where the C library's would drop their buffers. fileno() does not work on them.
 */
void open_streams(void);

/* Dies if anything could not be written. */
void flush_stdout(void);

/* Writes all of @bytes, unless there is an error or a deferred signal. Returns how many it did. */
size_t write_fully(int fd, struct bytes bytes);

/*
 * Between these, a signal that would end the process makes write_fully() fail instead, so that
 * the caller can put things back. The second call then delivers it.
 */
void defer_signals(void);
void deliver_signals(void);
bool signal_deferred(void);

#endif
