// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <libsmartcols.h>
#include <nettle/base64.h>

#include "json.h"
#include "output.h"
#include "report.h"

#define NUMBER_SIZE	32

static void check_table(int ret)
{
	if (ret)
		die("cannot print the table: %s", strerror(abs(ret)));
}

/* Takes the next name off a list that commas separate. *@list is NULL after the last. */
static struct bytes next_name(const char **list)
{
	struct bytes name = { *list, strcspn(*list, ",") };

	*list = name.data[name.len] ? name.data + name.len + 1 : NULL;
	return name;
}

static bool same_name(struct bytes a, struct bytes b)
{
	return a.len == b.len && !strncasecmp(a.data, b.data, a.len);
}

static bool is_listed(const char *list, struct bytes name)
{
	while (list) {
		if (same_name(next_name(&list), name))
			return true;
	}
	return false;
}

static void choose_columns(struct report *report, const char *list, const struct args *args)
{
	while (list) {
		struct bytes name = next_name(&list);

		if (args && !is_listed(args->command->columns, name))
			usage_error(args->command,
				    text_of("unknown column '%.*s'", (int)name.len, name.data));
		if (report->nr_columns == MAX_COLUMNS)
			die("more than %d columns", MAX_COLUMNS);
		report->columns[report->nr_columns++] = name;
	}
}

static void add_column(struct report *report, struct bytes name)
{
	char *heading = must(strndup(name.data, name.len));
	/* Only a terminal's width cuts a value short. A reason's end matters most, so it wraps. */
	int flags = is_listed("value,result", name) ? SCOLS_FL_TRUNC :
		    is_listed("reason", name) ? SCOLS_FL_WRAP : 0;

	for (char *letter = heading; *letter; letter++)
		*letter = (char)toupper(*letter);
	must(scols_table_new_column(report->table, heading, 0, flags));
	free(heading);
}

static void open_table(struct report *report, bool headings)
{
	report->table = must(scols_new_table());
	report->vertical = !report->nr_columns;
	/* Cells are escaped here, because the library's strings cannot hold NUL. */
	scols_table_enable_noencoding(report->table, 1);
	scols_table_enable_noheadings(report->table, !headings || report->vertical);
	for (size_t i = 0; i < report->nr_columns; i++)
		add_column(report, report->columns[i]);
	if (report->vertical) {
		add_column(report, bytes_of("field"));
		add_column(report, bytes_of("content"));
	}
}

void report_open(struct report *report, const struct args *args, const char *columns)
{
	const char *chosen = args ? args->text[OPT_OUTPUT] : NULL;
	bool adding = chosen && *chosen == '+';

	*report = json_report(args && given(args, OPT(JSON)) ? stdout : NULL);
	if (!report->json && (!chosen || adding))
		choose_columns(report, columns, NULL);
	if (chosen) {
		size_t usual = report->nr_columns;

		choose_columns(report, chosen + adding, args);
		/* Adding to every field changes nothing. */
		if (adding && !usual)
			report->nr_columns = 0;
	}
	if (report->json)
		return;
	if (args && given(args, OPT(NULL)))
		report->cells = must(calloc(MAX_COLUMNS, sizeof(*report->cells)));
	else
		open_table(report, !args || !given(args, OPT(NOHEADINGS)));
}

void json_report_open(struct report *report, const struct args *args)
{
	*report = json_report(stdout);
	if (given(args, OPT(JSON)))
		report_open(report, args, NULL);
	else if (given(args, OPT(OUTPUT)))
		usage_error(args->command, "-o goes with --json");
}

bool report_shows(const struct report *report, const char *name)
{
	for (size_t i = 0; i < report->nr_columns; i++) {
		if (same_name(report->columns[i], bytes_of(name)))
			return true;
	}
	return !report->nr_columns;
}

void report_close(struct report *report)
{
	free(report->cells);
	if (!report->table)
		return;
	check_table(scols_print_table(report->table));
	scols_unref_table(report->table);
}

/* For a few bytes, this is several times cheaper than fputs(). */
static void emit(struct report *report, const char *text)
{
	FILE *to = report->json;

	while (*text)
		putc_unlocked(*text++, to);
}

void record_begin(struct report *report)
{
	if (report->json) {
		emit(report, report->need_comma ? ",{" : "{");
		report->need_comma = false;
	} else if (report->table && !report->vertical) {
		report->row = must(scols_table_new_line(report->table, NULL));
		/* An empty cell would shift the columns for awk and read. */
		for (size_t i = 0; i < report->nr_columns; i++)
			check_table(scols_line_set_data(report->row, i, "-"));
	}
}

static void print_cells(struct report *report)
{
	for (size_t i = 0; i < report->nr_columns; i++) {
		print_value(stdout, bytes_of(report->cells[i] ?: ""), '\0');
		free(report->cells[i]);
		report->cells[i] = NULL;
	}
}

void record_end(struct report *report)
{
	if (report->cells)
		print_cells(report);
	if (!report->json)
		return;
	emit(report, report->in_list ? "}" : "}\n");
	report->need_comma = report->in_list;
}

static void begin_member(struct report *report, const char *name, const char *suffix)
{
	emit(report, report->need_comma ? ",\"" : "\"");
	emit(report, name);
	emit(report, suffix);
	emit(report, "\":");
	report->need_comma = true;
}

void list_begin(struct report *report, const char *name)
{
	begin_member(report, name, "");
	putc_unlocked('[', report->json);
	report->need_comma = false;
	report->in_list = true;
}

void list_end(struct report *report)
{
	putc_unlocked(']', report->json);
	report->need_comma = true;
	report->in_list = false;
}

/* A NUL within would pass for an end, and the halves for other keys. */
static char *exact_cell(const char *name, struct bytes content)
{
	if (content.len && memchr(content.data, '\0', content.len))
		die("the %s that starts with '%.64s' has a NUL byte, which -z cannot print; --json can",
		    name, content.data);
	return must(strndup(content.len ? content.data : "", content.len));
}

static void put_cell(struct report *report, const char *name, struct bytes content)
{
	char *text = report->cells ? exact_cell(name, content) : escaped(content);

	if (report->vertical) {
		report->row = must(scols_table_new_line(report->table, NULL));
		check_table(scols_line_set_data(report->row, 0, name));
		check_table(scols_line_set_data(report->row, 1, text));
	}
	for (size_t i = 0; i < report->nr_columns; i++) {
		if (!same_name(report->columns[i], bytes_of(name)))
			continue;
		if (report->cells)
			report->cells[i] = must(strdup(text));
		else
			check_table(scols_line_set_data(report->row, i, text));
	}
	free(text);
}

static void put_literal(struct report *report, const char *name, const char *literal)
{
	if (!report_shows(report, name))
		return;
	if (report->json) {
		begin_member(report, name, "");
		emit(report, literal);
	} else {
		put_cell(report, name, bytes_of(literal));
	}
}

static void put_base64(struct report *report, const char *name, struct bytes bytes)
{
	size_t len = BASE64_ENCODE_RAW_LENGTH(bytes.len);
	char *text = must(malloc(len + 1));

	base64_encode_raw(text, bytes.len, (const uint8_t *)bytes.data);
	begin_member(report, name, "_base64");
	emit(report, "\"");
	fwrite_unlocked(text, 1, len, report->json);
	emit(report, "\"");
	free(text);
}

void put_bytes(struct report *report, const char *name, struct bytes bytes)
{
	if (!report_shows(report, name))
		return;
	if (!report->json) {
		put_cell(report, name, bytes);
	} else if (is_utf8(bytes)) {
		begin_member(report, name, "");
		json_write_string(report->json, bytes);
	} else {
		put_base64(report, name, bytes);
	}
}

void put_text(struct report *report, const char *name, const char *text)
{
	put_bytes(report, name, bytes_of(text));
}

void put_u64(struct report *report, const char *name, uint64_t number)
{
	char text[NUMBER_SIZE] = "";

	put_literal(report, name, spell_u64(text + NUMBER_SIZE - 1, number));
}

void put_s64(struct report *report, const char *name, int64_t number)
{
	uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char text[NUMBER_SIZE] = "", *start = spell_u64(text + NUMBER_SIZE - 1, size);

	if (number < 0)
		*--start = '-';
	put_literal(report, name, start);
}

void put_real(struct report *report, const char *name, double number)
{
	char *text = text_of("%.1f", number);

	put_literal(report, name, text);
	free(text);
}

void put_bool(struct report *report, const char *name, bool truth)
{
	put_literal(report, name, truth ? "true" : "false");
}

void put_limit(struct report *report, const char *name, uint64_t limit)
{
	if (limit > INT64_MAX)
		put_text(report, name, "unlimited");
	else
		put_u64(report, name, limit);
}

static const char *format_seconds(char *text, uint64_t ns)
{
	char *end = text + NUMBER_SIZE - 1;
	/* The added second keeps the fraction's leading zeroes, and makes way for the point. */
	char *point = spell_u64(end, KSHELF_SEC + ns % KSHELF_SEC);

	*point = '.';
	trim_fraction(point, end - point);
	return spell_u64(point, ns / KSHELF_SEC);
}

/* At most two units, in a form that options take. */
static const char *format_roughly(char *text, uint64_t ns)
{
	unsigned long long s = ns / KSHELF_SEC, m = s / 60, h = m / 60;

	if (h >= 24)
		sprintf(text, "%llud%lluh", h / 24, h % 24);
	else if (h)
		sprintf(text, "%lluh%llum", h, m % 60);
	else if (m)
		sprintf(text, "%llum%llus", m, s % 60);
	else if (s)
		sprintf(text, "%llus", s);
	else
		sprintf(text, "%llums", ns / KSHELF_MSEC);
	return text;
}

void put_duration(struct report *report, const char *name, uint64_t ns)
{
	char text[NUMBER_SIZE];

	if (ns == KSHELF_FOREVER)
		put_text(report, name, "forever");
	else if (report->json)
		put_literal(report, name, format_seconds(text, ns));
	else
		put_literal(report, name, format_roughly(text, ns));
}

void put_mode(struct report *report, const char *name, unsigned int mode)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "%04o", mode);
	put_text(report, name, text);
}

void report_count(const struct args *args, const char *name, uint64_t count)
{
	struct report report = json_report(stdout);

	if (!given(args, OPT(JSON)))
		return;
	record_begin(&report);
	put_u64(&report, name, count);
	record_end(&report);
}
