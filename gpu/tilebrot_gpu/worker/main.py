"""A device's worker: takes pieces from its pool, runs them in rounds, and reports each as it is done."""

import select
import socket
import time
from functools import partial

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import BusyError, DeviceError, RefusedError
from tilebrot_gpu.options import Options
from tilebrot_gpu.outcomes import LostOutcomesError
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Cancel, Done, Failed, Pulse, Ready, Release, Report, Submit
from tilebrot_gpu.worker.allocator import Allocator, aligned
from tilebrot_gpu.worker.buffers import Buffers
from tilebrot_gpu.worker.engine import Engine, LoopKernel
from tilebrot_gpu.worker.kernel_store import KernelStore, Waiting
from tilebrot_gpu.worker.launcher import Launcher
from tilebrot_gpu.worker.scheduler import Scheduler
from tilebrot_gpu.worker.task import Task

PULSE_SECONDS = 1.0
COMPILE_POLL_SECONDS = 0.01
LINGER_SECONDS = 0.0015  # awake after an eager piece


class Worker:
    def __init__(self, channel: socket.socket, shared: memoryview, device: Device, options: Options) -> None:
        self._channel, self._shared = channel, shared
        self._engine = Engine(device, options)
        self._outcomes = options.outcomes
        self._buffers = buffers = Buffers(self._engine, shared, options.processes)
        self._launcher = Launcher(self._engine, buffers)
        memory, bands = Allocator(0, buffers.memory.size), Allocator(messages.BANDS_START, len(shared))
        self._scheduler = Scheduler(memory, bands, self._engine.lanes)
        self._kernels = KernelStore(self._engine)
        self._tasks: dict[int, Task] = {}
        self._received = bytearray()
        self._reports: list[Report] = []

    def serve(self) -> None:
        """Until the pool's end of the channel closes."""
        self._reports.append(Ready("pairs" if self._engine.hardware.pairs else "doubles"))
        busy, last_report, awake_until = True, 0.0, 0.0
        while True:
            compiling, now = self._kernels.building, time.monotonic()
            if self._reports or now - last_report >= PULSE_SECONDS:
                self._channel.sendall(messages.framed(self._reports or [Pulse(compiling=compiling)]))
                self._reports, last_report = [], now
            sleep = COMPILE_POLL_SECONDS if compiling else PULSE_SECONDS
            if not self._listen(0 if busy or now < awake_until else sleep):
                return
            for waiting, built in self._kernels.finished():
                if isinstance(built, DeviceError):
                    self._reports.append(Failed(waiting.order.number, built))
                else:
                    self._admit(*waiting, built)
            if tasks := self._scheduler.next_round():
                self._run_round(tasks)
                awake_until = time.monotonic() + LINGER_SECONDS * tasks[0].eager
            busy = bool(tasks and self._tasks)

    def _listen(self, seconds: float) -> bool:
        if select.select([self._channel], [], [], seconds)[0]:
            if not (data := self._channel.recv(2**18)):
                return False
            self._received += data
        for order in messages.unframe(self._received):
            match order:
                case Submit():
                    self._receive(order)
                case Release():
                    self._scheduler.bands.give_back(*order)
                case Cancel():
                    self._kernels.cancel(order.number)
                    if task := self._tasks.pop(order.number, None):
                        self._scheduler.remove(task)
        return True

    def _receive(self, order: Submit) -> None:
        variant, waiting = order.piece.variant, Waiting(order, time.perf_counter())
        try:
            kernel = self._kernels.get(variant, waiting) if variant else None
        except BusyError as busy:
            self._reports.append(Failed(order.number, busy))
        else:
            if kernel or not variant:
                self._admit(*waiting, kernel)

    def _admit(self, order: Submit, arrived: float, kernel: LoopKernel | None) -> None:
        task, key = Task(order, kernel, arrived), self._engine.device.key
        if task.memory_bytes > self._scheduler.memory.size:
            refusal = RefusedError("descriptor", f"{key} has too little free memory for so many samples in a row")
            self._reports.append(Failed(order.number, refusal))
            return
        if order.piece.kept and self._outcomes:
            try:
                task.outcomes = self._outcomes.read(order.piece.kept)
            except LostOutcomesError as lost:
                self._reports.append(Failed(order.number, lost))
                return
        self._tasks[order.number] = task
        self._scheduler.add(task)

    def _keeping(self, done: Done) -> Done:
        if not (self._outcomes and (task := self._tasks[done.number]).worth_keeping):
            return done
        fetch = partial(self._buffers.fetch_outcomes, task)
        return done._replace(kept=self._outcomes.write(task.layout.states, done.limit, fetch))

    def _run_round(self, tasks: list[Task]) -> None:
        scheduler = self._scheduler
        for task in tasks:
            if task.kernel and not task.kernel.launched:  # some drivers compile at the first launch
                task.kernel.launched = True
                self._channel.sendall(messages.framed([Pulse(compiling=True)]))
        messages.SOLE_PIECE.pack_into(self._shared, 0, tasks[0].number if len(tasks) == 1 else messages.SEVERAL_PIECES)
        finished, seconds = self._launcher.run(tasks)
        messages.SOLE_PIECE.pack_into(self._shared, 0, messages.NO_PIECE)
        self._reports += [*map(self._keeping, finished), Pulse(len(tasks), seconds, self._kernels.building)]
        for done in finished:
            scheduler.remove(task := self._tasks.pop(done.number))
            if (spare := aligned(task.piece.band_bytes) - aligned(done.size)) > 0:  # which deflate did not need
                scheduler.bands.give_back(done.start + aligned(done.size), spare)
        for task in tasks:
            if task.number in self._tasks:
                scheduler.bands.give_back(task.band, task.piece.band_bytes)
                if task.error:
                    scheduler.remove(self._tasks.pop(task.number))
                    self._reports.append(Failed(task.number, task.error))
                else:
                    scheduler.carry_over(task)
