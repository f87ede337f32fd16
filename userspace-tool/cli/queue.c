// SPDX-License-Identifier: GPL-2.0-only
/* The queue commands that change entries by id, a quota, the pause or the seal. */
#include "commands.h"
#include "object.h"
#include "report.h"

static struct object open_queue(const struct args *args, unsigned int rights)
{
	return open_object(args->operands[0], KSHELF_QUEUE, rights);
}

static int entry_status(const struct object *object, int ret, const char *what, uint64_t id)
{
	if (ret == -ENOENT)
		say("%s: no %s has the id %" PRIu64, label(object), what, id);
	else if (ret == -EBUSY)
		say("%s: entry %" PRIu64 " is reserved by a worker", label(object), id);
	else if (ret)
		fail(object, ret, KSHELF_LIMIT_NONE);
	return ret ? STATUS_NO : STATUS_YES;
}

/* Applies @change to each id among the operands, and returns how many took it. */
static int change_each(const struct args *args, unsigned int rights,
		       int (*change)(struct kshelf_queue *, uint64_t), const char *what)
{
	uint64_t *ids = parse_operands(args, 1, "id", parse_u64);
	struct object object = open_queue(args, rights);
	int changed = 0;

	for (int i = 0; i < args->nr_operands - 1; i++) {
		if (entry_status(&object, change(object.queue, ids[i]), what, ids[i]) == STATUS_YES)
			changed++;
	}
	free(ids);
	return changed;
}

static int queue_cancel(const struct args *args)
{
	int count = change_each(args, KSHELF_WRITE | ADMIN_IF_ALLOWED, kshelf_queue_cancel, "entry");

	return count == args->nr_operands - 1 ? STATUS_YES : STATUS_NO;
}

const struct command queue_cancel_command = {
	.group = "queue", .name = "cancel", .operands = "NAME ID...",
	.summary = "Remove entries that are not reserved",
	.details = "The status is 1 if any is gone or reserved; the others are still removed.",
	.example = "kshelf queue cancel jobs 17 18",
	.run = queue_cancel, .min_operands = 2, .max_operands = INT_MAX,
};

static int queue_reprioritize(const struct args *args)
{
	uint64_t id = parse_operand(args, 1, "id", parse_u64);
	int64_t priority = (int64_t)parse_operand(args, 2, "priority", parse_s64);
	struct object object = open_queue(args, KSHELF_WRITE | ADMIN_IF_ALLOWED);
	int ret = kshelf_queue_reprioritize(object.queue, id, priority);

	return entry_status(&object, ret, "entry", id);
}

const struct command queue_reprioritize_command = {
	.group = "queue", .name = "reprioritize", .operands = "NAME ID PRIORITY",
	.summary = "Move an entry to the end of another priority",
	.example = "kshelf queue reprioritize jobs 17 -5",
	.run = queue_reprioritize, .min_operands = 3, .max_operands = 3,
};

static int retry_all(const struct args *args)
{
	struct object object = open_queue(args, KSHELF_ADMIN);
	uint64_t count;

	check(&object, kshelf_queue_retry_all(object.queue, &count));
	report_count(args, "retried", count);
	if (!given(args, OPT(JSON)))
		say("%s: retried %" PRIu64 " dead %s", label(&object), count,
		    count == 1 ? "entry" : "entries");
	return STATUS_YES;
}

static int queue_retry(const struct args *args)
{
	int count;

	if (given(args, OPT(ALL)) == (args->nr_operands > 1))
		usage_error(args->command, "give either an ID or --all");
	if (given(args, OPT(ALL)))
		return retry_all(args);
	count = change_each(args, KSHELF_ADMIN, kshelf_queue_retry, "dead entry");
	report_count(args, "retried", count);
	return count == args->nr_operands - 1 ? STATUS_YES : STATUS_NO;
}

const struct command queue_retry_command = {
	.group = "queue", .name = "retry", .operands = "NAME ID...|--all",
	.summary = "Make dead entries ready again",
	.example = "kshelf queue retry jobs --all",
	.run = queue_retry, .min_operands = 1, .max_operands = INT_MAX,
	.options = OPT(ALL) | OPT(JSON),
};

static int queue_quota(const struct args *args)
{
	struct kshelf_set_quota change = {
		.quota.entries = args->value[OPT_ENTRIES],
		.quota.bytes = args->value[OPT_BYTES],
		.quota.best_priority = (int64_t)args->value[OPT_BEST_PRIORITY],
	};
	struct object object;
	int ret;

	if (!args->given)
		usage_error(args->command, "give --entries, --bytes, --best-priority or --reset");
	if (given(args, OPT(ENTRIES)))
		change.quota.fields |= KSHELF_QUOTA_ENTRIES;
	if (given(args, OPT(BYTES)))
		change.quota.fields |= KSHELF_QUOTA_BYTES;
	if (given(args, OPT(BEST_PRIORITY)))
		change.quota.fields |= KSHELF_QUOTA_BEST_PRIORITY;
	if (given(args, OPT(RESET)))
		change.unset = KSHELF_QUOTA_ENTRIES | KSHELF_QUOTA_BYTES |
			       KSHELF_QUOTA_BEST_PRIORITY;
	if (!strcmp(args->operands[1], "default"))
		change.flags = KSHELF_QUOTA_DEFAULT;
	else
		change.tenant = parse_operand(args, 1, "tenant", parse_user);

	object = open_queue(args, KSHELF_ADMIN);
	ret = kshelf_queue_set_quota(object.queue, &change);
	if (ret)
		fail(&object, ret, change.limit);
	return STATUS_YES;
}

const struct command queue_quota_command = {
	.group = "queue", .name = "quota", .operands = "NAME TENANT|default",
	.summary = "Limit what a tenant may hold",
	.details = "What a tenant's quota does not set comes from the default quota.",
	.example = "kshelf queue quota jobs alice --entries 100 --best-priority 0",
	.run = queue_quota, .min_operands = 2, .max_operands = 2,
	.options = OPT(ENTRIES) | OPT(BYTES) | OPT(BEST_PRIORITY) | OPT(RESET),
};

static int change_queue(const struct args *args, int (*change)(struct kshelf_queue *))
{
	struct object object = open_queue(args, KSHELF_ADMIN);

	check(&object, change(object.queue));
	return STATUS_YES;
}

static int queue_pause(const struct args *args)
{
	return change_queue(args, kshelf_queue_pause);
}

const struct command queue_pause_command = {
	.group = "queue", .name = "pause", .operands = "NAME",
	.summary = "Stop deliveries, while pushes and running jobs go on",
	.example = "kshelf queue pause jobs",
	.run = queue_pause, .min_operands = 1, .max_operands = 1,
};

static int queue_resume(const struct args *args)
{
	return change_queue(args, kshelf_queue_resume);
}

const struct command queue_resume_command = {
	.group = "queue", .name = "resume", .operands = "NAME",
	.summary = "Deliver entries again",
	.example = "kshelf queue resume jobs",
	.run = queue_resume, .min_operands = 1, .max_operands = 1,
};

static int queue_seal(const struct args *args)
{
	return change_queue(args, kshelf_queue_seal);
}

const struct command queue_seal_command = {
	.group = "queue", .name = "seal", .operands = "NAME",
	.summary = "Refuse pushes, so that consumers end once it is empty",
	.example = "kshelf queue seal jobs",
	.run = queue_seal, .min_operands = 1, .max_operands = 1,
};

static int queue_unseal(const struct args *args)
{
	return change_queue(args, kshelf_queue_unseal);
}

const struct command queue_unseal_command = {
	.group = "queue", .name = "unseal", .operands = "NAME",
	.summary = "Accept pushes again",
	.example = "kshelf queue unseal jobs",
	.run = queue_unseal, .min_operands = 1, .max_operands = 1,
};
