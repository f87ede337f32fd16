// SPDX-License-Identifier: GPL-2.0-only
/* A cache's data operations, and what their replies must say. A value's context is its key. */
#include <ctype.h>

#include "torture.h"

#define LONGEST_NUMBER	20

static const struct activity operations[] = {
	{ "cache get",		25, KSHELF_READ, NULL },
	{ "cache set",		30, KSHELF_WRITE, NULL },
	{ "cache delete",	8, KSHELF_WRITE, NULL },
	{ "cache touch",	4, KSHELF_WRITE, NULL },
	{ "cache get-touch",	4, KSHELF_READ | KSHELF_WRITE, NULL },
	{ "cache incr",		6, KSHELF_READ | KSHELF_WRITE, NULL },
	{ "cache claim",	12, KSHELF_READ | KSHELF_WRITE, NULL },
	{ "cache extend",	3, KSHELF_READ | KSHELF_WRITE, NULL },
	{ "cache fill",		5, KSHELF_READ | KSHELF_WRITE, NULL },
	{ "cache abandon",	3, KSHELF_READ | KSHELF_WRITE, NULL },
	{}
};

static const struct field fields[] = {
	FIELD(cache_op, code, SHORT_FLAGS),	FIELD(cache_op, flags, SHORT_FLAGS),
	FIELD(cache_op, len, LENGTH),		FIELD(cache_op, value, POINTER),
	FIELD(cache_op, key, POINTER),		FIELD(cache_op, key_len, COUNT),
	FIELD(cache_op, ttl_ns, DURATION),	FIELD(cache_op, lease_ns, DURATION),
	FIELD(cache_op, pad, FLAGS), {}
};

static bool is_number(const char *value, size_t len)
{
	for (size_t i = value[0] == '-'; i < len; i++)
		if (!isdigit((unsigned char)value[i]))
			return false;
	return len <= LONGEST_NUMBER;
}

/* Any key may have been made by an incr. */
void check_cache_value(const void *key, const char *value, size_t len)
{
	require(pattern_intact(value, len, pattern_seed(key)) || is_number(value, len));
}

static unsigned int draw_flags(unsigned int code)
{
	static const unsigned int conditions[] = {
		KSHELF_IF_ABSENT, KSHELF_IF_PRESENT, KSHELF_IF_VERSION,
	};

	switch (code) {
	case KSHELF_CACHE_GET:
		return one_in(10) ? KSHELF_NO_VALUE : 0;
	case KSHELF_CACHE_SET:
		return (one_in(3) ? conditions[below(ARRAY_SIZE(conditions))] : 0) |
		       (one_in(6) ? KSHELF_KEEP_TTL : 0);
	case KSHELF_CACHE_DELETE:
	case KSHELF_CACHE_TOUCH:
		return one_in(4) ? KSHELF_IF_VERSION : 0;
	case KSHELF_CACHE_CLAIM:
		return (one_in(5) ? KSHELF_CLAIM_FORCE : 0) | (one_in(2) ? KSHELF_SHARE_FAILURE : 0);
	case KSHELF_CACHE_ABANDON:
		return one_in(2) ? KSHELF_SHARE_FAILURE : 0;
	default:
		return 0;
	}
}

static void draw(struct handle *handle, unsigned int code, void *room)
{
	struct memo key = { .subject = below(one_in(3) ? ALL_KEYS : HOT_KEYS) };
	struct kshelf_cache_op *op = room;
	unsigned int flags = draw_flags(code);

	if (flags & KSHELF_IF_VERSION)
		key = recall(&handle->stored);
	else if (code > KSHELF_CACHE_CLAIM)
		key = recall(&handle->held);

	*op = (struct kshelf_cache_op){
		.code = code,
		.flags = flags,
		.ttl_ns = draw_ttl(),
		.lease_ns = draw_time(),
		.version = key.proof,
		.token = key.proof,
		.delta = one_in(3) ? (int64_t)draw_any() : (int64_t)below(10) - 3,
	};
	op->key = KSHELF_PTR(make_key(key.subject, &op->key_len));
	if (code == KSHELF_CACHE_SET || code == KSHELF_CACHE_FILL)
		op->value = KSHELF_PTR(draw_value(key.subject, &op->len));
}

static void check_value(const void *asked, const char *value, size_t len)
{
	const struct kshelf_cache_op *op = asked;

	check_cache_value((const void *)(uintptr_t)op->key, value, len);
}

static void learn(struct handle *handle, const void *asked, const void *answer)
{
	const struct kshelf_cache_reply *reply = answer;
	const struct kshelf_cache_op *op = asked;
	const void *key = (const void *)(uintptr_t)op->key;

	if (op->code == KSHELF_CACHE_GET)
		require(reply->version && reply->ttl_ns);
	if (op->code == KSHELF_CACHE_CLAIM && reply->token)
		remember(&handle->held, pattern_seed(key), reply->token);
	else if (reply->version)
		remember(&handle->stored, pattern_seed(key), reply->version);
}

const struct kind cache_kind = {
	.command = KSHELF_IOC_CACHE_CALL,
	.op_size = sizeof(struct kshelf_cache_op),
	.reply_size = sizeof(struct kshelf_cache_reply),
	.operations = operations,
	.fields = fields,
	.draw = draw,
	.length_only = KSHELF_NO_VALUE,
	.check_value = check_value,
	.learn = learn,
};
