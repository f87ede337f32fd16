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

static inline bool same_bytes(struct bytes a, struct bytes b)
{
	return a.len == b.len && (!a.len || !memcmp(a.data, b.data, a.len));
}

#endif
