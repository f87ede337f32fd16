// SPDX-License-Identifier: GPL-2.0-only
/* The cost of a packet in each program of packet.bpf.c, as rows like kshelf-bench's. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <kshelf.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../../examples/xdp/limit.h"
#include "packet.h"

#define MAX_SAMPLES	100
#define SAMPLE_PACKETS	50000
#define HOUR		(3600 * KSHELF_SEC)

#define require(holds)	((holds) ? (void)0 : errx(1, "line %d: not so: %s", __LINE__, #holds))

struct load {
	const char *name;
	uint64_t sources;
	int64_t allowed;	/* packets of each source */
	int warm_up;		/* packets that bring the tables to a steady state */
};

static const struct load loads[] = {
	/* A miss among the bans, and a count that goes up. */
	{ "pass", 10000, INT32_MAX, 20000 },
	/* A hit among the bans. */
	{ "banned", 10000, 1, 20000 },
	/* A miss among the bans, and a new count that evicts another. */
	{ "new", UINT32_MAX, INT32_MAX, 2 * MAX_SOURCES },
};

/* The programs, with new objects for one load. */
struct rig {
	struct kshelf_object *counts, *bans, *offenders;
	struct bpf_object *programs;
	int traffic;
};

static uint64_t hand_over(enum kshelf_kind kind, struct kshelf_object **object)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE,
		.kind = kind,
		.rights = KSHELF_READ | KSHELF_WRITE,
		.config = { .fields = KSHELF_SET_CAPACITY, .capacity = MAX_SOURCES },
	};
	uint64_t ticket;
	int ret = kshelf_open_ex(NULL, &request, object);

	if (!ret)
		ret = kshelf_bpf_ticket(*object, &ticket);
	if (ret)
		errx(1, "cannot get a ticket: %s", kshelf_strerror(ret));
	return ticket;
}

static void set_up(struct rig *rig, const char *path, const struct load *load)
{
	struct limit limit = {
		.counts = hand_over(KSHELF_CACHE, &rig->counts),
		.bans = hand_over(KSHELF_CACHE, &rig->bans),
		.offenders = hand_over(KSHELF_QUEUE, &rig->offenders),
		.packets = load->allowed,
		.window_ns = HOUR,
		.ban_ns = HOUR,
	};
	struct bpf_map *settings;

	rig->programs = bpf_object__open(path);
	if (!rig->programs)
		err(1, "%s", path);
	settings = bpf_object__find_map_by_name(rig->programs, LIMIT_SECTION);
	require(settings && !bpf_map__set_initial_value(settings, &limit, sizeof(limit)));
	if (bpf_object__load(rig->programs))
		err(1, "cannot load %s", path);
	rig->traffic = bpf_object__find_map_fd_by_name(rig->programs, ".data.traffic");
}

static void tear_down(struct rig *rig)
{
	bpf_object__close(rig->programs);
	kshelf_close(rig->offenders);
	kshelf_close(rig->bans);
	kshelf_close(rig->counts);
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * KSHELF_SEC + (double)now.tv_nsec;
}

/* Returns the time for one packet. The kernel's own figure would leave deferred work out. */
static double send_packets(const struct bpf_program *program, int count)
{
	struct {
		struct ether_header header;
		char payload[ETHERMIN];
	} packet = { .header.ether_type = htons(ETHERTYPE_IP) };
	struct bpf_test_run_opts run = {
		.sz = sizeof(run), .data_in = &packet, .data_size_in = sizeof(packet), .repeat = count,
	};
	double start = now_ns();

	require(!bpf_prog_test_run_opts(bpf_program__fd(program), &run));
	return (now_ns() - start) / count;
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Prints the row, and returns the verdicts for checking. */
static struct traffic measure(const struct rig *rig, const struct load *load, const char *peer,
			      size_t count)
{
	struct traffic traffic = { .sources = load->sources };
	const struct bpf_program *program;
	double samples[MAX_SAMPLES];
	char name[64];
	int index = 0;

	snprintf(name, sizeof(name), "by_%s", peer);
	program = bpf_object__find_program_by_name(rig->programs, name);
	require(program && !bpf_map_update_elem(rig->traffic, &index, &traffic, BPF_ANY));

	send_packets(program, load->warm_up);
	for (size_t i = 0; i < count; i++)
		samples[i] = send_packets(program, SAMPLE_PACKETS);
	require(!bpf_map_lookup_elem(rig->traffic, &index, &traffic));
	require(traffic.passed + traffic.dropped == load->warm_up + count * SAMPLE_PACKETS);

	qsort(samples, count, sizeof(*samples), compare_doubles);
	snprintf(name, sizeof(name), "packet/%s/%s", peer, load->name);
	printf("%-52s %12.1f %-5s %12.1f %12.1f\n", name, samples[count / 2], "ns", samples[0],
	       samples[count - 1]);
	return traffic;
}

static void check_verdicts(const struct load *load, struct traffic traffic)
{
	uint64_t sent = traffic.passed + traffic.dropped, allowed = load->sources * load->allowed;

	require(traffic.passed == (sent < allowed ? sent : allowed));
}

/* The limiter passes a packet that it fails to count, so the verdicts alone prove too little. */
static void check_counted(const struct rig *rig, struct traffic traffic)
{
	struct kshelf_cache_stats stats;

	require(!kshelf_cache_stats(kshelf_as_cache(rig->counts), &stats));
	require(stats.sets >= traffic.passed);
}

int main(int argc, char **argv)
{
	size_t samples = argc == 3 ? strtoul(argv[2], NULL, 10) : 5;

	if (argc < 2 || argc > 3 || !samples || samples > MAX_SAMPLES)
		errx(2, "usage: kshelf-bpf-bench packet.bpf.o [SAMPLES, up to %d]", MAX_SAMPLES);

	for (size_t i = 0; i < sizeof(loads) / sizeof(loads[0]); i++) {
		const struct load *load = &loads[i];
		struct traffic traffic;
		struct rig rig;

		set_up(&rig, argv[1], load);
		measure(&rig, load, "none", samples);
		check_verdicts(load, measure(&rig, load, "bpf", samples));
		traffic = measure(&rig, load, "kshelf", samples);
		check_verdicts(load, traffic);
		check_counted(&rig, traffic);
		tear_down(&rig);
	}
	return 0;
}
