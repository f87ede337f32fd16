/* SPDX-License-Identifier: MIT */
/*
 * Part of <kshelf.h>, which describes these calls. Each hands the library the
 * sizes of the caller's structs, so that a newer library stays within them.
 */
#ifndef KSHELF_SIZED_H
#define KSHELF_SIZED_H

int kshelf_info_sized(struct kshelf_info *info, size_t info_size);

static inline int kshelf_info(struct kshelf_info *info)
{
	return kshelf_info_sized(info, sizeof(struct kshelf_info));
}

int kshelf_enumerate_sized(struct kshelf_description *next, size_t description_size);

static inline int kshelf_enumerate(struct kshelf_description *next)
{
	return kshelf_enumerate_sized(next, sizeof(struct kshelf_description));
}

int kshelf_open_ex_sized(const char *name, struct kshelf_open *request,
			 struct kshelf_object **object, size_t request_size);

static inline int kshelf_open_ex(const char *name, struct kshelf_open *request,
				 struct kshelf_object **object)
{
	return kshelf_open_ex_sized(name, request, object, sizeof(struct kshelf_open));
}

int kshelf_describe_sized(struct kshelf_object *object, struct kshelf_description *description,
			  size_t description_size);

static inline int kshelf_describe(struct kshelf_object *object,
				  struct kshelf_description *description)
{
	return kshelf_describe_sized(object, description, sizeof(struct kshelf_description));
}

int kshelf_configure_sized(struct kshelf_object *object, const struct kshelf_config *config,
			   unsigned int *limit, size_t config_size);

static inline int kshelf_configure(struct kshelf_object *object, const struct kshelf_config *config,
				   unsigned int *limit)
{
	return kshelf_configure_sized(object, config, limit, sizeof(struct kshelf_config));
}

int kshelf_queue_create_sized(const char *name, const struct kshelf_config *config,
			      struct kshelf_queue **queue, size_t config_size);

static inline int kshelf_queue_create(const char *name, const struct kshelf_config *config,
				      struct kshelf_queue **queue)
{
	return kshelf_queue_create_sized(name, config, queue, sizeof(struct kshelf_config));
}

ssize_t kshelf_queue_reserve_sized(struct kshelf_queue *queue, void *buf, size_t size,
				   uint64_t lease_ns, uint64_t wait_ns,
				   struct kshelf_queue_reply *job, size_t reply_size);

static inline ssize_t kshelf_queue_reserve(struct kshelf_queue *queue, void *buf, size_t size,
					   uint64_t lease_ns, uint64_t wait_ns,
					   struct kshelf_queue_reply *job)
{
	return kshelf_queue_reserve_sized(queue, buf, size, lease_ns, wait_ns, job,
					  sizeof(struct kshelf_queue_reply));
}

ssize_t kshelf_queue_ack_reserve_sized(struct kshelf_queue *queue, void *buf, size_t size,
				       uint64_t lease_ns, uint64_t wait_ns,
				       struct kshelf_queue_reply *job, size_t reply_size);

static inline ssize_t kshelf_queue_ack_reserve(struct kshelf_queue *queue, void *buf, size_t size,
					       uint64_t lease_ns, uint64_t wait_ns,
					       struct kshelf_queue_reply *job)
{
	return kshelf_queue_ack_reserve_sized(queue, buf, size, lease_ns, wait_ns, job,
					      sizeof(struct kshelf_queue_reply));
}

ssize_t kshelf_queue_status_sized(struct kshelf_queue *queue, uint64_t id, void *buf, size_t size,
				  struct kshelf_queue_reply *reply, size_t reply_size);

static inline ssize_t kshelf_queue_status(struct kshelf_queue *queue, uint64_t id, void *buf,
					  size_t size, struct kshelf_queue_reply *reply)
{
	return kshelf_queue_status_sized(queue, id, buf, size, reply,
					 sizeof(struct kshelf_queue_reply));
}

ssize_t kshelf_queue_wait_sized(struct kshelf_queue *queue, uint64_t id, void *buf, size_t size,
				uint64_t wait_ns, struct kshelf_queue_reply *reply,
				size_t reply_size);

static inline ssize_t kshelf_queue_wait(struct kshelf_queue *queue, uint64_t id, void *buf,
					size_t size, uint64_t wait_ns,
					struct kshelf_queue_reply *reply)
{
	return kshelf_queue_wait_sized(queue, id, buf, size, wait_ns, reply,
				       sizeof(struct kshelf_queue_reply));
}

ssize_t kshelf_queue_op_ex_sized(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
				 struct kshelf_queue_reply *reply, struct kshelf_io *io,
				 size_t op_size, size_t reply_size);

static inline ssize_t kshelf_queue_op_ex(struct kshelf_queue *queue,
					 const struct kshelf_queue_op *op,
					 struct kshelf_queue_reply *reply, struct kshelf_io *io)
{
	return kshelf_queue_op_ex_sized(queue, op, reply, io, sizeof(struct kshelf_queue_op),
					sizeof(struct kshelf_queue_reply));
}

int kshelf_queue_op_batch_sized(struct kshelf_queue *queue, const struct kshelf_queue_op *ops,
				struct kshelf_queue_reply *replies, size_t count,
				struct kshelf_io *io, size_t op_size, size_t reply_size);

static inline int kshelf_queue_op_batch(struct kshelf_queue *queue,
					const struct kshelf_queue_op *ops,
					struct kshelf_queue_reply *replies, size_t count,
					struct kshelf_io *io)
{
	return kshelf_queue_op_batch_sized(queue, ops, replies, count, io,
					   sizeof(struct kshelf_queue_op),
					   sizeof(struct kshelf_queue_reply));
}

int kshelf_queue_set_quota_sized(struct kshelf_queue *queue, struct kshelf_set_quota *change,
				 size_t change_size);

static inline int kshelf_queue_set_quota(struct kshelf_queue *queue,
					 struct kshelf_set_quota *change)
{
	return kshelf_queue_set_quota_sized(queue, change, sizeof(struct kshelf_set_quota));
}

int kshelf_queue_stats_sized(struct kshelf_queue *queue, struct kshelf_queue_stats *stats,
			     size_t stats_size);

static inline int kshelf_queue_stats(struct kshelf_queue *queue, struct kshelf_queue_stats *stats)
{
	return kshelf_queue_stats_sized(queue, stats, sizeof(struct kshelf_queue_stats));
}

int kshelf_queue_list_sized(struct kshelf_queue *queue, struct kshelf_list *walk,
			    struct kshelf_queue_item *items, size_t count, size_t walk_size,
			    size_t item_size);

static inline int kshelf_queue_list(struct kshelf_queue *queue, struct kshelf_list *walk,
				    struct kshelf_queue_item *items, size_t count)
{
	return kshelf_queue_list_sized(queue, walk, items, count, sizeof(struct kshelf_list),
				       sizeof(struct kshelf_queue_item));
}

int kshelf_queue_tenants_sized(struct kshelf_queue *queue, struct kshelf_list *walk,
			       struct kshelf_tenant_item *items, size_t count, size_t walk_size,
			       size_t item_size);

static inline int kshelf_queue_tenants(struct kshelf_queue *queue, struct kshelf_list *walk,
				       struct kshelf_tenant_item *items, size_t count)
{
	return kshelf_queue_tenants_sized(queue, walk, items, count, sizeof(struct kshelf_list),
					  sizeof(struct kshelf_tenant_item));
}

int kshelf_queue_load_sized(struct kshelf_queue *queue, const struct kshelf_queue_item *items,
			    size_t count, const void *buffer, unsigned int *limit, size_t item_size);

static inline int kshelf_queue_load(struct kshelf_queue *queue,
				    const struct kshelf_queue_item *items, size_t count,
				    const void *buffer, unsigned int *limit)
{
	return kshelf_queue_load_sized(queue, items, count, buffer, limit,
				       sizeof(struct kshelf_queue_item));
}

int kshelf_cache_create_sized(const char *name, const struct kshelf_config *config,
			      struct kshelf_cache **cache, size_t config_size);

static inline int kshelf_cache_create(const char *name, const struct kshelf_config *config,
				      struct kshelf_cache **cache)
{
	return kshelf_cache_create_sized(name, config, cache, sizeof(struct kshelf_config));
}

ssize_t kshelf_cache_op_ex_sized(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
				 struct kshelf_cache_reply *reply, struct kshelf_io *io,
				 size_t op_size, size_t reply_size);

static inline ssize_t kshelf_cache_op_ex(struct kshelf_cache *cache,
					 const struct kshelf_cache_op *op,
					 struct kshelf_cache_reply *reply, struct kshelf_io *io)
{
	return kshelf_cache_op_ex_sized(cache, op, reply, io, sizeof(struct kshelf_cache_op),
					sizeof(struct kshelf_cache_reply));
}

int kshelf_cache_op_batch_sized(struct kshelf_cache *cache, const struct kshelf_cache_op *ops,
				struct kshelf_cache_reply *replies, size_t count,
				struct kshelf_io *io, size_t op_size, size_t reply_size);

static inline int kshelf_cache_op_batch(struct kshelf_cache *cache,
					const struct kshelf_cache_op *ops,
					struct kshelf_cache_reply *replies, size_t count,
					struct kshelf_io *io)
{
	return kshelf_cache_op_batch_sized(cache, ops, replies, count, io,
					   sizeof(struct kshelf_cache_op),
					   sizeof(struct kshelf_cache_reply));
}

int kshelf_cache_stats_sized(struct kshelf_cache *cache, struct kshelf_cache_stats *stats,
			     size_t stats_size);

static inline int kshelf_cache_stats(struct kshelf_cache *cache, struct kshelf_cache_stats *stats)
{
	return kshelf_cache_stats_sized(cache, stats, sizeof(struct kshelf_cache_stats));
}

int kshelf_cache_list_sized(struct kshelf_cache *cache, struct kshelf_list *walk,
			    struct kshelf_cache_item *items, size_t count, size_t walk_size,
			    size_t item_size);

static inline int kshelf_cache_list(struct kshelf_cache *cache, struct kshelf_list *walk,
				    struct kshelf_cache_item *items, size_t count)
{
	return kshelf_cache_list_sized(cache, walk, items, count, sizeof(struct kshelf_list),
				       sizeof(struct kshelf_cache_item));
}

#endif
