// SPDX-License-Identifier: GPL-2.0-only
#include "settings.h"

void put_settings(struct report *report, unsigned int kind, const struct kshelf_config *config)
{
	put_mode(report, "mode", config->mode);
	put_limit(report, "capacity", config->capacity);
	put_limit(report, "max_bytes", config->max_bytes);
	put_text(report, "when_full", policy_name(kind, config->when_full));
	if (kind != KSHELF_QUEUE) {
		put_bool(report, "persist", config->persist);
		return;
	}
	put_u64(report, "max_attempts", config->max_attempts);
	put_duration(report, "keep", config->keep_ns);
	put_bool(report, "fair", config->fair);
	put_duration(report, "ageing", config->ageing_ns);
}

static void take_queue_settings(struct fields *fields, struct kshelf_config *config)
{
	uint64_t ns;
	bool fair;

	config->fields |= KSHELF_SET_MAX_ATTEMPTS;
	config->max_attempts = take_required(fields, "max_attempts", parse_u32);
	if (take_number(fields, "keep", parse_duration, &ns)) {
		config->fields |= KSHELF_SET_KEEP;
		config->keep_ns = ns;
	}
	if (take_bool(fields, "fair", &fair)) {
		config->fields |= KSHELF_SET_FAIR;
		config->fair = fair;
	}
	if (take_number(fields, "ageing", parse_finite, &ns)) {
		config->fields |= KSHELF_SET_AGEING;
		config->ageing_ns = ns;
	}
}

void take_settings(struct fields *fields, unsigned int kind, struct kshelf_config *config)
{
	char policy[sizeof("keep-best")] = "";
	const char *fault;
	bool persist;

	config->fields |= KSHELF_SET_MODE | KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES |
			  KSHELF_SET_WHEN_FULL;
	config->mode = take_required(fields, "mode", parse_mode);
	config->capacity = take_required(fields, "capacity", parse_limit);
	config->max_bytes = take_required(fields, "max_bytes", parse_size);
	take_text(fields, "when_full", policy, sizeof(policy));
	fault = parse_policy(policy, kind, &config->when_full);
	if (fault)
		fields_fault(fields, "\"when_full\" %s", fault);
	if (kind == KSHELF_QUEUE) {
		take_queue_settings(fields, config);
	} else if (take_bool(fields, "persist", &persist)) {
		config->fields |= KSHELF_SET_PERSIST;
		config->persist = persist;
	}
}

void put_quota(struct report *report, const struct kshelf_quota *quota)
{
	if (quota->fields & KSHELF_QUOTA_ENTRIES)
		put_limit(report, "quota_entries", quota->entries);
	if (quota->fields & KSHELF_QUOTA_BYTES)
		put_limit(report, "quota_bytes", quota->bytes);
	if (quota->fields & KSHELF_QUOTA_BEST_PRIORITY)
		put_s64(report, "best_priority", quota->best_priority);
}

void take_quota(struct fields *fields, struct kshelf_quota *quota)
{
	uint64_t number;

	if (take_number(fields, "quota_entries", parse_limit, &number)) {
		quota->fields |= KSHELF_QUOTA_ENTRIES;
		quota->entries = number;
	}
	if (take_number(fields, "quota_bytes", parse_size, &number)) {
		quota->fields |= KSHELF_QUOTA_BYTES;
		quota->bytes = number;
	}
	if (take_number(fields, "best_priority", parse_s64, &number)) {
		quota->fields |= KSHELF_QUOTA_BEST_PRIORITY;
		quota->best_priority = (int64_t)number;
	}
}
