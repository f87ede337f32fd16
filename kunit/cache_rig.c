// SPDX-License-Identifier: GPL-2.0-only
#include "cache/internal.h"
#include "cache_rig.h"

void crig_close(struct crig *rig)
{
	ksc_client_close(rig->cache, &rig->client);
}

static void tear_down(void *rig)
{
	crig_close(rig);
}

static struct crig *set_up(struct crig *rig)
{
	rig->cache = ksc_of(rig->base.object);
	rig->room = KSHELF_MAX_VALUE;
	rig->client.account = rig->base.object->meter.account;
	INIT_LIST_HEAD(&rig->client.claims);
	rig_defer(rig->base.test, tear_down, rig);
	return rig;
}

struct crig *crig_new(struct kunit *test, const struct kshelf_config *config)
{
	struct crig *rig = rig_alloc(test, sizeof(*rig));

	rig_init(&rig->base, test, &ksc_core, config);
	return set_up(rig);
}

/* Another handle, on the real clock. */
struct crig *crig_open(struct kunit *test, struct kshelf_object *object)
{
	struct crig *rig = rig_alloc(test, sizeof(*rig));

	rig_attach(&rig->base, test, object);
	return set_up(rig);
}

static int look_up(struct crig *rig, const struct ksc_key *key)
{
	struct ksc_reader reader = { rig->base.now, rig->room, CRIG_NEAR, rig->near };
	int ret;

	if (rig->op.code == KSHELF_CACHE_GET)
		ret = ksc_get(rig->cache, key, rig->op.flags, &reader, &rig->reply);
	else if (rig->op.code == KSHELF_CACHE_GET_TOUCH)
		ret = ksc_get_and_touch(rig->cache, &rig->op, key, &reader, &rig->reply);
	else
		ret = ksc_claim(rig->cache, &rig->client, &rig->op, key, &reader, &rig->wait_ns,
				&rig->reply);
	if (ret || rig->op.flags & KSHELF_NO_VALUE)
		return ret;
	if (!reader.held)
		return rig_tag(rig->near, rig->reply.outcome.len);

	ret = rig_stored_tag(ksc_value(reader.held));
	ksc_entry_put(rig->cache, reader.held);
	return ret;
}

static int set(struct crig *rig, const struct ksc_key *key)
{
	struct ksc_entry *draft;

	draft = ksc_draft(rig->cache, key, rig->op.len, rig->base.gfp, &rig->reply.outcome.limit);
	if (IS_ERR(draft))
		return PTR_ERR(draft);
	kshelf_value_write(ksc_value(draft), (void *)(uintptr_t)rig->op.value);
	return ksc_set(rig->cache, &rig->op, draft, rig->base.now, rig->base.gfp, &rig->reply);
}

int crig_run(struct crig *rig)
{
	const struct kshelf_cache_op *op = &rig->op;
	int ret = ksc_check(op, rig->base.now);
	struct ksc_key key;

	rig->reply = (struct kshelf_cache_reply){};
	if (ret)
		return ret;
	ksc_key_init(rig->cache, &key, (void *)(uintptr_t)op->key, op->key_len);

	switch (op->code) {
	case KSHELF_CACHE_GET:
	case KSHELF_CACHE_GET_TOUCH:
	case KSHELF_CACHE_CLAIM:
		return look_up(rig, &key);
	case KSHELF_CACHE_SET:
	case KSHELF_CACHE_FILL:
		return set(rig, &key);
	case KSHELF_CACHE_DELETE:
		return ksc_delete(rig->cache, op, &key, rig->base.now);
	case KSHELF_CACHE_TOUCH:
		return ksc_touch(rig->cache, op, &key, rig->base.now);
	case KSHELF_CACHE_INCR:
		return ksc_incr(rig->cache, op, &key, rig->base.now, rig->base.gfp, &rig->reply);
	default:
		return ksc_update_claim(rig->cache, op, &key, rig->base.now);
	}
}

int crig_get(struct crig *rig, const char *key)
{
	return CRIG_RUN(rig, GET, .key = (uintptr_t)key, .key_len = strlen(key));
}

int crig_set(struct crig *rig, const char *key, u8 tag, u64 ttl_ns)
{
	return CRIG_RUN(rig, SET, .key = (uintptr_t)key, .key_len = strlen(key), CRIG_VALUE(tag),
			.ttl_ns = ttl_ns);
}

int crig_get_nth(struct crig *rig, u32 n)
{
	return CRIG_RUN(rig, GET, CRIG_NTH(n));
}

/* Its tag is the low byte of @n. */
int crig_set_nth(struct crig *rig, u32 n, u64 ttl_ns)
{
	return CRIG_RUN(rig, SET, CRIG_NTH(n), CRIG_VALUE(n), .ttl_ns = ttl_ns);
}

int crig_delete_nth(struct crig *rig, u32 n)
{
	return CRIG_RUN(rig, DELETE, CRIG_NTH(n));
}

void crig_fill(struct crig *rig, u32 first, u32 count, u64 ttl_ns)
{
	while (count--)
		KUNIT_ASSERT_EQ(rig->base.test, crig_set_nth(rig, first++, ttl_ns), 0);
}

bool crig_list_next(struct crig *rig, struct crig_list *list)
{
	struct ksc_entry *entry;
	int ret;

	do {
		ret = ksc_list_next(rig->cache, list->cursor, list->prefix ?: "", list->prefix_len,
				    rig->base.now, &list->item, &entry);
	} while (ret == -EAGAIN);
	if (ret) {
		KUNIT_EXPECT_EQ(rig->base.test, ret, -ENOENT);
		return false;
	}
	memcpy_and_pad(list->key, sizeof(list->key), entry->key, entry->key_len, 0);
	ksc_entry_put(rig->cache, entry);
	return true;
}

const struct kshelf_cache_stats *crig_stats(struct crig *rig)
{
	KUNIT_ASSERT_EQ(rig->base.test, ksc_stats(rig->cache, rig->base.now, &rig->stats), 0);
	return &rig->stats;
}

u64 crig_held(struct crig *rig)
{
	u64 entries;

	spin_lock_bh(&rig->base.object->lock);
	entries = rig->cache->entries;
	spin_unlock_bh(&rig->base.object->lock);
	return entries;
}

u32 crig_buckets(struct crig *rig)
{
	guard(rcu)();
	return rcu_dereference(rig->cache->table)->size;
}

/* Unlike the worker, it waits its turn behind a list. */
int crig_fit_table(struct crig *rig)
{
	u32 limit;

	guard(mutex)(&rig->cache->resize_lock);
	return ksc_table_fit(rig->cache, GFP_KERNEL, &limit);
}

/* Once what waits for RCU is gone. */
long crig_footprint(struct crig *rig)
{
	ksc_reclaim(rig->cache);
	return rig_footprint(&rig->base);
}
