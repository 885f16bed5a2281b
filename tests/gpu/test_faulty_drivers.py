"""Drivers that crash, miscompile or change their minds, as faulty/sitecustomize.py imitates them."""

import asyncio
import contextlib
import uuid
from pathlib import Path

import numpy as np
import pytest

from tests.support.deep import assert_exact, region
from tests.support.devices import AS_GPU
from tests.support.pool import Renderer, endless, job_of
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.devices.verdicts import Verdicts
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.known_answers import SCENES, fault_in
from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.options import Options

SOUND = discover()[0]
WHOLE = {"re": "-0.6", "im": "0.1", "span": "2.7"}
DEEP = {"re": "0", "im": "1", "span": "1e-30"}
LATE_CRASH_LIMIT = 2**31 - 2


def faulty(key):
    return SOUND._replace(key=key, name=key)


@pytest.fixture
def start(cache_dir, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "faulty"))
    monkeypatch.setenv("FIRST_WORKER", str(tmp_path / "started"))
    with asyncio.Runner() as runner, contextlib.ExitStack() as pools:

        def start(*devices, **options):
            pool = Pool(devices, Options(cache_dir, **options))
            pools.callback(lambda: runner.run(pool.close()))
            runner.run(pool.start())
            return Renderer(pool, runner)

        yield start


def test_devices_that_crash_or_are_wrong_are_left_out(start, cache_dir, caplog):
    renderer = start(faulty("crashes"), faulty("stops-early"), SOUND)
    assert renderer.pool.roster.devices == [SOUND]
    assert renderer.run(renderer.render(job_of(WHOLE, 4, 4, 10)))[1].device == SOUND.key
    for key, reason in ("crashes", "it did not start"), ("stops-early", "it failed the shallow check"):
        assert f"Left out {key}: {reason}" in caplog.text
        assert Verdicts(faulty(key), Options(cache_dir)).fault().startswith(reason)
    assert Verdicts(faulty("stops-early")._replace(driver="a newer one"), Options(cache_dir)).fault() is None


@pytest.mark.parametrize("check", SCENES)
def test_every_check_notices_values_that_are_a_little_off(start, check):
    renderer = start(SOUND)

    async def draw_too_high(job):
        values, _ = await renderer.render(job)
        return [np.multiply(values, 1.05 if job.derivative else 1.002).tobytes()]

    assert "a pixel's" in renderer.run(fault_in(check, draw_too_high))


def test_a_wrong_device_that_was_named_stops_the_start(start):
    with pytest.raises(DeviceError, match="stops-early cannot be used: it failed"):
        start(faulty("stops-early"), SOUND, named_devices=("stops-early", SOUND.key))


def test_a_miscompiled_skip_draws_no_deep_picture(start):
    alone = start(faulty("drops-terms"))
    with pytest.raises(DeviceError, match="it failed the deep check"):
        alone.array(DEEP, 4, 4, 1000)
    assert alone.array(WHOLE, 4, 4, 10).max() == 10
    assert start(faulty("drops-terms"), SOUND).pool.roster.devices == [SOUND]


def test_a_request_moves_on_from_a_device_that_fails_its_check(start):
    renderer = start(faulty("drops-terms")._replace(driver=f"untried {uuid.uuid4()}"), SOUND)
    assert len(renderer.pool.roster.devices) == 2
    assert_exact(renderer, DEEP, 1000)
    assert renderer.pool.roster.devices == [SOUND]


def test_no_process_draws_from_the_orbits_of_a_faulty_helper(start, caplog):
    """The device passed its checks before, with orbits of its own. Both pools start before the fault is known."""
    drawer, helper = AS_GPU, faulty("drops-limbs")._replace(type="cpu", driver=f"untried {uuid.uuid4()}")
    assert_exact(start(drawer), DEEP, 1000)
    for renderer in [start(drawer, helper), start(drawer, helper)]:
        assert_exact(renderer, region(*SCENES["deep"][1:3], "1e-29"), 1000, values=("count", "distance"))
        assert renderer.pool.roster.devices[0] == drawer
    assert caplog.text.count("Left out drops-limbs as a maker of reference orbits") == 2


def test_a_late_crash_fails_one_request_and_changes_no_other(start):
    """The replacements would choose another arithmetic, if they were let."""
    renderer = start(faulty("fickle"))
    expected = renderer.array(WHOLE, 64, 64, 100)

    async def scenario():
        neighbours = [asyncio.create_task(renderer.render(endless(64))) for _ in range(3)]
        with pytest.raises(DeviceError, match="stopped the worker"):
            await renderer.render(endless(64)._replace(max_iterations=LATE_CRASH_LIMIT))
        after, _ = await renderer.render(job_of(WHOLE, 64, 64, 100))
        assert not any(task.done() for task in neighbours)
        for task in neighbours:
            task.cancel()
        await asyncio.wait(neighbours)
        return after

    assert (renderer.run(scenario()) == expected).all()
    assert renderer.run(renderer.pool.roster.choose(None).arithmetic()) == "pairs"
