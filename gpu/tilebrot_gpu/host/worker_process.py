"""A worker's process, and the buffer of bands that it shares."""

import os
import socket
import sys
from functools import partial
from multiprocessing.heap import Arena

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.host.bands import BAND_BYTES
from tilebrot_gpu.host.child import ChildProcess
from tilebrot_gpu.options import Options

SHARED_BYTES = 16 * BAND_BYTES


class WorkerProcess(ChildProcess):
    def __init__(self, device: Device, options: Options) -> None:
        arena = _nameless_memory(SHARED_BYTES)
        self.shared = memoryview(arena.buffer)
        super().__init__(partial(_serve, arena), device, options)
        if sys.platform != "win32":
            os.close(arena.fd)


def _nameless_memory(size: int) -> Arena:
    """Memory that goes with its last user, even after SIGKILL. On Linux it is not counted against /dev/shm."""
    if sys.platform != "linux":
        return Arena(size)
    descriptor = os.memfd_create("tilebrot-bands")
    os.ftruncate(descriptor, size)
    return Arena(size, descriptor)


def _serve(arena: Arena, channel: socket.socket, device: Device, options: Options) -> None:
    from tilebrot_gpu.worker.main import Worker

    Worker(channel, memoryview(arena.buffer), device, options).serve()
