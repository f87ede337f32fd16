// SPDX-License-Identifier: MIT
/* Calls on /dev/kshelf itself: finding and opening objects. */
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "handle.h"

#define PASSWD_ENTRY_MAX 16384

static int device_request(unsigned long command, void *arg)
{
	int fd = open("/dev/kshelf", O_RDWR | O_CLOEXEC);
	int ret;

	/* These must not be taken for a missing or a private object. */
	if (fd < 0 && (errno == ENOENT || errno == ENXIO))
		return -ENODEV;
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return -ENOEXEC;
	if (fd < 0)
		return -errno;

	ret = request(fd, command, arg);
	close(fd);
	return ret;
}

static int find_user(const char *user, uint32_t *uid)
{
	char strings[PASSWD_ENTRY_MAX];
	struct passwd entry, *found;
	unsigned long long number;

	if (*user && !user[strspn(user, "0123456789")]) {
		number = strtoull(user, NULL, 10);
		*uid = number;
		return number < KSHELF_SELF ? 0 : -ESRCH;
	}
	if (getpwnam_r(user, &entry, strings, sizeof(strings), &found) || !found)
		return -ESRCH;
	*uid = entry.pw_uid;
	return 0;
}

static int parse_name(const char *name, struct kshelf_open *request)
{
	const char *slash = strchr(name, '/');
	const char *own = slash ? slash + 1 : name;
	char user[LOGIN_NAME_MAX] = "";

	if (!*own || strlen(own) > KSHELF_MAX_NAME)
		return -EINVAL;
	memcpy(request->name, own, strlen(own) + 1);
	if (!slash)
		return 0;
	if (slash - name >= LOGIN_NAME_MAX)
		return -ESRCH;
	memcpy(user, name, slash - name);
	return find_user(user, &request->owner);
}

int kshelf_info_sized(struct kshelf_info *info, size_t info_size)
{
	if (info_size < KSHELF_INFO_MIN_SIZE)
		return -EINVAL;
	memset(info, 0, info_size);
	info->size = saturate(info_size);
	return device_request(KSHELF_IOC_INFO, info);
}

int kshelf_enumerate_sized(struct kshelf_description *next, size_t description_size)
{
	next->size = saturate(description_size);
	return device_request(KSHELF_IOC_ENUMERATE, next);
}

int kshelf_open_ex_sized(const char *name, struct kshelf_open *request,
			 struct kshelf_object **object, size_t request_size)
{
	int fd, ret;

	if (request_size < KSHELF_OPEN_MIN_SIZE)
		return -EINVAL;
	request->size = saturate(request_size);
	request->owner = KSHELF_SELF;
	memset(request->name, 0, sizeof(request->name));
	ret = name ? parse_name(name, request) : 0;
	if (ret)
		return ret;

	fd = device_request(KSHELF_IOC_OPEN, request);
	if (fd < 0)
		return fd;
	ret = kshelf_from_fd(fd, object);
	if (ret)
		close(fd);
	return ret;
}

int handle_create(const char *name, unsigned int kind, const struct kshelf_config *config,
		  size_t config_size, struct kshelf_object **object)
{
	const size_t head = offsetof(struct kshelf_open, config);
	union {
		char bytes[MAX_STRUCT_SIZE];
		struct kshelf_open request;
	} arg = { { 0 } };

	if (config_size > sizeof(arg) - head)
		return -E2BIG;
	arg.request.flags = KSHELF_OPEN_CREATE;
	arg.request.kind = kind;
	arg.request.rights = KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN;
	if (config)
		memcpy(arg.bytes + head, config, config_size);
	return kshelf_open_ex_sized(name, &arg.request, object, head + config_size);
}

int handle_open(const char *name, unsigned int kind, unsigned int rights,
		struct kshelf_object **object)
{
	struct kshelf_open request = { .kind = kind, .rights = rights };

	return kshelf_open_ex(name, &request, object);
}
