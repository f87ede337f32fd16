/* SPDX-License-Identifier: GPL-2.0-only */
/* What the suites share: an object on an injected clock, values, budgets and threads. */
#ifndef KSHELF_KUNIT_RIG_H
#define KSHELF_KUNIT_RIG_H

#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/timer.h>

#include "object/object.h"

#define SECONDS(n)	((u64)(n) * NSEC_PER_SEC)
#define RIG_PAYER	KUIDT_INIT(4242)

#define RIG_CONFIG(set, ...)	(&(struct kshelf_config){ .fields = (set), __VA_ARGS__ })
#define RIG_CAPACITY(n)		RIG_CONFIG(KSHELF_SET_CAPACITY, .capacity = (n))
#define RIG_MAX_BYTES(n)	RIG_CONFIG(KSHELF_SET_MAX_BYTES, .max_bytes = (n))
#define RIG_ATTEMPTS(n)		RIG_CONFIG(KSHELF_SET_MAX_ATTEMPTS, .max_attempts = (n))
#define RIG_REJECT		RIG_CONFIG(KSHELF_SET_WHEN_FULL, .when_full = KSHELF_REJECT)

/*
 * The injected clock starts decades ahead of the real one, so the object's timer
 * never fires. The rig plays the worker, and runs the upkeep only when the core
 * has asked for it: a forgotten alarm shows as a waiter or a key left behind.
 */
struct rig {
	struct kunit *test;
	struct kshelf_object *object;
	u64 now;		/* moving it by hand makes the worker late */
	gfp_t gfp;
	const struct kshelf_core *core;
	struct kshelf_core muted_core;
	bool rung;
};

void rig_init(struct rig *rig, struct kunit *test, const struct kshelf_core *core,
	      const struct kshelf_config *config);
void rig_attach(struct rig *rig, struct kunit *test, struct kshelf_object *object);
bool rig_work(struct rig *rig);
void rig_advance(struct rig *rig, u64 ns);
int rig_configure(struct rig *rig, const struct kshelf_config *config);
u64 rig_flush(struct rig *rig, u32 flags);
long rig_footprint(struct rig *rig);
unsigned int rig_move_all(struct rig *rig);

void *rig_alloc(struct kunit *test, size_t size);
void rig_defer(struct kunit *test, kunit_action_t *action, void *data);
struct kshelf_object *rig_object(struct kunit *test, const struct kshelf_core *core, kuid_t payer,
				 const struct kshelf_config *config);

/* Values of any length that start with their tag, and that no other tag shares a run with. */
const u8 *rig_value(u8 tag);
int rig_tag(const u8 *bytes, size_t len);
int rig_stored_tag(struct kshelf_span value);

/* The part of a budget that a test has taken away. */
struct rig_hoard;

struct rig_hoard *rig_use_up_budget(struct kunit *test, struct kshelf_object *object);
void rig_spare_budget(struct rig_hoard *hoard, long bytes);
void rig_restore_budget(struct kunit *test, struct rig_hoard *hoard);

void rig_fail_next_page(struct kunit *test);

struct rig_thread;

struct rig_thread *rig_spawn(struct kunit *test, void (*run)(void *data), void *data);
bool rig_asleep(struct rig_thread *thread);
bool rig_ended(struct rig_thread *thread);
void rig_join(struct kunit *test, struct rig_thread *thread);

/* One party to a race. Its step is called over and over, and returns what went wrong or NULL. */
struct rig_racer {
	const char *(*step)(struct rig_racer *racer);
	unsigned int least_steps;
	bool in_softirq;

	/* For the step */
	unsigned int index;
	unsigned int steps;
	gfp_t gfp;
	void *shared;

	const char *fault;
	struct rig_thread *thread;
	struct timer_list timer;
};

#define RIG_SOFTIRQ	true

void rig_race(struct kunit *test, const struct rig_racer *field, unsigned int count, void *shared);

/* Sleeps until @condition holds, and fails the test after a minute. */
#define RIG_AWAIT(test, condition) do {						\
	unsigned long __end = jiffies + 60 * HZ;				\
										\
	while (!(condition)) {							\
		KUNIT_ASSERT_FALSE_MSG(test, time_after(jiffies, __end),	\
				       "still not so: " #condition);		\
		schedule_timeout_uninterruptible(1);				\
	}									\
} while (0)

/* A seeded trace, which says where it was when it fails. */
struct rig_trace {
	struct kunit *test;
	struct rnd_state random;
	unsigned int seed;
	unsigned int step;
};

void rig_trace_init(struct rig_trace *trace, struct kunit *test, unsigned int seed);
void rig_trace_agree(struct rig_trace *trace, const char *what, s64 core, s64 model);

static inline u32 rig_below(struct rig_trace *trace, u32 bound)
{
	return prandom_u32_state(&trace->random) % bound;
}

static inline bool rig_one_in(struct rig_trace *trace, u32 odds)
{
	return !rig_below(trace, odds);
}

/* Takes the number that the core chose if it is new, and otherwise one that will differ. */
static inline u64 rig_fresh_number(u64 *last, u64 seen)
{
	*last = max(*last + 1, seen);
	return *last;
}

#endif
