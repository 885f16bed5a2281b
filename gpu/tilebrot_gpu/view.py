"""Where a picture lies in the plane."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import gmpy2
from gmpy2 import mpfr, mpq, to_binary

MOST_STRETCH = 2048
STRETCHED_BITS = 128  # an error in an angle is magnified by the square of the stretch, and by the picture's size


class Basis(NamedTuple):
    """An exact 2 x 2 matrix: the offset of u rightward and v upward in a picture is `a u + b v + i (c u + d v)`."""

    a: mpq
    b: mpq
    c: mpq
    d: mpq

    def apply(self, u: mpq, v: mpq) -> tuple[mpq, mpq]:
        return self.a * u + self.b * v, self.c * u + self.d * v

    def after(self, first: "Basis") -> "Basis":
        (a, c), (b, d) = self.apply(first.a, first.c), self.apply(first.b, first.d)
        return Basis(a, b, c, d)

    @property
    def determinant(self) -> mpq:
        return self.a * self.d - self.b * self.c

    @property
    def inverse(self) -> "Basis":
        return Basis(*(part / self.determinant for part in (self.d, -self.b, -self.c, self.a)))

    @property
    def rounded(self) -> tuple[float, ...]:
        return (1.0, 0.0, 0.0, 1.0) if self is UPRIGHT else tuple(map(float, self))

    @property
    def scales(self) -> tuple[float, float]:
        """The least and the most by which it multiplies a length."""
        if self is UPRIGHT:
            return 1.0, 1.0
        a, b, c, d = self.rounded
        most = (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2
        least = abs(float(self.determinant)) / most
        return (1.0, 1.0) if abs(least - 1) + abs(most - 1) < 1e-14 else (least, most)  # a turn, but for rounding


UPRIGHT = Basis(mpq(1), mpq(0), mpq(0), mpq(1))


@lru_cache(maxsize=256)
def oriented(rotation: float = 0, mirror: bool = False, stretch: float = 1, stretch_angle: float = 0) -> Basis:
    """Mirrors, then stretches, then rotates. Angles are in degrees, anticlockwise."""
    basis = UPRIGHT._replace(d=mpq(-1)) if mirror else UPRIGHT
    if stretch != 1:
        along = mpq(repr(stretch))
        basis = _fine_turn(-stretch_angle).after(basis)
        basis = Basis(along, mpq(0), mpq(0), 1 / along).after(basis)
        return _fine_turn(rotation).after(_fine_turn(stretch_angle).after(basis))
    return _turn(rotation).after(basis) if rotation else basis


def _turn(degrees: float) -> Basis:
    quarters, rest = divmod(degrees, 90)  # so that right angles are exact
    turn = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest))) * 1j ** int(quarters % 4)
    return Basis(mpq(turn.real), mpq(-turn.imag), mpq(turn.imag), mpq(turn.real))


def _fine_turn(degrees: float) -> Basis:
    quarters, rest = divmod(mpq(repr(degrees)), 90)
    with gmpy2.context(precision=STRETCHED_BITS):
        sine, cosine = map(mpq, gmpy2.sin_cos(mpfr(rest) * gmpy2.const_pi() / 180))
    return _turn(90 * int(quarters % 4)).after(Basis(cosine, -sine, sine, cosine))


class View(NamedTuple):
    """The centre of a picture's valid area, the size of one pixel, and the basis that turns and stretches it."""

    re: mpq
    im: mpq
    pixel_width: mpq
    pixel_height: mpq
    basis: Basis = UPRIGHT

    @property
    def key(self) -> bytes:
        """The same for two views only if they are equal."""
        numbers = self[:-1] if self.basis is UPRIGHT or self.basis == UPRIGHT else (*self[:-1], *self.basis)
        return b"".join([b"%d:%s" % (len(part), part) for part in map(to_binary, numbers)])

    @property
    def spacing(self) -> mpq:
        """The shortest length in the plane that a move of one pixel can be."""
        side, (least, _) = min(self.pixel_width, self.pixel_height), self.basis.scales
        return side if least == 1 else side * mpq(least)

    @property
    def depth(self) -> int:
        """How many halvings of 1 make the spacing, give or take one."""
        spacing = self.spacing
        return int(spacing.denominator.bit_length() - spacing.numerator.bit_length())

    def offset(self, right: mpq | int, down: mpq | int) -> tuple[mpq, mpq]:
        """From the centre to the point that lies so many pixels away."""
        return self.basis.apply(right * self.pixel_width, -down * self.pixel_height)

    def corners(self, rows: int, columns: int) -> list[tuple[mpq, mpq]]:
        """The offsets of two corners of so many pixels. The other two lie opposite."""
        return [self.offset(mpq(columns, 2), mpq(down, 2)) for down in (rows, -rows)]

    def moved(self, right: mpq | int, down: mpq | int) -> Self:
        """The same pixels about a centre that lies so many pixels away."""
        re, im = self.offset(right, down)
        return self._replace(re=self.re + re, im=self.im + im)

    def scaled(self, across: mpq | int, down: mpq | int) -> Self:
        """The same centre, with pixels so many times as wide and as tall."""
        return self._replace(pixel_width=self.pixel_width * across, pixel_height=self.pixel_height * down)
