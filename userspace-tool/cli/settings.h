/* SPDX-License-Identifier: GPL-2.0-only */
/* An object's limits and quotas as fields, for stat, dump and restore. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "fields.h"
#include "report.h"

/* All but the group, which stat names and a dump numbers. */
void put_settings(struct report *report, unsigned int kind, const struct kshelf_config *config);
void take_settings(struct fields *fields, unsigned int kind, struct kshelf_config *config);

/* Only what is set. */
void put_quota(struct report *report, const struct kshelf_quota *quota);
void take_quota(struct fields *fields, struct kshelf_quota *quota);

#endif
