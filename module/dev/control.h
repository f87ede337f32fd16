/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/kshelf itself. */
#ifndef KSHELF_CONTROL_H
#define KSHELF_CONTROL_H

#include <linux/types.h>

int kshelf_device_init(u32 more_features);
void kshelf_device_exit(void);

#endif
