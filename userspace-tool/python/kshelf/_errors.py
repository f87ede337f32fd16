# SPDX-License-Identifier: MIT
"""The exceptions."""
from collections.abc import Sequence

from ._types import Status


class Error(OSError):
    """The base of them all. Its message names the object, the cause and the remedy."""

    #: The limit that refused the call, such as "capacity" or "user_bytes".
    limit: str | None = None
    #: From push_many(): the id of each value that it had come to, or None if that was refused.
    ids: Sequence[int | None] = ()

    def __str__(self) -> str:
        return str(self.strerror)


class Unavailable(Error):
    """The module is not loaded, or /dev/kshelf denies this process."""


class NotFound(Error, LookupError):
    """There is no such object, user or entry."""


class Exists(Error):
    """The name or the id is taken."""


class PermissionDenied(Error, PermissionError):
    """The object's mode, the handle's rights or the tenant's quota forbid it."""


class Untrusted(PermissionDenied):
    """Another user can write the cache, so nothing in it is unpickled."""


class Invalid(Error, ValueError):
    """The module refused an argument, or the value that an increment found."""


class TooLarge(Invalid):
    """The key, value, result or reason is too long."""


class Closed(Error, ValueError):
    """The handle has been closed."""


class Removed(Error):
    """The object has been removed."""


class Busy(Error):
    """The entry is reserved, or the object is frozen or still holds entries."""


class Full(Error):
    """There is no room within a limit, a quota or a budget."""


class Sealed(Error):
    """The queue takes no more pushes."""


class Drained(Sealed):
    """The queue is sealed, and has nothing more to deliver."""


class Timeout(Error, TimeoutError):
    """The wait has ended first."""


class Empty(Timeout):
    """No entry was ready in time."""


class LeaseLost(Error):
    """The job or the claim is no longer the caller's."""


class ComputationFailed(Error):
    """The holder of the claim that the caller waited for has failed."""


class JobFailed(Error):
    """The job is dead, or ended without being done."""

    status: Status


class ResultLost(Error):
    """The job is done, but the queue had no room for its result."""
