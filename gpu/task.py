"""A piece in a worker's hands, and how far it has come."""

import time

from gpu import ladder, table
from gpu.engine import LoopKernel
from gpu.messages import Done, Submit
from gpu.ranges import global_size
from gpu.space import aligned

VECTOR_SAMPLES = 32  # one running sample can keep a warp, or a CPU's vectors, as busy as this many
ALL = 2**32 - 1


class Task:
    def __init__(self, order: Submit, kernel: LoopKernel | None, arrived: float) -> None:
        self.number, self.piece, self.suspect = order
        self.kernel = kernel
        self.error: Exception | None = None
        piece = self.piece
        self.samples = piece.columns * piece.rows
        self.limit = piece.limit
        self.place: int | None = None  # in the device's memory
        self.band = self.steps = 0  # for the coming launch
        self.kernel_seconds = 0.0
        self._arrived, self._queue_seconds = arrived, 0.0
        self._tolerated = ladder.tolerated(self.samples) if piece.limit < piece.ceiling else ALL
        self.start_again()

        slope_bytes = state_bytes = 0
        if kernel and piece.variant:
            across, down = global_size(piece.columns, piece.rows, (1, 1), kernel.loop.block)
            slope_bytes, state_bytes = (
                8 * self.samples * piece.variant.derivative,
                across * down * kernel.loop.state_bytes,
            )
        self.elements_at = aligned(8 * self.samples)
        self._slopes_at = self.elements_at + aligned(piece.element_bytes)
        self._states_at = self._slopes_at + aligned(slope_bytes)
        self.memory_bytes = self._states_at + state_bytes

    def start_again(self) -> None:
        self.resumed = False
        self.load = self.samples  # the samples that a launch must pay for
        self._steps_spent = 0

    def table_row(self, palette: int) -> bytes:
        assert self.place is not None
        if not self._queue_seconds:
            self._queue_seconds = time.perf_counter() - self._arrived
        places = ((self.place + offset) // 8 for offset in (0, self._slopes_at, self._states_at, self.elements_at))
        counted = self.piece.ceiling > 0
        launch = table.SLICE.pack(
            *places, self.band, palette, self.limit, self.steps, self._tolerated, self.resumed, counted
        )
        return self.piece.description + launch + bytes(table.TALLY.size)

    def advance(self, tally: table.Tally) -> Done | None:
        """Takes in a launch's tally, climbs the ladder if need be, and reports once the band is written."""
        self.resumed = True
        self._steps_spent += tally.steps
        self.load = min(self.samples, VECTOR_SAMPLES * (tally.running or tally.unfinished))
        if tally.running:
            return None
        exhausted = ladder.exhausted(self.samples, self._steps_spent, tally.longest)
        if tally.unfinished <= self._tolerated:
            settled = exhausted or tally.unfinished <= ladder.tolerated(self.samples)
            times = self._queue_seconds, self.kernel_seconds
            return Done(
                self.number, self.band, self.piece.band_bytes, self.limit, settled, tally.undecided_pixels, *times
            )
        if not exhausted:
            self.limit = min(self.limit * ladder.CLIMB, self.piece.ceiling)
        if exhausted or self.limit == self.piece.ceiling:
            self._tolerated = ALL
        return None
