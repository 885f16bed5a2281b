"""A worker's channels: to the process that looks after it, and to any pools that came in by its door."""

import select
import socket
import time
from collections.abc import Iterable
from multiprocessing.heap import Arena
from typing import Any

from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.door import Door
from tilebrot_gpu.protocol.messages import Cancel, Done, Failed, Launched, Order, Pulse, Ready, Release, Report, Submit


class _Pool:
    def __init__(self, channel: socket.socket) -> None:
        channel.setblocking(False)  # a pool that is stopped must not stop the others
        self.channel = channel
        self.received, self.unsent = bytearray(), bytearray()
        self.reports: list[Report] = []
        self.lent: dict[int, int] = {}  # the size of each band that it has yet to release, by its start


class Pools:
    """They give orders as if they were one. One that leaves is taken to cancel its pieces and release its bands."""

    def __init__(self, keeper: socket.socket, door: Door | None, bands: Arena, ready: Ready) -> None:
        self._keeper = _Pool(keeper)
        self._keeper.reports.append(ready)
        self._door, self._bands, self._ready = door, bands, ready
        self._pools = {keeper: self._keeper}
        self._owners: dict[int, _Pool] = {}  # of each piece
        self._last_pulse, self._compiling = 0.0, True

    def orders(self, seconds: float) -> list[Order]:
        """Waits so long at most for the first. Raises ConnectionError once the keeper has gone."""
        channels = [*self._pools, self._door.inside] if self._door else [*self._pools]
        blocked = [pool.channel for pool in self._pools.values() if pool.unsent]
        orders: list[Order] = []
        for channel in select.select(channels, blocked, [], seconds)[0]:
            if pool := self._pools.get(channel):
                orders += self._read(pool)
            elif self._door:
                newcomer = self._door.answer(self._bands.fd, self._ready)
                self._pools[newcomer] = _Pool(newcomer)
        return orders

    def finish(self, reports: Iterable[Done | Failed]) -> None:
        for report in reports:
            if pool := self._owners.pop(report.number, None):  # or it failed on arrival, with its Cancel behind it
                pool.reports.append(report)
                if isinstance(report, Done):
                    pool.lent[report.start] = report.size

    def tell_owner(self, number: int, report: Launched) -> None:
        self._owners[number].reports.append(report)

    def send(self, compiling: bool) -> None:
        """All that has been reported, and a pulse for the keeper if one is due."""
        now = time.monotonic()
        if compiling != self._compiling or now - self._last_pulse >= messages.PULSE_SECONDS:
            self._last_pulse, self._compiling = now, compiling
            self._keeper.reports.append(Pulse(compiling))
        for pool in self._pools.values():
            if pool.reports:
                pool.unsent += messages.framed(pool.reports)
                pool.reports.clear()
            if pool.unsent:
                try:
                    del pool.unsent[: pool.channel.send(pool.unsent)]
                except (BlockingIOError, ConnectionError):  # it is slow to read, or has gone, which reading will show
                    continue

    def _read(self, pool: _Pool) -> list[Order]:
        try:
            data = pool.channel.recv(messages.READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            return self._see_out(pool)
        pool.received += data
        orders: list[Any] = messages.unframe(pool.received)
        for order in orders:
            if (kind := type(order)) is Submit:
                self._owners[order.number] = pool
            elif kind is Release:
                del pool.lent[order.start]
            else:
                self._owners.pop(order.number, None)
        return orders

    def _see_out(self, pool: _Pool) -> list[Order]:
        if pool is self._keeper:
            raise ConnectionError
        self._pools.pop(pool.channel).channel.close()
        numbers = [number for number, owner in self._owners.items() if owner is pool]
        for number in numbers:
            del self._owners[number]
        return [*map(Cancel, numbers), *(Release(*band) for band in pool.lent.items())]
