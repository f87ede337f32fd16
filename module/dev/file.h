/* SPDX-License-Identifier: GPL-2.0-only */
/* A handle's file. */
#ifndef KSHELF_FILE_H
#define KSHELF_FILE_H

#include "handle.h"

struct file *kshelf_handle_file(u32 rights);
void kshelf_handle_attach(struct file *file, struct kshelf_object *object);

#endif
