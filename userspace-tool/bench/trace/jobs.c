// SPDX-License-Identifier: GPL-2.0-only
/* Jobs: all are pushed into a bounded queue, which must keep the best, in order. */
#include <errno.h>

#include "trace.h"

#define HEADER	"arrival,priority,tenant,duration"
#define BATCH	KSHELF_MAX_BATCH
#define LATEST	1e13

/* Leaves *@at past the field, which @end must follow. */
static void end_field(const struct line *line, const char *start, char **at, char end)
{
	if (errno || *at == start || **at != end)
		errx(1, "line %zu is not " HEADER ", with an integer priority and tenant",
		     line->number);
	++*at;
}

static int64_t next_integer(const struct line *line, char **at)
{
	const char *start = *at;
	int64_t number = strtoll(start, at, 10);

	end_field(line, start, at, ',');
	return number;
}

static double next_time(const struct line *line, char **at, char end)
{
	const char *start = *at;
	double seconds = strtod(start, at);

	end_field(line, start, at, end);
	if (!(seconds >= 0 && seconds <= LATEST))
		errx(1, "line %zu: a time is from 0 to %.0f seconds", line->number, LATEST);
	return seconds;
}

static struct job parse_job(const struct line *line)
{
	struct job job = { .line = line->number };
	char *at = line->text;
	int64_t tenant;

	errno = 0;
	job.arrival = next_time(line, &at, ',');
	job.priority = next_integer(line, &at);
	tenant = next_integer(line, &at);
	job.duration = next_time(line, &at, '\0');
	if (tenant < 0 || tenant > UINT32_MAX)
		errx(1, "line %zu: a tenant is from 0 to %u", line->number, UINT32_MAX);
	job.tenant = tenant;
	return job;
}

struct job *read_jobs(const struct trace *trace, size_t *count)
{
	size_t header = !strcmp(trace->lines[0].text, HEADER);
	struct job *jobs = allocate(trace->count, sizeof(*jobs));

	*count = trace->count - header;
	for (size_t i = 0; i < *count; i++)
		jobs[i] = parse_job(&trace->lines[header + i]);
	return jobs;
}

static int compare_jobs(const void *a, const void *b)
{
	const struct job *x = a, *y = b;

	if (x->priority != y->priority)
		return x->priority < y->priority ? -1 : 1;
	return (x->line > y->line) - (x->line < y->line);
}

static void push_batch(struct kshelf_queue *queue, const struct job *jobs, size_t count)
{
	static struct kshelf_queue_reply replies[BATCH];
	static struct kshelf_queue_op ops[BATCH];

	for (size_t i = 0; i < count; i++) {
		ops[i] = (struct kshelf_queue_op){
			.code = KSHELF_QUEUE_PUSH, .flags = KSHELF_PUSH_TENANT,
			.priority = jobs[i].priority, .tenant = jobs[i].tenant,
			.value = KSHELF_PTR(&jobs[i].line), .len = sizeof(jobs[i].line),
		};
	}
	require(must(kshelf_queue_op_batch(queue, ops, replies, count, NULL)) == (long)count);
	for (size_t i = 0; i < count; i++) {
		if (replies[i].outcome.error != -ENOSPC)
			must(replies[i].outcome.error);
	}
}

static void pop_batch(struct kshelf_queue *queue, const struct job *expected, size_t count)
{
	static struct kshelf_queue_reply replies[BATCH];
	static struct kshelf_queue_op ops[BATCH];
	size_t lines[BATCH];
	struct kshelf_io io = { .buf = lines, .size = sizeof(lines) };

	for (size_t i = 0; i < count; i++)
		ops[i].code = KSHELF_QUEUE_POP;
	require(must(kshelf_queue_op_batch(queue, ops, replies, count, &io)) == (long)count);
	for (size_t i = 0; i < count; i++) {
		must(replies[i].outcome.error);
		if (lines[i] != expected[i].line)
			errx(1, "line %zu came out, and not line %zu", lines[i], expected[i].line);
		require(replies[i].priority == expected[i].priority &&
			replies[i].tenant == expected[i].tenant);
	}
}

void replay_jobs(const struct trace *trace, size_t capacity)
{
	struct kshelf_config config = with_capacity(capacity);
	struct kshelf_queue_stats stats;
	struct kshelf_queue *queue;
	size_t count, kept;
	struct job *jobs = read_jobs(trace, &count);

	kept = MIN(count, capacity);
	must(kshelf_queue_create(NULL, &config, &queue));
	for (size_t i = 0; i < count; i += BATCH)
		push_batch(queue, jobs + i, MIN(BATCH, count - i));
	qsort(jobs, count, sizeof(*jobs), compare_jobs);
	for (size_t i = 0; i < kept; i += BATCH)
		pop_batch(queue, jobs + i, MIN(BATCH, kept - i));

	must(kshelf_queue_stats(queue, &stats));
	require(!stats.entries && kept + stats.displaced + stats.refused_full == count);
	printf("%zu jobs, capacity %zu: %llu refused, %llu displaced, %zu out in stable order\n",
	       count, capacity, stats.refused_full, stats.displaced, kept);
	kshelf_queue_close(queue);
	free(jobs);
}
