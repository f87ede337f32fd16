/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that differs between the kernels that kshelf builds on. */
#ifndef KSHELF_COMPAT_H
#define KSHELF_COMPAT_H

#include <linux/hrtimer.h>

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef __flatten
#define __flatten __attribute__((flatten))
#endif

/* Kbuild looks for it, since distributions backport too much for a version to tell. */
#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, callback, clock, mode) ({	\
	struct hrtimer *__timer = (timer);		\
							\
	hrtimer_init(__timer, clock, mode);		\
	__timer->function = (callback);			\
})
#endif

#endif
