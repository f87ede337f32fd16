// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "keeper.h"

static const struct supervisor *plan;
static bool found_stopped;

bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

static bool is_dismissed(void)
{
	heed_signals();
	return orders->stopping || supervisor_is_gone();
}

bool may_start(void)
{
	found_stopped = supervisor_is_stopped();
	return !found_stopped && !is_dismissed();
}

/* Returns false if the keeper is to end. */
static bool await_turn(void)
{
	while (!is_dismissed()) {
		if (!found_stopped && !orders->suspended)
			return true;
		found_stopped = supervisor_is_stopped();
		if (found_stopped)
			poll_until(NULL, 0, KSHELF_FOREVER);
	}
	return false;
}

static void replace_with_null(int fd)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || dup2(null, fd) < 0)
		_exit(STATUS_YES);
	close(null);
}

/* Nobody may have to wait for this process: not for a handle, a lock, a pipe or a mount. */
static void let_go_of_files(void)
{
	const int kept[] = { plan->relays[0].fd, plan->relays[1].fd, outlet_lock_fd() };
	int last = STDERR_FILENO;

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		last = kept[i] > last ? kept[i] : last;
	for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
		if (fd != kept[0] && fd != kept[1] && fd != kept[2])
			close(fd);
	}
	closefrom(last + 1);
	replace_with_null(STDIN_FILENO);
	if (chdir("/"))
		_exit(STATUS_YES);
}

static void reap_helpers(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
}

/* Until there are no helpers, or until @is_over(). Signals for the supervisor do not count here. */
static void tend_helpers(bool (*is_over)(void))
{
	for (;;) {
		take_signals();
		reap_helpers();
		if (!has_children() || is_over())
			return;
		pump_relays(plan->relays, KSHELF_FOREVER);
	}
}

static bool is_needless(void)
{
	return supervisor_is_gone() && !any_relay_is_open(plan->relays);
}

static void flush_relays(void)
{
	for (size_t i = 0; i < NR_RELAYS; i++) {
		relay_catch_up(&plan->relays[i]);
		relay_flush(&plan->relays[i]);
	}
	flush_outlets();
}

/*
 * A success has left helpers. Nothing would tell them from the next command's processes, so
 * another keeper takes the slot. This one reads their output, lest SIGPIPE kill them.
 */
static noreturn void retire(struct slot *slot)
{
	prctl(PR_SET_NAME, "kshelf-helpers");
	setpgid(0, 0);
	let_go_of_files();
	for (size_t i = 0; i < NR_RELAYS; i++) {
		plan->relays[i].by_line = true;
		plan->relays[i].ends_line = true;
	}
	slot->retired = true;
	announce();

	if (plan->relays_helpers) {
		tend_helpers(supervisor_is_gone);
		if (!supervisor_is_gone())
			flush_relays();
	}
	replace_with_null(STDOUT_FILENO);
	replace_with_null(STDERR_FILENO);
	tend_helpers(is_needless);
	_exit(STATUS_YES);
}

void become_keeper(const struct supervisor *supervisor, struct slot *slot)
{
	plan = supervisor;
	catch_signals_after_fork();
	forget_outlets();
	prctl(PR_SET_NAME, plan->keeper_name);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || prctl(PR_SET_PDEATHSIG, SIGWAKE))
		die("cannot become a subreaper: %m");
	/*
	 * In a group of its own, it outlives a kill of the supervisor's. In the shared one, it
	 * learns which signals the terminal has sent to the command.
	 */
	setpgid(0, orders->shared_group);

	while (await_turn()) {
		for (size_t i = 0; i < NR_RELAYS; i++)
			plan->relays[i] = (struct relay){ .fd = -1 };
		plan->serve(slot);
		slot->busy = false;
		flush_relays();
		if (has_children())
			retire(slot);
		for (size_t i = 0; i < NR_RELAYS; i++)
			relay_close(&plan->relays[i]);
	}
	_exit(STATUS_YES);
}
