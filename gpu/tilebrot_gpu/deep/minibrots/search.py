"""Covers a rectangle with cells, and divides each where it can no longer rule a nucleus out.

At first the cell that has ruled out the fewest periods always goes next, so the first copy found has the lowest. By a
neck or a cusp that would take thousands of cells, all much alike. So after some effort the search dives: it favours
small cells, drops those that lie inside the set, and takes whichever copy it meets first.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from tilebrot_gpu.deep.minibrots.cells import Cell
from tilebrot_gpu.deep.minibrots.interior import Interior
from tilebrot_gpu.deep.minibrots.nuclei import Nucleus, is_a_copy, refine
from tilebrot_gpu.deep.need import ROUGH, log_size
from tilebrot_gpu.deep.orbit import Work
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.view import View

EDGE = mpq(1, 2**48)  # a nucleus this near the edge, in sides of the rectangle, is on it and so inside
INTERIOR = math.log2(0.2)  # of a minibrot's or a disc's size: all that lies so near its nucleus is inside

# Effort is counted in steps of an orbit and not in time, so that a request always gets the same answer.
STEPS_A_TURN = 2000  # what a cell's turn costs besides its steps
FOLDED_STEP, CYCLE_STEP = 6, 50  # a step with folds, and one round a cycle in Python, cost so many plain ones
SEARCH_BYTES = 2**26  # for the cells that wait

# How many halvings of the period a division is worth in a dive. A disc on a disc costs one for two divisions, so a
# figure below 1/2 is not lured down among them. A vague cell has seen no disc.
GREED, BLIND_GREED = 1 / 3, 1


class _Patience(NamedTuple):
    """It ends when both are spent, so that long orbits get their divisions too."""

    effort: int
    divisions: int


BEFORE_DIVING, BEFORE_GIVING_UP = _Patience(1_500_000, 8), _Patience(30_000_000, 64)


class _Queue:
    """The cells that may still hold a nucleus, in the order of their turns."""

    def __init__(self, area: View, max_period: int) -> None:
        self._area, self._max_period, self._order = area, max_period, itertools.count()
        self._heap: list[tuple[float, float, int, Cell]] = []
        self.diving = False

    def put(self, cell: Cell) -> None:
        if cell.verdict != "empty" and cell.period <= self._max_period:
            head_start = GREED * (cell.level - cell.blind) + BLIND_GREED * cell.blind if self.diving else 0
            off_center = log_size(ROUGH.hypot(cell.area.re - self._area.re, cell.area.im - self._area.im))
            heapq.heappush(self._heap, (math.log2(cell.period) - head_start, off_center, next(self._order), cell))

    def take(self) -> Cell | None:
        return heapq.heappop(self._heap)[-1] if self._heap else None

    def dive(self) -> None:
        waiting, self._heap, self.diving = self._heap, [], True
        for *_, cell in waiting:
            self.put(cell)


def find(area: View, program: Program, max_period: int) -> Work[Nucleus | None]:
    """A true copy of the set whose nucleus is in `area`, which is the rectangle as one pixel."""
    whole_set = Nucleus(len(program.steps), mpq(0), mpq(0), 0)
    if _holds(area, whole_set.re, whole_set.im) and whole_set.period <= max_period:
        return whole_set
    passed_over = [whole_set]  # discs, and nuclei outside the rectangle
    interior = Interior(program.power)
    queue, effort, divisions = _Queue(area, max_period), 0, 0
    queue.put(Cell(area, program))
    while cell := queue.take():
        yield 0
        if queue.diving and cell.seems_inside(interior):
            continue
        if cell.verdict == "open":
            effort += cell.advance(max_period) * (1 if program.plain else FOLDED_STEP) + STEPS_A_TURN
            if queue.diving and cell.period <= max_period and (found := (yield from _copy_in(cell, area, passed_over))):
                return found
            queue.put(cell)
            continue
        if not queue.diving and (found := (yield from _copy_in(cell, area, passed_over))):
            return found
        divisions += 1
        if effort + CYCLE_STEP * interior.steps > BEFORE_GIVING_UP.effort and divisions > BEFORE_GIVING_UP.divisions:
            break
        if effort > BEFORE_DIVING.effort and divisions > BEFORE_DIVING.divisions and not queue.diving:
            queue.dive()
        for part in cell.parts(hasty=queue.diving):
            if not any(_inside(part, known) for known in passed_over):
                queue.put(part)
    return None


def _copy_in(cell: Cell, area: View, passed_over: list[Nucleus]) -> Work[Nucleus | None]:
    """Looks into the nucleus that the cell suspects. One that will not do joins those passed over."""
    if not _worth_refining(cell, area, passed_over):
        return None
    finest = min(log_size(area.spacing), cell.radius)
    if found := (yield from refine(cell.program, cell.period, cell.guess, cell.radius, finest)):
        if _holds(area, found.re, found.im) and (yield from is_a_copy(cell.program, found)):
            return found
        passed_over.append(found)
    return None


def _worth_refining(cell: Cell, area: View, known: list[Nucleus]) -> bool:
    if cell.verdict != "nucleus":
        return False
    re, im = cell.guess
    is_new = not any(each.period == cell.period and _gap(each, re, im) < cell.radius for each in known)
    return is_new and _holds(area, re, im, margin=mpq(1, 2 ** (cell.level // 2 + 1)))


def _inside(cell: Cell, known: Nucleus) -> bool:
    room = known.size - math.log2(known.stretch) + INTERIOR
    return bool(cell.radius < room and np.logaddexp2(_gap(known, cell.area.re, cell.area.im), cell.radius) < room)


def _gap(nucleus: Nucleus, re: mpq, im: mpq) -> float:
    return log_size(ROUGH.hypot(nucleus.re - re, nucleus.im - im))


def _holds(area: View, re: mpq, im: mpq, margin: mpq = EDGE) -> bool:
    across, up = area.basis.inverse.apply(re - area.re, im - area.im)
    return bool(max(abs(across) / area.pixel_width, abs(up) / area.pixel_height) <= mpq(1, 2) + margin)
