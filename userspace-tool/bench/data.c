// SPDX-License-Identifier: GPL-2.0-only
/* The keys, values and random choices that every peer is given. */
#include <math.h>

#include "bench.h"

#define DISTINCT_VALUES	65521
#define ROUND_OPS	256
#define ROUND_BYTES	(4 << 20)
/* The median over Twitter's cache clusters (Yang et al., OSDI 2020). */
#define ZIPF_EXPONENT	1.21

size_t random_below(size_t bound)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return (uint64_t)nrand48(seed) * bound >> 31;
}

/* Inverts the distribution of Zipf's law, taken as continuous. */
static size_t zipf_rank(size_t count)
{
	double power = 1 - ZIPF_EXPONENT;
	double uniform = (double)random_below(1U << 31) / (1U << 31);

	return (size_t)pow(1 + uniform * (pow((double)count + 1, power) - 1), 1 / power) - 1;
}

size_t random_key_number(const struct row *row)
{
	return row->zipf ? zipf_rank(row->entries) : random_below(row->entries);
}

/* Not snprintf(), which would double the time that a million keys take to set up. */
void write_key(char *key, size_t len, size_t number)
{
	memset(key, 'k', len);
	for (; number; number /= 10)
		key[--len] = (char)('0' + number % 10);
}

/* Values are windows on one random text, so making one costs nothing. */
const char *value_of(size_t number)
{
	static char text[DISTINCT_VALUES + KSHELF_MAX_VALUE];

	if (!text[0]) {
		for (size_t i = 0; i < DISTINCT_VALUES; i++)
			text[i] = (char)('a' + random_below(26));
		for (size_t i = DISTINCT_VALUES; i < sizeof(text); i += DISTINCT_VALUES)
			memcpy(text + i, text, MIN(DISTINCT_VALUES, sizeof(text) - i));
	}
	return text + number * 8 % DISTINCT_VALUES;
}

size_t round_length(const struct row *row)
{
	return roundup(MIN(ROUND_OPS, ROUND_BYTES / row->value), row->burst);
}
