// SPDX-License-Identifier: GPL-2.0-only
/* Calls kshelf's kernel API in a loop, so that kshelf-bench can time it without system calls. */
#include <linux/debugfs.h>
#include <linux/kshelf.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "request.h"

#define TTL_NS		(3600ULL * NSEC_PER_SEC)
#define PRIORITIES	32
#define MAX_ENTRIES	10000000
#define MAX_STEPS	65536

struct bench;

struct load {
	const char *name;
	int (*fill)(struct bench *bench, u64 number);
	int (*step)(struct bench *bench);
};

/* One for each open file. Keys and values start with a number, and the rest is zero. */
struct bench {
	struct mutex lock;	/* for all the rest */
	const struct load *load;
	struct bench_request sizes;
	struct kshelf_queue *queue;
	struct kshelf_cache *cache;
	u64 random;
	u64 key[KSHELF_MAX_KEY / sizeof(u64)];
	u64 value[KSHELF_MAX_VALUE / sizeof(u64)];
};

static u64 random_below(struct bench *bench, u32 bound)
{
	bench->random = bench->random * 6364136223846793005ULL + 1;
	return reciprocal_scale(bench->random >> 32, bound);
}

static int push(struct bench *bench, u64 number)
{
	bench->value[0] = number % PRIORITIES;
	return kshelf_queue_push(bench->queue, bench->value[0], bench->value,
				 bench->sizes.value_len, NULL, GFP_KERNEL);
}

static int set(struct bench *bench, u64 number)
{
	bench->key[0] = number;
	bench->value[0] = number;
	return kshelf_cache_set(bench->cache, bench->key, bench->sizes.key_len, bench->value,
				bench->sizes.value_len, TTL_NS, 0, GFP_KERNEL);
}

static int verdict(ssize_t ret, bool right)
{
	if (ret < 0)
		return ret;
	return right ? 0 : -EBADMSG;
}

static int step_push_pop(struct bench *bench)
{
	u64 priority = random_below(bench, PRIORITIES);
	ssize_t ret = push(bench, priority);

	if (ret)
		return ret;
	bench->value[0] = U64_MAX;
	ret = kshelf_queue_pop(bench->queue, bench->value, bench->sizes.value_len, 0, GFP_KERNEL);
	return verdict(ret, ret == bench->sizes.value_len && bench->value[0] <= priority);
}

static int step_get(struct bench *bench)
{
	ssize_t ret;

	bench->key[0] = random_below(bench, bench->sizes.entries);
	ret = kshelf_cache_get(bench->cache, bench->key, bench->sizes.key_len, bench->value,
			       bench->sizes.value_len);
	return verdict(ret, ret == bench->sizes.value_len && bench->value[0] == bench->key[0]);
}

static int step_set(struct bench *bench)
{
	return set(bench, random_below(bench, bench->sizes.entries));
}

static int step_set_delete(struct bench *bench)
{
	return set(bench, bench->sizes.entries + random_below(bench, bench->sizes.entries)) ?:
	       kshelf_cache_delete(bench->cache, bench->key, bench->sizes.key_len);
}

static int step_incr(struct bench *bench)
{
	s64 sum = 0;
	int ret;

	bench->key[0] = bench->sizes.entries + random_below(bench, bench->sizes.entries);
	ret = kshelf_cache_incr(bench->cache, bench->key, bench->sizes.key_len, 1, TTL_NS, &sum,
				GFP_KERNEL);
	return verdict(ret, sum > 0);
}

static const struct load loads[] = {
	{ "push+pop", push, step_push_pop },
	{ "get", set, step_get },
	{ "set", set, step_set },
	{ "set+delete", set, step_set_delete },
	{ "incr", set, step_incr },
};

static const struct load *find_load(const struct bench_request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		if (!strncmp(loads[i].name, request->load, sizeof(request->load)))
			return &loads[i];
	}
	return NULL;
}

static int set_up(struct bench *bench, const struct bench_request *request)
{
	int ret = 0;

	if (request->entries > MAX_ENTRIES || request->key_len > KSHELF_MAX_KEY ||
	    request->value_len > KSHELF_MAX_VALUE)
		return -EINVAL;
	bench->sizes = *request;
	bench->load = find_load(request);
	if (!bench->load)
		return -EOPNOTSUPP;
	for (u32 i = 0; i < request->entries && !ret; i++) {
		ret = bench->load->fill(bench, i);
		cond_resched();
	}
	return ret;
}

static ssize_t bench_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct bench *bench = file->private_data;
	struct bench_request request;
	int ret;

	ret = copy_struct_from_user(&request, sizeof(request), from, size);
	if (ret)
		return ret;
	if (request.steps > MAX_STEPS)
		return -EINVAL;

	mutex_lock(&bench->lock);
	if (!bench->load)
		ret = set_up(bench, &request);
	for (u32 i = 0; i < request.steps && !ret; i++)
		ret = bench->load->step(bench);
	mutex_unlock(&bench->lock);
	return ret ?: (ssize_t)size;
}

static int bench_release(struct inode *inode, struct file *file)
{
	struct bench *bench = file->private_data;

	if (!IS_ERR(bench->queue))
		kshelf_queue_put(bench->queue);
	if (!IS_ERR(bench->cache))
		kshelf_cache_put(bench->cache);
	kvfree(bench);
	return 0;
}

static int bench_open(struct inode *inode, struct file *file)
{
	const struct kshelf_config config = { .fields = KSHELF_SET_MAX_BYTES, .max_bytes = SZ_1G };
	struct bench *bench = kvzalloc(sizeof(*bench), GFP_KERNEL);
	int ret;

	if (!bench)
		return -ENOMEM;
	file->private_data = bench;
	mutex_init(&bench->lock);
	bench->queue = kshelf_queue_create(NULL, &config, 0);
	bench->cache = kshelf_cache_create(NULL, &config, 0);
	ret = PTR_ERR_OR_ZERO(bench->queue) ?: PTR_ERR_OR_ZERO(bench->cache);
	if (ret)
		bench_release(inode, file);
	return ret;
}

static const struct file_operations bench_fops = {
	.owner = THIS_MODULE,
	.open = bench_open,
	.write = bench_write,
	.release = bench_release,
};

static struct dentry *bench_file;

static int __init bench_init(void)
{
	bench_file = debugfs_create_file(BENCH_FILE, 0200, NULL, NULL, &bench_fops);
	return PTR_ERR_OR_ZERO(bench_file);
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	debugfs_remove(bench_file);
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Loads for the benchmark of kshelf's kernel API");
MODULE_LICENSE("GPL");
