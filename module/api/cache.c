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
	return kshelf_api_remove(ksc_object(cache));
}
EXPORT_SYMBOL_GPL(kshelf_cache_remove);

void kshelf_cache_put(struct kshelf_cache *cache)
{
	kshelf_object_put(ksc_object(cache));
}
EXPORT_SYMBOL_GPL(kshelf_cache_put);

static int prepare(struct kshelf_cache *cache, struct ksc_call *call, const void *key, size_t len)
{
	int ret = ksc_check_key(len);

	if (ret)
		return ret;
	if (!kshelf_timeout_fits(call->op->ttl_ns, KSHELF_CLOCK))
		return -ERANGE;
	call->now = KSHELF_CLOCK;
	ksc_key_init(cache, &call->key, key, len);
	return 0;
}

__flatten
ssize_t kshelf_cache_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			 size_t size)
{
	static const struct kshelf_cache_op op = { .code = KSHELF_CACHE_GET };
	struct kshelf_cache_reply reply = {};
	struct ksc_call call = { .op = &op, .reply = &reply, .room = kshelf_api_len(size) };
	int ret = prepare(cache, &call, key, key_len) ?: ksc_get(cache, &call);

	if (ret)
		return ret;
	kshelf_span_read(ksc_value(call.entry), buf);
	ksc_unpin(cache, call.entry);
	return reply.outcome.len;
}
EXPORT_SYMBOL_GPL(kshelf_cache_get);

__flatten
int kshelf_cache_set(struct kshelf_cache *cache, const void *key, size_t key_len,
		     const void *value, size_t len, u64 ttl_ns, unsigned int flags, gfp_t gfp)
{
	struct kshelf_cache_op op = {
		.code = KSHELF_CACHE_SET, .flags = flags, .len = len, .ttl_ns = ttl_ns,
	};
	struct kshelf_cache_reply reply = {};
	struct ksc_call call = { .op = &op, .reply = &reply, .gfp = gfp };
	int ret;

	if (flags & ~(KSHELF_IF_ABSENT | KSHELF_IF_PRESENT | KSHELF_KEEP_TTL) ||
	    ksc_conditions_clash(flags))
		return -EINVAL;
	ret = kshelf_api_check(len, gfp) ?: prepare(cache, &call, key, key_len);
	if (ret)
		return ret;

	do {
		ret = ksc_draft(cache, &call);
		if (!ret) {
			kshelf_span_write(ksc_value(call.entry), value);
			ret = ksc_set(cache, &call);
		}
	} while (kshelf_api_retry(ksc_object(cache), &ret, gfp));
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_cache_set);

int kshelf_cache_incr(struct kshelf_cache *cache, const void *key, size_t key_len, s64 delta,
		      u64 ttl_ns, s64 *sum, gfp_t gfp)
{
	struct kshelf_cache_op op = { .code = KSHELF_CACHE_INCR, .ttl_ns = ttl_ns, .delta = delta };
	struct kshelf_cache_reply reply = {};
	struct ksc_call call = { .op = &op, .reply = &reply, .gfp = gfp };
	int ret = kshelf_api_check(0, gfp) ?: prepare(cache, &call, key, key_len);

	if (ret)
		return ret;
	do {
		ret = ksc_incr(cache, &call);
	} while (kshelf_api_retry(ksc_object(cache), &ret, gfp));
	if (!ret)
		*sum = reply.sum;
	return ret;
}
EXPORT_SYMBOL_GPL(kshelf_cache_incr);

int kshelf_cache_delete(struct kshelf_cache *cache, const void *key, size_t key_len)
{
	static const struct kshelf_cache_op op = { .code = KSHELF_CACHE_DELETE };
	struct ksc_call call = { .op = &op };
	int ret = prepare(cache, &call, key, key_len) ?: ksc_delete(cache, &call);

	return ret == KSHELF_FROZEN ? -EBUSY : ret;
}
EXPORT_SYMBOL_GPL(kshelf_cache_delete);
