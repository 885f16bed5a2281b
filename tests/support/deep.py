"""A deep picture's values against plain integer iteration, at pixels that can be told apart from their neighbours."""

import itertools
import math
import random

import numpy as np
from gmpy2 import mpq

from tests.support.oracles import Grid
from tests.support.orbits import integer_orbit
from tilebrot_gpu.job import Formula


def region(re, im, span, **more):
    return {"re": str(re), "im": str(im), "span": str(span), **more}


def exact_escape(point, limit, bits, formula):
    """The count and the smooth value less the count, which is None for a point that does not escape."""
    power, julia, radius = formula.program.power, formula.julia, formula.escape_radius
    bound = mpq(repr(radius)) ** 2 * 4**bits
    for count, (x, y) in enumerate(itertools.islice(integer_orbit(point, julia or point, power, bits), limit)):
        if (norm := x * x + y * y) >= bound:
            return count, 1 - math.log(math.log(mpq(norm, 4**bits)) / math.log(radius**2), power)
    return limit, None


def assert_exact(renderer, region, limit, formula=None, shape=(9, 14), pixels=6, values=("count", "smooth"), at=None):
    """Checks some pixels whose counts survive a move of 1/100 pixel, and returns the picture of counts."""
    formula, grid = formula or Formula(), Grid.of(region, *shape)
    pictures = {
        value: renderer.array(region, *shape, limit, value, None if value == "count" else "float64", formula)
        for value in values
    }
    depth = max(0, grid.spacing.denominator.bit_length() - grid.spacing.numerator.bit_length())
    bits, step = depth * (formula.program.power if formula.julia else 1) + 96, grid.spacing / 100
    checked = 0
    at = at or random.Random(str(region)).sample(list(np.ndindex(shape)), min(shape[0] * shape[1], 6 * pixels))
    for pixel in at:
        re, im = grid.point(*pixel)
        moved = (re, im), (re + step, im), (re - step, im), (re, im + step), (re, im - step)
        counts, fractions = zip(*(exact_escape(point, limit, bits, formula) for point in moved), strict=True)
        if len(set(counts)) == 1:
            got = {value: picture[pixel] for value, picture in pictures.items()}
            _assert_values(got, counts[0], fractions, formula.program.power, (region, pixel))
            checked += 1
        if checked == pixels:
            return pictures["count"]
    raise AssertionError(f"only {checked} steady pixels in {region}")


def _assert_values(got, count, fractions, power, where):
    assert got["count"] == count, where
    centre, right, left, up, down = fractions
    if centre is None:
        assert got.get("smooth", math.inf) == math.inf, where
        assert got.get("distance", 0) == 0, where
        return
    slope = math.hypot(right - left, up - down) * 50  # of the smooth value, by the pixel
    if "smooth" in got:
        assert abs(got["smooth"] - count - centre) <= 1e-4 + slope / 100, where
    if "distance" in got and 1e-9 < slope < 10:  # the distance is the inverse of that slope
        distance = 1 / (slope * math.log(power))
        assert abs(got["distance"] - distance) <= 0.05 + 0.02 * distance, where
