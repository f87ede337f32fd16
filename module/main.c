// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "bpf/bpf.h"
#include "dev/control.h"
#include "memory/heap.h"
#include "object/alarm.h"

static int __init kshelf_init(void)
{
	int ret;

	kshelf_budget_init();
	kshelf_geometry_init();
	ret = kshelf_alarms_init();
	if (ret)
		return ret;
	ret = kshelf_device_init(kshelf_bpf_init());
	if (ret) {
		kshelf_bpf_exit();
		kshelf_alarms_exit();
	}
	return ret;
}

/* Names, handles and dependent modules all pin this module, so no object is left. */
static void __exit kshelf_exit(void)
{
	kshelf_device_exit();
	kshelf_bpf_exit();
	kshelf_alarms_exit();
	/* The tables that caches have outgrown. */
	rcu_barrier();
	kshelf_budget_exit();
}

module_init(kshelf_init);
module_exit(kshelf_exit);

MODULE_DESCRIPTION("Priority queues and TTL caches for processes and modules");
MODULE_LICENSE("GPL");
MODULE_VERSION(KSHELF_VERSION);
