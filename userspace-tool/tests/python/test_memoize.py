# SPDX-License-Identifier: GPL-2.0-only
import functools
import json
import os
import subprocess
import sys
import threading
from collections import namedtuple
from datetime import date
from decimal import Decimal

import pytest

import kshelf
from support import LONG, PATIENCE, Child, eventually, in_thread, sleeps_in_ioctl

Point = namedtuple("Point", "x y")


def identity(value):
    return value


def twin(value):
    return value


def test_a_result_is_computed_once_even_if_it_is_none(cache, counts):
    @cache.memoize(ttl=LONG)
    def report(day=1):
        counts.incr("calls")

    assert [report(), report(1), report(day=1)] == [None] * 3
    assert counts.get("calls") == b"1"
    assert cache.get_entry(report.key()).ttl <= LONG
    assert report.invalidate(1)
    report(), report.refresh(), report()
    assert counts.get("calls") == b"3"


def test_arguments_that_differ_have_different_keys(cache):
    values = [1, 1.0, True, "1", b"1", Decimal(1), 1j, (1,), [1], {1}, frozenset({1}), {1: 1},
              None, "None", 0.0, -0.0, ("a,b",), ("a", "b"), ((1,), 2), (1, (2,)), Point(1, 2),
              (1, 2), date(2000, 1, 1), date(2000, 1, 2), int, float, identity, twin, 10**5000]
    memoized = cache.memoize()(identity)
    for value in values * 2:
        result = memoized(value)
        assert type(result) is type(value) and result == value
    assert cache.stats().entries == len(values)


def test_functions_that_differ_have_different_keys(cache):
    def adder(amount):
        return lambda value: value + amount

    def scaled(factor):
        return functools.wraps(identity)(lambda value: value * factor)

    functions = [identity, twin, lambda value: 1, lambda value: 2, adder(1), adder(2), scaled(2),
                 scaled(3), functools.partial(lambda a, b: a, 1), Point(1, 2)._replace,
                 Point(3, 4)._replace]
    keys = [cache.memoize()(each).key(*([] if hasattr(each, "__self__") else [5]))
            for each in functions]
    assert len(set(keys)) == len(functions)
    assert cache.memoize()(adder(1)).key(5) in keys
    assert cache.memoize(name="one")(identity).key(5) == cache.memoize(name="one")(twin).key(5)


def test_functions_whose_captures_are_unknown_are_kept_apart(cache):
    def make(number):
        @cache.memoize()
        def late():
            return bound_later

        bound_later = number
        return late

    with pytest.warns(RuntimeWarning, match="'bound_later' has no value yet.*name="):
        assert [make(1)(), make(2)()] == [1, 2]


def test_keys_are_the_same_in_every_process(cache):
    program = """if True:
        import kshelf
        @kshelf.Cache("cache").memoize()
        def known(words):
            return [each in {"a", "b", "c"} for each in words]
        print(known.key([{"a", "b", "c", "d"}, dict.fromkeys({"w", "x", "y", "z"})]))
    """
    runs = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE,
                             env={"PYTHONHASHSEED": seed}) for seed in "12"]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second and first.startswith(b"__main__.known:")


def test_what_cannot_be_memoized_is_refused(cache):
    for value in object(), threading.Lock():
        with pytest.raises(TypeError, match="argument 'value' cannot be part of a key"):
            cache.memoize()(identity)(value)
    with pytest.raises(TypeError, match="parentheses"):
        cache.memoize(identity)
    with pytest.raises(TypeError, match="generator"):
        cache.memoize()(lambda: (yield))


def test_recursion_does_not_wait_for_itself(cache):
    @cache.memoize(timeout=0)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    again = [False, True]

    @cache.memoize(timeout=0)
    def retrying():
        return retrying() if again.pop() else "result"

    assert (fibonacci(30), retrying()) == (832040, "result")


def test_a_result_that_does_not_fit_or_load_is_computed(cache):
    memoized = cache.memoize()(identity)
    with pytest.warns(RuntimeWarning, match="was not cached"):
        assert len(cache.memoize()(lambda: bytes(2 * kshelf.MAX_VALUE))()) == 2 * kshelf.MAX_VALUE
    cache.set(memoized.key(1), "no pickle")
    assert memoized(1) == 1
    assert cache.stats().claims == 0


@pytest.mark.parametrize("share_failure", [False, True])
def test_after_a_failure_a_waiter_takes_over_or_shares_it(cache, counts, queue, share_failure):
    @cache.memoize(share_failure=share_failure)
    def report():
        if counts.incr("calls") == 1:
            raise KeyError(queue.pop())
        return "result"

    def wait():
        counts.set("waiter", str(threading.get_native_id()))
        return report()

    holder = in_thread(report)
    eventually(lambda: "calls" in counts)
    waiter = in_thread(wait)
    eventually(lambda: "waiter" in counts and sleeps_in_ioctl(int(counts.get("waiter"))))
    queue.push("fail")
    assert isinstance(holder.exception(PATIENCE), KeyError)
    if share_failure:
        assert isinstance(waiter.exception(PATIENCE), kshelf.ComputationFailed)
    else:
        assert waiter.result(PATIENCE) == "result"


class Tripwire:
    """Leaves a trace in the environment when it is unpickled."""

    def __reduce__(self):
        return exec, ("import os; os.environ['UNPICKLED'] = '1'",)


def tripwire():
    return Tripwire()


@pytest.mark.parametrize("mode", [0o660, 0o602], ids=oct)
def test_nothing_is_unpickled_once_another_user_can_write(cache, mode):
    memoized = cache.memoize()(tripwire)
    memoized()
    cache.configure(mode=mode)
    with pytest.raises(kshelf.Untrusted, match="json"):
        memoized()
    assert "UNPICKLED" not in os.environ


def test_a_cache_that_others_only_read_is_unpickled(cache):
    cache.configure(mode=0o644)
    memoized = cache.memoize()(tripwire)
    memoized(), memoized()
    assert os.environ.pop("UNPICKLED")


def test_nothing_is_unpickled_from_another_user_s_cache():
    Child(lambda: kshelf.Cache("hers").memoize()(tripwire)(), user="alice").succeeds()
    hers = kshelf.Cache("alice/hers")
    memoized = hers.memoize()(tripwire)
    assert memoized.key() in hers
    with pytest.raises(kshelf.Untrusted, match="belongs to uid 1001"):
        memoized()
    assert "UNPICKLED" not in os.environ


def test_a_shared_cache_takes_json_and_refuses_pickle_before_computing(counts):
    shared = kshelf.Cache("shared", mode=0o666)
    with pytest.raises(kshelf.Untrusted):
        shared.memoize()(lambda: counts.incr("calls"))()
    memoized = shared.memoize(serializer=json)(lambda: [counts.incr("calls")])
    assert memoized() == memoized() == [1]
