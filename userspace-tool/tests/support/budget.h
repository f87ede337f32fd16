/* SPDX-License-Identifier: GPL-2.0-only */
/* Budgets, and objects that run into them. */
#ifndef TESTS_BUDGET_H
#define TESTS_BUDGET_H

#include "bulk.h"

/* Sets the module parameter @name until the test ends, once Alice and Bob use nothing. */
void set_budget(const char *name, uint64_t value);
/* Becomes @user, and fails unless they can make and use an object of each kind. */
void carries_on(uid_t user);

/* Unnamed objects that max_bytes does not stop. */
struct kshelf_queue *unbounded_queue(void);
struct kshelf_cache *unbounded_cache(void);

/* These store values of @len until @limit refuses one, check the counters, and say how many. */
unsigned int hoard_entries(struct kshelf_queue *queue, size_t len, enum kshelf_limit limit);
unsigned int hoard_keys(struct kshelf_cache *cache, size_t len, enum kshelf_limit limit);
void expect_refusal(const struct kshelf_outcome *outcome, enum kshelf_limit limit);

/*
 * Writes several times @room to a cache in values of several sizes. Fails unless it takes them
 * all, stays within @room, and makes good use of that.
 */
void expect_eviction_within(struct kshelf_cache *cache, uint64_t room);

#endif
