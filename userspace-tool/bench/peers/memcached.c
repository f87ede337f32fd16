// SPDX-License-Identifier: GPL-2.0-only
/* memcached's text protocol: one get for many keys, and sets that only the last answers. */
#include "peer.h"

struct client {
	struct wire wire;
	size_t key, value;
	char set_tail[32];
};

static void *open_server(const struct row *row)
{
	static const char *const command[] = {
		"memcached", "-s", SOCKET_PATH, "-t", "1", "-m", "4096", "-I", "2m", "-R", "1024", NULL,
	};
	struct client *client = allocate(1, sizeof(*client));

	wire_open(&client->wire, start_server(command));
	client->key = row->key;
	client->value = row->value;
	snprintf(client->set_tail, sizeof(client->set_tail), " 0 %d %zu", TTL_SECONDS, row->value);
	return client;
}

static void set(void *state, const struct item *items, size_t count)
{
	struct client *client = state;
	struct wire *wire = &client->wire;

	for (size_t i = 0; i < count; i++) {
		fputs("set ", wire->out);
		fwrite(items[i].key, 1, client->key, wire->out);
		fputs(client->set_tail, wire->out);
		fputs(i + 1 < count ? " noreply\r\n" : "\r\n", wire->out);
		wire_write_value(wire, items[i].value, client->value);
	}
	wire_send(wire);
	wire_expect(wire, "STORED");
}

static void get(void *state, const struct item *items, char *out, size_t count)
{
	struct client *client = state;
	struct wire *wire = &client->wire;

	fputs("get", wire->out);
	for (size_t i = 0; i < count; i++) {
		putc_unlocked(' ', wire->out);
		fwrite(items[i].key, 1, client->key, wire->out);
	}
	fputs("\r\n", wire->out);
	wire_send(wire);
	for (size_t i = 0; i < count; i++) {
		wire_expect(wire, "VALUE ");
		wire_read_value(wire, out + i * client->value, client->value);
	}
	wire_expect(wire, "END");
}

const struct cache_peer memcached_peer = {
	.name = "memcached", .open = open_server, .set = set, .get = get,
};
