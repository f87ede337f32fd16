// SPDX-License-Identifier: GPL-2.0-only
/* POSIX message queues. They have no batches, and their greatest priority leaves first. */
#include <fcntl.h>
#include <mqueue.h>
#include <unistd.h>

#include "peer.h"

struct client {
	mqd_t queue;
	size_t value, priorities;
};

static void *open_queue(const struct row *row)
{
	struct mq_attr size = {
		.mq_maxmsg = (long)(row->entries + row->burst), .mq_msgsize = (long)row->value,
	};
	struct client *client = allocate(1, sizeof(*client));
	char name[32];

	if (!row->priorities)
		errx(1, "POSIX mq has too few priorities for all to be distinct");
	snprintf(name, sizeof(name), "/kshelf-bench.%d", getpid());
	client->queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &size);
	if (client->queue < 0)
		err(1, "cannot make a POSIX queue of %ld messages (see fs.mqueue and ulimit -q)",
		    size.mq_maxmsg);
	must_sys(mq_unlink(name));
	client->value = row->value;
	client->priorities = row->priorities;
	return client;
}

static void push(void *state, const struct item *items, size_t count)
{
	struct client *client = state;

	for (size_t i = 0; i < count; i++)
		must_sys(mq_send(client->queue, items[i].value, client->value,
				 client->priorities - 1 - items[i].priority));
}

static void pop(void *state, char *out, size_t count)
{
	struct client *client = state;

	for (size_t i = 0; i < count; i++)
		out += must_sys(mq_receive(client->queue, out, client->value, NULL));
}

const struct queue_peer mq_peer = {
	.name = "mq", .open = open_queue, .push = push, .pop = pop, .wait = pop,
};
