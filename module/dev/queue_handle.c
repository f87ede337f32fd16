// SPDX-License-Identifier: GPL-2.0-only
/* A queue's handle, and its commands other than the data operations. */
#include <linux/cred.h>
#include <linux/sched/signal.h>

#include "kinds.h"
#include "list.h"
#include "watch.h"

static struct kshelf_queue *queue_of(const struct kshelf_ucmd *ucmd)
{
	return ksq_of(ucmd->handle->object);
}

/* kshelf_value_dup(), for which a queue on the same budget gives up what it can do without. */
void *kshelf_queue_dup(struct kshelf_handle *handle, u64 address, u32 len, u32 *limit)
{
	struct kshelf_object *object = handle->object;
	void *bytes;

	do {
		bytes = kshelf_value_dup(handle->account, address, len, limit);
	} while (bytes == ERR_PTR(-ENOBUFS) && handle->account == object->heap.meter.user &&
		 ksq_shrink(ksq_of(object), KSHELF_CLOCK));
	return bytes;
}

static int emit_entry(struct kshelf_walk *walk, struct ksq_entry *entry, struct ksq_note *note)
{
	struct kshelf_queue_item *item = &walk->item.entry;
	struct kshelf_span key = { &entry->blob, 0, item->key_len };
	struct kshelf_span value = { &entry->blob, entry->key_len, item->len };

	/* An item too short to say where a key or a note is comes without them. */
	if (walk->list->item_size < offsetofend(struct kshelf_queue_item, note_offset))
		return kshelf_walk_check_room(walk, value.len) ?:
		       kshelf_walk_emit(walk, value, &item->offset);
	return kshelf_walk_check_room(walk, value.len + key.len + item->note_len) ?:
	       kshelf_walk_emit(walk, value, &item->offset) ?:
	       kshelf_walk_emit(walk, key, &item->key_offset) ?:
	       note ? kshelf_walk_emit(walk, ksq_note_span(note), &item->note_offset) : 0;
}

static int next_entry(struct kshelf_walk *walk, u64 cursor[2])
{
	struct kshelf_queue *queue = ksq_of(walk->handle->object);
	struct ksq_entry *entry;
	struct ksq_note *note;
	int ret;

	ret = ksq_list_next(queue, cursor, walk->list->states, KSHELF_CLOCK, &walk->item.entry,
			    &entry, &note);
	if (ret)
		return ret;
	if (walk->list->flags & KSHELF_LIST_VALUES)
		ret = emit_entry(walk, entry, note);
	ksq_unpin(queue, entry);
	ksq_unpin(queue, note);
	return ret;
}

static long list_entries(struct kshelf_ucmd *ucmd)
{
	static const struct kshelf_walk_ops ops = {
		sizeof(struct kshelf_queue_item), KSHELF_QUEUE_ITEM_MIN_SIZE, next_entry,
	};

	return kshelf_run_walk(ucmd, &ops, NULL);
}

static int next_tenant(struct kshelf_walk *walk, u64 cursor[2])
{
	return ksq_tenant_next(ksq_of(walk->handle->object), cursor, KSHELF_CLOCK,
			       &walk->item.tenant);
}

static long list_tenants(struct kshelf_ucmd *ucmd)
{
	static const struct kshelf_walk_ops ops = {
		sizeof(struct kshelf_tenant_item), KSHELF_TENANT_ITEM_MIN_SIZE, next_tenant,
	};

	return kshelf_run_walk(ucmd, &ops, NULL);
}

static int load_item(struct kshelf_ucmd *ucmd, const struct kshelf_queue_item *item)
{
	const struct ksq_call call = { .now = KSHELF_CLOCK, .gfp = KSHELF_GFP_USER };
	const u32 offsets[] = { item->key_offset, item->offset, item->note_offset };
	const u32 lens[] = { item->key_len, item->len, item->note_len };
	struct kshelf_load *load = &ucmd->load;
	void *parts[ARRAY_SIZE(lens)];
	int i, ret = 0;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		parts[i] = kshelf_queue_dup(ucmd->handle, load->buffer + offsets[i], lens[i],
					    &load->limit);
		ret = PTR_ERR_OR_ZERO(parts[i]);
		if (ret)
			break;
	}
	if (!ret)
		ret = ksq_load(queue_of(ucmd), &call, item,
			       &(struct ksq_bytes){ parts[0], parts[1], parts[2] }, &load->limit);
	while (i--)
		kshelf_value_dup_free(ucmd->handle->account, parts[i], lens[i]);
	return ret;
}

static long load_items(struct kshelf_ucmd *ucmd)
{
	struct kshelf_load *load = &ucmd->load;
	const void __user *items = kshelf_user_ptr(load->items);
	int ret = kshelf_check_size(load->item_size, KSHELF_QUEUE_ITEM_MIN_SIZE);
	int done = 0;

	load->limit = 0;
	if (!load->count || load->count > KSHELF_MAX_BATCH)
		return -EINVAL;
	while (!ret && done < load->count && !fatal_signal_pending(current)) {
		struct kshelf_queue_item item;

		ret = kshelf_struct_in(&item, sizeof(item), items + done * load->item_size,
				       load->item_size) ?:
		      ksq_check_item(&item, KSHELF_CLOCK) ?: load_item(ucmd, &item);
		done += !ret;
		cond_resched();
	}
	return done ?: ret;
}

static long stats(struct kshelf_ucmd *ucmd)
{
	return ksq_stats(queue_of(ucmd), KSHELF_CLOCK, &ucmd->queue_stats);
}

static long set_quota(struct kshelf_ucmd *ucmd)
{
	return ksq_set_quota(queue_of(ucmd), &ucmd->set_quota, KSHELF_CLOCK, KSHELF_GFP_USER);
}

static int begin_action(struct kshelf_ucmd *ucmd)
{
	ucmd->action.count = 0;
	return ucmd->action.flags ? -EINVAL : 0;
}

static long seal(struct kshelf_ucmd *ucmd)
{
	return begin_action(ucmd) ?: ksq_seal(queue_of(ucmd), true, KSHELF_CLOCK);
}

static long unseal(struct kshelf_ucmd *ucmd)
{
	return begin_action(ucmd) ?: ksq_seal(queue_of(ucmd), false, KSHELF_CLOCK);
}

static long pause(struct kshelf_ucmd *ucmd)
{
	return begin_action(ucmd) ?: ksq_pause(queue_of(ucmd), true, KSHELF_CLOCK);
}

static long resume(struct kshelf_ucmd *ucmd)
{
	return begin_action(ucmd) ?: ksq_pause(queue_of(ucmd), false, KSHELF_CLOCK);
}

static long retry_all(struct kshelf_ucmd *ucmd)
{
	int ret = begin_action(ucmd);

	if (ret)
		return ret;
	do {
		ret = ksq_retry_all(queue_of(ucmd), KSHELF_CLOCK, &ucmd->action.count);
	} while (ret == KSHELF_FROZEN && !(ret = kshelf_handle_wait(ucmd->handle)));
	return ret;
}

static const struct kshelf_command commands[] = {
	KSHELF_COMMAND(BATCH, batch, BATCH, 0, KSHELF_NO_OUTPUT, kshelf_queue_batch),
	KSHELF_COMMAND(LIST, list, LIST, KSHELF_READ, KSHELF_QUERY, list_entries),
	KSHELF_COMMAND(QUEUE_STATS, queue_stats, QUEUE_STATS, 0, KSHELF_QUERY, stats),
	KSHELF_COMMAND(QUEUE_TENANTS, list, LIST, 0, KSHELF_QUERY, list_tenants),
	KSHELF_COMMAND(QUEUE_WATCH, watch, WATCH, 0, KSHELF_NO_OUTPUT, kshelf_open_watch),
	KSHELF_COMMAND(QUEUE_QUOTA, set_quota, SET_QUOTA, KSHELF_ADMIN, KSHELF_CHANGE, set_quota),
	KSHELF_COMMAND(QUEUE_LOAD, load, LOAD, KSHELF_ADMIN | KSHELF_WRITE, KSHELF_CHANGE,
		       load_items),
	KSHELF_ACTION(QUEUE_SEAL, seal),
	KSHELF_ACTION(QUEUE_UNSEAL, unseal),
	KSHELF_ACTION(QUEUE_PAUSE, pause),
	KSHELF_ACTION(QUEUE_RESUME, resume),
	KSHELF_ACTION(QUEUE_RETRY_ALL, retry_all),
	{}
};

static void attach(struct kshelf_handle *handle)
{
	struct ksq_client *client = &handle->queue;
	kuid_t opener = current_euid();

	ksq_client_init(client);
	client->tenant = handle->tenant;
	client->reads = handle->rights & KSHELF_READ;
	client->any_tenant = handle->rights & KSHELF_ADMIN;
	client->any_priority = client->any_tenant || uid_eq(opener, handle->object->owner) ||
			       uid_eq(opener, GLOBAL_ROOT_UID);
}

static __poll_t poll(struct kshelf_handle *handle)
{
	return ksq_poll(ksq_of(handle->object), &handle->queue, KSHELF_CLOCK);
}

static void detach(struct kshelf_handle *handle, struct pid *holder)
{
	ksq_client_close(ksq_of(handle->object), &handle->queue, holder, KSHELF_CLOCK);
}

const struct kshelf_handle_ops kshelf_queue_handle_ops = {
	.commands = commands,
	.attach = attach,
	.poll = poll,
	.detach = detach,
};
