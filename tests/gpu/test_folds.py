"""Formulas with folds, turns and several steps, against plain iteration in integers."""

import random

import numpy as np
import pytest

from tests.support.devices import AS_GPU, DEVICES
from tests.support.folds import Fractal, random_words
from tests.support.pool import job_of, renderer_fixture
from tilebrot_gpu.job import Auto

SETUPS = [(device, "auto") for device in DEVICES] + [(AS_GPU, "pairs")]
SHIP = "absx absy sqr"
EVERY_WORD = "absy negx sqr absx rot{25},store absx absy negy mul sqr,sqr mul"
WHOLE = {"re": "-0.3", "im": "0.1", "span": "3.1"}


renderer = renderer_fixture(SETUPS)


def around(point, depth, **orientation):
    return {"re": point[0], "im": point[1], "span": f"1/{2**depth}", **orientation}


@pytest.mark.parametrize("words", [SHIP, EVERY_WORD])
def test_shallow_values_are_those_of_plain_iteration(renderer, words):
    stretched = WHOLE | {"rotation": 30, "mirror": True, "stretch": 1.7, "stretchAngle": 100}
    for region in WHOLE, stretched, WHOLE | {"span": "900"}:
        Fractal(words).assert_exact(renderer, region, 333, (21, 70), 150, ("distance",))
    fractal = Fractal(words)
    fractal.assert_exact(renderer, around(fractal.repelling_point(24), 24), 999, (21, 70), 50)


def test_a_julia_orbit_that_comes_back_within_the_radius_has_escaped(renderer):
    Fractal("absx sqr,negy sqr", ("-3.5", "0.01"), 2).assert_exact(renderer, WHOLE, 40, (21, 70), 500)


def test_distances_are_measured_in_the_stretched_picture(renderer):
    region = {"re": "-0.5", "im": "0.3", "span": "2", "stretch": 3, "stretchAngle": 20, "rotation": -50}
    Fractal("sqr").assert_exact(renderer, region, 200, (21, 70), 200, ("distance",))


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(renderer, seed):
    fractal = Fractal(random_words(random.Random(seed), 1 + seed))
    fractal.assert_exact(renderer, WHOLE, 150, (21, 70), 150)


def test_auto_does_not_wait_for_bounded_chaos(renderer):
    formula = Fractal(SHIP).formula
    counts, summary = renderer.run(renderer.render(job_of(WHOLE, 45, 60, Auto(), formula=formula)))
    assert summary.max_iterations <= 2**16
    assert summary.undecided_pixels > counts.size / 100
    assert np.mean(counts == -1) - np.mean(renderer.array(WHOLE, 45, 60, 2**16, formula=formula) == 2**16) <= 0.005


def test_auto_waits_for_a_slow_channel_beside_the_inside(renderer):
    region = {"re": "0.25", "im": "0", "span": "2e-7"}
    counts, _ = renderer.run(renderer.render(job_of(region, 1, 40, Auto(), formula=Fractal("absx sqr").formula)))
    assert (counts[0, 20:] > 1000).all()
    assert (counts[0, :20] == -1).all()


@pytest.mark.parametrize("words", [SHIP, EVERY_WORD])
@pytest.mark.parametrize("depth", [27, 31, 35, 39, 60, 140, 1100])
def test_spans_round_every_change_of_arithmetic(renderer, words, depth):
    """Pairs and doubles give out near 2^-33 and 2^-40 a pixel, and their exponents near 2^-126 and 2^-1022."""
    fractal = Fractal(words)
    region = around(fractal.repelling_point(depth), depth, rotation=depth, stretch=1 + depth % 3, stretchAngle=20)
    counts = fractal.assert_exact(renderer, region, 5000, values=("count", "smooth", "distance"))
    assert len(set(counts.ravel())) > 1


def test_by_a_minibrot_counts_are_exact_and_the_inside_is_found(renderer):
    fractal = Fractal(SHIP)
    nucleus, period, size = fractal.minibrot(50)
    for scale in 5, 10**9:
        region = {"re": nucleus[0] + size / 3, "im": nucleus[1], "span": size * scale}
        fractal.assert_exact(renderer, region, 40 * period)
    job = job_of(region | {"span": size / 9}, 8, 8, 2**31 - 1, formula=fractal.formula)
    counts, summary = renderer.run(renderer.render(job._replace(views=(job.views[0]._replace(re=nucleus[0]),))))
    assert (counts == 2**31 - 1).all()
    assert summary.undecided_pixels == 0


@pytest.mark.parametrize("radius", [2, 256])
@pytest.mark.parametrize("re", ["-2", "-1.543689012692076361570855971801747986525203297651"])
def test_a_reference_on_the_axis_of_a_fold(renderer, re, radius):
    Fractal(SHIP, radius=radius).assert_exact(renderer, {"re": re, "im": 0, "span": "1e-40"}, 999, pixels=30)


def test_a_fold_after_the_power_that_runs_through_a_deep_view(renderer):
    """Re z^2 is 0 at the centre's first step."""
    region = {"re": "0.75", "im": "0.75", "span": "1e-30"}
    Fractal("sqr absx").assert_exact(renderer, region, 99, pixels=30, values=("distance",))


@pytest.mark.parametrize("depth", [30, 200])
def test_deep_julia_sets(renderer, depth):
    fractal = Fractal("absx sqr,negy sqr", ("-1.1", "0.3"))
    counts = fractal.assert_exact(renderer, around(fractal.repelling_point(depth), depth), 3000, pixels=20)
    assert len(set(counts.ravel())) > 1


@pytest.mark.parametrize("depth", [10, 70])
def test_the_greatest_stretch(renderer, depth):
    fractal = Fractal(SHIP)
    region = around(fractal.repelling_point(depth + 16), depth, stretch=2048, stretchAngle=33)
    fractal.assert_exact(renderer, region, 2000, (40, 300), 20, ("count", "smooth", "distance"))
