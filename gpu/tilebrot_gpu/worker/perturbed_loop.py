"""The perturbed loop's shape on each kind of hardware, and its reference orbits on the device."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from tilebrot_gpu.deep.edges import EDGE, UnmeasuredEdgesError, find_edges
from tilebrot_gpu.deep.orbit import FARTHEST_PIXELS, ORDER, WIDEST
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.structs import Struct
from tilebrot_gpu.worker.loop import Hardware, Loop

Tables = Mapping[str, NDArray[Any]]

STATE_BYTES = 104
MOST_REGISTERS = 80  # NVIDIA would take about 120 for rare branches, which leaves too few warps to hide loads
KEPT_BYTES = 2**28  # of references on the device, besides the one in use
KEPT_REFERENCES = 256

REFERENCE = Struct("perturbed_scene.h", "Reference")


class _Arguments(NamedTuple):
    points: cl.Buffer
    skips: cl.Buffer
    edges: cl.Buffer
    header: bytes


_kept: OrderedDict[Hashable, _Arguments] = OrderedDict()  # for all of a worker's variants, the last used last


class PerturbedLoop(Loop):
    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        self.source = "perturbed.cl" if hardware.vector_width else "perturbed_single.cl"
        # Two vectors of doubles: more would hide latency, but a larger block's samples part ways sooner.
        self.block = (1, 1) if not hardware.vector_width else (4, 4) if hardware.vector_width >= 8 else (4, 2)
        self.macros = {
            "LANES": self.block[0] * self.block[1],
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
            "ORDER": ORDER,
            "WIDEST": WIDEST,
            "FARTHEST": FARTHEST_PIXELS.bit_length(),
            "STATE_BYTES": STATE_BYTES,
            "MOST_REGISTERS": MOST_REGISTERS,
        }
        self.state_bytes = STATE_BYTES
        self.cost = variant.program.power.bit_length() * (1 + variant.derivative) * (1 + 3 * hardware.pairs)
        self.cost *= 10 if hardware.vector_width else 5
        self._pairs = hardware.pairs

    def arguments(
        self, queue: cl.CommandQueue, reference: Reference | None, formula: Formula | None
    ) -> Sequence[object]:
        assert reference
        assert formula
        key = queue.context, self._pairs, reference, formula
        if key not in _kept:
            while (
                len(_kept) >= KEPT_REFERENCES
                or sum(old.points.size + old.skips.size for old in _kept.values()) > KEPT_BYTES
            ):
                _kept.popitem(last=False)
            _kept[key] = self._upload(queue, reference, formula)
        _kept.move_to_end(key)
        return _kept[key]

    def _upload(self, queue: cl.CommandQueue, reference: Reference, formula: Formula) -> _Arguments:
        tables = [stored.load() for stored in reversed(reference.orbits)]  # the orbit of 0 first
        points, skips, edges = tables[0]["points"], tables[0]["skips"], _edges(reference, tables, formula)
        if len(tables) > 1:
            points, skips = (np.concatenate([each[name] for each in tables]) for name in ("points", "skips"))
            points["skips"][len(tables[0]["points"]) :] += len(tables[0]["skips"])
        if max(points.nbytes, skips.nbytes) > queue.device.max_mem_alloc_size:
            raise RefusedError("maxIterations", "this view's reference orbit is too long for the device's memory")

        def buffer(records: NDArray[np.void]) -> cl.Buffer:
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            content = records if len(records) else np.zeros(1, records.dtype)  # no buffer may be empty
            return cl.Buffer(queue.context, flags, hostbuf=self._as_reals(content))

        return _Arguments(buffer(points), buffer(skips), buffer(edges), _header(reference, tables, len(edges)))

    def _as_reals(self, records: NDArray[np.void]) -> NDArray[np.void]:
        """The records in the device's arithmetic. Their doubles come before all other fields."""
        if not self._pairs:
            return records
        records = records.copy()
        fields = (records[0][name] for name in records.dtype.names or ())
        count = sum(field.nbytes for field in fields if field.itemsize >= 8) // 8
        doubles = records.view(np.float64).reshape(len(records), -1)[:, :count]
        high = doubles.astype(np.float32)
        low = (doubles - high).astype(np.float32)
        halves = records.view(np.float32).reshape(len(records), -1)[:, : 2 * count]
        halves[:, 0::2], halves[:, 1::2] = high, low
        return records


def _header(reference: Reference, tables: Sequence[Tables], edges: int) -> bytes:
    endings, home_points = [stored.ending for stored in reference.orbits], len(tables[0]["points"])
    start, nucleus = 0, _log_distance_to_nucleus(tables[0]) if endings == ["periodic"] else -math.inf
    if len(tables) > 1:
        start, nucleus = home_points, math.inf if "periodic" in endings else -math.inf
    return REFERENCE.pack(
        edges=edges,
        home_end=home_points - 2,
        start=start,
        end=start + len(tables[-1]["points"]) - 2,
        capped="capped" in endings,
        peak=max(each["peak"][0] for each in tables),
        nucleus=nucleus,
    )


def _edges(reference: Reference, tables: Sequence[Tables], formula: Formula) -> NDArray[np.void]:
    """Those of all the orbits, with indices as in the device's one array of points."""
    if not reference.margins:
        found = [find_edges(each, formula.escape_radius) for each in reversed(tables)]
        if any(map(len, found)):
            raise UnmeasuredEdgesError(found)
        return np.empty(0, EDGE)
    edges = np.frombuffer(b"".join(reversed(reference.margins)), EDGE).copy()
    edges["index"][len(reference.margins[-1]) // EDGE.itemsize :] += len(tables[0]["points"])
    return edges


def _log_distance_to_nucleus(tables: Tables) -> float:
    """By one step of Newton's method, if a skip spans the whole period."""
    points = tables["points"]
    whole = tables["skips"][: points["skips"][1]][-1:]
    if not len(whole) or whole["steps"][0] != len(points) - 2 or not whole["drift"][0]:
        return math.inf
    last, (skip,) = points[-2], whole
    exponent = int(last["octave"]) + 1 - int(skip["gain_exponent"]) - int(skip["drift_exponent"])
    return exponent - math.log2(abs(skip["gain"] * skip["drift"]))
