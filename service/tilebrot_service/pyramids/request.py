"""What a pyramid is made from."""

from typing import Any

from pydantic import Field, field_validator

from tilebrot_gpu.job import Value
from tilebrot_service.schemas.region import CenterRegion, Region
from tilebrot_service.schemas.render import RenderFields


class PyramidRequest(RenderFields):
    region: Region = Field(description="The pyramid is the square about this region's centre whose side is its height")

    @property
    def square(self) -> CenterRegion:
        if isinstance(self.region, CenterRegion):
            return self.region
        pixel = self.region.view(1, 1)
        return CenterRegion.model_construct(re=pixel.re, im=pixel.im, span=pixel.pixel_height)

    @field_validator("region", mode="before")
    @classmethod
    def _refuse_lists(cls, region: Any) -> Any:
        if isinstance(region, list):
            raise ValueError("a pyramid shows one region, not a list; make a pyramid for each")
        return region

    @field_validator("value")
    @classmethod
    def _refuse_numbers(cls, value: Value | None) -> Value | None:
        if value not in (None, "color"):
            raise ValueError(
                f"a pyramid is a picture, so it holds only color; for {value}, use /v1/render or /v1/tiles"
            )
        return value
