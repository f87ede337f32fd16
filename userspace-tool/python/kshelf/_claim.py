# SPDX-License-Identifier: MIT
"""The right to compute a cache's missing key."""
import errno
from contextlib import suppress

from . import _kshelf
from ._errors import Error
from ._leased import Leased
from ._object import Object
from ._types import Data, Duration


class Claim(Leased):
    """A key's value, or if that is None the duty to fill the key while others wait.

    A with block renews the lease, and at its end abandons a claim that has not been filled.
    """

    def __init__(self, cache: Object[_kshelf.CacheReply], key: Data, reply: _kshelf.CacheReply,
                 lease: Duration, share_failure: bool) -> None:
        super().__init__(cache, lease)
        self.key = key
        self.value = None if reply.token else reply.value
        self._cache = cache
        self._token = reply.token
        self._share_failure = share_failure
        self._settled = not reply.token

    def _call(self, code: int, *expected: int, **op: object) -> bool:
        if not self._token:
            raise ValueError("the key was present, so there is no claim: see claim.value")
        reply = self._cache._call(code=code, key=self.key, token=self._token, **op)
        return not self._cache._check(reply, *expected).errno

    def _extend(self, lease: Duration) -> None:
        self._call(_kshelf.CACHE_EXTEND, lease=lease)

    def fill(self, value: Data, ttl: Duration | None = None) -> bool:
        """Store the value, or return False if the key has changed or been taken over since."""
        stored = self._call(_kshelf.CACHE_FILL, errno.ESTALE, value=value, ttl=ttl)
        self._settled = True
        return stored

    def abandon(self, *, failed: bool = False) -> None:
        """Let a waiter take over. With failed, those that share failures fail instead."""
        self._call(_kshelf.CACHE_ABANDON, errno.ESTALE, share_failure=failed, delta=int(failed))
        self._settled = True

    def _settle(self, exception: BaseException | None) -> None:
        # A closed handle or a removed cache has ended the claim already.
        with suppress(Error):
            self.abandon(failed=self._share_failure and isinstance(exception, Exception))
