// SPDX-License-Identifier: GPL-2.0-only
/*
 * A user who keeps a few entries in every slab pins far more than their budget,
 * and must be stopped before the machine runs out.
 *
 * vm-kernels: 6.12
 */
#include <sys/sysinfo.h>

#include "support/bulk.h"

/* No more than fit a slab, at the sizes used. */
#define KEEP_ONE_IN	16

static char value[2000];

/* Pushes until it is refused, pops all but a few again, and returns the limit that it met. */
static unsigned int pin_slabs(struct kshelf_queue *queue, uint32_t len)
{
	struct kshelf_queue_reply reply;
	uint64_t pushed = 0;

	while (!queue_do(queue, &reply, PUSH, .value = KSHELF_PTR(value), .len = len,
			 .priority = (pushed + 1) % KEEP_ONE_IN == 0))
		pushed++;
	expect(reply.outcome.error, -ENOBUFS);
	for (uint64_t left = pushed - pushed / KEEP_ONE_IN; left; left--)
		expect(kshelf_queue_pop(queue, value, sizeof(value), 0), len);
	return reply.outcome.limit;
}

static void pinned_slabs_count_as_the_total_budget(void **state)
{
	unsigned int limit = KSHELF_LIMIT_USER_BYTES;
	struct kshelf_queue *queue;
	struct sysinfo machine;

	alarm(LONG_TEST_SECONDS);
	become(ALICE);
	queue = new_queue(NULL);
	set_max_bytes(queue, KSHELF_UNLIMITED);
	for (uint32_t len = sizeof(value); len > 500 && limit == KSHELF_LIMIT_USER_BYTES;
	     len -= len / 8)
		limit = pin_slabs(queue, len);
	expect(limit, KSHELF_LIMIT_TOTAL_BYTES);

	become(ROOT);
	expect(sysinfo(&machine), 0);
	expect_within(kernel_memory(), machine.totalram / 2, machine.totalram / 4 * 3);
	push(new_queue(NULL), 0, "root carries on");
	kshelf_queue_close(queue);
	become(ALICE);
	push(new_queue(NULL), 0, "and so does she, once the entries have gone");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(pinned_slabs_count_as_the_total_budget),
	};

	return RUN_SUITE(tests);
}
