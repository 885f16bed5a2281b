"""Mesa's rusticl, the open driver for AMD's and Intel's GPUs, on the CPU. It compiles slowly, so tests are few."""

import pytest

from tests.support.deep import assert_exact
from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.devices.discovery import MESA, discover

SEAHORSE = {"re": "-0.743643887037158704752191506114774", "im": "0.131825904205311970493132056385139"}


@pytest.fixture(scope="module")
def renderer(cache_dir):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUSTICL_ENABLE", "llvmpipe")
        devices = discover()
        best, mesa = devices[0], devices[-1]
        if mesa.platform != MESA or best is mesa:
            pytest.skip("mesa-opencl-icd is not installed beside another driver")
        # Mesa 22 takes minutes over the kernels for orbits, so the other driver makes those.
        with renderer_on(mesa, cache_dir, others=[best]) as renderer:
            yield renderer


@pytest.mark.parametrize(("span", "limit"), [("2", 100), ("1e-4", 2000), ("1e-12", 5000), ("1e-20", 12_000)])
def test_values_are_exact_after_the_known_answers(renderer, span, limit):
    assert_exact(renderer, SEAHORSE | {"span": span}, limit)
    assert renderer.pool.roster.devices[0].platform == MESA  # it has not been left out


def test_launches_are_timed_though_its_clock_stands_still(renderer):
    _, summary = renderer.run(renderer.render(job_of(SEAHORSE | {"span": "1"}, 8, 8, 10)))
    assert summary.kernel_seconds > 0
