# SPDX-License-Identifier: GPL-2.0-only
obj-m := kshelf.o

objects-in = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(addprefix $(src)/,$1))))

kshelf-y := $(call objects-in,module/*.c module/object/*.c) module/api/api.o
kshelf-y += $(addprefix module/dev/,control.o copy.o handle.o list.o transfer.o)
# For kernels with KUnit. The suites call the cores, so they are part of the module.
kshelf-$(KSHELF_KUNIT) += $(call objects-in,kunit/*.c)

ccflags-y := -I$(src)/module -I$(src)/module/include
ccflags-y += -DKSHELF_VERSION='"$(file <$(src)/VERSION)"'
ccflags-y += $(shell grep -qsw hrtimer_setup $(srctree)/include/linux/hrtimer.h && \
		     echo -DHAVE_HRTIMER_SETUP)
GCOV_PROFILE := $(KSHELF_GCOV)
