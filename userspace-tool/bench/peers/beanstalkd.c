// SPDX-License-Identifier: GPL-2.0-only
/* beanstalkd with no binlog. It has no batches, so several commands go in one write. */
#include <inttypes.h>

#include "peer.h"

/* It answers each command with a write, and blocks once a few hundred are unread. */
#define MAX_PIPELINE	64

struct client {
	struct wire wire;
	size_t value, held;
	uint64_t ids[MAX_PIPELINE];
};

static void *open_server(const struct row *row)
{
	static const char address[] = "unix:" SOCKET_PATH;
	static const char *const command[] = { "beanstalkd", "-l", address, "-z", "1048576", NULL };
	struct client *client = allocate(1, sizeof(*client));

	require(row->batch <= MAX_PIPELINE && row->priorities);
	wire_open(&client->wire, start_server(command));
	client->value = row->value;
	return client;
}

static void push(void *state, const struct item *items, size_t count)
{
	struct client *client = state;
	struct wire *wire = &client->wire;

	for (size_t sent = 0, answered = 0; sent < count;) {
		fprintf(wire->out, "put %" PRId64 " 0 60 %zu\r\n", items[sent].priority,
			client->value);
		wire_write_value(wire, items[sent].value, client->value);
		if (++sent < count && sent % MAX_PIPELINE)
			continue;
		wire_send(wire);
		for (; answered < sent; answered++)
			wire_expect(wire, "INSERTED ");
	}
}

/* Deletes the jobs that are held, and reserves @count more. */
static void work_piped(void *state, char *out, size_t count)
{
	struct client *client = state;
	struct wire *wire = &client->wire;

	for (size_t i = 0; i < client->held; i++)
		fprintf(wire->out, "delete %" PRIu64 "\r\n", client->ids[i]);
	for (size_t i = 0; i < count; i++)
		fputs("reserve\r\n", wire->out);
	wire_send(wire);
	for (size_t i = 0; i < client->held; i++)
		wire_expect(wire, "DELETED");
	for (size_t i = 0; i < count; i++) {
		client->ids[i] = strtoull(wire_expect(wire, "RESERVED "), NULL, 10);
		wire_read_value(wire, out + i * client->value, client->value);
	}
	client->held = count;
}

static void work(void *state, char *out, size_t count)
{
	work_piped(state, out, count);
	work_piped(state, NULL, 0);
}

const struct queue_peer beanstalkd_peer = {
	.name = "beanstalkd", .open = open_server, .push = push, .work = work,
	.work_piped = work_piped,
};
