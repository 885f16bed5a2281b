"""The event loop's end of a channel to another process."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any, cast

from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Failed

LONGEST_DELAY_SECONDS = 0.005

Hear = Callable[["Channel", Any], None]


class Channel(asyncio.Protocol):
    def __init__(self, channel: socket.socket, hear: Hear) -> None:
        self._socket, self._hear = channel, hear
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._lost = self._loop.create_future()
        self._received = bytearray()
        self._outbox: list[Any] = []
        self._flush_due = False
        self._delay: asyncio.TimerHandle | None = None
        self.start_error: Exception = DeviceError("its worker stopped while starting")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._lost.set_result(None)

    def data_received(self, data: bytes) -> None:
        self._received += data
        for report in messages.unframe(self._received):
            if isinstance(report, Failed) and not report.number:
                self.start_error = report.error
            self._hear(self, report)

    def send(self, order: object) -> None:
        """Orders given in one turn of the event loop travel together, and so can share a launch."""
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)
        self._outbox.append(order)

    def send_later(self, order: object) -> None:
        """With the next order if one comes soon, since this one alone is not worth waking the other end for."""
        self._outbox.append(order)
        self._delay = self._delay or self._loop.call_later(LONGEST_DELAY_SECONDS, self._end_delay)

    async def watch(self) -> None:
        """Connects, and returns when the other end is lost. Call `end` however this ends."""
        await self._loop.create_connection(lambda: self, sock=self._socket)
        await self._until_lost()

    async def end(self) -> None:
        if self._transport:
            self._transport.abort()

    async def _until_lost(self) -> None:
        await asyncio.wait([self._lost])

    def _end_delay(self) -> None:
        self._delay = None
        self._flush()

    def _flush(self) -> None:
        self._flush_due = False
        if self._outbox and self._transport and not self._transport.is_closing():
            orders, self._outbox = self._outbox, []
            self._transport.write(messages.framed(orders))
