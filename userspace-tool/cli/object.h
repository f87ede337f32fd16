/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening objects, and explaining what went wrong with them. */
#ifndef CLI_OBJECT_H
#define CLI_OBJECT_H

#include "args.h"

struct object {
	const char *name;	/* as it was typed */
	struct kshelf_object *handle;
	struct kshelf_queue *queue;	/* views of the handle; one is NULL */
	struct kshelf_cache *cache;
};

/* As a right: KSHELF_ADMIN if the caller can have it. */
#define ADMIN_IF_ALLOWED	(1U << 31)

/* Returns 0 or an error, which open_failure() explains. */
int try_open(struct object *object, const char *name, struct kshelf_open *request);
noreturn void open_failure(const struct object *object, const struct kshelf_open *request,
			   int error);
struct object open_object(const char *name, unsigned int kind, unsigned int rights);
/* Lifts the soft limit on open files. */
void allow_many_handles(void);

struct kshelf_description describe(const struct object *object);
/* The objects that the caller may open, or only its own, by owner and name. */
struct kshelf_description *find_objects(bool only_own, size_t *count);
/* A name that opens the object. */
char *name_of(const struct kshelf_description *description);

/* OWNER/NAME, for messages. */
char *label(const struct object *object);
/* The cause of an error of an operation, and the remedy. */
char *explain(const struct object *object, int error, unsigned int limit);
/* The same for one that has nothing to do with an object. */
char *explain_general(int error);
/* Says the cause, and exits with the status that goes with it. */
noreturn void fail(const struct object *object, int error, unsigned int limit);
int status_of(int error);

/* Passes on a result that is not an error. */
static inline ssize_t check(const struct object *object, ssize_t ret)
{
	if (ret < 0)
		fail(object, (int)ret, KSHELF_LIMIT_NONE);
	return ret;
}

/* Allocated; the number if there is no name. */
char *user_name(uint32_t uid);
char *group_name(uint32_t gid);

#endif
