// SPDX-License-Identifier: GPL-2.0-only
/* As it loads, runs a tc program once with interrupts off, which is how netpoll runs one. */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/module.h>

static unsigned int program;
module_param(program, uint, 0);
MODULE_PARM_DESC(program, "The loader's descriptor of a program that ignores its packet");

static int __init irqs_off_init(void)
{
	struct bpf_prog *prog = bpf_prog_get_type(program, BPF_PROG_TYPE_SCHED_CLS);

	if (IS_ERR(prog))
		return PTR_ERR(prog);
	rcu_read_lock_bh();
	local_irq_disable();
	bpf_prog_run(prog, NULL);
	local_irq_enable();
	rcu_read_unlock_bh();
	bpf_prog_put(prog);
	return 0;
}

static void __exit irqs_off_exit(void)
{
}

module_init(irqs_off_init);
module_exit(irqs_off_exit);
MODULE_DESCRIPTION("kshelf test: run a BPF program with interrupts off");
MODULE_LICENSE("GPL");
