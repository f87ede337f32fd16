/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers, durations, sizes and names as people write them. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "util.h"

/*
 * Returns NULL, or what is wrong with @text as words that can follow it in a message.
 * Signed results are stored as their two's complement.
 */
typedef const char *parser(const char *text, uint64_t *result);

parser parse_u64;
parser parse_u32;
parser parse_s64;
parser parse_s32;
parser parse_count;		/* not 0 */
parser parse_limit;		/* a number, or "unlimited" */
parser parse_size;		/* likewise, with a unit */
parser parse_duration;		/* in nanoseconds; can be "forever" */
parser parse_finite;		/* a duration that cannot */
parser parse_lease;		/* nor be 0 */
parser parse_mode;
parser parse_user;		/* a login name or a number */
parser parse_group;
parser parse_state;		/* enum kshelf_state */
parser parse_states;		/* a list of them or "all", as a mask */
parser parse_failure;		/* enum kshelf_failure */

const char *state_name(unsigned int state);
const char *failure_name(unsigned int failure);
const char *kind_name(unsigned int kind);
const char *policy_name(unsigned int kind, unsigned int when_full);
const char *parse_policy(const char *text, unsigned int kind, uint32_t *when_full);

#endif
