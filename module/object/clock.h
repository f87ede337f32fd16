/* SPDX-License-Identifier: GPL-2.0-only */
/* The one clock, and the one rule of expiry. */
#ifndef KSHELF_CLOCK_H
#define KSHELF_CLOCK_H

#include <linux/kshelf.h>
#include <linux/ktime.h>

/*
 * The cores take the time as an argument. This value of it means the real
 * clock, read when first needed: many operations never need it.
 */
#define KSHELF_CLOCK	U64_MAX

static inline u64 kshelf_now(u64 *now)
{
	/* The mask changes no reading, and lets the compiler drop the next call's test. */
	if (*now == KSHELF_CLOCK)
		*now = ktime_get_boottime_ns() & KTIME_MAX;
	return *now;
}

static inline bool kshelf_passed(u64 deadline, u64 *now)
{
	return deadline != KSHELF_FOREVER && kshelf_now(now) >= deadline;
}

/* Whether a finite duration ends within the clock's range. */
static inline bool kshelf_duration_fits(u64 duration, u64 now)
{
	/* The real clock takes 146 years to use up half of its range. */
	if (likely(now == KSHELF_CLOCK && duration <= KTIME_MAX / 2))
		return true;
	return duration <= KTIME_MAX - kshelf_now(&now);
}

/* The same for a TTL or a wait, which may be without end. */
static inline bool kshelf_timeout_fits(u64 timeout, u64 now)
{
	return kshelf_duration_fits(timeout, now) || timeout == KSHELF_FOREVER;
}

static inline int kshelf_check_lease(u64 lease, u64 now)
{
	if (!lease)
		return -EINVAL;
	return kshelf_duration_fits(lease, now) ? 0 : -ERANGE;
}

static inline u64 kshelf_deadline(u64 timeout, u64 *now)
{
	return timeout == KSHELF_FOREVER ? KSHELF_FOREVER : kshelf_now(now) + timeout;
}

static inline u64 kshelf_time_left(u64 deadline, u64 *now)
{
	if (deadline == KSHELF_FOREVER)
		return KSHELF_FOREVER;
	return kshelf_passed(deadline, now) ? 0 : deadline - *now;
}

#endif
