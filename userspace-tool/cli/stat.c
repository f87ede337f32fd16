// SPDX-License-Identifier: GPL-2.0-only
/* ls, stat and version. */
#include "commands.h"
#include "sample.h"
#include "settings.h"

static int list_objects(const struct args *args)
{
	struct samples samples;
	struct report report;

	report_open(&report, args,
		    "owner,name,kind,mode,group,entries,capacity,bytes,max_bytes,memory");
	samples = take_samples(given(args, OPT(ALL)) ? 0 : SAMPLE_ONLY_OWN);
	for (size_t i = 0; i < samples.count; i++) {
		record_begin(&report);
		put_sample(&report, &samples.all[i]);
		record_end(&report);
	}
	samples_free(&samples);
	report_close(&report);
	return STATUS_YES;
}

const struct command list_objects_command = {
	.name = "ls", .operands = "",
	.summary = "List your queues and caches",
	.details = "--all lists every object that you may open. The columns are those of stat.",
	.example = "kshelf ls --all -o OWNER,NAME,READY,DEAD,MEMORY",
	.run = list_objects,
	.options = OPT(ALL) | TABLE,
	.columns = SAMPLE_COLUMNS,
};

static void put_tenants(struct report *report, const struct sample *sample)
{
	for (size_t i = 0; i < sample->nr_tenants; i++) {
		const struct kshelf_tenant_item *tenant = &sample->tenants[i];

		record_begin(report);
		put_u64(report, "tenant", tenant->tenant);
		put_u64(report, "entries", tenant->entries);
		put_u64(report, "bytes", tenant->bytes);
		put_u64(report, "refused_full", tenant->refused_full);
		put_u64(report, "refused_quota", tenant->refused_quota);
		put_u64(report, "refused_memory", tenant->refused_memory);
		put_quota(report, &tenant->quota);
		record_end(report);
	}
}

static void print_tenant_table(const struct sample *sample)
{
	struct report report;

	putchar('\n');
	report_open(&report, NULL, "tenant,entries,bytes,refused_full,refused_quota,"
				   "refused_memory,quota_entries,quota_bytes,best_priority");
	put_tenants(&report, sample);
	report_close(&report);
}

static int stat_object(const struct args *args)
{
	struct object object = open_object(args->operands[0], KSHELF_ANY_KIND, 0);
	struct report report;
	struct sample sample;
	bool with_tenants;

	report_open(&report, args, NULL);
	with_tenants = object.queue && report_shows(&report, "tenants");
	check(&object, take_sample(&object, with_tenants ? SAMPLE_TENANTS : 0, &sample));

	record_begin(&report);
	put_sample(&report, &sample);
	if (with_tenants && report.json) {
		list_begin(&report, "tenants");
		put_tenants(&report, &sample);
		list_end(&report);
	}
	record_end(&report);
	report_close(&report);
	if (sample.nr_tenants && !report.json)
		print_tenant_table(&sample);
	sample_free(&sample);
	return STATUS_YES;
}

const struct command stat_object_command = {
	.name = "stat", .operands = "NAME",
	.summary = "Show an object's settings and counters",
	.details = "MEMORY is the RAM that it takes, and WAITING_CONSUMERS its idle workers.",
	.example = "kshelf stat jobs -n -o READY",
	.run = stat_object, .min_operands = 1, .max_operands = 1,
	.options = TABLE,
	.columns = SAMPLE_COLUMNS,
};

static int show_version(const struct args *args)
{
	struct report report = json_report(stdout);
	struct kshelf_info info;
	int ret = kshelf_info(&info);

	if (!given(args, OPT(JSON))) {
		printf("kshelf %s\n", kshelf_version());
		if (ret)
			printf("module unknown: %s\n", explain_general(ret));
		else
			printf("module %s\nbpf %s\n", info.version,
			       info.features & KSHELF_FEATURE_BPF ? "yes" : "no");
		return STATUS_YES;
	}
	record_begin(&report);
	put_text(&report, "tool", kshelf_version());
	if (!ret) {
		put_text(&report, "module", info.version);
		put_bool(&report, "bpf", info.features & KSHELF_FEATURE_BPF);
	}
	record_end(&report);
	return STATUS_YES;
}

const struct command show_version_command = {
	.name = "version", .operands = "",
	.summary = "Show the versions of this tool and of the module",
	.example = "kshelf version --json",
	.run = show_version,
	.options = OPT(JSON),
};
