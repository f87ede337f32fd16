# SPDX-License-Identifier: MIT
"""The cache. Its get() and set() are the extension's."""
import errno
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

from . import _explain, _kshelf
from ._claim import Claim
from ._leased import DEFAULT_LEASE
from ._object import Object, chunks
from ._types import CacheEntry, CachePolicy, CacheStats, Data, Duration, Rights, as_bytes

if TYPE_CHECKING:
    from ._memoize import Memoizer
    from ._serializer import Serializer

_Key = TypeVar("_Key", bound=str | bytes)
_NANOSECONDS = 1e9


class Cache(_kshelf.CacheHandle, Object[_kshelf.CacheReply]):
    """A TTL cache that the processes of this host share.

    Cache("site") creates it or opens it, and Cache("USER/site") opens another user's. One with
    no name lasts as long as its handles. Settings apply only to a new cache: configure()
    changes one. By default the handle has every right that the cache's mode allows.

    Keys and values are bytes, or str for its UTF-8. Durations are seconds or a timedelta.
    """

    _kind = _kshelf.CACHE
    _explanations = _explain.CACHE

    def __init__(self, name: str | None = None, *, create: bool = True, exclusive: bool = False,
                 linked: bool = True, rights: Rights | None = None, capacity: int | None = None,
                 max_bytes: int | None = None, when_full: CachePolicy | None = None,
                 mode: int | None = None, group: int | str | None = None,
                 persist: bool | None = None) -> None:
        self._start(name, create, exclusive, linked, rights, capacity=capacity,
                    max_bytes=max_bytes, when_full=when_full, mode=mode, group=group,
                    persist=persist)

    def configure(self, *, capacity: int | None = None, max_bytes: int | None = None,
                  when_full: CachePolicy | None = None, mode: int | None = None,
                  group: int | str | None = None, persist: bool | None = None) -> None:
        """Change the settings that are given."""
        self._configure(**self._to_numbers(when_full, group, capacity=capacity,
                                           max_bytes=max_bytes, mode=mode, persist=persist))

    def _done(self, **op: object) -> bool:
        return not self._check(self._call(**op), errno.ENOENT, errno.ESTALE).errno

    def __contains__(self, key: Data) -> bool:
        return self._done(code=_kshelf.CACHE_GET, key=key, no_value=True)

    def get_entry(self, key: Data) -> CacheEntry | None:
        """Return the value with its version and the time that it has left."""
        reply = self._check(self._call(code=_kshelf.CACHE_GET, key=key), errno.ENOENT)
        if reply.errno:
            return None
        ttl = None if reply.ttl_ns == _kshelf.FOREVER else reply.ttl_ns / _NANOSECONDS
        return CacheEntry(as_bytes(key), reply.value, reply.version, ttl)

    def get_and_touch(self, key: Data, ttl: Duration | None) -> bytes | None:
        """Return the value, and give it ttl from now."""
        reply = self._call(code=_kshelf.CACHE_GET_TOUCH, key=key, ttl=ttl)
        return None if self._check(reply, errno.ENOENT).errno else reply.value

    def touch(self, key: Data, ttl: Duration | None, *, if_version: int | None = None) -> bool:
        """Give the key ttl from now. Return whether it was present, with that version."""
        return self._done(code=_kshelf.CACHE_TOUCH, key=key, ttl=ttl, if_version=if_version)

    def delete(self, key: Data, *, if_version: int | None = None) -> bool:
        """Remove the key. Return whether it was present, with that version."""
        return self._done(code=_kshelf.CACHE_DELETE, key=key, if_version=if_version)

    def incr(self, key: Data, delta: int = 1, *, ttl: Duration | None = None) -> int:
        """Add to a decimal value and return the sum. An absent key starts at 0 and takes ttl."""
        return self._check(self._call(code=_kshelf.CACHE_INCR, key=key, delta=delta, ttl=ttl)).sum

    def get_many(self, keys: Iterable[_Key]) -> dict[_Key, bytes]:
        """Return the values of those keys that are present."""
        found = {}
        for chunk in chunks(keys):
            for key, reply in zip(chunk, self._each(_kshelf.CACHE_GET, {"key": chunk}, len(chunk))):
                if not reply.errno:
                    found[key] = reply.value
                # The batch's buffer was full, or else get() raises what is wrong.
                elif reply.errno != errno.ENOENT and (value := self.get(key)) is not None:
                    found[key] = value
        return found

    def set_many(self, items: Mapping[_Key, Data] | Iterable[tuple[Data, Data]],
                 ttl: Duration | None = None) -> None:
        """Store each value, not atomically. After a refusal some of the others are stored."""
        for chunk in chunks(items.items() if isinstance(items, Mapping) else items):
            keys, values = zip(*chunk, strict=True)
            for reply in self._each(_kshelf.CACHE_SET, {"key": keys, "value": values}, len(chunk),
                                    ttl=ttl):
                if reply.errno:
                    self._check(reply)

    def delete_many(self, keys: Iterable[Data]) -> int:
        """Remove the keys, and return how many were present."""
        return sum(not self._check(reply, errno.ENOENT).errno for chunk in chunks(keys)
                   for reply in self._each(_kshelf.CACHE_DELETE, {"key": chunk}, len(chunk)))

    def keys(self, prefix: Data = b"") -> Iterator[bytes]:
        """Yield the keys that start with prefix: once each that is present throughout."""
        for _, take in self._walk(prefix=prefix):
            yield take("key_")

    def entries(self, prefix: Data = b"") -> Iterator[CacheEntry]:
        """As keys(), with their values."""
        for item, take in self._walk(prefix=prefix, values=True):
            yield CacheEntry(take("key_"), take(""), **item)

    def flush(self) -> int:
        """Remove every key and claim, and return how many keys there were."""
        return self._act(_kshelf.ACTION_FLUSH)

    def stats(self) -> CacheStats:
        return CacheStats(**self._stats())

    def claim(self, key: Data, timeout: Duration | None = None, *,
              lease: Duration = DEFAULT_LEASE, force: bool = False,
              share_failure: bool = False) -> Claim:
        """Get the key, wait for whoever computes it, or else become the one who does.

        With force a present key counts as missing, and others get it until the fill. With
        share_failure a waiter raises ComputationFailed if the holder fails, and does not take over.
        """
        reply = self._call(code=_kshelf.CACHE_CLAIM, key=key, timeout=timeout, lease=lease,
                           force=force, share_failure=share_failure)
        return Claim(self, key, self._check(reply), lease, share_failure)

    async def claim_async(self, key: Data, timeout: Duration | None = None, *,
                          lease: Duration = DEFAULT_LEASE, force: bool = False) -> Claim:
        from ._waiting import by_polling

        return await by_polling(lambda: self.claim(key, 0, lease=lease, force=force), timeout)

    def memoize(self, ttl: Duration | None = None, *, name: str | None = None,
                timeout: Duration | None = None, lease: Duration = DEFAULT_LEASE,
                share_failure: bool = False, serializer: "Serializer | None" = None) -> "Memoizer":
        """Decorate a function or coroutine function, so that one process computes each result.

        Functions with the same name= share results; by default each has its own. Results are
        pickled, unless serializer has other dumps() and loads(), as the json module has.
        timeout, lease and share_failure are those of claim().
        """
        from ._memoize import Memoizer

        if callable(ttl):
            raise TypeError("memoize needs its parentheses: write @cache.memoize(ttl=...)")
        return Memoizer(self, ttl, name, timeout, lease, share_failure, serializer)
