// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "newfile.h"

static int open_directory_of(const char *path, int flags)
{
	char *copy = must(strdup(path));
	int fd = open(dirname(copy), flags | O_CLOEXEC, 0600);

	free(copy);
	return fd;
}

int sync_directory_of(const char *path)
{
	int fd = open_directory_of(path, O_RDONLY | O_DIRECTORY);
	int error;

	if (fd < 0)
		return errno;
	error = fsync(fd) ? errno : 0;
	close(fd);
	return error;
}

int new_file_open(struct new_file *file, const char *path)
{
	*file = (struct new_file){ .path = path };
	file->fd = open_directory_of(path, O_TMPFILE | O_WRONLY);
	/* NFS has no nameless files. There a kill leaves part of a file, which no restore takes. */
	if (file->fd < 0 && errno == EOPNOTSUPP) {
		file->fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
		file->named = file->fd >= 0;
	}
	return file->fd < 0 ? errno : 0;
}

static int give_name(struct new_file *file)
{
	char *self = text_of("/proc/self/fd/%d", file->fd);

	file->named = !linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW);
	free(self);
	return file->named ? 0 : errno;
}

int new_file_commit(struct new_file *file)
{
	int error;

	if (fsync(file->fd))
		return errno;
	error = file->named ? 0 : give_name(file);
	/* Without a journal, only a sync of the file itself records that it now has a link. */
	if (error || fsync(file->fd))
		return error ?: errno;
	return sync_directory_of(file->path);
}

void new_file_discard(struct new_file *file)
{
	if (file->named)
		unlink(file->path);
	if (file->fd >= 0)
		close(file->fd);
}
