/* SPDX-License-Identifier: GPL-2.0-only */
/* An object's settings as user space sees them, and the commands on an object of either kind. */
#ifndef KSHELF_SETTINGS_H
#define KSHELF_SETTINGS_H

#include "command.h"

extern const struct kshelf_command kshelf_object_commands[];

void kshelf_describe(struct kshelf_object *object, struct user_namespace *user_ns,
		     struct kshelf_description *description);
int kshelf_config_to_kernel(struct kshelf_config *config, struct user_namespace *user_ns);

#endif
