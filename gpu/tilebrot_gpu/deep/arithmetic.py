"""The inner loops of an orbit in high precision."""

from collections.abc import Callable

import gmpy2
import numpy as np
from gmpy2 import mpc, mpz
from numpy.typing import NDArray

from tilebrot_gpu.deep.orbit import ESCAPED

FIXED_POINT_BITS = 3500  # up to here integers are quicker; beyond, MPFR gains more by multiplying only the high half
HEAD_BITS = 126  # of a fixed-point number go into its double, which leaves 53 in the least that need no exponent


def seconds_a_step(power: int, precision: int) -> float:
    """Roughly."""
    seconds: float = 1e-6 * (0.8 + (precision / 1700) ** 1.6) * (power.bit_length() + power.bit_count() - 2)
    return seconds


def iterate(z: mpc, c: mpc, power: int, precision: int, count: int, least: float) -> tuple[NDArray[np.complex128], mpc]:
    """z and `count` values after it as doubles, and the last of them in full.

    It stops early at a value that has escaped or is below `least`, whose double may then be inexact.
    """
    with gmpy2.context(precision=precision):
        if power == 2 and HEAD_BITS <= precision <= FIXED_POINT_BITS:
            return _square_in_fixed_point(z, c, precision, count, least)
        raised, c, values = _raising(power), +c, [complex(z)]
        for _ in range(count):
            z = raised(z) + c
            values.append(value := complex(z))
            if not least < abs(value) < ESCAPED:
                break
    return np.array(values), z


def _square_in_fixed_point(z: mpc, c: mpc, bits: int, count: int, least: float) -> tuple[NDArray[np.complex128], mpc]:
    x, y, a, b = (mpz(gmpy2.mul_2exp(part, bits)) for part in (z.real, z.imag, c.real, c.imag))
    half, tail, unit = bits - 1, bits - HEAD_BITS, 2.0**HEAD_BITS
    low, high = (least * unit) ** 2, (ESCAPED * unit) ** 2
    parts = [float(z.real) * unit, float(z.imag) * unit]
    for _ in range(count):
        x, y = ((x + y) * (x - y) >> bits) + a, (x * y >> half) + b
        parts.append(re := float(x >> tail))
        parts.append(im := float(y >> tail))
        if not low < re * re + im * im < high:
            break
    return (np.array(parts, np.float64) / unit).view(np.complex128), gmpy2.div_2exp(mpc(x, y), bits)


def _raising(power: int) -> Callable[[mpc], mpc]:
    """z ** power by squaring, which is quicker than mpc's correctly rounded power."""
    if power == 2:
        square: Callable[[mpc], mpc] = gmpy2.square
        return square
    if power % 2:
        lower = _raising(power - 1)
        return lambda z: lower(z) * z
    root = _raising(power // 2)
    return lambda z: gmpy2.square(root(z))
