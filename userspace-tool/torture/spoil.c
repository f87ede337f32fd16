// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nearly valid arguments. No flaw lets the module write to memory that the
 * worker uses, or store a value that would not check.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "torture.h"

#define ONE_OF(...) \
	((const uint64_t[]){ __VA_ARGS__ }[below(ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))])

/* Inaccessible, and after a page that is not. */
static char *guard;

void spoil_init(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, page + BUFFER_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(pages != MAP_FAILED && !mprotect(pages, page, PROT_READ | PROT_WRITE));
	guard = pages + page;
}

static uint64_t bad_pointer(void)
{
	return ONE_OF(0, KSHELF_PTR(guard), KSHELF_PTR(guard - 1), 1ULL << 63, UINT64_MAX - 7);
}

static enum validity spoil(void *member, enum flaw flaw)
{
	uint32_t *word = member;
	uint64_t wide;

	switch (flaw) {
	case FLAW_SIZE:
		*word = ONE_OF(0, 3, 7, UINT32_MAX);
		return MALFORMED;
	case FLAW_FLAGS:
		*word |= 1U << 31;
		return MALFORMED;
	case FLAW_SHORT_FLAGS:
		*(uint16_t *)member |= 1U << 14;
		return MALFORMED;
	case FLAW_COUNT:
		*word = ONE_OF(0, KSHELF_MAX_BATCH + 1, 1U << 31, UINT32_MAX);
		return MALFORMED;
	case FLAW_LENGTH:
		*word = ONE_OF(KSHELF_MAX_VALUE + 1, 1U << 31, UINT32_MAX);
		return DOUBTFUL;
	case FLAW_POINTER:
		wide = bad_pointer();
		break;
	default:
		wide = ONE_OF(0, INT64_MAX, 1ULL << 63, KSHELF_FOREVER - 1);
	}
	memcpy(member, &wide, sizeof(wide));
	return DOUBTFUL;
}

/* Now and then gets one of @fields wrong. A doubtful one may go unused, and so unnoticed. */
enum validity maybe_spoil(void *arg, const struct field *fields)
{
	size_t count = 1;

	if (!one_in(25))
		return VALID;
	while (fields[count].flaw)
		count++;
	fields += below(count);
	return spoil((char *)arg + fields->offset, fields->flaw);
}
