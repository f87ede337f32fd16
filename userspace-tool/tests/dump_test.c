// SPDX-License-Identifier: GPL-2.0-only
/*
 * The command's dump and restore, killed and starved while clients write. Every write that was
 * acknowledged must survive, and no client may ever see part of an object. --full takes 100 MiB.
 *
 * vm-kernels: 6.12 custom
 * vm-run: --disk 512M
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "support/objects.h"

#define KIB		1024UL
#define MIB		(KIB * KIB)
#define CGROUP		"/sys/fs/cgroup/kshelf-dump"
#define DUMP_FILE	"/disk/kshelf.dump"
#define MESSAGES	"messages"
#define VALUE_SIZE	(2 * KIB)
#define MAX_BYTES	(512 * MIB)
#define MODE		0640

#define KSHELF(...)	((const char *[]){ "kshelf", __VA_ARGS__, NULL })
#define DUMP(path)	KSHELF("dump", "--all", "--remove", "--file", path)
#define RESTORE		KSHELF("restore", "--skip-existing", DUMP_FILE)

static struct scale {
	size_t killed_bytes;
	unsigned int rounds;
	size_t capped_bytes;
	size_t cap;
} scale = { 256 * KIB, 8, 8 * MIB, 6 * MIB };

static const struct scale full_scale = { 4 * MIB, 100, 100 * MIB, 16 * MIB };

/* The one writer of an object. Its writes are numbered from 0. */
struct client {
	const char *name;
	unsigned int kind;
	pid_t pid;
	_Atomic uint64_t acknowledged;
	_Atomic bool stop;
};

#define NR_CLIENTS	2
static struct client *clients;

/* Every other one is text, and the rest need base64. */
static const char *value_of(uint64_t number)
{
	static char value[VALUE_SIZE];

	memset(value, number % 2 ? 0xff : 'x', sizeof(value));
	value[sprintf(value, "%llu", (unsigned long long)number)] = ' ';
	return value;
}

static int write_next(struct client *client, struct kshelf_object *object)
{
	uint64_t id, number = client->acknowledged;
	int ret;

	if (client->kind == KSHELF_QUEUE) {
		ret = kshelf_queue_push(kshelf_as_queue(object), 0, value_of(number), VALUE_SIZE,
					&id);
		expect_true(ret || id == number + 1);
	} else {
		ret = kshelf_cache_set(kshelf_as_cache(object), &number, sizeof(number),
				       value_of(number), VALUE_SIZE, KSHELF_FOREVER);
	}
	if (ret != -EIDRM)
		expect(ret, 0);
	client->acknowledged += !ret;
	return ret;
}

/* NULL while there is no such object. One that can be opened must be whole. */
static struct kshelf_object *open_whole(const struct client *client)
{
	struct kshelf_open request = { .kind = client->kind, .rights = READ_WRITE };
	struct kshelf_description description = { 0 };
	struct kshelf_queue_stats queue = { 0 };
	struct kshelf_cache_stats cache = { 0 };
	struct kshelf_object *object;
	int ret = kshelf_open_ex(client->name, &request, &object);

	if (ret == -ENOENT || ret == -EIDRM)
		return NULL;
	expect(ret, 0);
	ret = kshelf_describe(object, &description) ?:
	      client->kind == KSHELF_QUEUE ? kshelf_queue_stats(kshelf_as_queue(object), &queue) :
					     kshelf_cache_stats(kshelf_as_cache(object), &cache);
	if (ret == -EIDRM) {
		kshelf_close(object);
		return NULL;
	}
	expect(ret, 0);
	expect(client->kind == KSHELF_QUEUE ? queue.entries : cache.entries, client->acknowledged);
	expect(description.config.max_bytes, MAX_BYTES);
	expect(description.config.mode, MODE);
	expect(description.config.when_full,
	       client->kind == KSHELF_QUEUE ? KSHELF_KEEP_BEST : KSHELF_MAKE_ROOM);
	return object;
}

static void keep_writing(struct client *client)
{
	struct kshelf_object *object = NULL;

	while (!client->stop) {
		object = object ?: open_whole(client);
		if (object && write_next(client, object)) {
			kshelf_close(object);
			object = NULL;
		}
		sleep_ns(10 * KSHELF_MSEC);
	}
}

static void start_clients(size_t bytes)
{
	/* The full sizes take longer than any other test may. */
	if (scale.rounds == full_scale.rounds)
		alarm(0);
	unlink(DUMP_FILE);
	clients = new_pages(NR_CLIENTS * sizeof(*clients));
	clients[0] = (struct client){ .name = "jobs", .kind = KSHELF_QUEUE };
	clients[1] = (struct client){ .name = "keys", .kind = KSHELF_CACHE };
	for (struct client *client = clients; client < clients + NR_CLIENTS; client++) {
		struct kshelf_open request = {
			.flags = KSHELF_OPEN_CREATE, .kind = client->kind, .rights = READ_WRITE,
			.config = { .fields = KSHELF_SET_MAX_BYTES | KSHELF_SET_MODE,
				    .max_bytes = MAX_BYTES, .mode = MODE },
		};
		struct kshelf_object *object;
		pid_t child;

		expect(kshelf_open_ex(client->name, &request, &object), 0);
		while (client->acknowledged * VALUE_SIZE < bytes / NR_CLIENTS)
			expect(write_next(client, object), 0);
		kshelf_close(object);
		in_child(child)
			keep_writing(client);
		client->pid = child;
	}
}

/* Which takes objects that exist, are whole and are not frozen. */
static void expect_progress(void)
{
	for (struct client *client = clients; client < clients + NR_CLIENTS; client++) {
		uint64_t before = client->acknowledged;

		await(client->acknowledged > before + 1);
	}
}

static void expect_every_write(struct client *client)
{
	static char value[VALUE_SIZE];
	struct kshelf_object *object = open_whole(client);

	expect_true(object);
	for (uint64_t number = 0; number < client->acknowledged; number++) {
		expect(client->kind == KSHELF_QUEUE ?
			       kshelf_queue_pop(kshelf_as_queue(object), value, sizeof(value), 0) :
			       kshelf_cache_get(kshelf_as_cache(object), &number, sizeof(number),
						value, sizeof(value)),
		       VALUE_SIZE);
		expect_bytes(value, value_of(number), VALUE_SIZE);
	}
	kshelf_close(object);
}

static void stop_clients(void)
{
	expect_progress();
	for (struct client *client = clients; client < clients + NR_CLIENTS; client++) {
		client->stop = true;
		join(client->pid);
		expect_every_write(client);
	}
	unlink(DUMP_FILE);
}

struct run {
	/* How to run it */
	uint64_t kill_after_ns;		/* 0 is never */
	bool capped;
	/* How it went */
	uint64_t took_ns;
	size_t peak_bytes;
};

/* Returns the exit status, or minus the signal. */
static int run_command(const char *const *argv, struct run *run)
{
	uint64_t start = now_ns();
	pid_t child = fork();
	struct rusage usage;
	int status;

	if (!child) {
		if (run->capped)
			write_file(CGROUP "/cgroup.procs", "0");
		dup2(open(MESSAGES, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
		execvp(argv[0], (char *const *)argv);
		_exit(127);
	}
	expect_true(child > 0);
	if (run->kill_after_ns) {
		sleep_ns(run->kill_after_ns);
		kill(child, SIGKILL);
	}
	expect(wait4(child, &status, 0, &usage), child);
	run->took_ns = now_ns() - start;
	run->peak_bytes = usage.ru_maxrss * KIB;
	set_case("after kshelf %s said '%s'", argv[1], read_file(MESSAGES));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Runs it for a random part of the time that it last took, or a little longer. */
static bool killed_in(const char *const *argv, const struct run *whole)
{
	double part = 1.2 * drand48();
	struct run run = { .kill_after_ns = 1 + (uint64_t)(part * (double)whole->took_ns) };
	int status = run_command(argv, &run);

	expect_true(!status || status == -SIGKILL);
	return status;
}

static void kills_at_random_points_lose_nothing(void **state)
{
	unsigned int dumps_killed = 0, restores_killed = 0;
	struct run dump = { 0 }, restore = { 0 };

	start_clients(scale.killed_bytes);
	srand48(1);
	expect(run_command(DUMP(DUMP_FILE), &dump), 0);
	expect(run_command(RESTORE, &restore), 0);
	for (unsigned int round = 0; round < scale.rounds; round++) {
		expect_progress();
		expect(unlink(DUMP_FILE), 0);
		dumps_killed += killed_in(DUMP(DUMP_FILE), &dump);
		if (access(DUMP_FILE, F_OK)) {
			expect_progress();
			expect(run_command(DUMP(DUMP_FILE), &dump), 0);
		}
		restores_killed += killed_in(RESTORE, &restore);
		expect(run_command(RESTORE, &(struct run){ 0 }), 0);
	}
	printf("killed %u dumps and %u restores\n", dumps_killed, restores_killed);
	expect_true(dumps_killed && restores_killed);
	stop_clients();
}

static void a_full_disk_leaves_no_file_and_the_clients_go_on(void **state)
{
	int filler = open("/disk", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	struct statvfs disk;

	start_clients(scale.killed_bytes);
	expect(fstatvfs(filler, &disk), 0);
	/* Half of the dump fits. */
	expect(fallocate(filler, 0, 0,
			 (off_t)(disk.f_bavail * disk.f_frsize - scale.killed_bytes / 2)), 0);
	expect(run_command(DUMP(DUMP_FILE), &(struct run){ 0 }), 2);
	expect_true(strstr(read_file(MESSAGES), "No space left on device; nothing was removed"));
	expect(result_of(access(DUMP_FILE, F_OK)), -ENOENT);
	close(filler);
	stop_clients();
}

static void a_memory_cap_loses_nothing(void **state)
{
	struct run capped = { .capped = true }, free_run = { 0 };
	struct stat file;

	start_clients(scale.capped_bytes);
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	expect(mkdir(CGROUP, 0700), 0);
	write_file(CGROUP "/memory.max", "%zu", scale.cap);

	expect(run_command(DUMP(DUMP_FILE), &capped), 0);
	expect(stat(DUMP_FILE, &file), 0);
	expect_true((size_t)file.st_size > scale.capped_bytes);

	/* The objects themselves do not fit the cgroup that would pay for them. */
	expect(run_command(RESTORE, &capped), 2);
	expect_true(strstr(read_file(MESSAGES), "cgroup"));
	expect_text(visible_names(), "");

	expect(run_command(RESTORE, &free_run), 0);
	printf("restored %zu MiB in %zu KiB\n", file.st_size / MIB, free_run.peak_bytes / KIB);
	expect_within(free_run.peak_bytes, 1, scale.cap);

	/* With nothing to build, the cap is enough to read and check the whole file. */
	expect(run_command(RESTORE, &capped), 0);
	expect(rmdir(CGROUP), 0);
	stop_clients();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(kills_at_random_points_lose_nothing),
		TEST(a_full_disk_leaves_no_file_and_the_clients_go_on),
		TEST(a_memory_cap_loses_nothing),
	};

	if (argc > 1 && !strcmp(argv[1], "--full"))
		scale = full_scale;
	return RUN_SUITE(tests);
}
