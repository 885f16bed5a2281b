"""From a request's fields to a render job. Every rule that relates one field to another is here."""

import hashlib
import importlib.metadata
import math
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import (
    Auto,
    Border,
    Caching,
    Coloring,
    ColorMapping,
    DataType,
    Formula,
    Record,
    RenderJob,
    Strides,
    Value,
    Window,
    element_bytes,
)
from tilebrot_gpu.version import renderer_version, source_digest
from tilebrot_gpu.view import View
from tilebrot_service import formats
from tilebrot_service.formats import COLOR_FORMATS, MEDIA_TYPES, PICTURE_FORMATS
from tilebrot_service.formats.arrays import ArrayEncoder, npy_header
from tilebrot_service.formats.base import Encoder
from tilebrot_service.formats.exr import ExrEncoder
from tilebrot_service.formats.pillow import LONGEST_SIDES, PillowEncoder
from tilebrot_service.formats.png import PngEncoder
from tilebrot_service.formats.tiff import DEFAULT_TILE_SIDE, TiffEncoder
from tilebrot_service.palettes import DEFAULT_PALETTE, resolve_palette
from tilebrot_service.render.headers import Headers, descriptor_header, valid_area_header
from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.elements import largest_exact_integer, numpy_type, pack_element
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits
from tilebrot_service.schemas.render import Format, RenderFields, RenderRequest, program_of
from tilebrot_service.schemas.window import WindowFields

DEFAULT_TYPES: dict[str, DataType] = {"count": "int32", "smooth": "float64", "distance": "float32", "color": "rgba8"}
MOST_SMOOTH_IN_FLOAT16 = 65_000
MOST_SAMPLES_IN_A_ROW = 2**20  # a device takes whole rows, and must have room for one
FEW_MATRICES = 16

_DEFAULT_INSIDE = {"smooth": "inf", "distance": "0", "color": "000000"}


class Plan(NamedTuple):
    """All of a render but where it lies, so that one plan serves every tile of a map."""

    template: RenderJob  # with no views
    format: Format
    encoder: Encoder
    samples: int
    headers: Headers  # those that are known before rendering
    digest: bytes  # of everything here that decides the answer

    @property
    def transparent(self) -> bool:
        return _transparent(self.template.inside, self.template.undecided, self.template.border.element)

    def job(self, *views: View, caching: Caching = "none") -> RenderJob:
        return self.template._replace(views=views, caching=caching)


def plan_request(request: RenderRequest, limits: Limits = DEFAULT_LIMITS) -> tuple[Plan, RenderJob]:
    batch = _batch_length({"region": request.region, "juliaRe": request.julia_re, "juliaIm": request.julia_im})
    plan = _plan_batch(request, batch, limits)
    rows, columns = _valid_size(request.descriptor, plan.template.border)
    views = [region.view(rows, columns) for region in _listed(request.region)]
    job = plan.job(*views * ((batch or 1) // len(views)))
    if batch and (isinstance(request.julia_re, list) or isinstance(request.julia_im, list)):
        parts = _listed(request.julia_re, batch), _listed(request.julia_im, batch)
        job = job._replace(julia_constants=tuple(zip(*parts, strict=True)))
    return plan, job


def check_batch(body: object, limits: Limits) -> None:
    """Checks a long batch by its first matrix, so that one past a limit is refused before all the others are read."""
    if isinstance(body, dict):
        lists = {name: body[name] for name in ("region", "juliaRe", "juliaIm") if isinstance(body.get(name), list)}
        if max(map(len, lists.values()), default=0) > FEW_MATRICES:
            first = RenderRequest.read(body | {name: items[:1] for name, items in lists.items()}, limits)
            _plan_batch(first, _batch_length(lists), limits)


def _batch_length(fields: Mapping[str, object]) -> int | None:
    """None if no field is a list."""
    lengths = [(name, len(value)) for name, value in fields.items() if isinstance(value, list)]
    for (first, wanted), (name, length) in pairwise(lengths):
        if length != wanted:
            raise RefusedError(name, f"has {length:,} items, but {first} has {wanted:,}; give as many, or no list")
    return lengths[0][1] if lengths else None


def _listed(value: Any, length: int = 1) -> list[Any]:
    return value if isinstance(value, list) else [value] * length


def _plan_batch(request: RenderRequest, batch: int | None, limits: Limits) -> Plan:
    if request.tile_size and request.format != "tiff":
        raise RefusedError("tileSize", "is for the format tiff; the size of a render is in its descriptor")
    layout = request.descriptor, request.format, request.border
    return make_plan(request, *layout, limits, batch=batch, window=request.window, tiff_tile=request.tile_size)


def make_plan(
    fields: RenderFields,
    descriptor: Descriptor,
    format: Format | None,
    border: BorderFields | None,
    limits: Limits,
    *,
    batch: int | None = None,
    window: WindowFields | None = None,
    tile: bool = False,
    tiff_tile: int | None = None,
) -> Plan:
    """`batch` is the length of a request's lists. A `tile` must meet its neighbours with no seam."""
    matrices, whole, part = batch or 1, descriptor, window.within(descriptor) if window else None
    if part:
        descriptor = whole.model_copy(update={"rows": part.rows, "columns": part.columns})
    format = format or _default_format(fields, descriptor)
    value, data_type = _value_and_type(fields, descriptor, format)
    _check_format(format, descriptor, matrices)
    samples = _count_samples(descriptor, matrices, fields.antialias, limits, "window" if part else "descriptor")
    limit = _iteration_limit(fields, value, data_type, limits, tile)
    inside, undecided, frame = _fillings(fields, border, value, data_type, limit)
    valid_area = _valid_area(whole, frame, part)

    strides = descriptor.strides(element_bytes(data_type))
    _check_output(descriptor, matrices * strides.matrix_bytes, limits)
    transparent = _transparent(inside, undecided, frame.element)
    encoder = _encoder(format, descriptor, data_type, strides, batch, transparent, tiff_tile)
    template = RenderJob(
        views=(),
        rows=whole.rows,
        columns=whole.columns,
        value=value,
        data_type=data_type,
        packing=encoder.packing,
        max_iterations=limit,
        inside=inside,
        formula=_formula(fields),
        coloring=_coloring(fields, value, tile),
        border=frame,
        device=fields.device or None,
        local_size=fields.local_size,
        window=part,
        undecided=undecided,
    )

    headers = [(b"content-type", MEDIA_TYPES[format].encode())]
    if format == "raw":
        headers.append(descriptor_header(descriptor, matrices, data_type, strides))
    if border:
        headers.append(valid_area_header(valid_area.left, valid_area.top, valid_area.columns, valid_area.rows))
    digest = hashlib.blake2b(repr((_version(), headers, batch, template)).encode(), digest_size=16).digest()
    return Plan(template, format, encoder, samples, headers, digest)


@cache
def _version() -> str:
    """Of all that makes a picture's bytes: the kernels, the encoders and the libraries that they call."""
    libraries = map(importlib.metadata.version, ("tilebrot", "pillow"))
    return " ".join((renderer_version(), source_digest(Path(formats.__file__).parent), *libraries))


def _default_format(fields: RenderFields, descriptor: Descriptor) -> Format:
    if descriptor.stride_field:
        return "raw"
    return "png" if fields.value in (None, "color") and descriptor.data_type in (None, "rgba8") else "npy"


def _value_and_type(
    fields: RenderFields, descriptor: Descriptor, format: Format
) -> tuple[Value | Record, DataType | Record]:
    if format == "exr":
        if fields.value or descriptor.data_type:
            field = "value" if fields.value else "descriptor.dataType"
            raise RefusedError(field, "exr always holds the count, its fraction and the distance; leave this out")
        return "record", "record"
    value = fields.value or ("color" if format in COLOR_FORMATS or descriptor.data_type == "rgba8" else "count")
    data_type = descriptor.data_type or DEFAULT_TYPES[value]
    if format in COLOR_FORMATS and value != "color":
        raise RefusedError("value", f"{format} holds only color; for {value}, use the format raw or npy")
    if value == "color" and data_type != "rgba8":
        raise RefusedError("descriptor.dataType", f"color is rgba8; {data_type} is for numbers, as raw or npy")
    if value != "color" and data_type == "rgba8":
        raise RefusedError("descriptor.dataType", f"rgba8 holds only color; for {value}, use {DEFAULT_TYPES[value]}")
    if value in ("smooth", "distance") and not data_type.startswith("float"):
        raise RefusedError("descriptor.dataType", f"{data_type} cannot hold {value}; use float16, float32 or float64")
    return value, data_type


def _check_format(format: Format, descriptor: Descriptor, matrices: int) -> None:
    if descriptor.matrices not in (None, matrices):
        raise RefusedError(
            "descriptor.matrices", f"must be {matrices}, the length of the request's lists, or be left out"
        )
    if format != "raw" and (field := descriptor.stride_field):
        raise RefusedError(f"descriptor.{field}", f"strides are for the format raw, not {format}")
    if format not in ("raw", "npy") and matrices > 1:
        raise RefusedError("format", f"{format} holds one matrix; for a batch of {matrices}, use raw or npy")
    if format in LONGEST_SIDES and max(descriptor.rows, descriptor.columns) > LONGEST_SIDES[format]:
        raise RefusedError("format", f"{format} holds at most {LONGEST_SIDES[format]:,} pixels a side; use png")


def _count_samples(descriptor: Descriptor, matrices: int, antialias: int, limits: Limits, field: str) -> int:
    for name, side in (("rows", descriptor.rows), ("columns", descriptor.columns)):
        if side > limits.max_side:
            raise RefusedError(f"{field}.{name}", f"is {side:,} with any border; the most is {limits.max_side:,}")
    if (pixels := matrices * descriptor.rows * descriptor.columns) > limits.max_pixels:
        raise RefusedError(
            field,
            f"its rows, columns and matrices make {pixels:,} pixels; "
            f"the most is {limits.max_pixels:,}, so ask for it in parts",
        )
    if (samples := pixels * antialias**2) > limits.max_samples:
        raise RefusedError(
            "antialias", f"makes {samples:,} samples; the most is {limits.max_samples:,}, so lower it or the size"
        )
    if antialias > (most := max(1, math.isqrt(MOST_SAMPLES_IN_A_ROW // descriptor.columns))):
        raise RefusedError("antialias", f"may be at most {most} with {descriptor.columns:,} columns")
    return samples


def _check_output(descriptor: Descriptor, size: int, limits: Limits) -> None:
    if size > limits.max_output_bytes:
        too_much = f"makes {size:,} bytes of output; the most is {limits.max_output_bytes:,}"
        if field := descriptor.stride_field:
            raise RefusedError(f"descriptor.{field}", f"{too_much}, so pad less or ask for it in parts")
        raise RefusedError("descriptor", f"{too_much}, so ask for fewer rows or columns, or a narrower dataType")


def _iteration_limit(
    fields: RenderFields, value: Value | Record, data_type: DataType | Record, limits: Limits, tile: bool
) -> int | Auto:
    capacity = limits.max_iterations
    if value == "count":
        capacity = min(capacity, largest_exact_integer(numpy_type(data_type)))
    elif value == "smooth" and data_type == "float16":
        capacity = min(capacity, MOST_SMOOTH_IN_FLOAT16)
    if fields.max_iterations == "auto":
        return Auto(capacity, every_pixel=tile)
    if fields.max_iterations > limits.max_iterations:
        raise RefusedError("maxIterations", f"must be auto, or at most {limits.max_iterations}")
    if fields.max_iterations > capacity:
        raise RefusedError(
            "descriptor.dataType",
            f"{data_type} holds {value} only up to {capacity}, but maxIterations is {fields.max_iterations}; "
            f"lower that, or use {DEFAULT_TYPES[value]}",
        )
    return fields.max_iterations


def _fillings(
    fields: RenderFields, border: BorderFields | None, value: str, data_type: DataType | Record, limit: int | Auto
) -> tuple[bytes, bytes | None, Border]:
    """What stands for a point that is inside, for one that is undecided, and round the picture."""
    dtype = numpy_type(data_type)
    if data_type == "record":
        if border and border.mode == "constant":
            raise RefusedError("border.mode", "exr has no constant for a border; use extend or replicate")
        return b"", None, border.for_elements(dtype) if border else Border()
    inside, undecided = fields.inside_value, fields.undecided_value
    if inside is None and value == "count":
        inside = str(largest_exact_integer(dtype) if isinstance(limit, Auto) else limit)
    return (
        pack_element(_DEFAULT_INSIDE[value] if inside is None else inside, dtype, "insideValue"),
        None if undecided is None else pack_element(undecided, dtype, "undecidedValue"),
        border.for_elements(dtype) if border else Border(),
    )


def _transparent(*colors: bytes | None) -> bool:
    return any(color[3:] != b"\xff" for color in colors if color)


def _valid_size(descriptor: Descriptor, border: Border) -> tuple[int, int]:
    rows, columns = descriptor.rows - border.top - border.bottom, descriptor.columns - border.left - border.right
    if rows < 1 or columns < 1:
        raise RefusedError(
            "border",
            f"leaves no valid area in {descriptor.rows} rows and {descriptor.columns} columns, which include it",
        )
    return rows, columns


def _valid_area(descriptor: Descriptor, border: Border, window: Window | None) -> Window:
    """Counted from the output's corner. A window may show none of it."""
    rows, columns = _valid_size(descriptor, border)
    shown = window or Window(0, 0, descriptor.rows, descriptor.columns)
    top, bottom = (min(max(border.top + down - shown.top, 0), shown.rows) for down in (0, rows))
    left, right = (min(max(border.left + across - shown.left, 0), shown.columns) for across in (0, columns))
    return Window(top, left, bottom - top, right - left)


def _formula(fields: RenderFields) -> Formula:
    re, im = _listed(fields.julia_re)[0], _listed(fields.julia_im)[0]
    if (re is None) != (im is None):
        raise RefusedError("juliaRe" if re is None else "juliaIm", "is required too: a Julia constant has two parts")
    return Formula(program_of(fields.formula, fields.power), None if re is None else (re, im), fields.escape_radius)


def _coloring(fields: RenderFields, value: Value | Record, tile: bool) -> Coloring | None:
    try:
        palette = resolve_palette(DEFAULT_PALETTE if fields.palette is None else fields.palette)
    except ValueError as error:
        raise RefusedError("palette", str(error)) from None
    mapping = _color_mapping(fields, tile)
    if value == "color":
        light = fields.light_angle % 360, fields.shading_strength
        return Coloring(palette, mapping, fields.color_offset % 1, fields.shading, fields.antialias, *light)
    if fields.antialias > 1:
        raise RefusedError("antialias", "averages colours only; for numbers leave it out, or ask for more pixels")
    return None


def _color_mapping(fields: RenderFields, tile: bool) -> ColorMapping:
    if fields.color_period and fields.color_curve:
        raise RefusedError("colorCurve", "takes the place of colorPeriod; give only one of them")
    mapping = fields.color_period or fields.color_curve
    if tile and isinstance(mapping, str):
        instead = "X-Color-Period as colorPeriod" if mapping == "fit" else "X-Color-Curve as colorCurve"
        field = "colorPeriod" if fields.color_period else "colorCurve"
        raise RefusedError(field, f"{mapping} would leave seams between tiles; send a render's {instead} instead")
    return mapping


def _encoder(
    format: Format,
    descriptor: Descriptor,
    data_type: DataType | Record,
    strides: Strides,
    batch: int | None,
    transparent: bool,
    tiff_tile: int | None,
) -> Encoder:
    rows, columns = descriptor.rows, descriptor.columns
    if format == "png":
        return PngEncoder(rows, columns, 4 if transparent else 3)
    if format == "tiff":
        return TiffEncoder(rows, columns, 4 if transparent else 3, tiff_tile or DEFAULT_TILE_SIDE)
    if format in PICTURE_FORMATS:
        return PillowEncoder(format, rows, columns, transparent)
    if format == "exr":
        return ExrEncoder(rows, columns)
    if format == "raw":
        return ArrayEncoder(strides, batch or 1)
    shape = (batch, rows, columns) if batch else (rows, columns)
    if data_type == "rgba8":
        return ArrayEncoder(strides, batch or 1, npy_header((*shape, 4), np.dtype(np.uint8)))
    return ArrayEncoder(strides, batch or 1, npy_header(shape, numpy_type(data_type)))
