"""Edges: points of a reference orbit so near the escape radius that rounding hides on which side a sample lies.

The kernel tests samples there by their differences, against the point's exact margin. Few orbits have an edge, and
tables serve every radius, so they hold no margins. A worker that finds edges names them in an `UnmeasuredEdgesError`.
The host then follows the orbit again in high precision, and sends the piece back with the margins.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpc, mpq
from numpy.typing import NDArray

from tilebrot_gpu.deep.orbit import WIDEST
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.job import Formula
from tilebrot_gpu.structs import Struct
from tilebrot_gpu.turns import Pausable, in_turns

EDGE = Struct("differences.h", "Edge").dtype
EDGE_WIDTH = 2.0**-18  # a view that straddles the radius from further off has pixels far larger than any rounding
LONGEST_ESCAPE = 64  # steps from the last point that a skip may pass to the end of the orbit
GUARD_BITS = 192  # the slowest channel magnifies a Julia constant's rounding by 2 ** 93
BITS_APART = 128  # precisions are multiples of this, so that nearby zoom levels share their margins

Edges = Sequence[NDArray[np.intp]]  # the indices in each of a reference's orbits


class UnmeasuredEdgesError(DeviceError):
    """A piece came with no margins, though its reference has edges. They are the only argument."""


def find_edges(tables: Mapping[str, NDArray[Any]], radius: float) -> NDArray[np.intp]:
    points = tables["parts"] if "parts" in tables else tables["points"][:-1]
    only_in_escape = tables["peak"][0] < radius * (1 - 2 * EDGE_WIDTH)
    first = max(len(points) - LONGEST_ESCAPE, 0) if only_in_escape else 0
    points = points[first:]
    if "parts" in tables:
        sizes = np.hypot(*np.ldexp(points["mantissa"][:, :2], points["exponent"][:, :2].clip(-WIDEST, WIDEST)).T)
    else:
        sizes = np.abs(points["z"]) * (np.abs(points["octave"]) < WIDEST)
    return first + np.flatnonzero(np.abs(sizes / radius - 1) < EDGE_WIDTH)


class Margins:
    """Those of one reference at one radius. Requests share the work, and take it up if one is cancelled."""

    def __init__(self, reference: Reference, formula: Formula, bits: int) -> None:
        self.reference = reference  # with the margins, once they are measured
        self._formula, self._context = formula, gmpy2.context(precision=bits)
        self._work: Pausable[None] | None = None

    async def measure(self, edges: Edges) -> None:
        self._work = self._work or self._measuring(edges)
        await in_turns(self._work)

    def _measuring(self, edges: Edges) -> Pausable[None]:
        exact, (program, julia, radius) = self._context, self._formula
        point = mpc(self.reference.re, self.reference.im, exact.precision)
        constant = mpc(*julia, exact.precision) if julia else point
        margins = []
        starts = [(point, 0)] * bool(julia) + [(mpc(0), phase) for phase in range(len(program.steps))]
        for (z, phase), indices in zip(starts, edges, strict=True):
            records, index = np.zeros(len(indices), EDGE), 0
            for place, edge in enumerate(indices.tolist()):
                while index < edge:
                    with exact.copy():
                        z = evaluate(program.steps[(phase + index) % len(program.steps)], z) + constant
                    index += 1
                    yield
                exponent, mantissa = exact.frexp(exact.sub(exact.norm(z), mpq(repr(radius)) ** 2))
                records[place] = float(mantissa), exponent - 1, edge
            margins.append(records.tobytes())
        self.reference = self.reference._replace(margins=tuple(margins))


def margins_of(reference: Reference, formula: Formula, depth: int) -> Margins:
    """For pixels of about `2 ** -depth`. In a Julia set, a pass near 0 raises their size to the power."""
    bits = GUARD_BITS + max(depth, 0) * (formula.program.power if formula.julia else 1)
    return _remembered(reference, formula, bits + -bits % BITS_APART)


_remembered = lru_cache(maxsize=64)(Margins)
