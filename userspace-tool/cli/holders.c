// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "holders.h"

#define HANDLE_LINK	"anon_inode:[kshelf"
#define HIDDEN_DEVICE	"/dev/.kshelf.upgrade"

/* The rest of the first line of the file that starts with @prefix, allocated; or NULL. */
static char *read_field(const char *path, const char *prefix)
{
	FILE *file = fopen(path, "re");
	char line[256], *rest = NULL;

	while (file && !rest && fgets(line, sizeof(line), file)) {
		const char *start = line + strlen(prefix);

		if (strncmp(line, prefix, strlen(prefix)) != 0)
			continue;
		start += strspn(start, " \t");
		rest = must(strndup(start, strcspn(start, "\n")));
	}
	if (file)
		fclose(file);
	return rest;
}

long module_references(void)
{
	char *text = read_field(MODULE_DIR "/refcnt", "");
	long count = text ? strtol(text, NULL, 10) : -1;

	free(text);
	return count;
}

static bool pins_module(const char *link)
{
	char target[sizeof(HANDLE_LINK)] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 &&
	       (!strcmp(target, HANDLE_LINK) || !strcmp(target, DEVICE));
}

static void name_process(long pid, const char *fd)
{
	char *comm_path = text_of("/proc/%ld/comm", pid);
	char *info_path = text_of("/proc/%ld/fdinfo/%s", pid, fd);
	char *comm = read_field(comm_path, ""), *object = read_field(info_path, "kshelf-object:");

	say("process %ld (%s) holds %s", pid, comm ?: "?", object && *object ? object : "a handle");
	free(object);
	free(comm);
	free(info_path);
	free(comm_path);
}

static bool name_processes(void)
{
	glob_t links = { 0 };
	bool found = false;

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		const char *link = links.gl_pathv[i];
		long pid = strtol(link + strlen("/proc/"), NULL, 10);

		if (pid == getpid() || !pins_module(link))
			continue;
		name_process(pid, strrchr(link, '/') + 1);
		found = true;
	}
	globfree(&links);
	return found;
}

static bool name_modules(void)
{
	glob_t modules = { 0 };
	bool found = !glob(MODULE_DIR "/holders/*", 0, NULL, &modules);

	for (size_t i = 0; i < modules.gl_pathc; i++)
		say("the module %s uses kshelf", strrchr(modules.gl_pathv[i], '/') + 1);
	globfree(&modules);
	return found;
}

void name_holders(void)
{
	bool found = name_processes();

	if (!name_modules() && !found)
		say("no process shows a handle: a BPF program, a mapping or a socket may hold one");
}

void hide_device(void)
{
	if (rename(DEVICE, HIDDEN_DEVICE))
		die("cannot move %s: %m", DEVICE);
}

void reveal_device(void)
{
	if (module_references() >= 0)
		renameat2(AT_FDCWD, HIDDEN_DEVICE, AT_FDCWD, DEVICE, RENAME_NOREPLACE);
	unlink(HIDDEN_DEVICE);
}
