// SPDX-License-Identifier: GPL-2.0-only
#include <stdatomic.h>
#include <unistd.h>

#include "signals.h"

#define REMINDER_NS	(10 * KSHELF_MSEC)
#define MOMENT_NS	(100 * KSHELF_MSEC)

/* The supervisor cannot work without these, even if its caller ignored them. */
#define NEEDED		(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGWAKE))
/* With the last two caught, a write fails with an error instead. */
#define WANTED		(SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) | \
			 SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) | \
			 SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ))

static atomic_uint caught;
static uint32_t unheeded;
static timer_t reminder;

static uint32_t bit_of(int number)
{
	return number < NR_SIGNALS ? SIGNAL_BIT(number) : 0;
}

static void set_reminder(uint64_t first_ns)
{
	const struct itimerspec times = {
		.it_value.tv_nsec = (long)first_ns, .it_interval.tv_nsec = REMINDER_NS,
	};

	timer_settime(reminder, 0, &times, NULL);
}

static void note_signal(int number)
{
	int error = errno;

	caught |= bit_of(number) ?: SIGNAL_BIT(SIGWAKE);
	set_reminder(REMINDER_NS);
	errno = error;
}

static void catch_signal(int number)
{
	const struct sigaction action = { .sa_handler = note_signal };

	sigaction(number, &action, NULL);
}

static void make_reminder(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGWAKE };

	if (timer_create(CLOCK_MONOTONIC, &event, &reminder))
		die("cannot make a timer: %m");
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

void catch_signals(uint32_t keep_ignored)
{
	sigset_t blocked;

	make_reminder();
	for (int number = 1; number < NSIG; number++) {
		bool ignored = is_ignored(number);
		uint32_t bit = bit_of(number);

		if (ignored)
			unheeded |= bit & ~NEEDED;
		/* An exec resets a signal that is caught, but not one that is ignored. */
		if (ignored ? !(bit & keep_ignored) : bit & (NEEDED | WANTED))
			catch_signal(number);
	}

	/* The terminal must never stop a process that has a lease to renew. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTTIN);
	sigaddset(&blocked, SIGTTOU);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

void catch_signals_after_fork(void)
{
	make_reminder();
	caught = 0;
}

uint32_t take_signals(void)
{
	if (!caught)
		return 0;
	set_reminder(0);
	return atomic_exchange(&caught, 0) & ~unheeded;
}

void die_of(int number)
{
	signal(number, SIG_DFL);
	raise(number);
	_exit(STATUS_SIGNAL_BASE + number);
}

void stop_self(void)
{
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	catch_signal(SIGTSTP);
}

void interrupt_soon(void)
{
	caught |= SIGNAL_BIT(SIGWAKE);
	set_reminder(MOMENT_NS);
}

void poll_until(struct pollfd *fds, size_t count, uint64_t deadline)
{
	uint64_t left = caught || !deadline ? 0 : time_left(deadline, boot_time());
	uint64_t ms = left / KSHELF_MSEC + !!(left % KSHELF_MSEC);

	if (poll(fds, count, (int)least(ms, INT32_MAX)) < 0 && errno != EINTR)
		die("cannot poll: %m");
}

void doze(uint64_t ns)
{
	struct timespec left = { .tv_sec = ns / KSHELF_SEC, .tv_nsec = ns % KSHELF_SEC };

	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
}
