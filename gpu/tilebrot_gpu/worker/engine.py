"""One device as its worker holds it: the context, the queue and the compiled kernels."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyopencl as cl

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.formulas.macros import macros_of
from tilebrot_gpu.options import Options
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.sources import KERNELS
from tilebrot_gpu.worker import compiler
from tilebrot_gpu.worker.clock import Clock
from tilebrot_gpu.worker.direct_loop import DirectLoop
from tilebrot_gpu.worker.folded_loop import FoldedLoop
from tilebrot_gpu.worker.loop import Hardware, Loop
from tilebrot_gpu.worker.perturbed_loop import PerturbedLoop

# Pairs cost about 13 float operations for each double one. Cards have doubles at 1/2 to 1/16, or 1/32 and worse.
SLOW_DOUBLES = 22
LONGEST_SPIN, LONGEST_NAP = 300e-6, 1e-3
NAP_SHARE = 1 / 16  # of the time waited so far
CPU_LANES, GPU_LANES = 32, 256  # the samples that keep one compute unit busy
LEAST_CLOCK_MHZ = 1000  # for a first guess at a kernel's rate, whatever the driver reports


@dataclass(slots=True, eq=False)
class LoopKernel:
    loop: Loop
    kernel: cl.Kernel
    rate: float  # steps a second, with the whole device busy
    launched: bool = False


class Engine:
    def __init__(self, device: Device, options: Options) -> None:
        self.device = device
        self._cache_dir = options.cache_dir
        self.handle = compiler.device_at(device.platform, device.position)
        self.context = cl.Context([self.handle])
        self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self.clock = Clock(self.queue)
        if options.arithmetic == "doubles" and not device.doubles:
            raise DeviceError(f"{device.key} has no doubles: set the arithmetic to auto or pairs")
        pairs = self._prefers_pairs() if options.arithmetic == "auto" else options.arithmetic == "pairs"
        cpu = device.vectorized
        self.hardware = Hardware(max(self.handle.native_vector_width_float // 2, 2) if cpu else 0, pairs)
        self.lanes = device.compute_units * (CPU_LANES if cpu else GPU_LANES)

    def build(self, file: Path, **macros: int | str) -> cl.Program:
        return self._source(file, **macros).build()

    def has_compiled(self, variant: Variant) -> bool:
        return all(os.access(source.kept, os.R_OK) for source in self._loop_for(variant)[1])

    def build_loop(self, variant: Variant, apart: bool = False) -> LoopKernel:
        """With `apart`, any compiling is done by another process, so that other threads can go on."""
        loop, sources = self._loop_for(variant)
        program, *loop.helpers = (source.build(apart) for source in sources)
        steps_a_cycle = self.hardware.vector_width / 2 or 4
        cycles_a_second = self.device.compute_units * max(self.device.clock_mhz, LEAST_CLOCK_MHZ) * 1e6
        rate = cycles_a_second * steps_a_cycle / loop.cost
        return LoopKernel(loop, cl.Kernel(program, "iterate"), rate)

    def _loop_for(self, variant: Variant) -> tuple[Loop, list[compiler.Source]]:
        """With its own source first, and then those of its helpers, which all variants of a formula share."""
        kind = DirectLoop if not variant.perturbed else PerturbedLoop if variant.program.plain else FoldedLoop
        loop, shared = kind(variant, self.hardware), {"PAIRS": self.hardware.pairs, **macros_of(variant.program)}
        own = {"JULIA": variant.julia, "DERIVATIVE": variant.derivative, **loop.macros}
        scalar = {"JULIA": False, "DERIVATIVE": True, "LANES": 1}
        files = [(loop.source, own), *((name, scalar) for name in loop.helper_sources)]
        return loop, [self._source(KERNELS / name, **macros, **shared) for name, macros in files]

    def _source(self, file: Path, **macros: int | str) -> compiler.Source:
        return compiler.Source(self.context, file, {"ON_CPU": self.device.vectorized, **macros}, self._cache_dir)

    def wait(self, event: cl.Event, eager: bool = False) -> None:
        """NVIDIA's own wait spins a core, so on a GPU this naps, for longer as the launch goes on.

        The shortest nap outlasts most tiles' kernels, so an `eager` wait spins for a moment first.
        """
        if self.device.type != "cpu":
            self.queue.flush()
            start = time.perf_counter()
            while event.command_execution_status > cl.command_execution_status.COMPLETE:
                waited = time.perf_counter() - start
                if not eager or waited > LONGEST_SPIN:
                    time.sleep(min(waited * NAP_SHARE, LONGEST_NAP))
        event.wait()  # raises if the launch failed

    def _prefers_pairs(self) -> bool:
        if not self.device.doubles:
            return True
        if self.device.type == "cpu":
            return False
        program = self.build(KERNELS / "trial.cl")
        work_items = self.device.compute_units * 1024
        results = cl.Buffer(self.context, cl.mem_flags.WRITE_ONLY, 4 * work_items)

        def time_of(name: str) -> float:
            kernel = cl.Kernel(program, name)
            kernel.set_args(results, np.float32(0.5))
            durations = [self.clock.launch(kernel, (work_items,), None) for _ in range(5)]
            self.queue.finish()
            return min(duration() for duration in durations)

        return time_of("double_chain") > SLOW_DOUBLES * time_of("float_chain")
