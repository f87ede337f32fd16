// SPDX-License-Identifier: GPL-2.0-only
/* Child processes, signals, users and time. */
#include <grp.h>
#include <sys/wait.h>
#include <time.h>

#include "harness.h"

static pid_t children[64];
static bool forked;
static volatile unsigned int *signals_caught;

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * KSHELF_SEC + now.tv_nsec;
}

void sleep_ns(uint64_t duration)
{
	struct timespec left = { (time_t)(duration / KSHELF_SEC), (long)(duration % KSHELF_SEC) };

	while (clock_nanosleep(CLOCK_BOOTTIME, 0, &left, &left) == EINTR)
		;
}

static pid_t *slot_of(pid_t child)
{
	size_t i = 0;

	while (children[i] != child)
		expect_true(++i < ARRAY_SIZE(children));
	return &children[i];
}

pid_t start_child(void)
{
	pid_t *slot = slot_of(0);
	pid_t child = fork();

	expect_true(child >= 0);
	*slot = child;
	if (!child) {
		forked = true;
		/* cmocka's handler would go on with the suite in the child. */
		signal(SIGSEGV, SIG_DFL);
	}
	return child;
}

pid_t end_child(void)
{
	_exit(0);
}

bool is_child(void)
{
	return forked;
}

static int reap(pid_t child)
{
	int status;

	expect(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
	*slot_of(child) = 0;
	return status;
}

void join(pid_t child)
{
	expect(reap(child), 0);
}

void kill_child(pid_t child)
{
	expect(kill(child, SIGKILL), 0);
	reap(child);
}

void kill_children(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		if (children[i])
			kill_child(children[i]);
	}
}

char process_state(pid_t pid)
{
	const char *after_name;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	after_name = strrchr(read_file(path), ')');
	expect_true(after_name);
	return after_name[2];
}

static void count_signal(int number)
{
	++*signals_caught;
}

volatile unsigned int *catch_signal(int flags)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = flags };

	signals_caught = new_pages(PAGE);
	expect(sigaction(SIGUSR1, &action, NULL), 0);
	return signals_caught;
}

void become(uid_t user)
{
	const gid_t group = KSHELF_GROUP;

	/* The saved uid stays root's, which is the way back. */
	expect(setresuid(ROOT, ROOT, ROOT), 0);
	expect(setgroups(user != ROOT && user != OUTSIDER, &group), 0);
	expect(setresgid(user, user, user), 0);
	expect(setresuid(user, user, ROOT), 0);
}
