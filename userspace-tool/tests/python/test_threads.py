# SPDX-License-Identifier: GPL-2.0-only
"""Threads that share a handle, and signals."""
import os
import signal

import pytest

import kshelf
from support import LONG, PATIENCE, Child, eventually, hang, in_thread, sleeps_in_ioctl


def test_threads_never_get_each_other_s_values(cache, queue):
    def value_of(number):
        return b"%04d" % number * (1 + number % 500)

    def work():
        seen = []
        for job in queue.consume():
            with job:
                number = int(job.value[:4])
                cache.set(str(number), job.value)
                assert cache.get(str(number)) == job.value == value_of(number)
                cache.incr("total")
                seen.append(number)
        return seen

    threads = [in_thread(work) for _ in range(4)]
    queue.push_many(map(value_of, range(400)))
    queue.seal()
    assert sorted(sum((each.result(PATIENCE) for each in threads), [])) == list(range(400))
    assert cache.get("total") == b"400"


def test_a_job_outlives_the_thread_that_reserved_it(queue):
    job_id = queue.push("job")
    before = set(os.listdir("/proc/self/task"))
    job = in_thread(queue.reserve, lease=LONG).result(PATIENCE)
    eventually(lambda: set(os.listdir("/proc/self/task")) <= before)
    assert queue.status(job_id).state is kshelf.State.RESERVED
    job.ack()


def test_a_close_waits_for_the_call_that_another_thread_is_in(queue):
    other = kshelf.Queue("queue")
    path = f"/proc/self/fd/{other.fileno()}"
    waiter = in_thread(other.pop)
    eventually(lambda: queue.stats().waiting_consumers)
    other.close()
    assert other.closed and os.path.exists(path)
    queue.push("value")
    assert waiter.result(PATIENCE) == b"value"
    assert not os.path.exists(path)


WAITS = {
    "pop": lambda queue, cache: queue.pop(),
    "pop_many": lambda queue, cache: queue.pop_many(5, LONG),
    "reserve": lambda queue, cache: queue.reserve(),
    "push": lambda queue, cache: queue.push("more", timeout=None),
    "wait": lambda queue, cache: queue.wait(queue.stats().last_id),
    "claim": lambda queue, cache: cache.claim("key"),
}


@pytest.mark.parametrize("call", WAITS)
def test_ctrl_c_ends_a_wait(cache, call):
    def wait():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            WAITS[call](queue, cache)

    queue = kshelf.Queue(capacity=1, when_full="reject")
    queue.push("job", delay=LONG)
    cache.claim("key", lease=LONG)
    child = Child(wait)
    eventually(lambda: sleeps_in_ioctl(child.pid))
    os.kill(child.pid, signal.SIGINT)
    child.succeeds()


def test_ctrl_c_in_a_job_costs_it_no_attempt(queue, counts):
    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt), queue.reserve(lease=LONG):
            counts.incr("started")
            hang()

    job_id = queue.push("job")
    child = Child(work)
    eventually(lambda: "started" in counts)
    os.kill(child.pid, signal.SIGINT)
    child.succeeds()
    assert queue.status(job_id)[1:3] == (kshelf.State.READY, 0)


def test_other_signals_neither_end_a_wait_nor_restart_its_timeout(queue, counts):
    def wait():
        signal.signal(signal.SIGALRM, lambda *_: counts.incr("signals"))
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        with pytest.raises(kshelf.Empty):
            queue.pop(timeout=0.5)

    Child(wait).succeeds()
    assert "signals" in counts
