// SPDX-License-Identifier: GPL-2.0-only
/* Programs that make whatever call the suite describes, and some that must not load. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <kshelf_bpf.h>

#include "calls.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct call);
} calls SEC(".maps");

static __always_inline int dispatch(struct call *call)
{
	__u64 key_len = call->key_len, len = call->len, ticket = call->store.ticket;

	if (key_len > KEY_ROOM || len > VALUE_ROOM)
		return 1;
	switch (call->kfunc) {
	case GET:
		return bpf_kshelf_cache_get(ticket, call->key, key_len, call->value, len);
	case SET:
		return bpf_kshelf_cache_set(&call->store, call->key, key_len, call->value, len);
	case INCR:
		return bpf_kshelf_cache_incr(&call->store, call->key, key_len, call->number,
					     &call->sum);
	case DELETE:
		return bpf_kshelf_cache_delete(ticket, call->key, key_len);
	case PUSH:
		return bpf_kshelf_queue_push(ticket, call->number, call->value, len);
	default:
		return bpf_kshelf_queue_pop(ticket, call->value, len);
	}
}

static __always_inline struct call *the_call(void)
{
	__u32 index = 0;

	return bpf_map_lookup_elem(&calls, &index);
}

static __always_inline int make_call(void)
{
	struct call *call = the_call();

	if (!call)
		return -1;
	call->result = dispatch(call);
	return call->result;
}

SEC("xdp")
int from_xdp(void *packet)
{
	return make_call() < 0 ? XDP_DROP : XDP_PASS;
}

SEC("tc")
int from_tc(void *packet)
{
	return make_call() < 0 ? TC_ACT_SHOT : TC_ACT_OK;
}

/* The rest are loaded only on request. */

const volatile char constant[8] = "const";
__u32 unknown;

SEC("?xdp")
int negative_length(void *packet)
{
	char key[8] = {};

	return bpf_kshelf_cache_delete(0, key, -1);
}

SEC("?xdp")
int unchecked_length(void *packet)
{
	char value[8] = {};

	return bpf_kshelf_queue_push(0, 0, value, unknown);
}

SEC("?xdp")
int length_past_the_buffer(void *packet)
{
	struct call *call = the_call();

	return call ? bpf_kshelf_cache_get(0, call->key, 1, call->value, VALUE_ROOM + 1) : 0;
}

SEC("?xdp")
int read_only_buffer(void *packet)
{
	return bpf_kshelf_queue_pop(0, (void *)constant, sizeof(constant));
}

SEC("?xdp")
int short_sum(void *packet)
{
	struct kshelf_bpf_store store = {};
	char key[8] = {};

	return bpf_kshelf_cache_incr(&store, key, sizeof(key), 1, (void *)&unknown);
}

SEC("?xdp")
int null_store(void *packet)
{
	char key[8] = {};

	return bpf_kshelf_cache_set(NULL, key, sizeof(key), key, sizeof(key));
}

/* With a constant index, newer verifiers know that the lookup cannot fail. */
SEC("?xdp")
int maybe_null_buffer(void *packet)
{
	return bpf_kshelf_queue_pop(0, bpf_map_lookup_elem(&calls, &unknown), 8);
}

/* Tracing programs can run under an object's own lock. */
SEC("?raw_tp")
int other_type(void *context)
{
	char value[8] = {};

	return bpf_kshelf_queue_push(0, 0, value, sizeof(value));
}

char LICENSE[] SEC("license") = "GPL";
