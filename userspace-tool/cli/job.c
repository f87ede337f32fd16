// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>

#include "job.h"
#include "keeper.h"
#include "output.h"

#define DEFAULT_RETRY_DELAY_NS	KSHELF_SEC
#define MAX_DOUBLED_DELAY_NS	(86400 * KSHELF_SEC)
#define MAX_STATUS		255
/* How much of a value a message or a tag shows. */
#define MAX_SHOWN		100
#define VARIABLE_SIZE		sizeof("KSHELF_ATTEMPT=18446744073709551615")

/* Set before the keepers start. */
static struct {
	const struct args *args;
	const struct object *queue;
	struct tally *tally;
	bool value_is_argument;
	bool fatal[MAX_STATUS + 1];
} worker;

/* Each keeper has its own. */
static struct {
	struct attempt attempt;
	struct kshelf_queue_reply delivery;
	char *tag;
	size_t len;
	char value[KSHELF_MAX_VALUE + 1];
} job;

static char *shown_value(void)
{
	size_t len = least(job.len, MAX_SHOWN);
	char *start = escaped((struct bytes){ job.value, len });
	char *text = text_of("%s%s", start, len < job.len ? "..." : "");

	free(start);
	return text;
}

static void tell_of_job(char *news)
{
	char *value = shown_value();

	tell("job %llu '%s' %s", job.delivery.id, value, news);
	free(value);
	free(news);
}

/* Returns true for the first keeper to find that the worker cannot go on. */
static bool break_down(void)
{
	order_stop();
	return !atomic_exchange(&worker.tally->broken, true);
}

static void lose_queue(int error)
{
	if (break_down())
		tell("%s", explain(worker.queue, error, KSHELF_LIMIT_NONE));
	order_abort();
}

/* Returns the reply's flags, or an error. */
static int try_on_job(struct kshelf_queue_op op)
{
	struct kshelf_queue_reply reply;
	ssize_t ret;

	op.id = job.delivery.id;
	op.token = job.delivery.token;
	ret = kshelf_queue_op_ex(worker.queue->queue, &op, &reply, NULL);
	return ret < 0 ? (int)ret : (int)reply.flags;
}

/* It waits out a freeze, whatever signals come, or the job's outcome would be lost. */
static int insist(struct kshelf_queue_op op)
{
	int ret;

	while ((ret = try_on_job(op)) == -EINTR)
		heed_signals();
	return ret;
}

/* An ack or a release. Tells of any error. */
static int settle(struct kshelf_queue_op op, struct bytes note)
{
	int ret;

	op.flags |= note.len ? KSHELF_WITH_NOTE : 0;
	op.value = KSHELF_PTR(note.data);
	op.len = note.len;
	ret = insist(op);
	if (ret == -ESTALE)
		tell_of_job(text_of("outlived its lease and went back to the queue"));
	else if (ret < 0)
		lose_queue(ret);
	return ret;
}

static int extend(uint64_t lease_ns)
{
	return try_on_job((struct kshelf_queue_op){
		.code = KSHELF_QUEUE_EXTEND, .lease_ns = lease_ns,
	});
}

static int renew(struct attempt *attempt)
{
	int ret = extend(attempt->lease_ns);

	if (ret >= 0 || ret == -EINTR || ret == -ESTALE)
		return ret < 0 ? ret : 0;
	/* The queue is gone, so nobody can take the job over, and it may end in good order. */
	lose_queue(ret);
	return 0;
}

/* The queue then records the true cause, as it does when a worker dies. */
static void let_lease_end(void)
{
	insist((struct kshelf_queue_op){ .code = KSHELF_QUEUE_EXTEND, .lease_ns = 1 });
	tell_of_job(text_of("%s", verdict_text(LEASE_LOST)));
}

static void release_untried(void)
{
	settle((struct kshelf_queue_op){
		.code = KSHELF_QUEUE_RELEASE, .flags = KSHELF_RELEASE_UNTRIED,
	}, bytes_of(""));
}

static uint64_t retry_delay(uint32_t attempts)
{
	uint64_t delay = value_or(worker.args, OPT_RETRY_DELAY, DEFAULT_RETRY_DELAY_NS);

	for (; attempts > 1 && delay && delay < MAX_DOUBLED_DELAY_NS; attempts--)
		delay = least(2 * delay, MAX_DOUBLED_DELAY_NS);
	return delay;
}

static void release_failed(const char *how, int status, bool fatal, struct bytes reason)
{
	uint32_t attempts = job.delivery.attempts;
	int flags = settle((struct kshelf_queue_op){
		.code = KSHELF_QUEUE_RELEASE,
		.flags = fatal || worker.fatal[status] ? KSHELF_RELEASE_FATAL : 0,
		.status = status,
		.delay_ns = retry_delay(attempts),
	}, reason);
	bool died = flags > 0 && (flags & KSHELF_REPLY_DIED);

	worker.tally->failed++;
	worker.tally->died += died;
	tell_of_job(text_of("%s with status %d on attempt %u%s", how, status, attempts,
			    died ? " and is dead" : ""));
}

/* The reason is the end of the job's stderr, and then why it was ended, if it was. */
static void fail_job(const struct attempt *attempt)
{
	const char *how = verdict_text(attempt->verdict);
	struct bytes cause = bytes_of(attempt->verdict == FAILED ? "" : how);
	struct buffer reason = { 0 };

	buffer_add(&reason, relay_tail(&attempt->relays[1], KSHELF_MAX_REASON - cause.len - 1));
	if (reason.len && cause.len)
		buffer_add(&reason, bytes_of("\n"));
	buffer_add(&reason, cause);
	release_failed(how, attempt->status, false, (struct bytes){ reason.data, reason.len });
	buffer_clear(&reason);
}

/* A result that the queue does not take is printed instead. */
static void complete_job(struct relay *output)
{
	struct bytes result = { output->held.data, output->captures ? output->held.len : 0 };
	bool too_long = given(worker.args, OPT(RESULT)) && !output->captures;
	int flags;

	flags = settle((struct kshelf_queue_op){
		.code = KSHELF_QUEUE_ACK, .flags = too_long ? KSHELF_ACK_RESULT_LOST : 0,
	}, result);
	if (flags < 0)
		return;
	worker.tally->done++;
	if (too_long)
		tell_of_job(text_of("is done, but its result is printed and not kept: it is longer than %d bytes",
				    KSHELF_MAX_VALUE));
	else if (flags & KSHELF_REPLY_NOTE_LOST)
		tell_of_job(text_of("is done, but its result is printed and not kept: the queue has no room for it; see --keep and --max-bytes in 'kshelf config --help'"));
	else if (output->captures)
		buffer_clear(&output->held);
}

static void conclude_job(struct attempt *attempt)
{
	/* What the job has printed comes before any message about it. */
	if (!attempt->relays[0].captures || attempt->verdict != SUCCEEDED)
		relay_flush(&attempt->relays[0]);
	relay_flush(&attempt->relays[1]);

	switch (attempt->verdict) {
	case SUCCEEDED:
		complete_job(&attempt->relays[0]);
		break;
	case INTERRUPTED:
		release_untried();
		break;
	case ORPHANED:
		/* The keeper ends now, and the queue records that the worker died. */
		break;
	case LEASE_LOST:
		let_lease_end();
		break;
	default:
		fail_job(attempt);
	}
}

/* A fault of the entry must not leave it untried, or it would stop every worker in turn. */
static void fail_to_start(int error)
{
	bool value_is_program = job.attempt.argv[0] == job.value;
	bool no_resources = error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE;
	char *program = escaped(bytes_of(job.attempt.argv[0]));
	const char *fault = NULL;

	if (worker.value_is_argument && error == E2BIG)
		fault = "cannot be an argument: it is too long or holds a NUL";
	else if (value_is_program && !no_resources)
		fault = strerror(error);

	if (fault) {
		tell_of_job(text_of("%s%s", error == E2BIG ? "" : "cannot be run: ", fault));
		release_failed("failed", error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
			       error == E2BIG, bytes_of(fault));
	} else {
		if (break_down())
			tell_of_job(text_of("stays queued: cannot run '%s': %s", program,
					    strerror(error)));
		release_untried();
	}
	free(program);
}

/* setenv() would keep every value that it has ever been given. */
static void export_delivery(void)
{
	static char variables[3][VARIABLE_SIZE];

	snprintf(variables[0], VARIABLE_SIZE, "KSHELF_ID=%llu", job.delivery.id);
	snprintf(variables[1], VARIABLE_SIZE, "KSHELF_TENANT=%u", job.delivery.tenant);
	snprintf(variables[2], VARIABLE_SIZE, "KSHELF_ATTEMPT=%u", job.delivery.attempts);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (putenv(variables[i]))
			must(NULL);
	}
}

static void make_tag(void)
{
	char *value = shown_value();

	free(job.tag);
	job.tag = text_of("%llu\t%s\t", job.delivery.id, value);
	free(value);
}

/* The output of one job at a time needs no sorting out, and stays exactly as it is. */
static void set_up_relays(struct relay *relays)
{
	struct outlet *errors = outlet_of(STDERR_FILENO);

	if (given(worker.args, OPT(TAG)))
		make_tag();
	relays[0].outlet = outlet_of(STDOUT_FILENO);
	relays[0].captures = given(worker.args, OPT(RESULT));
	relays[1].outlet = errors;
	for (size_t i = 0; i < NR_RELAYS; i++) {
		relays[i].tag = job.tag;
		relays[i].by_line = job.tag || orders->nr_slots > 1;
		relays[i].ends_line = relays[i].by_line || relays[i].outlet == errors;
	}
}

/* Standard input is a file in memory, so that a job that does not read it blocks nobody. */
static int run_job(struct attempt *attempt)
{
	struct bytes input = { job.value, worker.value_is_argument ? 0 : job.len };
	int ret;

	job.value[job.len] = '\0';
	if (worker.value_is_argument && strlen(job.value) < job.len)
		return -E2BIG;
	export_delivery();
	set_up_relays(attempt->relays);

	attempt->input = memfd_create("kshelf-job", MFD_CLOEXEC);
	if (attempt->input < 0)
		return -errno;
	if (write_fully(attempt->input, input) < input.len || lseek(attempt->input, 0, SEEK_SET))
		ret = -errno;
	else
		ret = run_attempt(attempt);
	close(attempt->input);
	return ret;
}

static void serve_job(struct slot *slot)
{
	ssize_t ret = kshelf_queue_reserve(worker.queue->queue, job.value, KSHELF_MAX_VALUE,
					   job.attempt.lease_ns, KSHELF_FOREVER, &job.delivery);

	if (ret == -EPIPE)
		order_stop();
	else if (ret < 0 && ret != -EINTR)
		lose_queue((int)ret);
	if (ret < 0)
		return;

	job.len = ret;
	if (!may_start()) {
		release_untried();
		return;
	}
	slot->busy = true;
	ret = run_job(&job.attempt);
	if (ret)
		fail_to_start((int)-ret);
	else
		conclude_job(&job.attempt);
}

static char **make_argv(const struct args *args)
{
	size_t count = 0;
	char **argv;

	while (args->program[count])
		count++;
	argv = must(calloc(count + 2, sizeof(*argv)));
	for (size_t i = 0; i < count; i++) {
		argv[i] = strcmp(args->program[i], "{}") ? args->program[i] : job.value;
		worker.value_is_argument |= argv[i] == job.value;
	}
	if (given(args, OPT(ARG)) && !worker.value_is_argument) {
		argv[count] = job.value;
		worker.value_is_argument = true;
	}
	return argv;
}

static void take_fatal_statuses(const char *list)
{
	char *copy = must(strdup(list)), *rest = copy;

	while (rest) {
		const char *word = strsep(&rest, ",");
		uint64_t status;

		if (parse_u32(word, &status) || !status || status > MAX_STATUS)
			die("--fatal: '%s' is not an exit status from 1 to %d", word, MAX_STATUS);
		worker.fatal[status] = true;
	}
	free(copy);
}

struct tally *prepare_jobs(const struct args *args, const struct object *queue,
			   struct supervisor *supervisor)
{
	worker.args = args;
	worker.queue = queue;
	worker.tally = shared_memory(sizeof(*worker.tally));
	if (given(args, OPT(FATAL)))
		take_fatal_statuses(args->text[OPT_FATAL]);
	job.attempt.argv = make_argv(args);
	job.attempt.renew = renew;
	take_attempt_options(&job.attempt, args);

	supervisor->serve = serve_job;
	supervisor->relays = job.attempt.relays;
	return worker.tally;
}
