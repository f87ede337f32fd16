// SPDX-License-Identifier: MIT
/* A get, which needs no system call if it finds its key in the window that the module shares. */
#include <sched.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>

#include "handle.h"

/* A handle maps the window once this many gets by ioctl have found a value that fits there. */
#define GETS_TO_MAP	1000

#define MILLISECOND	1000000LL
/* The coarse clock lags by a tick, which is 10 ms at most. */
#define MAX_LAG		(20 * MILLISECOND)
/* More than a shift of the clock that this lag could hide. */
#define MARGIN		(50 * MILLISECOND)

#define load(pointer)		__atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store(pointer, value)	__atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* A process's mappings. A child inherits none, and so finds this wiped. */
struct window {
	const struct kshelf_window *shared;
	struct kshelf_window_hits *hits;
	unsigned int gets;
	/* What other clocks were ahead of this process's CLOCK_BOOTTIME. */
	int64_t kernel_lead __attribute__((aligned(8)));
	int64_t date_lead;
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * (1000 * MILLISECOND) + time.tv_nsec;
}

/* The kernel's clock is read last, so that its lead is never too small. */
static int calibrate(struct window *window, int fd)
{
	struct kshelf_window_clock kernel = { .size = sizeof(kernel) };
	int64_t own = read_clock(CLOCK_BOOTTIME), date = read_clock(CLOCK_REALTIME);
	int ret = request(fd, KSHELF_IOC_WINDOW_CLOCK, &kernel);

	if (ret)
		return ret;
	store(&window->kernel_lead, (int64_t)kernel.now_ns - own);
	store(&window->date_lead, date - own);
	return 0;
}

/*
 * setns() can shift CLOCK_BOOTTIME at any time, but not the date. So while the two
 * keep their distance, the kernel's lead is still right.
 */
static bool surely_before(struct window *window, int fd, uint64_t deadline)
{
	int64_t date = read_clock(CLOCK_REALTIME_COARSE), own = read_clock(CLOCK_BOOTTIME);
	int64_t lag = own + load(&window->date_lead) - date;

	if (lag < -MAX_LAG || lag > MAX_LAG) {
		calibrate(window, fd);
		return false;
	}
	return (uint64_t)(own + load(&window->kernel_lead) + MARGIN) < deadline;
}

struct found {
	uint64_t deadline;
	uint32_t len;
	char value[KSHELF_WINDOW_MAX_BYTES];
};

/* What it reads may be changing, and means nothing until the sequence has been checked. */
static bool copy_record(const struct kshelf_window_record *record, const void *key, size_t key_len,
			struct found *found)
{
	found->len = __atomic_load_n(&record->len, __ATOMIC_RELAXED);
	if (record->key_len != key_len || found->len > KSHELF_WINDOW_MAX_BYTES ||
	    memcmp(record->bytes, key, key_len) != 0)
		return false;
	found->deadline = record->deadline;
	memcpy(found->value, record->bytes + key_len, found->len);
	return true;
}

static bool find(const struct kshelf_window *shared, const void *key, size_t key_len,
		 struct found *found)
{
	uint64_t hash = kshelf_window_hash(key, key_len);
	uint32_t epoch = load(&shared->epoch), tag = kshelf_window_tag(hash);
	const struct kshelf_window_set *set =
		&shared->sets[kshelf_window_set_index(hash, load(&shared->set_count))];
	uint32_t sequence = load(&set->sequence);

	/* A window could come and go during the read, and leave the same zeroes behind. */
	if (!epoch)
		return false;
#pragma GCC unroll 7
	for (int way = 0; way < KSHELF_WINDOW_WAYS; way++) {
		uint32_t slot = load(&set->slots[way]);

		if ((slot ^ tag) > KSHELF_WINDOW_RECORD_MASK)
			continue;
		/* Another key with this tag is rare enough to leave to the ioctl. */
		if (!copy_record((const void *)shared + kshelf_window_record_offset(slot), key,
				 key_len, found))
			return false;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		return load(&set->sequence) == sequence && load(&shared->epoch) == epoch;
	}
	return false;
}

static void *map(size_t size, int protection, int flags, int fd, off_t offset)
{
	void *address = mmap(NULL, size, protection, flags, fd, offset);

	return address == MAP_FAILED ? NULL : address;
}

static struct window *new_window(void)
{
	struct window *window =
		map(sizeof(*window), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (window && madvise(window, sizeof(*window), MADV_WIPEONFORK)) {
		munmap(window, sizeof(*window));
		return NULL;
	}
	return window;
}

/* If anything fails, the handle goes on by ioctl. */
static void map_window(struct window *window, int fd)
{
	if (calibrate(window, fd))
		return;
	window->hits = map(sizeof(*window->hits), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   KSHELF_WINDOW_HITS_OFFSET);
	if (window->hits)
		store(&window->shared,
		      map(KSHELF_WINDOW_SIZE, PROT_READ, MAP_SHARED, fd, KSHELF_WINDOW_OFFSET));
}

/* Of the threads that share a handle, just one reaches the count. */
static void count_get(struct kshelf_object *object)
{
	struct window *window = load(&object->window);
	unsigned int *gets = window ? &window->gets : &object->gets;

	if (load(gets) >= GETS_TO_MAP || __atomic_add_fetch(gets, 1, __ATOMIC_RELAXED) != GETS_TO_MAP)
		return;
	window = window ?: new_window();
	if (!window)
		return;
	store(&window->gets, GETS_TO_MAP);
	map_window(window, object->fd);
	store(&object->window, window);
}

static ssize_t get_unmapped(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			    size_t size)
{
	ssize_t len = handle_get(cache, key, key_len, buf, size, 0);

	if (len >= 0 && key_len + len <= KSHELF_WINDOW_MAX_BYTES)
		count_get(&cache->object);
	return len;
}

ssize_t kshelf_cache_get(struct kshelf_cache *cache, const void *key, size_t key_len, void *buf,
			 size_t size)
{
	struct window *window = load(&cache->object.window);
	const struct kshelf_window *shared = window ? load(&window->shared) : NULL;
	struct found found;

	/* The module says what is wrong with a bad argument. */
	if (!shared || !key || !buf || key_len - 1 >= KSHELF_WINDOW_MAX_BYTES)
		return get_unmapped(cache, key, key_len, buf, size);
	if (!find(shared, key, key_len, &found))
		return handle_get(cache, key, key_len, buf, size, KSHELF_WINDOW_MISSED);
	if (found.len > size || (found.deadline != KSHELF_FOREVER &&
				 !surely_before(window, cache->object.fd, found.deadline)))
		return handle_get(cache, key, key_len, buf, size, 0);

	__atomic_fetch_add(&window->hits->cpus[(unsigned int)sched_getcpu() %
					       KSHELF_WINDOW_COUNTERS].count, 1, __ATOMIC_RELAXED);
	/* The caller's buffer never sees a copy that has proved bad. */
	memcpy(buf, found.value, found.len);
	return found.len;
}

void handle_unmap(struct kshelf_object *object)
{
	struct window *window = object->window;

	if (!window)
		return;
	if (window->shared)
		munmap((void *)window->shared, KSHELF_WINDOW_SIZE);
	if (window->hits)
		munmap(window->hits, sizeof(*window->hits));
	munmap(window, sizeof(*window));
}
