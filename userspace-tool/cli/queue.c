// SPDX-License-Identifier: GPL-2.0-only
/* The queue commands that change one entry, a quota or the seal. */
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
	else
		check(object, ret);
	return ret ? STATUS_NO : STATUS_YES;
}

static int queue_cancel(const struct args *args)
{
	uint64_t id = parse_operand(args, 1, "id", parse_u64);
	struct object object = open_queue(args, KSHELF_WRITE | ADMIN_IF_ALLOWED);

	return entry_status(&object, kshelf_queue_cancel(object.queue, id), "entry", id);
}

const struct command queue_cancel_command = {
	.group = "queue", .name = "cancel", .operands = "NAME ID",
	.summary = "Remove an entry that is not reserved",
	.example = "kshelf queue cancel jobs 17",
	.run = queue_cancel, .min_operands = 2, .max_operands = 2,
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

static int queue_retry(const struct args *args)
{
	bool all = given(args, OPT(ALL));
	int status = STATUS_YES;
	struct object object;
	uint64_t count;

	if (all == (args->nr_operands == 2))
		usage_error(args->command, "give either an ID or --all");
	object = open_queue(args, KSHELF_ADMIN);
	if (all) {
		check(&object, kshelf_queue_retry_all(object.queue, &count));
	} else {
		uint64_t id = parse_operand(args, 1, "id", parse_u64);
		int ret = kshelf_queue_retry(object.queue, id);

		status = entry_status(&object, ret, "dead entry", id);
		count = !ret;
	}
	report_count(args, "retried", count);
	return status;
}

const struct command queue_retry_command = {
	.group = "queue", .name = "retry", .operands = "NAME ID|--all",
	.summary = "Make dead entries ready again",
	.example = "kshelf queue retry jobs --all",
	.run = queue_retry, .min_operands = 1, .max_operands = 2,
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

static int queue_seal(const struct args *args)
{
	struct object object = open_queue(args, KSHELF_ADMIN);

	check(&object, kshelf_queue_seal(object.queue));
	return STATUS_YES;
}

const struct command queue_seal_command = {
	.group = "queue", .name = "seal", .operands = "NAME",
	.summary = "Refuse pushes, so that consumers end once it is empty",
	.example = "kshelf queue seal jobs",
	.run = queue_seal, .min_operands = 1, .max_operands = 1,
};

static int queue_unseal(const struct args *args)
{
	struct object object = open_queue(args, KSHELF_ADMIN);

	check(&object, kshelf_queue_unseal(object.queue));
	return STATUS_YES;
}

const struct command queue_unseal_command = {
	.group = "queue", .name = "unseal", .operands = "NAME",
	.summary = "Accept pushes again",
	.example = "kshelf queue unseal jobs",
	.run = queue_unseal, .min_operands = 1, .max_operands = 1,
};
