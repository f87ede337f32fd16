/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies to and from user space, none of them under a lock.
 *
 * A call that fails must have changed nothing. What can be undone is therefore
 * copied out before it is committed. What cannot has its outputs proven writable
 * first; if the copy fails even so, the caller has pulled the memory away, and
 * the result stands.
 */
#ifndef KSHELF_COPY_H
#define KSHELF_COPY_H

#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "../compat.h"
#include "../object/blob.h"

/*
 * Values up to this long go by way of a buffer: many then share one user copy,
 * and even one is cheaper to check on the stack than in a slab.
 */
#define KSHELF_SHORT	256

/* No more than a page, so gathering touches only pages that the ops name. */
#define KSHELF_GATHER	4096

/* A run's keys or values, copied at once because they lie close together. */
struct kshelf_gathered {
	const void *bytes;
	u64 start;
	u64 len;
};

#define KSHELF_NOTHING_GATHERED	((struct kshelf_gathered){})

/* The caller's buffer, which takes values back to back. */
struct kshelf_output {
	void __user *buffer;
	u32 size;
	u32 used;		/* with what is staged */
	u32 staged;
	u32 stage_size;
	void *stage;
};

/* A pointer that does not fit must not be cut down to one that does. */
static inline void __user *kshelf_user_ptr(u64 address)
{
	return u64_to_user_ptr(address > ULONG_MAX ? (u64)ULONG_MAX : address);
}

/* Every struct is still at its first size, so no shorter one is valid. */
static inline int kshelf_check_size(u32 user_size, size_t size)
{
	return user_size < size ? -EINVAL : user_size > PAGE_SIZE ? -E2BIG : 0;
}

void *kshelf_user_dup(u64 address, u32 len);
void *kshelf_value_dup(struct kshelf_account *account, u64 address, u32 len, u32 *limit);
void kshelf_value_dup_free(struct kshelf_account *account, void *bytes, u32 len);
int kshelf_copy_in_sized(void *to, size_t size, const void __user *from, size_t user_size);
int kshelf_copy_out_sized(void __user *to, size_t user_size, const void *from, size_t size);
int kshelf_long_value_in(struct kshelf_value value, const void __user *from);
int kshelf_long_value_out(void __user *to, struct kshelf_value value);

/* An ioctl's argument, which starts with its size. */
static __always_inline int kshelf_arg_in(void *to, size_t size, const void __user *from)
{
	u32 user_size;

	if (likely(!copy_from_user(to, from, size))) {
		user_size = *(u32 *)to;
		if (likely(user_size == size))
			return 0;
	} else if (get_user(user_size, (const u32 __user *)from) || user_size >= size) {
		return -EFAULT;
	}
	return kshelf_copy_in_sized(to, size, from, user_size);
}

static __always_inline int kshelf_arg_out(void __user *to, const void *from, size_t size)
{
	return copy_to_user(to, from, size) ? -EFAULT : 0;
}

/* For the outputs of what has been done for good. */
static __always_inline void kshelf_arg_report(void __user *to, const void *from, size_t size)
{
	kshelf_arg_out(to, from, size);
}

/* Tries to copy the user's bytes from @start to @end into @room, which has KSHELF_GATHER. */
static inline struct kshelf_gathered kshelf_gather(void *room, u64 start, u64 end)
{
	u64 len = end - start;

	if (end < start || len > KSHELF_GATHER || copy_from_user(room, kshelf_user_ptr(start), len))
		return KSHELF_NOTHING_GATHERED;
	return (struct kshelf_gathered){ room, start, len };
}

/* Whether the @len bytes at @address are among them. Then they are at *@bytes. */
static inline bool kshelf_gathered_has(struct kshelf_gathered gathered, u64 address, u32 len,
				       const void **bytes)
{
	u64 offset = address - gathered.start;

	if (offset >= gathered.len || offset + len > gathered.len)
		return false;
	*bytes = gathered.bytes + offset;
	return true;
}

/*
 * Fills a draft. That counts against the object's owner, so it must not be held
 * over a page fault: after a failure, free it and use kshelf_value_dup().
 */
static inline int kshelf_value_in(struct kshelf_value value, u64 address,
				  struct kshelf_gathered gathered)
{
	u8 bounce[KSHELF_SHORT] __uninitialized;
	const void *bytes = bounce;
	unsigned long left;

	static_assert(KSHELF_GATHER <= KSHELF_PIECE);
	if (!kshelf_gathered_has(gathered, address, value.len, &bytes)) {
		if (unlikely(value.len > sizeof(bounce)))
			return kshelf_long_value_in(value, kshelf_user_ptr(address));
		pagefault_disable();
		left = copy_from_user(bounce, kshelf_user_ptr(address), value.len);
		pagefault_enable();
		if (unlikely(left))
			return -EFAULT;
	}
	memcpy(value.area, bytes, value.len);
	return 0;
}

static inline u32 kshelf_output_room(const struct kshelf_output *out)
{
	return out->size - out->used;
}

/* Whether any value that fits could be returned. It leaves the bytes, which may be input too. */
static inline bool kshelf_output_writable(const struct kshelf_output *out)
{
	return !fault_in_safe_writeable(out->buffer + out->used,
					min_t(u32, kshelf_output_room(out), KSHELF_MAX_VALUE));
}

static inline int kshelf_output_flush(struct kshelf_output *out)
{
	u32 staged = out->staged;

	out->staged = 0;
	return staged && copy_to_user(out->buffer + out->used - staged, out->stage, staged) ?
	       -EFAULT : 0;
}

/* Forgets all after the first @used bytes. */
static inline void kshelf_output_rewind(struct kshelf_output *out, u32 used)
{
	out->used = used;
	out->staged = 0;
}

/* Counts in bytes that have been put at the end of the stage. */
static inline void kshelf_output_advance(struct kshelf_output *out, u32 len)
{
	out->staged += len;
	out->used += len;
}

/* The caller has checked that there is room. */
static inline int kshelf_value_out_now(struct kshelf_output *out, struct kshelf_value value)
{
	if (kshelf_output_flush(out) || kshelf_long_value_out(out->buffer + out->used, value))
		return -EFAULT;
	out->used += value.len;
	return 0;
}

/* The same, but the value may stay staged until a flush. */
static inline int kshelf_value_out(struct kshelf_output *out, struct kshelf_value value)
{
	if (value.len > KSHELF_SHORT || value.len > out->stage_size - out->staged)
		return kshelf_value_out_now(out, value);
	memcpy(out->stage + out->staged, value.area, value.len);
	kshelf_output_advance(out, value.len);
	return 0;
}

#endif
