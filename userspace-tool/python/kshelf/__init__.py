# SPDX-License-Identifier: MIT
"""Priority queues and TTL caches in the Linux kernel, shared by the processes of one host.

    cache = kshelf.Cache("site")
    cache.set("motto", b"no daemon", ttl=60)

    jobs = kshelf.Queue("jobs")
    job_id = jobs.push(b"photo.jpg", priority=1)
    with jobs.reserve(timeout=5) as job:
        job.result = resize(job.value)
    jobs.wait(job_id)
"""
from ._cache import Cache
from ._claim import Claim
from ._errors import (Busy, Closed, ComputationFailed, Drained, Empty, Error, Exists, Full, Invalid,
                      JobFailed, LeaseLost, NotFound, PermissionDenied, Removed, ResultLost, Sealed,
                      Timeout, TooLarge, Unavailable, Untrusted)
from ._job import Job
from ._kshelf import MAX_KEY, MAX_VALUE, UNLIMITED, VERSION
from ._object import info, objects
from ._queue import Queue
from ._types import (CacheEntry, CacheStats, Description, Failure, Info, Pushed, QueueEntry,
                     QueueStats, Quota, Rights, State, Status, Tenant, Victim)

__version__ = VERSION
__all__ = [
    "Cache", "Claim", "Job", "Queue", "info", "objects", "MAX_KEY", "MAX_VALUE", "UNLIMITED",
    "CacheEntry", "CacheStats", "Description", "Failure", "Info", "Pushed", "QueueEntry",
    "QueueStats", "Quota", "Rights", "State", "Status", "Tenant", "Victim",
    "Busy", "Closed", "ComputationFailed", "Drained", "Empty", "Error", "Exists", "Full", "Invalid",
    "JobFailed", "LeaseLost", "NotFound", "PermissionDenied", "Removed", "ResultLost", "Sealed",
    "Timeout", "TooLarge", "Unavailable", "Untrusted",
]

# Tracebacks and pickles then name a class as programs import it.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
