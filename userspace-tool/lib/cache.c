// SPDX-License-Identifier: MIT
/* Calls on a cache. */
#include "handle.h"

struct kshelf_cache *kshelf_as_cache(struct kshelf_object *object)
{
	return object && object->kind == KSHELF_CACHE ? (struct kshelf_cache *)object : NULL;
}

struct kshelf_object *kshelf_cache_object(struct kshelf_cache *cache)
{
	return (struct kshelf_object *)cache;
}

int kshelf_cache_create_sized(const char *name, const struct kshelf_config *config,
			      struct kshelf_cache **cache, size_t config_size)
{
	struct kshelf_object *object = NULL;
	int ret = handle_create(name, KSHELF_CACHE, config, config_size, &object);

	*cache = kshelf_as_cache(object);
	return ret;
}

int kshelf_cache_open(const char *name, unsigned int rights, struct kshelf_cache **cache)
{
	struct kshelf_object *object = NULL;
	int ret = handle_open(name, KSHELF_CACHE, rights, &object);

	*cache = kshelf_as_cache(object);
	return ret;
}

void kshelf_cache_close(struct kshelf_cache *cache)
{
	kshelf_close(kshelf_cache_object(cache));
}

int kshelf_cache_fd(const struct kshelf_cache *cache)
{
	return cache->object.fd;
}

static inline ssize_t run(struct kshelf_cache *cache, struct kshelf_cache_op op,
			  struct kshelf_cache_reply *reply, struct kshelf_io *io)
{
	struct kshelf_cache_call arg = { .call.size = sizeof(arg), .op = op };

	return request_one(cache->object.fd, KSHELF_IOC_CACHE_CALL, &arg.call, reply,
			   sizeof(*reply), io);
}

ssize_t kshelf_cache_op_ex_sized(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
				 struct kshelf_cache_reply *reply, struct kshelf_io *io,
				 size_t op_size, size_t reply_size)
{
	return request_op(cache->object.fd, KSHELF_IOC_CACHE_CALL, op, op_size, reply, reply_size,
			  io);
}

int kshelf_cache_op_batch_sized(struct kshelf_cache *cache, const struct kshelf_cache_op *ops,
				struct kshelf_cache_reply *replies, size_t count,
				struct kshelf_io *io, size_t op_size, size_t reply_size)
{
	return handle_batch(&cache->object, ops, op_size, replies, reply_size, count, io);
}

static inline struct kshelf_cache_op on_key(unsigned int code, const void *key, size_t key_len)
{
	return (struct kshelf_cache_op){
		.code = code, .key = KSHELF_PTR(key), .key_len = saturate(key_len),
	};
}

static inline int store(struct kshelf_cache *cache, struct kshelf_cache_op op, const void *value,
			size_t len, uint64_t ttl_ns)
{
	op.value = KSHELF_PTR(value);
	op.len = saturate(len);
	op.ttl_ns = ttl_ns;
	return (int)run(cache, op, NULL, NULL);
}

int kshelf_cache_set(struct kshelf_cache *cache, const void *key, size_t key_len,
		     const void *value, size_t len, uint64_t ttl_ns)
{
	return store(cache, on_key(KSHELF_CACHE_SET, key, key_len), value, len, ttl_ns);
}

/* By ioctl. kshelf_cache_get() is in window.c. */
ssize_t handle_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
		   size_t size, unsigned int flags)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_GET, key, key_len);
	struct kshelf_io io = { .buf = buf, .size = size };

	op.flags = flags;
	return run(cache, op, NULL, &io);
}

int kshelf_cache_delete(struct kshelf_cache *cache, const void *key, size_t key_len)
{
	return (int)run(cache, on_key(KSHELF_CACHE_DELETE, key, key_len), NULL, NULL);
}

int kshelf_cache_touch(struct kshelf_cache *cache, const void *key, size_t key_len,
		       uint64_t ttl_ns)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_TOUCH, key, key_len);

	op.ttl_ns = ttl_ns;
	return (int)run(cache, op, NULL, NULL);
}

int kshelf_cache_incr(struct kshelf_cache *cache, const void *key, size_t key_len, int64_t delta,
		      uint64_t ttl_ns, int64_t *sum)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_INCR, key, key_len);
	struct kshelf_cache_reply reply = { 0 };
	int ret;

	op.delta = delta;
	op.ttl_ns = ttl_ns;
	ret = (int)run(cache, op, &reply, NULL);
	if (!ret && sum)
		*sum = reply.sum;
	return ret;
}

ssize_t kshelf_cache_claim(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			   size_t size, uint64_t lease_ns, uint64_t wait_ns, uint64_t *token)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_CLAIM, key, key_len);
	struct kshelf_io io = { .buf = buf, .size = size, .wait_ns = wait_ns };
	struct kshelf_cache_reply reply = { 0 };
	ssize_t ret;

	op.lease_ns = lease_ns;
	ret = run(cache, op, &reply, &io);
	*token = reply.token;
	return ret;
}

int kshelf_cache_extend(struct kshelf_cache *cache, const void *key, size_t key_len,
			uint64_t token, uint64_t lease_ns)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_EXTEND, key, key_len);

	op.token = token;
	op.lease_ns = lease_ns;
	return (int)run(cache, op, NULL, NULL);
}

int kshelf_cache_fill(struct kshelf_cache *cache, const void *key, size_t key_len, uint64_t token,
		      const void *value, size_t len, uint64_t ttl_ns)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_FILL, key, key_len);

	op.token = token;
	return store(cache, op, value, len, ttl_ns);
}

int kshelf_cache_abandon(struct kshelf_cache *cache, const void *key, size_t key_len,
			 uint64_t token)
{
	struct kshelf_cache_op op = on_key(KSHELF_CACHE_ABANDON, key, key_len);

	op.token = token;
	return (int)run(cache, op, NULL, NULL);
}

int kshelf_cache_stats_sized(struct kshelf_cache *cache, struct kshelf_cache_stats *stats,
			     size_t stats_size)
{
	return request_output(cache->object.fd, KSHELF_IOC_CACHE_STATS, stats, stats_size);
}

int kshelf_cache_list_sized(struct kshelf_cache *cache, struct kshelf_list *walk,
			    struct kshelf_cache_item *items, size_t count, size_t walk_size,
			    size_t item_size)
{
	return handle_list(&cache->object, KSHELF_IOC_LIST, walk, walk_size, items, item_size,
			   count);
}
