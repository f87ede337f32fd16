// SPDX-License-Identifier: GPL-2.0-only
#include <linux/user_namespace.h>

#include "settings.h"
#include "../bpf/bpf.h"
#include "../object/names.h"

/* A caller may apply what it was told, so it is told only what its struct can say. */
static void shorten_config(struct kshelf_config *config)
{
	config->fields &= KSHELF_COMMON_FIELDS | KSHELF_SET_MAX_ATTEMPTS;
	if (config->when_full == KSHELF_KEEP_BEST)
		config->when_full = config->capacity == KSHELF_UNLIMITED ? KSHELF_REJECT :
									   KSHELF_MAKE_ROOM;
}

void kshelf_describe(struct kshelf_object *object, struct user_namespace *user_ns,
		     struct kshelf_description *description)
{
	struct kshelf_config *config = &description->config;

	description->kind = object->core->kind;
	description->owner = from_kuid_munged(user_ns, object->owner);
	memcpy(description->name, object->name, sizeof(description->name));
	kshelf_object_config(object, config);
	config->group = from_kgid_munged(user_ns, KGIDT_INIT(config->group));
	if (description->size < offsetofend(struct kshelf_description, config.persist))
		shorten_config(config);
}

int kshelf_config_to_kernel(struct kshelf_config *config, struct user_namespace *user_ns)
{
	kgid_t group;

	if (!(config->fields & KSHELF_SET_GROUP))
		return 0;
	group = make_kgid(user_ns, config->group);
	config->group = __kgid_val(group);
	return gid_valid(group) ? 0 : -EINVAL;
}

static long describe(struct kshelf_ucmd *ucmd)
{
	struct kshelf_handle *handle = ucmd->handle;

	if (READ_ONCE(handle->object->removed))
		return -EIDRM;
	ucmd->description.rights = handle->rights;
	ucmd->description.tenant = handle->tenant;
	kshelf_describe(handle->object, handle->user_ns, &ucmd->description);
	return 0;
}

static long configure(struct kshelf_ucmd *ucmd)
{
	struct kshelf_config config = ucmd->configure.config;
	struct kshelf_object *object = ucmd->handle->object;

	ucmd->configure.limit = 0;
	return kshelf_config_check(object->core, &config) ?:
	       kshelf_config_to_kernel(&config, ucmd->handle->user_ns) ?:
	       kshelf_object_configure(object, &config, KSHELF_CLOCK, &ucmd->configure.limit);
}

static long flush(struct kshelf_ucmd *ucmd)
{
	struct kshelf_action *action = &ucmd->action;
	int ret;

	action->count = 0;
	do {
		ret = kshelf_object_flush(ucmd->handle->object, action->flags, KSHELF_CLOCK,
					  &action->count);
	} while (ret == KSHELF_FROZEN && !(ret = kshelf_handle_wait(ucmd->handle)));
	return ret;
}

static long remove_object(struct kshelf_ucmd *ucmd)
{
	ucmd->action.count = 0;
	if (ucmd->action.flags & ~KSHELF_REMOVE_IF_EMPTY)
		return -EINVAL;
	return kshelf_remove(ucmd->handle->object, ucmd->action.flags, ucmd->handle);
}

static long set_frozen(struct kshelf_ucmd *ucmd, bool frozen)
{
	if (ucmd->action.flags)
		return -EINVAL;
	if (READ_ONCE(ucmd->handle->object->removed))
		return -EIDRM;
	return kshelf_object_freeze(ucmd->handle->object, ucmd->handle, frozen, KSHELF_CLOCK);
}

static long freeze(struct kshelf_ucmd *ucmd)
{
	return set_frozen(ucmd, true);
}

static long thaw(struct kshelf_ucmd *ucmd)
{
	return set_frozen(ucmd, false);
}

static long link_object(struct kshelf_ucmd *ucmd)
{
	return ucmd->action.flags ? -EINVAL : kshelf_link(ucmd->handle->object);
}

static long advance(struct kshelf_ucmd *ucmd)
{
	struct kshelf_object *object = ucmd->handle->object;

	/* The other half of the range is enough never to wrap. */
	if (ucmd->action.flags || ucmd->action.count > S64_MAX)
		return -EINVAL;
	return object->core->advance(object, ucmd->action.count, KSHELF_CLOCK);
}

static long issue_ticket(struct kshelf_ucmd *ucmd)
{
	if (ucmd->ticket.flags)
		return -EINVAL;
	return kshelf_ticket_issue(ucmd->handle, &ucmd->ticket.ticket);
}

const struct kshelf_command kshelf_object_commands[] = {
	KSHELF_COMMAND(DESCRIBE, description, DESCRIPTION, 0, KSHELF_QUERY, describe),
	KSHELF_COMMAND(CONFIGURE, configure, CONFIGURE, KSHELF_ADMIN, KSHELF_CHANGE, configure),
	KSHELF_COMMAND(BPF_TICKET, ticket, TICKET, 0, KSHELF_QUERY, issue_ticket),
	KSHELF_ACTION(REMOVE, remove_object),
	KSHELF_ACTION(FLUSH, flush),
	KSHELF_ACTION(FREEZE, freeze),
	KSHELF_ACTION(THAW, thaw),
	KSHELF_ACTION(LINK, link_object),
	KSHELF_ACTION(ADVANCE, advance),
	{}
};
