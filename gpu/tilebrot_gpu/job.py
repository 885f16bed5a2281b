"""What passes between the service and the devices: frozen, already validated jobs, and their summaries."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal, NamedTuple

from gmpy2 import mpq
from numpy.typing import NDArray

from tilebrot_gpu.formulas.program import MANDELBROT, Program
from tilebrot_gpu.view import View

Value = Literal["count", "smooth", "distance", "color"]
DataType = Literal[
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64", "rgba8"
]
# A value and its type in one: all that is known of a pixel, as kernels/numbers.h lays it out. EXR is made from it.
Record = Literal["record"]
Shading = Literal["none", "edges", "relief"]
BorderMode = Literal["constant", "replicate", "extend"]
# Whether the outcomes of costly pieces are kept, and whether those that were kept may take the place of iterating.
Caching = Literal["none", "keep", "reuse"]
Curve = tuple[float, ...]  # increasing smooth values, evenly spaced along one cycle of the palette
# From smooth values to cycles: iterations a cycle, a curve, a way to find either, or None for the fixed default.
ColorMapping = float | Curve | Literal["fit", "equalize"] | None

MAX_ITERATIONS = 2**31 - 1
MAX_PALETTE_COLORS = 1024
MAX_CURVE_VALUES = 65
DEFAULT_LIGHT_ANGLE = 135.0  # from the picture's upper left


def element_bytes(data_type: DataType | Record) -> int:
    return {"rgba8": 4, "record": 16}.get(data_type) or int(data_type.lstrip("uintfloa")) // 8


class Formula(NamedTuple):
    """What is iterated, and when it has escaped."""

    program: Program = MANDELBROT
    julia: tuple[mpq, mpq] | None = None
    escape_radius: float = 256.0


class Auto(NamedTuple):
    """An iteration limit that the picture itself decides."""

    ceiling: int = MAX_ITERATIONS  # the most that the data type and the settings allow
    every_pixel: bool = False  # tiles look at every pixel; other large pictures at a coarser grid


class Coloring(NamedTuple):
    palette: bytes  # R, G, B for each of the evenly spaced, cyclic colours
    mapping: ColorMapping = None
    offset: float = 0.0
    shading: Shading = "none"
    antialias: int = 1
    light_angle: float = DEFAULT_LIGHT_ANGLE
    shading_strength: float = 1.0

    @property
    def curve(self) -> Curve:
        return self.mapping if isinstance(self.mapping, tuple) else ()


class Border(NamedTuple):
    mode: BorderMode = "extend"
    top: int = 0
    right: int = 0
    bottom: int = 0
    left: int = 0
    element: bytes = b""  # the constant, as it lies in memory


class Window(NamedTuple):
    """A rectangle of a picture's pixels."""

    top: int
    left: int
    rows: int
    columns: int


class Strides(NamedTuple):
    """Output as rows of elements, with zeros for padding."""

    row_bytes: int
    matrix_bytes: int


class Scanlines(NamedTuple):
    """Output as PNG's filtered rows of 8-bit RGB or RGBA. Each band is a deflated `Stream`."""

    channels: Literal[3, 4]


class Tiles(NamedTuple):
    """Output as TIFF's padded square tiles with its horizontal predictor, row by row. Each band is a `Stream`."""

    channels: Literal[3, 4]
    side: int


Packing = Strides | Scanlines | Tiles


class RenderJob(NamedTuple):
    views: tuple[View, ...]  # one matrix each
    rows: int  # of the whole picture, border included
    columns: int
    value: Value | Record
    data_type: DataType | Record
    packing: Packing
    max_iterations: int | Auto
    inside: bytes  # the element for a point that does not escape, as it lies in memory
    formula: Formula = Formula()
    coloring: Coloring | None = None  # given exactly when the value is "color"
    border: Border = Border()
    device: str | None = None
    local_size: tuple[int, int] | None = None
    window: Window | None = None  # the part to give; `packing` is then that part's
    undecided: bytes | None = None  # in place of `inside`, for a point that was not shown to be inside
    julia_constants: tuple[tuple[mpq, mpq], ...] = ()  # if given, one for each view, in place of the formula's
    caching: Caching = "none"

    @property
    def formulas(self) -> Iterator[Formula]:
        """One for each view."""
        if not self.julia_constants:
            return repeat(self.formula, len(self.views))
        return (self.formula._replace(julia=each) for each in self.julia_constants)

    @property
    def antialias(self) -> int:
        return self.coloring.antialias if self.coloring else 1

    @property
    def derivative(self) -> bool:
        return self.value in ("distance", "record") or (self.coloring is not None and self.coloring.shading != "none")

    @property
    def geometry(self) -> tuple[object, ...]:
        """With a view, all that decides its samples' outcomes. Jobs that share it differ only in colour and packing."""
        layout = self.rows, self.columns, self.window, self.border[:-1], self.antialias
        return self.formula, self.julia_constants, self.max_iterations, self.derivative, self.device, *layout


class BorderJob(NamedTuple):
    """Matrices whose border is to be filled in place."""

    # A writable view with any strides and element type. Its last two axes hold the valid area and its border,
    # nothing more; any axes before them are a batch.
    matrices: NDArray[Any]
    border: Border
    device: str | None = None


@dataclass(slots=True)
class Summary:
    """What a job used and cost."""

    device: str
    local_size: tuple[int, int]
    max_iterations: int = 0
    undecided_pixels: int = 0
    color_period: float | None = None  # what "fit" came to
    color_curve: Curve | None = None  # what "equalize" came to: no values at all if the picture is flat
    iterated: bool = False  # not if all its pieces were shaded from kept outcomes
    queue_seconds: float = 0.0
    orbit_seconds: float = 0.0
    kernel_seconds: float = 0.0
    encode_seconds: float = 0.0
