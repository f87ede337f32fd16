// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "relay.h"

#define CHUNK_SIZE	(32 * 1024UL)
/* A longer line goes out in pieces of this size, and other commands' lines wait for its end. */
#define LONG_LINE	(1024 * 1024UL)
/* Unless its next piece takes longer than this, as that of a progress bar would. */
#define NEXT_PIECE_NS	(5 * KSHELF_SEC)

int relay_open(struct relay *relay, int inherited)
{
	int ends[2];

	relay->fd = -1;
	if (!relay->outlet)
		return inherited;
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	relay->fd = ends[0];
	return ends[1];
}

void relay_close(struct relay *relay)
{
	if (relay->fd >= 0)
		close(relay->fd);
	relay->fd = -1;
}

static void add_to_tail(struct relay *relay, struct bytes bytes)
{
	size_t fresh = least(bytes.len, sizeof(relay->tail));
	size_t kept = least(relay->tail_len, sizeof(relay->tail) - fresh);

	relay->tail_is_cut |= kept + fresh < relay->tail_len + bytes.len;
	memmove(relay->tail, relay->tail + relay->tail_len - kept, kept);
	memcpy(relay->tail + kept, bytes.data + bytes.len - fresh, fresh);
	relay->tail_len = kept + fresh;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

struct bytes relay_tail(const struct relay *relay, size_t room)
{
	const char *end = relay->tail + relay->tail_len, *start, *newline;

	while (end > relay->tail && (end[-1] == '\n' || end[-1] == '\r'))
		end--;
	start = end - least(end - relay->tail, room);
	if (relay->tail_is_cut || start > relay->tail) {
		newline = memchr(start, '\n', end - start);
		start = newline ? newline + 1 : start;
		while (start < end && continues_character(*start))
			start++;
	}
	return (struct bytes){ start, end - start };
}

static void pass_tagged(struct relay *relay, struct bytes bytes)
{
	while (bytes.len) {
		const char *newline = memchr(bytes.data, '\n', bytes.len);
		size_t len = newline ? (size_t)(newline - bytes.data) + 1 : bytes.len;

		if (relay->outlet->writer != relay)
			outlet_add(relay->outlet, relay, bytes_of(relay->tag));
		outlet_add(relay->outlet, relay, (struct bytes){ bytes.data, len });
		bytes.data += len;
		bytes.len -= len;
	}
}

/* Streams that are not kept to lines can continue each other's. */
static void send_out(struct relay *relay, struct bytes bytes)
{
	if (relay->tag)
		pass_tagged(relay, bytes);
	else
		outlet_add(relay->outlet, relay->by_line ? (void *)relay : relay->outlet, bytes);
}

/* Passes on the first @len bytes that are held. */
static void pass(struct relay *relay, size_t len)
{
	struct bytes bytes = { relay->held.data, len };

	if (!len)
		return;
	if (!relay->echoes)
		send_out(relay, bytes);
	relay->held.len -= len;
	memmove(relay->held.data, relay->held.data + len, relay->held.len);
}

/* Only the last @fresh bytes that are held can have a newline. */
static size_t whole_lines(const struct buffer *held, size_t fresh)
{
	const char *newline = memrchr(held->data + held->len - fresh, '\n', fresh);
	size_t len = newline ? newline + 1 - held->data : 0;

	return held->len - len < LONG_LINE ? len : held->len;
}

static void take(struct relay *relay, struct bytes bytes)
{
	size_t fresh = bytes.len;

	add_to_tail(relay, bytes);
	buffer_add(&relay->held, bytes);
	if (relay->echoes)
		send_out(relay, bytes);
	if (relay->captures) {
		if (relay->held.len <= KSHELF_MAX_VALUE)
			return;
		relay->captures = false;
		fresh = relay->held.len;
	}
	pass(relay, relay->by_line ? whole_lines(&relay->held, fresh) : relay->held.len);
}

/* The pipe must be ready. Returns how much it read. */
static size_t read_chunk(struct relay *relay)
{
	static char chunk[CHUNK_SIZE];
	ssize_t len = read(relay->fd, chunk, sizeof(chunk));

	if (len <= 0) {
		relay_close(relay);
		return 0;
	}
	take(relay, (struct bytes){ chunk, len });
	return len;
}

void relay_catch_up(struct relay *relay)
{
	int left;

	if (relay->fd < 0 || ioctl(relay->fd, FIONREAD, &left))
		return;
	while (left > 0 && relay->fd >= 0)
		left -= (int)read_chunk(relay);
}

void relay_flush(struct relay *relay)
{
	if (!relay->outlet)
		return;
	relay->captures = false;
	pass(relay, relay->held.len);
	buffer_clear(&relay->held);
	if (relay->ends_line)
		outlet_end_line(relay->outlet);
	else
		outlet_leave_line(relay->outlet);
}

/* Returns when it is next needed. The time that the outlet takes does not count. */
static uint64_t tend_long_line(struct relay *relay)
{
	if (!relay->outlet || relay->outlet->writer != relay)
		return KSHELF_FOREVER;
	if (relay->outlet->pending.len) {
		relay->break_at = 0;
		return KSHELF_FOREVER;
	}
	relay->break_at = relay->break_at ?: boot_time() + NEXT_PIECE_NS;
	if (boot_time() >= relay->break_at)
		outlet_end_line(relay->outlet);
	return relay->break_at;
}

/* A command waits while its outlet is busy, so that memory stays bounded. */
static bool can_read(const struct relay *relay)
{
	return relay->fd >= 0 && (relay->captures || !relay->outlet->pending.len);
}

void pump_relays(struct relay *relays, uint64_t deadline)
{
	struct pollfd fds[NR_RELAYS + NR_OUTLETS];

	for (size_t i = 0; i < NR_RELAYS; i++) {
		deadline = least(deadline, tend_long_line(&relays[i]));
		fds[i] = (struct pollfd){
			.fd = can_read(&relays[i]) ? relays[i].fd : -1, .events = POLLIN,
		};
	}
	watch_outlets(fds + NR_RELAYS);
	poll_until(fds, ARRAY_SIZE(fds), deadline);

	serve_outlets(fds + NR_RELAYS);
	for (size_t i = 0; i < NR_RELAYS; i++) {
		if (fds[i].revents)
			read_chunk(&relays[i]);
	}
}
