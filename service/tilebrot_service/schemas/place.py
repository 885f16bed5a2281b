"""One view and its colours, which the routes pass to one another."""

from typing import Any

from pydantic import field_validator

from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.region import Region
from tilebrot_service.schemas.render import Dpi, RenderFields


class PlaceFields(RenderFields):
    """All that a location's request may hold, so that a route which takes these takes it as it is."""

    region: Region
    descriptor: Descriptor | None = None
    border: BorderFields | None = None
    dpi: Dpi = None

    @field_validator("region", mode="before")
    @classmethod
    def _refuse_lists(cls, region: Any) -> Any:
        if isinstance(region, list):
            raise ValueError("must be one region, not a list; send a request for each")
        return region


class PlaceRequest(PlaceFields):
    """A body for /v1/render, /v1/pyramids and /v1/minibrots alike."""

    descriptor: Descriptor
