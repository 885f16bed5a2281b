"""What the deep loops share: their shape on each kind of hardware, and the reference orbits that a device keeps."""

import math
import threading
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

KEPT_BYTES = 2**28  # of short references on the device and of long ones, besides the one in use
KEPT_REFERENCES = 256
LONG_STEPS = 2**18  # an orbit that takes about a round to upload


class _Kept:
    """The kernels' arguments for the references that were used last. Any thread may use it."""

    def __init__(self) -> None:
        self._arguments: OrderedDict[Hashable, Sequence[object]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Sequence[object] | None:
        with self._lock:
            if key in self._arguments:
                self._arguments.move_to_end(key)
            return self._arguments.get(key)

    def make_room(self) -> None:
        with self._lock:
            while len(self._arguments) >= KEPT_REFERENCES or self._bytes() > KEPT_BYTES:
                self._arguments.popitem(last=False)

    def put(self, key: Hashable, arguments: Sequence[object]) -> None:
        with self._lock:
            self._arguments[key] = arguments

    def _bytes(self) -> int:
        return sum(each.size for kept in self._arguments.values() for each in kept if isinstance(each, cl.Buffer))


# For all of a worker's variants. Long references are kept apart, so that a short one cannot push them out.
_short, _long = _Kept(), _Kept()


def _is_long(reference: Reference) -> bool:
    return sum(orbit.steps for orbit in reference.orbits) >= LONG_STEPS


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
        # Rough guesses, against the direct loop, for the first launch alone.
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
        kept, key = _long if _is_long(reference) else _short, (reference, formula)
        if not (arguments := kept.get(key)):
            kept.make_room()
            arguments = self.upload(queue, reference, formula)
            queue.finish()  # since another queue may use them
            kept.put(key, arguments)
        return arguments

    def arguments_are_slow(self, reference: Reference | None, formula: Formula | None) -> bool:
        assert reference
        return _is_long(reference) and not _long.get((reference, formula))

    def buffer(self, queue: cl.CommandQueue, *arrays: NDArray[np.void]) -> cl.Buffer:
        """The records of all the arrays, in the device's arithmetic."""
        check_fits(queue, sum(array.nbytes for array in arrays))
        records = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        if not len(records):
            records = np.zeros(1, records.dtype)  # no buffer may be empty
        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, records.nbytes)
        cl.enqueue_copy(queue, buffer, _in_pairs(records) if self._pairs else records)  # lets other threads run
        return buffer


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


def _in_pairs(records: NDArray[np.void]) -> NDArray[np.void]:
    """With each double split into two floats that add up to it. The doubles must come before all other fields."""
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
