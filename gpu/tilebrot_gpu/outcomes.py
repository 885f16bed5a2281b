"""The outcomes of costly pieces, kept so that other colours need no iterating. All of a service's processes share them.

They lie in a ring, where the newest overwrite the oldest, and an index says where each was put. There is no lock,
which a killed process might take with it: whatever was overwritten, or written by two at once, fails its checksum.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

from isal.isal_zlib import crc32

from tilebrot_gpu.shared_memory import nameless_memory

KEY_BYTES = 16
RING_BYTES_A_SLOT = 4096  # of the index. Few are ever in use, so keys seldom meet in one
LARGEST_SHARE = 4  # one piece may not push out more than a quarter of the others

_WRITTEN = struct.Struct("<Q")  # bytes of the ring, in all its turns
_SLOT = struct.Struct(f"<{KEY_BYTES}sQIIII")  # a key, its Kept, and their own checksum


class Kept(NamedTuple):
    """Where a piece's outcomes were put."""

    position: int  # counted through all the ring's turns
    size: int
    checksum: int
    limit: int  # of iterations, which they were worked to


class LostOutcomesError(Exception):
    """They were overwritten before the worker could read them."""


class OutcomeStore:
    """It goes to a child process among the arguments that start it. Memory is taken up only as it is written."""

    def __init__(self, size: int) -> None:
        self._slots = size // (RING_BYTES_A_SLOT + _SLOT.size)
        self._ring_start = _WRITTEN.size + self._slots * _SLOT.size
        self._ring_bytes = max(size - self._ring_start, 0)
        self._arena = nameless_memory("outcomes", self._ring_start + self._ring_bytes)

    @property
    def written(self) -> int:
        written: int = _WRITTEN.unpack_from(self._arena.buffer)[0]
        return written

    @property
    def size(self) -> int:
        """The memory that it has taken up."""
        return self._ring_start + min(written, self._ring_bytes) if (written := self.written) else 0

    def write(self, size: int, limit: int, fill: Callable[[memoryview], object]) -> Kept | None:
        """Has `fill` write so many bytes, unless they are too many. Nobody finds them before they are published."""
        if size * LARGEST_SHARE > self._ring_bytes:
            return None
        position = self.written
        if size > (left := -position % self._ring_bytes):
            position += left
        _WRITTEN.pack_into(self._arena.buffer, 0, position + size)
        fill(place := self._place(position, size))
        return Kept(position, size, crc32(place), limit)

    def read(self, kept: Kept) -> bytes:
        outcomes = bytes(self._place(kept.position, kept.size))
        if crc32(outcomes) != kept.checksum:
            raise LostOutcomesError
        return outcomes

    def publish(self, key: bytes, kept: Kept) -> None:
        _SLOT.pack_into(self._arena.buffer, self._slot_of(key), key, *kept, _seal(key, kept))

    def find(self, key: bytes) -> Kept | None:
        found, *numbers, seal = _SLOT.unpack_from(self._arena.buffer, self._slot_of(key))
        if found != key or seal != _seal(key, kept := Kept(*numbers)):
            return None
        return kept if self.written - kept.position <= self._ring_bytes else None

    def _slot_of(self, key: bytes) -> int:
        return _WRITTEN.size + int.from_bytes(key) % self._slots * _SLOT.size

    def _place(self, position: int, size: int) -> memoryview:
        start = self._ring_start + position % self._ring_bytes
        return memoryview(self._arena.buffer)[start : start + size]


def _seal(key: bytes, kept: Kept) -> int:
    return crc32(_SLOT.pack(key, *kept, 0))
