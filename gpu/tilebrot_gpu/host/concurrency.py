"""Runs the pieces of a large job a few at a time, and times what they do side by side."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stopwatch:
    """Runs while any piece is within it, so that pieces that overlap count once."""

    def __init__(self) -> None:
        self.seconds = self._since = 0.0
        self._within = 0

    def __enter__(self) -> None:
        if not self._within:
            self._since = time.perf_counter()
        self._within += 1

    def __exit__(self, *_: object) -> None:
        self._within -= 1
        if not self._within:
            self.seconds += time.perf_counter() - self._since


async def map_bounded(function: Callable[[Item], Awaitable[Result]], items: Iterable[Item], width: int) -> list[Result]:
    """The results in order, with at most `width` under way. The first error stops the rest."""
    results: dict[int, Result] = {}
    queue = enumerate(items)

    async def take_turns() -> None:
        for index, item in queue:
            results[index] = await function(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(take_turns())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(results))]
