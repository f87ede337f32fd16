// SPDX-License-Identifier: GPL-2.0-only
#include "cache/internal.h"
#include "cache_rig.h"

void crig_close(struct crig *rig)
{
	ksc_end_claims(rig->cache, &rig->client, NULL);
}

static void tear_down(void *rig)
{
	crig_close(rig);
}

static struct crig *set_up(struct crig *rig)
{
	rig->cache = ksc_of(rig->base.object);
	rig->room = KSHELF_MAX_VALUE;
	rig->client.account = rig->base.object->heap.meter.user;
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

static int read_value(struct crig *rig, struct ksc_call *call)
{
	struct kshelf_span value;
	int tag;

	if (rig->reply.token)
		return 0;
	value = ksc_value(call->entry);
	if (value.len <= CRIG_NEAR)
		kshelf_span_read(value, rig->near);
	tag = rig_stored_tag(value);
	ksc_unpin(rig->cache, call->entry);
	return rig->op.flags & KSHELF_NO_VALUE ? 0 : tag;
}

static int set(struct crig *rig, struct ksc_call *call)
{
	int ret = ksc_draft(rig->cache, call);

	if (ret)
		return ret;
	kshelf_span_write(ksc_value(call->entry), (void *)(uintptr_t)rig->op.value);
	return ksc_set(rig->cache, call);
}

/* Only a test can choose a key's hash. */
int crig_run_hashed(struct crig *rig, u32 hash)
{
	const struct kshelf_cache_op *op = &rig->op;
	struct ksc_call call = {
		.op = op,
		.key = { (void *)(uintptr_t)op->key, op->key_len, hash },
		.reply = &rig->reply,
		.now = rig->base.now,
		.gfp = rig->base.gfp,
		.room = op->flags & KSHELF_NO_VALUE ? U32_MAX : rig->room,
	};

	rig->reply = (struct kshelf_cache_reply){};
	if (!kshelf_timeout_fits(op->ttl_ns, call.now))
		return -ERANGE;

	switch (op->code) {
	case KSHELF_CACHE_GET:
		return ksc_get(rig->cache, &call) ?: read_value(rig, &call);
	case KSHELF_CACHE_GET_TOUCH:
		return ksc_touch(rig->cache, &call) ?: read_value(rig, &call);
	case KSHELF_CACHE_CLAIM:
		return ksc_claim(rig->cache, &rig->client, &call, &rig->wait_ns) ?:
		       read_value(rig, &call);
	case KSHELF_CACHE_SET:
	case KSHELF_CACHE_FILL:
		return set(rig, &call);
	case KSHELF_CACHE_DELETE:
		return ksc_delete(rig->cache, &call);
	case KSHELF_CACHE_TOUCH:
		return ksc_touch(rig->cache, &call);
	case KSHELF_CACHE_INCR:
		return ksc_incr(rig->cache, &call);
	default:
		return ksc_update_claim(rig->cache, &call);
	}
}

int crig_run(struct crig *rig)
{
	struct ksc_key key;

	ksc_key_init(rig->cache, &key, (void *)(uintptr_t)rig->op.key, rig->op.key_len);
	return crig_run_hashed(rig, key.hash);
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
	struct kshelf_span start;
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
	memset(list->key, 0, sizeof(list->key));
	start = ksc_key_span(entry);
	start.len = min_t(u32, start.len, sizeof(list->key));
	kshelf_span_read(start, list->key);
	ksc_unpin(rig->cache, entry);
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

	kshelf_lock(&rig->base.object->lock);
	entries = rig->cache->entries;
	kshelf_unlock(&rig->base.object->lock);
	return entries;
}

u32 crig_buckets(struct crig *rig)
{
	u32 range;

	kshelf_lock(&rig->base.object->lock);
	ksc_table_chain(rig->cache, 0, &range);
	kshelf_unlock(&rig->base.object->lock);
	return U32_MAX / (range + 1) + 1;
}

int crig_fit_table(struct crig *rig)
{
	u32 limit;

	return ksc_table_fit(rig->cache, &limit);
}
