// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <unistd.h>

#include "json.h"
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
	if (lines->number == 1 && (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff")))
		return "the input is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'";
	if (memchr(line.data, '\0', line.len))
		return lines->format == TEXT_LINES ?
			       "a NUL byte, so this is not text; -z takes NUL-ended values" :
			       "a NUL byte, so this is not UTF-8 text";
	if (memchr(line.data, '\r', line.len))
		return "a CR within the line; if lines end with CR alone, convert them with: tr '\\r' '\\n'";
	return NULL;
}

/* Trims @line, which can be only the start of one that is too long. Returns its fault, or NULL. */
static const char *check_line(const struct lines *lines, struct bytes *line)
{
	const char *fault = NULL;

	if (lines->format != NUL_ENDED) {
		trim(line);
		fault = text_fault(lines, *line);
	}
	if (fault || line->len <= lines->max_len)
		return fault;
	if (lines->format != JSON_LINES)
		return "the value is too long: the limit is 1 MiB";
	return *line->data == '[' ? JSON_ARRAY_FAULT : "the line is too long: the limit is 8 MiB";
}

bool lines_read(struct lines *lines)
{
	size_t kept = lines->end - lines->start;
	ssize_t ret;

	if (lines->at_eof || lines->fault)
		return false;
	if (kept > lines->max_len + MAX_TRIMMED) {
		struct bytes start = { lines->buffer + lines->start, kept };

		lines->number++;
		lines->fault = check_line(lines, &start);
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

bool lines_next(struct lines *lines, struct bytes *line)
{
	while (!lines->fault && split(lines, line)) {
		lines->fault = check_line(lines, line);
		if (!lines->fault && (lines->format == NUL_ENDED || !is_blank(*line)))
			return true;
	}
	return false;
}
