/* SPDX-License-Identifier: GPL-2.0-only */
/* The mappings through which the library reads a cache's hot entries. */
#ifndef TESTS_WINDOW_H
#define TESTS_WINDOW_H

#include "objects.h"

/* Gets @key, which must hold @value, until the window serves it. */
void warm(struct kshelf_cache *cache, const char *key, const char *value);

#endif
