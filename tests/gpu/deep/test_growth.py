"""Orbits against plain integer iteration at a far higher precision."""

import math
import pickle
from itertools import islice

import numpy as np
import pytest
from gmpy2 import mpq, mpz

from tests.support.orbit_device import finished
from tests.support.orbits import beside_minibrot
from tilebrot_gpu.deep import device, making, skips, stored, tracer
from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Need
from tilebrot_gpu.deep.orbit import ESCAPED, TINIEST, WIDEST
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View

pytestmark = pytest.mark.usefixtures("orbit_device")

RABBIT = mpq("-0.123"), mpq("0.745")


def need_at(re, im, spacing, iterations=10_000, power=2, julia=None, formula="pow"):
    view = View(mpq(re), mpq(im), mpq(spacing), mpq(spacing))
    return Need.of(view, 256, 256, Formula(read_formula(formula, power), julia), iterations)


def grown(need):
    """The growth is pickled between stretches, as it is when an orbit is resumed."""
    growth, goal = Growth.start(need), min(need.iterations, 20_000)
    values = tracer.new_values(need.family.program, goal + 1)
    while growth.ending == "capped" and growth.steps < goal:
        growth.advance(values, min(goal, 2 * growth.steps + 9))
        growth = pickle.loads(pickle.dumps(growth))
    return growth, values[: growth.steps + 1]


def true_rows(need, point, bits):
    """Each value's x and y and the arguments of its step's folds, as fixed-point integers."""
    program, julia, of_zero, phase, _ = need.family
    x, y, a, b = (mpz(part * 2**bits) for part in (*((0, 0) if of_zero else point), *(julia or point)))
    while True:
        row, kept = [x, y], (x, y)
        for operation in program.steps[phase % len(program.steps)]:
            word, factors = operation.word, []
            row += {"absx": [x], "absy": [y]}.get(word, [])
            x, y = {"absx": (abs(x), y), "absy": (x, abs(y)), "negx": (-x, y), "negy": (x, -y)}.get(word, (x, y))
            if word == "store":
                kept = x, y
            elif word == "rot":
                factors = [[mpz(mpq(part) * 2**bits) for part in (operation.factor.real, operation.factor.imag)]]
            elif word in ("mul", "pow"):
                factors = [kept] if word == "mul" else [(x, y)] * (operation.exponent - 1)
            for u, v in factors:
                x, y = (x * u - y * v) >> bits, (x * v + y * u) >> bits
        yield row
        x, y, phase = x + a, y + b, phase + 1


def parts_of(value):
    if value.dtype.names == ("z", "octave", "skips"):
        z, octave = complex(value["z"]), int(value["octave"])
        exponent = 0 if abs(octave) < WIDEST or not z else octave
        assert octave == (math.frexp(max(abs(z.real), abs(z.imag)))[1] - 1 + exponent if z else TINIEST)
        return [(z.real, exponent), (z.imag, exponent)]
    parts = [(float(part["mantissa"]), int(part["exponent"])) for part in value]
    assert all(0.5 <= abs(mantissa) < 1 if mantissa else exponent == TINIEST for mantissa, exponent in parts)
    return [(mantissa, exponent if mantissa else 0) for mantissa, exponent in parts]


def assert_true_to_the_point(need, values):
    """Each number is its true value rounded to a double, but for what a thousandth of the finest pixel does to it."""
    program, julia = need.family[:2]
    bits = int(-need.finest) * (program.power if julia else 1) + 400
    re, im, move = mpq(need.center.real), mpq(need.center.imag), mpq(2) ** math.floor(need.finest) / 1000
    orbits = [true_rows(need, point, bits) for point in ((re, im), (re + move, im), (re, im + move))]
    if julia and need.family.of_zero:
        orbits[1:] = [
            true_rows(need._replace(family=need.family._replace(julia=(julia[0] + move, julia[1]))), None, bits)
        ]
    for index, (value, true, *moved) in enumerate(zip(values, *orbits, strict=False)):
        slack = sum(abs(a - b) for row in moved for a, b in zip(row, true, strict=True))
        given = parts_of(value)
        for place, (mantissa, exponent) in enumerate(given[: len(true) if index < len(values) - 1 else 2]):
            size = abs(true[0]) + abs(true[1]) if program.plain else abs(true[place])
            assert abs(mpq(mantissa) * mpq(2) ** (exponent + bits) - true[place]) <= size / 2**51 + slack, (
                index,
                place,
            )


@pytest.mark.parametrize(("power", "digits"), [(2, 10), (2, 100), (2, 400), (2, 700), (3, 60), (7, 30), (16, 20)])
def test_an_orbit_that_keeps_passing_near_zero_is_true(power, digits):
    re, im, size, period = beside_minibrot(power, digits)
    need = need_at(re, im, size / 10**30, 6 * period, power=power)
    growth, steps = grown(need)
    assert growth.steps == len(steps) - 1 > 2 * period
    assert_true_to_the_point(need, steps)
    if digits >= 400:
        assert steps["octave"][period] < -1074


def test_an_orbit_ends_at_the_period_of_a_minibrot_in_view():
    re, im, size, period = beside_minibrot(2, 100)
    growth, _ = grown(need_at(re, im, size / 50))
    assert (growth.ending, growth.steps) == ("periodic", period)


@pytest.mark.parametrize(("re", "period"), [(0, 1), (-1, 2)])
def test_an_orbit_through_zero_itself_ends_there(re, period):
    growth, steps = grown(need_at(re, 0, "1e-500"))
    assert (growth.ending, growth.steps, steps["z"][-1]) == ("periodic", period, 0)


@pytest.mark.parametrize(("re", "power"), [("0.26", 2), ("1e7", 2), ("1e7", 16), ("1.01", 9)])
def test_only_the_last_value_of_an_escaping_orbit_is_past_the_bound(re, power):
    need = need_at(re, "0.001", "1e-40", power=power)
    growth, steps = grown(need)
    sizes = np.abs(steps["z"]) * np.exp2(np.where(steps["octave"] < WIDEST, 0, steps["octave"]), dtype=float)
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


FORMULAS = [
    "burning-ship",
    "celtic",
    "tricorn",
    "sqr rot{-1}, sqr, sqr rot{90}, sqr",
    "absy pow, store sqr mul",
    "store absx absy mul sqr",
    "absy mul negx absx, sqr absx store sqr mul absy sqr",
]


def on_the_edge(formula, julia, digits):
    """A point with a long orbit, found by bisection between one that stays and one that escapes."""
    inner, outer = (mpq(0), mpq(0)), (mpq("-1.7"), mpq("-1.13"))
    for _ in range(int(3.4 * digits)):
        middle = tuple((a + b) / 2 for a, b in zip(inner, outer, strict=True))
        rows = true_rows(need_at(0, 0, 1, julia=julia, formula=formula), middle, 200)
        escapes = any(abs(row[0]) + abs(row[1]) > 2**203 for row, _ in zip(rows, range(150), strict=False))
        inner, outer = (inner, middle) if escapes else (middle, outer)
    return inner


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("julia", [None, (mpq("-0.2"), mpq("0.1"))])
def test_every_orbit_of_a_folded_formula_is_true(formula, julia):
    need = need_at(*on_the_edge(formula, julia, 10), "1e-200", 300, julia=julia, formula=formula)
    growth, values = grown(need)
    assert growth.steps > 100
    assert_true_to_the_point(need, values)
    companions = growth.offer(None).companions(need)
    phases = [each.family.phase for each in (*companions, need)[: len(need.family.program.steps)]]
    assert phases == list(range(len(need.family.program.steps)))
    for companion in companions:
        assert_true_to_the_point(companion, grown(companion)[1])


def test_a_fold_on_its_axis_is_exactly_zero_and_beside_it_has_its_own_exponent():
    _, on_the_needle = grown(need_at("-1.9", 0, "1e-700", 200, formula="burning-ship"))
    assert not on_the_needle["mantissa"][:, 1::2].any()
    beside = need_at("-1.9", "-1e-400", "1e-700", 200, formula="burning-ship")
    _, values = grown(beside)
    assert values[1, 3]["mantissa"] < 0 < values[2, 3]["mantissa"]
    assert values["exponent"][1:, 3].max() < -1100
    assert_true_to_the_point(beside, values)


def test_a_folded_orbit_ends_at_the_period_of_a_minibrot_in_view():
    re, im, size, period = beside_minibrot(2, 100)  # which lies on the axis, where the ship has one too
    growth, _ = grown(need_at(re, im, size / 50, formula="burning-ship"))
    assert (growth.ending, growth.steps) == ("periodic", period)


@pytest.mark.parametrize("formula", ["pow", FORMULAS[3], FORMULAS[-1]])
def test_numbers_too_long_for_the_limbs_are_left_to_gmpy2(formula, monkeypatch):
    monkeypatch.setattr(device.orbit_device(), "most_precision", 680)
    need = need_at(*on_the_edge(formula, None, 10), "1e-200", 300, formula=formula)
    assert_true_to_the_point(need, grown(need)[1])


@pytest.mark.parametrize("formula", ["pow", "store sqr mul", *FORMULAS])
@pytest.mark.parametrize("julia", [None, (mpq("-0.2"), mpq("0.1"))])
def test_the_derivative_is_that_of_the_true_orbit(formula, julia):
    point, bits, steps = on_the_edge(formula, julia, 10), 3000, 140
    need, move = need_at(*point, "1e-200", julia=julia, formula=formula), mpq(1, 2**1000)
    traced = tracer.Tracer.start(need.family, need.center, need.finest)
    while traced.index < steps:
        traced.advance_into(tracer.new_values(need.family.program, steps - traced.index))
    here, *moved = (
        next(islice(true_rows(need, (point[0] + across, point[1] + up), bits), steps, None))
        for across, up in ((0, 0), (move, 0), (0, move))
    )
    true = [complex(*(float((row[part] - here[part]) / move / 2**bits) for part in (0, 1))) for row in moved]
    assert list(map(complex, traced.jacobian)) == pytest.approx(true, abs=1e-6 * max(map(abs, true)), rel=0)


def test_work_on_long_tables_can_be_closed_and_is_taken_up_again(tmp_path, monkeypatch):
    monkeypatch.setattr(skips, "TURN_STEPS", 1000)
    monkeypatch.setattr(stored, "TURN_BYTES", 50_000)
    need, budget = need_at("0.25", 0, "1e-40", 5000), 2**22
    turns = sum(progress == 1 for progress in making.obtain(tmp_path / "whole", budget, need))
    assert turns > 6
    for stop in 1, turns - 1:  # while skips are built, and while they are written
        work = making.obtain(tmp_path / str(stop), budget, need)
        next(islice((progress for progress in work if progress == 1), stop, None))
        work.close()
        assert {file.suffix for file in (tmp_path / str(stop)).glob("[!.]*")} == {".record", ".steps"}
        offer, _ = finished(making.obtain(tmp_path / str(stop), budget, need))
        assert len(offer.orbit.load()["points"]) == 5002
