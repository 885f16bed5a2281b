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
        size = aligned(size)
        for index, (start, stop) in enumerate(self._free):
            if stop - start >= size:
                self._free[index : index + 1] = [(start + size, stop)] if start + size < stop else []
                return start
        return None

    def give_back(self, start: int, size: int) -> None:
        stop = start + aligned(size)
        first = last = bisect(self._free, (start, stop))
        if last < len(self._free) and self._free[last][0] == stop:
            stop = self._free[last][1]
            last += 1
        if first and self._free[first - 1][1] == start:
            first -= 1
            start = self._free[first][0]
        self._free[first:last] = [(start, stop)]
