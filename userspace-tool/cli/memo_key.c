// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <unistd.h>

#include "digest.h"
#include "memo_key.h"
#include "process.h"

#define MAX_PROGRAM_NAME	64

/* With its NUL, which no word holds, so that where one ends is part of the digest. */
static void add_word(struct sha256_ctx *hash, const char *word)
{
	sha256_update(hash, strlen(word) + 1, (const uint8_t *)word);
}

/* A directory that was removed has no path, but the kernel still tells what it was. */
static void add_directory(struct sha256_ctx *hash)
{
	char *path = getcwd(NULL, 0), former[PATH_MAX] = "";

	if (!path && readlink("/proc/self/cwd", former, sizeof(former) - 1) < 0)
		die("cannot find the working directory, which is part of the key: %m");
	add_word(hash, path ?: former);
	free(path);
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Their order does not count. A variable that is unset differs from one that is empty. */
static void add_variables(struct sha256_ctx *hash, const struct args *args)
{
	const char *names[MAX_VARIABLES];

	memcpy(names, args->variables, sizeof(names));
	qsort(names, args->nr_variables, sizeof(*names), by_name);
	for (int i = 0; i < args->nr_variables; i++) {
		const char *value = getenv(names[i]);

		if (!*names[i] || strchr(names[i], '='))
			die("--env: '%s' is not the name of a variable", names[i]);
		if (i && !strcmp(names[i], names[i - 1]))
			continue;
		add_word(hash, names[i]);
		add_word(hash, value ? "=" : "unset");
		add_word(hash, value ?: "");
	}
	add_word(hash, "");
}

/* The program's name comes first, for whoever lists the keys or deletes by prefix. */
char *key_of_command(const struct args *args)
{
	const char *program = basename(args->program[0]);
	char digest[DIGEST_TEXT_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	add_directory(&hash);
	add_variables(&hash, args);
	for (char **word = args->program; *word; word++)
		add_word(&hash, *word);
	spell_digest(&hash, digest);
	return text_of("%.*s:%s", MAX_PROGRAM_NAME, program, digest);
}

char *keeper_name_for(const struct object *cache, const char *key)
{
	struct kshelf_description description = describe(cache);
	char *name = name_of(&description), digest[DIGEST_TEXT_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	add_word(&hash, name);
	add_word(&hash, key);
	spell_digest(&hash, digest);
	free(name);
	return text_of("kshelf-%.*s", (int)(PROCESS_NAME_SIZE - sizeof("kshelf-")), digest);
}

bool has_ancestor_named(const char *name)
{
	struct process process = read_self();

	while (read_process(process.parent, &process)) {
		if (!strcmp(process.name, name))
			return true;
	}
	return false;
}
