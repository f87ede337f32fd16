/* SPDX-License-Identifier: GPL-2.0-only */
/* What the cache commands share. */
#ifndef CLI_CACHE_H
#define CLI_CACHE_H

#include "util.h"

/* An operation on @key. Dies if that is empty or too long. */
struct kshelf_cache_op key_op(unsigned int code, const char *key);

#endif
