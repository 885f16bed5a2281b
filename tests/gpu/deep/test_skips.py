"""Every kind of skip against the steps that it stands for, taken one by one in high precision."""

import cmath
import random

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpc

from tests.support.orbits import beside_minibrot
from tilebrot_gpu.deep import skips
from tilebrot_gpu.deep.orbit import Orbit
from tilebrot_gpu.deep.skips_series import ORDER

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


def orbit_of(c, power, steps):
    values = [mpc(0)]
    while len(values) <= steps and abs(values[-1]) < 2:
        values.append(values[-1] ** power + c)
    exponents = [gmpy2.get_exp(abs(z)) if 0 < abs(z) < 2.0**-60 else 0 for z in values]
    mantissas = [complex(gmpy2.mul_2exp(z, -exponent)) for z, exponent in zip(values, exponents, strict=True)]
    return values, Orbit(np.array(mantissas), np.array(exponents, np.int32), "periodic", power, False)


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
    *series, xy, xxy, yy = map(complex, skip["terms"])
    f = x + sum(term * x ** (k + 2) for k, term in enumerate(series)) + y * (xy * x + xxy * x * x + yy * y)
    gain = complex(skip["gain"]) * power_of_two(skip["gain_exponent"]) / unit
    assert abs(gain * f - true) < 3 * ERROR * abs(gain) * max(abs(x), abs(y))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("batch", [skips.BATCH, 512])
def test_skips_keep_their_error_bound(place, batch, monkeypatch):
    monkeypatch.setattr(skips, "BATCH", batch)
    power, re, im, steps = PLACES[place]()
    c, choice = mpc(gmpy2.mpq(re), gmpy2.mpq(im)), random.Random(place)
    values, orbit = orbit_of(c, power, steps)
    tables = skips.build_tables(orbit)
    starts = np.repeat(np.arange(orbit.steps + 1), np.diff(tables["points"]["skips"]))
    longest_first = np.argsort(-tables["skips"]["steps"]).tolist()
    assert tables["skips"]["steps"].max() >= orbit.steps - 1
    for index in longest_first[:4] + choice.sample(longest_first, min(20, len(longest_first))):
        assert_holds(tables["skips"][index], starts[index], values, c, power, choice)


def test_a_period_is_one_skip_and_longer_skips_ask_for_more():
    re, im, _, period = beside_minibrot(2, 30)
    tables = skips.build_tables(orbit_of(mpc(re, im), 2, 5 * period)[1])
    from_zero = tables["skips"][: tables["points"]["skips"][1]]
    assert period in from_zero["steps"]
    assert (np.diff(from_zero["steps"]) > 0).all()
    assert (np.diff(from_zero["figures"], axis=0) >= 0).all()


def test_a_very_long_orbit_keeps_few_skips(monkeypatch):
    monkeypatch.setattr(skips, "MOST_SKIPS", 50)
    tables = skips.build_tables(orbit_of(mpc("0.250001"), 2, 3000)[1])
    assert 10 < len(tables["skips"]) <= 50


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("c", [0, -1, -0.5, -2, 1e-200, 1e7])
def test_orbits_through_zero_or_of_one_step_give_finite_tables(c):
    tables = skips.build_tables(orbit_of(mpc(c), 2, 300)[1])
    assert all(np.isfinite(tables["skips"][name]).all() for name in ("gain", "drift", "terms", "figures"))
