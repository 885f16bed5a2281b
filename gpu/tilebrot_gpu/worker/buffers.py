"""The device's buffers, made once for a worker, and the transfers to and from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.job import Curve
from tilebrot_gpu.protocol import piece_structs
from tilebrot_gpu.protocol.messages import MOST_MATRICES, Done
from tilebrot_gpu.protocol.piece_structs import Tally
from tilebrot_gpu.worker import color_tables
from tilebrot_gpu.worker.allocator import aligned
from tilebrot_gpu.worker.engine import Engine
from tilebrot_gpu.worker.scheduler import ROUND_PIECES
from tilebrot_gpu.worker.task import Task

MIB = 2**20
LEAST_MEMORY, USUAL_MEMORY, MOST_MEMORY = 16 * MIB, 256 * MIB, 1024 * MIB
PALETTE_SLOTS = 2 * ROUND_PIECES
NO_PALETTE = b"", ()


class Buffers:
    def __init__(self, engine: Engine, shared: memoryview, processes: int) -> None:
        self._queue, self._shared = engine.queue, shared
        context, flags = engine.context, cl.mem_flags
        self.table = cl.Buffer(context, flags.READ_WRITE, ROUND_PIECES * MOST_MATRICES * piece_structs.PIECE_BYTES)
        self.palettes = cl.Buffer(context, flags.READ_ONLY, PALETTE_SLOTS * color_tables.PALETTE.size)
        self.gamma = cl.Buffer(context, flags.READ_ONLY | flags.COPY_HOST_PTR, hostbuf=color_tables.gamma_table())
        # A CPU then writes bands straight into the memory that the pool reads.
        self.bands = cl.Buffer(context, flags.READ_WRITE | flags.USE_HOST_PTR, hostbuf=shared)
        # Where a GPU packs a round's deflated bands together, so that one transfer fetches them and nothing more.
        self._apart = not engine.device.vectorized
        self.streams = cl.Buffer(context, flags.READ_WRITE, len(shared)) if self._apart else self.bands
        self._fetched_streams = _pinned(engine, len(shared) if self._apart else 1)
        self._fetched_table = _pinned(engine, self.table.size)
        self.memory = _working_memory(engine, processes)
        self._palette_slots: dict[tuple[bytes, Curve], int] = {NO_PALETTE: 0}

    def upload(self, tasks: Sequence[Task]) -> list[cl.Event]:
        """Starts sending the round's table, and the palettes and given elements or outcomes that it names."""
        if len(self._palette_slots) + len(tasks) > PALETTE_SLOTS:
            self._palette_slots = {NO_PALETTE: 0}
        events, rows = [], []
        for task in tasks:
            palette = task.piece.palette, task.piece.curve
            if palette not in self._palette_slots:
                slot = self._palette_slots[palette] = len(self._palette_slots)
                table = color_tables.palette_table(*palette)
                events.append(self._write(self.palettes, slot * len(table), table))
            if task.outcomes:
                assert task.place is not None
                events.append(self._write(self.memory, task.place, task.outcomes))
            if task.piece.elements:
                assert task.place is not None
                events.append(self._write(self.memory, task.place + task.layout.elements, task.piece.elements))
            rows.append(task.table_rows(self._palette_slots[palette]))
        return [*events, self._write(self.table, 0, b"".join(rows))]

    def fetch_table(self, rows: int) -> cl.Event:
        destination = self._fetched_table[: rows * piece_structs.PIECE_BYTES]
        return cl.enqueue_copy(self._queue, destination, self.table, is_blocking=False)

    def tallies(self, tasks: Sequence[Task]) -> dict[Task, Tally]:
        """Once the table has been fetched."""
        found, first = {}, 0
        for task in tasks:
            found[task] = piece_structs.tally(self._fetched_table, first, task.matrices)
            first += task.matrices
        return found

    def fetch_streams(self, finished: Sequence[tuple[Done, Tally]], size: int) -> None:
        """Brings deflated bands to the shared buffer, from the first `size` bytes of `streams`."""
        if not self._apart:
            self.fetch_bands([done for done, _ in finished])
        elif finished:
            cl.enqueue_copy(self._queue, self._fetched_streams[:size], self.streams)
            for done, tally in finished:
                stream = self._fetched_streams[tally.stream_start : tally.stream_start + done.size]
                self._shared[done.start : done.start + done.size] = stream

    def fetch_bands(self, finished: Sequence[Done]) -> None:
        """Brings bands to the shared buffer, neighbours in one transfer. On a CPU, where nothing moves, all in one."""
        stretches: list[list[int]] = []
        for start, size in sorted((done.start, done.size) for done in finished):
            if stretches and (not self._apart or aligned(stretches[-1][1]) == start):
                stretches[-1][1] = start + size
            else:
                stretches.append([start, start + size])
        for start, stop in stretches:
            cl.enqueue_copy(self._queue, self._shared[start:stop], self.bands, src_offset=start)

    def fetch_outcomes(self, task: Task, destination: memoryview) -> None:
        assert task.place is not None
        cl.enqueue_copy(self._queue, destination, self.memory, src_offset=task.place)

    def _write(self, buffer: cl.Buffer, start: int, content: bytes) -> cl.Event:
        return cl.enqueue_copy(self._queue, buffer, content, dst_offset=start, is_blocking=False)


def _pinned(engine: Engine, size: int) -> memoryview:
    """Host memory of the driver's own, which a GPU writes to with no copy between, and without blocking the caller."""
    buffer = cl.Buffer(engine.context, cl.mem_flags.ALLOC_HOST_PTR, size)
    mapped: Any = cl.enqueue_map_buffer(engine.queue, buffer, cl.map_flags.WRITE, 0, (size,), np.dtype(np.uint8))
    return memoryview(mapped[0])


def _working_memory(engine: Engine, processes: int) -> cl.Buffer:
    """Room for samples' states. A device that is short of memory gets less, and so smaller batches."""
    fair_share = 0 if engine.device.integrated else engine.device.memory_bytes // (4 * processes)
    size = min(max(fair_share, USUAL_MEMORY), MOST_MEMORY, engine.handle.max_mem_alloc_size)
    while size >= LEAST_MEMORY:
        try:
            memory = cl.Buffer(engine.context, cl.mem_flags.READ_WRITE, size)
            cl.enqueue_copy(engine.queue, memory, bytes(8))  # drivers allocate at first use
        except cl.MemoryError:
            size //= 2
        else:
            return memory
    raise DeviceError(f"{engine.device.key} has less than {LEAST_MEMORY // MIB} MiB of memory free")
