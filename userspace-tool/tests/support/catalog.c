// SPDX-License-Identifier: GPL-2.0-only
/* The operations and the rights that they need. A test holds docs/rights.md to this table. */
#include "catalog.h"

#define NONE	0
#define R	KSHELF_READ
#define W	KSHELF_WRITE
#define A	KSHELF_ADMIN

#define IOCTL(file, name, member, ...)				\
	.target = ON_##file, .command = KSHELF_IOC_##name,	\
	.arg.member = { .size = sizeof(((union argument *)0)->member), __VA_ARGS__ }

#define QUEUE(name, ...)						\
	.target = ON_QUEUE, .command = KSHELF_IOC_QUEUE_CALL,		\
	.arg.queue = { .call.size = sizeof(struct kshelf_queue_call),	\
		       .op = { .code = KSHELF_QUEUE_##name, __VA_ARGS__ } }

#define CACHE(name, ...)						\
	.target = ON_CACHE, .command = KSHELF_IOC_CACHE_CALL,		\
	.arg.cache = { .call.size = sizeof(struct kshelf_cache_call),	\
		       .op = { .code = KSHELF_CACHE_##name, __VA_ARGS__ } }

#define OPEN(...)	IOCTL(DEVICE, OPEN, open, .rights = R, .owner = KSHELF_SELF, __VA_ARGS__)
#define CREATE(what, as)	\
	OPEN(.flags = KSHELF_OPEN_CREATE, .kind = KSHELF_##what, .name = { as }), .traits = CREATES
#define LOWER_CAPACITY	.config = { .fields = KSHELF_SET_CAPACITY, .capacity = 1 }

#define PUSHES		(STORES | USES_DELAY | WAITS)
#define RESERVES	(RETURNS | USES_LEASE | WAITS | GIVES_TOKEN)
#define SETS		(STORES | USES_TTL)

const struct operation operations[] = {
	{ "info", NONE, IOCTL(DEVICE, INFO, info) },
	{ "enumerate", NONE, IOCTL(DEVICE, ENUMERATE, description) },
	{ "open", NONE, OPEN(.name = "scene") },
	{ "create a queue", NONE, CREATE(QUEUE, "new") },
	{ "create a cache", NONE, CREATE(CACHE, "new") },
	{ "create without a name", NONE, CREATE(QUEUE, "") },

	{ "describe", NONE, IOCTL(QUEUE, DESCRIBE, description) },
	{ "stats", NONE, IOCTL(QUEUE, QUEUE_STATS, queue_stats) },
	{ "list tenants", NONE, IOCTL(QUEUE, QUEUE_TENANTS, list) },
	{ "list", R, IOCTL(QUEUE, LIST, list), .traits = USES_STATES },
	{ "list with values", R, IOCTL(QUEUE, LIST, list, .flags = KSHELF_LIST_VALUES),
	  .traits = RETURNS },
	{ "peek", R, QUEUE(PEEK), .traits = RETURNS | WAITS },
	{ "pop", R, QUEUE(POP), .traits = RETURNS | WAITS },
	{ "reserve", R, QUEUE(RESERVE), .traits = RESERVES },
	{ "ack", R, QUEUE(ACK), RESERVED },
	{ "ack and reserve", R, QUEUE(ACK_RESERVE), RESERVED, RESERVES },
	{ "release", R, QUEUE(RELEASE, .status = 3), RESERVED, USES_DELAY },
	{ "release untried", R, QUEUE(RELEASE, .flags = KSHELF_RELEASE_UNTRIED), RESERVED },
	{ "extend", R, QUEUE(EXTEND), RESERVED, USES_LEASE },
	{ "push", W, QUEUE(PUSH), .traits = PUSHES },
	{ "push with a TTL", W, QUEUE(PUSH, .flags = KSHELF_PUSH_TTL),
	  .traits = PUSHES | USES_TTL },
	{ "push that displaces", W, QUEUE(PUSH), .traits = PUSHES | WHEN_FULL },
	{ "cancel", W, QUEUE(CANCEL), READY },
	{ "reprioritize", W, QUEUE(REPRIORITIZE, .priority = 77), READY },
	{ "push and take the victim", R | W, QUEUE(PUSH, .flags = KSHELF_PUSH_TAKE_VICTIM),
	  .traits = PUSHES | RETURNS | WHEN_FULL },
	{ "push for another tenant", W | A, QUEUE(PUSH, .flags = KSHELF_PUSH_TENANT, .tenant = 8),
	  .traits = PUSHES },
	{ "push with a history", W | A, QUEUE(PUSH, .flags = KSHELF_PUSH_HISTORY, .attempts = 2),
	  .traits = PUSHES },
	{ "push dead", W | A, QUEUE(PUSH, .flags = KSHELF_PUSH_DEAD), .traits = STORES },
	{ "cancel another tenant's", W | A, QUEUE(CANCEL), FOREIGN },
	{ "reprioritize another tenant's", W | A, QUEUE(REPRIORITIZE, .priority = 77), FOREIGN },
	{ "retry", A, QUEUE(RETRY), DEAD },
	{ "retry all", A, IOCTL(QUEUE, QUEUE_RETRY_ALL, action) },
	{ "set a quota", A, IOCTL(QUEUE, QUEUE_QUOTA, quota, .tenant = 8, ENTRY_QUOTA(3)) },
	{ "set the default quota", A,
	  IOCTL(QUEUE, QUEUE_QUOTA, quota, .flags = KSHELF_QUOTA_DEFAULT, ENTRY_QUOTA(3)) },
	{ "seal", A, IOCTL(QUEUE, QUEUE_SEAL, action) },
	{ "unseal", A, IOCTL(QUEUE, QUEUE_UNSEAL, action) },
	{ "configure", A, IOCTL(QUEUE, CONFIGURE, configure, LOWER_CAPACITY) },
	{ "flush", A, IOCTL(QUEUE, FLUSH, action) },
	{ "flush the dead", A, IOCTL(QUEUE, FLUSH, action, .flags = KSHELF_FLUSH_DEAD) },
	{ "remove", A, IOCTL(QUEUE, REMOVE, action) },

	{ "describe", NONE, IOCTL(CACHE, DESCRIBE, description) },
	{ "stats", NONE, IOCTL(CACHE, CACHE_STATS, cache_stats) },
	{ "list", R, IOCTL(CACHE, LIST, list), .traits = RETURNS },
	{ "list by prefix", R,
	  IOCTL(CACHE, LIST, list, .flags = KSHELF_LIST_VALUES, .prefix_len = 1), PRESENT,
	  RETURNS | USES_PREFIX },
	{ "get", R, CACHE(GET), PRESENT, RETURNS },
	{ "get without the value", R, CACHE(GET, .flags = KSHELF_NO_VALUE), PRESENT },
	{ "set", W, CACHE(SET), PRESENT, SETS },
	{ "set that evicts", W, CACHE(SET), ABSENT, SETS | WHEN_FULL },
	{ "set a claimed key", W, CACHE(SET), CLAIMED, SETS },
	{ "set if absent", W, CACHE(SET, .flags = KSHELF_IF_ABSENT), ABSENT, SETS },
	{ "set if present", W, CACHE(SET, .flags = KSHELF_IF_PRESENT), PRESENT, SETS },
	{ "set by version", W, CACHE(SET, .flags = KSHELF_IF_VERSION), PRESENT, SETS },
	{ "set and keep the TTL", W, CACHE(SET, .flags = KSHELF_KEEP_TTL), PRESENT, STORES },
	{ "delete", W, CACHE(DELETE), PRESENT },
	{ "delete by version", W, CACHE(DELETE, .flags = KSHELF_IF_VERSION), PRESENT },
	{ "touch", W, CACHE(TOUCH), PRESENT, USES_TTL },
	{ "get and touch", R | W, CACHE(GET_TOUCH), PRESENT, RETURNS | USES_TTL },
	{ "incr", R | W, CACHE(INCR, .delta = 99), COUNTER },
	{ "incr an absent key", R | W, CACHE(INCR, .delta = 99), ABSENT, USES_TTL },
	{ "claim", R | W, CACHE(CLAIM), ABSENT, USES_LEASE | WAITS | GIVES_TOKEN },
	{ "claim a present key", R | W, CACHE(CLAIM), PRESENT, USES_LEASE | RETURNS },
	{ "extend", R | W, CACHE(EXTEND), CLAIMED, USES_LEASE },
	{ "fill", R | W, CACHE(FILL), CLAIMED, SETS },
	{ "abandon", R | W, CACHE(ABANDON), CLAIMED },
	{ "configure", A, IOCTL(CACHE, CONFIGURE, configure, LOWER_CAPACITY) },
	{ "flush", A, IOCTL(CACHE, FLUSH, action) },
	{ "remove", A, IOCTL(CACHE, REMOVE, action) },
};

const size_t operation_count = ARRAY_SIZE(operations);

bool can_batch(const struct operation *op)
{
	return op->command == KSHELF_IOC_QUEUE_CALL || op->command == KSHELF_IOC_CACHE_CALL;
}

enum form last_form(const struct operation *op)
{
	if (!can_batch(op))
		return SINGLE;
	/* Both kinds of op start with the code and the flags. */
	if (op->arg.queue.op.flags || op->traits & USES_LEASE || !(op->traits & (STORES | RETURNS)))
		return BATCHED;
	return PLAIN;
}
