"""The search, against every nucleus of low period and against Newton's method."""

import functools
import random

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpc, mpq

from tests.support.folds import Fractal
from tests.support.oracles import exact_count
from tests.support.orbit_device import finished, use_for_orbits
from tests.support.orbits import newton_step
from tilebrot_gpu.deep.minibrots import search
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.formulas.program import MANDELBROT, plain_power
from tilebrot_gpu.view import View, oriented

MOST_PERIOD = {2: 11, 3: 7, 5: 5}


@pytest.fixture(scope="module", autouse=True)
def _on_the_quickest_device(cache_dir):
    use_for_orbits(discover()[0], cache_dir)


def find(re, im, width, height=None, rotation=0.0, program=MANDELBROT, max_period=10**6):
    area = View(mpq(re), mpq(im), mpq(width), mpq(height or width), oriented(rotation))
    return finished(search.find(area, program, max_period))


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


def has_every_cusp(c, period, power):
    """A true copy has power - 1 cusps, and a disc one fewer. At a cusp, c stands still as the multiplier nears 1."""
    gain = np.prod([power * orbit_end(c, step, power)[0] ** (power - 1) for step in range(1, period)], axis=0)
    ray = np.exp(2j * np.pi * np.arange(power - 1) / (power - 1))[:, None] / (gain + 0j) ** (1 / (power - 1))
    z, path = 0 * ray, [c + 0 * ray]
    for multiplier in *np.linspace(0.02, 0.98, 25), 0.99, 0.995:
        c, z = path[-1], z if len(path) > 1 else ray * (multiplier / power) ** (1 / (power - 1))
        for _ in range(6):
            w, by_z, by_c, by_zz, by_zc = z, 1, 0, 0, 0
            for _ in range(period):
                slope, bend = power * w ** (power - 1), power * (power - 1) * w ** (power - 2)
                by_zz, by_zc = slope * by_zz + bend * by_z**2, slope * by_zc + bend * by_z * by_c
                w, by_z, by_c = w**power + c, slope * by_z, slope * by_c + 1
            determinant = (by_z - 1) * by_zc - by_c * by_zz
            z, c = (
                z - ((w - z) * by_zc - by_c * (by_z - multiplier)) / determinant,
                c - ((by_z - 1) * (by_z - multiplier) - (w - z) * by_zz) / determinant,
            )
        path.append(c)
    return (abs(path[-1] - path[-2]) < 0.005 * 0.05 * abs(path[-1] - path[0])).all(axis=0)


@functools.cache
def copies(period, power):
    """The nuclei of true copies of exactly this period."""
    c = nuclei(period, power)
    for lower in range(1, period):
        c = c[abs(orbit_end(c, lower, power)[0]) > 1e-9]
    return c[has_every_cusp(c, period, power)]


def test_the_oracle_knows_the_discs():
    assert [len(copies(period, 2)) for period in range(1, 9)] == [1, 0, 1, 3, 11, 20, 57, 108]


@pytest.mark.parametrize("power", MOST_PERIOD)
def test_the_period_is_the_lowest_of_any_true_copy_in_the_rectangle(power):
    chance, most, outcomes = random.Random(power), MOST_PERIOD[power], set()
    for _ in range(40):
        width = 10 ** chance.uniform(-3, 0)
        height, rotation = width * 10 ** chance.uniform(-1, 1), chance.choice([0, chance.uniform(0, 360)])
        center = chance.choice(nuclei(most, power)) + width * complex(chance.gauss(0, 0.6), chance.gauss(0, 0.6))
        expected = None
        for period in range(most, 0, -1):
            offsets = (copies(period, power) - center) * np.exp(-1j * np.radians(rotation))
            inside = (np.abs(offsets.real) < width / 2) & (np.abs(offsets.imag) < height / 2)
            if inside.any():
                expected = period, copies(period, power)[inside]
        found = find(center.real, center.imag, width, height, rotation, plain_power(power), most)
        assert (found and found.period) == (expected and expected[0])
        if found:
            assert np.abs(expected[1] - complex(found.re, found.im)).min() < 1e-12
        outcomes.add(found and found.period)
    assert len(outcomes) > most / 2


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


@pytest.mark.parametrize(
    "place",
    [
        pytest.param(("-0.75", 0, "1e-3"), id="neck"),
        pytest.param(("0.25", 0, "1e-8"), id="cusp"),
        pytest.param(("-0.74011", "0.12033", "0.2"), id="among discs"),
        pytest.param(("-1.2502", "0.0001", "2e-3"), id="beside a neck"),
        pytest.param(("-0.125", "0.6495", "1e-3"), id="the neck of period 3"),
        pytest.param(("-0.4818", "0.5317", "1e-3"), id="a slanting neck"),
    ],
)
def test_a_true_copy_is_found_where_discs_crowd(place):
    """The copy's cusp lets points just past it escape, where a disc would go on."""
    found = find(*place)
    assert max(abs(found.re - mpq(place[0])), abs(found.im - mpq(place[1]))) <= mpq(place[2]) / 2
    with gmpy2.context(precision=200):
        nucleus = z = mpc(found.re, found.im)
        gain, slope = 1, 1
        for _ in range(found.period - 1):
            gain, slope, z = 2 * z * gain, 2 * z * slope + 1, z * z + nucleus
        assert abs(z * gain) < 1e-12
        inside, outside = (nucleus + move / (gain * slope) for move in (-1, 0.45))
    assert exact_count(inside.real, inside.imag, 60 * found.period, 200) == 60 * found.period
    assert exact_count(outside.real, outside.imag, 600 * found.period, 200) < 600 * found.period  # necks are slow


@pytest.mark.parametrize("depth", [8, 30, 300])
@pytest.mark.parametrize("words", ["absx absy sqr", "negy sqr", "sqr absx rot{10},sqr mul,absy sqr"])
def test_a_folded_copy_is_found_with_the_stretch_that_undistorts_it(words, depth):
    fractal, span = Fractal(words), mpq(1, 2**depth)
    re, im = fractal.repelling_point(depth + 64)
    found = find(re, im, span, program=fractal.formula.program)
    assert max(abs(found.re - re), abs(found.im - im)) <= span / 2
    assert found.period % len(fractal.steps) == 0

    basis, move, bits = (
        oriented(0, False, found.stretch, found.stretch_angle),
        mpq(2) ** int(found.size - 20),
        8 * depth + 200,
    )

    def returned(u, v):
        x, y = basis.apply(u * move, v * move)
        return complex(
            *(
                float(part / move * span)
                for part in fractal.value_after((found.re + x, found.im + y), found.period - 1, bits)
            )
        )

    centre, right, up = returned(0, 0), returned(1, 0), returned(0, 1)
    assert abs(centre) < 1e-6 * abs(right)
    assert min(abs(up / right - 1j), abs(up / right + 1j)) < 1e-3
