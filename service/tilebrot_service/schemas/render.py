"""The fields of a render."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, PlainValidator, Tag, WithJsonSchema

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.names import DEFAULT_FORMULA
from tilebrot_gpu.formulas.program import LEAST_DEGREE, MOST_DEGREE, Program
from tilebrot_gpu.formulas.text import read_formula, tidy_formula
from tilebrot_gpu.job import DEFAULT_LIGHT_ANGLE, MAX_ITERATIONS, Shading, Value
from tilebrot_service.schemas.base import Model, any_case, is_word
from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.colors import ColorCurve, ColorPeriod
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.elements import Element
from tilebrot_service.schemas.numbers import REAL, WHOLE, Coordinate, Positive, parse_integer
from tilebrot_service.schemas.region import Regions
from tilebrot_service.schemas.window import WindowFields

Format = Literal["png", "jpeg", "webp", "tiff", "raw", "npy", "exr"]


def _max_iterations(value: object) -> int | str:
    if is_word(value, "auto"):
        return "auto"
    try:
        number = parse_integer(value)
    except ValueError as error:
        raise ValueError(f"{error}; give auto, or a number from 1 to {MAX_ITERATIONS}") from None
    if not 1 <= number <= MAX_ITERATIONS:
        raise ValueError(f"must be auto, or from 1 to {MAX_ITERATIONS}, not {number}")
    return number


def _local_size(value: object) -> object:
    parts = re.split(r"[xX,\N{MULTIPLICATION SIGN}]", value) if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise ValueError("must be two numbers: [8, 8] in JSON, 8x8 in a query")
    return parts


MaxIterations = Annotated[
    int | Literal["auto"],
    PlainValidator(_max_iterations),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 1, "maximum": MAX_ITERATIONS}, {"const": "auto"}]}),
]
AnyFormat = Annotated[Format, any_case(jpg="jpeg", tif="tiff")]
Power = Annotated[int, Field(ge=LEAST_DEGREE, le=MOST_DEGREE), WHOLE]
FormulaText = Annotated[
    str,
    Field(
        max_length=16_384,
        description="A name from /v1/formulas or some words, such as absx absy pow; or such steps with commas between",
    ),
    AfterValidator(tidy_formula),
]
LocalSize = Annotated[tuple[Positive, Positive], BeforeValidator(_local_size)]
Coordinates = Annotated[
    Annotated[Coordinate, Tag("<one>")]
    | Annotated[list[Coordinate], Field(min_length=1, fail_fast=True), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<one>"),
]
Dpi = Annotated[
    Annotated[float, Field(ge=1, le=65_535), REAL] | None,
    Field(description="Pixels an inch, for print. It is written into a picture or an EXR"),
]
DeviceChoice = Annotated[
    Annotated[str, Field(max_length=200), AfterValidator(str.strip)] | None,
    Field(description="A key from /v1/devices. By default, the best device"),
]


def program_of(formula: str, power: int) -> Program:
    try:
        return read_formula(formula, power)
    except ValueError as error:
        raise RefusedError("formula", str(error)) from None


class RenderFields(Model):
    """What to draw, wherever it lies and however it is packed. Renders, tiles and pyramids all take these."""

    value: Annotated[Value, any_case(colour="color")] | None = Field(
        None, description="What each pixel holds. By default color for a picture, count for raw and npy"
    )
    max_iterations: MaxIterations = Field("auto", description="The iteration limit, or auto to let the picture decide")
    escape_radius: Annotated[float, Field(ge=2, le=1e6), REAL] = 256.0
    formula: FormulaText = DEFAULT_FORMULA
    power: Power = Field(2, description="The exponent of the formula's pow")
    julia_re: Coordinate | None = Field(None, description="With juliaIm, the constant c of a Julia set")
    julia_im: Coordinate | None = None
    inside_value: Element | None = Field(
        None, description="For points that do not escape: a number, inf, nan, or for colour rrggbb or rrggbbaa"
    )
    undecided_value: Element | None = Field(
        None, description="The same, for those that were not shown to be inside. By default, insideValue"
    )
    palette: str | None = Field(
        None, max_length=16_384, description="A name from /v1/palettes, or hexadecimal colours with commas between"
    )
    color_period: ColorPeriod | None = Field(
        None, description="Iterations in one cycle of the palette, or on a render fit. By default, a fixed mapping"
    )
    color_curve: ColorCurve | None = Field(
        None,
        description="In place of colorPeriod: increasing smooth values with commas between, "
        "which lie evenly along one cycle; or on a render equalize",
    )
    color_offset: Annotated[float, REAL] = Field(0.0, description="Shifts the palette, in cycles")
    shading: Annotated[Shading, any_case()] = "none"
    light_angle: Annotated[float, REAL] = Field(
        DEFAULT_LIGHT_ANGLE, description="Where relief is lit from, in degrees anticlockwise from the picture's right"
    )
    shading_strength: Annotated[float, Field(ge=0, le=2), REAL] = Field(1.0, description="How strong the shading is")
    antialias: Annotated[int, Field(ge=1, le=16), WHOLE] = Field(
        1, description="Averages n x n samples for each pixel's colour"
    )
    device: DeviceChoice = None
    local_size: LocalSize | None = Field(None, description="The work-group's shape. By default, tuned for the device")


class RenderRequest(RenderFields):
    region: Regions = Field(description="Where to draw. A list of regions gives one matrix each")
    julia_re: Coordinates | None = Field(
        None, description="With juliaIm, the constant c of a Julia set. Lists give one matrix for each constant"
    )
    julia_im: Coordinates | None = None
    descriptor: Descriptor
    format: AnyFormat | None = Field(
        None, description="By default raw if a stride is given, else npy if numbers are asked for, else png"
    )
    border: BorderFields | None = None
    window: WindowFields | None = None
    tile_size: Annotated[Literal[256, 512], WHOLE] | None = Field(None, description="Of a tiff's tiles; by default 256")
    dpi: Dpi = None
