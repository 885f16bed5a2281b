import asyncio
import gc
import weakref
from types import SimpleNamespace

import numpy as np

from tests.support.pool import endless, renderer_on
from tests.support.server import wait_until
from tilebrot_gpu.devices.discovery import discover
from tilebrot_service.monitoring.shared_counters import SharedCounters
from tilebrot_service.render.admission import Admission
from tilebrot_service.render.renderer import UNCOLLECTED_BYTES, Renderer
from tilebrot_service.settings import Settings


def test_an_abandoned_render_lets_go_of_its_bands_with_no_help_from_the_collector(cache_dir):
    job, bands = endless(512), []
    (slow,) = job.views
    job = job._replace(views=(*[slow._replace(re=slow.re + 3)] * 5, slow))

    def encode(band):
        bands.append(weakref.ref(kept := np.array(band)))
        return kept

    async def scenario(pool):
        renderer = Renderer(pool, Admission(Settings(), SharedCounters(1), 0), 120)
        encoder = SimpleNamespace(peak_bytes=UNCOLLECTED_BYTES + 1, begin=lambda: encode)
        task = asyncio.create_task(renderer.render(SimpleNamespace(samples=6 * 512**2, encoder=encoder), job))
        await asyncio.to_thread(wait_until, lambda: len(bands) == 5)
        task.cancel()
        await asyncio.wait([task])
        del task
        await asyncio.to_thread(wait_until, lambda: all(band() is None for band in bands), 20)

    gc.disable()
    try:
        with renderer_on(discover()[0], cache_dir) as device:
            device.run(scenario(device.pool))
    finally:
        gc.enable()
