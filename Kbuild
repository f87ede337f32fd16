# SPDX-License-Identifier: GPL-2.0-only
obj-m := kshelf.o

objects-in = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(addprefix $(src)/,$1))))

kshelf-y := module/main.o module/trace.o $(call objects-in,module/*/*.c)
# For kernels with KUnit. The suites call the cores, so they are part of the module.
kshelf-$(KSHELF_KUNIT) += $(call objects-in,kunit/*.c)

ccflags-y := -I$(src)/module -I$(src)/module/include
ccflags-y += -DKSHELF_VERSION='"$(file <$(src)/VERSION)"'
GCOV_PROFILE := $(KSHELF_GCOV)
