"""The search, against every nucleus of low period and against Newton's method."""

import functools
import random

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpc, mpq

from tests.support.orbit_device import finished, use_for_orbits
from tests.support.orbits import newton_step
from tilebrot_gpu.deep import minibrots
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.view import View, oriented

MOST_PERIOD = {2: 11, 3: 7, 5: 5}


@pytest.fixture(scope="module", autouse=True)
def _on_the_quickest_device(cache_dir):
    use_for_orbits(discover()[0], cache_dir)


def find(re, im, width, height=None, rotation=0.0, power=2, max_period=10**6):
    area = View(mpq(re), mpq(im), mpq(width), mpq(height or width), oriented(rotation))
    return finished(minibrots.find(area, power, max_period))


@functools.cache
def nuclei(period, power):
    """All whose period divides this one, by Aberth's method for all the roots at once."""
    count = power ** (period - 1)
    c = np.exp(2j * np.pi * (np.arange(count) + 0.3) / count)
    # Points on a curve round the set make good starts. It is drawn by Newton's method too, from a large circle inward.
    angle, c = np.angle(c), 4 * c
    for level in range(1, period + 1):
        for size in np.geomspace(4.0**power if level > 1 else 4, 4, 6 * power):
            for _ in range(3):
                z, slope = orbit_end(c, level, power)
                c = c - (z - size * np.exp(1j * angle * power ** (level - 1))) / slope
    for _ in range(100):
        step = np.divide(*orbit_end(c, period, power))
        if np.abs(step).max() < 1e-13:
            return c
        gaps = c[:, None] - c
        np.fill_diagonal(gaps, 1e300)
        c = c - step / (1 - step * (1 / gaps).sum(axis=1))
    raise AssertionError("the oracle did not converge")


def orbit_end(c, period, power):
    z, slope = c, np.ones_like(c)
    for _ in range(period - 1):
        z, slope = z**power + c, power * z ** (power - 1) * slope + 1
    return z, slope


@pytest.mark.parametrize("power", MOST_PERIOD)
def test_the_period_is_the_lowest_of_any_nucleus_in_the_rectangle(power):
    chance, most, outcomes = random.Random(power), MOST_PERIOD[power], set()
    for _ in range(100):
        width = 10 ** chance.uniform(-3, 0)
        height, rotation = width * 10 ** chance.uniform(-1, 1), chance.choice([0, chance.uniform(0, 360)])
        center = chance.choice(nuclei(most, power)) + width * complex(chance.gauss(0, 0.6), chance.gauss(0, 0.6))
        expected = None
        for period in range(most, 0, -1):
            offsets = (nuclei(period, power) - center) * np.exp(-1j * np.radians(rotation))
            inside = (np.abs(offsets.real) < width / 2) & (np.abs(offsets.imag) < height / 2)
            if inside.any():
                expected = period, nuclei(period, power)[inside]
        found = find(center.real, center.imag, width, height, rotation, power, most)
        assert (found and found.period) == (expected and expected[0])
        if found:
            assert np.abs(expected[1] - complex(found.re, found.im)).min() < 1e-12
        outcomes.add(found and found.period)
    assert outcomes >= {None, *range(3, most + 1)}


@pytest.mark.parametrize(("re", "im", "span"), [(0, 1, "1e-50"), (0, 1, "1e-300"), (-2, 0, "1e-400")])
def test_a_deep_nucleus_is_confirmed_by_newtons_method(re, im, span):
    found = find(re, im, span)
    assert max(abs(found.re - re), abs(found.im - im)) <= mpq(span) / 2
    with gmpy2.context(precision=4000):
        step, size = newton_step(mpc(found.re, found.im), found.period, 2)
        assert abs(step) < size * 1e-18
        assert gmpy2.log2(size) == pytest.approx(found.size, abs=0.01)


def test_a_nucleus_on_the_edge_is_inside_and_one_just_beyond_is_not():
    assert find("-1.75", "0.05", "0.1").period == 3
    assert find("-1.75", "0.050000001", "0.1").period > 3


@pytest.mark.parametrize(
    "place", [(1, 1, "0.5"), ("1e7", 0, "1e6"), ("0.1", "0.1", "0.1"), ("0.249", 0, "1e-30"), ("0.26", 0, "1e-200")]
)
def test_there_is_none_wholly_outside_or_inside_the_set(place):
    assert find(*place) is None
