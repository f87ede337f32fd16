# SPDX-License-Identifier: GPL-2.0-only
import asyncio
import functools
import os

import pytest

import kshelf
from support import LONG, PATIENCE


def in_loop(test):
    """Run the test, and check that its waits leave no descriptor open."""
    @functools.wraps(test)
    def run(**fixtures):
        before = os.listdir("/proc/self/fd")
        asyncio.run(asyncio.wait_for(test(**fixtures), PATIENCE))
        assert os.listdir("/proc/self/fd") == before

    return run


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def waiting(coroutine):
    task = asyncio.create_task(coroutine)
    await turns(3)
    assert not task.done()
    return task


@in_loop
async def test_a_producer_and_its_workers_share_a_loop(queue):
    async def work():
        async for job in queue.consume_async():
            async with job:
                await turns(1)
                job.result = job.value * 2

    workers = [await waiting(work()) for _ in range(3)]
    ids = [queue.push(str(number), delay=0.05) for number in range(10)]
    *results, _ = await asyncio.gather(*map(queue.wait_async, ids), queue.join_async())
    assert results == [b"%d%d" % (number, number) for number in range(10)]
    queue.seal()
    await asyncio.gather(*workers)


@in_loop
async def test_each_consumer_waits_and_times_out(queue):
    for call in (queue.pop_async, queue.peek_async, queue.reserve_async,
                 functools.partial(queue.pop_many_async, 2),
                 functools.partial(queue.reserve_many_async, 2)):
        with pytest.raises(kshelf.Empty):
            await call(timeout=0.01)
        task = await waiting(call())
        queue.push("value")
        assert await task
        queue.flush()


@in_loop
async def test_a_push_waits_for_room(queue):
    queue.configure(capacity=1, when_full="reject")
    await queue.push_async("first")
    with pytest.raises(kshelf.Full):
        await queue.push_async("refused", timeout=0.01)
    task = await waiting(queue.push_async("second", timeout=None))
    assert queue.pop(0) == b"first"
    await task
    assert queue.pop(0) == b"second"


@in_loop
async def test_a_removal_wakes_waiters(queue):
    job_id = queue.push("job", delay=LONG)
    tasks = [await waiting(each) for each in (queue.pop_async(), queue.pop_async(),
                                              queue.wait_async(job_id))]
    queue.remove()
    results = await asyncio.gather(*tasks, return_exceptions=True)
    assert list(map(type, results)) == [kshelf.Removed] * 3


@pytest.mark.parametrize("call", ["pop_async", "reserve_async"])
@in_loop
async def test_a_cancellation_at_any_turn_loses_no_entry(queue, call):
    outcomes = set()
    for count in range(6):
        task = await waiting(getattr(queue, call)())
        queue.push("value")
        await turns(count)
        task.cancel()
        await asyncio.wait([task])
        outcomes.add(task.cancelled())
        assert queue.flush() == int(task.cancelled())
    assert outcomes == {True, False}


@in_loop
async def test_a_cancelled_waiter_passes_its_turn_on(queue):
    first, second = await waiting(queue.pop_async()), await waiting(queue.pop_async())
    queue.push("value")
    first.cancel()
    assert await second == b"value"


@in_loop
async def test_a_cancellation_in_a_job_costs_it_no_attempt(queue):
    async def work():
        async with await queue.reserve_async(lease=LONG):
            await asyncio.sleep(LONG)

    job_id = queue.push("job")
    task = await waiting(work())
    task.cancel()
    await asyncio.wait([task])
    assert queue.status(job_id)[1:3] == (kshelf.State.READY, 0)


@in_loop
async def test_a_waiter_takes_over_from_a_cancelled_memoize(cache, counts):
    @cache.memoize(lease=LONG)
    async def report():
        await asyncio.sleep(LONG if counts.incr("calls") == 1 else 0.01)
        return "result"

    holder, *waiters = [await waiting(report()) for _ in range(4)]
    holder.cancel()
    assert await asyncio.gather(*waiters) == ["result"] * 3
    assert counts.get("calls") == b"2"
