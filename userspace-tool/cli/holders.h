/* SPDX-License-Identifier: GPL-2.0-only */
/* Who keeps the module from being unloaded, and how to keep them from growing in number. */
#ifndef CLI_HOLDERS_H
#define CLI_HOLDERS_H

#include "util.h"

#define DEVICE		"/dev/kshelf"
#define MODULE_DIR	"/sys/module/kshelf"

/* Each named object, open file and dependent module has one. -1 if the module is not loaded. */
long module_references(void);
/* Says a line for each other process's handle, and for each dependent module. */
void name_holders(void);

/* Between these, whoever has no handle yet is told that the module is not loaded. */
void hide_device(void);
void reveal_device(void);

#endif
