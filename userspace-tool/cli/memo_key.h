/* SPDX-License-Identifier: GPL-2.0-only */
/* What tells one memo from another. */
#ifndef CLI_MEMO_KEY_H
#define CLI_MEMO_KEY_H

#include "object.h"

/* For the command's words, the working directory and the variables that --env names. */
char *key_of_command(const struct args *args);

/*
 * The process name of the keeper that runs a command for this key. That keeper is an ancestor of
 * the whole tree, whatever the command does to its environment, groups or parents.
 */
char *keeper_name_for(const struct object *cache, const char *key);
bool has_ancestor_named(const char *name);

#endif
