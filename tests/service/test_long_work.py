"""Encoders, file readers and arithmetic that take long on large input give way, and stop with their request."""

import asyncio
import io
import json
import select
import threading

import numpy as np
import pytest
from PIL import Image

from tests.support.samples import sample
from tests.support.server import wait_until
from tilebrot_service.aside import on_thread
from tilebrot_service.formats.pillow import PillowEncoder


def test_a_large_webp_of_noise_is_encoded():
    side = 4000  # at which its blocks' modes would overflow their partition
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 4), np.uint8)
    [file] = asyncio.run(PillowEncoder("webp", side, side, False).assemble([noise.tobytes()]))
    assert Image.open(io.BytesIO(file)).size == (side, side)


def test_a_large_webp_stops_when_its_client_leaves(server):
    body = {"region": {"re": 9, "im": 9, "span": 1}, "descriptor": {"rows": 3000, "columns": 3000}, "format": "webp"}
    server.render(body["region"], 8, 8)
    before = set(server.descendants())
    with server.send("POST", "/v1/render", json.dumps(body).encode()):
        [encoder] = wait_until(lambda: set(server.descendants()) - before)
        encoder.suspend()  # so that it cannot end by finishing
    wait_until(lambda: not encoder.is_running())


def test_a_cancellation_waits_for_the_thread():
    started, may_end = threading.Event(), threading.Event()

    async def cancel_midway():
        task = asyncio.create_task(on_thread(lambda: (started.set(), may_end.wait())))
        await asyncio.to_thread(started.wait)
        task.cancel()
        for _ in range(10):
            await asyncio.sleep(0)
        ended_early = task.done()
        may_end.set()
        with pytest.raises(asyncio.CancelledError):
            await task
        return ended_early

    assert not asyncio.run(cancel_midway())


@pytest.mark.parametrize("padding", [0, 2**16], ids=["small", "large"])
def test_a_file_of_many_deep_entries_holds_up_no_other(server, padding):
    entries = b"a { reset center-mag=1e-19990/1e-19990/1e10000 }\n" * (4096 if padding else 1300)
    with server.send("POST", "/v1/locations", entries) as slow:
        for _ in range(3):
            assert server.client.post("/v1/locations", content=sample("spiral.toml") + b" " * padding).is_success
        assert not select.select([slow], [], [], 0)[0]


@pytest.mark.parametrize(
    "fields",
    [
        # Orbits that creep past the cusp. They are the slowest to try, and no two share a trial.
        {"juliaRe": [f"0.2500000000{n:05}" for n in range(50_000)], "juliaIm": 0, "maxIterations": 10_000},
        {"region": {"cx1": -2, "cx2": 2, "cy1": 0, "cy2": "1e-9000"}, "descriptor": {"rows": 64, "columns": 16_000}},
    ],
    ids=["a batch of Julia sets", "pixels that each need a reference"],
)
def test_a_render_that_is_slow_to_prepare_holds_up_no_other(server, fields):
    body = {"region": {"re": 0, "im": 0, "span": 3}, "descriptor": {"rows": 1, "columns": 1}, "format": "npy"} | fields
    with server.send("POST", "/v1/render", json.dumps(body, separators=(",", ":")).encode()) as slow:
        wait_until(lambda: server.metric("renders_in_progress"))
        assert server.client.get("/health").is_success
        assert server.client.get("/v1/tiles/0/0/0.png?tileSize=16").is_success
        assert not select.select([slow], [], [], 0)[0]
    wait_until(lambda: not server.metric("renders_in_progress"))
