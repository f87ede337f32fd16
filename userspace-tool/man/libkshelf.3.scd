libkshelf(3)

; SPDX-License-Identifier: MIT

# NAME

libkshelf - use priority queues and TTL caches that live in the kernel

# SYNOPSIS

```
#include <kshelf.h>

cc program.c $(pkg-config --cflags --libs kshelf)
```

# DESCRIPTION

libkshelf offers every operation of *kshelf*(4), which gives the rules, rights
and errors. The structs are those of _<linux/kshelf.h>_; the library fills in
their sizes. It never prints or exits, and threads can share a handle.

A _name_ is "jobs" for the caller's own object, or "USER/jobs" for another
user's, where USER is a login name or a uid. Durations are nanoseconds: see
*KSHELF_MSEC*, *KSHELF_SEC* and *KSHELF_FOREVER*. *KSHELF_PTR*(_pointer_) makes
the value for a struct's pointer field.

The structs grow from one release to the next. A call that takes one is inline,
and passes the struct's size, as the program was compiled, to a function of the
same name with *\_sized* at its end. So a newer library stays within an older
program's memory. Bindings for other languages call those functions, which
_<kshelf_sized.h>_ declares.

Below, _q_ is a struct kshelf_queue \*, _c_ a struct kshelf_cache \* and _o_ a
struct kshelf_object \*. _<kshelf.h>_ has the full prototypes.

## Opening and closing

*kshelf_queue_create*(_name_, _config_, &_q_), *kshelf_cache_create*(_name_, _config_, &_c_)
	Create an object, or open the existing one as it is, with every right. With a
	NULL _name_ it dies with its last handle. A NULL _config_ is the defaults.

*kshelf_queue_open*(_name_, _rights_, &_q_), *kshelf_cache_open*(_name_, _rights_, &_c_)
	Open one with any of *KSHELF_READ*, *KSHELF_WRITE* and *KSHELF_ADMIN*.

*kshelf_open_ex*(_name_, _request_, &_o_)
	Opens or creates an object of either kind, as a struct kshelf_open says.

*kshelf_from_fd*(_fd_, &_o_)
	Takes over a handle that was inherited or passed over a socket.

*kshelf_queue_fd*(_q_), *kshelf_cache_fd*(_c_), *kshelf_fd*(_o_)
	Return the descriptor, to poll or to pass on. It stays the handle's.

*kshelf_as_queue*(_o_), *kshelf_as_cache*(_o_), *kshelf_queue_object*(_q_), *kshelf_cache_object*(_c_)
	Return another view of the same handle, or NULL if it is of the other kind.

*kshelf_queue_close*(_q_), *kshelf_cache_close*(_c_), *kshelf_close*(_o_)
	Close the handle, with all its views. What it had reserved or claimed is given
	up once no process holds it. What one process took is also given up when that
	process dies.

## Queues

*kshelf_queue_push*(_q_, _priority_, _value_, _len_, &_id_)
	Adds an entry. Lower priorities leave first. _id_ may be NULL.

*kshelf_queue_pop*(_q_, _buf_, _size_, _wait_ns_), *kshelf_queue_peek*(_q_, _buf_, _size_, _wait_ns_)
	Return the length of the best ready entry, and remove or leave it. An empty
	queue gives *-EAGAIN*, or *-ETIMEDOUT* after a wait.

*kshelf_queue_reserve*(_q_, _buf_, _size_, _lease_ns_, _wait_ns_, &_job_)
	A pop that is undone unless it is acked. _job_, a struct kshelf_queue_reply,
	names the delivery in the calls that follow.

*kshelf_queue_ack*(_q_, &_job_)
	Removes the entry.

*kshelf_queue_ack_reserve*(_q_, _buf_, _size_, _lease_ns_, _wait_ns_, &_job_)
	Acks _job_ and replaces it with the next. *KSHELF_REPLY_ACKED* in its _flags_
	tells that the ack is done, even if the reserve failed.

*kshelf_queue_release*(_q_, &_job_, _delay_ns_, _status_)
	Gives the entry back.

*kshelf_queue_complete*(_q_, &_job_, _result_, _len_), *kshelf_queue_fail*(_q_, &_job_, _delay_ns_, _status_, _reason_, _len_)
	An ack that leaves a result, and a release that leaves a reason.

*kshelf_queue_extend*(_q_, &_job_, _lease_ns_)
	Ends the lease _lease_ns_ from now.

*kshelf_queue_status*(_q_, _id_, _buf_, _size_, &_reply_)
	Puts the _state_, _attempts_, _failure_ and _status_ of an entry or its record
	in _reply_. Returns the length of its result or reason, and copies that to
	_buf_ unless it is NULL.

*kshelf_queue_wait*(_q_, _id_, _buf_, _size_, _wait_ns_, &_reply_)
	The same, once the entry has ended or is dead. An _id_ of 0 waits until nothing
	is ready, delayed or reserved.

*kshelf_queue_watch*(_q_, _id_)
	Returns a descriptor, for the caller to close, that polls readable once that
	wait would be over.

*kshelf_queue_cancel*(_q_, _id_), *kshelf_queue_reprioritize*(_q_, _id_, _priority_)
	Remove or move an entry that is not reserved.

*kshelf_queue_retry*(_q_, _id_), *kshelf_queue_retry_all*(_q_, &_count_)
	Make dead entries ready.

*kshelf_queue_seal*(_q_), *kshelf_queue_unseal*(_q_)
	End pushes, and allow them again.

*kshelf_queue_pause*(_q_), *kshelf_queue_resume*(_q_)
	Stop deliveries, and start them again.

*kshelf_queue_set_quota*(_q_, _change_)
	Changes a tenant's quota, or the default one.

## Caches

*kshelf_cache_set*(_c_, _key_, _key_len_, _value_, _len_, _ttl_ns_)
	Stores a value.

*kshelf_cache_get*(_c_, _key_, _key_len_, _buf_, _size_)
	Returns the value's length. A miss is *-ENOENT*. Once a handle has made some
	hundreds of gets, it maps the cache's window and reads hot, short entries with
	no system call. The results are the same, but _key_ and _buf_ must be valid, as
	for *memcpy*(3).

*kshelf_cache_delete*(_c_, _key_, _key_len_), *kshelf_cache_touch*(_c_, _key_, _key_len_, _ttl_ns_)
	Remove a key, or give it a new TTL.

*kshelf_cache_incr*(_c_, _key_, _key_len_, _delta_, _ttl_ns_, &_sum_)
	Adds to a decimal value. An absent key starts at 0 and takes _ttl_ns_.

*kshelf_cache_claim*(_c_, _key_, _key_len_, _buf_, _size_, _lease_ns_, _wait_ns_, &_token_)
	A get. On a miss, one caller gets a _token_ that is not 0, and the others wait
	for it to fill the key.

*kshelf_cache_fill*(_c_, _key_, _key_len_, _token_, _value_, _len_, _ttl_ns_)
	Stores the claimed key, or gives *-ESTALE* if the claim was revoked or taken
	over.

*kshelf_cache_extend*(_c_, _key_, _key_len_, _token_, _lease_ns_), *kshelf_cache_abandon*(_c_, _key_, _key_len_, _token_)
	Move the end of the claim's lease, or give the claim up.

## Any operation, and batches

These reach what the short calls leave out: delays, keys, tenants, conditions,
versions, forced claims and shared failures. _io_, a struct kshelf_io or NULL, holds the buffer and the wait.

*kshelf_queue_op_ex*(_q_, _op_, _reply_, _io_), *kshelf_cache_op_ex*(_c_, _op_, _reply_, _io_)
	Run one operation, and return the length of the value in the buffer. _reply_
	may be NULL.

*kshelf_queue_op_batch*(_q_, _ops_, _replies_, _count_, _io_), *kshelf_cache_op_batch*(_c_, _ops_, _replies_, _count_, _io_)
	Run up to *KSHELF_MAX_BATCH* operations in one system call, and return how
	many ran. The _outcome_ of each reply has its error, and where its value is.

## Whole objects

*kshelf_describe*(_o_, _description_), *kshelf_configure*(_o_, _config_, &_limit_)
	Read and change the settings.

*kshelf_flush*(_o_, _flags_, &_count_), *kshelf_remove*(_o_, _flags_)
	Drop the entries, or the object. Its handle still needs closing.

*kshelf_queue_stats*(_q_, _stats_), *kshelf_cache_stats*(_c_, _stats_)
	Read the counters.

*kshelf_queue_list*(_q_, _walk_, _items_, _count_), *kshelf_queue_tenants*(_q_, _walk_, _items_, _count_), *kshelf_cache_list*(_c_, _walk_, _items_, _count_)
	Take one step of a walk, and return how many items were filled, which can be
	0. Repeat until the _done_ of _walk_, a struct kshelf_list, is set.

## Saving and restoring

*kshelf_freeze*(_o_), *kshelf_thaw*(_o_)
	Make other handles' changes wait, and let them go on. A freeze also ends when
	its handle removes the object or is closed.

*kshelf_queue_load*(_q_, _items_, _count_, _buffer_, &_limit_)
	Puts listed items back, with their offsets leading into _buffer_, and returns
	how many went in.

*kshelf_advance*(_o_, _last_)
	Makes every later id of a queue, or version of a cache, exceed _last_.

*kshelf_bpf_ticket*(_o_, &_ticket_)
	Gives the number by which the kfuncs of <kshelf_bpf.h> name this handle, until
	it is closed. *EOPNOTSUPP* if the module has none.

*kshelf_link*(_o_)
	Publishes the name of an object that was made with *KSHELF_OPEN_UNLINKED*.

## The module and the library

*kshelf_info*(_info_)
	Reads the module's version and limits.

*kshelf_enumerate*(_next_)
	Describes the next object that the caller may open. Start with a zeroed
	struct; *-ENOENT* follows the last.

*kshelf_version*(), *kshelf_strerror*(_error_), *kshelf_limit_name*(_limit_)
	Return the library's version, the meaning of a negative result, and the name
	of the limit that a refusal met.

# RETURN VALUE

0, a length or a count on success, and a negative errno on failure. A wait that
a signal handler interrupts may give *-EINTR*, and has lost nothing.

# ERRORS

Those of *kshelf*(4), and when opening:

*-ENODEV*
	The module is not loaded.

*-ENOEXEC*
	_/dev/kshelf_ denies the caller, who is probably not in the group *kshelf*.

*-ESRCH*
	The name's USER does not exist.

# EXAMPLES

A worker. If it is killed between the reserve and the ack, another gets the job.

```
#include <err.h>
#include <errno.h>
#include <kshelf.h>
#include <stdio.h>

int main(void)
{
	static char value[KSHELF_MAX_VALUE];
	struct kshelf_queue_reply job;
	struct kshelf_queue *queue;
	ssize_t ret = kshelf_queue_open("jobs", KSHELF_READ, &queue);

	while (!ret) {
		ret = kshelf_queue_reserve(queue, value, sizeof(value),
				30 * KSHELF_SEC, KSHELF_FOREVER, &job);
		if (ret < 0)
			break;
		printf("%.*s\\n", (int)ret, value);
		fflush(stdout);
		ret = kshelf_queue_ack(queue, &job);
	}
	/* EPIPE: the queue is sealed, and nothing is left. */
	if (ret != -EPIPE)
		errx(1, "jobs: %s", kshelf_strerror(ret));
	return 0;
}
```

# SEE ALSO

*kshelf*(1), *kshelf*(4)
