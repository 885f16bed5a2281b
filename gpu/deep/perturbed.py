"""The perturbed loop's shape on each kind of hardware, and its reference orbits on the device."""

import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyopencl as cl
from gmpy2 import mpq
from numpy.typing import NDArray

from gpu.deep.orbit import FARTHEST_PIXELS
from gpu.deep.skips import ORDER, SKIP, WIDEST
from gpu.errors import RefusedError
from gpu.loop import Hardware, Loop, Variant

if TYPE_CHECKING:
    from gpu.deep.references import Reference

Tables = Mapping[str, NDArray[Any]]

STATE_BYTES = 96
KEPT_BYTES = 2**28  # of references on the device, besides the one in use

# As `Reference` in kernels/perturbed.cl.
REFERENCE = np.dtype(
    [
        ("residue", "c16"),
        *((name, "i4") for name in ("residue_exponent", "home_end", "start", "end", "capped")),
        *((name, "f4") for name in ("peak", "nucleus", "unused")),
    ]
)


class _Arguments(NamedTuple):
    points: cl.Buffer
    skips: cl.Buffer
    reference: bytes


_kept: OrderedDict[tuple[cl.Context, bool, "Reference"], _Arguments] = OrderedDict()  # shared by all variants


class PerturbedLoop(Loop):
    source = "perturbed.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        self.block = (4, 2) if hardware.vector_width else (1, 1)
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
        self.cost = 10 * variant.power.bit_length() * (1 + variant.derivative) * (1 + 3 * hardware.pairs)
        self._pairs = hardware.pairs

    def arguments(self, queue: cl.CommandQueue, reference: "Reference | None") -> Sequence[object]:
        assert reference is not None
        key = queue.context, self._pairs, reference
        if key not in _kept:
            while sum(kept.points.size + kept.skips.size for kept in _kept.values()) > KEPT_BYTES:
                _kept.popitem(last=False)
            _kept[key] = self._upload(queue, reference)
        _kept.move_to_end(key)
        return _kept[key]

    def _upload(self, queue: cl.CommandQueue, reference: "Reference") -> _Arguments:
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

        header = self._as_reals(_header(reference, tables)).tobytes()
        return _Arguments(buffer(points), buffer(skips if len(skips) else np.zeros(1, SKIP)), header)

    def _as_reals(self, records: NDArray[np.void]) -> NDArray[np.void]:
        """The records in the device's arithmetic. Their complex fields come first."""
        if not self._pairs:
            return records
        records = records.copy()
        count = sum(
            records.dtype[name].itemsize for name in records.dtype.names or () if records[name].dtype.kind == "c"
        )
        doubles = records.view(np.float64).reshape(len(records), -1)[:, : count // 8]
        high = doubles.astype(np.float32)
        low = (doubles - high).astype(np.float32)
        halves = records.view(np.float32).reshape(len(records), -1)[:, : count // 4]
        halves[:, 0::2], halves[:, 1::2] = high, low
        return records


def _header(reference: "Reference", tables: Sequence[Tables]) -> NDArray[np.void]:
    home, julia = tables[0], len(tables) > 1
    start = len(home["points"]) if julia else 0
    origin = tables[-1]["points"][0 if julia else 1]
    rounded = complex(origin["z"]) if abs(origin["octave"]) < WIDEST else 0j
    residue = reference.re - mpq(rounded.real), reference.im - mpq(rounded.imag)
    exponent = max(
        part.numerator.bit_length() - part.denominator.bit_length() for part in residue if part or not any(residue)
    )
    endings = [stored.ending for stored in reference.orbits]
    header = (
        complex(*(float(part * mpq(2) ** -exponent) for part in residue)),
        exponent,
        len(home["points"]) - 2,
        start,
        start + len(tables[-1]["points"]) - 2,
        "capped" in endings,
        max(each["peak"][0] for each in tables),
        -math.inf if endings[0] != "periodic" else math.inf if julia else _log_distance_to_nucleus(home),
        0,
    )
    return np.array([header], REFERENCE)


def _log_distance_to_nucleus(tables: Tables) -> float:
    """By one step of Newton's method, if a skip spans the whole period."""
    points = tables["points"]
    whole = tables["skips"][: points["skips"][1]][-1:]
    if not len(whole) or whole["steps"][0] != len(points) - 2:
        return math.inf
    last, (skip,) = points[-2], whole
    exponent = int(last["octave"]) + 1 - int(skip["gain_exponent"]) - int(skip["drift_exponent"])
    return exponent - math.log2(abs(skip["gain"] * skip["drift"]))
