// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "copy.h"
#include "../object/object.h"

int kshelf_copy_in_sized(void *to, size_t size, const void __user *from, size_t user_size)
{
	return kshelf_check_size(user_size, size) ?:
	       copy_struct_from_user(to, size, from, user_size);
}

/* A newer caller's longer struct gets zeroes for what this module does not know. */
int kshelf_copy_out_sized(void __user *to, size_t user_size, const void *from, size_t size)
{
	return copy_to_user(to, from, size) || clear_user(to + size, user_size - size) ?
	       -EFAULT : 0;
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
	return bytes;
}

void kshelf_value_dup_free(struct kshelf_account *account, void *bytes, u32 len)
{
	kvfree(bytes);
	kshelf_account_repay(account, len);
}

int kshelf_long_value_in(struct kshelf_value value, const void __user *from)
{
	unsigned long left = 0;
	u32 offset, len;

	for (offset = 0; !left && offset < value.len; offset += len) {
		void *piece = kshelf_value_at(value, offset, &len);

		pagefault_disable();
		left = copy_from_user(piece, from + offset, len);
		pagefault_enable();
	}
	return left ? -EFAULT : 0;
}

int kshelf_long_value_out(void __user *to, struct kshelf_value value)
{
	u32 offset, len;

	for (offset = 0; offset < value.len; offset += len) {
		const void *piece = kshelf_value_at(value, offset, &len);

		if (copy_to_user(to + offset, piece, len))
			return -EFAULT;
	}
	return 0;
}
