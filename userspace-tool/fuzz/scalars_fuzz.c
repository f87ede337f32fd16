// SPDX-License-Identifier: GPL-2.0-only
/* Numbers, durations and sizes: whatever is accepted has the value that the C library gives it. */
#include "../cli/parse.h"
#include "fuzz.h"

/* The first that matches counts. */
static const struct unit {
	const char *name;
	long double worth;
} units[] = {
	{ "min", 60e9L }, { "ms", 1e6L }, { "ns", 1 }, { "us", 1e3L }, { "s", 1e9L },
	{ "m", 60e9L }, { "h", 3600e9L }, { "d", 86400e9L }, { "B", 1 }, { "k", 0x1p10L },
	{ "K", 0x1p10L }, { "M", 0x1p20L }, { "G", 0x1p30L }, { "T", 0x1p40L },
};

/* Each term can lose a fraction of the smallest unit. */
static void check_quantity(char *text, long double bare_worth, uint64_t result)
{
	long double sum = 0, terms = 0;

	while (*text) {
		long double number = strtold(text, &text), worth = bare_worth;

		for (size_t i = ARRAY_SIZE(units); i--;) {
			if (!strncmp(text, units[i].name, strlen(units[i].name)))
				worth = units[i].worth;
		}
		text += strcspn(text, "0123456789.");
		sum += number * worth;
		terms++;
	}
	require(result <= sum + 2 * terms && result >= sum - 3 * terms);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = must(strndup((const char *)data, size));
	uint64_t result;

	if (!parse_u64(text, &result))
		require(result == strtold(text, NULL));
	if (!parse_u32(text, &result))
		require((uint32_t)result == strtold(text, NULL));
	if (!parse_s64(text, &result))
		require((int64_t)result == strtold(text, NULL));
	if (!parse_s32(text, &result))
		require((int32_t)result == strtold(text, NULL));
	if (!parse_duration(text, &result) && strcmp(text, "forever") != 0)
		check_quantity(text, KSHELF_SEC, result);
	if (!parse_size(text, &result) && strcmp(text, "unlimited") != 0)
		check_quantity(text, 1, result);
	if (!parse_mode(text, &result))
		require(!(result & ~0666ULL));
	if (!parse_states(text, &result))
		require(result && result < 2U << KSHELF_FLUSHED);
	free(text);
	return 0;
}
