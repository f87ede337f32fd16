// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "copy.h"

int kshelf_struct_in(void *to, size_t size, const void __user *from, size_t user_size)
{
	return copy_struct_from_user(to, size, from, user_size);
}

/* A newer caller's longer struct gets zeroes for what this module does not know. */
int kshelf_struct_out(void __user *to, size_t user_size, const void *from, size_t size)
{
	size = min(size, user_size);
	if (copy_to_user(to, from, size))
		return -EFAULT;
	return user_size > size && clear_user(to + size, user_size - size) ? -EFAULT : 0;
}

/*
 * Returns 0, -EFAULT, or for a dying caller -ERESTARTSYS. It reads every byte, since
 * fault_in_readable() misses a wrong memory tag within a page, and the caller would spin.
 */
int kshelf_fault_in(u64 address, u32 len)
{
	const u8 __user *from = kshelf_user_ptr(address);
	u8 chunk[256];
	u32 done;

	for (done = 0; done < len; done += sizeof(chunk)) {
		if (copy_from_user(chunk, from + done, min_t(u32, len - done, sizeof(chunk))))
			return -EFAULT;
	}
	cond_resched();
	return fatal_signal_pending(current) ? -ERESTARTSYS : 0;
}

/* vmemdup_user(), but charged and without the OOM killer. */
void *kshelf_user_dup(u64 address, u32 len)
{
	void *bytes = kvmalloc(len, KSHELF_GFP_USER);

	if (!bytes)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(bytes, kshelf_user_ptr(address), len))
		return bytes;
	kvfree(bytes);
	return ERR_PTR(-EFAULT);
}

/* A copy of a value at @account's cost, for kshelf_value_dup_free(), or an ERR_PTR(). */
void *kshelf_value_dup(struct kshelf_account *account, u64 address, u32 len, u32 *limit)
{
	void *bytes;

	*limit = kshelf_account_draw(account, len);
	if (*limit)
		return ERR_PTR(-ENOBUFS);
	bytes = kshelf_user_dup(address, len);
	if (IS_ERR(bytes))
		kshelf_account_repay(account, len);
	if (bytes == ERR_PTR(-ENOMEM))
		*limit = KSHELF_LIMIT_MEMORY;
	return bytes;
}

void kshelf_value_dup_free(struct kshelf_account *account, void *bytes, u32 len)
{
	kvfree(bytes);
	kshelf_account_repay(account, len);
}

int kshelf_chained_in(struct kshelf_span span, const void __user *from)
{
	struct kshelf_segment segment;

	for (kshelf_segment_first(&segment, span); segment.len; kshelf_segment_next(&segment)) {
		unsigned long left;

		pagefault_disable();
		left = copy_from_user(segment.bytes, from, segment.len);
		pagefault_enable();
		if (left)
			return -EFAULT;
		from += segment.len;
	}
	return 0;
}

int kshelf_chained_out(void __user *to, struct kshelf_span span)
{
	struct kshelf_segment segment;

	for (kshelf_segment_first(&segment, span); segment.len; kshelf_segment_next(&segment)) {
		if (copy_to_user(to, segment.bytes, segment.len))
			return -EFAULT;
		to += segment.len;
	}
	return 0;
}
