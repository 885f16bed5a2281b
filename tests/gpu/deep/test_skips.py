"""Every kind of skip against the steps that it stands for, taken one by one in high precision."""

import cmath
import random

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpc

from tests.support.orbit_device import finished
from tests.support.orbits import beside_minibrot
from tilebrot_gpu.deep import skips
from tilebrot_gpu.deep.orbit import ORDER, POINT, TINIEST, WIDEST, Orbit

pytestmark = pytest.mark.usefixtures("orbit_device")

ERROR = 2.0**-22
PLACES = {
    "spirals": lambda: (2, "-0.743643887037158704752191506114774", "0.131825904205311970493132056385139", 5000),
    "the cusp": lambda: (2, "0.250001", 0, 3000),
    "the neck": lambda: (2, "-0.75", "0.001", 3000),
    "a minibrot past doubles": lambda: (2, *beside_minibrot(2, 400)[:2], 2500),
    "power 5": lambda: (5, *beside_minibrot(5, 40)[:2], 200),
    "power 16": lambda: (16, *beside_minibrot(16, 40)[:2], 100),
}


@pytest.fixture(autouse=True)
def _high_precision():
    with gmpy2.context(precision=3500):
        yield


def tables_of(c, power, steps, capped=False):
    """The orbit in high precision, its points and its skips."""
    values = [mpc(0)]
    while len(values) <= steps and abs(values[-1]) < 2:
        values.append(values[-1] ** power + c)
    points = np.zeros(len(values) + 1, POINT)
    for index, z in enumerate(values):
        octave = max((gmpy2.get_exp(part) - 1 for part in (z.real, z.imag) if part), default=TINIEST)
        points[index] = complex(gmpy2.mul_2exp(z, 0 if abs(octave) < WIDEST else -octave)), octave, 0
    bounded = len(values) - 1 - (abs(values[-1]) > max(2, abs(c)))
    return values, points, finished(skips.build_skips(Orbit(points, bounded, capped, power)))


def power_of_two(exponent):
    return gmpy2.exp2(float(exponent))


def assert_holds(skip, start, values, c, power, choice):
    """At the edge of where the kernel would take it, for v and for dc."""
    bend, pull, shear, _ = skip["figures"]
    most_x = ERROR ** (1 / ORDER)
    size = min(ERROR**0.25 / 2 / power_of_two(pull), ERROR**0.5 / 2 / power_of_two(shear))
    dc = size * cmath.rect(choice.choice([1, 1e-9]), choice.uniform(0, 7))
    x = min(most_x, gmpy2.sqrt(ERROR / 4 / power_of_two(shear) / abs(dc)))
    first = x / power_of_two(bend) * cmath.rect(1, choice.uniform(0, 7))

    z = values[start + 1] + first + dc
    for _ in range(skip["steps"] - 1):
        z = z**power + c + dc
    true = z - values[start + skip["steps"]]

    unit, dc_in_v = power_of_two(skip["scale"]), dc * power_of_two(skip["drift_exponent"])
    x, y = (first + complex(skip["drift"]) * dc_in_v) * unit, dc_in_v * unit
    *series, xy, xxy, yy = map(complex, (*skip["series"], skip["xy"], skip["xxy"], skip["yy"]))
    f = x + sum(term * x ** (k + 2) for k, term in enumerate(series)) + y * (xy * x + xxy * x * x + yy * y)
    gain = complex(skip["gain"]) * power_of_two(skip["gain_exponent"]) / unit
    assert abs(gain * f - true) < 3 * ERROR * abs(gain) * max(abs(x), abs(y))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("most_leaves", [skips.MOST_LEAVES, 6])
def test_skips_keep_their_error_bound(place, most_leaves, monkeypatch):
    monkeypatch.setattr(skips, "MOST_LEAVES", most_leaves)
    monkeypatch.setattr(skips, "TURN_STEPS", 1000)
    power, re, im, steps = PLACES[place]()
    c, choice = mpc(gmpy2.mpq(re), gmpy2.mpq(im)), random.Random(place)
    values, points, table = tables_of(c, power, steps)
    starts = np.repeat(np.arange(len(values)), np.diff(points["skips"]))
    longest_first = np.argsort(-table["steps"]).tolist()
    assert table["steps"].max() >= len(values) - 2
    assert table.nbytes <= skips.skip_bytes(len(values))
    for index in longest_first[:4] + choice.sample(longest_first, min(12, len(longest_first))):
        assert_holds(table[index], starts[index], values, c, power, choice)


def test_a_period_is_one_skip_and_longer_skips_ask_for_more():
    re, im, _, period = beside_minibrot(2, 30)
    _, points, table = tables_of(mpc(re, im), 2, 5 * period)
    from_zero = table[: points["skips"][1]]
    assert period in from_zero["steps"]
    assert (np.diff(from_zero["steps"]) > 0).all()
    assert (np.diff(from_zero["figures"], axis=0) >= 0).all()


def test_a_capped_orbit_is_left_in_parts():
    *_, table = tables_of(mpc("0.25"), 2, 3200, capped=True)
    assert 50 < table["steps"].max() <= 3200 / skips.STOPS


@pytest.mark.parametrize("c", [0, -1, -0.5, -2, 1e-200, 1e7])
def test_orbits_through_zero_or_of_one_step_give_finite_tables(c):
    *_, table = tables_of(mpc(c), 2, 300)
    assert len(table)
    assert all(np.isfinite(table[name]).all() for name in table.dtype.names)
