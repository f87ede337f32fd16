// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/param.h>

#include "pattern.h"

/* Odd, so multiplying by it loses no bit. */
#define SPREAD 0x9e3779b97f4a7c15ULL

static uint64_t first_word(size_t len, uint32_t context, uint32_t seed)
{
	return (((uint64_t)context << 32 | seed) * SPREAD + len) * SPREAD;
}

static uint64_t next_word(uint64_t word)
{
	return (word ^ word >> 32) * SPREAD + 1;
}

void pattern_fill(void *value, size_t len, uint32_t context, uint32_t seed)
{
	uint64_t word = next_word(first_word(len, context, seed));
	size_t at = MIN(len, PATTERN_SEED_SIZE);
	char *bytes = value;

	memcpy(bytes, &seed, at);
	for (; at + sizeof(word) <= len; at += sizeof(word), word = next_word(word))
		memcpy(bytes + at, &word, sizeof(word));
	memcpy(bytes + at, &word, len - at);
}

uint32_t pattern_seed(const void *value)
{
	uint32_t seed;

	memcpy(&seed, value, sizeof(seed));
	return seed;
}

bool pattern_intact(const void *value, size_t len, uint32_t context)
{
	size_t at = PATTERN_SEED_SIZE;
	const char *bytes = value;
	uint64_t word;

	if (len <= at)
		return true;
	word = next_word(first_word(len, context, pattern_seed(value)));
	for (; at + sizeof(word) <= len; at += sizeof(word), word = next_word(word))
		if (memcmp(bytes + at, &word, sizeof(word)) != 0)
			return false;
	return !memcmp(bytes + at, &word, len - at);
}
