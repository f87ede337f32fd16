/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KSHELF_WATCH_H
#define KSHELF_WATCH_H

#include "command.h"

long kshelf_open_watch(struct kshelf_ucmd *ucmd);

#endif
