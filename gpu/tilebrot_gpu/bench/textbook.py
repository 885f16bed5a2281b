"""Times the textbook kernel. It loads OpenCL, so it runs in a process of its own."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from tilebrot_gpu.bench.cases import Case
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.options import Options
from tilebrot_gpu.sources import KERNELS
from tilebrot_gpu.worker.engine import Engine
from tilebrot_gpu.worker.ranges import global_size

TRIAL_LIMIT = 200
USUAL_GROUP = 8, 8
LONGEST_LAUNCH = 1.0  # seconds; displays reset a GPU that is busy for two


def time_textbook(device: Device, cache_dir: Path, case: Case) -> tuple[float, NDArray[np.int32]]:
    """The device's time for all the case's repeats, and the counts."""
    engine = Engine(device, Options(cache_dir))
    kernel = cl.Kernel(engine.build(KERNELS / "textbook.cl", DOUBLES=device.doubles), "textbook")
    counts = np.empty((case.side, case.side), np.int32)
    buffer = cl.Buffer(engine.context, cl.mem_flags.WRITE_ONLY, counts.nbytes)
    number = np.float64 if device.doubles else np.float32
    place = map(number, (case.re - case.span / 2, case.im + case.span / 2, case.span / case.side))
    arguments: tuple[Any, ...] = buffer, *place, np.int32(case.side)
    local_size = case.local_size or (
        USUAL_GROUP if device.max_work_group_size >= math.prod(USUAL_GROUP) else device.local_size
    )

    def picture(limit: int, strips: int) -> float:
        kernel.set_args(*arguments, np.int32(limit))
        size = global_size(case.side, math.ceil(case.side / strips), (1, 1), local_size)
        durations = [engine.clock.launch(kernel, size, local_size, (0, row)) for row in range(0, case.side, size[1])]
        engine.queue.finish()
        return sum(duration() for duration in durations)

    trial = min(picture(TRIAL_LIMIT, 1) for _ in range(3))
    strips = 1 if device.type == "cpu" else math.ceil(trial * case.limit / TRIAL_LIMIT / 4 / LONGEST_LAUNCH)
    seconds = sum(picture(case.limit, strips) for _ in range(case.repeats))
    cl.enqueue_copy(engine.queue, counts, buffer)
    return seconds, counts
