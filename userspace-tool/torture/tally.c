// SPDX-License-Identifier: GPL-2.0-only
/* What every process has done, what it got back, and whether that was allowed. */
#include <err.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "torture.h"

#define MAX_LINES	80
#define MAX_ERRNO	150

struct line {
	const char *name;
	atomic_ulong tried;
	atomic_ulong succeeded;
};

static struct {
	struct line lines[MAX_LINES];	/* named before the first fork */
	size_t count;
	atomic_ulong errors[MAX_ERRNO];
	atomic_bool violated;
} *shared;

enum cause { UNDOCUMENTED, STATE, ARGUMENT };

/* The errors of <linux/kshelf.h>, by whether a valid call can meet them. */
static const enum cause causes[MAX_ERRNO] = {
	[E2BIG] = ARGUMENT,	[EFAULT] = ARGUMENT,	[EINVAL] = ARGUMENT,
	[ENOTTY] = ARGUMENT,	[ERANGE] = ARGUMENT,

	[EACCES] = STATE,	[EAGAIN] = STATE,	[EBUSY] = STATE,
	[EDOM] = STATE,		[EDQUOT] = STATE,	[EEXIST] = STATE,
	[EIDRM] = STATE,	[EINTR] = STATE,	[EMSGSIZE] = STATE,
	[ENOBUFS] = STATE,	[ENOENT] = STATE,	[ENOMEM] = STATE,
	[ENOSPC] = STATE,	[ENOTEMPTY] = STATE,	[EOVERFLOW] = STATE,
	[EPERM] = STATE,	[EPIPE] = STATE,	[EPROTOTYPE] = STATE,
	[ESTALE] = STATE,	[ETIMEDOUT] = STATE,	[ECANCELED] = STATE,
};

void tally_init(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED)
		err(2, "mmap");
}

void tally_expect(const struct activity *table)
{
	for (; table->name; table++) {
		require(shared->count < MAX_LINES);
		shared->lines[shared->count++].name = table->name;
	}
}

void tally(const char *name, bool succeeded)
{
	for (size_t i = 0; i < shared->count; i++) {
		struct line *line = &shared->lines[i];

		if (!strcmp(line->name, name)) {
			line->tried++;
			line->succeeded += succeeded;
			return;
		}
	}
	violation("the report has no line for %s", name);
}

const char *tally_missing(void)
{
	for (size_t i = 0; i < shared->count; i++)
		if (!shared->lines[i].succeeded)
			return shared->lines[i].name;
	return NULL;
}

void tally_print(void)
{
	printf("%-24s %10s %10s\n", "ACTIVITY", "TRIED", "SUCCEEDED");
	for (size_t i = 0; i < shared->count; i++)
		printf("%-24s %10lu %10lu\n", shared->lines[i].name, shared->lines[i].tried,
		       shared->lines[i].succeeded);
	printf("\n%-24s %10s\n", "ERROR", "SEEN");
	for (int error = 0; error < MAX_ERRNO; error++)
		if (causes[error])
			printf("%-24s %10lu\n", strerrorname_np(error), shared->errors[error]);
}

bool any_violation(void)
{
	return shared->violated;
}

void violation(const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "torture: as uid %u: %s\n", getuid(), message);
	shared->violated = true;
	exit(1);
}

int judge(const char *what, enum validity validity, int result)
{
	enum cause cause = result < 0 && result > -MAX_ERRNO ? causes[-result] : UNDOCUMENTED;

	if (validity == MALFORMED && result >= 0)
		violation("%s: a malformed call succeeded", what);
	if (result >= 0)
		return result;
	if (cause == UNDOCUMENTED)
		violation("%s: undocumented error %d", what, -result);
	if (cause == ARGUMENT && validity == VALID)
		violation("%s: a valid call got %s", what, strerrorname_np(-result));
	shared->errors[-result]++;
	if (result == -EINTR)
		tally("wait interrupted", true);
	return result;
}

/* Counts @activity, which must not have succeeded without its rights. */
void judge_success(const struct activity *activity, const struct handle *handle, int result)
{
	if (result >= 0 && activity->rights & ~handle->is.rights)
		violation("%s succeeded with rights %#x", activity->name, handle->is.rights);
	tally(activity->name, result >= 0);
}
