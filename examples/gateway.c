// SPDX-License-Identifier: MIT
/*
 * Usage: gateway PORT CAPACITY QUOTA
 *
 * An epoll gateway that sheds load by priority and tenant. It takes datagrams
 * "TENANT PRIORITY TEXT" on the loopback, and pushes "CLIENT TEXT" to the queue
 * "requests". Workers answer by pushing "CLIENT ANSWER" to the queue "answers".
 *
 * At most CAPACITY requests wait, and QUOTA of them for one tenant. A client
 * whose request is refused, or displaced by a better one, is told at once.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <kshelf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#define MAX_DATAGRAM 65536

static struct kshelf_queue *requests, *answers;
static int server;
/* Any value fits, with a NUL after it. */
static char popped[KSHELF_MAX_VALUE + 1];

/* Reads a number that a space or the end follows, and moves past both. */
static bool take_number(char **text, long long min, long long max, long long *number)
{
	char *end;

	errno = 0;
	*number = strtoll(*text, &end, 10);
	if (errno || end == *text || (*end && *end != ' ') || *number < min || *number > max)
		return false;
	*text = *end ? end + 1 : end;
	return true;
}

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

static void tell(uint16_t client, const char *text)
{
	struct sockaddr_in to = loopback(client);

	if (sendto(server, text, strlen(text), 0, (struct sockaddr *)&to, sizeof(to)) < 0)
		warn("client %u", client);
}

/* Sends @text, or else the value's own, to the client that the popped value names. */
static void tell_sender(size_t len, const char *text)
{
	char *rest = popped;
	long long client;

	popped[len] = '\0';
	if (take_number(&rest, 1, UINT16_MAX, &client))
		tell(client, text ? text : rest);
	else
		warnx("an entry names no client");
}

static void admit(uint16_t client, uint32_t tenant, int64_t priority, const char *text)
{
	static char value[sizeof("65535 ") + MAX_DATAGRAM];
	struct kshelf_queue_op push = {
		.code = KSHELF_QUEUE_PUSH,
		.flags = KSHELF_PUSH_TENANT | KSHELF_PUSH_TAKE_VICTIM,
		.tenant = tenant,
		.priority = priority,
		.value = KSHELF_PTR(value),
		.len = snprintf(value, sizeof(value), "%u %s", client, text),
	};
	struct kshelf_io victim = { .buf = popped, .size = KSHELF_MAX_VALUE };
	struct kshelf_queue_reply reply;
	ssize_t ret = kshelf_queue_op_ex(requests, &push, &reply, &victim);

	if (ret == -EDQUOT)
		tell(client, "shed: over quota");
	else if (ret == -ENOSPC)
		tell(client, "shed: full");
	else if (ret < 0)
		tell(client, kshelf_strerror(ret));
	else if (reply.victim_id)
		tell_sender(ret, "shed: displaced");
}

static void on_request(void)
{
	static char datagram[MAX_DATAGRAM];
	struct sockaddr_in from = { 0 };
	socklen_t size = sizeof(from);
	long long tenant, priority;
	char *text = datagram;
	ssize_t len;

	len = recvfrom(server, datagram, sizeof(datagram) - 1, 0, (struct sockaddr *)&from, &size);
	if (len < 0)
		return;
	datagram[len] = '\0';
	if (take_number(&text, 0, UINT32_MAX, &tenant) &&
	    take_number(&text, INT64_MIN, INT64_MAX, &priority))
		admit(ntohs(from.sin_port), tenant, priority, text);
	else
		tell(ntohs(from.sin_port), "expected: TENANT PRIORITY TEXT");
}

static void on_answer(void)
{
	ssize_t ret = kshelf_queue_pop(answers, popped, KSHELF_MAX_VALUE, 0);

	if (ret >= 0)
		tell_sender(ret, NULL);
	else if (ret != -EAGAIN)
		errx(2, "answers: %s", kshelf_strerror(ret));
}

/* Creating leaves an existing queue as it is, so the limits are set afterwards. */
static void open_queues(uint64_t capacity, uint64_t quota)
{
	struct kshelf_config config = { .fields = KSHELF_SET_CAPACITY, .capacity = capacity };
	struct kshelf_set_quota change = {
		.flags = KSHELF_QUOTA_DEFAULT,
		.quota = { .fields = KSHELF_QUOTA_ENTRIES, .entries = quota },
	};
	int ret = kshelf_queue_create("requests", NULL, &requests);

	if (!ret)
		ret = kshelf_configure(kshelf_queue_object(requests), &config, NULL);
	if (!ret)
		ret = kshelf_queue_set_quota(requests, &change);
	if (!ret)
		ret = kshelf_queue_create("answers", NULL, &answers);
	if (ret)
		errx(2, "%s", kshelf_strerror(ret));
}

static void open_server(uint16_t port)
{
	struct sockaddr_in address = loopback(port);

	server = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (server < 0 || bind(server, (struct sockaddr *)&address, sizeof(address)))
		err(2, "port %u", port);
}

static void watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(2, "epoll");
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	long long port, capacity, quota;
	struct epoll_event event;

	if (argc != 4 || !take_number(&argv[1], 1, UINT16_MAX, &port) ||
	    !take_number(&argv[2], 0, INT64_MAX, &capacity) ||
	    !take_number(&argv[3], 0, INT64_MAX, &quota))
		errx(2, "usage: gateway PORT CAPACITY QUOTA");
	open_server(port);
	open_queues(capacity, quota);
	watch(epoll, server);
	watch(epoll, kshelf_queue_fd(answers));

	for (;;) {
		if (epoll_wait(epoll, &event, 1, -1) < 1)
			continue;
		if (event.data.fd == server)
			on_request();
		else
			on_answer();
	}
}
