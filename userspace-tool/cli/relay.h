/* SPDX-License-Identifier: GPL-2.0-only */
/* One stream of a command's output, on its way from a pipe to an outlet. */
#ifndef CLI_RELAY_H
#define CLI_RELAY_H

#include "outlet.h"

/* A command's standard output, and then its standard error. */
#define NR_RELAYS	2

struct relay {
	/* The caller sets these, and zeroes the rest. */
	struct outlet *outlet;	/* NULL if the command is to inherit the stream */
	bool by_line;		/* a line is held back until it is complete */
	bool ends_line;		/* an unfinished last line gets a newline */
	const char *tag;	/* starts each line, unless NULL */
	bool captures;		/* all is held back, unless it outgrows a value, which clears this */
	bool echoes;		/* all goes out as it comes, even while it is captured */

	int fd;			/* of the pipe, or -1 */
	struct buffer held;
	uint64_t break_at;	/* when to end a long line that keeps others waiting */
	char tail[KSHELF_MAX_REASON];
	size_t tail_len;
	bool tail_is_cut;
};

/* Returns the descriptor for the command to write to, or -errno. */
int relay_open(struct relay *relay, int inherited);
void relay_close(struct relay *relay);
/* Takes what is in the pipe now, however busy the outlet is. */
void relay_catch_up(struct relay *relay);
/* Passes on all that is held back, captured or not. */
void relay_flush(struct relay *relay);
/* The end of the stream as text, in whole lines where it can be, in at most @room bytes. */
struct bytes relay_tail(const struct relay *relay, size_t room);

/* Moves what it can from NR_RELAYS pipes to their files, or sleeps until @deadline or a signal. */
void pump_relays(struct relay *relays, uint64_t deadline);

static inline bool any_relay_is_open(const struct relay *relays)
{
	return relays[0].fd >= 0 || relays[1].fd >= 0;
}

#endif
