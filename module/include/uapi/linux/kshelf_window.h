/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * A cache's window: a read-only copy of its hot, short entries, from which
 * libkshelf serves gets with no system call.
 *
 * This header is between the module and the library, and is not installed. A
 * module with another layout must take other offsets and refuse these, so that an
 * older library goes on by ioctl.
 *
 * A handle with the right to read maps the window, and a page for its hits, with
 * MAP_SHARED. Neither is inherited by fork. The module may replace the window or
 * take it away at any time; where there is none, the mapping reads as zeroes.
 *
 * A reader loads the epoch, the sequence of the key's set and a slot, in that
 * order. It copies the record, and loads the sequence and the epoch again. The
 * copy is good if neither has changed, and until its deadline.
 */
#ifndef _UAPI_LINUX_KSHELF_WINDOW_H
#define _UAPI_LINUX_KSHELF_WINDOW_H

#include <linux/kshelf.h>

#define KSHELF_WINDOW_OFFSET		0
#define KSHELF_WINDOW_SIZE		(32 << 20)
#define KSHELF_WINDOW_HITS_OFFSET	KSHELF_WINDOW_SIZE

/* Of a key and its value together */
#define KSHELF_WINDOW_MAX_BYTES		496
#define KSHELF_WINDOW_WAYS		7
#define KSHELF_WINDOW_ALIGN		8
/* A slot is 0, or a tag over these bits: its record's offset, in units of the alignment. */
#define KSHELF_WINDOW_RECORD_MASK	(KSHELF_WINDOW_SIZE / KSHELF_WINDOW_ALIGN - 1U)

/* A flag of KSHELF_CACHE_GET: the caller has looked in the window, and would again. */
#define KSHELF_WINDOW_MISSED		(1U << 15)

struct kshelf_window_set {
	__u32 sequence;		/* changes whenever one of its records is withdrawn */
	__u32 slots[KSHELF_WINDOW_WAYS];
};

struct kshelf_window {
	__u32 epoch;		/* differs from those of earlier windows; 0 is no window */
	__u32 set_count;
	__u32 pad[14];
	struct kshelf_window_set sets[];	/* and then the records */
};

struct kshelf_window_record {
	__u16 size;		/* all that stays of one that is withdrawn */
	__u16 key_len;
	__u32 len;
	__aligned_u64 deadline;	/* on the clock of KSHELF_IOC_WINDOW_CLOCK, or KSHELF_FOREVER */
	__u8 bytes[];		/* the key and then the value */
};

#define KSHELF_WINDOW_COUNTERS	64

/* A reader adds each hit to the counter of its CPU. */
struct kshelf_window_hits {
	struct {
		__aligned_u64 count;
		__aligned_u64 pad[7];
	} cpus[KSHELF_WINDOW_COUNTERS];
};

/* Reads the kernel's own CLOCK_BOOTTIME, which no time namespace shifts (read). */
struct kshelf_window_clock {
	__u32 size;
	__u32 pad;
	__aligned_u64 now_ns;
};

#define KSHELF_IOC_WINDOW_CLOCK		_IO(KSHELF_IOCTL_TYPE, 0x32)
#define KSHELF_WINDOW_CLOCK_MIN_SIZE	16

static inline __u64 kshelf_window_mix(__u64 word)
{
	word *= 0x9e3779b97f4a7c15ULL;
	return word ^ word >> 32;
}

/* It needs no secret, since keys that collide only cost each other an ioctl. */
static inline __u64 kshelf_window_hash(const __u8 *key, __u32 len)
{
	__u64 hash = len, word = 0;

	if (len < sizeof(word)) {
		while (len)
			word = word << 8 | key[--len];
	} else {
		for (; len > sizeof(word); key += sizeof(word), len -= sizeof(word)) {
			__builtin_memcpy(&word, key, sizeof(word));
			hash = kshelf_window_mix(hash ^ word);
		}
		__builtin_memcpy(&word, key + len - sizeof(word), sizeof(word));
	}
	return kshelf_window_mix(kshelf_window_mix(hash ^ word));
}

static inline __u32 kshelf_window_set_index(__u64 hash, __u32 set_count)
{
	return (hash >> 32) * set_count >> 32;
}

/* Never 0, so that no key matches an empty slot. */
static inline __u32 kshelf_window_tag(__u64 hash)
{
	return ((__u32)hash & ~KSHELF_WINDOW_RECORD_MASK) | (KSHELF_WINDOW_RECORD_MASK + 1);
}

static inline __u32 kshelf_window_record_offset(__u32 slot)
{
	return (slot & KSHELF_WINDOW_RECORD_MASK) * KSHELF_WINDOW_ALIGN;
}

#endif /* _UAPI_LINUX_KSHELF_WINDOW_H */
