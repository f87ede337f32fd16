/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An object's spinlock, which also bounds the work in a critical section.
 *
 * Whatever handles one entry under the lock spends a unit of work, and every
 * loop ends its section once the work is spent. Debug builds check that they do.
 */
#ifndef KSHELF_LOCK_H
#define KSHELF_LOCK_H

#include <linux/spinlock.h>

#define KSHELF_MAX_WORK		64
/* A loop checks between its steps, and one step may free a long value and wake a waiter. */
#define KSHELF_MAX_OVERRUN	KSHELF_MAX_WORK

struct kshelf_lock {
	spinlock_t spin;	/* taken with bottom halves off, for callers in softirq */
	int work_left;
};

static inline void kshelf_lock(struct kshelf_lock *lock)
	__acquires(&lock->spin)
{
	spin_lock_bh(&lock->spin);
	lock->work_left = KSHELF_MAX_WORK;
}

static inline void kshelf_unlock(struct kshelf_lock *lock)
	__releases(&lock->spin)
{
#ifdef KSHELF_DEBUG
	WARN_ON_ONCE(lock->work_left < -KSHELF_MAX_OVERRUN);
#endif
	spin_unlock_bh(&lock->spin);
}

#define kshelf_assert_locked(lock)	lockdep_assert_held(&(lock)->spin)

static inline void kshelf_spend(struct kshelf_lock *lock, int work)
{
	kshelf_assert_locked(lock);
	lock->work_left -= work;
}

static inline bool kshelf_work_spent(const struct kshelf_lock *lock)
{
	return lock->work_left <= 0;
}

#endif
