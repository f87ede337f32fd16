// SPDX-License-Identifier: GPL-2.0-only
#include "digest.h"
#include "image.h"
#include "lines.h"
#include "output.h"
#include "settings.h"

enum line_type { OTHER_LINE, OBJECT_LINE, QUOTA_LINE, ENTRY_LINE };

struct dump_reader {
	const struct dump_visitor *visitor;
	void *context;
	struct fields fields;
	struct sha256_ctx hash;
	struct image image;	/* the last one; its kind is 0 before the first */
	struct kshelf_set_quota quota;
	struct entry entry;
	uint64_t last_id;	/* the highest of the last object so far */
	uint64_t entries;	/* how many it has had */
	bool begun;
	bool ended;
};

static const char *last_name(unsigned int kind)
{
	return kind == KSHELF_QUEUE ? "last_id" : "last_version";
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

void dump_put_object(struct dump_writer *writer, const struct image *image)
{
	const struct kshelf_description *description = &image->description;
	struct report *report = begin_line(writer, kind_name(description->kind));

	writer->kind = description->kind;
	writer->owner = description->owner;
	put_u64(report, "owner", description->owner);
	put_text(report, "name", description->name);
	put_u64(report, "group", description->config.group);
	put_settings(report, description->kind, &description->config);
	if (description->kind == KSHELF_QUEUE) {
		put_bool(report, "sealed", image->sealed);
		put_bool(report, "paused", image->paused);
		put_bool(report, "removed", image->removed);
	}
	put_u64(report, last_name(description->kind), image->last);
	put_duration(report, "time", image->time_ns);
	record_end(report);
}

void dump_put_quota(struct dump_writer *writer, const struct kshelf_set_quota *quota)
{
	struct report *report = begin_line(writer, "quota");

	if (!(quota->flags & KSHELF_QUOTA_DEFAULT))
		put_u64(report, "tenant", quota->tenant);
	put_quota(report, &quota->quota);
	record_end(report);
}

static void put_history(struct report *report, const struct entry *entry)
{
	if (entry->state != KSHELF_READY)
		put_text(report, "state", state_name(entry->state));
	if (entry->state == KSHELF_DELAYED)
		put_duration(report, "delay", entry->delay_ns);
	if (has_ended(entry->state))
		put_duration(report, "ended", entry->ended_ns);
	if (entry->attempts)
		put_u64(report, "attempts", entry->attempts);
	if (entry->status)
		put_s64(report, "status", entry->status);
	if (entry->failure)
		put_text(report, "failure", failure_name(entry->failure));
	put_note(report, entry);
}

static void put_place(struct report *report, const struct entry *entry, uint32_t owner)
{
	put_u64(report, "id", entry->id);
	if (entry->tenant != owner)
		put_u64(report, "tenant", entry->tenant);
	if (entry->priority)
		put_s64(report, "priority", entry->priority);
	if (entry->round)
		put_u64(report, "round", entry->round);
	put_u64(report, "sequence", entry->sequence);
	put_duration(report, "age", entry->age_ns);
}

/* Fields that have their defaults are left out, since each byte is dear to hash and to parse. */
void dump_put_entry(struct dump_writer *writer, const struct entry *entry)
{
	struct report *report = begin_line(writer, "entry");

	if (writer->kind == KSHELF_QUEUE) {
		put_place(report, entry, writer->owner);
		put_history(report, entry);
	}
	if (entry->ttl_ns != KSHELF_FOREVER && !has_ended(entry->state))
		put_duration(report, "ttl", entry->ttl_ns);
	if (entry->unique)
		put_bool(report, "unique", true);
	if (entry->key.len)
		put_bytes(report, "key", entry->key);
	if (entry->state != KSHELF_DONE)
		put_bytes(report, "value", entry->value);
	record_end(report);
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
	if (!version || version > DUMP_VERSION)
		fields_fault(fields,
			     "the format version is %" PRIu64 ", and this kshelf reads 1 to %d",
			     version, DUMP_VERSION);
	reader->begun = true;
}

static enum line_type read_object(struct dump_reader *reader, unsigned int kind)
{
	struct image *image = &reader->image;
	struct kshelf_description *description = &image->description;
	struct fields *fields = &reader->fields;

	*image = (struct image){ .description.kind = kind };
	description->owner = take_required(fields, "owner", parse_user);
	fields_require(fields, "name",
		       take_text(fields, "name", description->name, sizeof(description->name)));
	description->config.fields = KSHELF_SET_GROUP;
	description->config.group = take_required(fields, "group", parse_group);
	take_settings(fields, kind, &description->config);
	if (kind == KSHELF_QUEUE) {
		take_bool(fields, "sealed", &image->sealed);
		take_bool(fields, "paused", &image->paused);
		take_bool(fields, "removed", &image->removed);
	}
	take_number(fields, last_name(kind), parse_u64, &image->last);
	image->time_ns = take_required(fields, "time", parse_finite);

	reader->last_id = image->last;
	reader->entries = 0;
	return OBJECT_LINE;
}

static enum line_type read_quota(struct dump_reader *reader)
{
	struct fields *fields = &reader->fields;
	struct kshelf_set_quota quota = { 0 };
	uint64_t tenant;

	if (take_number(fields, "tenant", parse_user, &tenant))
		quota.tenant = tenant;
	else
		quota.flags = KSHELF_QUOTA_DEFAULT;
	take_quota(fields, &quota.quota);
	reader->quota = quota;
	return QUOTA_LINE;
}

/* Version 1 has no sequences: its entries stand in order. One that was typed in has no id. */
static void read_queue_entry(struct dump_reader *reader, struct entry *entry)
{
	struct fields *fields = &reader->fields;

	entry->tenant = reader->image.description.owner;
	entry->id = reader->last_id + 1;
	entry->sequence = ++reader->entries;
	take_number(fields, "round", parse_u64, &entry->round);
	take_number(fields, "sequence", parse_u64, &entry->sequence);
	take_queue_history(fields, entry);
	take_queue_entry(fields, entry);
	if (entry->id > reader->last_id)
		reader->last_id = entry->id;
}

static enum line_type read_entry(struct dump_reader *reader)
{
	reader->entry = (struct entry){ .ttl_ns = KSHELF_FOREVER };
	if (reader->image.description.kind == KSHELF_QUEUE)
		read_queue_entry(reader, &reader->entry);
	else
		take_cache_entry(&reader->fields, &reader->entry, false);
	return ENTRY_LINE;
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

static enum line_type read_record(struct dump_reader *reader, const char *type)
{
	unsigned int kind = reader->image.description.kind;

	if (!reader->begun)
		read_header(reader, type);
	else if (reader->ended)
		fields_fault(&reader->fields, "there is more after the end of the dump");
	else if (!strcmp(type, "entry") && kind)
		return read_entry(reader);
	else if (!strcmp(type, "quota") && kind == KSHELF_QUEUE)
		return read_quota(reader);
	else if (!strcmp(type, "queue"))
		return read_object(reader, KSHELF_QUEUE);
	else if (!strcmp(type, "cache"))
		return read_object(reader, KSHELF_CACHE);
	else if (!strcmp(type, "end"))
		read_end(reader);
	else
		fields_fault(&reader->fields, "a record of type '%s' does not belong here", type);
	return OTHER_LINE;
}

static void visit(const struct dump_reader *reader, enum line_type type)
{
	if (type == ENTRY_LINE)
		reader->visitor->entry(reader->context, &reader->entry);
	else if (type == QUOTA_LINE)
		reader->visitor->quota(reader->context, &reader->quota);
	else if (type == OBJECT_LINE)
		reader->visitor->object(reader->context, &reader->image);
}

static const char *read_line(struct dump_reader *reader, struct bytes line)
{
	char type[32] = "";
	enum line_type found;
	const char *fault;

	fields_open(&reader->fields, line);
	take_text(&reader->fields, "type", type, sizeof(type));
	found = read_record(reader, type);
	sha256_update(&reader->hash, line.len, (const uint8_t *)line.data);
	sha256_update(&reader->hash, 1, (const uint8_t *)"\n");
	fault = fields_close(&reader->fields);
	if (!fault)
		visit(reader, found);
	return fault;
}

char *dump_read(int fd, const struct dump_visitor *visitor, void *context)
{
	struct dump_reader reader = { .visitor = visitor, .context = context };
	struct lines lines;
	struct bytes line;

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
