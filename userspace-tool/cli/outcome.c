// SPDX-License-Identifier: GPL-2.0-only
/* queue status and queue wait: what has become of an entry. */
#include <unistd.h>

#include "commands.h"
#include "entry.h"
#include "object.h"
#include "output.h"

#define OUTCOME_COLUMNS \
	"id,priority,state,tenant,attempts,status,failure,reason,result,result_lost"

struct inquiry {
	const struct args *args;
	struct object object;
	struct report report;
	uint64_t deadline;
};

/* A tenant that may only push can still ask about its own entries. */
static void open_inquiry(struct inquiry *inquiry, const struct args *args)
{
	struct kshelf_open as_reader = { .kind = KSHELF_QUEUE, .rights = KSHELF_READ };

	inquiry->args = args;
	inquiry->deadline = time_after(clock_ns(CLOCK_BOOTTIME),
				       value_or(args, OPT_TIMEOUT, KSHELF_FOREVER));
	json_report_open(&inquiry->report, args);
	if (try_open(&inquiry->object, args->operands[0], &as_reader))
		inquiry->object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_WRITE);
}

/* Returns 0, -ENOENT, or -ETIMEDOUT if the wait is over first. The note lasts until the next call. */
static int ask(const struct inquiry *inquiry, unsigned int code, uint64_t id, struct entry *entry)
{
	static char note[KSHELF_MAX_VALUE];
	const struct kshelf_queue_op op = { .code = code, .id = id };
	struct kshelf_io io = {
		.buf = note,
		.size = sizeof(note),
		.wait_ns = time_left(inquiry->deadline, clock_ns(CLOCK_BOOTTIME)),
	};
	struct kshelf_queue_reply reply = { 0 };
	ssize_t ret = kshelf_queue_op_ex(inquiry->object.queue, &op, &reply, &io);

	if (ret == -ENOENT)
		return -ENOENT;
	if (ret == -EAGAIN || ret == -ETIMEDOUT)
		return -ETIMEDOUT;
	if (ret == -EACCES)
		die("%s: permission denied: without the right to read, you can ask only about your own entries",
		    label(&inquiry->object));
	*entry = (struct entry){
		.note = { note, check(&inquiry->object, ret) },
		.id = id,
		.priority = reply.priority,
		.state = reply.state,
		.tenant = reply.tenant,
		.attempts = reply.attempts,
		.status = reply.status,
		.failure = reply.failure,
		.note_lost = reply.flags & KSHELF_REPLY_NOTE_LOST,
	};
	return 0;
}

static int unknown_entry(const struct inquiry *inquiry, uint64_t id)
{
	say("%s: no entry or record has the id %" PRIu64 "; a pop leaves no record, and the others last for --keep while there is room",
	    label(&inquiry->object), id);
	return STATUS_NO;
}

static void print_json(struct report *report, const struct entry *entry)
{
	record_begin(report);
	put_progress(report, entry);
	put_note(report, entry);
	record_end(report);
}

static int queue_status(const struct args *args)
{
	uint64_t id = parse_operand(args, 1, "id", parse_count);
	struct inquiry inquiry;
	struct entry entry;

	open_inquiry(&inquiry, args);
	if (ask(&inquiry, KSHELF_QUEUE_STATUS, id, &entry))
		return unknown_entry(&inquiry, id);
	if (given(args, OPT(JSON)))
		print_json(&inquiry.report, &entry);
	else
		puts(state_name(entry.state));
	return STATUS_YES;
}

const struct command queue_status_command = {
	.group = "queue", .name = "status", .operands = "NAME ID",
	.summary = "Print the state of an entry, or how it ended",
	.details = "That is ready, delayed, reserved or dead, and then done, expired,\n"
		   "displaced, cancelled or flushed. The status is 1 if nothing is known of it.",
	.example = "kshelf queue status jobs 17",
	.run = queue_status, .min_operands = 2, .max_operands = 2,
	.options = RECORDS,
	.columns = OUTCOME_COLUMNS,
};

static char *describe_failure(const struct entry *entry)
{
	if (entry->failure == KSHELF_LEASE_LOST)
		return text_of("its worker lost the lease");
	if (entry->failure == KSHELF_WORKER_DIED)
		return text_of("its worker died");
	return text_of("status %" PRId32, entry->status);
}

/* As "entry 7 is dead after 2 attempts: status 1: REASON". */
static void say_fate(const struct inquiry *inquiry, const struct entry *entry)
{
	const char *verb = entry->state == KSHELF_DEAD ? "is" :
			   entry->state == KSHELF_EXPIRED ? "has" :
			   has_ended(entry->state) ? "was" : "is still";
	char *queue = label(&inquiry->object), *failure = describe_failure(entry);
	int len = (int)entry->note.len;

	while (len && is_blank((struct bytes){ entry->note.data + len - 1, 1 }))
		len--;
	if (entry->failure)
		say("%s: entry %" PRIu64 " %s %s after %" PRIu32 " attempt%s: %s%s%.*s", queue,
		    entry->id, verb, state_name(entry->state), entry->attempts,
		    entry->attempts == 1 ? "" : "s", failure, len ? ": " : "", len,
		    entry->note.data);
	else
		say("%s: entry %" PRIu64 " %s %s", queue, entry->id, verb,
		    state_name(entry->state));
	free(failure);
	free(queue);
}

/* Results are most often a command's output, so they follow each other as that would. */
static void print_result(const struct args *args, struct bytes result)
{
	bool ends_line = !result.len || result.data[result.len - 1] == '\n';

	print_value(stdout, result,
		    ends_line && !given(args, OPT(NULL)) ? EOF : value_ending(args, false));
}

static int wait_for_entry(struct inquiry *inquiry, uint64_t id)
{
	struct entry entry;
	int ret = ask(inquiry, KSHELF_QUEUE_AWAIT, id, &entry);

	if (ret == -ETIMEDOUT)
		ret = ask(inquiry, KSHELF_QUEUE_STATUS, id, &entry);
	if (ret)
		return unknown_entry(inquiry, id);

	if (given(inquiry->args, OPT(JSON)))
		print_json(&inquiry->report, &entry);
	else if (entry.state == KSHELF_DONE && !entry.note_lost)
		print_result(inquiry->args, entry.note);
	flush_stdout();

	if (entry.state != KSHELF_DONE) {
		say_fate(inquiry, &entry);
		return STATUS_NO;
	}
	if (!entry.note_lost)
		return STATUS_YES;
	say("%s: entry %" PRIu64 " is done, but there was no room for its result; records get an eighth of --max-bytes",
	    label(&inquiry->object), id);
	return STATUS_NO_ROOM;
}

static int wait_for_all(const struct inquiry *inquiry)
{
	const struct object *object = &inquiry->object;
	struct kshelf_queue_stats stats;
	struct entry none;
	int ret = ask(inquiry, KSHELF_QUEUE_AWAIT, 0, &none);

	check(object, kshelf_queue_stats(object->queue, &stats));
	if (ret)
		say("%s: timed out with %llu ready, %llu delayed and %llu reserved%s",
		    label(object), stats.ready, stats.delayed, stats.reserved,
		    stats.paused ? "; the queue is paused" : "");
	else if (stats.dead)
		say("%s: %llu dead; 'kshelf queue list %s --state dead' tells why", label(object),
		    stats.dead, object->name);
	return ret ? STATUS_NO : STATUS_YES;
}

static int queue_wait(const struct args *args)
{
	uint64_t *ids = parse_operands(args, 1, "id", parse_count);
	int status = STATUS_YES;
	struct inquiry inquiry;

	open_inquiry(&inquiry, args);
	if (args->nr_operands == 1)
		status = wait_for_all(&inquiry);
	for (int i = 0; i < args->nr_operands - 1; i++) {
		int own = wait_for_entry(&inquiry, ids[i]);

		status = status ?: own;
	}
	free(ids);
	return status;
}

const struct command queue_wait_command = {
	.group = "queue", .name = "wait", .operands = "NAME [ID...]",
	.summary = "Wait for entries to end, and print their results",
	.details = "The status is 0 if each is done. Otherwise it says what happened.\n"
		   "With no ID, it waits until nothing is ready, delayed or reserved.",
	.example = "kshelf queue wait jobs \"$(kshelf queue push jobs photo.jpg)\" --timeout 5m",
	.run = queue_wait, .min_operands = 1, .max_operands = INT_MAX,
	.options = OPT(TIMEOUT) | VALUES,
	.option_help[OPT_TIMEOUT] = "give up after this long in all, with status 1",
	.option_help[OPT_NULL] = "end each result with NUL",
	.columns = OUTCOME_COLUMNS,
};
