# SPDX-License-Identifier: MIT
"""A reserved entry of a queue."""
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from . import _kshelf
from ._errors import Error, LeaseLost
from ._leased import Leased
from ._types import Data, Duration, as_bytes

if TYPE_CHECKING:
    from ._queue import Queue


def _reason_of(exception: BaseException) -> str:
    import traceback

    return "".join(traceback.format_exception_only(type(exception), exception)).rstrip()


def _shortened(reason: Data) -> bytes:
    if not isinstance(reason, str):
        return as_bytes(reason)[:_kshelf.MAX_REASON]
    cut = reason.encode(errors="backslashreplace")[:_kshelf.MAX_REASON]
    return cut.decode(errors="ignore").encode()


def _is_interruption(exception: BaseException) -> bool:
    """Whether it stops the worker, and says nothing about the job."""
    asyncio = sys.modules.get("asyncio")
    return (isinstance(exception, KeyboardInterrupt)
            or asyncio is not None and isinstance(exception, asyncio.CancelledError))


class Job(Leased):
    """An entry that stays in its queue until it is acked.

    A with block renews the lease. At its end it acks the job with job.result, or releases it
    with the exception as its reason. The exception goes on.
    """

    #: What the ack leaves for Queue.wait().
    result: Data | None = None

    def __init__(self, queue: "Queue", reply: _kshelf.QueueReply, lease: Duration,
                 retry_delay: Duration) -> None:
        super().__init__(queue, lease)
        self.queue = queue
        self.id = reply.id
        self.value = reply.value
        self.priority = reply.priority
        self.tenant = reply.tenant
        #: This one included.
        self.attempts = reply.attempts
        #: How long a release keeps it from the next attempt.
        self.retry_delay = retry_delay
        self._token = reply.token

    def __repr__(self) -> str:
        return f"<kshelf job {self.id} of {self.queue._label}, attempt {self.attempts}>"

    def _call(self, code: int, **op: object) -> _kshelf.QueueReply:
        return self.queue._call(code=code, id=self.id, token=self._token, **op)

    def _extend(self, lease: Duration) -> None:
        self.queue._check(self._call(_kshelf.QUEUE_EXTEND, lease=lease))

    def _end(self, reply: _kshelf.QueueReply) -> _kshelf.QueueReply:
        try:
            self.queue._check(reply)
        except LeaseLost:
            self._settled = True
            raise
        self._settled = True
        return reply

    def ack(self, result: Data | None = None) -> None:
        """Finish the job, with that result or else job.result. Raise LeaseLost if too late."""
        self._end(self._call(_kshelf.QUEUE_ACK, result=self.result if result is None else result))

    def ack_and_reserve(self, timeout: Duration | None = None) -> "Job":
        """Ack the job and reserve the next, in one call if one is ready. The ack stands."""
        reply = self._call(_kshelf.QUEUE_ACK_RESERVE, result=self.result, lease=self._lease)
        if reply.errno and reply.flags & _kshelf.REPLY_ACKED:
            self._settled = True
            return self.queue.reserve(timeout, lease=self._lease, retry_delay=self.retry_delay)
        return Job(self.queue, self._end(reply), self._lease, self.retry_delay)

    def release(self, reason: Data | None = None, *, delay: Duration | None = None,
                status: int = 1, fatal: bool = False, untried: bool = False) -> bool:
        """Give the job back, and return whether it is now dead.

        With fatal it is dead at once, and with untried this delivery is no attempt.
        """
        reply = self._call(_kshelf.QUEUE_RELEASE, status=status, fatal=fatal, untried=untried,
                           reason=None if reason is None else _shortened(reason),
                           delay=self.retry_delay if delay is None else delay)
        return bool(self._end(reply).flags & _kshelf.REPLY_DIED)

    def _fail(self, exception: BaseException) -> None:
        # If the job is gone, the exception that is on its way matters more.
        with suppress(Error):
            if _is_interruption(exception):
                self.release(delay=0, status=0, untried=True)
            else:
                self.release(_reason_of(exception))

    def _settle(self, exception: BaseException | None) -> None:
        if exception is not None:
            self._fail(exception)
            return
        try:
            self.ack()
        except (TypeError, ValueError) as unusable_result:
            self._fail(unusable_result)
            raise
