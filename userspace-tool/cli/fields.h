/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes the fields of one JSON object. The first fault sticks, so callers check once. */
#ifndef CLI_FIELDS_H
#define CLI_FIELDS_H

#include "json.h"
#include "parse.h"

struct fields {
	struct json_object object;
	size_t taken;		/* the members that come first in it */
	char fault[256];	/* empty if none */
};

void fields_open(struct fields *fields, struct bytes line);
/* A field that was not taken is a fault. Returns the fault, or NULL. */
const char *fields_close(struct fields *fields);
PRINTF_LIKE(2) void fields_fault(struct fields *fields, const char *format, ...);
/* A fault unless @found, which says whether the field is missing or null. */
void fields_require(struct fields *fields, const char *name, bool found);

/* These return false, and leave the result alone, if the field is absent, null or at fault. */

/* A number, or a string as on the command line. */
bool take_number(struct fields *fields, const char *name, parser *parse, uint64_t *result);
bool take_bool(struct fields *fields, const char *name, bool *result);
bool take_text(struct fields *fields, const char *name, char *buffer, size_t size);
/* NAME or NAME_base64. What is not a string stands for its JSON text. */
bool take_bytes(struct fields *fields, const char *name, char *buffer, size_t size,
		struct bytes *result);

/* 0 if the field is at fault, as it is when absent. */
uint64_t take_required(struct fields *fields, const char *name, parser *parse);
void skip_field(struct fields *fields, const char *name);

#endif
