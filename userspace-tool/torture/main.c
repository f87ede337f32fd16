// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: torture SEED SECONDS
 *
 * Runs as root in the project's VM, in rounds. In each, workers of three users
 * race random calls while this process signals, stops, kills and replaces them.
 * Then all are killed, what they left is audited and removed, and the module is
 * reloaded, every other time with tight budgets.
 *
 * The seed decides each process's choices, but not how they interleave.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "torture.h"

#define LONGEST_ROUND_MS	10000
/* How long a run may go on for an activity that has not succeeded yet. */
#define OVERTIME_MS		60000
/* After this, something is stuck. */
#define GRACE_SECONDS		240

#define TIGHT_BUDGETS "user_bytes=3000000 total_bytes=4000000 user_objects=6 total_objects=9"

static const uid_t users[] = { 0, 0, ALICE, ALICE, ALICE, BOB, BOB };
/* Each leads a process group, which its children are in. */
static pid_t workers[ARRAY_SIZE(users)];

static const struct activity events[] = {
	{ .name = "signal" },		{ .name = "stop" },
	{ .name = "kill" },		{ .name = "object audited" },
	{ .name = "budget back at 0" },	{ .name = "reload" },
	{ .name = "wait interrupted" }, {}
};

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / KSHELF_MSEC;
}

static void start_worker(size_t slot)
{
	unsigned int seed = random();
	pid_t child = fork();

	require(child >= 0);
	setpgid(child, 0);
	if (!child)
		work(users[slot], seed);
	workers[slot] = child;
}

static void kill_worker(size_t slot)
{
	pid_t group = workers[slot];
	int status;

	kill(-group, SIGKILL);
	workers[slot] = 0;
	while (waitpid(-group, &status, 0) > 0)
		if (status && WTERMSIG(status) != SIGKILL && !any_violation())
			violation("a worker ended with wait status %#x", status);
}

static void disturb(size_t slot)
{
	pid_t group = workers[slot];

	if (one_in(25)) {
		kill_worker(slot);
		start_worker(slot);
		tally("kill", true);
	} else if (one_in(20)) {
		tally("stop", !kill(-group, SIGSTOP));
		usleep(below(30000));
		kill(-group, SIGCONT);
	} else {
		tally("signal", !kill(-group, one_in(4) ? SIGUSR2 : SIGUSR1));
	}
}

static void race(uint64_t duration_ms)
{
	uint64_t end = now_ms() + duration_ms;

	for (size_t slot = 0; slot < ARRAY_SIZE(workers); slot++)
		start_worker(slot);
	while (now_ms() < end && !any_violation()) {
		usleep(below(8000));
		disturb(below(ARRAY_SIZE(workers)));
	}
	for (size_t slot = 0; slot < ARRAY_SIZE(workers); slot++)
		kill_worker(slot);
}

static void run_command(const char *command)
{
	if (system(command))
		violation("failed: %s", command);
}

/* The module goes in whichever gap a visitor leaves between its objects. */
static void unload(void)
{
	unsigned int seed = random();
	pid_t visitor = fork();
	int status;

	require(visitor >= 0);
	if (!visitor)
		visit_until_unloaded(seed);
	usleep(50000);
	while (syscall(SYS_delete_module, "kshelf", O_NONBLOCK)) {
		require(errno == EWOULDBLOCK);
		kill(visitor, SIGUSR1);
		usleep(1000);
	}
	require(waitpid(visitor, &status, 0) == visitor && !status);
}

static void clear_and_reload(bool tight)
{
	audit_objects();
	run_command("remove-objects");
	audit_budget(ALICE);
	audit_budget(BOB);
	unload();
	run_command(tight ? "load-kshelf " TIGHT_BUDGETS : "load-kshelf");
	tally("reload", true);
}

static void give_up(int signal)
{
	static const char message[] = "torture: a process is stuck\n";

	_exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

static void set_up(unsigned int seconds)
{
	tally_init();
	tally_expect(queue_kind.operations);
	tally_expect(cache_kind.operations);
	tally_expect(control_activities);
	tally_expect(worker_activities);
	tally_expect(events);
	spoil_init();

	/* Workers inherit these: one signal ends a wait, and the other restarts it. */
	catch_signal(SIGUSR1, 0);
	catch_signal(SIGUSR2, SA_RESTART);
	signal(SIGALRM, give_up);
	alarm(seconds + GRACE_SECONDS);
	require(!prctl(PR_SET_CHILD_SUBREAPER, 1));
}

static unsigned int parse(const char *name, const char *text, unsigned int least)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	if (end == text || *end || number < least || number > INT_MAX)
		errx(2, "the %s must be a number from %u to %d, not '%s'", name, least, INT_MAX,
		     text);
	return number;
}

int main(int argc, char **argv)
{
	unsigned int seed, seconds;
	bool more = true, tight = false;
	uint64_t end;

	if (argc != 3)
		errx(2, "usage: torture SEED SECONDS");
	seed = parse("seed", argv[1], 0);
	seconds = parse("duration", argv[2], 1);
	setlinebuf(stdout);
	printf("Torture with seed %u for %u s\n", seed, seconds);
	srandom(seed);
	set_up(seconds);

	end = now_ms() + seconds * 1000ULL;
	while (more) {
		race(MIN(LONGEST_ROUND_MS, seconds * 500ULL));
		if (any_violation())
			return 1;
		more = now_ms() < end + (tally_missing() ? OVERTIME_MS : 0);
		tight = more && !tight;
		clear_and_reload(tight);
	}

	tally_print();
	if (tally_missing())
		errx(1, "'%s' never succeeded", tally_missing());
	printf("\nNo invariant was broken.\n");
	return 0;
}
