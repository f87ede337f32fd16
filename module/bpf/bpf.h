/* SPDX-License-Identifier: GPL-2.0-only */
/* Objects for XDP and tc programs. Kbuild defines KSHELF_BPF if the module will have BTF. */
#ifndef KSHELF_BPF_H
#define KSHELF_BPF_H

#include <linux/printk.h>

#include "../dev/handle.h"

#ifdef KSHELF_BPF

/* Returns KSHELF_FEATURE_BPF, or logs why not and returns 0. */
u32 kshelf_bpf_init(void);
void kshelf_bpf_exit(void);

int kshelf_tickets_init(void);
int kshelf_ticket_issue(struct kshelf_handle *handle, u64 *ticket);
void kshelf_ticket_revoke(struct kshelf_handle *handle);
struct kshelf_handle *kshelf_ticket_find(u64 ticket);

#else

static inline u32 kshelf_bpf_init(void)
{
	pr_info("kshelf: no BPF kfuncs: they need Linux 6.9, headers with BTF, and pahole\n");
	return 0;
}

static inline void kshelf_bpf_exit(void)
{
}

static inline int kshelf_ticket_issue(struct kshelf_handle *handle, u64 *ticket)
{
	return -EOPNOTSUPP;
}

static inline void kshelf_ticket_revoke(struct kshelf_handle *handle)
{
}

#endif /* KSHELF_BPF */
#endif
