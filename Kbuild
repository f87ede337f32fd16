# SPDX-License-Identifier: GPL-2.0-only
obj-m := kshelf.o

objects-in = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(addprefix $(src)/,$1))))

kshelf-y := $(call objects-in,module/*.c module/memory/*.c module/object/*.c) module/api/api.o
# The rest of dev/ and api/ is compiled with its core, in module/build_*.c.
kshelf-y += $(filter-out %_ops.o,$(call objects-in,module/dev/*.c))
# For kernels with KUnit. The suites call the cores, so they are part of the module.
kshelf-$(KSHELF_KUNIT) += $(call objects-in,kunit/*.c)

ccflags-y := -I$(src)/module -I$(src)/module/include
ccflags-y += -DKSHELF_VERSION='"$(file <$(src)/VERSION)"'
ccflags-$(KSHELF_KUNIT) += -DKSHELF_DEBUG=1

# have NAME,HEADER,MACRO: defines MACRO for module/compat.h if the kernel's HEADER has NAME.
have = $(shell grep -qsw $1 $(srctree)/include/linux/$2 && echo -D$3)
ccflags-y += $(call have,hrtimer_setup,hrtimer.h,HAVE_HRTIMER_SETUP)
ccflags-y += $(call have,vm_flags_mod,mm.h,HAVE_VM_FLAGS_MOD)

# The kfuncs need BTF for the module, and so the kernel's own BTF and the tool that resolves ids.
ifneq ($(and $(CONFIG_DEBUG_INFO_BTF_MODULES),$(wildcard $(objtree)/vmlinux),\
	$(wildcard $(RESOLVE_BTFIDS)),$(call have,BTF_KFUNCS_START,btf_ids.h,y)),)
kshelf-y += $(call objects-in,module/bpf/*.c)
ccflags-y += -DKSHELF_BPF
endif

GCOV_PROFILE := $(KSHELF_GCOV)
