// SPDX-License-Identifier: GPL-2.0-only
/* queue list and cache list. */
#include "commands.h"
#include "walk.h"

#define STATE(name)	(1U << KSHELF_##name)
#define UNDONE		(STATE(EXPIRED) | STATE(DISPLACED) | STATE(CANCELLED) | STATE(FLUSHED))

struct listing {
	const struct args *args;
	struct report report;
	struct entries entries;
	struct kshelf_config config;	/* of a queue */
};

static void collect(void *context, const struct entry *entry)
{
	struct listing *listing = context;

	if (value_or(listing->args, OPT_TENANT, entry->tenant) == entry->tenant)
		entries_add(&listing->entries, entry);
}

static void print_sorted(struct listing *listing, int (*compare)(const void *, const void *, void *),
			 void (*put)(struct report *, const struct entry *))
{
	struct entries *entries = &listing->entries;

	if (entries->count)
		qsort_r(entries->all, entries->count, sizeof(*entries->all), compare, listing);
	for (size_t i = 0; i < entries->count; i++) {
		record_begin(&listing->report);
		put(&listing->report, &entries->all[i]);
		record_end(&listing->report);
	}
	entries_free(entries);
	report_close(&listing->report);
}

/* Under ageing, an entry ranks one worse for each period that had passed at its push. */
static int64_t rank_of(const struct entry *entry, uint64_t ageing_ns)
{
	int64_t rank;

	if (__builtin_add_overflow(entry->priority, ageing_ns ? entry->sequence / ageing_ns : 0, &rank))
		return INT64_MAX;
	return rank;
}

static uint64_t turn_of(const struct entry *entry, const struct kshelf_config *config)
{
	return config->ageing_ns && !config->fair ? entry->sequence % config->ageing_ns : entry->round;
}

/* Records come in the order of their pushes, so that pushing them again keeps it. */
static int by_state_and_turn(const void *left, const void *right, void *listing)
{
	const struct kshelf_config *config = &((struct listing *)listing)->config;
	const struct entry *a = left, *b = right;

	if (a->state != b->state)
		return COMPARE(a->state, b->state);
	if (has_ended(a->state))
		return COMPARE(a->id, b->id);
	return COMPARE(rank_of(a, config->ageing_ns), rank_of(b, config->ageing_ns)) ?:
	       COMPARE(turn_of(a, config), turn_of(b, config)) ?: COMPARE(a->sequence, b->sequence);
}

/* They depend on what was asked for, and never on what is found. */
static char *queue_columns(unsigned int states)
{
	bool failed = states & (STATE(DEAD) | UNDONE);

	return text_of("id,priority,state,tenant,attempts,status%s%s,age%s%s%s%s",
		       failed ? ",failure" : "",
		       !states || (states & STATE(RESERVED)) ? ",pid" : "",
		       states & (STATE(DONE) | UNDONE) ? ",ended" : "",
		       states == STATE(DONE) ? "" : ",value",
		       states & STATE(DONE) ? ",result" : "", failed ? ",reason" : "");
}

static bool shows_bytes(const struct report *report)
{
	return report_shows(report, "value") || report_shows(report, "key") ||
	       report_shows(report, "result") || report_shows(report, "reason");
}

static int queue_list(const struct args *args)
{
	struct kshelf_list walk = { .states = args->value[OPT_STATE] };
	char *columns = queue_columns(walk.states);
	struct listing listing = { .args = args };
	struct object object;

	report_open(&listing.report, args, given(args, OPT(NULL)) ? "value" : columns);
	walk.flags = shows_bytes(&listing.report) ? KSHELF_LIST_VALUES : 0;
	object = open_object(args->operands[0], KSHELF_QUEUE, KSHELF_READ);
	listing.config = describe(&object).config;
	walk_each(&object, walk, collect, &listing);
	print_sorted(&listing, by_state_and_turn, put_queue_entry);
	free(columns);
	return STATUS_YES;
}

const struct command queue_list_command = {
	.group = "queue", .name = "list", .operands = "NAME",
	.summary = "List entries by state, in the order of delivery",
	.details = "The states are ready, delayed, reserved and dead. The records of entries\n"
		   "that have ended are listed only when --state names them: done, expired,\n"
		   "displaced, cancelled, flushed, or all. 'push --jsonl' takes what --json prints.",
	.example = "kshelf queue list jobs --state dead -o ID,VALUE,REASON",
	.run = queue_list, .min_operands = 1, .max_operands = 1,
	.options = OPT(STATE) | OPT(TENANT) | OPT(NULL) | TABLE,
	.option_help[OPT_TENANT] = "only the entries of this number or user",
	.option_help[OPT_NULL] = "print exact values, or the columns of -o, each with a NUL",
	.columns = "id,priority,state,tenant,attempts,status,failure,pid,age,delay,lease,ended,"
		   "ttl,key,unique,size,value,reason,result,result_lost",
};

static int by_key(const void *left, const void *right, void *listing)
{
	const struct entry *a = left, *b = right;

	return memcmp(a->key.data, b->key.data, least(a->key.len, b->key.len)) ?:
	       COMPARE(a->key.len, b->key.len);
}

static int cache_list(const struct args *args)
{
	struct kshelf_list walk = walk_with_prefix(args->text[OPT_PREFIX] ?: "");
	struct listing listing = { .args = args };
	struct object object;

	report_open(&listing.report, args, given(args, OPT(NULL)) ? "key" : "key,ttl,size,value");
	walk.flags = report_shows(&listing.report, "value") ? KSHELF_LIST_VALUES : 0;
	object = open_object(args->operands[0], KSHELF_CACHE, KSHELF_READ);
	walk_each(&object, walk, collect, &listing);
	print_sorted(&listing, by_key, put_cache_entry);
	return STATUS_YES;
}

const struct command cache_list_command = {
	.group = "cache", .name = "list", .operands = "NAME",
	.summary = "List entries by key",
	.example = "kshelf cache list pages --prefix /blog/ -z | xargs -0r kshelf cache get pages --",
	.run = cache_list, .min_operands = 1, .max_operands = 1,
	.options = OPT(PREFIX) | OPT(NULL) | TABLE,
	.option_help[OPT_NULL] = "print exact keys, or the columns of -o, each with a NUL",
	.columns = "key,version,ttl,size,value",
};
