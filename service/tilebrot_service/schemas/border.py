"""Borders, as a JSON object and as query parameters."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Border, BorderMode
from tilebrot_service.schemas.base import Model, any_case
from tilebrot_service.schemas.elements import Element, pack_element
from tilebrot_service.schemas.numbers import Natural

AnyBorderMode = Annotated[BorderMode, any_case()]

_MODE = "constant, replicate (the nearest valid pixel) or extend (more of the fractal)"
_VALUE = "The constant: a number, or rrggbbaa for colour. By default 0"
_SIZE = "Pixels on each side that is not given by itself"


class BorderFields(Model):
    """A frame of pixels round the valid area."""

    mode: AnyBorderMode = Field("extend", description=_MODE)
    value: Element | None = Field(None, description=_VALUE)
    size: Natural | None = Field(None, description=_SIZE)
    top: Natural | None = None
    right: Natural | None = None
    bottom: Natural | None = None
    left: Natural | None = None

    @property
    def sides(self) -> tuple[int, int, int, int]:
        """Top, right, bottom and left."""
        given = self.top, self.right, self.bottom, self.left
        top, right, bottom, left = ((self.size or 0) if side is None else side for side in given)
        return top, right, bottom, left

    def for_elements(self, dtype: np.dtype[Any]) -> Border:
        if self.mode == "constant":
            return Border(self.mode, *self.sides, pack_element(self.value or "0", dtype, "border.value"))
        if self.value is not None and "mode" not in self.model_fields_set:
            raise RefusedError("border.value", "is for the mode constant, so give that mode too; the default is extend")
        return Border(self.mode, *self.sides)


class BorderQuery(Model):
    border: Natural | None = Field(None, description=_SIZE)
    border_top: Natural | None = None
    border_right: Natural | None = None
    border_bottom: Natural | None = None
    border_left: Natural | None = None
    border_mode: AnyBorderMode = Field("extend", description=_MODE)
    border_value: Element | None = Field(None, description=_VALUE)

    def border_fields(self) -> BorderFields | None:
        given = self.model_fields_set & BorderQuery.model_fields.keys()
        fields = {name.partition("_")[2] or "size": getattr(self, name) for name in given}
        return BorderFields.read(fields) if fields else None
