"""A reference orbit as the rest of the renderer sees it: rounded to doubles, with exponents of its own.

A plain power's orbit is an array of POINT. Any other formula's has a row of PART for each value: its x and y, and then
the argument of each fold in the step from it. Z[0] is 0, except in the orbit that a Julia job starts on.
"""

from collections.abc import Generator
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.structs import Struct

T = TypeVar("T")
# Work yields its progress, from 0 to 1, every few milliseconds. It can be closed, or left to wait its turn, there.
Work = Generator[float, None, T]


class Waiting(float):
    """Progress that can go no further until other work has, so its next turn need not come at once."""


# "capped": the orbit goes on, but no pixel within its reach gets past the last value.
# "periodic": no pixel that the orbit serves loses anything by rebasing at its last value. That value is usually very
#     near 0, but need not be: the pixels may have spread as wide as it is, or all have fallen into a cycle.
# "escaped": the last value, and no other, is at least ESCAPED in size.
Ending = Literal["capped", "periodic", "escaped"]

ESCAPED_OCTAVE = 24
ESCAPED = 2.0**ESCAPED_OCTAVE  # well past any escape radius; the last value may be this to the formula's power

# An orbit is shared with a view only if no pixel is further than this many pixels from the orbit's point; see
# `Need.range`. Rounding errors are relative to that distance, so it spends this much of the kernel's mantissa.
FARTHEST_PIXELS = 2**18

ORDER = 6  # of a skip's polynomial
TINIEST = -(2**24)  # zero counts as 2 ** TINIEST, which no picture can tell from it; a few such exponents fit an int32
WIDEST = 30  # a point is kept with an exponent if it is this many octaves from 1, so that floats can hold its square


def _with_complexes(struct: Struct) -> np.dtype[np.void]:
    """Where the kernels have a pair of reals."""
    members = [(name, struct.dtype[name]) for name in struct.dtype.names or ()]
    pairs = {name for name, member in members if member.base.char == "d" and member.shape[-1:] == (2,)}
    return np.dtype([(name, "c16", member.shape[:-1]) if name in pairs else (name, member) for name, member in members])


PART = Struct("orbit.h", "Part").dtype
POINT = _with_complexes(Struct("skip.h", "Point"))
SKIP = _with_complexes(Struct("skip.h", "Skip", ORDER=ORDER))


class Orbit(NamedTuple):
    """A plain power's, ready for its skips."""

    points: NDArray[np.void]  # with one to spare, which closes the last range of skips
    bounded: int  # the steps that it takes before it is sure to escape
    capped: bool
    power: int
