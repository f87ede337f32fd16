// SPDX-License-Identifier: GPL-2.0-only
#include "command.h"
#include "copy.h"

const struct kshelf_command *kshelf_find_command(const struct kshelf_command *table,
						 unsigned int number)
{
	for (; table->execute; table++) {
		if (table->number == number)
			return table;
	}
	return NULL;
}

static int write_back(const struct kshelf_ucmd *ucmd, u32 size)
{
	/* The union has no name, but it is all that follows. */
	const void *arg = (const void *)ucmd + offsetof(struct kshelf_ucmd, size);

	return copy_to_user(ucmd->user_arg, arg, size) ? -EFAULT : 0;
}

/* @command may be NULL, as kshelf_find_command() returns it. */
long kshelf_run_command(const struct kshelf_command *command, struct kshelf_handle *handle,
			void __user *arg)
{
	struct kshelf_ucmd ucmd = { .handle = handle, .user_arg = arg };
	long ret;
	u32 size;

	if (!command)
		return -ENOTTY;
	if (handle && kshelf_need(handle, command->rights))
		return -EACCES;
	ret = kshelf_arg_in((void *)&ucmd + offsetof(struct kshelf_ucmd, size), command->size,
			    command->min_size, arg);
	if (ret)
		return ret;

	size = min_t(u32, ucmd.size, command->size);
	if (command->output == KSHELF_CHANGE && write_back(&ucmd, size))
		return -EFAULT;
	do {
		ret = command->execute(&ucmd);
	} while (ret == KSHELF_FROZEN && !(ret = kshelf_handle_wait(handle)));

	if (command->output != KSHELF_NO_OUTPUT && write_back(&ucmd, size) &&
	    command->output == KSHELF_QUERY)
		return -EFAULT;
	return ret;
}
