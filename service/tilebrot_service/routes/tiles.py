"""Map tiles."""

from functools import lru_cache
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from gmpy2 import mpq

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.view import UPRIGHT, Basis, View
from tilebrot_service.formats import MEDIA_TYPES
from tilebrot_service.http.fast_routes import FastRoute
from tilebrot_service.http.openapi import parameters, tile_responses
from tilebrot_service.http.requests import parse_query
from tilebrot_service.http.state import Service, service_of
from tilebrot_service.http.tiles import serve_tile
from tilebrot_service.render.plan import Plan, make_plan
from tilebrot_service.schemas.base import printable, query_spelling
from tilebrot_service.schemas.descriptor import Descriptor, RowFields
from tilebrot_service.schemas.tiles import EXTENSIONS, TileQuery, parse_index

router = APIRouter(tags=["Rendering"], route_class=FastRoute)


class Layer(NamedTuple):
    """What all the tiles with one extension and query share."""

    plan: Plan
    size: int
    basis: Basis
    farthest: mpq  # from 0, for a tile's centre


@lru_cache(maxsize=256)
def _layer(service: Service, extension: str, query: bytes) -> Layer:
    settings = service.settings
    if not (format := EXTENSIONS.get(extension.lower())):
        raise RefusedError("extension", f"must be png, jpg, webp, raw or npy, not {printable(extension)}")
    fields = parse_query(query, TileQuery, settings)
    if fields.format not in (None, format):
        raise RefusedError("format", f"is {fields.format}, but the extension asks for {format}; leave it out")
    if fields.tile_size > settings.max_tile_size:
        raise RefusedError("tileSize", f"must be at most {settings.max_tile_size}; /v1/render takes larger pictures")
    border = fields.border_fields()
    top, right, bottom, left = border.sides if border else (0, 0, 0, 0)
    if fields.tile_size + max(top + bottom, left + right) > settings.max_side:
        raise RefusedError("border", f"makes the tile more than {settings.max_side:,} pixels a side; make it thinner")
    shape = {"rows": top + fields.tile_size + bottom, "columns": left + fields.tile_size + right}
    descriptor = Descriptor.read(shape | fields.model_dump(include=set(RowFields.model_fields)))
    with query_spelling():
        plan = make_plan(fields, descriptor, format, border, settings, tile=True)
    return Layer(plan, fields.tile_size, fields.basis or UPRIGHT, mpq(settings.max_coordinate))


def _tile_view(z: int, x: int, y: int, size: int, basis: Basis) -> View:
    count = 1 << z
    half = mpq(2, count)
    u, v, pixel = (2 * x + 1 - count) * half, (count - 2 * y - 1) * half, 2 * half / size
    return View(u, v, pixel, pixel) if basis is UPRIGHT else View(*basis.apply(u, v), pixel, pixel, basis)


@router.get(
    "/v1/tiles/{z}/{x}/{y}.{extension:word}",
    summary="Get a tile",
    response_class=Response,
    responses=tile_responses(MEDIA_TYPES[format] for format in dict.fromkeys(EXTENSIONS.values())),
    openapi_extra=parameters(
        TileQuery,
        z={"type": "integer", "minimum": 0, "examples": [3], "description": "The level: each halves a tile's side"},
        x={"type": "integer", "examples": [2], "description": "Grows rightward; of any size, and may be negative"},
        y={"type": "integer", "examples": [3], "description": "Grows downward; of any size, and may be negative"},
        extension={"type": "string", "enum": list(EXTENSIONS)},
    ),
)
async def get_tile(request: Request) -> Response:
    """Tile 0/0/0 is the square from -2 to 2 on both axes. A border is added round the tile."""
    service, path = service_of(request), request.path_params
    plan, size, basis, farthest = _layer(service, path["extension"], request.scope["query_string"])
    z, x, y = parse_index(path["z"], "z"), parse_index(path["x"], "x"), parse_index(path["y"], "y")
    if not 0 <= z <= service.settings.max_zoom:
        raise RefusedError("z", f"must be from 0 to {service.settings.max_zoom}, not {printable(path['z'])}")
    view = _tile_view(z, x, y, size, basis)
    if abs(view.re) > farthest or abs(view.im) > farthest:
        field = "x" if abs(view.re) > farthest else "y"
        raise RefusedError(field, f"puts the tile too far out; it must lie within {farthest} of 0")
    return await serve_tile(request, plan, view)
