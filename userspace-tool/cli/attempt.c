// SPDX-License-Identifier: GPL-2.0-only
/*
 * A keeper is a subreaper, so a process that loses its parent becomes the keeper's child, whatever
 * group or session it has made. The tree is therefore gone just when the keeper has no children.
 * The keeper renews the lease until then.
 */
#include <sys/wait.h>

#include "attempt.h"
#include "child.h"
#include "orders.h"
#include "process.h"

#define DEFAULT_LEASE_NS	(30 * KSHELF_SEC)
#define DEFAULT_GRACE_NS	(5 * KSHELF_SEC)
/* So that one late renewal does not lose a lease. */
#define RENEWALS_PER_LEASE	3
/* Between looks at what sends no signal. */
#define CHECK_NS		KSHELF_SEC
/* For a filter that the command's output goes through, as in >(tee log). */
#define SETTLE_NS		(250 * KSHELF_MSEC)
/* For a program that catches Ctrl-Z to put the terminal back. */
#define CTRL_Z_NS		(100 * KSHELF_MSEC)
/* Of SIGKILL, before a process that outlives them is reported. */
#define QUIET_KILLS		5

enum phase {
	RUNNING,
	SETTLING,	/* it has succeeded, and a helper still has its output open */
	SIGNALLED,	/* the tree has had a signal that the supervisor got */
	TERMINATED,	/* it has had SIGTERM */
	KILLED,
};

struct run {
	struct attempt *attempt;
	pid_t leader;		/* 0 once it is reaped */
	bool exit_is_news;
	bool tree_is_gone;
	bool wants_terminal;

	enum phase phase;
	uint64_t phase_ends_at;
	unsigned int kills;
	unsigned int passed[NR_SIGNALS];	/* as in the orders */

	uint64_t renew_at;
	uint64_t check_at;
	unsigned int changes;	/* of the orders, at the last check */
	uint64_t attended_at;	/* when the supervisor was last seen to run */
	uint64_t suspended_at;	/* 0 unless the tree is stopped along with it */
};

void take_attempt_options(struct attempt *attempt, const struct args *args)
{
	attempt->lease_ns = value_or(args, OPT_LEASE, DEFAULT_LEASE_NS);
	attempt->timeout_ns = args->value[OPT_TIMEOUT] ?: KSHELF_FOREVER;
	attempt->grace_ns = value_or(args, OPT_GRACE, DEFAULT_GRACE_NS);
}

const char *verdict_text(enum verdict verdict)
{
	switch (verdict) {
	case TIMED_OUT:
		return "timed out";
	case WANTED_TERMINAL:
		return "stopped for the terminal, which it cannot have, and failed";
	case LEASE_LOST:
		return "lost its lease and was ended";
	default:
		return "failed";
	}
}

/* The first cause stands. */
static void decide(struct run *run, enum verdict verdict)
{
	if (run->attempt->verdict == UNDECIDED)
		run->attempt->verdict = verdict;
}

static void enter(struct run *run, enum phase phase, uint64_t duration)
{
	run->phase = phase;
	run->phase_ends_at = time_after(boot_time(), duration);
}

/* A stopped process acts on a signal only once it is continued. */
static void let_go(struct tree tree)
{
	signal_tree(tree, SIGCONT);
	free(tree.members);
}

static void kill_tree(struct run *run)
{
	struct tree tree = stop_tree(NULL);

	signal_tree(tree, SIGKILL);
	if (++run->kills == QUIET_KILLS && tree.count)
		tell("waiting for process %d, which cannot be killed", tree.members[0].pid);
	free(tree.members);
	run->suspended_at = 0;
	enter(run, KILLED, CHECK_NS);
}

static void terminate_tree(struct run *run)
{
	struct tree tree = stop_tree(NULL);

	signal_tree(tree, SIGTERM);
	let_go(tree);
	enter(run, TERMINATED, run->attempt->grace_ns);
}

static void end_for(struct run *run, enum verdict verdict)
{
	decide(run, verdict);
	if (run->phase == RUNNING && !run->tree_is_gone)
		terminate_tree(run);
}

static void pass_signal(struct run *run, int number)
{
	pid_t has_it = reached_shared_group(number) ? orders->shared_group : 0;
	struct tree tree = stop_tree(NULL);
	const struct process *member;

	for_each_member(member, tree) {
		if (member->group != has_it)
			signal_process(member, number);
	}
	let_go(tree);

	decide(run, INTERRUPTED);
	if (run->phase == RUNNING)
		enter(run, number == SIGTERM ? TERMINATED : SIGNALLED, run->attempt->grace_ns);
}

/* Such as a shell's background jobs. The others may be cleaning up, and keep their time. */
static void terminate_those_ignoring(int number)
{
	struct tree tree = stop_tree(NULL);
	const struct process *member;

	for_each_member(member, tree) {
		if (member->ignored & SIGNAL_BIT(number))
			signal_process(member, SIGTERM);
	}
	let_go(tree);
}

static bool is_terminal_stop(int number)
{
	return number == SIGTTIN || number == SIGTTOU;
}

static void reap(struct run *run)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (WIFSTOPPED(status)) {
			run->wants_terminal |= is_terminal_stop(WSTOPSIG(status));
		} else if (pid == run->leader) {
			run->attempt->status = exit_status(status);
			run->leader = 0;
			run->exit_is_news = true;
		}
	}
	run->tree_is_gone = pid < 0;
}

/* Only its parent is told that a process has stopped, and that can be deep in the tree. */
static void look_for_terminal_stops(struct run *run)
{
	struct tree tree = list_tree(NULL);
	const struct process *member;

	for_each_member(member, tree)
		run->wants_terminal |= is_terminal_stop(member->stop_signal);
	free(tree.members);
}

static uint64_t renewal_interval(const struct run *run)
{
	return run->attempt->lease_ns / RENEWALS_PER_LEASE;
}

static void lose_lease(struct run *run)
{
	decide(run, LEASE_LOST);
	if (run->phase != SETTLING && run->phase != KILLED)
		kill_tree(run);
}

/* The call waits while the object is frozen, and the timeout must run on. */
static void renew(struct run *run)
{
	uint64_t time = boot_time();
	int ret;

	interrupt_soon();
	ret = run->attempt->renew(run->attempt);
	if (ret == -EINTR)
		return;
	run->renew_at = ret ? KSHELF_FOREVER : time + renewal_interval(run);
	if (ret)
		lose_lease(run);
}

static void suspend(struct run *run)
{
	if (orders->shared_group) {
		doze(CTRL_Z_NS);
		/* Then a kill of the stopped group leaves the keeper to end the rest. */
		setpgid(0, 0);
	}
	free(stop_tree(NULL).members);
	run->suspended_at = boot_time();
}

static void resume(struct run *run)
{
	renew(run);
	if (run->phase == KILLED)
		return;
	if (orders->shared_group)
		setpgid(0, orders->shared_group);
	run->phase_ends_at = time_after(run->phase_ends_at, boot_time() - run->suspended_at);
	run->suspended_at = 0;
	let_go(list_tree(NULL));
}

/* The tree stops with the supervisor, and is killed if that stays away for a whole lease. */
static void follow_supervisor(struct run *run)
{
	if (run->phase == SETTLING || run->phase == KILLED)
		return;
	if (!supervisor_is_stopped()) {
		run->attended_at = boot_time();
		if (run->suspended_at)
			resume(run);
	} else if (boot_time() - run->attended_at >= run->attempt->lease_ns) {
		lose_lease(run);
	} else if (!run->suspended_at) {
		suspend(run);
	}
}

static void plan_check(struct run *run)
{
	run->changes = orders->changes;
	run->check_at = boot_time() + least(renewal_interval(run), CHECK_NS);
}

static void check_if_due(struct run *run)
{
	if (boot_time() < run->check_at && run->changes == orders->changes && !run->suspended_at)
		return;
	plan_check(run);
	follow_supervisor(run);
	if (orders->has_terminal && run->phase == RUNNING && !run->suspended_at)
		look_for_terminal_stops(run);
}

static void obey_orders(struct run *run)
{
	for (int number = 1; number < NR_SIGNALS; number++) {
		unsigned int count = orders->passed[number];

		if (count == run->passed[number])
			continue;
		run->passed[number] = count;
		if (number != SIGUSR1 && number != SIGUSR2)
			pass_signal(run, number);
		else if (run->leader)
			kill(run->leader, number);
	}
	if (orders->aborting)
		end_for(run, INTERRUPTED);
	if (supervisor_is_gone())
		end_for(run, ORPHANED);
}

static void note_exit(struct run *run)
{
	/* A service manager may signal the command itself, as it signals the supervisor. */
	bool signalled = orders->signal &&
			 run->attempt->status == STATUS_SIGNAL_BASE + orders->signal;

	run->exit_is_news = false;
	if (run->phase == SIGNALLED && !run->tree_is_gone)
		terminate_those_ignoring(orders->interrupt);
	end_for(run, signalled ? INTERRUPTED : FAILED);
}

static void end_phase(struct run *run)
{
	if (run->phase == RUNNING)
		end_for(run, TIMED_OUT);
	else if (run->phase == SIGNALLED)
		terminate_tree(run);
	else
		kill_tree(run);
}

static void advance(struct run *run)
{
	obey_orders(run);
	if (run->exit_is_news)
		note_exit(run);
	if (run->wants_terminal)
		end_for(run, WANTED_TERMINAL);
	if (!run->tree_is_gone && boot_time() >= run->phase_ends_at)
		end_phase(run);
}

static bool has_succeeded(const struct run *run)
{
	return !run->leader && !run->attempt->status;
}

static bool has_settled(const struct run *run)
{
	return !any_relay_is_open(run->attempt->relays) || boot_time() >= run->phase_ends_at;
}

/* Returns false once the attempt is over. */
static bool step(struct run *run)
{
	/* A signal that killed the leader must be known before the leader is judged. */
	do
		reap(run);
	while (heed_signals() & SIGNAL_BIT(SIGCHLD));

	if (has_succeeded(run) && run->tree_is_gone)
		return false;
	if (has_succeeded(run) && run->phase == RUNNING && !run->suspended_at)
		enter(run, SETTLING, SETTLE_NS);
	if (!run->tree_is_gone) {
		if (boot_time() >= run->renew_at)
			renew(run);
		check_if_due(run);
	}
	if (run->phase == SETTLING)
		return !has_settled(run);
	if (run->suspended_at && !run->tree_is_gone)
		return true;
	/* It succeeded just as it was suspended, and has now been resumed. */
	if (has_succeeded(run) && run->phase == RUNNING)
		return true;
	advance(run);
	return !run->tree_is_gone;
}

static uint64_t next_deadline(const struct run *run)
{
	return least(least(run->renew_at, run->check_at),
		     run->suspended_at ? KSHELF_FOREVER : run->phase_ends_at);
}

static pid_t start(struct attempt *attempt)
{
	int out = relay_open(&attempt->relays[0], STDOUT_FILENO);
	int err = relay_open(&attempt->relays[1], STDERR_FILENO);
	const struct child child = {
		.argv = attempt->argv,
		.streams = { attempt->input, out, err },
		.group = orders->shared_group,
	};
	pid_t pid;

	if (out < 0 || err < 0)
		pid = out < 0 ? out : err;
	else
		pid = start_child(&child);
	if (out > STDERR_FILENO)
		close(out);
	if (err > STDERR_FILENO)
		close(err);
	return pid;
}

static void conclude(const struct run *run)
{
	struct attempt *attempt = run->attempt;

	for (size_t i = 0; i < NR_RELAYS; i++)
		relay_catch_up(&attempt->relays[i]);
	if (has_succeeded(run))
		attempt->verdict = SUCCEEDED;
	else if (attempt->verdict == TIMED_OUT)
		attempt->status = STATUS_TIMED_OUT;
	else if (attempt->verdict == WANTED_TERMINAL)
		attempt->status = STATUS_SIGNAL_BASE + SIGTTIN;
}

int run_attempt(struct attempt *attempt)
{
	struct run run = { .attempt = attempt, .attended_at = boot_time() };

	attempt->verdict = UNDECIDED;
	run.renew_at = run.attended_at + renewal_interval(&run);
	/* The other signals stop the keeper, so none of them has come before this attempt. */
	run.passed[SIGUSR1] = orders->passed[SIGUSR1];
	run.passed[SIGUSR2] = orders->passed[SIGUSR2];
	plan_check(&run);
	run.leader = start(attempt);
	if (run.leader < 0)
		return run.leader;

	enter(&run, RUNNING, attempt->timeout_ns);
	while (step(&run))
		pump_relays(attempt->relays, next_deadline(&run));
	conclude(&run);
	return 0;
}
