/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that differs between the kernels that kshelf builds on. */
#ifndef KSHELF_COMPAT_H
#define KSHELF_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>

#ifndef __flatten
#define __flatten __attribute__((flatten))
#endif

/* Kbuild looks for these, since distributions backport too much for a version to tell. */
#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup_with(init, timer, callback, clock, mode) ({	\
	struct hrtimer *__timer = (timer);				\
									\
	init(__timer, clock, mode);					\
	__timer->function = (callback);					\
})
#define hrtimer_setup(...)		hrtimer_setup_with(hrtimer_init, __VA_ARGS__)
#define hrtimer_setup_on_stack(...)	hrtimer_setup_with(hrtimer_init_on_stack, __VA_ARGS__)
#endif

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#endif
