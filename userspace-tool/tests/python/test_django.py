# SPDX-License-Identifier: GPL-2.0-only
"""What Django's own suite of cache tests does not cover."""
import json
import warnings

import pytest

import kshelf
import kshelf.django
from support import LONG, PATIENCE, in_thread


@pytest.fixture
def backend(request):
    return kshelf.django.Cache(request.node.name[-60:], {})


def test_objects_come_back_with_django_s_timeouts(backend):
    assert backend.set_many({"none": None, "list": [1.5]}) == []
    assert backend.get("none", "default") is None
    assert backend.get_many(["list", "absent"]) == {"list": [1.5]}
    assert 300 - PATIENCE < backend.cache.get_entry(":1:list").ttl <= 300
    for timeout, present in (0, False), (-1, False), (None, True), (10**12, True):
        backend.set("key", 1, timeout)
        assert ("key" in backend) is present


def test_incr_is_atomic_and_keeps_the_deadline(backend):
    backend.set("n", 2**64, LONG)
    threads = [in_thread(lambda: [backend.incr("n") for _ in range(50)]) for _ in range(4)]
    assert len({total for each in threads for total in each.result(PATIENCE)}) == 200
    assert backend.get("n") == 2**64 + 200
    assert backend.cache.get_entry(":1:n").ttl > LONG - PATIENCE


def test_long_keys_stay_apart(backend):
    with warnings.catch_warnings(action="ignore"):
        backend.set_many({"k" * 2000 + end: end for end in "ab"})
        assert backend.get("k" * 2000 + "a") == "a"


def test_a_value_that_does_not_fit_removes_the_old_one(backend):
    backend.set("key", "old")
    assert backend.set_many({"key": bytes(kshelf.MAX_VALUE)}) == ["key"]
    assert backend.get("key") is None


def test_a_site_outlives_the_removal_of_its_cache(backend):
    backend.cache.remove()
    backend.set("key", "value")
    assert backend.get("key") == "value"


def test_a_cache_that_others_can_write_takes_only_a_serializer(backend):
    backend.set("key", "value")
    backend.cache.configure(mode=0o660)
    for call in backend.get, backend.incr, lambda key: backend.get_many([key]):
        with pytest.raises(kshelf.Untrusted):
            call("key")
    shared = kshelf.django.Cache("shared", {"OPTIONS": {"mode": 0o660, "serializer": json}})
    shared.set("key", {"a": 1})
    assert shared.get("key") == {"a": 1}
