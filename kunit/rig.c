// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>

#include "memory/compact.h"
#include "rig.h"

#define EPOCH	BIT_ULL(60)

void *rig_alloc(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

void rig_defer(struct kunit *test, kunit_action_t *action, void *data)
{
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, action, data), 0);
}

static void put_object(void *object)
{
	kshelf_object_put(object);
}

/* An object on the real clock that lasts until the test ends. @config may be NULL. */
struct kshelf_object *rig_object(struct kunit *test, const struct kshelf_core *core, kuid_t payer,
				 const struct kshelf_config *config)
{
	struct kshelf_blueprint blueprint = {
		.core = core, .name = "", .owner = payer, .payer = payer,
	};
	struct kshelf_object *object;
	u32 limit;

	rig_value(0);
	if (config)
		blueprint.config = *config;
	object = kshelf_object_new(&blueprint, &limit);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	rig_defer(test, put_object, object);
	return object;
}

static void note_ring(struct kshelf_object *object, u64 now)
{
	container_of(object->core, struct rig, muted_core)->rung = true;
}

void rig_init(struct rig *rig, struct kunit *test, const struct kshelf_core *core,
	      const struct kshelf_config *config)
{
	rig->test = test;
	rig->now = EPOCH;
	rig->gfp = GFP_KERNEL;
	rig->core = core;
	rig->muted_core = *core;
	rig->muted_core.upkeep = note_ring;
	rig->object = rig_object(test, &rig->muted_core, RIG_PAYER, config);
}

/* For an object on the real clock, which has the real worker. */
void rig_attach(struct rig *rig, struct kunit *test, struct kshelf_object *object)
{
	rig->test = test;
	rig->object = object;
	rig->now = KSHELF_CLOCK;
	rig->gfp = GFP_KERNEL;
	rig->core = object->core;
}

/* Does what the worker would have done by now. Returns whether there was anything. */
bool rig_work(struct rig *rig)
{
	struct kshelf_alarm *alarm = &rig->object->alarm;
	int rounds = 0;

	for (;;) {
		flush_work(&alarm->work);
		if (!rig->rung && alarm->due > rig->now)
			return rounds;
		KUNIT_ASSERT_LT_MSG(rig->test, rounds++, 1000, "the worker never rests");
		rig->rung = false;
		rig->core->upkeep(rig->object, rig->now);
	}
}

void rig_advance(struct rig *rig, u64 ns)
{
	rig->now += ns;
	rig_work(rig);
}

int rig_configure(struct rig *rig, const struct kshelf_config *config)
{
	u32 limit = 0;

	return rig->core->configure(rig->object, config, rig->now, &limit);
}

u64 rig_flush(struct rig *rig, u32 flags)
{
	u64 count = 0;

	KUNIT_ASSERT_EQ(rig->test, rig->core->flush(rig->object, flags, rig->now, &count), 0);
	return count;
}

/* The object's memory, once the worker that trims its heap has been. */
long rig_footprint(struct rig *rig)
{
	kshelf_heap_trim(&rig->object->heap);
	return kshelf_object_memory(rig->object);
}

/* Gives a class an empty page ahead of its others, so that it has room to move their entries. */
static void add_front_page(struct rig *rig, unsigned int class)
{
	struct kshelf_heap *heap = &rig->object->heap;
	struct kshelf_page *page;
	u32 limit;

	page = kshelf_meter_get_page(&heap->meter, GFP_KERNEL, &limit);
	if (!page)
		return;
	kshelf_lock(heap->lock);
	kshelf_heap_add_page(heap, page, class);
	list_move(&page->link, &heap->classes[class].pages);
	kshelf_unlock(heap->lock);
}

/*
 * Has the heap move the entries of its pages that are not full, which a few entries
 * would never make it do. Returns how many classes had any.
 */
unsigned int rig_move_all(struct rig *rig)
{
	struct kshelf_heap *heap = &rig->object->heap;
	unsigned int class, moved = 0;

	kshelf_heap_shrink(heap, 0);
	for (class = 0; class < kshelf_geometry.classes; class++) {
		if (!data_race(heap->classes[class].free))	/* a wrong guess moves nothing */
			continue;
		add_front_page(rig, class);
		moved++;
	}
	kshelf_heap_shrink(heap, 0);
	return moved;
}

static u8 noise[U8_MAX + 1 + KSHELF_MAX_VALUE];

static void make_noise(void)
{
	struct rnd_state random;
	int tag;

	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, noise, sizeof(noise));
	for (tag = 0; tag <= U8_MAX; tag++)
		noise[tag] = tag;
}

/* The first call makes them, and must not race: rig_object() sees to that. */
const u8 *rig_value(u8 tag)
{
	static bool made;

	if (!made) {
		make_noise();
		made = true;
	}
	return noise + tag;
}

/* Returns the tag, 0 for an empty value, or -EBADMSG for a damaged one. */
int rig_tag(const u8 *bytes, size_t len)
{
	if (!len)
		return 0;
	return memcmp(bytes, rig_value(bytes[0]), len) ? -EBADMSG : bytes[0];
}

int rig_stored_tag(struct kshelf_span value)
{
	u8 tag = 0;

	if (value.len)
		kshelf_span_read((struct kshelf_span){ value.blob, value.offset, 1 }, &tag);
	return kshelf_span_equals(value, rig_value(tag)) ? tag : -EBADMSG;
}

struct rig_hoard {
	struct kshelf_account *account;
	long bytes;
};

static void give_back(void *data)
{
	struct rig_hoard *hoard = data;

	kshelf_account_repay(hoard->account, hoard->bytes);
}

/* Leaves the object's payer not one byte. The object keeps the free slots that it has. */
struct rig_hoard *rig_use_up_budget(struct kunit *test, struct kshelf_object *object)
{
	struct rig_hoard *hoard = rig_alloc(test, sizeof(*hoard));
	long step;

	kshelf_heap_trim(&object->heap);
	hoard->account = object->heap.meter.user;
	for (step = SZ_1G; step; step /= 2) {
		while (!kshelf_account_draw(hoard->account, step))
			hoard->bytes += step;
	}
	rig_defer(test, give_back, hoard);
	return hoard;
}

/* Gives some of it back. A page at a time, that makes each allocation of a call fail in turn. */
void rig_spare_budget(struct rig_hoard *hoard, long bytes)
{
	kshelf_account_repay(hoard->account, bytes);
	hoard->bytes -= bytes;
}

void rig_restore_budget(struct kunit *test, struct rig_hoard *hoard)
{
	kunit_release_action(test, give_back, hoard);
}

/* Fails this task's next allocation, which must be one that may not sleep. */
void rig_fail_next_page(struct kunit *test)
{
#ifdef CONFIG_FAIL_PAGE_ALLOC
	WRITE_ONCE(current->fail_nth, 1);
#else
	kunit_skip(test, "needs CONFIG_FAIL_PAGE_ALLOC");
#endif
}

void rig_trace_init(struct rig_trace *trace, struct kunit *test, unsigned int seed)
{
	*trace = (struct rig_trace){ .test = test, .seed = seed };
	prandom_seed_state(&trace->random, seed * GOLDEN_RATIO_64);
}

void rig_trace_agree(struct rig_trace *trace, const char *what, s64 core, s64 model)
{
	KUNIT_ASSERT_EQ_MSG(trace->test, core, model, "%s differs at step %u of seed %u", what,
			    trace->step, trace->seed);
}
