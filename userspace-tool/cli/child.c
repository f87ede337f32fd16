// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "child.h"

/* Besides a copy of the arguments, which execvp() makes for a script without a #! line. */
#define STACK_SIZE	(64 * 1024UL)
#define STACK_ALIGNMENT	16

struct launch {
	const struct child *child;
	pid_t parent;
	int error;
};

static bool prepare(const struct launch *launch)
{
	const struct child *child = launch->child;
	sigset_t none;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != launch->parent)
		return false;
	if (setpgid(0, child->group))
		return false;
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (child->streams[fd] != fd && dup2(child->streams[fd], fd) < 0)
			return false;
	}
	sigemptyset(&none);
	return !sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Runs in the parent's memory, while the parent sleeps. */
static int become_program(void *argument)
{
	struct launch *launch = argument;

	if (prepare(launch))
		execvp(launch->child->argv[0], launch->child->argv);
	launch->error = errno;
	return STATUS_CANNOT_RUN;
}

static size_t stack_size(char *const *argv)
{
	size_t size = STACK_SIZE;

	while (*argv++)
		size += sizeof(*argv);
	return size - size % STACK_ALIGNMENT;
}

/* A fork() would copy page tables for nothing, and posix_spawn() cannot set a death signal. */
pid_t start_child(const struct child *child)
{
	struct launch launch = { .child = child, .parent = getpid() };
	size_t size = stack_size(child->argv);
	char *stack = must(malloc(size));
	pid_t pid = clone(become_program, stack + size, CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);

	if (pid < 0)
		launch.error = errno;
	else if (launch.error)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	free(stack);
	return launch.error ? -launch.error : pid;
}

int exit_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) :
					STATUS_SIGNAL_BASE + WTERMSIG(wait_status);
}
