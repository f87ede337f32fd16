# SPDX-License-Identifier: MIT
"""Cache.memoize(): a function's results, each computed by one caller while the others wait."""
import functools
import hashlib
import inspect
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from ._cache import Cache
from ._claim import Claim
from ._errors import Error, Full, TooLarge
from ._fingerprint import qualified_name, spell
from ._serializer import Codec, Serializer
from ._types import Duration

_P = ParamSpec("_P")
_R = TypeVar("_R")
_R_co = TypeVar("_R_co", covariant=True)

_MISSING = object()
_LONGEST_LABEL = 200
_DIGEST_BYTES = 20

#: The keys that this thread or task is computing, and would wait for in vain.
_computing: ContextVar[frozenset[str]] = ContextVar("kshelf_computing", default=frozenset())


class Memoized(Protocol[_P, _R_co]):
    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...
    def __get__(self, instance: object, owner: type | None = None) -> "Memoized[..., _R_co]": ...

    def refresh(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co:
        """Compute the result anew. Other callers get the old one meanwhile."""

    def invalidate(self, *args: _P.args, **kwargs: _P.kwargs) -> bool:
        """Forget the result, and keep out of the cache one that is being computed."""

    def key(self, *args: _P.args, **kwargs: _P.kwargs) -> str:
        """Return the key that the result has in the cache."""


def _identity(function: Callable[..., Any]) -> str:
    try:
        return spell(function)
    except TypeError as error:
        warnings.warn(f"{qualified_name(function)} has captured something that other processes "
                      f"cannot recognise ({error}), so only forked ones share its results; "
                      "give memoize() a name=", RuntimeWarning, stacklevel=5)
        return os.urandom(_DIGEST_BYTES).hex()


def _has_spelling(value: object) -> bool:
    try:
        return bool(spell(value))
    except TypeError:
        return False


class _Keys:
    """Gives f(1), f(day=1) and f() with a default of 1 the same key."""

    def __init__(self, function: Callable[..., Any], name: str | None) -> None:
        self._label = (name or qualified_name(function))[-_LONGEST_LABEL:]
        identity = spell(name) if name else _identity(function)
        self._start = hashlib.blake2b(identity.encode(), digest_size=_DIGEST_BYTES)
        # A decorator may supply some of the arguments of what it wraps.
        self._signature = inspect.signature(function, follow_wrapped=False)
        parameters = self._signature.parameters.values()
        plain = all(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
        self._plain_count = len(parameters) if plain else None
        self._names = tuple(self._signature.parameters)
        self._sentinels = {each.name: each.default for each in parameters
                           if not _has_spelling(each.default)}

    def _spell(self, name: str, value: object) -> str:
        if value is self._sentinels.get(name, _MISSING):
            return "default"
        try:
            return spell(value)
        except TypeError as error:
            raise TypeError(f"{self._label}: argument {name!r} cannot be part of a key: {error}; "
                            "pass plain data that stands for it") from None

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        if kwargs or len(args) != self._plain_count:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args = tuple(bound.arguments.values())
        digest = self._start.copy()
        digest.update(f"({','.join(map(self._spell, self._names, args))})".encode())
        return f"{self._label}:{digest.hexdigest()}"


@dataclass(frozen=True)
class Memoizer:
    """The decorator that Cache.memoize() returns."""

    cache: Cache
    ttl: Duration | None
    name: str | None
    timeout: Duration | None
    lease: Duration
    share_failure: bool
    serializer: Serializer | None

    def __call__(self, function: Callable[_P, _R]) -> Memoized[_P, _R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be memoized; return a list")
        is_async = inspect.iscoroutinefunction(function)
        if is_async and self.share_failure:
            raise TypeError("share_failure is not for coroutine functions")
        memo = _Memo(self, function)
        call: Any = memo.coroutine_function(False) if is_async else memo.plain_function(False)
        call.refresh = memo.coroutine_function(True) if is_async else memo.plain_function(True)
        call.invalidate = memo.invalidate
        call.key = memo.key
        return cast(Memoized[_P, _R], call)


class _Memo:
    def __init__(self, options: Memoizer, function: Callable[..., Any]) -> None:
        self._options = options
        self._cache = options.cache
        self._codec = Codec(options.cache, options.serializer)
        self._function = function
        self.key = _Keys(function, options.name)

    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool:
        return self._cache.delete(self.key(*args, **kwargs))

    def _load(self, data: bytes | None) -> Any:
        """A result that no longer loads, as when its class has moved, counts as missing."""
        try:
            return _MISSING if data is None else self._codec.loads(data)
        except Error:
            raise
        except Exception:
            return _MISSING

    @contextmanager
    def _computing(self, key: str, claim: Claim) -> Iterator[None]:
        with claim:
            self._codec.check()
            outer = _computing.set(_computing.get() | {key})
            try:
                yield
            finally:
                _computing.reset(outer)

    def _store(self, claim: Claim, result: Any) -> Any:
        try:
            claim.fill(self._codec.dumps(result), self._options.ttl)
        except (Full, TooLarge) as error:
            warnings.warn(f"the result of {qualified_name(self._function)} was not cached: "
                          f"{error}", RuntimeWarning, stacklevel=3)
        return result

    def plain_function(self, refresh: bool) -> Callable[..., Any]:
        options = self._options

        @functools.wraps(self._function)
        def call(*args: Any, **kwargs: Any) -> Any:
            key, force = self.key(*args, **kwargs), refresh
            result = _MISSING if force else self._load(self._cache.get(key))
            while result is _MISSING:
                if key in _computing.get():
                    return self._function(*args, **kwargs)
                claim = self._cache.claim(key, options.timeout, lease=options.lease, force=force,
                                          share_failure=options.share_failure)
                if claim.value is None:
                    with self._computing(key, claim):
                        return self._store(claim, self._function(*args, **kwargs))
                result, force = self._load(claim.value), True
            return result

        return call

    def coroutine_function(self, refresh: bool) -> Callable[..., Any]:
        options = self._options

        @functools.wraps(self._function)
        async def call(*args: Any, **kwargs: Any) -> Any:
            key, force = self.key(*args, **kwargs), refresh
            result = _MISSING if force else self._load(self._cache.get(key))
            while result is _MISSING:
                if key in _computing.get():
                    return await self._function(*args, **kwargs)
                claim = await self._cache.claim_async(key, options.timeout, lease=options.lease,
                                                      force=force)
                if claim.value is None:
                    with self._computing(key, claim):
                        return self._store(claim, await self._function(*args, **kwargs))
                result, force = self._load(claim.value), True
            return result

        return call
