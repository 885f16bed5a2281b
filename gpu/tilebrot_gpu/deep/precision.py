"""Where plain arithmetic gives out, and a view needs a reference orbit."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View

# A step errs by a few units in the last place, which is as if c had moved that far. At these pixel spacings that is
# under a five-hundredth of a pixel. Tiles of 512 pixels come to the first at z = 33.
FINEST_IN_DOUBLES, FINEST_IN_PAIRS = 2.0**-40, 2.0**-33

TRIAL_STEPS = 8192


class _CriticalOrbit(NamedTuple):
    magnification: float  # the most by which it enlarges an error in its first step or in c
    creeps: bool  # it spends thousands of steps in a channel, where the rounding of c adds up


def needs_reference(view: View, rows: int, columns: int, formula: Formula, pairs: bool) -> bool:
    spacing, power = float(view.spacing), formula.program.power
    finest = (FINEST_IN_PAIRS if pairs else FINEST_IN_DOUBLES) * power / 2
    if formula.julia is not None:
        constant = complex(*map(float, formula.julia))
        critical = _critical_orbit(constant, power)
        if critical.creeps and tuple(map(float, map(np.float32, (constant.real, constant.imag)))) != formula.julia:
            return True
        # Near 0 and its preimages, a step shrinks a pixel to its own size to the power. Rounding hides that much
        # detail, and the orbit of 0 then enlarges the loss.
        finest = min(finest * critical.magnification, finest ** (1 / power))
    if spacing >= finest * 2**23:  # no point is that far out
        return False
    farthest = max(max(abs(view.re) + abs(re), abs(view.im) + abs(im)) for re, im in view.corners(rows, columns))
    return spacing < finest * max(1, float(farthest) / 4)


@lru_cache(maxsize=256)
def _critical_orbit(constant: complex, power: int) -> _CriticalOrbit:
    z, by_z, by_c, most = constant, 1.0, 1 + 0j, 1.0
    for _ in range(TRIAL_STEPS):
        if abs(z) > 2 or by_z < 1e-12 * most:  # it escapes, or has settled into a cycle
            return _CriticalOrbit(most, False)
        if most > 1e15:
            return _CriticalOrbit(math.inf, False)
        slope = power * z ** (power - 1)
        by_z, by_c, z = by_z * abs(slope), by_c * slope + 1, z**power + constant
        most = max(most, by_z, abs(by_c))
    return _CriticalOrbit(most, by_z < 1e-3)
