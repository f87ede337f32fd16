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

char *spell_u64(char *end, uint64_t number)
{
	do {
		*--end = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	return end;
}

void print_number(FILE *to, uint64_t number)
{
	char digits[MAX_DIGITS], *end = digits + sizeof(digits);

	for (const char *digit = spell_u64(end, number); digit < end; digit++)
		putc_unlocked(*digit, to);
}

void flush_stdout(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
}

/* One write(), which waits even if @fd is non-blocking. */
static ssize_t write_some(int fd, const char *data, size_t len)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };
	ssize_t ret;

	while ((ret = write(fd, data, len)) < 0 && errno == EAGAIN) {
		if (poll(&writable, 1, -1) < 0)
			break;
	}
	return ret;
}

size_t write_fully(int fd, struct bytes bytes)
{
	size_t done = 0;

	while (done < bytes.len) {
		ssize_t ret;

		if (deferred) {
			errno = EINTR;
			break;
		}
		ret = write_some(fd, bytes.data + done, bytes.len - done);
		if (ret >= 0)
			done += ret;
		else if (errno != EINTR)
			break;
	}
	return done;
}

/* Unlike write_fully(), it still tries after a deferred signal, so that a last message gets out. */
static ssize_t write_stream(void *cookie, const char *data, size_t len)
{
	size_t done = 0;

	while (done < len) {
		ssize_t ret = write_some(*(int *)cookie, data + done, len - done);

		if (ret >= 0)
			done += ret;
		else if (errno != EINTR || deferred)
			break;
	}
	return (ssize_t)done;
}

void open_streams(void)
{
	const cookie_io_functions_t functions = { .write = write_stream };
	static int out = STDOUT_FILENO, err = STDERR_FILENO;

	stdout = must(fopencookie(&out, "w", functions));
	stderr = must(fopencookie(&err, "w", functions));
	if (isatty(STDOUT_FILENO))
		setlinebuf(stdout);
	setvbuf(stderr, NULL, _IONBF, 0);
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
