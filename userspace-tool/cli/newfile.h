/* SPDX-License-Identifier: GPL-2.0-only */
/* A private file that gets its name once it is whole and on disk, and never replaces another. */
#ifndef CLI_NEWFILE_H
#define CLI_NEWFILE_H

#include "util.h"

struct new_file {
	const char *path;
	int fd;
	bool named;	/* @path leads to it */
};

/* These return 0 or an errno. */
int new_file_open(struct new_file *file, const char *path);
int new_file_commit(struct new_file *file);
/* Leaves nothing behind, even after a commit. */
void new_file_discard(struct new_file *file);

/* Makes the creation, removal or renaming of @path last. */
int sync_directory_of(const char *path);

#endif
