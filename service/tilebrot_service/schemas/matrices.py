"""The query of /v1/borders: where the caller's matrices lie in the body, and where the valid area lies in them."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from pydantic.alias_generators import to_camel

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Border, DataType, Strides, element_bytes
from tilebrot_service.schemas.base import any_case
from tilebrot_service.schemas.border import BorderQuery
from tilebrot_service.schemas.descriptor import Descriptor, RowFields
from tilebrot_service.schemas.elements import numpy_type
from tilebrot_service.schemas.numbers import Flag, Natural, Positive
from tilebrot_service.schemas.render import DeviceChoice

MOST_CHANNELS = 4  # a last axis this short may be either channels or columns


class RawMatrices(NamedTuple):
    """Where matrices lie in a body of raw bytes."""

    descriptor: Descriptor
    data_type: DataType
    strides: Strides
    step: int  # from one element to the next
    offset: int

    def view(self, body: memoryview) -> NDArray[Any]:
        dtype = numpy_type(self.data_type)
        shape = self.descriptor.matrices or 1, self.descriptor.rows, self.descriptor.columns
        given = self.strides.matrix_bytes, self.strides.row_bytes, self.step
        # A step that is never taken may be of any size, even one that NumPy cannot hold.
        steps = tuple(step if length > 1 else dtype.itemsize for length, step in zip(shape, given, strict=True))
        last = self.offset + sum((length - 1) * step for length, step in zip(shape, steps, strict=True))
        if len(body) < (end := last + dtype.itemsize):
            raise RefusedError("body", f"has {len(body)} bytes, but the descriptor reaches {end}")
        return np.ndarray(shape, dtype, body, self.offset, steps)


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
    device: DeviceChoice = None

    def raw_matrices(self) -> RawMatrices:
        if self.channels_last is not None:
            raise RefusedError("channelsLast", "is for an npy body; for raw channels, use offset and elementBytes")
        if not (self.rows and self.columns and self.data_type):
            missing = "rows" if not self.rows else "columns" if not self.columns else "dataType"
            raise RefusedError(missing, "is required for raw bytes; send an npy file as application/x-npy")
        descriptor = Descriptor.read(self.model_dump(include=set(Descriptor.model_fields)))
        size = element_bytes(self.data_type)
        if (step := self.element_bytes or size) < size:
            raise RefusedError("elementBytes", f"must be at least {size}, the size of one {self.data_type}")
        return RawMatrices(descriptor, self.data_type, descriptor.strides(size, step), step, self.offset)

    def check_npy(self) -> None:
        if given := self.model_fields_set & RawLayout.model_fields.keys():
            raise RefusedError(to_camel(min(given)), "is for raw bytes; an npy file describes itself, so leave it out")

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
