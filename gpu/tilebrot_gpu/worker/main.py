"""A device's worker: takes pieces from its pools, runs them in rounds, and reports each as it is done."""

import gc
import socket
import time
from functools import partial
from multiprocessing.heap import Arena

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import BusyError, DeviceError, RefusedError
from tilebrot_gpu.options import Options
from tilebrot_gpu.outcomes import LostOutcomesError
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.door import Door
from tilebrot_gpu.protocol.messages import Done, Failed, Launched, Ready, Release, Submit
from tilebrot_gpu.worker.allocator import Allocator, aligned
from tilebrot_gpu.worker.buffers import Buffers
from tilebrot_gpu.worker.engine import Engine, LoopKernel
from tilebrot_gpu.worker.kernel_store import KernelStore, Waiting
from tilebrot_gpu.worker.launcher import Launcher
from tilebrot_gpu.worker.pools import Pools
from tilebrot_gpu.worker.prefetcher import Prefetcher
from tilebrot_gpu.worker.scheduler import Scheduler
from tilebrot_gpu.worker.task import Task

POLL_SECONDS = 0.01  # while a thread compiles or uploads
LINGER_SECONDS = 0.0015  # it polls this long after an eager piece, since the next is likely on its way


class Worker:
    def __init__(
        self, channel: socket.socket, door: Door | None, arena: Arena, device: Device, options: Options
    ) -> None:
        self._shared = shared = memoryview(arena.buffer)
        self._engine = Engine(device, options)
        self._outcomes = options.outcomes
        self._buffers = buffers = Buffers(self._engine, shared, options.processes)
        self._launcher = Launcher(self._engine, buffers)
        memory, bands = Allocator(0, buffers.memory.size), Allocator(messages.BANDS_START, len(shared))
        self._scheduler = Scheduler(memory, bands, self._engine.lanes)
        self._kernels = KernelStore(self._engine)
        self._prefetcher = Prefetcher(self._engine.context)
        self._tasks: dict[int, Task] = {}
        self._pools = Pools(channel, door, arena, Ready("pairs" if self._engine.hardware.pairs else "doubles"))

    def serve(self) -> None:
        """Until the channel to its keeper closes."""
        gc.freeze()  # or every full collection would stop the rounds to walk through all that was imported
        busy, awake_until = True, 0.0
        while True:
            compiling = self._kernels.building
            self._pools.send(compiling)
            sleep = POLL_SECONDS if compiling or self._prefetcher.waiting else messages.PULSE_SECONDS
            self._listen(0 if busy or time.monotonic() < awake_until else sleep)
            for waiting, built in self._kernels.finished():
                if isinstance(built, DeviceError):
                    self._fail(waiting.order.number, built)
                else:
                    self._admit(*waiting, built)
            for task in self._prefetcher.finished():
                self._schedule(task)
            if tasks := self._scheduler.next_round():
                self._run_round(tasks)
                awake_until = time.monotonic() + LINGER_SECONDS * (len(tasks) == 1 and tasks[0].eager)
            busy = bool(tasks and self._tasks)

    def _listen(self, seconds: float) -> None:
        for order in self._pools.orders(seconds):
            if isinstance(order, Submit):
                self._receive(order)
            elif isinstance(order, Release):
                self._scheduler.bands.give_back(*order)
            else:
                self._kernels.cancel(order.number)
                self._prefetcher.cancel(order.number)
                if task := self._tasks.pop(order.number, None):
                    self._scheduler.remove(task)

    def _fail(self, number: int, error: Exception) -> None:
        self._pools.finish([Failed(number, error)])

    def _receive(self, order: Submit) -> None:
        variant, waiting = order.piece.variant, Waiting(order, time.perf_counter())
        try:
            kernel = self._kernels.get(variant, waiting) if variant else None
        except BusyError as busy:
            self._fail(order.number, busy)
        else:
            if kernel or not variant:
                self._admit(*waiting, kernel)

    def _admit(self, order: Submit, arrived: float, kernel: LoopKernel | None) -> None:
        task, key = Task(order, kernel, arrived), self._engine.device.key
        if task.memory_bytes > self._scheduler.memory.size:
            refusal = RefusedError("descriptor", f"{key} has too little free memory for so many samples in a row")
            self._fail(order.number, refusal)
            return
        if order.piece.kept and self._outcomes:
            try:
                task.outcomes = self._outcomes.read(order.piece.kept)
            except LostOutcomesError as lost:
                self._fail(order.number, lost)
                return
        if not self._prefetcher.takes(task):
            self._schedule(task)

    def _schedule(self, task: Task) -> None:
        if task.error:
            self._fail(task.number, task.error)
        else:
            self._tasks[task.number] = task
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
                self._pools.send(compiling=True)
        messages.SOLE_PIECE.pack_into(self._shared, 0, tasks[0].number if len(tasks) == 1 else messages.SEVERAL_PIECES)
        finished, seconds = self._launcher.run(tasks)
        messages.SOLE_PIECE.pack_into(self._shared, 0, messages.NO_PIECE)
        self._pools.tell_owner(tasks[0].number, Launched(len(tasks), seconds))
        self._pools.finish(map(self._keeping, finished))
        self._pools.send(self._kernels.building)  # before the tidying up, which nobody need wait for
        for done in finished:
            scheduler.remove(task := self._tasks.pop(done.number))
            if (spare := aligned(task.piece.band_bytes) - aligned(done.size)) > 0:  # which deflate did not need
                scheduler.bands.give_back(done.start + aligned(done.size), spare)
        for task in tasks:
            if task.number in self._tasks:
                scheduler.bands.give_back(task.band, task.piece.band_bytes)
                if task.error:
                    scheduler.remove(self._tasks.pop(task.number))
                    self._fail(task.number, task.error)
                else:
                    scheduler.carry_over(task)
