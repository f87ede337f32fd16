// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "object.h"

#define DEVICE_GROUP	"kshelf"

char *user_name(uint32_t uid)
{
	const struct passwd *user = getpwuid(uid);

	return user ? text_of("%s", user->pw_name) : text_of("%u", uid);
}

char *group_name(uint32_t gid)
{
	const struct group *group = getgrgid(gid);

	return group ? text_of("%s", group->gr_name) : text_of("%u", gid);
}

char *name_of(const struct kshelf_description *description)
{
	return text_of("%u/%s", description->owner, description->name);
}

char *label(const struct object *object)
{
	const char *slash = strchr(object->name, '/');
	char *owner = slash ? must(strndup(object->name, slash - object->name)) : NULL;
	uint64_t uid = geteuid();
	char *text;

	if (!owner || !parse_user(owner, &uid)) {
		free(owner);
		owner = user_name(uid);
	}
	text = text_of("%s/%s", owner, slash ? slash + 1 : object->name);
	free(owner);
	return text;
}

static bool lists_member(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++) {
		if (!strcmp(*member, user))
			return true;
	}
	return false;
}

static char *explain_denied_device(void)
{
	char *user = user_name(geteuid()), *text;
	const struct group *group = getgrnam(DEVICE_GROUP);

	if (!group)
		text = text_of("/dev/kshelf is for group kshelf, which does not exist; run 'sudo groupadd -r kshelf', join it and reload the module");
	else if (getegid() == group->gr_gid || group_member(group->gr_gid))
		text = text_of("/dev/kshelf denies group kshelf; install the udev rule, or run 'sudo chgrp kshelf /dev/kshelf; sudo chmod 660 /dev/kshelf'");
	else if (lists_member(group, user))
		text = text_of("%s joined group kshelf after this session began; log in again, or run 'newgrp kshelf'",
			       user);
	else
		text = text_of("%s is not in group kshelf, which /dev/kshelf is for; run 'sudo usermod -aG kshelf %s' and log in again",
			       user, user);
	free(user);
	return text;
}

char *explain_general(int error)
{
	const char *meaning = kshelf_strerror(error);

	if (error == -ENODEV)
		return text_of("the kshelf module is not loaded; run 'sudo modprobe kshelf'");
	if (error == -ENOEXEC)
		return explain_denied_device();
	if (error == -ENOMEM)
		return text_of("the kernel or a cgroup is out of memory");
	return text_of("%c%s", tolower(*meaning), meaning + 1);
}

static char *explain_budget(unsigned int limit)
{
	bool shared = limit == KSHELF_LIMIT_TOTAL_BYTES || limit == KSHELF_LIMIT_TOTAL_OBJECTS;
	const char *name = kshelf_limit_name(limit);

	return text_of("the budget %s, %s, is used up; remove objects, have root raise /sys/module/kshelf/parameters/%s, or create it with CAP_SYS_RESOURCE, which is exempt",
		       name, shared ? "which all users share" : "of its owner", name);
}

/* Dead entries never leave by themselves, so waiting for room would not help. */
static char *explain_dead(const struct object *object)
{
	struct kshelf_queue_stats stats;

	if (!object->queue || kshelf_queue_stats(object->queue, &stats) || !stats.dead)
		return text_of("; ");
	return text_of(", and %llu of its %llu entries %s dead; run 'kshelf queue retry %s --all' or 'kshelf queue flush %s --dead', or ",
		       stats.dead, stats.entries, stats.dead == 1 ? "is" : "are", object->name,
		       object->name);
}

static char *explain_full(const struct object *object, int error, unsigned int limit)
{
	bool by_count = limit == KSHELF_LIMIT_CAPACITY;
	struct kshelf_description now;
	char *dead, *text;

	if (!object->handle || kshelf_describe(object->handle, &now))
		return explain_general(error);
	dead = error == -ENOSPC ? explain_dead(object) : text_of("; ");
	text = text_of("%s: its %s is %llu%sraise it with 'kshelf config %s %s'",
		       error == -EMSGSIZE ? "the value is too large" : "full",
		       kshelf_limit_name(limit),
		       by_count ? now.config.capacity : now.config.max_bytes, dead, object->name,
		       by_count ? "--capacity N" : "--max-bytes SIZE");
	free(dead);
	return text;
}

static char *explain_limit(const struct object *object, int error, unsigned int limit)
{
	switch (limit) {
	case KSHELF_LIMIT_CAPACITY:
	case KSHELF_LIMIT_MAX_BYTES:
		return explain_full(object, error, limit);
	case KSHELF_LIMIT_QUOTA_ENTRIES:
	case KSHELF_LIMIT_QUOTA_BYTES:
		return text_of("the tenant is at its quota (%s); wait, or raise it with 'kshelf queue quota'",
			       kshelf_limit_name(limit));
	case KSHELF_LIMIT_USER_BYTES:
	case KSHELF_LIMIT_TOTAL_BYTES:
	case KSHELF_LIMIT_USER_OBJECTS:
	case KSHELF_LIMIT_TOTAL_OBJECTS:
		return explain_budget(limit);
	case KSHELF_LIMIT_CLAIMS:
		return text_of("a handle holds at most %d claims", KSHELF_MAX_CLAIMS);
	case KSHELF_LIMIT_CGROUP:
		return text_of("the cgroup of its creator, which pays for it, is at its memory limit; free memory there, or raise its memory.max (MemoryMax= in systemd)");
	case KSHELF_LIMIT_MEMORY:
		return text_of("the machine is out of memory; free some, or lower the --max-bytes of caches");
	default:
		return explain_general(error);
	}
}

char *explain(const struct object *object, int error, unsigned int limit)
{
	if (limit != KSHELF_LIMIT_NONE)
		return explain_limit(object, error, limit);
	switch (-error) {
	case EACCES:
		return text_of("permission denied: only its owner and root may act for another tenant");
	case EPERM:
		return text_of("the priority is better than the tenant may use; its owner can allow it with 'kshelf queue quota --best-priority'");
	case EPIPE:
		return text_of("the queue is sealed; 'kshelf queue unseal %s' allows pushes again",
			       object->name);
	case EMSGSIZE:
		return text_of("too long: a key has at most %d bytes and a value %d",
			       KSHELF_MAX_KEY, KSHELF_MAX_VALUE);
	case ENOTEMPTY:
		return text_of("the queue holds entries; --force removes it with them");
	default:
		return explain_general(error);
	}
}

int status_of(int error)
{
	bool no_room = error == -ENOSPC || error == -EDQUOT || error == -ENOBUFS ||
		       error == -ENOMEM;

	return no_room && failure_status == STATUS_ERROR ? STATUS_NO_ROOM : failure_status;
}

void fail(const struct object *object, int error, unsigned int limit)
{
	say("%s: %s", label(object), explain(object, error, limit));
	exit(status_of(error));
}

int try_open(struct object *object, const char *name, struct kshelf_open *request)
{
	int ret;

	*object = (struct object){ .name = name };
	ret = kshelf_open_ex(name, request, &object->handle);
	object->queue = kshelf_as_queue(object->handle);
	object->cache = kshelf_as_cache(object->handle);
	return ret;
}

static noreturn void missing(const struct object *object, unsigned int kind)
{
	const char *invoker = getenv("SUDO_UID") ?: getenv("SUDO_USER");
	struct kshelf_open request = { .kind = kind };
	struct object theirs;

	if (invoker && !strchr(object->name, '/') &&
	    !try_open(&theirs, text_of("%s/%s", invoker, object->name), &request))
		die("%s: no such %s, but the user who ran sudo has one: name it %s", label(object),
		    kind_name(kind), label(&theirs));
	if (kind == KSHELF_ANY_KIND)
		die("%s: no such object; 'kshelf ls --all' lists them", label(object));
	die("%s: no such %s; 'kshelf %s create' makes one, and 'kshelf ls --all' lists them",
	    label(object), kind_name(kind), kind_name(kind));
}

void open_failure(const struct object *object, const struct kshelf_open *request, int error)
{
	switch (-error) {
	case ENOENT:
		missing(object, request->kind);
	case EINVAL:
		die("%s: invalid name or setting; a name is 1 to %d of A-Za-z0-9._- and does not start with - or .",
		    label(object), KSHELF_MAX_NAME);
	case EEXIST:
		die("%s: it exists already; 'kshelf rm' removes it", label(object));
	case EPROTOTYPE:
		die("%s: it is a %s, not a %s", label(object),
		    kind_name(request->kind == KSHELF_QUEUE ? KSHELF_CACHE : KSHELF_QUEUE),
		    kind_name(request->kind));
	case EPERM:
		die("%s: only root may create an object for another user", label(object));
	case EACCES:
		if (request->rights & KSHELF_ADMIN)
			die("%s: permission denied: this is for its owner and root", label(object));
		die("%s: permission denied; its owner can allow it with 'kshelf config %s --group GROUP --mode 660'",
		    label(object), label(object));
	default:
		fail(object, error, request->limit);
	}
}

struct object open_object(const char *name, unsigned int kind, unsigned int rights)
{
	struct kshelf_open request = { .kind = kind, .rights = rights & ~ADMIN_IF_ALLOWED };
	struct kshelf_open as_admin = { .kind = kind, .rights = request.rights | KSHELF_ADMIN };
	struct object object;
	int ret;

	if ((rights & ADMIN_IF_ALLOWED) && !try_open(&object, name, &as_admin))
		return object;
	ret = try_open(&object, name, &request);
	if (ret)
		open_failure(&object, &request, ret);
	return object;
}

void allow_many_handles(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

struct kshelf_description describe(const struct object *object)
{
	struct kshelf_description description;

	check(object, kshelf_describe(object->handle, &description));
	return description;
}

static int by_owner_and_name(const void *left, const void *right)
{
	const struct kshelf_description *a = left, *b = right;

	return COMPARE(a->owner, b->owner) ?: strcmp(a->name, b->name);
}

struct kshelf_description *find_objects(bool only_own, size_t *count)
{
	struct kshelf_description next = { 0 }, *found = NULL;
	uid_t self = geteuid();
	int ret;

	*count = 0;
	while (!(ret = kshelf_enumerate(&next))) {
		if (only_own && next.owner != self)
			continue;
		found = grow(found, *count, sizeof(*found));
		found[(*count)++] = next;
	}
	if (ret != -ENOENT)
		die("%s", explain_general(ret));
	if (found)
		qsort(found, *count, sizeof(*found), by_owner_and_name);
	return found;
}
