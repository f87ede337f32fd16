// SPDX-License-Identifier: GPL-2.0-only
#include <sys/prctl.h>
#include <sys/wait.h>

#include "child.h"
#include "keeper.h"
#include "process.h"

#define PROGRESS_NS	(200 * KSHELF_MSEC)

/* Children with no slot that must live: retired keepers, and any from before the exec. */
static pid_t *bystanders;
static size_t nr_bystanders;
static int keeper_status;

static void add_bystander(pid_t pid)
{
	bystanders = grow(bystanders, nr_bystanders, sizeof(*bystanders));
	bystanders[nr_bystanders++] = pid;
}

static pid_t *find_bystander(pid_t pid)
{
	for (size_t i = 0; i < nr_bystanders; i++) {
		if (bystanders[i] == pid)
			return &bystanders[i];
	}
	return NULL;
}

static void add_inherited_children(void)
{
	struct tree tree = list_tree(NULL);
	const struct process *member;

	for_each_member(member, tree)
		add_bystander(member->pid);
	free(tree.members);
}

static struct slot *find_slot(pid_t keeper)
{
	for (size_t i = 0; i < orders->nr_slots; i++) {
		if (orders->slots[i].keeper == keeper)
			return &orders->slots[i];
	}
	return NULL;
}

static bool is_accounted_for(pid_t pid)
{
	return find_slot(pid) || find_bystander(pid);
}

/* The kernel has already passed the entry or the claim on, so there is no time for grace. */
static void kill_strays(void)
{
	struct tree tree = stop_tree(is_accounted_for);

	signal_tree(tree, SIGKILL);
	free(tree.members);
}

static void vacate(struct slot *slot)
{
	slot->keeper = 0;
	slot->busy = false;
	slot->retired = false;
}

/* Whoever kills the pid that holds a job means the worker, so the other keepers end too. */
static void bury_keeper(struct slot *slot, int status)
{
	pid_t pid = slot->keeper;

	vacate(slot);
	if (!status)
		return;
	kill_strays();
	if (WIFSIGNALED(status))
		tell("process %d, which runs the command, died of signal %d", pid, WTERMSIG(status));
	keeper_status = exit_status(status);
	order_abort();
}

static void reap(void)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		pid_t *bystander = find_bystander(pid);
		struct slot *slot = find_slot(pid);

		/* A keeper that stayed stopped would lose its lease while its command ran on. */
		if (slot && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else if (slot)
			bury_keeper(slot, status);
		else if (bystander && !WIFSTOPPED(status))
			*bystander = bystanders[--nr_bystanders];
	}
}

static void start_keeper(const struct supervisor *supervisor, struct slot *slot)
{
	pid_t pid = fork();

	if (!pid)
		become_keeper(supervisor, slot);
	if (pid > 0) {
		slot->keeper = pid;
		return;
	}
	tell("cannot fork: %m");
	order_abort();
}

/* Returns whether any slot has a keeper. */
static bool staff_slots(const struct supervisor *supervisor)
{
	bool any = false;

	for (struct slot *slot = orders->slots; slot < orders->slots + orders->nr_slots; slot++) {
		if (slot->retired) {
			add_bystander(slot->keeper);
			vacate(slot);
		}
		if (!slot->keeper && !orders->stopping)
			start_keeper(supervisor, slot);
		any |= slot->keeper != 0;
	}
	return any;
}

static void check_vital_fds(const struct supervisor *supervisor)
{
	for (size_t i = 0; i < NR_OUTLETS; i++) {
		if (supervisor->vital_fds[i])
			abort_if_closed(supervisor->vital_fds[i]);
	}
}

static void wait_for_news(const struct supervisor *supervisor, uint64_t deadline)
{
	struct pollfd fds[1 + 2 * NR_OUTLETS] = {
		{ .fd = orders->stopping ? -1 : supervisor->finished_fd, .events = POLLIN },
	};
	struct pollfd *vital = fds + 1, *outlets = vital + NR_OUTLETS;

	for (size_t i = 0; i < NR_OUTLETS; i++)
		vital[i].fd = orders->aborting ? -1 : supervisor->vital_fds[i] ?: -1;
	watch_outlets(outlets);
	poll_until(fds, ARRAY_SIZE(fds), deadline);

	if (fds[0].revents)
		order_stop();
	if (vital[0].revents || vital[1].revents)
		check_vital_fds(supervisor);
	serve_outlets(outlets);
}

int supervise(const struct supervisor *supervisor)
{
	uint64_t progress_at = supervisor->show_progress ? 0 : KSHELF_FOREVER;

	if (has_children())
		add_inherited_children();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	check_vital_fds(supervisor);
	for (;;) {
		heed_signals();
		reap();
		if (!staff_slots(supervisor))
			return keeper_status;
		if (supervisor->show_progress && boot_time() >= progress_at) {
			supervisor->show_progress();
			progress_at = boot_time() + PROGRESS_NS;
		}
		wait_for_news(supervisor, progress_at);
	}
}

void tell_write_errors(void)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		int error = orders->write_errors[fd];

		if (error)
			tell("cannot write to standard %s: %s",
			     fd == STDOUT_FILENO ? "output" : "error",
			     error == ETIMEDOUT ? "nothing is reading it" : strerror(error));
	}
}
