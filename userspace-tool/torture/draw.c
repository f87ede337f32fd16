// SPDX-License-Identifier: GPL-2.0-only
/* Random choices, skewed so that objects are often full, empty and contended. */
#include <sys/param.h>
#include <unistd.h>

#include "torture.h"

#define SMALL_VALUE	200

char output[BUFFER_SIZE];

/* One longest value or a burst, and a batch of longest keys with small values. */
static char inputs[KSHELF_MAX_VALUE + KSHELF_MAX_BATCH * (KSHELF_MAX_KEY + SMALL_VALUE)];
static size_t inputs_used;

uint64_t draw_any(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ random();
}

uint64_t below(uint64_t bound)
{
	return random() % bound;
}

bool one_in(unsigned int chances)
{
	return !below(chances);
}

int64_t draw_priority(void)
{
	if (one_in(30))
		return one_in(2) ? INT64_MIN : INT64_MAX;
	return one_in(8) ? (int64_t)draw_any() : (int64_t)below(6) - 1;
}

/* A delay or a lease, which mostly ends while workers still care. */
uint64_t draw_time(void)
{
	if (one_in(20))
		return 1 + below(100) * KSHELF_SEC;
	return 1 + below(one_in(4) ? 1000 : 100 * KSHELF_MSEC);
}

uint64_t draw_ttl(void)
{
	if (one_in(30))
		return 0;
	return one_in(4) ? KSHELF_FOREVER : 4 * draw_time();
}

/* An endless one comes with a signal to end it. If that is early, the supervisor's follow. */
uint64_t draw_wait(void)
{
	if (one_in(8)) {
		ualarm(1 + below(5000), 0);
		return KSHELF_FOREVER;
	}
	return one_in(6) ? below(5 * KSHELF_MSEC) : 0;
}

uint32_t draw_buffer_size(void)
{
	return one_in(10) ? below(SMALL_VALUE) : BUFFER_SIZE;
}

const struct activity *draw_activity(const struct activity *table)
{
	const struct activity *activity;
	unsigned int total = 0, lot;

	for (activity = table; activity->name; activity++)
		total += activity->weight;
	require(total);
	lot = below(total);
	for (activity = table; lot >= activity->weight; activity++)
		lot -= activity->weight;
	return activity;
}

void draw_config(struct kshelf_config *config, unsigned int kind)
{
	static const uint64_t capacities[] = { 0, 1, 4, 16, 16, 100, 100, 1000, KSHELF_UNLIMITED };
	static const uint64_t sizes[] = { 2000, 30000, 300000, 3000000, KSHELF_DEFAULT_MAX_BYTES };

	*config = (struct kshelf_config){
		.fields = below(2UL * KSHELF_SET_PERSIST) | KSHELF_SET_MODE,
		.when_full = one_in(3) ? KSHELF_REJECT : KSHELF_MAKE_ROOM,
		.capacity = capacities[below(ARRAY_SIZE(capacities))],
		.max_bytes = sizes[below(ARRAY_SIZE(sizes))],
		.max_attempts = below(4),
		.mode = one_in(8) ? below(0777) & 0666 : 0666,
		.group = KSHELF_GROUP,
		.keep_ns = draw_ttl(),
		.ageing_ns = draw_time(),
		.fair = !one_in(4),
		.persist = one_in(2),
	};
	if (kind != KSHELF_QUEUE) {
		config->fields &= ~(KSHELF_SET_MAX_ATTEMPTS | KSHELF_SET_KEEP | KSHELF_SET_AGEING |
				    KSHELF_SET_FAIR);
		return;
	}
	config->fields &= ~KSHELF_SET_PERSIST;
	if (one_in(5))
		config->when_full = KSHELF_KEEP_BEST;
}

void remember(struct memory *memory, uint64_t subject, uint64_t proof)
{
	memory->memos[memory->next++ % REMEMBERED] = (struct memo){ subject, proof };
}

/* Mostly the latest, and sometimes with a proof that is just off. */
struct memo recall(const struct memory *memory)
{
	unsigned int which = one_in(3) ? below(REMEMBERED) : memory->next - 1;
	struct memo memo = memory->memos[which % REMEMBERED];

	memo.proof += one_in(20);
	return memo;
}

void forget_inputs(void)
{
	inputs_used = 0;
}

const void *make_input(uint32_t len, uint32_t context, uint32_t seed)
{
	char *input = inputs + inputs_used;

	inputs_used += len;
	require(inputs_used <= sizeof(inputs));
	pattern_fill(input, len, context, seed);
	return input;
}

/* A pattern whose seed is the key's number. */
const void *make_key(uint32_t number, uint32_t *len)
{
	*len = number % 50 == 7 ? KSHELF_MAX_KEY : PATTERN_SEED_SIZE + number % 40;
	return make_input(*len, 0, number);
}

const void *draw_value(uint32_t context, uint32_t *len)
{
	size_t room = KSHELF_MAX_VALUE - MIN(inputs_used, KSHELF_MAX_VALUE);

	if (one_in(500))
		*len = one_in(4) ? room : below(room + 1);
	else if (one_in(20))
		*len = below(MIN(room, 10000) + 1);
	else
		*len = below(SMALL_VALUE);
	return make_input(*len, context, random());
}
