# SPDX-License-Identifier: MIT
from datetime import timedelta
from typing import Any, Generic, Protocol, TypeVar, overload

_T = TypeVar("_T")
_Reply = TypeVar("_Reply", "CacheReply", "QueueReply")
_Data = bytes | bytearray | memoryview | str
_Duration = float | timedelta

VERSION: str
MAX_NAME: int
MAX_KEY: int
MAX_VALUE: int
MAX_REASON: int
MAX_BATCH: int
FOREVER: int
UNLIMITED: int
QUEUE: int
CACHE: int
READ: int
WRITE: int
ADMIN: int
MAKE_ROOM: int
REJECT: int
KEEP_BEST: int
OPEN_CREATE: int
OPEN_EXCLUSIVE: int
OPEN_UNLINKED: int
REMOVE_IF_EMPTY: int
FLUSH_DEAD: int
FEATURE_BPF: int
QUOTA_ENTRIES: int
QUOTA_BYTES: int
QUOTA_BEST_PRIORITY: int
READY: int
DELAYED: int
RESERVED: int
DEAD: int
DONE: int
EXPIRED: int
DISPLACED: int
CANCELLED: int
FLUSHED: int
RELEASED: int
LEASE_LOST: int
WORKER_DIED: int
PUSH_UNIQUE: int
REPLY_ACKED: int
REPLY_DIED: int
REPLY_MERGED: int
REPLY_WORSE: int
REPLY_NOTE_LOST: int
QUEUE_PUSH: int
QUEUE_POP: int
QUEUE_PEEK: int
QUEUE_RESERVE: int
QUEUE_ACK: int
QUEUE_ACK_RESERVE: int
QUEUE_RELEASE: int
QUEUE_EXTEND: int
QUEUE_CANCEL: int
QUEUE_REPRIORITIZE: int
QUEUE_RETRY: int
QUEUE_STATUS: int
QUEUE_AWAIT: int
CACHE_GET: int
CACHE_SET: int
CACHE_DELETE: int
CACHE_TOUCH: int
CACHE_GET_TOUCH: int
CACHE_INCR: int
CACHE_CLAIM: int
CACHE_EXTEND: int
CACHE_FILL: int
CACHE_ABANDON: int
ACTION_FLUSH: int
ACTION_REMOVE: int
ACTION_FREEZE: int
ACTION_THAW: int
ACTION_LINK: int
ACTION_ADVANCE: int
ACTION_SEAL: int
ACTION_UNSEAL: int
ACTION_PAUSE: int
ACTION_RESUME: int
ACTION_RETRY_ALL: int
ACTION_WATCH: int
WALK_BUFFER_SIZE: int


class _HasFileno(Protocol):
    def fileno(self) -> int: ...


class _Outcome:
    code: int
    errno: int
    limit: int
    value: bytes
    token: int


class CacheReply(_Outcome):
    version: int
    ttl_ns: int
    sum: int


class QueueReply(_Outcome):
    id: int
    victim_id: int
    priority: int
    tenant: int
    attempts: int
    flags: int
    victims: int
    state: int
    failure: int
    status: int


class Handle(Generic[_Reply]):
    @property
    def closed(self) -> bool: ...
    def close(self) -> None: ...
    def fileno(self) -> int: ...
    def _open(self, what: tuple[str | None, int, int], /, **settings: object) -> bool: ...
    def _adopt(self, file: int | _HasFileno, /) -> None: ...
    def _act(self, action: int, number: int = 0, /) -> int: ...
    def _describe(self) -> dict[str, Any]: ...
    def _writers(self) -> tuple[int, int]: ...
    def _stats(self) -> dict[str, Any]: ...
    def _configure(self, **settings: object) -> None: ...
    def _set_quota(self, tenant: int | None, /, **quota: int | None) -> None: ...
    def _load(self, items: tuple[dict[str, Any], ...], buffer: bytes, /) -> int: ...
    def _call(self, **op: object) -> _Reply: ...

    def _batch(self, rows: tuple[int, dict[str, tuple[Any, ...]], bool], /,
               **op: object) -> list[_Reply]: ...

    def _step(self, what: tuple[bytearray, bool], /,
              **walk: object) -> tuple[list[dict[str, Any]], int, int, int]: ...


class CacheHandle(Handle[CacheReply]):
    @overload
    def get(self, key: _Data) -> bytes | None: ...
    @overload
    def get(self, key: _Data, default: _T) -> bytes | _T: ...

    def set(self, key: _Data, value: _Data, ttl: _Duration | None = None, *,
            if_absent: bool = False, if_present: bool = False, if_version: int | None = None,
            keep_ttl: bool = False) -> int | None: ...


class QueueHandle(Handle[QueueReply]):
    def push(self, value: _Data, priority: int = 0, *, delay: _Duration = 0,
             ttl: _Duration | None = None, key: _Data | None = None, unique: bool = False,
             tenant: int | None = None, timeout: _Duration | None = 0) -> int: ...

    def pop(self, timeout: _Duration | None = None) -> bytes: ...


def info() -> dict[str, Any]: ...
def next_object(cursor: int, /) -> dict[str, Any] | None: ...
def limit_name(limit: int, /) -> str: ...
