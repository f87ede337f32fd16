// SPDX-License-Identifier: GPL-2.0-only
/*
 * The window: a set-associative index over a circular log, which readers map.
 * <linux/kshelf_window.h> has its layout.
 *
 * A get that has missed there publishes its entry once that is hot, and whatever
 * ends or changes an entry withdraws it first. Nothing here waits for a reader or
 * believes one. The pages are mapped by number and so cannot be pinned: to free
 * them, it is enough to clear the readers' page tables.
 */
#include <linux/vmalloc.h>

#include "internal.h"
#include "../compat.h"

/* An entry's hits go on past the policy's most, up to this, while it is missed in the window. */
#define PUBLISH_HITS	(KSC_MAX_HITS + 3)

#define MIN_WINDOW	SZ_16K
/* A window that wraps at this size is replaced by the largest that there is room for. */
#define FIRST_WINDOW	SZ_1M
/* A torn length may take a reader past the last record, but not past its mapping. */
#define MAX_WINDOW	(KSHELF_WINDOW_SIZE - PAGE_SIZE)
#define RECORDS_PER_SET	3
/* Of the MiB that a cache may take beyond its share of max_bytes, or of its bytes */
#define SLACK		SZ_512K

#define CHECK_PERIOD	NSEC_PER_SEC
/* A window goes once it has served fewer reads than this for that long. */
#define IDLE_READS	256
#define IDLE_TIME	(10ULL * NSEC_PER_SEC)

static_assert(sizeof(struct kshelf_window_hits) <= PAGE_SIZE);

static struct kshelf_window_record *record_at(const struct ksc_log *log, u32 offset)
{
	return (void *)log->shared + offset;
}

static struct kshelf_window_set *set_of(const struct ksc_log *log, u64 hash)
{
	return &log->shared->sets[kshelf_window_set_index(hash, log->shared->set_count)];
}

static u32 first_offset(const struct ksc_log *log)
{
	return struct_size(log->shared, sets, log->shared->set_count);
}

static void withdraw_slot(struct ksc_log *log, struct kshelf_window_set *set, u32 *slot)
{
	struct kshelf_window_record *record = record_at(log, kshelf_window_record_offset(*slot));

	WRITE_ONCE(*slot, 0);
	/* A reader that starts from the new sequence does not find the slot. */
	smp_store_release(&set->sequence, set->sequence + 1);
	/*
	 * One that sees the record change sees the sequence change too, and none can
	 * find the record once anything that follows, such as a new value, is visible.
	 */
	smp_mb();
	memset((void *)record + sizeof(record->size), 0, record->size - sizeof(record->size));
}

static void withdraw_key(struct ksc_log *log, const u8 *key, u32 len)
{
	u64 hash = kshelf_window_hash(key, len);
	struct kshelf_window_set *set = set_of(log, hash);
	u32 *slot, tag = kshelf_window_tag(hash);

	for (slot = set->slots; slot < set->slots + KSHELF_WINDOW_WAYS; slot++) {
		struct kshelf_window_record *record;

		if ((*slot ^ tag) > KSHELF_WINDOW_RECORD_MASK)
			continue;
		record = record_at(log, kshelf_window_record_offset(*slot));
		if (record->key_len == len && !memcmp(record->bytes, key, len)) {
			withdraw_slot(log, set, slot);
			return;
		}
	}
}

/* For an entry that is marked as published, although the log may have lost it since. */
noinline void ksc_window_withdraw(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	kshelf_assert_locked(&cache->object.lock);
	entry->published = false;
	/* If it is being overwritten, its successor is published at its first read. */
	WRITE_ONCE(entry->hits, PUBLISH_HITS - 1);
	if (cache->window.log.shared)
		withdraw_key(&cache->window.log, kshelf_blob_tail(&entry->blob), entry->key_len);
}

/* Frees the log up to @end, and leaves it zeroed. */
static void advance_tail(struct ksc_log *log, u32 end)
{
	while (log->tail < end) {
		struct kshelf_window_record *record = record_at(log, log->tail);

		if (record->key_len)
			withdraw_key(log, record->bytes, record->key_len);
		/* No record fitted the log's last bytes. */
		log->tail = record->size ? log->tail + record->size : log->size;
		record->size = 0;
	}
}

static void ask_for_more(struct kshelf_cache *cache)
{
	cache->window.wanted = true;
	kshelf_alarm_ring(&cache->object.alarm);
}

/* Returns the offset of @size free bytes. */
static u32 append(struct kshelf_cache *cache, u32 size)
{
	struct ksc_log *log = &cache->window.log;

	if (log->head + size > log->size) {
		advance_tail(log, log->size);
		log->head = first_offset(log);
		log->tail = log->head;
		ask_for_more(cache);
	}
	advance_tail(log, log->head + size);
	log->head += size;
	return log->head - size;
}

static u32 *free_slot(struct ksc_log *log, struct kshelf_window_set *set)
{
	u32 *slot;

	for (slot = set->slots; slot < set->slots + KSHELF_WINDOW_WAYS; slot++) {
		if (!*slot)
			return slot;
	}
	slot = &set->slots[set->sequence % KSHELF_WINDOW_WAYS];
	withdraw_slot(log, set, slot);
	return slot;
}

static void publish(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	const u8 *bytes = kshelf_blob_tail(&entry->blob);
	u64 hash = kshelf_window_hash(bytes, entry->key_len);
	struct ksc_log *log = &cache->window.log;
	struct kshelf_window_record *record;
	u32 size, offset;

	/* A key has one record at most. */
	if (entry->published)
		withdraw_key(log, bytes, entry->key_len);
	entry->published = true;
	cache->window.publications++;

	size = ALIGN(sizeof(*record) + entry->blob.size, KSHELF_WINDOW_ALIGN);
	offset = append(cache, size);
	record = record_at(log, offset);
	record->size = size;
	record->key_len = entry->key_len;
	record->len = ksc_value_len(entry);
	record->deadline = ksc_deadline(entry);
	memcpy(record->bytes, bytes, entry->blob.size);
	/* Pairs with the reader's load of the slot. */
	smp_store_release(free_slot(log, set_of(log, hash)),
			  kshelf_window_tag(hash) | offset / KSHELF_WINDOW_ALIGN);
}

static noinline void publish_or_ask(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	ksc_lock(cache, KSHELF_CLOCK);
	if (cache->window.log.shared && kshelf_blob_owned(&entry->blob))
		publish(cache, entry);
	else if (!cache->window.log.shared && !cache->window.wanted)
		ask_for_more(cache);
	ksc_unlock(cache);
}

/* Without the lock, for a pinned entry that a reader has missed in the window. */
void ksc_window_offer(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	u8 hits = READ_ONCE(entry->hits);

	if (hits < KSC_MAX_HITS || entry->blob.chained ||
	    entry->blob.size > KSHELF_WINDOW_MAX_BYTES)
		return;
	WRITE_ONCE(entry->hits, ++hits < PUBLISH_HITS ? hits : KSC_MAX_HITS);
	if (hits >= PUBLISH_HITS)
		publish_or_ask(cache, entry);
}

/* Readers' next accesses fault, and wait until the new log is in place. */
static void replace_log(struct kshelf_cache *cache, struct ksc_log log)
{
	struct ksc_window *window = &cache->window;

	mutex_lock(&window->map_lock);
	unmap_mapping_range(&window->mapping, KSHELF_WINDOW_OFFSET, KSHELF_WINDOW_SIZE, true);
	ksc_lock(cache, KSHELF_CLOCK);
	swap(window->log, log);
	window->in_the_way = false;
	ksc_unlock(cache);
	mutex_unlock(&window->map_lock);
	kshelf_meter_free(&cache->object.heap.meter, log.shared, log.size);
}

/* Sleeps, without the lock. */
void ksc_window_drop(struct kshelf_cache *cache)
{
	replace_log(cache, (struct ksc_log){});
}

/* Frees the window for the sake of entries, and drops the lock if @gfp lets it do so itself. */
void ksc_window_give_way(struct kshelf_cache *cache, u64 now, gfp_t gfp)
	__must_hold(&cache->object.lock.spin)
{
	cache->window.retry_at = kshelf_deadline(CHECK_PERIOD, &cache->now);
	if (ksc_may_take_mutex(gfp)) {
		ksc_unlock(cache);
		ksc_window_drop(cache);
		ksc_lock(cache, now);
	} else {
		cache->window.in_the_way = true;
		kshelf_alarm_ring(&cache->object.alarm);
	}
}

static bool create_log(struct kshelf_cache *cache, u32 size, u32 record_size)
{
	struct ksc_log log = { .size = size, .tail = size };
	u32 limit;

	log.shared = kshelf_meter_zalloc(&cache->object.heap.meter, size, GFP_KERNEL, &limit);
	if (!log.shared)
		return false;
	cache->window.last_epoch = cache->window.last_epoch + 1 ?: 1;
	log.shared->epoch = cache->window.last_epoch;
	log.shared->set_count = size / (RECORDS_PER_SET * record_size + sizeof(*log.shared->sets));
	log.head = first_offset(&log);
	replace_log(cache, log);
	return true;
}

/* What is left for a window if all of the cache's memory is to stay within @bound. */
static u64 room_within(const struct kshelf_cache *cache, u64 bound)
{
	u64 others = kshelf_object_memory(&cache->object) - cache->window.log.size;

	return bound + SLACK > others ? bound + SLACK - others : 0;
}

static u64 bound_of_max_bytes(const struct kshelf_cache *cache)
{
	return min(cache->object.config.max_bytes, U64_MAX / 2) / 4 * 5;
}

/* Under the lock. Whether the window must go at once, since entries have taken its room. */
bool ksc_window_in_excess(const struct kshelf_cache *cache)
{
	return cache->window.log.size > room_within(cache, bound_of_max_bytes(cache));
}

/* Under the lock. The size that the window should have, which may be its own or 0. */
static u32 fitting_log_size(struct kshelf_cache *cache, u64 hits)
{
	u64 room = room_within(cache, min(bound_of_max_bytes(cache), cache->bytes / 2 * 3));
	struct ksc_window *window = &cache->window;
	u64 reads = hits + window->publications;
	u32 size = window->log.size;
	u64 larger;

	if (!size || reads - window->reads_seen >= IDLE_READS) {
		window->reads_seen = reads;
		window->idle_at = kshelf_deadline(IDLE_TIME, &cache->now);
	}
	if (size > room || window->in_the_way || cache->object.removed ||
	    kshelf_passed(window->idle_at, &cache->now))
		return 0;
	if (!window->wanted || !kshelf_passed(window->retry_at, &cache->now))
		return size;

	/* It leaves some room, or the next few entries would end it. */
	larger = min3(room - room / 8, 2 * cache->bytes + MIN_WINDOW,
		      size ? (u64)MAX_WINDOW : FIRST_WINDOW);
	larger = round_down(larger, PAGE_SIZE);
	window->wanted = false;
	if (larger >= max_t(u64, size + size / 4, MIN_WINDOW) && larger > PAGE_SIZE)
		return larger;
	window->retry_at = kshelf_deadline(CHECK_PERIOD, &cache->now);
	return size;
}

/* The index is made for records of the mean size, unless long values would leave it too small. */
static u32 mean_record_size(const struct kshelf_cache *cache)
{
	u64 bytes = cache->bytes - cache->entries * KSHELF_CACHE_OVERHEAD;

	return sizeof(struct kshelf_window_record) +
	       clamp_t(u64, div64_u64(bytes, cache->entries ?: 1), KSHELF_WINDOW_ALIGN, 128);
}

/* For the worker, which alone creates windows: makes, grows or drops one. */
void ksc_window_fit(struct kshelf_cache *cache, u64 now)
{
	struct ksc_window *window = &cache->window;
	u64 hits = ksc_window_hits(cache);
	u32 size, record_size;
	bool refused = false;

	ksc_lock(cache, now);
	size = fitting_log_size(cache, hits);
	if (size != window->log.size) {
		record_size = mean_record_size(cache);
		ksc_unlock(cache);
		ksc_window_drop(cache);
		refused = size && !create_log(cache, size, record_size);
		ksc_lock(cache, now);
	}
	/* The limit may have been lowered meanwhile. */
	if (ksc_window_in_excess(cache))
		ksc_window_give_way(cache, now, GFP_KERNEL);
	if (refused)
		window->retry_at = kshelf_deadline(CHECK_PERIOD, &cache->now);
	if (window->log.size || (window->wanted && !cache->object.removed))
		kshelf_alarm_by(&cache->object.alarm, kshelf_deadline(CHECK_PERIOD, &cache->now));
	ksc_unlock(cache);
}

static u64 client_hits(const struct ksc_client *client)
{
	unsigned int cpu;
	u64 hits = 0;

	for (cpu = 0; cpu < KSHELF_WINDOW_COUNTERS; cpu++)
		hits += READ_ONCE(client->hits->cpus[cpu].count);
	return hits;
}

/* Sleeps, without the lock. */
u64 ksc_window_hits(struct kshelf_cache *cache)
{
	struct ksc_window *window = &cache->window;
	struct ksc_client *client;
	u64 hits;

	mutex_lock(&window->map_lock);
	hits = window->past_hits;
	list_for_each_entry(client, &window->readers, reader_link) {
		hits += client_hits(client);
		cond_resched();
	}
	mutex_unlock(&window->map_lock);
	return hits;
}

static vm_fault_t window_fault(struct vm_fault *vmf)
{
	struct ksc_window *window = vmf->vma->vm_private_data;
	unsigned long offset = vmf->pgoff << PAGE_SHIFT;
	vm_fault_t ret;

	mutex_lock(&window->map_lock);
	ret = vmf_insert_pfn(vmf->vma, vmf->address, offset < window->log.size ?
			     vmalloc_to_pfn((void *)window->log.shared + offset) :
			     page_to_pfn(ZERO_PAGE(0)));
	mutex_unlock(&window->map_lock);
	return ret;
}

/* The mapping keeps the handle's file, and so its page. */
static vm_fault_t hits_fault(struct vm_fault *vmf)
{
	return vmf_insert_pfn(vmf->vma, vmf->address,
			      page_to_pfn(virt_to_page(vmf->vma->vm_private_data)));
}

static const struct vm_operations_struct window_vm_ops = { .fault = window_fault };
static const struct vm_operations_struct hits_vm_ops = { .fault = hits_fault };

/* Gives a client its page of hits, at its own cost. */
static int add_reader(struct ksc_window *window, struct ksc_client *client)
{
	struct kshelf_window_hits *hits;

	if (kshelf_account_draw(client->account, PAGE_SIZE))
		return -ENOBUFS;
	hits = (void *)get_zeroed_page(KSHELF_GFP_USER);

	mutex_lock(&window->map_lock);
	if (hits && !client->hits) {
		client->hits = hits;
		list_add(&client->reader_link, &window->readers);
		mutex_unlock(&window->map_lock);
		return 0;
	}
	mutex_unlock(&window->map_lock);

	free_page((unsigned long)hits);
	kshelf_account_repay(client->account, PAGE_SIZE);
	return hits ? 0 : -ENOMEM;
}

int ksc_window_mmap(struct kshelf_cache *cache, struct ksc_client *client,
		    struct vm_area_struct *vma)
{
	unsigned long size = vma->vm_end - vma->vm_start, denied = VM_MAYEXEC;
	int ret;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EACCES;

	if (vma->vm_pgoff == KSHELF_WINDOW_OFFSET >> PAGE_SHIFT && size <= KSHELF_WINDOW_SIZE) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		denied |= VM_MAYWRITE;
		vma->vm_ops = &window_vm_ops;
		vma->vm_private_data = &cache->window;
	} else if (vma->vm_pgoff == KSHELF_WINDOW_HITS_OFFSET >> PAGE_SHIFT && size == PAGE_SIZE) {
		ret = add_reader(&cache->window, client);
		if (ret)
			return ret;
		vma->vm_ops = &hits_vm_ops;
		vma->vm_private_data = client->hits;
	} else {
		return -EINVAL;
	}
	/* A child that closes the handle must not keep it open through a mapping. */
	vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, denied);
	return 0;
}

/* Every handle's file has the same mapping, through which all are unmapped at once. */
struct address_space *ksc_window_mapping(struct kshelf_cache *cache, struct inode *inode)
{
	struct ksc_window *window = &cache->window;

	mutex_lock(&window->map_lock);
	if (!window->mapping.host) {
		window->mapping.host = inode;
		window->mapping.a_ops = inode->i_mapping->a_ops;
	}
	mutex_unlock(&window->map_lock);
	return &window->mapping;
}

/* At a handle's last close, when nothing maps its page. */
void ksc_window_leave(struct kshelf_cache *cache, struct ksc_client *client)
{
	struct ksc_window *window = &cache->window;

	if (!client->hits)
		return;
	mutex_lock(&window->map_lock);
	window->past_hits += client_hits(client);
	list_del(&client->reader_link);
	mutex_unlock(&window->map_lock);
	free_page((unsigned long)client->hits);
	kshelf_account_repay(client->account, PAGE_SIZE);
}

void ksc_window_init(struct kshelf_cache *cache)
{
	mutex_init(&cache->window.map_lock);
	INIT_LIST_HEAD(&cache->window.readers);
	address_space_init_once(&cache->window.mapping);
}
