"""A child process that drives a device, and the event loop's end of the channel to it.

Workers and the orbit process are both of this kind, so they are started, watched and ended alike.
"""

import asyncio
import multiprocessing
import os
import shutil
import signal
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize

import psutil

from tilebrot_gpu.children import live_as_long_as_parent
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.channel import Channel, Hear
from tilebrot_gpu.host.scratch import Scratch
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Failed, Pulse

# Checks come a second apart, and a sound child reports as often. Counting them, rather than reading the clock,
# keeps a stall of our own event loop from passing for the child's.
SILENT_CHECKS = 4
MOST_SILENT_CHECKS = 300  # for one that compiles, or is short of CPU time, as long as it keeps using some

Serve = Callable[[socket.socket, Device, Options], None]  # runs in the child, which may import OpenCL only there


class ChildProcess:
    """Spawned, never forked, since no OpenCL driver survives a fork."""

    def __init__(self, serve: Serve, device: Device, options: Options) -> None:
        self.device = device
        self.channel, far_end = socket.socketpair()
        self._scratch = Scratch(options.cache_dir)
        arguments = serve, far_end, device, options, self._scratch.path
        self._process = multiprocessing.get_context("spawn").Process(target=_main, args=arguments, daemon=True)
        self._process.start()
        Finalize(self, self._process.kill, exitpriority=0)  # at exit, multiprocessing would only send SIGTERM
        far_end.close()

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


class ChildChannel(Channel):
    """It counts a child that hangs as lost, and ends the child with itself."""

    def __init__(self, process: ChildProcess, hear: Hear) -> None:
        super().__init__(process.channel, self._hear_child)
        self._process, self._pass_on = process, hear
        self._silent_checks = 0
        self._compiling = True

    async def end(self) -> None:
        self._process.kill()
        await super().end()
        await asyncio.to_thread(self._process.reap)

    def _hear_child(self, channel: Channel, report: object) -> None:
        self._silent_checks = 0
        if isinstance(report, Pulse):
            self._compiling = report.compiling
        self._pass_on(channel, report)

    async def _until_lost(self) -> None:
        used: list[float] = []  # its CPU time at each check of this silence
        while not (await asyncio.wait([self._lost], timeout=1))[0]:
            self._silent_checks += 1
            used = [*used, self._process.cpu_seconds()] if self._silent_checks > 1 else []
            if len(used) >= SILENT_CHECKS and self._seems_hung(used):
                return

    def _seems_hung(self, used: list[float]) -> bool:
        """On a crowded machine a CPU device's round takes any time by the clock, so it is judged by its CPU time."""
        frozen = used[-1] == used[-SILENT_CHECKS]
        device = self._process.device
        overdue = used[-1] - used[0] >= (2 * device.compute_units if device.type == "cpu" else 0)
        return frozen or (overdue and not self._compiling) or len(used) > MOST_SILENT_CHECKS


def _main(serve: Serve, channel: socket.socket, device: Device, options: Options, scratch: str) -> None:
    clean_up = partial(shutil.rmtree, scratch, ignore_errors=True)
    live_as_long_as_parent(clean_up)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager may send it to the whole group
    drivers.use(device.library, scratch)
    try:
        serve(channel, device, options)
    except ConnectionError:
        pass  # the pool has gone
    except Exception as error:
        if not isinstance(error, DeviceError):
            traceback.print_exc()
        with suppress(OSError):
            channel.sendall(messages.framed([Failed(0, DeviceError(str(error).partition("\n")[0]))]))
    finally:
        clean_up()
        os._exit(0)  # drivers and a running compile can hang in their clean-up
