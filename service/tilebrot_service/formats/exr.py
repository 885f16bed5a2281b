"""OpenEXR with the channels that Kalles Fraktaler and Fraktaler 3 recolour, in the conventions of the latter."""

import importlib.util
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS, Strides
from tilebrot_gpu.structs import Struct
from tilebrot_service.aside import in_process, on_thread
from tilebrot_service.formats.labels import REQUEST_KEYWORD, Label

_RECORD = Struct("numbers.h", "Record").dtype
_BIAS = 1024  # is added to every count
_FIRST_STEP = 1  # from 0 to c, which Fraktaler 3 counts and Tilebrot does not
_INSIDE = 2**32 - 1
_MOST_IN_AN_ATTRIBUTE = 2**31 - 1
_LARGE_PIXELS = 2**22  # take about half a second to compress


class ExrEncoder:
    def __init__(self, rows: int, columns: int) -> None:
        self.packing = Strides(_RECORD.itemsize * columns, _RECORD.itemsize * columns * rows)
        self.peak_bytes = 3 * self.packing.matrix_bytes
        self._shape = rows, columns

    def begin(self) -> Callable[[memoryview], bytes]:
        if not importlib.util.find_spec("OpenEXR"):
            raise RefusedError("format", "exr needs OpenEXR on the service: pip install 'tilebrot[exr]'; or use npy")
        return bytes

    async def assemble(self, bands: list[bytes], label: Label | None = None) -> list[bytes]:
        assert label
        write = partial(self._write, label)
        if self._shape[0] * self._shape[1] > _LARGE_PIXELS:
            return [await in_process(write, bands)]
        return [await on_thread(lambda: write(bands))]

    def _write(self, label: Label, bands: list[bytes]) -> bytes:
        import OpenEXR

        header = _attributes(label) | {"compression": OpenEXR.ZIP_COMPRESSION}
        file = io.BytesIO()
        OpenEXR.File(header, self._channels(bands)).write(file)
        return file.getvalue()

    def _channels(self, bands: list[bytes]) -> dict[str, Any]:
        records = np.frombuffer(b"".join(bands), _RECORD).reshape(self._shape)
        bands.clear()
        counts = records["count"]
        return {
            "N": np.where(counts > MAX_ITERATIONS, np.uint32(_INSIDE), counts + np.uint32(_BIAS + _FIRST_STEP)),
            "NF": records["fraction"].clip(0, 1),
            "DEX": records["right"].copy(),
            "DEY": 0 - records["up"],
        }


def _attributes(label: Label) -> dict[str, Any]:
    limit = label.request["maxIterations"] + _FIRST_STEP
    attributes = {
        REQUEST_KEYWORD: label.text,
        "KallesFraktaler2+": label.kfr,
        "Iterations": limit if limit <= _MOST_IN_AN_ATTRIBUTE else str(limit),
        "IterationsBias": _BIAS,
        "xDensity": label.dpi,
    }
    return {name: value for name, value in attributes.items() if value}
