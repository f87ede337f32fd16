// SPDX-License-Identifier: GPL-2.0-only
/* Gets that the library serves from its mapping of a cache differ from others only in speed. */
#include <fcntl.h>
#include <linux/kshelf_window.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>

#include "support/budget.h"
#include "support/window.h"

/* A number, so that it can be incremented, and long enough to be in no mapping by chance. */
#define SECRET		"7391846205173"
#define DAY_NS		((int64_t)(24 * HOUR))

/* These caches are small, and so the rest of a mapping has nothing behind it. */
static bool mapping_shows(const char *text)
{
	size_t size;
	const void *window = find_mapping("r--s", &size);

	return window && memmem(window, MIN(size, MIB), text, strlen(text));
}

/* A handle of its own, which has "k" in its window. */
static struct kshelf_cache *warm_reader(struct kshelf_cache *cache)
{
	struct kshelf_cache *reader = open_cache("memo", KSHELF_READ);

	set(cache, "k", SECRET, HOUR);
	warm(reader, "k", SECRET);
	return reader;
}

static void a_hot_key_is_read_with_no_system_call(void **state)
{
	struct kshelf_cache *reader = warm_reader(new_cache("memo"));
	int saved = dup(kshelf_cache_fd(reader)), served = 0;

	/* A get may now and then ask the kernel, as to set its clock, which then fails. */
	while (served < 1000) {
		expect_true(dup2(STDIN_FILENO, kshelf_cache_fd(reader)) >= 0);
		while (served < 1000 && !strcmp(get(reader, "k"), SECRET))
			served++;
		expect_true(dup2(saved, kshelf_cache_fd(reader)) >= 0);
		warm(reader, "k", SECRET);
	}
}

/* This is what a reader sees of a window that comes and goes while it reads. */
static void nothing_is_believed_without_an_epoch(void **state)
{
	struct kshelf_cache *reader = warm_reader(new_cache("memo"));
	struct kshelf_window *copy = new_pages(MIB);
	size_t size;
	void *window = find_mapping("r--s", &size);
	char *value;

	memcpy(copy, window, MIB);
	value = memmem(copy, MIB, SECRET, strlen(SECRET));
	expect_true(value);
	value[0] = '0';
	copy->epoch = 0;
	expect_true(mremap(copy, MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, window) == window);
	expect_text(get(reader, "k"), SECRET);
}

static void expect_withdrawn(struct kshelf_cache *reader, const char *now)
{
	expect_true(!mapping_shows(SECRET));
	expect_text(get(reader, "k"), now);
}

static void every_write_withdraws_the_value(void **state)
{
	static char large[3 * PAGE];
	const struct {
		struct kshelf_cache_op op;
		const char *then;
	} rows[] = {
		{ CACHE_OP(SET, VALUE("1111111111111"), .ttl_ns = HOUR), "1111111111111" },
		{ CACHE_OP(SET, VALUE("short"), .flags = KSHELF_KEEP_TTL), "short" },
		{ CACHE_OP(SET, .value = KSHELF_PTR(large), .len = sizeof(large), .ttl_ns = HOUR),
		  "EMSGSIZE" },
		{ CACHE_OP(SET, VALUE("gone"), .ttl_ns = 0), "ENOENT" },
		{ CACHE_OP(DELETE), "ENOENT" },
		{ CACHE_OP(TOUCH, .ttl_ns = 0), "ENOENT" },
		{ CACHE_OP(TOUCH, .ttl_ns = 1), "ENOENT" },
		{ CACHE_OP(GET_TOUCH, .ttl_ns = 1), "ENOENT" },
		{ CACHE_OP(INCR, .delta = 1), "7391846205174" },
		{ CACHE_OP(FILL, VALUE("filled"), .ttl_ns = HOUR), "filled" },
	};
	struct kshelf_cache *cache = new_cache("memo"), *reader = warm_reader(cache);
	struct kshelf_io io = { .buf = large, .size = sizeof(large) };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		struct kshelf_cache_op op = rows[i / 2].op;
		struct kshelf_cache_reply reply = { 0 };

		set_case("row %zu, %s", i / 2, i % 2 ? "batched" : "alone");
		set(cache, "k", SECRET, HOUR);
		if (op.code == KSHELF_CACHE_FILL)
			expect(cache_do(cache, &reply, CLAIM, KEY("k"), .flags = KSHELF_CLAIM_FORCE,
					.lease_ns = HOUR), 0);
		warm(reader, "k", SECRET);
		expect_true(mapping_shows(SECRET));
		op.key = KSHELF_PTR("k");
		op.key_len = 1;
		op.token = reply.token;
		if (i % 2)
			expect(kshelf_cache_op_batch(cache, &op, &reply, 1, &io), 1);
		else
			kshelf_cache_op_ex(cache, &op, &reply, &io);
		expect(reply.outcome.error, 0);
		expect_withdrawn(reader, rows[i / 2].then);
	}
}

static void a_flush_an_eviction_and_removal_withdraw_it(void **state)
{
	enum { FLUSH, LOWER_CAPACITY, LOWER_MAX_BYTES, CROWD_OUT, REMOVE, WAYS };

	for (int way = 0; way < WAYS; way++) {
		struct kshelf_cache *cache = new_cache("memo"), *reader = warm_reader(cache);

		set_case("way %d", way);
		expect_true(mapping_shows(SECRET));
		if (way == FLUSH)
			expect(kshelf_flush(object_of(cache), 0, NULL), 0);
		else if (way == LOWER_CAPACITY)
			set_capacity(cache, 0);
		else if (way == LOWER_MAX_BYTES)
			set_max_bytes(cache, 1);
		if (way == CROWD_OUT) {
			set_capacity(cache, 1);
			set(cache, "other", "v", HOUR);
		}
		if (way != REMOVE)
			expect_withdrawn(reader, "ENOENT");
		expect(kshelf_remove(object_of(cache), 0), 0);
		expect_withdrawn(reader, "EIDRM");
		kshelf_cache_close(reader);
	}
}

static void a_value_that_has_moved_is_withdrawn_too(void **state)
{
	struct kshelf_cache *cache = new_cache("memo"), *reader;
	uint64_t key, full;

	set_many(cache, &(struct bulk){ .count = 3000, .value_size = 6 });
	reader = warm_reader(cache);
	set_many(cache, &(struct bulk){ .count = 6000, .value_size = 6 });
	full = cache_stats(cache).memory - cache_stats(cache).window_bytes;
	for (key = 0; key < 6000; key++) {
		if (key % 20)
			expect(kshelf_cache_delete(cache, &key, sizeof(key)), 0);
	}
	await(cache_stats(cache).memory - cache_stats(cache).window_bytes < full / 4);
	warm(reader, "k", SECRET);
	expect(kshelf_cache_delete(cache, "k", 1), 0);
	expect_withdrawn(reader, "ENOENT");
}

/* How far this process's CLOCK_BOOTTIME is ahead of the machine's. */
static int64_t clock_offset;

static uint64_t machine_ns(void)
{
	return now_ns() - clock_offset;
}

/* Sets "k" and has it in the window. Returns the range of machine_ns() in which it expires. */
static void set_briefly(struct kshelf_cache *cache, uint64_t *earliest, uint64_t *latest)
{
	set(cache, "k", SECRET, HOUR);
	warm(cache, "k", SECRET);
	for (uint64_t ttl = 8 * MOMENT;; ttl *= 2) {
		uint64_t hits = cache_stats(cache).window_hits;

		expect_true(ttl < 20 * KSHELF_SEC);
		*earliest = machine_ns() + ttl;
		set(cache, "k", SECRET, ttl);
		*latest = machine_ns() + ttl;
		while (cache_stats(cache).window_hits == hits && machine_ns() < *earliest)
			get(cache, "k");
		if (machine_ns() < *earliest - ttl / 2)
			return;
	}
}

/* Never a miss before the key's time, nor a hit after. */
static void read_until_expiry(struct kshelf_cache *cache, uint64_t earliest, uint64_t latest)
{
	const char *got;

	for (uint64_t asked = machine_ns(); !strcmp(got = get(cache, "k"), SECRET);
	     asked = machine_ns())
		expect_within(asked, 0, latest - 1);
	expect_text(got, "ENOENT");
	expect_within(machine_ns(), earliest, UINT64_MAX);
}

/*
 * The module's worker withdraws an expired value too, which would hide a reader that is late.
 * So the reader keeps it from running, until it has had a miss.
 */
static void outrank_workers(void)
{
	expect(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }), 0);
}

static void watch_expiry(void (*meanwhile)(int64_t amount), int64_t amount)
{
	uint64_t earliest, latest;
	pid_t reader;

	set_case("by %lld ns", (long long)amount);
	in_child(reader) {
		struct kshelf_cache *cache = new_cache(NULL);

		outrank_workers();
		set_briefly(cache, &earliest, &latest);
		if (meanwhile)
			meanwhile(amount);
		read_until_expiry(cache, earliest, latest);
		/* And once it has had time to adjust, the window is in use and still on time. */
		set_briefly(cache, &earliest, &latest);
		read_until_expiry(cache, earliest, latest);
	}
	join(reader);
}

static void no_value_is_returned_at_its_deadline(void **state)
{
	watch_expiry(NULL, 0);
}

static void an_expired_value_leaves_the_mapping(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t earliest, latest;

	set_briefly(cache, &earliest, &latest);
	await(!mapping_shows(SECRET));
}

static void step_date(int64_t ns)
{
	struct timespec date;

	clock_gettime(CLOCK_REALTIME, &date);
	ns += date.tv_sec * (int64_t)KSHELF_SEC + date.tv_nsec;
	date = (struct timespec){ ns / (int64_t)KSHELF_SEC, ns % (int64_t)KSHELF_SEC };
	expect(clock_settime(CLOCK_REALTIME, &date), 0);
}

/* The caller's later children will be in it. */
static void make_time_namespace(int64_t offset)
{
	const int64_t second = KSHELF_SEC, ns = (offset % second + second) % second;
	const long long seconds = (offset - ns) / second;

	expect(result_of(unshare(CLONE_NEWTIME)), 0);
	write_file("/proc/self/timens_offsets", "monotonic %lld %lld\nboottime %lld %lld\n",
		   seconds, (long long)ns, seconds, (long long)ns);
}

/* Returns in the child, whose fate the parent shares. */
static void fork_into_time_namespace(int64_t offset)
{
	pid_t child;

	if (offset)
		make_time_namespace(offset);
	child = start_child();
	if (child) {
		join(child);
		end_child();
	}
	clock_offset = offset;
}

static void setns_into_time_namespace(int64_t offset)
{
	make_time_namespace(offset);
	expect(result_of(setns(open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC),
			       CLONE_NEWTIME)), 0);
	clock_offset = offset;
}

/* The smallest is less than a tick of the coarse clocks. */
static void try_offsets(void (*meanwhile)(int64_t offset))
{
	watch_expiry(meanwhile, -(int64_t)KSHELF_SEC);
	watch_expiry(meanwhile, -(int64_t)(70 * KSHELF_MSEC));
	watch_expiry(meanwhile, -(int64_t)KSHELF_MSEC);
	watch_expiry(meanwhile, DAY_NS);
}

static void the_deadline_holds_after_a_fork(void **state)
{
	watch_expiry(fork_into_time_namespace, 0);
	try_offsets(fork_into_time_namespace);
}

static void the_deadline_holds_after_setns(void **state)
{
	try_offsets(setns_into_time_namespace);
}

static void the_deadline_holds_after_a_change_of_the_date(void **state)
{
	try_offsets(step_date);
	watch_expiry(step_date, -DAY_NS);
}

static void a_child_sees_writes_and_its_close_spares_the_parent(void **state)
{
	struct kshelf_cache *cache = new_cache("memo"), *reader = warm_reader(cache);
	pid_t child;

	in_child(child) {
		warm(reader, "k", SECRET);
		raise(SIGSTOP);
		expect_text(get(reader, "k"), "new");
		kshelf_cache_close(reader);
	}
	await(process_state(child) == 'T');
	set(cache, "k", "new", HOUR);
	kill(child, SIGCONT);
	join(child);
	warm(reader, "k", "new");
}

/* No fork handler runs in such a child, and it may map something else where the window was. */
static void a_child_of_a_bare_fork_can_use_the_handle(void **state)
{
	struct kshelf_cache *reader = warm_reader(new_cache("memo"));
	size_t size;
	char *place = find_mapping("r--s", &size);
	pid_t child = _Fork();
	int status;

	if (!child) {
		char *own = mmap(place, size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

		signal(SIGSEGV, SIG_DFL);
		if (own == place)
			memset(own, 0xff, size);
		for (int i = 0; i < 3000; i++) {
			if (strcmp(get(reader, "k"), SECRET) != 0)
				_exit(1);
		}
		kshelf_cache_close(reader);
		_exit(own == place && own[size - 1] != (char)0xff);
	}
	expect(waitpid(child, &status, 0), child);
	expect(status, 0);
}

static void *get_often(void *reader)
{
	char value[sizeof(SECRET)];

	for (int i = 0; i < 5000; i++) {
		expect(kshelf_cache_get(reader, "k", 1, value, sizeof(value)), strlen(SECRET));
		expect_bytes(value, SECRET, strlen(SECRET));
	}
	return NULL;
}

static void threads_that_share_a_handle_map_it_once(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	pthread_t threads[4];
	pid_t process;
	size_t size;

	set(cache, "k", SECRET, HOUR);
	in_child(process) {
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			expect(pthread_create(&threads[i], NULL, get_often, cache), 0);
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			expect(pthread_join(threads[i], NULL), 0);
		expect(cache_stats(cache).hits, ARRAY_SIZE(threads) * 5000);
		warm(cache, "k", SECRET);
		kshelf_cache_close(cache);
		expect_true(!find_mapping("", &size));
	}
	join(process);
}

static void results_are_those_of_the_ioctl(void **state)
{
	struct kshelf_cache *cache = new_cache("memo"), *reader = warm_reader(cache);
	char *end = (char *)new_pages(PAGE) + PAGE, text[100];

	expect(kshelf_cache_get(reader, "k", 0, end - 64, 64), -EINVAL);
	expect(kshelf_cache_get(reader, "k", 2, end - 64, 64), -ENOENT);
	expect(kshelf_cache_get(reader, end - PAGE, KSHELF_MAX_KEY + 1, end - 64, 64), -EMSGSIZE);
	expect(kshelf_cache_get(reader, "k", (1ULL << 32) + 1, end - 64, 64), -EMSGSIZE);
	/* Keys, values and buffers of each length end where the caller's memory does. */
	for (size_t len = 0; len < sizeof(text) - 1; len++) {
		char *key = end - len - 1;

		set_case("%zu bytes", len);
		memset(text, 'a', len + 1);
		text[len + 1] = '\0';
		set(cache, text, text + 1, HOUR);
		warm(reader, text, text + 1);
		expect(kshelf_cache_get(reader, text, len + 1, end - len, len), len);
		expect_bytes(end - len, text, len);
		if (len)
			expect(kshelf_cache_get(reader, text, len + 1, end - len + 1, len - 1),
			       -EMSGSIZE);
		memcpy(key, text, len + 1);
		expect(kshelf_cache_get(reader, key, len + 1, end - PAGE, len), len);
		key[len / 2] = 'b';
		expect(kshelf_cache_get(reader, key, len + 1, end - PAGE, len), -ENOENT);
	}
}

static void *try_mmap(int fd, int protection, int flags)
{
	return mmap(NULL, PAGE, protection, flags, fd, 0);
}

static void the_mapping_cannot_be_written(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC), fd = kshelf_cache_fd(cache);
	char *window, *value, *own;
	int ends[2];
	size_t size;

	set(cache, "k", SECRET, HOUR);
	warm(cache, "k", SECRET);
	window = find_mapping("r--s", &size);
	value = memmem(window, size, SECRET, strlen(SECRET));
	expect_true(value && memory >= 0);

	expect_true(try_mmap(fd, PROT_READ | PROT_WRITE, MAP_SHARED) == MAP_FAILED);
	expect(result_of(mprotect(window, size, PROT_READ | PROT_WRITE)), -EACCES);
	expect(result_of(pwrite(memory, "0", 1, (off_t)value)), -EIO);
	expect_true(!pipe(ends) && write(ends[1], "0", 1) == 1);
	expect(result_of(read(ends[0], value, 1)), -EFAULT);
	expect_true(madvise(window, size, MADV_REMOVE) < 0);
	/* A private copy, if there can be one, is the caller's own to spoil. */
	own = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (own != MAP_FAILED)
		own[value - window] = '0';
	expect_bytes(value, SECRET, strlen(SECRET));
	warm(cache, "k", SECRET);
}

static void mapping_takes_the_right_to_read(void **state)
{
	struct kshelf_cache *writer;

	warm_reader(new_cache("memo"));
	writer = open_cache("memo", KSHELF_WRITE | KSHELF_ADMIN);
	expect_true(try_mmap(kshelf_cache_fd(writer), PROT_READ, MAP_SHARED) == MAP_FAILED);
	expect(errno, EACCES);
	for (int i = 0; i < 3000; i++)
		expect_text(get(writer, "k"), "EACCES");
	expect_true(try_mmap(kshelf_queue_fd(new_queue(NULL)), PROT_READ, MAP_SHARED) ==
		    MAP_FAILED);
}

static void the_mapping_holds_no_kernel_pointer(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	const uint64_t *words;
	char key[16];
	size_t size;

	for (int i = 0; i < 50; i++) {
		snprintf(key, sizeof(key), "key %d", i);
		set(cache, key, SECRET, i % 2 ? HOUR : KSHELF_FOREVER);
		warm(cache, key, SECRET);
		if (i % 3 == 0)
			set(cache, key, "replaced", HOUR);
	}
	words = find_mapping("r--s", &size);
	expect_true(words);
	for (size_t i = 0; i < size / sizeof(*words); i++)
		expect_true(words[i] < 0xffff800000000000 || words[i] >= 0xffffffffff000000);
}

static void a_client_that_spoils_its_counters_spoils_no_value(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	pid_t client;

	in_child(client) {
		size_t size;
		void *counters;

		warm_reader(cache);
		counters = find_mapping("rw-s", &size);
		expect_true(counters);
		fill_pattern(counters, size, 1);
		cache_stats(cache);
	}
	join(client);
	warm(cache, "k", SECRET);
	expect(kshelf_cache_delete(cache, "k", 1), 0);
	expect_withdrawn(cache, "ENOENT");
}

static void a_stopped_or_killed_reader_holds_up_nobody(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");
	pid_t reader;

	set(cache, "k", SECRET, HOUR);
	in_child(reader) {
		struct kshelf_cache *own = open_cache("memo", KSHELF_READ);

		for (;;)
			get(own, "k");
	}
	for (int round = 0; round < 10; round++) {
		uint64_t hits = cache_stats(cache).window_hits;

		kill(reader, SIGCONT);
		await(cache_stats(cache).window_hits > hits);
		kill(reader, SIGSTOP);
		await(process_state(reader) == 'T');
		expect(kshelf_flush(object_of(cache), 0, NULL), 0);
		set(cache, "k", SECRET, HOUR);
	}
	warm(cache, "k", SECRET);
	expect(kshelf_remove(object_of(cache), 0), 0);
	kill_child(reader);
}

static void every_hit_is_counted(void **state)
{
	enum { GETS = 20000, READERS = 3 };
	struct kshelf_cache *cache = new_cache("memo"), *shared = warm_reader(cache);
	const struct kshelf_cache_stats before = cache_stats(cache);
	struct kshelf_cache_stats after;
	pid_t readers[READERS];

	for (int n = 0; n < READERS; n++) {
		in_child(readers[n]) {
			struct kshelf_cache *handle = n ? shared : open_cache("memo", KSHELF_READ);

			for (int i = 0; i < GETS; i++)
				expect_text(get(handle, "k"), SECRET);
			expect_text(get(handle, "absent"), "ENOENT");
		}
	}
	for (int n = 0; n < READERS; n++)
		join(readers[n]);
	expect(cache_stats(cache).hits - before.hits, READERS * GETS);
	kshelf_cache_close(shared);
	after = cache_stats(cache);
	expect(after.hits - before.hits, READERS * GETS);
	expect(after.misses - before.misses, READERS);
	expect_within(after.window_hits - before.window_hits, READERS * GETS / 2, READERS * GETS);
}

static void hits_keep_a_key_from_eviction_while_they_last(void **state)
{
	enum { CAPACITY = 100 };
	struct kshelf_cache *cache = new_cache("memo"), *reader = warm_reader(cache);
	uint64_t key, hits = cache_stats(cache).window_hits, gets = 0;

	set_capacity(cache, CAPACITY);
	/* The others are read once, so that they compete for all of the cache. */
	for (key = 0; key < 40 * CAPACITY; key++) {
		expect(kshelf_cache_set(cache, &key, sizeof(key), "", 0, HOUR), 0);
		expect(cache_do(cache, NULL, GET, .key = KSHELF_PTR(&key), .key_len = sizeof(key),
				.flags = KSHELF_NO_VALUE), 0);
		if (key < 20 * CAPACITY) {
			expect_text(get(reader, "k"), SECRET);
			gets++;
		}
	}
	expect_within(cache_stats(cache).window_hits - hits, gets / 2, gets);
	expect_withdrawn(reader, "ENOENT");
}

static void the_window_counts_as_the_owners_memory(void **state)
{
	struct kshelf_cache_stats before, after;
	struct kshelf_cache *cache, *reader;

	set_budget("user_bytes", 64 * MIB);
	become(ALICE);
	cache = new_cache("memo");
	set_mode(cache, 0644);
	set(cache, "k", SECRET, HOUR);
	before = cache_stats(cache);
	become(BOB);
	reader = open_cache("alice/memo", KSHELF_READ);
	warm(reader, "k", SECRET);
	become(ALICE);
	after = cache_stats(cache);
	expect_within(after.window_bytes, PAGE, MIB);
	expect_within(after.memory, before.memory + after.window_bytes, MIB);
	expect(module_info().used_bytes, after.memory);

	expect(kshelf_remove(object_of(cache), 0), 0);
	kshelf_cache_close(cache);
	kshelf_cache_close(reader);
	await(!module_info().used_bytes && !module_info().used_objects);
}

static void gets_go_on_where_the_budget_has_no_room_for_a_window(void **state)
{
	struct kshelf_cache *cache;

	set_budget("user_bytes", MIB / 2);
	become(ALICE);
	cache = unbounded_cache();
	set_reject(cache);
	set(cache, "k", SECRET, HOUR);
	hoard_keys(cache, 100, KSHELF_LIMIT_USER_BYTES);
	for (int i = 0; i < 3000; i++)
		expect_text(get(cache, "k"), SECRET);
	expect(cache_stats(cache).refused, 1);
	expect_within(module_info().used_bytes, 0, MIB / 2);
}

static void a_cache_that_is_little_read_has_no_window(void **state)
{
	struct kshelf_cache *cache = new_cache("memo");

	set_many(cache, &(struct bulk){ .count = 3000 });
	set(cache, "k", SECRET, HOUR);
	for (int handle = 0; handle < 100; handle++) {
		struct kshelf_cache *reader = open_cache("memo", KSHELF_READ);

		for (int i = 0; i < 20; i++)
			expect_text(get(reader, "k"), SECRET);
		expect(cache_stats(cache).window_bytes, 0);
		kshelf_cache_close(reader);
	}
}

static void closing_a_mapped_handle_ends_its_claims_and_its_freeze(void **state)
{
	struct kshelf_cache *cache = new_cache("memo"), *client = open_cache("memo", ALL_RIGHTS);
	uint64_t token;

	set(cache, "k", SECRET, HOUR);
	warm(client, "k", SECRET);
	expect_text(claim(client, "j", HOUR, 0, &token), "");
	expect(kshelf_freeze(object_of(client)), 0);
	warm(client, "k", SECRET);
	kshelf_close(object_of(client));
	expect(cache_stats(cache).frozen, 0);
	expect(cache_stats(cache).claims, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_hot_key_is_read_with_no_system_call),
		TEST(nothing_is_believed_without_an_epoch),
		TEST(every_write_withdraws_the_value),
		TEST(a_flush_an_eviction_and_removal_withdraw_it),
		TEST(a_value_that_has_moved_is_withdrawn_too),
		TEST(no_value_is_returned_at_its_deadline),
		TEST(an_expired_value_leaves_the_mapping),
		TEST(the_deadline_holds_after_a_fork),
		TEST(the_deadline_holds_after_setns),
		TEST(the_deadline_holds_after_a_change_of_the_date),
		TEST(a_child_sees_writes_and_its_close_spares_the_parent),
		TEST(a_child_of_a_bare_fork_can_use_the_handle),
		TEST(threads_that_share_a_handle_map_it_once),
		TEST(results_are_those_of_the_ioctl),
		TEST(the_mapping_cannot_be_written),
		TEST(mapping_takes_the_right_to_read),
		TEST(the_mapping_holds_no_kernel_pointer),
		TEST(a_client_that_spoils_its_counters_spoils_no_value),
		TEST(a_stopped_or_killed_reader_holds_up_nobody),
		TEST(every_hit_is_counted),
		TEST(hits_keep_a_key_from_eviction_while_they_last),
		TEST(the_window_counts_as_the_owners_memory),
		TEST(gets_go_on_where_the_budget_has_no_room_for_a_window),
		TEST(a_cache_that_is_little_read_has_no_window),
		TEST(closing_a_mapped_handle_ends_its_claims_and_its_freeze),
	};

	return RUN_SUITE(tests);
}
