# SPDX-License-Identifier: GPL-2.0-only
import os
import time

import pytest

import kshelf
from kshelf import State
from support import LONG, PATIENCE, eventually, in_thread


def test_entries_leave_by_priority_and_then_in_order(queue):
    queue.push("late", priority=1)
    moved = queue.push("moved", 2)
    queue.push_many(["first", "second"])
    queue.push("delayed", -9, delay=LONG)
    queue.reprioritize(moved, -1)
    assert queue.peek() == queue.pop() == b"moved"
    assert queue.pop_many(9) == [b"first", b"second", b"late"]
    for timeout in 0, 0.01:
        with pytest.raises(kshelf.Empty, match="no entry is ready"):
            queue.pop(timeout)


def test_a_block_acks_with_the_result(queue):
    job_id = queue.push(b"photo.jpg", priority=1)
    with pytest.raises(kshelf.Timeout, match="see that a worker runs"):
        queue.wait(job_id, timeout=0)
    with queue.reserve(timeout=5) as job:
        assert (job.id, job.priority, job.attempts) == (job_id, 1, 1)
        assert queue.status(job_id).state is State.RESERVED
        job.result = job.value.upper()
    assert queue.wait(job_id) == b"PHOTO.JPG"
    queue.join(timeout=0)


def test_a_block_releases_with_the_exception_as_its_reason(queue):
    queue.configure(max_attempts=2)
    job_id = queue.push("job")
    for state in State.READY, State.DEAD:
        with pytest.raises(KeyError), queue.reserve():
            raise KeyError("size")
        assert queue.status(job_id).state is state
    with pytest.raises(kshelf.JobFailed, match="is dead.*Attempt 2 failed: KeyError: 'size'"):
        queue.wait(job_id)
    queue.retry(job_id)
    assert queue.reserve().release("hopeless", fatal=True)
    assert queue.retry_all() == 1


def test_a_long_reason_is_cut_between_characters(queue):
    job_id = queue.push("job")
    queue.reserve().release("a" + "é" * 1000, delay=LONG)
    status = queue.status(job_id)
    assert (status.state, status.reason) == (State.DELAYED, "a" + "é" * 511)


@pytest.mark.parametrize("result", [42, bytes(kshelf.MAX_VALUE + 1)], ids=["int", "long"])
def test_an_unusable_result_fails_the_attempt(queue, result):
    job_id = queue.push("job")
    with pytest.raises((TypeError, kshelf.TooLarge), match="result|too long"):
        with queue.reserve() as job:
            job.result = result
    assert queue.status(job_id).state is State.READY


def test_wait_says_how_a_job_ended():
    queue = kshelf.Queue(capacity=1)

    def check(job_id, words, state):
        with pytest.raises(kshelf.JobFailed, match=words) as failure:
            queue.wait(job_id, PATIENCE)
        assert failure.value.status.state is state

    check(queue.push("job", ttl=0.01), "expired", State.EXPIRED)
    worse, better = queue.push("job", 1), queue.push("job", 0)
    check(worse, "displaced", State.DISPLACED)
    assert queue.cancel(better) and not queue.cancel(better)
    check(better, "cancelled", State.CANCELLED)
    flushed = queue.push("job")
    assert queue.flush() == 1
    check(flushed, "flushed", State.FLUSHED)
    with pytest.raises(kshelf.NotFound):
        queue.wait(flushed + 1)


def test_a_result_that_had_no_room_is_not_taken_for_an_empty_one():
    queue = kshelf.Queue(max_bytes=64 * 1024)
    job_id = queue.push("job")
    queue.reserve().ack(bytes(32 * 1024))
    with pytest.raises(kshelf.ResultLost):
        queue.wait(job_id)


def test_a_block_renews_its_lease(queue):
    queue.push("job")
    with queue.reserve(lease=1.5) as job:
        end = time.monotonic() + 2
        while time.monotonic() < end:
            pass
        assert queue.stats().reserved == 1 and not job.lost


def test_a_lost_lease_is_noticed(queue):
    queue.push("job")
    late = queue.reserve(lease=0.01)
    successor = queue.reserve(PATIENCE)
    with pytest.raises(kshelf.LeaseLost), late:
        eventually(lambda: late.lost)
    successor.extend(LONG)
    assert next(queue.entries()).due > LONG - PATIENCE
    successor.ack()


def test_jobs_in_batches(queue):
    ids = queue.push_many(map(str, range(1100)))
    while queue.stats().ready:
        jobs = queue.reserve_many(2000, lease=LONG)
        for job in jobs:
            job.result = job.value
        queue.ack_many(jobs)
    assert queue.stats().acked == 1100 and queue.wait(ids[-1]) == b"1099"
    assert queue.cancel_many([*queue.push_many(["a", "b"]), ids[0]]) == 2


def test_ack_and_reserve_acks_even_if_nothing_follows(queue):
    queue.push_many(["a", "b"])
    job = queue.reserve().ack_and_reserve()
    assert job.value == b"b"
    with pytest.raises(kshelf.Empty):
        job.ack_and_reserve(timeout=0)
    assert queue.stats().acked == 2


def test_a_batch_keeps_the_best_and_says_what_was_refused():
    queue = kshelf.Queue(capacity=2)
    with pytest.raises(kshelf.Full) as refusal:
        queue.push_many(["b", "c", "z", "a"], priority=[2, 3, 9, 1])
    assert [each is not None for each in refusal.value.ids] == [True, True, False, True]
    assert queue.pop_many(9) == [b"a", b"b"]


def test_a_batch_stops_at_a_full_queue_or_waits_for_room():
    queue = kshelf.Queue(capacity=2, when_full="reject")
    with pytest.raises(kshelf.Full, match="capacity") as refusal:
        queue.push_many(["a", "b", "c", "d"])
    assert refusal.value.ids[:2] == [each.id for each in queue.entries()]
    pusher = in_thread(queue.push_many, ["c", "d", "e"], timeout=None)
    assert b"".join(queue.pop(PATIENCE) for _ in range(5)) == b"abcde"
    assert len(pusher.result(PATIENCE)) == 3


def test_keys_merge_and_victims_come_back():
    queue = kshelf.Queue(capacity=2)
    job_id = queue.push("old", 5, key="photo")
    assert queue.offer("new", 5, key="photo")[:2] == (job_id, True)
    assert queue.push("same", unique=True) == queue.push("same", unique=True)
    assert queue.offer("urgent", -1, take_victim=True).victim[:3] == (job_id, b"new", 5)
    with pytest.raises(ValueError, match="ttl must be longer than delay"):
        queue.push("job", delay=5, ttl=5)


def test_tenants_have_quotas_and_take_turns():
    queue = kshelf.Queue(fair=True)
    queue.set_quota(7, entries=2)
    queue.set_quota(bytes=4096)
    queue.push_many(["a", "b"], tenant=7)
    with pytest.raises(kshelf.Full, match="set_quota"):
        queue.push("c", tenant=7)
    queue.push("x", tenant=8)
    assert {each.tenant: each.quota.entries for each in queue.tenants()
            if each.entries} == {7: 2, 8: None}
    assert queue.stats().default_quota == (None, 4096, None)
    assert queue.pop_many(3) == [b"a", b"x", b"b"]


def test_pause_and_seal(queue):
    queue.push_many(["a", "b"])
    queue.pause()
    assert list(queue.consume(timeout=0)) == []
    queue.resume()
    queue.seal()
    with pytest.raises(kshelf.Sealed, match="unseal"):
        queue.push("c")
    for job in queue.consume():
        job.ack()
    with pytest.raises(kshelf.Drained):
        queue.pop()
    queue.unseal()
    queue.push("c")
    assert queue.stats().acked == 2


def test_listed_entries_load_into_another_queue(queue):
    done = queue.push("done")
    queue.reserve().ack("result")
    queue.push("held")
    queue.reserve(lease=LONG)
    queue.push_many(map(str, range(200)), priority=3)
    queue.push("keyed", 1, key="key", ttl=LONG)
    assert [each.pid for each in queue.entries(State.RESERVED)] == [os.getpid()]

    copy = kshelf.Queue("copy", linked=False)
    copy.load(queue.entries(*State))
    copy.advance(1000)
    copy.link()
    copy = kshelf.Queue("copy", create=False)
    assert copy.wait(done) == b"result"
    assert copy.offer("merged", 1, key="key").merged
    assert copy.pop_many(3) == [b"held", b"merged", b"0"]
    assert copy.push("next") > 1000
