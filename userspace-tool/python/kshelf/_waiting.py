# SPDX-License-Identifier: MIT
"""Waiting in an event loop.

A coroutine sleeps until a call may succeed, and then makes it with no timeout and no await
before it returns. So a cancellation finds either nothing taken, or the coroutine finished.
"""
import asyncio
import errno
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from ._errors import Error
from ._types import Duration, seconds

_T = TypeVar("_T")

_SHORTEST_PAUSE = 0.001
_LONGEST_PAUSE = 0.1

_turns: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, int], asyncio.Lock]
_turns = WeakValueDictionary()


async def _ready(fd: int, to_write: bool = False) -> None:
    """Close fd after waiting. It is the wait's own, as a loop has one callback for each."""
    loop = asyncio.get_running_loop()
    add, remove = ((loop.add_writer, loop.remove_writer) if to_write
                   else (loop.add_reader, loop.remove_reader))
    event = asyncio.Event()
    try:
        add(fd, event.set)
        await event.wait()
    finally:
        remove(fd)
        os.close(fd)


def _pauses() -> Iterator[float]:
    pause = _SHORTEST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, _LONGEST_PAUSE)


def _must_wait(error: Error) -> bool:
    return error.errno in (errno.EAGAIN, errno.ENOSPC, errno.EDQUOT)


@asynccontextmanager
async def _until(timeout: Duration | None) -> AsyncIterator[None]:
    """End the block quietly after the timeout."""
    try:
        async with asyncio.timeout(None if timeout is None else seconds(timeout)) as scope:
            yield
    except TimeoutError:
        if not scope.expired():
            raise


async def _keep_trying(attempt: Callable[[], _T], pause: Callable[[], Awaitable[None]],
                       timeout: Duration | None) -> _T:
    if timeout is not None and not seconds(timeout) >= 0:
        raise ValueError("timeout must be 0 or more seconds")
    if timeout is None or seconds(timeout):
        async with _until(timeout):
            while True:
                try:
                    return attempt()
                except Error as error:
                    if not _must_wait(error):
                        raise
                await pause()
    # The last attempt raises what the blocking form would.
    return attempt()


async def when_readable(attempt: Callable[[], _T], fileno: Callable[[], int],
                        timeout: Duration | None) -> _T:
    """Coroutines take turns at a descriptor, so that one entry does not wake them all."""
    async def pause() -> None:
        async with _turns.setdefault((asyncio.get_running_loop(), fileno()), asyncio.Lock()):
            await _ready(os.dup(fileno()))

    return await _keep_trying(attempt, pause, timeout)


async def when_writable(attempt: Callable[[], _T], fileno: Callable[[], int],
                        timeout: Duration | None) -> _T:
    """A queue polls writable with too little room for a long value, and not when it is sealed."""
    pauses = _pauses()

    async def pause() -> None:
        await asyncio.sleep(next(pauses))
        async with _until(_LONGEST_PAUSE):
            await _ready(os.dup(fileno()), to_write=True)

    return await _keep_trying(attempt, pause, timeout)


async def when_watch_ends(attempt: Callable[[], _T], watch: Callable[[], int],
                          timeout: Duration | None) -> _T:
    return await _keep_trying(attempt, lambda: _ready(watch()), timeout)


async def by_polling(attempt: Callable[[], _T], timeout: Duration | None) -> _T:
    """For a claim, whose end no descriptor tells."""
    pauses = _pauses()
    return await _keep_trying(attempt, lambda: asyncio.sleep(next(pauses)), timeout)
