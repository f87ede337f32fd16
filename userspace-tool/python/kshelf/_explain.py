# SPDX-License-Identifier: MIT
"""Turns the module's refusals into exceptions that name the cause and the remedy."""
import errno
import os
from typing import TypeAlias

from . import _errors as errors
from . import _kshelf
from ._types import Failure, State, Status

Explanation: TypeAlias = tuple[type[errors.Error], str]
#: By errno and by the operation's code, which is None where any other is meant.
Explanations: TypeAlias = dict[tuple[int, int | None], Explanation]

#: The code of calls on the object itself, such as opening it.
CONTROL = 0

_MEMORY = "free memory, raise the limit of the creator's cgroup, or lower max_bytes"
_COMMON: Explanations = {
    (errno.ENODEV, None): (
        errors.Unavailable, "the kshelf module is not loaded; run 'sudo modprobe kshelf'"),
    (errno.ENOEXEC, None): (
        errors.Unavailable, "/dev/kshelf is for group kshelf; "
        "run 'sudo usermod -aG kshelf $USER' and log in again"),
    (errno.E2BIG, None): (
        errors.Unavailable, "the loaded module is older than this package; upgrade it"),
    (errno.ENOENT, CONTROL): (
        errors.NotFound, "no such object; its owner can create it, and kshelf.objects() "
        "lists those that exist"),
    (errno.EPERM, CONTROL): (
        errors.NotFound, "no such object, and only root may create one for another user"),
    (errno.ESRCH, None): (errors.NotFound, "no such user; a name is NAME or USER/NAME"),
    (errno.EEXIST, None): (errors.Exists, "it exists already; use it, or remove it first"),
    (errno.EPROTOTYPE, None): (
        errors.Invalid, "it is an object of the other kind; choose another name"),
    (errno.EINVAL, CONTROL): (
        errors.Invalid, f"invalid name or setting; a name is 1 to {_kshelf.MAX_NAME} of "
        "A-Za-z0-9._- and does not start with - or ., a limit is not 0, and a mode is "
        "within 0o666"),
    (errno.ENOTTY, None): (
        errors.Invalid, "the descriptor is no kshelf handle, or the loaded module is older "
        "than this package"),
    (errno.ERANGE, None): (errors.Invalid, "a duration is too long; a delay or lease must end"),
    (errno.EACCES, None): (
        errors.PermissionDenied, "permission denied; open it with the rights that this needs: "
        "its owner can grant read and write with configure(group=..., mode=0o660), and only "
        "the owner and root may administer it or act for another tenant"),
    (errno.EBADF, None): (errors.Closed, "the handle is closed; open the object again"),
    (errno.EIDRM, None): (errors.Removed, "it has been removed; open it again to make a new one"),
    (errno.EBUSY, None): (errors.Busy, "it is frozen; thaw it, or try again later"),
    (errno.ENOTEMPTY, None): (errors.Busy, "it holds entries; remove() drops them with it"),
    (errno.EMSGSIZE, None): (
        errors.TooLarge, f"too long: a key has at most {_kshelf.MAX_KEY} bytes and a value "
        f"{_kshelf.MAX_VALUE}; keep larger data in a file, and store its name"),
    (errno.ENOMEM, None): (errors.Full, f"out of memory; {_MEMORY}"),
}

CACHE: Explanations = _COMMON | {
    (errno.EINVAL, None): (
        errors.Invalid, "invalid argument; a key is not empty, a lease is not 0, and a call "
        "has at most one condition"),
    (errno.EDOM, None): (
        errors.Invalid, "the value is not a decimal 64-bit number; delete the key, or set "
        "it to one"),
    (errno.EOVERFLOW, None): (errors.Invalid, "the sum does not fit 64 bits; reset the key"),
    (errno.ESTALE, None): (
        errors.LeaseLost, "the claim has ended, by a change of the key or a takeover; "
        "claim it again"),
    (errno.ECANCELED, None): (
        errors.ComputationFailed, "the caller who was computing this key has failed; "
        "call again to try anew"),
} | {
    (number, None): (
        errors.Timeout, "another caller is still computing this key; wait longer")
    for number in (errno.EAGAIN, errno.ETIMEDOUT)
}

QUEUE: Explanations = _COMMON | {
    (errno.EINVAL, None): (
        errors.Invalid, "invalid argument; a key is not empty and excludes unique, and a "
        "lease is not 0"),
    (errno.ENOENT, None): (
        errors.NotFound, "no such entry: it never existed, was popped, or has ended; "
        "configure(keep=...) says how long one that ended is remembered"),
    (errno.ENOENT, _kshelf.QUEUE_RETRY): (
        errors.NotFound, "no dead entry has this id; entries(State.DEAD) lists them"),
    (errno.EPERM, None): (
        errors.PermissionDenied, "the priority is better than the tenant may use; the owner "
        "can allow it with set_quota(best_priority=...)"),
    (errno.EPIPE, _kshelf.QUEUE_PUSH): (errors.Sealed, "it is sealed; unseal() allows pushes"),
    (errno.EPIPE, None): (errors.Drained, "it is sealed and drained; unseal() allows pushes"),
    (errno.ESTALE, None): (
        errors.LeaseLost, "the job is settled already, or its lease ended and it went back "
        "to the queue; use it in a with block, or give it a longer lease"),
} | {
    (errno.EBUSY, code): (errors.Busy, "the entry is reserved; wait for its worker")
    for code in (_kshelf.QUEUE_CANCEL, _kshelf.QUEUE_REPRIORITIZE)
} | {
    (number, None): (errors.Empty, "no entry is ready; give a longer timeout, or None")
    for number in (errno.EAGAIN, errno.ETIMEDOUT)
} | {
    (number, _kshelf.QUEUE_AWAIT): (
        errors.Timeout, "the work has not ended; wait longer, and see that a worker runs")
    for number in (errno.EAGAIN, errno.ETIMEDOUT)
}


def _at_limit(number: int, limit: str) -> Explanation:
    if number == errno.EMSGSIZE:
        return errors.TooLarge, f"the value exceeds {limit}; raise it with configure({limit}=...)"
    if number == errno.ENOSPC:
        return errors.Full, f"full at its {limit}; wait, or raise it with configure({limit}=...)"
    if number == errno.EDQUOT:
        return errors.Full, f"the tenant is at its {limit}; wait, or raise it with set_quota()"
    if number == errno.ENOMEM:
        return errors.Full, f"out of memory ({limit}); {_MEMORY}"
    if limit == "max_claims":
        return errors.Full, "the handle holds too many claims; fill or abandon some"
    return errors.Full, (f"the budget {limit} is used up; remove objects, or have root raise "
                         f"/sys/module/kshelf/parameters/{limit}")


def refusal(label: str, table: Explanations, number: int, limit: int = 0,
            code: int = CONTROL) -> errors.Error:
    name = _kshelf.limit_name(limit) if limit else None
    if name:
        kind, text = _at_limit(number, name)
    else:
        kind, text = (table.get((number, code)) or table.get((number, None))
                      or (errors.Error, os.strerror(number)))
    error = kind(number, f"{label}: {text}")
    error.limit = name
    return error


_ENDS = {
    State.DEAD: "is dead; retry() runs it again",
    State.EXPIRED: "expired; give it a longer ttl, or run more workers",
    State.DISPLACED: "was displaced from the full queue; raise its limits, or push it again",
    State.CANCELLED: "was cancelled",
    State.FLUSHED: "was flushed",
}
_FAILURES = {Failure.WORKER_DIED: "its worker died", Failure.LEASE_LOST: "its lease ran out"}


def job_failure(label: str, status: Status) -> errors.JobFailed:
    text = f"{label}: job {status.id} {_ENDS[status.state]}"
    if status.failure:
        cause = _FAILURES.get(status.failure) or status.reason or f"status {status.status}"
        text += f". Attempt {status.attempts} failed: {cause}"
    error = errors.JobFailed(errno.ECANCELED, text)
    error.status = status
    return error
