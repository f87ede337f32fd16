# SPDX-License-Identifier: MIT
"""What calls take and return. Durations that come back are seconds, and None is for ever."""
import enum
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

from . import _kshelf

Data: TypeAlias = bytes | bytearray | memoryview | str
Duration: TypeAlias = float | timedelta
QueuePolicy: TypeAlias = Literal["keep-best", "replace", "reject"]
CachePolicy: TypeAlias = Literal["evict", "reject"]


def seconds(duration: Duration) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def as_bytes(data: Data) -> bytes:
    return data.encode() if isinstance(data, str) else bytes(memoryview(data))


class Rights(enum.Flag):
    READ = _kshelf.READ
    WRITE = _kshelf.WRITE
    ADMIN = _kshelf.ADMIN


class State(enum.Enum):
    """Where an entry of a queue is, or from DONE on how it ended."""

    READY = _kshelf.READY
    DELAYED = _kshelf.DELAYED
    RESERVED = _kshelf.RESERVED
    DEAD = _kshelf.DEAD
    DONE = _kshelf.DONE
    EXPIRED = _kshelf.EXPIRED
    DISPLACED = _kshelf.DISPLACED
    CANCELLED = _kshelf.CANCELLED
    FLUSHED = _kshelf.FLUSHED


class Failure(enum.Enum):
    """How an entry's last attempt failed."""

    RELEASED = _kshelf.RELEASED
    LEASE_LOST = _kshelf.LEASE_LOST
    WORKER_DIED = _kshelf.WORKER_DIED


def failure_of(number: int) -> Failure | None:
    return Failure(number) if number else None


class Info(NamedTuple):
    """The module's limits and budgets, and what the caller has drawn from them."""

    version: str
    bpf: bool
    max_key: int
    max_value: int
    max_batch: int
    max_claims: int
    queue_overhead: int
    cache_overhead: int
    user_bytes: int
    total_bytes: int
    user_objects: int
    total_objects: int
    used_bytes: int
    used_objects: int


class Description(NamedTuple):
    """An object and its settings, with the rights and the tenant of a handle on it."""

    name: str
    kind: Literal["queue", "cache"]
    owner: int
    rights: Rights
    tenant: int
    capacity: int
    max_bytes: int
    when_full: QueuePolicy | CachePolicy
    mode: int
    group: int
    max_attempts: int
    keep: float | None
    ageing: float
    fair: bool
    persist: bool


class CacheEntry(NamedTuple):
    key: bytes
    value: bytes
    version: int
    ttl: float | None


class CacheStats(NamedTuple):
    entries: int
    bytes: int
    memory: int
    claims: int
    hits: int
    misses: int
    sets: int
    deletes: int
    expired: int
    evicted: int
    flushed: int
    refused: int
    refusals: dict[str, int]
    last_version: int
    window_bytes: int
    window_hits: int
    frozen: bool


class QueueEntry(NamedTuple):
    """An entry or a record. Its note is its result, or else the reason of its last release."""

    id: int
    state: State
    value: bytes
    priority: int
    tenant: int
    attempts: int
    status: int
    failure: Failure | None
    note: bytes
    note_lost: bool
    key: bytes | None
    unique: bool
    pid: int
    age: float
    due: float
    ttl: float | None
    ended: float
    sequence: int
    round: int


class Status(NamedTuple):
    """What has become of a job. Only one that is done has a result, and only others a reason."""

    id: int
    state: State
    attempts: int
    result: bytes | None
    reason: str
    failure: Failure | None
    status: int


class Victim(NamedTuple):
    id: int
    value: bytes
    priority: int
    tenant: int


class Pushed(NamedTuple):
    """An accepted push: whether it went into an entry with its key, and what it displaced."""

    id: int
    merged: bool
    displaced: int
    victim: Victim | None


class Quota(NamedTuple):
    """None is a limit that this quota does not set."""

    entries: int | None
    bytes: int | None
    best_priority: int | None


class Tenant(NamedTuple):
    tenant: int
    entries: int
    bytes: int
    refused_full: int
    refused_quota: int
    refused_memory: int
    quota: Quota


class QueueStats(NamedTuple):
    entries: int
    ready: int
    delayed: int
    reserved: int
    dead: int
    bytes: int
    memory: int
    high_water: int
    next_age: float
    oldest_age: float
    waiting_consumers: int
    waiting_pushers: int
    pushed: int
    popped: int
    acked: int
    displaced: int
    cancelled: int
    expired: int
    flushed: int
    merged: int
    died: int
    redelivered: int
    refused_full: int
    refused_quota: int
    refusals: dict[str, int]
    records: int
    record_bytes: int
    last_id: int
    default_quota: Quota
    sealed: bool
    paused: bool
    frozen: bool
