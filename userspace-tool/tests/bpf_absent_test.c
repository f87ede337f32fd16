// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module that was built with no BTF says that it has no kfuncs.
 *
 * vm-kernels: 6.1 debug
 */
#include "support/objects.h"

static void there_is_no_feature_and_no_ticket(void **state)
{
	uint64_t ticket;

	expect(module_info().features & KSHELF_FEATURE_BPF, 0);
	expect(kshelf_bpf_ticket(object_of(new_cache(NULL)), &ticket), -EOPNOTSUPP);
}

static void the_log_says_so(void **state)
{
	await(!system("rmmod kshelf 2>/dev/null"));
	expect(system("load-kshelf"), 0);
	expect(system("dmesg | tail -n 5 | grep -q 'kshelf: no BPF kfuncs'"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(there_is_no_feature_and_no_ticket),
		TEST(the_log_says_so),
	};

	return RUN_SUITE(tests);
}
