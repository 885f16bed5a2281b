"""The process for arithmetic in high precision, which has a driver of its own so that no tile waits behind it."""

import asyncio
import itertools
import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from tilebrot_gpu.deep.orbit import T, Work
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.channel import Channel
from tilebrot_gpu.host.child import ChildChannel, ChildProcess
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.protocol.messages import Cancel, Failed
from tilebrot_gpu.protocol.orbit_messages import Progress, Result, Start

log = logging.getLogger(__name__)


class _StoppedError(DeviceError):
    pass


class OrbitProcess:
    """It is started when it is first wanted, and again after it has died or hung."""

    def __init__(self, devices: Sequence[Device], options: Options, observer: Observer) -> None:
        self.device = _quickest(devices)
        self._options, self._observer = options, observer
        self._numbers = itertools.count(1)
        self._running: dict[int, tuple[asyncio.Future[Any], Callable[[float], None]]] = {}
        self._channel: ChildChannel | None = None
        self._lives: set[asyncio.Task[None]] = set()
        self._closed = False

    def start(self) -> ChildChannel:
        """Worth calling ahead of need, since starting takes longer than most orbits."""
        if self._closed:
            raise DeviceError("The service is shutting down")
        if not self._channel:
            self._channel = ChildChannel(ChildProcess(_serve, self.device, self._options), self._hear)
            self._lives.add(life := asyncio.create_task(self._watch(self._channel)))
            life.add_done_callback(self._lives.discard)
        return self._channel

    async def choose(self, devices: Sequence[Device]) -> None:
        """Work in hand moves to the new device."""
        before, self.device = self.device, _quickest(devices)
        if self._channel and self.device != before:
            ending = list(self._lives)
            await self._channel.end()
            await asyncio.wait(ending)

    async def run(self, work: Callable[[], Work[T]], on_progress: Callable[[float], None] = lambda _: None) -> T:
        """Cancelling closes the work at its next yield. If the process dies, the work is tried once more."""
        with suppress(_StoppedError):
            return await self._run_once(work, on_progress)
        return await self._run_once(work, on_progress)

    async def close(self) -> None:
        self._closed = True
        await asyncio.sleep(0)  # so that a life has begun, and will end its process
        if self._channel:
            await self._channel.end()
        await asyncio.gather(*self._lives)

    async def _run_once(self, work: Callable[[], Work[T]], on_progress: Callable[[float], None]) -> T:
        channel, number = self.start(), next(self._numbers)
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._running[number] = outcome, on_progress
        channel.send(Start(number, work))
        try:
            return await outcome
        finally:
            if self._running.pop(number, None):
                channel.send(Cancel(number))

    async def _watch(self, channel: ChildChannel) -> None:
        device = self.device
        try:
            await channel.watch()
            if device == self.device and not self._closed:
                log.warning("The process for reference orbits died or hung, and will be replaced")
                self._observer.restarted_orbits()
        finally:
            self._channel, lost = None, list(self._running)
            await channel.end()  # which frees its orbits' locks
            for number in lost:
                self._hear(channel, Failed(number, _StoppedError("The process for reference orbits stopped")))

    def _hear(self, channel: Channel, report: object) -> None:
        match report:
            case Failed(0, error):
                log.error("The process for reference orbits did not start on %s: %s", self.device.key, error)
            case Progress(number, progress) if number in self._running:
                self._running[number][1](progress)
            case Result(number, content) | Failed(number, content) if number in self._running:
                outcome, _ = self._running.pop(number)
                if not outcome.done():
                    outcome.set_exception(report.error) if isinstance(report, Failed) else outcome.set_result(content)


def _quickest(devices: Sequence[Device]) -> Device:
    """An orbit is one long chain of steps, which a single core takes faster than a GPU does."""
    return next((device for device in devices if device.vectorized and device.doubles), devices[0])


def _serve(channel: socket.socket, device: Device, options: Options) -> None:
    from tilebrot_gpu.worker.orbit_main import OrbitWorker

    OrbitWorker(channel, device, options).serve()
