// SPDX-License-Identifier: GPL-2.0-only
/* A queue's data operations, and what their replies must say. */
#include "torture.h"

static const struct activity operations[] = {
	{ "queue push",		35, KSHELF_WRITE, NULL },
	{ "queue pop",		10, KSHELF_READ, NULL },
	{ "queue peek",		3, KSHELF_READ, NULL },
	{ "queue reserve",	14, KSHELF_READ, NULL },
	{ "queue ack",		5, KSHELF_READ, NULL },
	{ "queue ack-reserve",	5, KSHELF_READ, NULL },
	{ "queue release",	7, KSHELF_READ, NULL },
	{ "queue extend",	4, KSHELF_READ, NULL },
	{ "queue cancel",	4, KSHELF_WRITE, NULL },
	{ "queue reprioritize",	4, KSHELF_WRITE, NULL },
	{ "queue retry",	3, KSHELF_ADMIN, NULL },
	{}
};

static const struct field fields[] = {
	FIELD(queue_op, code, SHORT_FLAGS),	FIELD(queue_op, flags, SHORT_FLAGS),
	FIELD(queue_op, len, LENGTH),		FIELD(queue_op, value, POINTER),
	FIELD(queue_op, delay_ns, DURATION),	FIELD(queue_op, ttl_ns, DURATION),
	FIELD(queue_op, lease_ns, DURATION),	FIELD(queue_op, pad, FLAGS), {}
};

static int64_t draw_priority(void)
{
	if (one_in(30))
		return one_in(2) ? INT64_MIN : INT64_MAX;
	return one_in(8) ? (int64_t)draw_any() : (int64_t)below(6) - 1;
}

static unsigned int draw_push_flags(const struct handle *handle)
{
	unsigned int flags = one_in(3) ? KSHELF_PUSH_TTL : 0;

	if (one_in(4))
		flags |= KSHELF_PUSH_TAKE_VICTIM;
	if (one_in(handle->is.rights & KSHELF_ADMIN ? 4 : 50))
		flags |= random() & (KSHELF_PUSH_TENANT | KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD);
	return flags;
}

static const struct memory *source_of_id(const struct handle *handle, unsigned int code)
{
	if (code == KSHELF_QUEUE_RETRY)
		return &handle->dead;
	if (code == KSHELF_QUEUE_CANCEL || code == KSHELF_QUEUE_REPRIORITIZE)
		return one_in(5) ? &handle->held : &handle->stored;
	return &handle->held;
}

static void draw(struct handle *handle, unsigned int code, void *room)
{
	struct memo entry = recall(source_of_id(handle, code));
	struct kshelf_queue_op *op = room;

	*op = (struct kshelf_queue_op){
		.code = code,
		.priority = draw_priority(),
		.id = entry.subject,
		.token = entry.proof,
		.delay_ns = one_in(5) ? draw_time() : 0,
		.ttl_ns = draw_ttl(),
		.lease_ns = draw_time(),
		.tenant = one_in(4) ? draw_any() : ALICE + below(4),
		.status = (int32_t)draw_any(),
		.attempts = below(4),
	};
	if (code == KSHELF_QUEUE_PUSH) {
		op->flags = draw_push_flags(handle);
		op->value = KSHELF_PTR(draw_value(0, &op->len));
	} else if (code == KSHELF_QUEUE_RELEASE && one_in(4)) {
		op->flags = KSHELF_RELEASE_UNTRIED;
	}
}

static void check_value(const void *op, const char *value, size_t len)
{
	require(pattern_intact(value, len, 0));
}

static void learn(struct handle *handle, const void *asked, const void *answer)
{
	const struct kshelf_queue_reply *reply = answer;
	const struct kshelf_queue_op *op = asked;

	switch (op->code) {
	case KSHELF_QUEUE_PUSH:
		require(reply->id && reply->id != reply->victim_id);
		require(!reply->outcome.len || reply->victim_id);
		require(!reply->outcome.len || handle->is.rights & KSHELF_READ);
		remember(op->flags & KSHELF_PUSH_DEAD ? &handle->dead : &handle->stored,
			 reply->id, 0);
		break;
	case KSHELF_QUEUE_POP:
		require(reply->id && reply->attempts);
		break;
	case KSHELF_QUEUE_ACK_RESERVE:
		require(reply->flags & KSHELF_REPLY_ACKED && reply->id != op->id);
		/* fallthrough */
	case KSHELF_QUEUE_RESERVE:
		require(reply->id && reply->token && reply->attempts);
		remember(&handle->held, reply->id, reply->token);
		break;
	default:
		if (reply->flags & KSHELF_REPLY_DIED)
			remember(&handle->dead, op->id, 0);
	}
}

const struct kind queue_kind = {
	.command = KSHELF_IOC_QUEUE_CALL,
	.op_size = sizeof(struct kshelf_queue_op),
	.reply_size = sizeof(struct kshelf_queue_reply),
	.operations = operations,
	.fields = fields,
	.draw = draw,
	.check_value = check_value,
	.learn = learn,
};
