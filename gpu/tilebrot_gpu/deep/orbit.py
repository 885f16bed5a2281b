"""A reference orbit as the rest of the renderer sees it: rounded to doubles, with exponents of its own."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# "periodic": no pixel that the orbit serves loses anything by rebasing at its last value. That value is usually very
#     near 0, but need not be: the pixels may have spread as wide as it is, or all have fallen into a cycle.
# "escaped": the last value, and no other, is at least ESCAPED in size.
# "capped": the orbit goes on, but no pixel within its reach gets past the last value.
Ending = Literal["periodic", "escaped", "capped"]

ESCAPED = 2.0**24  # well past any escape radius; the last value may be this to the formula's power

# An orbit serves a view only if no pixel is further than this many pixel spacings from the orbit's point.
# Rounding errors are relative to that distance, so it spends this much of the kernel's mantissa.
FARTHEST_PIXELS = 2**18


class Orbit(NamedTuple):
    """Z[n] is `mantissas[n] * 2 ** exponents[n]`, and Z[n + 1] is `Z[n] ** power + C`.

    The exponent is 0 unless |Z[n]| is below 2 ** -60; then the mantissa's larger part is from 0.5 to 1, or both are 0.
    Z[0] is 0, except in the orbit that a Julia job starts on.
    """

    mantissas: NDArray[np.complex128]
    exponents: NDArray[np.int32]
    ending: Ending
    power: int
    julia: bool  # pixels share C, and differ in where they start

    @property
    def steps(self) -> int:
        return len(self.mantissas) - 1
