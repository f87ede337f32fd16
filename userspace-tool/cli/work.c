// SPDX-License-Identifier: GPL-2.0-only
/* queue work: one process that reserves entries and runs a child for each. */
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"
#include "commands.h"
#include "object.h"
#include "output.h"

#define MAX_JOBS		4096
#define DEFAULT_RETRY_DELAY_NS	KSHELF_SEC
#define MAX_DOUBLED_DELAY_NS	(86400 * KSHELF_SEC)
/* From SIGTERM to SIGKILL. */
#define GRACE_NS		(5 * KSHELF_SEC)
/* No event tells that another worker has acked the last job, or that progress is due. */
#define TICK_NS			(200 * KSHELF_MSEC)

enum fate {
	RUNNING,
	TIMED_OUT,
	INTERRUPTED,
	LEASE_LOST,
};

struct job {
	pid_t pid;		/* 0 if the slot is free */
	enum fate fate;
	struct kshelf_queue_reply delivery;
	uint64_t renew_at;
	uint64_t signal_at;
};

struct worker {
	const struct args *args;
	struct object object;
	char *label;
	uint64_t lease_ns;
	char **argv;
	int signals;

	struct job *jobs;
	pid_t *groups;		/* of each job, for the guard */
	size_t slots;
	size_t running;

	bool stopping;		/* takes no more jobs */
	bool broken;		/* because the command cannot be started */
	int interrupt;		/* or because of this signal */
	uint64_t done, failed, died;
	uint64_t progress_at;	/* KSHELF_FOREVER unless on a terminal */
};

static char value[KSHELF_MAX_VALUE + 1];

static uint64_t now(void)
{
	return clock_ns(CLOCK_BOOTTIME);
}

static uint64_t next_renewal(const struct worker *worker)
{
	return now() + worker->lease_ns / RENEWALS_PER_LEASE;
}

static struct kshelf_queue_stats stats_of(const struct worker *worker)
{
	struct kshelf_queue_stats stats;

	check(&worker->object, kshelf_queue_stats(worker->object.queue, &stats));
	return stats;
}

/* The cursor goes back to the margin, so that other output replaces the line. */
static void show_progress(struct worker *worker, char ending)
{
	struct kshelf_queue_stats stats = stats_of(worker);

	fprintf(stderr, "\033[K%" PRIu64 " done, %zu running, %llu waiting, %" PRIu64 " failed, %"
		PRIu64 " dead%c", worker->done, worker->running, stats.ready + stats.delayed,
		worker->failed, worker->died, ending);
	worker->progress_at = now() + TICK_NS;
}

static void tell(const struct worker *worker, const struct job *job, char *news)
{
	if (worker->progress_at != KSHELF_FOREVER)
		fputs("\033[K", stderr);
	say("%s: job %llu %s", worker->label, job->delivery.id, news);
	free(news);
}

/* Returns the reply's flags, or -ESTALE if the job is no longer this worker's. */
static int act(const struct worker *worker, const struct job *job, struct kshelf_queue_op op)
{
	struct kshelf_queue_reply reply;
	ssize_t ret;

	op.id = job->delivery.id;
	op.token = job->delivery.token;
	ret = kshelf_queue_op_ex(worker->object.queue, &op, &reply, NULL);
	if (ret == -ESTALE) {
		tell(worker, job, text_of("outlived its lease and went back to the queue"));
		return -ESTALE;
	}
	check(&worker->object, ret);
	return (int)reply.flags;
}

static void release_untried(const struct worker *worker, const struct job *job)
{
	act(worker, job, (struct kshelf_queue_op){
		.code = KSHELF_QUEUE_RELEASE, .flags = KSHELF_RELEASE_UNTRIED,
	});
}

static uint64_t retry_delay(const struct worker *worker, uint32_t attempts)
{
	uint64_t delay = value_or(worker->args, OPT_RETRY_DELAY, DEFAULT_RETRY_DELAY_NS);

	for (; attempts > 1 && delay && delay < MAX_DOUBLED_DELAY_NS; attempts--)
		delay = least(2 * delay, MAX_DOUBLED_DELAY_NS);
	return delay;
}

static void release_failed(struct worker *worker, const struct job *job, int status)
{
	uint32_t attempts = job->delivery.attempts;
	int flags = act(worker, job, (struct kshelf_queue_op){
		.code = KSHELF_QUEUE_RELEASE,
		.status = status,
		.delay_ns = retry_delay(worker, attempts),
	});
	bool died = flags > 0 && (flags & KSHELF_REPLY_DIED);

	worker->failed++;
	worker->died += died;
	tell(worker, job, text_of("%s with status %d on attempt %u%s",
				  job->fate == TIMED_OUT ? "timed out" : "failed", status, attempts,
				  died ? " and is dead" : ""));
}

static void finish(struct worker *worker, struct job *job, int status)
{
	/* What a stopped job has started must not run beside its next attempt. */
	if (job->fate != RUNNING)
		kill(-job->pid, SIGKILL);
	worker->groups[job - worker->jobs] = 0;
	job->pid = 0;
	worker->running--;

	if (job->fate == LEASE_LOST)
		return;
	if (job->fate == INTERRUPTED)
		release_untried(worker, job);
	else if (job->fate == TIMED_OUT || status)
		release_failed(worker, job, job->fate == TIMED_OUT ? STATUS_TIMED_OUT : status);
	else if (act(worker, job, (struct kshelf_queue_op){ .code = KSHELF_QUEUE_ACK }) >= 0)
		worker->done++;
}

static void reap(struct worker *worker)
{
	int wait_status;
	pid_t pid;

	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
		for (size_t i = 0; i < worker->slots; i++) {
			if (worker->jobs[i].pid == pid)
				finish(worker, &worker->jobs[i], exit_status(wait_status));
		}
	}
}

/* Asks the job to end, and insists if it has been asked before. */
static void stop_job(struct job *job, enum fate fate, int number)
{
	bool first = job->fate == RUNNING;

	kill(-job->pid, first ? number : SIGKILL);
	kill(-job->pid, SIGCONT);
	job->signal_at = now() + GRACE_NS;
	if (first || fate == LEASE_LOST)
		job->fate = fate;
}

static void take_signals(struct worker *worker)
{
	int number;

	while ((number = next_signal(worker->signals))) {
		if (number == SIGCHLD)
			continue;
		worker->stopping = true;
		if (number == SIGTERM)
			continue;
		/* The terminal's signals do not reach the jobs' own process groups. */
		worker->interrupt = number;
		reap(worker);
		for (size_t i = 0; i < worker->slots; i++) {
			if (worker->jobs[i].pid)
				stop_job(&worker->jobs[i], INTERRUPTED, number);
		}
	}
}

static void renew(const struct worker *worker, struct job *job)
{
	const struct kshelf_queue_op extend = {
		.code = KSHELF_QUEUE_EXTEND, .lease_ns = worker->lease_ns,
	};

	job->renew_at = next_renewal(worker);
	if (act(worker, job, extend) < 0) {
		job->renew_at = KSHELF_FOREVER;
		stop_job(job, LEASE_LOST, SIGKILL);
	}
}

/* Renews leases and enforces the timeout. Returns when it is next needed. */
static uint64_t tend_jobs(struct worker *worker)
{
	uint64_t next = KSHELF_FOREVER, time = now();

	for (struct job *job = worker->jobs; job < worker->jobs + worker->slots; job++) {
		if (!job->pid)
			continue;
		if (time >= job->renew_at)
			renew(worker, job);
		if (time >= job->signal_at)
			stop_job(job, TIMED_OUT, SIGTERM);
		next = least(next, least(job->renew_at, job->signal_at));
	}
	return next;
}

static void export_number(const char *name, uint64_t number)
{
	char *text = text_of("%" PRIu64, number);

	if (setenv(name, text, 1))
		must(NULL);
	free(text);
}

/* Standard input is a file in memory, so that a child that does not read it blocks nobody. */
static pid_t launch(struct worker *worker, const struct job *job, size_t len)
{
	struct bytes input = { value, given(worker->args, OPT(ARG)) ? 0 : len };
	const struct child child = {
		.argv = worker->argv,
		.stdin_fd = memfd_create("kshelf-job", MFD_CLOEXEC),
		.stdout_fd = STDOUT_FILENO,
		.group = &worker->groups[job - worker->jobs],
	};
	pid_t pid;

	if (child.stdin_fd < 0)
		return -errno;
	export_number("KSHELF_ID", job->delivery.id);
	export_number("KSHELF_TENANT", job->delivery.tenant);
	export_number("KSHELF_ATTEMPT", job->delivery.attempts);
	if (write_fully(child.stdin_fd, input) < input.len || lseek(child.stdin_fd, 0, SEEK_SET))
		pid = -errno;
	else
		pid = start_child(&child);
	close(child.stdin_fd);
	return pid;
}

static void start_job(struct worker *worker, struct job *job, size_t len)
{
	bool as_arg = given(worker->args, OPT(ARG));
	pid_t pid = -E2BIG;

	job->fate = RUNNING;
	job->renew_at = next_renewal(worker);
	value[len] = '\0';
	if (!as_arg || strlen(value) == len)
		pid = launch(worker, job, len);

	if (pid > 0) {
		job->pid = pid;
		job->signal_at = time_after(now(), worker->args->value[OPT_TIMEOUT] ?:
						   KSHELF_FOREVER);
		worker->running++;
	} else if (as_arg && pid == -E2BIG) {
		/* The entry's fault: left untried, it would stop every worker in turn. */
		tell(worker, job, text_of("cannot be an argument: it is too long or holds a NUL"));
		release_failed(worker, job, STATUS_CANNOT_RUN);
	} else {
		release_untried(worker, job);
		tell(worker, job, text_of("stays queued: cannot run '%s': %s", worker->argv[0],
					  strerror(-pid)));
		worker->stopping = true;
		worker->broken = true;
	}
}

static bool has_room(const struct worker *worker)
{
	return !worker->stopping && worker->running < worker->slots;
}

static bool nothing_is_left(const struct worker *worker)
{
	struct kshelf_queue_stats stats = stats_of(worker);

	return stats.entries == stats.dead;
}

/* One at a time, so that signals and leases are seen to between any two. */
static void take_job(struct worker *worker)
{
	struct job *job = worker->jobs;
	ssize_t len;

	while (job->pid)
		job++;
	len = kshelf_queue_reserve(worker->object.queue, value, KSHELF_MAX_VALUE, worker->lease_ns,
				   0, &job->delivery);
	if (len == -EPIPE)
		worker->stopping = true;
	else if (len != -EAGAIN)
		start_job(worker, job, check(&worker->object, len));
	else if (given(worker->args, OPT(DRAIN)) && !worker->running)
		worker->stopping = nothing_is_left(worker);
}

static void wait_for_news(struct worker *worker, uint64_t deadline)
{
	struct pollfd fds[] = {
		{ .fd = worker->signals, .events = POLLIN },
		{ .fd = kshelf_fd(worker->object.handle), .events = POLLIN },
	};

	if (given(worker->args, OPT(DRAIN)) && !worker->running)
		deadline = least(deadline, now() + TICK_NS);
	if (now() >= worker->progress_at)
		show_progress(worker, '\r');
	poll_until(fds, has_room(worker) ? 2 : 1, least(deadline, worker->progress_at));
}

static char **make_argv(const struct args *args)
{
	size_t count = 0;
	char **argv;

	while (args->program[count])
		count++;
	argv = must(calloc(count + 2, sizeof(*argv)));
	memcpy(argv, args->program, count * sizeof(*argv));
	argv[count] = given(args, OPT(ARG)) ? value : NULL;
	return argv;
}

static void set_up(struct worker *worker, const struct args *args)
{
	static const int stop_signals[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT, 0 };

	if (args->value[OPT_JOBS] > MAX_JOBS)
		die("--jobs: at most %d", MAX_JOBS);
	worker->args = args;
	worker->slots = value_or(args, OPT_JOBS, 1);
	worker->lease_ns = value_or(args, OPT_LEASE, DEFAULT_LEASE_NS);
	worker->progress_at = isatty(STDERR_FILENO) ? 0 : KSHELF_FOREVER;
	worker->argv = make_argv(args);
	worker->jobs = must(calloc(worker->slots, sizeof(*worker->jobs)));
	worker->signals = watch_signals(stop_signals);
	worker->groups = start_guard(worker->slots);
	worker->object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_READ);
	worker->label = label(&worker->object);
}

/* So that a shell loop around this command ends too. */
static void die_of(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static int queue_work(const struct args *args)
{
	static struct worker worker;

	set_up(&worker, args);
	for (;;) {
		take_signals(&worker);
		reap(&worker);
		if (has_room(&worker))
			take_job(&worker);
		if (worker.stopping && !worker.running)
			break;
		wait_for_news(&worker, tend_jobs(&worker));
	}
	dismiss_guard();
	if (worker.progress_at != KSHELF_FOREVER)
		show_progress(&worker, '\n');
	if (worker.interrupt)
		die_of(worker.interrupt);
	if (worker.broken)
		return STATUS_ERROR;
	return worker.died ? STATUS_NO : STATUS_YES;
}

const struct command queue_work_command = {
	.group = "queue", .name = "work", .operands = "NAME -- COMMAND...",
	.summary = "Run a command on each entry, and retry those that fail",
	.details = "COMMAND gets the value on stdin, and KSHELF_ID, KSHELF_TENANT and\n"
		   "KSHELF_ATTEMPT. Exit 0 removes the entry. SIGTERM lets the running\n"
		   "jobs finish. The status is 1 if a job died.",
	.example = "kshelf queue work jobs --jobs 4 --drain --arg -- gzip",
	.run = queue_work, .min_operands = 1, .max_operands = 1, .runs_program = true,
	.options = OPT(JOBS) | OPT(DRAIN) | OPT(ARG) | OPT(LEASE) | OPT(TIMEOUT) |
		   OPT(RETRY_DELAY),
};
