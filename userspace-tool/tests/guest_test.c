// SPDX-License-Identifier: GPL-2.0-only
/* The machine on which the other suites run. */
#include "support/harness.h"

static void smap_and_smep_are_on(void **state)
{
	static char text[1 << 16];
	FILE *file = fopen("/proc/cpuinfo", "re");

	expect_true(file && fread(text, 1, sizeof(text) - 1, file));
	fclose(file);
	expect_true(strstr(text, " smap"));
	expect_true(strstr(text, " smep"));
}

static void every_cpu_is_online(void **state)
{
	char present[64];

	snprintf(present, sizeof(present), "%s", read_file("/sys/devices/system/cpu/present"));
	expect_text(read_file("/sys/devices/system/cpu/online"), present);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(smap_and_smep_are_on),
		TEST(every_cpu_is_online),
	};

	return RUN_SUITE(tests);
}
