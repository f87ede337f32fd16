/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Values that check themselves. One starts with its seed, and the rest follows
 * from the seed, the length and a context such as the key, so a value that is
 * torn, cut short or another key's does not pass.
 */
#ifndef PATTERN_H
#define PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PATTERN_SEED_SIZE sizeof(uint32_t)

void pattern_fill(void *value, size_t len, uint32_t context, uint32_t seed);
/* Anything passes that is no longer than a seed. */
bool pattern_intact(const void *value, size_t len, uint32_t context);
/* Of a value of at least PATTERN_SEED_SIZE bytes. */
uint32_t pattern_seed(const void *value);

#endif
