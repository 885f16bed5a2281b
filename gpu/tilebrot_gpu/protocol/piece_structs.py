"""Packs the structures of kernels/piece.h, field for field."""

import cmath
import math
import struct
from typing import TYPE_CHECKING, NamedTuple, get_args

from gmpy2 import mpq

from tilebrot_gpu.job import Border, Formula, RenderJob, Shading, Value, View

if TYPE_CHECKING:
    from tilebrot_gpu.deep.references import Reference

DOUBLES = struct.Struct("<9d")
PAIRS = struct.Struct("<18f")
FLOAT = struct.Struct("<f")
SAMPLES = struct.Struct("<3fi2I")  # the rest of a Grid
PAINT = struct.Struct("<8sQfI2f4B4x")
FRAME = struct.Struct("<32s6I2i3B5x")
SLICE = struct.Struct("<9I2H")
TALLY = struct.Struct("<2IQ2I")
NOTHING_TO_ITERATE = bytes(DOUBLES.size + SAMPLES.size + PAINT.size)
PIECE_BYTES = len(NOTHING_TO_ITERATE) + FRAME.size + SLICE.size + TALLY.size
LIGHT = cmath.rect(1, math.radians(-135))  # from the picture's upper left; x is rightward and y downward


class Tally(NamedTuple):
    unfinished: int
    running: int
    steps: int
    longest: int
    undecided_pixels: int


class Plane(NamedTuple):
    """The part of a Grid that all pieces of one matrix share."""

    reals: bytes
    pixel: float
    exponent: int

    def grid(self, first_column: float, first_row: float, columns: int, rows: int) -> bytes:
        return self.reals + SAMPLES.pack(first_column, first_row, self.pixel, self.exponent, columns, rows)


def plane(view: View, formula: Formula, antialias: int, reference: "Reference | None", pairs: bool) -> Plane:
    lengths = [view.re, view.im, view.pixel_width, view.pixel_height]
    exponent = 0
    if reference is not None:
        exponent = -view.depth
        lengths[:2] = view.re - reference.re, view.im - reference.im
        per_unit = mpq(2) ** -exponent
        lengths = [length * per_unit for length in lengths]
    re, im, width, height = map(float, lengths)
    across, downward = view.axes
    right, down = across * (width / antialias), downward * (height / antialias)
    julia_re, julia_im = map(float, formula.julia or (0, 0))
    reals = re, im, right.real, right.imag, down.real, down.imag, julia_re, julia_im, formula.escape_radius**2
    packed = PAIRS.pack(*(half for real in reals for half in _halves(real))) if pairs else DOUBLES.pack(*reals)
    return Plane(packed, min(width, height), exponent)


def paint(job: RenderJob, view: View) -> bytes:
    value, floating = get_args(Value).index(job.value), job.data_type.startswith("float")
    if job.coloring is None:
        return PAINT.pack(job.inside, 0, 0, 0, 0, 0, value, floating, 0, 1)
    _, period, offset, shading, antialias = job.coloring
    assert period != "fit"
    cycles = min(1 / period, 1e6) if period else 0
    frequency = int(cycles % 1 * 2**64) | 1 if period else 0
    across, downward = view.axes
    light = LIGHT.real * across + LIGHT.imag * downward
    phase, shade = int(offset % 1 * 2**32) % 2**32, get_args(Shading).index(shading)
    return PAINT.pack(job.inside, frequency, cycles, phase, light.real, light.imag, value, floating, shade, antialias)


def frame(
    border: Border,
    shape: tuple[int, int, int],
    source_shape: tuple[int, int],
    source_corner: tuple[int, int],
    element_bytes: int,
    row_bytes: int,
    channels: int = 0,
) -> bytes:
    """A band of `shape` (matrices, rows, columns), in which the source's first element lies at `source_corner`."""
    replicate = border.mode == "replicate"
    return FRAME.pack(
        border.element, *shape, row_bytes, *source_shape, *source_corner, element_bytes, replicate, channels
    )


def tally(table: bytearray, index: int) -> Tally:
    return Tally._make(TALLY.unpack_from(table, (index + 1) * PIECE_BYTES - TALLY.size))


def _halves(real: float) -> tuple[float, float]:
    (high,) = FLOAT.unpack(FLOAT.pack(real))
    return high, real - high
