"""A part of a picture, which lets a client ask for a picture of any size in pieces."""

from pydantic import Field

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Window
from tilebrot_service.schemas.base import Model
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.numbers import Natural, Positive

LONGEST_WHOLE_SIDE = 2**30


class WindowFields(Model):
    """The part of the descriptor's picture to give. Strides and size limits apply to this part."""

    top: Natural = Field(0, description="Its first row")
    left: Natural = Field(0, description="Its first column")
    rows: Positive
    columns: Positive

    def within(self, descriptor: Descriptor) -> Window:
        for side, start, length, whole in (
            ("rows", self.top, self.rows, descriptor.rows),
            ("columns", self.left, self.columns, descriptor.columns),
        ):
            if whole > LONGEST_WHOLE_SIDE:
                raise RefusedError(f"descriptor.{side}", f"may be at most {LONGEST_WHOLE_SIDE:,}, even with a window")
            if start + length > whole:
                raise RefusedError(
                    f"window.{side}", f"reaches to {start + length:,}, but the picture has only {whole:,} {side}"
                )
        return Window(self.top, self.left, self.rows, self.columns)
