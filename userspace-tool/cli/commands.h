/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands. Each is described beside its code, which returns its exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <limits.h>

#include "args.h"

#define SETTINGS	(OPT(CAPACITY) | OPT(WHEN_FULL) | OPT(MAX_BYTES) | OPT(MODE) | OPT(GROUP))
#define CREATION	(SETTINGS | OPT(OWNER) | OPT(EXCLUSIVE))
#define RECORDS		(OPT(OUTPUT) | OPT(JSON))
#define VALUES		(RECORDS | OPT(NULL))
#define TABLE		(RECORDS | OPT(NOHEADINGS))

/* In the order of --help, and ending with NULL. */
extern const struct command *const commands[];

extern const struct command queue_create_command;
extern const struct command queue_push_command;
extern const struct command queue_pop_command;
extern const struct command queue_peek_command;
extern const struct command queue_work_command;
extern const struct command queue_status_command;
extern const struct command queue_wait_command;
extern const struct command queue_list_command;
extern const struct command queue_cancel_command;
extern const struct command queue_reprioritize_command;
extern const struct command queue_retry_command;
extern const struct command queue_quota_command;
extern const struct command queue_pause_command;
extern const struct command queue_resume_command;
extern const struct command queue_seal_command;
extern const struct command queue_unseal_command;
extern const struct command queue_flush_command;
extern const struct command cache_create_command;
extern const struct command cache_set_command;
extern const struct command cache_get_command;
extern const struct command cache_delete_command;
extern const struct command cache_ttl_command;
extern const struct command cache_touch_command;
extern const struct command cache_incr_command;
extern const struct command cache_memo_command;
extern const struct command cache_load_command;
extern const struct command cache_list_command;
extern const struct command cache_flush_command;
extern const struct command memo_program_command;
extern const struct command list_objects_command;
extern const struct command stat_object_command;
extern const struct command show_top_command;
extern const struct command print_metrics_command;
extern const struct command configure_object_command;
extern const struct command remove_object_command;
extern const struct command dump_objects_command;
extern const struct command restore_objects_command;
extern const struct command run_service_command;
extern const struct command upgrade_module_command;
extern const struct command show_version_command;

#endif
