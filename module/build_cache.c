// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cache and its two front ends as one translation unit, in the way of
 * kernel/sched/build_*.c, so that the entry points marked __flatten can inline
 * across files. Calls between them would cost more than the work that they do.
 */
#include "cache/cache.c"
#include "cache/claim.c"
#include "cache/evict.c"
#include "cache/get.c"
#include "cache/list.c"
#include "cache/state.c"
#include "cache/table.c"
#include "cache/window.c"
#include "cache/write.c"

#include "api/cache.c"
#include "dev/cache_ops.c"
