// SPDX-License-Identifier: GPL-2.0-only
/* upgrade: replaces the loaded module with the one on disk, and carries every object over. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "commands.h"
#include "holders.h"
#include "sample.h"
#include "spool.h"

/* A handle that goes within this time, as a command's does, is no reason to give up. */
#define PATIENCE_NS	(2 * KSHELF_SEC)
#define RETRY_US	50000

static void run_quietly(const void *argv)
{
	char *const *words = argv;

	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
	execvp(words[0], words);
	die("cannot run %s: %m", words[0]);
}

static bool try_again(uint64_t since)
{
	usleep(RETRY_US);
	return clock_ns(CLOCK_MONOTONIC) - since < PATIENCE_NS;
}

/* Each object's name pins the module, and so does the handle on it here. */
static bool alone_with(const struct objects *objects)
{
	return module_references() == 2 * (long)objects->count;
}

/*
 * With the device hidden, newcomers find no module a moment early. They can neither pin it nor
 * write to it after the dump, which the module before this release has no freeze to prevent.
 */
static bool shut_others_out(const struct objects *objects)
{
	if (!alone_with(objects))
		return false;
	hide_device();
	if (alone_with(objects))
		return true;
	reveal_device();
	return false;
}

static void save_objects(const void *objects)
{
	const struct objects *all = objects;

	spool_save(all->all, all->count);
}

static void empty_module(void)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct objects objects;
	bool saved;

	for (objects = open_all(); !shut_others_out(&objects); objects = open_all()) {
		if (!try_again(start)) {
			name_holders();
			die("the module is in use; nothing was changed");
		}
		close_all(&objects);
	}
	saved = in_child(save_objects, &objects);
	close_all(&objects);
	if (!saved) {
		reveal_device();
		die("the module was not replaced");
	}
}

static bool unload_module(void)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	long ret;

	do {
		ret = syscall(SYS_delete_module, "kshelf", O_NONBLOCK);
	} while (ret && errno == EWOULDBLOCK && try_again(start));
	if (ret)
		say("cannot unload the module: %m");
	reveal_device();
	return !ret;
}

/* Budgets that were raised at run time must stay, or the objects would not fit again. */
static void load_module(const struct kshelf_info *old)
{
	char *words[] = { "modprobe", "kshelf", NULL, NULL, NULL, NULL, NULL };

	if (old) {
		words[2] = text_of("user_bytes=%llu", old->user_bytes);
		words[3] = text_of("total_bytes=%llu", old->total_bytes);
		words[4] = text_of("user_objects=%llu", old->user_objects);
		words[5] = text_of("total_objects=%llu", old->total_objects);
	}
	if (!in_child(run_quietly, words))
		die("the new module did not load; the objects are safe in %s, and 'kshelf upgrade' goes on from there",
		    SAVED_DIR);
	for (size_t i = 2; words[i]; i++)
		free(words[i]);
}

static bool replace_module(void)
{
	const struct kshelf_info old = module_info();
	struct stat device;
	bool unloaded, restored;

	if (stat(DEVICE, &device))
		die("cannot examine %s: %m", DEVICE);
	empty_module();
	unloaded = unload_module();
	if (unloaded)
		load_module(&old);
	restored = spool_restore();
	/* udev does the same, but perhaps not before the next command. */
	if (chown(DEVICE, device.st_uid, device.st_gid) || chmod(DEVICE, device.st_mode & ALLPERMS))
		die("cannot give %s its group and mode: %m", DEVICE);
	return unloaded && restored;
}

static int upgrade_module(const struct args *args)
{
	bool complete;

	spool_lock();
	if (!in_child(run_quietly, (char *[]){ "modinfo", "kshelf", NULL }))
		die("no module is installed for this kernel (see 'dkms status'); nothing was changed");
	block_signals();
	if (module_references() >= 0) {
		complete = replace_module();
	} else {
		load_module(NULL);
		complete = spool_restore();
	}
	printf("module %s\n", module_info().version);
	return complete ? STATUS_YES : STATUS_ERROR;
}

const struct command upgrade_module_command = {
	.name = "upgrade", .operands = "",
	.summary = "Load the installed module anew, and keep every object",
	.details = "If a process holds a handle, it names the process and changes nothing.",
	.example = "sudo kshelf upgrade",
	.run = upgrade_module,
};
