"""The limit that `auto` comes to where orbits are slow, and that all ways of asking for a picture agree on it."""

import numpy as np
import pytest

from tests.support.deep import region
from tests.support.oracles import tile_region
from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.job import Auto, Border, Coloring, Strides, Window
from tilebrot_gpu.protocol import auto_limit

IN_THE_NECK = region("-0.74999999985", "0.000018", "8e-9")  # a sliver of it escapes, after about 175,000 steps
FEIGENBAUM = region("-1.40115518909205", 0, "3e-10")


@pytest.fixture(scope="module")
def renderer(cache_dir):
    with renderer_on(discover()[0], cache_dir) as renderer:
        yield renderer


def summary_of(renderer, job):
    return renderer.run(renderer.pool.render(job, bytes))[1]


@pytest.mark.parametrize(
    "place",
    [FEIGENBAUM, tile_region(30, 335544319, 536858832), region("-1.25", "0.00001", "8e-9"), IN_THE_NECK],
    ids=["the Feigenbaum point", "a neck", "a sliver between bulbs", "a sliver by the cardioid"],
)
def test_late_escapes_are_waited_for(renderer, place):
    counts, summary = renderer.run(renderer.render(job_of(place, 40, 40, Auto())))
    patient = renderer.array(place, 40, 40, 2**20)
    assert (patient < 2**20).mean() > 0.02
    assert (counts == -1).mean() <= (patient == 2**20).mean() + 0.01
    repeated = renderer.array(place, 40, 40, summary.max_iterations)
    assert np.array_equal(counts, np.where(repeated < summary.max_iterations, repeated, -1))


def test_slow_interior_does_not_raise_the_limit(renderer):
    summary = summary_of(renderer, job_of(region("-1.2500001", 0, "1e-8"), 8, 8, Auto()))
    assert (summary.max_iterations, summary.undecided_pixels) == (65_536, 64)


def test_scouts_keep_to_the_ceiling(renderer):
    assert summary_of(renderer, job_of(FEIGENBAUM, 8, 8, Auto(200_000))).max_iterations == 200_000


@pytest.mark.parametrize(
    ("place", "border"),
    [
        (region("-0.745", "0.113", "0.01"), Border()),
        (region("0.27", "0.005", "0.02"), Border("extend", 3, 0, 0, 9)),
        (region("-0.1", "0.9", "0.3"), Border("replicate", 5, 5, 1, 2)),
    ],
)
def test_windows_and_padding_leave_the_limit_as_it_is(renderer, place, border):
    """The picture is too large for its probe to be every pixel, and small enough to be one piece."""
    job = job_of(place, 260, 270, Auto(), border=border)
    window = job._replace(window=Window(100, 7, 2, 3), packing=Strides(12, 24))
    padded = job._replace(packing=Strides(10_000, 2_600_000))
    assert len({summary_of(renderer, each).max_iterations for each in (job, window, padded)}) == 1


def test_a_large_tile_has_one_limit(renderer):
    """Its upper band is decided at once, and its lower one has the set's edge."""
    place = region("-0.1", "1.2", "0.9")
    counts, summary = renderer.run(renderer.render(job_of(place, 600, 600, Auto(every_pixel=True))))
    fixed = renderer.array(place, 600, 600, summary.max_iterations)
    assert summary.max_iterations > auto_limit.FIRST_RUNG
    assert np.array_equal(counts, np.where(fixed < summary.max_iterations, fixed, -1))


def test_antialiasing_does_not_shrink_the_undecided_share(own_cache, monkeypatch):
    """Every pixel is undecided when the first orbit ends, and that is what the rule for longer orbits must hear."""
    heard = []
    monkeypatch.setattr(auto_limit, "worth_a_longer_orbit", lambda _limit, undecided, _depth: heard.append(undecided))
    job = job_of(region("-0.75", "0.000031", "1e-30"), 4, 4, Auto(2**16 + 1))
    job = job._replace(value="color", data_type="rgba8", coloring=Coloring(bytes(6), antialias=3))
    with renderer_on(discover()[0], own_cache) as renderer:
        summary_of(renderer, job)
    assert heard == [1]
