"""The two ways to name a part of the plane."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, ValidationInfo, model_validator

from tilebrot_gpu.view import MOST_STRETCH, View, oriented
from tilebrot_service.schemas.base import Model, Reading, field_names
from tilebrot_service.schemas.numbers import REAL, Coordinate, Flag, Span, rational


class CenterRegion(Model):
    """A centre and a height. A pixel's offset from the centre is mirrored, then stretched, then rotated."""

    re: Coordinate = Field(description="The real part of the centre")
    im: Coordinate = Field(description="The imaginary part of the centre")
    span: Span = Field(description="The height of the valid area")
    rotation: Annotated[float, REAL] = Field(0.0, description="Turns the picture's axes anticlockwise, in degrees")
    mirror: Flag = Field(False, description="Makes the imaginary axis point down")
    stretch: Annotated[float, Field(ge=1 / MOST_STRETCH, le=MOST_STRETCH), REAL] = Field(
        1.0, description="Multiplies lengths along stretchAngle by this, and divides those across it by the same"
    )
    stretch_angle: Annotated[float, REAL] = Field(0.0, description="Degrees anticlockwise, before any rotation")

    def view(self, rows: int, columns: int) -> View:
        """This region over a valid area of so many pixels."""
        pixel = self.span / rows
        return View(
            self.re, self.im, pixel, pixel, oriented(self.rotation, self.mirror, self.stretch, self.stretch_angle)
        )


class EdgeRegion(Model):
    """The four edges of the valid area. Pixels are oblong unless the picture has the same shape."""

    cx1: Coordinate = Field(description="The left edge")
    cy1: Coordinate = Field(description="The bottom edge")
    cx2: Coordinate = Field(description="The right edge")
    cy2: Coordinate = Field(description="The top edge")

    @model_validator(mode="before")
    @classmethod
    def _refuse_mixed_forms(cls, data: Any) -> Any:
        if isinstance(data, dict) and (strays := [name for name in field_names(CenterRegion) if name in data]):
            raise ValueError(
                f"has {', '.join(strays)} beside its edges; give either cx1, cy1, cx2 and cy2 alone, "
                "or re, im and span with any rotation, mirror and stretch"
            )
        return data

    @model_validator(mode="after")
    def _check_sides(self, info: ValidationInfo) -> Self:
        limits = Reading.of(info).limits
        for low, high, side in (("cx1", "cx2", self.cx2 - self.cx1), ("cy1", "cy2", self.cy2 - self.cy1)):
            if side <= 0:
                raise ValueError(f"{low} must be less than {high}")
            if not rational(limits.min_span) <= side <= rational(limits.max_span):
                raise ValueError(f"{high} - {low} must be from {limits.min_span:g} to {limits.max_span:g}")
        return self

    def view(self, rows: int, columns: int) -> View:
        """This region over a valid area of so many pixels."""
        width, height = self.cx2 - self.cx1, self.cy2 - self.cy1
        return View(self.cx1 + width / 2, self.cy1 + height / 2, width / columns, height / rows)


def _form(value: object) -> str:
    has_edges = isinstance(value, dict) and not value.keys().isdisjoint(field_names(EdgeRegion))
    return "<edges>" if has_edges or isinstance(value, EdgeRegion) else "<center>"


# Tags are in angle brackets so that `errors` can leave them out of the names of fields.
Region = Annotated[
    Annotated[CenterRegion, Tag("<center>")] | Annotated[EdgeRegion, Tag("<edges>")],
    Discriminator(_form),
]
Regions = Annotated[
    Annotated[Region, Tag("<one>")] | Annotated[list[Region], Field(min_length=1, fail_fast=True), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<one>"),
]
