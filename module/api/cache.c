// SPDX-License-Identifier: GPL-2.0-only
#include <linux/export.h>

#include "api.h"
#include "../cache/cache.h"
#include "../object/names.h"

struct kshelf_cache *kshelf_cache_create(const char *name, const struct kshelf_config *config,
					 unsigned int flags)
{
	return ksc_of(kshelf_api_create(&ksc_core, name, config, flags));
}
EXPORT_SYMBOL_GPL(kshelf_cache_create);

struct kshelf_cache *kshelf_cache_open(kuid_t owner, const char *name)
{
	return ksc_of(kshelf_api_open(&ksc_core, owner, name));
}
EXPORT_SYMBOL_GPL(kshelf_cache_open);

int kshelf_cache_remove(struct kshelf_cache *cache)
{
	return kshelf_remove(ksc_object(cache), false);
}
EXPORT_SYMBOL_GPL(kshelf_cache_remove);

void kshelf_cache_put(struct kshelf_cache *cache)
{
	kshelf_object_put(ksc_object(cache));
}
EXPORT_SYMBOL_GPL(kshelf_cache_put);

static int prepare(struct kshelf_cache *cache, struct kshelf_cache_op *op, struct ksc_key *key,
		   const void *bytes, size_t len)
{
	int ret;

	op->key_len = kshelf_api_len(len);
	ret = ksc_check(op, KSHELF_CLOCK);
	if (!ret)
		ksc_key_init(cache, key, bytes, len);
	return ret;
}

__flatten
ssize_t kshelf_cache_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			 size_t size)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_GET };
	struct kshelf_cache_reply reply = {};
	struct ksc_reader reader = {
		.now = KSHELF_CLOCK,
		.room = kshelf_api_len(size),
		.near = buf,
		.near_size = KSHELF_PIECE,
	};
	struct ksc_key hashed;
	int ret;

	ret = prepare(cache, &op, &hashed, key, key_len) ?:
	      ksc_get(cache, &hashed, 0, &reader, &reply);
	if (ret)
		return ret;
	if (reader.held) {
		kshelf_value_read(ksc_value(reader.held), buf);
		ksc_entry_put(cache, reader.held);
	}
	return reply.outcome.len;
}
EXPORT_SYMBOL_GPL(kshelf_cache_get);

__flatten
int kshelf_cache_set(struct kshelf_cache *cache, const void *key, size_t key_len,
		     const void *value, size_t len, u64 ttl_ns, unsigned int flags, gfp_t gfp)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_SET, .flags = flags, .ttl_ns = ttl_ns };
	struct kshelf_cache_reply reply = {};
	struct ksc_entry *draft;
	struct ksc_key hashed;
	int ret;

	if (flags & ~(KSHELF_IF_ABSENT | KSHELF_IF_PRESENT | KSHELF_KEEP_TTL))
		return -EINVAL;
	ret = kshelf_api_check(len, gfp) ?: prepare(cache, &op, &hashed, key, key_len);
	if (ret)
		return ret;

	draft = ksc_draft(cache, &hashed, len, gfp, &reply.outcome.limit);
	if (IS_ERR(draft))
		return PTR_ERR(draft);
	kshelf_value_write(ksc_value(draft), value);
	return ksc_set(cache, &op, draft, KSHELF_CLOCK, gfp, &reply);
}
EXPORT_SYMBOL_GPL(kshelf_cache_set);

int kshelf_cache_incr(struct kshelf_cache *cache, const void *key, size_t key_len, s64 delta,
		      u64 ttl_ns, s64 *sum, gfp_t gfp)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_INCR, .ttl_ns = ttl_ns, .delta = delta };
	struct kshelf_cache_reply reply = {};
	struct ksc_key hashed;
	int ret;

	ret = kshelf_api_check(0, gfp) ?: prepare(cache, &op, &hashed, key, key_len) ?:
	      ksc_incr(cache, &op, &hashed, KSHELF_CLOCK, gfp, &reply);
	if (!ret)
		*sum = reply.sum;
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_cache_incr);

int kshelf_cache_delete(struct kshelf_cache *cache, const void *key, size_t key_len)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_DELETE };
	struct ksc_key hashed;

	return prepare(cache, &op, &hashed, key, key_len) ?:
	       ksc_delete(cache, &op, &hashed, KSHELF_CLOCK);
}
EXPORT_SYMBOL_GPL(kshelf_cache_delete);
