/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * kshelf's queues and caches, for other kernel modules.
 *
 * These are the objects that processes reach through /dev/kshelf, with the same
 * rules and the errors of <uapi/linux/kshelf.h>. A module has every right.
 *
 * The data calls work in task and softirq context with interrupts enabled. They
 * take the object's own lock with spin_lock_bh(), and need none from the caller.
 * Each takes a gfp_t, which also says whether it may sleep. A call that may not
 * sleep stores at most KSHELF_MAX_ATOMIC_VALUE bytes, and fails with -EBUSY when
 * a right answer would take more than a bounded amount of catching up, or when it
 * would change an object that a dump has frozen. One that may sleep waits instead.
 */
#ifndef _LINUX_KSHELF_H
#define _LINUX_KSHELF_H

#include <linux/gfp.h>
#include <linux/types.h>
#include <linux/uidgid.h>
#include <uapi/linux/kshelf.h>

#define KSHELF_MAX_ATOMIC_VALUE	4096

struct kshelf_queue;
struct kshelf_cache;

/**
 * kshelf_queue_create() - create a queue, or open the one of that name
 * @name: one of root's names, or NULL for a queue that dies with its last put
 * @config: settings for a new queue, or NULL for the defaults
 * @flags: 0 or KSHELF_OPEN_EXCLUSIVE
 *
 * A named queue stays, and pins kshelf, until it is removed.
 *
 * Context: Task context; sleeps.
 * Return: a reference, or an ERR_PTR().
 */
struct kshelf_queue *kshelf_queue_create(const char *name, const struct kshelf_config *config,
					 unsigned int flags);

/**
 * kshelf_queue_open() - open a named queue
 * @owner: whose name it is, such as GLOBAL_ROOT_UID
 * @name: the name
 *
 * Context: Task context; sleeps.
 * Return: a reference, or an ERR_PTR().
 */
struct kshelf_queue *kshelf_queue_open(kuid_t owner, const char *name);

/**
 * kshelf_queue_remove() - free a queue's name and entries
 * @queue: the queue, whose references stay valid and get -EIDRM
 *
 * Context: Task context; sleeps.
 * Return: 0, or -EIDRM if it was removed already.
 */
int kshelf_queue_remove(struct kshelf_queue *queue);

/**
 * kshelf_queue_put() - drop a reference
 * @queue: the queue, on which no call through this reference may be running
 *
 * Context: Task context; sleeps.
 */
void kshelf_queue_put(struct kshelf_queue *queue);

/**
 * kshelf_queue_push() - add an entry for root's tenant
 * @queue: the queue
 * @priority: lower leaves first, and equals in the order pushed
 * @value: the bytes to copy
 * @len: of @value
 * @id: receives the entry's id, unless NULL
 * @gfp: how to allocate
 *
 * Context: Task or softirq context. Sleeps if @gfp allows it.
 * Return: 0, or a negative errno such as -ENOSPC.
 */
int kshelf_queue_push(struct kshelf_queue *queue, s64 priority, const void *value, size_t len,
		      u64 *id, gfp_t gfp);

/**
 * struct kshelf_push - a push and its result. What is left zero is not used
 * @value: the bytes to copy
 * @len: of @value
 * @key: as for KSHELF_PUSH_KEY; it may be the value
 * @key_len: of @key
 * @priority: lower leaves first, and equals in the order pushed
 * @delay_ns: until the entry is ready
 * @ttl_ns: until it expires
 * @tenant: whose entry it is
 * @limit: output, the enum kshelf_limit that a refusal met
 * @id: output, of the entry
 * @victim_id: output, of the worst entry that it displaced, or 0
 * @merged: output, whether it went into an entry that had its key
 */
struct kshelf_push {
	const void *value;
	size_t len;
	const void *key;
	size_t key_len;
	s64 priority;
	u64 delay_ns;
	u64 ttl_ns;
	u32 tenant;
	u32 limit;
	u64 id;
	u64 victim_id;
	bool merged;
};

/**
 * kshelf_queue_push_ex() - add an entry with a key, a delay, a TTL or a tenant
 * @queue: the queue
 * @push: what to push, and the result
 * @gfp: how to allocate
 *
 * Context: Task or softirq context. Sleeps if @gfp allows it.
 * Return: 0, or a negative errno.
 */
int kshelf_queue_push_ex(struct kshelf_queue *queue, struct kshelf_push *push, gfp_t gfp);

/**
 * kshelf_queue_pop() - remove the best ready entry
 * @queue: the queue
 * @buf: receives the value
 * @size: of @buf
 * @wait_ns: how long to wait, interruptibly; 0 unless @gfp allows sleeping
 * @gfp: whether the call may sleep; it allocates nothing
 *
 * Context: Task or softirq context. Sleeps if @gfp allows it.
 * Return: the value's length, or a negative errno such as -EAGAIN.
 */
ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, u64 wait_ns,
			 gfp_t gfp);

/**
 * kshelf_cache_create() - create a cache, or open the one of that name
 * @name: one of root's names, or NULL for a cache that dies with its last put
 * @config: settings for a new cache, or NULL for the defaults
 * @flags: 0 or KSHELF_OPEN_EXCLUSIVE
 *
 * A named cache stays, and pins kshelf, until it is removed.
 *
 * Context: Task context; sleeps.
 * Return: a reference, or an ERR_PTR().
 */
struct kshelf_cache *kshelf_cache_create(const char *name, const struct kshelf_config *config,
					 unsigned int flags);

/**
 * kshelf_cache_open() - open a named cache
 * @owner: whose name it is, such as GLOBAL_ROOT_UID
 * @name: the name
 *
 * Context: Task context; sleeps.
 * Return: a reference, or an ERR_PTR().
 */
struct kshelf_cache *kshelf_cache_open(kuid_t owner, const char *name);

/**
 * kshelf_cache_remove() - free a cache's name and entries
 * @cache: the cache, whose references stay valid and get -EIDRM
 *
 * Context: Task context; sleeps.
 * Return: 0, or -EIDRM if it was removed already.
 */
int kshelf_cache_remove(struct kshelf_cache *cache);

/**
 * kshelf_cache_put() - drop a reference
 * @cache: the cache, on which no call through this reference may be running
 *
 * Context: Task context; sleeps.
 */
void kshelf_cache_put(struct kshelf_cache *cache);

/**
 * kshelf_cache_get() - look a key up
 * @cache: the cache
 * @key: the key
 * @key_len: of @key
 * @buf: receives the value
 * @size: of @buf
 *
 * Context: Task or softirq context. Never sleeps or allocates, so it takes no
 * gfp_t, and takes the lock only to free an expired entry.
 * Return: the value's length, or a negative errno such as -ENOENT.
 */
ssize_t kshelf_cache_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			 size_t size);

/**
 * kshelf_cache_set() - store a value
 * @cache: the cache
 * @key: the key
 * @key_len: of @key
 * @value: the bytes to copy
 * @len: of @value
 * @ttl_ns: until it expires, or KSHELF_FOREVER
 * @flags: KSHELF_IF_ABSENT or KSHELF_IF_PRESENT, and KSHELF_KEEP_TTL
 * @gfp: how to allocate
 *
 * Context: Task or softirq context. Sleeps if @gfp allows it.
 * Return: 0, or a negative errno.
 */
int kshelf_cache_set(struct kshelf_cache *cache, const void *key, size_t key_len,
		     const void *value, size_t len, u64 ttl_ns, unsigned int flags, gfp_t gfp);

/**
 * kshelf_cache_incr() - add to a decimal value
 * @cache: the cache
 * @key: the key; an absent one starts at 0
 * @key_len: of @key
 * @delta: what to add
 * @ttl_ns: for an absent key; a present one keeps its deadline
 * @sum: receives the sum
 * @gfp: how to allocate
 *
 * Context: Task or softirq context. Sleeps if @gfp allows it.
 * Return: 0, or a negative errno such as -EDOM or -EOVERFLOW.
 */
int kshelf_cache_incr(struct kshelf_cache *cache, const void *key, size_t key_len, s64 delta,
		      u64 ttl_ns, s64 *sum, gfp_t gfp);

/**
 * kshelf_cache_delete() - remove a key
 * @cache: the cache
 * @key: the key
 * @key_len: of @key
 *
 * Context: Task or softirq context. Never sleeps or allocates.
 * Return: 0, or a negative errno such as -ENOENT.
 */
int kshelf_cache_delete(struct kshelf_cache *cache, const void *key, size_t key_len);

#endif /* _LINUX_KSHELF_H */
