"""What passes between the service and the devices: frozen, already validated jobs, and their summaries."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from gmpy2 import mpq
from numpy.typing import NDArray

Value = Literal["count", "smooth", "distance", "color"]
DataType = Literal[
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64", "rgba8"
]
Shading = Literal["none", "edges", "relief"]
BorderMode = Literal["constant", "replicate", "extend"]

MAX_ITERATIONS = 2**31 - 1
MAX_PALETTE_COLORS = 1024


def element_bytes(data_type: DataType) -> int:
    return 4 if data_type == "rgba8" else int(data_type.lstrip("uintfloa")) // 8


class View(NamedTuple):
    """Where a picture lies in the plane: the centre of its valid area and the size of one pixel, all exact."""

    re: mpq
    im: mpq
    pixel_width: mpq
    pixel_height: mpq
    rotation: float = 0.0  # degrees, anticlockwise
    mirror: bool = False

    @property
    def spacing(self) -> mpq:
        """The length of one pixel, which for oblong pixels is the shorter side."""
        return min(self.pixel_width, self.pixel_height)

    @property
    def depth(self) -> int:
        """How many halvings of 1 make a pixel, give or take one."""
        spacing = self.spacing
        return int(spacing.denominator.bit_length() - spacing.numerator.bit_length())

    @property
    def axes(self) -> tuple[complex, complex]:
        """The directions in the plane of a step to the right and of a step down."""
        quarters, rest = divmod(self.rotation, 90)  # so that right angles are exact
        right = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest))) * 1j ** int(quarters % 4)
        return right, right * (1j if self.mirror else -1j)

    def moved(self, right: mpq | int, down: mpq | int) -> Self:
        """The same pixels about a centre that lies so many pixels away."""
        across, downward = self.axes
        x, y = right * self.pixel_width, down * self.pixel_height
        return self._replace(
            re=self.re + x * mpq(across.real) + y * mpq(downward.real),
            im=self.im + x * mpq(across.imag) + y * mpq(downward.imag),
        )


class Formula(NamedTuple):
    power: int = 2
    julia: tuple[mpq, mpq] | None = None
    escape_radius: float = 256.0


class Auto(NamedTuple):
    """An iteration limit that the picture itself decides."""

    ceiling: int = MAX_ITERATIONS  # the most that the data type and the settings allow
    every_pixel: bool = False  # tiles look at every pixel; other large pictures at a coarser grid


class Coloring(NamedTuple):
    palette: bytes  # R, G, B for each of the evenly spaced, cyclic colours
    period: float | Literal["fit"] | None = None  # iterations a cycle; None is the fixed default mapping
    offset: float = 0.0
    shading: Shading = "none"
    antialias: int = 1


class Border(NamedTuple):
    mode: BorderMode = "extend"
    top: int = 0
    right: int = 0
    bottom: int = 0
    left: int = 0
    element: bytes = b""  # the constant, as it lies in memory


class Strides(NamedTuple):
    """Output as rows of elements, with zeros for padding."""

    row_bytes: int
    matrix_bytes: int


class Scanlines(NamedTuple):
    """Output as filtered PNG rows of 8-bit RGB or RGBA, each with its filter byte, ready for deflate."""

    channels: Literal[3, 4]


class RenderJob(NamedTuple):
    views: tuple[View, ...]  # one matrix each
    rows: int  # of the whole output, border included
    columns: int
    value: Value
    data_type: DataType
    packing: Strides | Scanlines
    max_iterations: int | Auto
    inside: bytes  # the element for a point that does not escape, as it lies in memory
    formula: Formula = Formula()
    coloring: Coloring | None = None  # given exactly when the value is "color"
    border: Border = Border()
    device: str | None = None
    local_size: tuple[int, int] | None = None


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
    queue_seconds: float = 0.0
    orbit_seconds: float = 0.0
    kernel_seconds: float = 0.0
    encode_seconds: float = 0.0
