"""How matrices lie in memory."""

import math
from typing import Annotated

from pydantic import Field

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import DataType, Strides
from tilebrot_service.schemas.base import Model, any_case
from tilebrot_service.schemas.numbers import Positive

AnyDataType = Annotated[DataType, any_case()]


class RowFields(Model):
    data_type: AnyDataType | None = Field(None, description="The type of one element, little-endian")
    row_bytes: Positive | None = Field(None, description="From one row to the next; by default, exactly a row")
    row_alignment: Positive | None = Field(None, description="In place of rowBytes: round each row up to so many bytes")


class Descriptor(RowFields):
    """The whole output, border included."""

    rows: Positive
    columns: Positive
    matrices: Positive | None = Field(None, description="How many matrices there are: for a render, one a region")
    matrix_bytes: Positive | None = Field(None, description="From one matrix to the next; by default, exactly its rows")

    @property
    def stride_field(self) -> str | None:
        """The name of the field that sets the longest stride, if any sets one."""
        given = {"matrixBytes": self.matrix_bytes, "rowBytes": self.row_bytes, "rowAlignment": self.row_alignment}
        return next((name for name, value in given.items() if value), None)

    def strides(self, size: int, step: int | None = None) -> Strides:
        """The strides for elements of `size` bytes that lie `step` bytes apart, or side by side."""
        step = step or size
        least = (self.columns - 1) * step + size
        if self.row_bytes and self.row_alignment:
            raise RefusedError("descriptor.rowAlignment", "give either rowBytes or rowAlignment, not both")
        row = self.row_bytes or round_up(self.columns * step, math.lcm(self.row_alignment or 1, size))
        if row < least or row % size:
            raise RefusedError(
                "descriptor.rowBytes",
                f"must be a multiple of the element's {size} bytes and hold a row of {least}; "
                f"{round_up(max(row, least), size)} would work, {row} does not",
            )
        matrix = self.matrix_bytes or self.rows * row
        if matrix < self.rows * row or matrix % row:
            raise RefusedError(
                "descriptor.matrixBytes",
                f"must be a multiple of rowBytes ({row}) and hold {self.rows} rows; "
                f"{round_up(max(matrix, self.rows * row), row)} would work, {matrix} does not",
            )
        return Strides(row, matrix)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
