/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the command asks of its JSON library: the members of one object, and quoted strings. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include "util.h"

#define JSON_MAX_MEMBERS	64
#define JSON_ARRAY_FAULT	"an array, not a JSON object; put each element on a line of its own"

enum json_type {
	JSON_NULL,
	JSON_BOOLEAN,
	JSON_NUMBER,
	JSON_STRING,
	JSON_NESTED,	/* an object or an array */
};

/* A NUL follows both the name and the text. */
struct json_member {
	struct bytes name;
	struct bytes text;	/* a string's content, or else the value as it was written */
	enum json_type type;
};

struct json_object {
	struct json_member members[JSON_MAX_MEMBERS];
	size_t count;
	char *storage;
};

/* Returns NULL, or the fault as allocated text. Either way, @object needs freeing. */
char *json_parse(struct json_object *object, struct bytes line);
void json_free(struct json_object *object);

/* Only UTF-8 can be written as a string. */
bool is_utf8(struct bytes bytes);
void json_write_string(FILE *to, struct bytes text);

#endif
