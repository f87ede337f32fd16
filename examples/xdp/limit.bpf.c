// SPDX-License-Identifier: MIT
/*
 * Bans an IPv4 source that sends too many packets in a window, and queues its
 * address once for each ban. Addresses are text, so that people can use them.
 */
#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/if_ether.h>
#include <linux/ip.h>

#include <bpf/bpf_endian.h>
#include <kshelf_bpf.h>

#include "limit.h"

const volatile struct limit limit SEC(LIMIT_SECTION);

struct address {
	char text[sizeof("255.255.255.255.")];
	/* The verifier keeps track of a number on the stack only if it fills a slot. */
	__u64 len;
};

static __always_inline struct iphdr *ip_header(struct xdp_md *packet)
{
	struct ethhdr *ethernet = (void *)(long)packet->data;
	struct iphdr *ip = (void *)(ethernet + 1);

	if ((void *)(ip + 1) > (void *)(long)packet->data_end)
		return NULL;
	return ethernet->h_proto == bpf_htons(ETH_P_IP) ? ip : NULL;
}

/* This runs for every packet, which is too often for bpf_snprintf(). */
static __always_inline void spell(struct address *address, __u32 number)
{
	__u32 len = 0;

	for (int shift = 24; shift >= 0; shift -= 8) {
		__u8 byte = number >> shift;

		if (byte >= 100)
			address->text[len++] = '0' + byte / 100;
		if (byte >= 10)
			address->text[len++] = '0' + byte / 10 % 10;
		address->text[len++] = '0' + byte % 10;
		address->text[len++] = '.';
	}
	address->len = len - 1;
}

/* Only the key matters, so a ban that someone sets by hand can give any reason. */
static __always_inline int is_banned(struct address *source)
{
	char reason[8] = {};
	int ret = bpf_kshelf_cache_get(limit.bans, source->text, source->len, reason,
				       sizeof(reason));

	return ret >= 0 || ret == -EMSGSIZE;
}

/* The window opens with a source's first packet, and the count expires with it. */
static __always_inline int is_over_limit(struct address *source)
{
	struct kshelf_bpf_store store = { .ticket = limit.counts, .ttl_ns = limit.window_ns };
	__s64 count = 0;

	return !bpf_kshelf_cache_incr(&store, source->text, source->len, 1, &count) &&
	       count > limit.packets;
}

static __always_inline void ban(struct address *source)
{
	struct kshelf_bpf_store store = {
		.ticket = limit.bans, .ttl_ns = limit.ban_ns, .flags = KSHELF_IF_ABSENT,
	};
	char reason[] = "flood";

	/* Of the CPUs that get here at once, one stores the ban and reports it. */
	if (bpf_kshelf_cache_set(&store, source->text, source->len, reason, sizeof(reason) - 1))
		return;
	/* However the ban ends, the source starts afresh. */
	bpf_kshelf_cache_delete(limit.counts, source->text, source->len);
	bpf_kshelf_queue_push(limit.offenders, 0, source->text, source->len);
}

/* A call that fails, as on a removed cache, is never the reason for a drop. */
static __always_inline int judge(const struct iphdr *ip)
{
	struct address source = {};

	spell(&source, bpf_ntohl(ip->saddr));
	if (is_banned(&source))
		return XDP_DROP;
	if (!is_over_limit(&source))
		return XDP_PASS;
	ban(&source);
	return XDP_DROP;
}

SEC("xdp")
int limit_rate(struct xdp_md *packet)
{
	const struct iphdr *ip = ip_header(packet);

	return ip ? judge(ip) : XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
