# SPDX-License-Identifier: MIT
"""What a job and a claim share: a lease, which a with block renews and at its end settles."""
import os
import time
from abc import ABC, abstractmethod
from typing import Any, TypeVar

from ._errors import Error
from ._object import Object
from ._renewer import Renewer
from ._types import Duration, seconds

_Self = TypeVar("_Self", bound="Leased")

#: In seconds. It only bounds the wait for a process that is stopped: a dead one's ends at once.
DEFAULT_LEASE = 30
_RENEWALS_A_LEASE = 3


class Leased(ABC):
    _renewer: Renewer | None = None
    _settled = False

    #: Whether a renewal has found that it is no longer the caller's. Long work can check this.
    lost = False

    def __init__(self, source: Object[Any], lease: Duration) -> None:
        self._source = source
        self._start_lease(lease)

    @abstractmethod
    def _extend(self, lease: Duration) -> None:
        """Make the call that moves the lease's end."""

    @abstractmethod
    def _settle(self, exception: BaseException | None) -> None:
        """End the lease, since its block has ended without doing so."""

    def _start_lease(self, lease: Duration) -> None:
        self._lease = lease
        self._due = time.monotonic() + seconds(lease) / _RENEWALS_A_LEASE

    def _renew(self) -> float | None:
        if self._settled:
            return None
        try:
            self._extend(self._lease)
        except Error:
            self.lost = not self._settled
            return None
        self._start_lease(self._lease)
        return self._due

    def extend(self, lease: Duration | None = None) -> None:
        """End the lease that long from now, by default as long as it was. A with block does."""
        lease = self._lease if lease is None else lease
        self._extend(lease)
        self._start_lease(lease)
        if self._renewer and self._renewer.pid == os.getpid():
            self._renewer.add(self, self._due)

    def __enter__(self: _Self) -> _Self:
        if not self._settled:
            self._renewer = self._source._own_renewer()
            self._renewer.add(self, self._due)
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        renewer, self._renewer = self._renewer, None
        # A child that was forked inside the block must not settle what is its parent's.
        if renewer is None or renewer.pid != os.getpid():
            return
        renewer.discard(self)
        if not self._settled:
            self._settle(exception)

    async def __aenter__(self: _Self) -> _Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, exception: BaseException | None,
                        traceback: object) -> None:
        self.__exit__(kind, exception, traceback)
