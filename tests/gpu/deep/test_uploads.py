"""The way of a reference orbit from its file to the device."""

from gmpy2 import mpq

from tests.support.deep import assert_exact, exact_escape, region
from tests.support.devices import BEST
from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.job import Formula

LONG_ESCAPE = "0.2500000001"  # after about 314,000 steps, which is more than a worker uploads between two rounds


def test_a_long_orbit_is_uploaded_beside_the_rounds(cache_dir):
    count, _ = exact_escape((mpq(LONG_ESCAPE), mpq(0)), 10**6, 200, Formula())
    with renderer_on(BEST, cache_dir) as renderer:
        assert renderer.array(region(LONG_ESCAPE, 0, "1e-25"), 3, 3, 10**6)[1, 1] == count > 2**18


def test_an_orbit_that_is_damaged_on_its_way_is_made_again(cache_dir):
    place = region(0, 1, "1.7e-77")
    job = job_of(place, 9, 14, 1000)
    with renderer_on(BEST, cache_dir) as renderer:
        [orbit] = renderer.run(renderer.pool.references.get(*job.views, 9, 14, job.formula, 1000)).orbits
        with open(orbit.path, "r+b") as file:  # noqa: PTH123
            file.write(b"damage")
        assert_exact(renderer, place, 1000)
