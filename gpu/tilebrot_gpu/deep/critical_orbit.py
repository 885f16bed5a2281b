"""A trial of a Julia set's orbit of 0, in doubles. Every orbit that loses detail follows that one for a while."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.job import Formula
from tilebrot_gpu.turns import Pausable

TRIAL_STEPS = 8192
STEPS_BETWEEN_PAUSES = 64
SETTLED = 1e-12  # no channel shrinks errors this much within the trial, so the orbit has fallen into a cycle
HOPELESS = 1e15  # magnified this much, a rounding decides where the orbit goes
SLOW_LAPS = 1e8  # an orbit that magnifies this much may have laps too long for the trial to see it slow down
SLOWING = 8  # a creeping orbit enlarges errors this many times less in the trial's second half than in its first


class CriticalOrbit(NamedTuple):
    """What the orbit does to roundings, its constant's too."""

    magnification: float  # the most by which it enlarges them, against the room that it has
    lag: float  # how many of them it takes to move its first step as far as they all do
    creeps: bool = False  # it is still in a slow channel when the trial ends, so both figures go on growing


def critical_orbit(formula: Formula, limit: int) -> Pausable[CriticalOrbit | None]:
    """None unless the formula is a Julia set's."""
    if formula.julia is None:
        return None
    trial = _trial(complex(*map(float, formula.julia)), formula.program, formula.escape_radius, min(limit, TRIAL_STEPS))
    for _ in trial.work:
        yield
    return trial.worst


class _Trial:
    """The tiles of one Julia set share it, even while it is under way."""

    def __init__(self, constant: complex, program: Program, radius: float, steps: int) -> None:
        self.work = self._trying(constant, program, radius, steps)

    def _trying(self, constant: complex, program: Program, radius: float, steps: int) -> Pausable[None]:
        """A hybrid has an orbit for each step at which it may pass 0."""
        worst = CriticalOrbit(1.0, 1.0)
        for phase in range(len(program.steps)):
            orbit = yield from _follow(constant, program, phase, radius, steps)
            worst = CriticalOrbit._make(map(max, worst, orbit))
        self.worst = worst


_trial = lru_cache(maxsize=256)(_Trial)


def _follow(constant: complex, program: Program, phase: int, radius: float, steps: int) -> Pausable[CriticalOrbit]:
    # `gain` enlarges an error in the first step, and `errors` sums what becomes of one in every step.
    z, gain, errors, most, lag = constant, 1.0, 1.0, 1.0, 1.0
    gains, plain = [], program.plain
    course = itertools.islice(itertools.cycle(zip(program.steps, program.degrees, strict=True)), phase, phase + steps)
    for _ in range(0, steps, STEPS_BETWEEN_PAUSES):
        # A batch may have thousands of constants, so this loop seldom calls a function.
        for words, degree in itertools.islice(course, STEPS_BETWEEN_PAUSES):
            size = abs(z)
            room = abs(size - radius) / radius  # on the radius itself, the least error changes the count
            if errors > most * room:
                most = max(most, errors / max(size, 1) / max(room, 1 / HOPELESS))
            if errors > lag:
                lag = max(lag, errors / max(gain, 1))
            if most >= HOPELESS:
                return CriticalOrbit(math.inf, lag)
            if size >= radius or gain < SETTLED:
                return CriticalOrbit(most, lag)
            gains.append(gain)
            slope = degree * size ** (degree - 1)  # folds and turns change no lengths
            gain, errors, z = gain * slope, errors * slope + 1, (z**degree if plain else evaluate(words, z)) + constant
        yield
    if steps < TRIAL_STEPS:  # no pixel goes further
        return CriticalOrbit(most, lag)
    slows = max(gains[steps // 2 :]) < max(gains[: steps // 2]) / SLOWING
    return CriticalOrbit(most, lag, slows or most > SLOW_LAPS)
