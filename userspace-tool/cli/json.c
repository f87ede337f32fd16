// SPDX-License-Identifier: GPL-2.0-only
/* yajl hands numbers over as text and tells where a value lies, so nothing is rounded. */
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "json.h"

#define ESCAPE_LEN	(sizeof("\\uXXXX") - 1)

struct parse {
	yajl_handle yajl;
	struct bytes line;
	struct json_object *object;
	char *unused;		/* of the object's storage */
	size_t depth;		/* 1 among the object's own members */
	size_t nested_start;
	size_t end;		/* of the object, or 0 until then */
	const char *fault;
};

/* yajl's own check lets surrogates and overlong forms through, which other readers refuse. */
bool is_utf8(struct bytes bytes)
{
	static const uint32_t lowest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *next = (const unsigned char *)bytes.data;

	for (size_t i = 0; i < bytes.len;) {
		uint32_t code = next[i++];
		size_t more;

		if (code < 0x80)
			continue;
		more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : 1;
		if (code < 0xc0 || code >= 0xf8 || bytes.len - i < more)
			return false;
		code &= 0x3f >> more;
		for (size_t end = i + more; i < end; i++) {
			if ((next[i] & 0xc0) != 0x80)
				return false;
			code = code << 6 | (next[i] & 0x3f);
		}
		if (code < lowest[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
			return false;
	}
	return true;
}

/* Whether @text starts with an escape \uDXxx whose X is one of @digits. */
static bool is_surrogate(const char *text, const char *end, const char *digits)
{
	return end - text >= (ssize_t)ESCAPE_LEN && text[0] == '\\' && text[1] == 'u' &&
	       (text[2] == 'd' || text[2] == 'D') && text[3] && strchr(digits, text[3]);
}

/* yajl would silently turn half of a pair into other characters. */
static const char *find_lone_surrogate(struct bytes line)
{
	const char *next = line.data, *end = line.data + line.len;

	while (end - next > 1 && (next = memchr(next, '\\', end - next - 1))) {
		if (!is_surrogate(next, end, "89abcdefABCDEF"))
			next += 2;
		else if (is_surrogate(next, end, "89abAB") &&
			 is_surrogate(next + ESCAPE_LEN, end, "cdefCDEF"))
			next += 2 * ESCAPE_LEN;
		else
			return next;
	}
	return NULL;
}

/* In the line, a quote, a comma or a brace follows whatever is kept, so the storage suffices. */
static struct bytes keep(struct parse *parse, const void *text, size_t len)
{
	char *copy = memcpy(parse->unused, text, len);

	copy[len] = '\0';
	parse->unused += len + 1;
	return (struct bytes){ copy, len };
}

/* A callback that returns 0 ends the parse. */
static int refuse(struct parse *parse, const char *fault)
{
	parse->fault = fault;
	return 0;
}

static int on_name(void *context, const unsigned char *name, size_t len)
{
	struct parse *parse = context;
	struct json_object *object = parse->object;

	if (parse->depth > 1)
		return 1;
	if (object->count == JSON_MAX_MEMBERS)
		return refuse(parse, "the object has more fields than any record");
	object->members[object->count].name = keep(parse, name, len);
	return 1;
}

static int on_value(struct parse *parse, enum json_type type, const void *text, size_t len)
{
	struct json_member *member;

	if (!parse->depth)
		return refuse(parse, "not a JSON object");
	if (parse->depth > 1)
		return 1;
	member = &parse->object->members[parse->object->count++];
	member->type = type;
	member->text = keep(parse, text, len);
	return 1;
}

static int on_null(void *context)
{
	return on_value(context, JSON_NULL, "null", strlen("null"));
}

static int on_boolean(void *context, int truth)
{
	const char *word = truth ? "true" : "false";

	return on_value(context, JSON_BOOLEAN, word, strlen(word));
}

static int on_number(void *context, const char *digits, size_t len)
{
	return on_value(context, JSON_NUMBER, digits, len);
}

static int on_string(void *context, const unsigned char *text, size_t len)
{
	return on_value(context, JSON_STRING, text, len);
}

static int on_open(void *context)
{
	struct parse *parse = context;

	if (parse->depth++ == 1)
		parse->nested_start = yajl_get_bytes_consumed(parse->yajl) - 1;
	return 1;
}

static int on_open_array(void *context)
{
	struct parse *parse = context;

	if (!parse->depth)
		return refuse(parse, JSON_ARRAY_FAULT);
	return on_open(parse);
}

static int on_close(void *context)
{
	struct parse *parse = context;
	size_t consumed = yajl_get_bytes_consumed(parse->yajl);

	if (--parse->depth == 1)
		return on_value(parse, JSON_NESTED, parse->line.data + parse->nested_start,
				consumed - parse->nested_start);
	if (!parse->depth)
		parse->end = consumed;
	return 1;
}

/* yajl does not check what it allocates. */
static void *reallocate(void *context, void *old, size_t size)
{
	return must(realloc(old, size));
}

static void *allocate(void *context, size_t size)
{
	return must(malloc(size));
}

static void deallocate(void *context, void *memory)
{
	free(memory);
}

static yajl_alloc_funcs allocator = {
	.malloc = allocate,
	.realloc = reallocate,
	.free = deallocate,
};

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_open,
	.yajl_map_key = on_name,
	.yajl_end_map = on_close,
	.yajl_start_array = on_open_array,
	.yajl_end_array = on_close,
};

static char *describe_fault(const struct parse *parse, yajl_status status)
{
	size_t column = yajl_get_bytes_consumed(parse->yajl);
	char *error, *fault;

	if (parse->fault)
		return text_of("%s", parse->fault);
	if (status == yajl_status_ok && parse->depth)
		return text_of("the object is cut short, or spans lines; each must be on one");
	if (status == yajl_status_ok)
		return text_of("not a JSON object");
	error = (char *)yajl_get_error(parse->yajl, 0, NULL, 0);
	fault = text_of("not valid JSON: %.*s, near byte %zu",
			(int)strcspn(error, ".\n"), error, column);
	yajl_free_error(parse->yajl, (unsigned char *)error);
	return fault;
}

char *json_parse(struct json_object *object, struct bytes line)
{
	const char *surrogate = find_lone_surrogate(line);
	struct parse parse = { .line = line, .object = object };
	char *fault = NULL;
	yajl_status status;

	object->count = 0;
	object->storage = must(malloc(line.len + 1));
	if (!is_utf8(line))
		return text_of("not UTF-8; convert it with iconv");
	if (surrogate)
		return text_of("%.6s is half of a surrogate pair; bytes that are not text go in a field NAME_base64",
			       surrogate);

	parse.unused = object->storage;
	parse.yajl = yajl_alloc(&callbacks, &allocator, &parse);
	status = yajl_parse(parse.yajl, (const unsigned char *)line.data, line.len);
	if (!parse.end)
		fault = describe_fault(&parse, status);
	else if (!is_blank((struct bytes){ line.data + parse.end, line.len - parse.end }))
		fault = text_of("there is more after the object; each must be alone on its line");
	yajl_free(parse.yajl);
	return fault;
}

void json_free(struct json_object *object)
{
	free(object->storage);
	object->storage = NULL;
	object->count = 0;
}

void json_write_string(FILE *to, struct bytes text)
{
	static yajl_gen generator;
	const unsigned char *quoted;
	size_t len;

	generator = generator ?: yajl_gen_alloc(&allocator);
	yajl_gen_string(generator, (const unsigned char *)(text.len ? text.data : ""), text.len);
	yajl_gen_get_buf(generator, &quoted, &len);
	fwrite_unlocked(quoted, 1, len, to);
	yajl_gen_clear(generator);
	yajl_gen_reset(generator, NULL);
}
