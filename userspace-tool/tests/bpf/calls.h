/* SPDX-License-Identifier: GPL-2.0-only */
/* What the suite shares with its BPF programs: the one call that they are to make. */
#ifndef TESTS_BPF_CALLS_H
#define TESTS_BPF_CALLS_H

#include <linux/kshelf.h>

/* Both are past kshelf's limits. */
#define KEY_ROOM	2048
#define VALUE_ROOM	16384

enum kfunc { GET, SET, INCR, DELETE, PUSH, POP, KFUNC_COUNT };

struct call {
	__u32 kfunc;
	__u32 key_len;
	__u32 len;		/* of the value, or of the buffer for one */
	__s32 result;
	__s64 number;		/* the delta, or the priority */
	__s64 sum;
	struct kshelf_bpf_store store;
	char key[KEY_ROOM];
	char value[VALUE_ROOM];
};

#endif
