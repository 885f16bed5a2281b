"""Any formula's values at any depth, by plain iteration in integers. It reads the words itself."""

import math
import random
import re

import numpy as np
from gmpy2 import mpq, mpz

from tests.support.oracles import Grid
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.job import Formula


def random_words(chance, steps):
    """A formula of so many steps, of degrees from 2 to 6, that has every kind of word sooner or later."""

    def folds():
        return chance.sample(
            ["absx", "absy", "negx", "negy", f"rot{{{chance.randint(-40, 40)}}}"], chance.randint(0, 2)
        )

    def step():
        core = chance.choice([["sqr"], ["sqr"], ["sqr", *folds(), "mul"], ["store", "sqr", "absy", "mul", "sqr"]])
        return " ".join([*folds(), *core, *folds()])

    return ",".join(["absx " + step(), *(step() for _ in range(steps - 1))])


def _step(words, x, y, bits):
    """The value before c is added, and the step's degree."""
    (u, v), degree, kept_degree = (x, y), 1, 1
    for word in words:
        if word == "store":
            u, v, kept_degree = x, y, degree
        elif word == "sqr":
            x, y, degree = (x * x - y * y) >> bits, (2 * x * y) >> bits, 2 * degree
        elif word == "mul":
            x, y, degree = (x * u - y * v) >> bits, (x * v + y * u) >> bits, degree + kept_degree
        elif word.startswith("rot"):
            angle = float(np.float32(re.findall("{(.*)}", word)[0]) * np.float32(math.pi) / np.float32(180))
            cos, sin = (int(float(np.float32(f(angle))) * 2**60) for f in (math.cos, math.sin))
            x, y = (x * cos - y * sin) >> 60, (x * sin + y * cos) >> 60
        else:
            x, y = {"absx": (abs(x), y), "absy": (x, abs(y)), "negx": (-x, y), "negy": (x, -y)}[word]
    return x, y, degree


def solve(function, start, bits):
    """A root of a function of two rationals by Newton's method, good to half the bits, or None."""
    point, nudge = np.array([mpq(part) for part in start]), mpq(1, 2 ** (bits // 2))
    for _ in range(30):
        x, y = value = function(point)
        (a, c), (b, d) = ((function(point + move) - value) / nudge for move in ([nudge, 0], [0, nudge]))
        if a * d == b * c or abs(x) + abs(y) > 8:
            return None
        move = np.array([d * x - b * y, a * y - c * x]) / (a * d - b * c)
        point = np.array([mpq(mpz(part * 2**bits), 2**bits) for part in point - move])
        if max(abs(move)) < nudge:
            return point
    return None


class Fractal:
    """`words` has no names and no `pow`."""

    def __init__(self, words, julia=None, radius=256):
        self.steps, self.radius = [step.split() for step in words.split(",")], radius
        self.julia = julia and tuple(map(mpq, julia))
        self.formula = Formula(read_formula(words, 2), self.julia, float(radius))

    def escape(self, point, limit, bits):
        """The count; and for a point that escapes, ln |z| and the last step's degree."""
        x, y, a, b = (mpz(part * 2**bits) for part in (*point, *(self.julia or point)))
        bound, degree = mpz(mpq(str(self.radius)) ** 2 * 4**bits), _step(self.steps[-1], 0, 0, bits)[2]
        for count in range(limit):
            if (norm := x * x + y * y) >= bound:
                return count, mpq(norm, 4**bits), degree
            x, y, degree = _step(self.steps[count % len(self.steps)], x, y, bits)
            x, y = x + a, y + b
        return limit, None, None

    def value_after(self, point, steps, bits):
        x, y, a, b = (mpz(part * 2**bits) for part in (*point, *(self.julia or point)))
        for count in range(steps):
            if abs(x) + abs(y) > 2 ** (bits + 8):
                break
            x, y, _ = _step(self.steps[count % len(self.steps)], x, y, bits)
            x, y = x + a, y + b
        return np.array([mpq(x, 2**bits), mpq(y, 2**bits)])

    def repelling_point(self, depth, seed=0):
        """A point whose orbit lands on a repelling cycle, so that it has detail at every depth."""
        chance, bits, cycle = random.Random(seed), 2 * depth + 128, len(self.steps)

        def gap(point):
            return self.value_after(point, 3 + 2 * cycle, bits) - self.value_after(point, 3, bits)

        while True:
            point = solve(gap, [chance.uniform(-1.5, 1.5) for _ in "xy"], bits)
            if point is not None and 16 < self.escape(point + mpq(1, 2**40), 200, bits)[0] < 200:
                return point

    def minibrot(self, depth):
        """The nucleus, period and rough size of one that lies about 2^-depth from a repelling point."""
        start, bits, cycle = self.repelling_point(depth), 12 * depth, len(self.steps)
        for turn in range(200):
            point = start + np.array([mpq(math.cos(turn)), mpq(math.sin(turn))]) / 2**depth
            count = self.escape(point, 50 * depth, bits)[0]
            period = (count - 4 - turn % 5) // cycle * cycle

            def returned(point, laps=1, period=period):
                return self.value_after(point, laps * period - 1, bits)

            if (nucleus := solve(returned, point, bits)) is not None and max(abs(nucleus - start)) < 16 * 2.0**-depth:
                # The size is the move after which a second lap differs much from the first.
                for octave in range(3 * depth, depth, -1):
                    first, second = (returned(nucleus + mpq(1, 2**octave), laps) for laps in (1, 2))
                    if max(abs(second - first)) > max(abs(first)) / 4:
                        return nucleus, period, mpq(4, 2**octave)
        raise AssertionError("no minibrot was found")

    def assert_exact(self, renderer, region, limit, shape=(9, 14), pixels=8, values=("count", "smooth")):
        """Checks pixels whose counts survive a move of 1/100 pixel, and returns the picture of counts."""
        grid = Grid.of(region, *shape)
        pictures = {
            value: renderer.array(region, *shape, limit, value, None if value == "count" else "float64", self.formula)
            for value in values
        }
        depth = max(0, grid.spacing.denominator.bit_length() - grid.spacing.numerator.bit_length())
        bits, checked = depth * (self.formula.program.power if self.julia else 1) + 160, 0
        for row, column in random.Random(str(region)).sample(list(np.ndindex(shape)), shape[0] * shape[1]):

            def escape(down, right, row=row, column=column):
                return self.escape(grid.point(row + mpq(down), column + mpq(right)), limit, bits)

            moved = [escape(*move) for move in ((0, 0), (0, 0.01), (0, -0.01), (0.01, 0), (-0.01, 0))]
            if len({count for count, *_ in moved}) == 1:
                got = {value: picture[row, column] for value, picture in pictures.items()}
                self._assert_values(got, moved, escape, (region, row, column))
                if (checked := checked + 1) == pixels:
                    return pictures.get("count")
        raise AssertionError(f"only {checked} steady pixels in {region}")

    def _assert_values(self, got, moved, escape, where):
        count, norm, degree = moved[0]
        assert got.get("count", count) == count, where
        if norm is None:
            assert (got.get("smooth", math.inf), got.get("distance", 0)) == (math.inf, 0), where
            return
        smooth = [count + 1 - math.log(math.log(each) / math.log(self.radius**2), degree) for _, each, _ in moved]
        assert abs(got.get("smooth", smooth[0]) - smooth[0]) <= 1e-4 + max(smooth) - min(smooth), where
        if "distance" in got:  # ln |z| over its gradient, which is found by a tiny move each way
            slopes = [float(escape(*move)[1] / norm - 1) * 2**29 for move in ((2.0**-30, 0), (0, 2.0**-30))]
            distance = math.log(norm) / 2 / math.hypot(*slopes)
            assert abs(got["distance"] - distance) <= 0.05 + 0.02 * distance, where
