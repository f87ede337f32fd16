/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The ioctl ABI of kshelf: a stable bounded priority queue and a TTL cache.
 *
 * An ioctl on /dev/kshelf creates or opens an object and returns a handle, a
 * file descriptor that takes the other ioctls and can be polled.
 *
 * Every struct comes with its size, so that it can grow at its end. Each has a
 * minimum, KSHELF_*_MIN_SIZE, below which it is EINVAL. In a struct shorter than
 * the module's, the missing inputs are zero and the missing outputs are left
 * out. A longer one is accepted if the excess is zero. Unknown flags and
 * padding that is not zero are refused. Fields that an operation does not use
 * are ignored. Pointers are u64, and durations u64 nanoseconds.
 *
 * A call that fails has changed nothing but counters. Outputs are checked for
 * write access before anything is changed, and should that access go away
 * during the call, the return value still tells what happened. The check may
 * write to a reply, so a reply must not overlap a key or a value.
 *
 * Errors:
 *   E2BIG      an argument has non-zero bytes past what the module knows
 *   EACCES     the mode denies the open, or the handle lacks the right
 *   EAGAIN     nothing is ready, or another caller holds the claim
 *   EBUSY      the entry is reserved, or another handle has frozen the object
 *   ECANCELED  the holder of the claim that the caller waited for has failed
 *   EDOM       the value to increment is not a decimal 64-bit number
 *   EDQUOT     the tenant is at its quota
 *   EEXIST     the object or the key exists
 *   EFAULT     a bad pointer
 *   EIDRM      the object has been removed
 *   EINTR      a signal ended the wait
 *   EINVAL     a field is malformed
 *   EMSGSIZE   a key or value is too long, or the buffer too short
 *   ENOBUFS    a budget is used up: see enum kshelf_limit
 *   ENOENT     no such object, entry or key
 *   ENOMEM     the kernel or a cgroup is out of memory: see enum kshelf_limit
 *   ENOSPC     the object is full: see enum kshelf_limit
 *   ENOTEMPTY  the object to remove holds entries
 *   ENOTTY     no such command on this file
 *   EOPNOTSUPP the module has no BPF kfuncs
 *   EOVERFLOW  the sum does not fit 64 bits
 *   EPERM      the priority is better than the tenant may use, or only root
 *              may name another owner
 *   EPIPE      the queue is sealed (push) or drained (pop, peek, reserve)
 *   EPROTOTYPE the name belongs to an object of the other kind
 *   ERANGE     a duration overflows the clock
 *   ESTALE     the token or the version is no longer the current one
 *   ETIMEDOUT  the wait ended with nothing to deliver
 */
#ifndef _UAPI_LINUX_KSHELF_H
#define _UAPI_LINUX_KSHELF_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KSHELF_MAX_NAME		63
#define KSHELF_MAX_KEY		1024
#define KSHELF_MAX_VALUE	(1024 * 1024)
#define KSHELF_MAX_REASON	1024	/* of a release */
#define KSHELF_MAX_BATCH	1024
#define KSHELF_MAX_CLAIMS	4096	/* held by one handle */

/* What an entry adds to its object's bytes, besides its key and value. */
#define KSHELF_QUEUE_OVERHEAD	200
#define KSHELF_CACHE_OVERHEAD	112

/* Unless half the owner's budget, or half the limit of the creator's cgroup, is less. */
#define KSHELF_DEFAULT_MAX_BYTES	(64 * 1024 * 1024)
#define KSHELF_DEFAULT_MAX_ATTEMPTS	5
#define KSHELF_DEFAULT_MODE		0600
#define KSHELF_DEFAULT_KEEP_NS		(3600 * 1000000000ULL)

/* A TTL or a wait without end. Delays and leases are finite. */
#define KSHELF_FOREVER		(~(__u64)0)
/* A capacity or a quota that never binds. */
#define KSHELF_UNLIMITED	(~(__u64)0)
/* As an owner: the caller. */
#define KSHELF_SELF		(~(__u32)0)

enum kshelf_kind {
	KSHELF_ANY_KIND = 0,
	KSHELF_QUEUE = 1,
	KSHELF_CACHE = 2,
};

/* Rights of a handle. A handle with none can still describe and read stats. */
#define KSHELF_READ		(1U << 0)
#define KSHELF_WRITE		(1U << 1)
#define KSHELF_ADMIN		(1U << 2)

/* The limit that a refusal met. */
enum kshelf_limit {
	KSHELF_LIMIT_NONE = 0,
	/* ENOSPC, or EMSGSIZE for a value that exceeds max_bytes on its own */
	KSHELF_LIMIT_CAPACITY = 1,
	KSHELF_LIMIT_MAX_BYTES = 2,
	/* EDQUOT */
	KSHELF_LIMIT_QUOTA_ENTRIES = 3,
	KSHELF_LIMIT_QUOTA_BYTES = 4,
	/* ENOBUFS: the module parameters of these names, and KSHELF_MAX_CLAIMS */
	KSHELF_LIMIT_USER_BYTES = 5,
	KSHELF_LIMIT_TOTAL_BYTES = 6,
	KSHELF_LIMIT_USER_OBJECTS = 7,
	KSHELF_LIMIT_TOTAL_OBJECTS = 8,
	KSHELF_LIMIT_CLAIMS = 9,
	/* ENOMEM: the limit of the cgroup that pays for the object, and the machine's memory */
	KSHELF_LIMIT_CGROUP = 10,
	KSHELF_LIMIT_MEMORY = 11,
};

/* The length of the arrays that enum kshelf_limit indexes, with room for more. */
#define KSHELF_LIMIT_SLOTS	16

enum kshelf_when_full {
	KSHELF_MAKE_ROOM = 0,	/* a queue replaces; a cache evicts, which is its default */
	KSHELF_REJECT = 1,
	KSHELF_KEEP_BEST = 2,	/* a queue's default: replaces only at its capacity */
};

#define KSHELF_SET_CAPACITY	(1U << 0)
#define KSHELF_SET_MAX_BYTES	(1U << 1)
#define KSHELF_SET_WHEN_FULL	(1U << 2)
#define KSHELF_SET_MAX_ATTEMPTS	(1U << 3)
#define KSHELF_SET_MODE		(1U << 4)
#define KSHELF_SET_GROUP	(1U << 5)
#define KSHELF_SET_KEEP		(1U << 6)
#define KSHELF_SET_AGEING	(1U << 7)
#define KSHELF_SET_FAIR		(1U << 8)
#define KSHELF_SET_PERSIST	(1U << 9)

/**
 * struct kshelf_config - an object's settings
 * @fields: KSHELF_SET_*: which of the others count
 * @when_full: enum kshelf_when_full
 * @capacity: in entries; by default KSHELF_UNLIMITED
 * @max_bytes: keys, values and overhead; by default KSHELF_DEFAULT_MAX_BYTES
 * @max_attempts: of a queue's entry before it is dead; 0 is unlimited
 * @mode: read and write bits for owner, group and others, within 0666
 * @group: by default the creator's
 * @pad: zero
 * @keep_ns: how long a queue keeps the record of an entry that has ended; 0
 *	keeps none. By default KSHELF_DEFAULT_KEEP_NS
 * @ageing_ns: the wait that counts as one better priority in a queue; 0, the
 *	default, is no ageing. Fixed at creation
 * @fair: 1 if a queue's tenants take turns within a priority. Fixed at creation
 * @persist: 1 if kshelf.service is to save this cache, as it saves every queue
 *
 * This is the last member of the structs that contain it, and grows with them.
 */
struct kshelf_config {
	__u32 fields;
	__u32 when_full;
	__aligned_u64 capacity;
	__aligned_u64 max_bytes;
	__u32 max_attempts;
	__u32 mode;
	__u32 group;
	__u32 pad;
	__aligned_u64 keep_ns;
	__aligned_u64 ageing_ns;
	__u32 fair;
	__u32 persist;
};

#define KSHELF_CONFIG_MIN_SIZE	40

#define KSHELF_IOCTL_TYPE	0xE7

/* ------------------------------------------------------- on /dev/kshelf */

#define KSHELF_FEATURE_QUEUE	(1U << 0)
#define KSHELF_FEATURE_CACHE	(1U << 1)
#define KSHELF_FEATURE_BPF	(1U << 2)	/* the module has registered its kfuncs */

/**
 * struct kshelf_info - KSHELF_IOC_INFO: the module's features and limits
 * @size: of this struct; the rest is output
 * @features: KSHELF_FEATURE_*
 * @version: of the module, NUL-terminated
 * @max_key: KSHELF_MAX_KEY
 * @max_value: KSHELF_MAX_VALUE
 * @max_batch: KSHELF_MAX_BATCH
 * @max_claims: KSHELF_MAX_CLAIMS
 * @queue_overhead: KSHELF_QUEUE_OVERHEAD
 * @cache_overhead: KSHELF_CACHE_OVERHEAD
 * @user_bytes: the memory budget of each user without CAP_SYS_RESOURCE
 * @total_bytes: that of all of them together
 * @user_objects: how many objects each such user may own
 * @total_objects: and all of them together
 * @used_bytes: what the caller has drawn from @user_bytes
 * @used_objects: and from @user_objects
 */
struct kshelf_info {
	__u32 size;
	__u32 features;
	char version[32];
	__u32 max_key;
	__u32 max_value;
	__u32 max_batch;
	__u32 max_claims;
	__u32 queue_overhead;
	__u32 cache_overhead;
	__aligned_u64 user_bytes;
	__aligned_u64 total_bytes;
	__aligned_u64 user_objects;
	__aligned_u64 total_objects;
	__aligned_u64 used_bytes;
	__aligned_u64 used_objects;
};

#define KSHELF_IOC_INFO		_IO(KSHELF_IOCTL_TYPE, 0x00)

#define KSHELF_OPEN_CREATE	(1U << 0)
#define KSHELF_OPEN_EXCLUSIVE	(1U << 1)
#define KSHELF_OPEN_UNLINKED	(1U << 2)

/**
 * struct kshelf_open - KSHELF_IOC_OPEN: open or create an object
 * @size: of this struct
 * @flags: KSHELF_OPEN_CREATE makes the object if it is missing, and leaves an
 *	existing one as it is; with KSHELF_OPEN_EXCLUSIVE that is EEXIST.
 *	With KSHELF_OPEN_UNLINKED it always makes one, which nobody can find and
 *	which dies with its last handle until KSHELF_IOC_LINK publishes its name
 * @kind: enum kshelf_kind; KSHELF_ANY_KIND only opens
 * @rights: KSHELF_READ, KSHELF_WRITE and KSHELF_ADMIN, as wanted
 * @owner: the uid whose name this is, or KSHELF_SELF. Creating for another
 *	user takes CAP_SYS_ADMIN
 * @created: output, 1 if this call made the object
 * @limit: output, enum kshelf_limit after ENOBUFS or ENOMEM
 * @pad: zero
 * @name: of A-Za-z0-9._-, not starting with - or ., padded with NULs. An empty
 *	name creates an object that dies with its last handle
 * @config: for a new object
 *
 * Returns the handle, which is close-on-exec.
 */
struct kshelf_open {
	__u32 size;
	__u32 flags;
	__u32 kind;
	__u32 rights;
	__u32 owner;
	__u32 created;
	__u32 limit;
	__u32 pad;
	char name[KSHELF_MAX_NAME + 1];
	struct kshelf_config config;
};

#define KSHELF_IOC_OPEN		_IO(KSHELF_IOCTL_TYPE, 0x01)

/**
 * struct kshelf_description - what an object is
 * @size: of this struct
 * @cursor: of KSHELF_IOC_ENUMERATE: 0 at first, then as the last call left it
 * @kind: output, like the rest; enum kshelf_kind
 * @owner: a uid
 * @rights: those of the handle, or those that the caller could open it with
 * @tenant: that of the handle, or the one that the caller would have
 * @name: NUL-terminated
 * @config: its settings
 *
 * KSHELF_IOC_ENUMERATE describes the next named object that the caller may
 * open, and fails with ENOENT after the last. KSHELF_IOC_DESCRIBE, on a handle,
 * describes that handle's.
 */
struct kshelf_description {
	__u32 size;
	__u32 cursor;
	__u32 kind;
	__u32 owner;
	__u32 rights;
	__u32 tenant;
	char name[KSHELF_MAX_NAME + 1];
	struct kshelf_config config;
};

#define KSHELF_IOC_ENUMERATE	_IO(KSHELF_IOCTL_TYPE, 0x02)

/* ---------------------------------------------------------- on any handle */

#define KSHELF_IOC_DESCRIBE	_IO(KSHELF_IOCTL_TYPE, 0x10)

/**
 * struct kshelf_configure - KSHELF_IOC_CONFIGURE: change settings (admin)
 * @size: of this struct
 * @limit: output, enum kshelf_limit after ENOSPC
 * @config: the changes
 *
 * Lowering a queue's limits drops nothing. Lowering a cache's evicts, or under
 * KSHELF_REJECT fails with ENOSPC.
 */
struct kshelf_configure {
	__u32 size;
	__u32 limit;
	struct kshelf_config config;
};

#define KSHELF_IOC_CONFIGURE	_IO(KSHELF_IOCTL_TYPE, 0x11)

/**
 * struct kshelf_action - the argument of commands on a whole object (admin)
 * @size: of this struct
 * @flags: as listed with each command
 * @count: output, the entries that were flushed or retried; input to an advance
 */
struct kshelf_action {
	__u32 size;
	__u32 flags;
	__aligned_u64 count;
};

/* Frees the name and the entries. Waiters wake, and every handle gets EIDRM. */
#define KSHELF_IOC_REMOVE	_IO(KSHELF_IOCTL_TYPE, 0x12)
#define KSHELF_REMOVE_IF_EMPTY	(1U << 0)

/* Drops a cache's entries and claims, or a queue's entries but the reserved. */
#define KSHELF_IOC_FLUSH	_IO(KSHELF_IOCTL_TYPE, 0x13)
#define KSHELF_FLUSH_DEAD	(1U << 0)	/* only a queue's dead ones */

/*
 * From a freeze until this handle thaws the object, removes it or is closed for
 * the last time, calls that would change the object wait, whatever their own
 * wait. Through this handle they are EBUSY, except for the removal. A second
 * freeze is EBUSY too. A queue's leases do not run out meanwhile. A cache's
 * claims, which no dump holds, come and go as usual.
 */
#define KSHELF_IOC_FREEZE	_IO(KSHELF_IOCTL_TYPE, 0x16)
#define KSHELF_IOC_THAW		_IO(KSHELF_IOCTL_TYPE, 0x17)

/* Publishes the name of an object made with KSHELF_OPEN_UNLINKED, or fails with EEXIST. */
#define KSHELF_IOC_LINK		_IO(KSHELF_IOCTL_TYPE, 0x18)

/* Makes every later id of a queue, or version of a cache, exceed the count, below 2^63. */
#define KSHELF_IOC_ADVANCE	_IO(KSHELF_IOCTL_TYPE, 0x19)

/**
 * struct kshelf_ticket - KSHELF_IOC_BPF_TICKET: hand this handle to BPF programs
 * @size: of this struct
 * @flags: zero
 * @ticket: output, the secret number by which kfuncs name the handle, with its
 *	rights and tenant, until its last close
 *
 * EOPNOTSUPP without KSHELF_FEATURE_BPF.
 */
struct kshelf_ticket {
	__u32 size;
	__u32 flags;
	__aligned_u64 ticket;
};

#define KSHELF_IOC_BPF_TICKET	_IO(KSHELF_IOCTL_TYPE, 0x40)

/**
 * struct kshelf_bpf_store - what a kfunc that stores has no argument left for
 * @ticket: of a cache's handle
 * @ttl_ns: until the key expires, or KSHELF_FOREVER
 * @flags: for a set, KSHELF_IF_ABSENT or KSHELF_IF_PRESENT, and KSHELF_KEEP_TTL
 * @pad: zero
 */
struct kshelf_bpf_store {
	__aligned_u64 ticket;
	__aligned_u64 ttl_ns;
	__u32 flags;
	__u32 pad;
};

#define KSHELF_BATCH_STOP_ON_ERROR	(1U << 0)

/**
 * struct kshelf_batch - KSHELF_IOC_BATCH: several data operations in one call
 * @size: of this struct
 * @flags: KSHELF_BATCH_STOP_ON_ERROR ends the batch after the first failure
 * @count: of operations, 1 to KSHELF_MAX_BATCH
 * @op_size: of one struct kshelf_queue_op or struct kshelf_cache_op
 * @reply_size: of one struct kshelf_queue_reply or struct kshelf_cache_reply
 * @buffer_size: of @buffer
 * @ops: the operations
 * @replies: output, one for each operation
 * @buffer: output, the values that are returned, back to back. Any of it may
 *	be overwritten
 * @wait_ns: how long the first operation may wait; after a signal, what is left
 *
 * The operations run in order and not atomically. Returns how many ran, which
 * is how many replies are valid, or an error if none did. A signal or a bad
 * @ops or @replies can end a batch early.
 */
struct kshelf_batch {
	__u32 size;
	__u32 flags;
	__u32 count;
	__u32 op_size;
	__u32 reply_size;
	__u32 buffer_size;
	__aligned_u64 ops;
	__aligned_u64 replies;
	__aligned_u64 buffer;
	__aligned_u64 wait_ns;
};

#define KSHELF_IOC_BATCH	_IO(KSHELF_IOCTL_TYPE, 0x14)

/**
 * struct kshelf_call - what comes before a single data operation
 * @size: of the whole struct kshelf_queue_call or struct kshelf_cache_call
 * @reply_size: of @reply, or 0 for no reply
 * @buffer_size: of @buffer
 * @pad: zero
 * @reply: output, also when the operation fails, but not if the call is
 *	malformed or interrupted. Operations that give a token need one
 * @buffer: output, the value that is returned. Any of it may be overwritten
 * @wait_ns: how long to wait; after a signal, what is left
 *
 * The ioctl returns the length of the value in @buffer, or the error.
 */
struct kshelf_call {
	__u32 size;
	__u32 reply_size;
	__u32 buffer_size;
	__u32 pad;
	__aligned_u64 reply;
	__aligned_u64 buffer;
	__aligned_u64 wait_ns;
};

/**
 * struct kshelf_outcome - how every reply starts
 * @error: 0, or a negative errno
 * @limit: enum kshelf_limit, if a limit refused the operation
 * @len: of the value that is returned. After EMSGSIZE, the room that it needs,
 *	or 0 if the fault was not the buffer's
 * @offset: of that value in the buffer
 */
struct kshelf_outcome {
	__s32 error;
	__u32 limit;
	__u32 len;
	__u32 offset;
};

#define KSHELF_LIST_VALUES	(1U << 0)

/**
 * struct kshelf_list - one step of a walk over entries or tenants
 * @size: of this struct
 * @flags: KSHELF_LIST_VALUES also returns values, and a queue's keys and notes
 * @cursor: opaque; zeroes at first, then as the last call left it
 * @count: the room in @items, 1 to KSHELF_MAX_BATCH
 * @item_size: of one item
 * @items: output
 * @buffer: output, keys and values
 * @buffer_size: of @buffer
 * @states: of a queue's entries to list, each as 1 << state; 0 is all but
 *	the records
 * @prefix: that a cache's keys must start with
 * @prefix_len: of @prefix; 0 lists all
 * @done: output, 1 once the walk is over
 * @needed: output, after EMSGSIZE the buffer that the next item needs
 * @pad: zero
 *
 * Returns the number of items, which can be 0 before the walk is over. A walk
 * always ends, changes nothing, and sees once whatever was present throughout.
 */
struct kshelf_list {
	__u32 size;
	__u32 flags;
	__aligned_u64 cursor[2];
	__u32 count;
	__u32 item_size;
	__aligned_u64 items;
	__aligned_u64 buffer;
	__u32 buffer_size;
	__u32 states;
	__aligned_u64 prefix;
	__u32 prefix_len;
	__u32 done;
	__u32 needed;
	__u32 pad;
};

/* Lists struct kshelf_queue_item by id, or struct kshelf_cache_item (read). */
#define KSHELF_IOC_LIST		_IO(KSHELF_IOCTL_TYPE, 0x15)

/* -------------------------------------------------------------- on a queue */

enum kshelf_state {
	KSHELF_READY = 0,
	KSHELF_DELAYED = 1,
	KSHELF_RESERVED = 2,
	KSHELF_DEAD = 3,
	/* The entry has ended, and this is its record. All but the first keep the value. */
	KSHELF_DONE = 4,
	KSHELF_EXPIRED = 5,
	KSHELF_DISPLACED = 6,
	KSHELF_CANCELLED = 7,
	KSHELF_FLUSHED = 8,
};

/* How an entry's last attempt failed. */
enum kshelf_failure {
	KSHELF_NO_FAILURE = 0,
	KSHELF_RELEASED = 1,		/* with a status, and perhaps a reason */
	KSHELF_LEASE_LOST = 2,
	KSHELF_WORKER_DIED = 3,		/* or closed its handle */
};

/**
 * enum kshelf_queue_code - a queue's data operations
 * @KSHELF_QUEUE_PUSH: (write) adds @value at @priority, ready after @delay_ns.
 *	May wait for room or quota, and then fails as it would have at once
 * @KSHELF_QUEUE_POP: (read) removes and returns the best ready entry. May wait
 * @KSHELF_QUEUE_PEEK: (read) returns it and leaves it. May wait
 * @KSHELF_QUEUE_RESERVE: (read) returns it with a token, and holds it for
 *	@lease_ns, or until the process dies or the handle's last close. May wait
 * @KSHELF_QUEUE_ACK: (read) removes the delivery @id, @token. Good after the
 *	lease too, until the entry is delivered again or gone
 * @KSHELF_QUEUE_ACK_RESERVE: (read) an ack and, if that succeeds, a reserve. The
 *	ack stands whatever becomes of the reserve, so the call is never restarted:
 *	it is EINTR after a signal, with or without a handler, or a freezer's pass
 * @KSHELF_QUEUE_RELEASE: (read) gives the reserved @id, @token back with
 *	@status, ready after @delay_ns
 * @KSHELF_QUEUE_EXTEND: (read) ends the lease of the reserved @id, @token
 *	@lease_ns from now
 * @KSHELF_QUEUE_CANCEL: (write) removes @id. Without admin, another tenant's is
 *	EACCES
 * @KSHELF_QUEUE_REPRIORITIZE: (write) moves @id to the end of @priority; tenants
 *	as for cancel
 * @KSHELF_QUEUE_RETRY: (admin) makes the dead @id ready, with no attempts.
 *	ENOENT unless it is dead
 * @KSHELF_QUEUE_STATUS: (read, or write for the handle's own tenant's) describes
 *	@id and returns its note. ENOENT if neither it nor its record is there
 * @KSHELF_QUEUE_AWAIT: the same once @id has ended or is dead, and until then
 *	EAGAIN. With an @id of 0, succeeds once nothing is ready, delayed or
 *	reserved. May wait
 *
 * An entry's note is the result of its ack, or else the reason of its last release.
 */
enum kshelf_queue_code {
	KSHELF_QUEUE_PUSH = 1,
	KSHELF_QUEUE_POP = 2,
	KSHELF_QUEUE_PEEK = 3,
	KSHELF_QUEUE_RESERVE = 4,
	KSHELF_QUEUE_ACK = 5,
	KSHELF_QUEUE_ACK_RESERVE = 6,
	KSHELF_QUEUE_RELEASE = 7,
	KSHELF_QUEUE_EXTEND = 8,
	KSHELF_QUEUE_CANCEL = 9,
	KSHELF_QUEUE_REPRIORITIZE = 10,
	KSHELF_QUEUE_RETRY = 11,
	KSHELF_QUEUE_STATUS = 12,
	KSHELF_QUEUE_AWAIT = 13,
};

/* The entry expires @ttl_ns after it is accepted. */
#define KSHELF_PUSH_TTL		(1U << 0)
/* (admin) The entry is @tenant's and not the handle's. */
#define KSHELF_PUSH_TENANT	(1U << 1)
/* (read) A displaced entry's value is returned. EMSGSIZE if it does not fit. */
#define KSHELF_PUSH_TAKE_VICTIM	(1U << 2)
/* (admin) The entry starts with @attempts and @status, as when restoring it. */
#define KSHELF_PUSH_HISTORY	(1U << 3)
/* (admin) The entry starts dead. */
#define KSHELF_PUSH_DEAD	(1U << 4)
/* The delivery that is released does not count as an attempt. */
#define KSHELF_RELEASE_UNTRIED	(1U << 5)
/* The entry that is released is dead at once. */
#define KSHELF_RELEASE_FATAL	(1U << 6)
/* @value is the result of an ack, or the reason of a release. */
#define KSHELF_WITH_NOTE	(1U << 7)
/*
 * The entry has the key @key, or with the second flag its value as its key. While
 * one with that key is ready or delayed in the tenant, a push adds none: that one
 * takes the new value, keeps the better priority, and restarts its delay if the
 * push has one. Delivery frees the key, so an entry with history can have none.
 */
#define KSHELF_PUSH_KEY		(1U << 8)
#define KSHELF_PUSH_UNIQUE	(1U << 9)
/* A status or an await needs no buffer, and reports the note's length without the note. */
#define KSHELF_NO_NOTE		(1U << 10)
/* The entry that is acked leaves no record, as if it had been popped. */
#define KSHELF_ACK_NO_RECORD	(1U << 11)
/* The result was too long to pass. The record says that it is lost, and not that it is empty. */
#define KSHELF_ACK_RESULT_LOST	(1U << 12)

/**
 * struct kshelf_queue_op - one operation on a queue
 * @code: enum kshelf_queue_code, which says what fields it uses
 * @flags: KSHELF_PUSH_*, KSHELF_RELEASE_*, KSHELF_ACK_*, KSHELF_WITH_NOTE or
 *	KSHELF_NO_NOTE
 * @len: of @value
 * @value: to push, or the note
 * @priority: lower leaves first, and equals in the order pushed
 * @id: of an entry
 * @token: of a delivery
 * @delay_ns: until the entry is ready
 * @ttl_ns: until it expires
 * @lease_ns: until it returns to the queue; not 0
 * @tenant: to push for
 * @status: any number, which a list shows
 * @attempts: made so far
 * @pad: zero
 * @key: for KSHELF_PUSH_KEY
 * @key_len: 1 to KSHELF_MAX_KEY
 * @pad2: zero
 */
struct kshelf_queue_op {
	__u16 code;
	__u16 flags;
	__u32 len;
	__aligned_u64 value;
	__s64 priority;
	__aligned_u64 id;
	__aligned_u64 token;
	__aligned_u64 delay_ns;
	__aligned_u64 ttl_ns;
	__aligned_u64 lease_ns;
	__u32 tenant;
	__s32 status;
	__u32 attempts;
	__u32 pad;
	__aligned_u64 key;
	__u32 key_len;
	__u32 pad2;
};

#define KSHELF_REPLY_ACKED	(1U << 0)	/* the ack before a reserve is done */
#define KSHELF_REPLY_DIED	(1U << 1)	/* the released entry is now dead */
#define KSHELF_REPLY_MERGED	(1U << 2)	/* the push went into an entry with its key */
#define KSHELF_REPLY_WORSE	(1U << 3)	/* ENOSPC, but a better priority could displace */
#define KSHELF_REPLY_NOTE_LOST	(1U << 4)	/* there was no room for the result */

/**
 * struct kshelf_queue_reply - the result of one operation on a queue
 * @outcome: the error, and where the value is
 * @id: of the entry that was pushed or is returned
 * @token: of the delivery, after a reserve
 * @victim_id: of the worst entry that a push displaced, or 0
 * @priority: of the entry that is returned or was displaced
 * @tenant: likewise
 * @attempts: of the entry that is returned; a pop or reserve counts itself
 * @flags: KSHELF_REPLY_*
 * @victims: how many entries a push displaced
 * @state: enum kshelf_state, after a status or an await
 * @failure: likewise, enum kshelf_failure
 * @status: likewise, that of the last release
 */
struct kshelf_queue_reply {
	struct kshelf_outcome outcome;
	__aligned_u64 id;
	__aligned_u64 token;
	__aligned_u64 victim_id;
	__s64 priority;
	__u32 tenant;
	__u32 attempts;
	__u32 flags;
	__u32 victims;
	__u16 state;
	__u16 failure;
	__s32 status;
};

struct kshelf_queue_call {
	struct kshelf_call call;
	struct kshelf_queue_op op;
};

#define KSHELF_IOC_QUEUE_CALL	_IO(KSHELF_IOCTL_TYPE, 0x20)

/**
 * struct kshelf_queue_item - a listed entry or record
 * @id: its id
 * @priority: its priority
 * @sequence: its place among those of equal priority
 * @age_ns: since it was pushed
 * @due_ns: until its delay or lease ends, or 0
 * @ttl_ns: until it expires, or KSHELF_FOREVER
 * @state: enum kshelf_state
 * @tenant: its tenant
 * @attempts: made so far
 * @status: of its last release
 * @len: of its value
 * @offset: of its value in the buffer
 * @round: in a fair queue, the turn in which it leaves; it counts before @sequence
 * @ended_ns: of a record, the time since the entry ended
 * @failure: enum kshelf_failure
 * @pid: of the process that has reserved it, as the caller sees it, or 0
 * @key_len: of its key; 0 if it has none, or if its value is its key
 * @key_offset: of its key in the buffer
 * @note_len: of its result or reason
 * @note_offset: of that in the buffer
 * @flags: KSHELF_PUSH_UNIQUE if its value is its key, and KSHELF_REPLY_NOTE_LOST
 * @pad: zero
 */
struct kshelf_queue_item {
	__aligned_u64 id;
	__s64 priority;
	__aligned_u64 sequence;
	__aligned_u64 age_ns;
	__aligned_u64 due_ns;
	__aligned_u64 ttl_ns;
	__u32 state;
	__u32 tenant;
	__u32 attempts;
	__s32 status;
	__u32 len;
	__u32 offset;
	__aligned_u64 round;
	__aligned_u64 ended_ns;
	__u32 failure;
	__s32 pid;
	__u32 key_len;
	__u32 key_offset;
	__u32 note_len;
	__u32 note_offset;
	__u32 flags;
	__u32 pad;
};

#define KSHELF_QUOTA_ENTRIES		(1U << 0)
#define KSHELF_QUOTA_BYTES		(1U << 1)
#define KSHELF_QUOTA_BEST_PRIORITY	(1U << 2)

/**
 * struct kshelf_quota - what a tenant may hold in a queue
 * @fields: KSHELF_QUOTA_*: which of the others are set
 * @pad: zero
 * @entries: how many, dead ones aside
 * @bytes: their values and overhead
 * @best_priority: the lowest that it may push at
 *
 * What a tenant's quota does not set comes from the default quota. Where that
 * does not set it either, the counts are unlimited, handles that the owner or
 * root opened may use any priority, and the others 0 or worse.
 *
 * Other structs have members after this one, so it cannot grow.
 */
struct kshelf_quota {
	__u32 fields;
	__u32 pad;
	__aligned_u64 entries;
	__aligned_u64 bytes;
	__s64 best_priority;
};

/**
 * struct kshelf_queue_stats - KSHELF_IOC_QUEUE_STATS
 * @size: of this struct; the rest is output
 * @sealed: 1 if pushes are ended
 * @entries: present, in any state
 * @ready: of those, the ready
 * @delayed: the delayed
 * @reserved: the reserved, with any that a pop is copying out
 * @dead: the dead
 * @bytes: their values and overhead
 * @high_water: the most entries ever present
 * @next_age_ns: the age of the next entry out, or 0
 * @waiting_consumers: blocked in pop, peek or reserve
 * @waiting_pushers: blocked in push
 * @pushed: always @entries plus the next six
 * @popped: entries that left by pop
 * @acked: by ack
 * @displaced: by a push
 * @cancelled: by cancel
 * @expired: by their TTL
 * @flushed: by flush
 * @refused_full: pushes refused with ENOSPC
 * @refused_quota: pushes refused with EDQUOT
 * @redelivered: deliveries of an entry that had been tried before
 * @default_quota: for what a tenant's own does not set
 * @memory: the bytes of RAM that the queue really takes
 * @last_id: the highest id so far
 * @oldest_age_ns: the age of the oldest entry that is present, or 0
 * @records: of entries that have ended
 * @record_bytes: their values, notes and overhead
 * @merged: pushes that went into an entry with their key, and are not in @pushed
 * @died: how often an entry has become dead
 * @refusals: of pushes, by the enum kshelf_limit that they met
 * @paused: 1 if deliveries are stopped
 * @frozen: 1 if changes wait
 */
struct kshelf_queue_stats {
	__u32 size;
	__u32 sealed;
	__aligned_u64 entries;
	__aligned_u64 ready;
	__aligned_u64 delayed;
	__aligned_u64 reserved;
	__aligned_u64 dead;
	__aligned_u64 bytes;
	__aligned_u64 high_water;
	__aligned_u64 next_age_ns;
	__aligned_u64 waiting_consumers;
	__aligned_u64 waiting_pushers;
	__aligned_u64 pushed;
	__aligned_u64 popped;
	__aligned_u64 acked;
	__aligned_u64 displaced;
	__aligned_u64 cancelled;
	__aligned_u64 expired;
	__aligned_u64 flushed;
	__aligned_u64 refused_full;
	__aligned_u64 refused_quota;
	__aligned_u64 redelivered;
	struct kshelf_quota default_quota;
	__aligned_u64 memory;
	__aligned_u64 last_id;
	__aligned_u64 oldest_age_ns;
	__aligned_u64 records;
	__aligned_u64 record_bytes;
	__aligned_u64 merged;
	__aligned_u64 died;
	__aligned_u64 refusals[KSHELF_LIMIT_SLOTS];
	__u32 paused;
	__u32 frozen;
};

#define KSHELF_IOC_QUEUE_STATS	_IO(KSHELF_IOCTL_TYPE, 0x21)

/* Past this many tenants, those with no entry and no quota may be forgotten. */
#define KSHELF_TENANTS_KEPT	4096

/**
 * struct kshelf_tenant_item - a listed tenant
 * @tenant: its number
 * @pad: zero
 * @entries: that count against its quota
 * @bytes: their values and overhead
 * @refused_full: its pushes refused with ENOSPC
 * @refused_quota: and with EDQUOT
 * @quota: its own
 * @refused_memory: its pushes refused with ENOBUFS or ENOMEM
 */
struct kshelf_tenant_item {
	__u32 tenant;
	__u32 pad;
	__aligned_u64 entries;
	__aligned_u64 bytes;
	__aligned_u64 refused_full;
	__aligned_u64 refused_quota;
	struct kshelf_quota quota;
	__aligned_u64 refused_memory;
};

/* Takes a struct kshelf_list, and lists struct kshelf_tenant_item by number. */
#define KSHELF_IOC_QUEUE_TENANTS	_IO(KSHELF_IOCTL_TYPE, 0x22)

#define KSHELF_QUOTA_DEFAULT	(1U << 0)

/**
 * struct kshelf_set_quota - KSHELF_IOC_QUEUE_QUOTA: change a quota (admin)
 * @size: of this struct
 * @flags: KSHELF_QUOTA_DEFAULT changes the default quota and not @tenant's
 * @tenant: whose quota
 * @unset: KSHELF_QUOTA_*: the fields to unset first
 * @limit: output, enum kshelf_limit after ENOBUFS
 * @pad: zero
 * @quota: the fields to set; the others stay
 */
struct kshelf_set_quota {
	__u32 size;
	__u32 flags;
	__u32 tenant;
	__u32 unset;
	__u32 limit;
	__u32 pad;
	struct kshelf_quota quota;
};

#define KSHELF_IOC_QUEUE_QUOTA	_IO(KSHELF_IOCTL_TYPE, 0x23)

/* These take a struct kshelf_action with no flags. */
#define KSHELF_IOC_QUEUE_SEAL		_IO(KSHELF_IOCTL_TYPE, 0x24)
#define KSHELF_IOC_QUEUE_UNSEAL		_IO(KSHELF_IOCTL_TYPE, 0x25)
#define KSHELF_IOC_QUEUE_RETRY_ALL	_IO(KSHELF_IOCTL_TYPE, 0x26)
/* While a queue is paused, pop and reserve find nothing ready. Pushes go on. */
#define KSHELF_IOC_QUEUE_PAUSE		_IO(KSHELF_IOCTL_TYPE, 0x27)
#define KSHELF_IOC_QUEUE_RESUME		_IO(KSHELF_IOCTL_TYPE, 0x28)

/**
 * struct kshelf_watch - KSHELF_IOC_QUEUE_WATCH: let an event loop await an entry
 * @size: of this struct
 * @flags: zero
 * @id: as for KSHELF_QUEUE_AWAIT, with the same rights
 *
 * Returns a close-on-exec file descriptor, which polls readable from the moment
 * at which that await would have returned. Like a handle, it keeps a queue with
 * no name alive.
 */
struct kshelf_watch {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
};

#define KSHELF_IOC_QUEUE_WATCH		_IO(KSHELF_IOCTL_TYPE, 0x29)

/**
 * struct kshelf_load - KSHELF_IOC_QUEUE_LOAD: put listed items back (admin, write)
 * @size: of this struct
 * @limit: output, enum kshelf_limit after ENOBUFS or ENOMEM
 * @count: of @items, 1 to KSHELF_MAX_BATCH
 * @item_size: of one struct kshelf_queue_item
 * @items: entries and records, in any order. Each keeps its id, its place and
 *	its age. A reserved one becomes ready
 * @buffer: that their offsets lead into
 *
 * Only budgets bound a load: not the capacity, max_bytes, a quota or a seal.
 * Returns how many items went in, or the error of the first. An id that is in
 * use is EEXIST.
 */
struct kshelf_load {
	__u32 size;
	__u32 limit;
	__u32 count;
	__u32 item_size;
	__aligned_u64 items;
	__aligned_u64 buffer;
};

#define KSHELF_IOC_QUEUE_LOAD		_IO(KSHELF_IOCTL_TYPE, 0x2a)

/* -------------------------------------------------------------- on a cache */

/**
 * enum kshelf_cache_code - a cache's data operations, each on @key
 * @KSHELF_CACHE_GET: (read) returns the value, its version and the time left
 * @KSHELF_CACHE_SET: (write) stores @value for @ttl_ns and returns its version.
 *	A TTL of 0 leaves the key absent
 * @KSHELF_CACHE_DELETE: (write) removes the key
 * @KSHELF_CACHE_TOUCH: (write) gives it @ttl_ns from now; the version stays
 * @KSHELF_CACHE_GET_TOUCH: (read and write, like the rest) both in one step
 * @KSHELF_CACHE_INCR: adds @delta to a decimal value, and returns the sum, the
 *	version and the time left. An absent key starts at 0 and takes @ttl_ns
 * @KSHELF_CACHE_CLAIM: a get that on a miss succeeds with a token, which holds
 *	for @lease_ns, or until the process dies or the handle's last close. May
 *	wait for another's
 * @KSHELF_CACHE_EXTEND: ends the lease of the claim @token @lease_ns from now
 * @KSHELF_CACHE_FILL: a set that is ESTALE unless the claim @token still stands.
 *	A claim outlasts its lease until another caller takes it over
 * @KSHELF_CACHE_ABANDON: ends the claim @token
 */
enum kshelf_cache_code {
	KSHELF_CACHE_GET = 1,
	KSHELF_CACHE_SET = 2,
	KSHELF_CACHE_DELETE = 3,
	KSHELF_CACHE_TOUCH = 4,
	KSHELF_CACHE_GET_TOUCH = 5,
	KSHELF_CACHE_INCR = 6,
	KSHELF_CACHE_CLAIM = 7,
	KSHELF_CACHE_EXTEND = 8,
	KSHELF_CACHE_FILL = 9,
	KSHELF_CACHE_ABANDON = 10,
};

/* Conditions, one at most. Set takes any; delete and touch the last. */
#define KSHELF_IF_ABSENT	(1U << 0)	/* or EEXIST */
#define KSHELF_IF_PRESENT	(1U << 1)	/* or ENOENT */
#define KSHELF_IF_VERSION	(1U << 2)	/* or ESTALE; ENOENT if absent */
/* A set keeps the deadline of a present key; @ttl_ns is for an absent one. */
#define KSHELF_KEEP_TTL		(1U << 3)
/* A get needs no buffer, and reports the value's length without the value. */
#define KSHELF_NO_VALUE		(1U << 4)
/* A claim takes a present key for a miss. Others get the old value until the fill. */
#define KSHELF_CLAIM_FORCE	(1U << 5)
/*
 * An abandon with this flag reports a failure, with @delta as its status. Claims
 * that wait for it with this flag then end with ECANCELED and that status as
 * their sum, instead of taking over.
 */
#define KSHELF_SHARE_FAILURE	(1U << 6)

/**
 * struct kshelf_cache_op - one operation on a cache
 * @code: enum kshelf_cache_code, which says what fields it uses
 * @flags: those above
 * @len: of @value
 * @value: to store
 * @key: any bytes
 * @key_len: 1 to KSHELF_MAX_KEY
 * @pad: zero
 * @ttl_ns: until the key expires
 * @lease_ns: until a claim can be taken over; not 0
 * @version: for KSHELF_IF_VERSION
 * @token: of a claim
 * @delta: to add
 */
struct kshelf_cache_op {
	__u16 code;
	__u16 flags;
	__u32 len;
	__aligned_u64 value;
	__aligned_u64 key;
	__u32 key_len;
	__u32 pad;
	__aligned_u64 ttl_ns;
	__aligned_u64 lease_ns;
	__aligned_u64 version;
	__aligned_u64 token;
	__s64 delta;
};

/**
 * struct kshelf_cache_reply - the result of one operation on a cache
 * @outcome: the error, and where the value is
 * @version: of the value that is returned or was stored; never 0, never reused
 * @ttl_ns: the time left, or KSHELF_FOREVER
 * @token: of the claim that the caller now holds, or 0
 * @sum: after an incr, or the status after ECANCELED
 */
struct kshelf_cache_reply {
	struct kshelf_outcome outcome;
	__aligned_u64 version;
	__aligned_u64 ttl_ns;
	__aligned_u64 token;
	__s64 sum;
};

struct kshelf_cache_call {
	struct kshelf_call call;
	struct kshelf_cache_op op;
};

#define KSHELF_IOC_CACHE_CALL	_IO(KSHELF_IOCTL_TYPE, 0x30)

/**
 * struct kshelf_cache_item - a listed key
 * @version: of its value
 * @ttl_ns: the time left, or KSHELF_FOREVER
 * @key_len: of the key
 * @key_offset: of the key in the buffer
 * @len: of the value
 * @offset: of the value in the buffer
 */
struct kshelf_cache_item {
	__aligned_u64 version;
	__aligned_u64 ttl_ns;
	__u32 key_len;
	__u32 key_offset;
	__u32 len;
	__u32 offset;
};

/**
 * struct kshelf_cache_stats - KSHELF_IOC_CACHE_STATS
 * @size: of this struct; the rest is output
 * @pad: zero
 * @entries: present
 * @bytes: their keys, values and overhead
 * @claims: that stand
 * @hits: lookups that found their key
 * @misses: and that did not
 * @sets: successful sets, fills and incrs
 * @deletes: entries that left by delete
 * @expired: by their TTL
 * @evicted: to make room
 * @flushed: by flush
 * @refused: writes refused at any limit
 * @memory: the bytes of RAM that the cache really takes
 * @last_version: the highest version so far
 * @refusals: @refused, by the enum kshelf_limit that they met
 * @window_bytes: of @memory, the copy of hot entries that readers map
 * @window_hits: of @hits, those through that copy
 * @frozen: 1 if changes wait
 * @pad2: zero
 */
struct kshelf_cache_stats {
	__u32 size;
	__u32 pad;
	__aligned_u64 entries;
	__aligned_u64 bytes;
	__aligned_u64 claims;
	__aligned_u64 hits;
	__aligned_u64 misses;
	__aligned_u64 sets;
	__aligned_u64 deletes;
	__aligned_u64 expired;
	__aligned_u64 evicted;
	__aligned_u64 flushed;
	__aligned_u64 refused;
	__aligned_u64 memory;
	__aligned_u64 last_version;
	__aligned_u64 refusals[KSHELF_LIMIT_SLOTS];
	__aligned_u64 window_bytes;
	__aligned_u64 window_hits;
	__u32 frozen;
	__u32 pad2;
};

#define KSHELF_IOC_CACHE_STATS	_IO(KSHELF_IOCTL_TYPE, 0x31)

/* ------------------------------------------- each struct's first, smallest size */

#define KSHELF_INFO_MIN_SIZE		112
#define KSHELF_OPEN_MIN_SIZE		136
#define KSHELF_DESCRIPTION_MIN_SIZE	128
#define KSHELF_CONFIGURE_MIN_SIZE	48
#define KSHELF_ACTION_MIN_SIZE		16
#define KSHELF_TICKET_MIN_SIZE		16
#define KSHELF_BATCH_MIN_SIZE		56
#define KSHELF_LIST_MIN_SIZE		80
#define KSHELF_QUEUE_OP_MIN_SIZE	80
#define KSHELF_QUEUE_REPLY_MIN_SIZE	64
#define KSHELF_QUEUE_CALL_MIN_SIZE	120
#define KSHELF_QUEUE_ITEM_MIN_SIZE	72
#define KSHELF_QUEUE_STATS_MIN_SIZE	200
#define KSHELF_TENANT_ITEM_MIN_SIZE	72
#define KSHELF_SET_QUOTA_MIN_SIZE	56
#define KSHELF_WATCH_MIN_SIZE		16
#define KSHELF_LOAD_MIN_SIZE		32
#define KSHELF_CACHE_OP_MIN_SIZE	72
#define KSHELF_CACHE_REPLY_MIN_SIZE	48
#define KSHELF_CACHE_CALL_MIN_SIZE	112
#define KSHELF_CACHE_ITEM_MIN_SIZE	32
#define KSHELF_CACHE_STATS_MIN_SIZE	96

#endif /* _UAPI_LINUX_KSHELF_H */
