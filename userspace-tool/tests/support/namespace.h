/* SPDX-License-Identifier: GPL-2.0-only */
/* Children in user namespaces, as rootless containers have them. */
#ifndef TESTS_NAMESPACE_H
#define TESTS_NAMESPACE_H

#include "harness.h"

/*
 * As in_child(), for root to use. The child is uid @inside of a namespace that @maker made, in
 * which 0 is @maker and 1 to 9 are the subordinate uids 200001 to 200009.
 */
#define in_namespace(pid, maker, inside)	in_child_of(pid, start_in_namespace(maker, inside))

pid_t start_in_namespace(uid_t maker, uid_t inside);

#endif
