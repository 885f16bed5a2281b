"""Aparapi's benchmarks, and a view with no interior, each beside the textbook kernel on the same device."""

import asyncio
import multiprocessing
import tempfile
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import Formula, RenderJob, Strides, View
from tilebrot_gpu.options import Options


class Case(NamedTuple):
    name: str
    side: int
    limit: int
    repeats: int = 1
    local_size: tuple[int, int] | None = None
    re: float = 0.0
    im: float = 0.0
    span: float = 4.0

    def job(self, device: Device) -> RenderJob:
        spacing = mpq(self.span) / self.side
        return RenderJob(
            views=(View(mpq(self.re), mpq(self.im), spacing, spacing),),
            rows=self.side,
            columns=self.side,
            value="count",
            data_type="int32",
            packing=Strides(4 * self.side, 4 * self.side**2),
            max_iterations=self.limit,
            inside=self.limit.to_bytes(4, "little"),
            formula=Formula(escape_radius=2),
            device=device.key,
            local_size=self.local_size,
        )


LOCAL_SIZES = (2, 2), (4, 4), (4, 8), (8, 4), (8, 8), (10, 10), (4, 16), (16, 8), (16, 16)
CASES = (
    Case("outside", 1500, 20_000, re=-0.743643887037151, im=0.131825904205330, span=3e-8),
    Case("soft", 500, 100_000),
    Case("hard", 500, 1_000_000),
    Case("stress", 500, 10_000, repeats=100),
    *(Case("lsize", 900, 10_000, local_size=size) for size in LOCAL_SIZES),
)


class Result(NamedTuple):
    device: str
    case: Case
    local_size: tuple[int, int]
    seconds: float
    textbook_seconds: float
    iterations: int  # that the textbook kernel executed
    equal_counts: float  # the share of pixels; a chaotic orbit may feel the order of roundings


async def measure(devices: Sequence[Device], options: Options, names: Sequence[str]) -> AsyncIterator[Result]:
    """Times are by the device's clock. Ours include shading and packing."""
    spawn = multiprocessing.get_context("spawn")
    for device in devices:
        pool = Pool([device], options)
        with (
            tempfile.TemporaryDirectory(prefix="tilebrot-") as scratch,
            ProcessPoolExecutor(1, spawn, drivers.use, (device.library, scratch)) as aside,
        ):
            try:
                for case in (case for case in CASES if case.name in names):
                    try:
                        await pool.render(case.job(device), len)  # wakes the device and loads the kernel
                    except RefusedError:
                        continue  # a local size that this device does not have
                    seconds = 0.0
                    for _ in range(case.repeats):
                        bands, summary = await pool.render(case.job(device), bytes)
                        seconds += summary.kernel_seconds
                    textbook = aside.submit(_textbook, device, options.cache_dir, case)
                    textbook_seconds, counts = await asyncio.wrap_future(textbook)
                    equal = float(np.mean(np.frombuffer(b"".join(bands), "<i4") == counts.ravel()))
                    iterations = case.repeats * int(counts.sum(dtype=np.int64))
                    yield Result(device.key, case, summary.local_size, seconds, textbook_seconds, iterations, equal)
            finally:
                await pool.close()


def _textbook(device: Device, cache_dir: Path, case: Case) -> tuple[float, NDArray[np.int32]]:
    from tilebrot_gpu.bench.textbook import time_textbook

    return time_textbook(device, cache_dir, case)
