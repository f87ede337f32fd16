// SPDX-License-Identifier: GPL-2.0-only
/* top: every object's rates, from the difference between two samples. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"
#include "sample.h"

#define CURSOR_HOME_AND_CLEAR	"\033[H\033[J"
/* The summary, the headings, and the line that the cursor rests on. */
#define OTHER_LINES		3

/* Counts that only grow, in terms that fit both kinds. */
struct traffic {
	uint64_t in;
	uint64_t out;
	uint64_t misses;
	uint64_t dropped;
	uint64_t refused;
};

struct row {
	const struct sample *sample;
	struct traffic traffic;		/* since the last frame */
};

static struct traffic traffic_of(const struct sample *sample)
{
	const struct kshelf_queue_stats *queue = &sample->queue;
	const struct kshelf_cache_stats *cache = &sample->cache;
	struct traffic traffic = { 0 };

	if (is_queue(sample)) {
		traffic.in = queue->pushed + queue->merged;
		traffic.out = queue->popped + queue->acked;
		traffic.dropped = queue->displaced + queue->expired + queue->died;
	} else {
		traffic.in = cache->sets;
		traffic.out = cache->hits + cache->misses;
		traffic.misses = cache->misses;
		traffic.dropped = cache->evicted;
	}
	for (unsigned int limit = 0; limit < KSHELF_LIMIT_SLOTS; limit++)
		traffic.refused += STAT_OF(sample, refusals[limit]);
	return traffic;
}

static int by_name(const void *left, const void *right)
{
	const struct kshelf_description *a = &((const struct sample *)left)->description;
	const struct kshelf_description *b = &((const struct sample *)right)->description;

	return COMPARE(a->owner, b->owner) ?: strcmp(a->name, b->name);
}

/* A count that has gone down is that of a new object with the same name. */
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now >= before ? now - before : now;
}

static struct traffic traffic_since(const struct samples *earlier, const struct sample *sample)
{
	const struct sample *old = bsearch(sample, earlier->all, earlier->count, sizeof(*old),
					   by_name);
	struct traffic now = traffic_of(sample), before;

	if (!old)
		return now;
	before = traffic_of(old);
	return (struct traffic){
		.in = growth(before.in, now.in),
		.out = growth(before.out, now.out),
		.misses = growth(before.misses, now.misses),
		.dropped = growth(before.dropped, now.dropped),
		.refused = growth(before.refused, now.refused),
	};
}

static uint64_t calls_of(const struct row *row)
{
	return row->traffic.in + row->traffic.out + row->traffic.refused;
}

static int busiest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(calls_of(b), calls_of(a)) ?:
	       COMPARE(STAT_OF(b->sample, entries), STAT_OF(a->sample, entries)) ?:
	       by_name(a->sample, b->sample);
}

static void put_row(struct report *report, const struct row *row, double seconds)
{
	const struct traffic *traffic = &row->traffic;

	record_begin(report);
	put_sample(report, row->sample);
	put_real(report, "in_rate", (double)traffic->in / seconds);
	put_real(report, "out_rate", (double)traffic->out / seconds);
	put_real(report, "drop_rate", (double)traffic->dropped / seconds);
	put_real(report, "refuse_rate", (double)traffic->refused / seconds);
	if (!is_queue(row->sample) && traffic->out)
		put_real(report, "hit_pct",
			 100 - 100 * (double)least(traffic->misses, traffic->out) /
				       (double)traffic->out);
	record_end(report);
}

/* Clears a terminal and heads it with a summary. Returns how many of the rows then fit. */
static size_t begin_screen(const struct samples *samples)
{
	struct winsize size = { 0 };
	uint64_t memory = 0;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return samples->count;
	for (size_t i = 0; i < samples->count; i++)
		memory += STAT_OF(&samples->all[i], memory);
	fputs(CURSOR_HOME_AND_CLEAR, stdout);
	printf("Objects: %zu, in %.1f MiB. Rates are per second. Ctrl-C ends.\n",
	       samples->count, (double)memory / (1 << 20));
	return size.ws_row > OTHER_LINES ? least(size.ws_row - OTHER_LINES, samples->count) :
					   samples->count;
}

static void print_rows(struct report *report, const struct samples *earlier,
		       const struct samples *now, double seconds)
{
	struct row *rows = must(calloc(now->count + 1, sizeof(*rows)));
	size_t shown = report->json ? now->count : begin_screen(now);

	for (size_t i = 0; i < now->count; i++)
		rows[i] = (struct row){ &now->all[i], traffic_since(earlier, &now->all[i]) };
	qsort(rows, now->count, sizeof(*rows), busiest_first);
	for (size_t i = 0; i < shown; i++)
		put_row(report, &rows[i], seconds);
	free(rows);
}

static int show_top(const struct args *args)
{
	const uint64_t interval = value_or(args, OPT_INTERVAL, KSHELF_SEC);
	const struct timespec pause = {
		(time_t)(interval / KSHELF_SEC), (long)(interval % KSHELF_SEC)
	};
	uint64_t frames = value_or(args, OPT_COUNT, UINT64_MAX), then = clock_ns(CLOCK_MONOTONIC);
	struct samples earlier;

	if (!interval)
		die("--interval must be longer than 0");
	earlier = take_samples(0);
	while (frames--) {
		struct samples samples;
		struct report report;
		uint64_t now;

		report_open(&report, args, "owner,name,entries,ready,next_age,dead,"
					   "in_rate,out_rate,drop_rate,hit_pct,memory");
		nanosleep(&pause, NULL);
		now = clock_ns(CLOCK_MONOTONIC);
		samples = take_samples(0);
		print_rows(&report, &earlier, &samples, (double)(now - then) / KSHELF_SEC);
		report_close(&report);
		flush_stdout();
		samples_free(&earlier);
		earlier = samples;
		then = now;
	}
	samples_free(&earlier);
	return STATUS_YES;
}

const struct command show_top_command = {
	.name = "top", .operands = "",
	.summary = "Show every object live, the busiest first",
	.details = "IN is pushes or sets a second, OUT pops and acks or gets, and DROP entries\n"
		   "that were displaced, expired or died, or keys evicted.",
	.example = "kshelf top --interval 5s -o +WAITING_CONSUMERS",
	.run = show_top,
	.options = OPT(INTERVAL) | OPT(COUNT) | TABLE,
	.option_help[OPT_COUNT] = "end after N updates",
	.columns = "in_rate,out_rate,drop_rate,refuse_rate,hit_pct," SAMPLE_COLUMNS,
};
