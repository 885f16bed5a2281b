"""What a pyramid is made from."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from tilebrot_gpu.job import Value
from tilebrot_service.schemas.numbers import WHOLE, Flag
from tilebrot_service.schemas.place import PlaceFields
from tilebrot_service.schemas.region import CenterRegion, Region


class PyramidRequest(PlaceFields):
    """A descriptor, a border and dpi are taken, as a location has them, but change nothing."""

    region: Region = Field(description="The pyramid is the square about this region's centre whose side is its height")
    tile_size: Annotated[Literal[256, 512], WHOLE] = Field(256, description="Pixels along a tile's side")
    public: Flag = Field(False, description="Whether the links are signed, so that they need no key")

    @property
    def square(self) -> CenterRegion:
        if isinstance(self.region, CenterRegion):
            return self.region
        pixel = self.region.view(1, 1)
        return CenterRegion.model_construct(re=pixel.re, im=pixel.im, span=pixel.pixel_height)

    @field_validator("value")
    @classmethod
    def _refuse_numbers(cls, value: Value | None) -> Value | None:
        if value not in (None, "color"):
            raise ValueError(
                f"a pyramid is a picture, so it holds only color; for {value}, use /v1/render or /v1/tiles"
            )
        return value
