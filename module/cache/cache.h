/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The cache's core. Every call takes the locks that it needs, and knows of no
 * user pointer: it ignores an op's key and value. Ops come in checked and replies
 * zeroed. The calls return the op's error, and those that write KSHELF_FROZEN too.
 */
#ifndef KSHELF_CACHE_H
#define KSHELF_CACHE_H

#include <linux/fs.h>
#include <uapi/linux/kshelf_window.h>

#include "../object/object.h"

/*
 * The blob's bytes are the key and then the value. A set makes a new entry, so
 * whoever has one pinned sees only @deadline and @hits change in what it reads.
 */
struct ksc_entry {
	struct kshelf_blob blob;
	struct ksc_entry *next;		/* in its bucket */
	struct rb_node timer_node;
	struct list_head age_link;
	atomic64_t deadline;
	u64 version;
	u32 hash;
	u16 key_len;
	u8 hits;
	bool proven:1;			/* which of the eviction policy's lists it is on */
	bool published:1;		/* the window may have a copy */
};

struct ksc_key {
	const void *bytes;
	u32 len;
	u32 hash;
};

/* A handle's part of the cache. */
struct ksc_client {
	struct kshelf_account *account;	/* pays for its claims and its page of hits */
	/* Under the cache's lock */
	struct list_head claims;
	u32 claim_count;
	/* Under the window's map_lock */
	struct kshelf_window_hits *hits;
	struct list_head reader_link;
};

/* One operation */
struct ksc_call {
	const struct kshelf_cache_op *op;
	struct ksc_key key;
	struct kshelf_cache_reply *reply;
	u64 now;
	gfp_t gfp;			/* a write sleeps if this allows it */
	u32 room;			/* for a lookup's value; a longer one is -EMSGSIZE */
	/* What a lookup has found, or the draft of a write. It is pinned. */
	struct ksc_entry *entry;
};

extern const struct kshelf_core ksc_core;

/* The object is a cache's first member. */
static inline struct kshelf_cache *ksc_of(struct kshelf_object *object)
{
	return (struct kshelf_cache *)object;
}

static inline struct kshelf_object *ksc_object(struct kshelf_cache *cache)
{
	return (struct kshelf_object *)cache;
}

static inline u32 ksc_value_len(const struct ksc_entry *entry)
{
	return entry->blob.size - entry->key_len;
}

static inline struct kshelf_span ksc_key_span(struct ksc_entry *entry)
{
	return (struct kshelf_span){ &entry->blob, 0, entry->key_len };
}

static inline struct kshelf_span ksc_value(struct ksc_entry *entry)
{
	return (struct kshelf_span){ &entry->blob, entry->key_len, ksc_value_len(entry) };
}

static inline void ksc_unpin(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	kshelf_blob_unpin(&ksc_object(cache)->heap, &entry->blob);
}

#define KSC_CONDITIONS	(KSHELF_IF_ABSENT | KSHELF_IF_PRESENT | KSHELF_IF_VERSION)

static inline bool ksc_conditions_clash(u32 flags)
{
	flags &= KSC_CONDITIONS;
	return flags & (flags - 1);
}

static inline int ksc_check_key(size_t len)
{
	return !len ? -EINVAL : len > KSHELF_MAX_KEY ? -EMSGSIZE : 0;
}

/* get.c. After a hit, the caller unpins the call's entry. */
void ksc_key_init(struct kshelf_cache *cache, struct ksc_key *key, const void *bytes, u32 len);
int ksc_get(struct kshelf_cache *cache, struct ksc_call *call);

/* write.c */
int ksc_draft(struct kshelf_cache *cache, struct ksc_call *call);
int ksc_set(struct kshelf_cache *cache, struct ksc_call *call);
int ksc_incr(struct kshelf_cache *cache, struct ksc_call *call);
int ksc_delete(struct kshelf_cache *cache, struct ksc_call *call);
int ksc_touch(struct kshelf_cache *cache, struct ksc_call *call);

/* claim.c. These sleep. */
int ksc_claim(struct kshelf_cache *cache, struct ksc_client *client, struct ksc_call *call,
	      u64 *wait_ns);
int ksc_update_claim(struct kshelf_cache *cache, struct ksc_call *call);
void ksc_end_claims(struct kshelf_cache *cache, struct ksc_client *client, struct pid *holder);

/* cache.c. This sleeps. */
int ksc_stats(struct kshelf_cache *cache, u64 now, struct kshelf_cache_stats *stats);

/* window.c. These sleep. */
struct address_space *ksc_window_mapping(struct kshelf_cache *cache, struct inode *inode);
int ksc_window_mmap(struct kshelf_cache *cache, struct ksc_client *client,
		    struct vm_area_struct *vma);
void ksc_window_leave(struct kshelf_cache *cache, struct ksc_client *client);

/* list.c */
int ksc_list_next(struct kshelf_cache *cache, u64 cursor[2], const void *prefix, u32 prefix_len,
		  u64 now, struct kshelf_cache_item *item, struct ksc_entry **entry);

#endif
