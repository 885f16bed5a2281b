"""Where plain arithmetic gives out, and a view needs a reference orbit."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.job import MAX_ITERATIONS, Formula
from tilebrot_gpu.view import View

# A step errs by a few units in the last place, which is as if c had moved that far. At these pixel spacings that is
# under a five-hundredth of a pixel. Tiles of 512 pixels come to the first at z = 33.
FINEST_IN_DOUBLES, FINEST_IN_PAIRS = 2.0**-40, 2.0**-33
ROUNDINGS_A_PIXEL = 2**13  # at those spacings
ALLOWANCE = 1 / 100  # of a pixel

# How far a picture may reach from its centre, in shorter sides of a pixel, with one reference. That may lie as far off
# again. Roundings of the differences then add up to under 1/100 pixel in a million steps.
WIDEST_IN_DOUBLES, WIDEST_IN_PAIRS = 2**34, 2**27

TRIAL_STEPS = 8192
SETTLED = 1e-12  # no channel shrinks errors this much within the trial, so the orbit has fallen into a cycle
HOPELESS = 1e15  # magnified this much, a rounding decides where the orbit goes
SLOW_LAPS = 1e8  # an orbit that magnifies this much may have laps too long for the trial to see it slow down
SIMPLE_DENOMINATOR = 2**10  # such a constant is on a cusp, as 0.25 and -0.75 are, or too far off it to creep


class _CriticalOrbit(NamedTuple):
    """What the orbit of 0 does to roundings, its constant's too. Every orbit that loses detail follows it a while."""

    magnification: float  # the most by which it enlarges them, against the room that it has
    lag: float  # how many of them it takes to move its first step as far as they all do
    creeps: bool = False  # it is still in a slow channel when the trial ends, so both figures go on growing


def widest_radius(pairs: bool) -> int:
    return WIDEST_IN_PAIRS if pairs else WIDEST_IN_DOUBLES


def needs_reference(
    view: View, rows: int, columns: int, formula: Formula, pairs: bool, limit: int = MAX_ITERATIONS
) -> bool:
    program = formula.program
    spacing, power = float(view.spacing), program.power
    finest = (FINEST_IN_PAIRS if pairs else FINEST_IN_DOUBLES) * power / 2
    if formula.julia is not None:
        # Here a rounding is no move of the pixel's constant, but one of its orbit.
        constant, steps = complex(*map(float, formula.julia)), min(limit, TRIAL_STEPS)
        critical = _worst_critical_orbit(constant, program, formula.escape_radius, steps)
        if critical.creeps and any(SIMPLE_DENOMINATOR % part.denominator for part in formula.julia):
            return True
        # Near 0 and its preimages, a step shrinks the allowance to its own size to the power. Above this spacing
        # roundings hide nothing even there, however much the orbit then enlarges them.
        always_safe = (finest / ROUNDINGS_A_PIXEL * critical.lag) ** (1 / power) / ALLOWANCE
        finest = min(finest * critical.magnification, always_safe)
    # Under a stretch, a point near 0 may be the sum of two offsets that are far out.
    a, b, c, d = view.basis.rounded
    right, up = float(view.pixel_width) * columns / 2, float(view.pixel_height) * rows / 2
    farthest_re = abs(float(view.re)) + abs(a) * right + abs(b) * up
    farthest_im = abs(float(view.im)) + abs(c) * right + abs(d) * up
    return spacing < finest * max(1, farthest_re / 4, farthest_im / 4)


@lru_cache(maxsize=256)
def _worst_critical_orbit(constant: complex, program: Program, radius: float, steps: int) -> _CriticalOrbit:
    """A hybrid has one for each step at which an orbit may pass 0."""
    orbits = [_critical_orbit(constant, program, phase, radius, steps) for phase in range(len(program.steps))]
    return _CriticalOrbit._make(map(max, zip(*orbits, strict=True)))


def _critical_orbit(constant: complex, program: Program, phase: int, radius: float, steps: int) -> _CriticalOrbit:
    # `gain` enlarges an error in the first step, and `errors` sums what becomes of one in every step.
    z, gain, errors, most, lag = constant, 1.0, 1.0, 1.0, 1.0
    gains, plain = [], program.plain
    turns = itertools.cycle(zip(program.steps, program.degrees, strict=True))
    # A batch may have thousands of constants, so this loop seldom calls max.
    for words, degree in itertools.islice(turns, phase, phase + steps):
        size = abs(z)
        room = abs(size - radius) / radius  # on the radius itself, the least error changes the count
        if errors > most * room:
            most = max(most, errors / max(size, 1) / max(room, 1 / HOPELESS))
        if errors > lag:
            lag = max(lag, errors / max(gain, 1))
        if most >= HOPELESS:
            return _CriticalOrbit(math.inf, lag)
        if size >= radius or gain < SETTLED:
            return _CriticalOrbit(most, lag)
        gains.append(gain)
        slope = degree * size ** (degree - 1)  # folds and turns change no lengths
        gain, errors, z = gain * slope, errors * slope + 1, (z**degree if plain else evaluate(words, z)) + constant
    if steps < TRIAL_STEPS:  # no pixel goes further
        return _CriticalOrbit(most, lag)
    return _CriticalOrbit(most, lag, max(gains[steps // 2 :]) < max(gains[: steps // 2]) / 8 or most > SLOW_LAPS)
