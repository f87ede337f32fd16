// SPDX-License-Identifier: GPL-2.0-only
/* The named objects of rows that run the command. */
#include <unistd.h>

#include "peers/peer.h"

static size_t made;

/* Valid until the next call. */
const char *object_name(size_t number)
{
	static char name[48];

	snprintf(name, sizeof(name), "bench.%d.%zu", getpid(), number);
	return name;
}

/* By name, since a restore makes a new object. */
void remove_object(size_t number)
{
	struct kshelf_open request = { .rights = KSHELF_ADMIN };
	struct kshelf_object *object;

	if (kshelf_open_ex(object_name(number), &request, &object))
		return;
	kshelf_remove(object, 0);
	kshelf_close(object);
}

static void remove_objects(void)
{
	for (size_t i = 0; i < made; i++)
		remove_object(i);
}

struct kshelf_object *make_object(const struct row *row, unsigned int kind, size_t number)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_EXCLUSIVE, .kind = kind,
		.rights = KSHELF_READ | KSHELF_WRITE, .config = config_for(row),
	};
	struct kshelf_object *object;

	require(made || !atexit(remove_objects));
	made = MAX(made, number + 1);
	must(kshelf_open_ex(object_name(number), &request, &object));
	return object;
}
