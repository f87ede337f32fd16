// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"

static sigset_t original_mask;
static pid_t guard;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

int watch_signals(const int *others)
{
	sigset_t watched;
	int fd;

	/* An inherited SIG_IGN would discard the children's statuses. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (; *others; others++) {
		if (!is_ignored(*others))
			sigaddset(&watched, *others);
	}
	sigprocmask(SIG_BLOCK, &watched, &original_mask);
	fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		die("cannot watch for signals: %m");
	return fd;
}

int next_signal(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

/* Returns only on failure, with errno set. */
static void become(const struct child *child, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		return;
	if (child->group) {
		if (setpgid(0, 0))
			return;
		*child->group = getpid();
	}
	if (dup2(child->stdin_fd, STDIN_FILENO) < 0 || dup2(child->stdout_fd, STDOUT_FILENO) < 0)
		return;
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	execvp(child->argv[0], child->argv);
}

pid_t start_child(const struct child *child)
{
	pid_t pid, parent = getpid();
	int errors[2], error;

	if (pipe2(errors, O_CLOEXEC))
		return -errno;
	pid = fork();
	if (!pid) {
		become(child, parent);
		error = errno;
		_exit(write(errors[1], &error, sizeof(error)) < 0 ? STATUS_OWN_ERROR :
								    STATUS_CANNOT_RUN);
	}
	if (pid < 0)
		pid = -errno;
	close(errors[1]);
	if (pid > 0 && read(errors[0], &error, sizeof(error)) == sizeof(error)) {
		if (child->group)
			*child->group = 0;
		waitpid(pid, NULL, 0);
		pid = -error;
	}
	close(errors[0]);
	return pid;
}

int exit_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) :
					STATUS_SIGNAL_BASE + WTERMSIG(wait_status);
}

void poll_until(struct pollfd *fds, size_t count, uint64_t deadline)
{
	uint64_t left = time_left(deadline, clock_ns(CLOCK_BOOTTIME));
	uint64_t ms = left / KSHELF_MSEC + !!(left % KSHELF_MSEC);

	if (poll(fds, count, (int)least(ms, INT32_MAX)) < 0 && errno != EINTR)
		die("cannot poll: %m");
}

/* PR_SET_PDEATHSIG reaches only a child, not what that has started in turn. */
static noreturn void stand_guard(int lifeline, const pid_t *groups, size_t count)
{
	char byte;

	setsid();
	prctl(PR_SET_NAME, "kshelf-guard");
	if (read(lifeline, &byte, 1))
		_exit(STATUS_ERROR);
	for (size_t i = 0; i < count; i++) {
		if (groups[i] > 0)
			kill(-groups[i], SIGKILL);
	}
	_exit(STATUS_YES);
}

pid_t *start_guard(size_t count)
{
	pid_t *groups = mmap(NULL, count * sizeof(*groups), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int lifeline[2];

	if (groups == MAP_FAILED || pipe2(lifeline, O_CLOEXEC))
		die("cannot prepare to run jobs: %m");
	guard = fork();
	if (guard < 0)
		die("cannot fork: %m");
	if (!guard) {
		close(lifeline[1]);
		stand_guard(lifeline[0], groups, count);
	}
	close(lifeline[0]);
	return groups;
}

void dismiss_guard(void)
{
	/* If it has been reaped, its pid may be another's. */
	if (waitpid(guard, NULL, WNOHANG))
		return;
	kill(guard, SIGKILL);
	waitpid(guard, NULL, 0);
}
