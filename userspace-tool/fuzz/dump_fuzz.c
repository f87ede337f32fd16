// SPDX-License-Identifier: GPL-2.0-only
/* The reader of dumps: what it accepts can be written and read again, but not once cut short. */
#include <sys/mman.h>
#include <unistd.h>

#include "../cli/image.h"
#include "../cli/output.h"
#include "fuzz.h"

static bool is_accepted(int fd, struct dump *dump)
{
	char *fault;
	bool accepted;

	lseek(fd, 0, SEEK_SET);
	fault = dump_read(fd, dump);
	accepted = !fault;
	free(fault);
	return accepted;
}

static void write_and_reread(const struct dump *dump, size_t seed)
{
	int fd = memfd_create("copy", 0);
	struct dump_writer writer;
	struct dump copy;
	off_t len;

	dump_begin(&writer, fd);
	for (size_t i = 0; i < dump->count; i++)
		dump_add(&writer, &dump->images[i]);
	dump_end(&writer);
	len = lseek(fd, 0, SEEK_CUR);

	require(is_accepted(fd, &copy) && copy.count == dump->count);
	for (size_t i = 0; i < dump->count; i++) {
		require(copy.images[i].entries.count == dump->images[i].entries.count);
		require(copy.images[i].nr_quotas == dump->images[i].nr_quotas);
	}
	dump_free(&copy);

	/* Only the last newline can be spared. */
	require(!ftruncate(fd, (off_t)(seed % (len - 1))) && !is_accepted(fd, &copy));
	dump_free(&copy);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	struct dump dump;

	require(write_fully(fd, (struct bytes){ (const char *)data, size }) == size);
	if (is_accepted(fd, &dump))
		write_and_reread(&dump, size);
	dump_free(&dump);
	close(fd);
	return 0;
}
