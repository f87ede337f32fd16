/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that differs between the kernels that kshelf builds on. */
#ifndef KSHELF_COMPAT_H
#define KSHELF_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef __flatten
#define __flatten __attribute__((flatten))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
/* A macro, since distributions backport the function of this name. */
#define hrtimer_setup(timer, callback, clock, mode) ({	\
	struct hrtimer *__timer = (timer);		\
							\
	hrtimer_init(__timer, clock, mode);		\
	__timer->function = (callback);			\
})
#endif

#endif
