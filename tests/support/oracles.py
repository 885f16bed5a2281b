"""The picture's mathematics, written as plainly as can be: in NumPy for shallow views, in integers for any depth."""

import cmath
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq, mpz

from tests.support.orbits import integer_orbit

MOVES = (1, -1, 1j, -1j, 0.7 + 0.7j, -0.7 - 0.7j)  # in hundredths of a pixel


class Grid(NamedTuple):
    """The points of a region's pixels."""

    re: mpq
    im: mpq
    width: mpq  # of one pixel
    height: mpq
    rows: int
    columns: int
    turn: complex = 1
    mirror: bool = False
    stretch: float = 1
    stretch_turn: complex = 1

    @classmethod
    def of(cls, region, rows, columns):
        numbers = {name: mpq(str(value)) for name, value in region.items() if name != "mirror"}
        if "span" in region:
            pixel = numbers["span"] / rows
            turn, along = (cmath.exp(1j * math.radians(region.get(name, 0))) for name in ("rotation", "stretchAngle"))
            orientation = turn, region.get("mirror", False), region.get("stretch", 1), along
            return cls(numbers["re"], numbers["im"], pixel, pixel, rows, columns, *orientation)
        left, bottom, right, top = (numbers[name] for name in ("cx1", "cy1", "cx2", "cy2"))
        return cls(
            (left + right) / 2, (bottom + top) / 2, (right - left) / columns, (top - bottom) / rows, rows, columns
        )

    @property
    def spacing(self):
        return min(self.width, self.height) / mpq(max(self.stretch, 1 / self.stretch))

    def point(self, row, column):
        """The exact centre of a pixel, as its real and imaginary parts."""
        x = mpq(2 * column + 1 - self.columns, 2) * self.width
        y = mpq(self.rows - 1 - 2 * row, 2) * self.height * (-1 if self.mirror else 1)
        cos, sin = mpq(self.stretch_turn.real), mpq(self.stretch_turn.imag)
        along, across = (cos * x + sin * y) * mpq(self.stretch), (cos * y - sin * x) / mpq(self.stretch)
        x, y = cos * along - sin * across, sin * along + cos * across
        cos, sin = mpq(self.turn.real), mpq(self.turn.imag)
        return self.re + cos * x - sin * y, self.im + sin * x + cos * y

    def points(self):
        x = (np.arange(self.columns) + 0.5 - self.columns / 2) * float(self.width)
        y = (self.rows / 2 - 0.5 - np.arange(self.rows)) * float(self.height) * (-1 if self.mirror else 1)
        turned = (x + 1j * y[:, None]) / self.stretch_turn
        offsets = (turned.real * self.stretch + 1j * turned.imag / self.stretch) * self.stretch_turn
        return complex(float(self.re), float(self.im)) + self.turn * offsets


class Truth(NamedTuple):
    count: np.ndarray
    smooth: np.ndarray
    distance: np.ndarray
    steady: np.ndarray  # the pixels whose count survives a move of 1/100 pixel; only they need match
    smooth_slack: np.ndarray  # how far such a move shifts the smooth value


def _iterate(points, limit, radius, power, julia):
    z, derivative = points.copy(), np.ones_like(points)
    constant = points if julia is None else np.full_like(points, julia)
    count = np.zeros(points.shape, np.int64)
    with np.errstate(all="ignore"):
        for _ in range(limit):
            if not (live := np.abs(z) < radius).any():
                break
            derivative[live] = power * z[live] ** (power - 1) * derivative[live] + (julia is None)
            z[live] = z[live] ** power + constant[live]
            count += live
        escaped, size = count < limit, np.abs(z)
        smooth = count + 1 - np.log(np.log(size) / math.log(radius)) / math.log(power)
        return count, np.where(escaped, smooth, np.inf), np.where(escaped, size * np.log(size) / abs(derivative), 0)


def shallow_truth(region, rows, columns, limit, radius=256.0, power=2, julia=None):
    """Every pixel's values in doubles, which serve down to a span of about 1e-9."""
    grid = Grid.of(region, rows, columns)
    moves = np.array([0, *MOVES])[:, None, None] * float(grid.spacing) / 100
    count, smooth, distance = _iterate(grid.points() + moves, limit, radius, power, julia)
    finite = np.nan_to_num(smooth, posinf=0)
    slack = np.abs(finite - finite[0]).max(axis=0)
    return Truth(count[0], smooth[0], distance[0] / float(grid.spacing), (count == count[0]).all(axis=0), slack)


def exact_count(re, im, limit, bits, radius=256, power=2, julia=None):
    """One point's count, in fixed-point integers of so many bits. `julia` is a pair of rationals."""
    bound = mpz(mpq(radius) ** 2 * 4**bits)
    for count, (x, y) in zip(range(limit), integer_orbit((re, im), julia or (re, im), power, bits), strict=False):
        if x * x + y * y >= bound:
            return count
    return limit


def steady_count(grid, row, column, limit, radius=256, power=2, julia=None):
    """A pixel's count at any depth, or None if a move of 1/100 pixel changes it."""
    depth = max(0, grid.spacing.denominator.bit_length() - grid.spacing.numerator.bit_length())
    bits = depth * (power if julia else 1) + 96
    re, im = grid.point(row, column)
    step = grid.spacing / 100
    counts = {
        exact_count(re + step * mpq(move.real), im + step * mpq(move.imag), limit, bits, radius, power, julia)
        for move in map(complex, (0, *MOVES[:4]))
    }
    return counts.pop() if len(counts) == 1 else None


def tile_region(z, x, y):
    """The square of a tile, as a region with every digit."""
    side = Fraction(4, 2**z)
    parts = {"re": -2 + (x + Fraction(1, 2)) * side, "im": 2 - (y + Fraction(1, 2)) * side, "span": side}
    return {name: f"{mpz(int(value * 10**z))}e-{z}" for name, value in parts.items()}
