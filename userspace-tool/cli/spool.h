/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where objects wait while there is no module to hold them, one in each file. A file in SAVED_DIR
 * has never been restored, and will be. One in FAILED_DIR is left to the operator.
 */
#ifndef CLI_SPOOL_H
#define CLI_SPOOL_H

#include "dump.h"

#define SPOOL_DIR	"/var/lib/kshelf"
#define SAVED_DIR	SPOOL_DIR "/saved"
#define FAILED_DIR	SPOOL_DIR "/failed"

/* Makes the directories, and waits until this process is alone in them. */
void spool_lock(void);
/* Freezes, saves and removes all of the objects, or exits and leaves all as they were. */
void spool_save(const struct object *objects, size_t count);
/* Each file on its own. Returns whether all were restored. */
bool spool_restore(void);
/* The files in both directories, or -1 if the caller cannot read them. */
int spool_count_unrestored(void);

/* Runs @step in a process of its own, where it is free to die. Returns whether it succeeded. */
bool in_child(void (*step)(const void *argument), const void *argument);

#endif
