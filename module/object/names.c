// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "names.h"
#include "../memory/compact.h"

struct name_key {
	kuid_t owner;
	const char *name;
};

/* Guards both indexes. No object's lock is taken under it. */
static DEFINE_MUTEX(names_lock);
static struct rb_root by_name = RB_ROOT;
static DEFINE_XARRAY_ALLOC1(by_index);

static bool name_valid(const char *name)
{
	static const char allowed[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
	size_t len = strspn(name, allowed);

	return len && len <= KSHELF_MAX_NAME && !name[len] && name[0] != '-' && name[0] != '.';
}

static struct kshelf_object *object_of(const struct rb_node *node)
{
	return rb_entry(node, struct kshelf_object, name_node);
}

static int compare_name(const void *key, const struct rb_node *node)
{
	const struct kshelf_object *object = object_of(node);
	const struct name_key *wanted = key;

	if (!uid_eq(wanted->owner, object->owner))
		return uid_lt(wanted->owner, object->owner) ? -1 : 1;
	return strcmp(wanted->name, object->name);
}

static bool name_before(struct rb_node *a, const struct rb_node *b)
{
	struct name_key key = { object_of(a)->owner, object_of(a)->name };

	return compare_name(&key, b) < 0;
}

/* Only for an object that its remover still holds, so neither reference is the last. */
static void unlist(struct kshelf_object *object)
{
	lockdep_assert_held(&names_lock);
	if (RB_EMPTY_NODE(&object->name_node))
		return;

	rb_erase(&object->name_node, &by_name);
	RB_CLEAR_NODE(&object->name_node);
	xa_erase(&by_index, object->name_index);
	refcount_dec(&object->refs);
	module_put(THIS_MODULE);
}

static int list(struct kshelf_object *object)
{
	int ret;

	lockdep_assert_held(&names_lock);
	ret = xa_alloc(&by_index, &object->name_index, object, xa_limit_31b, GFP_KERNEL);
	if (ret)
		return ret;

	rb_add(&object->name_node, &by_name, name_before);
	refcount_inc(&object->refs);
	__module_get(THIS_MODULE);
	return 0;
}

static struct kshelf_object *find_and_get(kuid_t owner, const char *name)
{
	struct name_key key = { owner, name };
	struct rb_node *node;

	lockdep_assert_held(&names_lock);
	node = rb_find(&key, &by_name, compare_name);
	if (!node)
		return NULL;

	/* Its remover has yet to get here, and the name is free already. */
	if (READ_ONCE(object_of(node)->removed)) {
		unlist(object_of(node));
		return NULL;
	}
	refcount_inc(&object_of(node)->refs);
	return object_of(node);
}

struct kshelf_object *kshelf_open(kuid_t owner, const char *name)
{
	struct kshelf_object *object;

	if (!name_valid(name))
		return ERR_PTR(-EINVAL);

	mutex_lock(&names_lock);
	object = find_and_get(owner, name);
	mutex_unlock(&names_lock);
	return object ?: ERR_PTR(-ENOENT);
}

/* Takes the reference to @fresh. Returns it, or the object that got the name first. */
static struct kshelf_object *publish(struct kshelf_object *fresh, bool *created)
{
	struct kshelf_object *object;

	mutex_lock(&names_lock);
	object = find_and_get(fresh->owner, fresh->name) ?: ERR_PTR(list(fresh));
	mutex_unlock(&names_lock);

	*created = !object;
	if (*created)
		return fresh;
	kshelf_object_put(fresh);
	return object;
}

/* An existing object is returned whatever its kind. An empty name lists nothing. */
struct kshelf_object *kshelf_create(const struct kshelf_blueprint *blueprint, u32 flags,
				    bool *created, u32 *limit)
{
	int ret = kshelf_config_check(blueprint->core, &blueprint->config);
	struct kshelf_object *object;

	*created = false;
	if (ret)
		return ERR_PTR(ret);

	if (flags & KSHELF_OPEN_UNLINKED && !name_valid(blueprint->name))
		return ERR_PTR(-EINVAL);
	if (flags & KSHELF_OPEN_UNLINKED || !blueprint->name[0]) {
		object = kshelf_object_new(blueprint, limit);
		*created = !IS_ERR(object);
		return object;
	}

	/* Looking first lets a user who is at their budget open what they have. */
	object = kshelf_open(blueprint->owner, blueprint->name);
	if (object == ERR_PTR(-ENOENT)) {
		object = kshelf_object_new(blueprint, limit);
		if (!IS_ERR(object))
			object = publish(object, created);
	}
	if (IS_ERR(object) || *created || !(flags & KSHELF_OPEN_EXCLUSIVE))
		return object;
	kshelf_object_put(object);
	return ERR_PTR(-EEXIST);
}

/* Lists an object that was made with KSHELF_OPEN_UNLINKED. */
int kshelf_link(struct kshelf_object *object)
{
	struct kshelf_object *other;
	int ret;

	if (!object->name[0])
		return -EINVAL;

	mutex_lock(&names_lock);
	other = find_and_get(object->owner, object->name);
	/* A remover marks the object before it takes this lock to unlist it. */
	ret = READ_ONCE(object->removed) ? -EIDRM : other ? -EEXIST : list(object);
	mutex_unlock(&names_lock);

	if (other)
		kshelf_object_put(other);
	return ret;
}

struct kshelf_object *kshelf_next_named(u32 *cursor)
{
	unsigned long index = *cursor;
	struct kshelf_object *object;

	mutex_lock(&names_lock);
	object = xa_find_after(&by_index, &index, ULONG_MAX, XA_PRESENT);
	if (object) {
		refcount_inc(&object->refs);
		*cursor = index;
	}
	mutex_unlock(&names_lock);
	return object ?: ERR_PTR(-ENOENT);
}

/* The caller holds a reference. Only the @remover that has frozen an object can remove it. */
int kshelf_remove(struct kshelf_object *object, bool if_empty, const void *remover)
{
	int ret = object->core->shut(object, if_empty, remover, KSHELF_CLOCK);

	if (ret)
		return ret;

	mutex_lock(&names_lock);
	unlist(object);
	mutex_unlock(&names_lock);

	wake_up_all(&object->pollers);
	wake_up_all(&object->thawed);
	object->core->empty(object);
	kshelf_heap_trim(&object->heap);
	return 0;
}
