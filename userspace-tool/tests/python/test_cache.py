# SPDX-License-Identifier: GPL-2.0-only
from datetime import timedelta

import pytest

import kshelf
from support import LONG, PATIENCE, eventually, in_thread


def test_values_come_back_as_bytes(cache):
    largest = bytes(range(256)) * (kshelf.MAX_VALUE // 256)
    for value, expected in [(b"a\0b", b"a\0b"), ("é", b"\xc3\xa9"), (bytearray(b"x"), b"x"),
                            (memoryview(b"abcd")[::2], b"ac"), (b"", b""), (largest, largest)]:
        cache.set("clé", value)
        assert cache.get("clé".encode()) == expected
    assert cache.get("absent") is None
    assert cache.get("absent", default=7) == 7
    assert "clé" in cache and "absent" not in cache


@pytest.mark.parametrize("ttl", [300, 300.0, timedelta(minutes=5)])
def test_a_ttl_is_seconds_or_a_timedelta(cache, ttl):
    cache.set("key", "value", ttl=ttl)
    assert 300 - PATIENCE < cache.get_entry("key").ttl <= 300


def test_a_key_expires_unless_it_has_no_ttl(cache):
    cache.set("lasting", "value")
    cache.set("brief", "value", 0.01)
    eventually(lambda: cache.get("brief") is None)
    assert cache.get_entry("lasting").ttl is None


def test_bad_arguments_are_named_and_change_nothing(cache):
    for kind, words, args, kwargs in [
        (TypeError, "key must be bytes or str, not int", (1, "v"), {}),
        (TypeError, "value must be bytes or str, not NoneType", ("k", None), {}),
        (TypeError, "ttl must be seconds or a timedelta, not str", ("k", "v", "5m"), {}),
        (TypeError, "ttl must be seconds or a timedelta, not bool", ("k", "v", True), {}),
        (ValueError, "ttl must be 0 or more", ("k", "v", -1), {}),
        (ValueError, "ttl must be 0 or more", ("k", "v", float("nan")), {}),
        (ValueError, "under 292 years", ("k", "v", 10**30), {}),
        (ValueError, "if_version must be from 0", ("k", "v"), {"if_version": -1}),
        (TypeError, "unexpected or repeated argument 'ex'", ("k", "v"), {"ex": 1}),
        (TypeError, "unexpected or repeated argument 'key'", ("k", "v"), {"key": "k"}),
        (TypeError, "unexpected or repeated argument 'code'", ("k", "v"), {"code": 1}),
        (TypeError, "needs a key and a value", ("k",), {}),
        (TypeError, "at most 3 arguments", ("k", "v", 1, True), {}),
        (kshelf.Invalid, "a key is not empty", ("", "v"), {}),
        (kshelf.TooLarge, "at most 1024 bytes", ("k" * 1025, "v"), {}),
        (kshelf.TooLarge, "keep larger data in a file", ("k", bytes(kshelf.MAX_VALUE + 1)), {}),
    ]:
        with pytest.raises(kind, match=words):
            cache.set(*args, **kwargs)
    assert cache.stats().entries == 0


def test_conditions(cache):
    assert cache.set("key", "a", if_present=True) is None
    first = cache.set("key", "b", LONG, if_absent=True)
    assert cache.set("key", "c", if_absent=True) is None
    second = cache.set("key", "d", if_version=first, keep_ttl=True)
    assert cache.set("key", "e", if_version=first) is None
    entry = cache.get_entry("key")
    assert (entry.value, entry.version) == (b"d", second) and entry.ttl <= LONG
    assert not cache.touch("key", None, if_version=first)
    assert not cache.delete("key", if_version=first)
    assert cache.delete("key", if_version=second)
    assert not cache.delete("key")


def test_touch_moves_the_deadline(cache):
    cache.set("key", "value")
    assert cache.get_and_touch("key", LONG) == b"value"
    assert cache.get_entry("key").ttl <= LONG
    assert cache.touch("key", None)
    assert cache.get_entry("key").ttl is None
    assert not cache.touch("absent", 1) and cache.get_and_touch("absent", 1) is None


def test_incr(cache):
    assert [cache.incr("n", ttl=LONG), cache.incr("n", -5)] == [1, -4]
    assert cache.get("n") == b"-4" and cache.get_entry("n").ttl <= LONG
    cache.set_many({"word": "ten", "top": str(2**63 - 1)})
    with pytest.raises(kshelf.Invalid, match="not a decimal"):
        cache.incr("word")
    with pytest.raises(kshelf.Invalid, match="does not fit"):
        cache.incr("top")


def test_batches_outgrow_one_call(cache):
    items = {f"key{number}": b"%d" % number for number in range(1100)}
    items |= {f"large{number}": bytes([number]) * 600_000 for number in range(3)}
    cache.set_many(items, ttl=LONG)
    assert cache.get_many([*items, "absent"]) == items
    assert {each.key.decode(): each.value for each in cache.entries()} == items
    assert sorted(cache.keys("large")) == [b"large0", b"large1", b"large2"]
    assert cache.delete_many(["key1", "key2", "absent"]) == 2
    assert cache.flush() == len(items) - 2
    assert cache.get_many([]) == {}


def test_a_batch_reports_a_bad_item(cache):
    with pytest.raises(TypeError, match="not a single one"):
        cache.get_many("key")
    with pytest.raises(kshelf.TooLarge):
        cache.get_many(["key", "k" * 2000])
    with pytest.raises(kshelf.Invalid):
        cache.set_many([("key", "value"), ("", "value")])


def test_a_full_cache_names_its_limit():
    cache = kshelf.Cache(capacity=1, when_full="reject")
    cache.set("one", "value")
    with pytest.raises(kshelf.Full, match=r"configure\(capacity=") as refusal:
        cache.set("two", "value")
    assert refusal.value.limit == "capacity"
    assert cache.stats().refusals == {"capacity": 1}
    cache.configure(when_full="evict")
    cache.set("two", "value")
    assert list(cache.keys()) == [b"two"]


def test_others_wait_for_a_claim(cache):
    with cache.claim("key") as claim:
        assert claim.value is None
        with pytest.raises(kshelf.Timeout, match="still computing"):
            cache.claim("key", timeout=0.01)
        waiter = in_thread(cache.claim, "key")
        assert claim.fill("value")
    assert waiter.result(PATIENCE).value == b"value"


def test_a_claim_ends_with_its_block_or_a_change_of_its_key(cache):
    with cache.claim("key"):
        assert cache.stats().claims == 1
    with cache.claim("key", timeout=0) as claim:
        cache.set("key", "newer")
        assert not claim.fill("older")
    with cache.claim("key", force=True) as claim:
        assert cache.get("key") == b"newer"
        assert claim.fill("newest")
    assert cache.get("key") == b"newest"
