// SPDX-License-Identifier: MIT
/*
 * Usage: raw-ioctl QUEUE VALUE
 *
 * Pushes VALUE and prints the entry that is next to leave, with no library.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kshelf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int open_queue(const char *name)
{
	struct kshelf_open request = {
		.size = sizeof(request),
		.flags = KSHELF_OPEN_CREATE,
		.kind = KSHELF_QUEUE,
		.rights = KSHELF_READ | KSHELF_WRITE,
		.owner = KSHELF_SELF,
	};
	int device, queue;

	if (!*name || strlen(name) > KSHELF_MAX_NAME)
		errx(2, "a name has 1 to %d bytes", KSHELF_MAX_NAME);
	memcpy(request.name, name, strlen(name) + 1);

	device = open("/dev/kshelf", O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(2, "/dev/kshelf");
	queue = ioctl(device, KSHELF_IOC_OPEN, &request);
	if (queue < 0)
		err(2, "%s", name);
	close(device);
	return queue;
}

static void push(int queue, const char *value)
{
	struct kshelf_queue_call request = {
		.call.size = sizeof(request),
		.op = { .code = KSHELF_QUEUE_PUSH, .value = (uintptr_t)value, .len = strlen(value) },
	};

	if (ioctl(queue, KSHELF_IOC_QUEUE_CALL, &request) < 0)
		err(2, "push");
}

static void peek(int queue)
{
	static char value[KSHELF_MAX_VALUE];
	struct kshelf_queue_reply reply = { 0 };
	struct kshelf_queue_call request = {
		.call = {
			.size = sizeof(request),
			.reply = (uintptr_t)&reply,
			.reply_size = sizeof(reply),
			.buffer = (uintptr_t)value,
			.buffer_size = sizeof(value),
		},
		.op.code = KSHELF_QUEUE_PEEK,
	};
	int len = ioctl(queue, KSHELF_IOC_QUEUE_CALL, &request);

	if (len < 0)
		err(2, "peek");
	printf("next: %.*s (priority %lld)\n", len, value, (long long)reply.priority);
}

int main(int argc, char **argv)
{
	int queue;

	if (argc != 3)
		errx(2, "usage: raw-ioctl QUEUE VALUE");
	queue = open_queue(argv[1]);
	push(queue, argv[2]);
	peek(queue);
	return 0;
}
