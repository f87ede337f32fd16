// SPDX-License-Identifier: GPL-2.0-only
#include "digest.h"
#include "image.h"
#include "lines.h"
#include "output.h"
#include "settings.h"

struct dump_reader {
	struct dump *dump;
	struct fields fields;
	struct sha256_ctx hash;
	bool begun;
	bool ended;
};

void image_add_quota(struct image *image, const struct kshelf_set_quota *quota)
{
	image->quotas = grow(image->quotas, image->nr_quotas, sizeof(*quota));
	image->quotas[image->nr_quotas++] = *quota;
}

void image_free(struct image *image)
{
	free(image->quotas);
	entries_free(&image->entries);
}

void dump_free(struct dump *dump)
{
	for (size_t i = 0; i < dump->count; i++)
		image_free(&dump->images[i]);
	free(dump->images);
}

/* After an error it discards the rest, so that the file cannot end well with a hole in it. */
static ssize_t hash_and_write(void *cookie, const char *data, size_t len)
{
	struct dump_writer *writer = cookie;

	if (writer->error)
		return (ssize_t)len;
	sha256_update(&writer->hash, len, (const uint8_t *)data);
	if (write_fully(writer->fd, (struct bytes){ data, len }) < len)
		writer->error = errno;
	return (ssize_t)len;
}

static struct report *begin_line(struct dump_writer *writer, const char *type)
{
	record_begin(&writer->report);
	put_text(&writer->report, "type", type);
	return &writer->report;
}

void dump_begin(struct dump_writer *writer, int fd)
{
	const cookie_io_functions_t functions = { .write = hash_and_write };

	*writer = (struct dump_writer){ .fd = fd };
	writer->report = json_report(must(fopencookie(writer, "w", functions)));
	sha256_init(&writer->hash);
	put_u64(begin_line(writer, "kshelf-dump"), "version", DUMP_VERSION);
	record_end(&writer->report);
}

static void write_object(struct dump_writer *writer, const struct image *image)
{
	const struct kshelf_description *description = &image->description;
	struct report *report = begin_line(writer, kind_name(description->kind));

	put_u64(report, "owner", description->owner);
	put_text(report, "name", description->name);
	put_u64(report, "group", description->config.group);
	put_settings(report, description->kind, &description->config);
	if (description->kind == KSHELF_QUEUE)
		put_bool(report, "sealed", image->sealed);
	put_duration(report, "time", image->time_ns);
	record_end(report);
}

void dump_add(struct dump_writer *writer, const struct image *image)
{
	struct report *report = &writer->report;

	write_object(writer, image);
	for (size_t i = 0; i < image->nr_quotas; i++) {
		begin_line(writer, "quota");
		if (!(image->quotas[i].flags & KSHELF_QUOTA_DEFAULT))
			put_u64(report, "tenant", image->quotas[i].tenant);
		put_quota(report, &image->quotas[i].quota);
		record_end(report);
	}
	for (size_t i = 0; i < image->entries.count && !writer->error; i++) {
		begin_line(writer, "entry");
		if (image->description.kind == KSHELF_QUEUE)
			put_queue_entry(report, &image->entries.all[i]);
		else
			put_cache_entry(report, &image->entries.all[i]);
		record_end(report);
	}
}

void dump_end(struct dump_writer *writer)
{
	char digest[DIGEST_TEXT_SIZE];

	fflush(writer->report.json);
	spell_digest(&writer->hash, digest);
	put_text(begin_line(writer, "end"), "sha256", digest);
	record_end(&writer->report);
	fclose(writer->report.json);
}

static void read_header(struct dump_reader *reader, const char *type)
{
	struct fields *fields = &reader->fields;
	uint64_t version;

	if (strcmp(type, "kshelf-dump") != 0)
		fields_fault(fields, "this is not the start of a kshelf dump");
	version = take_required(fields, "version", parse_u64);
	if (version != DUMP_VERSION)
		fields_fault(fields, "the format version is %" PRIu64 ", and this kshelf reads %d",
			     version, DUMP_VERSION);
	reader->begun = true;
}

static void read_object(struct dump_reader *reader, unsigned int kind)
{
	struct image image = { .description.kind = kind };
	struct kshelf_description *description = &image.description;
	struct fields *fields = &reader->fields;
	struct dump *dump = reader->dump;

	description->owner = take_required(fields, "owner", parse_user);
	fields_require(fields, "name",
		       take_text(fields, "name", description->name, sizeof(description->name)));
	description->config.fields = KSHELF_SET_GROUP;
	description->config.group = take_required(fields, "group", parse_group);
	take_settings(fields, kind, &description->config);
	if (kind == KSHELF_QUEUE)
		take_bool(fields, "sealed", &image.sealed);
	image.time_ns = take_required(fields, "time", parse_finite);

	dump->images = grow(dump->images, dump->count, sizeof(image));
	dump->images[dump->count++] = image;
}

static void read_quota(struct fields *fields, struct image *image)
{
	struct kshelf_set_quota quota = { 0 };
	uint64_t tenant;

	if (take_number(fields, "tenant", parse_user, &tenant))
		quota.tenant = tenant;
	else
		quota.flags = KSHELF_QUOTA_DEFAULT;
	take_quota(fields, &quota.quota);
	image_add_quota(image, &quota);
}

static void read_entry(struct fields *fields, struct image *image)
{
	struct entry entry = { .ttl_ns = KSHELF_FOREVER, .tenant = image->description.owner };

	if (image->description.kind == KSHELF_QUEUE)
		take_queue_entry(fields, &entry);
	else
		take_cache_entry(fields, &entry, false);
	entries_add(&image->entries, &entry);
}

static void read_end(struct dump_reader *reader)
{
	char stated[DIGEST_TEXT_SIZE], real[DIGEST_TEXT_SIZE];

	spell_digest(&reader->hash, real);
	if (take_text(&reader->fields, "sha256", stated, sizeof(stated)) &&
	    strcmp(stated, real) != 0)
		fields_fault(&reader->fields,
			     "the checksum is wrong, so the dump is damaged (if you edited it, remove the field \"sha256\")");
	reader->ended = true;
}

static void read_record(struct dump_reader *reader, const char *type)
{
	const struct dump *dump = reader->dump;
	struct image *image = dump->count ? &dump->images[dump->count - 1] : NULL;

	if (!reader->begun)
		read_header(reader, type);
	else if (reader->ended)
		fields_fault(&reader->fields, "there is more after the end of the dump");
	else if (!strcmp(type, "entry") && image)
		read_entry(&reader->fields, image);
	else if (!strcmp(type, "quota") && image && image->description.kind == KSHELF_QUEUE)
		read_quota(&reader->fields, image);
	else if (!strcmp(type, "queue"))
		read_object(reader, KSHELF_QUEUE);
	else if (!strcmp(type, "cache"))
		read_object(reader, KSHELF_CACHE);
	else if (!strcmp(type, "end"))
		read_end(reader);
	else
		fields_fault(&reader->fields, "a record of type '%s' does not belong here", type);
}

static const char *read_line(struct dump_reader *reader, struct bytes line)
{
	char type[32] = "";

	fields_open(&reader->fields, line);
	take_text(&reader->fields, "type", type, sizeof(type));
	read_record(reader, type);
	sha256_update(&reader->hash, line.len, (const uint8_t *)line.data);
	sha256_update(&reader->hash, 1, (const uint8_t *)"\n");
	return fields_close(&reader->fields);
}

char *dump_read(int fd, struct dump *dump)
{
	struct dump_reader reader = { .dump = dump };
	struct lines lines;
	struct bytes line;

	*dump = (struct dump){ 0 };
	sha256_init(&reader.hash);
	lines_open(&lines, fd, JSON_LINES);
	while (lines_read(&lines)) {
		while (lines_next(&lines, &line))
			lines.fault = read_line(&reader, line);
	}
	lines_close(&lines);

	/* Only a last line that lacks its newline is read after the end of the file. */
	if (lines.fault && lines.at_eof && reader.begun && !reader.ended)
		return text_of("line %" PRIu64 " is cut short, so the dump is truncated",
			       lines.number);
	if (lines.fault)
		return text_of("line %" PRIu64 ": %s", lines.number, lines.fault);
	if (!reader.begun)
		return text_of("the dump is empty");
	return reader.ended ? NULL : text_of("the dump is truncated: its last line is missing");
}
