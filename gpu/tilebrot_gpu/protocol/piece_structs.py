"""Fills in the structures of kernels/piece.h."""

import cmath
import math
import struct
from functools import lru_cache
from typing import NamedTuple, get_args

from gmpy2 import mpq

from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Border, Coloring, Curve, Formula, RenderJob, Shading, Value
from tilebrot_gpu.structs import Struct, as_pair
from tilebrot_gpu.view import View

GRID, PAINT, FRAME, SLICE, TALLY = (Struct("piece.h", name) for name in ("Grid", "Paint", "Frame", "Slice", "Tally"))
NOTHING_TO_ITERATE = bytes(GRID.size + PAINT.size)
PIECE_BYTES = len(NOTHING_TO_ITERATE) + FRAME.size + SLICE.size + TALLY.size
assert not any(part.size % 8 for part in (GRID, PAINT, FRAME, SLICE, TALLY))
_CHANNELS_OFFSET = len(NOTHING_TO_ITERATE) + FRAME.offset_of("channels")
DEFAULT_MAPPING, PERIOD, CURVE = range(3)
MOST_CYCLES_AN_ITERATION = 10**6
CPU_BLOCK = 64, 32  # columns and rows: a CPU's direct loop takes samples, and keeps their states, in whole blocks
NO_COLORING = Coloring(palette=b"")


class Tally(NamedTuple):
    unfinished: int
    running: int
    steps: int
    longest: int
    undecided_pixels: int
    stream_start: int
    stream_bytes: int
    streams_taken: int


class Ramp(NamedTuple):
    """A straight line from smooth values to cycles of the palette, as the kernels hold it."""

    frequency: int
    cycles_an_iteration: float
    phase: int

    @classmethod
    def through(cls, smooth: float, cycles: mpq | float, slope: mpq | float) -> "Ramp":
        """Worked in rationals, since only the fractions of large products matter."""
        slope = min(mpq(slope), mpq(MOST_CYCLES_AN_ITERATION))
        at_zero = mpq(cycles) - mpq(smooth) * slope
        return cls(int(slope % 1 * 2**64), float(slope), int(at_zero % 1 * 2**32))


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
    a, b, c, d = view.basis.rounded
    right, down = width / antialias, -height / antialias
    julia_re, julia_im = map(float, formula.julia or (0, 0))
    side = min(width, height)  # by which oblong pixels measure distances
    reals = [re, im, a * right, c * right, b * down, d * down, julia_re, julia_im, formula.escape_radius**2]
    reals += a * side, c * side, b * side, d * side
    if pairs:
        reals = [*map(as_pair, reals)]
    return GRID.pack(
        centre=reals[0:2],
        right=reals[2:4],
        down=reals[4:6],
        julia=reals[6:8],
        escape_norm=reals[8],
        unit_right=reals[9:11],
        unit_up=reals[11:13],
        first_column=samples.first_column,
        first_row=samples.first_row,
        pixel=side * view.basis.scales[0],
        exponent=exponent,
        columns=samples.columns,
        rows=samples.rows,
    )


def paint(job: RenderJob) -> bytes:
    return _paint(job.coloring or NO_COLORING, job.value, job.data_type, job.inside, job.undecided or job.inside)


@lru_cache(maxsize=256)
def _paint(coloring: Coloring, value: str, data_type: str, inside: bytes, undecided: bytes) -> bytes:
    assert not isinstance(coloring.mapping, str)
    mapping, ramp = _mapping(coloring.mapping, coloring.offset)
    light = cmath.rect(1, math.radians(coloring.light_angle))
    return PAINT.pack(
        inside=int.from_bytes(inside, "little"),
        undecided=int.from_bytes(undecided, "little"),
        frequency=ramp.frequency,
        cycles_an_iteration=ramp.cycles_an_iteration,
        phase=ramp.phase,
        shading_strength=coloring.shading_strength,
        light=(light.real, light.imag),
        value=(*get_args(Value), "record").index(value),
        floating=data_type.startswith("float"),
        mapping=mapping,
        shading=get_args(Shading).index(coloring.shading),
        antialias=coloring.antialias,
    )


def _mapping(mapping: float | Curve | None, offset: float) -> tuple[int, Ramp]:
    """A curve's own ramps go with the palette, and this one then holds only the offset."""
    if isinstance(mapping, float | int):
        return PERIOD, Ramp.through(0, offset, 1 / mpq(repr(mapping)))
    return CURVE if mapping else DEFAULT_MAPPING, Ramp.through(0, offset, 0)


@lru_cache(maxsize=256)
def frame(
    border: Border,
    shape: tuple[int, int, int],
    source_shape: tuple[int, int],
    source_corner: tuple[int, int],
    element_bytes: int,
    row_bytes: int,
    channels: int = 0,
    scanlines: bool = False,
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
        scanlines=scanlines,
    )


def is_deflated(description: bytes) -> bool:
    return bool(description[_CHANNELS_OFFSET])


def tally(table: memoryview, first: int, rows: int) -> Tally:
    """The sum of some rows' tallies."""
    if rows > 1:
        summed = Tally._make(map(sum, zip(*(tally(table, first + row, 1) for row in range(rows)), strict=True)))
        return summed._replace(longest=0)  # which only `auto` reads, and its pieces have one row
    unfinished, running, steps, thousands, *rest, _ = TALLY.values(table, (first + 1) * PIECE_BYTES - TALLY.size)
    return Tally(unfinished, running, steps + 1000 * thousands, *rest)
