// SPDX-License-Identifier: GPL-2.0-only
#include <jansson.h>
#include <nettle/base64.h>
#include <stdarg.h>

#include "fields.h"

/* Above this, a number with a fraction or an exponent may have been rounded. */
#define MAX_EXACT_REAL	0x1p53
#define NUMBER_SIZE	32

void fields_fault(struct fields *fields, const char *format, ...)
{
	va_list list;

	if (*fields->fault)
		return;
	va_start(list, format);
	vsnprintf(fields->fault, sizeof(fields->fault), format, list);
	va_end(list);
}

void fields_require(struct fields *fields, const char *name, bool found)
{
	if (!found)
		fields_fault(fields, "the field \"%s\" is missing", name);
}

void fields_open(struct fields *fields, struct bytes line)
{
	json_error_t error;

	*fields->fault = '\0';
	fields->object = json_loadb(line.data, line.len,
				    JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY,
				    &error);
	if (json_is_object(fields->object))
		return;
	if (line.len && *line.data == '[')
		fields_fault(fields, "an array, not a JSON object; jq -c '.[]' makes lines of it");
	else if (fields->object)
		fields_fault(fields, "not a JSON object");
	else if (json_error_code(&error) == json_error_invalid_utf8)
		fields_fault(fields, "not UTF-8 (%s); convert it with iconv", error.text);
	else if (line.len == 1 && *line.data == '{')
		fields_fault(fields, "the object spans lines; jq -c . puts each on one");
	else
		fields_fault(fields, "not one JSON object on one line: %s", error.text);
}

const char *fields_close(struct fields *fields)
{
	void *left = json_object_iter(fields->object);

	if (left)
		fields_fault(fields, "unknown field \"%s\"", json_object_iter_key(left));
	json_decref(fields->object);
	fields->object = NULL;
	return *fields->fault ? fields->fault : NULL;
}

void skip_field(struct fields *fields, const char *name)
{
	json_object_del(fields->object, name);
}

/* The caller gets the reference. */
static json_t *take(struct fields *fields, const char *name)
{
	json_t *field = json_incref(json_object_get(fields->object, name));

	if (field)
		skip_field(fields, name);
	return json_is_null(field) ? NULL : field;
}

static bool is_c_string(const json_t *field)
{
	return json_is_string(field) &&
	       strlen(json_string_value(field)) == json_string_length(field);
}

/* Spells a number as an option would have it, so that one parser judges both. */
static const char *spell_number(const json_t *field, char *text)
{
	double real = json_real_value(field);

	if (json_is_integer(field))
		sprintf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(field));
	else if (!json_is_real(field) || real >= MAX_EXACT_REAL || real <= -MAX_EXACT_REAL)
		return NULL;
	else
		sprintf(text, "%.*f", real == (double)(int64_t)real ? 0 : 9, real);
	return text;
}

bool take_number(struct fields *fields, const char *name, parser *parse, uint64_t *result)
{
	json_t *field = take(fields, name);
	char spelled[NUMBER_SIZE];
	const char *text, *fault;
	uint64_t number = 0;

	if (!field)
		return false;
	text = is_c_string(field) ? json_string_value(field) : spell_number(field, spelled);
	fault = text ? parse(text, &number) : "is not an exact number";
	if (!fault)
		*result = number;
	else if (text)
		fields_fault(fields, "\"%s\": '%.64s' %s", name, text, fault);
	else
		fields_fault(fields, "\"%s\" %s", name, fault);
	json_decref(field);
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
	json_t *field = take(fields, name);
	bool good = json_is_boolean(field);

	if (good)
		*result = json_is_true(field);
	else if (field)
		fields_fault(fields, "\"%s\" is neither true nor false", name);
	json_decref(field);
	return good;
}

bool take_text(struct fields *fields, const char *name, char *buffer, size_t size)
{
	json_t *field = take(fields, name);
	bool good = is_c_string(field) && json_string_length(field) < size;

	if (good)
		memcpy(buffer, json_string_value(field), json_string_length(field) + 1);
	else if (field)
		fields_fault(fields, "\"%s\" is not a string of at most %zu bytes", name, size - 1);
	json_decref(field);
	return good;
}

/* Returns allocated bytes, or NULL if @field is not base64. */
static char *decode_base64(const json_t *field, size_t *len)
{
	size_t text_len = json_string_length(field);
	uint8_t *bytes = must(malloc(BASE64_DECODE_LENGTH(text_len) + 1));
	struct base64_decode_ctx state;

	base64_decode_init(&state);
	if (json_is_string(field) &&
	    base64_decode_update(&state, len, bytes, text_len, json_string_value(field)) &&
	    base64_decode_final(&state))
		return (char *)bytes;
	free(bytes);
	return NULL;
}

bool take_bytes(struct fields *fields, const char *name, char *buffer, size_t size,
		struct bytes *result)
{
	char coded_name[NUMBER_SIZE], spelled[NUMBER_SIZE], *decoded = NULL;
	json_t *plain = take(fields, name), *coded;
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
	} else if (json_is_string(plain)) {
		found = (struct bytes){ json_string_value(plain), json_string_length(plain) };
	} else if (json_is_integer(plain)) {
		found = bytes_of(spell_number(plain, spelled));
	} else if (plain) {
		fields_fault(fields, "\"%s\" is not a string; jq -c '.%s |= tojson' makes it one",
			     name, name);
	}

	good = found.data && found.len <= size;
	if (good)
		*result = (struct bytes){ memcpy(buffer, found.data, found.len), found.len };
	else if (found.data)
		fields_fault(fields, "the %s is too long: the limit is %zu bytes", name, size);
	free(decoded);
	json_decref(plain);
	json_decref(coded);
	return good;
}
