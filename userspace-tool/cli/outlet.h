/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Standard output and error, as the supervisor and its keepers share them. Each process buffers
 * what it has to write, is never held up by it for more than a moment, and holds a lock from the
 * start of a line to its end.
 */
#ifndef CLI_OUTLET_H
#define CLI_OUTLET_H

#include "signals.h"

#define NR_OUTLETS	2

struct buffer {
	char *data;
	size_t len;
	size_t size;
};

void buffer_add(struct buffer *buffer, struct bytes bytes);
void buffer_clear(struct buffer *buffer);

struct outlet {
	int fd;
	struct buffer pending;
	size_t sent;		/* of @pending */
	const void *writer;	/* of the line that is unfinished, or NULL */
	bool locked;
	bool has_progress;	/* a line that other output must erase first */
};

/* Messages will be about @subject. */
void open_outlets(const char *subject);
/* A child starts with nothing to write. */
void forget_outlets(void);
/* There is one outlet for both if they are the same file. */
struct outlet *outlet_of(int fd);
/* Orders an abort if what is written to @fd can reach nobody. */
void abort_if_closed(int fd);

/* First ends any line that another @writer has left unfinished. */
void outlet_add(struct outlet *outlet, const void *writer, struct bytes bytes);
/* Does that with a newline. */
void outlet_end_line(struct outlet *outlet);
/* Lets others write although the line is unfinished. */
void outlet_leave_line(struct outlet *outlet);

/* Like say(), but buffered, and the caller escapes what needs it. */
PRINTF_LIKE(1) void tell(const char *format, ...);

/* These come before and after a poll of NR_OUTLETS descriptors. An error orders an abort. */
void watch_outlets(struct pollfd *fds);
void serve_outlets(const struct pollfd *fds);
/* Waits until all is written. After a signal or an abort, it gives up on an outlet that stalls. */
void flush_outlets(void);

/* The descriptor through which the lock is taken. */
int outlet_lock_fd(void);

#endif
