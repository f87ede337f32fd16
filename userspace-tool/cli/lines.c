// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <unistd.h>

#include "lines.h"

#define READ_SIZE	((size_t)128 * 1024)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
/* What a line can have besides its content. */
#define MAX_TRIMMED	(sizeof(BYTE_ORDER_MARK "\r") - 1)

ssize_t read_some(int fd, void *buffer, size_t size)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	ssize_t ret;

	while ((ret = read(fd, buffer, size)) < 0 && errno == EAGAIN)
		poll(&readable, 1, -1);
	return ret;
}

struct bytes read_value(void)
{
	static char value[KSHELF_MAX_VALUE + 1];
	size_t len = 0;
	ssize_t ret;

	while ((ret = read_some(STDIN_FILENO, value + len, sizeof(value) - len))) {
		if (ret < 0)
			die("cannot read standard input: %m");
		len += ret;
		if (len > KSHELF_MAX_VALUE)
			die("standard input is too long: a value has at most %d bytes",
			    KSHELF_MAX_VALUE);
	}
	return (struct bytes){ value, len };
}

void lines_open(struct lines *lines, int fd, enum line_format format)
{
	*lines = (struct lines){
		.fd = fd,
		.format = format,
		.max_len = format == JSON_LINES ? MAX_JSON_LINE : KSHELF_MAX_VALUE,
	};
}

void lines_close(struct lines *lines)
{
	free(lines->buffer);
}

static const char *too_long(const struct lines *lines)
{
	return lines->format == JSON_LINES ? "the line is too long: the limit is 8 MiB" :
					     "the value is too long: the limit is 1 MiB";
}

bool lines_read(struct lines *lines)
{
	size_t kept = lines->end - lines->start;
	ssize_t ret;

	if (lines->at_eof || lines->fault)
		return false;
	if (kept > lines->max_len + MAX_TRIMMED) {
		lines->fault = too_long(lines);
		lines->number++;
		return false;
	}
	if (lines->start)
		memmove(lines->buffer, lines->buffer + lines->start, kept);
	lines->searched -= lines->start;
	lines->start = 0;
	if (lines->size < kept + READ_SIZE) {
		lines->size = 2 * kept + READ_SIZE;
		lines->buffer = must(realloc(lines->buffer, lines->size));
	}

	ret = read_some(lines->fd, lines->buffer + kept, READ_SIZE);
	if (ret < 0) {
		lines->fault = strerror(errno);
		lines->number++;
		return false;
	}
	lines->end = kept + ret;
	lines->at_eof = !ret;
	return true;
}

static bool split(struct lines *lines, struct bytes *line)
{
	const char *ending = memchr(lines->buffer + lines->searched,
				    lines->format == NUL_ENDED ? '\0' : '\n',
				    lines->end - lines->searched);

	lines->searched = ending ? (size_t)(ending + 1 - lines->buffer) : lines->end;
	if (!ending && (!lines->at_eof || lines->start == lines->end))
		return false;
	line->data = lines->buffer + lines->start;
	line->len = lines->searched - lines->start - !!ending;
	lines->start = lines->searched;
	lines->number++;
	return true;
}

static bool starts_with(struct bytes line, const char *prefix)
{
	return line.len >= strlen(prefix) && !memcmp(line.data, prefix, strlen(prefix));
}

static void trim(struct bytes *line)
{
	if (starts_with(*line, BYTE_ORDER_MARK)) {
		line->data += strlen(BYTE_ORDER_MARK);
		line->len -= strlen(BYTE_ORDER_MARK);
	}
	if (line->len && line->data[line->len - 1] == '\r')
		line->len--;
}

/* Input that would otherwise be taken for something that it is not. */
static const char *text_fault(const struct lines *lines, struct bytes line)
{
	bool first = lines->number == 1;

	if (first && (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff")))
		return "the input is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'";
	if (memchr(line.data, '\0', line.len))
		return lines->format == TEXT_LINES ?
			       "a NUL byte, so this is not text; -z takes NUL-ended values" :
			       "a NUL byte, so this is not UTF-8 text";
	if (first && lines->at_eof && memchr(line.data, '\r', line.len))
		return "lines end with CR alone; convert them with: tr '\\r' '\\n'";
	return NULL;
}

bool lines_next(struct lines *lines, struct bytes *line)
{
	bool exact = lines->format == NUL_ENDED;

	while (!lines->fault && split(lines, line)) {
		if (!exact) {
			trim(line);
			lines->fault = text_fault(lines, *line);
		}
		if (line->len > lines->max_len)
			lines->fault = too_long(lines);
		if (!lines->fault && (exact || !is_blank(*line)))
			return true;
	}
	return false;
}
