"""Fills in the structures of kernels/piece.h."""

import cmath
import math
import struct
from typing import NamedTuple, get_args

from gmpy2 import mpq

from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Border, Formula, RenderJob, Shading, Value
from tilebrot_gpu.structs import Struct, as_pair
from tilebrot_gpu.view import Basis, View

GRID, PAINT, FRAME, SLICE, TALLY = (Struct("piece.h", name) for name in ("Grid", "Paint", "Frame", "Slice", "Tally"))
NOTHING_TO_ITERATE = bytes(GRID.size + PAINT.size)
PIECE_BYTES = len(NOTHING_TO_ITERATE) + FRAME.size + SLICE.size + TALLY.size
LIGHT = cmath.rect(1, math.radians(135))  # from the picture's upper left


class Tally(NamedTuple):
    unfinished: int
    running: int
    steps: int
    longest: int
    undecided_pixels: int


class Samples(NamedTuple):
    """A block of samples, whose first is counted from the view's centre."""

    first_column: float
    first_row: float
    columns: int
    rows: int


def grid(
    view: View, formula: Formula, antialias: int, samples: Samples, reference: Reference | None, pairs: bool
) -> bytes:
    lengths = [view.re, view.im, view.pixel_width, view.pixel_height]
    exponent = 0
    if reference is not None:
        exponent = -view.depth
        lengths[:2] = view.re - reference.re, view.im - reference.im
        per_unit = mpq(2) ** -exponent
        lengths = [length * per_unit for length in lengths]
    re, im, width, height = map(float, lengths)
    a, b, c, d = map(float, view.basis)
    right, down = width / antialias, -height / antialias
    julia_re, julia_im = map(float, formula.julia or (0, 0))
    reals = [re, im, a * right, c * right, b * down, d * down, julia_re, julia_im, formula.escape_radius**2]
    if pairs:
        reals = [*map(as_pair, reals)]
    return GRID.pack(
        centre=reals[0:2],
        right=reals[2:4],
        down=reals[4:6],
        julia=reals[6:8],
        escape_norm=reals[8],
        first_column=samples.first_column,
        first_row=samples.first_row,
        pixel=min(width, height) * view.basis.scales[0],
        exponent=exponent,
        columns=samples.columns,
        rows=samples.rows,
    )


def paint(job: RenderJob, basis: Basis) -> bytes:
    coloring = job.coloring
    period, offset, shading = (coloring.period, coloring.offset, coloring.shading) if coloring else (None, 0, "none")
    assert period != "fit"
    cycles = min(1 / period, 1e6) if period else 0
    a, b, c, d = map(float, basis)
    return PAINT.pack(
        inside=int.from_bytes(job.inside, "little"),
        frequency=int(cycles % 1 * 2**64) | 1 if period else 0,
        cycles_an_iteration=cycles,
        phase=int(offset % 1 * 2**32) % 2**32,
        light=(a * LIGHT.real + b * LIGHT.imag, c * LIGHT.real + d * LIGHT.imag),
        value=get_args(Value).index(job.value),
        floating=job.data_type.startswith("float"),
        shading=get_args(Shading).index(shading),
        antialias=job.antialias,
    )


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
    return FRAME.pack(
        constant_element=struct.unpack("<4Q", border.element.ljust(32, b"\0")),
        matrices=shape[0],
        rows=shape[1],
        columns=shape[2],
        row_bytes=row_bytes,
        source_rows=source_shape[0],
        source_columns=source_shape[1],
        top=source_corner[0],
        left=source_corner[1],
        element_bytes=element_bytes,
        replicate=border.mode == "replicate",
        channels=channels,
    )


def tally(table: bytearray, index: int) -> Tally:
    found = TALLY.unpack(table, (index + 1) * PIECE_BYTES - TALLY.size)
    return Tally(steps=found.pop("steps_high") << 32 | found.pop("steps_low"), **found)
