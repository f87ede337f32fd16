/* SPDX-License-Identifier: GPL-2.0-only */
/* Splits input into lines without copying them. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include "util.h"

/* Room for the largest key and value with every byte escaped. */
#define MAX_JSON_LINE	(8 * KSHELF_MAX_VALUE)

enum line_format {
	TEXT_LINES,	/* ended by LF or CRLF; blank ones and byte-order marks are skipped */
	JSON_LINES,	/* the same, but longer */
	NUL_ENDED,	/* exact */
};

struct lines {
	int fd;
	enum line_format format;
	size_t max_len;
	char *buffer;
	size_t size;
	size_t start;		/* of the next line */
	size_t searched;	/* up to here, it has no end */
	size_t end;
	bool at_eof;
	uint64_t number;	/* of the line last returned, or at fault */
	const char *fault;	/* why the input ended early */
};

void lines_open(struct lines *lines, int fd, enum line_format format);
void lines_close(struct lines *lines);
/* Reads once, which can block and invalidates earlier lines. False at the end or after a fault. */
bool lines_read(struct lines *lines);
/* False once no whole line is left of what has been read. */
bool lines_next(struct lines *lines, struct bytes *line);

/* One read(), which waits even if @fd is non-blocking. */
ssize_t read_some(int fd, void *buffer, size_t size);
/* All of standard input. Dies if that is more than a value can hold. */
struct bytes read_value(void);

#endif
