# SPDX-License-Identifier: MIT
"""A cache backend for Django.

    CACHES = {"default": {"BACKEND": "kshelf.django.Cache", "LOCATION": "site"}}

OPTIONS takes the settings of kshelf.Cache, which apply to a new cache, and "serializer".
"""
import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache

from . import _cache, _kshelf
from ._errors import Full, Removed, TooLarge
from ._serializer import Codec

_T = TypeVar("_T")

#: In seconds. Sites write "for ever" as a huge timeout, which the module's clock would refuse.
_CENTURY = 100 * 365 * 86400

#: Django makes a backend for each thread and each async request. They share a process's handles.
_handles: dict[str, _cache.Cache] = {}


def _settings(params: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(params.get("OPTIONS", {}))
    # The module evicts one key at a time, so there is nothing to cull.
    options.pop("CULL_FREQUENCY", None)
    capacity = params.get("max_entries", options.pop("MAX_ENTRIES", None))
    if capacity is not None:
        options.setdefault("capacity", int(capacity))
    return options


class Cache(BaseCache):  # type: ignore[misc]
    def __init__(self, location: str, params: Mapping[str, Any]) -> None:
        super().__init__(params)
        self._name = location or "django"
        self._settings = _settings(params)
        self._serializer = self._settings.pop("serializer", None)

    @property
    def cache(self) -> _cache.Cache:
        """The kshelf.Cache behind this backend, opened at its first use."""
        if self._name not in _handles:
            cache = _cache.Cache(self._name, **self._settings)
            Codec(cache, self._serializer).check()
            return _handles.setdefault(self._name, cache)
        return _handles[self._name]

    def _run(self, call: Callable[[_cache.Cache], _T]) -> _T:
        """A site outlives the removal of its cache, as it outlives a restart of memcached."""
        try:
            return call(self.cache)
        except Removed:
            _handles[self._name] = _cache.Cache(self._name, **self._settings)
            return call(self.cache)

    def _dumps(self, value: Any) -> bytes | str:
        return Codec(self.cache, self._serializer).dumps(value)

    def _loads(self, data: bytes) -> Any:
        return Codec(self.cache, self._serializer).loads(data)

    def _key(self, key: Any, version: int | None) -> bytes:
        text = self.make_key(key, version=version)
        self.validate_key(text)
        data: bytes = text.encode(errors="surrogatepass")
        if len(data) <= _kshelf.MAX_KEY:
            return data
        # No text has this byte, so a digest is no other key.
        return b"\xff" + hashlib.blake2b(data).hexdigest().encode()

    def _ttl(self, timeout: Any) -> float | None:
        if timeout is DEFAULT_TIMEOUT:
            timeout = self.default_timeout
        if timeout is None or float(timeout) > _CENTURY:
            return None
        return max(float(timeout), 0)

    def _store(self, key: bytes, value: Any, timeout: Any, if_absent: bool = False) -> bool:
        data, ttl = self._dumps(value), self._ttl(timeout)
        try:
            version = self._run(lambda cache: cache.set(key, data, ttl, if_absent=if_absent))
        except (Full, TooLarge):
            # As with memcached, a value that does not fit must not leave the old one standing.
            if not if_absent:
                self.cache.delete(key)
            return False
        return version is not None

    def add(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT,
            version: int | None = None) -> bool:
        return self._store(self._key(key, version), value, timeout, if_absent=True)

    def set(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT,
            version: int | None = None) -> None:
        self._store(self._key(key, version), value, timeout)

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        name = self._key(key, version)
        data = self._run(lambda cache: cache.get(name))
        return default if data is None else self._loads(data)

    def touch(self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        name = self._key(key, version)
        return self._run(lambda cache: cache.touch(name, self._ttl(timeout)))

    def delete(self, key: Any, version: int | None = None) -> bool:
        name = self._key(key, version)
        return self._run(lambda cache: cache.delete(name))

    def has_key(self, key: Any, version: int | None = None) -> bool:
        name = self._key(key, version)
        return self._run(lambda cache: name in cache)

    def incr(self, key: Any, delta: Any = 1, version: int | None = None) -> Any:
        """Atomic by compare-and-swap: the module's own would create the key, and has 64 bits."""
        name = self._key(key, version)
        while entry := self._run(lambda cache: cache.get_entry(name)):
            total = self._loads(entry.value) + delta
            if self.cache.set(name, self._dumps(total), if_version=entry.version, keep_ttl=True):
                return total
        raise ValueError(f"Key '{key}' not found")

    async def aincr(self, key: Any, delta: Any = 1, version: int | None = None) -> Any:
        """Django's own would get and then set, which is not atomic and resets the timeout."""
        return self.incr(key, delta, version)

    def get_many(self, keys: Iterable[Any], version: int | None = None) -> dict[Any, Any]:
        names = {self._key(key, version): key for key in keys}
        found = self._run(lambda cache: cache.get_many(names))
        return {names[name]: self._loads(data) for name, data in found.items()}

    def set_many(self, data: Mapping[Any, Any], timeout: Any = DEFAULT_TIMEOUT,
                 version: int | None = None) -> list[Any]:
        """Return the keys whose values did not fit."""
        return [key for key, value in data.items()
                if not self._store(self._key(key, version), value, timeout)]

    def delete_many(self, keys: Iterable[Any], version: int | None = None) -> None:
        names = [self._key(key, version) for key in keys]
        self._run(lambda cache: cache.delete_many(names))

    def clear(self) -> None:
        self._run(_cache.Cache.flush)
