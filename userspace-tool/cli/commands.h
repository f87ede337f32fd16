/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands. Each returns its exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "args.h"

/* Ends with one that has no name. */
extern const struct command commands[];

int queue_create(const struct args *args);
int queue_push(const struct args *args);
int queue_pop(const struct args *args);
int queue_peek(const struct args *args);
int queue_work(const struct args *args);
int queue_list(const struct args *args);
int queue_cancel(const struct args *args);
int queue_reprioritize(const struct args *args);
int queue_retry(const struct args *args);
int queue_quota(const struct args *args);
int queue_seal(const struct args *args);
int queue_unseal(const struct args *args);
int queue_flush(const struct args *args);

int cache_create(const struct args *args);
int cache_set(const struct args *args);
int cache_get(const struct args *args);
int cache_delete(const struct args *args);
int cache_ttl(const struct args *args);
int cache_touch(const struct args *args);
int cache_incr(const struct args *args);
int cache_memo(const struct args *args);
int cache_load(const struct args *args);
int cache_list(const struct args *args);
int cache_flush(const struct args *args);

int list_objects(const struct args *args);
int stat_object(const struct args *args);
int configure_object(const struct args *args);
int remove_object(const struct args *args);
int dump_objects(const struct args *args);
int restore_objects(const struct args *args);
int show_version(const struct args *args);

#endif
