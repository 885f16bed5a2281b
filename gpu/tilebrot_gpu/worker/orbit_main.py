"""The orbit process: runs its pool's work on a few threads, a turn of some milliseconds at a time."""

import heapq
import os
import select
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyopencl as cl

from tilebrot_gpu.deep import device as orbit_device
from tilebrot_gpu.deep import making
from tilebrot_gpu.deep.launching import OrbitDevice
from tilebrot_gpu.deep.orbit import Waiting, Work
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Cancel, Failed, Pulse
from tilebrot_gpu.protocol.orbit_messages import Progress, Result, Start
from tilebrot_gpu.version import renderer_version
from tilebrot_gpu.worker import compiler

MOST_THREADS = 16
REPORT_SECONDS = 0.05
STUCK_SECONDS = 30  # after a turn this long the pulse stops, and the pool replaces the process
CROWD = 8  # while more work than this is ready, the first turns of each are short
SHORT_TURNS = (1 / 8, 1 / 4, 1 / 2)
FIRST_PAUSE, PAUSE_GROWTH, LONGEST_PAUSE = 0.001, 1.25, 0.25  # of work that waits for another's
LARGEST_HEAP_BLOCK = 2**25 - 2**16  # bytes: just under the highest that glibc lets its threshold for mmap rise to


@dataclass(slots=True, eq=False)
class _Job:
    number: int
    work: Work[object]
    report_due: float
    turns: int = 0
    pause: float = FIRST_PAUSE
    cancelled: bool = False


class OrbitWorker:
    """Work that has had the fewest turns goes first, and of that the newest, so a short orbit waits for no long one."""

    def __init__(self, channel: socket.socket, device: Device, options: Options) -> None:
        self._channel, self._sending = channel, threading.Lock()
        self._jobs: dict[int, _Job] = {}
        self._lock = threading.Lock()
        self._idle: list[threading.Condition] = []  # a stack, since the last thread to work has the warmest memory
        self._ready: list[tuple[int, int, _Job]] = []  # a heap, by rank
        self._paused: list[tuple[float, int, _Job]] = []  # a heap, by when each goes on
        self._turns_since: dict[_Job, float] = {}
        threading.Thread(target=self._start, args=(device, options), daemon=True).start()

    def serve(self) -> None:
        """Until the pool's end of the channel closes."""
        received, pulse_due = bytearray(), 0.0
        while True:
            now = time.monotonic()
            if now >= pulse_due:
                pulse_due = now + messages.PULSE_SECONDS
                if now - min(list(self._turns_since.values()), default=now) < STUCK_SECONDS:
                    self._send(Pulse())
            if select.select([self._channel], [], [], pulse_due - now)[0]:
                if not (data := self._channel.recv(messages.READ_BYTES)):
                    return
                received += data
                for order in messages.unframe(received):
                    self._obey(order)

    def _start(self, device: Device, options: Options) -> None:
        """On a thread, so that the pulse goes on while this process waits for the one that compiles."""

        def build(context: cl.Context, file: Path, macros: Mapping[str, int]) -> cl.Program:
            return compiler.Source(context, file, macros, options.cache_dir).build(apart=True)

        try:
            with _starting_meek_threads():
                orbit_device.use(OrbitDevice(device, build))
        except Exception as error:
            self._send(Failed(0, DeviceError(str(error))))
            self._channel.shutdown(socket.SHUT_RDWR)
            return
        renderer_version()  # which is cached, so that the first orbit need not wait for it
        # Once glibc has freed a block this large, it reuses smaller ones rather than mapping fresh pages for each.
        np.empty(LARGEST_HEAP_BLOCK, np.uint8)
        for _ in range(min(max((os.cpu_count() or 1) // options.processes, 2), MOST_THREADS)):
            threading.Thread(target=self._take_turns, daemon=True).start()

    def _obey(self, order: Start | Cancel) -> None:
        if isinstance(order, Start):
            job = self._jobs[order.number] = _Job(order.number, order.work(), time.monotonic() + REPORT_SECONDS)
            with self._lock:
                self._make_ready(job)
                self._wake_one()
        elif cancelled := self._jobs.get(order.number):
            cancelled.cancelled = True

    def _make_ready(self, job: _Job) -> None:
        heapq.heappush(self._ready, (job.turns, -job.number, job))

    def _wake_one(self) -> None:
        if self._idle:
            self._idle.pop().notify()

    def _next_job(self, woken: threading.Condition) -> _Job:
        while True:
            now = time.monotonic()
            while self._paused and self._paused[0][0] <= now:
                self._make_ready(heapq.heappop(self._paused)[-1])
            if self._ready:
                if len(self._ready) > 1 or self._paused:
                    self._wake_one()
                return heapq.heappop(self._ready)[-1]
            self._idle.append(woken)
            woken.wait(self._paused[0][0] - now if self._paused else None)
            if woken in self._idle:
                self._idle.remove(woken)

    def _take_turns(self) -> None:
        making.rehearse()
        job, progress, woken = None, None, threading.Condition(self._lock)
        while True:
            with self._lock:
                if job and isinstance(progress, Waiting):
                    heapq.heappush(self._paused, (time.monotonic() + job.pause, job.number, job))
                    job.pause = min(job.pause * PAUSE_GROWTH, LONGEST_PAUSE)
                elif job and progress is not None:
                    job.turns, job.pause = job.turns + 1, FIRST_PAUSE
                    self._make_ready(job)
                job = self._next_job(woken)
                short = len(self._ready) > CROWD and job.turns < len(SHORT_TURNS)
            orbit_device.orbit_device().turn_share = SHORT_TURNS[job.turns] if short else 1
            self._turns_since[job] = time.monotonic()
            progress = self._turn(job)
            del self._turns_since[job]

    def _turn(self, job: _Job) -> float | None:
        """Its progress, unless it is over."""
        try:
            if job.cancelled:
                job.work.close()
            progress = next(job.work)
        except StopIteration as end:
            self._send(Result(job.number, end.value))
        except Exception as error:
            error.add_note(traceback.format_exc())  # pickling drops the traceback
            self._send(Failed(job.number, error))
        else:
            if (now := time.monotonic()) >= job.report_due:
                job.report_due = now + REPORT_SECONDS
                self._send(Progress(job.number, float(progress)))
            return progress
        del self._jobs[job.number]
        return None

    def _send(self, report: object) -> None:
        with self._sending, suppress(ConnectionError):  # the main thread will find that the pool has gone
            self._channel.sendall(messages.framed([report]))  # type: ignore[list-item]


@contextmanager
def _starting_meek_threads() -> Iterator[None]:
    """A driver's threads that start within this do not take a core from the thread that wakes them.

    That one holds the interpreter's lock, so no other orbit could be launched until the kernel had ended.
    """
    _set_policy("SCHED_BATCH")
    try:
        yield
    finally:
        _set_policy("SCHED_OTHER")


def _set_policy(name: str) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # some sandboxes refuse
            os.sched_setscheduler(0, getattr(os, name), os.sched_param(0))
