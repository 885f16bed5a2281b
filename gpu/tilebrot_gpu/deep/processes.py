"""Processes for arithmetic in high precision, which would hold the interpreter's lock for seconds on end."""

import asyncio
import itertools
import multiprocessing
import threading
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar

import psutil

from tilebrot_gpu.children import live_as_long_as_parent
from tilebrot_gpu.errors import DeviceError

T = TypeVar("T")
# Work yields its progress, from 0 to 1, every few milliseconds. It can be closed, or left to wait its turn, there.
Work = Generator[float, None, T]
News = Literal["progress", "result", "error"]

MOST_AT_ONCE = 128  # each holds files open
POLL_SECONDS = 0.002
REPORT_SECONDS = 0.05
FROZEN_CHECKS = 5  # a second apart, with neither news nor use of the CPU
IDLE_CHECKS = 30  # after which a spare process goes


class Processes:
    """Starts them as needed, up to `most`. Beyond that, work shares a process by turns, so none waits for another."""

    def __init__(self, most: int, prepare: Callable[[], object]) -> None:
        self._most, self._prepare = most, prepare
        self._room = asyncio.Semaphore(MOST_AT_ONCE)
        self._processes: list[_Process] = []
        self._watchers: set[asyncio.Task[None]] = set()

    def warm(self) -> None:
        if not self._processes:
            self._start()

    async def run(self, work: Callable[[], Work[T]], on_progress: Callable[[float], None] = lambda _: None) -> T:
        """Cancelling closes the work at its next yield. If its process dies, it is tried once more."""
        async with self._room:
            with suppress(_DiedError):
                return await (await self._least_busy()).run(work, on_progress)
            return await (await self._least_busy()).run(work, on_progress)

    async def close(self) -> None:
        self._most = 0
        for process in self._processes:
            process.kill()
        await asyncio.gather(*self._watchers)

    async def _least_busy(self) -> "_Process":
        """While a process starts, another may well come free, so work goes to whichever is first."""
        while self._most:
            self._processes = [process for process in self._processes if not process.ended.done()]
            best = min((each for each in self._processes if each.ready), key=_Process.load, default=None)
            starting = next((each for each in self._processes if not each.ready), None)
            if best and (not best.load() or (not starting and len(self._processes) >= self._most)):
                return best
            starting = starting or self._start()
            if (await asyncio.wait([starting.ended], timeout=POLL_SECONDS))[0]:
                raise _DiedError("the process for high-precision arithmetic stopped as it started")
        raise DeviceError("the service is stopping")

    def _start(self) -> "_Process":
        self._processes.append(process := _Process(self._prepare))
        self._watchers.add(watcher := asyncio.create_task(self._watch(process)))
        watcher.add_done_callback(self._watchers.discard)
        return process

    async def _watch(self, process: "_Process") -> None:
        signs, frozen, idle = None, 0, 0
        try:
            while not (await asyncio.wait([process.ended], timeout=1))[0]:
                if process.load() or not process.ready:
                    before, signs = signs, process.signs_of_life()
                    frozen, idle = frozen + 1 if signs == before else 0, 0
                else:
                    frozen, idle = 0, idle + 1
                if frozen >= FROZEN_CHECKS or (idle >= IDLE_CHECKS and process is not self._processes[0]):
                    break
        finally:
            process.kill()
            self._processes = [other for other in self._processes if other is not process]
        await process.ended


class _DiedError(DeviceError):
    pass


class _Process:
    def __init__(self, prepare: Callable[[], object]) -> None:
        self._loop = asyncio.get_running_loop()
        self._numbers = itertools.count()
        self._heard = 0
        self.ready = False
        self._running: dict[int, tuple[asyncio.Future[Any], Callable[[float], None]]] = {}
        self._stopping: dict[int, float] = {}  # since when
        self.ended = self._loop.create_future()
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, prepare), name="orbits", daemon=True)
        self._process.start()
        far_end.close()
        threading.Thread(target=self._listen, daemon=True).start()

    async def run(self, work: Callable[[], Work[T]], on_progress: Callable[[float], None]) -> T:
        number = next(self._numbers)
        outcome: asyncio.Future[T] = self._loop.create_future()
        self._running[number] = outcome, on_progress
        try:
            self._send(number, work)
            return await outcome
        finally:
            if self._running.pop(number, None):
                self._stopping[number] = time.monotonic()
                self._send(number, None)

    def load(self) -> int:
        """Work that was told to stop counts only once it proves slow to."""
        lately = time.monotonic() - REPORT_SECONDS
        return len(self._running) + sum(since < lately for since in self._stopping.values())

    def kill(self) -> None:
        self._process.kill()

    def signs_of_life(self) -> tuple[int, float] | None:
        with suppress(psutil.Error):
            return self._heard, sum(psutil.Process(self._process.pid).cpu_times()[:2])
        return None

    def _send(self, number: int, work: Callable[[], Work[Any]] | None) -> None:
        with suppress(OSError):  # the listener will find that it has died
            self._pipe.send((number, work))

    def _listen(self) -> None:
        with suppress(RuntimeError):  # the event loop has closed
            with suppress(EOFError, OSError):
                while True:
                    self._loop.call_soon_threadsafe(self._hear, *self._pipe.recv())
            self._process.join()
            self._loop.call_soon_threadsafe(self._mourn)

    def _hear(self, number: int, news: News, content: Any) -> None:
        self._heard += 1
        self.ready = True
        if news == "progress":
            if number in self._running:
                self._running[number][1](content)
            return
        self._stopping.pop(number, None)
        outcome, _ = self._running.pop(number, (None, None))
        if outcome and not outcome.done():
            (outcome.set_result if news == "result" else outcome.set_exception)(content)

    def _mourn(self) -> None:
        self._pipe.close()
        self.ended.set_result(None)
        for number in list(self._running):
            self._hear(number, "error", _DiedError("the process for high-precision arithmetic stopped"))


def _serve(pipe: Connection, prepare: Callable[[], object]) -> None:
    live_as_long_as_parent()
    prepare()
    turns: OrderedDict[int, tuple[Work[object], float]] = OrderedDict()  # with the time of its next report
    with suppress(EOFError, ConnectionError):
        pipe.send((-1, "progress", 0))  # which says that it is ready
        while True:
            stop = False
            if not turns or pipe.poll():
                number, start = pipe.recv()
                if start:
                    turns[number] = start(), 0
                    continue
                if number not in turns:
                    continue
                stop = True
            else:
                number = next(iter(turns))
            work, due = turns.pop(number)
            news, content = _take_turn(work, stop)
            now = time.monotonic()
            if news == "progress":
                turns[number] = work, due if now < due else now + REPORT_SECONDS
            if news != "progress" or now >= due:
                pipe.send((number, news, content))


def _take_turn(work: Work[object], stop: bool) -> tuple[News, object]:
    try:
        if stop:
            work.close()
        return "progress", next(work)
    except StopIteration as end:
        return "result", end.value
    except Exception as error:
        error.add_note(traceback.format_exc())  # pickling drops the traceback
        return "error", error
