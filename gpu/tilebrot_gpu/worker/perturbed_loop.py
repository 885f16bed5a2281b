"""The perturbed loop's shape on each kind of hardware, and its reference orbits on the device."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import gmpy2
import numpy as np
import pyopencl as cl
from gmpy2 import mpc, mpq
from numpy.typing import NDArray

from tilebrot_gpu.deep.orbit import FARTHEST_PIXELS
from tilebrot_gpu.deep.skips import SKIP, WIDEST
from tilebrot_gpu.deep.skips_series import ORDER
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.structs import Struct
from tilebrot_gpu.worker.loop import Hardware, Loop

Tables = Mapping[str, NDArray[Any]]

STATE_BYTES = 96
KEPT_BYTES = 2**28  # of references on the device, besides the one in use
KEPT_REFERENCES = 256

EDGE_WIDTH = 2.0**-18  # a view that straddles the radius from further off has pixels far larger than any rounding
EDGE_EFFORT = 2**26  # steps times bits: some hundredths of a second, since the device waits meanwhile

REFERENCE = Struct("perturbed_pass.h", "Reference").dtype


class _Arguments(NamedTuple):
    points: cl.Buffer
    skips: cl.Buffer
    header: bytes


_kept: OrderedDict[Hashable, _Arguments] = OrderedDict()  # for all of a worker's variants, the last used last


class PerturbedLoop(Loop):
    source = "perturbed.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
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
        }
        self.state_bytes = STATE_BYTES
        self.cost = 10 * variant.program.power.bit_length() * (1 + variant.derivative) * (1 + 3 * hardware.pairs)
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
        points, skips = tables[0]["points"], tables[0]["skips"]
        if len(tables) > 1:
            points, skips = (np.concatenate([each[name] for each in tables]) for name in ("points", "skips"))
            points["skips"][len(tables[0]["points"]) :] += len(tables[0]["skips"])
        if max(points.nbytes, skips.nbytes) > queue.device.max_mem_alloc_size:
            raise RefusedError("maxIterations", "this view's reference orbit is too long for the device's memory")

        def buffer(records: NDArray[np.void]) -> cl.Buffer:
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            return cl.Buffer(queue.context, flags, hostbuf=self._as_reals(records))

        header = self._as_reals(_header(reference, tables, formula)).tobytes()
        return _Arguments(buffer(points), buffer(skips if len(skips) else np.zeros(1, SKIP)), header)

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


def _header(reference: Reference, tables: Sequence[Tables], formula: Formula) -> NDArray[np.void]:
    home_points, endings = tables[0]["points"], [stored.ending for stored in reference.orbits]
    point = reference.re, reference.im
    start, edge = 0, _edge(home_points, (mpq(0), mpq(0)), formula.julia or point, formula)
    nucleus = _log_distance_to_nucleus(tables[0]) if endings == ["periodic"] else -math.inf
    if formula.julia:
        start = len(home_points)
        if earlier := _edge(tables[1]["points"], point, formula.julia, formula):
            edge = *earlier[:2], start + earlier[2]
        if "periodic" in endings:
            nucleus = math.inf
    ends = len(home_points) - 2, start, start + len(tables[-1]["points"]) - 2
    peak = max(each["peak"][0] for each in tables)
    return np.array([(*(edge or (0, 0, -1)), *ends, "capped" in endings, peak, nucleus)], REFERENCE)


def _edge(
    points: NDArray[np.void], start: tuple[mpq, mpq], constant: tuple[mpq, mpq], formula: Formula
) -> tuple[float, int, int] | None:
    """The orbit's first point on or past the escape radius, if it is on it: margin, its exponent, and index."""
    bits = 128 + formula.program.power * max(part.denominator.bit_length() for part in (*start, *constant))
    head = points[: min(EDGE_EFFORT // (bits + 1000), len(points) - 1)]
    sizes = np.abs(head["z"]) * (np.abs(head["octave"]) < WIDEST) / formula.escape_radius
    index = int((sizes > 1 - EDGE_WIDTH).argmax())
    if abs(sizes[index] - 1) >= EDGE_WIDTH:
        return None
    with gmpy2.context(precision=bits):
        z, c = mpc(*start), mpc(*constant)
        for _ in range(index):
            z = z**formula.program.power + c
        exponent, margin = gmpy2.frexp((gmpy2.norm(z) - mpq(repr(formula.escape_radius)) ** 2) / 2)
    return float(margin), exponent, index


def _log_distance_to_nucleus(tables: Tables) -> float:
    """By one step of Newton's method, if a skip spans the whole period."""
    points = tables["points"]
    whole = tables["skips"][: points["skips"][1]][-1:]
    if not len(whole) or whole["steps"][0] != len(points) - 2 or not whole["drift"][0]:
        return math.inf
    last, (skip,) = points[-2], whole
    exponent = int(last["octave"]) + 1 - int(skip["gain_exponent"]) - int(skip["drift_exponent"])
    return exponent - math.log2(abs(skip["gain"] * skip["drift"]))
