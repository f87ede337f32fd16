/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of a restore. Each exits on any fault, and then leaves no object behind. */
#ifndef CLI_RESTORE_H
#define CLI_RESTORE_H

#include "dump.h"

void require_module_for_restore(void);
/* Builds the objects of the dump in @fd. Nobody can find them yet. */
struct objects restore_build(int fd, bool skip_existing);
/* Gives them their names, and closes them. */
void restore_publish(struct objects *objects, bool skip_existing);

#endif
