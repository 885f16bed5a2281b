"""The formulas that Kalles Fraktaler numbers by `FractalType`."""

from collections.abc import Sequence
from typing import NamedTuple

from tilebrot_gpu.formulas.program import LEAST_DEGREE, MOST_DEGREE, Program
from tilebrot_service.locations.formulas import Formula, another_formula, one_step


class FractalType(NamedTuple):
    words: str
    powers: Sequence[int]  # of its `pow`; where there is one, the file's `Power` does not count


def _mothbrot(plain: int, folded: int) -> FractalType:
    """z^plain times a power of the folded z."""
    words = ["absx absy", *["pow"] * (folded > 1), *["mul"] * plain]
    return FractalType(" ".join(words), [max(folded, 2)])


_TO_5 = range(2, 6)
_FIRST_MOTHBROT = 54
_MOTHBROTS = [_mothbrot(plain, degree - plain) for degree in range(2, 7) for plain in range(1, degree)]

TYPES = {
    0: FractalType("pow", range(LEAST_DEGREE, MOST_DEGREE + 1)),
    1: FractalType("absx absy pow", _TO_5),
    2: FractalType("pow absx absy", _TO_5),
    3: FractalType("pow absx", _TO_5),
    4: FractalType("negy pow", _TO_5),
    5: FractalType("negy pow absx", [2]),
    6: FractalType("absx negy pow", [2]),
    7: FractalType("absy negy pow", [2]),
    8: FractalType("absx negy pow absx", [2]),
    9: FractalType("absy negy pow absx", [2]),
    10: FractalType("absx pow absy negy", [3]),
    11: FractalType("absx pow", [3]),
    12: FractalType("absy pow", [3]),
    13: FractalType("pow absy", [3]),
    15: FractalType("absy pow", [4]),
    16: FractalType("absx pow", [4]),
    17: FractalType("absx negy pow", [4]),
    18: FractalType("absy pow absx", [4]),
    19: FractalType("absx pow absx", [4]),
    20: FractalType("absx negy pow absx", [4]),
    21: FractalType("pow absy", [4]),
    22: FractalType("negy pow absx", [4]),
    23: FractalType("sqr absx negy sqr", [2]),
    24: FractalType("sqr absx sqr", [2]),
    25: FractalType("sqr absx negy sqr absx", [2]),
    26: FractalType("sqr absx sqr absx", [2]),
    27: FractalType("absx pow", [5]),
    28: FractalType("absx negy pow", [5]),
    29: FractalType("negy pow absx", [5]),
    30: FractalType("absx pow absy negy", [5]),
    33: _mothbrot(2, 2),
    34: FractalType("absy sqr absx sqr", [2]),
    35: FractalType("absx sqr absx negy sqr", [2]),
    36: FractalType("absx sqr absx sqr", [2]),
    37: FractalType("absy sqr absx sqr absx", [2]),
    38: FractalType("absx sqr absx negy sqr absx", [2]),
    39: FractalType("absx sqr absx sqr absx", [2]),
    40: _mothbrot(3, 3),
    51: FractalType("sqr store absx absy mul", [2]),
    **dict(enumerate(_MOTHBROTS, _FIRST_MOTHBROT)),
}
_CUBIC_MANDELBAR, _QUADRATIC_BUFFALO = (4, 3), (2, 2)
_HIGHEST_PLAIN_POWER = 10  # that every release of the program has

# Those that need sums, parameters, or more than folds and products.
_LACKING = {
    **dict.fromkeys((14, 31, 84, 85, 86, 87, 88, 89), "Quasi Perpendicular"),
    **dict.fromkeys((32, 90), "Quasi Heart"),
    41: "HPDZ Buffalo",
    **dict.fromkeys(range(42, 51), "TheRedshiftRider"),
    **dict.fromkeys((52, 53, 69, 70), "General Quadratic"),
    71: "Omnibrot",
    **dict.fromkeys((72, 73), "Hidden Mandelbrot"),
    74: "Polarbrot",
    **dict.fromkeys(range(75, 80), "Mandelbrot Variation"),
    **dict.fromkeys(range(80, 84), "Simon 0139-C"),
    91: "Separated Perpendicular",
    92: "Exponential Mandelbrot",
    93: "Cosbrot",
    94: "Sinbrot",
    95: "Talis",
    96: "Newton Mandelbrot",
    **dict.fromkeys(range(97, 103), "Nova"),
}


def formula_of(kind: int, power: int, old: bool = False) -> Formula:
    """An `old` file is from before version 2.15.1."""
    if kind not in TYPES:
        raise another_formula(f"{_LACKING[kind]} (FractalType {kind})" if kind in _LACKING else f"FractalType {kind}")
    words, powers = TYPES[kind]
    if len(powers) == 1:
        return one_step(words, powers[0])
    if power not in powers:
        raise another_formula(f"FractalType {kind} at power {power}")
    if (kind, power) == _CUBIC_MANDELBAR:  # it is the negative of the cubic tricorn
        return one_step("negx pow", power)
    if (kind, power) == _QUADRATIC_BUFFALO and old:
        return one_step(f"{words} negy", power)
    return one_step(words, power)


def type_of(program: Program) -> int | None:
    """The type that is this program when `Power` is its degree."""
    for kind, (_, powers) in TYPES.items():
        possible = len(powers) == 1 or program.power in powers
        if possible and program.power <= _HIGHEST_PLAIN_POWER and formula_of(kind, program.power).program == program:
            return kind
    return None
