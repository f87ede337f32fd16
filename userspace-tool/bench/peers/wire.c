// SPDX-License-Identifier: GPL-2.0-only
/* What the clients of memcached and beanstalkd share. */
#include <stdio_ext.h>
#include <unistd.h>

#include "peer.h"

static FILE *open_stream(int fd, const char *mode, char *buffer)
{
	FILE *stream = fdopen(fd, mode);

	require(stream && !setvbuf(stream, buffer, _IOFBF, WIRE_BUFFER));
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	return stream;
}

void wire_open(struct wire *wire, int fd)
{
	wire->in = open_stream(fd, "r", wire->in_buffer);
	wire->out = open_stream((int)must_sys(dup(fd)), "w", wire->out_buffer);
}

void wire_send(struct wire *wire)
{
	must_sys(fflush(wire->out));
}

char *wire_expect(struct wire *wire, const char *prefix)
{
	size_t len = strlen(prefix);

	if (!fgets(wire->line, sizeof(wire->line), wire->in))
		errx(1, "the server hung up");
	if (memcmp(wire->line, prefix, len) != 0)
		errx(1, "expected %s from the server, and got %s", prefix, wire->line);
	return wire->line + len;
}

void wire_write_value(struct wire *wire, const char *value, size_t len)
{
	fwrite(value, 1, len, wire->out);
	fputs("\r\n", wire->out);
}

void wire_read_value(struct wire *wire, char *value, size_t len)
{
	require(fread(value, 1, len, wire->in) == len);
	require(getc_unlocked(wire->in) == '\r');
	require(getc_unlocked(wire->in) == '\n');
}
