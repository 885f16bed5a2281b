"""Orbits against plain integer iteration at a far higher precision."""

import math
import pickle

import numpy as np
import pytest
from gmpy2 import mpq, mpz

from tests.support.orbits import beside_minibrot, integer_orbit
from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Need
from tilebrot_gpu.deep.orbit import ESCAPED
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View

RABBIT = mpq("-0.123"), mpq("0.745")


def need_at(re, im, spacing, iterations=10_000, power=2, julia=None):
    pixel = mpq(spacing)
    return Need.of(View(mpq(re), mpq(im), pixel, pixel), 256, 256, Formula(plain_power(power), julia), iterations)


def grown(need):
    """The growth is pickled between stretches, as it is when an orbit is resumed."""
    growth, parts = Growth.start(need), []
    while growth.ending == "capped" and growth.steps < need.iterations:
        parts.append(growth.advance(need.iterations))
        growth = pickle.loads(pickle.dumps(growth))
    return growth, np.concatenate(parts)


def assert_true_to_the_point(need, steps):
    """Each value is that of a point within a thousandth of the finest pixel, rounded to a double."""
    power, julia, of_zero = need.family
    bits = int(-need.finest) * (power if julia else 1) + 300
    point = mpq(need.center.real), mpq(need.center.imag)
    orbit = integer_orbit((0, 0) if of_zero else point, julia or point, power, bits)
    rounding, move = mpq(1, 2**50), mpq(2) ** math.floor(need.finest) / 1000
    slope_re, slope_im = (mpz(0), mpz(0)) if of_zero else (mpz(1) << bits, mpz(0))
    for index, (step, (x, y)) in enumerate(zip(steps, orbit, strict=False)):
        mantissa, exponent = step["mantissa"], int(step["exponent"])
        scale = mpq(2) ** (exponent + bits)
        error = max(abs(mpq(mantissa.real) * scale - x), abs(mpq(mantissa.imag) * scale - y))
        assert error <= rounding * (abs(x) + abs(y)) + move * (abs(slope_re) + abs(slope_im)), index
        assert 0.5 <= max(abs(mantissa.real), abs(mantissa.imag)) <= 1 if exponent else not 0 < abs(mantissa) < 2**-60
        for _ in range(power - 1):
            slope_re, slope_im = (slope_re * x - slope_im * y) >> bits, (slope_re * y + slope_im * x) >> bits
        slope_re, slope_im = slope_re * power + (0 if julia and index + 1 > of_zero else 1 << bits), slope_im * power


@pytest.mark.parametrize(("power", "digits"), [(2, 10), (2, 100), (2, 400), (2, 700), (3, 60), (7, 30), (16, 20)])
def test_an_orbit_that_keeps_passing_near_zero_is_true(power, digits):
    re, im, size, period = beside_minibrot(power, digits)
    need = need_at(re, im, size / 10**30, 6 * period, power=power)
    growth, steps = grown(need)
    assert growth.steps == len(steps) - 1 > 2 * period
    assert_true_to_the_point(need, steps)
    if digits >= 400:
        assert steps["exponent"][period] < -1074


def test_an_orbit_ends_at_the_period_of_a_minibrot_in_view():
    re, im, size, period = beside_minibrot(2, 100)
    growth, _ = grown(need_at(re, im, size / 50))
    assert (growth.ending, growth.steps) == ("periodic", period)


@pytest.mark.parametrize(("re", "period"), [(0, 1), (-1, 2)])
def test_an_orbit_through_zero_itself_ends_there(re, period):
    growth, steps = grown(need_at(re, 0, "1e-500"))
    assert (growth.ending, growth.steps, steps["mantissa"][-1]) == ("periodic", period, 0)


@pytest.mark.parametrize(("re", "power"), [("0.26", 2), ("1e7", 2), ("1e7", 16), ("1.01", 9)])
def test_only_the_last_value_of_an_escaping_orbit_is_past_the_bound(re, power):
    need = need_at(re, "0.001", "1e-40", power=power)
    growth, steps = grown(need)
    sizes = np.abs(steps["mantissa"])
    assert growth.ending == "escaped"
    assert sizes[:-1].max() < ESCAPED <= sizes[-1] < np.inf
    assert_true_to_the_point(need, steps)


@pytest.mark.parametrize(("re", "im", "julia"), [("-0.2", "0.3", None), ("-1.1", "0.1", None), ("0.1", "0.05", RABBIT)])
def test_a_view_wholly_inside_needs_only_a_short_orbit(re, im, julia):
    growth, _ = grown(need_at(re, im, "1e-30", 10**9, julia=julia))
    assert growth.ending == "periodic"
    assert growth.steps < 1000


@pytest.mark.parametrize("re", ["0.25", "0.250000001", "-0.75"])
def test_a_slow_channel_is_not_taken_for_a_cycle(re):
    need = need_at(re, 0, "1e-40", 5000)
    growth, steps = grown(need)
    assert (growth.ending, growth.steps) == ("capped", 5000)
    assert_true_to_the_point(need, steps)


@pytest.mark.parametrize("power", [2, 3])
def test_a_julia_orbit_keeps_the_detail_that_a_pass_by_zero_shrinks(power):
    need = need_at("1e-60", "3e-61", "1e-80", julia=(mpq(0), mpq(1)), power=power)
    growth, steps = grown(need)
    assert growth.ending != "capped"
    assert_true_to_the_point(need, steps)
