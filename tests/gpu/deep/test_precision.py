"""Which views stay with the direct loop. That both sides of each switch are exact is shown in test_perturbed.py."""

import asyncio

import pytest
from gmpy2 import mpq

from tilebrot_gpu.deep.critical_orbit import critical_orbit
from tilebrot_gpu.deep.precision import needs_reference
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.job import MAX_ITERATIONS, Formula
from tilebrot_gpu.turns import in_turns
from tilebrot_gpu.view import View


def deep(spacing, re=0, im=0, pairs=False, power=2, julia=None):
    formula = Formula(plain_power(power), julia and (mpq(julia[0]), mpq(julia[1])))
    critical = asyncio.run(in_turns(critical_orbit(formula, MAX_ITERATIONS)))
    return needs_reference(View(mpq(re), mpq(im), mpq(spacing), mpq(spacing)), 256, 256, formula, pairs, critical)


@pytest.mark.parametrize("tile_size", [256, 512])
def test_doubles_serve_tiles_to_zoom_33(tile_size):
    assert not deep(mpq(4, 2**33) / tile_size, re=-2, im=2)
    assert deep(mpq(4, 2**35) / tile_size)


def test_pairs_high_powers_and_far_points_give_out_sooner():
    assert not deep("3e-12")
    assert deep("3e-12", pairs=True)
    assert deep("3e-12", power=16)
    assert deep("3e-12", re=1000)


def test_the_least_spacing_is_deep():
    assert deep(mpq(1, 10**10030))


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize(
    "julia",
    [(0, 0), (0, 1), (-1, 0), ("0.25", 0), ("-0.75", 0), ("-0.123", "0.745"), ("-0.8", "0.156"), ("0.285", "0.01"),
     ("-0.390541", "-0.586788"), ("9999999", 0)],
)  # fmt: skip
def test_ordinary_julia_views_stay_direct(julia, pairs):
    assert not deep("1e-4", julia=julia, pairs=pairs)


def test_a_julia_set_through_its_critical_point_gives_out_sooner():
    assert deep("1e-8", julia=(0, 1))
    assert not deep("1e-8", julia=("-0.123", "0.745"))


def test_a_julia_set_with_a_slow_channel_needs_its_exact_constant():
    assert deep("0.01", julia=("0.2500000001", 0))
    assert deep("0.01", julia=(mpq(1, 4) + mpq(1, 2**24), 0))  # a float holds it, but roundings add up all the same


def test_a_trial_that_one_request_gives_up_is_finished_by_the_next():
    formula = Formula(julia=(mpq("0.2500000002"), mpq(0)))
    abandoned = critical_orbit(formula, MAX_ITERATIONS)
    next(abandoned)
    abandoned.close()
    assert asyncio.run(in_turns(critical_orbit(formula, MAX_ITERATIONS))).creeps
