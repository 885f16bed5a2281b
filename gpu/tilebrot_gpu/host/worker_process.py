"""The two ways to a worker: starting its process, or knocking at its door. Each gives a channel and the bands."""

import asyncio
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from multiprocessing.heap import Arena

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.host.bands import BAND_BYTES
from tilebrot_gpu.host.channel import Channel, Hear
from tilebrot_gpu.host.child import ChildChannel, ChildProcess
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol.door import Door, bands_from
from tilebrot_gpu.shared_memory import nameless_memory

SHARED_BYTES = 24 * BAND_BYTES

Reach = Callable[[Options, Hear], Awaitable[tuple[Channel, memoryview]]]


async def start_worker(device: Device, door: Door | None, options: Options, hear: Hear) -> tuple[Channel, memoryview]:
    bands = nameless_memory("bands", SHARED_BYTES)
    process = ChildProcess(partial(_serve, bands, door), device, options)
    if sys.platform != "win32":
        os.close(bands.fd)
    return ChildChannel(process, hear), memoryview(bands.buffer)


async def visit_worker(door: Door, _: Options, hear: Hear) -> tuple[Channel, memoryview]:
    channel = door.knock()
    await until_readable(channel)
    return Channel(channel, hear), bands_from(channel)


async def until_readable(channel: socket.socket) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(channel.fileno())


def _serve(bands: Arena, door: Door | None, channel: socket.socket, device: Device, options: Options) -> None:
    from tilebrot_gpu.worker.main import Worker

    Worker(channel, door, bands, device, options).serve()
