"""What a flood of formulas may cost."""

import asyncio
import os
import uuid

from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.errors import BusyError
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.job import Formula
from tilebrot_gpu.worker.compiler import prune
from tilebrot_gpu.worker.kernel_store import MOST_IN_A_LANE

WHOLE = {"re": "-0.6", "im": "0.1", "span": "2.7"}


def new_formula():
    """One that no earlier run has left in the cache."""
    return job_of(
        WHOLE, 4, 4, 10, formula=Formula(read_formula(f"absx rot{{{uuid.uuid4().int % 10**6 / 1e4}}} sqr", 2))
    )


def test_a_flood_is_refused_holds_up_nothing_and_goes_with_its_clients(cache_dir):
    with renderer_on(discover()[0], cache_dir) as renderer:
        renderer.array(WHOLE, 4, 4, 10, formula=Formula(read_formula("burning-ship", 2)))

        async def scenario():
            flood = [asyncio.create_task(renderer.render(new_formula())) for _ in range(MOST_IN_A_LANE + 1)]
            [refused], waiting = await asyncio.wait(flood, return_when=asyncio.FIRST_EXCEPTION)
            assert isinstance(refused.exception(), BusyError)
            await renderer.render(job_of(WHOLE, 4, 4, 10))
            assert not all(task.done() for task in waiting)
            for task in flood:
                task.cancel()
            await asyncio.wait(flood)
            await renderer.render(new_formula())  # which must find room

        renderer.run(scenario())


def test_the_binaries_that_were_used_longest_ago_leave_the_disk(tmp_path):
    for age, name in enumerate(["newest", "newer", "old", "oldest"]):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (0, 1000 - age))
    prune(tmp_path, 250)
    assert {file.name for file in tmp_path.iterdir()} == {"newest", "newer"}
