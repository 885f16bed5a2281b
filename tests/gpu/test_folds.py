"""Formulas with folds, turns and several steps, against plain iteration in integers."""

import random

import numpy as np
import pytest

from tests.support.folds import Fractal, random_words
from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.job import Auto

DEVICES = discover()
AS_GPU = DEVICES[0]._replace(type="gpu", key="as-gpu")  # one sample to a work-item, so that CI covers that shape
SETUPS = [(device, "auto") for device in DEVICES] + [(AS_GPU, "pairs")]
SHIP = "absx absy sqr"
EVERY_WORD = "absy negx sqr absx rot{25},store absx absy negy mul sqr,sqr mul"
WHOLE = {"re": "-0.3", "im": "0.1", "span": "3.1"}


@pytest.fixture(scope="module", params=SETUPS, ids=lambda setup: f"{setup[0].key}-{setup[1]}")
def renderer(request, cache_dir):
    device, arithmetic = request.param
    with renderer_on(device, cache_dir, arithmetic=arithmetic) as renderer:
        yield renderer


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
