"""Long arithmetic on the event loop, done in short turns so that other requests are served between them.

A thread would not do: it holds the interpreter's lock for 5 ms each time that the loop lets go, and cannot be stopped.
"""

import asyncio
import time
from collections.abc import Generator, Iterable
from functools import lru_cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Pausable = Generator[None, None, Result]  # it yields wherever it may pause, and returns its result

TURN_SECONDS = 0.0005


async def in_turns(work: Pausable[Result]) -> Result:
    """Work that fits one turn never waits. A cancellation leaves it paused, so another caller may take it up."""
    due = time.perf_counter() + TURN_SECONDS
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Result = end.value
            return result
        if time.perf_counter() > due:
            async with _queue(asyncio.get_running_loop()):
                await asyncio.sleep(0)
            due = time.perf_counter() + TURN_SECONDS


def listed(items: Iterable[Item]) -> Pausable[list[Item]]:
    """For an iterator that works each item out as it is asked for."""
    found = []
    for item in items:
        found.append(item)
        yield
    return found


@lru_cache(maxsize=1)
def _queue(_: asyncio.AbstractEventLoop) -> asyncio.Lock:
    """However much work waits, the loop runs only one turn before it looks at its sockets again."""
    return asyncio.Lock()
