"""Times each case beside the textbook kernel on the same device."""

import asyncio
import multiprocessing
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.bench.cases import CASES, Case
from tilebrot_gpu.children import live_as_long_as_parent
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.options import Options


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
            ProcessPoolExecutor(1, spawn, _prepare, (device.library, scratch)) as aside,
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


def _prepare(library: str, scratch: str) -> None:
    live_as_long_as_parent(partial(shutil.rmtree, scratch, ignore_errors=True))
    drivers.use(library, scratch)


def _textbook(device: Device, cache_dir: Path, case: Case) -> tuple[float, NDArray[np.int32]]:
    from tilebrot_gpu.bench.textbook import time_textbook

    return time_textbook(device, cache_dir, case)
