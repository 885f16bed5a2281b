"""Deep pictures against integers, on every device, in both arithmetics and in each shape that the kernel can take."""

import math

import numpy as np
import pytest
from gmpy2 import mpq

from tests.support.deep import assert_exact, region
from tests.support.oracles import tile_region
from tests.support.orbits import beside_minibrot
from tests.support.pool import job_of
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.job import MAX_ITERATIONS, Auto, Formula

ALL_VALUES = "count", "smooth", "distance"
JULIA_OF_I = Formula(julia=(mpq(0), mpq(1)))
SEAHORSE = "-0.743643887037158704752191506114774", "0.131825904205311970493132056385139"
PERIOD_35 = "-1.0175834102207221814784526336e-13", "0.99999999999979607058197555384695442708856", "3.13e-25"


# Where pairs and doubles give out, where plain steps begin, and where floats, doubles and their squares underflow.
@pytest.mark.parametrize("switch", [33, 40, 50, 63, 126, 149, 511, 1022, 1074])
def test_spans_round_every_switch(renderer, switch):
    for octave in range(switch - 2, switch + 3):
        counts = assert_exact(renderer, region(0, 1, mpq(9, 2**octave)), 1000, pixels=2, values=ALL_VALUES)
        assert len(np.unique(counts)) > 2


def test_the_deepest_span(renderer):
    """Round i the set repeats itself, turned by 45 degrees, for two more steps and each shrinking by the root of 32."""
    laps = 13_280  # a multiple of 8, which makes whole turns
    deep = renderer.array(region(0, 1, mpq(1, 2**60) / 32 ** (laps // 2)), 8, 8, 30_000, "smooth")
    known = renderer.array(region(0, 1, mpq(1, 2**60)), 8, 8, 1000, "smooth")
    assert_exact(renderer, region(0, 1, mpq(1, 2**60)), 1000, shape=(8, 8))
    assert np.abs(deep - 2 * laps - known).max() < 1e-3


@pytest.mark.parametrize(
    ("place", "limit"),
    [
        pytest.param(region(*SEAHORSE, "1e-13"), 6000, id="slow spirals"),
        pytest.param(region(*SEAHORSE, "3e-12", rotation=33, mirror=True), 6000, id="turned"),
        pytest.param(region(*PERIOD_35), 3000, id="a whole minibrot"),
        pytest.param(region("-1.9", 0, "1e-40"), 2000, id="the real axis"),
        pytest.param(region(-2, 0, "1e-100"), 2000, id="the tip"),
        pytest.param(region("0.250001", 0, "2e-12"), 8000, id="beside the cusp"),
        pytest.param(region("-1.749999", 0, "1e-13"), 8000, id="beside a minibrot's cusp"),
        pytest.param(region("-0.75", "0.001", "1e-12"), 8000, id="the neck"),
        pytest.param(region("0.5", "0.5", "1e-400"), 100, id="outside"),
        pytest.param(region("9999999", "-3", "1e-30"), 100, id="outside from the start"),
        pytest.param({"cx1": "-1e-30", "cx2": "3e-30", "cy1": f"0.{'9' * 32}", "cy2": "1"}, 1000, id="oblong pixels"),
    ],
)
def test_places(renderer, place, limit):
    assert_exact(renderer, place, limit, shape=(90, 140), pixels=4, values=ALL_VALUES)


@pytest.mark.parametrize("digits", [9, 20, 170])
def test_beside_minibrots(renderer, digits):
    re, im, size, period = beside_minibrot(2, digits)
    for share in 8, mpq(1, 10), mpq(1, 10**4):
        assert_exact(renderer, region(re, im, size * share), 60 * period, pixels=2, values=ALL_VALUES)


def test_a_reference_that_escapes_before_its_pixels(renderer):
    re, im, span = map(mpq, PERIOD_35)
    counts = assert_exact(renderer, region(re + span * 3 / 4, im, 2 * span), 3000, shape=(15, 15))
    assert counts[7, 7] < 500
    assert (counts == 3000).any()


def test_a_tile_is_the_same_after_any_neighbour(renderer):
    """Each corner first gets an orbit of its own, up to 200,000 pixels off, which then serves the tile at i."""
    side = 16
    for z, right, down in (100, 1, 0), (150, -300, 20), (200, 9000, -9000):
        x, y = 2 ** (z - 1), 2 ** (z - 2)
        renderer.array(tile_region(z, x + right, y + down), side, side, 2000)
        assert_exact(renderer, tile_region(z, x, y), 2000, shape=(side, side), pixels=12, values=ALL_VALUES)


@pytest.mark.parametrize(
    ("re", "im", "radius"), [(-2, 0, 2.0), (1, 0, 2.0), (1, 0, 5.0), ("1.2", "1.6", 2.0), (0, 256, 256.0)]
)
@pytest.mark.parametrize("span", ["1e-13", "1e-60"])
def test_views_on_a_line_where_the_count_changes(renderer, re, im, radius, span):
    counts = assert_exact(renderer, region(re, im, span), 500, Formula(escape_radius=radius), shape=(6, 6), pixels=12)
    assert counts.min() < counts.max()


@pytest.mark.parametrize("radius", [2.0, 2.1, 1e6])
def test_no_escape_is_skipped(renderer, radius):
    re, im, size, period = beside_minibrot(2, 20)
    assert_exact(renderer, region(re, im, 30 * size), 60 * period, Formula(escape_radius=radius))


def test_the_limit_cuts_counts_off_exactly(renderer):
    place = region(*PERIOD_35)
    counts = renderer.array(place, 24, 24, 5000)
    for limit in 1, 34, 35, 36, int(np.median(counts)), int(np.median(counts)) + 1:
        assert np.array_equal(renderer.array(place, 24, 24, limit), np.minimum(counts, limit))


def test_auto_shows_a_minibrot_to_be_inside(renderer):
    place, side = region(*PERIOD_35), 40
    counts, summary = renderer.run(renderer.render(job_of(place, side, side, Auto())))
    known = assert_exact(renderer, place, 10_000, shape=(side, side), pixels=3)
    assert summary.undecided_pixels == 0
    assert (counts == -1).sum() > side * side / 20
    assert (known[counts == -1] == 10_000).all()


@pytest.mark.parametrize(("re", "im"), [(0, 0), (-1, 0), ("0.1", "0.2"), ("-0.74", 0), PERIOD_35[:2]])
def test_a_view_wholly_inside_is_decided(renderer, re, im):
    counts, summary = renderer.run(renderer.render(job_of(region(re, im, "1e-200"), 5, 5, Auto())))
    assert (counts == -1).all()
    assert summary.undecided_pixels == 0


def test_a_slow_channel_is_not_taken_for_inside(renderer):
    """Right of a cusp by e of a minibrot's size, the real axis escapes after about pi / sqrt(e) periods."""
    counts = renderer.array(region("0.25000000004", 0, "4e-12"), 1, 9, MAX_ITERATIONS)[0]
    expected = [math.pi / math.sqrt(4e-11 + 4e-12 * column) for column in range(-4, 5)]
    assert np.abs(counts - expected).max() < 5


@pytest.mark.parametrize(
    ("formula", "re", "im"),
    [
        pytest.param(JULIA_OF_I, -1, 1, id="on a cycle"),
        pytest.param(JULIA_OF_I, 0, 0, id="at the critical point"),
        pytest.param(Formula(julia=(mpq(0), mpq(0))), "0.6", "0.8", id="the circle"),
        pytest.param(Formula(julia=(mpq(-6), mpq(0))), 3, 0, id="dust"),
        pytest.param(Formula(julia=(mpq(-2), mpq(0)), escape_radius=2.0), 2, 0, id="on the radius"),
        pytest.param(Formula(julia=(mpq(-2), mpq(0)), escape_radius=2.0), 0, 0, id="a step from the radius"),
    ],
)
def test_julia_sets(renderer, formula, re, im):
    for span in "1e-4", "1e-5", "1e-6", "1e-8", "1e-12", "1e-45", "1e-170":
        assert_exact(renderer, region(re, im, span), 2000, formula, shape=(8, 10), pixels=2)


@pytest.mark.parametrize("power", [3, 16])
def test_powers(renderer, power):
    for digits in 15, 60:
        re, im, size, period = beside_minibrot(power, digits)
        for share in 4, 10**6:
            place = region(re, im, size * share)
            assert_exact(
                renderer, place, 30 * period, Formula(plain_power(power)), pixels=3, values=("count", "smooth")
            )


def test_a_high_power_that_shrinks_pixels_far_more_than_their_deltas(renderer):
    """These pass 0 at about half the reference's distance, twice running."""
    place = region("-0.6169889772503417663134555072984669", "0.7692352610243276316199105908785046", "2.22044604925e-22")
    assert_exact(
        renderer, place, 4000, Formula(plain_power(16)), (33, 33), 2, at=[(19, 21), (22, 22), (15, 29), (20, 20)]
    )
