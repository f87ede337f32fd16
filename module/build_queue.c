// SPDX-License-Identifier: GPL-2.0-only
/*
 * The queue and its two front ends as one translation unit, in the way of
 * kernel/sched/build_*.c, so that the entry points marked __flatten can inline
 * across files. Calls between them would cost more than the work that they do.
 */
#include "queue/admit.c"
#include "queue/inspect.c"
#include "queue/key.c"
#include "queue/load.c"
#include "queue/lock.c"
#include "queue/memory.c"
#include "queue/order.c"
#include "queue/place.c"
#include "queue/push.c"
#include "queue/pushers.c"
#include "queue/queue.c"
#include "queue/record.c"
#include "queue/state.c"
#include "queue/take.c"
#include "queue/tenant.c"
#include "queue/timer.c"
#include "queue/update.c"
#include "queue/wait.c"
#include "queue/watch.c"

#include "api/queue.c"
#include "dev/queue_ops.c"
