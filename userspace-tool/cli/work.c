// SPDX-License-Identifier: GPL-2.0-only
/* queue work, as its supervisor sees it: set-up, progress, the summary and the exit status. */
#include "commands.h"
#include "job.h"

#define MAX_JOBS	4096

static struct object queue;
static struct tally *tally;

static size_t count_running(void)
{
	size_t count = 0;

	for (size_t i = 0; i < orders->nr_slots; i++)
		count += orders->slots[i].busy;
	return count;
}

/* The cursor goes back to the margin, so that other output replaces the line. */
static void add_progress(char ending)
{
	struct outlet *terminal = outlet_of(STDERR_FILENO);
	struct kshelf_queue_stats stats;
	char *line;

	if (kshelf_queue_stats(queue.queue, &stats))
		return;
	line = text_of("%llu done, %zu running, %llu waiting, %llu failed, %llu dead%c",
		       tally->done, count_running(), stats.ready + stats.delayed, tally->failed,
		       tally->died, ending);
	outlet_add(terminal, &queue, bytes_of(line));
	outlet_leave_line(terminal);
	free(line);
}

/* A worker in the background must not write over the shell's prompt. */
static bool shows_progress(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return outlet_of(STDERR_FILENO)->has_progress && (foreground < 0 || foreground == getpgrp());
}

static void show_progress(void)
{
	if (!outlet_of(STDERR_FILENO)->pending.len && shows_progress())
		add_progress('\r');
}

static void add_count(struct buffer *summary, uint64_t count, const char *what)
{
	char *text = text_of(", %" PRIu64 " %s", count, what);

	if (count)
		buffer_add(summary, bytes_of(text));
	free(text);
}

/* Losses count whoever caused them, since the question is whether the queue's work got done. */
static int summarize(const struct kshelf_queue_stats *before)
{
	struct kshelf_queue_stats after;
	struct buffer summary = { 0 };
	uint64_t died, expired, displaced, left;
	int ret = kshelf_queue_stats(queue.queue, &after);

	if (ret) {
		tell("%llu done; %s", tally->done, explain(&queue, ret, KSHELF_LIMIT_NONE));
		return STATUS_ERROR;
	}
	died = after.died - before->died;
	expired = after.expired - before->expired;
	displaced = after.displaced - before->displaced;
	/* Otherwise the queue was drained, and what it holds has come since. */
	left = orders->signal || orders->aborting || tally->broken ? after.entries - after.dead : 0;

	add_count(&summary, died, "dead");
	add_count(&summary, expired, "expired");
	add_count(&summary, displaced, "displaced");
	add_count(&summary, after.cancelled - before->cancelled, "cancelled");
	add_count(&summary, after.flushed - before->flushed, "flushed");
	add_count(&summary, left, "left");
	tell("%llu done%.*s", tally->done, (int)summary.len, summary.data ?: "");
	buffer_clear(&summary);
	return died || expired || displaced || left ? STATUS_NO : STATUS_YES;
}

/* @before is NULL without --drain. */
static int finish(const struct kshelf_queue_stats *before)
{
	int status = tally->died ? STATUS_NO : STATUS_YES;

	if (shows_progress())
		add_progress('\n');
	tell_write_errors();
	if (before)
		status = summarize(before);
	flush_outlets();
	if (orders->interrupt)
		die_of(orders->interrupt);
	return tally->broken || orders->aborting ? STATUS_ERROR : status;
}

static int queue_work(const struct args *args)
{
	struct supervisor supervisor = {
		.keeper_name = "kshelf-slot",
		.relays_helpers = true,
		.finished_fd = -1,
		.vital_fds = { given(args, OPT(RESULT)) ? 0 : STDOUT_FILENO, STDERR_FILENO },
	};
	bool drains = given(args, OPT(DRAIN));
	struct kshelf_queue_stats before;
	int keeper_status, status;

	if (args->value[OPT_JOBS] > MAX_JOBS)
		die("--jobs: at most %d", MAX_JOBS);
	tally = prepare_jobs(args, &queue, &supervisor);
	queue = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_READ);
	if (drains) {
		check(&queue, kshelf_queue_stats(queue.queue, &before));
		supervisor.finished_fd = (int)check(&queue, kshelf_queue_watch(queue.queue, 0));
	}

	open_outlets(label(&queue));
	if (isatty(STDERR_FILENO)) {
		outlet_of(STDERR_FILENO)->has_progress = true;
		supervisor.show_progress = show_progress;
	}
	open_orders(value_or(args, OPT_JOBS, 1), ORDERS_PATIENT);
	keeper_status = supervise(&supervisor);
	status = finish(drains ? &before : NULL);
	return keeper_status ?: status;
}

const struct command queue_work_command = {
	.group = "queue", .name = "work", .operands = "NAME -- COMMAND...",
	.summary = "Run a command on each entry, and retry those that fail",
	.details = "COMMAND gets the value on stdin, or in place of each argument that is {},\n"
		   "and KSHELF_ID, KSHELF_TENANT and KSHELF_ATTEMPT. Exit 0 ends the entry.\n"
		   "SIGTERM lets the running jobs finish, and a second one ends them. The\n"
		   "status is 1 if a job died, or with --drain if any was lost or is left.",
	.example = "kshelf queue work jobs --jobs 4 --drain -- gzip -- {}",
	.run = queue_work, .min_operands = 1, .max_operands = 1, .runs_program = true,
	.options = ATTEMPT_OPTIONS | OPT(JOBS) | OPT(DRAIN) | OPT(ARG) | OPT(RETRY_DELAY) |
		   OPT(FATAL) | OPT(RESULT) | OPT(TAG),
};
