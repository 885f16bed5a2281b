"""A worker's process, and the socket, shared buffer and scratch folder that go with it."""

import multiprocessing
import os
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from multiprocessing.heap import Arena
from multiprocessing.util import Finalize

import psutil

from tilebrot_gpu.children import live_as_long_as_parent
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.bands import BAND_BYTES
from tilebrot_gpu.host.scratch import Scratch
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol import messages

SHARED_BYTES = 16 * BAND_BYTES


class WorkerProcess:
    """Spawned, never forked, since no OpenCL driver survives a fork."""

    def __init__(self, device: Device, options: Options) -> None:
        self.device = device
        arena = _nameless_memory(SHARED_BYTES)
        self.shared = memoryview(arena.buffer)
        self.channel, far_end = socket.socketpair()
        self._scratch = Scratch(options.cache_dir)
        arguments = far_end, arena, device, options, self._scratch.path
        self._process = multiprocessing.get_context("spawn").Process(target=_main, args=arguments, daemon=True)
        self._process.start()
        Finalize(self, self._process.kill, exitpriority=0)  # at exit, multiprocessing would only send SIGTERM
        far_end.close()
        if sys.platform != "win32":
            os.close(arena.fd)

    def cpu_seconds(self) -> float:
        try:
            return sum(psutil.Process(self._process.pid).cpu_times()[:4])
        except psutil.Error:
            return 0.0

    def kill(self) -> None:
        self._process.kill()

    def reap(self) -> None:
        """Blocks until the killed process is gone."""
        self._process.join()
        self._scratch.remove()


def _nameless_memory(size: int) -> Arena:
    """Memory that goes with its last user, even after SIGKILL. On Linux it is not counted against /dev/shm."""
    if sys.platform != "linux":
        return Arena(size)
    descriptor = os.memfd_create("tilebrot-bands")
    os.ftruncate(descriptor, size)
    return Arena(size, descriptor)


def _main(channel: socket.socket, arena: Arena, device: Device, options: Options, scratch: str) -> None:
    clean_up = partial(shutil.rmtree, scratch, ignore_errors=True)
    live_as_long_as_parent(clean_up)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager may send it to the whole group
    drivers.use(device.library, scratch)
    try:
        from tilebrot_gpu.worker.main import Worker

        Worker(channel, memoryview(arena.buffer), device, options).serve()
    except ConnectionError:
        pass  # the pool has gone
    except Exception as error:
        if not isinstance(error, DeviceError):
            traceback.print_exc()
        with suppress(OSError):
            channel.sendall(messages.framed([messages.Failed(0, DeviceError(str(error).partition("\n")[0]))]))
    finally:
        clean_up()
        os._exit(0)  # drivers and a running compile can hang in their clean-up
