# SPDX-License-Identifier: MIT
"""Turns Python objects into a cache's values and back."""
import errno
import os
import pickle
from typing import Any, Protocol

from ._cache import Cache
from ._errors import Untrusted

_OTHERS_WRITE = 0o022
_ROOT = 0
#: Fixed, so that every version of Python on the host can read what another wrote.
_PROTOCOL = 5


class Serializer(Protocol):
    """Such as the json module."""

    def dumps(self, value: Any, /) -> bytes | str: ...
    def loads(self, data: bytes, /) -> Any: ...


class Codec:
    """A serializer for one cache. Unpickling runs code, so that takes a cache that is private."""

    def __init__(self, cache: Cache, serializer: Serializer | None) -> None:
        self._cache = cache
        self._serializer = None if id(serializer) == id(pickle) else serializer

    def check(self) -> None:
        """Raise Untrusted unless it is safe now. The mode can change, so nothing is remembered."""
        if self._serializer is not None:
            return
        owner, mode = self._cache._writers()
        if owner not in (os.geteuid(), _ROOT):
            cause, remedy = f"it belongs to uid {owner}", "use a cache of your own"
        elif mode & _OTHERS_WRITE:
            cause, remedy = f"its mode is {mode:#o}", "remove it and create it with mode 0o600"
        else:
            return
        raise Untrusted(errno.EACCES, f"{self._cache._label}: {cause}, so another user could "
                        f"store a pickle that runs code here; {remedy}, or give json as the "
                        "serializer")

    def dumps(self, value: Any) -> bytes | str:
        if self._serializer is None:
            return pickle.dumps(value, _PROTOCOL)
        return self._serializer.dumps(value)

    def loads(self, data: bytes) -> Any:
        if self._serializer is not None:
            return self._serializer.loads(data)
        self.check()
        return pickle.loads(data)
