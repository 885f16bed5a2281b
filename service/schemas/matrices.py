"""The query of /v1/borders: where the caller's matrices lie in the body, and where the valid area lies in them."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gpu.errors import RefusedError
from gpu.job import Border, Strides
from service.schemas.base import any_case
from service.schemas.border import BorderQuery
from service.schemas.descriptor import Descriptor, RowFields
from service.schemas.elements import numpy_type
from service.schemas.numbers import Flag, Natural, Positive
from service.schemas.render import DeviceKey

MOST_CHANNELS = 4  # a last axis this short may be either channels or columns


class RawLayout(RowFields):
    rows: Positive | None = Field(None, description="Required for octet-stream, like columns and dataType")
    columns: Positive | None = None
    matrices: Positive | None = None
    matrix_bytes: Positive | None = None
    offset: Natural = Field(0, description="Bytes before the first element")
    element_bytes: Positive | None = Field(None, description="From one element to the next, in interleaved data")


class BordersQuery(BorderQuery, RawLayout):
    border_mode: Annotated[Literal["constant", "replicate"], any_case()]
    start_x: Natural | None = Field(None, description="The valid area's first column; by default, after the border")
    start_y: Natural | None = Field(None, description="The valid area's first row; by default, below the border")
    width: Positive | None = Field(None, description="Of the valid area; by default, up to the right border")
    height: Positive | None = Field(None, description="Of the valid area; by default, down to the bottom border")
    channels_last: Flag | None = Field(None, description="For npy: whether the last axis holds channels")
    device: DeviceKey | None = Field(None, description="A key from /v1/devices. By default, the best device")

    def raw_layout(self) -> tuple[Descriptor, Strides]:
        if self.channels_last is not None:
            raise RefusedError("channelsLast", "is for an npy body; for raw channels, use offset and elementBytes")
        for name, value in (("rows", self.rows), ("columns", self.columns), ("dataType", self.data_type)):
            if value is None:
                raise RefusedError(name, "is required for raw bytes; send an npy file as application/x-npy")
        assert self.data_type
        descriptor = Descriptor.read(self.model_dump(include=set(Descriptor.model_fields)))
        size = numpy_type(self.data_type).itemsize
        if self.element_bytes and self.element_bytes < size:
            raise RefusedError("elementBytes", f"must be at least {size}, the size of one {self.data_type}")
        return descriptor, descriptor.strides(size, self.element_bytes)

    def view_raw(self, body: memoryview, descriptor: Descriptor, strides: Strides) -> NDArray[Any]:
        assert self.data_type
        dtype = numpy_type(self.data_type)
        shape = (descriptor.matrices or 1, descriptor.rows, descriptor.columns)
        given = (strides.matrix_bytes, strides.row_bytes, self.element_bytes or dtype.itemsize)
        # A step that is never taken may be of any size, even one that NumPy cannot hold.
        steps = tuple(step if length > 1 else dtype.itemsize for length, step in zip(shape, given, strict=True))
        needed = self.offset + sum((length - 1) * step for length, step in zip(shape, steps, strict=True))
        if len(body) < needed + dtype.itemsize:
            raise RefusedError("body", f"has {len(body)} bytes, but the descriptor reaches {needed + dtype.itemsize}")
        return np.ndarray(shape, dtype, body, self.offset, steps)

    def check_npy(self) -> None:
        for name in self.model_fields_set & RawLayout.model_fields.keys():
            raise RefusedError(name, "is for raw bytes; an npy file describes itself, so leave it out")

    def rows_and_columns_last(self, array: NDArray[Any]) -> NDArray[Any]:
        if self.channels_last is None and array.ndim > 2 and array.shape[-1] <= MOST_CHANNELS:
            raise RefusedError(
                "channelsLast", f"is required, since the last axis of {array.shape} may be channels (true) or columns"
            )
        if self.channels_last and array.ndim < 3:
            raise RefusedError("channelsLast", f"needs three axes or more, but the shape is {array.shape}")
        return np.moveaxis(array, -1, 0) if self.channels_last else array

    def valid_area(self, border: Border, rows: int, columns: int) -> tuple[range, range]:
        """Its rows and its columns."""
        return (
            _fit(self.start_y, self.height, border.top, border.bottom, rows, ("startY", "height", "rows")),
            _fit(self.start_x, self.width, border.left, border.right, columns, ("startX", "width", "columns")),
        )


def _fit(start: int | None, length: int | None, before: int, after: int, whole: int, names: tuple[str, ...]) -> range:
    start_name, length_name, unit = names
    if before + after >= whole:
        raise RefusedError("border", f"takes {before} + {after} of the {whole} {unit}, which leaves no valid area")
    start = before if start is None else start
    if not before <= start < whole - after:
        raise RefusedError(start_name, f"must be from {before} to {whole - after - 1} for the border to fit")
    most = whole - after - start
    if length and length > most:
        raise RefusedError(length_name, f"must be at most {most} for the border to fit in {whole} {unit}")
    return range(start, start + (length or most))
