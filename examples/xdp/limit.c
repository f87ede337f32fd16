// SPDX-License-Identifier: MIT
/*
 * Loads limit.bpf.o, hands it its objects and attaches it to an interface.
 *
 * The program runs until this process ends. The cache "bans" and the queue
 * "offenders" stay, so the bans outlive a restart.
 */
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <kshelf.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "limit.h"

static uint64_t parse_count(const char *text)
{
	char *end;
	long long count = strtoll(text, &end, 10);

	if (*end || count < 1 || count > INT32_MAX)
		errx(2, "'%s' is not a number from 1 to %d", text, INT32_MAX);
	return count;
}

/* The handle stays open, since its ticket ends with it. */
static uint64_t hand_over(const char *name, enum kshelf_kind kind, unsigned int rights)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE,
		.kind = kind,
		.rights = rights,
		/* Strangers choose the addresses, so every object is bounded. */
		.config = { .fields = KSHELF_SET_CAPACITY, .capacity = 65536 },
	};
	struct kshelf_object *object;
	uint64_t ticket;
	int ret = kshelf_open_ex(name, &request, &object);

	if (!ret)
		ret = kshelf_bpf_ticket(object, &ticket);
	if (ret)
		errx(1, "%s: %s", name ? name : "counts", kshelf_strerror(ret));
	return ticket;
}

static struct bpf_program *load(const char *path, const struct limit *limit)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_map *settings;

	if (!object)
		err(1, "%s", path);
	settings = bpf_object__find_map_by_name(object, LIMIT_SECTION);
	if (!settings || bpf_map__set_initial_value(settings, limit, sizeof(*limit)))
		errx(1, "%s is not the rate limiter", path);
	if (bpf_object__load(object))
		err(1, "cannot load %s", path);
	return bpf_object__find_program_by_name(object, "limit_rate");
}

int main(int argc, char **argv)
{
	struct limit limit;
	int interface;

	if (argc != 6)
		errx(2, "usage: limit limit.bpf.o INTERFACE PACKETS WINDOW_SECONDS BAN_SECONDS");
	interface = if_nametoindex(argv[2]);
	if (!interface)
		err(1, "%s", argv[2]);
	limit.packets = parse_count(argv[3]);
	limit.window_ns = parse_count(argv[4]) * KSHELF_SEC;
	limit.ban_ns = parse_count(argv[5]) * KSHELF_SEC;

	limit.counts = hand_over(NULL, KSHELF_CACHE, KSHELF_READ | KSHELF_WRITE);
	limit.bans = hand_over("bans", KSHELF_CACHE, KSHELF_READ | KSHELF_WRITE);
	limit.offenders = hand_over("offenders", KSHELF_QUEUE, KSHELF_WRITE);
	if (!bpf_program__attach_xdp(load(argv[1], &limit), interface))
		err(1, "cannot attach to %s", argv[2]);

	fprintf(stderr, "limiting %s\n", argv[2]);
	pause();
	return 0;
}
