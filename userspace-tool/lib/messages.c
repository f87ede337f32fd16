// SPDX-License-Identifier: MIT
/* Words for versions, errors and limits. */
#include <errno.h>
#include <string.h>

#include "kshelf.h"

const char *kshelf_version(void)
{
	return KSHELF_VERSION;
}

const char *kshelf_strerror(int error)
{
	static const struct {
		int number;
		const char *meaning;
	} meanings[] = {
		{ EAGAIN, "Nothing is ready" },
		{ ECANCELED, "The caller who held the claim has failed" },
		{ EDOM, "The value is not a decimal 64-bit number" },
		{ EDQUOT, "The tenant is at its quota" },
		{ EEXIST, "The object or key exists" },
		{ EIDRM, "The object has been removed" },
		{ EMSGSIZE, "The key or value is too long, or the buffer too short" },
		{ ENOBUFS, "A budget of the kshelf module is used up" },
		{ ENODEV, "The kshelf module is not loaded" },
		{ ENOENT, "No such object, entry or key" },
		{ ENOEXEC, "No permission to open /dev/kshelf" },
		{ ENOSPC, "The object is full" },
		{ ENOTEMPTY, "The object holds entries" },
		{ EOVERFLOW, "The sum does not fit 64 bits" },
		{ EPIPE, "The queue is sealed" },
		{ EPROTOTYPE, "The object is of the other kind" },
		{ ERANGE, "The duration is too long" },
		{ ESRCH, "No such user" },
		{ ESTALE, "The token or version is no longer current" },
		{ ETIMEDOUT, "The wait timed out" },
	};

	for (size_t i = 0; i < sizeof(meanings) / sizeof(meanings[0]); i++) {
		if (meanings[i].number == -error)
			return meanings[i].meaning;
	}
	return strerror(-error);
}

const char *kshelf_limit_name(unsigned int limit)
{
	static const char *const names[] = {
		[KSHELF_LIMIT_NONE] = "none",
		[KSHELF_LIMIT_CAPACITY] = "capacity",
		[KSHELF_LIMIT_MAX_BYTES] = "max_bytes",
		[KSHELF_LIMIT_QUOTA_ENTRIES] = "quota_entries",
		[KSHELF_LIMIT_QUOTA_BYTES] = "quota_bytes",
		[KSHELF_LIMIT_USER_BYTES] = "user_bytes",
		[KSHELF_LIMIT_TOTAL_BYTES] = "total_bytes",
		[KSHELF_LIMIT_USER_OBJECTS] = "user_objects",
		[KSHELF_LIMIT_TOTAL_OBJECTS] = "total_objects",
		[KSHELF_LIMIT_CLAIMS] = "max_claims",
		[KSHELF_LIMIT_CGROUP] = "cgroup",
		[KSHELF_LIMIT_MEMORY] = "memory",
	};

	return limit < sizeof(names) / sizeof(names[0]) ? names[limit] : "unknown";
}
