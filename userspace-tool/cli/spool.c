// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holders.h"
#include "newfile.h"
#include "restore.h"
#include "spool.h"

/* A file in SAVED_DIR, and the name that it has once it is set aside. */
struct spooled {
	const char *path;
	char *aside;
};

struct saving {
	struct new_file file;
	bool removing;
};

bool in_child(void (*step)(const void *argument), const void *argument)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		die("cannot start a process: %m");
	if (!child) {
		step(argument);
		exit(STATUS_YES);
	}
	return waitpid(child, &status, 0) == child && !status;
}

static void make_directory(const char *path)
{
	int error = mkdir(path, 0700) ? errno : sync_directory_of(path);

	if (error && error != EEXIST)
		die("cannot create %s: %s", path, strerror(error));
}

void spool_lock(void)
{
	int fd;

	if (geteuid())
		die("this acts on every user's objects, and is for root");
	make_directory(SPOOL_DIR);
	make_directory(SAVED_DIR);
	make_directory(FAILED_DIR);
	fd = open(SPOOL_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX))
		die("cannot lock %s: %m", SPOOL_DIR);
	/* An upgrade that was killed can have left it hidden, and the objects out of reach. */
	reveal_device();
}

static struct spooled spooled_at(const char *path)
{
	char *aside = text_of(FAILED_DIR "/%llu.%s", clock_ns(CLOCK_REALTIME) / KSHELF_MSEC,
			      strrchr(path, '/') + 1);

	return (struct spooled){ path, aside };
}

/* Returns 0 or an errno. */
static int set_aside(const struct spooled *file)
{
	if (renameat2(AT_FDCWD, file->path, AT_FDCWD, file->aside, RENAME_NOREPLACE))
		return errno;
	return sync_directory_of(file->aside) ?: sync_directory_of(file->path);
}

/* The live object is the one that its users know, so an older file makes way for it. */
static void make_way(const char *path)
{
	struct spooled older = spooled_at(path);

	if (!set_aside(&older))
		say("an older file that was never restored is now %s", older.aside);
	free(older.aside);
}

static int write_file(struct saving *saving, const struct object *object)
{
	struct new_file *file = &saving->file;
	const struct kshelf_description description = describe(object);
	char *path = text_of(SAVED_DIR "/%u.%s.dump", description.owner, description.name);

	make_way(path);
	/* Synced now, so that the files have names for as short a time as can be before removal. */
	return new_file_open(file, path) ?: dump_to(file->fd, object, 1, saving->removing) ?:
	       fsync(file->fd) ? errno : 0;
}

static noreturn void give_up(struct saving *all, size_t count, const char *path, int error)
{
	for (size_t i = 0; i < count; i++)
		new_file_discard(&all[i].file);
	die("cannot write %s: %s", path, strerror(error));
}

void spool_save(const struct object *objects, size_t count)
{
	struct saving *all = must(calloc(count + 1, sizeof(*all)));
	int error;

	/* A backup that hangs must not cost a shutdown its queues. Only it could remove them. */
	for (size_t i = 0; i < count; i++)
		all[i].removing = freeze(&objects[i]) != -EBUSY;
	for (size_t i = 0; i < count; i++) {
		error = write_file(&all[i], &objects[i]);
		if (error)
			give_up(all, i + 1, all[i].file.path, error);
	}
	block_signals();
	for (size_t i = 0; i < count; i++) {
		error = new_file_commit(&all[i].file);
		if (error)
			give_up(all, count, all[i].file.path, error);
	}
	for (size_t i = 0; i < count; i++) {
		if (all[i].removing)
			remove_dumped(&objects[i]);
		else
			say("%s: saved but not removed, since another dump has frozen it",
			    label(&objects[i]));
		close(all[i].file.fd);
		free((void *)all[i].file.path);
	}
	free(all);
}

/*
 * The file leaves SAVED_DIR, on disk, before anyone can see its object, and is deleted only
 * afterwards. Whenever the power fails, it is therefore neither restored twice nor lost.
 */
static void restore_file(const void *argument)
{
	const struct spooled *file = argument;
	int error, fd = open(file->path, O_RDONLY | O_CLOEXEC);
	struct objects objects;

	if (fd < 0)
		die("cannot read %s: %m", file->path);
	objects = restore_build(fd, false);
	block_signals();
	error = set_aside(file);
	if (error)
		die("cannot move %s: %s", file->path, strerror(error));
	restore_publish(&objects, false);
	error = unlink(file->aside) ? errno : sync_directory_of(file->aside);
	if (error)
		say("%s is restored, but cannot be deleted: %s", file->aside, strerror(error));
}

/* Were it tried again at a later boot, it could bring back jobs that have been run since. */
static bool try_file(const char *path)
{
	struct spooled file = spooled_at(path);
	bool restored = in_child(restore_file, &file);

	if (!restored) {
		set_aside(&file);
		say("not restored: %s; once the cause is mended, 'kshelf restore' that file and delete it",
		    access(path, F_OK) ? file.aside : path);
	}
	free(file.aside);
	return restored;
}

bool spool_restore(void)
{
	bool all_restored = true;
	glob_t files = { 0 };
	int ret = glob(SAVED_DIR "/*.dump", GLOB_ERR, NULL, &files);

	if (ret && ret != GLOB_NOMATCH)
		die("cannot read %s: %m", SAVED_DIR);
	/* That is no fault of the files, which stay where they are. */
	if (files.gl_pathc)
		require_module_for_restore();
	for (size_t i = 0; i < files.gl_pathc; i++)
		all_restored &= try_file(files.gl_pathv[i]);
	globfree(&files);
	return all_restored;
}

int spool_count_unrestored(void)
{
	glob_t files = { 0 };
	int ret = glob(SPOOL_DIR "/*/*.dump", GLOB_ERR, NULL, &files);
	int count = !ret || ret == GLOB_NOMATCH ? (int)files.gl_pathc : -1;

	globfree(&files);
	return count;
}
