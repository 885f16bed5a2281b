"""Pixels far longer than they are wide. A count must survive only a move of 1/100 of their shorter side."""

import numpy as np
import pytest
from gmpy2 import mpq

from tests.support.deep import assert_exact, region
from tests.support.oracles import Grid, exact_count
from tests.support.pool import job_of
from tilebrot_gpu.host.bands import BAND_BYTES
from tilebrot_gpu.job import Auto, Border, Coloring, Formula, Strides, Window

SEAHORSE = mpq("-0.743643887037158704752191506114774"), mpq("0.131825904205311970493132056385139")
LIMIT = 8000


def by_edges(re, im, width, height):
    re, im, width, height = map(mpq, (re, im, width, height))
    return {"cx1": re - width / 2, "cx2": re + width / 2, "cy1": im - height / 2, "cy2": im + height / 2}


@pytest.mark.parametrize(("stretch", "angle"), [(2048, 0), (2048, 37), (1 / 2048, 0), (40, 100)])
@pytest.mark.parametrize(("centre", "span"), [(SEAHORSE, "1e-10"), ((0, 1), "1e-200")])
def test_the_widest_stretches(renderer, centre, span, stretch, angle):
    place = region(*centre, span, stretch=stretch, stretchAngle=angle)
    counts = assert_exact(renderer, place, LIMIT, shape=(70, 100), pixels=4, values=("count", "smooth"))
    assert len(np.unique(counts)) > 5


def test_a_julia_set_stretched_through_its_critical_point(renderer):
    place = region(0, 0, "1e-30", stretch=2048, stretchAngle=10)
    assert_exact(renderer, place, 2000, Formula(julia=(mpq(0), mpq(1))), (70, 100), 4)


@pytest.mark.parametrize(("width", "height"), [("0.1", "1e-12"), ("0.1", "1e-400"), ("1e-60", "1e-9")])
def test_edges_of_any_shape(renderer, width, height):
    """On the real axis, a count depends on how far off it the point is."""
    counts = assert_exact(renderer, by_edges("-1.9", 0, width, height), 5000, shape=(6, 5), pixels=10)
    assert 10 < counts.min() < counts.max() < 5000


def test_parts_are_joined_under_a_border_and_a_window(renderer):
    place, border = by_edges("-1.9", 0, "0.1", "1e-50"), Border("replicate", 1, 2, 0, 3)
    plain = renderer.array(place, 6, 5, 5000)
    job = job_of(place, 6, 5, 5000)._replace(
        rows=7, columns=10, border=border, window=Window(0, 4, 5, 6), packing=Strides(24, 120)
    )
    bands, _ = renderer.run(renderer.pool.render(job, bytes))
    assert b"".join(bands) == np.pad(plain, ((1, 0), (3, 2)), "edge")[:5, 4:].tobytes()


def test_parts_are_shared_out_among_bands(renderer):
    place, stride = by_edges("-1.9", 0, "0.1", "1e-50"), BAND_BYTES // 2
    job = job_of(place, 6, 5, 5000)._replace(packing=Strides(stride, 6 * stride))
    bands, _ = renderer.run(renderer.pool.render(job, bytes))
    assert len(bands) == 3
    assert np.array_equal(np.frombuffer(b"".join(bands), "i4").reshape(6, -1)[:, :5], renderer.array(place, 6, 5, 5000))


def test_a_window_far_from_the_centre(renderer):
    place, side = region(0, 1, "1e-40", stretch=2048, stretchAngle=45), 2**20
    window, grid = Window(600_000, 460_000, 2, 3), Grid.of(place, side, side)
    job = job_of(place, side, side, 1000)._replace(window=window, packing=Strides(12, 24))
    bands, _ = renderer.run(renderer.pool.render(job, bytes))
    points = [grid.point(window.top + row, window.left + column) for row, column in np.ndindex(2, 3)]
    assert np.frombuffer(b"".join(bands), "i4").tolist() == [exact_count(*point, 1000, 300) for point in points]


def test_parts_agree_on_a_limit(renderer):
    place = by_edges("-1.9", 0, "0.1", "1e-130")
    counts, summary = renderer.run(renderer.render(job_of(place, 4, 9, Auto())))
    assert summary.undecided_pixels == 0
    fixed = renderer.array(place, 4, 9, summary.max_iterations)
    assert np.array_equal(counts, np.where(fixed < summary.max_iterations, fixed, -1))


def test_parts_are_antialiased(renderer):
    job = job_of(by_edges("-1.9", 0, "0.1", "1e-400"), 40, 3, 5000)._replace(value="color", data_type="rgba8")
    palette = bytes([0, 0, 0, 255, 255, 255])
    jobs = (job._replace(coloring=Coloring(palette, 4000.0, antialias=side)) for side in (1, 3))
    plain, smooth = (np.frombuffer(b"".join(renderer.run(renderer.pool.render(j, bytes))[0]), "u1") for j in jobs)
    assert len(np.unique(plain)) > 2
    assert np.abs(plain.astype(int) - smooth).mean() < 20
