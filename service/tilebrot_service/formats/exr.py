"""OpenEXR with the channels that Kalles Fraktaler and Fraktaler 3 recolour, in the conventions of the latter."""

import importlib.util
import io
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS, Strides
from tilebrot_gpu.structs import Struct
from tilebrot_service import machine
from tilebrot_service.aside import in_process, on_thread
from tilebrot_service.formats.labels import REQUEST_KEYWORD, Label

_RECORD = Struct("numbers.h", "Record").dtype
_BIAS = 1024  # is added to every count
_FIRST_STEP = 1  # from 0 to c, which Fraktaler 3 counts and Tilebrot does not
_INSIDE = 2**32 - 1
_MOST_IN_AN_ATTRIBUTE = 2**31 - 1
_MOST_THREADS = 8
_LARGE_PIXELS = 2**23  # a 4K frame, which takes well under a second to compress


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

        OpenEXR.set_global_thread_count(min(machine.cores(), _MOST_THREADS))
        header = _attributes(label) | {"compression": OpenEXR.ZIP_COMPRESSION}
        file = io.BytesIO()
        OpenEXR.File(header, self._channels(bands)).write(file)
        return file.getvalue()

    def _channels(self, bands: list[bytes]) -> dict[str, Any]:
        """A band at a time, so that it stays in the cache and its memory is freed early."""
        end = math.prod(self._shape)
        counts, (fractions, rightward, downward) = np.empty(end, np.uint32), np.empty((3, end), np.float32)
        while bands:
            records = np.frombuffer(bands.pop(), _RECORD)
            part = slice(end - len(records), end)
            counts[part] = np.where(records["count"] > MAX_ITERATIONS, _INSIDE, records["count"] + _BIAS + _FIRST_STEP)
            fractions[part] = records["fraction"].clip(0, 1)
            rightward[part], downward[part] = records["right"], 0 - records["up"]
            end = part.start
        channels = {"N": counts, "NF": fractions, "DEX": rightward, "DEY": downward}
        return {name: channel.reshape(self._shape) for name, channel in channels.items()}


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
