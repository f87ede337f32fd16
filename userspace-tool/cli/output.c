// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "output.h"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ };
static struct sigaction usual_actions[ARRAY_SIZE(fatal_signals)];
static volatile sig_atomic_t deferred;

int value_ending(const struct args *args, bool several)
{
	if (given(args, OPT(NULL)))
		return '\0';
	return several || isatty(STDOUT_FILENO) ? '\n' : EOF;
}

void print_value(FILE *to, struct bytes value, int ending)
{
	fwrite_unlocked(value.data, 1, value.len, to);
	if (ending != EOF)
		putc_unlocked(ending, to);
}

/* printf() would cost more than the push whose id this prints. */
void print_number(FILE *to, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	while (count)
		putc_unlocked(digits[--count], to);
}

void flush_stdout(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
}

size_t write_fully(int fd, struct bytes bytes)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };
	size_t done = 0;

	while (done < bytes.len) {
		ssize_t ret;

		if (deferred) {
			errno = EINTR;
			break;
		}
		ret = write(fd, bytes.data + done, bytes.len - done);
		if (ret >= 0)
			done += ret;
		else if (errno == EAGAIN)
			poll(&writable, 1, -1);
		else
			break;
	}
	return done;
}

static void note_signal(int number)
{
	deferred = number;
}

void defer_signals(void)
{
	const struct sigaction note = { .sa_handler = note_signal };

	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &usual_actions[i]);
		if (usual_actions[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &note, NULL);
	}
}

void deliver_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &usual_actions[i], NULL);
	/* The error of the write that caused these says more than death by the signal would. */
	if (deferred && deferred != SIGPIPE && deferred != SIGXFSZ)
		raise(deferred);
	deferred = 0;
}

bool signal_deferred(void)
{
	return deferred;
}
