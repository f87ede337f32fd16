// SPDX-License-Identifier: GPL-2.0-only
/* The reader of dumps: what it accepts can be written and read again, but not once cut short. */
#include <sys/mman.h>
#include <unistd.h>

#include "../cli/image.h"
#include "../cli/output.h"
#include "fuzz.h"

struct copy {
	struct dump_writer writer;
	size_t lines;
	bool accepted;
};

static struct dump_writer *next_line(struct copy *copy)
{
	copy->lines++;
	return &copy->writer;
}

static void copy_object(void *copy, const struct image *image)
{
	dump_put_object(next_line(copy), image);
}

static void copy_quota(void *copy, const struct kshelf_set_quota *quota)
{
	dump_put_quota(next_line(copy), quota);
}

static void copy_entry(void *copy, const struct entry *entry)
{
	dump_put_entry(next_line(copy), entry);
}

/* Returns the new file. */
static int copy_dump(int from, struct copy *copy)
{
	static const struct dump_visitor visitor = { copy_object, copy_quota, copy_entry };
	int to = memfd_create("copy", 0);
	char *fault;

	lseek(from, 0, SEEK_SET);
	copy->lines = 0;
	dump_begin(&copy->writer, to);
	fault = dump_read(from, &visitor, copy);
	dump_end(&copy->writer);
	copy->accepted = !fault;
	free(fault);
	return to;
}

static void reread(int fd, size_t lines, size_t seed)
{
	off_t len = lseek(fd, 0, SEEK_END);
	struct copy copy;

	close(copy_dump(fd, &copy));
	require(copy.accepted && copy.lines == lines);

	/* Only the last newline can be spared. */
	require(!ftruncate(fd, (off_t)(seed % (len - 1))));
	close(copy_dump(fd, &copy));
	require(!copy.accepted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int written, input = memfd_create("input", 0);
	struct copy copy;

	require(write_fully(input, (struct bytes){ (const char *)data, size }) == size);
	written = copy_dump(input, &copy);
	if (copy.accepted)
		reread(written, copy.lines, size);
	close(written);
	close(input);
	return 0;
}
