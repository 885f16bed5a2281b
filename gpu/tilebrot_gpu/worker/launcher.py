"""Runs one round on the device for a table of pieces: iterate, shade, pack, deflate, and fetch the finished bands."""

from collections.abc import Hashable, Sequence

import pyopencl as cl

from tilebrot_gpu.errors import DeviceError, RefusedError
from tilebrot_gpu.protocol import piece_structs, streams
from tilebrot_gpu.protocol.messages import Done
from tilebrot_gpu.sources import KERNELS
from tilebrot_gpu.worker import color_tables
from tilebrot_gpu.worker.buffers import Buffers
from tilebrot_gpu.worker.clock import Duration
from tilebrot_gpu.worker.engine import Engine
from tilebrot_gpu.worker.ranges import global_size
from tilebrot_gpu.worker.scheduler import ROUND_SECONDS
from tilebrot_gpu.worker.task import Task

# The more work-items, the sooner a band is deflated. NVIDIA fits a kernel to the group that it asks for, though it
# reports 256 for every kernel; other drivers are taken at their word.
DEFLATE_GROUP, DEFLATE_GROUP_ON_NVIDIA = 256, 1024
TOLERATED_DELAY = 1.5  # of a launch that has only a part of its round, as a multiple of the time planned


class Launcher:
    def __init__(self, engine: Engine, buffers: Buffers) -> None:
        self._engine, self._buffers = engine, buffers
        device = engine.device
        # The work-items, across and down, that share each piece's rows in `shade` and `pack`.
        self._sweep = (1, 4 * device.compute_units) if device.vectorized else (256, 64)
        self._sweep_group = 1 if device.vectorized else device.local_size[0] * device.local_size[1], 1, 1
        self._deflate_group, program = _output_program(engine)
        self._shade, self._pack, self._deflate = (cl.Kernel(program, name) for name in ("shade", "pack", "deflate"))
        self._shade.set_args(buffers.table, buffers.memory, buffers.palettes, buffers.gamma)
        self._pack.set_args(buffers.table, buffers.memory, buffers.bands)
        self._deflate.set_args(buffers.table, buffers.memory, buffers.streams)

    def run(self, tasks: list[Task]) -> tuple[list[Done], float]:
        """Returns the finished pieces, and the device's time. A task that could not be launched gets an `error`."""
        clock = self._engine.clock
        groups: dict[Hashable, list[Task]] = {}
        for task in tasks:
            piece = task.piece
            shared = task.kernel, piece.columns, piece.local_size, piece.reference, piece.formula
            groups.setdefault(shared, []).append(task)
        tasks = [task for group in groups.values() for task in group]

        uploads = self._buffers.upload(tasks)  # dropping their events before the wait would block
        launches, rows = [], 0  # of the table
        for group in groups.values():
            matrices = sum([task.matrices for task in group])
            if duration := self._iterate(group, rows, matrices):
                launches.append((group, duration))
            rows += matrices
        outputs = [
            clock.launch(kernel, (*self._sweep, rows), self._sweep_group) for kernel in (self._shade, self._pack)
        ]
        if any(piece_structs.is_deflated(task.piece.description) for task in tasks):
            group_size = self._deflate_group, 1, 1
            outputs.append(clock.launch(self._deflate, (*group_size[:2], rows), group_size))
        self._engine.wait(self._buffers.fetch_table(rows), tasks[0].eager)
        del uploads

        tallies = self._buffers.tallies(tasks)
        total = _charge(tasks, sum(duration() for duration in outputs))
        for group, duration in launches:
            seconds = _charge(group, duration())
            self._correct_rate(group, [tallies[task] for task in group], seconds)
            total += seconds
        finished = [
            (done, tally) for task, tally in tallies.items() if not task.error and (done := task.advance(tally))
        ]
        self._buffers.fetch_bands([done for done, tally in finished if not tally.stream_bytes])
        deflated = [(done, tally) for done, tally in finished if tally.stream_bytes]
        self._buffers.fetch_streams(deflated, tallies[tasks[0]].streams_taken)
        return [done for done, _ in finished], total

    def _iterate(self, group: Sequence[Task], first: int, matrices: int) -> Duration | None:
        compiled, piece, queue = group[0].kernel, group[0].piece, self._engine.queue
        if compiled is None:
            return None
        error: Exception
        try:
            arguments = compiled.loop.arguments(queue, piece.reference, piece.formula)
            compiled.kernel.set_args(self._buffers.table, self._buffers.memory, *arguments)
            rows = max(task.piece.rows for task in group)
            size = global_size(piece.columns, rows, compiled.loop.block, piece.local_size)
            return self._engine.clock.launch(compiled.kernel, (*size, matrices), (*piece.local_size, 1), (0, 0, first))
        except (DeviceError, RefusedError) as refusal:
            error = refusal
        except cl.Error as fault:
            most = _largest_group(compiled.kernel, self._engine)
            if piece.local_size[0] * piece.local_size[1] > most:
                error = RefusedError("localSize", f"this picture's kernel takes at most {most} work-items in a group")
            elif isinstance(fault, cl.MemoryError):
                error = DeviceError(f"{self._engine.device.key} is out of memory")
            else:
                raise
        for task in group:
            task.error = error
        return None

    def _correct_rate(self, group: Sequence[Task], tallies: Sequence[piece_structs.Tally], seconds: float) -> None:
        """Samples still running took every step, so the kernel is at least that fast; a long launch caps it."""
        compiled, steps = group[0].kernel, min(task.steps for task in group)
        assert compiled
        most = max(sum(task.load for task in group), self._engine.lanes) * steps
        if seconds > max(TOLERATED_DELAY * most / compiled.rate, ROUND_SECONDS / 4) or seconds > ROUND_SECONDS:
            compiled.rate = min(compiled.rate, most / seconds)
        elif seconds and (running := sum(tally.running for tally in tallies)):
            compiled.rate = max(compiled.rate, running * steps / seconds)


def _output_program(engine: Engine) -> tuple[int, cl.Program]:
    """The kernels that follow the loops, and the size of deflate's work-groups."""
    device, nvidia = engine.device, "NVIDIA" in engine.device.vendor
    wanted = 1 if device.vectorized else DEFLATE_GROUP_ON_NVIDIA if nvidia else DEFLATE_GROUP
    group = min(wanted, device.max_work_group_size, device.max_work_item_sizes[0])
    while True:
        program = engine.build(
            KERNELS / "output.cl",
            LANES=8 if device.vectorized else 1,
            PAIRS=True,  # the table has the same layout either way, and this one needs no doubles
            DEFLATE_GROUP=group,
            **streams.MACROS,
            **color_tables.MACROS,
        )
        most = _largest_group(cl.Kernel(program, "deflate"), engine)
        if nvidia or group <= most:
            return group, program
        group = most


def _largest_group(kernel: cl.Kernel, engine: Engine) -> int:
    return int(kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, engine.handle))


def _charge(tasks: Sequence[Task], seconds: float) -> float:
    """Shares a launch's time out by size."""
    a_byte = seconds / sum(task.memory_bytes for task in tasks)
    for task in tasks:
        task.kernel_seconds += a_byte * task.memory_bytes
    return seconds
