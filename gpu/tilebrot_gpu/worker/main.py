"""A device's worker: takes pieces from its pool, runs them in rounds, and reports each as it is done."""

import select
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError, RefusedError
from tilebrot_gpu.options import Options
from tilebrot_gpu.outcomes import LostOutcomesError
from tilebrot_gpu.protocol import messages
from tilebrot_gpu.protocol.messages import Cancel, Done, Failed, Pulse, Ready, Release, Report, Submit
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.allocator import Allocator
from tilebrot_gpu.worker.buffers import Buffers
from tilebrot_gpu.worker.engine import Engine, LoopKernel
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
        self._compiler = ThreadPoolExecutor(1)  # so that other requests go on while a new variant compiles
        self._kernels: dict[Variant, Future[LoopKernel]] = {}
        self._awaiting_kernel: dict[int, tuple[Submit, float]] = {}
        self._tasks: dict[int, Task] = {}
        self._received = bytearray()
        self._reports: list[Report] = []
        self._kernel_for(Variant()).result()

    def serve(self) -> None:
        """Until the pool's end of the channel closes."""
        self._reports.append(Ready("pairs" if self._engine.hardware.pairs else "doubles"))
        busy, last_report, awake_until = True, 0.0, 0.0
        while True:
            compiling, now = bool(self._awaiting_kernel), time.monotonic()
            if self._reports or now - last_report >= PULSE_SECONDS:
                self._channel.sendall(messages.framed(self._reports or [Pulse(compiling=compiling)]))
                self._reports, last_report = [], now
            sleep = COMPILE_POLL_SECONDS if compiling else PULSE_SECONDS
            if not self._listen(0 if busy or now < awake_until else sleep):
                return
            for order, arrived in list(self._awaiting_kernel.values()):
                self._admit(order, arrived)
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
                    self._admit(order, time.perf_counter())
                case Release():
                    self._scheduler.bands.give_back(*order)
                case Cancel():
                    self._awaiting_kernel.pop(order.number, None)
                    if task := self._tasks.pop(order.number, None):
                        self._scheduler.remove(task)
        return True

    def _kernel_for(self, variant: Variant) -> Future[LoopKernel]:
        if variant not in self._kernels:
            # Told at once: the compiler may keep every other thread waiting.
            self._channel.sendall(messages.framed([Pulse(compiling=True)]))
            self._kernels[variant] = self._compiler.submit(self._engine.build_loop, variant)
        return self._kernels[variant]

    def _admit(self, order: Submit, arrived: float) -> None:
        build = self._kernel_for(order.piece.variant) if order.piece.variant else None
        if build and not build.done():
            self._awaiting_kernel[order.number] = order, arrived
            return
        self._awaiting_kernel.pop(order.number, None)
        key = self._engine.device.key
        if build and (fault := build.exception()):
            if not any(waiting.piece.variant == order.piece.variant for waiting, _ in self._awaiting_kernel.values()):
                assert order.piece.variant
                del self._kernels[order.piece.variant]  # a later request may try again
            error = DeviceError(f"{key} could not compile the kernel for this request")
            error.add_note(str(fault))
            self._reports.append(Failed(order.number, error))
            return
        task = Task(order, build.result() if build else None, arrived)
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
        messages.SOLE_PIECE.pack_into(self._shared, 0, tasks[0].number if len(tasks) == 1 else 0)
        finished, seconds = self._launcher.run(tasks)
        messages.SOLE_PIECE.pack_into(self._shared, 0, 0)
        self._reports += [*map(self._keeping, finished), Pulse(len(tasks), seconds, bool(self._awaiting_kernel))]
        for done in finished:
            scheduler.retire(self._tasks.pop(done.number))
        for task in tasks:
            if task.number in self._tasks:
                scheduler.bands.give_back(task.band, task.piece.band_bytes)
                if task.error:
                    scheduler.retire(self._tasks.pop(task.number))
                    self._reports.append(Failed(task.number, task.error))
                else:
                    scheduler.carry_over(task)
