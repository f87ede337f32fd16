kshelf(4)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

kshelf - priority queues and TTL caches in the kernel

# SYNOPSIS

```
#include <linux/kshelf.h>

int device = open("/dev/kshelf", O_RDWR | O_CLOEXEC);
int handle = ioctl(device, KSHELF_IOC_OPEN, &request);
```

# DESCRIPTION

The kshelf module holds two kinds of object: stable bounded priority queues, and
caches whose keys have a time to live. An ioctl on _/dev/kshelf_ creates or opens
one and returns a *handle*: a close-on-exec file descriptor that takes the other
ioctls, and can be polled, inherited and passed over a socket.

This page describes the calls. _<linux/kshelf.h>_ describes each field of each
struct. Most programs use *libkshelf*(3) instead.

## Names

A name is 1 to 63 bytes of A-Z, a-z, 0-9, dot, underscore and hyphen, and starts
with neither a hyphen nor a dot. Each user has names of their own. Another
user's object opens as its owner, group and mode allow, by default 0600.

A named object lasts until it is removed or the machine stops, and keeps the
module loaded. An object with no name dies with its last handle. Containers that
share the device share objects by uid, as they would the files of a volume.

## Rights

A handle's rights, and its tenant, which is the opener's uid, are fixed at open.

none
	Describe the object and read its statistics.

*KSHELF_READ*
	Get, list and map the window; pop, peek, reserve, ack, release and extend; ask
	about any entry.

*KSHELF_WRITE*
	Set, delete and touch; push; cancel, reprioritize and ask about the tenant's
	own entries.

both
	Increment, get and touch, claim and fill; take a displaced entry's value.

*KSHELF_ADMIN*
	Configure, set quotas, flush, seal, pause, retry, freeze, link, advance and
	remove; with the right to write, load entries and act for any tenant.
	Only the owner and holders of *CAP_SYS_ADMIN* get it.

## Arguments

Every struct comes with its size, and grows only at its end, so a program works
with modules older and newer than its header. Below its *KSHELF_\*\_MIN_SIZE* a
struct is refused. In one that is shorter than the module's, the missing inputs
are zero and the missing outputs are left out. One that is longer is accepted if
the excess is zero. Unknown flags, and padding that is not zero, are refused.
Pointers are 64-bit fields, so 32-bit callers use the same layout.

Durations are nanoseconds on a monotonic clock that also counts suspend. A
deadline has passed from the very nanosecond that it is reached, so a TTL of 0
expires at once. A wait of 0 does not block. *KSHELF_FOREVER* is a TTL or a wait
without end. A wait that a signal interrupts has lost nothing, and leaves the
time that remains in _wait_ns_.

## Settings

The _fields_ of a struct kshelf_config say which of these it sets.

_capacity_
	The most entries. By default unlimited.

_max_bytes_
	The most bytes of keys, values and overhead. By default the least of 64 MiB,
	half the owner's budget and half the limit of the creator's memory cgroup.

_when_full_
	*KSHELF_MAKE_ROOM*, a cache's default, evicts or displaces. *KSHELF_REJECT*
	never does. *KSHELF_KEEP_BEST*, a queue's default, displaces at _capacity_ and
	rejects at _max_bytes_.

_mode_, _group_
	Who else may open the object.

_max_attempts_
	The deliveries after which a queue's entry is dead. By default 5; 0 is
	unlimited.

_keep_ns_
	How long a queue keeps the record of an entry that has ended. By default an
	hour; 0 keeps none.

_fair_, _ageing_ns_
	A queue's order: see *QUEUE OPERATIONS*. Both are fixed at creation.

_persist_
	Marks a cache for kshelf.service to save, as it saves every queue.

## Memory

An object's real memory, the _memory_ of its statistics, stays within 1.25 times
_max_bytes_ plus 1 MiB. Within seconds of a fall in use it is down to 1.5 times
the bytes held plus 1 MiB.

It is charged to the memory cgroup of the object's creator, whoever writes, and
to its owner's budget. An object that a holder of *CAP_SYS_RESOURCE* makes for
itself has no budget; uid 0 alone does not exempt it. Objects leave a quarter of
a cgroup's limit, or 256 MiB if that is less, to its processes.

At a budget or a cgroup's limit, a cache that may evict does so. Any other write
is refused, and counted under the limit that it met.

# IOCTLS

## On /dev/kshelf

*KSHELF_IOC_INFO*, struct kshelf_info
	Reports the module's version, features and limits, and what the caller has
	used of its budget.

*KSHELF_IOC_OPEN*, struct kshelf_open
	Returns a handle. *KSHELF_OPEN_CREATE* makes the object if it is missing and
	leaves an existing one as it is, unless *KSHELF_OPEN_EXCLUSIVE* makes that
	an error. With *KSHELF_OPEN_UNLINKED* it always makes one, which nobody can
	find, and which dies with its last handle unless it is linked.

*KSHELF_IOC_ENUMERATE*, struct kshelf_description
	Describes the next named object that the caller may open. *ENOENT* follows
	the last.

## On any handle

*KSHELF_IOC_DESCRIBE*, struct kshelf_description
	Gives the kind, name, owner and settings, and the handle's rights and tenant.

*KSHELF_IOC_CONFIGURE*, struct kshelf_configure
	Changes settings. Lowering a queue's limits drops nothing. Lowering a cache's
	evicts, or fails under *KSHELF_REJECT*.

*KSHELF_IOC_REMOVE*, struct kshelf_action
	Frees the name and the entries. Waiters wake, and every handle gets *EIDRM*.

*KSHELF_IOC_FLUSH*, struct kshelf_action
	Drops a cache's entries and claims, or a queue's entries but the reserved.

*KSHELF_IOC_FREEZE*, *KSHELF_IOC_THAW*, struct kshelf_action
	From a freeze until this handle thaws the object, removes it or is closed for
	the last time, calls that would change the object wait, whatever their own
	wait. Through this handle they are *EBUSY*, as is a second freeze. Gets, peeks,
	lists and statistics go on. A queue's leases do not run out meanwhile.

*KSHELF_IOC_LINK*, struct kshelf_action
	Publishes the name of an object that was made with *KSHELF_OPEN_UNLINKED*, or
	fails with *EEXIST*. The object may be frozen.

*KSHELF_IOC_ADVANCE*, struct kshelf_action
	Makes every later id of a queue, or version of a cache, exceed _count_, which
	is below 2^63.

*KSHELF_IOC_BATCH*, struct kshelf_batch
	Runs up to 1024 data operations in order, not atomically, each with its own
	reply. Only the first may wait. Returns how many ran.

*KSHELF_IOC_LIST*, struct kshelf_list
	Takes one step of a walk over the entries, and returns the number of items.
	Repeat until _done_ is set. A walk changes nothing, always ends, and sees once
	whatever was present throughout. A queue's records are listed only if _states_
	asks for them.

A handle's _/proc/PID/fdinfo/FD_ has the lines *kshelf-kind*, *kshelf-object* as
UID/NAME, and *kshelf-rights*.

*KSHELF_IOC_BPF_TICKET*, struct kshelf_ticket
	Gives the secret number by which BPF programs name this handle, with its rights
	and tenant, until its last close. *EOPNOTSUPP* without *KSHELF_FEATURE_BPF*.

## On a queue

*KSHELF_IOC_QUEUE_CALL*, struct kshelf_queue_call
	Runs one of the operations below, and returns the length of the value that it
	put in the buffer.

*KSHELF_IOC_QUEUE_STATS*, struct kshelf_queue_stats
	Reports the counters.

*KSHELF_IOC_QUEUE_TENANTS*, struct kshelf_list
	Walks the tenants, with the use, quota and refusals of each.

*KSHELF_IOC_QUEUE_QUOTA*, struct kshelf_set_quota
	Changes a tenant's quota, or the default one.

*KSHELF_IOC_QUEUE_SEAL*, *KSHELF_IOC_QUEUE_UNSEAL*, struct kshelf_action
	End pushes, and allow them again. A sealed queue with nothing ready, delayed
	or reserved is *drained*.

*KSHELF_IOC_QUEUE_RETRY_ALL*, struct kshelf_action
	Makes every dead entry ready.

*KSHELF_IOC_QUEUE_PAUSE*, *KSHELF_IOC_QUEUE_RESUME*, struct kshelf_action
	Stop deliveries, and start them again. Pushes go on.

*KSHELF_IOC_QUEUE_WATCH*, struct kshelf_watch
	Returns a close-on-exec descriptor, which polls readable from the moment at
	which *KSHELF_QUEUE_AWAIT* would have returned.

*KSHELF_IOC_QUEUE_LOAD*, struct kshelf_load
	Puts listed entries and records back, each with its id, place and age, and
	returns how many went in. Only budgets bound it.

## On a cache

*KSHELF_IOC_CACHE_CALL*, struct kshelf_cache_call
	Runs one of the operations below, and returns the length of the value that it
	put in the buffer.

*KSHELF_IOC_CACHE_STATS*, struct kshelf_cache_stats
	Reports the counters.

# QUEUE OPERATIONS

Lower priorities leave first, and equal ones in the order pushed. With _fair_,
tenants take turns within a priority. With _ageing_ns_, each such span of waiting
counts as one better priority.

An entry that is acked, expired, displaced, cancelled or flushed leaves a
*record* of how it ended, with its value unless it was acked. A pop leaves none.
Records last for _keep_ns_ in at most an eighth of _max_bytes_, and give way,
oldest first, before a push is refused.

*KSHELF_QUEUE_PUSH*
	Adds an entry, perhaps with a delay and a TTL. A full queue that may displace
	gives up its oldest dead entry, or else its worst waiting ones if the newcomer
	is strictly better. May wait for room or quota.

	*KSHELF_PUSH_KEY* gives the entry a key, and *KSHELF_PUSH_UNIQUE* its value as
	one. While an entry with that key is ready or delayed in the tenant, a push
	adds none: that one takes the new value, keeps the better priority, and
	restarts its delay if the push has one. The reply has its id and
	*KSHELF_REPLY_MERGED*.

*KSHELF_QUEUE_POP*, *KSHELF_QUEUE_PEEK*
	Return the best ready entry, and remove or leave it. May wait.

*KSHELF_QUEUE_RESERVE*
	Returns it with a token, and holds it until the lease ends, the process dies
	or the handle is closed for the last time. It then returns to its place, or is
	dead if it has had _max_attempts_. May wait.

*KSHELF_QUEUE_ACK*, *KSHELF_QUEUE_ACK_RESERVE*
	Remove a delivered entry; the second also reserves the next. A late ack is
	good until the entry is delivered again or gone. *KSHELF_WITH_NOTE* leaves a
	result in its record, *KSHELF_ACK_RESULT_LOST* marks it as lost, and
	*KSHELF_ACK_NO_RECORD* leaves no record. The second is never restarted: it is *EINTR* after any
	signal, and *KSHELF_REPLY_ACKED* tells that the ack stands.

*KSHELF_QUEUE_RELEASE*, *KSHELF_QUEUE_EXTEND*
	Give a reserved entry back, and move the end of its lease. A release leaves a
	status, and with *KSHELF_WITH_NOTE* a reason of up to 1024 bytes. With
	*KSHELF_RELEASE_FATAL* the entry is dead at once, and with
	*KSHELF_RELEASE_UNTRIED* the attempt does not count.

*KSHELF_QUEUE_CANCEL*, *KSHELF_QUEUE_REPRIORITIZE*, *KSHELF_QUEUE_RETRY*
	Remove an entry by id, move it to the end of another priority, and make a dead
	one ready.

*KSHELF_QUEUE_STATUS*
	Gives the state of an entry or a record, how its last attempt failed, and its
	result or reason.

*KSHELF_QUEUE_AWAIT*
	The same, once the entry has ended or is dead. With an id of 0 it succeeds once
	nothing is ready, delayed or reserved. May wait.

## Polling

*POLLIN*
	A pop would succeed.

*POLLOUT*
	The queue is unsealed and has room, and the handle's tenant is under quota.

*POLLHUP*
	The queue is drained or removed.

# CACHE OPERATIONS

Keys are 1 to 1024 bytes, and values at most 1 MiB. No operation treats an
expired key as present.

*KSHELF_CACHE_GET*
	Returns the value, its version and the time left.

*KSHELF_CACHE_SET*
	Stores a value with a TTL, if *KSHELF_IF_ABSENT*, *KSHELF_IF_PRESENT* or
	*KSHELF_IF_VERSION* holds where one is given. A full cache drops expired keys,
	and then evicts, or refuses under *KSHELF_REJECT*.

*KSHELF_CACHE_DELETE*, *KSHELF_CACHE_TOUCH*, *KSHELF_CACHE_GET_TOUCH*
	Remove a key, give it a new TTL, and do that while returning its value.

*KSHELF_CACHE_INCR*
	Adds to a decimal value. An absent key starts at 0 and takes the call's TTL;
	a present one keeps its deadline.

*KSHELF_CACHE_CLAIM*
	A get that on a miss gives one caller a token. The others may wait. If that
	caller abandons the claim, dies or outlives its lease, one waiter takes over.
	*KSHELF_CLAIM_FORCE* takes a present key for a miss, and others get the old
	value until the fill.

*KSHELF_CACHE_FILL*, *KSHELF_CACHE_EXTEND*, *KSHELF_CACHE_ABANDON*
	Store the claimed key, move the end of the lease, and give the claim up. A set,
	increment, delete or flush revokes a claim. An abandon with
	*KSHELF_SHARE_FAILURE* reports the status _delta_. Claims that wait with that
	flag then end with *ECANCELED* and the status as their _sum_.

## The window

A handle with the right to read can *mmap*(2), shared and at offset 0, a
read-only copy of the cache's hot, short entries. *libkshelf*(3) does so by
itself, and serves gets from it with no system call. Its layout is between the
library and the module.

A change withdraws the entry from the copy before it returns. The mapping cannot
be made writable, and no reader holds up a writer. Hits through it are counted,
and keep their keys from eviction. It is part of the cache's _memory_, and a cache
that nobody reads much has none. Like a descriptor, a mapping keeps its handle open.

# ERRORS

A call that fails has changed nothing but counters. After a refusal, the _limit_
field says which limit was met.

*E2BIG*
	An argument has bytes that are not zero past what the module knows.

*EACCES*
	The mode denies the open, or the handle lacks the right.

*EAGAIN*
	Nothing is ready, the awaited entry has not ended, or another caller holds the
	claim.

*EBUSY*
	The entry is reserved, or too many keys share a hash bucket. Or the object is
	frozen, and this handle may not change, freeze or thaw it.

*ECANCELED*
	The holder of the claim that the caller waited for has reported a failure.

*EDOM*, *EOVERFLOW*
	The value to increment is not a decimal 64-bit number, or the sum is not.

*EDQUOT*
	The tenant is at its quota.

*EEXIST*, *ENOENT*
	The object or key exists; the object, entry or key does not.

*EFAULT*, *EINVAL*, *ENOTTY*
	A bad pointer, a malformed field, a command that this file does not have.

*EIDRM*
	The object has been removed.

*EINTR*, *ETIMEDOUT*
	A signal ended the wait, or it ran out.

*EMSGSIZE*
	A key or value is too long, or the buffer too short. The reply gives the room
	that is needed.

*ENOBUFS*
	A budget is used up: the module parameter _user_bytes_, _total_bytes_,
	_user_objects_ or _total_objects_, or the handle's number of claims.

*ENOMEM*
	The machine is out of memory, or the cgroup that pays for the object is at its
	limit. For a reserve or a claim, it can be the caller's cgroup.

*ENOSPC*
	The object is full.

*ENOTEMPTY*
	The object holds entries, and *KSHELF_REMOVE_IF_EMPTY* was given.

*EPERM*
	The priority is better than the tenant may use, or a caller without
	*CAP_SYS_ADMIN* asked to create an object for another user.

*EPIPE*
	The queue is sealed, for a push, or drained, for a consumer.

*EPROTOTYPE*
	The name belongs to an object of the other kind.

*ERANGE*
	A duration overflows the clock.

*ESTALE*
	The token or the version is no longer the current one.

# FILES

_/dev/kshelf_
	Mode 0600. The udev rule gives it to the group *kshelf*, with mode 0660.

_/sys/module/kshelf/parameters/_
	The budgets of users without *CAP_SYS_RESOURCE*.

# EXAMPLES

_examples/raw-ioctl.c_, in the source and in the package libkshelf-dev, pushes
and peeks with no library.

# SEE ALSO

*kshelf*(1), *ioctl*(2), *mmap*(2), *poll*(2), *libkshelf*(3)
