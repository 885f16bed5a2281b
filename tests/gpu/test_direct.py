"""The direct loop and the numbers made from it, on every device, in each shape that the kernel can take."""

import numpy as np
import pytest
from gmpy2 import mpq

from tests.support.devices import AS_GPU, DEVICES
from tests.support.oracles import Grid, shallow_truth, steady_count
from tests.support.pool import job_of, renderer_fixture
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.job import Auto, Formula
from tilebrot_gpu.protocol import auto_limit

SETUPS = [(device, arithmetic) for device in [*DEVICES, AS_GPU] for arithmetic in ("doubles", "pairs")]
SETUPS = [(device, arithmetic) for device, arithmetic in SETUPS if device.doubles or arithmetic == "pairs"]
WHOLE = {"re": "-0.6", "im": "0.1", "span": "2.7"}
SEAHORSES = {"re": "-0.7453", "im": "0.1127", "span": "0.006", "rotation": 30, "mirror": True}


renderer = renderer_fixture(SETUPS)


def assert_true_to_numpy(renderer, region, limit, radius=256.0, power=2, julia=None, values=("count", "smooth")):
    rows, columns = 37, 71
    truth = shallow_truth(region, rows, columns, limit, radius, power, julia)
    formula = Formula(plain_power(power), julia and (mpq(julia.real), mpq(julia.imag)), radius)
    got = {value: renderer.array(region, rows, columns, limit, value, formula=formula) for value in values}
    escapes = truth.steady & (truth.count < limit)
    assert escapes.mean() > 0.2
    if "count" in got:
        assert (got["count"] == truth.count)[truth.steady].all()
    if "smooth" in got:
        assert (np.isinf(got["smooth"]) == (got["count"] == limit)).all()
        assert (np.abs(got["smooth"][escapes] - truth.smooth[escapes]) <= 1e-4 + truth.smooth_slack[escapes]).all()
    if "distance" in got:
        assert (np.abs(got["distance"] - truth.distance) <= 0.05 + 0.02 * truth.distance)[truth.steady].all()


@pytest.mark.parametrize(
    ("region", "limit", "radius"),
    [
        (WHOLE, 301, 256),
        (WHOLE, 1, 2),
        (WHOLE, 17, 2),
        (SEAHORSES, 999, 1e6),
        ({"re": "100", "im": "-30", "span": "900"}, 50, 256),
        ({"cx1": "-2.1", "cx2": "0.6", "cy1": "0.3", "cy2": "0.4"}, 200, 2.5),
    ],
)
def test_values_are_those_of_plain_iteration(renderer, region, limit, radius):
    if limit == 1:
        region = region | {"span": "6"}
    assert_true_to_numpy(renderer, region, limit, radius, values=("count", "smooth", "distance"))


def test_a_high_power_does_not_overflow_at_the_largest_radius(renderer):
    region = {"re": "0.1", "im": "0", "span": "2.6"}
    assert_true_to_numpy(renderer, region, 100, 1e6, power=15, values=("distance",))


def test_a_julia_orbit_that_comes_back_within_the_radius_has_escaped(renderer):
    assert_true_to_numpy(renderer, {"re": "0", "im": "0", "span": "2"}, 40, 2, julia=-3.5 + 0.01j)


def test_counts_hold_at_a_fine_spacing_against_integers(renderer):
    region = {"re": "-0.743643887037151", "im": "0.131825904205330", "span": "1e-8"}
    counts, grid = renderer.array(region, 32, 32, 5000), Grid.of(region, 32, 32)
    pixels = np.random.default_rng(1).integers(32, size=(30, 2)).tolist()
    truths = {(row, column): steady_count(grid, row, column, 5000) for row, column in pixels}
    steady = {pixel: count for pixel, count in truths.items() if count}
    assert len(steady) > 5
    assert {pixel: counts[pixel] for pixel in steady} == steady


@pytest.mark.parametrize(("re", "im", "steps"), [("0.25000000001", "0", 993_457), ("-0.75", "0.00001", 314_159)])
def test_a_slow_channel_is_not_taken_for_a_cycle(renderer, re, im, steps):
    """However large the pixel. The counts tend to pi over the root of the gap, or over the gap."""
    (count,) = renderer.array({"re": re, "im": im, "span": "1"}, 1, 1, 2_000_000).ravel()
    assert count == pytest.approx(steps, rel=1e-3)


def test_cycles_are_found_outside_the_cardioid_and_its_bulb(renderer):
    rabbit = job_of({"re": "-0.1226", "im": "0.7449", "span": "0.1"}, 20, 20, 2**31 - 1)
    counts, summary = renderer.run(renderer.render(rabbit))
    assert (counts == 2**31 - 1).all()
    assert summary.undecided_pixels == 0


def test_local_sizes_and_slices_change_no_byte(renderer):
    climbed, summary = renderer.run(renderer.render(job_of(SEAHORSES, 101, 131, Auto(), "smooth")))
    assert summary.max_iterations > auto_limit.FIRST_RUNG  # so its samples were saved and resumed
    assert summary.undecided_pixels <= 101 * 131 / 10_000
    for local_size in (1, 1), (7, 3), (16, 16):
        at_once = renderer.array(SEAHORSES, 101, 131, summary.max_iterations, "smooth", local_size=local_size)
        assert at_once.tobytes() == climbed.tobytes()


def test_auto_takes_the_first_rung_that_will_do(renderer):
    _, summary = renderer.run(renderer.render(job_of(SEAHORSES, 101, 131, Auto())))
    _, lower = renderer.run(renderer.render(job_of(SEAHORSES, 101, 131, summary.max_iterations // auto_limit.CLIMB)))
    assert lower.undecided_pixels > 101 * 131 / 10_000


def test_auto_stops_at_its_ceiling_and_at_its_budget(renderer):
    assert renderer.run(renderer.render(job_of(SEAHORSES, 50, 50, Auto(1500))))[1].max_iterations == 1500
    chaotic_axis = job_of({"re": "-1.9", "im": "0", "span": "0.001"}, 1, 8, Auto())
    _, summary = renderer.run(renderer.render(chaotic_axis))
    assert summary.undecided_pixels > 4
    assert summary.max_iterations == 65_536


@pytest.mark.parametrize("data_type", ["float16", "float32"])
@pytest.mark.parametrize("region", [SEAHORSES, {"re": "65536", "im": "0", "span": "10"}], ids=["busy", "smooth-near-0"])
def test_a_narrower_float_is_the_wide_one_rounded(renderer, region, data_type):
    limits = np.finfo(data_type)
    for value in "smooth", "count", "distance":
        wide = renderer.array(region, 200, 200, 2000, value, "float64")
        if value == "distance":
            wide = np.where(wide > 0, wide.clip(limits.smallest_subnormal, limits.max), 0)
        assert np.array_equal(renderer.array(region, 200, 200, 2000, value, data_type), wide.astype(data_type))


@pytest.mark.parametrize("data_type", ["float16", "float32", "float64"])
def test_an_escaping_distance_is_positive_and_finite(renderer, data_type):
    for region in SEAHORSES, {"re": "1", "im": "1", "span": "1e-7"}:
        distance = renderer.array(region, 60, 60, 3000, "distance", data_type)
        assert np.isfinite(distance).all()
        assert np.array_equal(distance > 0, renderer.array(region, 60, 60, 3000) < 3000)
