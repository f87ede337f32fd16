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
#include "../memory/blob.h"

/* The caller's buffer, which takes values back to back. */
struct kshelf_output {
	void __user *buffer;
	u32 size;
	u32 used;		/* with what is staged */
	/* A batch collects short values here, so that many share one copy. */
	void *stage;
	u32 stage_size;
	u32 staged;
};

/* A pointer that does not fit must not be cut down to one that does. */
static inline void __user *kshelf_user_ptr(u64 address)
{
	return u64_to_user_ptr(address > ULONG_MAX ? (u64)ULONG_MAX : address);
}

static inline int kshelf_check_size(u32 user_size, size_t min_size)
{
	return user_size < min_size ? -EINVAL : user_size > PAGE_SIZE ? -E2BIG : 0;
}

/* These two are for a size that has passed kshelf_check_size(). */
int kshelf_struct_in(void *to, size_t size, const void __user *from, size_t user_size);
int kshelf_struct_out(void __user *to, size_t user_size, const void *from, size_t size);

int kshelf_fault_in(u64 address, u32 len);
void *kshelf_user_dup(u64 address, u32 len);
void *kshelf_value_dup(struct kshelf_account *account, u64 address, u32 len, u32 *limit);
void kshelf_value_dup_free(struct kshelf_account *account, void *bytes, u32 len);
int kshelf_chained_in(struct kshelf_span span, const void __user *from);
int kshelf_chained_out(void __user *to, struct kshelf_span span);

/* An ioctl's argument, which starts with its size. */
static __always_inline int kshelf_arg_in(void *to, size_t size, size_t min_size,
					 const void __user *from)
{
	u32 user_size;
	int ret;

	if (get_user(user_size, (const u32 __user *)from))
		return -EFAULT;
	if (likely(user_size == size))
		ret = copy_from_user(to, from, size) ? -EFAULT : 0;
	else
		ret = kshelf_check_size(user_size, min_size) ?:
		      kshelf_struct_in(to, size, from, user_size);
	/* Another thread may have changed it since it was checked. */
	*(u32 *)to = user_size;
	return ret;
}

/*
 * Fills a new blob. That counts against the object's owner, so it must not wait
 * for a page fault: after a failure, free it, call kshelf_fault_in() and start over.
 */
static inline int kshelf_span_in(struct kshelf_span span, u64 address)
{
	const void __user *from = kshelf_user_ptr(address);
	unsigned long left;

	if (unlikely(span.blob->chained))
		return kshelf_chained_in(span, from);
	pagefault_disable();
	left = copy_from_user(kshelf_blob_tail(span.blob) + span.offset, from, span.len);
	pagefault_enable();
	return left ? -EFAULT : 0;
}

static inline int kshelf_span_out(void __user *to, struct kshelf_span span)
{
	if (unlikely(span.blob->chained))
		return kshelf_chained_out(to, span);
	return copy_to_user(to, kshelf_blob_tail(span.blob) + span.offset, span.len) ? -EFAULT : 0;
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

	if (!staged)
		return 0;
	out->staged = 0;
	return copy_to_user(out->buffer + out->used - staged, out->stage, staged) ? -EFAULT : 0;
}

/* Forgets all after the first @used bytes, which have been flushed. */
static inline void kshelf_output_rewind(struct kshelf_output *out, u32 used)
{
	out->used = used;
	out->staged = 0;
}

/* Appends a value that the caller has checked there is room for. It may stay staged. */
static inline int kshelf_output_add(struct kshelf_output *out, struct kshelf_span span)
{
	if (out->stage_size - out->staged > span.len && !span.blob->chained) {
		kshelf_span_read(span, out->stage + out->staged);
		out->staged += span.len;
	} else if (kshelf_output_flush(out) || kshelf_span_out(out->buffer + out->used, span)) {
		return -EFAULT;
	}
	out->used += span.len;
	return 0;
}

#endif
