"""A cache bounded in bytes, in which callers who want the same missing value share the making of it."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")

ENTRY_BYTES = 2048  # about what an entry costs beside its value
LARGEST_SHARE = 4  # one value may not push out more than a quarter of the others


class _Flight(Generic[T]):
    __slots__ = ("task", "waiters")

    task: asyncio.Task[None]
    waiters: list[asyncio.Future[T]]


class Cache(Generic[T]):
    def __init__(self, capacity: int, weigh: Callable[[T], int]) -> None:
        self.size = 0
        self._capacity = capacity
        self._weigh = weigh
        self._values: OrderedDict[bytes, T] = OrderedDict()  # the least recently used comes first
        self._flights: dict[bytes, _Flight[T]] = {}

    def get(self, key: bytes) -> T | None:
        value = self._values.get(key)
        if value is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: bytes, value: T) -> None:
        weight = self._weigh(value) + ENTRY_BYTES
        if weight * LARGEST_SHARE > self._capacity:
            return
        if key in self._values:
            self._drop(key)
        self._values[key] = value
        self.size += weight
        self.resize(self._capacity)

    def resize(self, capacity: int) -> None:
        self._capacity = capacity
        while self.size > capacity:
            self._drop(next(iter(self._values)))

    def _drop(self, key: bytes) -> None:
        self.size -= self._weigh(self._values.pop(key)) + ENTRY_BYTES

    async def make(self, key: bytes, maker: Callable[[], Awaitable[T]]) -> T:
        """Makes and keeps the value, or joins whoever is at it. The work stops when its last caller leaves."""
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[T] = loop.create_future()
        if flight := self._flights.get(key):
            flight.waiters.append(waiter)
        else:
            flight = self._flights[key] = _Flight()
            flight.waiters = [waiter]
            flight.task = loop.create_task(self._fly(key, flight, maker))
        try:
            return await waiter
        except asyncio.CancelledError:
            flight.waiters.remove(waiter)
            if not flight.waiters and self._land(key, flight):
                flight.task.cancel()
            raise

    def _land(self, key: bytes, flight: _Flight[T]) -> bool:
        """Lets nobody else join the flight. False if that was so already."""
        if self._flights.get(key) is not flight:
            return False
        del self._flights[key]
        return True

    async def _fly(self, key: bytes, flight: _Flight[T], maker: Callable[[], Awaitable[T]]) -> None:
        try:
            value = await maker()
        except Exception as error:
            for waiter in flight.waiters:
                if not waiter.done():
                    waiter.set_exception(error)
        else:
            self.put(key, value)
            for waiter in flight.waiters:
                if not waiter.done():
                    waiter.set_result(value)
        finally:
            self._land(key, flight)
            for waiter in flight.waiters:
                waiter.cancel()  # does nothing unless this task itself was cancelled
