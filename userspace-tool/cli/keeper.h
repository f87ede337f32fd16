/* SPDX-License-Identifier: GPL-2.0-only */
/* The life of a keeper. See supervisor.h. */
#ifndef CLI_KEEPER_H
#define CLI_KEEPER_H

#include "supervisor.h"

/* For a new child of the supervisor. */
noreturn void become_keeper(const struct supervisor *supervisor, struct slot *slot);

/* For its serve(), once that has something to run. If not, it gives that back untried. */
bool may_start(void);
bool has_children(void);

#endif
