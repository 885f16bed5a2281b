"""raw and npy: the bands as the device wrote them, behind a header or none."""

import io
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Strides
from tilebrot_service.formats.base import Parts
from tilebrot_service.formats.labels import Label
from tilebrot_service.schemas.base import printable

_LARGE = 2**22  # bytes: from here NumPy asks for huge pages
_MOST_AXES = 30
_LONGEST_HEADER = 10_012  # NumPy reads no more than this either


class _Shelf:
    """Room for all of a render's bands. One large array gets huge pages, and NumPy copies without the GIL."""

    def __init__(self, size: int) -> None:
        self._free = np.empty(size, np.uint8)
        self._lock = threading.Lock()

    def keep(self, band: memoryview) -> memoryview:
        with self._lock:
            place, self._free = self._free[: len(band)], self._free[len(band) :]
        np.copyto(place, np.frombuffer(band, np.uint8))
        return place.data


class ArrayEncoder:
    def __init__(self, packing: Strides, matrices: int, header: bytes = b"") -> None:
        self.packing = packing
        self.peak_bytes = matrices * packing.matrix_bytes
        self._header = header

    def begin(self) -> Callable[[memoryview], bytes | memoryview]:
        return bytes if self.peak_bytes < _LARGE else _Shelf(self.peak_bytes).keep

    async def assemble(self, bands: list[bytes | memoryview], label: Label | None = None) -> Parts:
        return [self._header, *bands] if self._header else bands


def npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return file.getvalue()


def view_npy(body: memoryview) -> NDArray[Any]:
    """The array of numbers in an npy file, where it lies: writing to it changes the file."""
    file = io.BytesIO(body[:_LONGEST_HEADER])
    try:
        major, _ = npy.read_magic(file)
        shape, fortran, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
    except Exception as error:  # NumPy hands the header to Python's parser, which raises many kinds
        raise RefusedError("body", f"is not an npy file as numpy.save writes it: {printable(error, 100)}") from None
    if dtype.kind not in "biufc":
        raise RefusedError("body", f"holds {printable(dtype)}; save booleans, integers, floats or complex numbers")
    if not 2 <= len(shape) <= _MOST_AXES or min(shape) < 1:
        raise RefusedError(
            "body", f"has the shape {printable(shape)}; it needs from 2 to {_MOST_AXES} axes, none of them empty"
        )
    if (present := len(body) - file.tell()) < math.prod(shape) * dtype.itemsize:
        raise RefusedError("body", f"is cut short: {present} bytes cannot hold {printable(shape)} of {dtype.name}")
    return np.ndarray(tuple(map(int, shape)), dtype, body, file.tell(), order="F" if fortran else "C")
