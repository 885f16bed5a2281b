"""Finds the nucleus of lowest period in a rectangle. Runs in orbit processes.

The rectangle is covered with cells. Each follows the orbit of its centre with a bound on how far the orbits of its
other points can be, and so rules out one period after another. Where the bound gives out, the cell is divided. The
cell that has ruled out the fewest periods always goes next, so the first nucleus found inside has the lowest.

Lengths are base-2 logarithms unless they are rationals.
"""

import heapq
import itertools
from typing import Literal, NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpc, mpq

from tilebrot_gpu.deep.need import CENTER_BITS, ROUGH, Family, log_size
from tilebrot_gpu.deep.orbit import Work
from tilebrot_gpu.deep.tracer import ATTRACTED, Tracer
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.view import View

MOST_CELLS = 2**15
SEARCH_BYTES = MOST_CELLS * 2**11
NUCLEUS_BITS = 64  # of its minibrot's size, at least
EDGE = mpq(1, 2**48)  # a nucleus this near the edge, in sides of the rectangle, is on it and so inside
MOST_REFINEMENTS = 48

# What a cell makes of its `period`: not looked at yet, perhaps a nucleus, cannot tell, or none from here on.
Verdict = Literal["open", "nucleus", "vague", "empty"]


class Minibrot(NamedTuple):
    period: int
    re: mpq
    im: mpq
    size: float  # against the whole set


def find(area: View, power: int, max_period: int) -> Work[Minibrot | None]:
    """`area` is the rectangle, as one pixel. Discs that bud from a larger component count as minibrots too."""
    queue: list[tuple[int, float, int, _Cell]] = []
    outside: list[Minibrot] = []
    order = itertools.count()

    def put(cell: _Cell) -> None:
        if cell.verdict != "empty" and cell.period <= max_period:
            off_center = log_size(ROUGH.hypot(cell.area.re - area.re, cell.area.im - area.im))
            heapq.heappush(queue, (cell.period, off_center, next(order), cell))

    put(_Cell(area, power, 1))
    while queue:
        if len(queue) > MOST_CELLS:
            raise RefusedError("region", "runs along too much of the set's edge to search; try a squarer one")
        cell = heapq.heappop(queue)[-1]
        yield 0
        if cell.verdict == "open":
            cell.advance(max_period)
            put(cell)
            continue
        suspect = cell.verdict == "nucleus" and not any(cell.explained_by(known) for known in outside)
        if suspect and (found := (yield from _refine(cell, area))):
            if _holds(area, found):
                return found
            outside.append(found)
        for part in _parts(cell.area):
            put(_Cell(part, power, cell.period))
    return None


class _Cell:
    def __init__(self, area: View, power: int, period: int) -> None:
        self.area, self.power = area, power
        self.period = period  # no nucleus in it has a lower one
        self.verdict: Verdict = "open"
        self.radius = log_size(max(ROUGH.hypot(*corner) for corner in area.corners(1, 1))) + 2**-20
        self.center = mpc(area.re, area.im, CENTER_BITS + max(0, -int(self.radius)))
        self.size = 0.0  # of the minibrot that it suspects
        self._tracer = Tracer.start(Family(plain_power(power)), self.center, self.radius - 24)
        # The orbit of a point dc from the centre is at `Z + slope * dc`, give or take `gain * radius * error`.
        self._error = 0.0

    def advance(self, max_period: int) -> None:
        stretch = self._tracer.advance(max_period)
        size, gain, slope = stretch.size, stretch.gain, stretch.slope
        with np.errstate(over="ignore"):
            lags = np.exp2(slope - gain)
            units = np.exp2(gain + self.radius - size)
            escapes = 1 - np.exp2(1 + 2**-20 - size)  # a spread below this leaves every point past 2
        escapes[gain < ATTRACTED] = 1  # or in a cycle, which is as final
        error, bend, rest = self._error, (self.power - 1) / 2, self.power - 2
        for place, (lag, unit, escape) in enumerate(zip(lags.tolist(), units.tolist(), escapes.tolist(), strict=True)):
            spread = unit * (lag + error)  # how far from Z the cell's orbits can be, against |Z|
            if spread < escape:
                self.verdict = "empty"
                return
            if not spread < 1:
                period = stretch.first + place
                self.verdict = "nucleus" if error < lag and period >= self.period else "vague"
                self.period = max(self.period, period)
                self.size = _size(float(gain[place]), float(slope[place]), self.power)
                return
            error += bend * spread * (lag + error) * (1 + spread) ** rest  # the step's remainder, by Taylor's theorem
        self._error, self.period = error, max(self.period, self._tracer.index)
        if stretch.escaped:
            self.verdict = "vague"

    def explained_by(self, known: Minibrot) -> bool:
        gap = log_size(ROUGH.hypot(known.re - self.area.re, known.im - self.area.im))
        return known.period == self.period and gap < self.radius + 2


def _size(gain: float, slope: float, power: int) -> float:
    """Near a nucleus, a whole period is one step of the formula in other units. This is the unit of C."""
    return min(-slope - gain / (power - 1), 0)


def _refine(cell: _Cell, area: View) -> Work[Minibrot | None]:
    """One step of Newton's method and then secants, which need no derivative in high precision."""
    point, side = cell.center, min(log_size(area.spacing), cell.radius)
    size, moved = cell.size, cell.radius
    earlier: tuple[mpc, mpc] | None = None
    for _ in range(MOST_REFINEMENTS):
        # Each value takes part in two secants, by when there are about four times as many right bits.
        accuracy = max(min(size, side) - 2 * NUCLEUS_BITS, cell.radius + 5 * (moved - cell.radius) - 1024)
        tracer = Tracer.start(Family(plain_power(cell.power)), point, accuracy)
        while tracer.index < cell.period:
            if tracer.advance(cell.period - 1).escaped:
                return None
            yield 0
        with gmpy2.context(precision=CENTER_BITS - int(accuracy)):
            if earlier and earlier[1] != tracer.z:
                step = tracer.z * (point - earlier[0]) / (tracer.z - earlier[1])
            else:
                step = tracer.z / tracer.jacobian[0]
            earlier, point = (point, tracer.z), point - step
        if not gmpy2.is_finite(point) or log_size(ROUGH.sub(point, cell.center)) > cell.radius + 2:
            return None
        size, moved = _size(tracer.gain, log_size(tracer.jacobian[0]), cell.power), max(log_size(step), accuracy)
        found = Minibrot(cell.period, mpq(point.real), mpq(point.imag), size)
        if moved < min(size if _holds(area, found) else side, side) - NUCLEUS_BITS:
            return found
    return None


def _holds(area: View, minibrot: Minibrot) -> bool:
    across, up = area.basis.inverse.apply(minibrot.re - area.re, minibrot.im - area.im)
    return bool(max(abs(across) / area.pixel_width, abs(up) / area.pixel_height) <= mpq(1, 2) + EDGE)


def _parts(area: View) -> list[View]:
    """Its quarters, or if it is oblong its halves."""
    half = mpq(1, 2)
    across = (-half, half) if area.pixel_width * 3 > area.pixel_height * 2 else (0,)
    down = (-half, half) if area.pixel_height * 3 > area.pixel_width * 2 else (0,)
    part = area.scaled(mpq(1, len(across)), mpq(1, len(down)))
    return [part.moved(x, y) for x in across for y in down]
