"""Fixed-point numbers as the kernels hold them. kernels/limbs_vector.h describes their form."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpz
from numpy.typing import NDArray

BLOCK = 8  # limbs come in multiples of this
SPARE_BITS = 4  # by which every value and product must stay below the base, to fit the first limb


class Limbs(NamedTuple):
    length: int
    bits: int  # in each

    @property
    def precision(self) -> int:
        """The bits after the point that a product gets right, but for a few. The last limb lacks its carries."""
        return (self.length - 2) * self.bits - 1

    def split(self, numbers: Sequence[mpfr]) -> NDArray[np.int64]:
        """A row for each number."""
        fraction, half = (self.length - 1) * self.bits, 1 << (self.bits - 1)
        raised = _halves(self) + (mpz(1) << self.length * self.bits)  # so no limb is negative, and none is left out
        exact = gmpy2.context(precision=self.length * self.bits)
        wholes = [mpz(exact.mul_2exp(number, fraction)) + raised for number in numbers]
        rows = [list(map(int, gmpy2.unpack(whole, self.bits)[-2::-1])) for whole in wholes]
        return np.array(rows, np.int64) - half

    def joined(self, limbs: NDArray[np.int64]) -> mpfr:
        """Since limbs may pass half the base, the odd and the even ones are packed apart."""
        raised = (limbs[::-1] + (1 << self.bits)).tolist()
        whole = gmpy2.pack(raised[::2], 2 * self.bits) + (gmpy2.pack(raised[1::2], 2 * self.bits) << self.bits)
        exact = gmpy2.context(precision=self.length * self.bits + 1)
        return exact.div_2exp(mpfr(whole - 2 * _halves(self), exact.precision), (self.length - 1) * self.bits)


@lru_cache(maxsize=256)
def limbs_of(length: int, in_doubles: bool) -> Limbs:
    """With as many bits as the sum of a column allows."""
    doublings = (length - 1).bit_length()
    return Limbs(length, 51 - doublings if in_doubles else min((62 - doublings) // 2, 27))


@lru_cache(maxsize=256)
def limbs_for(precision: int, in_doubles: bool) -> Limbs:
    length = max(precision // limbs_of(BLOCK, in_doubles).bits // BLOCK, 1) * BLOCK
    while limbs_of(length, in_doubles).precision < precision:
        length += BLOCK
    return limbs_of(length, in_doubles)


@lru_cache(maxsize=256)
def _halves(limbs: Limbs) -> mpz:
    """Half the base in every limb."""
    return gmpy2.pack([1 << (limbs.bits - 1)] * limbs.length, limbs.bits)
