"""Workers that the pools of several processes share.

A GPU runs one context at a time, and takes longer to change between two than to render a dozen tiles. So many HTTP
processes do best with few workers, which their supervising process looks after.
"""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.host.worker_process import start_worker, until_readable
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.protocol.door import Door


class Seat(NamedTuple):
    """What one pool is given in place of workers of its own."""

    doors: dict[str, Door]  # by the keys of their devices
    first: bool  # at these doors, and so the one to report their workers' deaths


class SharedWorkers:
    def __init__(self, devices: Sequence[Device], options: Options, count: int) -> None:
        self._devices, self._options = devices, options._replace(processes=count)
        self._doors = [{device.key: Door() for device in devices} for _ in range(count)]

    def seat(self, pool: int) -> Seat:
        return Seat(self._doors[pool % len(self._doors)], pool < len(self._doors))

    async def keep(self) -> None:
        """Keeps them running, until it is cancelled."""
        async with asyncio.TaskGroup() as group:
            for doors in self._doors:
                for device in self._devices:
                    group.create_task(self._keep(device, doors[device.key]))

    async def _keep(self, device: Device, door: Door) -> None:
        if device.model != self._devices[0].model:  # as in a pool, a lesser device waits for a request to name it
            await until_readable(door.inside)
        reach = partial(start_worker, device, door)
        await WorkerSupervisor(device, self._options, _Doorkeeper(door), reach, reports_deaths=False).supervise()


class _Doorkeeper(Observer):
    def __init__(self, door: Door) -> None:
        self._door = door

    def did_not_start(self, error: Exception) -> None:
        self._door.turn_away(error)
