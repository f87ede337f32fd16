// SPDX-License-Identifier: GPL-2.0-only
/* The kshelf command beside redis-cli and xargs. A run's cost includes starting its process. */
#include <wordexp.h>

#include "../peers/peer.h"

/*
 * Only @run is timed, and no shell starts it. It reads the file `in` and writes
 * `out`. The others are shell scripts. $Q and $C name a new queue and a new
 * cache, $V is a value, and $N the row's entries.
 */
struct command {
	const char *load;
	const char *peer;
	const char *before;
	const char *run;
	const char *check;
	/* For one that handles $N records in a run: prints each. */
	void (*print_record)(FILE *in, size_t number);
};

static const struct row *row;
static const struct command *command;
static wordexp_t words;

static void print_line(FILE *in, size_t number)
{
	fwrite_unlocked(value_of(number), 1, row->value, in);
	putc_unlocked('\n', in);
}

static void print_json(FILE *in, size_t number)
{
	fprintf(in, "{\"priority\":%zu,\"value\":\"%.*s\"}\n", number % 32, (int)row->value,
		value_of(number));
}

static void print_json_with_key(FILE *in, size_t number)
{
	fprintf(in, "{\"key\":\"%0*zu\",\"value\":\"%.*s\"}\n", (int)row->key, number,
		(int)row->value, value_of(number));
}

static void print_set(FILE *in, size_t number)
{
	fprintf(in, "SETEX %0*zu %d %.*s\r\n", (int)row->key, number, TTL_SECONDS, (int)row->value,
		value_of(number));
}

/* In Redis's own protocol, which spares both ends any other parsing. Members must differ. */
static void print_zadd(FILE *in, size_t number)
{
	static char head[64];
	char serial[8];

	if (!head[0])
		snprintf(head, sizeof(head), "*4\r\n$4\r\nZADD\r\n$1\r\nq\r\n$1\r\n0\r\n$%zu\r\n",
			 row->value);
	write_key(serial, sizeof(serial), 10000000 + number);
	fputs_unlocked(head, in);
	fwrite_unlocked(serial, 1, sizeof(serial), in);
	fwrite_unlocked(value_of(number), 1, row->value - sizeof(serial), in);
	fputs_unlocked("\r\n", in);
}

#define REDIS		"redis-cli -s " SOCKET_PATH
#define PUSH		"kshelf queue push $Q $V"
#define PUSH_LINES	"kshelf queue push $Q --lines"
#define SET		"kshelf cache set $C key $V --ttl 1h"
#define LOAD		"kshelf cache load $C --ttl 1h"
#define WORK		"kshelf queue work $Q -j 2 --drain --arg -- "
#define XARGS		"xargs -P 2 -n 1 "
#define TAKE_OUT(object)	" <in && kshelf dump " object " >in && kshelf rm --force " object
#define PRINTS_VALUE	"read -r value <out; [ \"$value\" = $V ]"
#define PRINTS_N_LINES	"[ $(wc -l <out) = $N ]"
#define PRINTS_A_DUMP	"[ $(wc -l <out) -gt $N ]"
#define HAS(object, field, number) \
	"kshelf stat " object " --json | grep -Eq \"\\\"" field "\\\": ?" number "[,}]\""

static const struct command commands[] = {
	{ "start", "command", NULL, "kshelf version", "[ -s out ]", NULL },
	{ "push", "command", NULL, PUSH, "kshelf queue pop $Q >out && " PRINTS_VALUE, NULL },
	{ "push", "redis-cli", NULL, REDIS " ZADD q 0 $V", REDIS " DEL q | grep -qx 1", NULL },
	{ "pop", "command", PUSH, "kshelf queue pop $Q", PRINTS_VALUE, NULL },
	{ "peek", "command", PUSH, "kshelf queue peek $Q", PRINTS_VALUE, NULL },
	{ "stat", "command", NULL, "kshelf stat $Q", "[ -s out ]", NULL },
	{ "set", "command", NULL, SET, "kshelf cache get $C key >out && " PRINTS_VALUE, NULL },
	{ "get", "command", SET, "kshelf cache get $C key", PRINTS_VALUE, NULL },
	{ "get", "redis-cli", REDIS " SET key $V", REDIS " GET key", PRINTS_VALUE, NULL },
	{ "touch", "command", SET, "kshelf cache touch $C key --ttl 2h", NULL, NULL },
	{ "delete", "command", SET, "kshelf cache delete $C key", NULL, NULL },
	{ "incr", "command", NULL, "kshelf cache incr $C n --ttl 1h", "grep -q [1-9] out", NULL },
	{ "memo-hit", "command", SET, "kshelf cache memo $C key --ttl 1h -- false", PRINTS_VALUE,
	  NULL },
	{ "push-lines", "command", NULL, PUSH_LINES, HAS("$Q", "entries", "$N"), print_line },
	{ "push-lines", "redis-cli", NULL, REDIS " --pipe", "[ $(" REDIS " ZCARD q) = $N ]",
	  print_zadd },
	{ "push-jsonl", "command", NULL, "kshelf queue push $Q --jsonl", HAS("$Q", "entries", "$N"),
	  print_json },
	{ "pop-all", "command", PUSH_LINES " <in", "kshelf queue pop $Q --all", "cmp in out",
	  print_line },
	{ "queue-list", "command", PUSH_LINES " <in", "kshelf queue list $Q --json", PRINTS_N_LINES,
	  print_line },
	{ "work", "command", PUSH_LINES " <in", WORK "true", HAS("$Q", "acked", "$N"), print_line },
	{ "work", "xargs", NULL, XARGS "true", NULL, print_line },
	{ "work-printing", "command", PUSH_LINES " <in", WORK "echo", PRINTS_N_LINES, print_line },
	{ "work-printing", "xargs", NULL, XARGS "echo", PRINTS_N_LINES, print_line },
	{ "queue-dump", "command", PUSH_LINES " <in", "kshelf dump $Q", PRINTS_A_DUMP, print_line },
	{ "queue-restore", "command", PUSH_LINES TAKE_OUT("$Q"), "kshelf restore",
	  HAS("$Q", "entries", "$N"), print_line },
	{ "dump", "command", LOAD " <in", "kshelf dump $C", PRINTS_A_DUMP, print_json_with_key },
	{ "dump", "redis-cli", REDIS " --pipe <in", REDIS " SAVE",
	  "[ $(wc -c <dump.rdb) -gt $((N * ${#V})) ]", print_set },
	{ "restore", "command", LOAD TAKE_OUT("$C"), "kshelf restore", HAS("$C", "entries", "$N"),
	  print_json_with_key },
	{ "restore", "redis-cli", REDIS " --pipe <in && " REDIS " SAVE && " REDIS " FLUSHDB",
	  REDIS " DEBUG RELOAD NOSAVE", "[ $(" REDIS " DBSIZE) = $N ]", print_set },
	{ "load", "command", NULL, LOAD, HAS("$C", "entries", "$N"), print_json_with_key },
	{ "cache-list", "command", LOAD " <in", "kshelf cache list $C --json", PRINTS_N_LINES,
	  print_json_with_key },
};

static void run_script(const char *script)
{
	if (script)
		run_program((const char *const[]){ "sh", "-c", script, NULL }, "in", "/dev/null");
}

static void prepare(void)
{
	run_script(command->before);
}

static size_t run(void)
{
	run_program((const char *const *)words.we_wordv, "in", "out");
	return command->print_record ? row->entries : 1;
}

static void check(void)
{
	run_script(command->check);
}

static void write_input(void)
{
	static char buffer[1 << 16];
	FILE *in = fopen("in", "we");

	require(in && !setvbuf(in, buffer, _IOFBF, sizeof(buffer)));
	for (size_t i = 0; command->print_record && i < row->entries; i++)
		command->print_record(in, i);
	require(!ferror(in) && !fclose(in));
}

bool command_load(const struct row *wanted)
{
	char entries[24];

	row = wanted;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i].load, row->load) && !strcmp(commands[i].peer, row->peer))
			command = &commands[i];
	}
	if (!command)
		return false;
	require(row->entries && row->burst == 1 && row->cpus == 1);

	snprintf(entries, sizeof(entries), "%zu", row->entries);
	must_sys(setenv("N", entries, 1));
	must_sys(setenv("V", strndup(value_of(0), MIN(row->value, 1024)), 1));
	if (!strcmp(row->peer, "redis-cli")) {
		start_redis();
	} else {
		kshelf_close(make_object(row, KSHELF_QUEUE, 0));
		kshelf_close(make_object(row, KSHELF_CACHE, 1));
		must_sys(setenv("Q", object_name(0), 1));
		must_sys(setenv("C", object_name(1), 1));
	}
	write_input();
	require(!wordexp(command->run, &words, WRDE_NOCMD | WRDE_UNDEF));
	measure(row, &(struct round){
		.prepare = prepare, .run = run, .check = check, .once = command->print_record,
	});
	return true;
}
