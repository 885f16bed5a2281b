"""Runs the kernels for orbits and tables, from any number of threads, on arrays of the host."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from tilebrot_gpu.deep import limbs
from tilebrot_gpu.deep.instructions import Code, Register
from tilebrot_gpu.deep.orbit import ESCAPED_OCTAVE, FARTHEST_PIXELS, ORDER, WIDEST, Ending
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.sources import KERNELS

Build = Callable[[cl.Context, Path, Mapping[str, int]], cl.Program]

REGISTERS = 1 + len(Register)
SHARES = 4  # the work-items of a GPU that sum each column of a product
LEADERS = 32  # a warp, so that the one that follows the orbit holds up no other
LARGEST_GROUP = 512
LONGEST_IN_DOUBLES = 3072  # limbs; past about 120,000 bits GMP's faster multiplication wins
DRIVERS_LOCAL_BYTES = 1024

MACROS = {
    "LANES": 1,
    "JULIA": 0,
    "ORDER": ORDER,
    "WIDEST": WIDEST,
    "FARTHEST": FARTHEST_PIXELS.bit_length() - 1,
    "ESCAPED_OCTAVE": ESCAPED_OCTAVE,
    "SPARE_BITS": limbs.SPARE_BITS,
    "REGISTERS": REGISTERS,
    "SHARES": SHARES,
    **{ending.upper(): number for number, ending in enumerate(get_args(Ending))},
    **Code.__members__,
    **Register.__members__,
}


class OrbitDevice:
    def __init__(self, device: Device, build: Build) -> None:
        platform = next(platform for platform in cl.get_platforms() if platform.name == device.platform)
        handle = platform.get_devices()[device.position]
        self._context = cl.Context([handle])
        self.fingerprint = device.fingerprint
        self.on_cpu = device.vectorized
        self.limbs_in_doubles = self.on_cpu and device.doubles
        truly_cpu = bool(handle.type & cl.device_type.CPU)  # even where a test has it stand in for a GPU
        macros = MACROS | {"ON_CPU": truly_cpu, "PAIRS": not device.doubles, "VECTOR_LIMBS": self.limbs_in_doubles}
        programs = [build(self._context, KERNELS / file, macros) for file in ("trace.cl", "tables.cl")]
        self._mine = _ThreadsOwn(self._context, programs)
        largest = self._mine.kernels["trace"].get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, handle)
        self._largest_group = 1 if self.on_cpu else min(largest, LARGEST_GROUP)
        room = handle.local_mem_size - DRIVERS_LOCAL_BYTES
        lengths = range(limbs.BLOCK, LONGEST_IN_DOUBLES + 1, limbs.BLOCK)
        longest = max(length for length in lengths if sum(self._local_bytes(length)) <= room)
        self.most_precision = limbs.limbs_of(longest, self.limbs_in_doubles).precision

    @property
    def turn_share(self) -> float:
        """The part of the usual time that this thread's stretches may take."""
        return self._mine.turn_share

    @turn_share.setter
    def turn_share(self, share: float) -> None:
        self._mine.turn_share = share

    def share(self, array: NDArray[Any]) -> cl.Buffer:
        """A CPU works on the array where it lies. It is up to date only once `finish` has been given its buffer."""
        return cl.Buffer(self._context, cl.mem_flags.USE_HOST_PTR, hostbuf=array)

    def launch(self, name: str, work_items: int, *arguments: cl.Buffer | int | None) -> None:
        self._enqueue(name, work_items, 1 if self.on_cpu else None, arguments)

    def launch_trace(self, length: int, *buffers: cl.Buffer | None) -> None:
        """On one work-group, for numbers of so many limbs."""
        group = min(SHARES * length + LEADERS, self._largest_group)
        self._enqueue("trace", group, group, (*buffers, *map(cl.LocalMemory, self._local_bytes(length))))

    def finish(self, *results: cl.Buffer) -> None:
        queue = self._mine.queue
        reads = [cl.enqueue_copy(queue, cast(NDArray[Any], each.hostbuf), each, is_blocking=False) for each in results]
        queue.finish()
        for read in reads:
            read.wait()  # raises if a launch failed

    def _enqueue(self, name: str, work_items: int, group: int | None, arguments: tuple[Any, ...]) -> None:
        kernel = self._mine.kernels[name]
        if name not in self._mine.typed:  # pyopencl then sets the arguments several times as fast
            kernel.set_scalar_arg_dtypes([np.int32 if isinstance(each, int) else None for each in arguments])
            self._mine.typed.add(name)
        kernel(self._mine.queue, (work_items,), (group,) if group else None, *arguments)

    def _local_bytes(self, length: int) -> tuple[int, int]:
        """For the registers, and for a product's workspace."""
        padded = limbs.BLOCK + length
        return 2 * REGISTERS * padded * (8 if self.limbs_in_doubles else 4), 8 * padded


class _ThreadsOwn(threading.local):
    """A kernel holds its arguments, so threads cannot share one."""

    def __init__(self, context: cl.Context, programs: list[cl.Program]) -> None:
        self.queue = cl.CommandQueue(context)
        self.turn_share = 1.0
        self.typed: set[str] = set()
        self.kernels = {kernel.function_name: kernel for program in programs for kernel in program.all_kernels()}
