/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/kshelf itself. */
#ifndef KSHELF_CONTROL_H
#define KSHELF_CONTROL_H

int kshelf_device_init(void);
void kshelf_device_exit(void);

#endif
