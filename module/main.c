// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "cache/cache.h"
#include "dev/control.h"
#include "object/blob.h"

static int __init kshelf_init(void)
{
	int ret;

	kshelf_budget_init();
	ret = kshelf_blobs_init();
	if (ret)
		return ret;
	ret = kshelf_alarms_init();
	if (ret)
		goto exit_blobs;
	ret = ksc_reclaim_init();
	if (ret)
		goto exit_alarms;
	ret = kshelf_device_init();
	if (!ret)
		return 0;

	ksc_reclaim_exit();
exit_alarms:
	kshelf_alarms_exit();
exit_blobs:
	kshelf_blobs_exit();
	return ret;
}

/* Names, handles and dependent modules all pin this module, so no object is left. */
static void __exit kshelf_exit(void)
{
	kshelf_device_exit();
	ksc_reclaim_exit();
	kshelf_alarms_exit();
	/* The tables that caches have outgrown. */
	rcu_barrier();
	kshelf_blobs_exit();
	kshelf_budget_exit();
}

module_init(kshelf_init);
module_exit(kshelf_exit);

MODULE_DESCRIPTION("Priority queues and TTL caches for processes and modules");
MODULE_LICENSE("GPL");
MODULE_VERSION(KSHELF_VERSION);
