"""Runs the pieces of a large job a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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
