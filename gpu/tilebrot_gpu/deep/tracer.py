"""Iterates one point in high precision, a stretch at a time, and follows its derivatives in doubles.

A rounding error in Z[n] does what moving the point by that error over dZ[n]/dC would. So as the derivative grows, the
same accuracy takes fewer bits, and a deep orbit costs about half of what it would at one precision throughout.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import gmpy2
import numpy as np
from gmpy2 import mpc
from numpy.typing import NDArray

from tilebrot_gpu.deep import arithmetic
from tilebrot_gpu.deep.need import Family, log_size
from tilebrot_gpu.deep.orbit import ESCAPED

Complexes = NDArray[np.complex128]
Reals = NDArray[np.float64]

GUARD_BITS = 40  # the errors of 2 ** 31 steps add up to under 1/100 pixel
SLACK_BITS = 32  # times the power: how far the derivative may fall within a stretch, or else it is done again
CHEAP_BITS = 512  # fewer save next to nothing, since the interpreter costs more than the arithmetic
TINY = 2.0**-60  # smaller values get an exponent of their own
ZERO = -(2**22)  # the logarithm of 0, and of all that is smaller than any picture can show
STRETCH_SECONDS = 0.004

# An orbit that has shrunk its neighbourhood this much has fallen into a cycle. The slowest channel that 2 ** 31 steps
# can pass shrinks it by 2 ** -62.
ATTRACTED = -100


class Stretch(NamedTuple):
    """Successive values of an orbit. The real arrays hold base-2 logarithms of magnitudes."""

    first: int  # the index of the first value
    mantissas: Complexes
    exponents: NDArray[np.int32]
    size: Reals  # of Z
    gain: Reals  # of the derivative by the first value, Z[1] in an orbit of 0
    next_gain: Reals  # the same, one step on
    slope: Reals  # of the derivative by the point

    @property
    def escaped(self) -> bool:
        return bool(self.size[-1] >= math.log2(ESCAPED))


@dataclass(slots=True)
class Tracer:
    family: Family
    constant: mpc
    bits: int  # needed where the derivative is 1
    attracted: float  # the gain below which the orbit has fallen into a cycle
    index: int  # of z, the first value that no stretch has held yet
    z: mpc
    # The derivative by the first value is `2 ** gain * turn`. That by the point is `lag` times as much.
    gain: float = 0.0
    turn: complex = 1
    lag: complex = 1

    @classmethod
    def start(cls, family: Family, point: mpc, spacing: float) -> Self:
        """An orbit that is right for a point well within `2 ** spacing` of this one. Z[0] = 0 is left out."""
        # A Julia set's pixel may pass 0 at about its own size, which shrinks it to that size to the power.
        attracted = ATTRACTED + (0 if family.of_zero else min(spacing, 0) * (family.power - 1))
        bits = math.ceil(GUARD_BITS - min(spacing, 0))
        constant = point if family.julia is None else mpc(*family.julia, bits - int(attracted) + 64)
        bits += math.ceil(max(1, log_size(point), log_size(constant)))
        return cls(family, constant, bits, attracted, int(family.of_zero), constant if family.of_zero else point)

    @property
    def slope(self) -> float:
        return self.gain + math.log2(abs(self.lag)) if self.lag else -math.inf

    def advance(self, last: int) -> Stretch:
        """At least one more value, and none past index `last` or past an escape."""
        power, slack = self.family.power, SLACK_BITS * self.family.power
        size = log_size(self.z)
        lowest = self.slope + min(math.log2(power) + (power - 1) * size, 0) - slack
        floor = self.attracted if self.family.julia else -SLACK_BITS  # each step adds 1 to the derivative by C
        precision = max(self.bits - int(max(lowest, floor)), min(self.bits, CHEAP_BITS) + slack)
        precision += -(precision + 24) % 64  # MPC adds a few bits of its own, which should not cost another word
        count = math.ceil(STRETCH_SECONDS / arithmetic.seconds_a_step(power, precision))
        count = 1 if size >= math.log2(ESCAPED) else min(count, last + 1 - self.index, 256 + self.index // 2)
        least = max(2 ** (-slack / (power - 1)), TINY)
        while True:
            values, z = arithmetic.iterate(self.z, self.constant, power, precision, count, least)
            values, exponents = values[:-1], np.zeros(len(values) - 1, np.int32)
            values[0], exponents[0] = _extended(self.z)
            sizes, gain, turn, lag = self._derivatives(values, exponents)
            with np.errstate(divide="ignore"):
                slope = gain + np.log2(np.abs(lag))
            too_coarse = np.maximum(slope[2:], self.attracted) < self.bits - precision
            if not too_coarse.any():
                break
            count = int(too_coarse.argmax()) + 1
        first, self.index, self.z = self.index, self.index + len(values), z
        self.gain, self.turn, self.lag = float(gain[-1]), turn / abs(turn), complex(lag[-1])
        return Stretch(first, values, exponents, sizes, gain[:-1], gain[1:], slope[:-1])

    def _derivatives(self, values: Complexes, exponents: NDArray[np.int32]) -> tuple[Reals, Reals, complex, Complexes]:
        """The sizes of the values, `gain` and `lag` at each and after the last, and the final `turn`.

        The recurrence for a derivative is linear, so it comes down to running products and sums.
        """
        power, lengths = self.family.power, np.abs(values)
        sizes = np.log2(lengths, out=np.full(len(values), float(ZERO)), where=lengths > 0)
        sizes += exponents
        turns = values * (1 / np.maximum(lengths, TINY / 2)) + (lengths == 0)
        turn = self.turn * np.cumprod(turns if power == 2 else turns ** (power - 1))
        gain = np.cumsum(np.concatenate(([self.gain], sizes * (power - 1) + math.log2(power))))
        lag = np.full(len(gain), self.lag, np.complex128)
        if self.family.julia is None and gain.min() < 200:
            lag[1:] += np.cumsum(turn.conj() * np.exp2(np.clip(-gain[1:], -200, 200)))
        return sizes, gain, complex(turn[-1]), lag


def _extended(z: mpc) -> tuple[complex, int]:
    """As a mantissa and an exponent, which is 0 unless z is tiny."""
    if abs(complex(z)) >= TINY:
        return complex(z), 0
    exponent = max((gmpy2.get_exp(part) for part in (z.real, z.imag) if part), default=ZERO)
    return (complex(gmpy2.mul_2exp(z, -exponent)), exponent) if exponent > ZERO else (0, 0)
