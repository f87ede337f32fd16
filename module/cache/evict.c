// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which live entry to evict: S3-FIFO (Yang et al., SOSP 2023), with bounded work.
 *
 * A new key goes on trial, in a short queue. If it is hit there it joins the
 * proven, who each get another round for every recent hit. If not, it goes early
 * and leaves a ghost; a key that returns while its ghost lasts counts as proven.
 * So a scan or a burst of one-off keys pushes out little but itself, and a hit
 * never has to move anything.
 *
 * Hits in the window leave no mark. Like a page table's young bit, being published
 * counts as recent use, and is cleared so that the next use can show.
 */
#include "internal.h"

#define TRIAL_SHARE	10	/* one part in this many, by bytes */
#define MAX_MOVES	16

/* A later ghost simply overwrites an earlier one, so they last about a cacheful. */
static u16 fingerprint(const struct ksc_entry *entry)
{
	return (u16)entry->hash ?: 1;
}

void ksc_policy_init(struct kshelf_cache *cache)
{
	INIT_LIST_HEAD(&cache->policy.trial);
	INIT_LIST_HEAD(&cache->policy.proven);
}

/* This and the next are for an entry that no reader can see yet. */
void ksc_policy_add(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	u16 *ghost = ksc_table_ghost(cache, entry->hash);

	entry->hits = 0;
	entry->proven = *ghost == fingerprint(entry);
	if (entry->proven) {
		*ghost = 0;
		list_add_tail(&entry->age_link, &cache->policy.proven);
	} else {
		cache->policy.trial_bytes += ksc_cost(entry);
		list_add_tail(&entry->age_link, &cache->policy.trial);
	}
}

void ksc_policy_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry)
{
	entry->hits = READ_ONCE(old->hits);
	ksc_policy_hit(entry);
	entry->proven = old->proven;
	if (!entry->proven)
		cache->policy.trial_bytes += ksc_cost(entry) - ksc_cost(old);
	list_replace(&old->age_link, &entry->age_link);
}

void ksc_policy_remove(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	if (!entry->proven)
		cache->policy.trial_bytes -= ksc_cost(entry);
	list_del(&entry->age_link);
}

static struct ksc_entry *oldest_but(struct list_head *list, const struct ksc_entry *spared)
{
	struct ksc_entry *entry;

	list_for_each_entry(entry, list, age_link) {
		if (entry != spared)
			return entry;
	}
	return NULL;
}

static struct ksc_entry *candidate(struct kshelf_cache *cache, const struct ksc_entry *spared)
{
	struct ksc_entry *on_trial = oldest_but(&cache->policy.trial, spared);

	if (on_trial && cache->policy.trial_bytes * TRIAL_SHARE >= cache->bytes)
		return on_trial;
	return oldest_but(&cache->policy.proven, spared) ?: on_trial;
}

/* Returns NULL only if there is no entry but @spared. The caller removes the victim. */
noinline struct ksc_entry *ksc_policy_victim(struct kshelf_cache *cache,
					     const struct ksc_entry *spared)
{
	struct ksc_entry *entry;
	int moves;

	for (moves = 0; (entry = candidate(cache, spared)); moves++) {
		u8 hits;

		ksc_withdraw(cache, entry);
		hits = min_t(u8, READ_ONCE(entry->hits), KSC_MAX_HITS);
		if (!hits || moves == MAX_MOVES) {
			if (!entry->proven)
				*ksc_table_ghost(cache, entry->hash) = fingerprint(entry);
			break;
		}
		kshelf_spend(&cache->object.lock, 1);
		WRITE_ONCE(entry->hits, entry->proven ? hits - 1 : 0);
		ksc_policy_remove(cache, entry);
		entry->proven = true;
		list_add_tail(&entry->age_link, &cache->policy.proven);
	}
	return entry;
}
