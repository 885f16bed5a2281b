"""What a view needs of a reference orbit, and which orbits give it that.

Lengths here are base-2 logarithms, since the lengths themselves are far too small for floats.
"""

import math
from typing import NamedTuple, Self

import gmpy2
from gmpy2 import mpc, mpq

from tilebrot_gpu.deep.orbit import FARTHEST_PIXELS
from tilebrot_gpu.deep.precision import WIDEST_IN_PAIRS
from tilebrot_gpu.deep.stored import StoredOrbit
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View

FARTHEST = math.log2(FARTHEST_PIXELS)
FARTHEST_IF_OBLONG = math.log2(2 * WIDEST_IN_PAIRS)  # in their shorter sides
SCREEN = 11  # pixels: a nucleus this near ends an orbit, so that any tile of a screen finds the screen's minibrot
HEADROOM = 16  # zoom levels that an orbit's precision allows below the view that it was made for
CENTER_BITS = 64  # besides those of the spacing: 24 before the point, and the rest for fractions of a pixel

ROUGH = gmpy2.context(precision=53)  # as doubles, but with exponents of any size


def log_size(number: mpc | mpq) -> float:
    size = ROUGH.abs(ROUGH.add(number, 0.0))  # the sum rounds a rational
    exponent, mantissa = ROUGH.frexp(size)
    return math.log2(mantissa) + int(exponent) if mantissa else -math.inf


class Family(NamedTuple):
    """Orbits of one family differ only in their point, which is C or, in a Julia set, where they start."""

    program: Program
    julia: tuple[mpq, mpq] | None = None
    of_zero: bool = True  # false for the orbit that a Julia job starts on
    phase: int = 0  # which of the program's steps it takes first
    point: tuple[mpq, mpq] | None = None  # if there is only one: a hybrid's orbits must all have the same C


class Need(NamedTuple):
    """A disc of pixels. An orbit is made at the centre of the first need that asks for it: its seed."""

    family: Family
    center: mpc
    spacing: float
    radius: float
    iterations: int
    slack: float = 0  # how much further off an orbit may be, since the pixels are oblong

    @classmethod
    def of(cls, view: View, rows: int, columns: int, formula: Formula, iterations: int) -> Self:
        spacing = log_size(view.spacing)
        radius = log_size(max(ROUGH.hypot(*corner) for corner in view.corners(rows, columns)))
        length = log_size(max(view.pixel_width, view.pixel_height)) + math.log2(view.basis.scales[1])
        slack = min(length - spacing, FARTHEST_IF_OBLONG - FARTHEST)
        center = mpc(view.re, view.im, CENTER_BITS + max(0, -int(spacing)))
        program, julia = formula.program, formula.julia
        # A pixel starts at c, with the first step. So the last is the one that takes 0 there.
        family = Family(program, julia, of_zero=False) if julia else Family(program, phase=len(program.steps) - 1)
        return cls(family, center, spacing, radius, iterations, slack)

    @property
    def finest(self) -> float:
        """The least pixel spacing that an orbit of this seed is precise enough for."""
        return self.spacing - HEADROOM

    @property
    def range(self) -> float:
        """How far a pixel may be from the orbit's point, or from the nucleus that ends the orbit."""
        return max(self.spacing + FARTHEST + self.slack, self.radius + 1)

    @property
    def near(self) -> float:
        """How near a nucleus must be to end an orbit of this seed."""
        return max(self.radius, self.spacing + SCREEN)

    def farthest_from(self, seed: "Need") -> float:
        gap = log_size(ROUGH.sub(self.center, seed.center))
        low, high = sorted((gap, self.radius))
        return high + math.log2(1 + 2 ** (low - high)) if low > -math.inf else high

    def within_range_of(self, seed: "Need") -> bool:
        return self.spacing >= seed.finest and self.family == seed.family and self.farthest_from(seed) <= self.range

    def could_share(self, seed: "Need") -> bool:
        """Whether an unfinished orbit is worth waiting for: it will serve, and its steps are not much dearer."""
        return seed.near <= self.range and self.spacing <= seed.spacing + HEADROOM and self.within_range_of(seed)


class Offer(NamedTuple):
    """A stored orbit, with what decides which views it serves."""

    orbit: StoredOrbit
    seed: Need
    # Rebasing at the end of a periodic orbit errs as if the pixel had moved by a rounding of `nucleus`, the distance to
    # the point whose orbit ends at 0. That is harmless if it is small, or if the pixel is `inside` the set anyway.
    nucleus: float
    inside: float
    handover: float  # the least size that a pixel can have grown or shrunk to when it leaves this orbit

    def serves(self, need: Need) -> bool:
        return (
            self.orbit.reach >= need.iterations
            and need.within_range_of(self.seed)
            and (self.nucleus <= need.range or need.farthest_from(self.seed) < self.inside)
        )

    def companions(self, need: Need) -> list[Need]:
        """For the other orbits of 0 that pixels go on to from this one: there is one for each step of the program."""
        family, phases = self.seed.family, len(self.seed.family.program.steps)
        if family.julia:
            # The first step raises a pixel's size to the power, and must still tell points 1/128 of a pixel apart.
            spacing = (min(self.handover, -FARTHEST) - 7) * family.program.power
            need = Need(family._replace(of_zero=True), mpc(0), spacing, -math.inf, need.iterations)
        elif phases := phases - 1:
            family = family._replace(point=(mpq(self.seed.center.real), mpq(self.seed.center.imag)))
            need = need._replace(family=family, center=self.seed.center, radius=need.farthest_from(self.seed))
        return [need._replace(family=need.family._replace(phase=phase)) for phase in range(phases)]
