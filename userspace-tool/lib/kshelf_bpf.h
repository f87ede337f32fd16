/* SPDX-License-Identifier: MIT */
/*
 * kshelf's kfuncs, for XDP and tc programs under a GPL-compatible licence.
 *
 * A program names an object by a ticket, which its loader gets for a handle from
 * kshelf_bpf_ticket(). The ticket has the handle's rights and tenant, and is good
 * until the handle's last close.
 *
 * Keys, values and buffers are on the stack or in a writable map or global
 * variable. No call waits. Each returns 0 or a length, or a negative errno of
 * <linux/kshelf.h> or one of these:
 *   EBADF    no open handle has this ticket
 *   EBUSY    the object is frozen, or has too much to catch up with
 *   EDEADLK  interrupts are off, as they are under netpoll
 */
#ifndef KSHELF_BPF_H
#define KSHELF_BPF_H

/* A vmlinux.h has the types of <linux/types.h>, but none of its macros. */
#if defined(__VMLINUX_H__) && !defined(_LINUX_TYPES_H)
#define _LINUX_TYPES_H
#define __aligned_u64	__u64 __attribute__((aligned(8)))
#endif

#include <linux/kshelf.h>

#include <bpf/bpf_helpers.h>

/* (read) Returns the value's length. A miss is -ENOENT. */
extern int bpf_kshelf_cache_get(__u64 ticket, const void *key, __u32 key__sz, void *buf,
				__u32 buf__sz) __ksym;
/* (write) Stores at most 4,096 bytes. */
extern int bpf_kshelf_cache_set(const struct kshelf_bpf_store *store, const void *key,
				__u32 key__sz, const void *value, __u32 value__sz) __ksym;
/* (read and write) An absent key starts at 0 and takes the TTL. A present one keeps its own. */
extern int bpf_kshelf_cache_incr(const struct kshelf_bpf_store *store, const void *key,
				 __u32 key__sz, __s64 delta, __s64 *sum) __ksym;
/* (write) */
extern int bpf_kshelf_cache_delete(__u64 ticket, const void *key, __u32 key__sz) __ksym;

/* (write) Stores at most 4,096 bytes. */
extern int bpf_kshelf_queue_push(__u64 ticket, __s64 priority, const void *value,
				 __u32 value__sz) __ksym;
/* (read) Returns the value's length, or -EAGAIN if nothing is ready. */
extern int bpf_kshelf_queue_pop(__u64 ticket, void *buf, __u32 buf__sz) __ksym;

#endif /* KSHELF_BPF_H */
