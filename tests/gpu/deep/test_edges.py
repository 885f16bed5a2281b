"""Views where a rounding could change a count: on the escape radius, and in the slow channels of Julia sets."""

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpc, mpq

from tests.support.deep import assert_exact, exact_escape, region
from tests.support.orbits import beside_minibrot, onto_boundary
from tilebrot_gpu.job import Formula

RADIUS_2 = Formula(escape_radius=2.0)


def assert_boundary_is_exact(renderer, near, formula, span, limit=100_000, pixels=8):
    point = mpq(near[0]), mpq(near[1])
    count, _ = exact_escape(point, limit, 256, formula)
    place = region(*onto_boundary(point, count, formula, 64 + mpq(span).denominator.bit_length()), span)
    counts = assert_exact(renderer, place, limit, formula, (6, 6), pixels, ("count",))
    assert counts.min() == count < counts.max()


@pytest.mark.parametrize("span", ["1e-14", "1e-25", "1e-200"])
@pytest.mark.parametrize("near", [("-1.9999999", "1e-7"), ("-1.99999999993", "3e-12")])
def test_a_boundary_after_other_points_near_the_radius(renderer, near, span):
    assert_boundary_is_exact(renderer, near, RADIUS_2, span)


def test_a_boundary_after_a_long_orbit(renderer):
    assert_boundary_is_exact(renderer, ("-0.75", "5e-5"), Formula(), "1e-30", pixels=2)


@pytest.mark.parametrize("span", ["1e-20", "1e-70"])
def test_a_boundary_in_a_julia_set(renderer, span):
    formula = Formula(julia=(mpq("-1.9999999"), mpq("1e-9")), escape_radius=2.0)
    assert_boundary_is_exact(renderer, ("1e-5", "2e-6"), formula, span)


def test_a_minibrot_whose_every_lap_grazes_the_radius(renderer):
    re, im, size, period = beside_minibrot(2, 20)
    assert_exact(renderer, region(re, im, 4 * size), 100 * period, RADIUS_2, (24, 24), 16, ("count",))


@pytest.mark.parametrize("span", ["1e-7", "1e-9"])
def test_a_julia_set_whose_critical_orbit_lands_on_the_radius(renderer, span):
    formula = Formula(julia=(mpq(1), mpq(0)), escape_radius=5.0)
    counts = assert_exact(renderer, region(0, 0, span), 10, formula, (6, 8), 20, ("count",))
    assert np.unique(counts).tolist() == [3, 4]


@pytest.mark.parametrize(("digits", "laps"), [(3, 100), (4, 600), (5, 40)])
def test_a_julia_constant_just_outside_a_small_cusp(renderer, digits, laps):
    re, _, size, period = beside_minibrot(2, digits)
    cusp, width = cusp_near(re - size / 8, period)
    constant = cusp + size * mpq(10, laps**2), size / laps**3
    assert_exact(renderer, region(0, 0, 2 * width), 4 * laps * period, Formula(julia=constant), (32, 32), 8, ("count",))


def cusp_near(c, period):
    """The cusp of a minibrot on the real axis, and how far from 0 the cycle that is born there passes."""

    def lap(z, c):
        slope = 1
        for _ in range(period):
            z, slope = z * z + c, slope * 2 * z
        return z, slope

    with gmpy2.context(precision=400):
        c, tiny = mpc(c).real, gmpy2.exp2(-150)
        z = tiny / lap(tiny, c)[1]
        for _ in range(20):  # Newton's method, for a point that returns with a slope of 1
            (end, slope), by_z, by_c = lap(z, c), lap(z + tiny, c), lap(z, c + tiny)
            a, b, d, e = by_z[0] - end - tiny, by_c[0] - end, by_z[1] - slope, by_c[1] - slope
            scale = tiny / (a * e - b * d)
            z, c = z - scale * (e * (end - z) - b * (slope - 1)), c - scale * (a * (slope - 1) - d * (end - z))
        return mpq(c), abs(mpq(z))
