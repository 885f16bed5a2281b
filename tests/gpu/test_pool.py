"""How the pool shares a device out."""

import asyncio

import numpy as np
import pytest

from tests.support.oracles import shallow_truth
from tests.support.pool import endless, job_of, renderer_on
from tests.support.server import PATIENCE
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import Auto
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol import auto_limit

WHOLE = {"re": "-0.6", "im": "0.1", "span": "2.7"}


@pytest.fixture(scope="module")
def renderer(cache_dir):
    with renderer_on(discover()[0], cache_dir) as renderer:
        renderer.run(renderer.render(endless(8)._replace(max_iterations=10)))
        yield renderer


def test_a_picture_of_many_pieces_is_whole_and_in_order(renderer):
    counts, summary = renderer.run(renderer.render(job_of(WHOLE, 1203, 1001, 20)))
    truth = shallow_truth(WHOLE, 1203, 1001, 20)
    assert (counts == truth.count)[truth.steady].all()
    assert 0 < summary.undecided_pixels < (counts == 20).sum()


def test_pieces_agree_on_one_limit(renderer):
    region = {"re": "-0.7453", "im": "0.1127", "span": "0.006"}
    counts, summary = renderer.run(renderer.render(job_of(region, 700, 900, Auto())))
    pinned = renderer.array(region, 700, 900, summary.max_iterations)
    assert np.array_equal(counts, np.where(pinned == summary.max_iterations, -1, pinned))


def test_light_work_goes_on_when_endless_work_would_fill_the_memory(renderer):
    expected = renderer.array(WHOLE, 256, 256, 500)

    async def scenario():
        heavy = [asyncio.create_task(renderer.render(endless(512))) for _ in range(30)]
        await asyncio.sleep(0)
        light = [(await renderer.render(job_of(WHOLE, 256, 256, 500)))[0] for _ in range(5)]
        assert not any(task.done() for task in heavy)
        for task in heavy:
            task.cancel()
        await asyncio.wait(heavy)
        return light

    assert all(np.array_equal(counts, expected) for counts in renderer.run(scenario()))
    assert renderer.pool.waiting == 0


def test_cancelled_work_leaks_no_band(renderer):
    """Their bands would fill the shared buffer several times over."""
    job = job_of(WHOLE, 540, 540, 30, "smooth")

    async def scenario():
        for _ in range(25):  # when one ends, the others are waiting, running, or done and not yet read
            tasks = [asyncio.create_task(renderer.render(job)) for _ in range(4)]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
        return await asyncio.gather(*(renderer.render(job) for _ in range(40)))

    assert len({smooth.tobytes() for smooth, _ in renderer.run(scenario())}) == 1


def test_every_job_that_waits_for_an_orbit_has_progress_until_it_is_cancelled(cache_dir):
    slow = {"re": "0.250000000000001", "im": "1e-49", "span": "1e-9000"}  # its orbit would take minutes
    jobs = [job_of(slow, 2, 2, 10**7) for _ in range(300)]

    async def scenario():
        tasks = [asyncio.create_task(renderer.render(job)) for job in jobs]
        async with asyncio.timeout(PATIENCE):
            while any(renderer.pool.orbit_progress(job) is None for job in jobs):
                assert not (await asyncio.wait(tasks, timeout=0.05))[0]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    with renderer_on(discover()[0], cache_dir) as renderer:
        renderer.run(scenario())
        assert all(renderer.pool.orbit_progress(job) is None for job in jobs)


@pytest.mark.parametrize(("field", "wrong"), [("device", {"device": "none"}), ("localSize", {"local_size": (99, 999)})])
def test_what_the_device_lacks_is_refused_by_name(renderer, field, wrong):
    with pytest.raises(RefusedError) as refusal:
        renderer.array(WHOLE, 4, 4, 10, **wrong)
    assert refusal.value.field == field


def test_auto_is_served_at_the_limit_that_the_orbit_budget_allows(cache_dir, tmp_path):
    (tmp_path / "kernels").symlink_to(cache_dir / "kernels")
    cusp = job_of({"re": "0.25", "im": "0", "span": "1e-50"}, 4, 6, Auto())
    with renderer_on(discover()[0], tmp_path, orbit_bytes=2**26) as renderer:
        _, summary = renderer.run(renderer.render(cusp))
        assert auto_limit.FIRST_REACH <= summary.max_iterations < auto_limit.LONG_ORBIT
        assert summary.undecided_pixels > 0


def test_devices_of_the_best_model_share_the_load_and_others_wait_to_be_named(cache_dir):
    best = discover()[0]
    devices = [best, best._replace(key="twin"), best._replace(key="other", name="another model")]
    job = job_of(WHOLE, 40, 40, 100)

    async def scenario():
        pool = Pool(devices, Options(cache_dir))
        try:
            await pool.start()
            unnamed = await asyncio.gather(*(pool.render(job, bytes) for _ in range(6)))
            return unnamed, await pool.render(job._replace(device="other"), bytes)
        finally:
            await pool.close()

    unnamed, (bands, summary) = asyncio.run(scenario())
    assert {each.device for _, each in unnamed} == {best.key, "twin"}
    assert summary.device == "other"
    assert all(each == bands for each, _ in unnamed)


@pytest.mark.parametrize(("rows", "columns", "limit"), [(7, 5, 300), (33, 70, 30_000), (900, 1, 50)])
def test_a_batch_of_small_matrices_gives_what_each_does_alone(renderer, rows, columns, limit):
    """Shallow ones share pieces, on either side of a deep one. The highest limit takes them several rounds."""
    regions = [{"re": "-0.75", "im": f"{index / 900:.4f}", "span": "0.05"} for index in range(70)]
    regions[40] = {"re": "0", "im": "1", "span": "1e-30"}
    jobs = [job_of(region, rows, columns, limit) for region in regions]
    batch = jobs[0]._replace(views=tuple(job.views[0] for job in jobs))
    bands, summary = renderer.run(renderer.pool.render(batch, bytes))
    alone = [renderer.run(renderer.render(job)) for job in jobs]
    assert len(bands) < len(jobs)
    assert b"".join(bands) == b"".join(counts.tobytes() for counts, _ in alone)
    assert summary.undecided_pixels == sum(each.undecided_pixels for _, each in alone)


def test_a_deep_batch_keeps_its_order_while_its_orbits_are_made_ahead(renderer):
    jobs = [job_of({"re": "0", "im": "1", "span": f"1e-{digits}"}, 600, 600, 500) for digits in (30, 50, 70, 90)]
    batch = jobs[0]._replace(views=tuple(job.views[0] for job in jobs))
    bands, _ = renderer.run(renderer.pool.render(batch, bytes))
    assert len(bands) > len(jobs)
    assert b"".join(bands) == b"".join(renderer.run(renderer.render(job))[0].tobytes() for job in jobs)
