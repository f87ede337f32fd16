// SPDX-License-Identifier: GPL-2.0-only
/* The rows of a full run, and what a row's name means. */
#include <fnmatch.h>

#include "bench.h"

const struct listed_row listed_rows[] = {
	{ "headline", "ioctl/empty" },
	{ "headline", "push+pop/kshelf" },
	{ "headline", "push+pop/mq" },
	{ "headline", "push+pop/redis" },
	{ "headline", "push+pop/kshelf/batch=64" },
	{ "headline", "push+pop/redis/batch=64" },
	{ "headline", "get/kshelf" },
	{ "headline", "get/ioctl" },
	{ "headline", "get/bpf" },
	{ "headline", "get/lmdb" },
	{ "headline", "get/memcached" },
	{ "headline", "get/redis" },
	{ "headline", "get/kshelf/batch=64" },
	{ "headline", "get/lmdb/batch=64" },
	{ "headline", "get/memcached/batch=64" },
	{ "headline", "get/redis/batch=64" },
	{ "headline", "set/kshelf" },
	{ "headline", "set/bpf" },
	{ "headline", "set/lmdb" },
	{ "headline", "set/memcached" },
	{ "headline", "set/redis" },
	{ "headline", "set/kshelf/batch=64" },
	{ "headline", "set/bpf/batch=64" },
	{ "headline", "set/lmdb/batch=64" },
	{ "headline", "set/memcached/batch=64" },
	{ "headline", "set/redis/batch=64" },
	{ "headline", "fill/kshelf" },
	{ "headline", "fill/bpf" },
	{ "headline", "evict/kshelf" },
	{ "headline", "evict/bpf" },

	{ "jobs", "job/kshelf" },
	{ "jobs", "job/beanstalkd" },
	{ "jobs", "job/redis-list" },
	{ "jobs", "job-piped/kshelf" },
	{ "jobs", "job-piped/beanstalkd" },
	{ "jobs", "job-piped/redis-list" },
	{ "jobs", "job-piped/kshelf/batch=64" },
	{ "jobs", "job-piped/beanstalkd/batch=64" },
	{ "jobs", "job-piped/redis-list/batch=64" },
	{ "jobs", "handover/kshelf" },
	{ "jobs", "handover/mq" },

	{ "sizes", "push+pop/kshelf/value=8" },
	{ "sizes", "push+pop/mq/value=8" },
	{ "sizes", "push+pop/kshelf/value=200" },
	{ "sizes", "push+pop/mq/value=200" },
	{ "sizes", "push+pop/kshelf/value=1024" },
	{ "sizes", "push+pop/mq/value=1024" },
	{ "sizes", "push+pop/kshelf/value=16384" },
	{ "sizes", "push+pop/mq/value=16384" },
	{ "sizes", "push+pop/kshelf/value=1048576,entries=16" },
	{ "sizes", "push+pop/mq/value=1048576,entries=16" },
	{ "sizes", "get/kshelf/value=8" },
	{ "sizes", "get/bpf/value=8" },
	{ "sizes", "get/kshelf/key=36,value=224" },
	{ "sizes", "get/bpf/key=36,value=224" },
	{ "sizes", "get/lmdb/key=36,value=224" },
	{ "sizes", "get/kshelf/value=16384,entries=1000" },
	{ "sizes", "get/ioctl/value=16384,entries=1000" },
	{ "sizes", "get/bpf/value=16384,entries=1000" },
	{ "sizes", "get/lmdb/value=16384,entries=1000" },
	{ "sizes", "get/kshelf/value=1048576,entries=16" },
	{ "sizes", "get/lmdb/value=1048576,entries=16" },
	{ "sizes", "get/memcached/value=1048576,entries=16" },
	{ "sizes", "set/kshelf/value=8" },
	{ "sizes", "set/bpf/value=8" },
	{ "sizes", "set/kshelf/key=36,value=224" },
	{ "sizes", "set/bpf/key=36,value=224" },
	{ "sizes", "set/kshelf/value=4096,entries=800" },
	{ "sizes", "set/kshelf/value=4096,entries=800,mib=4" },
	{ "sizes", "set/kshelf/value=16384,entries=1000" },
	{ "sizes", "set/bpf/value=16384,entries=1000" },
	{ "sizes", "set/lmdb/value=16384,entries=1000" },
	{ "sizes", "set/kshelf/value=1048576,entries=16" },
	{ "sizes", "set/lmdb/value=1048576,entries=16" },
	{ "sizes", "set/memcached/value=1048576,entries=16" },

	{ "shapes", "push+pop/kshelf/entries=0,burst=1000" },
	{ "shapes", "push+pop/mq/entries=0,burst=1000" },
	{ "shapes", "push+pop/kshelf/entries=0,burst=20000" },
	{ "shapes", "push+pop/mq/entries=0,burst=20000" },
	{ "shapes", "push+pop/kshelf/entries=0,burst=20000,batch=64" },
	{ "shapes", "push+pop/kshelf/priorities=1" },
	{ "shapes", "push+pop/mq/priorities=1" },
	{ "shapes", "push+pop/kshelf/priorities=0" },
	{ "shapes", "push+pop/redis/priorities=0" },
	{ "shapes", "push+pop/kshelf/priorities=0,batch=64" },
	{ "shapes", "set/kshelf/zipf=1" },
	{ "shapes", "set/bpf/zipf=1" },

	{ "window", "get/kshelf/entries=1000000,zipf=1,sets=5" },
	{ "window", "get/lmdb/entries=1000000,zipf=1,sets=5" },
	{ "window", "get/kshelf/entries=1000000" },
	{ "window", "get/ioctl/entries=1000000" },
	{ "window", "get/lmdb/entries=1000000" },
	{ "window", "get/kshelf/value=2000,entries=10000" },
	{ "window", "get/ioctl/value=2000,entries=10000" },
	{ "window", "get/kshelf/sets=50" },
	{ "window", "get/ioctl/sets=50" },

	{ "scale", "push+pop/kshelf/entries=100" },
	{ "scale", "push+pop/kshelf/entries=1000000" },
	{ "scale", "push+pop/kshelf/priorities=0,entries=1000000" },
	{ "scale", "get/kshelf/entries=1000" },
	{ "scale", "set/kshelf/entries=1000" },
	{ "scale", "set/kshelf/entries=1000000" },

	{ "cpus", "get/kshelf/cpus=2" },
	{ "cpus", "get/ioctl/cpus=2" },
	{ "cpus", "get/bpf/cpus=2" },
	{ "cpus", "set/kshelf/cpus=2" },
	{ "cpus", "set/bpf/cpus=2" },
	{ "cpus", "handover/kshelf/cpus=2" },
	{ "cpus", "handover/mq/cpus=2" },

	{ "waiters", "pop-blocked/kshelf" },
	{ "waiters", "pop-blocked/kshelf/waiters=5000" },
	{ "waiters", "work-idle/command" },
	{ "waiters", "work-idle/command/waiters=200" },

	{ "operations", "peek/kshelf" },
	{ "operations", "push-refused/kshelf" },
	{ "operations", "push-displacing/kshelf" },
	{ "operations", "push+cancel/kshelf" },
	{ "operations", "push-delayed+cancel/kshelf" },
	{ "operations", "push-unique+merge+cancel/kshelf" },
	{ "operations", "job-with-result/kshelf" },
	{ "operations", "reprioritize/kshelf" },
	{ "operations", "reserve+release/kshelf" },
	{ "operations", "extend-lease/kshelf" },
	{ "operations", "reserve+release+retry/kshelf" },
	{ "operations", "seal+unseal/kshelf" },
	{ "operations", "quota/kshelf" },
	{ "operations", "configure/kshelf" },
	{ "operations", "queue-stats/kshelf" },
	{ "operations", "queue-list/kshelf" },
	{ "operations", "queue-flush/kshelf" },
	{ "operations", "create+close/kshelf" },
	{ "operations", "get-miss/kshelf" },
	{ "operations", "get+set-if-version/kshelf" },
	{ "operations", "set+delete/kshelf" },
	{ "operations", "touch/kshelf" },
	{ "operations", "get-touch/kshelf" },
	{ "operations", "incr/kshelf" },
	{ "operations", "claim+fill+delete/kshelf" },
	{ "operations", "claim+extend+abandon/kshelf" },
	{ "operations", "cache-stats/kshelf" },
	{ "operations", "cache-list/kshelf" },
	{ "operations", "cache-flush/kshelf" },

	{ "kernel", "push+pop/kernel" },
	{ "kernel", "get/kernel" },
	{ "kernel", "set/kernel" },
	{ "kernel", "set+delete/kernel" },
	{ "kernel", "incr/kernel" },

	{ "command", "start/command" },
	{ "command", "push/command" },
	{ "command", "push/redis-cli" },
	{ "command", "pop/command" },
	{ "command", "peek/command" },
	{ "command", "stat/command" },
	{ "command", "set/command" },
	{ "command", "get/command" },
	{ "command", "get/redis-cli" },
	{ "command", "touch/command" },
	{ "command", "delete/command" },
	{ "command", "incr/command" },
	{ "command", "memo-hit/command" },
	{ "command", "push-lines/command/entries=200000" },
	{ "command", "push-lines/redis-cli/entries=200000" },
	{ "command", "push-jsonl/command/entries=10000" },
	{ "command", "pop-all/command/entries=10000" },
	{ "command", "queue-list/command/entries=10000" },
	{ "command", "load/command/entries=10000" },
	{ "command", "cache-list/command/entries=10000" },
	{ "command", "work/command/entries=200" },
	{ "command", "work/xargs/entries=200" },
	{ "command", "work-printing/command/entries=200" },
	{ "command", "work-printing/xargs/entries=200" },

	{ "dump", "dump/command/entries=30000" },
	{ "dump", "dump/redis-cli/entries=30000" },
	{ "dump", "restore/command/entries=30000" },
	{ "dump", "restore/redis-cli/entries=30000" },
	{ "dump", "queue-dump/command/entries=30000" },
	{ "dump", "queue-restore/command/entries=30000" },
	{ "dump", "dump-caches/command" },
	{ "dump", "restore-caches/command" },

	{ "python", "python-get/kshelf" },
	{ "python", "python-get/redis" },
	{ "python", "python-get/diskcache" },
	{ "python", "python-set/kshelf" },
	{ "python", "python-set/redis" },
	{ "python", "python-set/diskcache" },
	{ "python", "python-push+pop/kshelf" },
	{ "python", "python-push+pop/simplequeue" },

	{ "memory", "memory/kshelf/entries=1000000" },
	{ "memory", "memory/memcached/entries=1000000" },
	{ "memory", "memory/redis/entries=1000000" },
	{ "memory", "memory/kshelf/key=36,value=224,entries=1000000" },
	{ "memory", "memory/memcached/key=36,value=224,entries=1000000" },
	{ "memory", "memory/redis/key=36,value=224,entries=1000000" },
	{ "memory", "memory-full/queue/value=8" },
	{ "memory", "memory-full/queue/value=64" },
	{ "memory", "memory-full/queue/value=224" },
	{ "memory", "memory-full/queue/value=1000" },
	{ "memory", "memory-full/queue/value=2100" },
	{ "memory", "memory-full/queue/value=5000" },
	{ "memory", "memory-full/queue/value=70000" },
	{ "memory", "memory-full/cache/value=8" },
	{ "memory", "memory-full/cache/value=64" },
	{ "memory", "memory-full/cache/value=224" },
	{ "memory", "memory-full/cache/value=1000" },
	{ "memory", "memory-full/cache/value=2100" },
	{ "memory", "memory-full/cache/value=5000" },
	{ "memory", "memory-full/cache/value=70000" },
	{ "memory", "memory-full/queue/priorities=0" },
	{ "memory", "memory-empty/queue/entries=4000" },
	{ "memory", "memory-empty/cache/entries=4000" },
	{ 0 },
};

static void parse_setting(struct row *row, char *text)
{
	const struct {
		const char *name;
		size_t *field, min, max;
	} settings[] = {
		{ "batch", &row->batch, 1, KSHELF_MAX_BATCH },
		{ "burst", &row->burst, 1, 1000000 },
		{ "entries", &row->entries, 0, 10000000 },
		{ "key", &row->key, 9, 250 },
		{ "value", &row->value, 8, KSHELF_MAX_VALUE },
		{ "priorities", &row->priorities, 0, 32768 },
		{ "zipf", &row->zipf, 0, 1 },
		{ "sets", &row->sets, 0, 100 },
		{ "mib", &row->mib, 1, 65536 },
		{ "waiters", &row->waiters, 1, 100000 },
		{ "cpus", &row->cpus, 1, 1024 },
	};
	const char *name = strsep(&text, "=");

	for (size_t i = 0; text && i < ARRAY_SIZE(settings); i++) {
		char *end;
		size_t number = strtoul(text, &end, 10);

		if (strcmp(name, settings[i].name) != 0)
			continue;
		if (end == text || *end || number < settings[i].min || number > settings[i].max)
			errx(1, "%s is from %zu to %zu", name, settings[i].min, settings[i].max);
		*settings[i].field = number;
		return;
	}
	errx(1, "'%s' is not SETTING=NUMBER; see --help", name);
}

void parse_row(const char *name, struct row *row)
{
	char settings[256] = "", *rest = settings;

	*row = (struct row){
		.name = name, .batch = 1, .burst = 1, .entries = 1000, .key = 16, .value = 64,
		.priorities = 32, .waiters = 1, .cpus = 1,
	};
	if (sscanf(name, "%31[^/]/%31[^/]/%255s", row->load, row->peer, settings) < 2)
		errx(1, "'%s' matches no row and is not LOAD/PEER; see --list", name);
	row->evicts = !strcmp(row->load, "evict");
	if (!fnmatch("@(get|set|fill|evict)", row->load, FNM_EXTMATCH))
		row->entries = 50000;
	/* A list has no priorities. */
	if (!strcmp(row->peer, "redis-list"))
		row->priorities = 1;
	while (rest && *rest)
		parse_setting(row, strsep(&rest, ","));
	row->burst = roundup(row->burst, row->batch);
}
