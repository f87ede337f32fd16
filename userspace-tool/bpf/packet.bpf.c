// SPDX-License-Identifier: GPL-2.0-only
/*
 * The XDP example's rate limiter as it is, and the same rule on BPF's own maps.
 *
 * A test run repeats one packet, so each program first gives it a new source.
 */
#include "../../examples/xdp/limit.bpf.c"
#include "packet.h"

struct traffic traffic SEC(".data.traffic");

/* A map has no TTL, so each value carries a deadline. Expired ones stay until evicted. */
struct count {
	__u64 deadline;
	__s64 packets;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_SOURCES);
	__type(key, __u32);
	__type(value, struct count);
} lru_counts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_SOURCES);
	__type(key, __u32);
	__type(value, __u64);
} lru_bans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, MAX_SOURCES);
	__type(value, __u32);
} fifo_offenders SEC(".maps");

static __always_inline __s64 count_in_map(__u32 source, __u64 now)
{
	struct count *count = bpf_map_lookup_elem(&lru_counts, &source);
	struct count first = { .deadline = now + limit.window_ns, .packets = 1 };

	if (count && now < count->deadline) {
		__sync_fetch_and_add(&count->packets, 1);
		return count->packets;
	}
	bpf_map_update_elem(&lru_counts, &source, &first, BPF_ANY);
	return first.packets;
}

/* Its keys are the binary addresses, as a BPF programmer would have them. */
static __always_inline int judge_by_maps(const struct iphdr *ip)
{
	__u64 now = bpf_ktime_get_ns(), deadline = now + limit.ban_ns;
	__u32 source = ip->saddr;
	__u64 *banned_until = bpf_map_lookup_elem(&lru_bans, &source);

	if (banned_until && now < *banned_until)
		return XDP_DROP;
	if (count_in_map(source, now) <= limit.packets)
		return XDP_PASS;
	bpf_map_update_elem(&lru_bans, &source, &deadline, BPF_ANY);
	bpf_map_delete_elem(&lru_counts, &source);
	bpf_map_push_elem(&fifo_offenders, &source, 0);
	return XDP_DROP;
}

static __always_inline struct iphdr *next_packet(struct xdp_md *packet)
{
	__u32 source = (traffic.passed + traffic.dropped) % traffic.sources;
	struct iphdr *ip = ip_header(packet);

	/* An odd factor spreads the sources over all addresses, and keeps them distinct. */
	if (ip)
		ip->saddr = source * 2654435761U;
	return ip;
}

static __always_inline int tally(int verdict)
{
	if (verdict == XDP_PASS)
		traffic.passed++;
	else
		traffic.dropped++;
	return verdict;
}

SEC("xdp")
int by_none(struct xdp_md *packet)
{
	return next_packet(packet) ? tally(XDP_PASS) : XDP_ABORTED;
}

SEC("xdp")
int by_kshelf(struct xdp_md *packet)
{
	const struct iphdr *ip = next_packet(packet);

	return ip ? tally(judge(ip)) : XDP_ABORTED;
}

SEC("xdp")
int by_bpf(struct xdp_md *packet)
{
	const struct iphdr *ip = next_packet(packet);

	return ip ? tally(judge_by_maps(ip)) : XDP_ABORTED;
}
