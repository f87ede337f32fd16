// SPDX-License-Identifier: GPL-2.0-only
/* cache memo: one caller claims the key and runs the command, and the others get its output. */
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache.h"
#include "child.h"
#include "commands.h"
#include "object.h"
#include "output.h"

struct memo {
	struct object object;
	struct kshelf_cache_op claim;	/* its token is 0 while none is held */
	bool too_large;			/* the output is being passed through */
	size_t len;
	/* Held back until the end, so that a slow reader keeps no other caller waiting. */
	char output[KSHELF_MAX_VALUE + 1];
};

static int on_claim(struct memo *memo, unsigned int code, struct kshelf_cache_reply *reply)
{
	struct kshelf_cache_op op = memo->claim;

	if (!op.token)
		return -ESTALE;
	op.code = code;
	op.value = KSHELF_PTR(memo->output);
	op.len = code == KSHELF_CACHE_FILL ? memo->len : 0;
	return (int)kshelf_cache_op_ex(memo->object.cache, &op, reply, NULL);
}

static void abandon(struct memo *memo)
{
	on_claim(memo, KSHELF_CACHE_ABANDON, NULL);
	memo->claim.token = 0;
}

static void write_output(struct memo *memo)
{
	if (write_fully(STDOUT_FILENO, (struct bytes){ memo->output, memo->len }) < memo->len)
		die("cannot write to standard output: %m");
	memo->len = 0;
}

/* Returns false at the end of the output. */
static bool read_output(struct memo *memo, int fd)
{
	ssize_t ret = read(fd, memo->output + memo->len, sizeof(memo->output) - memo->len);

	if (ret < 0)
		die("cannot read the command's output: %m");
	memo->len += ret;
	if (memo->len > KSHELF_MAX_VALUE && !memo->too_large) {
		say("%s: not cached: the output is longer than %d bytes", label(&memo->object),
		    KSHELF_MAX_VALUE);
		memo->too_large = true;
		abandon(memo);
	}
	if (memo->too_large)
		write_output(memo);
	return ret;
}

/* Renews the claim until the child has exited and its output has ended. Returns its status. */
static int follow(struct memo *memo, pid_t pid, int output, int signals)
{
	struct pollfd fds[] = {
		{ .fd = output, .events = POLLIN },
		{ .fd = signals, .events = POLLIN },
	};
	uint64_t renew_at = 0;
	int wait_status = 0;

	while (fds[0].fd >= 0 || fds[1].fd >= 0) {
		uint64_t now = clock_ns(CLOCK_BOOTTIME);

		/* If the claim is lost, the fill will say so. */
		if (now >= renew_at) {
			on_claim(memo, KSHELF_CACHE_EXTEND, NULL);
			renew_at = now + memo->claim.lease_ns / RENEWALS_PER_LEASE;
		}
		poll_until(fds, ARRAY_SIZE(fds), renew_at);
		if (fds[0].revents && !read_output(memo, output))
			fds[0].fd = -1;
		if (next_signal(signals) && waitpid(pid, &wait_status, WNOHANG) == pid)
			fds[1].fd = -1;
	}
	return exit_status(wait_status);
}

static int run(struct memo *memo, char **argv)
{
	static const int no_others[] = { 0 };
	int signals = watch_signals(no_others), output[2];
	struct child child = { .argv = argv, .stdin_fd = STDIN_FILENO };
	pid_t pid;

	if (pipe2(output, O_CLOEXEC))
		die("cannot make a pipe: %m");
	child.stdout_fd = output[1];
	pid = start_child(&child);
	close(output[1]);
	if (pid > 0)
		return follow(memo, pid, output[0], signals);
	say("cannot run '%s': %s", argv[0], strerror(-pid));
	return pid == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* The caller gets its output whether or not this works. */
static void fill(struct memo *memo)
{
	struct kshelf_cache_reply reply = { 0 };
	int ret = on_claim(memo, KSHELF_CACHE_FILL, &reply);

	/* ESTALE: the key was set, deleted or taken over, so the output may be out of date. */
	if (ret < 0 && ret != -ESTALE)
		say("%s: not cached: %s", label(&memo->object),
		    explain(&memo->object, ret, reply.outcome.limit));
}

/* Returns true if this caller must run the command, and false with the cached output. */
static bool claim(struct memo *memo, uint64_t wait_ns)
{
	struct kshelf_io io = { .buf = memo->output, .size = KSHELF_MAX_VALUE, .wait_ns = wait_ns };
	struct kshelf_cache_reply reply = { 0 };
	ssize_t ret = kshelf_cache_op_ex(memo->object.cache, &memo->claim, &reply, &io);

	if (ret == -EAGAIN || ret == -ETIMEDOUT)
		die("%s: another caller is still running the command, and --wait is over",
		    label(&memo->object));
	if (ret < 0)
		fail(&memo->object, (int)ret, reply.outcome.limit);
	memo->len = ret;
	memo->claim.token = reply.token;
	return reply.token;
}

static int cache_memo(const struct args *args)
{
	int status = STATUS_YES;
	static struct memo memo;

	memo.claim = key_op(KSHELF_CACHE_CLAIM, args->operands[1]);
	memo.claim.lease_ns = value_or(args, OPT_LEASE, DEFAULT_LEASE_NS);
	memo.claim.ttl_ns = args->value[OPT_TTL];
	memo.object = open_object(args->operands[0], KSHELF_CACHE, KSHELF_READ | KSHELF_WRITE);
	if (claim(&memo, value_or(args, OPT_WAIT, KSHELF_FOREVER))) {
		status = run(&memo, args->program);
		if (status == STATUS_YES)
			fill(&memo);
		abandon(&memo);
	}
	write_output(&memo);
	return status;
}

const struct command cache_memo_command = {
	.group = "cache", .name = "memo", .operands = "NAME KEY --ttl D -- COMMAND...",
	.summary = "Run a command once for all callers, and cache its output",
	.details = "The others wait for it, for ever unless --wait is given.\n"
		   "The status is COMMAND's, or 125 to 127 for an error of memo's own.",
	.example = "kshelf cache memo pages usage --ttl 5m -- du -s /srv",
	.run = cache_memo, .min_operands = 2, .max_operands = 2, .runs_program = true,
	.failure_status = STATUS_OWN_ERROR,
	.options = OPT(WAIT) | OPT(LEASE), .required = OPT(TTL),
};
