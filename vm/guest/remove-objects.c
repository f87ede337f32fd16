// SPDX-License-Identifier: GPL-2.0-only
/* Removes every named object, so that the guest can unload the module. */
#include <err.h>
#include <errno.h>
#include <kshelf.h>
#include <stdio.h>

int main(void)
{
	struct kshelf_description next = { 0 };
	int ret;

	while (!(ret = kshelf_enumerate(&next))) {
		struct kshelf_open request = { .rights = KSHELF_ADMIN };
		struct kshelf_object *object = NULL;
		char name[sizeof("4294967295/") + KSHELF_MAX_NAME];

		snprintf(name, sizeof(name), "%u/%s", next.owner, next.name);
		ret = kshelf_open_ex(name, &request, &object) ?: kshelf_remove(object, 0);
		kshelf_close(object);
		if (ret)
			errx(1, "%s: %s", name, kshelf_strerror(ret));
	}
	if (ret != -ENOENT)
		errx(1, "%s", kshelf_strerror(ret));
	return 0;
}
