"""The event loop's end of the channel to one worker process."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.worker_process import WorkerProcess
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Done, Failed, Order, Pulse, Release, Report

# Checks come a second apart, and a sound worker reports as often. Counting them, rather than reading the clock,
# keeps a stall of our own event loop from passing for the worker's.
SILENT_CHECKS = 4
MOST_SILENT_CHECKS = 300  # for one that compiles, or is short of CPU time, as long as it keeps using some
RELEASE_DELAY_SECONDS = 0.005


class Band(NamedTuple):
    done: Done
    content: memoryview
    release: Callable[[], None]  # to be called once the content has been read


class WorkerChannel(asyncio.Protocol):
    def __init__(self, process: WorkerProcess, hear: Callable[["WorkerChannel", Report], None]) -> None:
        self._process, self._hear = process, hear
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._lost = self._loop.create_future()
        self._received = bytearray()
        self._outbox: list[Order] = []
        self._flush_due = False
        self._release_timer: asyncio.TimerHandle | None = None
        self._silent_checks = 0
        self._compiling = True
        self.start_error: Exception = DeviceError("its worker stopped while starting")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._lost.set_result(None)

    def data_received(self, data: bytes) -> None:
        self._silent_checks = 0
        self._received += data
        for report in messages.unframe(self._received):
            if isinstance(report, Pulse):
                self._compiling = report.compiling
            elif isinstance(report, Failed) and not report.number:
                self.start_error = report.error
            self._hear(self, report)

    def send(self, order: Order) -> None:
        """Orders given in one turn of the event loop travel together, and so can share a launch."""
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)
        self._outbox.append(order)

    def band(self, done: Done) -> Band:
        content = self._process.shared[done.start : done.start + done.size]
        return Band(done, content, partial(self._release, Release(done.start, done.size)))

    async def watch(self) -> None:
        """Returns when the worker has died or hung."""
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

    def abort(self) -> None:
        if self._transport:
            self._transport.abort()

    def _release(self, order: Release) -> None:
        """Sent with the next order if one comes soon, since a release alone is not worth waking the worker for."""
        self._outbox.append(order)
        self._release_timer = self._release_timer or self._loop.call_later(RELEASE_DELAY_SECONDS, self._send_releases)

    def _send_releases(self) -> None:
        self._release_timer = None
        self._flush()

    def _flush(self) -> None:
        orders, self._outbox, self._flush_due = self._outbox, [], False
        if orders and self._transport and not self._transport.is_closing():
            self._transport.write(messages.framed(orders))
