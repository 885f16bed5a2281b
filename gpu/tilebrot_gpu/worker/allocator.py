"""Hands out stretches of a buffer."""

from bisect import bisect

ALIGNMENT = 256


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Allocator:
    """First fit, so the low addresses are used again and again, and the rest need never be touched."""

    def __init__(self, start: int, stop: int) -> None:
        self.size = stop - start
        self._free = [(start, stop)]

    def take(self, size: int) -> int | None:
        size, free = aligned(size), self._free
        for index, (start, stop) in enumerate(free):
            if stop - start > size:
                free[index] = start + size, stop
                return start
            if stop - start == size:
                del free[index]
                return start
        return None

    def give_back(self, start: int, size: int) -> None:
        stop, free = start + aligned(size), self._free
        index = bisect(free, (start, stop))
        if index < len(free) and free[index][0] == stop:
            stop = free.pop(index)[1]
        if index and free[index - 1][1] == start:
            free[index - 1] = free[index - 1][0], stop
        else:
            free.insert(index, (start, stop))
