/* SPDX-License-Identifier: GPL-2.0-only */
/* Objects' settings and counters at one moment, for stat, ls, metrics and top. */
#ifndef CLI_SAMPLE_H
#define CLI_SAMPLE_H

#include "object.h"
#include "report.h"

struct sample {
	struct kshelf_description description;
	char *owner;		/* as a name, if it has one */
	union {
		struct kshelf_queue_stats queue;
		struct kshelf_cache_stats cache;
	};
	struct kshelf_tenant_item *tenants;
	size_t nr_tenants;
};

/* By owner and name. */
struct samples {
	struct sample *all;
	size_t count;
};

#define SAMPLE_ONLY_OWN	(1U << 0)
#define SAMPLE_TENANTS	(1U << 1)

static inline bool is_queue(const struct sample *sample)
{
	return sample->description.kind == KSHELF_QUEUE;
}

/* A member that the stats of both kinds have. */
#define STAT_OF(sample, name)	(is_queue(sample) ? (sample)->queue.name : (sample)->cache.name)

/* Dies if the module cannot be reached. */
struct kshelf_info module_info(void);

/* Returns 0 or an error. */
int take_sample(const struct object *object, unsigned int flags, struct sample *sample);
void sample_free(struct sample *sample);
/* Of the objects that the caller may open. No handle stays open. */
struct samples take_samples(unsigned int flags);
void samples_free(struct samples *samples);

/* Whether objects of the sample's kind refuse writes at this enum kshelf_limit. */
bool can_meet(const struct sample *sample, unsigned int limit);
/* The fields that SAMPLE_COLUMNS names, as far as the kind has them. */
void put_sample(struct report *report, const struct sample *sample);

#define SAMPLE_COLUMNS \
	"owner,uid,name,kind,group,mode,capacity,max_bytes,when_full,max_attempts,keep,fair," \
	"ageing,persist,entries,bytes,memory,frozen,sealed,paused,ready,delayed,reserved,dead," \
	"records,record_bytes,high_water,next_age,oldest_age,waiting_consumers,waiting_pushers," \
	"last_id,pushed,merged,popped,acked,displaced,cancelled,expired,flushed,redelivered," \
	"died,refused_full,refused_quota,quota_entries,quota_bytes,best_priority,claims,hits," \
	"misses,sets,deletes,evicted,refused,last_version,window_bytes,window_hits," \
	"refused_capacity,refused_max_bytes,refused_quota_entries,refused_quota_bytes," \
	"refused_user_bytes,refused_total_bytes,refused_max_claims,refused_cgroup,refused_memory"

#endif
