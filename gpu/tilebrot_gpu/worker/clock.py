"""Launches kernels, and tells how long each took."""

import time
from collections.abc import Callable

import pyopencl as cl

TRIAL_SECONDS = 0.004  # a nap between two copies, which a sound clock must notice

Range = tuple[int, ...]
Duration = Callable[[], float]  # to be asked once the queue has finished


class Clock:
    """The device's own, if it keeps time: Mesa 22's stands still, and Apple's runs 42 times too slow."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._queue = queue
        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 8)
        first = cl.enqueue_copy(queue, buffer, bytes(8))
        time.sleep(TRIAL_SECONDS)
        second = cl.enqueue_copy(queue, buffer, bytes(8))
        queue.finish()
        try:
            self._keeps_time = _seconds_between(first.profile.start, second.profile.end) > TRIAL_SECONDS / 2
        except cl.Error:
            self._keeps_time = False

    def launch(self, kernel: cl.Kernel, size: Range, group: Range | None, offset: Range | None = None) -> Duration:
        if self._keeps_time:
            event = cl.enqueue_nd_range_kernel(self._queue, kernel, size, group, offset)
            return lambda: _seconds_between(event.profile.start, event.profile.end)
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(self._queue, kernel, size, group, offset).wait()
        seconds = time.perf_counter() - start
        return lambda: seconds


def _seconds_between(start: int, end: int) -> float:
    return (end - start) * 1e-9
