/* SPDX-License-Identifier: MIT */
/*
 * libkshelf: priority queues and TTL caches that live in the kernel.
 *
 * Calls return 0, a length or a count on success, and -errno on failure; the
 * errors and the structs are those of <linux/kshelf.h>. The library never
 * prints or exits, and fills in every struct's size. Handles can be shared
 * between threads.
 *
 * The structs grow from one release to the next. A call that takes one is therefore
 * inline: <kshelf_sized.h> passes the struct's size, as the caller was compiled, to
 * a function named *_sized. Bindings for other languages call that function.
 *
 * A name is "jobs" for the caller's own object or "USER/jobs" for another
 * user's, where USER is a login name or a uid. Opening fails with -ENODEV if
 * the module is not loaded, -ENOEXEC if /dev/kshelf denies the caller, and
 * -ESRCH if there is no such user.
 */
#ifndef KSHELF_H
#define KSHELF_H

#include <linux/kshelf.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KSHELF_MSEC	1000000ULL
#define KSHELF_SEC	1000000000ULL

/* For the pointer fields of the structs. */
#define KSHELF_PTR(pointer)	((uint64_t)(uintptr_t)(pointer))

struct kshelf_object;
struct kshelf_queue;
struct kshelf_cache;

/* Where an _ex or _batch call puts values, and how long it waits. NULL is all zero. */
struct kshelf_io {
	void *buf;
	size_t size;
	uint64_t wait_ns;	/* after -EINTR, what is left */
	unsigned int flags;	/* KSHELF_BATCH_*, for a batch */
};

/* The library and the module */

const char *kshelf_version(void);
/* The meaning of a negative result, and the name of an enum kshelf_limit. */
const char *kshelf_strerror(int error);
const char *kshelf_limit_name(unsigned int limit);
static inline int kshelf_info(struct kshelf_info *info);
/* Start with a zeroed @next. -ENOENT follows the last object that the caller may open. */
static inline int kshelf_enumerate(struct kshelf_description *next);

/* Objects of either kind */

/* Opens or creates as @request says, and sets its owner and name from @name, which may be NULL. */
static inline int kshelf_open_ex(const char *name, struct kshelf_open *request,
				 struct kshelf_object **object);
/* Takes over a handle that was inherited or passed over a socket. A failure leaves @fd open. */
int kshelf_from_fd(int fd, struct kshelf_object **object);
void kshelf_close(struct kshelf_object *object);
/* For poll and for passing on. It stays the object's. */
int kshelf_fd(const struct kshelf_object *object);
static inline int kshelf_describe(struct kshelf_object *object,
				  struct kshelf_description *description);
/* @limit, unless NULL, receives the limit that a refusal met. */
static inline int kshelf_configure(struct kshelf_object *object, const struct kshelf_config *config,
				   unsigned int *limit);
/* @flags is 0 or KSHELF_FLUSH_DEAD. @count may be NULL. */
int kshelf_flush(struct kshelf_object *object, unsigned int flags, uint64_t *count);
/* @flags is 0 or KSHELF_REMOVE_IF_EMPTY. The handle still needs closing. */
int kshelf_remove(struct kshelf_object *object, unsigned int flags);
/* Makes other handles' changes wait, until this one thaws or removes the object or is closed. */
int kshelf_freeze(struct kshelf_object *object);
int kshelf_thaw(struct kshelf_object *object);
/* Publishes the name of an object that was made with KSHELF_OPEN_UNLINKED. */
int kshelf_link(struct kshelf_object *object);
/* Makes every later id of a queue, or version of a cache, exceed @last. */
int kshelf_advance(struct kshelf_object *object, uint64_t last);
/* The number by which the kfuncs of <kshelf_bpf.h> name this handle, until it is closed. */
int kshelf_bpf_ticket(struct kshelf_object *object, uint64_t *ticket);

/* Views of one handle; closing any closes it. NULL if the object is of the other kind. */
struct kshelf_queue *kshelf_as_queue(struct kshelf_object *object);
struct kshelf_cache *kshelf_as_cache(struct kshelf_object *object);
struct kshelf_object *kshelf_queue_object(struct kshelf_queue *queue);
struct kshelf_object *kshelf_cache_object(struct kshelf_cache *cache);

/* Queues */

/* With every right. Opens an existing queue as it is. @name and @config may be NULL. */
static inline int kshelf_queue_create(const char *name, const struct kshelf_config *config,
				      struct kshelf_queue **queue);
int kshelf_queue_open(const char *name, unsigned int rights, struct kshelf_queue **queue);
void kshelf_queue_close(struct kshelf_queue *queue);
int kshelf_queue_fd(const struct kshelf_queue *queue);

/* @id may be NULL. */
int kshelf_queue_push(struct kshelf_queue *queue, int64_t priority, const void *value, size_t len,
		      uint64_t *id);
ssize_t kshelf_queue_pop(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns);
ssize_t kshelf_queue_peek(struct kshelf_queue *queue, void *buf, size_t size, uint64_t wait_ns);
int kshelf_queue_cancel(struct kshelf_queue *queue, uint64_t id);
int kshelf_queue_reprioritize(struct kshelf_queue *queue, uint64_t id, int64_t priority);

/* @job receives the id and the token that name the delivery in the calls that follow. */
static inline ssize_t kshelf_queue_reserve(struct kshelf_queue *queue, void *buf, size_t size,
					   uint64_t lease_ns, uint64_t wait_ns,
					   struct kshelf_queue_reply *job);
int kshelf_queue_ack(struct kshelf_queue *queue, const struct kshelf_queue_reply *job);
/* Acks @job and replaces it with the next. KSHELF_REPLY_ACKED in its flags tells of the ack. */
static inline ssize_t kshelf_queue_ack_reserve(struct kshelf_queue *queue, void *buf, size_t size,
					       uint64_t lease_ns, uint64_t wait_ns,
					       struct kshelf_queue_reply *job);
int kshelf_queue_release(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			 uint64_t delay_ns, int32_t status);
int kshelf_queue_extend(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			uint64_t lease_ns);
/* An ack that leaves a result, and a release that leaves a reason. */
int kshelf_queue_complete(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
			  const void *result, size_t len);
int kshelf_queue_fail(struct kshelf_queue *queue, const struct kshelf_queue_reply *job,
		      uint64_t delay_ns, int32_t status, const void *reason, size_t len);
/*
 * These describe an entry or its record in @reply. They return the length of its
 * result or reason, which they put in @buf unless that is NULL.
 */
static inline ssize_t kshelf_queue_status(struct kshelf_queue *queue, uint64_t id, void *buf,
					  size_t size, struct kshelf_queue_reply *reply);
/* Once it has ended or is dead. An @id of 0 waits until nothing is ready, delayed or reserved. */
static inline ssize_t kshelf_queue_wait(struct kshelf_queue *queue, uint64_t id, void *buf,
					size_t size, uint64_t wait_ns,
					struct kshelf_queue_reply *reply);
/* Returns a descriptor, for the caller to close, that polls readable once that wait is over. */
int kshelf_queue_watch(struct kshelf_queue *queue, uint64_t id);
int kshelf_queue_retry(struct kshelf_queue *queue, uint64_t id);
/* @count may be NULL. */
int kshelf_queue_retry_all(struct kshelf_queue *queue, uint64_t *count);

/* Any one operation. Returns the length of the value in @io's buffer. @reply may be NULL. */
static inline ssize_t kshelf_queue_op_ex(struct kshelf_queue *queue,
					 const struct kshelf_queue_op *op,
					 struct kshelf_queue_reply *reply, struct kshelf_io *io);
/* Up to KSHELF_MAX_BATCH operations. Returns how many ran; each has its own outcome. */
static inline int kshelf_queue_op_batch(struct kshelf_queue *queue,
					const struct kshelf_queue_op *ops,
					struct kshelf_queue_reply *replies, size_t count,
					struct kshelf_io *io);

int kshelf_queue_seal(struct kshelf_queue *queue);
int kshelf_queue_unseal(struct kshelf_queue *queue);
int kshelf_queue_pause(struct kshelf_queue *queue);
int kshelf_queue_resume(struct kshelf_queue *queue);
static inline int kshelf_queue_set_quota(struct kshelf_queue *queue,
					 struct kshelf_set_quota *change);
static inline int kshelf_queue_stats(struct kshelf_queue *queue, struct kshelf_queue_stats *stats);
/* One step of a walk: returns how many items it filled. Repeat until @walk is done. */
static inline int kshelf_queue_list(struct kshelf_queue *queue, struct kshelf_list *walk,
				    struct kshelf_queue_item *items, size_t count);
static inline int kshelf_queue_tenants(struct kshelf_queue *queue, struct kshelf_list *walk,
				       struct kshelf_tenant_item *items, size_t count);
/* Puts listed items back, their offsets leading into @buffer. Returns how many went in. */
static inline int kshelf_queue_load(struct kshelf_queue *queue,
				    const struct kshelf_queue_item *items, size_t count,
				    const void *buffer, unsigned int *limit);

/* Caches */

/* With every right. Opens an existing cache as it is. @name and @config may be NULL. */
static inline int kshelf_cache_create(const char *name, const struct kshelf_config *config,
				      struct kshelf_cache **cache);
int kshelf_cache_open(const char *name, unsigned int rights, struct kshelf_cache **cache);
void kshelf_cache_close(struct kshelf_cache *cache);
int kshelf_cache_fd(const struct kshelf_cache *cache);

int kshelf_cache_set(struct kshelf_cache *cache, const void *key, size_t key_len,
		     const void *value, size_t len, uint64_t ttl_ns);
/* A miss is -ENOENT. */
ssize_t kshelf_cache_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			 size_t size);
int kshelf_cache_delete(struct kshelf_cache *cache, const void *key, size_t key_len);
int kshelf_cache_touch(struct kshelf_cache *cache, const void *key, size_t key_len,
		       uint64_t ttl_ns);
int kshelf_cache_incr(struct kshelf_cache *cache, const void *key, size_t key_len, int64_t delta,
		      uint64_t ttl_ns, int64_t *sum);

/* A get. On a miss it returns 0 and a @token that is not 0: fill the key or abandon it. */
ssize_t kshelf_cache_claim(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			   size_t size, uint64_t lease_ns, uint64_t wait_ns, uint64_t *token);
int kshelf_cache_extend(struct kshelf_cache *cache, const void *key, size_t key_len,
			uint64_t token, uint64_t lease_ns);
int kshelf_cache_fill(struct kshelf_cache *cache, const void *key, size_t key_len, uint64_t token,
		      const void *value, size_t len, uint64_t ttl_ns);
int kshelf_cache_abandon(struct kshelf_cache *cache, const void *key, size_t key_len,
			 uint64_t token);

/* As for a queue. */
static inline ssize_t kshelf_cache_op_ex(struct kshelf_cache *cache,
					 const struct kshelf_cache_op *op,
					 struct kshelf_cache_reply *reply, struct kshelf_io *io);
static inline int kshelf_cache_op_batch(struct kshelf_cache *cache,
					const struct kshelf_cache_op *ops,
					struct kshelf_cache_reply *replies, size_t count,
					struct kshelf_io *io);
static inline int kshelf_cache_stats(struct kshelf_cache *cache, struct kshelf_cache_stats *stats);
static inline int kshelf_cache_list(struct kshelf_cache *cache, struct kshelf_list *walk,
				    struct kshelf_cache_item *items, size_t count);

#include "kshelf_sized.h"

#ifdef __cplusplus
}
#endif

#endif /* KSHELF_H */
