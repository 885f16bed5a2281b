"""A piece in a worker's hands, and how far it has come."""

import time
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Done, Piece, Submit
from tilebrot_gpu.worker.allocator import aligned
from tilebrot_gpu.worker.engine import LoopKernel
from tilebrot_gpu.worker.ranges import global_size

VECTOR_SAMPLES = 32  # one running sample can keep a warp, or a CPU's vectors, as busy as this many
ALL = 2**32 - 1  # as a number of unfinished samples to tolerate
WORD_BYTES = 8  # the unit in which kernels count places in memory
OUTCOME_BYTES = 8  # and a slope takes as many
EMPTY_TALLY = bytes(piece_structs.TALLY.size)
# Keeping an outcome takes a small part of this, and a screenful of cheaper ones is iterated in a tenth of a second.
COSTLY_SAMPLE_SECONDS = 30e-9


class Layout(NamedTuple):
    """Where a piece's arrays begin in its stretch of the device's memory, and where it ends."""

    outcomes: int
    slopes: int
    states: int
    elements: int
    end: int


@lru_cache(maxsize=256)
def _layout(
    columns: int, rows: int, element_bytes: int, block: tuple[int, int], state_bytes: int, slopes: bool
) -> Layout:
    across, down = global_size(columns, rows, (1, 1), block)  # in whole blocks
    outcomes = OUTCOME_BYTES * columns * rows
    return Layout(
        0, *accumulate(map(aligned, (outcomes, outcomes * slopes, across * down * state_bytes, element_bytes)))
    )


def _layout_of(piece: Piece, kernel: LoopKernel | None) -> Layout:
    sizes = piece.columns, piece.rows, piece.element_bytes
    if kernel and piece.variant:
        return _layout(*sizes, kernel.loop.block, kernel.loop.state_bytes, piece.variant.derivative)
    slopes = piece.kept is not None and piece.kept.size > aligned(OUTCOME_BYTES * piece.columns * piece.rows)
    return _layout(*sizes, (1, 1), 0, slopes)


class Task:
    def __init__(self, order: Submit, kernel: LoopKernel | None, arrived: float) -> None:
        self.number, self.piece, self.suspect, self.eager = order
        self.kernel = kernel
        self.layout = _layout_of(self.piece, kernel)
        self.matrices = 1 + len(self.piece.more_grids)  # each has a layout, and a row of the table
        self.memory_bytes = self.matrices * self.layout.end
        self.samples = self.matrices * self.piece.columns * self.piece.rows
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
    def worth_keeping(self) -> bool:
        return self.piece.keep and self.kernel_seconds > COSTLY_SAMPLE_SECONDS * self.samples

    def start_again(self) -> None:
        self.resumed = False
        self.load = self.samples  # the samples that a launch must pay for
        self._steps_spent = 0
        self._undecided = self.samples  # at the end of the rung before

    def table_rows(self, palette: int) -> bytes:
        assert self.place is not None
        if not self._queue_seconds:
            self._queue_seconds = time.perf_counter() - self.arrived
        piece = self.piece
        rows = piece.description + self._slice(self.place, self.band, palette)
        for index, grid in enumerate(piece.more_grids, 1):
            place, band = self.place + index * self.layout.end, self.band + index * piece.band_bytes // self.matrices
            rows += grid + piece.description[len(grid) :] + self._slice(place, band, palette)
        return rows

    def _slice(self, place: int, band: int, palette: int) -> bytes:
        """The end of a row of the table: its Slice, and a Tally of zeros."""
        layout = self.layout
        launch = piece_structs.SLICE.pack(
            outcomes=(place + layout.outcomes) // WORD_BYTES,
            slopes=(place + layout.slopes) // WORD_BYTES,
            states=(place + layout.states) // WORD_BYTES,
            elements=(place + layout.elements) // WORD_BYTES,
            band=band,
            palette=palette,
            limit=self.limit,
            steps=self.steps,
            tolerated=self._tolerated,
            resumed=self.resumed,
            counted=self.piece.ceiling > 0,
        )
        return launch + EMPTY_TALLY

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
