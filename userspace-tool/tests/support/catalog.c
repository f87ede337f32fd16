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

/* What dump and restore use, on either kind. */
#define SAVING(file)								\
	{ "freeze", A, IOCTL(file, FREEZE, action) },				\
	{ "thaw", A, IOCTL(file, THAW, action) },				\
	{ "link", A, IOCTL(file, LINK, action), .traits = CREATES },		\
	{ "advance", A, IOCTL(file, ADVANCE, action, .count = ADVANCED) }

const struct operation operations[] = {
	{ "info", NONE, IOCTL(DEVICE, INFO, info) },
	{ "enumerate", NONE, IOCTL(DEVICE, ENUMERATE, description) },
	{ "open", NONE, OPEN(.name = "scene") },
	{ "create a queue", NONE, CREATE(QUEUE, "new") },
	{ "create a cache", NONE, CREATE(CACHE, "new") },
	{ "create without a name", NONE, CREATE(QUEUE, "") },
	{ "create unlinked", NONE,
	  OPEN(.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_UNLINKED, .kind = KSHELF_CACHE,
	       .name = "scene"), .traits = CREATES },

	{ "describe", NONE, IOCTL(QUEUE, DESCRIBE, description) },
	{ "stats", NONE, IOCTL(QUEUE, QUEUE_STATS, queue_stats) },
	{ "list tenants", NONE, IOCTL(QUEUE, QUEUE_TENANTS, list) },
	{ "list", R, IOCTL(QUEUE, LIST, list), .traits = USES_STATES },
	{ "list with values", R, IOCTL(QUEUE, LIST, list, .flags = KSHELF_LIST_VALUES),
	  .traits = RETURNS },
	{ "list records", R,
	  IOCTL(QUEUE, LIST, list, .flags = KSHELF_LIST_VALUES, .states = 1U << KSHELF_DONE), DONE,
	  RETURNS },
	{ "peek", R, QUEUE(PEEK), .traits = RETURNS | WAITS },
	{ "pop", R, QUEUE(POP), .traits = RETURNS | WAITS },
	{ "reserve", R, QUEUE(RESERVE), .traits = RESERVES },
	{ "ack", R, QUEUE(ACK), RESERVED },
	{ "ack with a result", R, QUEUE(ACK, .flags = KSHELF_WITH_NOTE), RESERVED, NOTES },
	{ "ack and reserve", R, QUEUE(ACK_RESERVE), RESERVED, RESERVES },
	{ "release", R, QUEUE(RELEASE, .status = 3), RESERVED, USES_DELAY },
	{ "release untried", R, QUEUE(RELEASE, .flags = KSHELF_RELEASE_UNTRIED), RESERVED },
	{ "release with a reason", R, QUEUE(RELEASE, .flags = KSHELF_WITH_NOTE), RESERVED, NOTES },
	{ "release as fatal", R, QUEUE(RELEASE, .flags = KSHELF_RELEASE_FATAL), RESERVED },
	{ "extend", R, QUEUE(EXTEND), RESERVED, USES_LEASE },
	{ "status", R | W, QUEUE(STATUS), DONE, RETURNS | EITHER_RIGHT },
	{ "await", R | W, QUEUE(AWAIT), DONE, RETURNS | WAITS | EITHER_RIGHT },
	{ "watch", R | W, IOCTL(QUEUE, QUEUE_WATCH, watch), READY, EITHER_RIGHT },
	{ "status of another tenant's", R, QUEUE(STATUS, .flags = KSHELF_NO_NOTE), FOREIGN },
	{ "await another tenant's", R, QUEUE(AWAIT), FOREIGN_DONE, RETURNS | WAITS },
	{ "watch another tenant's", R, IOCTL(QUEUE, QUEUE_WATCH, watch), FOREIGN },
	{ "push", W, QUEUE(PUSH), .traits = PUSHES },
	{ "push with a TTL", W, QUEUE(PUSH, .flags = KSHELF_PUSH_TTL),
	  .traits = PUSHES | USES_TTL },
	{ "push that displaces", W, QUEUE(PUSH), .traits = PUSHES | WHEN_FULL },
	{ "push with a key", W, QUEUE(PUSH, .flags = KSHELF_PUSH_KEY),
	  .traits = PUSHES | USES_KEY },
	{ "push that merges", W, QUEUE(PUSH, .flags = KSHELF_PUSH_KEY), KEYED, PUSHES | USES_KEY },
	{ "push unique", W, QUEUE(PUSH, .flags = KSHELF_PUSH_UNIQUE), .traits = PUSHES },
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
	{ "load", W | A, IOCTL(QUEUE, QUEUE_LOAD, load, .count = 1) },
	{ "retry", A, QUEUE(RETRY), DEAD },
	{ "retry all", A, IOCTL(QUEUE, QUEUE_RETRY_ALL, action) },
	{ "set a quota", A, IOCTL(QUEUE, QUEUE_QUOTA, quota, .tenant = 8, ENTRY_QUOTA(3)) },
	{ "set the default quota", A,
	  IOCTL(QUEUE, QUEUE_QUOTA, quota, .flags = KSHELF_QUOTA_DEFAULT, ENTRY_QUOTA(3)) },
	{ "seal", A, IOCTL(QUEUE, QUEUE_SEAL, action) },
	{ "unseal", A, IOCTL(QUEUE, QUEUE_UNSEAL, action) },
	{ "pause", A, IOCTL(QUEUE, QUEUE_PAUSE, action) },
	{ "resume", A, IOCTL(QUEUE, QUEUE_RESUME, action) },
	{ "configure", A, IOCTL(QUEUE, CONFIGURE, configure, LOWER_CAPACITY) },
	{ "flush", A, IOCTL(QUEUE, FLUSH, action) },
	{ "flush the dead", A, IOCTL(QUEUE, FLUSH, action, .flags = KSHELF_FLUSH_DEAD) },
	{ "remove", A, IOCTL(QUEUE, REMOVE, action) },
	SAVING(QUEUE),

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
	{ "claim by force", R | W, CACHE(CLAIM, .flags = KSHELF_CLAIM_FORCE), PRESENT,
	  USES_LEASE | WAITS | GIVES_TOKEN },
	{ "extend", R | W, CACHE(EXTEND), CLAIMED, USES_LEASE },
	{ "fill", R | W, CACHE(FILL), CLAIMED, SETS },
	{ "abandon", R | W, CACHE(ABANDON), CLAIMED },
	{ "abandon as failed", R | W, CACHE(ABANDON, .flags = KSHELF_SHARE_FAILURE, .delta = 3),
	  CLAIMED },
	{ "configure", A, IOCTL(CACHE, CONFIGURE, configure, LOWER_CAPACITY) },
	{ "flush", A, IOCTL(CACHE, FLUSH, action) },
	{ "remove", A, IOCTL(CACHE, REMOVE, action) },
	SAVING(CACHE),
};

const size_t operation_count = ARRAY_SIZE(operations);

bool can_batch(const struct operation *op)
{
	return op->command == KSHELF_IOC_QUEUE_CALL || op->command == KSHELF_IOC_CACHE_CALL;
}

uint32_t min_size(unsigned long command)
{
	_Static_assert(KSHELF_WATCH_MIN_SIZE == KSHELF_ACTION_MIN_SIZE, "the default serves both");

	switch (command) {
	case KSHELF_IOC_INFO:
		return KSHELF_INFO_MIN_SIZE;
	case KSHELF_IOC_OPEN:
		return KSHELF_OPEN_MIN_SIZE;
	case KSHELF_IOC_ENUMERATE:
	case KSHELF_IOC_DESCRIBE:
		return KSHELF_DESCRIPTION_MIN_SIZE;
	case KSHELF_IOC_CONFIGURE:
		return KSHELF_CONFIGURE_MIN_SIZE;
	case KSHELF_IOC_BATCH:
		return KSHELF_BATCH_MIN_SIZE;
	case KSHELF_IOC_LIST:
	case KSHELF_IOC_QUEUE_TENANTS:
		return KSHELF_LIST_MIN_SIZE;
	case KSHELF_IOC_QUEUE_CALL:
		return KSHELF_QUEUE_CALL_MIN_SIZE;
	case KSHELF_IOC_QUEUE_STATS:
		return KSHELF_QUEUE_STATS_MIN_SIZE;
	case KSHELF_IOC_QUEUE_QUOTA:
		return KSHELF_SET_QUOTA_MIN_SIZE;
	case KSHELF_IOC_QUEUE_LOAD:
		return KSHELF_LOAD_MIN_SIZE;
	case KSHELF_IOC_CACHE_CALL:
		return KSHELF_CACHE_CALL_MIN_SIZE;
	case KSHELF_IOC_CACHE_STATS:
		return KSHELF_CACHE_STATS_MIN_SIZE;
	default:
		return KSHELF_ACTION_MIN_SIZE;
	}
}

uint32_t min_reply_size(const struct operation *op)
{
	return op->target == ON_QUEUE ? KSHELF_QUEUE_REPLY_MIN_SIZE : KSHELF_CACHE_REPLY_MIN_SIZE;
}

uint32_t min_item_size(const struct operation *op)
{
	if (op->command == KSHELF_IOC_QUEUE_TENANTS)
		return KSHELF_TENANT_ITEM_MIN_SIZE;
	return op->target == ON_QUEUE ? KSHELF_QUEUE_ITEM_MIN_SIZE : KSHELF_CACHE_ITEM_MIN_SIZE;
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
