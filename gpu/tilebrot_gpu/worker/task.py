"""A piece in a worker's hands, and how far it has come."""

import time
from itertools import accumulate
from typing import NamedTuple, Self

from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Done, Piece, Submit
from tilebrot_gpu.worker.allocator import aligned
from tilebrot_gpu.worker.engine import LoopKernel
from tilebrot_gpu.worker.ranges import global_size

VECTOR_SAMPLES = 32  # one running sample can keep a warp, or a CPU's vectors, as busy as this many
ALL = 2**32 - 1
# Keeping an outcome takes a small part of this, and a screenful of cheaper ones is iterated in a tenth of a second.
COSTLY_SAMPLE_SECONDS = 30e-9


class Layout(NamedTuple):
    """Where a piece's arrays begin in its stretch of the device's memory, and where it ends."""

    outcomes: int
    slopes: int
    states: int
    elements: int
    end: int

    @classmethod
    def of(cls, piece: Piece, kernel: LoopKernel | None) -> Self:
        outcomes = slopes = states = 0
        if kernel and piece.variant:
            across, down = global_size(piece.columns, piece.rows, (1, 1), kernel.loop.block)  # in whole blocks
            outcomes, states = 8 * piece.columns * piece.rows, across * down * kernel.loop.state_bytes
            slopes = outcomes if piece.variant.derivative else 0
        elif piece.kept:
            outcomes = aligned(8 * piece.columns * piece.rows)
            slopes = piece.kept.size - outcomes
        return cls(0, *accumulate(map(aligned, (outcomes, slopes, states, piece.element_bytes))))


class Task:
    def __init__(self, order: Submit, kernel: LoopKernel | None, arrived: float) -> None:
        self.number, self.piece, self.suspect, self.eager = order
        self.kernel = kernel
        self.layout = Layout.of(self.piece, kernel)
        self.samples = self.piece.columns * self.piece.rows
        self.limit = self.piece.limit
        self.place: int | None = None  # in the device's memory
        self.band = self.steps = 0  # for the coming launch
        self.kernel_seconds = 0.0
        self.outcomes = b""  # and slopes, if they were kept
        self.error: Exception | None = None
        self.arrived, self._queue_seconds = arrived, 0.0
        self._tolerated = auto_limit.tolerated(self.samples) if self.limit < self.piece.ceiling else ALL
        self.start_again()

    @property
    def memory_bytes(self) -> int:
        return self.layout.end

    @property
    def worth_keeping(self) -> bool:
        return self.piece.keep and self.kernel_seconds > COSTLY_SAMPLE_SECONDS * self.samples

    def start_again(self) -> None:
        self.resumed = False
        self.load = self.samples  # the samples that a launch must pay for
        self._steps_spent = 0
        self._undecided = self.samples  # at the end of the rung before

    def table_row(self, palette: int) -> bytes:
        assert self.place is not None
        if not self._queue_seconds:
            self._queue_seconds = time.perf_counter() - self.arrived
        outcomes, slopes, states, elements = ((self.place + offset) // 8 for offset in self.layout[:-1])
        launch = piece_structs.SLICE.pack(
            outcomes=outcomes,
            slopes=slopes,
            states=states,
            elements=elements,
            band=self.band,
            palette=palette,
            limit=self.limit,
            steps=self.steps,
            tolerated=self._tolerated,
            resumed=self.resumed,
            counted=self.piece.ceiling > 0,
        )
        return self.piece.description + launch + bytes(piece_structs.TALLY.size)

    def advance(self, tally: piece_structs.Tally) -> Done | None:
        """Takes in a launch's tally, climbs the ladder if need be, and reports once the band is written."""
        self.resumed = True
        self._steps_spent += tally.steps
        self.load = min(self.samples, VECTOR_SAMPLES * (tally.running or tally.unfinished))
        if tally.running:
            return None
        exhausted = auto_limit.exhausted(self.samples, self._steps_spent, tally.longest)
        if self.piece.variant and not self.piece.variant.program.plain:
            exhausted |= auto_limit.stalled(self.samples, self._undecided, tally.unfinished, tally.longest)
            self._undecided = tally.unfinished
        if tally.unfinished <= self._tolerated:
            settled = exhausted or tally.unfinished <= auto_limit.tolerated(self.samples)
            times = self._queue_seconds, self.kernel_seconds
            size = tally.stream_bytes or self.piece.band_bytes
            return Done(self.number, self.band, size, self.limit, settled, tally.undecided_pixels, *times)
        if not exhausted:
            self.limit = min(self.limit * auto_limit.CLIMB, self.piece.ceiling)
        if exhausted or self.limit == self.piece.ceiling:
            self._tolerated = ALL
        return None
