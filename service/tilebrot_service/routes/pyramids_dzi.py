"""A pyramid as a Deep Zoom image."""

from fastapi import APIRouter, Request, Response

from tilebrot_service.http.caching import cacheable
from tilebrot_service.http.fast_routes import FastRoute
from tilebrot_service.http.signatures import PYRAMIDS
from tilebrot_service.pyramids.addresses import (
    EXTENSION_SCHEMA,
    index_schema,
    path_index,
    picture_route,
    pyramid_of,
    pyramid_parameters,
)
from tilebrot_service.pyramids.parts import Picture, serve_part
from tilebrot_service.pyramids.pyramid import HIGHEST_ZOOM, SMALLEST_TILE, Area, Pyramid

router = APIRouter(prefix=f"{PYRAMIDS}/dzi", tags=["Pyramids"], route_class=FastRoute)

OVERLAP = 1
LAST_LEVEL = Pyramid.side.bit_length() - 1
DESCRIPTOR = f"""<?xml version="1.0" encoding="UTF-8"?>
<Image xmlns="http://schemas.microsoft.com/deepzoom/2008" Format="png" Overlap="{OVERLAP}" TileSize="{{tile}}">
  <Size Width="{Pyramid.side}" Height="{Pyramid.side}"/>
</Image>
"""
_XML = {"schema": {"type": "string"}, "example": DESCRIPTOR.format(tile=SMALLEST_TILE)}


@router.get(
    "/{id}_files/{level}/{column:word}_{row:word}.{extension:word}",
    summary="Get a Deep Zoom tile",
    **picture_route(
        level=index_schema("The image is 2^level pixels a side", LAST_LEVEL, 11),
        column=index_schema("From the left", 2**HIGHEST_ZOOM - 1, 2),
        row=index_schema("From the top", 2**HIGHEST_ZOOM - 1, 3),
        extension=EXTENSION_SCHEMA,
    ),
)
async def get_dzi_tile(request: Request) -> Response:
    """A tile overlaps each of its neighbours, but never the image's edge."""
    pyramid = pyramid_of(request)
    level_side = 1 << path_index(request, "level", LAST_LEVEL)
    pixels = min(level_side, pyramid.tile)
    count = level_side // pixels
    last, side = count - 1, pyramid.side // count
    column, row = path_index(request, "column", last), path_index(request, "row", last)
    overlap = OVERLAP * (row > 0), OVERLAP * (column < last), OVERLAP * (row < last), OVERLAP * (column > 0)
    picture = Picture(request.path_params["extension"], pixels, pixels, overlap)
    return await serve_part(request, pyramid, Area(column * side, row * side, side, side), picture)


@router.get(
    "/{id}.dzi",
    summary="Get the Deep Zoom descriptor",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(("application/xml", "text/xml"), _XML)}},
    openapi_extra=pyramid_parameters(),
)
async def get_dzi(request: Request) -> Response:
    return cacheable(request, Response(DESCRIPTOR.format(tile=pyramid_of(request).tile), media_type="application/xml"))
