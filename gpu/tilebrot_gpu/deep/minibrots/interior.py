"""Tells how deep inside the set a point lies, from the cycle that attracts it. For plain powers.

By a neck an orbit takes millions of steps to fall into its cycle, but Newton's method finds that cycle at once.
"""

import math

import gmpy2
from gmpy2 import mpc

from tilebrot_gpu.deep.need import log_size

LONGEST_CYCLE, MOST_CYCLES = 256, 4
MOST_REFINEMENTS = 32
BITS, FINEST = 160, -96  # they serve cells down to 2 ** FINEST. Finer ones lie by longer cycles
FOUND = 2.0**-24  # a step this short, against the bend of the cycle's map, ends the refining
WEAKEST_PULL = 1 / 2  # a cycle whose multiplier is smaller has its nucleus near, and that may be wanted


class Interior:
    """It remembers the cycles that it has met, since a view has few large parts and each has one cycle."""

    def __init__(self, power: int) -> None:
        self._power = power
        self._cycles: dict[int, mpc] = {}  # a point of each, by its period
        self.steps = 0  # of all its work so far

    def depth(self, c: mpc, late: mpc | None = None) -> float:
        """log2 of the rough distance from c to the boundary, or -inf if that is not known.

        With a `late` value of c's orbit, it also looks for a cycle that it has not met.
        """
        with gmpy2.context(precision=BITS):
            guesses = list(self._cycles.items())
            if late is not None:
                lap = _nearest_return(self._power, c, late)
                guesses += [(period, late) for period in range(1, lap + 1) if not lap % period]
            return next((depth for guess in guesses if (depth := self._depth_by(c, *guess)) > -math.inf), -math.inf)

    def _depth_by(self, c: mpc, period: int, z: mpc) -> float:
        for _ in range(MOST_REFINEMENTS):
            end, by_z, by_c, by_zz, by_zc = _lap(self._power, c, z, period)
            self.steps += period
            z -= (step := (end - z) / (by_z - 1))
            if not abs(z) <= 2:
                return -math.inf
            if abs(step * by_zz) < FOUND * abs(1 - gmpy2.norm(by_z)):
                break
        else:
            return -math.inf
        if not WEAKEST_PULL < abs(by_z) < 1:
            return -math.inf
        if period in self._cycles or len(self._cycles) < MOST_CYCLES:
            self._cycles[period] = z
        # The boundary is where the multiplier, `by_z`, has come to a length of 1.
        return log_size(1 - abs(by_z)) - log_size(by_zc + by_zz * by_c / (1 - by_z))


def _nearest_return(power: int, c: mpc, start: mpc) -> int:
    gaps: list[float] = []
    z = start
    while len(gaps) < LONGEST_CYCLE and abs(z) <= 2:
        z = z**power + c
        gaps.append(gmpy2.norm(z - start))
    return 1 + gaps.index(min(gaps)) if gaps else 1


def _lap(power: int, c: mpc, z: mpc, steps: int) -> tuple[mpc, mpc, mpc, mpc, mpc]:
    """Where z comes to, and the first and second derivatives of that."""
    by_z, by_c, by_zz, by_zc = mpc(1), mpc(0), mpc(0), mpc(0)
    for _ in range(steps):
        low = z ** (power - 2)
        slope, bend = power * low * z, power * (power - 1) * low * by_z
        by_zz, by_zc = slope * by_zz + bend * by_z, slope * by_zc + bend * by_c
        z, by_z, by_c = low * z * z + c, slope * by_z, slope * by_c + 1
    return z, by_z, by_c, by_zz, by_zc
