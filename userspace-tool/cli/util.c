// SPDX-License-Identifier: GPL-2.0-only
#include <locale.h>
#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

#include "util.h"

int failure_status = STATUS_ERROR;

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * KSHELF_SEC + now.tv_nsec;
}

void *must(void *allocated)
{
	if (!allocated) {
		fputs("kshelf: out of memory\n", stderr);
		exit(failure_status);
	}
	return allocated;
}

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list list)
{
	char *text;

	return must(vasprintf(&text, format, list) < 0 ? NULL : text);
}

char *text_of(const char *format, ...)
{
	va_list list;
	char *text;

	va_start(list, format);
	text = format_text(format, list);
	va_end(list);
	return text;
}

static void say_and_free(char *message)
{
	char *safe = escaped(bytes_of(message));

	fprintf(stderr, "kshelf: %s\n", safe);
	free(safe);
	free(message);
}

void say(const char *format, ...)
{
	va_list list;

	va_start(list, format);
	say_and_free(format_text(format, list));
	va_end(list);
}

void die(const char *format, ...)
{
	va_list list;

	va_start(list, format);
	say_and_free(format_text(format, list));
	va_end(list);
	exit(failure_status);
}

void *grow(void *array, size_t count, size_t element_size)
{
	if (count & (count - 1))
		return array;
	return must(reallocarray(array, count ? 2 * count : 1, element_size));
}

struct bytes copy_of(struct bytes bytes)
{
	if (bytes.data && bytes.len)
		bytes.data = memcpy(must(malloc(bytes.len)), bytes.data, bytes.len);
	else
		bytes.data = NULL;
	return bytes;
}

bool is_blank(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (!text.data[i] || !strchr(" \t\r\n", text.data[i]))
			return false;
	}
	return true;
}

void trim_fraction(char *number, size_t len)
{
	while (number[len - 1] == '0')
		len--;
	number[len - (number[len - 1] == '.')] = '\0';
}

/* The length of the printable character that starts @text, or 0. */
static size_t printable(const char *text, size_t len)
{
	mbstate_t state = { 0 };
	wchar_t character;
	size_t used;

	/* A literal \x must not pass for an escape. */
	if (len > 1 && text[0] == '\\' && text[1] == 'x')
		return 0;
	if (*text >= ' ' && *text <= '~')
		return 1;
	used = mbrtowc(&character, text, len, &state);
	return used <= len && iswprint(character) ? used : 0;
}

char *escaped(struct bytes bytes)
{
	char *text = must(malloc(bytes.len * strlen("\\xNN") + 1)), *end = text;
	static bool have_locale;

	/* Loading a locale costs more than most commands do, so it waits until here. */
	if (!have_locale)
		setlocale(LC_CTYPE, "");
	have_locale = true;

	for (size_t i = 0; i < bytes.len;) {
		size_t len = printable(bytes.data + i, bytes.len - i);

		if (len)
			end = mempcpy(end, bytes.data + i, len);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)bytes.data[i]);
		i += len ?: 1;
	}
	*end = '\0';
	return text;
}
