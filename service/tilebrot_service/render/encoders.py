"""The rules for a request's format, and the encoder that each has."""

import numpy as np

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import DataType, Record, Strides
from tilebrot_service.formats import PICTURE_FORMATS
from tilebrot_service.formats.arrays import ArrayEncoder, npy_header
from tilebrot_service.formats.base import Encoder
from tilebrot_service.formats.exr import ExrEncoder
from tilebrot_service.formats.pillow import LONGEST_SIDES, PillowEncoder
from tilebrot_service.formats.png import PngEncoder
from tilebrot_service.formats.tiff import DEFAULT_TILE_SIDE, TiffEncoder
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.elements import numpy_type
from tilebrot_service.schemas.render import Format, RenderFields


def default_format(fields: RenderFields, descriptor: Descriptor) -> Format:
    if descriptor.stride_field:
        return "raw"
    return "png" if fields.value in (None, "color") and descriptor.data_type in (None, "rgba8") else "npy"


def check_format(format: Format, descriptor: Descriptor, matrices: int) -> None:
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


def encoder_for(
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
