// SPDX-License-Identifier: GPL-2.0-only
/* A queue's data operations, and what their replies must say. A note's context is its id. */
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
	{ "queue status",	6, 0, NULL },
	{ "queue await",	5, 0, NULL },
	{}
};

static const struct field fields[] = {
	FIELD(queue_op, code, SHORT_FLAGS),	FIELD(queue_op, flags, SHORT_FLAGS),
	FIELD(queue_op, len, LENGTH),		FIELD(queue_op, value, POINTER),
	FIELD(queue_op, delay_ns, DURATION),	FIELD(queue_op, ttl_ns, DURATION),
	FIELD(queue_op, lease_ns, DURATION),	FIELD(queue_op, pad, FLAGS),
	FIELD(queue_op, key, POINTER),		FIELD(queue_op, key_len, LENGTH),
	FIELD(queue_op, pad2, FLAGS), {}
};

static bool is_inquiry(unsigned int code)
{
	return code == KSHELF_QUEUE_STATUS || code == KSHELF_QUEUE_AWAIT;
}

static unsigned int draw_push_flags(const struct handle *handle)
{
	unsigned int flags = one_in(3) ? KSHELF_PUSH_TTL : 0;

	if (one_in(4))
		flags |= KSHELF_PUSH_TAKE_VICTIM;
	if (one_in(handle->is.rights & KSHELF_ADMIN ? 4 : 50))
		flags |= random() & (KSHELF_PUSH_TENANT | KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD);
	if (!(flags & (KSHELF_PUSH_HISTORY | KSHELF_PUSH_DEAD)) && one_in(3))
		flags |= one_in(3) ? KSHELF_PUSH_UNIQUE : KSHELF_PUSH_KEY;
	return flags;
}

static void draw_push(const struct handle *handle, struct kshelf_queue_op *op)
{
	op->flags = draw_push_flags(handle);
	if (op->flags & KSHELF_PUSH_KEY)
		op->key = KSHELF_PTR(make_key(below(HOT_KEYS), &op->key_len));
	/* A key checks as a value too, and there are few enough of them to meet. */
	if (op->flags & KSHELF_PUSH_UNIQUE && !one_in(4))
		op->value = KSHELF_PTR(make_key(below(HOT_KEYS), &op->len));
	else
		op->value = KSHELF_PTR(draw_value(0, &op->len));
}

static void draw_ending(struct kshelf_queue_op *op)
{
	if (op->code == KSHELF_QUEUE_RELEASE && one_in(3))
		op->flags = one_in(3) ? KSHELF_RELEASE_FATAL : KSHELF_RELEASE_UNTRIED;
	if (one_in(2)) {
		op->flags |= KSHELF_WITH_NOTE;
		op->value = KSHELF_PTR(draw_value(op->id, &op->len));
	}
}

static const struct memory *source_of_id(const struct handle *handle, unsigned int code)
{
	if (code == KSHELF_QUEUE_RETRY)
		return &handle->dead;
	if (is_inquiry(code))
		return one_in(2) ? &handle->held : one_in(4) ? &handle->dead : &handle->stored;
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
	if (code == KSHELF_QUEUE_PUSH)
		draw_push(handle, op);
	else if (code >= KSHELF_QUEUE_ACK && code <= KSHELF_QUEUE_RELEASE)
		draw_ending(op);
	else if (is_inquiry(code) && one_in(5))
		op->flags = KSHELF_NO_NOTE;
	if (code == KSHELF_QUEUE_AWAIT && one_in(5))
		op->id = 0;
}

static void check_value(const void *asked, const char *value, size_t len)
{
	const struct kshelf_queue_op *op = asked;

	require(pattern_intact(value, len, is_inquiry(op->code) ? op->id : 0));
}

static void check_inquiry(const struct handle *handle, const struct kshelf_queue_op *op,
			  const struct kshelf_queue_reply *reply)
{
	require(handle->is.rights & (KSHELF_READ | KSHELF_WRITE));
	if (!op->id)
		return;
	require(handle->is.rights & KSHELF_READ || reply->tenant == handle->is.tenant);
	require(reply->id == op->id && !reply->token);
	require(reply->state <= KSHELF_FLUSHED && reply->failure <= KSHELF_WORKER_DIED);
	require(op->code == KSHELF_QUEUE_STATUS || reply->state >= KSHELF_DEAD);
}

static void learn(struct handle *handle, const void *asked, const void *answer)
{
	const struct kshelf_queue_reply *reply = answer;
	const struct kshelf_queue_op *op = asked;

	switch (op->code) {
	case KSHELF_QUEUE_PUSH:
		require(reply->id && reply->id != reply->victim_id);
		require(!reply->victims == !reply->victim_id);
		require(!(reply->flags & KSHELF_REPLY_MERGED) ||
			op->flags & (KSHELF_PUSH_KEY | KSHELF_PUSH_UNIQUE));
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
	case KSHELF_QUEUE_STATUS:
	case KSHELF_QUEUE_AWAIT:
		check_inquiry(handle, op, reply);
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
	.length_only = KSHELF_NO_NOTE,
	.check_value = check_value,
	.learn = learn,
};
