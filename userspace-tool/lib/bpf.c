// SPDX-License-Identifier: MIT
/* Handing an object to a BPF program. */
#include "handle.h"

int kshelf_bpf_ticket(struct kshelf_object *object, uint64_t *ticket)
{
	struct kshelf_ticket issued = { .size = sizeof(issued) };
	int ret = request(object->fd, KSHELF_IOC_BPF_TICKET, &issued);

	*ticket = issued.ticket;
	return ret;
}
