# SPDX-License-Identifier: GPL-2.0-only
import gc
import os
import pickle
import re
import sys

import pytest

import kshelf
from kshelf import Rights
from support import KSHELF_GROUP, PATIENCE, Child, eventually, in_thread, sleeps_in_ioctl


def test_opening_creates_once_and_keeps_the_settings():
    first = kshelf.Queue("jobs", capacity=5, group="kshelf", keep=60, ageing=2)
    second = kshelf.Queue("jobs", capacity=9)
    assert first.created and not second.created
    found = second.describe()
    assert (found.capacity, found.group, found.keep, found.ageing) == (5, KSHELF_GROUP, 60, 2)
    assert list(kshelf.objects()) == [found]
    assert kshelf.info().version == kshelf.__version__


def test_a_failure_to_open_names_its_cause(queue):
    for kind, words, name, options in [
        (kshelf.NotFound, "cache 'absent': no such object", "absent", {"create": False}),
        (kshelf.NotFound, "no such user", "ghost/cache", {}),
        (kshelf.NotFound, "no group is called", "cache", {"group": "ghosts"}),
        (kshelf.Invalid, "other kind", "queue", {}),
        (kshelf.Invalid, "A-Za-z0-9", "a b", {}),
        (kshelf.Invalid, "within 0o666", "cache", {"mode": 660}),
        (ValueError, "'evict', 'reject'", "cache", {"when_full": "replace"}),
    ]:
        with pytest.raises(kind, match=words):
            kshelf.Cache(name, **options)
    with pytest.raises(kshelf.Exists):
        kshelf.Queue("queue", exclusive=True)


def test_another_user_gets_the_rights_that_the_mode_gives(cache):
    kshelf.Queue("inbox", mode=0o620, group="kshelf")

    def as_member():
        inbox = kshelf.Queue("root/inbox")
        assert inbox.describe().rights == Rights.WRITE
        inbox.push("hello")
        with pytest.raises(PermissionError, match="mode=0o660"):
            inbox.pop(0)
        with pytest.raises(kshelf.PermissionDenied):
            kshelf.Cache("root/cache")
        with pytest.raises(kshelf.NotFound):
            kshelf.Cache("root/absent")

    def as_outsider():
        for call in kshelf.info, kshelf.Cache:
            with pytest.raises(kshelf.Unavailable, match="usermod -aG kshelf"):
                call()

    Child(as_member, user="alice").succeeds()
    Child(as_outsider, user="outsider").succeeds()
    assert kshelf.Queue("inbox").pop(0) == b"hello"


def test_a_closed_handle_and_a_removed_object(cache):
    cache.set("key", "value")
    with kshelf.Cache("cache") as other:
        assert other.get("key") == b"value"
    for call in other.fileno, other.stats, lambda: other.get("key"), lambda: other.set("k", "v"):
        with pytest.raises(kshelf.Closed):
            call()
    with pytest.raises(kshelf.Busy, match="holds entries"):
        cache.remove(if_empty=True)
    assert cache.get("key") == b"value"
    cache.remove()
    with pytest.raises(kshelf.Removed):
        cache.get("key")


def test_a_handle_travels_by_descriptor_and_by_pickle(queue):
    kshelf.Queue.from_fd(queue).push("a")
    pickle.loads(pickle.dumps(queue)).push("b")
    assert queue.pop_many(2) == [b"a", b"b"]
    with pytest.raises(kshelf.Invalid, match="other kind"):
        kshelf.Cache.from_fd(queue)
    with open(os.devnull) as file, pytest.raises(kshelf.Invalid, match="no kshelf handle"):
        kshelf.Queue.from_fd(file)
    with pytest.raises(TypeError, match="has no name"):
        pickle.dumps(kshelf.Queue())


def test_an_exception_survives_pickling(queue):
    job_id = queue.push("job")
    queue.cancel(job_id)
    with pytest.raises(kshelf.JobFailed) as failure:
        queue.wait(job_id)
    copy = pickle.loads(pickle.dumps(failure.value))
    assert (str(copy), copy.status) == (str(failure.value), failure.value.status)


def test_a_writer_waits_for_a_frozen_object_without_the_gil(cache):
    with cache.frozen():
        writer = in_thread(kshelf.Cache("cache").set, "key", "value")
        eventually(lambda: any(map(sleeps_in_ioctl, os.listdir("/proc/self/task"))))
        assert cache.get("key") is None
    assert writer.result(PATIENCE)


def test_calls_leak_no_descriptor_and_no_object(cache, queue):
    key, value = bytearray(b"key"), bytearray(b"value")

    def use():
        cache.set_many([(key, value)])
        cache.get(key), cache.get("absent", value), cache.get_many([b"key"])
        list(cache.entries(key))
        queue.push(value, key=key), queue.reserve().ack(value), queue.stats()
        kshelf.Cache("cache").describe()
        try:
            cache.set(key, value, ttl=-1)
        except ValueError:
            pass

    def held():
        return len(os.listdir("/proc/self/fd")), sys.getrefcount(key), sys.getrefcount(value)

    def blocks_after(calls):
        for _ in range(calls):
            use()
        gc.collect()
        return sys.getallocatedblocks()

    # The interpreter's caches fill for a while. A leak is a block or more for every call.
    blocks, before = blocks_after(100), held()
    assert blocks_after(400) - blocks < 300
    assert held() == before


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_s_examples_run(page):
    with open(f"/work/{page}") as manual:
        examples = re.findall(r"^```python\n(.*?)^```", manual.read(), re.MULTILINE | re.DOTALL)
    assert examples
    Child(exec, "\n".join(examples), {"__name__": "manual"}, user="alice").succeeds()
