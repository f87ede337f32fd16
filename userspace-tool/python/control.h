/* SPDX-License-Identifier: MIT */
#ifndef KSHELF_PYTHON_CONTROL_H
#define KSHELF_PYTHON_CONTROL_H

/* What _act() does. They follow the data operations' codes, since an error names either. */
enum {
	ACTION_FLUSH = 0x10000,
	ACTION_REMOVE,
	ACTION_FREEZE,
	ACTION_THAW,
	ACTION_LINK,
	ACTION_ADVANCE,
	ACTION_SEAL,
	ACTION_UNSEAL,
	ACTION_PAUSE,
	ACTION_RESUME,
	ACTION_RETRY_ALL,
	ACTION_WATCH,
};

/* The buffer in which one step of a walk finds room for any item. */
#define WALK_BUFFER_SIZE	(2 * (KSHELF_MAX_VALUE + KSHELF_MAX_KEY))

#endif
