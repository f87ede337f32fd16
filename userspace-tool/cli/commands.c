// SPDX-License-Identifier: GPL-2.0-only
/* The one table behind dispatch, --help and completion. */
#include <limits.h>

#include "commands.h"

#define SETTINGS	(OPT(CAPACITY) | OPT(WHEN_FULL) | OPT(MAX_BYTES) | OPT(MODE) | OPT(GROUP))
#define CREATION	(SETTINGS | OPT(OWNER) | OPT(EXCLUSIVE))
#define VALUES		(OPT(NULL) | OPT(JSON))
#define TABLE		(OPT(OUTPUT) | OPT(NOHEADINGS) | OPT(JSON))

#define OBJECT_COLUMNS	"owner,uid,name,kind,mode,group,capacity,max_bytes,when_full,entries,bytes"

const struct command commands[] = {
	{
		.group = "queue", .name = "create", .operands = "NAME --capacity N",
		.summary = "Create a queue, unless it exists",
		.example = "kshelf queue create jobs --capacity 1000 --when-full reject",
		.run = queue_create, .min_operands = 1, .max_operands = 1,
		.options = CREATION | OPT(MAX_ATTEMPTS), .required = OPT(CAPACITY),
	}, {
		.group = "queue", .name = "push", .operands = "NAME VALUE|--stdin|--lines|--jsonl",
		.summary = "Add entries and print their ids",
		.details = "JSON objects have a value, and can have a priority, tenant, delay and\n"
			   "ttl. --wait is for room or quota, for each entry.",
		.example = "find . -type f -print0 | kshelf queue push jobs --lines -z",
		.run = queue_push, .min_operands = 1, .max_operands = 2,
		.options = OPT(STDIN) | OPT(LINES) | OPT(JSONL) | OPT(PRIORITY) | OPT(TENANT) |
			   OPT(DELAY) | OPT(TTL) | OPT(WAIT) | OPT(QUIET) | VALUES,
	}, {
		.group = "queue", .name = "pop", .operands = "NAME",
		.summary = "Remove the best ready entry and print its value",
		.details = "With --count or --all, --wait is the time for all entries together.",
		.example = "kshelf queue pop jobs --wait 5s",
		.run = queue_pop, .min_operands = 1, .max_operands = 1,
		.options = OPT(WAIT) | OPT(COUNT) | OPT(ALL) | VALUES,
	}, {
		.group = "queue", .name = "peek", .operands = "NAME",
		.summary = "Print the best ready entry and leave it",
		.example = "kshelf queue peek jobs --json",
		.run = queue_peek, .min_operands = 1, .max_operands = 1,
		.options = OPT(WAIT) | VALUES,
	}, {
		.group = "queue", .name = "work", .operands = "NAME -- COMMAND...",
		.summary = "Run a command on each entry, and retry those that fail",
		.details = "COMMAND gets the value on stdin, and KSHELF_ID, KSHELF_TENANT and\n"
			   "KSHELF_ATTEMPT. Exit 0 removes the entry. SIGTERM lets the running\n"
			   "jobs finish. The status is 1 if a job died.",
		.example = "kshelf queue work jobs --jobs 4 --drain --arg -- gzip",
		.run = queue_work, .min_operands = 1, .max_operands = 1, .runs_program = true,
		.options = OPT(JOBS) | OPT(DRAIN) | OPT(ARG) | OPT(LEASE) | OPT(TIMEOUT) |
			   OPT(RETRY_DELAY),
	}, {
		.group = "queue", .name = "list", .operands = "NAME",
		.summary = "List entries by state, in the order of delivery",
		.example = "kshelf queue list jobs --state dead -o ID,STATUS,VALUE",
		.run = queue_list, .min_operands = 1, .max_operands = 1,
		.options = OPT(STATE) | TABLE,
		.columns = "id,priority,state,tenant,attempts,status,age,"
			   "delay,lease,ttl,size,value",
	}, {
		.group = "queue", .name = "cancel", .operands = "NAME ID",
		.summary = "Remove an entry that is not reserved",
		.example = "kshelf queue cancel jobs 17",
		.run = queue_cancel, .min_operands = 2, .max_operands = 2,
	}, {
		.group = "queue", .name = "reprioritize", .operands = "NAME ID PRIORITY",
		.summary = "Move an entry to the end of another priority",
		.example = "kshelf queue reprioritize jobs 17 -5",
		.run = queue_reprioritize, .min_operands = 3, .max_operands = 3,
	}, {
		.group = "queue", .name = "retry", .operands = "NAME ID|--all",
		.summary = "Make dead entries ready again",
		.example = "kshelf queue retry jobs --all",
		.run = queue_retry, .min_operands = 1, .max_operands = 2,
		.options = OPT(ALL) | OPT(JSON),
	}, {
		.group = "queue", .name = "quota", .operands = "NAME TENANT|default",
		.summary = "Limit what a tenant may hold",
		.details = "What a tenant's quota does not set comes from the default quota.",
		.example = "kshelf queue quota jobs alice --entries 100 --best-priority 0",
		.run = queue_quota, .min_operands = 2, .max_operands = 2,
		.options = OPT(ENTRIES) | OPT(BYTES) | OPT(BEST_PRIORITY) | OPT(RESET),
	}, {
		.group = "queue", .name = "seal", .operands = "NAME",
		.summary = "Refuse pushes, so that consumers end once it is empty",
		.example = "kshelf queue seal jobs",
		.run = queue_seal, .min_operands = 1, .max_operands = 1,
	}, {
		.group = "queue", .name = "unseal", .operands = "NAME",
		.summary = "Accept pushes again",
		.example = "kshelf queue unseal jobs",
		.run = queue_unseal, .min_operands = 1, .max_operands = 1,
	}, {
		.group = "queue", .name = "flush", .operands = "NAME",
		.summary = "Drop all entries but the reserved",
		.example = "kshelf queue flush jobs --dead",
		.run = queue_flush, .min_operands = 1, .max_operands = 1,
		.options = OPT(DEAD) | OPT(JSON),
	}, {
		.group = "cache", .name = "create", .operands = "NAME",
		.summary = "Create a cache, unless it exists",
		.example = "kshelf cache create pages --max-bytes 256MiB",
		.run = cache_create, .min_operands = 1, .max_operands = 1,
		.options = CREATION,
	}, {
		.group = "cache", .name = "set", .operands = "NAME KEY VALUE|--stdin --ttl D",
		.summary = "Store a value",
		.example = "kshelf cache set locks backup \"$$\" --ttl 10m --if-absent",
		.run = cache_set, .min_operands = 2, .max_operands = 3,
		.options = OPT(STDIN) | OPT(IF_ABSENT) | OPT(IF_PRESENT) | OPT(IF_VERSION) |
			   OPT(KEEP_TTL) | OPT(JSON),
		.required = OPT(TTL),
	}, {
		.group = "cache", .name = "get", .operands = "NAME KEY...",
		.summary = "Print values",
		.details = "--ttl also gives the keys a new TTL. The status is 1 if any is absent.",
		.example = "kshelf cache get pages /index.html /about.html --json",
		.run = cache_get, .min_operands = 2, .max_operands = INT_MAX,
		.options = OPT(TTL) | VALUES,
	}, {
		.group = "cache", .name = "delete", .operands = "NAME KEY...",
		.summary = "Remove keys",
		.details = "The status is 1 if any was absent.",
		.example = "kshelf cache delete pages /index.html",
		.run = cache_delete, .min_operands = 2, .max_operands = INT_MAX,
		.options = OPT(IF_VERSION),
	}, {
		.group = "cache", .name = "ttl", .operands = "NAME KEY",
		.summary = "Print the seconds that a key has left",
		.example = "kshelf cache ttl locks backup",
		.run = cache_ttl, .min_operands = 2, .max_operands = 2,
		.options = OPT(JSON),
	}, {
		.group = "cache", .name = "touch", .operands = "NAME KEY --ttl D",
		.summary = "Give a key a new TTL",
		.example = "kshelf cache touch locks backup --ttl 10m",
		.run = cache_touch, .min_operands = 2, .max_operands = 2,
		.options = OPT(IF_VERSION), .required = OPT(TTL),
	}, {
		.group = "cache", .name = "incr", .operands = "NAME KEY --ttl D",
		.summary = "Add to a counter and print the sum",
		.details = "An absent key starts at 0, and only then does the TTL apply.",
		.example = "[ \"$(kshelf cache incr limits \"$USER\" --ttl 1m)\" -le 100 ]",
		.run = cache_incr, .min_operands = 2, .max_operands = 2,
		.options = OPT(BY) | OPT(JSON), .required = OPT(TTL),
	}, {
		.group = "cache", .name = "memo", .operands = "NAME KEY --ttl D -- COMMAND...",
		.summary = "Run a command once for all callers, and cache its output",
		.details = "The others wait for it, for ever unless --wait is given.\n"
			   "The status is COMMAND's, or 125 to 127 for an error of memo's own.",
		.example = "kshelf cache memo pages usage --ttl 5m -- du -s /srv",
		.run = cache_memo, .min_operands = 2, .max_operands = 2, .runs_program = true,
		.failure_status = STATUS_OWN_ERROR,
		.options = OPT(WAIT) | OPT(LEASE), .required = OPT(TTL),
	}, {
		.group = "cache", .name = "load", .operands = "NAME",
		.summary = "Store the JSON Lines of standard input",
		.details = "Each object has a key, a value and, unless --ttl is given, a ttl.",
		.example = "kshelf cache list old --json | kshelf cache load pages",
		.run = cache_load, .min_operands = 1, .max_operands = 1,
		.options = OPT(TTL),
	}, {
		.group = "cache", .name = "list", .operands = "NAME",
		.summary = "List entries by key",
		.example = "kshelf cache list pages --prefix /blog/ -n -o KEY",
		.run = cache_list, .min_operands = 1, .max_operands = 1,
		.options = OPT(PREFIX) | TABLE,
		.columns = "key,version,ttl,size,value",
	}, {
		.group = "cache", .name = "flush", .operands = "NAME",
		.summary = "Drop all entries",
		.example = "kshelf cache flush pages",
		.run = cache_flush, .min_operands = 1, .max_operands = 1,
		.options = OPT(JSON),
	}, {
		.name = "ls", .operands = "",
		.summary = "List your queues and caches",
		.details = "--all lists every object that you may open.",
		.example = "kshelf ls --all -o OWNER,NAME,KIND",
		.run = list_objects,
		.options = OPT(ALL) | TABLE,
		.columns = OBJECT_COLUMNS,
	}, {
		.name = "stat", .operands = "NAME",
		.summary = "Show an object's settings and counters",
		.example = "kshelf stat jobs -n -o READY",
		.run = stat_object, .min_operands = 1, .max_operands = 1,
		.options = TABLE,
		.columns = OBJECT_COLUMNS ",max_attempts,sealed,ready,delayed,reserved,dead,"
			   "high_water,next_age,waiting_consumers,waiting_pushers,pushed,popped,"
			   "acked,displaced,cancelled,expired,flushed,refused_full,refused_quota,"
			   "redelivered,quota_entries,quota_bytes,best_priority,claims,hits,misses,"
			   "sets,deletes,evicted,refused",
	}, {
		.name = "config", .operands = "NAME OPTION...",
		.summary = "Change an object's limits, mode or group",
		.example = "kshelf config jobs --capacity 5000 --group staff --mode 660",
		.run = configure_object, .min_operands = 1, .max_operands = 1,
		.options = SETTINGS | OPT(MAX_ATTEMPTS),
	}, {
		.name = "rm", .operands = "NAME",
		.summary = "Remove a cache or an empty queue",
		.example = "kshelf rm jobs --force",
		.run = remove_object, .min_operands = 1, .max_operands = 1,
		.options = OPT(FORCE),
	}, {
		.name = "dump", .operands = "NAME|--all",
		.summary = "Write objects and their entries as JSON Lines",
		.details = "--all is your own objects, or for root everyone's.",
		.example = "kshelf dump --all --remove >kshelf.dump",
		.run = dump_objects, .max_operands = 1,
		.options = OPT(ALL) | OPT(REMOVE) | OPT(JSON),
	}, {
		.name = "restore", .operands = "",
		.summary = "Create the objects of the dump on standard input",
		.details = "It restores all of them or none.",
		.example = "kshelf restore <kshelf.dump",
		.run = restore_objects,
	}, {
		.name = "version", .operands = "",
		.summary = "Show the versions of this tool and of the module",
		.example = "kshelf version --json",
		.run = show_version,
		.options = OPT(JSON),
	}, {
		.name = NULL,
	},
};
