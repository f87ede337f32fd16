/* SPDX-License-Identifier: GPL-2.0-only */
/* Records with named fields, printed as JSON Lines, as a table or as a line for each field. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "args.h"

#define MAX_COLUMNS	64

struct report {
	FILE *json;			/* NULL unless the format is JSON */
	bool need_comma;
	bool in_list;
	struct libscols_table *table;
	struct libscols_line *row;
	bool vertical;			/* a row for each field */
	char **cells;			/* under -z, the current row, in place of a table */
	struct bytes columns[MAX_COLUMNS];
	size_t nr_columns;		/* 0 is every field */
};

static inline struct report json_report(FILE *to)
{
	return (struct report){ .json = to };
}

/*
 * Starts the report that --json, -z, -o and -n ask for; @args can be NULL. @columns, separated by
 * commas, are a table's without -o. If NULL, the table is vertical.
 */
void report_open(struct report *report, const struct args *args, const char *columns);
/* For a command that has no table, and prints a record only with --json. It needs no closing. */
void json_report_open(struct report *report, const struct args *args);
bool report_shows(const struct report *report, const char *name);
void report_close(struct report *report);

void record_begin(struct report *report);
void record_end(struct report *report);
/* In JSON, a field that holds the records up to list_end(). */
void list_begin(struct report *report, const char *name);
void list_end(struct report *report);

void put_u64(struct report *report, const char *name, uint64_t number);
void put_s64(struct report *report, const char *name, int64_t number);
/* With one decimal. */
void put_real(struct report *report, const char *name, double number);
void put_bool(struct report *report, const char *name, bool truth);
void put_text(struct report *report, const char *name, const char *text);
/* In JSON, bytes that are not UTF-8 go in NAME_base64. */
void put_bytes(struct report *report, const char *name, struct bytes bytes);
/* A number, or "unlimited". */
void put_limit(struct report *report, const char *name, uint64_t limit);
/* In JSON, seconds or "forever". */
void put_duration(struct report *report, const char *name, uint64_t ns);
void put_mode(struct report *report, const char *name, unsigned int mode);

/* With --json, prints a record of this one field. */
void report_count(const struct args *args, const char *name, uint64_t count);

#endif
