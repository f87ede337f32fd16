# SPDX-License-Identifier: GPL-2.0-only
"""Workers that are forked after the handles were opened. No lease runs out in these tests."""
import os
import signal

import pytest

import kshelf
from support import LONG, PATIENCE, Child, eventually, hang, in_thread, sleeps_in_ioctl


def test_nothing_is_lost_and_nobody_left_waiting_as_workers_are_killed(cache, queue, counts):
    jobs, reports, workers = 60, 6, 4
    doomed = kshelf.Queue("doomed")
    queue.configure(max_attempts=0)

    def await_death(where):
        doomed.push(f"{os.getpid()} {where}")
        hang()

    @cache.memoize(lease=LONG)
    def report(number):
        if counts.incr(f"started {number}") == 1:
            await_death("memoize")
        counts.incr("computed")
        return number * number

    def work():
        for job in queue.consume(lease=LONG):
            with job:
                number = int(job.value)
                if number % 10 == 9 and counts.incr(f"job {number}") == 1:
                    await_death("job")
                job.result = str(number + report(number // 10))

    pool = {child.pid: child for child in (Child(work) for _ in range(workers))}
    ids = queue.push_many(map(str, range(jobs)))
    queue.seal()
    deaths = []
    while len(deaths) < reports + jobs // 10:
        pid, where = doomed.pop(PATIENCE).split()
        assert pool.pop(int(pid)).kill() == -signal.SIGKILL
        deaths.append(where)
        child = Child(work)
        pool[child.pid] = child

    assert [int(queue.wait(each, PATIENCE)) for each in ids] == [
        number + (number // 10) ** 2 for number in range(jobs)]
    for child in pool.values():
        child.succeeds()
    assert deaths.count(b"memoize") == int(counts.get("computed")) == reports
    assert (queue.stats().acked, queue.stats().redelivered) == (jobs, len(deaths))
    assert cache.stats().claims == 0


def test_a_waiter_takes_over_from_a_worker_killed_in_memoize(cache, counts):
    @cache.memoize(lease=LONG)
    def report():
        if counts.incr("calls") == 1:
            hang()
        return "result"

    def wait():
        assert report() == "result"

    holder = Child(report)
    eventually(lambda: "calls" in counts)
    waiters = [Child(wait) for _ in range(3)]
    eventually(lambda: all(sleeps_in_ioctl(each.pid) for each in waiters))
    holder.kill()
    for each in waiters:
        each.succeeds()
    assert counts.get("calls") == b"2"


def test_a_job_that_kills_its_workers_says_so(queue):
    def work():
        with queue.reserve(lease=LONG):
            os.kill(os.getpid(), signal.SIGKILL)

    queue.configure(max_attempts=1)
    job_id = queue.push("job")
    Child(work).wait()
    with pytest.raises(kshelf.JobFailed, match="its worker died"):
        queue.wait(job_id, PATIENCE)


def test_a_child_forked_inside_a_block_leaves_the_job_to_its_parent(queue):
    job_id = queue.push("job")
    with queue.reserve(lease=LONG) as job:
        Child(job.__exit__, None, None, None).succeeds()
        assert queue.status(job_id).state is kshelf.State.RESERVED
        job.result = "parent"
    assert queue.wait(job_id, 0) == b"parent"


def test_a_child_renews_leases_although_its_parent_had_the_thread(queue):
    def work():
        with queue.reserve(lease=1):
            first = list(queue.entries())[1]
            eventually(lambda: (now := list(queue.entries())[1]).age > first.age + 1
                       and now.state is kshelf.State.RESERVED)

    queue.push_many(["parent's", "child's"])
    with queue.reserve(lease=LONG):
        Child(work).succeeds()


def test_a_child_can_close_a_handle_that_its_parent_s_thread_waits_in(queue):
    def close():
        fd = queue.fileno()
        queue.close()
        assert not os.path.exists(f"/proc/self/fd/{fd}")

    waiter = in_thread(queue.pop)
    eventually(lambda: queue.stats().waiting_consumers)
    Child(close).succeeds()
    queue.push("value")
    assert waiter.result(PATIENCE) == b"value"


def test_a_child_and_its_parent_see_each_other_s_writes_once_the_window_is_mapped(cache):
    def answer():
        eventually(lambda: cache.get("key") == b"question")
        cache.set("key", "answer")

    cache.set("key", "old")
    eventually(lambda: {cache.get("key") for _ in range(1000)} == {b"old"}
               and cache.stats().window_hits)
    child = Child(answer)
    cache.set("key", "question")
    child.succeeds()
    assert cache.get("key") == b"answer"
