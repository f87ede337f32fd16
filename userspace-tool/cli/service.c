// SPDX-License-Identifier: GPL-2.0-only
/* service: what kshelf.service runs at boot and at shutdown. */
#include "commands.h"
#include "spool.h"

static void save_object(const void *found)
{
	struct object object;

	if (open_found(&object, found))
		spool_save(&object, 1);
}

/* Queues go first, since a cache can be filled again should the disk or the time run out. */
static bool save_objects(void)
{
	static const unsigned int kinds[] = { KSHELF_QUEUE, KSHELF_CACHE };
	struct kshelf_description *found;
	struct kshelf_info info;
	bool all_saved = true;
	size_t count;

	if (kshelf_info(&info) == -ENODEV)
		return true;
	found = find_objects(false, &count);
	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		for (size_t i = 0; i < count; i++) {
			if (found[i].kind == kinds[k] &&
			    (found[i].kind == KSHELF_QUEUE || found[i].config.persist))
				all_saved &= in_child(save_object, &found[i]);
		}
	}
	free(found);
	return all_saved;
}

static int run_service(const struct args *args)
{
	bool saving = !strcmp(args->operands[0], "save");

	if (!saving && strcmp(args->operands[0], "restore") != 0)
		usage_error(args->command, "expected save or restore");
	spool_lock();
	return (saving ? save_objects() : spool_restore()) ? STATUS_YES : STATUS_ERROR;
}

const struct command run_service_command = {
	.name = "service", .operands = "save|restore",
	.summary = "Move objects to disk or back, as kshelf.service does",
	.details = "save moves every queue, and each cache that has --persist, to " SAVED_DIR ".\n"
		   "A file that restore cannot bring back goes to " FAILED_DIR ".",
	.example = "sudo kshelf service restore",
	.run = run_service, .min_operands = 1, .max_operands = 1,
};
