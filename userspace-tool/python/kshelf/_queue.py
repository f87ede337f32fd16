# SPDX-License-Identifier: MIT
"""The queue. Its push() and pop() are the extension's."""
import errno
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from . import _explain, _kshelf, _listing
from ._errors import Drained, Empty, Error, ResultLost
from ._job import Job
from ._leased import DEFAULT_LEASE
from ._object import Object, chunks
from ._types import (Data, Duration, Pushed, QueueEntry, QueuePolicy, QueueStats, Rights, State,
                     Status, Tenant, Victim, failure_of)

_T = TypeVar("_T")
_ALL_WORK = 0


def _status_of(job_id: int, reply: _kshelf.QueueReply) -> Status:
    state = State(reply.state)
    done = state is State.DONE
    has_result = done and not reply.flags & _kshelf.REPLY_NOTE_LOST
    return Status(job_id, state, reply.attempts, reply.value if has_result else None,
                  "" if done else reply.value.decode(errors="backslashreplace"),
                  failure_of(reply.failure), reply.status)


class Queue(_kshelf.QueueHandle, Object[_kshelf.QueueReply]):
    """A stable priority queue that the processes of this host share.

    Queue("jobs") creates it or opens it, and Queue("USER/jobs") opens another user's. One with
    no name lasts as long as its handles. Settings apply only to a new queue: configure()
    changes one. By default the handle has every right that the queue's mode allows.

    Values are bytes, or str for its UTF-8. Durations are seconds or a timedelta, and a timeout
    of None has no end.
    """

    _kind = _kshelf.QUEUE
    _explanations = _explain.QUEUE

    def __init__(self, name: str | None = None, *, create: bool = True, exclusive: bool = False,
                 linked: bool = True, rights: Rights | None = None, capacity: int | None = None,
                 max_bytes: int | None = None, when_full: QueuePolicy | None = None,
                 mode: int | None = None, group: int | str | None = None,
                 max_attempts: int | None = None, keep: Duration | None = None,
                 ageing: Duration | None = None, fair: bool | None = None) -> None:
        self._start(name, create, exclusive, linked, rights, capacity=capacity,
                    max_bytes=max_bytes, when_full=when_full, mode=mode, group=group,
                    max_attempts=max_attempts, keep=keep, ageing=ageing, fair=fair)

    def configure(self, *, capacity: int | None = None, max_bytes: int | None = None,
                  when_full: QueuePolicy | None = None, mode: int | None = None,
                  group: int | str | None = None, max_attempts: int | None = None,
                  keep: Duration | None = None) -> None:
        """Change the settings that are given."""
        self._configure(**self._to_numbers(when_full, group, capacity=capacity, mode=mode,
                                           max_bytes=max_bytes, max_attempts=max_attempts,
                                           keep=keep))

    def _do(self, code: int, **op: object) -> _kshelf.QueueReply:
        return self._check(self._call(code=code, **op))

    # Producers

    def offer(self, value: Data, priority: int = 0, *, delay: Duration = 0,
              ttl: Duration | None = None, key: Data | None = None, unique: bool = False,
              tenant: int | None = None, timeout: Duration | None = 0,
              take_victim: bool = False) -> Pushed:
        """As push(), and tell what it did. Only take_victim returns a displaced entry's value."""
        reply = self._do(_kshelf.QUEUE_PUSH, value=value, priority=priority, delay=delay, ttl=ttl,
                         key=key, unique=unique, tenant=tenant, timeout=timeout,
                         take_victim=take_victim)
        victim = Victim(reply.victim_id, reply.value, reply.priority, reply.tenant)
        return Pushed(reply.id, bool(reply.flags & _kshelf.REPLY_MERGED), reply.victims,
                      victim if victim.id else None)

    def push_many(self, values: Iterable[Data], priority: int | Iterable[int] = 0, *,
                  delay: Duration = 0, ttl: Duration | None = None, unique: bool = False,
                  tenant: int | None = None, timeout: Duration | None = 0) -> list[int]:
        """Push the values in order, at one priority or at one each, and return their ids.

        Each may wait for timeout. A refusal ends the call, except that of a value which is too
        poor to displace any: that is raised after the rest. The exception's ids say what went in.
        """
        common: dict[str, Any] = dict(code=_kshelf.QUEUE_PUSH, delay=delay, ttl=ttl, unique=unique,
                                      tenant=tenant, timeout=timeout)
        batches: Iterable[dict[str, tuple[Any, ...]]]
        if isinstance(priority, Iterable):
            batches = (dict(zip(("value", "priority"), zip(*chunk)))
                       for chunk in chunks(zip(values, priority, strict=True)))
        else:
            common["priority"] = priority
            batches = ({"value": chunk} for chunk in chunks(values))

        ids: list[Any] = []
        try:
            refusals = [self._push_batch(columns, common, ids) for columns in batches]
            for refusal in filter(None, refusals):
                self._check(refusal)
        except Error as error:
            error.ids = ids
            raise
        return ids

    def _push_batch(self, columns: dict[str, tuple[Any, ...]], common: dict[str, Any],
                    ids: list[int | None]) -> _kshelf.QueueReply | None:
        """Append to ids, and return the reply to a value that was refused as worse, if any."""
        start, end = 0, len(columns["value"])
        count, worse = end, None
        while start < end:
            rows = {name: column[start:start + count] for name, column in columns.items()}
            replies = self._batch((count, rows, True), **common)
            last = replies[-1]
            # Only the first of a batch waits, so a later refusal starts the next batch.
            if last.errno and len(replies) > 1:
                replies.pop()
            ids += [None if reply.errno else reply.id for reply in replies]
            if replies[-1].errno:
                worse = last if last.flags & _kshelf.REPLY_WORSE else self._check(last)
            start += len(replies)
            # While refusals cut batches short, long ones would be built for nothing.
            count = min(2 * len(replies), end - start)
        return worse

    def cancel(self, job_id: int) -> bool:
        """Remove an entry, or return False if it is gone. Raise Busy if it is reserved."""
        return self.cancel_many((job_id,)) == 1

    def cancel_many(self, job_ids: Iterable[int]) -> int:
        """As cancel(), and return how many it removed."""
        return sum(not self._check(reply, errno.ENOENT).errno for chunk in chunks(job_ids)
                   for reply in self._each(_kshelf.QUEUE_CANCEL, {"id": chunk}, len(chunk)))

    def reprioritize(self, job_id: int, priority: int) -> None:
        """Move an entry to the end of another priority."""
        self._do(_kshelf.QUEUE_REPRIORITIZE, id=job_id, priority=priority)

    def status(self, job_id: int) -> Status:
        """Tell where a job is, or how it ended."""
        return _status_of(job_id, self._do(_kshelf.QUEUE_STATUS, id=job_id))

    def wait(self, job_id: int, timeout: Duration | None = None) -> bytes:
        """Return a job's result once it is done, or raise JobFailed with what happened."""
        if job_id == _ALL_WORK:
            raise ValueError("no job has the id 0; join() waits for them all")
        status = _status_of(job_id, self._do(_kshelf.QUEUE_AWAIT, id=job_id, timeout=timeout))
        if status.state is not State.DONE:
            raise _explain.job_failure(self._label, status)
        if status.result is None:
            raise ResultLost(errno.ENOSPC, f"{self._label}: job {job_id} is done, but there was "
                             "no room for its result; results take at most an eighth of "
                             "max_bytes, so raise that")
        return status.result

    def join(self, timeout: Duration | None = None) -> None:
        """Wait until nothing is ready, delayed or reserved."""
        self._do(_kshelf.QUEUE_AWAIT, id=_ALL_WORK, timeout=timeout)

    # Consumers

    def peek(self, timeout: Duration | None = None) -> bytes:
        """As pop(), but leave the entry."""
        return self._do(_kshelf.QUEUE_PEEK, timeout=timeout).value

    def reserve(self, timeout: Duration | None = None, *, lease: Duration = DEFAULT_LEASE,
                retry_delay: Duration = 0) -> Job:
        """Take the best ready entry as a job, which goes back if this process dies."""
        return Job(self, self._do(_kshelf.QUEUE_RESERVE, timeout=timeout, lease=lease), lease,
                   retry_delay)

    def consume(self, timeout: Duration | None = None, *, lease: Duration = DEFAULT_LEASE,
                retry_delay: Duration = 0) -> Iterator[Job]:
        """Reserve one job after another, until none comes in time or the queue is drained."""
        with suppress(Empty, Drained):
            while True:
                yield self.reserve(timeout, lease=lease, retry_delay=retry_delay)

    def _take(self, code: int, count: int, **op: object) -> list[_kshelf.QueueReply]:
        replies = self._batch((min(count, _kshelf.MAX_BATCH), {}, True), code=code, **op)
        self._check(replies[0])
        if replies[-1].errno:
            replies.pop()
        return replies

    def pop_many(self, count: int, timeout: Duration | None = None) -> list[bytes]:
        """Wait for one entry, and pop up to count: at most 1,024, and 1 MiB in all."""
        return [reply.value for reply in self._take(_kshelf.QUEUE_POP, count, timeout=timeout)]

    def reserve_many(self, count: int, timeout: Duration | None = None, *,
                     lease: Duration = DEFAULT_LEASE, retry_delay: Duration = 0) -> list[Job]:
        """As pop_many(), for jobs. Only those that are inside a with block are renewed."""
        return [Job(self, reply, lease, retry_delay) for reply
                in self._take(_kshelf.QUEUE_RESERVE, count, timeout=timeout, lease=lease)]

    def ack_many(self, jobs: Iterable[Job]) -> None:
        """Ack each job with its result. If some are refused, ack the rest and then raise."""
        refusals = []
        for chunk in chunks(jobs):
            if any(job.queue is not self for job in chunk):
                raise ValueError("ack_many() takes only jobs that this handle reserved")
            ids, tokens, results = zip(*((job.id, job._token, job.result) for job in chunk))
            columns = {"id": ids, "token": tokens, "result": results}
            for job, reply in zip(chunk, self._each(_kshelf.QUEUE_ACK, columns, len(chunk))):
                try:
                    job._end(reply)
                except Error as error:
                    refusals.append(error)
        if refusals:
            raise refusals[0]

    # For asyncio, which is imported only by those who use it

    async def _when_ready(self, attempt: Callable[[], _T], timeout: Duration | None) -> _T:
        from ._waiting import when_readable

        return await when_readable(attempt, self.fileno, timeout)

    async def _when_ended(self, attempt: Callable[[], _T], job_id: int,
                          timeout: Duration | None) -> _T:
        from ._waiting import when_watch_ends

        return await when_watch_ends(attempt, lambda: self._act(_kshelf.ACTION_WATCH, job_id),
                                     timeout)

    async def push_async(self, value: Data, priority: int = 0, *, delay: Duration = 0,
                         ttl: Duration | None = None, key: Data | None = None,
                         unique: bool = False, tenant: int | None = None,
                         timeout: Duration | None = 0) -> int:
        from ._waiting import when_writable

        return await when_writable(
            lambda: self.push(value, priority, delay=delay, ttl=ttl, key=key, unique=unique,
                              tenant=tenant), self.fileno, timeout)

    async def pop_async(self, timeout: Duration | None = None) -> bytes:
        return await self._when_ready(lambda: self.pop(0), timeout)

    async def pop_many_async(self, count: int, timeout: Duration | None = None) -> list[bytes]:
        return await self._when_ready(lambda: self.pop_many(count, 0), timeout)

    async def peek_async(self, timeout: Duration | None = None) -> bytes:
        return await self._when_ready(lambda: self.peek(0), timeout)

    async def reserve_async(self, timeout: Duration | None = None, *,
                            lease: Duration = DEFAULT_LEASE, retry_delay: Duration = 0) -> Job:
        return await self._when_ready(
            lambda: self.reserve(0, lease=lease, retry_delay=retry_delay), timeout)

    async def reserve_many_async(self, count: int, timeout: Duration | None = None, *,
                                 lease: Duration = DEFAULT_LEASE,
                                 retry_delay: Duration = 0) -> list[Job]:
        return await self._when_ready(
            lambda: self.reserve_many(count, 0, lease=lease, retry_delay=retry_delay), timeout)

    async def consume_async(self, timeout: Duration | None = None, *,
                            lease: Duration = DEFAULT_LEASE,
                            retry_delay: Duration = 0) -> AsyncIterator[Job]:
        with suppress(Empty, Drained):
            while True:
                yield await self.reserve_async(timeout, lease=lease, retry_delay=retry_delay)

    async def wait_async(self, job_id: int, timeout: Duration | None = None) -> bytes:
        return await self._when_ended(lambda: self.wait(job_id, 0), job_id, timeout)

    async def join_async(self, timeout: Duration | None = None) -> None:
        await self._when_ended(lambda: self.join(0), _ALL_WORK, timeout)

    # Inspection and administration

    def stats(self) -> QueueStats:
        members = self._stats()
        return QueueStats(default_quota=_listing.quota_of(members.pop("default_quota")), **members)

    def entries(self, *states: State) -> Iterator[QueueEntry]:
        """Yield the entries in those states by id; by default all that have not ended."""
        mask = sum(1 << state.value for state in set(states))
        for item, take in self._walk(states=mask, values=True):
            yield _listing.entry_of(item, take)

    def load(self, entries: Iterable[QueueEntry]) -> None:
        """Put listed entries back, each with its id, its place and its age."""
        for chunk in chunks(entries):
            items, buffer = _listing.pack(chunk)
            while items:
                items = items[self._load(items, buffer):]

    def tenants(self) -> Iterator[Tenant]:
        for item, _ in self._walk(tenants=True):
            yield Tenant(quota=_listing.quota_of(item.pop("quota")), **item)

    def set_quota(self, tenant: int | None = None, *, entries: int | None = None,
                  bytes: int | None = None, best_priority: int | None = None) -> None:
        """Replace a tenant's quota, or with no tenant the default for what theirs do not set."""
        self._set_quota(tenant, entries=entries, bytes=bytes, best_priority=best_priority)

    def retry(self, job_id: int) -> None:
        """Make a dead entry ready, with no attempts."""
        self._do(_kshelf.QUEUE_RETRY, id=job_id)

    def retry_all(self) -> int:
        """Retry every dead entry, and return how many there were."""
        return self._act(_kshelf.ACTION_RETRY_ALL)

    def flush(self, *, only_dead: bool = False) -> int:
        """Drop the entries that are not reserved, and return how many."""
        return self._act(_kshelf.ACTION_FLUSH, _kshelf.FLUSH_DEAD if only_dead else 0)

    def seal(self) -> None:
        """Refuse pushes. Once the work is done, consumers raise Drained."""
        self._act(_kshelf.ACTION_SEAL)

    def unseal(self) -> None:
        self._act(_kshelf.ACTION_UNSEAL)

    def pause(self) -> None:
        """Stop deliveries. Pushes go on."""
        self._act(_kshelf.ACTION_PAUSE)

    def resume(self) -> None:
        self._act(_kshelf.ACTION_RESUME)
