// SPDX-License-Identifier: GPL-2.0-only
/* What a test borrows from the guest, and how it is given back even if the test fails. */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

#define WATCHDOG_SECONDS 120

static struct override {
	char path[128];
	char old[64];
} overrides[16];
static size_t override_count;

static struct mapping {
	void *start;
	size_t size;
} mappings[64];
static size_t mapping_count;

void write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;
	int written;

	va_start(args, format);
	written = fd < 0 ? -1 : vdprintf(fd, format, args);
	va_end(args);
	if (written < 0)
		fail_at(HERE(path), "cannot be written: %s", strerror(errno));
	close(fd);
}

const char *read_file(const char *path)
{
	static char text[512];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	if (len < 0)
		fail_at(HERE(path), "cannot be read: %s", strerror(errno));
	close(fd);
	text[len] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return text;
}

void override_file(const char *path, const char *text)
{
	struct override *override = &overrides[override_count];

	expect_true(override_count < ARRAY_SIZE(overrides));
	snprintf(override->path, sizeof(override->path), "%s", path);
	snprintf(override->old, sizeof(override->old), "%.63s", read_file(path));
	override_count++;
	write_file(path, "%s", text);
}

void *new_pages(size_t size)
{
	size_t usable = (size + PAGE - 1) / PAGE * PAGE;
	char *start = mmap(NULL, usable + PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);

	expect_true(start != MAP_FAILED && mapping_count < ARRAY_SIZE(mappings));
	mappings[mapping_count++] = (struct mapping){ start, usable + PAGE };
	expect(mprotect(start + usable, PAGE, PROT_NONE), 0);
	return start;
}

void *bad_pointer(void)
{
	return new_pages(0);
}

void *find_mapping(const char *permissions, size_t *size)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t start = 0;
	char line[256], *next;

	expect_true(maps);
	while (!start && fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "[kshelf]") || !strstr(line, permissions))
			continue;
		start = strtoul(line, &next, 16);
		*size = strtoul(next + 1, NULL, 16) - start;
	}
	fclose(maps);
	return (void *)start;
}

/* Those of the library, which keep a handle open as its descriptor does. */
static void unmap_handles(void)
{
	size_t size;
	void *start;

	while ((start = find_mapping("", &size)))
		expect(munmap(start, size), 0);
}

void fill_pattern(void *buf, size_t len, unsigned int seed)
{
	unsigned char *bytes = buf;

	for (size_t i = 0; i < len; i++) {
		seed = seed * 1103515245 + 12345;
		bytes[i] = seed >> 24;
	}
}

static void remove_names(void)
{
	struct kshelf_description next = { 0 };

	while (!kshelf_enumerate(&next)) {
		struct kshelf_open request = { .rights = KSHELF_ADMIN };
		struct kshelf_object *object;
		char name[128];

		snprintf(name, sizeof(name), "%u/%s", next.owner, next.name);
		expect(kshelf_open_ex(name, &request, &object), 0);
		expect(kshelf_remove(object, 0), 0);
		kshelf_close(object);
	}
}

static void time_out(int number)
{
	fail_at(HERE("the test"), "is still running after %d seconds", WATCHDOG_SECONDS);
}

int begin_test(void **state)
{
	/* The handler leaves by a jump, which would keep the signal blocked. */
	struct sigaction action = { .sa_handler = time_out, .sa_flags = SA_NODEFER };

	set_case("%s", "");
	alarm(WATCHDOG_SECONDS);
	return sigaction(SIGALRM, &action, NULL);
}

int end_test(void **state)
{
	/* First, since a thread that is stuck on a userfaultfd would hold up the change of user. */
	closefrom(STDERR_FILENO + 1);
	become(ROOT);
	signal(SIGUSR1, SIG_IGN);
	kill_children();
	while (override_count) {
		const struct override *override = &overrides[--override_count];

		write_file(override->path, "%s", override->old);
	}
	while (mapping_count) {
		const struct mapping *mapping = &mappings[--mapping_count];

		munmap(mapping->start, mapping->size);
	}
	unmap_handles();
	remove_names();
	alarm(0);
	return 0;
}
