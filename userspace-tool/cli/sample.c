// SPDX-License-Identifier: GPL-2.0-only
#include "sample.h"
#include "settings.h"
#include "walk.h"

#define put_counter(report, stats, name)	put_u64(report, #name, (stats)->name)

struct kshelf_info module_info(void)
{
	struct kshelf_info info;
	int ret = kshelf_info(&info);

	if (ret)
		die("%s", explain_general(ret));
	return info;
}

int take_sample(const struct object *object, unsigned int flags, struct sample *sample)
{
	int ret;

	*sample = (struct sample){ 0 };
	ret = kshelf_describe(object->handle, &sample->description);
	if (ret)
		return ret;
	ret = object->queue ? kshelf_queue_stats(object->queue, &sample->queue) :
			      kshelf_cache_stats(object->cache, &sample->cache);
	if (ret)
		return ret;
	if (object->queue && (flags & SAMPLE_TENANTS))
		sample->tenants = walk_tenants(object, &sample->nr_tenants);
	sample->owner = user_name(sample->description.owner);
	return 0;
}

void sample_free(struct sample *sample)
{
	free(sample->owner);
	free(sample->tenants);
}

static bool sample_by_name(const struct kshelf_description *found, unsigned int flags,
			   struct sample *sample)
{
	struct kshelf_open request = { .kind = found->kind };
	char *name = name_of(found);
	struct object object;
	int ret = try_open(&object, name, &request) ?: take_sample(&object, flags, sample);

	/* These mean that it was removed, replaced or made private since it was found. */
	if (ret != -ENOENT && ret != -EIDRM && ret != -EPROTOTYPE && ret != -EACCES)
		check(&object, ret);
	kshelf_close(object.handle);
	free(name);
	return !ret;
}

struct samples take_samples(unsigned int flags)
{
	size_t count;
	struct kshelf_description *found = find_objects(flags & SAMPLE_ONLY_OWN, &count);
	struct samples samples = { .all = must(calloc(count + 1, sizeof(*samples.all))) };

	for (size_t i = 0; i < count; i++)
		samples.count += sample_by_name(&found[i], flags, &samples.all[samples.count]);
	free(found);
	return samples;
}

void samples_free(struct samples *samples)
{
	for (size_t i = 0; i < samples->count; i++)
		sample_free(&samples->all[i]);
	free(samples->all);
}

bool can_meet(const struct sample *sample, unsigned int limit)
{
	switch (limit) {
	case KSHELF_LIMIT_CAPACITY:
	case KSHELF_LIMIT_MAX_BYTES:
	case KSHELF_LIMIT_USER_BYTES:
	case KSHELF_LIMIT_TOTAL_BYTES:
	case KSHELF_LIMIT_CGROUP:
	case KSHELF_LIMIT_MEMORY:
		return true;
	case KSHELF_LIMIT_QUOTA_ENTRIES:
	case KSHELF_LIMIT_QUOTA_BYTES:
		return is_queue(sample);
	case KSHELF_LIMIT_CLAIMS:
		return !is_queue(sample);
	default:
		return false;
	}
}

static void put_queue_stats(struct report *report, const struct kshelf_queue_stats *stats)
{
	put_bool(report, "sealed", stats->sealed);
	put_bool(report, "paused", stats->paused);
	put_counter(report, stats, ready);
	put_counter(report, stats, delayed);
	put_counter(report, stats, reserved);
	put_counter(report, stats, dead);
	put_counter(report, stats, records);
	put_counter(report, stats, record_bytes);
	put_counter(report, stats, high_water);
	put_duration(report, "next_age", stats->next_age_ns);
	put_duration(report, "oldest_age", stats->oldest_age_ns);
	put_counter(report, stats, waiting_consumers);
	put_counter(report, stats, waiting_pushers);
	put_counter(report, stats, last_id);
	put_counter(report, stats, pushed);
	put_counter(report, stats, merged);
	put_counter(report, stats, popped);
	put_counter(report, stats, acked);
	put_counter(report, stats, displaced);
	put_counter(report, stats, cancelled);
	put_counter(report, stats, expired);
	put_counter(report, stats, flushed);
	put_counter(report, stats, redelivered);
	put_counter(report, stats, died);
	put_quota(report, &stats->default_quota);
	put_counter(report, stats, refused_full);
	put_counter(report, stats, refused_quota);
}

static void put_cache_stats(struct report *report, const struct kshelf_cache_stats *stats)
{
	put_counter(report, stats, window_bytes);
	put_counter(report, stats, claims);
	put_counter(report, stats, last_version);
	put_counter(report, stats, hits);
	put_counter(report, stats, window_hits);
	put_counter(report, stats, misses);
	put_counter(report, stats, sets);
	put_counter(report, stats, deletes);
	put_counter(report, stats, expired);
	put_counter(report, stats, evicted);
	put_counter(report, stats, flushed);
	put_counter(report, stats, refused);
}

static void put_refusals(struct report *report, const struct sample *sample)
{
	for (unsigned int limit = 0; limit < KSHELF_LIMIT_SLOTS; limit++) {
		uint64_t count = STAT_OF(sample, refusals[limit]);
		char *name;

		/* A person who reads every field is spared the limits that were never met. */
		if (!can_meet(sample, limit) || (report->vertical && !count))
			continue;
		name = text_of("refused_%s", kshelf_limit_name(limit));
		put_u64(report, name, count);
		free(name);
	}
}

void put_sample(struct report *report, const struct sample *sample)
{
	const struct kshelf_description *description = &sample->description;
	char *group = group_name(description->config.group);

	put_text(report, "owner", sample->owner);
	put_u64(report, "uid", description->owner);
	put_text(report, "name", description->name);
	put_text(report, "kind", kind_name(description->kind));
	put_text(report, "group", group);
	free(group);
	put_settings(report, description->kind, &description->config);
	put_u64(report, "entries", STAT_OF(sample, entries));
	put_u64(report, "bytes", STAT_OF(sample, bytes));
	put_u64(report, "memory", STAT_OF(sample, memory));
	put_bool(report, "frozen", STAT_OF(sample, frozen));
	if (is_queue(sample))
		put_queue_stats(report, &sample->queue);
	else
		put_cache_stats(report, &sample->cache);
	put_refusals(report, sample);
}
