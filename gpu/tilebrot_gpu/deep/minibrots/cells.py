"""A cell is a rectangle of the view. It follows the orbit of its centre, and so rules out one period after another.

To first order, the cell's other points lie at `Z + J * offset`. No nucleus of period n is in the cell while that image,
with an estimate of its bending, stays clear of 0. Lengths are base-2 logarithms unless they are rationals.
"""

import math
from typing import Literal, NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpc, mpq
from numpy.typing import NDArray

from tilebrot_gpu.deep.minibrots.interior import FINEST, Interior
from tilebrot_gpu.deep.minibrots.nuclei import hurry, newton_step, orbit_of
from tilebrot_gpu.deep.need import CENTER_BITS, ROUGH, log_size
from tilebrot_gpu.deep.orbit import WIDEST
from tilebrot_gpu.deep.tracer import ATTRACTED, Reals, Records, Stretch, Tracer, logarithms
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.view import View

# What a cell makes of its `period`: not looked at yet, perhaps a nucleus, cannot tell, or none from here on.
Verdict = Literal["open", "nucleus", "vague", "empty"]

SEEN_BITS = 24  # of a cell's size: how well its centre's orbit is worked out
BENDING_MARGIN = 3  # for the terms past the second, which the estimate leaves out
HURRY = 4  # times as fast as steps that are looked at
MOST_OCTAVES = 250  # from 1, so that products of four such numbers fit a double


class Image(NamedTuple):
    """What a cell's image has been through. Against the cell and over the gain, so that they need no exponents."""

    steps: int = 0
    widest: float = 0
    bent: float = 0  # the sum of its bends


class Cell:
    def __init__(self, area: View, program: Program, period: int = 1, level: int = 0, blind: int = 0) -> None:
        """`area` is the rectangle, as one pixel. `level` counts the divisions that made it, `blind` the vague ones."""
        self.area, self.program, self.level, self.blind = area, program, level, blind
        self.period = period  # no nucleus in it has a lower one
        self.verdict: Verdict = "open"
        self.radius = log_size(max(ROUGH.hypot(*corner) for corner in area.corners(1, 1)))
        self.guess = area.re, area.im  # where the nucleus that it suspects would be
        self._tracer = self._new_orbit()
        # Half of each side, over the radius.
        unit = mpq(2) ** -math.floor(self.radius) * mpq(2 ** -(self.radius % 1))
        self._sides = np.array([[float(part * unit / 2) for part in area.offset(*side)] for side in ((1, 0), (0, 1))])
        self._image_sides = [1.0, 1.0]  # in proportion
        self._image = Image()

    def advance(self, max_period: int) -> int:
        """Follows the orbit for a while, and returns the effort, in steps."""
        if self._tracer.index < self._image.steps:
            steps = hurry(self._tracer, self._image.steps)
            if self._tracer.ending == "escaped":  # sooner than its parent's, so the way there needs a look after all
                self._tracer, self._image = self._new_orbit(), Image()
            return steps // HURRY
        stretch = self._tracer.advance(max_period, self.period)
        size, gain, extent = _sizes(stretch), stretch.gain, self._extents(stretch)
        spread, image = _power(extent + self.radius - size), _power(extent - gain)  # the first is against |Z|
        # A hybrid's orbit that meets 0 between two rounds of its steps does not repeat.
        due = np.zeros(len(size), bool)
        due[-stretch.first % len(self.program.steps) :: len(self.program.steps)] = True

        # A step bends the image by about (degree - 1) / 2 times its spread, and later steps carry that along.
        bends = (self.program.power - 1) / 2 * spread * image * (due | (spread < 1))
        bent = self._image.bent + np.concatenate(([0], np.cumsum(bends)))
        widest = np.maximum(np.maximum.accumulate(image), self._image.widest)
        linear = bent[:-1] < widest
        spread *= 1 + BENDING_MARGIN * np.minimum(bent[:-1], widest) / image

        # Every point of the cell is then past 2, or has fallen into a cycle.
        gone = linear & ((spread < 1 - _power(1 + 2**-20 - size)) | (gain < ATTRACTED))
        if (stops := np.flatnonzero(gone | ~linear | (due & (spread >= 1)))).size:
            place = int(stops[0])
            suspect = due[place] and bent[place] < image[place] and stretch.first + place >= self.period
            self.verdict = "empty" if gone[place] else "nucleus" if suspect else "vague"
            self.period = max(self.period, stretch.first + place)
            self._image = Image(stretch.first + place, float(widest[place]), float(bent[place]))
        else:
            place, self._image = len(size) - 1, Image(self._tracer.index, float(widest[-1]), float(bent[-1]))
            self.period = max(self.period, self._tracer.index)
            self.verdict = "vague" if stretch.escaped else "open"
        if self.verdict != "open":
            self._look_at(stretch, place)
        return len(size)

    def seems_inside(self, interior: Interior) -> bool:
        """Whether it lies within the set and holds no nucleus, by an estimate."""
        if not self.program.plain or self.radius < FINEST:
            return False
        late = self._tracer.z if self.verdict == "vague" else None
        return interior.depth(self._tracer.constant, late) > self.radius

    def parts(self, hasty: bool) -> list["Cell"]:
        """Its quarters or, if its image is oblong, its halves. Hasty ones are quicker, but may miss a nucleus."""
        width, height = self._image_sides
        half = mpq(1, 2)
        across = (-half, half) if width * 3 >= height * 2 else (0,)
        down = (-half, half) if height * 3 >= width * 2 else (0,)
        part = self.area.scaled(mpq(1, len(across)), mpq(1, len(down)))
        areas = [part.moved(x, y) for x in across for y in down]
        blind = self.blind + (self.verdict == "vague")
        parts = [Cell(area, self.program, self.period, self.level + 1, blind) for area in areas]
        if hasty and self.verdict == "nucleus" and self.program.plain:
            # So far the whole cell has moved as one. Its parts should do the same, and bend less.
            for cell in parts:
                cell._image = self._image._replace(bent=self._image.bent * 2 ** (cell.radius - self.radius))
        return parts

    def _new_orbit(self) -> Tracer:
        center = mpc(self.area.re, self.area.im, CENTER_BITS + max(0, self.area.depth))
        return orbit_of(self.program, center, -self.area.depth - SEEN_BITS)

    def _extents(self, stretch: Stretch) -> Reals:
        """At each value, how far the cell's image reaches, against the cell's own radius."""
        if self.program.plain:
            return stretch.slope
        jacobians = stretch.derivatives["jacobian"]
        by_x, by_y = (jacobians[:, column, 0] + 1j * jacobians[:, column, 1] for column in (0, 1))
        corners = self._sides[0] + self._sides[1], self._sides[0] - self._sides[1]
        farther = np.maximum(*(abs(by_x * x + by_y * y) for x, y in corners))
        return logarithms(farther, stretch.derivatives["jacobian_exponent"])

    def _look_at(self, stretch: Stretch, place: int) -> None:
        """Notes the image's shape where the cell has stopped, and where one step of Newton's method leads."""
        derivatives = stretch.derivatives[place]
        by_x, by_y = (complex(*column) for column in derivatives["jacobian"])
        by_y = by_x * 1j if self.program.plain else by_y
        self._image_sides = [abs(by_x * x + by_y * y) for x, y in self._sides]
        [z], [exponent] = _values(stretch.values[place : place + 1])
        if self.verdict == "nucleus" and z and gmpy2.is_finite(step := newton_step(mpc(z), (mpc(by_x), mpc(by_y)))):
            unit = mpq(2) ** int(exponent - derivatives["jacobian_exponent"])
            self.guess = self.area.re - mpq(step.real) * unit, self.area.im - mpq(step.imag) * unit


def _values(records: Records) -> tuple[NDArray[np.complex128], NDArray[np.int32]]:
    """An orbit's values as mantissas and exponents, from either of the forms in orbit.py."""
    if records.ndim == 1:
        return records["z"], np.where(abs(records["octave"]) < WIDEST, 0, records["octave"])
    mantissas, exponents = records["mantissa"][:, :2], records["exponent"][:, :2]
    larger = exponents.max(axis=1)
    return np.ldexp(mantissas, exponents - larger[:, None]) @ (1, 1j), larger


def _sizes(stretch: Stretch) -> Reals:
    return logarithms(*_values(stretch.values))


def _power(exponents: Reals) -> Reals:
    powers: Reals = np.exp2(np.clip(exponents, -MOST_OCTAVES, MOST_OCTAVES))
    return powers
