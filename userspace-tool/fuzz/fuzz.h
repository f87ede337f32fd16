/* SPDX-License-Identifier: GPL-2.0-only */
/* What the libFuzzer targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include "../cli/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), it does not depend on NDEBUG. The stack trace shows which one failed. */
static inline void require(bool condition)
{
	if (!condition)
		abort();
}

#endif
