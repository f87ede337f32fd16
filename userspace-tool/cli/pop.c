// SPDX-License-Identifier: GPL-2.0-only
/*
 * queue pop and peek. So that a failed write loses nothing, pop reserves entries, writes them,
 * and acks those that were written whole.
 */
#include <unistd.h>

#include "commands.h"
#include "object.h"
#include "output.h"
#include "report.h"

/* A slow reader must not lose the lease; closing the handle ends it anyway. */
#define LEASE_NS	(KSHELF_SEC * 86400 * 365)
/* Other consumers cannot have what is held here while a write blocks. */
#define MAX_HELD	256
#define POP_COLUMNS	"id,priority,tenant,attempts,value"

struct popper {
	const struct args *args;
	struct object object;
	struct report report;
	int ending;
	size_t held;
	struct kshelf_queue_op ops[MAX_HELD];
	struct kshelf_queue_reply replies[MAX_HELD];
	long ends[MAX_HELD];	/* of each entry in the output */
	char values[KSHELF_MAX_VALUE];
};

static struct popper *open_popper(const struct args *args)
{
	static struct popper popper;

	popper.args = args;
	json_report_open(&popper.report, args);
	popper.object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_READ);
	popper.ending = value_ending(args, given(args, OPT(COUNT) | OPT(ALL)));
	return &popper;
}

static bool means_empty(ssize_t error)
{
	return error == -EAGAIN || error == -ETIMEDOUT || error == -EPIPE;
}

static void print_entry(struct popper *popper, const struct kshelf_queue_reply *reply, FILE *to)
{
	struct bytes value = { popper->values + reply->outcome.offset, reply->outcome.len };
	struct report *report = &popper->report;

	if (!given(popper->args, OPT(JSON))) {
		print_value(to, value, popper->ending);
		return;
	}
	report->json = to;
	record_begin(report);
	put_u64(report, "id", reply->id);
	put_s64(report, "priority", reply->priority);
	put_u64(report, "tenant", reply->tenant);
	put_u64(report, "attempts", reply->attempts);
	put_bytes(report, "value", value);
	record_end(report);
}

/* Returns false if nothing is ready. */
static bool reserve(struct popper *popper, size_t count, uint64_t wait_ns)
{
	struct kshelf_io io = {
		.buf = popper->values,
		.size = sizeof(popper->values),
		.wait_ns = wait_ns,
		.flags = KSHELF_BATCH_STOP_ON_ERROR,
	};
	int ran, error;

	for (size_t i = 0; i < count; i++) {
		popper->ops[i] = (struct kshelf_queue_op){
			.code = KSHELF_QUEUE_RESERVE, .lease_ns = LEASE_NS,
		};
	}
	ran = kshelf_queue_op_batch(popper->object.queue, popper->ops, popper->replies, count, &io);
	error = ran > 0 ? popper->replies[ran - 1].outcome.error : ran;
	popper->held = ran > 0 ? ran - !!error : 0;
	if (!popper->held && !means_empty(error))
		fail(&popper->object, error, KSHELF_LIMIT_NONE);
	return popper->held;
}

/* Acks the entries that end within @written bytes of the output, and gives the rest back. */
static void settle(struct popper *popper, size_t written)
{
	for (size_t i = 0; i < popper->held; i++) {
		bool out = (size_t)popper->ends[i] <= written;

		popper->ops[i] = (struct kshelf_queue_op){
			.code = out ? KSHELF_QUEUE_ACK : KSHELF_QUEUE_RELEASE,
			.flags = out ? KSHELF_ACK_NO_RECORD : KSHELF_RELEASE_UNTRIED,
			.id = popper->replies[i].id,
			.token = popper->replies[i].token,
		};
	}
	for (size_t done = 0; done < popper->held;) {
		int ran = kshelf_queue_op_batch(popper->object.queue, popper->ops + done,
						popper->replies, popper->held - done, NULL);

		if (ran != -EINTR)
			done += check(&popper->object, ran);
	}
}

static void deliver(struct popper *popper)
{
	size_t len, written;
	char *output;
	FILE *to = must(open_memstream(&output, &len));
	int error;

	defer_signals();
	for (size_t i = 0; i < popper->held; i++) {
		print_entry(popper, &popper->replies[i], to);
		popper->ends[i] = ftell(to);
	}
	if (ferror(to) || fclose(to))
		must(NULL);
	written = write_fully(STDOUT_FILENO, (struct bytes){ output, len });
	error = errno;
	settle(popper, written);
	deliver_signals();
	free(output);
	if (written < len)
		die("%s: cannot write to standard output: %s; what was not written is still queued",
		    label(&popper->object), strerror(error));
}

static int queue_pop(const struct args *args)
{
	uint64_t wanted = given(args, OPT(ALL)) ? UINT64_MAX : value_or(args, OPT_COUNT, 1);
	uint64_t wait_ns = args->value[OPT_WAIT], start = clock_ns(CLOCK_BOOTTIME), popped = 0;
	struct popper *popper = open_popper(args);

	while (popped < wanted && reserve(popper, least(wanted - popped, MAX_HELD),
					  time_left(wait_ns, clock_ns(CLOCK_BOOTTIME) - start))) {
		deliver(popper);
		popped += popper->held;
	}
	return popped ? STATUS_YES : STATUS_NO;
}

const struct command queue_pop_command = {
	.group = "queue", .name = "pop", .operands = "NAME",
	.summary = "Remove the best ready entry and print its value",
	.details = "With --count or --all, --wait is the time for all entries together.",
	.example = "kshelf queue pop jobs --wait 5s",
	.run = queue_pop, .min_operands = 1, .max_operands = 1,
	.options = OPT(WAIT) | OPT(COUNT) | OPT(ALL) | VALUES,
	.columns = POP_COLUMNS,
};

static int queue_peek(const struct args *args)
{
	const struct kshelf_queue_op op = { .code = KSHELF_QUEUE_PEEK };
	struct popper *popper = open_popper(args);
	struct kshelf_io io = {
		.buf = popper->values,
		.size = sizeof(popper->values),
		.wait_ns = args->value[OPT_WAIT],
	};
	ssize_t ret = kshelf_queue_op_ex(popper->object.queue, &op, popper->replies, &io);

	if (means_empty(ret))
		return STATUS_NO;
	check(&popper->object, ret);
	print_entry(popper, popper->replies, stdout);
	return STATUS_YES;
}

const struct command queue_peek_command = {
	.group = "queue", .name = "peek", .operands = "NAME",
	.summary = "Print the best ready entry and leave it",
	.example = "kshelf queue peek jobs --json",
	.run = queue_peek, .min_operands = 1, .max_operands = 1,
	.options = OPT(WAIT) | VALUES,
	.columns = POP_COLUMNS,
};
