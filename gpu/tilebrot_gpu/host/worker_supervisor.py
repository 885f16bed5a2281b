"""Starts, watches and replaces one device's worker, and runs pieces on it."""

import asyncio
import itertools
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.channel import Channel
from tilebrot_gpu.host.worker_process import Reach
from tilebrot_gpu.options import Arithmetic, Observer, Options
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Cancel, Done, Failed, Launched, Piece, Ready, Release, Submit

MOST_UNEXPLAINED_DEATHS = 3  # between rounds, that a piece may be present at
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 5.0  # between starts that keep failing

# A core takes longer to wake than a GPU takes over a tile. So once this many pieces have come one at a time, and
# cores are evidently to spare, both ends of the channel poll for a moment before they sleep.
LONE_PIECES = 8
AWAKE_SECONDS = 0.0008

log = logging.getLogger(__name__)


class Band(NamedTuple):
    done: Done
    content: memoryview
    release: Callable[[], None]  # to be called once the content has been read


@dataclass(slots=True)
class PendingPiece:
    piece: Piece
    outcome: asyncio.Future[Band]
    suspect: bool = False
    unexplained_deaths: int = 0


class WorkerSupervisor:
    def __init__(
        self, device: Device, options: Options, observer: Observer, reach: Reach, reports_deaths: bool = True
    ) -> None:
        self.device, self._options, self._observer = device, options, observer
        self.outcomes = options.outcomes
        self.pending: dict[int, PendingPiece] = {}
        self._reach, self._reports_deaths = reach, reports_deaths
        self._numbers = itertools.count((os.getpid() << 32) + 1)  # other processes may share the worker
        self._shared = memoryview(b"")  # the present worker's bands
        self._lone_pieces = 0
        self._supervising: asyncio.Task[None] | None = None
        self._channel: Channel | None = None  # while it can take pieces
        self._started: asyncio.Future[Arithmetic | DeviceError] | None = None
        self.broken = False  # its last start failed

    async def arithmetic(self) -> Arithmetic:
        """Starts the worker if need be, and waits until it has said which arithmetic suits its device."""
        if self._started is None:
            self._started = asyncio.get_running_loop().create_future()
            self._supervising = asyncio.create_task(self.supervise())
        outcome = self._started.result() if self._started.done() else await asyncio.shield(self._started)
        if isinstance(outcome, DeviceError):
            raise DeviceError(*outcome.args)
        return outcome

    async def run(self, piece: Piece) -> Band:
        number = next(self._numbers)
        pending = self.pending[number] = PendingPiece(piece, asyncio.get_running_loop().create_future())
        self._lone_pieces = self._lone_pieces + 1 if len(self.pending) == 1 else 0
        eager = self._lone_pieces >= LONE_PIECES and self.device.type != "cpu"
        if self._channel:
            self._channel.send(Submit(number, piece, eager=eager))
        if eager:
            self._stay_awake(number, time.monotonic() + AWAKE_SECONDS)
        try:
            return await pending.outcome
        except asyncio.CancelledError:
            if self.pending.pop(number, None):
                if self._channel:
                    self._channel.send(Cancel(number))
            elif not pending.outcome.cancelled() and not pending.outcome.exception():
                pending.outcome.result().release()
            raise

    def _stay_awake(self, number: int, until: float) -> None:
        if number in self.pending and time.monotonic() < until:
            asyncio.get_running_loop().call_soon(self._stay_awake, number, until)

    async def close(self) -> None:
        if self._supervising:
            self._supervising.cancel()
            await asyncio.wait([self._supervising])
        self._fail(list(self.pending), DeviceError("The service is shutting down"))

    async def supervise(self) -> None:
        """Until it is cancelled."""
        pause = SHORTEST_PAUSE
        while True:
            try:
                await self._run_one_worker()
            except (DeviceError, OSError) as error:
                log.error("The worker for %s did not start: %s", self.device.key, error)
                self._observer.did_not_start(error)
                self.broken = True
                failure = DeviceError(f"{self.device.key} cannot be used: {error}")
                self._announce(failure)
                self._fail(list(self.pending), failure)
                await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE))
            else:
                if self._reports_deaths:
                    log.warning("The worker for %s died or hung, and is being replaced", self.device.key)
                    self._observer.restarted(self.device.key)
                pause = SHORTEST_PAUSE

    async def _run_one_worker(self) -> None:
        """For one worker's life."""
        channel, self._shared = await self._reach(self._options, self._hear)
        try:
            await channel.watch()
        finally:
            was_ready, self._channel = self._channel is channel, None
            held = list(self.pending.items())
            await channel.end()
        if not was_ready:
            raise channel.start_error
        self._blame(held, *messages.SOLE_PIECE.unpack_from(self._shared))

    def _blame(self, held: list[tuple[int, PendingPiece]], culprit: int) -> None:
        """Pieces that a worker died with are run again, each alone, so that a second death names its cause."""
        for number, pending in held:
            pending.unexplained_deaths += culprit == messages.NO_PIECE
            if (pending.suspect and number == culprit) or pending.unexplained_deaths >= MOST_UNEXPLAINED_DEATHS:
                self._fail([number], DeviceError(f"This request stopped the worker for {self.device.key} twice"))
            pending.suspect = True

    def _announce(self, outcome: Arithmetic | DeviceError) -> None:
        if self._started is None or self._started.done():
            self._started = asyncio.get_running_loop().create_future()
        self._started.set_result(outcome)

    def _fail(self, numbers: list[int], error: Exception) -> None:
        for number in numbers:
            if (pending := self.pending.pop(number, None)) and not pending.outcome.done():
                pending.outcome.set_exception(error)

    def _hear(self, channel: Channel, report: messages.Report) -> None:
        match report:
            case Done():
                start, size = report.start, report.size
                band = Band(
                    report, self._shared[start : start + size], partial(channel.send_later, Release(start, size))
                )
                if (pending := self.pending.pop(report.number, None)) and not pending.outcome.done():
                    pending.outcome.set_result(band)
                else:
                    band.release()
            case Launched():
                self._observer.launched(self.device.key, report.pieces, report.seconds)
            case Failed():
                for note in getattr(report.error, "__notes__", []):
                    log.error("%s: %s", report.error, note)
                self._fail([report.number], report.error)
            case Ready():
                self._channel, self.broken = channel, False
                # Pieces are packed for this arithmetic, so a replacement must not choose again.
                self._options = self._options._replace(arithmetic=report.arithmetic)
                self._announce(report.arithmetic)
                for number, pending in self.pending.items():
                    channel.send(Submit(number, pending.piece, pending.suspect))
