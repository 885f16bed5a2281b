"""What the deep loops share: their shape on each kind of hardware, and the reference orbits that a device keeps."""

import math
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from tilebrot_gpu.deep.edges import EDGE, UnmeasuredEdgesError, find_edges
from tilebrot_gpu.deep.orbit import FARTHEST_PIXELS
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.loop import Hardware, Loop

Tables = Mapping[str, NDArray[Any]]

KEPT_BYTES = 2**28  # of references on the device, besides the one in use
KEPT_REFERENCES = 256

_kept: OrderedDict[Hashable, Sequence[object]] = OrderedDict()  # for all of a worker's variants, the last used last


class OrbitLoop(Loop):
    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        # Two vectors of doubles: more would hide latency, but a larger block's samples part ways sooner.
        self.block = (1, 1) if not hardware.vector_width else (4, 4) if hardware.vector_width >= 8 else (4, 2)
        self.macros = {
            "LANES": self.block[0] * self.block[1],
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
            "FARTHEST": FARTHEST_PIXELS.bit_length(),
            "STATE_BYTES": self.state_bytes,
        }
        self.cost = (1 + variant.program.multiplications) * (1 + variant.derivative) * (1 + 3 * hardware.pairs)
        self.cost *= 10 if hardware.vector_width else 5
        self._pairs = hardware.pairs

    @abstractmethod
    def upload(self, queue: cl.CommandQueue, reference: Reference, formula: Formula) -> Sequence[object]:
        """The kernel's further arguments for a reference that the device does not have yet."""

    def arguments(
        self, queue: cl.CommandQueue, reference: Reference | None, formula: Formula | None
    ) -> Sequence[object]:
        assert reference
        assert formula
        key = queue.context, self._pairs, reference, formula
        if key not in _kept:
            while len(_kept) >= KEPT_REFERENCES or _kept_bytes() > KEPT_BYTES:
                _kept.popitem(last=False)
            _kept[key] = self.upload(queue, reference, formula)
        _kept.move_to_end(key)
        return _kept[key]

    def buffer(self, queue: cl.CommandQueue, *arrays: NDArray[np.void]) -> cl.Buffer:
        """The records of all the arrays, in the device's arithmetic."""
        check_fits(queue, sum(array.nbytes for array in arrays))
        records = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        if not len(records):
            records = np.zeros(1, records.dtype)  # no buffer may be empty
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(queue.context, flags, hostbuf=_in_pairs(records) if self._pairs else records)


def check_fits(queue: cl.CommandQueue, size: int) -> None:
    if size > queue.device.max_mem_alloc_size:
        raise RefusedError("maxIterations", "this view's reference orbit is too long for the device's memory")


def edges_of(reference: Reference, tables: Sequence[Tables], formula: Formula) -> list[NDArray[np.void]]:
    """Each orbit's edges. If there are some whose margins the reference lacks, the host is asked for them."""
    if not reference.margins and any(map(len, found := [find_edges(each, formula.escape_radius) for each in tables])):
        raise UnmeasuredEdgesError(found)
    return [np.frombuffer(margins, EDGE).copy() for margins in reference.margins or [b""] * len(tables)]


def nucleus_of(reference: Reference, formula: Formula) -> float:
    """log2 of the distance to the farthest nucleus that ends an orbit. A Julia set's may be as far as any can."""
    return math.inf if formula.julia and reference.nucleus > -math.inf else reference.nucleus


def _kept_bytes() -> int:
    return sum(each.size for arguments in _kept.values() for each in arguments if isinstance(each, cl.Buffer))


def _in_pairs(records: NDArray[np.void]) -> NDArray[np.void]:
    """The records' doubles come before all other fields."""
    fields = (records[0][name] for name in records.dtype.names or ())
    if not (count := sum(field.nbytes for field in fields if field.itemsize >= 8) // 8):
        return records
    records = records.copy()
    doubles = records.view(np.float64).reshape(len(records), -1)[:, :count]
    high = doubles.astype(np.float32)
    low = (doubles - high).astype(np.float32)
    halves = records.view(np.float32).reshape(len(records), -1)[:, : 2 * count]
    halves[:, 0::2], halves[:, 1::2] = high, low
    return records
