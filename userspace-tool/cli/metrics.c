// SPDX-License-Identifier: GPL-2.0-only
/* metrics: the Prometheus text format, in which all lines of one metric stand together. */
#include "commands.h"
#include "sample.h"
#include "spool.h"

struct metric {
	const char *name;	/* a counter's ends in _total, and a duration's in _seconds */
	const char *help;
	unsigned int kind;	/* of the objects that have it */
	const char *label;	/* that tells an object's series apart, or NULL */
	/* Without this, the series are members of struct sample. */
	void (*print)(const struct metric *metric, const struct sample *sample);
	struct series {
		const char *label;
		size_t offset;
		size_t size;	/* 0 after the last */
	} series[8];
};

#define SERIES(label, member) \
	{ label, offsetof(struct sample, member), sizeof(((struct sample *)0)->member) }
#define ONLY(member)	.series = { SERIES(NULL, member) }
#define QUEUE(member)	SERIES(#member, queue.member)

static bool ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);

	return len >= suffix_len && !strcmp(text + len - suffix_len, suffix);
}

static void print_header(const char *name, const char *help)
{
	printf("# HELP kshelf_%s %s\n# TYPE kshelf_%s %s\n", name, help, name,
	       ends_with(name, "_total") ? "counter" : "gauge");
}

static void print_label(const char *before, const char *name, const char *value)
{
	printf("%s%s=\"", before, name);
	for (; *value; value++) {
		if (*value == '\\' || *value == '"')
			putchar('\\');
		putchar(*value);
	}
	putchar('"');
}

static void begin_series(const struct metric *metric, const struct sample *sample,
			 const char *label)
{
	printf("kshelf_%s", metric->name);
	print_label("{", "owner", sample->owner);
	print_label(",", "name", sample->description.name);
	if (label)
		print_label(",", metric->label, label);
}

static void print_series(const struct metric *metric, const struct sample *sample,
			 const char *label, unsigned long long value)
{
	begin_series(metric, sample, label);
	if (value == KSHELF_UNLIMITED)
		puts("} +Inf");
	else if (ends_with(metric->name, "_seconds"))
		printf("} %llu.%03llu\n", value / KSHELF_SEC, value % KSHELF_SEC / KSHELF_MSEC);
	else
		printf("} %llu\n", value);
}

static void print_members(const struct metric *metric, const struct sample *sample)
{
	for (const struct series *series = metric->series; series->size; series++) {
		const void *member = (const char *)sample + series->offset;

		print_series(metric, sample, series->label,
			     series->size == sizeof(__u32) ? *(const __u32 *)member :
							     *(const __u64 *)member);
	}
}

static void print_bytes(const struct metric *metric, const struct sample *sample)
{
	print_series(metric, sample, NULL, STAT_OF(sample, bytes));
}

static void print_memory(const struct metric *metric, const struct sample *sample)
{
	print_series(metric, sample, NULL, STAT_OF(sample, memory));
}

static void print_frozen(const struct metric *metric, const struct sample *sample)
{
	print_series(metric, sample, NULL, STAT_OF(sample, frozen));
}

static void print_refusals(const struct metric *metric, const struct sample *sample)
{
	for (unsigned int limit = 0; limit < KSHELF_LIMIT_SLOTS; limit++) {
		if (can_meet(sample, limit))
			print_series(metric, sample, kshelf_limit_name(limit),
				     STAT_OF(sample, refusals[limit]));
	}
}

static void print_tenant_entries(const struct metric *metric, const struct sample *sample)
{
	for (size_t i = 0; i < sample->nr_tenants; i++) {
		begin_series(metric, sample, NULL);
		printf(",tenant=\"%u\"} %llu\n", sample->tenants[i].tenant,
		       sample->tenants[i].entries);
	}
}

static void print_tenant_refusals(const struct metric *metric, const struct sample *sample)
{
	static const char *const causes[] = { "full", "quota", "memory" };

	for (size_t i = 0; i < sample->nr_tenants; i++) {
		const struct kshelf_tenant_item *tenant = &sample->tenants[i];
		const __u64 counts[] = {
			tenant->refused_full, tenant->refused_quota, tenant->refused_memory
		};

		for (size_t cause = 0; cause < ARRAY_SIZE(causes); cause++) {
			begin_series(metric, sample, causes[cause]);
			printf(",tenant=\"%u\"} %llu\n", tenant->tenant, counts[cause]);
		}
	}
}

static const struct metric metrics[] = {
	{ "memory_bytes", "The RAM that the object really takes.", .print = print_memory },
	{ "used_bytes", "What counts towards its max_bytes.", .print = print_bytes },
	{ "max_bytes", "Its limit in bytes.", ONLY(description.config.max_bytes) },
	{ "max_entries", "Its capacity.", ONLY(description.config.capacity) },
	{ "frozen", "1 while a dump makes changes wait.", .print = print_frozen },
	{ "refusals_total", "Writes refused, by the limit that they met.",
	  .label = "cause", .print = print_refusals },

	{ "queue_entries", "Entries, by state.", KSHELF_QUEUE, "state",
	  .series = { QUEUE(ready), QUEUE(delayed), QUEUE(reserved), QUEUE(dead) } },
	{ "queue_records", "Records of entries that have ended.", KSHELF_QUEUE,
	  ONLY(queue.records) },
	{ "queue_oldest_age_seconds", "The age of the oldest entry, in any state.", KSHELF_QUEUE,
	  ONLY(queue.oldest_age_ns) },
	{ "queue_next_age_seconds", "The age of the next entry out.", KSHELF_QUEUE,
	  ONLY(queue.next_age_ns) },
	{ "queue_waiting_consumers", "Idle workers, and others who wait for an entry.",
	  KSHELF_QUEUE, ONLY(queue.waiting_consumers) },
	{ "queue_waiting_pushers", "Those who wait for room.", KSHELF_QUEUE,
	  ONLY(queue.waiting_pushers) },
	{ "queue_sealed", "1 if pushes are ended.", KSHELF_QUEUE, ONLY(queue.sealed) },
	{ "queue_paused", "1 if deliveries are stopped.", KSHELF_QUEUE, ONLY(queue.paused) },
	{ "queue_pushed_total", "Entries added.", KSHELF_QUEUE, ONLY(queue.pushed) },
	{ "queue_merged_total", "Pushes that went into an entry with their key.", KSHELF_QUEUE,
	  ONLY(queue.merged) },
	{ "queue_outcomes_total", "Entries that have left, by how.", KSHELF_QUEUE, "outcome",
	  .series = { SERIES("done", queue.acked), QUEUE(popped), QUEUE(expired),
		      QUEUE(displaced), QUEUE(cancelled), QUEUE(flushed) } },
	{ "queue_died_total", "How often an entry has become dead.", KSHELF_QUEUE,
	  ONLY(queue.died) },
	{ "queue_redelivered_total", "Deliveries after the first.", KSHELF_QUEUE,
	  ONLY(queue.redelivered) },
	{ "queue_tenant_entries", "Entries that count against a tenant's quota.", KSHELF_QUEUE,
	  .print = print_tenant_entries },
	{ "queue_tenant_refusals_total", "A tenant's pushes refused, by cause.", KSHELF_QUEUE,
	  "cause", .print = print_tenant_refusals },

	{ "cache_entries", "Keys.", KSHELF_CACHE, ONLY(cache.entries) },
	{ "cache_claims", "Keys that are being computed.", KSHELF_CACHE, ONLY(cache.claims) },
	{ "cache_hits_total", "Lookups that found their key.", KSHELF_CACHE, ONLY(cache.hits) },
	{ "cache_window_hits_total", "Hits that made no system call.", KSHELF_CACHE,
	  ONLY(cache.window_hits) },
	{ "cache_misses_total", "Lookups that did not find their key.", KSHELF_CACHE,
	  ONLY(cache.misses) },
	{ "cache_sets_total", "Values stored.", KSHELF_CACHE, ONLY(cache.sets) },
	{ "cache_outcomes_total", "Keys that have left, by how.", KSHELF_CACHE, "outcome",
	  .series = { SERIES("deleted", cache.deletes), SERIES("expired", cache.expired),
		      SERIES("evicted", cache.evicted), SERIES("flushed", cache.flushed) } },
};

static void print_metric(const struct metric *metric, const struct samples *samples)
{
	bool begun = false;

	for (size_t i = 0; i < samples->count; i++) {
		const struct sample *sample = &samples->all[i];

		if (metric->kind && metric->kind != sample->description.kind)
			continue;
		if (!begun)
			print_header(metric->name, metric->help);
		begun = true;
		(metric->print ?: print_members)(metric, sample);
	}
}

static void print_gauge(const char *name, const char *help, unsigned long long value)
{
	print_header(name, help);
	printf("kshelf_%s %llu\n", name, value);
}

static void print_module(void)
{
	const struct kshelf_info info = module_info();

	print_header("module_info", "The version of the loaded module.");
	print_label("kshelf_module_info{", "version", info.version);
	puts("} 1");
	print_gauge("user_budget_bytes", "The memory that each user may take.", info.user_bytes);
	print_gauge("total_budget_bytes", "The memory that all users may take.", info.total_bytes);
	print_gauge("user_budget_objects", "The objects that each user may own.",
		    info.user_objects);
	print_gauge("total_budget_objects", "The objects that all users may own.",
		    info.total_objects);
}

static int print_metrics(const struct args *args)
{
	struct samples samples = take_samples(SAMPLE_TENANTS);
	int unrestored = spool_count_unrestored();

	print_module();
	if (unrestored >= 0)
		print_gauge("unrestored_files", "Objects that kshelf.service saved, not restored.",
			    unrestored);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		print_metric(&metrics[i], &samples);
	samples_free(&samples);
	return STATUS_YES;
}

const struct command print_metrics_command = {
	.name = "metrics", .operands = "",
	.summary = "Print every object's counters for Prometheus",
	.details = "It shows the objects that you may open; for root, all.",
	.example = "kshelf metrics >kshelf.new && mv kshelf.new kshelf.prom",
	.run = print_metrics,
};
