"""Workers that the pools of several processes share.

A GPU runs one context at a time, and takes longer to change between two than to render a dozen tiles. So many HTTP
processes do best with few workers, which their supervising process looks after.
"""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple, Self

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.host.channel import Channel, Hear
from tilebrot_gpu.host.worker_process import start_worker, until_readable
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.protocol.door import Door


class Seat(NamedTuple):
    """What one pool is given in place of workers of its own."""

    doors: dict[str, Door]  # by the keys of their devices
    first: bool  # at these doors, and so the one to report their workers' deaths


class SharedWorkers:
    """While it is entered, a thread of its own keeps `count` workers for each device."""

    def __init__(self, devices: Sequence[Device], options: Options, count: int) -> None:
        self._devices, self._options = devices, options._replace(processes=count)
        self._doors = [{device.key: Door() for device in devices} for _ in range(count)]
        self._closing: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._keep_all()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set_result(None)
        self._thread.join()

    def seat(self, pool: int) -> Seat:
        return Seat(self._doors[pool % len(self._doors)], pool < len(self._doors))

    async def _keep_all(self) -> None:
        keeping = [
            asyncio.create_task(self._keep(device, doors[device.key]))
            for doors in self._doors
            for device in self._devices
        ]
        await asyncio.wrap_future(self._closing)
        for task in keeping:
            task.cancel()
        await asyncio.wait(keeping)

    async def _keep(self, device: Device, door: Door) -> None:
        """The best model's workers start at once. Any other, and any replacement, waits until a pool wants it."""
        wanted = device.model == self._devices[0].model

        async def start(options: Options, hear: Hear) -> tuple[Channel, memoryview]:
            nonlocal wanted
            if not wanted:
                await until_readable(door.inside)
            wanted = False
            return await start_worker(device, door, options, hear)

        await WorkerSupervisor(device, self._options, _Doorkeeper(door), start, reports_deaths=False).supervise()


class _Doorkeeper(Observer):
    def __init__(self, door: Door) -> None:
        self._door = door

    def did_not_start(self, error: Exception) -> None:
        self._door.turn_away(error)
