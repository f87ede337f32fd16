// SPDX-License-Identifier: GPL-2.0-only
/* The one table behind dispatch, --help and completion. */
#include "commands.h"

const struct command *const commands[] = {
	&queue_create_command,
	&queue_push_command,
	&queue_pop_command,
	&queue_peek_command,
	&queue_work_command,
	&queue_list_command,
	&queue_cancel_command,
	&queue_reprioritize_command,
	&queue_retry_command,
	&queue_quota_command,
	&queue_seal_command,
	&queue_unseal_command,
	&queue_flush_command,
	&cache_create_command,
	&cache_set_command,
	&cache_get_command,
	&cache_delete_command,
	&cache_ttl_command,
	&cache_touch_command,
	&cache_incr_command,
	&cache_memo_command,
	&cache_load_command,
	&cache_list_command,
	&cache_flush_command,
	&list_objects_command,
	&stat_object_command,
	&configure_object_command,
	&remove_object_command,
	&dump_objects_command,
	&restore_objects_command,
	&show_version_command,
	NULL
};
