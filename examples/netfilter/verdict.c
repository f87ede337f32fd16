// SPDX-License-Identifier: GPL-2.0-only
/*
 * A firewall whose policy is in user space.
 *
 * The cache "verdicts" maps an IPv4 source address to "drop" or "pass". A source
 * with no verdict passes, and is pushed to the queue "sources" for decide.sh.
 */
#include <linux/ip.h>
#include <linux/kshelf.h>
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/time64.h>
#include <net/net_namespace.h>

#define VERDICT_LEN	4
#define ASK_AGAIN_NS	(5ULL * NSEC_PER_SEC)

static struct kshelf_cache *verdicts;
static struct kshelf_queue *sources;

/* Only the packet that stores the placeholder pushes, so a flood asks once. */
static void ask(const char *source, size_t len)
{
	if (!kshelf_cache_set(verdicts, source, len, "wait", VERDICT_LEN, ASK_AGAIN_NS,
			      KSHELF_IF_ABSENT, GFP_ATOMIC))
		kshelf_queue_push(sources, 0, source, len, NULL, GFP_ATOMIC);
}

/* Runs in softirq context. Any failure, such as a removed cache, lets the packet pass. */
static unsigned int judge(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	char source[sizeof("255.255.255.255")], verdict[VERDICT_LEN];
	size_t len = scnprintf(source, sizeof(source), "%pI4", &ip_hdr(skb)->saddr);
	ssize_t ret = kshelf_cache_get(verdicts, source, len, verdict, sizeof(verdict));

	if (ret == -ENOENT)
		ask(source, len);
	return ret == VERDICT_LEN && !memcmp(verdict, "drop", VERDICT_LEN) ? NF_DROP : NF_ACCEPT;
}

static const struct nf_hook_ops hook = {
	.hook = judge,
	.pf = NFPROTO_IPV4,
	.hooknum = NF_INET_LOCAL_IN,
	.priority = NF_IP_PRI_FILTER,
};

static int __init verdict_init(void)
{
	/* Strangers choose the addresses, so both objects are bounded. */
	const struct kshelf_config config = { .fields = KSHELF_SET_CAPACITY, .capacity = 65536 };
	int ret;

	verdicts = kshelf_cache_create("verdicts", &config, 0);
	if (IS_ERR(verdicts))
		return PTR_ERR(verdicts);

	sources = kshelf_queue_create("sources", &config, 0);
	if (IS_ERR(sources)) {
		ret = PTR_ERR(sources);
		goto put_verdicts;
	}

	ret = nf_register_net_hook(&init_net, &hook);
	if (ret)
		goto put_sources;
	return 0;

put_sources:
	kshelf_queue_put(sources);
put_verdicts:
	kshelf_cache_put(verdicts);
	return ret;
}

/* The named objects stay, so the verdicts outlive a reload of this module. */
static void __exit verdict_exit(void)
{
	nf_unregister_net_hook(&init_net, &hook);
	/* Unregistering does not wait for packets that are in judge(). */
	synchronize_net();
	kshelf_queue_put(sources);
	kshelf_cache_put(verdicts);
}

module_init(verdict_init);
module_exit(verdict_exit);
MODULE_DESCRIPTION("kshelf example: drop packets by a verdict from user space");
MODULE_LICENSE("GPL");
