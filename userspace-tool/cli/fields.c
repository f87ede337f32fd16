// SPDX-License-Identifier: GPL-2.0-only
#include <nettle/base64.h>
#include <stdarg.h>

#include "fields.h"

/* Above this, a double no longer holds every integer. */
#define MAX_EXACT_REAL	0x1p53
#define NUMBER_SIZE	64
#define NAME_SIZE	32

void fields_fault(struct fields *fields, const char *format, ...)
{
	va_list list;

	if (*fields->fault)
		return;
	va_start(list, format);
	vsnprintf(fields->fault, sizeof(fields->fault), format, list);
	va_end(list);
}

/* Looks among the members from @first up to @end. */
static struct json_member *find(struct fields *fields, struct bytes name, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		if (same_bytes(fields->object.members[i].name, name))
			return &fields->object.members[i];
	}
	return NULL;
}

void fields_require(struct fields *fields, const char *name, bool found)
{
	if (!found)
		fields_fault(fields, "the field \"%s\" is %s", name,
			     find(fields, bytes_of(name), 0, fields->taken) ? "null" : "missing");
}

void fields_open(struct fields *fields, struct bytes line)
{
	char *fault = json_parse(&fields->object, line);

	fields->taken = 0;
	*fields->fault = '\0';
	if (fault) {
		fields_fault(fields, "%s", fault);
		json_free(&fields->object);
		free(fault);
	}
}

const char *fields_close(struct fields *fields)
{
	if (fields->taken < fields->object.count) {
		struct bytes name = fields->object.members[fields->taken].name;

		fields_fault(fields, "%s field \"%.64s\"",
			     find(fields, name, 0, fields->taken) ? "duplicate" : "unknown",
			     name.data);
	}
	json_free(&fields->object);
	return *fields->fault ? fields->fault : NULL;
}

/* Returns NULL if the field is absent or null. */
static const struct json_member *take(struct fields *fields, const char *name)
{
	struct json_member *found, *first, moved;

	found = find(fields, bytes_of(name), fields->taken, fields->object.count);
	if (!found)
		return NULL;
	first = &fields->object.members[fields->taken++];
	moved = *first;
	*first = *found;
	*found = moved;
	return first->type == JSON_NULL ? NULL : first;
}

void skip_field(struct fields *fields, const char *name)
{
	take(fields, name);
}

static bool is_c_string(const struct json_member *field)
{
	return field->type == JSON_STRING && strlen(field->text.data) == field->text.len;
}

/* Spells a number as an option would have it, so that one parser judges both. */
static const char *spell_number(struct bytes number, char *text)
{
	const char *mark = strpbrk(number.data, ".eE");
	size_t len;

	if (!mark)
		return number.data;
	if (strpbrk(mark, "eE") || number.len >= NUMBER_SIZE) {
		double real = strtod(number.data, NULL);

		if (real >= MAX_EXACT_REAL || real <= -MAX_EXACT_REAL)
			return NULL;
		len = sprintf(text, "%.9f", real);
	} else {
		len = stpcpy(text, number.data) - text;
	}
	trim_fraction(text, len);
	return text;
}

bool take_number(struct fields *fields, const char *name, parser *parse, uint64_t *result)
{
	const struct json_member *field = take(fields, name);
	const char *text = NULL, *fault;
	char spelled[NUMBER_SIZE];
	uint64_t number = 0;

	if (!field)
		return false;
	if (field->type == JSON_NUMBER)
		text = spell_number(field->text, spelled);
	else if (is_c_string(field))
		text = field->text.data;
	fault = text ? parse(text, &number) : "is not an exact number";
	if (fault)
		fields_fault(fields, "\"%s\": '%.64s' %s", name, field->text.data, fault);
	else
		*result = number;
	return !fault;
}

uint64_t take_required(struct fields *fields, const char *name, parser *parse)
{
	uint64_t number = 0;

	fields_require(fields, name, take_number(fields, name, parse, &number));
	return number;
}

bool take_bool(struct fields *fields, const char *name, bool *result)
{
	const struct json_member *field = take(fields, name);
	bool good = field && field->type == JSON_BOOLEAN;

	if (good)
		*result = *field->text.data == 't';
	else if (field)
		fields_fault(fields, "\"%s\" is neither true nor false", name);
	return good;
}

bool take_text(struct fields *fields, const char *name, char *buffer, size_t size)
{
	const struct json_member *field = take(fields, name);
	bool good = field && is_c_string(field) && field->text.len < size;

	if (good)
		memcpy(buffer, field->text.data, field->text.len + 1);
	else if (field)
		fields_fault(fields, "\"%s\" is not a string of at most %zu bytes", name, size - 1);
	return good;
}

/* Returns allocated bytes, or NULL if @field is not base64. */
static char *decode_base64(const struct json_member *field, size_t *len)
{
	struct base64_decode_ctx state;
	uint8_t *bytes;

	/* From version 4 on, Nettle also reads this, as the size of the buffer. */
	*len = BASE64_DECODE_LENGTH(field->text.len) + 1;
	bytes = must(malloc(*len));
	base64_decode_init(&state);
	if (field->type == JSON_STRING &&
	    base64_decode_update(&state, len, bytes, field->text.len, field->text.data) &&
	    base64_decode_final(&state))
		return (char *)bytes;
	free(bytes);
	return NULL;
}

bool take_bytes(struct fields *fields, const char *name, char *buffer, size_t size,
		struct bytes *result)
{
	const struct json_member *plain = take(fields, name), *coded;
	char coded_name[NAME_SIZE], *decoded = NULL;
	struct bytes found = { 0 };
	bool good;

	stpcpy(stpcpy(coded_name, name), "_base64");
	coded = take(fields, coded_name);
	if (plain && coded) {
		fields_fault(fields, "both \"%s\" and \"%s\" are given", name, coded_name);
	} else if (coded) {
		decoded = decode_base64(coded, &found.len);
		found.data = decoded;
		if (!decoded)
			fields_fault(fields, "\"%s\" is not base64", coded_name);
	} else if (plain) {
		found = plain->text;
	}

	good = found.data && found.len <= size;
	if (good)
		*result = (struct bytes){ memcpy(buffer, found.data, found.len), found.len };
	else if (found.data)
		fields_fault(fields, "the %s is too long: the limit is %zu bytes", name, size);
	free(decoded);
	return good;
}
