// SPDX-License-Identifier: GPL-2.0-only
/* Jobs: all are pushed into a bounded queue, which must keep the best, in order. */
#include <errno.h>

#include "trace.h"

#define HEADER	"arrival,priority,tenant,duration"
#define BATCH	KSHELF_MAX_BATCH

struct job {
	int64_t priority;
	uint32_t tenant;
	size_t line;	/* also its value */
};

/* Reads the field after the comma at *@at, and leaves *@at at the comma that follows it. */
static int64_t next_field(const struct line *line, char **at)
{
	const char *start = *at ? *at + 1 : "";
	int64_t number;

	errno = 0;
	number = strtoll(start, at, 10);
	if (errno || *at == start || **at != ',')
		errx(1, "line %zu is not " HEADER ", with an integer priority and tenant",
		     line->number);
	return number;
}

static struct job parse_job(const struct line *line)
{
	char *at = strchr(line->text, ',');
	int64_t priority = next_field(line, &at);
	int64_t tenant = next_field(line, &at);

	if (strchr(at + 1, ','))
		errx(1, "line %zu has more fields than " HEADER, line->number);
	if (tenant < 0 || tenant > UINT32_MAX)
		errx(1, "line %zu: a tenant is from 0 to %u", line->number, UINT32_MAX);
	return (struct job){ priority, tenant, line->number };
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
	size_t header = !strcmp(trace->lines[0].text, HEADER);
	size_t count = trace->count - header, kept = MIN(count, capacity);
	struct kshelf_config config = with_capacity(capacity);
	struct job *jobs = allocate(count, sizeof(*jobs));
	struct kshelf_queue_stats stats;
	struct kshelf_queue *queue;

	for (size_t i = 0; i < count; i++)
		jobs[i] = parse_job(&trace->lines[header + i]);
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
