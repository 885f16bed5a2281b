"""The polynomials of skips, many at a time: each is a column of ORDER + 3 complex terms.

    f(x, y) = x * (1 + t[1] * x + t[2] * x ** 2 + ...) + y * (t[XY] * x + t[XXY] * x ** 2 + t[YY] * y)

Here x stands for a pixel's distance from the orbit and y for that of its constant. t[0] is 1.
"""

import math

import numpy as np
from numpy.typing import NDArray

Complexes = NDArray[np.complex128]
Reals = NDArray[np.float64]

ORDER = 6  # the highest power of x
XY, XXY, YY = range(ORDER, ORDER + 3)


def identity(count: int) -> Complexes:
    terms = np.zeros((ORDER + 3, count), np.complex128)
    terms[0] = 1
    return terms


def rescaled(terms: Complexes, x_factor: Complexes | Reals, y_factor: Complexes | Reals) -> Complexes:
    """f(a * x, a * b * y) / a, for the factors a and b."""
    factors = np.empty(terms.shape, np.result_type(x_factor, y_factor))
    factors[0] = 1
    for k in range(1, ORDER):
        np.multiply(factors[k - 1], x_factor, out=factors[k])
    factors[XY] = x_factor * y_factor
    factors[XXY], factors[YY] = factors[XY] * x_factor, factors[XY] * y_factor
    product: Complexes = terms * factors
    return product


def composed(outer: Complexes, inner: Complexes) -> Complexes:
    """outer(inner(x, y), y)"""
    result = _bent(list(outer[1:ORDER]), inner)
    result[XXY] += outer[XY] * inner[1]
    result[XY:] += outer[XY:]
    return result


def stepped(terms: Complexes, power: int, ratio: Complexes, drift: Complexes) -> Complexes:
    """After one more step of the formula, at a point Z of the orbit where a pixel lies at Z * (1 + ratio * f(x, y)).

    The step adds `drift * y`. That is moved back to the start, into x, and the mixed terms undo its bending there.
    """
    binomials = [ratio * ((power - 1) / 2)]
    for k in range(2, min(power, ORDER)):
        binomials.append(binomials[-1] * ratio * (math.comb(power, k + 1) / math.comb(power, k)))
    result = _bent(binomials, terms)
    bent_drift = drift * result[1]
    result[YY] -= drift * (result[XY] - bent_drift)
    result[XY] -= 2 * bent_drift
    result[XXY] -= 3 * drift * result[2]
    return result


def growth(terms: Complexes) -> Reals:
    """The least b for which no t[k] of the series in x is larger than b ** k."""
    with np.errstate(divide="ignore"):
        logarithms = np.log2(np.abs(terms[1:ORDER])) / np.arange(1, ORDER)[:, None]
    least: Reals = np.exp2(logarithms.max(axis=0))
    return least


def _bent(factors: list[Complexes], terms: Complexes) -> Complexes:
    """f + factors[0] * f ** 2 + factors[1] * f ** 3 + ..."""
    result, power = terms.copy(), terms
    for k, factor in enumerate(factors, 1):
        kept = ORDER - k
        product = power[:kept].copy()
        for j in range(1, kept):
            product[j:] += terms[j] * power[: kept - j]
        power = product
        result[k:ORDER] += factor * power
    result[XXY] += 2 * factors[0] * terms[XY]
    return result
