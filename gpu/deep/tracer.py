"""Iterates one point in high precision, a stretch at a time, and follows its derivatives in doubles.

A rounding error in Z[n] does what moving the point by that error over dZ[n]/dC would. So as the derivative grows, the
same accuracy takes fewer bits, and a deep orbit costs about half of what it would at one precision throughout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import gmpy2
import numpy as np
from gmpy2 import mpc
from numpy.typing import NDArray

from gpu.deep.need import Family, log_size
from gpu.deep.orbit import ESCAPED

Complexes = NDArray[np.complex128]
Reals = NDArray[np.float64]

GUARD_BITS = 40  # the errors of 2 ** 31 steps add up to under 1/100 pixel
SLACK_BITS = 64  # how far the derivative may fall within a stretch before the rest of it must be done again
SHORT_BITS = 1000  # up to here, mpc multiplies faster than it squares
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
    heading: Complexes  # the direction of that derivative
    last: mpc  # the last value, in full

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
        constant = point if family.julia is None else mpc(*family.julia, bits - int(attracted) + SLACK_BITS)
        bits += math.ceil(max(1, log_size(point), log_size(constant)))
        return cls(family, constant, bits, attracted, int(family.of_zero), constant if family.of_zero else point)

    def advance(self, last: int) -> Stretch:
        """At least one more value, and none past index `last` or past an escape."""
        power = self.family.power
        next_gain = self.gain + math.log2(power) + (power - 1) * log_size(self.z)
        slope = min(self.gain, next_gain) + math.log2(abs(self.lag) or 1)
        if self.family.julia is None:
            slope = max(slope, 0)
        precision = max(self.bits - int(max(slope, self.attracted)), 0) + SLACK_BITS
        precision += -precision % 64
        seconds_a_step = 1e-6 * (1 + (precision / 1500) ** 1.6) * (power - 1).bit_length()
        count = min(last + 1 - self.index, 256 + self.index // 2, math.ceil(STRETCH_SECONDS / seconds_a_step))
        with gmpy2.context(precision=precision):
            points, values = _iterate(self.z, +self.constant, power, count)
        with np.errstate(all="ignore"):  # values past an escape overflow, and are dropped
            return self._accept(points, values, self.bits - precision)

    def _accept(self, points: list[mpc], values: Complexes, least_slope: float) -> Stretch:
        """Keeps the points up to an escape, or up to where the derivative fell too low for their precision."""
        power = self.family.power
        escaped = ~(np.abs(values[:-1]) < ESCAPED)
        if escaped.any():
            values = values[: escaped.argmax() + 2]
        exponents = _rescue_tiny(points, values)
        lengths = np.abs(values)
        size = np.maximum(np.log2(lengths) + exponents, ZERO)
        turns = np.where(lengths > 0, values * (1 / lengths), 1)[:-1]
        turn = np.cumprod(np.concatenate(([self.turn], turns if power == 2 else turns ** (power - 1))))
        gain = np.cumsum(np.concatenate(([self.gain], size[:-1] * (power - 1) + math.log2(power))))
        lag = np.full(len(gain), self.lag, np.complex128)
        if self.family.julia is None:  # each step adds C afresh, so 1 to the derivative
            lag[1:] += np.cumsum(turn[1:].conj() * np.exp2(np.clip(-gain[1:], -200, 200)))
        slope = gain + np.log2(np.abs(lag))

        coarse = np.maximum(slope[2:], self.attracted) < least_slope
        kept = int(coarse.argmax()) + 1 if coarse.any() else len(values) - 1
        first, self.index, self.z = self.index, self.index + kept, points[kept]
        self.gain, self.turn, self.lag = float(gain[kept]), complex(np.sign(turn[kept])), complex(lag[kept])
        arrays = values, exponents, size, gain, gain[1:], slope, turn * lag
        return Stretch(first, *(array[:kept] for array in arrays), points[kept - 1])  # type: ignore[arg-type, call-arg]


def _iterate(z: mpc, c: mpc, power: int, count: int) -> tuple[list[mpc], Complexes]:
    """z and up to `count` values after it, in full and as doubles."""
    short = c.precision[0] <= SHORT_BITS
    if short and power == 2:  # the interpreter costs more than the arithmetic here, so nothing is checked
        points = [z] + [z := z * z + c for _ in range(count)]
        return points, np.fromiter(map(complex, points), np.complex128, count + 1)
    raised = _raising(power, (lambda z: z * z) if short else gmpy2.square)
    too_near = 2 ** (-SLACK_BITS / (power - 1))
    points, values = [z], [complex(z)]
    for _ in range(count):
        z = raised(z) + c
        points.append(z)
        values.append(value := complex(z))
        if not too_near < abs(value) < ESCAPED:
            break
    return points, np.array(values)


def _raising(power: int, square: Callable[[mpc], mpc]) -> Callable[[mpc], mpc]:
    """z ** power by squaring, which is quicker than mpc's correctly rounded power."""
    if power == 2:
        return square
    if power % 2:
        lower = _raising(power - 1, square)
        return lambda z: lower(z) * z
    root = _raising(power // 2, square)
    return lambda z: square(root(z))


def _rescue_tiny(points: list[mpc], values: Complexes) -> NDArray[np.int32]:
    """Turns the tiny values into mantissas, and returns the exponents."""
    exponents = np.zeros(len(values), np.int32)
    for index in np.flatnonzero(np.abs(values) < TINY):
        z = points[index]
        exponent = max((gmpy2.get_exp(part) for part in (z.real, z.imag) if part), default=ZERO)
        if exponent > ZERO:
            values[index], exponents[index] = complex(gmpy2.mul_2exp(z, -exponent)), exponent
    return exponents
