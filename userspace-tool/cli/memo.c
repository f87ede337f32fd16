// SPDX-License-Identifier: GPL-2.0-only
/* memo and cache memo: one caller claims the key and runs the command, and all get its output. */
#include <sys/stat.h>

#include "cache.h"
#include "commands.h"
#include "keeper.h"
#include "memo_key.h"
#include "output.h"

#define OWN_CACHE	"memo"
#define MEMO_OPTIONS	(ATTEMPT_OPTIONS | OPT(WAIT) | OPT(FORCE))
#define MEMO_OPTION_HELP {								\
	[OPT_TTL] = "keep the output for this long, or 'forever'",			\
	[OPT_WAIT] = "wait up to this long for another caller's run (forever)",		\
	[OPT_TIMEOUT] = "end and fail a command that runs for longer",			\
	[OPT_FORCE] = "run it even if its output is cached",				\
}
#define RIGHTS		(KSHELF_READ | KSHELF_WRITE)
/* The status until the keeper has one. */
#define NO_STATUS	(-1)

static struct {
	struct object cache;
	struct kshelf_cache_op claim;	/* its token is 0 while none is held */
	uint64_t wait_until;
	uint64_t renewed_at;
	struct attempt attempt;
	atomic_int *status;		/* shared with the supervisor */
	char value[KSHELF_MAX_VALUE];
} memo;

static struct kshelf_cache_op on_claim(unsigned int code)
{
	struct kshelf_cache_op op = memo.claim;

	op.code = code;
	op.flags = 0;
	return op;
}

/* It waits out a freeze, whatever signals come. */
static int end_claim(struct kshelf_cache_op op, struct kshelf_cache_reply *reply)
{
	ssize_t ret;

	if (!op.token)
		return -ESTALE;
	while ((ret = kshelf_cache_op_ex(memo.cache.cache, &op, reply, NULL)) == -EINTR)
		heed_signals();
	return (int)ret;
}

/* With a @status, those who wait share it. Without, one of them takes over. */
static void abandon(int status)
{
	struct kshelf_cache_op op = on_claim(KSHELF_CACHE_ABANDON);

	op.flags = status ? KSHELF_SHARE_FAILURE : 0;
	op.delta = status;
	end_claim(op, NULL);
}

/* The caller gets its output whether or not this works. */
static void fill(const struct relay *output)
{
	struct kshelf_cache_op op = on_claim(KSHELF_CACHE_FILL);
	struct kshelf_cache_reply reply = { 0 };
	int ret;

	if (!output->captures) {
		tell("not cached: the output is longer than %d bytes", KSHELF_MAX_VALUE);
		abandon(0);
		return;
	}
	op.value = KSHELF_PTR(output->held.data);
	op.len = output->held.len;
	ret = end_claim(op, &reply);
	/* ESTALE: the key was set, deleted or taken over, so the output may be out of date. */
	if (ret >= 0 || ret == -ESTALE)
		return;
	tell("not cached: %s", explain(&memo.cache, ret, reply.outcome.limit));
	abandon(0);
}

/* A claim that ends within its lease was revoked by a write, and the caller still wants its run. */
static int renew(struct attempt *attempt)
{
	struct kshelf_cache_op op = on_claim(KSHELF_CACHE_EXTEND);
	bool lapsed = boot_time() - memo.renewed_at >= op.lease_ns;
	int ret;

	if (!op.token)
		return 0;
	ret = (int)kshelf_cache_op_ex(memo.cache.cache, &op, NULL, NULL);
	if (ret == -EINTR || (ret == -ESTALE && lapsed))
		return ret;
	if (ret)
		memo.claim.token = 0;
	memo.renewed_at = boot_time();
	return 0;
}

/* A pipe can be non-blocking, and a helper would keep its reader waiting. */
static bool needs_relay(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

static int conclude(struct attempt *attempt)
{
	switch (attempt->verdict) {
	case SUCCEEDED:
		fill(&attempt->relays[0]);
		break;
	case INTERRUPTED:
	case ORPHANED:
		abandon(0);
		break;
	case LEASE_LOST:
		abandon(0);
		tell("the command %s", verdict_text(LEASE_LOST));
		return STATUS_OWN_ERROR;
	default:
		abandon(attempt->status);
		if (attempt->verdict != FAILED)
			tell("the command %s", verdict_text(attempt->verdict));
	}
	return attempt->status;
}

/*
 * The output is held back until it is cached, so that a reader who leaves early does not spoil the
 * run for the others. A terminal gets it at once, since it may be a question.
 */
static int run_command(struct attempt *attempt)
{
	int ret;

	attempt->relays[0].outlet = outlet_of(STDOUT_FILENO);
	attempt->relays[0].captures = true;
	attempt->relays[0].echoes = isatty(STDOUT_FILENO);
	if (needs_relay(STDERR_FILENO))
		attempt->relays[1].outlet = outlet_of(STDERR_FILENO);
	ret = run_attempt(attempt);
	if (!ret)
		return conclude(attempt);

	abandon(0);
	tell("cannot run '%s': %s", escaped(bytes_of(attempt->argv[0])), strerror(-ret));
	return ret == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int explain_no_claim(int error, const struct kshelf_cache_reply *reply)
{
	if (error == -ECANCELED) {
		/* A library's caller can report any number, and it must not pass for a success. */
		tell("the run that this call waited for failed with status %lld", reply->sum);
		return reply->sum > 0 && reply->sum <= UINT8_MAX ? (int)reply->sum : STATUS_NO;
	}
	if (error == -EAGAIN || error == -ETIMEDOUT)
		tell("another caller is still running the command, and --wait is over");
	else
		tell("%s", explain(&memo.cache, error, reply->outcome.limit));
	return STATUS_OWN_ERROR;
}

static void serve_memo(struct slot *slot)
{
	struct kshelf_io io = {
		.buf = memo.value,
		.size = sizeof(memo.value),
		.wait_ns = time_left(memo.wait_until, boot_time()),
	};
	struct kshelf_cache_reply reply = { 0 };
	ssize_t ret;

	memo.claim.token = 0;
	ret = kshelf_cache_op_ex(memo.cache.cache, &memo.claim, &reply, &io);
	if (ret == -EINTR)
		return;
	memo.claim.token = reply.token;
	memo.renewed_at = boot_time();

	if (ret < 0) {
		*memo.status = explain_no_claim((int)ret, &reply);
	} else if (!reply.token) {
		outlet_add(outlet_of(STDOUT_FILENO), &memo, (struct bytes){ memo.value, ret });
		*memo.status = STATUS_YES;
	} else if (may_start()) {
		*memo.status = run_command(&memo.attempt);
	} else {
		abandon(0);
		return;
	}
	order_stop();
}

/* It ends as the command alone would have: by the signal that ended that, or by SIGPIPE. */
static int finish(int status)
{
	bool reader_left = orders->write_errors[STDOUT_FILENO] == EPIPE;

	if (!reader_left)
		tell_write_errors();
	flush_outlets();
	if (orders->interrupt &&
	    (status == NO_STATUS || status > STATUS_SIGNAL_BASE || orders->aborting))
		die_of(orders->interrupt);
	if (reader_left)
		die_of(SIGPIPE);
	return status == NO_STATUS || orders->aborting ? STATUS_OWN_ERROR : status;
}

static int supervise_miss(const struct args *args, const char *key)
{
	const struct supervisor supervisor = {
		.serve = serve_memo,
		.keeper_name = keeper_name_for(&memo.cache, key),
		.relays = memo.attempt.relays,
		.finished_fd = -1,
	};

	if (has_ancestor_named(supervisor.keeper_name))
		die("%s: the command asks for its own key, '%s', and would wait for itself for ever",
		    label(&memo.cache), key);
	memo.attempt.argv = args->program;
	memo.attempt.input = STDIN_FILENO;
	memo.attempt.renew = renew;
	take_attempt_options(&memo.attempt, args);
	memo.claim.flags = KSHELF_SHARE_FAILURE | (given(args, OPT(FORCE)) ? KSHELF_CLAIM_FORCE : 0);
	memo.claim.lease_ns = memo.attempt.lease_ns;
	memo.claim.ttl_ns = args->value[OPT_TTL];
	memo.wait_until = time_after(boot_time(), value_or(args, OPT_WAIT, KSHELF_FOREVER));
	memo.status = shared_memory(sizeof(*memo.status));
	*memo.status = NO_STATUS;

	open_outlets(label(&memo.cache));
	open_orders(1, ORDERS_SHARE_TERMINAL);
	supervise(&supervisor);
	return finish(*memo.status);
}

/*
 * A hit should not pay for a keeper, and a get that missed would count twice with the keeper's
 * claim. A touch for a version that no value has counts as nothing, and changes nothing.
 */
static bool is_present(const char *key)
{
	struct kshelf_cache_op op = key_op(KSHELF_CACHE_TOUCH, key);

	op.flags = KSHELF_IF_VERSION;
	op.version = UINT64_MAX;
	return kshelf_cache_op_ex(memo.cache.cache, &op, NULL, NULL) == -ESTALE;
}

static int memoize(const struct args *args, const char *key)
{
	ssize_t len = -ENOENT;

	memo.claim = key_op(KSHELF_CACHE_CLAIM, key);
	if (!given(args, OPT(FORCE)) && is_present(key))
		len = kshelf_cache_get(memo.cache.cache, key, strlen(key), memo.value,
				       sizeof(memo.value));
	if (len < 0)
		return supervise_miss(args, key);
	if (write_fully(STDOUT_FILENO, (struct bytes){ memo.value, len }) < (size_t)len)
		die("cannot write to standard output: %m");
	return STATUS_YES;
}

static int cache_memo(const struct args *args)
{
	memo.cache = open_object(args->operands[0], KSHELF_CACHE, RIGHTS);
	return memoize(args, args->operands[1]);
}

static int memo_program(const struct args *args)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE, .kind = KSHELF_CACHE, .rights = RIGHTS,
	};
	char *key = key_of_command(args);
	int ret = try_open(&memo.cache, OWN_CACHE, &request);

	if (ret)
		open_failure(&memo.cache, &request, ret);
	return memoize(args, key);
}

const struct command cache_memo_command = {
	.group = "cache", .name = "memo", .operands = "NAME KEY --ttl D -- COMMAND...",
	.summary = "Run a command once for all callers, and cache its output",
	.details = "The others wait for it, for ever unless --wait is given, and share its\n"
		   "failure. The status is COMMAND's, 124 after --timeout, or 125 to 127 for\n"
		   "an error of memo's own.",
	.example = "kshelf cache memo pages usage --ttl 5m -- du -s /srv",
	.run = cache_memo, .min_operands = 2, .max_operands = 2, .runs_program = true,
	.failure_status = STATUS_OWN_ERROR,
	.options = MEMO_OPTIONS, .required = OPT(TTL),
	.option_help = MEMO_OPTION_HELP,
};

const struct command memo_program_command = {
	.name = "memo", .operands = "--ttl D -- COMMAND...",
	.summary = "Run a command, or print what it printed a while ago",
	.details = "This is 'cache memo' on your cache 'memo', which is made if it is missing.\n"
		   "The key is COMMAND's words and the working directory, but not its input.",
	.example = "kshelf memo --ttl 5m --env KUBECONFIG -- kubectl get nodes",
	.run = memo_program, .runs_program = true,
	.failure_status = STATUS_OWN_ERROR,
	.options = MEMO_OPTIONS | OPT(ENV), .required = OPT(TTL),
	.option_help = MEMO_OPTION_HELP,
};
