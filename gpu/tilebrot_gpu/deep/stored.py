"""An orbit's tables as a file that any process can map, and the small handles that name such files."""

import math
import mmap
import pickle
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from tilebrot_gpu.deep.orbit import PART, POINT, SKIP, Ending, Work
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.job import MAX_ITERATIONS

ALIGNMENT = 128
TURN_BYTES = 2**23  # written between yields
DTYPES: dict[str, np.dtype[Any]] = {"points": POINT, "skips": SKIP, "parts": PART, "peak": np.dtype(float)}


class LostReferenceError(DeviceError):
    """An orbit's file was evicted or damaged after it was handed out. Asking for the reference again mends that."""


class StoredOrbit(NamedTuple):
    path: str  # never used for another content
    checksum: int
    steps: int
    ending: Ending

    @property
    def reach(self) -> int:
        """The highest iteration limit that it serves."""
        return self.steps if self.ending == "capped" else MAX_ITERATIONS

    def load(self) -> dict[str, NDArray[Any]]:
        """Maps the tables, read-only."""
        with suppress(OSError, ValueError), Path(self.path).open("rb") as file:  # an empty file gives ValueError
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if crc32(content) == self.checksum:
                return {
                    name: np.ndarray(shape, DTYPES[name], content, offset + _aligned(content.tell()))
                    for name, shape, offset in pickle.load(content)
                }
            content.close()
        with suppress(OSError):
            Path(self.path).unlink()  # which tells every process that still holds this handle
        raise LostReferenceError("a reference orbit was lost from the cache folder")


class Reference(NamedTuple):
    """What pixels are perturbed from: the point C and its orbit, or in a Julia set a start, its orbit and that of 0."""

    orbits: tuple[StoredOrbit, ...]
    re: mpq
    im: mpq
    margins: tuple[bytes, ...] = ()  # for each orbit, once they are known to be needed; see edges.py
    nucleus: float = -math.inf  # log2 of the distance to the farthest nucleus that ends one of its orbits

    @property
    def reach(self) -> int:
        return min(orbit.reach for orbit in self.orbits)


def save_tables(path: Path, tables: Mapping[str, NDArray[Any]]) -> Work[int]:
    """Returns the file's checksum."""
    layout, offset, checksum = [], 0, 0
    for name, table in tables.items():
        layout.append((name, table.shape, offset))
        offset += _aligned(table.nbytes)
    try:
        with path.open("wb") as file:
            for part in memoryview(pickle.dumps(layout)), *map(bytes_of, tables.values()):
                turns = [part[start : start + TURN_BYTES] for start in range(0, len(part), TURN_BYTES)]
                for content in *turns, memoryview(bytes(-len(part) % ALIGNMENT)):
                    file.write(content)
                    checksum = crc32(content, checksum)
                    if len(content) == TURN_BYTES:
                        yield 1
    except BaseException:  # such as being closed, or a full disk
        path.unlink(missing_ok=True)
        raise
    return checksum


def bytes_of(table: NDArray[Any]) -> memoryview:
    return table.reshape(-1).view(np.uint8).data


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT
