/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls but the single data operation: one table entry each, and one way through. */
#ifndef KSHELF_COMMAND_H
#define KSHELF_COMMAND_H

#include "handle.h"

/* A command in progress */
struct kshelf_ucmd {
	struct kshelf_handle *handle;	/* NULL on /dev/kshelf itself */
	void __user *user_arg;
	union {
		u32 size;		/* the caller's */
		struct kshelf_action action;
		struct kshelf_batch batch;
		struct kshelf_cache_stats cache_stats;
		struct kshelf_configure configure;
		struct kshelf_description description;
		struct kshelf_info info;
		struct kshelf_list list;
		struct kshelf_load load;
		struct kshelf_open open;
		struct kshelf_queue_stats queue_stats;
		struct kshelf_set_quota set_quota;
		struct kshelf_ticket ticket;
		struct kshelf_watch watch;
		struct kshelf_window_clock window_clock;
	};
};

enum kshelf_command_output {
	KSHELF_NO_OUTPUT,
	/* The command changes nothing, and fails if its argument cannot be written back. */
	KSHELF_QUERY,
	/* Its argument must prove writable before it runs. After that, its result stands. */
	KSHELF_CHANGE,
};

/* A table of these ends with an empty one. */
struct kshelf_command {
	unsigned int number;
	u16 size;
	u16 min_size;
	u32 rights;
	enum kshelf_command_output output;
	/* Is called again, with the argument as it left it, after KSHELF_FROZEN. */
	long (*execute)(struct kshelf_ucmd *ucmd);
};

#define KSHELF_COMMAND(name, member, MEMBER, rights, output, execute) {			\
	KSHELF_IOC_##name, sizeof_field(struct kshelf_ucmd, member),			\
	KSHELF_##MEMBER##_MIN_SIZE, rights, output, execute				\
}

/* An admin's command on the whole object. */
#define KSHELF_ACTION(name, execute) \
	KSHELF_COMMAND(name, action, ACTION, KSHELF_ADMIN, KSHELF_CHANGE, execute)

const struct kshelf_command *kshelf_find_command(const struct kshelf_command *table,
						 unsigned int number);
long kshelf_run_command(const struct kshelf_command *command, struct kshelf_handle *handle,
			void __user *arg);

#endif
