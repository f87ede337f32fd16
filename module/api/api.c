// SPDX-License-Identifier: GPL-2.0-only
#include "api.h"
#include "../object/names.h"

static struct kshelf_object *of_kind(struct kshelf_object *object, const struct kshelf_core *core)
{
	if (IS_ERR(object) || object->core == core)
		return object;
	kshelf_object_put(object);
	return ERR_PTR(-EPROTOTYPE);
}

struct kshelf_object *kshelf_api_create(const struct kshelf_core *core, const char *name,
					const struct kshelf_config *config, unsigned int flags)
{
	struct kshelf_blueprint blueprint = {
		.core = core,
		.name = name ?: "",
		.owner = GLOBAL_ROOT_UID,
		.payer = INVALID_UID,
	};
	bool created;
	u32 limit;

	if (flags & ~KSHELF_OPEN_EXCLUSIVE || (name && !*name))
		return ERR_PTR(-EINVAL);
	if (config)
		blueprint.config = *config;
	return of_kind(kshelf_create(&blueprint, flags, &created, &limit), core);
}

struct kshelf_object *kshelf_api_open(const struct kshelf_core *core, kuid_t owner,
				      const char *name)
{
	return of_kind(kshelf_open(owner, name ?: ""), core);
}

int kshelf_api_remove(struct kshelf_object *object)
{
	int ret;

	do {
		ret = kshelf_remove(object, false, NULL);
	} while (kshelf_api_retry(object, &ret, GFP_KERNEL));
	return ret;
}
