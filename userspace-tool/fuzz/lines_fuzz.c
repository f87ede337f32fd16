// SPDX-License-Identifier: GPL-2.0-only
/* The line reader: how the input arrives changes nothing, and -z keeps every byte. */
#include "../cli/lines.h"
#include "fuzz.h"

/* Small, so that inputs reach it. */
#define MAX_LEN	40

static struct bytes unread;
static size_t read_size;

ssize_t __wrap_read(int fd, void *buffer, size_t size);

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
	size = least(least(size, read_size), unread.len);
	memcpy(buffer, unread.data, size);
	unread.data += size;
	unread.len -= size;
	return (ssize_t)size;
}

/* Returns the lines, each with a NUL after it, and the number of the one at fault or 0. */
static struct bytes read_all(struct bytes input, enum line_format format, size_t step,
			     uint64_t *at_fault)
{
	char *all = must(calloc(input.len + 1, 1));
	struct lines lines;
	struct bytes line;
	size_t len = 0;

	unread = input;
	read_size = step;
	lines_open(&lines, -1, format);
	lines.max_len = MAX_LEN;
	while (lines_read(&lines)) {
		while (lines_next(&lines, &line)) {
			require(line.len <= MAX_LEN && !memchr(line.data, '\0', line.len));
			if (format != NUL_ENDED)
				require(line.len && !memchr(line.data, '\n', line.len));
			memcpy(all + len, line.data, line.len);
			len += line.len + 1;
		}
	}
	*at_fault = lines.fault ? lines.number : 0;
	lines_close(&lines);
	return (struct bytes){ all, len };
}

/* The first byte chooses the format and the size of the reads. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input, whole, pieces;
	uint64_t whole_fault, pieces_fault;
	enum line_format format;

	if (!size)
		return 0;
	input = (struct bytes){ (const char *)data + 1, size - 1 };
	format = *data % 3;
	whole = read_all(input, format, SIZE_MAX, &whole_fault);
	pieces = read_all(input, format, *data / 3 + 1, &pieces_fault);
	require(same_bytes(whole, pieces) && whole_fault == pieces_fault);
	if (format == NUL_ENDED && !whole_fault)
		require(whole.len >= input.len && !memcmp(whole.data, input.data, input.len));
	free((void *)whole.data);
	free((void *)pieces.data);
	return 0;
}
