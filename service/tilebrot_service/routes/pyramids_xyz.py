"""A pyramid as a map: TileJSON 3.0 and its XYZ tiles."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from tilebrot_service.http.caching import cacheable
from tilebrot_service.http.fast_routes import FastRoute
from tilebrot_service.http.signatures import PYRAMIDS
from tilebrot_service.pyramids.addresses import (
    EXTENSION_SCHEMA,
    index_schema,
    own_links,
    path_index,
    picture_route,
    pyramid_of,
    pyramid_parameters,
)
from tilebrot_service.pyramids.parts import Picture, serve_part
from tilebrot_service.pyramids.pyramid import HIGHEST_ZOOM, Area
from tilebrot_service.schemas.base import Reply

router = APIRouter(prefix=f"{PYRAMIDS}/xyz", tags=["Pyramids"], route_class=FastRoute)


class TileJson(Reply):
    """With no `bounds`, tile 0/0/0 is the whole map."""

    tilejson: Literal["3.0.0"] = "3.0.0"
    name: str = "Tilebrot"
    tiles: list[str] = Field(description="The template of the tiles' URLs")
    scheme: Literal["xyz"] = "xyz"
    minzoom: int = 0
    maxzoom: int
    tile_size: int = Field(description="Not part of TileJSON, but MapLibre would otherwise assume 512")


@router.get(
    "/{id}/{z}/{x}/{y}.{extension:word}",
    summary="Get an XYZ tile",
    **picture_route(
        z=index_schema("The zoom: at 0, one tile is the whole pyramid", HIGHEST_ZOOM, 3),
        x=index_schema("From the left, below 2^z", 2**HIGHEST_ZOOM - 1, 2),
        y=index_schema("From the top, below 2^z", 2**HIGHEST_ZOOM - 1, 3),
        extension=EXTENSION_SCHEMA,
    ),
)
async def get_xyz_tile(request: Request) -> Response:
    pyramid = pyramid_of(request)
    zoom = path_index(request, "z", pyramid.full_zoom)
    last, side = (1 << zoom) - 1, pyramid.side >> zoom
    area = Area(path_index(request, "x", last) * side, path_index(request, "y", last) * side, side, side)
    return await serve_part(
        request, pyramid, area, Picture(request.path_params["extension"], pyramid.tile, pyramid.tile)
    )


@router.get("/{id}.json", summary="Get the TileJSON", response_model=TileJson, openapi_extra=pyramid_parameters())
async def get_tilejson(request: Request) -> Response:
    pyramid = pyramid_of(request)
    tilejson = TileJson(tiles=[own_links(request).xyz], maxzoom=pyramid.last_zoom, tile_size=pyramid.tile)
    return cacheable(request, JSONResponse(tilejson.model_dump()))
