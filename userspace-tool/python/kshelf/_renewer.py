# SPDX-License-Identifier: MIT
"""Keeps leases alive while the code that holds them is busy."""
import os
import threading
import time
from typing import Protocol

#: A thread that has had nothing to renew for this many seconds ends.
_IDLE = 1.0


class Lease(Protocol):
    def _renew(self) -> float | None:
        """Return when to renew it next, or None if there is no need."""


class Renewer:
    """One thread for the leases of one handle, so that a frozen object holds up no other's."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self._changed = threading.Condition()
        self._due: dict[Lease, float] = {}
        #: When the thread looks next, or None if there is no thread.
        self._alarm: float | None = None

    def add(self, lease: Lease, due: float) -> None:
        with self._changed:
            self._due[lease] = due
            if self._alarm is None:
                threading.Thread(target=self._run, name="kshelf-leases", daemon=True).start()
                self._alarm = due
            elif due < self._alarm:
                self._changed.notify()

    def discard(self, lease: Lease) -> None:
        with self._changed:
            self._due.pop(lease, None)

    def _await_due(self) -> list[Lease]:
        with self._changed:
            while self._due:
                now = time.monotonic()
                if due := [lease for lease, when in self._due.items() if when <= now]:
                    return due
                self._alarm = min(now + _IDLE, *self._due.values())
                self._changed.wait(self._alarm - now)
            self._alarm = None
            return []

    def _run(self) -> None:
        while leases := self._await_due():
            for lease in leases:
                due = lease._renew()
                with self._changed:
                    if due is None:
                        self._due.pop(lease, None)
                    elif lease in self._due:
                        self._due[lease] = due
